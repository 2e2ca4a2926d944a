"""Import an index's members (成分股)."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product

import numpy as np
import polars as pl

from factorzoo._utils.formatting import format_count
from factorzoo.ingest.batch import Batch
from factorzoo.ingest.layouts import TABLE_FILE_POLICY
from factorzoo.ingest.members.member_validation import MemberFile, validate_members
from factorzoo.ingest.protocol import ImportContext, ImporterFactory
from factorzoo.ingest.table_commit import TableImport, WrittenTables
from factorzoo.market import sessions
from factorzoo.registry.entries import validate_name
from factorzoo.store.codes import format_symbol
from factorzoo.store.data_files import write_table_file
from factorzoo.store.manifest import ImportRecord, Manifest
from factorzoo.store.members import get_universe_imports, load_intervals, to_intervals
from factorzoo.store.membership import (
    MAX_LIST_MONTHS,
    OPEN_END_DATE,
    MembershipIntervals,
    compute_membership,
)
from factorzoo.store.workspace import Workspace


class MemberImporter:
    """The `Importer` and `TableWriter` of the universe that the options name."""

    file_policy = TABLE_FILE_POLICY

    def __init__(self, context: ImportContext) -> None:
        self._universe = validate_name(context.options.universe or "")
        self._report = context.report
        self._files: list[MemberFile] = []
        self._files_by_hash: dict[int, MemberFile] = {}
        self.settings = {"universe": self._universe}

    def validate_batch(self, batch: Batch, frames: Iterable[pl.DataFrame], /) -> MemberFile:
        (rows,) = frames
        return validate_members(batch, rows)

    def add_result(self, file: MemberFile, /) -> None:
        self._files.append(file)
        self._files_by_hash.setdefault(file.source_hash, file)

    def finish_validation(self) -> TableImport | None:
        report = self._report
        self._reject_conflicting_files()
        for file in self._files:
            if file.name not in report.refused:
                report.files[file.name] = file.layout
                report.account.add(file.account)
        accepted = [file for file in self._files_by_hash.values() if file.name not in report.refused]
        if not accepted:
            return None
        source_names = {file.source_hash: file.name for file in accepted}
        report.coverage = self._describe_coverage(self._concatenate_rows(source_names))
        if any(file.is_dated_list for file in accepted):
            report.account.notes.append(
                f"A dated list is valid until the next list, for {MAX_LIST_MONTHS} months at most."
            )
        return TableImport(self, source_names)

    def get_related_imports(self, manifest: Manifest, /) -> list[ImportRecord]:
        return get_universe_imports(manifest, self._universe)

    def report_changes(
        self, workspace: Workspace, manifest: Manifest, source_hashes: Sequence[int], /
    ) -> None:
        stored = load_intervals(workspace, manifest, self._universe)
        if stored:
            self._report.changes += _describe_changes(
                stored, to_intervals(self._concatenate_rows(source_hashes))
            )

    def write_tables(self, workspace: Workspace, source_hashes: Sequence[int], /) -> WrittenTables:
        rows = self._concatenate_rows(source_hashes)
        return WrittenTables(
            [write_table_file(workspace, "members", rows)], self._describe_coverage(rows), {}
        )

    def _concatenate_rows(self, source_hashes: Iterable[int]) -> pl.DataFrame:
        return pl.concat(self._files_by_hash[source_hash].rows for source_hash in source_hashes)

    def _reject_conflicting_files(self) -> None:
        """Reject pairs of files that cannot both belong to one index, since their union is no index."""
        files = self._files_by_hash.values()
        date_ranges = {file.name: _get_date_ranges(file) for file in files}
        for first, second in combinations(files, 2):
            if first.index_code and second.index_code and first.index_code != second.index_code:
                cause = f"are different indexes, {first.index_code} and {second.index_code}"
            elif _has_overlap(date_ranges[first.name], date_ranges[second.name]) and _has_common_stock(
                first, second
            ):
                cause = "both list members for the same dates"
            else:
                continue
            for file in (first, second):
                self._report.reject_file(
                    file.name, f"{first.name} and {second.name} {cause}. Import them one at a time."
                )

    def _describe_coverage(self, rows: pl.DataFrame) -> str:
        first_date = str(rows["start"].min())
        last_date = str(rows["end"].fill_null(rows["start"]).max())
        if first_date == last_date:
            dates = f"on {first_date}"
        elif last_date == str(OPEN_END_DATE):
            dates = f"from {first_date}"
        else:
            dates = f"from {first_date} to {last_date}"
        return f"{format_count(rows['asset'].n_unique(), 'stock')} in {self._universe} {dates}"


create_importer: ImporterFactory = MemberImporter


def _get_date_ranges(file: MemberFile) -> list[tuple[str, str]]:
    """Return the inclusive ISO date ranges that `file` covers: each list's date, or one overall range."""
    if file.is_dated_list:
        return [(str(date), str(date)) for date in file.rows["start"].unique()]
    return [(str(file.rows["start"].min()), str(file.rows["end"].max()))]


def _has_overlap(ranges: Sequence[tuple[str, str]], other_ranges: Sequence[tuple[str, str]]) -> bool:
    return any(
        start <= other_end and other_start <= end
        for (start, end), (other_start, other_end) in product(ranges, other_ranges)
    )


def _has_common_stock(first: MemberFile, second: MemberFile) -> bool:
    return not set(first.rows["asset"]).isdisjoint(second.rows["asset"])


def _describe_changes(stored: Sequence[MembershipIntervals], new: MembershipIntervals) -> list[str]:
    """Describe the members that `new` adds or drops on dates that already had members."""
    dates = sessions()
    stored_members, stored_codes = compute_membership(stored, dates)
    is_member, codes = compute_membership([*stored, new], dates)
    was_member = np.zeros_like(is_member)
    was_member[:, np.searchsorted(codes, stored_codes)] = stored_members
    is_added = is_member & ~was_member & was_member.any(axis=1, keepdims=True)
    is_dropped = was_member & ~is_member
    sentences = []
    for action, is_changed in (("Added", is_added), ("Dropped", is_dropped)):
        if is_changed.any():
            row, column = np.argwhere(is_changed)[0]
            stocks = format_count(int(is_changed.any(axis=0).sum()), "stock")
            example = f"{format_symbol(int(codes[column]))} on {dates[row]}"
            sentences.append(f"{action} {stocks} on dates that had members, such as {example}.")
    return sentences
