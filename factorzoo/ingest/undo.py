"""Remove an import, or some of its source files, from the manifest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.formatting import format_count
from factorzoo.ingest.source_names import SourceMatcher
from factorzoo.store.data_files import delete_orphan_files
from factorzoo.store.manifest import ImportRecord
from factorzoo.store.workspace import Workspace

_MAX_NUMBERS_SHOWN = 10


class ImportMatch(NamedTuple):
    """An import, and the indices of its `sources` that a target names."""

    record: ImportRecord
    source_indices: Sequence[int]


def find_matching_imports(records: Sequence[ImportRecord], target: str) -> list[ImportMatch]:
    """Return the import whose number is `target`, or else those with a source at the path `target`."""
    for record in records:
        if str(record.number) == target:
            return [ImportMatch(record, range(len(record.sources)))]
    if not target:
        return []
    matcher = SourceMatcher(target)
    matches = [
        ImportMatch(record, [index for index, name in enumerate(record.sources) if matcher.is_match(name)])
        for record in records
    ]
    return [match for match in matches if match.source_indices]


def remove_import(workspace: Workspace, target: str) -> str:
    """Remove the import or the source files that `target` names, and return a message for the user."""
    with workspace.edit_manifest() as manifest:
        record, removed_indices = _find_single_match(manifest.imports, target)
        remaining_indices = sorted(set(range(len(record.sources))) - set(removed_indices))
        if not remaining_indices:
            manifest.imports.remove(record)
        elif record.source_hashes:
            manifest.replace_import(_select_sources(record, remaining_indices))
        else:
            raise FactorzooError(
                f"{target} was merged with other files in import {record.number}. Remove them all with "
                f"`factorzoo remove {record.number}`, and import the others again."
            )
    delete_orphan_files(workspace)

    if len(removed_indices) == 1:
        removed_files = record.sources[removed_indices[0]]
    else:
        removed_files = format_count(len(removed_indices), "file")
    if remaining_indices:
        removed = f"{removed_files} from import {record.number}"
    else:
        removed = f"import {record.number} ({record.kind} from {removed_files})"
    return f"Removed {removed}. Any data that it had replaced is restored."


def _find_single_match(records: Sequence[ImportRecord], target: str) -> ImportMatch:
    matches = find_matching_imports(records, target)
    if not matches:
        raise FactorzooError(
            f"No import, imported file or model is called {target!r}. `factorzoo status` lists them."
        )
    if len(matches) > 1:
        numbers = ", ".join(str(match.record.number) for match in matches[:_MAX_NUMBERS_SHOWN])
        raise FactorzooError(f"{target} is in the imports {numbers}. Pass the number of the one to remove.")
    return matches[0]


def _select_sources(record: ImportRecord, indices: Sequence[int]) -> ImportRecord:
    """Return `record` with only these sources. The rows of the others stay in its files, but are inactive."""
    source_hashes = [record.source_hashes[index] for index in indices]
    detail = record.detail | {"series": source_hashes, "covers": ""}
    return replace(record, sources=[record.sources[index] for index in indices], detail=detail)
