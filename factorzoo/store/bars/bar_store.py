"""Bars and their side files, on disk.

Each table file's entry in the manifest also has the ``first`` and ``last`` date and the `SegmentSchema`.
Each row carries its source hash in the column ``series``. A row is active only in the latest import that
lists its source hash.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from factorzoo.market import Market
from factorzoo.store.bars.segments import Segment, SegmentSchema
from factorzoo.store.bars.stored_market_data import StoredMarketData
from factorzoo.store.data_files import verify_table_file, write_table_file
from factorzoo.store.manifest import DataFileEntry, ImportRecord, Manifest
from factorzoo.store.members import get_universe_names, load_intervals
from factorzoo.store.workspace import Workspace

if TYPE_CHECKING:
    import polars as pl


class DateRange(NamedTuple):
    """The first and last date, both inclusive, in ISO format."""

    first: str
    last: str

    def overlaps(self, other: DateRange) -> bool:
        return self.first <= other.last and other.first <= self.last


def load_market(workspace: Workspace, manifest: Manifest) -> Market | None:
    """Return the stored market, or None if there are no bars. Each field is read on first access."""
    member_loaders = {
        name: partial(load_intervals, workspace, manifest, name) for name in get_universe_names(manifest)
    }
    data = StoredMarketData(load_segments(workspace, manifest), member_loaders)
    return Market(data) if len(data.dates) and data.assets else None


def write_bar_file(workspace: Workspace, schema: SegmentSchema, rows: pl.DataFrame) -> DataFileEntry:
    """Write `rows` of one schema as a table file, and return its entry for the manifest."""
    import polars as pl

    # `select` would first copy columns whose chunks are not aligned.
    columns = [rows[name] for name in ("date", "asset", "series", *schema.fields)]
    # Null and NaN both mean missing, and NaN is read back in half the time.
    columns = [
        column.fill_null(math.nan) if column.dtype.is_float() and column.has_nulls() else column
        for column in columns
    ]
    entry = write_table_file(workspace, "bars", pl.DataFrame(columns))
    return entry | {"first": str(rows["date"].min()), "last": str(rows["date"].max())} | schema.to_json()


def load_segments(
    workspace: Workspace, manifest: Manifest, date_range: DateRange | None = None
) -> list[Segment]:
    """Return the stored rows, oldest first. `date_range` omits the files that do not overlap it."""
    bar_files = [
        bar_file
        for bar_file in _find_active_files(manifest)
        if date_range is None or bar_file.schema.table == "listings" or bar_file.dates.overlaps(date_range)
    ]
    return [
        Segment(group.files[0].schema, _ColumnReader(workspace, group.files).read_column)
        for group in _group_files(bar_files)
    ]


class _BarFile(NamedTuple):
    record: ImportRecord
    entry: DataFileEntry
    schema: SegmentSchema
    dates: DateRange
    active_hashes: tuple[int, ...] | None
    """The source hashes of its active rows, or None if all rows are active."""


@dataclass
class _FileGroup:
    """Files that are read as one segment."""

    files: list[_BarFile]
    dates: DateRange


def _find_active_files(manifest: Manifest) -> list[_BarFile]:
    records = manifest.get_imports("bars")
    latest_numbers = {
        source_hash: record.number for record in records for source_hash in record.source_hashes
    }
    bar_files = []
    for record in records:
        hashes = {
            source_hash
            for source_hash in record.source_hashes
            if latest_numbers[source_hash] == record.number
        }
        if not hashes:
            continue
        # ``files`` is the number of sources at the time of the import, before any was removed.
        active_hashes = None if len(hashes) == record.detail["files"] else tuple(hashes)
        for entry in record.table_files:
            dates = DateRange(entry["first"], entry["last"])
            bar_files.append(_BarFile(record, entry, SegmentSchema.from_json(entry), dates, active_hashes))
    return bar_files


def _group_files(bar_files: Sequence[_BarFile]) -> list[_FileGroup]:
    """Group files of one schema, so that years of daily imports form a few segments."""
    groups: list[_FileGroup] = []
    for bar_file in bar_files:
        group = _find_compatible_group(groups, bar_file)
        if group is None:
            groups.append(_FileGroup([bar_file], bar_file.dates))
        else:
            group.files.append(bar_file)
            group.dates = DateRange(
                min(group.dates.first, bar_file.dates.first), max(group.dates.last, bar_file.dates.last)
            )
    return groups


def _find_compatible_group(groups: Sequence[_FileGroup], bar_file: _BarFile) -> _FileGroup | None:
    """Return the latest group that `bar_file` can join without changing which rows take precedence."""
    if bar_file.active_hashes or bar_file.schema.table == "listings":
        return None
    for group in reversed(groups):
        if group.files[0].schema == bar_file.schema and not group.files[0].active_hashes:
            return group
        if group.dates.overlaps(bar_file.dates):
            return None
    return None


class _ColumnReader:
    """Reads one column at a time from a group of files, whose checksums it verifies once."""

    def __init__(self, workspace: Workspace, bar_files: Sequence[_BarFile]) -> None:
        self._workspace = workspace
        self._bar_files = bar_files

    @cached_property
    def _verified_paths(self) -> list[str]:
        return [verify_table_file(self._workspace, file.record, file.entry) for file in self._bar_files]

    def read_column(self, name: str) -> pl.Series:
        import polars as pl

        rows = pl.scan_parquet(self._verified_paths, glob=False, hive_partitioning=False)
        active_hashes = self._bar_files[0].active_hashes
        if active_hashes:
            rows = rows.filter(pl.col("series").is_in(active_hashes))
        try:
            return rows.select(name).collect().to_series()
        except FileNotFoundError:
            # Another command deleted a file after its verification. Verifying again raises the right error.
            del self._verified_paths
            return self.read_column(name)
