"""Each stock's quantiles and largest values, by quickselect instead of sorting."""

import math
from fractions import Fraction

import numpy as np
from numba import njit

import factorzoo as fz
from factorzoo_orderflow.ragged import FASTMATH_SUMS, RaggedArray

_PIVOT_CANDIDATE_COUNT = 15
_MIN_CANDIDATE_STRIDE = 9  # in a shorter array, ranking the candidates costs more than a good pivot saves


def mark_above_quantile(sequences: RaggedArray, quantile: Fraction) -> fz.Bools:
    """Return whether each integer is above its stock's `quantile`. Negative values are ignored as missing."""
    is_above = np.zeros(len(sequences.values), bool)
    scratch = np.empty(sequences.max_length, np.int64)
    _mark_above_quantile(
        sequences.values, sequences.offsets, quantile.numerator, quantile.denominator, scratch, is_above
    )
    return is_above


def compute_top_fractions(magnitudes: RaggedArray, fraction: Fraction) -> fz.Floats:
    """Return the sum of each stock's largest `magnitudes`, divided by the sum of all of them.

    The number of largest values is `fraction` of the sequence length, rounded up. No value may be negative.
    """
    top_counts = np.array([math.ceil(length * fraction) for length in magnitudes.lengths.tolist()], np.int64)
    top_fractions = np.full(len(magnitudes), np.nan)
    scratch = np.empty(magnitudes.max_length)
    _write_top_fractions(
        magnitudes.values, magnitudes.offsets, top_counts, scratch, scratch.view(np.int64), top_fractions
    )
    return top_fractions


@njit(cache=True, nogil=True)
def _mark_above_quantile(
    values: fz.Ints, offsets: fz.Ints, numerator: int, denominator: int, scratch: fz.Ints, out: fz.Bools
) -> None:
    for stock in range(len(offsets) - 1):
        sequence = values[offsets[stock] : offsets[stock + 1]]
        is_above = out[offsets[stock] :]
        missing_count = 0
        for row in range(len(sequence)):
            scratch[row] = sequence[row]
            missing_count += sequence[row] < 0
        valid_count = len(sequence) - missing_count
        if valid_count > 0:
            # Missing values sort first. The rank is rounded down, because a quantile interpolated between
            # two values splits the sequence exactly as the lower value does.
            rank = missing_count + (valid_count - 1) * numerator // denominator
            threshold = _select_rank(scratch[: len(sequence)], rank)
            for row in range(len(sequence)):
                is_above[row] = sequence[row] > threshold


@njit(cache=True, nogil=True, fastmath=FASTMATH_SUMS, error_model="numpy")
def _write_top_fractions(
    values: fz.Floats,
    offsets: fz.Ints,
    top_counts: fz.Ints,
    scratch: fz.Floats,
    scratch_bits: fz.Ints,
    out: fz.Floats,
) -> None:
    """Write each stock's fraction into `out`. `scratch_bits` is the memory of `scratch`, viewed as int64."""
    for stock in range(len(out)):
        sequence = values[offsets[stock] : offsets[stock + 1]]
        if len(sequence) == 0:
            continue
        for row in range(len(sequence)):
            scratch[row] = sequence[row]
        # Non-negative floats sort as their bit patterns do, so the integer quickselect applies. Storing
        # its result through one view and loading it through the other converts it back to a float.
        scratch_bits[0] = _select_rank(scratch_bits[: len(sequence)], len(sequence) - top_counts[stock])
        threshold = scratch[0]
        excess = total = 0.0
        for row in range(len(sequence)):
            excess = excess + max(sequence[row] - threshold, 0.0)
            total = total + sequence[row]
        # Each top value is the threshold plus its excess, which also holds for ties at the threshold.
        out[stock] = (excess + top_counts[stock] * threshold) / total


@njit(cache=True, nogil=True)
def _select_rank(values: fz.Ints, rank: int) -> int:
    """Return the value that sorting would put at index `rank`. Overwrites `values`."""
    size = len(values)
    while True:
        pivot = _choose_pivot(values, size, rank)
        less_count = equal_count = 0
        for row in range(size):
            less_count += values[row] < pivot
            equal_count += values[row] == pivot
        if less_count <= rank < less_count + equal_count:
            return int(pivot)
        # Move the side of the pivot that contains `rank` to the front. Both loops are branch-free: a value
        # of the other side is overwritten by the next one.
        write_index = np.uint64(0)
        if rank < less_count:
            for row in range(size):
                value = values[row]
                values[write_index] = value
                write_index += np.uint64(value < pivot)
            size = less_count
        else:
            for row in range(size):
                value = values[row]
                values[write_index] = value
                write_index += np.uint64(value > pivot)
            size -= less_count + equal_count
            rank -= less_count + equal_count


@njit(cache=True, nogil=True)
def _choose_pivot(values: fz.Ints, size: int, rank: int) -> int:
    """Return one of ``values[:size]`` that is probably close to `rank`, from evenly spaced candidates."""
    stride = size // _PIVOT_CANDIDATE_COUNT
    if stride >= _MIN_CANDIDATE_STRIDE:
        # One candidate towards the median, so that `rank` probably falls on the pivot's shorter side.
        bias = 1 if 2 * rank < size else -1
        target_rank = min(max(_PIVOT_CANDIDATE_COUNT * rank // size + bias, 0), _PIVOT_CANDIDATE_COUNT - 1)
        for candidate in range(_PIVOT_CANDIDATE_COUNT):
            candidate_rank = 0
            for other in range(_PIVOT_CANDIDATE_COUNT):  # ties are broken by index
                candidate_rank += (values[other * stride], other) < (values[candidate * stride], candidate)
            if candidate_rank == target_rank:
                return int(values[candidate * stride])
    return int(values[size // 2])
