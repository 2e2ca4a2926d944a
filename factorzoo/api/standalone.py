"""The two functions that need no workspace: frames in, results out."""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.option_parsing import Day, Names, listed, parse_day
from factorzoo.api.commands import CORE_COMMANDS
from factorzoo.api.tearsheet_options import resolve_factor_inputs, to_unique_tuple
from factorzoo.engine import Engine
from factorzoo.files import Files
from factorzoo.market import Market
from factorzoo.protocols import Factor, ImportOptions, SheetRequest, TearSheet
from factorzoo.registry import Catalogue, create_object_plugin, load_installed_plugins

if TYPE_CHECKING:
    import pandas as pd

type NameOrFactor = str | Factor[Any]


def compute(
    factors: NameOrFactor | Iterable[NameOrFactor] = (),
    *,
    tag: Names = (),
    orders: Files | None = None,
    bars: Files | None = None,
    start: Day | None = None,
    end: Day | None = None,
    daily: bool = False,
    layout: str | None = None,
    date: Day | None = None,
    asset: str | None = None,
    prices: Literal["raw", "proportional", "additive"] | None = None,
    as_published: bool = False,
    encoding: str | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Compute factors, given by name or as objects, from DataFrames or files in any known layout.

    Nothing is stored. The options are those of `Zoo.compute` and of the imports.
    """
    from factorzoo.api.results import build_long_frame

    if orders is None and bars is None:
        raise FactorzooError("Pass `orders` or `bars`. To compute from a workspace, use fz.Zoo().compute.")
    catalogue, names = _register_factors(listed(factors))
    names = catalogue.select(names, tag)
    options = ImportOptions(
        layout, parse_day(date), asset, prices, as_published=as_published, encoding=encoding
    )

    def load_market() -> Market | None:
        from factorzoo.ingest.bars.importer import read_market

        return None if bars is None else read_market(catalogue.get_readers("bars"), bars, options)

    source = None
    if orders is not None:
        from factorzoo.ingest.orders.importer import read_orders

        source = read_orders(catalogue.get_readers("orders"), orders, options)
    engine = Engine(catalogue, load_market, source, jobs=jobs)
    return build_long_frame(engine, engine.run(names, start, end), daily)


def tearsheet(
    factor: pd.Series[float] | pd.DataFrame,
    prices: pd.DataFrame,
    *,
    entry: Literal["next_open", "close"] = "close",
    filters: bool = False,
    universe: Names | None = None,
    horizon: int | Iterable[int] | None = None,
    start: Day | None = None,
    end: Day | None = None,
    groups: int = SheetRequest.groups,
    rebalance: str | int = SheetRequest.rebalance,
    cost: float | None = None,
    neutralize: Names | None = None,
    benchmark: str | None = None,
    split: Day | None = None,
    direction: Literal[1, -1] | None = None,
    lang: Literal["en", "zh"] = SheetRequest.lang,
) -> TearSheet:
    """Evaluate Alphalens's two inputs: values indexed by (date, asset), and date x asset prices.

    As in Alphalens, a date's price is the one at which that date's signal is traded, so it must come
    after the signal was known. If the prices are the closes that the factor was computed from, pass
    ``entry="next_open"`` to trade on the next row. The other options are those of `Zoo.tearsheet`.
    """
    catalogue = _get_installed_catalogue()
    request = SheetRequest(
        resolve_factor_inputs(catalogue, factor),
        entry=entry,
        filters=filters,
        universes=to_unique_tuple(universe),
        horizons=to_unique_tuple(horizon) or SheetRequest.horizons,
        start=parse_day(start),
        end=parse_day(end),
        groups=groups,
        rebalance=rebalance,
        cost=cost,
        neutralize=to_unique_tuple(neutralize),
        benchmark=benchmark,
        split=parse_day(split),
        direction=direction,
        lang=lang,
    )
    return catalogue.evaluator().evaluate_frames(factor, prices, request)


@cache
def _get_installed_catalogue() -> Catalogue:
    return Catalogue(load_installed_plugins(), reserved_commands=CORE_COMMANDS)


def _register_factors(factors: list[NameOrFactor]) -> tuple[Catalogue, list[str]]:
    """Return a catalogue that includes the objects among `factors`, and the name of each factor."""
    plugins = load_installed_plugins()
    installed_ids = {id(method.implementation) for plugin in plugins for method in plugin.methods}
    names = [
        factor if isinstance(factor, str) else create_object_plugin([factor]).methods[0].name
        for factor in factors
    ]
    new_objects = [
        factor for factor in factors if not isinstance(factor, str) and id(factor) not in installed_ids
    ]
    if not new_objects:
        return _get_installed_catalogue(), names
    return Catalogue(plugins, [create_object_plugin(new_objects)], reserved_commands=CORE_COMMANDS), names
