"""A directory for the files that an import has written and not yet committed."""

import shutil
import tempfile
import threading
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from factorzoo.store.workspace import Workspace

# These names are part of the workspace format: concurrent commands may run different releases.
_PARENT_DIRECTORY = "incoming"
_PARENT_LOCK = "incoming"
_LIVENESS_LOCK_FILE = "alive"
_UUID_GLOB = "[0-9a-f]" * 32


class StagingDirectory(ExitStack):
    """One command's private directory in the workspace. It is created on first use, and deleted on exit.

    The command holds a lock inside it, so that other commands can tell it from that of a killed process.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._creation_lock = threading.Lock()
        self._path: Path | None = None

    def open_temporary_file(self) -> IO[bytes]:
        """Open a file that is deleted when it is closed."""
        return tempfile.TemporaryFile(dir=self._get_path())

    def create_file_path(self) -> Path:
        """Return an unused path, on the workspace's file system so that the file can be renamed into it."""
        return self._get_path() / uuid.uuid4().hex

    def _get_path(self) -> Path:
        with self._creation_lock:
            if self._path is None:
                self._path = self._create_directory()
            return self._path

    def _create_directory(self) -> Path:
        parent = self._workspace.root / _PARENT_DIRECTORY
        with self._workspace.acquire_lock(_PARENT_LOCK):
            for other_directory in parent.glob(_UUID_GLOB):
                if _is_abandoned(other_directory):
                    shutil.rmtree(other_directory, ignore_errors=True)
            directory = parent / uuid.uuid4().hex
            directory.mkdir(parents=True)
            liveness_lock = FileLock(directory / _LIVENESS_LOCK_FILE, thread_local=False)
            liveness_lock.acquire()
            self.callback(self._delete_directory, directory, liveness_lock.release)
        return directory

    def _delete_directory(self, directory: Path, release_lock: Callable[[], None]) -> None:
        with self._workspace.acquire_lock(_PARENT_LOCK), suppress(OSError):
            release_lock()
            shutil.rmtree(directory, ignore_errors=True)
            directory.parent.rmdir()  # fails while another command has a directory there


def _is_abandoned(directory: Path) -> bool:
    try:
        with FileLock(directory / _LIVENESS_LOCK_FILE, blocking=False):
            return True
    except Timeout:
        return False
