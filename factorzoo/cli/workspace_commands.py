"""The commands ``import``, ``remove`` and ``status``."""

from collections.abc import Callable
from typing import Annotated, Literal

import typer

from factorzoo.api.zoo import Zoo

PathsArgument = Annotated[
    list[str], typer.Argument(help="Files, directories, glob patterns, or zip, gz, tar and 7z archives.")
]
LayoutOption = Annotated[
    str | None,
    typer.Option(help="The layout, if the header does not identify it: see `list --kind layouts`."),
]
DateOption = Annotated[str | None, typer.Option(help="The date, for files without one.")]
AssetOption = Annotated[
    str | None, typer.Option(help="The stock, such as 600519.SH, for files without a code.")
]
EncodingOption = Annotated[str | None, typer.Option(help="utf-8 or gbk, for text that is valid in both.")]


def import_orders(
    zoo: Zoo,
    paths: PathsArgument,
    layout: LayoutOption = None,
    date: DateOption = None,
    asset: AssetOption = None,
    as_published: Annotated[
        bool,
        typer.Option("--as-published", help="Import Shanghai's orders without restoring them from trades."),
    ] = False,
    encoding: EncodingOption = None,
) -> object:
    """Import order-by-order data (逐笔委托). Shanghai's orders need their trades in the same command."""
    return zoo.import_orders(
        paths, layout=layout, date=date, asset=asset, as_published=as_published, encoding=encoding
    )


def import_bars(
    zoo: Zoo,
    paths: PathsArgument,
    layout: LayoutOption = None,
    date: DateOption = None,
    asset: AssetOption = None,
    prices: Annotated[
        Literal["raw", "proportional", "additive"] | None,
        typer.Option(help="How the prices are adjusted (复权), if the files do not state it."),
    ] = None,
    encoding: EncodingOption = None,
) -> object:
    """Import daily bars (日线), adjustment factors, capitalisation, ST flags, industries or indexes."""
    return zoo.import_bars(paths, layout=layout, date=date, asset=asset, prices=prices, encoding=encoding)


def import_members(
    zoo: Zoo,
    paths: PathsArgument,
    universe: Annotated[str, typer.Option("--universe", "-u", help="The universe's name, such as hs300.")],
    layout: LayoutOption = None,
    date: DateOption = None,
    encoding: EncodingOption = None,
) -> object:
    """Import an index's members (成分股)."""
    return zoo.import_members(paths, universe, layout=layout, date=date, encoding=encoding)


def remove_target(
    zoo: Zoo, target: Annotated[str, typer.Argument(help="An import's number, a file's name, or a model.")]
) -> str:
    """Undo an import, restoring the data that it replaced, or delete a trained model."""
    return zoo.remove(target)


def show_status(zoo: Zoo) -> object:
    """Show the workspace's coverage, imports and data problems."""
    return zoo.status()


COMMANDS: dict[str, Callable[..., object]] = {
    "import orders": import_orders,
    "import bars": import_bars,
    "import members": import_members,
    "remove": remove_target,
    "status": show_status,
}
