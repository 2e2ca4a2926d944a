"""When a signal can be traded, and what it then earns. The one-day lag lives here and nowhere else."""

from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from factorzoo._utils.arrays import Bools, Floats, compute_returns, read_only
from factorzoo._utils.errors import MissingDataError
from factorzoo._utils.parallel import by_days, in_steps
from factorzoo.market.market import Market
from factorzoo.market.rules import UNLIMITED_FIRST_DAYS, compute_daily_limits, compute_limit_price
from factorzoo.time_series import shift

NEXT_OPEN_LAG = 1
"""Rows from a signal to its trade at the next open."""

_HALF_FEN = 0.005
# Without raw prices the rounding to the fen is unknown. This is half a fen on a price of two yuan.
_MOVE_TOLERANCE = 0.0025
_VENDOR_LIMIT_TOLERANCE = 1e-6  # relative


class Trading:
    """The trading rules applied to a market.

    A factor dated t knows day t's close, so the first price that it can get is the open of t + 1.
    ``entry="close"`` trades at t's own close instead, as Alphalens does, and ``filters=False`` ignores
    ST, new listings and price limits.

    A stock whose adjusted prices break off is excluded on every day, since a holding could not be valued.
    ``until_break=True`` keeps it up to the break, for training labels: later data must not remove those.
    """

    REASONS = (
        "no true returns",
        "not trading",
        "ST",
        "new listing",
        "no later day",
        "suspended at entry",
        "limit-up at entry",
    )

    def __init__(
        self,
        market: Market,
        *,
        entry: Literal["next_open", "close"] = "next_open",
        filters: bool = True,
        until_break: bool = False,
    ) -> None:
        self.market = market
        self.filters = filters
        self.lag = NEXT_OPEN_LAG if entry == "next_open" else 0
        """Rows from a signal to its trade."""
        self._until_break = until_break
        self._price_field = "open" if entry == "next_open" else "close"

    @cached_property
    def marks(self) -> Floats:
        """The adjusted price at each day's execution time, or the latest earlier close if there is none."""
        prices, last_close = self.market.field(self._price_field), self.market.last_close
        marks = np.empty(self.market.shape)

        def fill_rows(rows: slice) -> None:
            marks[rows] = np.where(np.isnan(prices[rows]), _get_previous_rows(last_close, rows), prices[rows])

        in_steps(fill_rows, *marks.shape)
        return read_only(marks)

    @cached_property
    def can_buy(self) -> Bools:
        """Whether the stock trades at that day's execution time, below its upper limit."""
        at_upper_limit, _ = self._at_limits
        return read_only(self._has_price & ~at_upper_limit)

    @cached_property
    def can_sell(self) -> Bools:
        """Whether the stock trades at that day's execution time, above its lower limit."""
        _, at_lower_limit = self._at_limits
        return read_only(self._has_price & ~at_lower_limit)

    @cached_property
    def delisted(self) -> Bools:
        """Whether the stock has no bar that day or later. Only for turning a holding into cash."""
        return read_only(~np.logical_or.accumulate(self.market.present[::-1], axis=0)[::-1])

    @cached_property
    def exclusions(self) -> NDArray[np.int8]:
        """Why a signal dated t is excluded: 1 + the index of its first reason in `REASONS`, or 0."""
        market = self.market
        lacks_returns = market.unadjusted if self._until_break else market.unadjusted | ~market.has_returns
        if not (market.traded & ~lacks_returns).any():
            raise MissingDataError(
                market.describe_unadjusted_stocks() or "No stock traded on any day of the bars."
            )
        last_row = len(market.dates) - 1
        entry_rows = np.arange(len(market.dates)) + self.lag
        clipped_entry_rows = np.minimum(entry_rows, last_row)
        conditions = {
            "no true returns": lacks_returns,
            "not trading": ~market.traded,
            "no later day": (entry_rows > last_row)[:, None],
            "suspended at entry": ~self._has_price[clipped_entry_rows],
            "limit-up at entry": ~self.can_buy[clipped_entry_rows],
        }
        if self.filters:
            conditions |= {"ST": market.st, "new listing": market.new_listing}
        codes = np.zeros(market.shape, np.int8)
        for reason in reversed(self.REASONS):  # the first reason is written last, so it wins
            if reason in conditions:
                np.copyto(codes, np.int8(1 + self.REASONS.index(reason)), where=conditions[reason])
        return read_only(codes)

    @cached_property
    def eligible(self) -> Bools:
        """Whether a signal dated t can be acted on. It looks at t + 1, so it must never touch a feature."""
        return read_only(self.exclusions == 0)

    def forward_returns(self, horizon: int) -> Floats:
        """Return what a signal dated t earns over `horizon` trading days from its entry; NaN past the data.

        Nothing after the entry removes a stock: one that is not trading at the end takes its last close.
        """
        row_count = max(len(self.marks) - self.lag - horizon, 0)
        entry_rows, exit_rows = slice(self.lag, self.lag + row_count), slice(self.lag + horizon, None)
        returns = np.empty(self.market.shape)
        by_days(compute_returns, [self.marks[entry_rows], self.marks[exit_rows]], returns[:row_count])
        returns[row_count:] = np.nan
        # A break in the adjusted prices must not be valued like a suspension.
        columns = np.flatnonzero(~self.market.has_returns)
        break_counts = np.cumsum(self.market.unadjusted[:, columns], axis=0)
        spans_break = break_counts[exit_rows] > break_counts[:row_count]
        returns[:row_count, columns] = np.where(spans_break, np.nan, returns[:row_count, columns])
        return returns

    @cached_property
    def _has_price(self) -> Bools:
        return ~np.isnan(self.market.field(self._price_field))

    @cached_property
    def _at_limits(self) -> tuple[Bools, Bools]:
        """Whether the execution price is at the upper limit, and whether it is at the lower.

        Each stock-day uses its best evidence: the vendor's limit price, else raw prices, else the return.
        """
        market = self.market
        at_upper_limit, at_lower_limit = np.zeros(market.shape, bool), np.zeros(market.shape, bool)
        if not self.filters:
            return at_upper_limit, at_lower_limit
        is_st = market.get_optional_field("is_st") == 1
        is_first_days = market.is_younger_than(UNLIMITED_FIRST_DAYS)
        limits = compute_daily_limits(market.dates, market.assets, is_st, is_first_days)
        prices, last_close = market.field(self._price_field), market.last_close
        raw_prices = market.get_optional_field(f"raw_{self._price_field}")
        raw_prev_close = market.get_optional_field("raw_prev_close")
        vendor_limits = {
            sign: (market.field(f"chart_{self._price_field}"), market.field(name))
            for sign, name in ((1, "limit_up"), (-1, "limit_down"))
            if name in market.fields
        }

        def mark_rows(rows: slice) -> None:
            moves = prices[rows] / _get_previous_rows(last_close, rows) - 1
            for sign, at_limit in ((1, at_upper_limit), (-1, at_lower_limit)):
                limit_prices = compute_limit_price(raw_prev_close[rows], sign * limits[rows])
                excess = sign * (raw_prices[rows] - limit_prices)
                has_limit_move = sign * moves >= limits[rows] - _MOVE_TOLERANCE
                at_limit[rows] = (excess > -_HALF_FEN) | (np.isnan(excess) & has_limit_move)
                if sign in vendor_limits:
                    chart_prices, vendor_prices = vendor_limits[sign]
                    excess = sign * (chart_prices[rows] / vendor_prices[rows] - 1)
                    np.copyto(at_limit[rows], excess > -_VENDOR_LIMIT_TOLERANCE, where=~np.isnan(excess))

        in_steps(mark_rows, *market.shape)
        return at_upper_limit, at_lower_limit


def _get_previous_rows(values: Floats, rows: slice) -> Floats:
    """Return the row before each of `rows`; NaN before the first row."""
    return values[rows.start - 1 : rows.stop - 1] if rows.start else shift(values[rows], 1)
