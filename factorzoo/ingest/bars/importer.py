"""Import daily bars, and the side files that join them by date and asset."""

from collections.abc import Mapping, Sequence

import polars as pl

from factorzoo._utils.errors import FactorzooError, MissingDataError
from factorzoo._utils.formatting import format_truncated_list
from factorzoo.files import Files
from factorzoo.ingest.bars.bar_diff import describe_changes
from factorzoo.ingest.bars.bar_validation import BarTable
from factorzoo.ingest.bars.staged_bars import StagedBars, get_date_range
from factorzoo.ingest.protocol import ImportContext, ImporterFactory
from factorzoo.ingest.reading import read_files
from factorzoo.ingest.report import MAX_LINES_SHOWN, ImportReport
from factorzoo.ingest.table_commit import TableImport, WrittenTables, find_stored_sources
from factorzoo.market import Market
from factorzoo.protocols import ImportOptions, Reader
from factorzoo.store.bars.bar_store import load_segments, write_bar_file
from factorzoo.store.bars.segments import (
    CAPITALISATION_FIELDS,
    FLOW_FIELDS,
    PRICE_SCALED_FIELDS,
    Segment,
    SegmentSchema,
)
from factorzoo.store.bars.stored_market_data import StoredMarketData
from factorzoo.store.codes import find_unique_values, format_symbol
from factorzoo.store.manifest import ImportRecord, Manifest
from factorzoo.store.workspace import Workspace

_BUILT_IN_FIELDS = {
    *PRICE_SCALED_FIELDS,
    *FLOW_FIELDS,
    *CAPITALISATION_FIELDS,
    "adj_factor",
    "is_st",
    "suspended",
}
_PRICE_LIMITATIONS = {
    "raw": "are raw, and raw prices alone give no returns. Import adjustment factors or the previous close. "
    "If the prices are in fact adjusted, import them again with --prices proportional.",
    "proportional": "are proportionally adjusted: they give returns, but no raw prices.",
    "chart": "are adjusted additively or by an unknown method: they can be used for indicators, but give no "
    "returns. Import raw prices with their adjustment factors. If the adjustment was detected wrongly, "
    "import them again with --prices.",
}


class BarImporter(StagedBars):
    """The `Importer` and `TableWriter` of bars."""

    def __init__(self, context: ImportContext) -> None:
        super().__init__(context.report, compute_hashes=True)
        self._workspace = context.workspace
        self._file_index_by_hash: dict[int, int] = {}
        self.settings = {"prices": context.options.prices}

    def finish_validation(self) -> TableImport | None:
        for file_index, name in enumerate(self.source_names):
            if name in self.report.files:
                self._file_index_by_hash.setdefault(self.source_hashes[file_index], file_index)
        # A file that is already stored is not stored again, so it cannot conflict with a new one.
        stored = find_stored_sources(self, self._workspace.read_manifest(), self._file_index_by_hash)
        new_hashes = [source_hash for source_hash in self._file_index_by_hash if source_hash not in stored]
        self.reject_conflicting_files(self._get_file_indices(new_hashes))
        accepted_names = {
            source_hash: self.source_names[file_index]
            for source_hash, file_index in self._file_index_by_hash.items()
            if self.source_names[file_index] in self.report.files
        }
        if not accepted_names:
            return None
        self.report.coverage = self.describe_coverage(self._get_file_indices(list(accepted_names)))
        return TableImport(self, accepted_names)

    def get_related_imports(self, manifest: Manifest, /) -> list[ImportRecord]:
        return manifest.get_imports("bars")

    def report_changes(
        self, workspace: Workspace, manifest: Manifest, source_hashes: Sequence[int], /
    ) -> None:
        tables = self.select_tables(self._get_file_indices(source_hashes))
        stored_segments = load_segments(workspace, manifest, get_date_range(tables))
        self.report.changes += describe_changes(stored_segments, _to_segments(tables))
        self.report.account.notes += _describe_price_limitations(tables, manifest)
        user_fields = sorted({name for table in tables for name in table.schema.fields} - _BUILT_IN_FIELDS)
        if user_fields:
            self.report.account.notes.append(f"Other fields for factors to read: {', '.join(user_fields)}.")

    def write_tables(self, workspace: Workspace, source_hashes: Sequence[int], /) -> WrittenTables:
        file_indices = self._get_file_indices(source_hashes)
        entries = [
            write_bar_file(workspace, schema, rows) for schema, rows in self.select_tables(file_indices)
        ]
        return WrittenTables(entries, self.describe_coverage(file_indices), {"files": len(file_indices)})

    def _get_file_indices(self, source_hashes: Sequence[int]) -> frozenset[int]:
        return frozenset(self._file_index_by_hash[source_hash] for source_hash in source_hashes)


create_importer: ImporterFactory = BarImporter


def read_market(readers: Mapping[str, Reader], files: Files, options: ImportOptions) -> Market:
    """Return the market that importing `files` into an empty workspace would give, without storing it."""
    report = ImportReport("bars")
    staged_bars = StagedBars(report, compute_hashes=False)
    read_files(staged_bars, readers, files, options, report)
    file_indices = frozenset(range(len(staged_bars.source_names)))
    staged_bars.reject_conflicting_files(file_indices)
    if report.refused:
        messages = list(dict.fromkeys(report.refused.values()))
        raise FactorzooError("\n".join(messages[:MAX_LINES_SHOWN]))
    data = StoredMarketData(_to_segments(staged_bars.select_tables(file_indices)))
    if not data.assets:
        raise MissingDataError("`bars` contains no bars of A shares. Bars need a date, an asset and a close.")
    return Market(data)


def _to_segments(tables: Sequence[BarTable]) -> list[Segment]:
    return [Segment(schema, rows.get_column) for schema, rows in tables]


def _describe_price_limitations(tables: Sequence[BarTable], manifest: Manifest) -> list[str]:
    """Describe the stocks whose new prices lack either adjusted returns or raw prices."""
    stored_schemas = (
        SegmentSchema.from_json(entry)
        for record in manifest.get_imports("bars")
        for entry in record.table_files
    )
    schemas = [*stored_schemas, *(table.schema for table in tables)]
    has_factors = any("adj_factor" in schema.numeric_fields for schema in schemas)
    asset_columns_by_type: dict[str, list[pl.Series]] = {}
    for schema, rows in tables:
        if schema.table != "stocks" or "close" not in schema.numeric_fields:
            continue
        is_adjustable_raw = schema.adjustment_type == "raw" and (
            has_factors or "prev_close" in schema.numeric_fields
        )
        if not is_adjustable_raw and schema.adjustment_type != "recovered":
            asset_columns_by_type.setdefault(schema.adjustment_type, []).append(rows["asset"])
    notes = []
    for adjustment_type, asset_columns in asset_columns_by_type.items():
        codes = find_unique_values(column.to_numpy() for column in asset_columns)
        stocks = format_truncated_list([format_symbol(code) for code in codes.tolist()], 1)
        notes.append(f"The prices of {stocks} {_PRICE_LIMITATIONS[adjustment_type]}")
    return notes
