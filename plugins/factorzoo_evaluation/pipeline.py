"""The steps of an evaluation: build the context, collect the factors and summarize each."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo import stats
from factorzoo_evaluation.analysis import PORTFOLIO_NAMES, Record
from factorzoo_evaluation.comparison import FactorComparison
from factorzoo_evaluation.context import EvaluationContext
from factorzoo_evaluation.correlation import FactorCoverage
from factorzoo_evaluation.factor_inputs import (
    FactorInput,
    create_registry_inputs,
    create_table_inputs,
    deduplicate_names,
)
from factorzoo_evaluation.packed_universe import PackedUniverse
from factorzoo_evaluation.price_frames import read_factor_and_prices
from factorzoo_evaluation.results import FactorResults
from factorzoo_evaluation.tearsheet import FactorTearSheet
from factorzoo_evaluation.user_tables import read_factor_file, read_factor_frame

log = logging.getLogger("factorzoo")

_DEFAULT_INDEX_UNIVERSES = ("hs300", "csi1000")
_DEFAULT_UNIVERSES = (*_DEFAULT_INDEX_UNIVERSES, "microcap")
_SUMMARY_COLUMNS = (
    *("factor", "universe", "horizon", "rank_ic", "rank_ic_t", "rank_ic_p", "rank_ic_q", "rank_ic_std"),
    *("rank_icir", "rank_icir_annual", "rank_ic_win", "ic", "ic_t", "icir", "icir_annual"),
    *("top_excess", "bottom_excess", "alpha", "beta", "top_turnover", "bottom_turnover", "autocorrelation"),
    *PORTFOLIO_NAMES,
    *("long_short_net_sharpe", "long_turnover", "direction", "stocks", "days", "reason"),
)


def evaluate_in_workspace(engine: fz.Engine, request: fz.SheetRequest) -> FactorTearSheet | FactorComparison:
    """Evaluate the registry names, files and frames of `request` against the bars of `engine`."""
    context = EvaluationContext(request, engine.market, engine)
    _add_universes(context, engine)
    # Loaded first, so that a missing exposure raises instead of becoming every factor's `reason`.
    context.load_exposures(request.neutralize)

    names = [source for source in request.factors if isinstance(source, str)]
    registry_inputs = create_registry_inputs(engine, names)
    factors = []
    for source in request.factors:
        if isinstance(source, str):
            factors.append(registry_inputs[source])
        else:
            table = read_factor_file(source) if isinstance(source, Path) else read_factor_frame(source)
            factors += create_table_inputs(table, context.trading)
    return _evaluate_factors(context, deduplicate_names(factors))


def evaluate_against_prices(
    factor: object, prices: object, request: fz.SheetRequest
) -> FactorTearSheet | FactorComparison:
    """Evaluate Alphalens's two inputs, with all of their assets as the only universe."""
    workspace_options = {
        "universe": [name for name in request.universes if name != "all"],
        "neutralize": list(request.neutralize),
        "benchmark": request.benchmark,
    }
    for option, value in workspace_options.items():
        if value:
            raise fz.FactorzooError(
                f"`{option}` requires a workspace, got {value!r}. Prices alone have no universes, industries "
                "or indexes. Import them into a workspace, and pass the factor to `Zoo.tearsheet`."
            )
    table, market, asset_labels = read_factor_and_prices(factor, prices)
    context = EvaluationContext(request, market, asset_labels=asset_labels)
    context.universes.append(PackedUniverse("all", market.present, context.trading))
    return _evaluate_factors(context, deduplicate_names(create_table_inputs(table, context.trading)))


def _add_universes(context: EvaluationContext, engine: fz.Engine) -> None:
    """Add the requested universes, which must have data, or else the default universes that have it."""
    requested_names = context.request.universes
    for name in requested_names or _DEFAULT_UNIVERSES:
        try:
            context.universes.append(_pack_universe(context, engine, name))
        except fz.MissingDataError as error:
            if requested_names:
                raise
            context.universe_errors[name] = str(error)
    if all(name in context.universe_errors for name in _DEFAULT_INDEX_UNIVERSES):
        context.universes.insert(0, _pack_universe(context, engine, "all"))


def _pack_universe(context: EvaluationContext, engine: fz.Engine, name: str) -> PackedUniverse:
    data, members = context.market.data, engine.members(name)
    if not members[context.rows].any():
        dates = data.dates[context.rows]
        raise fz.MissingDataError(
            f"The universe {name} has no members with bars from {dates[0]} to {dates[-1]}. "
            "Import its members and their bars for those dates."
        )
    imported_membership = data.read_members(name) if name in data.universes else None
    return PackedUniverse(name, members, context.trading, imported_membership)


def _evaluate_factors(
    context: EvaluationContext, factors: Sequence[FactorInput]
) -> FactorTearSheet | FactorComparison:
    """Summarize each factor in order. One that lacks its data gets a `reason`, unless all of them do."""
    evaluated_factors: list[FactorInput] = []
    records: list[Record] = []
    coverage = FactorCoverage(context)
    with fz.progress("Evaluating factors", len(factors)) as advance:
        for factor in factors:
            try:
                results = FactorResults(context, factor)
            except fz.MissingDataError as error:
                if factor is factors[-1] and not evaluated_factors:
                    raise
                log.warning("%s is left out. %s", factor.name, error)
                records += _build_error_records(context, factor, str(error))
            else:
                records += results.summarize()
                evaluated_factors.append(factor)
                coverage.add_factor(results)
            advance(1)

    summary = pd.DataFrame(
        {column: [record.get(column, np.nan) for record in records] for column in _SUMMARY_COLUMNS}
    )
    summary["rank_ic_q"] = stats.compute_q_values(summary["rank_ic_p"].to_numpy())
    if len(factors) == 1:
        return FactorTearSheet(results, summary, test_count=len(summary))
    return FactorComparison(context, evaluated_factors, summary, coverage)


def _build_error_records(context: EvaluationContext, factor: FactorInput, reason: str) -> list[Record]:
    return [
        {
            "factor": factor.name,
            "universe": universe.name,
            "horizon": horizon,
            "direction": factor.resolve_direction(context.request),
            "days": 0,
            "reason": reason,
        }
        for universe in context.universes
        for horizon in context.horizons
    ]
