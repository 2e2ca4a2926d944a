"""Time-series operators against pandas, on seeded random arrays."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import factorzoo as fz
from factorzoo import time_series


def make_values(seed, shape, missing_fraction=0.2):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < missing_fraction, np.nan, rng.standard_normal(shape))


@pytest.mark.parametrize("column_count", [3, 200])
def test_fill_forward_equals_pandas(column_count):
    values = make_values(column_count, (40, column_count), 0.4)
    assert_array_equal(time_series.fill_forward(values), pd.DataFrame(values).ffill())


@pytest.mark.parametrize("days", [-9, -2, 0, 1, 5, 9])
def test_shift_equals_pandas(days):
    values = make_values(0, (5, 3))
    assert_array_equal(time_series.shift(values, days), pd.DataFrame(values).shift(days))


@pytest.mark.parametrize("row_count", [1, 2, 5, 6, 7, 13, 400])
@pytest.mark.parametrize("window", [1, 2, 3, 6, 40])
def test_moving_statistics_equal_pandas_across_block_boundaries(row_count, window):
    values = make_values(row_count, (row_count, 300))
    mask = np.random.default_rng(window).random(values.shape) < 0.8
    options = {"min_count": (window + 1) // 2, "where": mask}
    table = pd.DataFrame(values).where(mask)
    rolling = table.rolling(window, min_periods=options["min_count"])
    assert_allclose(time_series.moving_mean(values, window, **options), rolling.mean(), atol=1e-13)
    expected_std = rolling.std(ddof=0).where(table.notna())
    assert_allclose(time_series.moving_std(values, window, **options), expected_std, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_moving_slope_equals_polyfit(seed):
    values, regressor = make_values(seed, (30, 4)), make_values(seed + 9, 30, 0)
    slopes = time_series.moving_slope(values, regressor, 8, min_count=4)
    expected = np.full(values.shape, np.nan)
    for row, column in zip(*np.nonzero(~np.isnan(values)), strict=True):
        rows = np.arange(max(row - 7, 0), row + 1)
        rows = rows[~np.isnan(values[rows, column])]
        if len(rows) >= 4:
            expected[row, column] = np.polyfit(regressor[rows], values[rows, column], 1)[0]
    assert np.isfinite(expected).sum() > 60
    assert_allclose(slopes, expected, atol=1e-10)


@pytest.mark.parametrize("window", [4, 7])
@pytest.mark.parametrize("first_row", [1, 2, 11])
def test_moving_mean_depends_only_on_its_window_to_the_last_digit(window, first_row):
    values = make_values(window, (400, 300))
    values[0] = 1e18
    whole = time_series.moving_mean(values, window, min_count=2)
    suffix = time_series.moving_mean(values[first_row:], window, min_count=2)
    assert_array_equal(suffix[window - 1 :], whole[first_row + window - 1 :])


@pytest.mark.parametrize("shape", [(50,), (50, 3), (2,), (0,)])
def test_moving_mean_skips_missing_rows_on_request(shape):
    values = make_values(1, shape)
    table = pd.DataFrame(values)
    expected = table.apply(lambda column: column.dropna().rolling(5).mean()).reindex(table.index)
    actual = time_series.moving_mean(values, 5, skip_missing=True)
    assert_allclose(actual, expected.to_numpy().reshape(shape), atol=1e-14)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 0}, "`window` must be an integer from 1 to 10,000, got 0"),
        ({"window": 2.5}, "`window` must be an integer"),
        ({"window": 2, "min_count": 3}, r"`min_count` must be an integer from 1 to `window` \(2\), got 3"),
        ({"window": 2, "min_count": 1, "skip_missing": True}, "`min_count` must be None"),
        ({"window": 2, "where": np.ones((3, 3), bool)}, "`where` must have the shape"),
    ],
)
def test_moving_mean_rejects_invalid_parameters(options, message):
    with pytest.raises(fz.FactorzooError, match=message):
        time_series.moving_mean(np.ones((3, 2)), **options)


@pytest.mark.parametrize("chunk_rows", [1, 7, 60])
@pytest.mark.parametrize("window", [1, 4, 5])
def test_streaming_operators_equal_pandas_for_any_chunk_size(chunk_rows, window):
    values = make_values(window, (60, 9))
    mean, deviation = time_series.StreamingMean(window, 9), time_series.StreamingMeanDeviation(window, 9)
    exponential = time_series.StreamingExponentialMean(1 / window, 9)
    means, other_means, deviations, exponential_means = np.empty((4, 60, 9))
    for start in range(0, 60, chunk_rows):
        rows = slice(start, start + chunk_rows)
        mean.update(values[rows], means[rows])
        deviation.update(values[rows], other_means[rows], deviations[rows])
        exponential.update(values[rows], exponential_means[rows])

    def apply_to_observations(function):
        return pd.DataFrame(values).apply(lambda column: function(column.dropna())).reindex(range(60))

    assert_allclose(means, apply_to_observations(lambda x: x.rolling(window).mean()), atol=1e-14)
    assert_array_equal(other_means, means)
    expected = apply_to_observations(
        lambda x: x.rolling(window).apply(lambda w: np.abs(w - w.mean()).sum(), raw=True)
    )
    assert_allclose(deviations, expected, atol=1e-14)
    expected = apply_to_observations(lambda x: x.ewm(alpha=1 / window, adjust=False).mean())
    assert_allclose(exponential_means, expected, atol=1e-14)


@pytest.mark.parametrize("shape", [(9, 4), (400, 300)])
def test_row_packer_closes_gaps_and_restores_them(shape):
    values = make_values(2, shape)
    packer = time_series.RowPacker(~np.isnan(values))
    packed = packer.pack(values)
    for column in range(shape[1]):
        observations = values[~np.isnan(values[:, column]), column]
        assert_array_equal(packed[: len(observations), column], observations)
        assert np.isnan(packed[len(observations) :, column]).all()
    assert_array_equal(packer.unpack(packed), values)


def test_allocate_aligned_starts_on_a_cache_line():
    assert {time_series.allocate_aligned(rows, 3).ctypes.data % 64 for rows in range(1, 30)} == {0}


def test_import_does_not_load_numba():
    script = "import sys, factorzoo.time_series; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
