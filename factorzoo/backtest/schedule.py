"""The dates on which a portfolio is rebalanced."""

from numbers import Integral
from typing import NamedTuple

import numpy as np

from factorzoo._utils.arrays import Dates, Ints
from factorzoo._utils.errors import FactorzooError

# Weeks and months vary in length, so an interval of at least this fraction of another counts as equal to it.
_INTERVAL_TOLERANCE = 0.75
_DAYS_FROM_MONDAY_TO_EPOCH = 3  # 1970-01-01 is a Thursday


class Schedule(NamedTuple):
    """When to rebalance and when to stop, as row indices into a market's dates."""

    signal_rows: Ints
    """Shape (rebalance,), strictly increasing: the dates on which target weights are decided."""
    last_row: int
    """The last date on which the portfolio is held."""


def build_schedule(dates: Dates, available_rows: Ints, frequency: str | int) -> Schedule:
    """Choose the signals to trade from `available_rows`, the increasing rows of `dates` that have one.

    `frequency` is ``"monthly"`` or ``"weekly"`` (the period's last trading day), or a number of trading
    days counted from the first signal. The first signal is always traded. A rebalance that is due on a
    date without a signal uses the next signal. Signals that are no more frequent than `frequency`, such
    as a month-end factor's, are all traded. The portfolio is held until a rebalance is due and the
    signals have ended.
    """
    if frequency not in ("monthly", "weekly") and not (isinstance(frequency, Integral) and frequency >= 1):
        raise FactorzooError(
            f"`frequency` must be 'monthly', 'weekly' or a positive integer, got {frequency!r}."
        )
    if not len(available_rows):
        return Schedule(np.empty(0, np.int64), 0)

    if isinstance(frequency, str):
        due_rows = _find_period_ends(dates, frequency)
        period_length = len(dates) / (len(due_rows) + 1)
    else:
        due_rows = np.arange(available_rows[0], len(dates), frequency)
        period_length = frequency

    signal_spacing = float(np.median(np.diff(available_rows))) if len(available_rows) > 1 else 1.0
    if signal_spacing >= _INTERVAL_TOLERANCE * period_length:
        signal_rows = available_rows
    else:
        next_signals = np.searchsorted(available_rows, due_rows)
        signal_rows = available_rows[np.union1d([0], next_signals[next_signals < len(available_rows)])]

    later_due_rows = due_rows[due_rows >= signal_rows[-1] + _INTERVAL_TOLERANCE * signal_spacing]
    return Schedule(signal_rows, int(later_due_rows[0]) if len(later_due_rows) else len(dates) - 1)


def _find_period_ends(dates: Dates, frequency: str) -> Ints:
    """Return the last row of each month or week, except the final one, which may be incomplete."""
    if frequency == "monthly":
        periods = dates.astype("datetime64[M]").astype(np.int64)
    else:
        periods = (dates.astype(np.int64) + _DAYS_FROM_MONDAY_TO_EPOCH) // 7
    return np.flatnonzero(periods[1:] != periods[:-1])
