"""Convert a reader's rows to tables of the stored schemas, rejecting files that would be misread."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.formatting import format_truncated_list
from factorzoo.files import factorize, parse_numbers
from factorzoo.files.preview import read_preview
from factorzoo.ingest.bars.adjustment_detection import split_by_adjustment_type
from factorzoo.ingest.bars.adjustment_fields import derive_adjustment_fields
from factorzoo.ingest.bars.duplicates import find_conflicts, find_duplicate_rows
from factorzoo.ingest.bars.frequency_validation import reject_non_daily_bars
from factorzoo.ingest.bars.price_validation import check_units, mark_suspensions, nullify_invalid_fields
from factorzoo.ingest.batch import Batch, format_location
from factorzoo.store.bars.segments import PRICE_SCALED_FIELDS, SegmentSchema, TableName
from factorzoo.store.codes import format_symbol

_KEY_COLUMNS = ("date", "asset", "file", "line")
_UNDATED_KEY_COLUMNS = ("asset", "file", "line")
_METADATA_COLUMNS = ("prices", "one_base")
_DATE_COLUMNS = ("date", "listed")
_RESERVED_NAMES = {
    "returns",
    "vwap",
    "series",
    *(f"{prefix}_{name}" for prefix in ("raw", "chart") for name in PRICE_SCALED_FIELDS),
}
_MIN_DATE, _MAX_DATE = dt.date(1990, 1, 1), dt.date(2099, 12, 31)
# Some GBK words are also valid UTF-8: 医药 is "ҽҩ". They have letters of this range, and no Chinese.
_GARBLED_LABEL = r"^[\x00-\u07ff]*[\u0180-\u07ff][\x00-\u07ff]*$"
_NEXT_DATE = " next"  # no field's name starts with a space


class BarTable(NamedTuple):
    """Rows of one schema, which also have the columns ``date``, ``asset``, ``file`` and ``line``."""

    schema: SegmentSchema
    rows: pl.DataFrame


def validate_bars(
    batch: Batch, rows: pl.DataFrame, *, compute_hashes: bool
) -> tuple[list[BarTable], list[int] | None]:
    """Return the valid `rows` as non-empty tables, and each file's source hash if it was computed."""
    if rows.is_empty():
        return [], None
    stocks, indexes = batch.split_by_security_kind(_cast_columns(batch, rows), "stock", "index")
    _reject_garbled_labels(batch, stocks)
    is_snapshot = "date" not in rows
    if is_snapshot or "close" not in rows:
        batch.account.skipped["index"] += indexes.height
        indexes = indexes.clear()
    if is_snapshot:
        stocks = _add_snapshot_date(batch, stocks)
    source_hashes = None
    if compute_hashes:
        source_hashes = batch.compute_source_hashes(pl.concat([stocks, indexes], how="diagonal"))

    tables = []
    if "listed" in stocks:
        tables.append(_create_listing_table(batch, stocks))
    if "date" in stocks and stocks.height:
        daily_rows = _validate_daily_rows(batch, stocks.drop("listed", strict=False))
        tables += _create_stock_tables(batch, daily_rows, is_snapshot=is_snapshot)
    if indexes.height:
        tables.append(_create_index_table(batch, _validate_daily_rows(batch, indexes)))
    batch.account.kept = batch.account.read - batch.account.skipped.total()
    return [table for table in tables if table.rows.height], source_hashes


