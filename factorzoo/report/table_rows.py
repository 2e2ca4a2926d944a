"""Formatting of a `Table` into the rows that the page template renders."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from factorzoo.report.blocks import Table, format_label

_POSITIVE_RGB = "200,55,45"
_NEGATIVE_RGB = "31,98,170"
_MAX_OPACITY = 0.3


class RowLabel(NamedTuple):
    text: str
    link: str = ""


class Cell(NamedTuple):
    text: str
    number: float | None = None
    """The sort key of a numeric cell."""
    background: str = ""


class TableRow(NamedTuple):
    labels: list[RowLabel]
    cells: list[Cell]
    starts_group: bool
    """Whether the first level of a multi-level index differs from the previous row's."""


_MISSING_CELL = Cell("–")


def format_rows(table: Table) -> Iterator[TableRow]:
    """Yield the formatted rows of `table`."""
    frame = table.frame
    columns = frame.columns.tolist()
    shading_limits = dict.fromkeys(table.shaded, _compute_shading_limit(table))
    previous_key: tuple[Any, ...] = ()
    rows = zip(frame.index, frame.astype(object).to_numpy(), frame.isna().to_numpy(), strict=True)
    for row_label, values, missing_flags in rows:
        key = row_label if frame.index.nlevels > 1 else (row_label,)
        cells = []
        for column, value, is_missing in zip(columns, values, missing_flags, strict=True):
            if is_missing:
                cells.append(_MISSING_CELL)
            else:
                format_spec = table.formats.get(column) or table.formats.get(row_label)
                cells.append(_format_cell(value, format_spec, shading_limits.get(column)))
        starts_group = len(previous_key) > 1 and key[0] != previous_key[0]
        yield TableRow(_format_row_labels(table, key, previous_key), cells, starts_group)
        previous_key = key


def _compute_shading_limit(table: Table) -> float:
    """Return the largest finite magnitude in the shaded columns, or 0."""
    if not table.shaded:
        return 0.0
    magnitudes = np.abs(table.frame[list(table.shaded)].to_numpy(float))
    return float(magnitudes[np.isfinite(magnitudes)].max(initial=0))


def _format_row_labels(table: Table, key: tuple[Any, ...], previous_key: tuple[Any, ...]) -> list[RowLabel]:
    """Format one label per index level. Repeated outer labels are blank, unless rows can be reordered."""
    labels = [RowLabel(format_label(key[0]), table.links.get(key[0], ""))]
    labels += [RowLabel(format_label(value)) for value in key[1:]]
    if not table.sortable:
        for level in range(len(previous_key) - 1):
            if key[: level + 1] == previous_key[: level + 1]:
                labels[level] = RowLabel("")
    return labels


def _format_cell(value: Any, format_spec: str | None, shading_limit: float | None) -> Cell:
    if not isinstance(value, int | float | np.number) or isinstance(value, bool):
        return Cell(format_label(value))
    text = format(value, format_spec or ("," if isinstance(value, int | np.integer) else ".3f"))
    is_negative_zero = text.startswith("-") and not text.strip("-0.,%")
    if is_negative_zero:
        text = text[1:]
    number = float(value)
    if not shading_limit:
        return Cell(text, number)
    rgb = _POSITIVE_RGB if number > 0 else _NEGATIVE_RGB
    return Cell(text, number, f"rgba({rgb},{_MAX_OPACITY * abs(number) / shading_limit:.2f})")
