"""Commit a data kind that is stored as daily files. A day is identified by the digest of its bytes."""

import datetime as dt
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from factorzoo._utils.formatting import format_count
from factorzoo.ingest.report import ImportReport
from factorzoo.ingest.source_names import shorten_source_names
from factorzoo.store.data_files import format_daily_file_name, group_daily_files, is_daily_file_intact
from factorzoo.store.manifest import Manifest
from factorzoo.store.workspace import Workspace


@dataclass(frozen=True)
class StagedDailyFile:
    """One day's data file in the staging directory."""

    day: dt.date
    path: Path
    digest: str
    """The hexadecimal SHA-256 of its bytes."""
    source_names: Collection[str]
    """The source files that contributed to it."""


@dataclass(frozen=True)
class DailyImport:
    """The `PendingImport` of a daily kind."""

    staged_files: Sequence[StagedDailyFile]
    describe_changes: Callable[[dt.date, Sequence[str], str], list[str]]
    """Takes a day, the paths of its stored files (oldest first, at least one) and the path of a new file.
    Returns a sentence per change that the new file causes, or none if it changes nothing."""

    def commit(self, workspace: Workspace, manifest: Manifest, report: ImportReport, /) -> None:
        """Store the days that change the data as one import, and repair corrupt copies of the others."""
        changed_sources = self._find_changed_sources(workspace, manifest, report)
        # An unchanged day is listed too if it shares a source file with a changed one, so that this import
        # still contains that whole file after an earlier import is removed.
        new_files = [file for file in self.staged_files if not changed_sources.isdisjoint(file.source_names)]
        unchanged_days = {file.day for file in self.staged_files} - {file.day for file in new_files}
        if unchanged_days and not report.repaired:
            report.changes.append(f"{format_count(len(unchanged_days), 'day')} had already been imported.")
        if not new_files:
            return
        (workspace.root / report.kind).mkdir(exist_ok=True)
        listed_names = manifest.files
        names = [_get_relative_path(report.kind, file) for file in new_files]
        for file, name in zip(new_files, names, strict=True):
            if name not in listed_names:
                file.path.replace(workspace.root / name)
        sources = shorten_source_names({name for file in new_files for name in file.source_names})
        report.number = manifest.add_import(report.kind, sources, names, {"covers": report.coverage})

    def _find_changed_sources(
        self, workspace: Workspace, manifest: Manifest, report: ImportReport
    ) -> set[str]:
        """Report each staged file's changes, and return the source files of those that have any.

        A staged file that has the name of a corrupt stored file replaces it at once.
        """
        stored_names = group_daily_files(manifest.get_imports(report.kind))
        paths_by_day: dict[dt.date, list[str]] = {}
        changed_sources: set[str] = set()
        for file in self.staged_files:
            if file.day not in paths_by_day:
                paths_by_day[file.day] = [
                    str(workspace.root / name) for name in stored_names.get(file.day, ())
                ]
            earlier_paths = paths_by_day[file.day]
            final_path = workspace.root / _get_relative_path(report.kind, file)
            current_path = str(file.path)
            if str(final_path) in earlier_paths:
                if not is_daily_file_intact(final_path):
                    file.path.replace(final_path)
                    report.record_repair(f"the {report.kind} of {file.day}")
                current_path = str(final_path)
            if earlier_paths:
                if earlier_paths[-1] == current_path:
                    continue
                changes = self.describe_changes(file.day, earlier_paths, current_path)
                if not changes:
                    continue
                report.changes += changes
            changed_sources.update(file.source_names)
            earlier_paths.append(current_path)
        return changed_sources


def _get_relative_path(kind_name: str, file: StagedDailyFile) -> str:
    return f"{kind_name}/{format_daily_file_name(file.day, file.digest)}"
