"""``new`` and ``check``."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.formatting import format_truncated_list
from factorzoo.api.zoo import Zoo


def create_package(
    zoo: Zoo,
    directory: Annotated[Path, Argument(metavar="DIR", help="Where to write it.")],
    name: Annotated[
        str | None,
        Option(help="Names the package and prefixes its factors' names. Default: the directory's."),
    ] = None,
) -> str:
    """Write a working plugin package, with two factors, registry entries and tests."""
    return zoo.new(directory, name)


def run_checks(
    zoo: Zoo,
    names: Annotated[
        list[str] | None, Argument(help="Factors or models. Default: all whose code is not built in.")
    ] = None,
    tag: Annotated[list[str] | None, Option(help="Every factor and model with this tag. Repeatable.")] = None,
) -> None:
    """Check factors and models for look-ahead and other faults, on simulated data."""
    report = zoo.check(names or (), tag=tag or ())
    print(report, flush=True)
    if not report.passed:
        failed_names = list(dict.fromkeys(failure.name for failure in report.failures))
        raise FactorzooError(
            f"The checks failed for {format_truncated_list(failed_names, 5)}. Each cause is given above."
        )


COMMANDS: dict[str, Callable[..., object]] = {"new": create_package, "check": run_checks}
