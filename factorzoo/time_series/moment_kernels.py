"""Numba kernels for the moving deviation and the moving slope.

Rows are split into blocks of one window, so that any window is a suffix of one block plus a prefix of the
next. Nothing is subtracted, so a value leaves no rounding error behind when it leaves the window.
"""

import numpy as np
from numba import njit

from factorzoo._utils.arrays import Bools, Floats

# The sums kept for each column. y is the value; x is the regressor, or y itself for a deviation.
_COUNT, _Y, _X, _XX, _XY = range(5)
_TERM_COUNT = 5
_RELATIVE_NOISE = 1e-13  # a variance below this fraction of the mean square is rounding error
_ABSOLUTE_NOISE = 1e-24  # the square of a return that is only the rounding of adjusted prices
_BLOCK_COLUMNS = 256  # columns per pass, so that the sums stay in the CPU cache


def allocate_sums(window: int) -> Floats:
    """Return one thread's scratch space for `write_block`."""
    return np.empty((window + 1, _TERM_COUNT, _BLOCK_COLUMNS))


@njit(cache=True, nogil=True, error_model="numpy")
def write_block(
    values: Floats,
    mask: Bools,
    regressor: Floats,
    is_slope: bool,
    min_count: int,
    start: int,
    sums: Floats,
    out: Floats,
) -> None:
    """Write the block of one window's rows that begins at row `start`.

    ``sums[n]`` sums the previous block from its row n on. ``sums[0]`` sums this block up to the current row.
    """
    window, prefix = len(sums) - 1, sums[0]
    for left in range(0, values.shape[1], _BLOCK_COLUMNS):
        columns = slice(left, left + _BLOCK_COLUMNS)
        sums[window] = 0
        for offset in range(window - 1, 0, -1):
            row = start - window + offset
            if row < 0:
                sums[offset] = 0
            else:
                current, included = values[row, columns], mask[row, columns]
                _add_row(current, included, regressor[row], is_slope, sums[offset + 1], sums[offset])
        prefix[:] = 0
        for row in range(start, min(start + window, len(values))):
            current, included, result = values[row, columns], mask[row, columns], out[row, columns]
            _add_row(current, included, regressor[row], is_slope, prefix, prefix)
            suffix = sums[row - start + 1]
            for column in range(len(current)):
                count = prefix[_COUNT, column] + suffix[_COUNT, column]
                weight = 1 / count
                mean_y = (prefix[_Y, column] + suffix[_Y, column]) * weight
                mean_x = (prefix[_X, column] + suffix[_X, column]) * weight
                mean_xx = (prefix[_XX, column] + suffix[_XX, column]) * weight
                mean_xy = (prefix[_XY, column] + suffix[_XY, column]) * weight
                variance = mean_xx - mean_x * mean_x
                has_variation = variance > _RELATIVE_NOISE * mean_xx + _ABSOLUTE_NOISE
                if is_slope:
                    value = (mean_xy - mean_x * mean_y) / variance if has_variation else np.nan
                else:
                    value = np.sqrt(variance if has_variation else 0.0)
                is_known = included[column] & (abs(current[column]) < np.inf) & (count >= min_count)
                result[column] = value if is_known else np.nan


@njit(nogil=True)
def _add_row(
    values: Floats, included: Bools, regressor: float, is_slope: bool, sums: Floats, out: Floats
) -> None:
    """Write `sums` plus one row's terms into `out`."""
    for term in range(_TERM_COUNT):
        before, after = sums[term], out[term]
        for column in range(len(values)):
            y = values[column]
            x = regressor if is_slope else y
            if term == _COUNT:
                amount = 1.0
            elif term == _Y:
                amount = y
            elif term == _X:
                amount = x
            else:
                amount = x * (x if term == _XX else y)
            after[column] = before[column] + (amount if included[column] & (abs(y) < np.inf) else 0.0)
