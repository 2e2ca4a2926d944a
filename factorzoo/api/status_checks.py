"""The checks behind `status`. Each counts the stocks that some data covers, or yields its problems."""

import datetime as dt
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from factorzoo._utils.arrays import Bools, date_index
from factorzoo._utils.errors import FactorzooError, MissingDataError
from factorzoo._utils.formatting import format_count, format_truncated_list
from factorzoo.engine import Engine
from factorzoo.market import Market, trading_days
from factorzoo.market.data import PRICE_FIELDS
from factorzoo.market.rules import UNLIMITED_FIRST_DAYS, compute_daily_limits
from factorzoo.store.bars.stored_market_data import StoredMarketData
from factorzoo.store.orders.order_store import OrderStore
from factorzoo.time_series import fill_forward, shift

_COUNTED_FIELDS = ("raw_close", "total_cap", "float_cap", "turnover", "is_st", "industry")
_STANDARD_FIELDS = {*PRICE_FIELDS, "volume", "amount", "suspended", "returns", "vwap", *_COUNTED_FIELDS}
_MAX_CELLS_SHOWN = 3

_MIN_STOCKS_FOR_MISSING_DAYS = 10
_MIN_STOCKS_FOR_MARKET_CHECKS = 20
_PARTIAL_DAY_WINDOW = 21
_MIN_PARTIAL_DAY_FRACTION = 0.4
_TRADING_DAYS_PER_YEAR = 240
_DELISTING_DAYS = 20  # a stock without a row in this many last days counts as delisted
_PRICE_LIMIT_START_DATE = np.datetime64("1996-12-16")
_PRICE_LIMIT_TOLERANCE = 0.02
_TICK_YUAN = 0.01
_MIN_ADJUSTMENT_RATIO = 0.99


class Problem(NamedTuple):
    """A row of `Status.problems`. Programs select by `name`, so names are stable."""

    name: str
    detail: str


