"""The backtester, against cases worked out by arithmetic and against a plain loop."""

from dataclasses import astuple

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

import factorzoo as fz
from factorzoo.backtest import Backtester, Schedule
from factorzoo.market import ArrayData, sessions
from tests.backtest.reference import run_reference_backtest


def create_market_data(opens, closes=None, start="2024-01-02"):
    opens = np.array(opens, float)
    arrays = {"open": opens, "close": opens if closes is None else np.array(closes, float)}
    dates = sessions()[sessions() >= np.datetime64(start)][: len(opens)]
    return ArrayData(dates, [f"{600000 + index}.SH" for index in range(opens.shape[1])], arrays)


def create_backtester(data, entry="next_open", cost_rate=0.0, charge_stamp_duty=True):
    trading = fz.Trading(fz.Market(data), entry=entry)
    return Backtester(trading, cost_rate=cost_rate, charge_stamp_duty=charge_stamp_duty)


def run_backtest(data, weights_by_signal_row, **options):
    schedule = Schedule(np.array(list(weights_by_signal_row)), len(data.dates) - 1)
    return create_backtester(data, **options).run_weights(schedule, list(weights_by_signal_row.values()))


def compute_values(result):
    return np.cumprod(1 + result.returns[1:])


def test_weights_are_bought_at_next_open_and_drift():
    data = create_market_data([[9.5, 10], [10, 10], [11, 10]], [[9.5, 10], [11, 10], [12, 9]])
    result = run_backtest(data, {0: [0.75, 0.25]})
    assert np.isnan(result.returns[0])
    assert_allclose(compute_values(result), [0.75 * 1.1 + 0.25, 0.75 * 1.2 + 0.25 * 0.9])
    assert_allclose(result.turnover, [nan, 0.5, 0])
    assert_allclose(result.target_counts, [nan, 2, 2])


@pytest.mark.parametrize(
    ("weights", "expected_return"),
    [([0.3, 0.2], 0.03), ([3, 1], 0.075), ([True, True], 0.05), ([0, 0], 0)],
)
def test_weights_leave_cash_below_one_and_are_scaled_above_one(weights, expected_return):
    data = create_market_data([[10, 10], [10, 10]], [[10, 10], [11, 10]])
    assert run_backtest(data, {0: weights}).returns[1] == pytest.approx(expected_return)


@pytest.mark.parametrize(("charge_stamp_duty", "duty_rates"), [(True, (0.001, 0.0005)), (False, (0, 0))])
def test_costs_include_dated_stamp_duty_on_sales(charge_stamp_duty, duty_rates):
    data = create_market_data(np.full((4, 2), 10), start="2023-08-23")  # the duty halves on the last date
    weights = {0: [1, 0], 1: [0.6, 0.4], 2: [0, 0]}
    result = run_backtest(data, weights, cost_rate=0.002, charge_stamp_duty=charge_stamp_duty)
    expected = np.array([nan, 0.002, 0.4 * (0.004 + duty_rates[0]), 0.002 + duty_rates[1]])
    assert_allclose(result.costs, expected)
    assert_allclose(result.net_returns, -expected)
    assert_allclose(result.turnover, [nan, 0.5, 0.4, 0.5])


def test_close_entry_books_trade_on_next_date():
    data = create_market_data([[10], [10.5], [10.5]])
    result = run_backtest(data, {0: [1]}, entry="close", cost_rate=0.001)
    assert_allclose(result.returns, [nan, 0.05, 0])
    assert_allclose(result.costs, [nan, 0.001, 0])


def test_blocked_sale_is_retried_and_funds_remaining_purchases():
    # The first asset opens limit-down on row 2, when it is worth 0.45. The other 0.5 is split 0.2 : 0.3.
    # Row 3 sells it for 0.425 and splits that in the same ratio. The last asset then gains 10%.
    opens = [[10, 10, 10], [10, 10, 10], [9, 10, 10], [8.5, 10, 10]]
    closes = [*opens[:3], [8.1, 10, 11]]
    result = run_backtest(create_market_data(opens, closes), {0: [0.5, 0.5, 0], 1: [0, 0.4, 0.6]})
    assert_allclose(compute_values(result), [1, 0.95, 0.925 * (0.4 + 0.6 * 1.1)])
    assert_allclose(result.turnover, [nan, 0.5, 0.3 / 0.95, 0.425 / 0.925])


@pytest.mark.parametrize(
    "prices",
    [[10, 11, 11.5], [10, nan, 10.5], [nan, nan, 10], [10, nan, nan]],
    ids=["limit-up", "suspended", "not yet listed", "delisted"],
)
def test_blocked_purchase_is_cancelled_and_leaves_cash(prices):
    result = run_backtest(create_market_data(np.transpose([prices, [10, 10, 10.4]])), {0: [0.5, 0.5]})
    assert_allclose(compute_values(result), [1, 1.02])
    assert_allclose(result.turnover, [nan, 0.25, 0])


def test_delisted_position_becomes_cash_at_last_close():
    data = create_market_data([[10, 10], [10, 10], [9.2, 10], [nan, 10], [nan, 10.5]])
    result = run_backtest(data, {0: [0.5, 0.5], 2: [0, 1]})
    assert_allclose(compute_values(result), [1, 0.96, 0.96, 0.96 * 1.05])


