"""Compiled loops over a universe's stocks. Arrays have the shape (date, slot): see `PackedUniverse`.

Indices are cast to `np.uint32` so that Numba omits its check for negative indices. The inner loops load
their operands first and select with conditional expressions, which lets LLVM vectorize them.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

import factorzoo as fz
from factorzoo.cross_section import DoubledRanks

type AssetIndices = NDArray[np.int32]
"""The market column of the stock in each slot, or -1 in the unused slots at the end of a row."""
type Groups = NDArray[np.uint8]
"""Group numbers from 1, which has the lowest values, or 0 for no group."""

ALL_GROUPS = 0
"""The group number that selects every eligible stock, with or without a factor value."""

# The stocks of an industry, by the side of the portfolio that they are on.
NEUTRAL_SIDE, LONG_SIDE, SHORT_SIDE = range(3)
_SIDE_COUNT = 3
_MOMENT_COUNT = 5
INDUSTRY_SUM_COUNT = _MOMENT_COUNT + 2 * _SIDE_COUNT

_GROUP_BITS = 8  # the width of `Groups`

_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})


@_kernel
def pack_values(asset_indices: AssetIndices, values: fz.Floats, out: fz.Floats) -> None:
    """Gather `values`, shape (date, asset), into `out`, with NaN in the unused slots."""
    for row in range(len(asset_indices)):
        for slot in range(asset_indices.shape[1]):
            asset = asset_indices[row, slot]
            out[row, slot] = values[row, np.uint32(asset)] if asset >= 0 else np.nan


@_kernel
def mark_group_members(
    asset_indices: AssetIndices, groups: Groups, group: int, rows: fz.Ints, out: fz.Bools
) -> None:
    """Set `out`, shape (len(rows), asset), to true for the stocks that are in `group` on each of `rows`."""
    for index, row in enumerate(rows):
        for slot in range(asset_indices.shape[1]):
            asset = asset_indices[row, slot]
            if asset >= 0:
                out[index, np.uint32(asset)] = (group == ALL_GROUPS) | (groups[row, slot] == group)


@_kernel
def assign_groups(ranks: DoubledRanks, groups: Groups, sizes: fz.Ints) -> None:
    """Write each stock's group to `groups`, and count the groups into `sizes`, shape (date, 1 + group).

    Column 0 of `sizes` counts the slots without a value. The groups equal those of `pandas.qcut` wherever
    it succeeds. Equal values always share a group, and the extreme values are always in the end groups.
    """
    slot_count, group_count = ranks.shape[1], sizes.shape[1] - 1
    # Distinct doubled ranks differ by at least 2, so (rank + 1) // 2 gives each its own bucket. Bucket 0
    # holds the slots without a value.
    tie_counts = np.empty(slot_count + 1, np.int32)
    bucket_groups = np.empty(slot_count + 1, np.uint8)
    for row in range(len(ranks)):
        for bucket in range(len(tie_counts)):
            tie_counts[bucket] = 0
        for slot in range(slot_count):
            tie_counts[np.uint32((ranks[row, slot] + 1) >> 1)] += 1
        value_count, distinct_count = slot_count - tie_counts[0], 0
        for bucket in range(1, value_count + 1):
            distinct_count += tie_counts[bucket] > 0
        bucket_groups[0] = 0
        sizes[row, 0] = tie_counts[0]

        # A tie covers the sorted indices from `first` to `last`. Group g ends at g * max_index / group_count.
        max_index = value_count - 1
        first, distinct_index, quantile = 0, 0, 1
        for bucket in range(1, value_count + 1):
            if not tie_counts[bucket]:
                continue
            last = first + tie_counts[bucket] - 1
            while first * group_count > quantile * max_index:
                quantile += 1
            group = quantile
            if distinct_count <= group_count:
                # Spread the few values evenly from the first group to the last, rounding half up.
                gap_count = distinct_count - 1
                group = 1 + (2 * distinct_index * (group_count - 1) + gap_count) // max(2 * gap_count, 1)
            elif last == max_index:
                group = group_count
            elif first and last * group_count >= (quantile + 1) * max_index:
                # A tie that spans a whole group takes the group of its midpoint.
                group = ((first + last) * group_count - 1) // (2 * max_index) + 1
            bucket_groups[bucket] = group
            sizes[row, group] += tie_counts[bucket]
            first = last + 1
            distinct_index += 1
        for slot in range(slot_count):
            groups[row, slot] = bucket_groups[np.uint32((ranks[row, slot] + 1) >> 1)]


@_kernel
def sum_group_returns(values: fz.Floats, groups: Groups, returns: fz.Floats, sums: fz.Floats) -> None:
    """Write the sum of each group's returns to `sums`, shape (date, 1 + group).

    Column 0 receives the return of weights proportional to the demeaned `values`, at a gross exposure of 1.
    """
    slot_count = values.shape[1]
    for row in range(len(values)):
        row_values, row_groups, row_returns = values[row], groups[row], returns[row]
        count = total = gross_exposure = weighted_return = 0.0
        for slot in range(slot_count):
            value = row_values[slot]
            count += 1.0 if row_groups[slot] else 0.0
            total += value if row_groups[slot] else 0.0
        mean = total / count
        for slot in range(slot_count):
            weight, stock_return = row_values[slot] - mean, row_returns[slot]
            weight = weight if row_groups[slot] else 0.0
            stock_return = stock_return if row_groups[slot] else 0.0
            gross_exposure += abs(weight)
            weighted_return += weight * stock_return
        sums[row, 0] = weighted_return / gross_exposure
        for group in range(1, sums.shape[1]):
            total = 0.0
            for slot in range(slot_count):
                stock_return = row_returns[slot]
                total += stock_return if row_groups[slot] == np.uint8(group) else 0.0
            sums[row, group] = total


@_kernel
def compute_persistence(
    asset_indices: AssetIndices,
    ranks: DoubledRanks,
    groups: Groups,
    earlier_rows: fz.Ints,
    first_row: int,
    asset_count: int,
    out: fz.Floats,
) -> None:
    """Compare each date from `first_row` on with its `earlier_rows`, shape (date, lag); -1 skips one.

    `out` has the shape (date, lag, 1 + group). Column 0 receives the correlation of the two dates' ranks,
    and column g the number of stocks that are in group g on both.
    """
    slot_count = asset_indices.shape[1]
    # The current rank and group share one integer, so that a single gather fetches both. The index is
    # asset + 1, which leaves entry 0 for the unused slots.
    current_by_asset = np.empty(asset_count + 1, np.int32)
    current_by_slot = np.empty(slot_count, np.int32)
    retained_groups = np.empty(slot_count, np.uint8)
    for index in range(len(out)):
        row = first_row + index
        for asset in range(len(current_by_asset)):
            current_by_asset[asset] = 0
        for slot in range(slot_count):
            rank_and_group = (ranks[row, slot] << _GROUP_BITS) | groups[row, slot]
            current_by_asset[np.uint32(asset_indices[row, slot] + 1)] = rank_and_group
        for lag in range(earlier_rows.shape[1]):
            earlier_row = earlier_rows[index, lag]
            if earlier_row < 0:
                continue
            earlier_assets = asset_indices[earlier_row]
            earlier_ranks, earlier_groups = ranks[earlier_row], groups[earlier_row]
            for slot in range(slot_count):
                current_by_slot[slot] = current_by_asset[np.uint32(earlier_assets[slot] + 1)]

            count = sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0.0
            for slot in range(slot_count):
                x, y = float(np.int32(current_by_slot[slot] >> _GROUP_BITS)), float(earlier_ranks[slot])
                has_both = x * y > 0
                x = x if has_both else 0.0
                y = y if has_both else 0.0
                count += 1.0 if has_both else 0.0
                sum_x += x
                sum_y += y
                sum_xx += x * x
                sum_yy += y * y
                sum_xy += x * y

            for slot in range(slot_count):
                earlier_group = earlier_groups[slot]
                current_group = np.uint8(current_by_slot[slot])  # the low `_GROUP_BITS` bits
                retained_groups[slot] = earlier_group if current_group == earlier_group else 0
            for group in range(1, out.shape[2]):
                retained_count = np.int32(0)  # 32-bit lanes vectorize better than Numba's default of 64
                for slot in range(slot_count):
                    retained_count = np.int32(retained_count + (retained_groups[slot] == np.uint8(group)))
                out[index, lag, group] = retained_count
            out[index, lag, 0] = (count * sum_xy - sum_x * sum_y) / np.sqrt(
                (count * sum_xx - sum_x * sum_x) * (count * sum_yy - sum_y * sum_y)
            )


@_kernel
def sum_by_industry(
    side_by_group: NDArray[np.uint8],
    factor_ranks: DoubledRanks,
    return_ranks: DoubledRanks,
    industry_codes: fz.Floats,
    groups: Groups,
    returns: fz.Floats,
    out: fz.Floats,
) -> None:
    """Accumulate into `out`, shape (date, industry, `INDUSTRY_SUM_COUNT`).

    With x and y the two ranks, the last axis holds the sums of x, y, x * x, y * y and x * y, then the stock
    count of each side, and then the summed return of each side.
    """
    for row in range(len(factor_ranks)):
        for slot in range(factor_ranks.shape[1]):
            if factor_ranks[row, slot]:
                industry, side = int(industry_codes[row, slot]), side_by_group[groups[row, slot]]
                x, y = float(factor_ranks[row, slot]), float(return_ranks[row, slot])
                for column, moment in enumerate((x, y, x * x, y * y, x * y)):
                    out[row, industry, column] += moment
                out[row, industry, _MOMENT_COUNT + side] += 1
                out[row, industry, _MOMENT_COUNT + _SIDE_COUNT + side] += returns[row, slot]
