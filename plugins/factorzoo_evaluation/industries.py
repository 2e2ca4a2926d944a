"""Metrics within each industry (分行业)."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import factorzoo as fz
from factorzoo import cross_section, stats
from factorzoo.cross_section import DoubledRanks
from factorzoo_evaluation import kernels
from factorzoo_evaluation.analysis import Record, UniverseAnalysis

_MIN_INDUSTRY_STOCK_COUNT = 5


def compute_industry_metrics(analysis: UniverseAnalysis, horizon: int, rows: slice) -> list[Record]:
    """Return a record per industry, largest first.

    It has the rank IC within the industry, and the return of the universe's long and short groups in that
    industry over its mean.
    """
    sums = _compute_industry_sums(analysis, horizon)[rows][analysis.is_evaluated[rows]].T
    sum_x, sum_y, sum_xx, sum_yy, sum_xy, *side_sums = sums  # each of shape (industry, date)
    neutral_counts, long_counts, short_counts, neutral_returns, long_returns, short_returns = side_sums
    counts = neutral_counts + long_counts + short_counts
    has_enough_stocks = counts >= _MIN_INDUSTRY_STOCK_COUNT
    with np.errstate(divide="ignore", invalid="ignore"):
        rank_ic = (counts * sum_xy - sum_x * sum_y) / np.sqrt(
            (counts * sum_xx - sum_x * sum_x) * (counts * sum_yy - sum_y * sum_y)
        )
        total_returns = neutral_returns + long_returns + short_returns
        mean_returns = np.where(has_enough_stocks, total_returns / counts, np.nan)
        daily_metrics = {
            "stocks": np.where(counts.any(axis=0), counts, np.nan),
            "rank_ic": np.where(has_enough_stocks, rank_ic, np.nan),
            "long_over_industry": long_returns / long_counts - mean_returns,
            "short_over_industry": short_returns / short_counts - mean_returns,
            "active_weight": long_counts / long_counts.sum(axis=0) - counts / counts.sum(axis=0),
        }
    day_counts = (~np.isnan(daily_metrics["rank_ic"])).sum(axis=1)
    industry_names = analysis.context.industries
    return [
        {
            "industry": industry_names[code],
            **{name: stats.compute_mean(daily[code]) for name, daily in daily_metrics.items()},
            "days": day_counts[code],
        }
        for code in np.argsort(-counts.sum(axis=1), kind="stable")
        if counts[code].any()
    ]


def _compute_industry_sums(analysis: UniverseAnalysis, horizon: int) -> fz.Floats:
    """Return the output of `kernels.sum_by_industry`, over the stocks with both a value and a return."""
    context, universe = analysis.context, analysis.universe
    codes = context.get_exposure(universe, "industry")
    factor_ranks = _rank_by_industry(analysis.ranks, codes)
    return_ranks = universe.shared(
        ("industry_return_ranks", horizon),
        lambda: _rank_by_industry(context.get_return_ranks(universe, horizon), codes),
    )
    side_by_group = np.full(1 + analysis.group_count, kernels.NEUTRAL_SIDE, np.uint8)
    side_by_group[analysis.long_group] = kernels.LONG_SIDE
    side_by_group[analysis.short_group] = kernels.SHORT_SIDE
    inputs: list[NDArray[Any]] = [
        cross_section.restrict_doubled_ranks(factor_ranks, return_ranks),
        cross_section.restrict_doubled_ranks(return_ranks, factor_ranks),
        codes,
        analysis.groups,
        context.get_returns(universe, horizon),
    ]
    sums = np.zeros((len(codes), len(context.industries), kernels.INDUSTRY_SUM_COUNT))
    fz.by_days(partial(kernels.sum_by_industry, side_by_group), inputs, sums)
    return sums


def _rank_by_industry(ranks: DoubledRanks, codes: fz.Floats) -> DoubledRanks:
    """Rank by industry and then by `ranks`, which gives the ranks within each industry plus a constant."""
    rank_limit = 2 * ranks.shape[1]  # above every doubled rank
    return cross_section.compute_doubled_ranks(np.where(ranks > 0, codes * rank_limit + ranks, np.nan))
