"""Parse the `sample` parameter into conditions on a stock-day's orders."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Literal

import factorzoo as fz
from factorzoo import market


@dataclass(frozen=True)
class TimeWindow:
    """Selects the orders with ``start <= time < stop``, in milliseconds since midnight."""

    start: int
    stop: int

    @property
    def columns(self) -> tuple[str, ...]:
        return ("time",)


@dataclass(frozen=True)
class QuantileRange:
    """Selects the orders whose `measure` is at most, or above, its `quantile` over the whole stock-day."""

    measure: Literal["qty", "distance"]
    quantile: Fraction
    is_above: bool

    @property
    def columns(self) -> tuple[str, ...]:
        return ("qty",) if self.measure == "qty" else ("price",)


type Condition = TimeWindow | QuantileRange
type Sample = frozenset[Condition]
"""Selects the orders that meet every condition."""

_HOUR2_START = market.session_times.MORNING_OPEN + market.session_times.HOUR
_HOUR4_START = market.session_times.AFTERNOON_OPEN + market.session_times.HOUR
# The closing auction's last orders are at 15:00:00, so a window that reaches the close runs to midnight.
_INCLUSIVE_CLOSE = market.session_times.DAY

SESSIONS = {
    "open": TimeWindow(0, market.session_times.MORNING_OPEN),
    "hour1": TimeWindow(market.session_times.MORNING_OPEN, _HOUR2_START),
    "hour2": TimeWindow(_HOUR2_START, market.session_times.AFTERNOON_OPEN),
    "hour3": TimeWindow(market.session_times.AFTERNOON_OPEN, _HOUR4_START),
    "hour4": TimeWindow(_HOUR4_START, market.session_times.CLOSING_AUCTION_START),
    "close": TimeWindow(market.session_times.CLOSING_AUCTION_START, _INCLUSIVE_CLOSE),
    "last30": TimeWindow(market.session_times.CLOSE - 30 * market.session_times.MINUTE, _INCLUSIVE_CLOSE),
}
_TRADING_HOURS = (
    TimeWindow(market.session_times.OPENING_AUCTION_START, market.session_times.MORNING_CLOSE),
    TimeWindow(market.session_times.AFTERNOON_OPEN, market.session_times.CLOSE),
)

_TIME_PATTERN = r"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?"
_WINDOW_PATTERN = re.compile(rf"(?P<start>{_TIME_PATTERN}) *- *(?P<stop>{_TIME_PATTERN})")
_QUANTILE_PATTERN = re.compile(r"(?P<name>small|large|near|far)(?: +(?P<percent>\d{1,3}(?:\.\d{1,6})?) *%)?")
_DEFAULT_PERCENT = 50


def parse_sample(sample: str | Iterable[str]) -> Sample:
    """Parse a registry entry's `sample`. Raise `ValueError` if no order can meet all of its conditions."""
    conditions = frozenset(_parse_condition(term.strip()) for term in fz.listed(sample) if term != "all")
    windows = [condition for condition in conditions if isinstance(condition, TimeWindow)]
    ranges = [condition for condition in conditions if isinstance(condition, QuantileRange)]
    is_in_trading_hours = any(_has_common_time([hours, *windows]) for hours in _TRADING_HOURS)
    if not is_in_trading_hours or _has_disjoint_ranges(ranges):
        raise ValueError(
            f"`sample` must be able to select an order, got {sample!r}. A time window must start before it "
            "ends and overlap 09:15-11:30 or 13:00-15:00, and a list selects only the orders that meet all "
            "of its conditions"
        )
    return conditions


def _parse_condition(term: str) -> Condition:
    if term in SESSIONS:
        return SESSIONS[term]
    window_match = _WINDOW_PATTERN.fullmatch(term)
    if window_match:
        start, stop = _parse_time(window_match["start"]), _parse_time(window_match["stop"])
        return TimeWindow(start, _INCLUSIVE_CLOSE if stop >= market.session_times.CLOSE else stop)
    quantile_match = _QUANTILE_PATTERN.fullmatch(term)
    if quantile_match:
        fraction = Fraction(quantile_match["percent"] or _DEFAULT_PERCENT) / 100
        if not 0 < fraction < 1:
            raise ValueError(f"the percentage in `sample` must be strictly between 0% and 100%, got {term!r}")
        name = quantile_match["name"]
        is_above = name in ("large", "far")
        return QuantileRange(
            measure="qty" if name in ("small", "large") else "distance",
            quantile=1 - fraction if is_above else fraction,
            is_above=is_above,
        )
    raise fz.unknown(
        "sample",
        term,
        ["all", "small", "large", "near", "far", *SESSIONS],
        "`sample` can also be a percentage (`small 30%`), a time window (`09:30-10:00`) or a list of these.",
    )


def _parse_time(text: str) -> int:
    """Return ``H:MM`` or ``H:MM:SS`` in milliseconds since midnight."""
    milliseconds_per_unit = (market.session_times.HOUR, market.session_times.MINUTE, 1000)
    return sum(int(field) * unit for field, unit in zip(text.split(":"), milliseconds_per_unit, strict=False))


def _has_common_time(windows: list[TimeWindow]) -> bool:
    return max(window.start for window in windows) < min(window.stop for window in windows)


def _has_disjoint_ranges(ranges: list[QuantileRange]) -> bool:
    """Return whether some measure's upper bound is not above its lower bound."""
    upper_bounds = [bound for bound in ranges if not bound.is_above]
    lower_bounds = [bound for bound in ranges if bound.is_above]
    return any(
        upper.measure == lower.measure and upper.quantile <= lower.quantile
        for upper, lower in product(upper_bounds, lower_bounds)
    )
