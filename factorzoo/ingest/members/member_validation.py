"""Validate one file of index members."""

from typing import NamedTuple

import polars as pl

from factorzoo._utils.errors import FactorzooError
from factorzoo.files import Account
from factorzoo.ingest.batch import Batch
from factorzoo.store.membership import OPEN_END_DATE


class MemberFile(NamedTuple):
    """A valid file."""

    name: str
    layout: str
    account: Account
    rows: pl.DataFrame
    """The columns ``asset, start, end, series``. In a dated list, ``end`` is null."""
    source_hash: int
    index_code: str | None
    """The code of the index, if the file has one."""

    @property
    def is_dated_list(self) -> bool:
        return self.rows["end"].has_nulls()


def validate_members(batch: Batch, rows: pl.DataFrame) -> MemberFile:
    """Convert a reader's `rows` to distinct intervals or dated lists."""
    name = batch.sources[0].name
    if rows.height:
        _reject_mixed_indexes(batch, rows)
        (rows,) = batch.split_by_security_kind(rows, "stock")
    if "start" in rows:
        rows = _validate_intervals(batch, rows)
    elif "date" in rows or batch.options.date:
        rows = _validate_dated_lists(batch, rows)
    elif rows.height:
        raise FactorzooError(
            f"{name} has no column called date, or start and end. Rename its columns or, if it is a single "
            "list, pass --date with the first day on which it was valid."
        )
    if rows.is_empty():
        raise FactorzooError(
            f"{name} lists no A share with a date. Check the file; codes look like 600000.SH."
        )

    intervals = rows.select("file", "asset", pl.col("start", "end").cast(pl.Date)).unique(maintain_order=True)
    batch.account.skipped["repeated rows"] += rows.height - intervals.height
    batch.account.kept = intervals.height
    source_hash = batch.compute_source_hashes(intervals)[0]
    intervals = intervals.drop("file").with_columns(series=pl.lit(source_hash, pl.Int64))
    index_code = rows["index"][0] if "index" in rows else None
    return MemberFile(name, batch.layout, batch.account, intervals, source_hash, index_code)


def _reject_mixed_indexes(batch: Batch, rows: pl.DataFrame) -> None:
    if "index" not in rows:
        return
    first_index = rows["index"][0]
    other_rows = rows.filter(pl.col("index") != first_index)
    if other_rows.height:
        cause = f"the file mixes {first_index} with {other_rows['index'][0]}. Split it by index."
        raise batch.create_row_error(other_rows, cause)


def _validate_intervals(batch: Batch, rows: pl.DataFrame) -> pl.DataFrame:
    batch.account.skipped["without a start date"] += rows["start"].null_count()
    if "end" not in rows:
        raise FactorzooError(
            f"{batch.sources[0].name} has start dates but no column called end. Add one, and leave it blank "
            "for current members."
        )
    rows = rows.drop_nulls("start").with_columns(pl.col("end").fill_null(OPEN_END_DATE.item()))
    # An interval that ends on the day before its start is empty, but valid.
    inverted_rows = rows.filter(pl.col("end") < pl.col("start") - pl.duration(days=1))
    if inverted_rows.height:
        dates = f"start {inverted_rows['start'][0]}, end {inverted_rows['end'][0]}"
        cause = f"the membership ends before it starts ({dates}). Correct the dates."
        raise batch.create_row_error(inverted_rows, cause)
    return rows


def _validate_dated_lists(batch: Batch, rows: pl.DataFrame) -> pl.DataFrame:
    list_date = pl.col("date") if "date" in rows else pl.lit(batch.options.date)
    rows = rows.with_columns(start=list_date, end=None)
    undated_rows = rows.filter(pl.col("start").is_null())
    if undated_rows.height:
        raise batch.create_row_error(undated_rows, "the date is missing. Correct the row, or delete it.")
    return rows
