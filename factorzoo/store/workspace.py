"""A workspace directory: its format version, its locks, and atomic updates of its manifest."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from factorzoo._utils.atomic import replacing
from factorzoo._utils.errors import FactorzooError, MissingDataError
from factorzoo._utils.progress import progress
from factorzoo.store.data_kinds import DATA_KINDS
from factorzoo.store.manifest import Manifest

FORMAT_VERSION = 1
_MANIFEST_FILE = "workspace.json"
_MANIFEST_LOCK = "ledger"  # part of the format: every release must lock the same file
_DERIVED_DATA_DIRECTORIES = ("values", "models")


class Workspace:
    """A workspace directory. Nothing is created until the first write."""

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        self.root = Path(root or os.environ.get("FACTORZOO_WORKSPACE") or "zoo").expanduser().absolute()

    @property
    def exists(self) -> bool:
        return self._manifest_path.is_file()

    def require_exists(self) -> None:
        """Raise `MissingDataError` unless the directory contains a workspace."""
        if not self.exists:
            raise MissingDataError(
                f"There is no workspace at {self.root}. Create one with `factorzoo import`, select another "
                "with --workspace, or try `factorzoo demo`."
            )

    def read_manifest(self) -> Manifest:
        """Read the current manifest. Return an empty one if the workspace does not exist yet."""
        if not self.exists:
            occupied_directories = self._find_occupied_directories()
            # Check again: a concurrent import may have written the manifest and then those files.
            if not self.exists:
                if occupied_directories:
                    raise FactorzooError(
                        f"{self.root} has files in {occupied_directories[0]}/ but no {_MANIFEST_FILE}, and "
                        "a workspace could overwrite them. Select a new directory with --workspace, or "
                        f"restore {_MANIFEST_FILE} if this was a workspace."
                    )
                return Manifest()
        try:
            stored = json.loads(self._manifest_path.read_text(encoding="utf-8"))
            version = stored.pop("format")
            if version > FORMAT_VERSION:
                raise FactorzooError(
                    f"{self.root} is in workspace format {version}, and this factorzoo reads formats up to "
                    f"{FORMAT_VERSION}. Upgrade factorzoo to open it."
                )
            return Manifest.from_json(stored)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise FactorzooError(
                f"{self._manifest_path} is corrupt ({error}). Restore it from a backup, or import into a "
                "new workspace."
            ) from error

    @contextmanager
    def acquire_lock(self, name: str = _MANIFEST_LOCK) -> Iterator[None]:
        """Acquire the inter-process lock `name`, by default the manifest's.

        The lock is not re-entrant. The operating system releases it if this process dies.
        """
        from filelock import FileLock, Timeout  # imports asyncio, which is slow to load

        lock_directory = self.root / "locks"
        lock_directory.mkdir(parents=True, exist_ok=True)
        lock = FileLock(lock_directory / f"{name}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            with progress("Waiting for another command on this workspace"):
                lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def edit_manifest(self) -> Iterator[Manifest]:
        """Lock the manifest, yield it, and commit its changes unless the block raises."""
        with self.acquire_lock():
            manifest = self.read_manifest()
            is_new_workspace = not self.exists
            if is_new_workspace:
                # The manifest precedes all data files, so files without a manifest are always the user's.
                self._write_manifest(manifest)
            original_json = json.dumps(manifest.to_json())
            is_changed = False
            try:
                yield manifest
                is_changed = json.dumps(manifest.to_json()) != original_json
                if is_changed:
                    self._write_manifest(manifest)
            finally:
                if is_new_workspace and not is_changed and not self._find_occupied_directories():
                    self._manifest_path.unlink()

    @property
    def _manifest_path(self) -> Path:
        return self.root / _MANIFEST_FILE

    def _write_manifest(self, manifest: Manifest) -> None:
        text = json.dumps({"format": FORMAT_VERSION, **manifest.to_json()}, indent=1)
        with replacing(self._manifest_path) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")

    def _find_occupied_directories(self) -> list[str]:
        """Return the workspace's data directories that are not empty."""
        return [
            name for name in (*DATA_KINDS, *_DERIVED_DATA_DIRECTORIES) if any((self.root / name).glob("*"))
        ]
