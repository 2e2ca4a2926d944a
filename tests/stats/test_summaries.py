"""Means, IC summaries and performance metrics, against arithmetic and pandas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from factorzoo import stats

DATES = pd.bdate_range("2023-01-02", periods=300)
DAYS = DATES.to_numpy().astype("datetime64[D]")
MONTHS = DATES.to_period("M")

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=range(5))
def returns(request):
    """Random daily returns with scattered gaps and one month without any."""
    rng = np.random.default_rng(request.param)
    series = pd.Series(rng.normal(0.001, 0.02, len(DATES)), DATES)
    return series.mask((rng.random(len(DATES)) < 0.2) | (MONTHS == "2023-05"))


def test_period_statistics_equal_pandas(returns):
    starts = np.unique(MONTHS.asi8, return_index=True)[1]
    assert_allclose(stats.compute_period_means(returns.to_numpy(), starts), returns.groupby(MONTHS).mean())
    expected = (1 + returns).groupby(MONTHS).prod(min_count=1) - 1
    assert_allclose(stats.compute_period_returns(returns.to_numpy(), starts), expected)


def test_ic_summary_equals_pandas(returns):
    summary = stats.summarize_ic(returns.to_numpy(), 5, direction=-1)
    values = returns.dropna()
    ir = values.mean() / values.std(ddof=0)
    t, p_value = stats.compute_t_statistic(returns.to_numpy(), 5)
    assert summary._asdict() == pytest.approx(
        {
            "mean": values.mean(),
            "std": values.std(ddof=0),
            "ir": ir,
            "annual_ir": ir * (252 / 5) ** 0.5,
            "t": t,
            "p_value": p_value,
            "win_rate": (values < 0).mean(),
            "day_count": len(values),
        }
    )


def test_ic_summary_annualizes_by_spacing_when_longer_than_horizon():
    daily_ic = np.full(84, np.nan)
    daily_ic[::21] = [0.1, 0.3, 0.1, 0.3]
    assert stats.summarize_ic(daily_ic).annual_ir == pytest.approx(2 * 12**0.5)


def test_performance_equals_pandas(returns):
    performance = stats.summarize_performance(returns.to_numpy(), np.full(len(DATES), 0.01), DAYS)
    values = returns.dropna()
    curve = np.concatenate([[1], (1 + values).cumprod()])
    assert performance._asdict() == pytest.approx(
        {
            "annual_return": curve[-1] ** (252 / len(values)) - 1,
            "volatility": values.std(ddof=0) * 252**0.5,
            "sharpe": values.mean() / values.std(ddof=0) * 252**0.5,
            "max_drawdown": (1 - curve / np.maximum.accumulate(curve)).max(),
            "monthly_win": ((1 + values).groupby(values.index.to_period("M")).prod() > 1).mean(),
            "turnover": 2.52,
            "total_return": curve[-1] - 1,
        }
    )


def test_performance_is_not_annualized_below_20_days():
    performance = stats.summarize_performance(np.array([-0.5, 0.5]), np.zeros(2), DAYS[:2])
    assert (performance.total_return, performance.max_drawdown) == (-0.25, 0.5)
    annualized = [performance.annual_return, performance.volatility, performance.sharpe, performance.turnover]
    assert np.isnan(annualized).all()


@pytest.mark.parametrize("length", [0, 30])
def test_statistics_are_nan_without_values(length):
    series = np.full(length, np.nan)
    assert np.isnan(stats.compute_mean(series))
    assert np.isnan(stats.compute_alpha_beta(series, series)).all()
    assert np.isnan(stats.summarize_performance(series, series, DAYS[:length])).all()
    *metrics, day_count = stats.summarize_ic(series)
    assert np.isnan(metrics).all()
    assert day_count == 0


def test_ratios_are_nan_for_constant_series():
    series = np.full(30, 0.01)
    assert np.isnan(stats.summarize_ic(series).ir)
    assert np.isnan(stats.summarize_performance(series, series, DAYS[:30]).sharpe)
    assert np.isnan(stats.compute_alpha_beta(np.arange(30.0), series)).all()


def test_alpha_beta_recover_linear_relation(returns):
    alpha, beta = stats.compute_alpha_beta(0.002 + 1.5 * returns.to_numpy(), returns.to_numpy(), 12)
    assert (alpha, beta) == pytest.approx((1.002**12 - 1, 1.5))


def test_excess_returns_compound_to_ratio_of_curves(returns):
    portfolio = returns.to_numpy()
    benchmark = portfolio**2 - portfolio / 2
    assert_allclose(
        stats.compound_returns(stats.compute_excess_returns(portfolio, benchmark)),
        stats.compound_returns(portfolio) / stats.compound_returns(benchmark),
    )


def test_compounding_skips_gaps_and_stops_at_total_loss():
    returns = np.array([0.5, np.nan, 1, -1.5, -2])
    assert_allclose(stats.compound_returns(returns), [1.5, np.nan, 3, 0, 0])
