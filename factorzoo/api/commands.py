"""The names of the core's commands, and the call of a command that a plugin added."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from factorzoo._utils.errors import FactorzooError, unknown
from factorzoo._utils.signatures import get_parameters
from factorzoo.registry import Catalogue

CORE_COMMANDS = frozenset(
    ["import", "remove", "status", "list", "show", "plugins", "compute", "tearsheet", "train", "new", "check"]
)
"""No plugin's command may start with one of these."""


def run_plugin_command(
    catalogue: Catalogue, name: str, arguments: Sequence[object], options: Mapping[str, object]
) -> Any:
    """Call the command `name`. If the call does not match its signature, say which parameters it has."""
    if name not in catalogue.commands:
        raise unknown("command", name, catalogue.commands)
    command = catalogue.commands[name]
    parameters = get_parameters(command)
    try:
        inspect.Signature(parameters).bind(*arguments, **options)
    except TypeError as error:
        names = ", ".join(parameter.name for parameter in parameters[1:]) or "none"
        raise FactorzooError(
            f"Invalid call of the command {name!r}: {error}. Its parameters: {names}."
        ) from None
    return command(*arguments, **options)
