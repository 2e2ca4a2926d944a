"""Resolve an index's members on each date from intervals and dated lists."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from factorzoo._utils.arrays import ONE_DAY, Bools, Dates, Ints

MAX_LIST_MONTHS = 6
"""The longest time for which a dated list is valid."""
OPEN_END_DATE = np.datetime64("2999-12-31")
"""The stored end of an interval that has not ended."""


class MembershipIntervals(NamedTuple):
    """The rows of one import, with both ends inclusive. A row of a dated list has NaT as its end."""

    codes: Ints
    starts: Dates
    ends: Dates


def compute_membership(imports: Sequence[MembershipIntervals], dates: Dates) -> tuple[Bools, Ints]:
    """Return a date x stock mask of members, and the code of each column.

    `imports` is oldest first, and each replaces all members on the dates that it covers. A dated list is
    valid until the next list of any import, for `MAX_LIST_MONTHS` at most.
    """
    all_codes = np.unique(np.concatenate([np.empty(0, np.int64), *(rows.codes for rows in imports)]))
    list_dates = np.unique(
        np.concatenate([[OPEN_END_DATE], *(rows.starts[np.isnat(rows.ends)] for rows in imports)])
    )
    is_member = np.zeros((len(dates), len(all_codes)), bool)
    for codes, starts, ends in imports:
        is_list_row = np.isnat(ends)
        next_list_dates = list_dates[np.searchsorted(list_dates[:-1], starts, "right")]
        list_ends = np.minimum(next_list_dates, _compute_expiry_dates(starts)) - ONE_DAY
        start_rows = np.searchsorted(dates, starts)
        stop_rows = np.searchsorted(dates, np.where(is_list_row, list_ends, ends), "right")

        list_ranges = zip(start_rows[is_list_row].tolist(), stop_rows[is_list_row].tolist(), strict=True)
        for start, stop in set(list_ranges):
            is_member[start:stop] = False
        if not is_list_row.all():
            is_member[start_rows[~is_list_row].min() : stop_rows[~is_list_row].max()] = False

        ranges = np.column_stack([np.searchsorted(all_codes, codes), start_rows, stop_rows])
        for column, start, stop in ranges[start_rows < stop_rows].tolist():
            is_member[start:stop, column] = True
    return is_member, all_codes


def _compute_expiry_dates(dates: Dates) -> Dates:
    """Add `MAX_LIST_MONTHS` to `dates`. A day that the target month lacks becomes the next month's first."""
    months = dates.astype("datetime64[M]")
    day_offsets = dates - months.astype(dates.dtype)
    target_months = months + np.timedelta64(MAX_LIST_MONTHS, "M")
    following_months = target_months + np.timedelta64(1, "M")
    same_days = target_months.astype(dates.dtype) + day_offsets
    return np.asarray(np.minimum(same_days, following_months.astype(dates.dtype)))