class WorkspaceInspector:
    """Reads all data of the workspace of `engine`, and collects the results in its attributes."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.stock_counts: dict[str, pd.Series[int]] = {}
        """The columns of `Status.by_date`."""
        self.problems: list[Problem] = []
        self.other_fields: list[str] = []
        self.indexes: list[str] = []

    def run_checks(self) -> None:
        market = self._load_market()
        if market is not None:
            self._collect_problems(self._check_bars(market))
            self._collect_problems(_check_adjustment(market))
            for universe in market.data.universes:
                self._collect_problems(self._check_members(market, universe))
        self._collect_problems(self._check_orders(market))

    def _collect_problems(self, check: Iterator[Problem]) -> None:
        try:
            self.problems.extend(check)
        except FactorzooError as error:
            self.problems.append(_create_corruption_problem(error))

    def _load_market(self) -> Market | None:
        """Return the market if it exists and its closes can be read."""
        try:
            market = self._engine.market
            self.stock_counts["bars"] = _count_stocks(market, market.traded)
        except MissingDataError:
            self.problems.append(Problem("no bars", "tear sheets need them. Run `factorzoo import bars`."))
        except FactorzooError as error:
            self.problems.append(_create_corruption_problem(error))
        else:
            return market
        return None

    def _check_bars(self, market: Market) -> Iterator[Problem]:
        if "close" in market.fields:
            has_close = ~np.isnan(market.get_optional_field("close"))
            self.stock_counts["true returns"] = _count_stocks(market, market.traded & has_close)
        for name in _COUNTED_FIELDS:
            if name in market.fields:
                # Bypass the market's cache, so that only one of these fields is in memory at a time.
                has_value = ~np.isnan(market.data.read(name))
                self.stock_counts[name] = _count_stocks(market, market.traded & has_value)
        self.other_fields = sorted(
            name
            for name in market.fields
            if name not in _STANDARD_FIELDS and not name.startswith(("raw_", "chart_"))
        )
        self.indexes = sorted(market.data.indexes)

        yield from _check_missing_bars(market)
        stock_count = len(market.assets)
        is_large = stock_count >= _MIN_STOCKS_FOR_MARKET_CHECKS and len(market.dates) > _TRADING_DAYS_PER_YEAR
        if is_large and market.present[-_DELISTING_DAYS:].any(axis=0).all():
            yield Problem(
                "no delisted stock",
                f"all {stock_count:,} stocks have bars at the end, so results may have survivorship bias "
                "(幸存者偏差). Import the bars of delisted stocks too.",
            )
        if "is_st" not in market.fields:
            yield Problem(
                "no ST flags", "ST stocks cannot be excluded. Import a file of date, asset and is_st."
            )

    def _check_members(self, market: Market, universe: str) -> Iterator[Problem]:
        is_member, member_counts = market.data.read_members(universe)
        self.stock_counts[f"{universe} members"] = _count_stocks(market, is_member)
        empty_dates = market.dates[member_counts == 0]
        if len(empty_dates):
            yield Problem(
                "days without members",
                f"{universe} has none on {len(empty_dates):,} of {format_count(len(member_counts), 'day')} "
                f"with bars, from {empty_dates[0]}. Import its members for those dates.",
            )
        # A stock has data from its first bar to its last, although some vendors omit its suspended days.
        has_started = np.logical_or.accumulate(market.present, axis=0)
        has_not_ended = np.logical_or.accumulate(market.present[::-1], axis=0)[::-1]
        missing_counts = member_counts - (is_member & has_started & has_not_ended).sum(axis=1)
        if missing_counts.any():
            worst_row = int(missing_counts.argmax())
            yield Problem(
                "members without data",
                f"bars cover {1 - missing_counts.sum() / member_counts.sum():.1%} of {universe}; on "
                f"{market.dates[worst_row]}, {missing_counts[worst_row]:.0f} of "
                f"{member_counts[worst_row]:.0f} members have none. Import those stocks' bars.",
            )

    def _check_orders(self, market: Market | None) -> Iterator[Problem]:
        store = self._engine.orders
        if not isinstance(store, OrderStore):
            return
        days = list(store.get_day_digests())
        if not days:
            return
        stock_counts = {}
        first_days_without_bars: dict[str, dt.date] = {}
        for day in days:
            try:
                assets = store.count_orders(day).keys()
            except FactorzooError as error:
                yield _create_corruption_problem(error)
                continue
            stock_counts[pd.Timestamp(day)] = len(assets)
            if market is not None:
                for asset in sorted(assets - _get_assets_with_bars(market, day)):
                    first_days_without_bars.setdefault(asset, day)
        self.stock_counts["orders"] = pd.Series(stock_counts).astype(int)

        dates = np.array(days, "datetime64[D]")
        missing_dates = list(np.setdiff1d(trading_days(dates), dates))
        if missing_dates:
            yield Problem(
                "missing days",
                f"there are no orders on {format_count(len(missing_dates), 'trading day')} "
                f"({format_truncated_list(missing_dates)}). Import them: a smoothed factor needs values on "
                "half of the days in its window.",
            )
        if first_days_without_bars:
            examples = format_truncated_list(
                [f"{asset} on {day}" for asset, day in first_days_without_bars.items()]
            )
            yield Problem(
                "orders without bars",
                f"{format_count(len(first_days_without_bars), 'stock')} ({examples}) cannot be evaluated. "
                "Import the bars.",
            )


def _create_corruption_problem(error: FactorzooError) -> Problem:
    return Problem("damaged data", str(error))


def _count_stocks(market: Market, mask: Bools) -> pd.Series[int]:
    return pd.Series(mask.sum(axis=1), date_index(market.dates))


def _get_assets_with_bars(market: Market, day: dt.date) -> set[str]:
    date = np.datetime64(day)
    row = int(np.searchsorted(market.dates, date))
    if row == len(market.dates) or market.dates[row] != date:
        return set()
    return set(compress(market.assets, market.present[row].tolist()))


def _check_missing_bars(market: Market) -> Iterator[Problem]:
    bar_counts = market.present.sum(axis=1)
    missing_dates = list(market.dates[bar_counts == 0])
    if missing_dates:
        detail = (
            f"no stock has a bar on {format_count(len(missing_dates), 'trading day')} "
            f"({format_truncated_list(missing_dates)}). Import them: returns across them may be inexact."
        )
        if len(market.assets) < _MIN_STOCKS_FOR_MISSING_DAYS:
            detail += " With so few stocks, these may be suspensions."
        yield Problem("missing days", detail)
    typical_counts = (
        pd.Series(bar_counts).rolling(_PARTIAL_DAY_WINDOW, center=True, min_periods=1).median().to_numpy()
    )
    is_partial = (bar_counts > 0) & (bar_counts < _MIN_PARTIAL_DAY_FRACTION * typical_counts)
    partial_dates = list(market.dates[is_partial & (typical_counts >= _MIN_STOCKS_FOR_MARKET_CHECKS)])
    if partial_dates:
        yield Problem(
            "partly missing days",
            f"most stocks lack a bar on {format_count(len(partial_dates), 'day')} "
            f"({format_truncated_list(partial_dates)}). Import them.",
        )


def _check_adjustment(market: Market) -> Iterator[Problem]:
    is_unadjusted = market.traded.any(axis=0) & np.isnan(market.get_optional_field("close")).all(axis=0)
    unadjusted_assets = list(compress(market.assets, is_unadjusted.tolist()))
    if unadjusted_assets:
        yield Problem(
            "no true returns",
            f"only raw or additive prices for {format_count(len(unadjusted_assets), 'stock')} "
            f"({format_truncated_list(unadjusted_assets)}). Import the previous close, adjustment factors or "
            "proportionally adjusted prices.",
        )
    if "close" not in market.fields:
        return
    break_dates = market.data.find_adjustment_breaks() if isinstance(market.data, StoredMarketData) else {}
    if break_dates:
        examples = format_truncated_list([f"{asset} from {date}" for asset, date in break_dates.items()])
        yield Problem(
            "broken adjustment chain",
            f"returns end early for {format_count(len(break_dates), 'stock')} ({examples}). The adjustment "
            "between that day and the previous one is unknown. Import a file that has both days, the "
            "previous close or adjustment factors.",
        )
    yield from _check_adjusted_returns(market)


def _check_adjusted_returns(market: Market) -> Iterator[Problem]:
    close, raw_close = market.get_optional_field("close"), market.get_optional_field("raw_close")
    # The first days after a listing have no limit. Nor may the first day after a suspension, whose
    # one-day return is NaN here.
    is_new_listing = market.is_younger_than(UNLIMITED_FIRST_DAYS)
    limits = compute_daily_limits(market.dates, market.assets, np.zeros(market.shape, bool), is_new_listing)
    has_limit = (market.dates >= _PRICE_LIMIT_START_DATE)[:, None] & ~is_new_listing
    max_returns = limits + _PRICE_LIMIT_TOLERANCE + np.nan_to_num(_TICK_YUAN / raw_close)
    exceeds_limit = has_limit & (np.abs(close / shift(close, 1) - 1) > max_returns)
    if exceeds_limit.any():
        yield _create_suspect_return_problem(market, exceeds_limit, "the return far exceeds the price limit")
    adjustment = fill_forward(close / raw_close)
    has_falling_adjustment = adjustment / shift(adjustment, 1) < _MIN_ADJUSTMENT_RATIO
    if has_falling_adjustment.any():
        yield _create_suspect_return_problem(market, has_falling_adjustment, "the adjustment factor falls")


def _create_suspect_return_problem(market: Market, is_suspect: Bools, cause: str) -> Problem:
    cells = np.argwhere(is_suspect)[:_MAX_CELLS_SHOWN]
    examples = ", ".join(f"{market.assets[column]} on {market.dates[row]}" for row, column in cells)
    return Problem(
        "suspect adjustment chain",
        f"on {format_count(int(is_suspect.sum()), 'stock-day')} {cause}, such as {examples}. Check the "
        "close, the previous close and the factor there, and import a correction.",
    )
