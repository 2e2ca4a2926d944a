"""The exchanges' dated rules: price limits (涨跌停), stamp duty (印花税) and special treatment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from factorzoo._utils.arrays import Bools, Dates, Floats
from factorzoo.market.symbols import board

NEW_LISTING_DAYS = 60
UNLIMITED_FIRST_DAYS = 5

_DELISTING_PERIOD_DAYS = 60
_LONG_SUSPENSION_DAYS = 240
_LONG_ST_SUSPENSION_DAYS = 5


class Limit(NamedTuple):
    """A board's daily price limit, as fractions, from `since` until the board's next rule."""

    board: str
    since: str
    ordinary: float
    st: float
    is_unlimited_after_listing: bool
    """Whether a stock has no limit for its first five days."""


LIMITS = (
    Limit("main", "1990-01-01", 0.10, 0.05, False),
    Limit("main", "2023-04-10", 0.10, 0.05, True),
    Limit("main", "2026-07-06", 0.10, 0.10, True),  # second-hand: not read in the exchanges' own notice
    Limit("chinext", "1990-01-01", 0.10, 0.05, False),
    Limit("chinext", "2020-08-24", 0.20, 0.20, True),
    Limit("star", "1990-01-01", 0.20, 0.20, True),
    Limit("beijing", "1990-01-01", 0.30, 0.30, False),
)
# Paid by the seller. Earlier years had other rates, on both sides; they take the first row's.
STAMP_DUTY = (("2008-09-19", 0.001), ("2023-08-28", 0.0005))


def compute_daily_limits(dates: Dates, assets: Sequence[str], is_st: Bools, is_first_days: Bools) -> Floats:
    """Return each stock-day's price limit as a fraction; NaN where there is none.

    `is_first_days` marks each stock's first `UNLIMITED_FIRST_DAYS` trading days.
    """
    board_names, board_indices = np.unique([board(asset) for asset in assets], return_inverse=True)
    shape = (len(dates), len(board_names))
    ordinary_limits, st_limits = np.full(shape, np.nan), np.full(shape, np.nan)
    is_unlimited = np.zeros(shape, bool)
    for rule in LIMITS:
        cells = np.ix_(dates >= np.datetime64(rule.since), board_names == rule.board)
        ordinary_limits[cells] = rule.ordinary
        st_limits[cells] = rule.st
        is_unlimited[cells] = rule.is_unlimited_after_listing
    limits = ordinary_limits.take(board_indices, axis=1)
    # The exceptions are few, so they are set by index.
    rows, columns = np.divmod(np.flatnonzero(is_st), len(assets))
    limits[rows, columns] = st_limits[rows, board_indices[columns]]
    limits[is_first_days & is_unlimited.take(board_indices, axis=1)] = np.nan
    return limits


def compute_limit_price(prev_close: Floats, move: Floats) -> Floats:
    """Return `prev_close` moved by the signed fraction `move`, rounded half up to the fen."""
    # 1e-6 keeps an exact half fen from rounding down because of its binary representation.
    return np.floor(prev_close * (1 + move) * 100 + 0.5 + 1e-6) / 100


def stamp_duty(dates: Dates) -> Floats:
    """Return the rate that a seller pays on each date."""
    rates = np.full(len(dates), STAMP_DUTY[0][1])
    for since, rate in STAMP_DUTY:
        rates[dates >= np.datetime64(since)] = rate
    return rates


def find_delisting_periods(traded: Bools, present: Bools, is_st: Bools) -> Bools:
    """Mark the 60 traded days after a suspension of over 240 days, or of over 5 days that began while ST.

    Vendors clear the ST flag in the delisting period, in which stocks lose half their value or more.
    """
    asset_count = traded.shape[1]
    has_appeared, began_as_st = np.zeros(asset_count, bool), np.zeros(asset_count, bool)
    suspended_days, remaining_days = np.zeros(asset_count, np.int32), np.zeros(asset_count, np.int32)
    periods = np.empty(traded.shape, bool)
    for row, (is_trading, is_flagged) in enumerate(zip(traded, is_st, strict=True)):
        is_long = suspended_days > _LONG_SUSPENSION_DAYS
        is_long_for_st = (suspended_days > _LONG_ST_SUSPENSION_DAYS) & began_as_st
        remaining_days[is_trading & (is_long | is_long_for_st)] = _DELISTING_PERIOD_DAYS
        periods[row] = remaining_days > 0
        remaining_days -= is_trading & periods[row]
        has_appeared |= present[row]
        began_as_st = np.where(is_trading, is_flagged, began_as_st | (is_flagged & (suspended_days == 0)))
        suspended_days = np.where(is_trading, 0, suspended_days + has_appeared)
    return periods
