"""Overlay a later import of a stock-day on the earlier ones.

A fragment covers the time from its first order to its last. Disjoint fragments, such as a morning and an
afternoon, are concatenated. Where fragments overlap, the later import replaces the earlier. The overlay is
computed at read time, so removing an import gives exactly the result of the remaining imports.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from factorzoo._utils.arrays import Bools
from factorzoo.market.session_times import NOON
from factorzoo.store.orders.order_files import Fragment, OrderColumns

_MAX_MATCH_CANDIDATES = 100


def select_visible_fragments(fragments: Sequence[Fragment]) -> list[Fragment]:
    """Return the `fragments`, oldest first, that no later one covers completely."""
    return [
        fragment
        for index, fragment in enumerate(fragments)
        if not any(_is_covered(fragment, later) for later in fragments[index + 1 :])
    ]


def _is_covered(old: Fragment, new: Fragment) -> bool:
    if old.first_time == old.last_time and new.first_time < new.last_time:
        # A single tick at either end of `new` may contain other orders of that tick.
        return new.first_time < old.first_time < new.last_time
    return new.first_time <= old.first_time and old.last_time <= new.last_time


def sort_by_time(fragments: Sequence[Fragment]) -> list[Fragment]:
    return sorted(fragments, key=lambda fragment: fragment.first_time)


def has_overlap(fragments: Sequence[Fragment]) -> bool:
    """Return whether the time ranges of any two `fragments` intersect."""
    return any(earlier.last_time >= later.first_time for earlier, later in pairwise(sort_by_time(fragments)))


def overlay_orders(fragments: Sequence[OrderColumns]) -> OrderColumns:
    """Merge the orders of one stock-day's `fragments`, which are oldest first."""
    visible: list[OrderColumns] = []
    for new in fragments:
        visible = [remainder for old in visible for remainder in _subtract_orders(old, new)]
        visible.append(new)
    visible.sort(key=lambda orders: (orders["time"].min(), orders["time"].max()))
    return {name: np.concatenate([orders[name] for orders in visible]) for name in fragments[0]}


def _subtract_orders(old: OrderColumns, new: OrderColumns) -> list[OrderColumns]:
    """Return the non-empty ranges of `old`, before and after `new`, that `new` does not replace."""
    old_times, new_count = old["time"], len(new["time"])
    start = _find_contiguous_match(old, new)
    if start is not None and len(old_times) - new_count > _get_edge_tolerance(new_count):
        # `new` is an unchanged range of `old`.
        remainders = slice(start), slice(start + new_count, None)
        return [_select_rows(old, rows) for rows in remainders if len(old_times[rows])]

    first_time, last_time = new["time"].min(), new["time"].max()
    is_before, is_after = old_times < first_time, old_times > last_time
    is_covered = ~(is_before | is_after)
    if old_times.max() == first_time or old_times.min() == last_time:
        # The day was split within one tick. That tick's orders are distinct unless they are all equal.
        shared_time = first_time if old_times.max() == first_time else last_time
        is_shared = new["time"] == shared_time
        if not all(np.array_equal(old[name][is_covered], new[name][is_shared]) for name in old):
            return [old]
    else:
        # A correction may have deleted the first or last few orders of a session, so those are replaced too.
        tolerance = _get_edge_tolerance(int(is_covered.sum()))
        for is_outside, edge_time in ((is_before, first_time), (is_after, last_time)):
            is_same_session = is_outside & ((old_times < NOON) == (edge_time < NOON))
            if is_same_session.sum() <= tolerance:
                is_outside &= ~is_same_session
    return [_select_rows(old, mask) for mask in (is_before, is_after) if mask.any()]


def _get_edge_tolerance(replaced_count: int) -> int:
    """Return how many adjacent orders a correction also replaces: up to 3, or 5% of `replaced_count`."""
    return max(replaced_count // 20, min(replaced_count, 3))


def _find_contiguous_match(old: OrderColumns, new: OrderColumns) -> int | None:
    """Return the index at which `old` contains all rows of `new` contiguously, or None."""
    new_count = len(new["time"])
    candidate_count = max(len(old["time"]) - new_count + 1, 0)
    starts = np.flatnonzero(old["time"][:candidate_count] == new["time"][0])
    for name, values in new.items():
        starts = starts[(old[name][starts] == values[0]) & (old[name][starts + new_count - 1] == values[-1])]
    for start in starts[:_MAX_MATCH_CANDIDATES].tolist():
        if all(np.array_equal(old[name][start : start + new_count], values) for name, values in new.items()):
            return int(start)
    return None


def _select_rows(columns: OrderColumns, rows: Bools | slice) -> OrderColumns:
    return {name: values[rows] for name, values in columns.items()}
