"""7z archives. This is the only module that depends on py7zr's internals.

py7zr's public `extractall` reads 1 MB of compressed input for each member, however small the member is.
For a solid archive of small files, such as Wind's, it therefore buffers nearly the whole compressed
archive. It also computes two checksums on the decoding thread, which limits the speed of the import.
"""

import io
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import groupby
from typing import IO, Any

import py7zr

from factorzoo._utils.errors import FactorzooError
from factorzoo.files.archive_support import (
    Archive,
    ExpansionBudget,
    ReadFunction,
    create_corruption_error,
    create_password_error,
    extract_member,
    format_member_name,
)
from factorzoo.files.sources import Source, open_content

_COMPRESSED_CHUNK_BYTES = 1 << 20
_MAX_DECODED_CHUNK_BYTES = 32 << 20
_PREFETCH_CHUNK_COUNT = 8


def open_7z(source: Source, budget: ExpansionBudget) -> Archive:
    """Read the index of a 7z archive. The members are extracted as they are iterated."""
    with ExitStack() as stack, _translate_7z_errors(source.name):
        stream = stack.enter_context(open_content(source.content))
        archive: Any = py7zr.SevenZipFile(stream)  # type: ignore[arg-type,unused-ignore]
        if archive.needs_password():
            raise create_password_error(source.name)
        expanded_size = sum(entry.uncompressed for entry in archive.files if not entry.emptystream)
        budget.charge(expanded_size, len(archive.files))
        stack.pop_all()  # `_extract_members` closes the stream
    return Archive(expanded_size, _extract_members(source, archive, stream))


@contextmanager
def _translate_7z_errors(name: str) -> Iterator[None]:
    try:
        yield
    except py7zr.exceptions.PasswordRequired:
        raise create_password_error(name) from None
    except py7zr.exceptions.UnsupportedCompressionMethodError as error:
        raise NotImplementedError("its compression method is not supported") from error
    except FactorzooError, OSError, MemoryError:
        raise
    except Exception as error:  # py7zr raises many exception types on a corrupt header
        raise create_corruption_error(name, error) from error


def _extract_members(source: Source, archive: Any, stream: IO[bytes]) -> Iterator[Source]:
    with stream, _translate_7z_errors(source.name):
        for entry in archive.files:
            if entry.emptystream and not entry.is_directory:
                yield Source(format_member_name(source, entry.filename), b"", is_explicit=False)
        entries = [entry for entry in archive.files if not entry.emptystream]
        if not entries:
            return
        # The 7z format calls a solid block a "folder".
        streams = archive.header.main_streams
        block_indices = {id(block): index for index, block in enumerate(streams.unpackinfo.folders)}
        for block_index, group in groupby(entries, key=lambda entry: block_indices[id(entry.folder)]):
            block_entries = list(group)
            start, stop = streams.packinfo.packpositions[block_index : block_index + 2]
            stream.seek(archive.afterheader + start)
            block = _SolidBlock(source.name, stream, block_entries, stop - start)
            for entry in block_entries:
                read = block.create_member_reader(entry.uncompressed, entry.crc32)
                yield extract_member(format_member_name(source, entry.filename), entry.uncompressed, read)


class _SolidBlock:
    """Decodes the members that are compressed as one stream, ahead of the caller in a second thread."""

    def __init__(self, name: str, stream: IO[bytes], entries: Sequence[Any], compressed_size: int) -> None:
        self._name = name
        self._stream = stream
        self._remaining_input = compressed_size
        self._remaining_output = sum(entry.uncompressed for entry in entries)
        self._decoder = entries[0].folder.get_decompressor(compressed_size)
        entries[0].folder.decompressor = None  # otherwise the archive retains every block's dictionary
        self._current_chunk = io.BytesIO()
        self._pending_chunks: deque[Future[bytes]] = deque()
        self._executor = ThreadPoolExecutor(1)

    def create_member_reader(self, size: int, expected_checksum: int | None) -> ReadFunction:
        """Return a function that reads the next `size` bytes of the block and verifies their CRC-32."""
        remaining = size
        checksum = 0

        def read_member(max_bytes: int) -> bytes:
            nonlocal remaining, checksum
            data = self._read(min(max_bytes, remaining)) if remaining else b""
            remaining -= len(data)
            checksum = zlib.crc32(data, checksum)
            if remaining == 0 and expected_checksum not in (None, checksum):
                raise create_corruption_error(self._name, "a checksum does not match")
            return data

        return read_member

    def _read(self, max_bytes: int) -> bytes:
        while not (data := self._current_chunk.read(max_bytes)):
            while self._remaining_output and len(self._pending_chunks) < _PREFETCH_CHUNK_COUNT:
                self._pending_chunks.append(self._executor.submit(self._decode_chunk))
            self._current_chunk = io.BytesIO(self._pending_chunks.popleft().result())
        return data

    def _decode_chunk(self) -> bytes:
        if self._remaining_output == 0:
            return b""
        compressed = self._stream.read(min(self._remaining_input, _COMPRESSED_CHUNK_BYTES))
        max_bytes = min(self._remaining_output, _MAX_DECODED_CHUNK_BYTES)
        chunk: bytes = self._decoder._decompress(compressed, max_bytes)
        if not chunk and not compressed:
            raise create_corruption_error(self._name, "unexpected end of data")
        self._remaining_output = max(self._remaining_output - len(chunk), 0)
        self._remaining_input -= len(compressed)
        return chunk
