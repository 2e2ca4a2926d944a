"""Means that skip missing values."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from factorzoo._utils.arrays import Floats, Ints

MIN_DEVIATION = 1e-14
"""A standard deviation up to this size is rounding error: the series is constant."""


def compute_mean(series: NDArray[Any]) -> float:
    """Return the mean of the values that are not NaN, or NaN (without a warning) if there are none."""
    values = series[~np.isnan(series)]
    return float(values.sum() / len(values)) if len(values) else math.nan


def compute_period_means(series: Floats, period_starts: Ints) -> Floats:
    """Return the mean of `series`, shape (date,), in each period, or NaN for a period without values.

    `period_starts`, shape (period,), holds the strictly increasing index of each period's first date.
    """
    has_value = ~np.isnan(series)
    counts = np.add.reduceat(has_value, period_starts, dtype=np.int64)
    sums = np.add.reduceat(np.where(has_value, series, 0), period_starts)
    return np.asarray(sums / np.where(counts, counts, np.nan))
