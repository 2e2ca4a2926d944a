"""Third-party packages: installed with pip into a separate environment, and used as a user would."""

import json
import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pandas as pd
import pytest

import factorzoo as fz
from factorzoo.testing import simulate
from tests.support import create_workspace, run_factorzoo

EXAMPLES = Path(__file__).parents[2] / "examples"


class Environment:
    """A new virtual environment that also sees this one's packages, so that nothing is downloaded."""

    def __init__(self, directory):
        self.directory = directory
        venv.create(directory / "env")
        self._python = directory / "env" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        site_directory = Path(
            self.run_python("-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
        )
        links = "".join(f"import site; site.addsitedir({path!a})\n" for path in site.getsitepackages())
        (site_directory / "outer.pth").write_text(links, encoding="utf-8")

    def run_python(self, *arguments):
        process = subprocess.run(
            [self._python, *map(str, arguments)], cwd=self.directory, capture_output=True, check=False
        )
        assert process.returncode == 0, (process.stdout + process.stderr).decode(errors="replace")
        return process.stdout.decode(errors="replace")

    def run_factorzoo(self, *arguments):
        return self.run_python("-m", "factorzoo", *arguments)

    def install(self, package):
        self.run_python("-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", package)

    def install_example(self, name):
        self.install(shutil.copytree(EXAMPLES / name, self.directory / name))
        return self.directory / name

    def run_tests(self, package):
        return self.run_python("-m", "pytest", "-q", package).splitlines()[-1]


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)


def test_new_package_installs_passes_its_tests_and_works_in_every_command(environment):
    directory = environment.directory
    assert "pip install" in run_factorzoo("new", "My Ideas", cwd=directory)
    environment.install(directory / "My Ideas")
    assert environment.run_tests(directory / "My Ideas").startswith("46 passed in")

    create_workspace(directory / "zoo", simulate(20, 170), range(150, 170), 100)
    names = [
        factor["name"]
        for factor in json.loads(environment.run_factorzoo("list", "--tag", "my_ideas", "--json"))
    ]
    assert sorted(names) == [
        f"my_ideas_{n}" for n in ("buy_share", "large_buy_share", "range", "range20", "range60")
    ]
    assert not set(names) & set(fz.Zoo(directory / "zoo").catalogue.items["factors"])
    environment.run_factorzoo("compute", "--tag", "my_ideas", "-o", "values.csv")
    assert (pd.read_csv(directory / "values.csv")[names].count() > 100).all()
    environment.run_factorzoo(
        "train", "ridge", "--feature", "my_ideas_range", "--name", "fitted", "--horizon", "1"
    )
    environment.run_factorzoo(
        "tearsheet", "my_ideas_range", "fitted", "-u", "all", "--horizon", "1", "-o", "sheet"
    )
    summary = pd.read_csv(directory / "sheet" / "summary.csv", index_col="factor")
    assert sorted(summary["rank_ic"].dropna().index) == ["fitted", "my_ideas_range"]


def test_tutorial_package_implements_every_hook(environment):
    package = environment.install_example("factorzoo-tutorial")
    assert environment.run_tests(package).startswith("37 passed in")
    source = (package / "factorzoo_tutorial" / "__init__.py").read_text(encoding="utf-8")
    assert all(
        f"def {hook}(" in source
        for hook in vars(sys.modules["factorzoo.protocols.hookspecs"])
        if "register_" in hook
    )
    create_workspace(environment.directory / "zoo", simulate(20, 40))
    assert environment.run_factorzoo("top", "overnight", "--count", "3").count(".S") == 3


def test_formulas_package_passes_its_tests(environment):
    pytest.importorskip("qweave")
    package = environment.install_example("factorzoo-formulas")
    assert environment.run_tests(package).startswith("6 passed in")
