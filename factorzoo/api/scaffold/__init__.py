"""Write a new plugin package from templates."""

import importlib.util
import re
from pathlib import Path
from string import Template

from factorzoo._utils.errors import FactorzooError

_TEMPLATE_DIRECTORY = Path(__file__).with_name("template")
_TEMPLATE_BY_PATH = {
    "pyproject.toml": "pyproject.toml.in",
    "README.md": "README.md.in",
    "factorzoo_$name/__init__.py": "plugin.py.in",
    "factorzoo_$name/registry.yaml": "registry.yaml.in",
    "tests/test_$name.py": "tests.py.in",
}
_MAX_NAME_LENGTH = 40
_NAME_PATTERN = re.compile(r"[a-z](?:[a-z0-9_]*[a-z0-9])?")


def create_plugin_package(directory: Path, name: str | None = None) -> str:
    """Write a working package into `directory`, and return the next steps. No file is overwritten.

    `name` names the package, and prefixes each factor's name so that two packages never clash. It defaults
    to the directory's name.
    """
    if name is None:
        name = _derive_package_name(directory)
    if len(name) > _MAX_NAME_LENGTH or not _NAME_PATTERN.fullmatch(name):
        raise FactorzooError(
            f"`name` must be up to {_MAX_NAME_LENGTH} lower-case letters, digits and inner underscores, "
            f"starting with a letter; got {name!r}."
        )
    installed_spec = importlib.util.find_spec(f"factorzoo_{name}")
    if installed_spec and installed_spec.origin:
        raise FactorzooError(f"A package factorzoo_{name} is already installed. Choose another with --name.")
    variables = {"name": name, "package": f"factorzoo-{name.replace('_', '-')}"}
    templates = {
        directory / Template(path).substitute(variables): _TEMPLATE_DIRECTORY / template
        for path, template in _TEMPLATE_BY_PATH.items()
    }
    conflicts = [path for path in templates if path.exists()]
    conflicts += [parent for path in templates for parent in path.parents if parent.is_file()]
    if conflicts:
        raise FactorzooError(
            f"{conflicts[0]} already exists, so nothing was written. Choose a new directory."
        )
    for path, template in templates.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            Template(template.read_text(encoding="utf-8")).substitute(variables), encoding="utf-8"
        )
    return (
        f"Wrote the package {variables['package']} to {directory}. In that directory:\n\n"
        f"  pip install -e .\n  factorzoo check --tag {name}\n  factorzoo tearsheet {name}_range\n\n"
        f"Its factors are in {Path(f'factorzoo_{name}', '__init__.py')}."
    )


def _derive_package_name(directory: Path) -> str:
    """Return ``my_ideas`` for ``factorzoo-My Ideas``, and ``mine`` for a directory named in Chinese."""
    words = re.findall(r"[a-z0-9]+", directory.resolve().name.lower().removeprefix("factorzoo"))
    if not words or words[0][0].isdigit():
        words.insert(0, "mine")
    return "_".join(words)[:_MAX_NAME_LENGTH].rstrip("_")
