"""One factor in one universe, as daily series over the whole history."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

import factorzoo as fz
from factorzoo import cross_section, stats
from factorzoo.backtest import BacktestResult, Schedule, build_schedule
from factorzoo_evaluation import kernels
from factorzoo_evaluation.context import EvaluationContext
from factorzoo_evaluation.packed_universe import PackedUniverse

MIN_STOCK_COUNT = 4
PORTFOLIO_NAMES = ("long_excess", "long_excess_net", "long_short", "long_short_net")

type Record = dict[str, Any]
"""One table row, by column name."""


class HorizonSeries(NamedTuple):
    """Daily series at one horizon, of shape (date,), or (date, group) for those named ``group_*``."""

    ic: fz.Floats
    rank_ic: fz.Floats
    market_returns: fz.Floats
    """The mean return of the stocks that have a value."""
    factor_returns: fz.Floats
    """The return of weights proportional to the demeaned factor, at a gross exposure of 1."""
    group_excess: fz.Floats
    autocorrelation: fz.Floats
    group_turnover: fz.Floats

    def select_rows(self, rows: slice) -> Self:
        return type(self)(*(series[rows] for series in self))


class PortfolioSeries(NamedTuple):
    """The daily returns and one-way turnover of a portfolio, each of shape (date,)."""

    returns: fz.Floats
    turnover: fz.Floats


class UniverseAnalysis:
    """The groups, ICs and portfolios of the packed `values`, shape (date, slot).

    Groups depend only on the factor and on eligibility at entry, never on whether a later return exists.
    """

    def __init__(
        self, context: EvaluationContext, universe: PackedUniverse, values: fz.Floats, direction: int
    ) -> None:
        self.context, self.universe, self.values, self.direction = context, universe, values, direction
        self.ranks = cross_section.compute_doubled_ranks(values)
        self.group_count = int(context.request.groups)
        self.long_group, self.short_group = (self.group_count, 1) if direction > 0 else (1, self.group_count)
        self._min_stock_count = max(self.group_count, MIN_STOCK_COUNT)

        groups = np.empty(universe.shape, np.uint8)
        sizes = np.zeros((len(values), 1 + self.group_count), np.int64)
        fz.by_days(kernels.assign_groups, [self.ranks], groups, sizes)
        self.value_counts: fz.Ints = sizes[:, 1:].sum(axis=1)
        """The number of stocks with a value on each date."""
        self.has_too_few_stocks: fz.Bools = self.value_counts < self._min_stock_count
        self.is_evaluated: fz.Bools = ~self.has_too_few_stocks & (sizes[:, -1] > 0)
        """Whether each date has enough stocks and a factor that varies, which fills the last group."""
        groups[~self.is_evaluated] = 0
        sizes[~self.is_evaluated] = 0
        self.groups = fz.read_only(groups)
        self.group_sizes = sizes[:, 1:]

        self._backtests: dict[int, BacktestResult] = {}
        self._rank_ics: dict[int, fz.Floats] = {}

    @property
    def evaluated_counts(self) -> fz.Ints:
        """The number of stocks that are in a group on each date."""
        return np.where(self.is_evaluated, self.value_counts, 0)

    def find_skip_reason(self, rows: slice) -> str:
        """Return why none of the dates in `rows` is evaluated, or an empty string if one is."""
        if self.is_evaluated[rows].any():
            return ""
        if rows.start == rows.stop:
            return "no factor values"
        if not self.has_too_few_stocks[rows].all():
            return "the factor is constant"
        has_too_few_members = self.universe.eligible_counts[rows].max(initial=0) < self._min_stock_count
        if has_too_few_members or self.value_counts[rows].any():
            return "too few stocks"
        return "no factor values"

    def get_rank_ic(self, horizon: int) -> fz.Floats:
        """Return the daily rank IC at any `horizon`, cached."""
        if horizon not in self._rank_ics:
            return_ranks = self.context.get_return_ranks(self.universe, horizon)
            self._rank_ics[horizon] = self.correlate_ranks(return_ranks)
        return self._rank_ics[horizon]

    def correlate_ranks(self, other_ranks: cross_section.DoubledRanks) -> fz.Floats:
        """Return the factor's Spearman correlation with `other_ranks` on each evaluated date."""
        correlations = cross_section.correlate_doubled_ranks(self.ranks, other_ranks)
        return np.where(self.is_evaluated, correlations, np.nan)

    @cached_property
    def series_by_horizon(self) -> dict[int, HorizonSeries]:
        group_sizes = np.where(self.group_sizes > 0, self.group_sizes, np.nan)
        stock_counts = np.where(self.is_evaluated, self.value_counts, np.nan)
        persistence = self._compute_persistence()
        series_by_horizon = {}
        for index, horizon in enumerate(self.context.horizons):
            returns = self.context.get_returns(self.universe, horizon)
            sums = np.zeros((len(returns), 1 + self.group_count))
            fz.by_days(kernels.sum_group_returns, [self.values, self.groups, returns], sums)
            market_returns = sums[:, 1:].sum(axis=1) / stock_counts
            series_by_horizon[horizon] = HorizonSeries(
                ic=np.where(self.is_evaluated, cross_section.ic(self.values, returns), np.nan),
                rank_ic=self.get_rank_ic(horizon),
                market_returns=market_returns,
                factor_returns=sums[:, 0],
                group_excess=sums[:, 1:] / group_sizes - market_returns[:, None],
                autocorrelation=persistence[:, index, 0],
                group_turnover=1 - persistence[:, index, 1:] / group_sizes,
            )
        return series_by_horizon

    def _compute_persistence(self) -> fz.Floats:
        """Compare each date with the latest evaluated date that is at least one horizon earlier.

        The result has the shape (date, horizon, 1 + group): see `kernels.compute_persistence`.
        """
        all_rows = np.arange(len(self.is_evaluated))
        latest_rows = np.maximum.accumulate(np.where(self.is_evaluated, all_rows, -1))
        lagged_rows = all_rows[:, None] - np.array(self.context.horizons)
        is_comparable = self.is_evaluated[:, None] & (lagged_rows >= 0)
        earlier_rows = np.where(is_comparable, latest_rows[np.maximum(lagged_rows, 0)], -1)
        persistence = np.full((*earlier_rows.shape, 1 + self.group_count), np.nan)

        def compare_rows(rows: slice) -> None:
            kernels.compute_persistence(
                self.universe.asset_indices,
                self.ranks,
                self.groups,
                earlier_rows[rows],
                rows.start,
                self.universe.asset_count,
                persistence[rows],
            )

        fz.in_blocks(compare_rows, *self.universe.shape)
        return persistence

    @cached_property
    def _schedule(self) -> Schedule:
        dates, frequency = self.context.market.dates, self.context.request.rebalance
        return build_schedule(dates, np.flatnonzero(self.is_evaluated), frequency)

    def get_group_backtest(self, group: int) -> BacktestResult:
        """Return the backtest of the equal-weighted `group`, numbered from 1, cached."""
        if group not in self._backtests:
            self._backtests[group] = self._run_backtest(group)
        return self._backtests[group]

    @property
    def universe_returns(self) -> fz.Floats:
        """The gross daily returns of all eligible stocks. Factors with the same schedule share them."""
        key = ("universe_returns", self._schedule.signal_rows.tobytes(), self._schedule.last_row)
        return self.universe.shared(key, lambda: self._run_backtest(kernels.ALL_GROUPS).returns)

    def _run_backtest(self, group: int) -> BacktestResult:
        """Backtest `group` in equal weights. An empty group has NaN returns instead of those of cash."""
        signal_rows = self._schedule.signal_rows
        is_member = np.zeros((len(signal_rows), self.universe.asset_count), bool)
        kernels.mark_group_members(self.universe.asset_indices, self.groups, group, signal_rows, is_member)
        result = self.context.backtester.run_weights(self._schedule, is_member)
        is_empty = result.target_counts == 0
        if not is_empty.any():
            return result
        return replace(
            result,
            returns=np.where(is_empty, np.nan, result.returns),
            costs=np.where(is_empty, np.nan, result.costs),
            turnover=np.where(is_empty, np.nan, result.turnover),
        )

    def compute_benchmark_returns(self, index_code: str | None) -> fz.Floats:
        """Return the daily returns of an index over the holding period, or `universe_returns` for None."""
        if not index_code:
            return self.universe_returns
        is_invested = ~np.isnan(self.universe_returns)
        index_returns = self.context.compute_index_returns(index_code, entry_row=int(is_invested.argmax()))
        return np.where(is_invested, index_returns, np.nan)

    def compute_long_excess(self, index_code: str | None) -> dict[str, PortfolioSeries]:
        """Return the long group's gross and net excess over the result of `compute_benchmark_returns`."""
        long = self.get_group_backtest(self.long_group)
        benchmark_returns = self.compute_benchmark_returns(index_code)
        return {
            name: PortfolioSeries(stats.compute_excess_returns(returns, benchmark_returns), long.turnover)
            for name, returns in (("long_excess", long.returns), ("long_excess_net", long.net_returns))
        }

    @cached_property
    def portfolios(self) -> dict[str, PortfolioSeries]:
        """The series of each of `PORTFOLIO_NAMES`."""
        long, short = self.get_group_backtest(self.long_group), self.get_group_backtest(self.short_group)
        turnover = long.turnover + short.turnover
        # Costs are a loss to the short leg too, so they are added to the return that is subtracted.
        short_returns_plus_costs = 2 * short.returns - short.net_returns
        return self.compute_long_excess(self.context.benchmark_code) | {
            "long_short": PortfolioSeries(long.returns - short.returns, turnover),
            "long_short_net": PortfolioSeries(long.net_returns - short_returns_plus_costs, turnover),
        }
