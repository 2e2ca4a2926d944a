"""The hooks that a plugin may implement, each marked with ``@fz.hookimpl``.

The first five return *methods*, which a registry entry names in ``use``:

- a class, called with the entry's ``with`` as keyword arguments and checked against its annotations.
  Its name is its ``name`` attribute, else its class name in snake case;
- or a ready instance, such as a decorated function. It is also listed under its own name.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import pluggy

from factorzoo.protocols.evaluator import Section

hookimpl = pluggy.HookimplMarker("factorzoo")
hookspec = pluggy.HookspecMarker("factorzoo")

# mypy: disable-error-code="empty-body"


@hookspec
def register_factors() -> Iterable[object]:
    """Return methods that implement `Factor`."""


@hookspec
def register_universes() -> Iterable[object]:
    """Return methods that implement `Universe`."""


@hookspec
def register_models() -> Iterable[object]:
    """Return methods that implement `Model`."""


@hookspec
def register_readers() -> Iterable[object]:
    """Return methods that implement `Reader`. Their registry entries are called layouts."""


@hookspec
def register_evaluators() -> Iterable[object]:
    """Return methods that implement `Evaluator`. The entry called ``standard`` is the default."""


@hookspec
def register_sections() -> Iterable[Section]:
    """Return extra sections for every tear sheet."""


@hookspec
def register_entries() -> Iterable[Path]:
    """Return the plugin's registry files, in the format of ``registry.yaml``."""


@hookspec
def register_commands() -> Mapping[str, Callable[..., object]]:
    """Return commands by name, such as ``"study memory"``.

    Each takes a `Zoo` first. Its other parameters become options, as Typer reads them, and what it
    returns is printed. From Python, ``zoo.run("study memory", ...)`` calls the same function.
    """