@pytest.mark.parametrize("entry", ["next_open", "close"])
def test_rebalance_receives_signal_date_and_drifted_holdings(entry):
    data = create_market_data([[10, 10], [10, 10], [10.8, 10], [10, 10]])
    holdings_by_date = {}

    def rebalance(date, holdings):
        holdings_by_date[date.isoformat()] = holdings
        return [0.5, 0.25]

    create_backtester(data, entry).run(Schedule(np.array([0, 2, 3]), 3), rebalance)
    assert list(holdings_by_date) == ["2024-01-02", "2024-01-04"]
    assert_allclose(list(holdings_by_date.values()), [[0, 0], [0.54 / 1.04, 0.25 / 1.04]])


def test_backtest_ends_on_last_row_of_schedule():
    backtester = create_backtester(create_market_data(np.full((5, 1), 10)))
    result = backtester.run_weights(Schedule(np.array([0, 2]), 2), [[1], [0]])
    assert_allclose(result.turnover, [nan, 0.5, 0, nan, nan])
    empty_schedule = Schedule(np.empty(0, np.int64), 0)
    assert np.isnan(astuple(backtester.run_weights(empty_schedule, np.empty((0, 1))))).all()
    assert np.isnan(astuple(backtester.run(empty_schedule, lambda date, holdings: [1]))).all()


def create_random_case(seed, date_count=40, asset_count=8):
    """Return market data with frequent price limits, suspensions and delistings, a schedule and weights."""
    rng = np.random.default_rng(seed)
    shape = (date_count, asset_count)
    overnight = rng.choice([0.9, 1.1, 0.99, 1.0, 1.02], shape)
    intraday = rng.uniform(0.97, 1.03, shape)
    closes = 10 * np.cumprod(overnight * intraday, axis=0)
    opens = closes / intraday
    is_missing = rng.random(shape) < 0.15
    is_missing[rng.integers(date_count) :, 0] = True
    is_missing[: rng.integers(date_count), 1] = True
    opens[is_missing] = closes[is_missing] = nan

    signal_rows = np.sort(rng.choice(date_count - 1, rng.integers(1, 20), replace=False))
    weights = rng.random((len(signal_rows), asset_count)) * rng.choice([0, 0.1, 1, 1], (len(signal_rows), 1))
    weights[rng.random(weights.shape) < 0.5] = 0
    return create_market_data(opens, closes), Schedule(signal_rows, date_count - 1), weights


@pytest.mark.parametrize("seed", range(50))
def test_backtest_equals_plain_loop_on_random_markets(seed):
    data, schedule, weights = create_random_case(seed)
    result = create_backtester(data, cost_rate=0.0013).run_weights(schedule, weights)
    weights_by_trade_row = {
        signal_row + 1: {asset: row_weights[asset] for asset in np.flatnonzero(row_weights)}
        for signal_row, row_weights in zip(schedule.signal_rows, weights, strict=True)
    }
    expected = run_reference_backtest(data, weights_by_trade_row, 0.0013)
    rows = slice(schedule.signal_rows[0] + 1, None)
    assert_allclose([result.returns[rows], result.net_returns[rows]], expected, atol=1e-13, equal_nan=False)


@pytest.mark.parametrize("entry", ["next_open", "close"])
@pytest.mark.parametrize("seed", range(10))
def test_run_equals_run_weights_and_never_borrows(seed, entry):
    data, schedule, weights = create_random_case(seed)
    backtester, remaining_weights = create_backtester(data, entry, cost_rate=0.001), iter(weights)

    def rebalance(date, holdings):
        assert holdings.min() >= 0
        assert holdings.sum() <= 1 + 1e-12
        return next(remaining_weights)

    expected = backtester.run_weights(schedule, weights)
    assert_array_equal(astuple(backtester.run(schedule, rebalance)), astuple(expected))


@pytest.mark.parametrize(
    ("signal_rows", "last_row", "weights", "message"),
    [
        ([0], 2, [[1, 0, 0]], r"must have the shape \(1, 2\), got \(1, 3\)"),
        ([0, 1], 2, [[1, 0], [0, -0.5]], "non-negative, got -0.5 for 600001.SH on 2024-01-03"),
        ([0], 2, [[nan, 0]], "finite and non-negative, got nan for 600000.SH"),
        ([1, 1], 2, [[1, 0], [1, 0]], "`schedule.signal_rows` must be strictly increasing"),
        ([-1], 2, [[1, 0]], "rows from 0 to 2"),
        ([3], 2, [[1, 0]], "rows from 0 to 2"),
        ([0], 3, [[1, 0]], "`schedule.last_row` must be from 0 to 2, got 3"),
    ],
)
def test_run_weights_rejects_invalid_input(signal_rows, last_row, weights, message):
    backtester = create_backtester(create_market_data(np.full((3, 2), 10)))
    with pytest.raises(fz.FactorzooError, match=message):
        backtester.run_weights(Schedule(np.array(signal_rows), last_row), weights)


def test_backtester_rejects_invalid_cost_rate_and_callback_result():
    data = create_market_data(np.full((3, 2), 10))
    with pytest.raises(fz.FactorzooError, match=r"`cost_rate` must be a fraction.*got 13"):
        create_backtester(data, cost_rate=13)
    with pytest.raises(fz.FactorzooError, match=r"shape \(2,\), got \(\)"):
        create_backtester(data).run(Schedule(np.array([0]), 2), lambda date, holdings: None)
