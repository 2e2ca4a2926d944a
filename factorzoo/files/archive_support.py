"""What all archive formats share: the expansion limit, error translation and member streams."""

import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Buffer, Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, NamedTuple

from factorzoo._utils.errors import FactorzooError
from factorzoo.files import sources
from factorzoo.files.sources import COPY_BUFFER_BYTES, ArchiveMember, Source

# Market data compresses 5 to 30 times. An archive, including its nested archives, may expand to
# MAX_EXPANSION_RATIO times its size plus EXPANSION_ALLOWANCE_BYTES.
MAX_EXPANSION_RATIO = 200
EXPANSION_ALLOWANCE_BYTES = 256 << 20
EXTRACTION_REMEDY = "Extract it and import the directory."

_MEMBER_OVERHEAD_BYTES = 4096  # charged per member, so that millions of empty members also reach the limit
_STREAM_BUFFER_BYTES = 64 << 10
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
)

type ReadFunction = Callable[[int], bytes]
"""Returns at most the given number of bytes, and no bytes at the end of the data."""


class Archive(NamedTuple):
    """An open archive."""

    expanded_size: int
    """The total size of the members in bytes, or an estimate."""
    members: Iterable[Source]


class ExpansionLimitError(FactorzooError):
    """A size or depth limit was exceeded. This rejects the outermost archive."""


class ExpansionBudget:
    """Limits the number of bytes to which one archive and its nested archives expand."""

    def __init__(self, archive: Source) -> None:
        self._archive_name = archive.name
        self._limit = EXPANSION_ALLOWANCE_BYTES + MAX_EXPANSION_RATIO * archive.size
        self._charged = 0

    def charge(self, byte_count: int, member_count: int = 0) -> None:
        """Add to the expanded size, and raise `ExpansionLimitError` if it exceeds the limit."""
        self._charged += byte_count + member_count * _MEMBER_OVERHEAD_BYTES
        if self._charged > self._limit:
            raise ExpansionLimitError(
                f"{self._archive_name} expands to over {self._limit >> 20:,} MB, the limit for its size "
                f"({MAX_EXPANSION_RATIO} times, plus {EXPANSION_ALLOWANCE_BYTES >> 20} MB). If it is market "
                "data, extract it and import the directory."
            )


def create_corruption_error(name: str, cause: object) -> FactorzooError:
    return FactorzooError(f"{name} is corrupt or truncated ({cause}). Download it again.")


def create_password_error(name: str) -> FactorzooError:
    return FactorzooError(f"{name} requires a password. {EXTRACTION_REMEDY}")


@contextmanager
def translate_errors(name: str) -> Iterator[None]:
    """Convert the exceptions of the decompressors to a `FactorzooError` about the file `name`."""
    try:
        yield
    except _CORRUPTION_ERRORS as error:
        raise create_corruption_error(name, error) from error
    except NotImplementedError as error:
        raise FactorzooError(f"{name} cannot be decompressed ({error}). {EXTRACTION_REMEDY}") from error


class _MemberStream(io.RawIOBase):
    """Adapts a `ReadFunction` to a raw stream, and translates its exceptions."""

    def __init__(self, name: str, read: ReadFunction) -> None:
        self._name = name
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        with translate_errors(self._name):
            data = self._read(min(len(view), COPY_BUFFER_BYTES))
        view[: len(data)] = data
        return len(data)


def open_member_stream(name: str, read: ReadFunction) -> IO[bytes]:
    """Return a buffered stream on `read`, whose errors refer to the member `name`."""
    return io.BufferedReader(_MemberStream(name, read), _STREAM_BUFFER_BYTES)


def format_member_name(archive: Source, member_path: str) -> str:
    """Return the printable label of a member, such as ``day.zip/600000.SH/orders.csv``."""
    printable = "".join(character if character.isprintable() else "?" for character in member_path)
    return f"{archive.name}/{printable.replace('\\', '/')}"


def extract_member(name: str, size: int, read: ReadFunction) -> Source:
    """Extract a member of `size` bytes immediately, as an archive without random access requires."""
    if size < sources.MAX_IN_MEMORY_BYTES:
        return Source(name, b"".join(iter(partial(read, size), b"")), is_explicit=False)
    member = ArchiveMember(name, size, partial(open_member_stream, name, read))
    member.extract()
    return member
