"""Stateful operators, for computing a long history in chunks of rows that fit in the CPU cache.

Call `update` on consecutive chunks, each a C-contiguous float64 array of `column_count` columns. NaN means
that the column has no observation in that row: the result is NaN there, and the state does not change. So
a window counts a stock's own traded bars, and skips its suspensions.
"""

import numpy as np

from factorzoo._utils.arrays import Floats

_CACHE_LINE_BYTES = 64


def allocate_aligned(row_count: int, column_count: int, fill_value: float = np.nan) -> Floats:
    """Return a filled array that starts on a cache line. A vector load that spans two lines costs double."""
    item_size = np.dtype(np.float64).itemsize
    cell_count = row_count * column_count
    buffer = np.full(cell_count + _CACHE_LINE_BYTES // item_size, fill_value, np.float64)
    bytes_to_next_line = -buffer.ctypes.data % _CACHE_LINE_BYTES
    start = bytes_to_next_line // item_size
    return buffer[start : start + cell_count].reshape(row_count, column_count)


class StreamingMean:
    """The mean of each column's last `window` observations; NaN until there are that many."""

    def __init__(self, window: int, column_count: int) -> None:
        from factorzoo.time_series.kernels import update_mean

        self._kernel = update_mean
        self._ring = allocate_aligned(window, column_count)
        self._slots = np.zeros(column_count, np.uint32)

    def update(self, values: Floats, out: Floats) -> None:
        """Write the means for the next rows, `values`, into the first rows of `out`."""
        self._kernel(values, self._ring, self._slots, out)


class StreamingMeanDeviation:
    """As `StreamingMean`, together with the sum of the window's absolute deviations from that mean."""

    def __init__(self, window: int, column_count: int) -> None:
        from factorzoo.time_series.kernels import update_mean_deviation

        self._kernel = update_mean_deviation
        self._ring = allocate_aligned(window, column_count)
        self._slots = np.zeros(column_count, np.uint32)

    def update(self, values: Floats, means: Floats, deviation_sums: Floats) -> None:
        """Write the results for the next rows, `values`, into the first rows of the other two arrays."""
        self._kernel(values, self._ring, self._slots, means, deviation_sums)


class StreamingExponentialMean:
    """The recursion ``y = y' + alpha * (x - y')``, started at each column's first observation."""

    def __init__(self, alpha: float, column_count: int) -> None:
        from factorzoo.time_series.kernels import update_exponential_mean

        self._kernel = update_exponential_mean
        self._alpha = float(alpha)
        self._latest = allocate_aligned(1, column_count)[0]

    def update(self, values: Floats, out: Floats) -> None:
        """Write the means for the next rows, `values`, into the first rows of `out`."""
        self._kernel(values, self._alpha, self._latest, out)
