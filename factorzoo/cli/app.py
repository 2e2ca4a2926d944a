"""Assemble the core's and the plugins' commands, and turn exceptions into messages."""

import argparse
import errno
import inspect
import io
import logging
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from factorzoo._utils.errors import FactorzooError, cause
from factorzoo._utils.signatures import get_parameters, resolve_annotation
from factorzoo.api.commands import CORE_COMMANDS
from factorzoo.api.zoo import Zoo
from factorzoo.cli import (
    catalogue_commands,
    factor_commands,
    plugin_commands,
    training_commands,
    workspace_commands,
)

type Command = Callable[..., object]
"""Takes a `Zoo` first. Its other parameters are the command's arguments and options."""

BUILTIN_COMMANDS: Mapping[str, Command] = {
    **workspace_commands.COMMANDS,
    **catalogue_commands.COMMANDS,
    **factor_commands.COMMANDS,
    **training_commands.COMMANDS,
    **plugin_commands.COMMANDS,
}
_GROUP_HELP = {
    "import": "Import vendor files: orders, bars or members.",
    "study": "Replicate a source's study on your data.",
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    # Parsed before Typer runs, because plugins add commands. It also lets them follow the command's name.
    parser = argparse.ArgumentParser("factorzoo", add_help=False, allow_abbrev=False)
    parser.add_argument("--workspace", "-w")
    parser.add_argument("--plugin", action="append", default=[])
    parser.add_argument("--traceback", action="store_true")
    global_options, command_arguments = parser.parse_known_args(arguments)
    try:
        zoo = Zoo(global_options.workspace, plugins=global_options.plugin)
        # A core command loads the catalogue only if it needs it, so `remove` can repair a name clash.
        is_core_command = bool(command_arguments) and command_arguments[0] in CORE_COMMANDS
        app = create_app(zoo, {} if is_core_command else zoo.catalogue.commands)
        app(command_arguments, prog_name="factorzoo")
    except Exception as error:
        if global_options.traceback:
            raise
        print(f"Error: {_format_error(error)}", file=sys.stderr)
        sys.exit(1)


def create_app(zoo: Zoo, added_commands: Mapping[str, Command]) -> typer.Typer:
    """Return the Typer application with the core's commands and `added_commands`, all bound to `zoo`."""
    app = typer.Typer(
        callback=_declare_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
    )
    callbacks = {name: _bind_command(zoo, command) for name, command in BUILTIN_COMMANDS.items()}
    callbacks |= {name: _bind_plugin_command(zoo, name, command) for name, command in added_commands.items()}
    groups = {"": app}
    for name, callback in callbacks.items():
        group, _, last_word = name.rpartition(" ")
        if group not in groups:
            groups[group] = typer.Typer(
                help=_GROUP_HELP.get(group), no_args_is_help=True, rich_markup_mode=None
            )
            app.add_typer(groups[group], name=group)
        groups[group].command(last_word)(callback)
    return app


def _declare_global_options(
    workspace: Annotated[
        Path | None, typer.Option("--workspace", "-w", help="Default: FACTORZOO_WORKSPACE, else ./zoo.")
    ] = None,
    plugin: Annotated[
        list[Path] | None, typer.Option(metavar="FILE.py", help="Load a file as a plugin.")
    ] = None,
    traceback: Annotated[bool, typer.Option("--traceback", help="Show where an error came from.")] = False,
) -> None:
    """A-share factor research: import vendor files, compute factors, train models, read tear sheets."""


def _bind_command(zoo: Zoo, command: Command) -> Callable[..., None]:
    """Return `command` as a Typer callback: without its first parameter, and printing what it returns."""

    def run_command(**options: object) -> None:
        result = command(zoo, **options)
        if result is not None:
            print(result)

    parameters = [
        parameter.replace(annotation=resolve_annotation(parameter, command))
        for parameter in get_parameters(command)[1:]
    ]
    callback: Any = run_command
    callback.__signature__ = inspect.Signature(parameters)
    callback.__annotations__ = {
        each.name: each.annotation for each in parameters if each.annotation is not each.empty
    }
    callback.__doc__ = command.__doc__
    return run_command


def _bind_plugin_command(zoo: Zoo, name: str, command: Command) -> Callable[..., None]:
    """Bind `command`. If Typer cannot read its parameters, only this command fails, when it is run."""
    try:
        callback = _bind_command(zoo, command)
        trial_app = typer.Typer(add_completion=False)
        trial_app.command()(callback)
        typer.main.get_command(trial_app)
    except Exception as error:
        message = f"The command {name!r} of {command.__module__} has invalid parameters. {cause(error)}"

        def raise_error() -> None:
            """Unavailable: run it to see why."""
            raise FactorzooError(message)

        return raise_error
    return callback


def _format_error(error: Exception) -> str:
    if isinstance(error, FactorzooError):
        return str(error)
    # Polars and Arrow report a full disk in their own exception types.
    if getattr(error, "errno", 0) == errno.ENOSPC or re.search("No space left|not enough space", str(error)):
        return "The disk is full. Free some space and run the command again; what was stored is intact."
    if isinstance(error, OSError):
        return f"{error}. Check the path and its permissions, and close any program that has the file open."
    if isinstance(error, MemoryError):
        return "Out of memory. Ask for fewer factors or dates, or pass --jobs 1."
    return f"{cause(error)}\nThis looks like a bug. Run again with --traceback to see where."
