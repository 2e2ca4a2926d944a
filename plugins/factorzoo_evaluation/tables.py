"""The tables of one factor's tear sheet, other than the summary."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo import stats
from factorzoo_evaluation.analysis import PORTFOLIO_NAMES, Record, UniverseAnalysis
from factorzoo_evaluation.industries import compute_industry_metrics
from factorzoo_evaluation.metrics import compute_main_metrics, summarize_portfolio
from factorzoo_evaluation.results import FactorResults

PER_HORIZON_METRICS = ("rank_ic", "rank_icir_annual", "rank_ic_t")
"""The metrics that tables repeat for each horizon, as ``<metric>_<horizon>d``."""

_HORIZON_INDEPENDENT_METRICS = (*PORTFOLIO_NAMES, "long_short_net_sharpe", "stocks", "days", "reason")
_DECAY_HORIZONS = (1, 2, 3, 5, 10, 20, 40, 60)


def build_factor_tables(results: FactorResults) -> dict[str, pd.DataFrame]:
    """Return the tables by name, omitting those without rows."""
    tables = {}
    for name, (index_columns, build_records) in _UNIVERSE_TABLES.items():
        records = [
            {"universe": universe_name} | record
            for universe_name, analysis in results.evaluated_analyses.items()
            for record in build_records(results, analysis)
        ]
        if records:
            tables[name] = _to_frame(records, ["universe", *index_columns])
    coverage = {name: _count_stock_days(analysis) for name, analysis in results.analyses.items()}
    tables["coverage"] = pd.DataFrame(coverage).rename_axis("stock_days")
    if results.factor.count_rows:
        counts = results.factor.count_rows()
        counts["total"] = sum(counts.values())
        records = [{"input": outcome, "rows": count} for outcome, count in counts.items()]
        tables["input"] = _to_frame(records, ["input"])
    tables["daily"] = _build_daily_table(results)
    return tables


def _build_portfolio_records(results: FactorResults, analysis: UniverseAnalysis) -> Iterator[Record]:
    context = results.context
    for name, portfolio in analysis.portfolios.items():
        yield {"portfolio": name} | summarize_portfolio(context, portfolio, context.rows)._asdict()


def _build_group_records(results: FactorResults, analysis: UniverseAnalysis) -> Iterator[Record]:
    context, rows = results.context, results.context.rows
    for column, sizes in enumerate(analysis.group_sizes[rows][analysis.is_evaluated[rows]].T):
        group = column + 1
        record: Record = {"group": group, "stocks": sizes.mean()}
        for horizon, series in analysis.series_by_horizon.items():
            record[f"excess_{horizon}d"] = stats.compute_mean(series.group_excess[rows, column])
        for horizon, series in analysis.series_by_horizon.items():
            record[f"turnover_{horizon}d"] = stats.compute_mean(series.group_turnover[rows, column])
        performance = summarize_portfolio(context, analysis.get_group_backtest(group), rows)
        yield record | {
            "annual_return": performance.annual_return,
            "volatility": performance.volatility,
            "max_drawdown": performance.max_drawdown,
            "reason": "" if sizes.any() else "empty",
        }


def _build_decay_records(results: FactorResults, analysis: UniverseAnalysis) -> Iterator[Record]:
    for horizon in sorted({*_DECAY_HORIZONS, *results.context.horizons}):
        daily_ic = analysis.get_rank_ic(horizon)[results.context.rows]
        yield {
            "horizon": horizon,
            "rank_ic": stats.compute_mean(daily_ic),
            "rank_ic_t": stats.compute_t_statistic(daily_ic, horizon).t,
        }


def _build_year_records(results: FactorResults, analysis: UniverseAnalysis) -> Iterator[Record]:
    return _build_period_records(results, analysis, "year", results.context.months.astype("datetime64[Y]"))


def _build_month_records(results: FactorResults, analysis: UniverseAnalysis) -> Iterator[Record]:
    return _build_period_records(results, analysis, "month", results.context.months)


def _build_period_records(
    results: FactorResults, analysis: UniverseAnalysis, period_column: str, periods: fz.Dates
) -> Iterator[Record]:
    """Yield the mean ICs and compounded returns of each distinct value in `periods`, shape (date,)."""
    rows = results.active_rows
    unique_periods, starts = np.unique(periods[rows], return_index=True)
    returns_by_column = {
        "long": analysis.get_group_backtest(analysis.long_group).returns,
        **_collect_portfolio_returns(analysis),
    }
    columns: dict[str, Any] = {period_column: unique_periods.astype(str)}
    for name, daily in _collect_horizon_series(analysis, ("rank_ic", "ic")).items():
        columns[name] = stats.compute_period_means(daily[rows], starts)
    for name, returns in returns_by_column.items():
        columns[name] = stats.compute_period_returns(returns[rows], starts)
    columns["days"] = np.add.reduceat(~np.isnan(returns_by_column["long"][rows]), starts, dtype=np.int64)
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        yield dict(zip(columns, values, strict=True))


def _build_index_excess_records(results: FactorResults, analysis: UniverseAnalysis) -> Iterator[Record]:
    context = results.context
    for name, portfolio in results.compute_index_excess(analysis).items():
        yield {
            "index": context.get_index_code(analysis.universe),
            "portfolio": name,
            **summarize_portfolio(context, portfolio, context.rows)._asdict(),
            "days": np.count_nonzero(~np.isnan(portfolio.returns[context.rows])),
        }


def _build_industry_records(results: FactorResults, analysis: UniverseAnalysis) -> list[Record]:
    if not results.context.industries:
        return []
    return compute_industry_metrics(analysis, results.main_horizon, results.context.rows)


def _build_style_records(results: FactorResults, analysis: UniverseAnalysis) -> list[Record]:
    context = results.context
    correlations = {}
    for name, error in context.style_errors.items():
        if not error:
            daily = analysis.correlate_ranks(context.get_style_ranks(analysis.universe, name))
            correlations[name] = stats.compute_mean(daily[context.rows])
    return [correlations] if correlations else []


def _build_neutralized_records(results: FactorResults, analysis: UniverseAnalysis) -> Iterator[Record]:
    """Evaluate the factor and its residual on the same stock-days, so that only neutralization differs."""
    context = results.context
    if not context.controls:
        return
    residuals = context.neutralize(analysis.universe, analysis.values, context.controls)
    original_values = np.where(np.isnan(residuals), np.nan, analysis.values)
    for version, values in (("as it stands", original_values), ("neutralised", residuals)):
        yield {"version": version} | _compute_wide_metrics(
            UniverseAnalysis(context, analysis.universe, values, results.direction), context.rows
        )


def _build_split_records(results: FactorResults, analysis: UniverseAnalysis) -> Iterator[Record]:
    if not results.split_date:
        return
    rows, dates = results.context.rows, results.context.market.dates
    split_row = rows.start + fz.between(dates[rows], end=results.split_date).stop
    yield {"period": "before"} | _compute_wide_metrics(analysis, slice(rows.start, split_row))
    yield {"period": "after"} | _compute_wide_metrics(analysis, slice(split_row, rows.stop))


def _compute_wide_metrics(analysis: UniverseAnalysis, rows: slice) -> Record:
    """Return `compute_main_metrics` as one record, with the horizons side by side."""
    records = compute_main_metrics(analysis, rows)
    per_horizon = {
        f"{name}_{record['horizon']}d": record.get(name, np.nan)
        for record in records
        for name in PER_HORIZON_METRICS
    }
    return per_horizon | {name: records[0].get(name, np.nan) for name in _HORIZON_INDEPENDENT_METRICS}


class _UniverseTable(NamedTuple):
    index_columns: tuple[str, ...]
    """The index levels after ``universe``."""
    build_records: Callable[[FactorResults, UniverseAnalysis], Iterable[Record]]


_UNIVERSE_TABLES = {
    "portfolios": _UniverseTable(("portfolio",), _build_portfolio_records),
    "groups": _UniverseTable(("group",), _build_group_records),
    "decay": _UniverseTable(("horizon",), _build_decay_records),
    "years": _UniverseTable(("year",), _build_year_records),
    "months": _UniverseTable(("month",), _build_month_records),
    "index_excess": _UniverseTable(("index", "portfolio"), _build_index_excess_records),
    "industries": _UniverseTable(("industry",), _build_industry_records),
    "styles": _UniverseTable((), _build_style_records),
    "neutralized": _UniverseTable(("version",), _build_neutralized_records),
    "split": _UniverseTable(("period",), _build_split_records),
}
FACTOR_TABLE_NAMES = (*_UNIVERSE_TABLES, "coverage", "input", "daily")
"""Every name that `build_factor_tables` can return."""


def _count_stock_days(analysis: UniverseAnalysis) -> dict[str, int]:
    """Count the members' stock-days that were evaluated, or excluded for each reason."""
    universe, value_counts = analysis.universe, analysis.value_counts
    is_constant = ~analysis.has_too_few_stocks & ~analysis.is_evaluated
    daily_counts = {
        "evaluated": analysis.evaluated_counts,
        **universe.exclusion_counts,
        "no factor that day": np.where(value_counts == 0, universe.eligible_counts, 0),
        "no factor value": np.where(value_counts > 0, universe.eligible_counts - value_counts, 0),
        "too few stocks": np.where(analysis.has_too_few_stocks, value_counts, 0),
        "the factor is constant": np.where(is_constant, value_counts, 0),
        "total": universe.member_counts,
    }
    return {reason: int(counts[analysis.context.rows].sum()) for reason, counts in daily_counts.items()}


