"""The validated bar rows of one command in memory, grouped by schema."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from factorzoo._utils.formatting import format_count
from factorzoo.ingest.bars.bar_validation import BarTable, validate_bars
from factorzoo.ingest.bars.duplicates import find_conflicts, find_duplicate_rows
from factorzoo.ingest.batch import Batch, format_location
from factorzoo.ingest.layouts import TABLE_FILE_POLICY
from factorzoo.ingest.report import ImportReport
from factorzoo.store.bars.bar_store import DateRange
from factorzoo.store.bars.segments import PRICE_SCALED_FIELDS, SegmentSchema
from factorzoo.store.codes import find_unique_values

_TABLE_NOUNS = {"stocks": "stock", "indexes": "index", "listings": "listing date"}


class ValidatedBatch(NamedTuple):
    batch: Batch
    tables: list[BarTable]
    source_hashes: list[int] | None


class StagedBars:
    """The `BatchValidator` of bars. A row's ``file`` is an index into `source_names` and `source_hashes`.

    Without `compute_hashes`, a file's index serves as its source hash.
    """

    file_policy = TABLE_FILE_POLICY

    def __init__(self, report: ImportReport, *, compute_hashes: bool) -> None:
        self.report = report
        self.source_names: list[str] = []
        self.source_hashes: list[int] = []
        self._compute_hashes = compute_hashes
        self._frames_by_schema: dict[SegmentSchema, list[pl.DataFrame]] = {}
        self._coverage_cache: dict[frozenset[int], str] = {}

    def validate_batch(self, batch: Batch, frames: Iterable[pl.DataFrame], /) -> ValidatedBatch:
        (rows,) = frames
        return ValidatedBatch(batch, *validate_bars(batch, rows, compute_hashes=self._compute_hashes))

    def add_result(self, result: ValidatedBatch, /) -> None:
        batch, tables, source_hashes = result
        self._report_files(batch, tables)
        first_index = len(self.source_names)
        if source_hashes is None:
            source_hashes = list(range(first_index, first_index + len(batch.sources)))
        self.source_names += [source.name for source in batch.sources]
        self.source_hashes += source_hashes
        hash_column = pl.Series("series", source_hashes, pl.Int64)
        for schema, rows in tables:
            rows = rows.with_columns(hash_column.gather(rows["file"]))
            if first_index:
                rows = rows.with_columns(rows["file"] + first_index)
            self._frames_by_schema.setdefault(schema, []).append(rows)

    def select_tables(self, file_indices: frozenset[int]) -> list[BarTable]:
        """Return the rows of these files, as one non-empty table per schema."""
        tables = []
        for schema, frames in self._frames_by_schema.items():
            rows = pl.concat(frames, rechunk=False)
            if len(file_indices) < len(self.source_names):
                rows = rows.filter(pl.col("file").is_in(list(file_indices)))
            if rows.height:
                tables.append(BarTable(schema, rows))
        return tables

    def describe_coverage(self, file_indices: frozenset[int]) -> str:
        """Describe the securities and dates of these files."""
        if file_indices not in self._coverage_cache:
            self._coverage_cache[file_indices] = _describe_coverage(self.select_tables(file_indices))
        return self._coverage_cache[file_indices]

    def reject_conflicting_files(self, file_indices: frozenset[int]) -> None:
        """Reject any two files of one schema that conflict, since neither is known to be the newer."""
        if len(file_indices) < 2:
            return
        rejected_indices = set()
        for schema, rows in self.select_tables(file_indices):
            if schema.table == "listings":
                continue
            for conflict in find_conflicts(find_duplicate_rows(rows), _get_comparable_fields(schema)):
                first_location = format_location(self.source_names[conflict.first_file], conflict.first_line)
                message = (
                    f"{format_location(self.source_names[conflict.file], conflict.line)}: "
                    f"{conflict.description}, in {first_location}. Import the older file first, and the "
                    "corrected one in a second command."
                )
                for file_index in (conflict.first_file, conflict.file):
                    self.report.reject_file(self.source_names[file_index], message)
                    rejected_indices.add(file_index)
        if rejected_indices:
            row_count = sum(table.rows.height for table in self.select_tables(frozenset(rejected_indices)))
            self.report.account.kept -= row_count
            self.report.account.skipped["in rejected files"] += row_count

    def _report_files(self, batch: Batch, tables: Sequence[BarTable]) -> None:
        """Record each source of `batch` as accepted, or as rejected or ignored if it has no valid rows."""
        nonempty_files = set(find_unique_values(table.rows["file"].to_numpy() for table in tables).tolist())
        for file_index, source in enumerate(batch.sources):
            if file_index in nonempty_files:
                self.report.files[source.name] = batch.layout
            elif source.is_explicit and len(batch.sources) == 1:
                reasons = "".join(
                    f" ({count:,} rows: {reason})"
                    for reason, count in batch.account.skipped.items()
                    if count > 0
                )
                self.report.reject_file(
                    source.name,
                    f"{source.name} has no data on A shares{reasons}. Check the columns, and the codes, "
                    "which look like 600000.SH.",
                )
            else:
                self.report.ignore_file(source.name, "no data on A shares")
        self.report.account.add(batch.account)


def get_date_range(tables: Sequence[BarTable]) -> DateRange:
    """Return the first and last date of `tables`."""
    columns = [table.rows["date"] for table in tables]
    return DateRange(min(str(dates.min()) for dates in columns), max(str(dates.max()) for dates in columns))


def _get_comparable_fields(schema: SegmentSchema) -> list[str]:
    """Return the fields that must be equal in two files. The others may differ by their adjustment base."""
    base_dependent_fields = {"adj_factor"}
    if schema.adjustment_type != "raw":
        base_dependent_fields.update(PRICE_SCALED_FIELDS)
    return [name for name in schema.fields if name not in base_dependent_fields]


def _describe_coverage(tables: Sequence[BarTable]) -> str:
    descriptions = []
    for table_name, noun in _TABLE_NOUNS.items():
        selected = [table for table in tables if table.schema.table == table_name]
        if not selected:
            continue
        codes = find_unique_values(table.rows["asset"].to_numpy() for table in selected)
        description = format_count(len(codes), noun)
        if table_name != "listings":
            first, last = get_date_range(selected)
            description += f" on {first}" if first == last else f" from {first} to {last}"
        descriptions.append(description)
    return "; ".join(descriptions)
