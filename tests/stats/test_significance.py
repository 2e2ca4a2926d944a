"""The size and power of the t-statistic, and q-values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats

import factorzoo as fz
from factorzoo import cross_section
from factorzoo.stats import compute_q_values, compute_t_statistic

TRIAL_COUNT = 1500


def simulate_noise_ics(day_count, horizon, persistence, stock_count=8):
    """Return the daily rank IC, shape (trial, date), of AR(1) factors with unrelated overlapping returns."""
    rng = np.random.default_rng([day_count, horizon])
    shocks = rng.standard_normal((TRIAL_COUNT, stock_count, day_count))
    shocks[..., 0] /= np.sqrt(1 - persistence**2)
    factor = signal.lfilter([1], [1, -persistence], shocks)
    log_prices = rng.standard_normal((TRIAL_COUNT, stock_count, day_count + horizon)).cumsum(axis=2)
    returns = log_prices[..., horizon:] - log_prices[..., :-horizon]
    tables = [array.transpose(0, 2, 1).reshape(-1, stock_count) for array in (factor, returns)]
    return cross_section.rank_ic(*tables).reshape(TRIAL_COUNT, -1)


@pytest.mark.parametrize(
    ("day_count", "horizon", "persistence"),
    [(120, 20, 0.99), (250, 20, 0.99), (750, 20, 0.999), (250, 20, 0), (120, 5, 0.95), (120, 1, 0.99)],
)
def test_t_statistic_has_nominal_size_on_noise(day_count, horizon, persistence):
    ics = simulate_noise_ics(day_count, horizon, persistence)
    t_values, p_values = np.array([compute_t_statistic(series, horizon) for series in ics]).T
    assert 0.03 <= (np.abs(t_values) > 1.96).mean() <= 0.07
    assert_allclose(p_values, 2 * stats.norm.sf(np.abs(t_values)))


def test_plain_and_newey_west_statistics_over_reject_on_same_noise():
    ics = simulate_noise_ics(250, 20, 0.99)
    centred = ics - ics.mean(axis=1, keepdims=True)
    autocovariances = [
        (centred[:, lag:] * centred[:, : 250 - lag]).mean(axis=1) * (1 - lag / 250) for lag in range(21)
    ]
    newey_west = autocovariances[0] + 2 * sum((1 - lag / 21) * autocovariances[lag] for lag in range(1, 21))

    def compute_rejection_rate(variances):
        return (np.abs(ics.mean(axis=1)) > 1.96 * np.sqrt(variances / 250)).mean()

    assert compute_rejection_rate(autocovariances[0]) > 0.5
    assert compute_rejection_rate(newey_west) > 0.1


def test_t_statistic_detects_real_effect_with_its_sign():
    t_values = np.array([compute_t_statistic(series - 0.1).t for series in simulate_noise_ics(250, 1, 0.9)])
    assert (t_values < -1.96).mean() > 0.95


def test_t_statistic_ignores_horizon_when_values_do_not_overlap():
    values = np.random.default_rng(0).normal(0.05, 0.1, 60)
    monthly = np.full(60 * 21, np.nan)
    monthly[::21] = values
    assert compute_t_statistic(monthly, 20) == compute_t_statistic(values, 1)


@pytest.mark.parametrize(("count", "horizon"), [(0, 1), (11, 1), (60, 20)])
def test_t_statistic_is_nan_for_short_series(count, horizon):
    assert np.isnan(compute_t_statistic(np.random.default_rng(0).normal(size=count), horizon)).all()


def test_t_statistic_rejects_horizon_below_one():
    with pytest.raises(fz.FactorzooError, match="`horizon` must be at least 1, got 0"):
        compute_t_statistic(np.ones(50), 0)


def test_q_values_equal_scipy_and_count_missing_tests():
    p_values = np.random.default_rng(1).random(200) ** 3
    assert_allclose(compute_q_values(p_values), stats.false_discovery_control(p_values))
    assert_allclose(compute_q_values(np.array([0.01, np.nan, 0.04, np.nan])), [0.04, np.nan, 0.08, np.nan])
