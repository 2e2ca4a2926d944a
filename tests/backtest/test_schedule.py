"""The choice of rebalance dates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import factorzoo as fz
from factorzoo.backtest import build_schedule
from factorzoo.market import sessions

DATES = sessions()[sessions() >= np.datetime64("2024-01-02")][:200]


def find_period_ends(period_code):
    periods = pd.DatetimeIndex(DATES).to_period(period_code)
    return np.flatnonzero(periods[1:] != periods[:-1])


@pytest.mark.parametrize(("frequency", "period_code"), [("monthly", "M"), ("weekly", "W")])
def test_schedule_trades_first_signal_and_period_ends(frequency, period_code):
    schedule = build_schedule(DATES, np.arange(1, 200), frequency)
    assert_array_equal(schedule.signal_rows, [1, *find_period_ends(period_code)])
    assert schedule.last_row == 199


def test_schedule_counts_trading_days_from_first_signal():
    schedule = build_schedule(DATES, np.arange(3, 20), 7)
    assert (schedule.signal_rows.tolist(), schedule.last_row) == ([3, 10, 17], 24)


def test_schedule_waits_for_next_signal_and_ends_with_signals():
    fridays = np.flatnonzero(pd.DatetimeIndex(DATES).day_of_week == 4)[:11]
    signal_rows, last_row = build_schedule(DATES, fridays, "monthly")
    assert DATES[signal_rows].astype(str).tolist() == ["2024-01-05", "2024-02-02", "2024-03-01", "2024-03-29"]
    assert str(DATES[last_row]) == "2024-04-30"


@pytest.mark.parametrize("frequency", ["monthly", "weekly", 20])
def test_schedule_trades_every_signal_of_monthly_factor(frequency):
    available_rows = find_period_ends("M") - 5
    assert_array_equal(build_schedule(DATES, available_rows, frequency).signal_rows, available_rows)


def test_schedule_is_empty_without_signals():
    assert len(build_schedule(DATES, np.empty(0, np.int64), "monthly").signal_rows) == 0


@pytest.mark.parametrize("frequency", ["yearly", 0, 2.5])
def test_schedule_rejects_invalid_frequency(frequency):
    with pytest.raises(fz.FactorzooError, match=f"`frequency` must be .* got {frequency!r}"):
        build_schedule(DATES, np.arange(200), frequency)
