"""Numba kernels for filling and for moving means.

Inner loops run across the columns of one row, so that they vectorize. ``x == x`` tests that x is not NaN,
and adding ``0.0 * x`` propagates a NaN without a branch. A window is a ring buffer (window x column) that
is summed again for every row, so a value leaves no rounding error behind when it leaves the window.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from factorzoo._utils.arrays import Bools, Floats

type RingSlots = NDArray[np.uint32]
"""Per column: the ring buffer's row that receives the next observation."""

_BLOCK_COLUMNS = 256  # columns per pass, so that the ring buffer stays in the CPU cache

_kernel = njit(cache=True, nogil=True, error_model="numpy")


@_kernel
def fill_forward(values: Floats, out: Floats) -> None:
    for row in range(len(values)):
        current, previous, filled = values[row], out[max(row - 1, 0)], out[row]
        for column in range(len(current)):
            value, earlier = current[column], previous[column]
            filled[column] = value if value == value or row == 0 else earlier


@_kernel
def write_moving_mean(
    values: Floats, mask: Bools, window: int, min_count: int, start: int, stop: int, out: Floats
) -> None:
    """Write rows `start` to `stop` of the mean over the last `window` rows. A missing cell adds 0."""
    first_row = max(start - window + 1, 0)
    for left in range(0, values.shape[1], _BLOCK_COLUMNS):
        right = min(left + _BLOCK_COLUMNS, values.shape[1])
        ring, ring_counts = np.zeros((window, right - left)), np.zeros((window, right - left))
        totals, counts = np.empty(right - left), np.zeros(right - left)
        for row in range(first_row, stop):
            slot = row % window
            current, included = values[row, left:right], mask[row, left:right]
            for column in range(len(current)):
                value = current[column]
                is_known = included[column] & (value == value)
                ring[slot, column] = value if is_known else 0.0
                totals[column] = 0.0
                count = 1.0 if is_known else 0.0
                counts[column] += count - ring_counts[slot, column]
                ring_counts[slot, column] = count
            if row >= start:
                _add_ring_rows(ring, (slot + 1) % window, totals)
                means = out[row, left:right]
                for column in range(len(means)):
                    mean = totals[column] / counts[column]
                    means[column] = mean if counts[column] >= min_count else np.nan


@_kernel
def update_mean(values: Floats, ring: Floats, slots: RingSlots, out: Floats) -> None:
    for row in range(len(values)):
        _push_and_average(values[row], ring, slots, out[row])


@_kernel
def update_mean_deviation(
    values: Floats, ring: Floats, slots: RingSlots, all_means: Floats, all_deviation_sums: Floats
) -> None:
    window = len(ring)
    for row in range(len(values)):
        means, deviations = all_means[row], all_deviation_sums[row]
        _push_and_average(values[row], ring, slots, means)
        for column in range(len(slots)):
            deviations[column] = abs(ring[0, column] - means[column]) if window % 2 else 0.0
        for slot in range(window % 2, window, 2):
            for column in range(len(slots)):
                mean = means[column]
                deviations[column] += abs(ring[slot, column] - mean) + abs(ring[slot + 1, column] - mean)


@_kernel
def update_exponential_mean(values: Floats, alpha: float, latest: Floats, out: Floats) -> None:
    for row in range(len(values)):
        for column in range(len(latest)):
            value, previous = values[row, column], latest[column]
            mean = previous + (value - previous) * alpha if previous == previous else value
            out[row, column] = mean
            latest[column] = mean if value == value else previous


@njit(nogil=True, error_model="numpy")
def _push_and_average(values: Floats, ring: Floats, slots: RingSlots, means: Floats) -> None:
    """Push each column's value, unless it is NaN, and write the mean of the column's ring."""
    window = len(ring)
    for column in range(len(slots)):
        value, slot = values[column], slots[column]
        if value == value:
            ring[slot, column] = value
            slots[column] = slot + 1 if slot + 1 < window else 0
    for column in range(len(slots)):
        means[column] = 0.0 * values[column]
    _add_ring_rows(ring, 0, means)
    for column in range(len(slots)):
        means[column] /= window


@njit(nogil=True, inline="always")
def _add_ring_rows(ring: Floats, first_slot: int, totals: Floats) -> None:
    """Add every row of `ring` to `totals`, starting at `first_slot`. Two rows per pass halve the stores."""
    window = len(ring)
    if window % 2:
        for column in range(len(totals)):
            totals[column] += ring[first_slot, column]
    for offset in range(window % 2, window, 2):
        slot, next_slot = (first_slot + offset) % window, (first_slot + offset + 1) % window
        for column in range(len(totals)):
            totals[column] += ring[slot, column] + ring[next_slot, column]