def _build_daily_table(results: FactorResults) -> pd.DataFrame:
    rows = results.active_rows
    universe_columns = [_collect_daily_series(analysis) for analysis in results.analyses.values()]
    dates = fz.date_index(results.context.market.dates[rows])
    index = pd.MultiIndex.from_product([list(results.analyses), dates], names=["universe", "date"])
    concatenated = {
        name: np.concatenate([columns[name][rows] for columns in universe_columns])
        for name in universe_columns[0]
    }
    return pd.DataFrame(concatenated, index)


def _collect_daily_series(analysis: UniverseAnalysis) -> Mapping[str, Any]:
    groups = range(1, analysis.group_count + 1)
    return {
        "members": analysis.universe.member_counts,
        "evaluated": analysis.evaluated_counts,
        **_collect_horizon_series(analysis, ("rank_ic", "ic", "autocorrelation")),
        **{f"group_{group}": analysis.get_group_backtest(group).returns for group in groups},
        **_collect_portfolio_returns(analysis),
    }


def _collect_horizon_series(analysis: UniverseAnalysis, field_names: Sequence[str]) -> dict[str, fz.Floats]:
    """Return these fields of `HorizonSeries` at every horizon, keyed by ``<field>_<horizon>d``."""
    return {
        f"{name}_{horizon}d": getattr(series, name)
        for name in field_names
        for horizon, series in analysis.series_by_horizon.items()
    }


def _collect_portfolio_returns(analysis: UniverseAnalysis) -> dict[str, fz.Floats]:
    return {
        "benchmark": analysis.compute_benchmark_returns(analysis.context.benchmark_code),
        **{name: portfolio.returns for name, portfolio in analysis.portfolios.items()},
    }


def _to_frame(records: Sequence[Record], index_columns: Sequence[str]) -> pd.DataFrame:
    """Convert `records`, which all have the same keys, to a frame.

    The index levels are in order of first appearance, not sorted, so that selecting by a leading level
    raises no `PerformanceWarning`.
    """
    levels, codes = [], []
    for column in index_columns:
        codes_by_label: dict[Any, int] = {}
        codes.append([codes_by_label.setdefault(record[column], len(codes_by_label)) for record in records])
        levels.append(list(codes_by_label))
    index = pd.MultiIndex(levels, codes, names=list(index_columns), verify_integrity=False)
    columns = {
        name: np.array([record[name] for record in records])
        for name in records[0]
        if name not in index_columns
    }
    return pd.DataFrame(columns, index if len(index_columns) > 1 else index.get_level_values(0))
