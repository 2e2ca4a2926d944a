"""Operators along time (时序算子), shared by the engine, factors and evaluation.

Each takes a date x asset array and works on each column alone. No value depends on a later row, except
through a negative `shift`. Importing this package does not load Numba.
"""

from factorzoo.time_series.operators import fill_forward, moving_mean, moving_slope, moving_std, shift
from factorzoo.time_series.packing import RowPacker
from factorzoo.time_series.streaming import (
    StreamingExponentialMean,
    StreamingMean,
    StreamingMeanDeviation,
    allocate_aligned,
)

__all__ = [
    "RowPacker",
    "StreamingExponentialMean",
    "StreamingMean",
    "StreamingMeanDeviation",
    "allocate_aligned",
    "fill_forward",
    "moving_mean",
    "moving_slope",
    "moving_std",
    "shift",
]
