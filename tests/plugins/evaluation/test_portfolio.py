"""The portfolios of a tear sheet: groups, benchmark, long excess and long-short."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose

import factorzoo as fz
from tests.backtest.reference import run_reference_backtest
from tests.plugins.evaluation.markets import (
    create_market_data,
    create_random_frames,
    evaluate_factors,
    get_daily_table,
    get_simulated_data,
    to_wide_frame,
)


def test_portfolios_equal_case_worked_out_by_arithmetic():
    # Stocks A, B, C, D, E from 2023-08-23; stamp duty halves on the fourth day, 2023-08-28.
    opens = [[10] * 5, [10] * 5, [11, 10, 10, 10, 10], [12, 9, 10, 10, 10], [12, 8.5, 11, 10, 10]]
    closes = [
        [10] * 5,
        [11, 10, 10, 10, 10],
        [12, 10, 10, 10, 10],
        [12, 9, 10.5, 10, 10],
        [12, 8, 11.5, 10, 10],
    ]
    data = create_market_data(opens, closes, start="2023-08-23")
    values = [[2, 2, 1, 1, 1]] * 2 + [[2, 1, 2, 1, 1]] * 3
    daily = get_daily_table(
        evaluate_factors(data, to_wide_frame(data, values), rebalance=2, groups=2, horizons=(1,), cost=10)
    )

    # Day 1 buys A and B, 0.5 each. A closes at 0.55, then 0.60.
    # Day 3 opens with A at 0.60 and B limit-down at 0.45, where it must stay. A and C split the free 0.60,
    # so 0.30 of A is sold and 0.30 of C bought. C closes at 0.315.
    # Day 4 sells B at 0.425, before it falls further, and buys 0.2125 each of A and C. C then rises.
    portfolio_values = np.array([1, 1.05, 1.10, 0.30 + 0.45 + 0.315, 0.5125 + (0.33 + 0.2125) * 11.5 / 11])
    costs = np.array([0.001, 0, (0.001 * 0.30 + 0.0015 * 0.30) / 1.05, 0.0025 * 0.425 / 1.055])
    gross = portfolio_values[1:] / portfolio_values[:-1]
    assert_allclose(daily["group_2"][1:], gross - 1, atol=1e-15)

    # The benchmark holds 0.2 of each. Day 3 opens at 1.02, with B's 0.18 below its target, so it is bought.
    benchmark = np.array([1, 1.02, 1.04, 0.204 * 5.05, 0.204 * (4.15 + 8 / 9)])
    assert_allclose(daily["benchmark"][1:], benchmark[1:] / benchmark[:-1] - 1, atol=1e-15)
    assert_allclose(
        (1 + daily["long_excess_net"][1:]).cumprod(), np.cumprod(gross * (1 - costs)) / benchmark[1:]
    )

    # The short leg, C, D and E, is flat on day 1, and pays its costs too.
    assert daily["long_short"].iloc[1] == pytest.approx(0.05)
    assert daily["long_short_net"].iloc[1] == pytest.approx(1.05 * 0.999 - 1 - 0.001)


@pytest.mark.parametrize("rebalance", ["monthly", "weekly", 1, 7])
def test_portfolios_equal_reference_backtest(rebalance):
    data = get_simulated_data()
    tearsheet = evaluate_factors(data, "reversal", rebalance=rebalance)
    groups = tearsheet.view().groups.reindex(columns=data.assets)
    dates = groups.index[:-1]
    if isinstance(rebalance, int):
        signal_dates = dates[::rebalance]
    else:
        periods = groups.index.to_period(rebalance[0].upper())
        signal_dates = dates[periods[1:] != periods[:-1]].union(dates[:1])
    signal_rows = pd.DatetimeIndex(data.dates).get_indexer(signal_dates)
    eligible = fz.Trading(fz.Market(data)).eligible

    def run_equal_weighted(member_masks):
        weights_by_trade_row = {
            row + 1: dict.fromkeys(np.flatnonzero(is_member), 1)
            for row, is_member in zip(signal_rows, member_masks, strict=True)
        }
        return run_reference_backtest(data, weights_by_trade_row, 13e-4)

    long, long_net = run_equal_weighted(groups.loc[signal_dates].to_numpy() == 1)
    short, short_net = run_equal_weighted(groups.loc[signal_dates].to_numpy() == 5)
    universe, _ = run_equal_weighted(eligible[signal_rows])
    expected = [(1 + long) / (1 + universe) - 1, (1 + long_net) / (1 + universe) - 1, long - short]
    expected.append(long_net - short - (short - short_net))
    assert_allclose(get_daily_table(tearsheet).loc[:, "long_excess":][1:].T, expected, atol=1e-13)

    returns = pd.Series(expected[3], groups.index[1:])
    curve = pd.concat([pd.Series([1.0]), (1 + returns).cumprod()])
    months = (1 + returns).groupby(returns.index.to_period("M")).prod()
    metrics = tearsheet.tables["portfolios"].loc["all", "long_short_net"]
    assert metrics["annual_return"] == pytest.approx(curve.iloc[-1] ** (252 / len(returns)) - 1)
    assert metrics["sharpe"] == pytest.approx(returns.mean() / returns.std(ddof=0) * 252**0.5)
    assert metrics["max_drawdown"] == pytest.approx((1 - curve / curve.cummax()).max())
    assert metrics["monthly_win"] == pytest.approx((months > 1).mean())


def test_portfolio_is_fully_invested_in_rebound_after_market_wide_limit_down():
    prices = np.outer([10, 10, 10, 10, 9, 9, 9.9], np.ones(4))
    data = create_market_data(prices)
    values = [[1, 1, 2, 2]] * 3 + [[2, 2, 1, 1]] * 4
    daily = get_daily_table(evaluate_factors(data, to_wide_frame(data, values), rebalance=3, groups=2))
    assert_allclose(daily["group_2"][1:], [0, 0, 0, -0.1, 0, 0.1], atol=1e-15)
    assert_allclose(daily["long_excess"][1:], 0, atol=1e-15)


def test_delisted_holding_becomes_cash_and_is_reinvested():
    prices = np.full((6, 5), 10.0)
    prices[:, 4], prices[4:, 3] = [10, 10, 5, nan, nan, nan], 11
    data = create_market_data(prices)
    tearsheet = evaluate_factors(
        data, to_wide_frame(data, [1, 1, 1, 2, 2]), rebalance=2, groups=2, filters=False
    )
    assert_allclose((1 + get_daily_table(tearsheet)["group_2"]).cumprod(), [nan, 1, 0.75, 0.75, 0.825, 0.825])


@pytest.mark.parametrize(("labels", "duty_rate"), [(None, 0.0005), ([f"X{index}" for index in range(40)], 0)])
def test_stamp_duty_applies_only_to_a_shares(labels, duty_rate):
    _, prices = create_random_frames(date_count=30)
    prices = prices.set_axis(labels or prices.columns, axis=1) * 0 + 1
    alternating_factor = prices * np.outer((-1) ** np.arange(30), np.arange(40))
    tearsheet = fz.tearsheet(alternating_factor, prices, rebalance=1, cost=5)
    assert_allclose(get_daily_table(tearsheet)["long_excess_net"][1:], [-0.0005, *[-0.001 - duty_rate] * 28])
    assert tearsheet.summary["long_turnover"][0] == pytest.approx(28.5 / 29 * 252)


def test_index_excess_starts_at_entry_price():
    data = create_market_data(
        np.full((4, 4), 10), levels={"000300.SH": (np.array([1, 2, 9, 9.0]), np.array([1, 4, 8, 2.0]))}
    )
    for benchmark in ("000300.SH", "000300", "sh000300", "hs300"):
        tearsheet = evaluate_factors(data, to_wide_frame(data, [1, 2, 3, 4]), groups=2, benchmark=benchmark)
        assert_allclose((1 + get_daily_table(tearsheet)["long_excess"]).cumprod(), [nan, 0.5, 0.25, 1])
    with pytest.raises(fz.FactorzooError, match=r"Unknown index '000905'.*import bars"):
        evaluate_factors(data, to_wide_frame(data, 1), benchmark="000905")