def _cast_columns(batch: Batch, rows: pl.DataFrame) -> pl.DataFrame:
    """Cast each field to a stored type (date, float or text), and rename those with reserved names."""
    new_names = {name: f"own_{name}" for name in rows.columns if name in _RESERVED_NAMES}
    if new_names:
        batch.account.notes += [f"The column {old} is renamed to {new}." for old, new in new_names.items()]
        rows = rows.rename(new_names)
    for name in _DATE_COLUMNS:
        if name in rows and not rows[name].dtype.is_temporal():
            cause = f"the layout {batch.layout} must return `{name}` as dates, got {rows[name].dtype}."
            raise batch.create_row_error(rows, cause)
    columns = []
    for name, dtype in rows.drop(*_UNDATED_KEY_COLUMNS, *_METADATA_COLUMNS, strict=False).schema.items():
        if name in _DATE_COLUMNS:
            columns.append(rows[name].cast(pl.Date))
        elif name != "industry" and (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
            columns.append(parse_numbers(rows[name], str))
        else:
            columns.append(rows[name].cast(pl.String))
    return rows.with_columns(columns)


def _reject_garbled_labels(batch: Batch, rows: pl.DataFrame) -> None:
    """Reject a label that is likely a GBK word read as UTF-8, unless the file's encoding is certain."""
    if batch.options.encoding:
        return
    for name, dtype in rows.drop(*_UNDATED_KEY_COLUMNS, *_METADATA_COLUMNS, strict=False).schema.items():
        if dtype != pl.String:
            continue
        labels, _ = factorize(rows[name])
        garbled_labels = labels.filter(labels.str.contains(_GARBLED_LABEL)).to_list()
        if not garbled_labels:
            continue
        garbled_rows = rows.filter(pl.col(name).is_in(garbled_labels))
        for file_rows in garbled_rows.partition_by("file"):
            preview = read_preview(batch.sources[file_rows["file"][0]])
            if preview.format == "text" and not preview.has_bom:
                raise batch.create_row_error(
                    file_rows,
                    f"`{name}` reads as {file_rows[name][0]!r}, because the file has too little Chinese to "
                    "tell GBK from UTF-8. Pass --encoding gbk, or --encoding utf-8 if that text is right.",
                )


def _add_snapshot_date(batch: Batch, rows: pl.DataFrame) -> pl.DataFrame:
    """Date the rows of an undated file with ``--date``. Without that option, keep only listing dates."""
    if batch.options.date:
        return rows.with_columns(date=pl.lit(batch.options.date))
    remedy = "Pass --date with the day on which the file was made; it is not used before that day."
    if "listed" not in rows:
        raise FactorzooError(f"{batch.sources[0].name} has no date column. {remedy}")
    undated_fields = [
        name for name in rows.columns if name not in (*_KEY_COLUMNS, "listed", *_METADATA_COLUMNS)
    ]
    if undated_fields:
        batch.account.notes.append(
            f"Imported the listing dates, but not {format_truncated_list(undated_fields, 4)}, because the "
            f"file has no date. {remedy}"
        )
    return rows.drop(undated_fields)


def _validate_daily_rows(batch: Batch, rows: pl.DataFrame) -> pl.DataFrame:
    """Check the dates, and return one row per file, date and asset."""
    dates = rows["date"]
    if dates.has_nulls() or not _MIN_DATE <= dates.min() <= dates.max() <= _MAX_DATE:  # type: ignore[operator]
        invalid_rows = rows.filter(~dates.is_between(_MIN_DATE, _MAX_DATE).fill_null(False))
        date = invalid_rows["date"][0]
        cause = (
            f"the date must be from {_MIN_DATE} to {_MAX_DATE}, got {date}" if date else "the date is missing"
        )
        raise batch.create_row_error(invalid_rows, f"{cause}. Correct the row, or delete it.")
    unique_rows = _merge_duplicate_rows(batch, rows)
    batch.account.skipped["repeated rows"] += rows.height - unique_rows.height
    if "close" in rows:
        reject_non_daily_bars(batch, unique_rows)
    return unique_rows


def _merge_duplicate_rows(batch: Batch, rows: pl.DataFrame) -> pl.DataFrame:
    """Merge the rows of a file that have the same date and asset. Raise if they conflict."""
    duplicate_rows = find_duplicate_rows(rows, within_file=True)
    if duplicate_rows.is_empty():
        return rows
    fields = [name for name in rows.columns if name not in _KEY_COLUMNS]
    conflict = next(find_conflicts(duplicate_rows, fields, within_file=True), None)
    if conflict:
        raise FactorzooError(
            f"{format_location(batch.sources[conflict.file].name, conflict.line)}: {conflict.description}, "
            f"on line {conflict.first_line}. Delete the wrong row. This command takes one bar per stock and "
            "day, so it cannot import minute bars or orders."
        )
    merged = rows.group_by("file", "date", "asset", maintain_order=True).agg(
        pl.all().first(ignore_nulls=True)
    )
    return merged.select(rows.columns)


def _create_listing_table(batch: Batch, rows: pl.DataFrame) -> BarTable:
    listings = rows.select(pl.col("listed").alias("date"), *_UNDATED_KEY_COLUMNS)
    listings = listings.filter(pl.col("date").is_between(_MIN_DATE, _MAX_DATE))
    if "date" not in rows:
        batch.account.skipped["without a listing date"] += rows.height - listings.height
    listings = listings.unique(["file", "asset", "date"], keep="first", maintain_order=True)
    conflicting_rows = listings.filter(~pl.struct("file", "asset").is_first_distinct())
    if conflicting_rows.height:
        symbol = format_symbol(conflicting_rows["asset"][0])
        raise batch.create_row_error(
            conflicting_rows, f"{symbol} has two listing dates. Delete the wrong one."
        )
    return _create_table(batch, "listings", listings)


def _create_index_table(batch: Batch, rows: pl.DataFrame) -> BarTable:
    level_fields = [name for name in ("open", "close") if name in rows]
    levels = pl.col(level_fields)
    rows = rows.select(*_KEY_COLUMNS, *level_fields).with_columns(pl.when(levels > 0).then(levels))
    batch.account.skipped["index rows without a level"] += rows["close"].null_count()
    return _create_table(batch, "indexes", rows.drop_nulls("close"))


def _create_stock_tables(batch: Batch, rows: pl.DataFrame, *, is_snapshot: bool) -> Iterator[BarTable]:
    """Yield one table per adjustment type."""
    has_shared_base = "one_base" in rows and rows["one_base"].all()
    rows = mark_suspensions(rows.drop("one_base", strict=False))
    if "is_st" in rows and "close" not in rows:
        rows = _add_st_end_rows(rows)
    for adjustment_type, typed_rows in split_by_adjustment_type(batch, rows).items():
        check_units(batch, typed_rows, adjustment_type)
        valid_rows = nullify_invalid_fields(batch, typed_rows, adjustment_type)
        table = _create_table(batch, "stocks", derive_adjustment_fields(batch, valid_rows, adjustment_type))
        if table.schema.fields:
            schema = replace(
                table.schema,
                adjustment_type=adjustment_type,
                has_shared_base=has_shared_base and "adj_factor" in table.schema.numeric_fields,
                is_snapshot=is_snapshot,
            )
            yield BarTable(schema, table.rows)


def _add_st_end_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """In daily lists of only ST stocks, add ``is_st = 0`` on the date when a stock leaves the list."""
    if rows["is_st"].min() != 1 or rows["asset"].n_unique() == rows.height:
        return rows
    list_dates = rows.select("file", "date").unique().sort("file", "date")
    list_dates = list_dates.with_columns(pl.col("date").shift(-1).over("file").alias(_NEXT_DATE)).drop_nulls()
    next_rows = rows.join(list_dates, on=["file", "date"]).select(
        pl.col(_NEXT_DATE).alias("date"), *_UNDATED_KEY_COLUMNS
    )
    end_rows = next_rows.join(rows, on=["file", "date", "asset"], how="anti").with_columns(is_st=0.0)
    return pl.concat([rows, end_rows], how="diagonal")


def _create_table(batch: Batch, table_name: TableName, rows: pl.DataFrame) -> BarTable:
    """Drop the fields that are entirely null, and infer the schema.

    ``close`` is never dropped, because it marks the rows as bars even if all are suspended.
    """
    fields = sorted(
        name
        for name in rows.columns
        if name not in _KEY_COLUMNS and (name == "close" or rows[name].null_count() < rows.height)
    )
    text_fields = tuple(name for name in fields if rows[name].dtype == pl.String)
    numeric_fields = tuple(name for name in fields if name not in text_fields)
    schema = SegmentSchema(table_name, batch.layout, numeric_fields, text_fields)
    return BarTable(schema, rows.select(*_KEY_COLUMNS, *schema.fields))
