"""The 63 built-in factors, against closed forms, the reference implementation and real days' values."""

import numpy as np
import pandas as pd
import pytest

import factorzoo as fz
from factorzoo.testing import simulate_orders
from factorzoo_orderflow.methods import Acf, Island, SpectrumKurtosis, StrongWave, WaveletKurtosis
from tests.plugins.orderflow import reference
from tests.plugins.orderflow.order_factories import (
    assert_close,
    compute_factors,
    create_batch,
    generate_stock,
)

ORDER_COUNTS = {
    "word edges": [edge + offset for edge in (256, 320, 448, 1024, 4096) for offset in (-1, 0, 1)],
    "primes": [211, 257, 1009, 2729, 2731, 10007, 21841],
    "short": [0, 1, 2, 63, 64, 100, 101, 199, 200, 201, 399, 400, 0],
}
DEGENERATE_ORDER_COUNTS = [200, 2730, 21_845, 370_003]


def assert_matches_reference(actual, batch):
    expected = reference.compute_day_values(reference.split_stocks(batch))
    assert len(actual.columns) == 63
    assert set(actual.columns) == set(expected.columns)
    for name in actual:
        assert_close(actual[name], expected[name], name)


@pytest.mark.parametrize("case", ORDER_COUNTS)
def test_factors_match_reference_at_boundary_lengths(case):
    rng = np.random.default_rng(len(case))
    batch = create_batch(*(generate_stock(rng, order_count) for order_count in ORDER_COUNTS[case]))
    assert_matches_reference(compute_factors(batch), batch)


@pytest.mark.parametrize("seed", range(4))
def test_factors_match_reference_for_extreme_prices_quantities_and_sides(seed):
    rng = np.random.default_rng(seed)
    stock_options = [
        {"unpriced_fraction": 0.3},
        {"unpriced_fraction": 0.97},
        {"unpriced_fraction": 1},
        {"max_lots": 2**52},
        {"max_lots": 1},
        {"buy_fraction": 0.98},
        {"buy_fraction": 0.02, "unpriced_fraction": 0.5},
        {"buy_fraction": 1},
        {"buy_fraction": 0},
        {"base_price": 2**31 - 10_000},
        {"unsorted_fraction": 0.1},
    ]
    batch = create_batch(
        *(generate_stock(rng, rng.integers(900, 3000), **options) for options in stock_options)
    )
    assert_matches_reference(compute_factors(batch), batch)


def test_factors_match_reference_without_nan_on_simulated_day():
    batch = simulate_orders([15_000, 40_009, 12_345], seed=3)
    actual = compute_factors(batch)
    assert_matches_reference(actual, batch)
    assert actual.notna().all(axis=None)


def test_stock_values_are_independent_of_other_stocks_in_batch():
    batch = simulate_orders([700, 1501, 333, 1500, 12_000], seed=1)
    separate_values = pd.concat(
        [compute_factors(batch.stocks(index, index + 1)) for index in range(len(batch))]
    )
    assert_close(separate_values.drop(columns="memo"), compute_factors(batch).drop(columns="memo"))


def test_lms_detects_splitting_but_not_trend():
    rng = np.random.default_rng(0)
    trending_batch = create_batch(*({"side": np.where(rng.random(50_000) < 0.8, 1, -1)} for _ in range(5)))
    assert np.abs(Acf().compute(trending_batch)).max() < 0.01
    assert Acf().compute(simulate_orders([50_000], splitting=0.8)) > 0.1


@pytest.mark.parametrize(
    ("statistic", "side", "expected"),
    [
        ("mean", "both", 2.5),
        ("std", "both", 2.75**0.5),
        ("max", "both", 5),
        ("mean", "buy", 2),
        ("mean", "sell", 3),
        ("std", "gap", -1),
        ("max", "gap", -2),
    ],
)
def test_island_statistic_matches_closed_form_for_periodic_sides(statistic, side, expected):
    batch = create_batch({"side": np.tile([1, 1, 1, -1, 1, -1, -1, -1, -1, -1], 30)})
    assert Island(statistic=statistic, side=side).compute(batch) == pytest.approx([expected])


