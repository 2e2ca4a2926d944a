"""Variants defined in YAML, parameter validation, and what the methods read, share and import."""

import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

import factorzoo as fz
from factorzoo.testing import simulate_orders
from factorzoo_orderflow import flow
from factorzoo_orderflow.methods import Acf, Island, SpectrumKurtosis
from tests.plugins.orderflow import reference
from tests.plugins.orderflow.order_factories import assert_close, compute_factors, create_batch
from tests.plugins.orderflow.reference import HOUR


def create_zoo(directory, entry):
    """Return a zoo whose registry defines the factor ``variant`` as the YAML `entry`."""
    (directory / "registry.yaml").write_text(f"factors:\n  variant: {entry}\n", encoding="utf-8")
    return fz.Zoo(directory)


def compute_lms(sequence, lag_count=100, min_orders=200):
    return reference.compute_acf_statistics(sequence, lag_count, min_orders)["intercept"]


def mark_near_orders(side, price, depth=5, quantile=0.5):
    _, distance = reference.compute_price_and_distance(side, price, depth)
    return distance <= np.nanquantile(distance, quantile)


# Each registry entry, and the function from one stock's columns to its expected value.
VARIANTS = {
    "{use: acf, with: {sample: [small, hour1]}}": lambda time, side, price, qty: compute_lms(
        side[(qty <= np.median(qty)) & (time >= 9.5 * HOUR) & (time < 10.5 * HOUR)]
    ),
    "{use: acf, with: {sample: small 30%}}": lambda time, side, price, qty: compute_lms(
        side[qty <= np.quantile(qty, 0.3)]
    ),
    "{use: acf, with: {sample: large 12.5%}}": lambda time, side, price, qty: compute_lms(
        side[qty > np.quantile(qty, 0.875)]
    ),
    "{use: acf, with: {sample: [near 25%, 09:45-13:07:30]}}": lambda time, side, price, qty: compute_lms(
        side[mark_near_orders(side, price, quantile=0.25) & (time >= 9.75 * HOUR) & (time < 13.125 * HOUR)]
    ),
    "{use: acf, with: {sample: near, touch_depth: 8}}": lambda time, side, price, qty: compute_lms(
        side[mark_near_orders(side, price, depth=8)]
    ),
    "{use: acf, with: {lags: 50}}": lambda time, side, price, qty: compute_lms(side, lag_count=50),
    "{use: acf, with: {sample: open, min_orders: 50, lags: 20}}": lambda time, side, price, qty: compute_lms(
        side[time < 9.5 * HOUR], lag_count=20, min_orders=50
    ),
    "{use: acf, with: {sample: small, sequence: qty}}": lambda time, side, price, qty: compute_lms(
        (side * qty)[qty <= np.median(qty)]
    ),
    "{use: wavelet_kurtosis, with: {wavelet: sym8}}": lambda time, side, price, qty: (
        reference.compute_wavelet_kurtosis(side, "sym8")
    ),
    "{use: strong_wave, with: {percent: 0.7, sequence: qty}}": lambda time, side, price, qty: (
        reference.compute_strong_wave(reference.compute_spectrum(side * qty), 0.7)
    ),
    "{use: island, with: {statistic: kurt, side: sell, sample: last30}}": lambda time, side, price, qty: (
        reference.compute_island_statistics(side[time >= 14.5 * HOUR])["sell"]["kurt"]
    ),
}


@pytest.mark.parametrize("entry", VARIANTS)
def test_variant_matches_reference(entry, tmp_path):
    batch = simulate_orders([4000, 6000, 7919], seed=5)
    # Built-in factors run on the same batch, so that a cache key collision would change the result.
    names = ["lms", "lms_near", "lms_small", "ost_all", "variant"]
    actual = compute_factors(batch, names, create_zoo(tmp_path, entry))["variant"]
    assert actual.notna().all()
    assert_close(actual, [VARIANTS[entry](*columns) for columns in reference.split_stocks(batch)])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{use: acf, with: {sample: smal}}", "Did you mean 'small'"),
        ("{use: acf, with: {sample: small 0.3}}", "small 30%"),
        ("{use: acf, with: {sample: small 0%}}", "between 0% and 100%, got 'small 0%'"),
        ("{use: acf, with: {sample: 10:00-09:30}}", "must be able to select an order, got '10:00-09:30'"),
        ("{use: acf, with: {sample: 01:00-02:00}}", "must be able to select an order"),
        ("{use: acf, with: {sample: 09:30-25:00}}", "Unknown sample"),
        ("{use: acf, with: {sample: [hour1, hour2]}}", "meet all of its conditions"),
        ("{use: acf, with: {sample: [small, large]}}", "must be able to select an order"),
        ("{use: acf, with: {statistic: median}}", "statistic"),
        ("{use: acf, with: {lags: 1}}", "`lags` must be from 2 to 10,000, got 1"),
        ("{use: acf, with: {lags: 1000000000}}", "`lags` must be from 2 to 10,000, got 1,000,000,000"),
        ("{use: acf, with: {min_orders: 0}}", "`min_orders` must be at least 2, got 0"),
        ("{use: acf, with: {touch_depth: 0}}", "`touch_depth` must be from 1 to 101, got 0"),
        ("{use: wavelet_kurtosis, with: {wavelet: morl}}", "discrete wavelet"),
        (
            "{use: strong_wave, with: {percent: .nan}}",
            "`percent` must be strictly between 0 and 100, got nan",
        ),
        ("{use: island, with: {sequence: qty}}", "sequence"),
    ],
)
def test_registry_rejects_invalid_parameter_on_load(entry, message, tmp_path):
    with pytest.raises(fz.FactorzooError, match=message) as error:
        create_zoo(tmp_path, entry).catalogue.select(["variant"])
    assert "variant" in str(error.value)


def test_window_includes_closing_time_when_it_ends_at_close():
    times = np.repeat([15 * HOUR - 10, 15 * HOUR], [2, 3])
    batch = create_batch({"time": times, "side": [1, -1, 1, 1, 1]})
    assert Island(statistic="max", sample="14:59-15:00", min_orders=2).compute(batch) == [3]


def test_factor_declares_only_required_columns():
    assert Acf().inputs.orders == ("side",)
    assert Acf(sample="last30").inputs.orders == ("side", "time")
    assert SpectrumKurtosis(sample="small").inputs.orders == ("qty", "side")
    assert Acf(sample="far", sequence="qty").inputs.orders == ("price", "qty", "side")


def test_intermediate_results_are_computed_once_per_batch(monkeypatch):
    expected_call_counts = {
        "compute_autocorrelations": 14,
        "compute_touch_measures": 1,
        "mark_above_quantile": 2,
        "Islands": 1,
    }
    spies = {name: Mock(wraps=getattr(flow, name)) for name in expected_call_counts}
    for name, spy in spies.items():
        monkeypatch.setattr(flow, name, spy)
    compute_factors(simulate_orders([500]))
    assert {name: spy.call_count for name, spy in spies.items()} == expected_call_counts


def test_plugin_registration_loads_no_heavy_library():
    script = """
import sys
import factorzoo_orderflow as plugin

plugin.register_commands()
for method in plugin.register_factors():
    method()
sys.exit(", ".join({"numba", "scipy", "pywt", "pandas", "plotly"} & set(sys.modules)) or None)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == ""
