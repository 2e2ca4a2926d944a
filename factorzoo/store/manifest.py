"""The manifest of imports, and its mapping to the JSON keys of workspace format 1."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

type DataFileEntry = dict[str, Any]
"""A table file as the manifest lists it: ``file``, ``crc32``, ``rows`` and the keys that its kind adds."""

# Stored key -> field name. The stored keys never change.
_RECORD_FIELDS = {
    "number": "number",
    "kind": "kind",
    "at": "created_at",
    "sources": "sources",
    "files": "files",
    "detail": "detail",
}
_MANIFEST_FIELDS = {"imports": "imports", "next_number": "next_number", "simulated": "simulated"}


@dataclass(frozen=True)
class ImportRecord:
    """One import. Its data files are immutable, and later imports override earlier ones."""

    number: int
    kind: str
    """A key of `DATA_KINDS`."""
    created_at: str
    """A timestamp in ISO format."""
    sources: Sequence[str]
    """The names of the source files."""
    files: Sequence[str]
    """The paths of the data files, relative to the workspace, with forward slashes."""
    detail: dict[str, Any] = field(default_factory=dict)
    """Metadata that is specific to the kind, under its stored keys."""

    @property
    def coverage(self) -> str:
        """The imported stocks and dates, such as ``5 stocks on 2023-07-11``; empty if unknown."""
        return str(self.detail.get("covers", ""))

    @property
    def source_hashes(self) -> Sequence[int]:
        """The hash of each of `sources`. Empty unless the kind is stored as tables."""
        source_hashes: Sequence[int] = self.detail.get("series", ())
        return source_hashes

    @property
    def table_files(self) -> Sequence[DataFileEntry]:
        """The entry of each of `files`. Empty unless the kind is stored as tables."""
        entries: Sequence[DataFileEntry] = self.detail.get("parts", ())
        return entries

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{_RECORD_FIELDS[key]: value for key, value in stored.items()})

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, name) for key, name in _RECORD_FIELDS.items()}


@dataclass
class Manifest:
    """The list of a workspace's imports. Replacing its file commits an import or a removal."""

    imports: list[ImportRecord] = field(default_factory=list)
    next_number: int = 1
    simulated: bool = False
    """Whether the data is simulated. Every report states it."""

    @property
    def files(self) -> set[str]:
        """The data files of all imports, relative to the workspace."""
        return {name for record in self.imports for name in record.files}

    def get_imports(self, kind_name: str) -> list[ImportRecord]:
        """Return the imports of one data kind, oldest first."""
        return [record for record in self.imports if record.kind == kind_name]

    def add_import(
        self, kind_name: str, sources: Sequence[str], files: Sequence[str], detail: dict[str, Any]
    ) -> int:
        """Append an import record, and return its number."""
        number = self.next_number
        created_at = dt.datetime.now().astimezone().isoformat(timespec="seconds")
        self.imports.append(ImportRecord(number, kind_name, created_at, sources, files, detail))
        self.next_number += 1
        return number

    def replace_import(self, record: ImportRecord) -> None:
        """Replace the import that has the number of `record`, keeping its precedence."""
        numbers = [stored.number for stored in self.imports]
        self.imports[numbers.index(record.number)] = record

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        values = {_MANIFEST_FIELDS[key]: value for key, value in stored.items()}
        values["imports"] = [ImportRecord.from_json(record) for record in stored["imports"]]
        return cls(**values)

    def to_json(self) -> dict[str, Any]:
        stored = {key: getattr(self, name) for key, name in _MANIFEST_FIELDS.items()}
        stored["imports"] = [record.to_json() for record in self.imports]
        return stored
