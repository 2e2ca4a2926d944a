"""The manual's examples run, in order, in a directory that holds a small simulated workspace."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from factorzoo.cli import main
from factorzoo.testing import simulate
from tests.support import create_workspace

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
CODE_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)


def read_examples(page):
    blocks = CODE_BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, text) for language, text in blocks if language in ("python", "sh", "yaml")]


def read_anchors(page):
    """Return the anchors that GitHub derives from the page's headings."""
    prose = CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))
    return {
        re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
        for title in re.findall(r"^#+ (.*)", prose, re.M)
    }


def run_commands(script):
    for line in script.replace("\\\n", " ").splitlines():
        if line.startswith("factorzoo "):
            with pytest.raises(SystemExit) as exit_info:
                main(shlex.split(line, comments=True)[1:])
            assert not exit_info.value.code, line


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    zoo = create_workspace(tmp_path_factory.mktemp("docs"), simulate(60, 300), range(270, 300), 1500)
    return zoo.workspace.root


@pytest.mark.parametrize("page", [page for page in PAGES if read_examples(page)], ids=lambda page: page.stem)
def test_examples_run(page, workspace, tmp_path, monkeypatch):
    shutil.copytree(workspace, tmp_path / "zoo")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, text in read_examples(page):
        file_comment = re.match(r"# (\S+\.(?:py|yaml))\n", text)
        if file_comment:
            path = Path(file_comment[1])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, str(page), "exec"), namespace)
        elif language == "sh":
            run_commands(text)


def test_links_resolve_to_files_and_headings():
    links = [
        (page, path, anchor)
        for page in [*PAGES, *ROOT.glob("examples/*/*.md")]
        for path, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", CODE_BLOCK.sub("", page.read_text("utf-8"))
        )
    ]
    assert len(links) > 100
    broken = []
    for page, path, anchor in links:
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in read_anchors(target)):
            broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []


def test_index_links_every_page():
    index = (ROOT / "docs" / "README.md").read_text(encoding="utf-8")
    paths = [page.relative_to(ROOT / "docs").as_posix() for page in ROOT.glob("docs/*/*.md")]
    assert [path for path in paths if f"({path})" not in index] == []


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["build_pages"]().items():
        assert (ROOT / "docs" / path).read_text(encoding="utf-8") == text, "run python docs/generate.py"
