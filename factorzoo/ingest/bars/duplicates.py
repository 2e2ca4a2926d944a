"""Find bar rows that have the same date and asset, and the conflicts among them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from factorzoo.store.codes import format_symbol

KEY_BITS = 20
"""The bits of a code, or of a date in days since 1970, when several are packed into one integer key."""
_SORT_CHECK_CHUNK_ROWS = 1 << 17
_FIRST_ROW = " first"  # no field's name starts with a space


class Conflict(NamedTuple):
    """A row that contradicts the first row with its date and asset."""

    file: int
    line: int | None
    first_file: int
    first_line: int | None
    description: str


def find_duplicate_rows(rows: pl.DataFrame, *, within_file: bool = False) -> pl.DataFrame:
    """Return the rows that share their date and asset, and optionally their file, with another row."""
    file_key = ["file"] if within_file else []
    if _is_strictly_sorted(rows, [*file_key, "asset", "date"]) or _is_strictly_sorted(
        rows, [*file_key, "date", "asset"]
    ):
        return rows.clear()
    keys = (rows["asset"].to_numpy().astype(np.int64) << KEY_BITS) | rows["date"].to_physical().to_numpy()
    if within_file:
        keys |= rows["file"].to_numpy().astype(np.int64) << (2 * KEY_BITS)
    sorted_keys = np.sort(keys)
    duplicate_keys = sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]]
    if not len(duplicate_keys):
        return rows.clear()
    return rows.filter(pl.Series(keys).is_in(duplicate_keys.tolist()))


def _is_strictly_sorted(rows: pl.DataFrame, key_columns: Sequence[str]) -> bool:
    """Return whether `key_columns` increase lexicographically with every row, as in nearly every file."""
    for start in range(0, rows.height, _SORT_CHECK_CHUNK_ROWS):
        is_increasing = np.False_
        for name in reversed(key_columns):
            values = rows[name].slice(start, _SORT_CHECK_CHUNK_ROWS + 1).to_physical().to_numpy()
            is_increasing = (values[1:] > values[:-1]) | ((values[1:] == values[:-1]) & is_increasing)
        if not is_increasing.all():
            return False
    return True


def find_conflicts(
    duplicate_rows: pl.DataFrame, fields: Sequence[str], *, within_file: bool = False
) -> Iterator[Conflict]:
    """Yield the first conflict of each file in each of `fields`. A null conflicts with nothing."""
    if duplicate_rows.is_empty():
        return
    keys = ["file", "date", "asset"] if within_file else ["date", "asset"]
    for name in fields:
        rows = duplicate_rows.drop_nulls(name)
        first_rows = rows.unique(keys, keep="first").select(
            *keys, pl.struct(name, "file", "line").alias(_FIRST_ROW)
        )
        pairs = rows.join(first_rows, on=keys, maintain_order="left")
        conflicts = pairs.filter(pl.col(name) != pl.col(_FIRST_ROW).struct.field(name))
        for row in conflicts.unique("file", keep="first", maintain_order=True).iter_rows(named=True):
            first_row = row[_FIRST_ROW]
            stock_day = f"{format_symbol(row['asset'])} on {row['date']}"
            description = f"{stock_day} has {name} {row[name]}, but also {first_row[name]}"
            yield Conflict(row["file"], row["line"], first_row["file"], first_row["line"], description)