def test_acf_and_spectrum_match_closed_form_for_alternating_sides():
    # rho(1) = -199/200 and rho(2) = 198/200, and the whole spectrum lies in one of its 100 bins.
    batch = create_batch({"side": np.tile([1, -1], 100)})
    assert Acf(lags=2).compute(batch) == pytest.approx([-0.995])
    assert Acf(lags=2, statistic="slope").compute(batch) == pytest.approx([1.985 / np.log(2)])
    assert StrongWave(percent=1).compute(batch) == pytest.approx([1])
    assert SpectrumKurtosis().compute(batch) == pytest.approx([100**2 / 99 - 6])


def test_one_sided_day_has_only_quantity_and_price_factors():
    batch = create_batch(generate_stock(np.random.default_rng(0), 5000, buy_fraction=1))
    assert set(compute_factors(batch).iloc[0].dropna().index) == {
        f"{name}_{sequence}" for name in ("lms", "acf_skew", "acf_kurt") for sequence in ("qty", "price")
    }


@pytest.mark.parametrize("order_count", DEGENERATE_ORDER_COUNTS)
def test_factors_have_no_rounding_noise_for_single_sell(order_count):
    sides = np.where(np.arange(order_count) == 0, -1, 1)
    batch = create_batch({"side": sides}, {"side": np.roll(sides, order_count // 3)})
    bin_count = order_count // 2  # all of equal magnitude
    assert np.isnan(SpectrumKurtosis().compute(batch)).all()
    assert_close(StrongWave(percent=10).compute(batch), [np.ceil(bin_count / 10) / bin_count] * 2)
    # With the sell first, rho(k) = -k / (n (n - 1)), which is uniformly distributed like the lags.
    assert Acf(statistic="skew").compute(batch)[0] == pytest.approx(0, abs=1e-9)
    scaled_mean = Acf(statistic="mean").compute(batch)[0] * order_count * (order_count - 1)
    assert scaled_mean == pytest.approx(-50.5, rel=1e-9)


@pytest.mark.parametrize("order_count", DEGENERATE_ORDER_COUNTS)
def test_island_skew_and_kurtosis_are_nan_for_equal_lengths(order_count):
    batch = create_batch({"side": np.tile([1, 1, 1, -1, -1, -1], order_count // 6 + 1)})
    assert Island(statistic="std").compute(batch) == [0]
    assert np.isnan([Island(statistic=moment).compute(batch) for moment in ("skew", "kurt")]).all()


@pytest.mark.parametrize("order_count", DEGENERATE_ORDER_COUNTS)
def test_factors_are_nan_for_constant_sequences(order_count):
    batch = create_batch(
        {
            "side": np.ones(order_count),
            "qty": np.full(order_count, 2**60 // 7),
            "price": np.full(order_count, 33_300),
        }
    )
    for method in (Acf, SpectrumKurtosis, WaveletKurtosis, StrongWave):
        assert np.isnan([method(sequence=name).compute(batch) for name in ("side", "qty", "price")]).all()


def test_factors_match_expected_values_on_real_days(real_data, tmp_path):
    orders_directory = real_data / "orders"
    zoo = fz.Zoo(tmp_path)
    layout = "{use: order_table, with: {names: [received, time, number, side, price, qty]}}"
    (tmp_path / "registry.yaml").write_text(f"layouts: {{headerless: {layout}}}", encoding="utf-8")
    zoo.import_orders([orders_directory / "datayes-sse" / "20230201.zip", orders_directory / "five-sse"])
    zoo.import_orders(
        orders_directory / "szse-headerless" / "order.csv", layout="headerless", asset="000001.SZ"
    )
    expected = pd.read_csv(orders_directory / "expected.csv", parse_dates=["date"])
    expected = expected.replace({"unnamed": "000001.SZ"}).set_index(["date", "asset"])
    assert expected.shape == (7, 63)
    actual = zoo.compute(tag="orderflow", daily=True).loc[expected.index, expected.columns]
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6)
