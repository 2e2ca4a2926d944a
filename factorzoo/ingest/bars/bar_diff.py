"""Describe the stored values that an import of bars replaces."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from factorzoo._utils.arrays import Floats
from factorzoo._utils.formatting import format_count
from factorzoo.store.bars.grid import Grid
from factorzoo.store.bars.segments import (
    PRICE_SCALED_FIELDS,
    RAW_TYPES,
    SUSPENSION_FLAGGED,
    Segment,
    SegmentSchema,
)
from factorzoo.store.codes import find_unique_values, format_symbol

_RELATIVE_TOLERANCE = 1e-9
_CLOSE_LABELS = ("close", "adjusted close")


class _FieldComparison(NamedTuple):
    """The old and new value of one field for each row of a new segment; NaN where there is none."""

    label: str
    old_values: Floats
    new_values: Floats
    format_value: Callable[[float], str]


def describe_changes(stored_segments: Sequence[Segment], new_segments: Sequence[Segment]) -> list[str]:
    """Return a sentence, with an example, for each field in which a new row replaces a different value."""
    row_counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for index, segment in enumerate(new_segments):
        earlier_segments = [
            earlier
            for earlier in (*stored_segments, *new_segments[:index])
            if _has_overlapping_fields(earlier.schema, segment.schema)
        ]
        if not earlier_segments:
            continue
        for label, old_values, new_values, format_value in _compare_fields(segment, earlier_segments):
            changed_rows = np.flatnonzero(
                np.abs(old_values - new_values) > _RELATIVE_TOLERANCE * np.abs(new_values)
            )
            if len(changed_rows):
                row = int(changed_rows[0])
                row_counts[label] += len(changed_rows)
                change = f"{format_value(old_values[row])} is now {format_value(new_values[row])}"
                examples.setdefault(label, f"{_describe_row(segment, row)}: {change}")
    labels = sorted(row_counts, key=lambda label: label not in _CLOSE_LABELS)  # closes first
    return [
        f"Changed {label} in {format_count(row_counts[label], 'row')}, such as {examples[label]}."
        for label in labels
    ]


def _has_overlapping_fields(old: SegmentSchema, new: SegmentSchema) -> bool:
    """Return whether rows of the schema `new` can replace values of the schema `old`."""
    if old.table != new.table:
        return False
    new_fields = set(new.fields)
    if "suspended" in new.numeric_fields:
        new_fields.add("close")
    return new.table == "listings" or not new_fields.isdisjoint(old.fields)


def _compare_fields(segment: Segment, earlier_segments: Sequence[Segment]) -> Iterator[_FieldComparison]:
    if segment.schema.table == "listings":
        yield _compare_listing_dates(segment, earlier_segments)
        return
    grid = Grid(segment.unique_dates, find_unique_values([segment.codes]))
    overlapping = [earlier for earlier in earlier_segments if (grid.get_cells(earlier) < grid.size).any()]
    if not overlapping:
        return
    for name in segment.schema.numeric_fields:
        if name == "suspended":
            yield _compare_suspensions(grid, segment, overlapping)
        else:
            yield _compare_numeric_field(grid, segment, overlapping, name)
    for name in segment.schema.text_fields:
        yield _compare_text_field(grid, segment, overlapping, name)


def _compare_listing_dates(segment: Segment, earlier_segments: Sequence[Segment]) -> _FieldComparison:
    old_days = {
        code: day
        for earlier in earlier_segments
        for code, day in zip(earlier.codes, earlier.days, strict=True)
    }
    old_values = np.array([old_days.get(code, np.nan) for code in segment.codes], float)
    return _FieldComparison("the listing date", old_values, segment.days.astype(float), _format_day)


def _compare_suspensions(
    grid: Grid, segment: Segment, earlier_segments: Sequence[Segment]
) -> _FieldComparison:
    """Compare 0 (traded) with 1 (suspended). An inferred suspension replaces only its layout's bars."""
    cells, flags = grid.get_cells(segment), segment.read_values("suspended")
    any_layout_closes = grid.overlay_numeric_field(earlier_segments, "close").take(cells)
    same_layout_closes = grid.overlay_numeric_field(
        _select_same_layout(segment, earlier_segments), "close"
    ).take(cells)
    was_traded = ~np.isnan(np.where(flags == SUSPENSION_FLAGGED, any_layout_closes, same_layout_closes))
    old_values = np.where(was_traded, 0.0, np.nan)
    return _FieldComparison(
        "trading", old_values, np.minimum(flags, 1), lambda flag: "suspended" if flag else "traded"
    )


def _compare_numeric_field(
    grid: Grid, segment: Segment, earlier_segments: Sequence[Segment], name: str
) -> _FieldComparison:
    """Compare prices only within one adjustment type, and adjustment factors only within one layout."""
    label, adjustment_type = name, segment.schema.adjustment_type
    if name == "adj_factor":
        earlier_segments = _select_same_layout(segment, earlier_segments)
    elif name in PRICE_SCALED_FIELDS:
        earlier_segments = [
            earlier for earlier in earlier_segments if earlier.schema.adjustment_type == adjustment_type
        ]
        if adjustment_type not in RAW_TYPES:
            label = f"adjusted {name}"
    old_values = grid.overlay_numeric_field(earlier_segments, name).take(grid.get_cells(segment))
    return _FieldComparison(label, old_values, segment.read_values(name), lambda value: f"{value:.10g}")


def _compare_text_field(
    grid: Grid, segment: Segment, earlier_segments: Sequence[Segment], name: str
) -> _FieldComparison:
    """Compare indices into one list of the new and the old labels."""
    cells = grid.get_cells(segment)
    old_indices, old_labels = grid.overlay_text_field(earlier_segments, name)
    new_indices, new_labels = grid.overlay_text_field([segment], name)
    labels = list(dict.fromkeys([*new_labels, *old_labels]))
    # The last element, at index -1, is for the rows without an old value.
    index_mapping = np.array([*map(labels.index, old_labels), np.nan])
    old_values = index_mapping[np.nan_to_num(old_indices.take(cells), nan=-1).astype(int)]
    return _FieldComparison(name, old_values, new_indices.take(cells), lambda index: labels[int(index)])


def _select_same_layout(segment: Segment, others: Sequence[Segment]) -> list[Segment]:
    return [other for other in others if other.schema.layout == segment.schema.layout]


def _describe_row(segment: Segment, row: int) -> str:
    symbol = format_symbol(int(segment.codes[row]), "index" if segment.schema.table == "indexes" else "stock")
    return symbol if segment.schema.table == "listings" else f"{symbol} on {_format_day(segment.days[row])}"


def _format_day(days_since_1970: float) -> str:
    return str(np.datetime64(int(days_since_1970), "D"))
