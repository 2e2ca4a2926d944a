"""Each kernel, against the equivalent library call."""

import math
from fractions import Fraction

import numpy as np
import pytest
import pywt
from scipy import stats

from factorzoo_orderflow.autocorrelation import compute_autocorrelations
from factorzoo_orderflow.ragged import RaggedArray, compute_offsets
from factorzoo_orderflow.selection import compute_top_fractions, mark_above_quantile
from factorzoo_orderflow.spectrum import compute_spectra
from factorzoo_orderflow.touch import compute_touch_measures
from factorzoo_orderflow.wavelet import compute_wavelet_details
from tests.plugins.orderflow import reference
from tests.plugins.orderflow.order_factories import assert_close, create_batch, generate_stock

QUANTILES = [Fraction(text) for text in ("1/1000", "1/10", "3/10", "1/2", "7/10", "999/1000")]


def to_ragged(sequences):
    return RaggedArray(np.concatenate(sequences), compute_offsets([len(sequence) for sequence in sequences]))


def generate_sides(lengths, seed=0):
    """Return random sides of each length. They start with a buy and a sell, so none is constant."""
    rng = np.random.default_rng(seed)
    return [np.r_[1, -1, generate_stock(rng, length)["side"]][:length].astype(np.int8) for length in lengths]


@pytest.fixture
def selection_sequences():
    """Integer sequences with missing values (-1), ties, and orderings that are bad for a naive pivot."""
    rng = np.random.default_rng(1)
    random_sequences = [
        rng.integers(-1, upper_bound, length)
        for length in (0, 1, 2, 11, 134, 135, 5001)
        for upper_bound in (0, 3, 2**62)
    ]
    return [*random_sequences, np.arange(3001), np.arange(3001)[::-1], np.arange(3000) % 200, np.full(500, 7)]


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
@pytest.mark.parametrize("lag_count", [2, 63, 64, 65, 100, 128, 257])
def test_autocorrelations_match_dot_products_at_every_bit_offset(lag_count, dtype):
    lengths = [*range(lag_count - 1, lag_count + 131), 2047, 2048, 2049, 4100]
    sequences = [sides.astype(dtype) for sides in generate_sides(lengths)]
    acfs = compute_autocorrelations(to_ragged(sequences), lag_count)
    for sequence, actual in zip(sequences, acfs, strict=True):
        has_acf = len(sequence) > lag_count
        expected = reference.compute_acf(sequence - sequence.mean(), lag_count) if has_acf else np.nan
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-14)


def test_autocorrelations_do_not_overflow_for_millions_of_orders():
    sides = np.where(np.random.default_rng(0).random(4_000_000) < 0.9, 1, -1).astype(np.int8)
    actual = compute_autocorrelations(to_ragged([sides]), 3)[0]
    assert_close(actual, reference.compute_acf(sides - sides.mean(), 3))


def test_spectra_match_exact_length_dft():
    # Every short length, the lengths at which the grid changes, and large primes and powers of two.
    sequences = generate_sides([*range(520), 2730, 2731, 3413, 3414, 4096, 4097, 65_536, 99_991, 370_003])
    for sides, actual in zip(sequences, compute_spectra(to_ragged(sequences)), strict=True):
        expected = reference.compute_spectrum(sides, min_orders=2) if len(sides) > 1 else []
        np.testing.assert_allclose(actual, expected, rtol=0, atol=3e-11 * math.sqrt(len(sides)))


@pytest.mark.parametrize("wavelet", ["haar", "db2", "db4", "sym5", "coif3", "bior3.5", "dmey", "coif17"])
def test_wavelet_details_match_pywavelets(wavelet):
    sequences = generate_sides([*range(1, 70), 111, 112, 113, 200, 223, 224, 1025, 4099])
    for sides, actual in zip(sequences, compute_wavelet_details(to_ragged(sequences), wavelet), strict=True):
        _, *levels = pywt.wavedec(sides - sides.mean(), wavelet, "periodization")
        expected = np.abs(np.concatenate([[], *reversed(levels)]))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("quantile", QUANTILES, ids=str)
def test_quantile_mask_matches_sorting(quantile, selection_sequences):
    ragged = to_ragged(selection_sequences)
    masks = RaggedArray(mark_above_quantile(ragged, quantile), ragged.offsets)
    for values, actual in zip(selection_sequences, masks, strict=True):
        valid_values = np.sort(values[values >= 0])
        threshold = valid_values[math.floor(quantile * (len(valid_values) - 1))] if len(valid_values) else 0
        np.testing.assert_array_equal(actual, values > threshold)


@pytest.mark.parametrize("fraction", QUANTILES, ids=str)
def test_top_fractions_match_partitioning(fraction, selection_sequences):
    sequences = [np.abs(values) + 0.5 for values in selection_sequences if len(values)]
    expected = [reference.compute_strong_wave(magnitudes, fraction * 100) for magnitudes in sequences]
    assert_close(compute_top_fractions(to_ragged(sequences), fraction), expected)


def test_moments_match_scipy():
    rng = np.random.default_rng(2)
    sequences = [1e6 + rng.exponential(size=length) for length in (3, 100, 10_001)]
    actual = to_ragged(sequences).compute_moments()
    functions = {"mean": np.mean, "std": np.std, "skew": stats.skew, "kurt": stats.kurtosis}
    for name, compute_moment in functions.items():
        assert_close(actual[name], [compute_moment(sequence) for sequence in sequences], name)


def test_kurtosis_is_nan_for_constant_or_empty_sequence():
    assert np.isnan(to_ragged([np.full(77, 0.1), np.zeros(5), np.empty(0)]).compute_moments()["kurt"]).all()


@pytest.mark.parametrize("depth", [1, 2, 4, 5, 6, 20])
def test_touch_measures_match_rolling_medians(depth):
    rng = np.random.default_rng(depth)
    stocks = [generate_stock(rng, order_count, unpriced_fraction=0.2) for order_count in (*range(16), 700)]
    batch = create_batch(*stocks)
    actual = compute_touch_measures(batch, depth)
    expected = [
        reference.compute_price_and_distance(stock["side"], stock["price"], depth) for stock in stocks
    ]
    price, distance = np.concatenate(expected, axis=1)
    np.testing.assert_array_equal(actual.signed_price, np.nan_to_num(4 * price * batch.side))
    np.testing.assert_array_equal(actual.distance, np.nan_to_num(4 * distance, nan=-1))


def test_touch_measures_match_worked_example_with_market_orders():
    batch = create_batch({"side": [1, -1, 1, -1, 1, -1, 1], "price": [100, 0, 103, 110, 0, 104, 90]})
    distance, signed_price = compute_touch_measures(batch, 5)
    # The touch is (101.5 + 110) / 2 for the market buy, which does not change it; then (101.5 + 107) / 2.
    assert list(distance / 4) == [-0.25] * 4 + [0, 1.75, 14.25]
    assert list(signed_price / 4) == [100, 0, 103, -110, 105.75, -104, 90]
