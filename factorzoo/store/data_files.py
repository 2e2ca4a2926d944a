"""Name, verify and delete the data files of both storage forms."""

import contextlib
import datetime as dt
import hashlib
import re
import uuid
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from factorzoo._utils.atomic import replacing
from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.formatting import format_count
from factorzoo.store.data_kinds import DATA_KINDS, StorageForm
from factorzoo.store.manifest import DataFileEntry, ImportRecord
from factorzoo.store.workspace import Workspace

if TYPE_CHECKING:
    import polars as pl

_DIGEST_LENGTH = 24
_ROW_GROUP_SIZE = 1 << 18
_CHECKSUM_BLOCK_BYTES = 1 << 18
# The names that an import creates, including the temporary files of `replacing`. No other file is deleted.
_FILE_NAME_PATTERNS = {
    StorageForm.TABLES: re.compile(r"[0-9a-f]{32}\.parquet|\.[0-9a-f]{32}\.draft"),
    StorageForm.DAILY_FILES: re.compile(rf"\d{{4}}-\d\d-\d\d\.[0-9a-f]{{{_DIGEST_LENGTH}}}\.parquet"),
}


def write_table_file(workspace: Workspace, kind_name: str, rows: pl.DataFrame) -> DataFileEntry:
    """Write `rows` under a new name. Call this inside `edit_manifest`, and list the file there."""
    name = f"{kind_name}/{uuid.uuid4().hex}.parquet"
    with replacing(workspace.root / name) as temporary_path:
        with temporary_path.open("wb") as stream:
            rows.write_parquet(stream, compression="lz4", statistics=False, row_group_size=_ROW_GROUP_SIZE)
        checksum = _compute_crc32(temporary_path)
    return {"file": name, "crc32": checksum, "rows": rows.height}


def is_table_file_intact(workspace: Workspace, entry: DataFileEntry) -> bool:
    """Return whether the file exists and matches the checksum in `entry`."""
    try:
        return bool(_compute_crc32(workspace.root / entry["file"]) == entry["crc32"])
    except FileNotFoundError:
        return False


def verify_table_file(workspace: Workspace, record: ImportRecord, entry: DataFileEntry) -> str:
    """Return the path of one of the table files of `record`. Raise if it is missing or corrupt."""
    if is_table_file_intact(workspace, entry):
        return str(workspace.root / entry["file"])
    if record not in workspace.read_manifest().imports:
        raise FactorzooError(
            f"Another command changed or removed import {record.number}. Run this command again."
        )
    sources = record.sources[0]
    if len(record.sources) > 1:
        sources += f" together with the other {format_count(len(record.sources) - 1, 'file')}"
    raise FactorzooError(
        f"The {record.kind} of import {record.number} are corrupt or missing in {workspace.root}. To repair "
        f"them, import {sources} again. To discard them, run `factorzoo remove {record.number}`."
    )


def _compute_crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as stream:
        while block := stream.read(_CHECKSUM_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum


def format_daily_file_name(day: dt.date, digest: str) -> str:
    """Return ``<date>.<digest>.parquet``. `digest` is the hexadecimal SHA-256 of the file's bytes."""
    return f"{day}.{digest[:_DIGEST_LENGTH]}.parquet"


def parse_daily_file_date(name: str) -> dt.date:
    """Return the date in the name, or the workspace-relative path, of a daily file."""
    file_name = name.rpartition("/")[2]
    return dt.date.fromisoformat(file_name.partition(".")[0])


def is_daily_file_intact(path: Path) -> bool:
    """Return whether the file exists and matches the digest in its name."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return path.name == format_daily_file_name(parse_daily_file_date(path.name), digest)


def group_daily_files(records: list[ImportRecord]) -> dict[dt.date, list[str]]:
    """Return the workspace-relative paths of the daily files of `records` by date, oldest import first."""
    names_by_day: dict[dt.date, list[str]] = {}
    for record in records:
        for name in record.files:
            names_by_day.setdefault(parse_daily_file_date(name), []).append(name)
    return names_by_day


def delete_orphan_files(workspace: Workspace) -> None:
    """Delete the data files that the manifest does not list.

    Imports add data files only under the manifest lock, so no uncommitted import loses a file.
    """
    with workspace.acquire_lock():
        listed_files = workspace.read_manifest().files
        for kind in DATA_KINDS.values():
            pattern = _FILE_NAME_PATTERNS[kind.storage_form]
            for path in (workspace.root / kind.name).glob("*"):
                if f"{kind.name}/{path.name}" not in listed_files and pattern.fullmatch(path.name):
                    # Windows cannot delete a file that is being read. The next call retries.
                    with contextlib.suppress(OSError):
                        path.unlink()
