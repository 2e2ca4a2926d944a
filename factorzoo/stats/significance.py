"""Significance tests that allow for overlapping returns and for multiple testing."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from factorzoo._utils.arrays import Floats
from factorzoo._utils.errors import FactorzooError
from factorzoo.stats.means import MIN_DEVIATION

_MIN_DEGREES_OF_FREEDOM = 2
_MIN_TAIL_PROBABILITY = 1e-300  # keeps the normal quantile finite


class TStatistic(NamedTuple):
    """The result of testing whether a mean is zero."""

    t: float
    """On the normal scale: its magnitude exceeds 1.96 exactly when `p_value` is below 5%."""
    p_value: float
    """Two-sided."""


def compute_t_statistic(series: Floats, horizon: int = 1) -> TStatistic:
    """Test the mean of `series`, shape (date,), whose values each span `horizon` dates and so overlap.

    The long-run variance is the mean square of the series' lowest-frequency cosine coefficients (the
    equal-weighted cosine estimator), which makes the ratio Student's t with one degree of freedom per
    coefficient. With T values there are min(0.4 T^(2/3), T / 2h) coefficients, where h is the mean number
    of values within one horizon. No cosine's period is then shorter than four horizons, so the overlap
    cannot attenuate it. Both fields are NaN with fewer than two coefficients.
    """
    from scipy.special import ndtri, stdtr  # deferred, to keep it out of start-up

    if horizon < 1:
        raise FactorzooError(f"`horizon` must be at least 1, got {horizon}.")
    rows = np.flatnonzero(~np.isnan(series))
    count = len(rows)
    if not count:
        return TStatistic(math.nan, math.nan)
    overlap = (np.searchsorted(rows, rows + horizon) - np.arange(count)).mean()
    degrees_of_freedom = int(min(0.4 * count ** (2 / 3), count / (2 * overlap)))
    if degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
        return TStatistic(math.nan, math.nan)

    values = series[rows]
    mean = values.mean()
    coefficients = (_build_cosine_basis(count, degrees_of_freedom) * values).sum(axis=1)
    standard_error = max(math.sqrt(np.square(coefficients).mean() / count), MIN_DEVIATION)
    tail = max(float(stdtr(degrees_of_freedom, -abs(mean) / standard_error)), _MIN_TAIL_PROBABILITY)
    return TStatistic(math.copysign(ndtri(tail), mean), 2 * tail)


@lru_cache(maxsize=32)
def _build_cosine_basis(length: int, frequency_count: int) -> Floats:
    """Return the orthonormal type II cosines above frequency zero, shape (frequency_count, length)."""
    angles = np.outer(np.arange(1, frequency_count + 1), (np.arange(length) + 0.5) * (np.pi / length))
    return math.sqrt(2 / length) * np.cos(angles)


def compute_q_values(p_values: Floats) -> Floats:
    """Return the Benjamini-Hochberg q-values of `p_values`, shape (test,).

    A NaN p-value gets a NaN q-value, but still counts towards the number of tests.
    """
    valid_count = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:valid_count]  # NaN sorts last
    adjusted = p_values[order] * len(p_values) / np.arange(1, valid_count + 1)
    q_values = np.full(len(p_values), np.nan)
    q_values[order] = np.minimum.accumulate(adjusted[::-1])[::-1]
    return q_values.clip(max=1)
