"""Numba kernels for the cross-sectional operators.

A loop loads a cell before it selects on it, so that the compiler can vectorize the selection.
``abs(x) < np.inf`` tests that x is finite. An unsigned index spares Numba's check for a negative one.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from factorzoo._utils.arrays import Floats, Ints

DoubledRanks = NDArray[np.int32]
"""Twice each value's average rank, less one, so that ties stay integers; 0 for no value."""
RELATIVE_NOISE = 1e-12  # variation below this fraction of the values' magnitude is rounding error

_kernel = njit(cache=True, nogil=True, error_model="numpy")
_reduction_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})


@_kernel
def write_sort_keys(values: Floats, column_mask: int, keys: Floats, key_bits: Ints) -> None:
    """Write each value into `keys`, with its column in the bits of `column_mask`. `key_bits` views `keys`."""
    for row in range(len(values)):
        for column in range(values.shape[1]):
            value = values[row, column]
            # Zero moves out of the subnormal range, which some CPU modes flush. A missing value sorts last.
            magnitude = min(max(abs(value), 1e-300), 1e300)
            keys[row, column] = (-magnitude if value < 0 else magnitude) if abs(value) < np.inf else 1e308
        for column in range(values.shape[1]):
            key_bits[row, column] = (key_bits[row, column] & ~column_mask) | column


@_kernel
def write_doubled_ranks(values: Floats, column_mask: int, sorted_keys: Ints, out: DoubledRanks) -> None:
    """Write each column's doubled rank, given the sorted keys of `write_sort_keys`."""
    for row in range(len(values)):
        row_values, keys, ranks, count = values[row], sorted_keys[row], out[row], 0
        for column in range(len(row_values)):
            count += abs(row_values[column]) < np.inf
            ranks[column] = 0
        start = 0
        for stop in range(1, count + 1):
            key = keys[np.uint64(stop - 1)]
            ranks[np.uint64(key & column_mask)] = 2 * stop - 1
            # A run continues while the next key differs only in its column bits.
            if stop < count and (key ^ keys[np.uint64(stop)]) & ~column_mask == 0:
                continue
            if stop > start + 1:
                # int() avoids a second compilation for the literal 0.
                _resolve_ties(row_values, column_mask, keys, int(start), stop, ranks)
            start = stop
        minimum, maximum = row_values[keys[0] & column_mask], row_values[keys[count - 1] & column_mask]
        if count and maximum - minimum <= RELATIVE_NOISE * abs(minimum):
            for index in range(count):
                ranks[keys[index] & column_mask] = count


@_kernel
def _resolve_ties(
    values: Floats, column_mask: int, keys: Ints, start: int, stop: int, ranks: DoubledRanks
) -> None:
    """Sort and rank ``keys[start:stop]``, whose values are equal or differ only in the overwritten bits."""
    for index in range(start + 1, stop):
        while index > start and values[keys[index] & column_mask] < values[keys[index - 1] & column_mask]:
            keys[index], keys[index - 1] = keys[index - 1], keys[index]
            index -= 1
    for end in range(start + 1, stop + 1):
        if end == stop or values[keys[end] & column_mask] != values[keys[start] & column_mask]:
            for index in range(start, end):
                ranks[keys[index] & column_mask] = start + end
            start = end


@_kernel
def normalize_ranks(ranks: DoubledRanks, out: Floats) -> None:
    for row in range(len(ranks)):
        count = 0
        for column in range(ranks.shape[1]):
            count += ranks[row, column] > 0
        for column in range(ranks.shape[1]):
            fraction = ranks[row, column] / (2 * count)
            out[row, column] = fraction if fraction > 0 else np.nan


@_kernel
def restrict_ranks(ranks: DoubledRanks, other_ranks: DoubledRanks, out: DoubledRanks) -> None:
    """Rank again by counting sort. Doubled ranks differ by 2 or more, so half of one is its bucket."""
    buckets = np.empty(ranks.shape[1] + 1, np.int32)
    for row in range(len(ranks)):
        left, right, result = ranks[row], other_ranks[row], out[row]
        for bucket in range(len(buckets)):
            buckets[bucket] = 0
        for column in range(len(left)):
            bucket = (left[column] + 1) >> 1
            result[column] = bucket if right[column] else 0
        for column in range(len(left)):
            buckets[np.uint32(result[column])] += 1
        # Replace each bucket's count with its new doubled rank. Bucket 0 holds the dropped stocks.
        buckets[0] = count_below = 0
        for bucket in range(len(buckets)):
            count = buckets[bucket]
            buckets[bucket] = 2 * count_below + count
            count_below += count
        for column in range(len(left)):
            result[column] = buckets[np.uint32(result[column])]


