"""Commit a data kind that is stored as tables. A source file is identified by its source hash."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.formatting import format_count
from factorzoo.ingest.report import ImportReport
from factorzoo.store.data_files import is_table_file_intact
from factorzoo.store.manifest import DataFileEntry, ImportRecord, Manifest
from factorzoo.store.workspace import Workspace


class WrittenTables(NamedTuple):
    """The result of `TableWriter.write_tables`."""

    entries: Sequence[DataFileEntry]
    coverage: str
    extra_detail: Mapping[str, Any]
    """Further keys for the import's ``detail``."""


class TableWriter(Protocol):
    """Writes the validated rows of any subset of the source files."""

    @property
    def settings(self) -> Mapping[str, str | None]:
        """The options, by name, that the import's ``detail`` stores. Another value makes a file new.

        None means that the user did not pass the option, and matches any stored value.
        """
        ...

    def get_related_imports(self, manifest: Manifest, /) -> Sequence[ImportRecord]:
        """Return the imports that may contain the same source files, oldest first."""
        ...

    def report_changes(
        self, workspace: Workspace, manifest: Manifest, source_hashes: Sequence[int], /
    ) -> None:
        """Add to the report what storing these files changes."""
        ...

    def write_tables(self, workspace: Workspace, source_hashes: Sequence[int], /) -> WrittenTables:
        """Write the rows of these files with `write_table_file`, with the source hash as ``series``."""
        ...


@dataclass(frozen=True)
class TableImport:
    """The `PendingImport` of a table kind."""

    writer: TableWriter
    source_names: Mapping[int, str]
    """The name of each accepted file by its source hash, in reading order."""

    def commit(self, workspace: Workspace, manifest: Manifest, report: ImportReport, /) -> None:
        """Store the new files as one import. A stored file changes nothing, unless its import is corrupt."""
        stored = find_stored_sources(self.writer, manifest, self.source_names)
        stored_numbers = [record.number for record in stored.values()]
        for record in self.writer.get_related_imports(manifest):
            if record.number not in stored_numbers:
                continue
            if all(is_table_file_intact(workspace, entry) for entry in record.table_files):
                files = format_count(stored_numbers.count(record.number), "file")
                report.account.notes.append(f"Import {record.number} already contains {files} of these.")
            else:
                self._repair_import(workspace, manifest, record)
                report.number = record.number
                report.record_repair(f"import {record.number}")

        new_hashes = [source_hash for source_hash in self.source_names if source_hash not in stored]
        if new_hashes:
            self.writer.report_changes(workspace, manifest, new_hashes)
            report.number = manifest.add_import(report.kind, *self._write_sources(workspace, new_hashes))

    def _repair_import(self, workspace: Workspace, manifest: Manifest, record: ImportRecord) -> None:
        """Rewrite the corrupt import `record`, which requires all of its files and its settings."""
        stored_settings = {name: record.detail[name] for name in self.writer.settings}
        has_all_files = self.source_names.keys() >= set(record.source_hashes)
        if not has_all_files or stored_settings != self.writer.settings:
            options = "".join(f", with --{name} {value}" for name, value in stored_settings.items() if value)
            raise FactorzooError(
                f"Import {record.number} is corrupt. To repair it, import its "
                f"{format_count(len(record.source_hashes), 'file')} in one command{options}. To discard it, "
                f"run `factorzoo remove {record.number}`."
            )
        sources, files, detail = self._write_sources(workspace, record.source_hashes)
        manifest.replace_import(replace(record, sources=sources, files=files, detail=detail))

    def _write_sources(
        self, workspace: Workspace, source_hashes: Sequence[int]
    ) -> tuple[list[str], list[str], dict[str, Any]]:
        """Write these files' rows. Return the `sources`, `files` and `detail` of their `ImportRecord`."""
        written = self.writer.write_tables(workspace, source_hashes)
        detail = {
            "parts": list(written.entries),
            "series": list(source_hashes),
            **written.extra_detail,
            **self.writer.settings,
            "covers": written.coverage,
        }
        sources = [self.source_names[source_hash] for source_hash in source_hashes]
        return sources, [entry["file"] for entry in written.entries], detail


def find_stored_sources(
    writer: TableWriter, manifest: Manifest, source_hashes: Collection[int]
) -> dict[int, ImportRecord]:
    """Return the latest import of each of `source_hashes`, if it has the settings of `writer`."""
    latest_imports = {
        source_hash: record
        for record in writer.get_related_imports(manifest)
        for source_hash in record.source_hashes
        if source_hash in source_hashes
    }
    passed_settings = {name: value for name, value in writer.settings.items() if value is not None}
    return {
        source_hash: record
        for source_hash, record in latest_imports.items()
        if all(record.detail[name] == value for name, value in passed_settings.items())
    }
