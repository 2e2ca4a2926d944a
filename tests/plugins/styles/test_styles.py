"""The style factors against worked examples and against pandas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import factorzoo as fz
from factorzoo.testing import simulate
from factorzoo_styles.factors import Beta, Liquidity, PastReturn, Volatility
from tests.plugins.technical.markets import compute_factors, compute_series, make_market, nan


def test_styles_match_pandas_reference():
    bars = simulate(30, 320, seed=3).market()
    actual = compute_factors(("style",), bars)
    close, turnover = (pd.DataFrame(bars.field(name)) for name in ("close", "turnover"))
    last = close.ffill()
    returns = close / last.shift() - 1
    index = returns * 0 + returns.mean(axis=1).to_numpy()[:, None]
    expected = {
        "size": np.log(bars.field("total_cap")),
        "float_size": np.log(bars.field("float_cap")),
        "price": np.log(bars.field("raw_close")),
        "liquidity": np.log(turnover.rolling(20, min_periods=10).mean()).where(close.notna()),
        "reversal": close / last.shift(20) - 1,
        "momentum": (last.shift(20) / last.shift(240) - 1).where(close.notna()),
        "volatility": returns.rolling(20, min_periods=10).std(ddof=0).where(returns.notna()),
        "beta": (returns.rolling(120, 60).cov(index) / index.rolling(120, 60).var()).where(returns.notna()),
    }
    assert set(actual) == set(expected)
    for name, table in expected.items():
        assert np.isfinite(actual[name]).sum() > 1000
        assert_allclose(actual[name], table, atol=1e-12, err_msg=name)


def test_past_return_starts_at_last_close_before_suspension():
    close = [10, nan, nan, 12, 15, nan, 18]
    assert_allclose(compute_series(PastReturn(2), close), [nan, nan, nan, 0.2, 0.5, nan, 0.2])
    assert_allclose(compute_series(PastReturn(3, skip=1), close), [nan, nan, nan, 0, 0.2, nan, 0.25])


def test_liquidity_excludes_zero_turnover_of_suspended_days():
    actual = compute_series(
        Liquidity(4), [10, 10, nan, nan, nan, 10, 10], turnover=[0.01, 0.03, 0, 0, 0, 0.02, 0.06]
    )
    assert_allclose(np.exp(actual), [nan, 0.02, nan, nan, nan, nan, 0.04])


@pytest.mark.parametrize("daily", [0.0, 0.1, -0.05, 1e-4])
def test_constant_returns_give_no_rounding_noise(daily):
    close = np.concatenate([[3.3, 900.7, 1.1], 7.7 * (1 + daily) ** np.arange(40)])
    assert_array_equal(compute_series(Volatility(20), close)[23:], 0)
    assert compute_series(Volatility(20), close)[22] > 0
    assert np.isnan(compute_series(Beta(20), close)[23:]).all()


def test_beta_is_two_for_stock_with_double_market_moves():
    moves = np.random.default_rng(0).normal(0, 0.01, (30, 1)) * [2, 1, 0]
    beta = Beta(10).compute(fz.Bars(make_market(close=np.cumprod(1 + moves, axis=0)), None))
    assert_allclose(beta[5:], np.tile([2.0, 1.0, 0.0], (25, 1)), atol=1e-9)
    assert np.isnan(beta[:5]).all()


@pytest.mark.parametrize("days", [1, 2, 5, 6, 7, 12, 13])
@pytest.mark.parametrize("window", [1, 2, 3, 6, 40])
def test_liquidity_matches_pandas_across_block_boundaries(days, window):
    rng = np.random.default_rng(days)
    cells, traded = rng.integers(1, 9, (days, 300)).astype(float), rng.random((days, 300)) < 0.8
    table = pd.DataFrame(cells).where(traded)
    means = table.rolling(window, min_periods=(window + 1) // 2).mean().where(traded)
    bars = fz.Bars(make_market(close=np.where(traded, 10.0, nan), turnover=cells), None)
    assert_allclose(Liquidity(window).compute(bars), np.log(means), atol=1e-14)


@pytest.mark.parametrize("name", ["reversal", "momentum", "volatility", "beta", "price", "size"])
def test_styles_reject_additive_prices_with_remedy(name):
    with pytest.raises(fz.MissingDataError, match="Import"):
        compute_factors([name], make_market(chart_close=[1.0, -0.5, 2.0]))