@_reduction_kernel
def spearman(ranks: DoubledRanks, other_ranks: DoubledRanks, out: Floats) -> None:
    left_buffer, right_buffer = (
        np.empty((1, ranks.shape[1]), np.int32),
        np.empty((1, ranks.shape[1]), np.int32),
    )
    for row in range(len(ranks)):
        left, right = ranks[row], other_ranks[row]
        count = left_count = right_count = 0
        for column in range(len(left)):
            count += (left[column] > 0) & (right[column] > 0)
            left_count += left[column] > 0
            right_count += right[column] > 0
        if left_count > count:
            restrict_ranks(ranks[row : row + 1], other_ranks[row : row + 1], left_buffer)
            left = left_buffer[0]
        if right_count > count:
            restrict_ranks(other_ranks[row : row + 1], ranks[row : row + 1], right_buffer)
            right = right_buffer[0]
        sum_xx = sum_yy = sum_xy = 0.0
        for column in range(len(left)):
            x, y = float(left[column]), float(right[column])
            sum_xx, sum_yy, sum_xy = sum_xx + x * x, sum_yy + y * y, sum_xy + x * y
        centering = float(count) ** 3  # count x mean squared, and the mean doubled rank equals the count
        if min(sum_xx, sum_yy) > centering * (1 + RELATIVE_NOISE):
            out[row] = (sum_xy - centering) / np.sqrt((sum_xx - centering) * (sum_yy - centering))
        else:
            out[row] = np.nan


@_reduction_kernel
def pearson(values: Floats, other_values: Floats, out: Floats) -> None:
    for row in range(len(values)):
        left, right = values[row], other_values[row]
        count = mean_x = mean_y = sum_xx = sum_yy = sum_xy = 0.0
        for column in range(len(left)):
            x, y = left[column], right[column]
            has_both = (abs(x) < np.inf) & (abs(y) < np.inf)
            count += 1.0 if has_both else 0.0
            mean_x += x if has_both else 0.0
            mean_y += y if has_both else 0.0
        mean_x, mean_y = mean_x / count, mean_y / count
        for column in range(len(left)):
            x, y = left[column] - mean_x, right[column] - mean_y
            has_both = (abs(x) < np.inf) & (abs(y) < np.inf)
            x, y = x if has_both else 0.0, y if has_both else 0.0
            sum_xx, sum_yy, sum_xy = sum_xx + x * x, sum_yy + y * y, sum_xy + x * y
        x_varies = count * (RELATIVE_NOISE * mean_x) ** 2 < sum_xx < np.inf
        y_varies = count * (RELATIVE_NOISE * mean_y) ** 2 < sum_yy < np.inf
        out[row] = sum_xy / np.sqrt(sum_xx) / np.sqrt(sum_yy) if x_varies and y_varies else np.nan


@_reduction_kernel
def zscore(values: Floats, out: Floats) -> None:
    for row in range(len(values)):
        x = values[row]
        count = total = sum_of_squares = 0.0
        for column in range(len(x)):
            count += 1.0 if abs(x[column]) < np.inf else 0.0
            total += x[column] if abs(x[column]) < np.inf else 0.0
        mean = total / count
        for column in range(len(x)):
            sum_of_squares += (x[column] - mean) ** 2 if abs(x[column]) < np.inf else 0.0
        deviation = np.sqrt(sum_of_squares / count)
        scale = 1 / deviation if RELATIVE_NOISE * abs(mean) < deviation < np.inf else np.nan
        for column in range(len(x)):
            out[row, column] = (x[column] - mean) * scale if abs(x[column]) < np.inf else np.nan


@_reduction_kernel
def neutralize(variables: Floats, group_indices: Ints, group_count: int, out: Floats) -> None:
    """Write the residuals, by Gram-Schmidt on variables that are first demeaned within groups.

    `variables` is date x variable x asset, with the factor as the last variable, and is overwritten.
    """
    asset_count = out.shape[1]
    # Bucket 0 collects the stocks that lack an input; group g is bucket g + 1.
    sizes, sums, buckets = (
        np.empty(group_count + 1),
        np.empty(group_count + 1),
        np.empty(asset_count, np.uint32),
    )
    for row in range(len(variables)):
        table, has_residual = variables[row], False
        for bucket in range(group_count + 1):
            sizes[bucket] = 0
        for column in range(asset_count):
            is_complete = group_indices[row, column] >= 0
            for variable in range(len(table)):
                is_complete &= abs(table[variable, column]) < np.inf
            buckets[column] = group_indices[row, column] + 1 if is_complete else 0
            sizes[buckets[column]] += 1
        for variable in range(len(table)):
            x, squares_before, squares_after = table[variable], 0.0, 0.0
            for bucket in range(group_count + 1):
                sums[bucket] = 0
            for column in range(asset_count):
                x[column] = x[column] if buckets[column] else 0.0
                sums[buckets[column]] += x[column]
                squares_before += x[column] ** 2
            for column in range(asset_count):
                x[column] -= sums[buckets[column]] / sizes[buckets[column]]
            for earlier in range(variable):
                projection = 0.0
                for column in range(asset_count):
                    projection += x[column] * table[earlier, column]
                for column in range(asset_count):
                    x[column] -= projection * table[earlier, column]
            for column in range(asset_count):
                squares_after += x[column] ** 2
            has_residual = squares_after > (100 * RELATIVE_NOISE) ** 2 * squares_before
            if variable < len(table) - 1:
                scale = 1 / np.sqrt(squares_after) if has_residual else 0.0
                for column in range(asset_count):
                    x[column] *= scale
        for column in range(asset_count):
            is_defined = has_residual and buckets[column] > 0 and sizes[buckets[column]] > 1
            out[row, column] = table[len(table) - 1, column] if is_defined else np.nan
