"""The table of data kinds.

To add a kind, add a row to `DATA_KINDS` and a package ``factorzoo.ingest.<name>`` whose ``importer``
module defines ``create_importer``: see `factorzoo.ingest.protocol`.
"""

from dataclasses import dataclass
from enum import Enum, auto


class StorageForm(Enum):
    """How the data files of a kind are divided, named and checked."""

    TABLES = auto()
    """One file per import and schema, with a random name. The manifest records its CRC-32."""
    DAILY_FILES = auto()
    """One file per import and date. Its name contains the date and the SHA-256 digest of its bytes."""


@dataclass(frozen=True)
class DataKind:
    """A kind of data that can be imported."""

    name: str
    """The `kind` of its readers and import records, its workspace directory and its `ingest` package."""
    storage_form: StorageForm


DATA_KINDS = {
    kind.name: kind
    for kind in (
        DataKind("orders", StorageForm.DAILY_FILES),
        DataKind("bars", StorageForm.TABLES),
        DataKind("members", StorageForm.TABLES),
    )
}
