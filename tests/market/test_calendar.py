import numpy as np

from factorzoo.market import trading_days


def test_trading_days_fills_missing_days_and_skips_holidays():
    days = trading_days(np.array(["2024-02-20", "2024-02-07"], "datetime64[D]"))
    assert days.astype(str).tolist() == ["2024-02-07", "2024-02-08", "2024-02-19", "2024-02-20"]


def test_trading_days_uses_observed_dates_beyond_calendar():
    observed = np.array(["2090-01-03", "2090-01-09"], "datetime64[D]")
    assert trading_days(observed).tolist() == observed.tolist()
