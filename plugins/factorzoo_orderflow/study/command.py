"""The command ``study memory`` and its options."""

from pathlib import Path
from typing import Annotated

from typer import Option

import factorzoo as fz
from factorzoo_orderflow.study.result import MemoryStudy

MAX_GROUPS = 20
_DEFAULT_OUTPUT_DIRECTORY = Path("study-memory")


def run_memory_study(
    zoo: fz.Zoo,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The output directory.")
    ] = _DEFAULT_OUTPUT_DIRECTORY,
    stock: Annotated[
        list[str] | None,
        Option(
            metavar="CODE",
            help="A stock whose ACF to plot. Repeatable. Default: the stocks with the most orders and with "
            "the median number.",
        ),
    ] = None,
    date: Annotated[
        list[str] | None,
        Option(
            "--date",
            metavar="DATE",
            help="A date for the intraday figures. Repeatable. Default: the first and the last.",
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Group LMS by this bar column or factor. Repeatable. Default: size, turnover, price, "
            "and holders if imported.",
        ),
    ] = None,
    groups: Annotated[int, Option(help="The number of groups (分组) that the stocks are sorted into.")] = 5,
    start: Annotated[str | None, Option(metavar="DATE", help="The first date.")] = None,
    end: Annotated[str | None, Option(metavar="DATE", help="The last date.")] = None,
) -> MemoryStudy:
    """Plot the long memory of order sides (挂单方向长期记忆性) in your orders, as one HTML page."""
    from factorzoo_orderflow.study.page import build_memory_study  # loads pandas and Numba

    if not 2 <= groups <= MAX_GROUPS:
        raise fz.FactorzooError(f"--groups must be from 2 to {MAX_GROUPS}, got {groups}.")
    dates = [day for day in map(fz.parse_day, fz.listed(date)) if day]
    start_date, end_date = fz.parse_day(start), fz.parse_day(end)
    study = build_memory_study(
        zoo.engine(),
        symbols=[str(symbol) for symbol in fz.listed(stock)],
        requested_dates=dates,
        grouping_names=list(dict.fromkeys(fz.listed(by))),
        group_count=groups,
        start=start_date,
        end=end_date,
    )
    if output is not None:
        study.path = study.save(output)
    return study
