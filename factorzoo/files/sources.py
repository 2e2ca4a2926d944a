"""A uniform interface to files on disk, archive members and DataFrames."""

import io
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING

from factorzoo._utils.encoding import decode_text

if TYPE_CHECKING:
    import polars as pl

MAX_IN_MEMORY_BYTES = 64 << 20
"""An archive member of this size or more is extracted to a temporary file instead of memory."""
COPY_BUFFER_BYTES = 4 << 20
_MIN_STREAMED_BYTES = 128 << 10  # a smaller member is extracted once, not decompressed at every `open`


class Source:
    """A file on disk, an archive member, or a DataFrame."""

    def __init__(self, name: str, content: Path | bytes | pl.DataFrame, is_explicit: bool = True) -> None:
        self.name = name
        """A label with the directories and archives, such as ``20230201.zip/entrust.csv``. Never opened."""
        self.is_explicit = is_explicit
        """Whether the user specified this file itself, rather than a directory, pattern or archive."""
        self.encoding: str | None = None
        """The codec that the user specified, if any."""
        self._content = content

    def __repr__(self) -> str:
        return f"Source({self.name!r})"

    @property
    def content(self) -> Path | bytes | pl.DataFrame:
        """The data. A path may be a temporary file, which is deleted with this object."""
        return self._content

    @property
    def frame(self) -> pl.DataFrame | None:
        """The DataFrame, or None for a file."""
        return None if isinstance(self._content, Path | bytes) else self._content

    @property
    def filename(self) -> str:
        """The last component of `name`."""
        return self.name.rpartition("/")[2]

    @property
    def size(self) -> int:
        """The size in bytes. It is an estimate for a DataFrame and for the content of a gz file."""
        if isinstance(self._content, Path):
            return self._content.stat().st_size
        if isinstance(self._content, bytes):
            return len(self._content)
        return int(self._content.estimated_size())

    def open(self) -> IO[bytes]:
        """Open a binary stream. A large zip or gz member is decompressed as it is read."""
        return open_content(self.content)

    def read(self, size: int = -1) -> bytes:
        """Return the first `size` bytes, or all of them if `size` is negative. A DataFrame has none."""
        with self.open() as stream:
            return stream.read(size)

    def read_text(self) -> str:
        """Return the whole file as text. It must be in UTF-8, GBK, or UTF-16 with a byte order mark."""
        return decode_text(self.read(), self.name, self.encoding)


class ArchiveMember(Source):
    """An archive member that is extracted on demand, and never to a path derived from its name."""

    def __init__(
        self, name: str, size: int, open_stream: Callable[[], IO[bytes]], is_explicit: bool = False
    ) -> None:
        super().__init__(name, b"", is_explicit)
        self._size = size
        self._open_stream = open_stream
        self._extracted: Path | bytes | None = None

    @property
    def content(self) -> Path | bytes:
        return self.extract()

    @property
    def size(self) -> int:
        return self._size

    def open(self) -> IO[bytes]:
        if self._extracted is None and self._size >= _MIN_STREAMED_BYTES:
            return self._open_stream()
        return super().open()

    def extract(self) -> Path | bytes:
        """Extract the member on the first call. Return its bytes, or the path of a temporary file."""
        if self._extracted is None:
            with self._open_stream() as stream:
                self._extracted = self._spool_stream(stream)
        return self._extracted

    def _spool_stream(self, stream: IO[bytes]) -> Path | bytes:
        prefix = stream.read(MAX_IN_MEMORY_BYTES)
        if len(prefix) < MAX_IN_MEMORY_BYTES:
            return prefix
        descriptor, name = tempfile.mkstemp(prefix="factorzoo-")
        path = Path(name)
        weakref.finalize(self, path.unlink, missing_ok=True)
        with os.fdopen(descriptor, "wb") as temporary_file:
            temporary_file.write(prefix)
            shutil.copyfileobj(stream, temporary_file, COPY_BUFFER_BYTES)
        return path


def open_content(content: Path | bytes | pl.DataFrame) -> IO[bytes]:
    """Open a seekable binary stream on `content`. The stream of a DataFrame is empty."""
    if isinstance(content, Path):
        return content.open("rb")
    return io.BytesIO(content if isinstance(content, bytes) else b"")
