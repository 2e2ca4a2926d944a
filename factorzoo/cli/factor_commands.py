"""``compute`` and ``tearsheet``."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, cast

from typer import Argument, Option

from factorzoo.api.zoo import Zoo
from factorzoo.cli.catalogue_commands import Tags
from factorzoo.protocols import SheetRequest

Start = Annotated[str | None, Option(metavar="DATE", help="The first date. It never changes a value.")]
End = Annotated[str | None, Option(metavar="DATE", help="The last date.")]


def compute_factors(
    zoo: Zoo,
    names: Annotated[list[str] | None, Argument(help="Factor names. Default: every order factor.")] = None,
    tag: Tags = None,
    start: Start = None,
    end: End = None,
    daily: Annotated[bool, Option("--daily", help="Skip smoothing.")] = False,
    output: Annotated[Path | None, Option("--output", "-o", help="Write a .csv or .parquet file.")] = None,
    jobs: Annotated[int | None, Option(help="Threads for order factors. Default: every core.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="URL", help="Run order factors on this Dask cluster.")
    ] = None,
) -> object:
    """Compute factors. Of order factors, only the days that are new or stale are computed."""
    return zoo.update_factors(
        names or (),
        tag=tag or (),
        start=start,
        end=end,
        daily=daily,
        output=output,
        jobs=jobs,
        scheduler=scheduler,
    )


def write_tear_sheet(
    zoo: Zoo,
    factors: Annotated[list[str] | None, Argument(help="Factor names, or files of factor values.")] = None,
    tag: Tags = None,
    universe: Annotated[
        list[str] | None,
        Option("--universe", "-u", help="Repeatable. Default: hs300, csi1000 and micro-caps."),
    ] = None,
    horizon: Annotated[
        list[int] | None, Option(help="Trading days. Repeatable. Default: 1, 5 and 20.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The directory to write.")] = Path("tearsheet"),
    start: Start = None,
    end: End = None,
    groups: Annotated[
        int, Option(help="How many groups (分组) the stocks are sorted into.")
    ] = SheetRequest.groups,
    rebalance: Annotated[str, Option(help="monthly, weekly or a number of trading days.")] = str(
        SheetRequest.rebalance
    ),
    cost: Annotated[
        float | None,
        Option(metavar="BP", help="Commission and slippage a side, before stamp duty. Default: 13."),
    ] = None,
    neutralize: Annotated[list[str] | None, Option(help="size, industry or any factor. Repeatable.")] = None,
    benchmark: Annotated[
        str | None, Option(metavar="INDEX", help="An imported index, such as 000852.SH.")
    ] = None,
    split: Annotated[
        str | None, Option(metavar="DATE", help="Also report before and after this date.")
    ] = None,
    direction: Annotated[
        int | None, Option(help="For a factor file: 1 if high is long, -1 if low is.")
    ] = None,
    entry: Annotated[
        Literal["next_open", "close"], Option(help="When a signal is traded.")
    ] = SheetRequest.entry,
    filters: Annotated[bool, Option(help="Exclude ST, new listings and limit-ups.")] = SheetRequest.filters,
    lang: Annotated[Literal["en", "zh"], Option(help="The language of the labels.")] = SheetRequest.lang,
    alphalens: Annotated[bool, Option("--alphalens", help="Also render Alphalens's own tear sheet.")] = False,
    evaluator: Annotated[str, Option(help="An evaluator that a plugin added.")] = "standard",
) -> str:
    """Evaluate factors by universe, and write index.html and summary.csv."""
    tear_sheet = zoo.tearsheet(
        factors or (),
        tag=tag or (),
        evaluator=evaluator,
        universe=universe,
        horizon=horizon,
        start=start,
        end=end,
        groups=groups,
        rebalance=int(rebalance) if rebalance.isdecimal() else rebalance,
        cost=cost,
        neutralize=[name for names in neutralize or () for name in names.split(",")],
        benchmark=benchmark,
        split=split,
        direction=cast("Literal[1, -1] | None", direction),  # the API validates it
        entry=entry,
        filters=filters,
        lang=lang,
        command=shlex.join(["factorzoo", *sys.argv[1:]]),
    )
    page_path = tear_sheet.save(output, alphalens=alphalens)
    return f"{tear_sheet}\nOpen {page_path.absolute()}"


COMMANDS: dict[str, Callable[..., object]] = {"compute": compute_factors, "tearsheet": write_tear_sheet}
