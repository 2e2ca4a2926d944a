"""Each rule on a short worked example, through every branch and tie."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from factorzoo_technical.indicators import Cci, Kdj, Ma, Macd, Rsi, Wr
from tests.plugins.technical.markets import compute_series, nan


def test_ma_rule_compares_close_with_mean():
    close = [10, 10, 12, 12, nan, 8, 8, 9]
    assert_allclose(compute_series(Ma(2), close), [nan, 10, 11, 12, nan, 10, 8, 8.5])
    # no mean; a tie with nothing to repeat; above; tie; suspended; below; tie; above
    assert_array_equal(compute_series(Ma(2, rule=True), close), [nan, nan, 1, 1, nan, -1, -1, 1])


@pytest.mark.parametrize("scale", [1e-4, 1, 1e6])
def test_price_tie_tolerance_is_relative_to_close(scale):
    close = [scale * price for price in (11, 10, 10 + 1.8e-8, 10 + 4.2e-8)]
    assert_array_equal(compute_series(Ma(2, rule=True), close), [nan, -1, -1, 1])


def test_k_rule_follows_direction_of_k():
    # Every bar runs from 0 to 100, so P is the close.
    close = [30, 30, 60, 40, nan, 10, 30, 90]
    price_range = {"high": [100] * 8, "low": [0] * 8}
    assert_allclose(compute_series(Kdj("k", 1), close, **price_range), [30, 30, 40, 40, nan, 30, 30, 50])
    assert_array_equal(
        compute_series(Kdj("k", 1, rule=True), close, **price_range), [nan, nan, 1, 1, nan, -1, -1, 1]
    )


def test_d_rule_follows_direction_of_d():
    close = [30, 30, 75, 15, 8, 44, 59]  # K is 30, 30, 45, 35, 26, 32, 41
    price_range = {"high": [100] * 7, "low": [0] * 7}
    assert_allclose(compute_series(Kdj("d", 1), close, **price_range), [30, 30, 35, 35, 32, 32, 35])
    assert_array_equal(
        compute_series(Kdj("d", 1, rule=True), close, **price_range), [nan, nan, 1, 1, -1, -1, 1]
    )


def test_wr_rule_buys_when_wr_falls():
    close, price_range = [50, 50, 50, 80, 80, 20, 20, 30], {"high": [100] * 8, "low": [0] * 8}
    assert_allclose(compute_series(Wr(2), close, **price_range), [nan, 50, 50, 20, 20, 80, 80, 70])
    assert_array_equal(
        compute_series(Wr(2, rule=True), close, **price_range), [nan, nan, nan, 1, 1, -1, -1, 1]
    )


def test_oscillator_tie_tolerance_is_relative_to_100():
    close, price_range = [60, 50, 50 + 0.9e-7, 50 + 2.1e-7], {"high": [100] * 4, "low": [0] * 4}
    assert_array_equal(compute_series(Wr(1, rule=True), close, **price_range), [nan, -1, -1, 1])


def test_macd_rule_follows_direction_of_dif():
    # EMA1 is the close, and EMA3 goes half way to it: 8, 8, 8, 8, 10, 12, 12, 12, 13.
    close = [8, 8, 8, 8, 12, 14, 12, 12, 14]
    assert_allclose(compute_series(Macd(fast=1, slow=3), close), [nan, nan, 0, 0, 2, 2, 0, 0, 1])
    assert_array_equal(compute_series(Macd(fast=1, slow=3, rule=True), close), [nan] * 4 + [1, 1, -1, -1, 1])


def test_rsi_rule_applies_thresholds_before_direction():
    # With plain means of two changes, a gain g and a loss l give 100 g / (g + l).
    steps = [
        (0, nan, nan),
        (-9, nan, nan),
        (1, 10, 1),  # oversold needs no value before it
        (-19, 5, 1),  # oversold, though it fell
        (19, 50, 1),  # rose
        (-19, 50, 1),  # tie
        (171, 90, -1),  # overbought, though it rose
        (-9, 95, -1),
        (6, 40, -1),  # fell
        (-9, 40, -1),  # tie
        (21, 70, 1),  # 70 is not above 70, and it rose
        (-49, 30, -1),  # 30 is not below 30, and it fell
    ]
    changes, line, signals = zip(*steps, strict=True)
    close = [(500 + sum(changes[: day + 1])) / 100 for day in range(len(steps))]
    assert_allclose(compute_series(Rsi(2, "simple"), close), line)
    assert_array_equal(compute_series(Rsi(2, "simple", rule=True), close), signals)


def test_rsi_smooths_from_the_first_change():
    # Gains 2, 1, 2.5 over moves 2, 2, 3.
    assert_allclose(compute_series(Rsi(2), [10, 12, 10, 14]), [nan, nan, 50, 250 / 3])


def test_cci_rule_applies_thresholds_before_direction():
    # Over three bars CCI is +/-100 when the last is alone on its side of the mean, and never beyond.
    close = [10, 10, 13, 13, 13, 13, 10, 10, 10, 10]
    assert_allclose(compute_series(Cci(3), close), [nan, nan, 100, 50, 0, 0, -100, -50, 0, 0])
    # Neither 100 nor -100 is beyond its threshold.
    assert_array_equal(compute_series(Cci(3, rule=True), close), [nan, nan, nan, -1, -1, -1, -1, 1, 1, 1])
    # Overbought at once; fell; fell; tie; oversold though it fell; rose; rose; tie.
    assert_array_equal(
        compute_series(Cci(3, -90, 90, rule=True), close), [nan, nan, -1, -1, -1, -1, 1, 1, 1, 1]
    )
    assert_array_equal(compute_series(Cci(3, rule=True), [10, 10, 10, 13])[3], 1)
    assert_array_equal(compute_series(Cci(4, rule=True), [10, 10, 10, 10, 14])[4], -1)  # 133, though it rose
    assert_array_equal(compute_series(Cci(4, rule=True), [10, 10, 10, 10, 6])[4], 1)  # -133, though it fell
