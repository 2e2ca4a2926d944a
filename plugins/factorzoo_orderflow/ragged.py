"""A ragged array that holds one sequence per stock, and its per-stock statistics."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

import factorzoo as fz

type Statistics = dict[str, fz.Floats]
"""Arrays of shape (stock,), by the name of the statistic."""

FASTMATH_SUMS = {"reassoc", "contract"}
"""Numba flags that let a kernel reorder and so vectorize its sums, while NaN still propagates."""

_MIN_RELATIVE_DEVIATION = 1e-9  # a standard deviation up to this fraction of the mean is rounding error
_FILTER_BLOCK_SIZE = 128  # below 256, so that a block's selected values can be counted in one byte


class RaggedArray:
    """Concatenated sequences: that of stock i is ``values[offsets[i]:offsets[i + 1]]``."""

    def __init__(self, values: NDArray[Any], offsets: fz.Ints) -> None:
        self.values = fz.read_only(values)
        self.offsets = fz.read_only(offsets)
        self.lengths: fz.Ints = self.offsets[1:] - self.offsets[:-1]
        self.max_length = int(self.lengths.max(initial=0))

    @classmethod
    def from_rows(cls, table: fz.Floats) -> RaggedArray:
        """Return the rows of the 2-D `table` as sequences of equal length."""
        return cls(table.ravel(), np.arange(len(table) + 1) * table.shape[1])

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self.values[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def select_values(self, mask: fz.Bools) -> RaggedArray:
        """Return the values where `mask` is true, in their original order."""
        # The kernel can write one element past the last selected value.
        values = np.empty(len(self.values) + 1, self.values.dtype)
        offsets = np.zeros_like(self.offsets)
        _select_values(self.values, self.offsets, fz.read_only(mask.view(np.uint8)), values, offsets)
        return RaggedArray(values[: offsets[-1]], offsets)

    def compute_mean_terms(self) -> fz.Floats:
        """Return each mean as two terms, shape (stock, 2): the first value, and the mean difference from it.

        Subtracting them in that order makes a constant sequence exactly zero, whatever its magnitude.
        """
        mean_terms = np.zeros((len(self), 2))
        _write_mean_terms(self.values, self.offsets, mean_terms)
        return mean_terms

    def compute_moments(self) -> Statistics:
        """Return each stock's population ``mean``, ``std``, ``skew`` and excess ``kurt``."""
        moments = np.full((4, len(self)), np.nan)
        _write_moments(self.values, self.offsets, moments)
        return dict(zip(("mean", "std", "skew", "kurt"), moments, strict=True))


def compute_offsets(lengths: fz.Ints) -> fz.Ints:
    """Return the start index of each sequence of `lengths`, followed by the total length."""
    return np.concatenate([[0], np.cumsum(lengths)])


@njit(cache=True, nogil=True)
def _select_values(
    values: NDArray[Any], offsets: fz.Ints, mask: NDArray[np.uint8], out: NDArray[Any], out_offsets: fz.Ints
) -> None:
    """Copy the `values` whose `mask` is 1 to the start of `out`, and write their `out_offsets`."""
    total_count = 0
    for stock in range(len(offsets) - 1):
        for start in range(offsets[stock], offsets[stock + 1], _FILTER_BLOCK_SIZE):
            stop = min(start + _FILTER_BLOCK_SIZE, offsets[stock + 1])
            block, block_mask, destination = values[start:stop], mask[start:stop], out[total_count:]
            selected_count = np.uint8(0)
            for row in range(len(block_mask)):
                selected_count = np.uint8(selected_count + block_mask[row])
            if selected_count == len(block):  # a time window selects all or none of nearly every block
                for row in range(len(block)):
                    destination[row] = block[row]
            elif selected_count > 0:
                # Branch-free: a value that is not selected is overwritten by the next one.
                write_index = np.uint64(0)
                for row in range(len(block)):
                    destination[write_index] = block[row]
                    write_index += block_mask[row]
            total_count += int(selected_count)
        out_offsets[stock + 1] = total_count


@njit(cache=True, nogil=True, fastmath=FASTMATH_SUMS, error_model="numpy")
def _write_mean_terms(values: NDArray[Any], offsets: fz.Ints, out: fz.Floats) -> None:
    for stock in range(len(out)):
        sequence = values[offsets[stock] : offsets[stock + 1]]
        difference_sum = 0.0
        for row in range(len(sequence)):
            difference_sum += sequence[row] - sequence[0]
        if len(sequence) > 0:
            out[stock, 0] = sequence[0]
            out[stock, 1] = difference_sum / len(sequence)


@njit(cache=True, nogil=True, fastmath=FASTMATH_SUMS, error_model="numpy")
def _write_moments(values: fz.Floats, offsets: fz.Ints, out: fz.Floats) -> None:
    """Write the four moments into `out`, shape (4, stock). A constant sequence gets only the first two."""
    for stock in range(len(offsets) - 1):
        sequence = values[offsets[stock] : offsets[stock + 1]]
        count = len(sequence)
        total = square_sum = cube_sum = fourth_power_sum = 0.0
        for row in range(count):
            total += sequence[row]
        mean = total / count
        for row in range(count):
            deviation = sequence[row] - mean
            square = deviation * deviation
            square_sum = square_sum + square
            cube_sum = cube_sum + square * deviation
            fourth_power_sum = fourth_power_sum + square * square
        variance = square_sum / count
        std = math.sqrt(variance)
        out[0, stock] = mean
        if std <= _MIN_RELATIVE_DEVIATION * abs(mean):
            out[1, stock] = 0.0
        else:
            out[1, stock] = std
            out[2, stock] = cube_sum / count / (variance * std)
            out[3, stock] = fourth_power_sum / count / (variance * variance) - 3
