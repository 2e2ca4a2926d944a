"""Splitting the rows of a text file into blocks of complete lines, without the title, header and footer."""

import io
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from factorzoo._utils.encoding import decode_text
from factorzoo._utils.errors import FactorzooError
from factorzoo.files.header import TableHeader
from factorzoo.files.lines import is_data_cell, is_footer, split_cells

_MAX_FOOTER_LINES = 20
_MAX_FOOTER_BYTES = 4 << 10
_TRUNCATION_SAMPLE_BYTES = 256 << 10
_MIN_TRUNCATION_SAMPLE_LINES = 20
_COUNT_SLICE_BYTES = 256 << 10  # the comparison's result stays in the CPU cache
_END_OF_FILE_PADDING = b"\0\x1a"  # NUL, and the end-of-file character of DOS


class TextBlock(NamedTuple):
    """Consecutive lines of a table. Each ends in LF or CRLF."""

    table: TableHeader
    data: bytes
    """The lines in UTF-8 or GBK."""
    first_line: int
    """The number of the first line in the file, counted from 1."""
    line_count: int

    @property
    def separator(self) -> str:
        return _get_block_separator(self.table)


def read_blocks(table: TableHeader, block_bytes: int | None = None) -> Iterator[TextBlock]:
    """Yield blocks of about `block_bytes`, or one block if that is None. The last block may be empty."""
    first_line = table.first_row_index + 1
    with _open_text(table) as stream:
        stream.read(table.preview.line_offsets[table.first_row_index])
        for data, is_last in _split_stream(stream, block_bytes):
            if table.preview.has_cr_line_endings:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if is_last:
                data = _remove_footer(table, data)
            if table.separator == " ":
                data = re.sub(rb" +", b"\t", re.sub(rb"(?m)^ +| +(?=\r?$)", b"", data))
            if data and not data.endswith(b"\n"):
                _reject_truncated_last_field(table, data, first_line)
                data += b"\n"
            line_count = _count_lines(data)
            yield TextBlock(table, data, first_line, line_count)
            first_line += line_count


def decode_lines(table: TableHeader, lines: bytes) -> str:
    """Decode `lines` of the table's file, together with its start, which has any BOM and the header."""
    data = b"\n".join([table.preview.file_start.replace(b"\n", b" "), lines])
    return decode_text(data, table.source.name, table.source.encoding).partition("\n")[2]


def _get_block_separator(table: TableHeader) -> str:
    """Return the separator in the table's blocks, in which a run of separating spaces becomes a tab."""
    return "\t" if table.separator == " " else table.separator


def _open_text(table: TableHeader) -> IO[bytes]:
    """Open the table's file. Transcode UTF-16 at once, so that separators and line endings are one byte."""
    source = table.source
    if table.preview.is_utf16:
        return io.BytesIO(source.read_text().encode("utf-8-sig"))
    return source.open()


def _split_stream(stream: IO[bytes], block_bytes: int | None) -> Iterator[tuple[bytes, bool]]:
    """Yield ``(data, is_last)`` for each block. The last block is long enough to contain the footer."""
    if block_bytes is None:
        yield stream.read(), True
        return
    lookahead = b""
    while True:
        if stream.seekable():  # locating the end of the last line first avoids a copy of the block
            start = stream.tell() - len(lookahead)
            stream.seek(start + block_bytes)
            size = block_bytes + len(stream.readline())
            stream.seek(start)
            data = stream.read(size)
        else:
            data = b"".join([lookahead, stream.read(block_bytes), stream.readline()])
        lookahead = stream.read(_MAX_FOOTER_BYTES)
        if len(lookahead) < _MAX_FOOTER_BYTES:
            yield data + lookahead, True
            return
        yield data, False


def _remove_footer(table: TableHeader, data: bytes) -> bytes:
    """Remove the footer, blank lines and padding from the end of the file's last block."""
    end = len(data)
    footer_line_count = 0
    while end and footer_line_count < _MAX_FOOTER_LINES:
        start = data.rfind(b"\n", 0, end - 1) + 1
        line = data[start:end].strip(b"\r\n" + _END_OF_FILE_PADDING)
        first_cell = line.partition(table.separator.encode())[0]
        if first_cell.isascii() and is_data_cell(first_cell.decode()):  # a data row, as in most files
            break
        cells = split_cells(decode_lines(table, line), table.separator)
        if any(cells):
            if not is_footer(cells, table.first_row):
                break
            footer_line_count += 1
        end = start
    return data[:end].rstrip(_END_OF_FILE_PADDING)


def _reject_truncated_last_field(table: TableHeader, data: bytes, first_line: int) -> None:
    """Check a block without a final line ending. Only its length shows that 1000 was truncated to 10."""
    separator = _get_block_separator(table).encode()
    lines = data[-_TRUNCATION_SAMPLE_BYTES:].splitlines()[1:]
    lengths = [len(line.strip().rpartition(separator)[2]) for line in lines if separator in line]
    if len(lengths) <= _MIN_TRUNCATION_SAMPLE_LINES:
        return
    if lengths[-1] < min(lengths[:-1]) and lines[-1].count(separator) == lines[-2].count(separator):
        raise FactorzooError(
            f"{table.format_location(first_line + _count_lines(data))}: the file ends in mid-line, and the "
            "last field is shorter than in every row above, so the file is truncated. Copy or download it "
            "again. If the row is complete, add a line ending."
        )


def _count_lines(data: bytes) -> int:
    """Count the LF bytes in `data`. This is several times faster than ``bytes.count``."""
    array = np.frombuffer(data, np.uint8)
    return sum(
        int(np.count_nonzero(array[start : start + _COUNT_SLICE_BYTES] == ord("\n")))
        for start in range(0, len(array), _COUNT_SLICE_BYTES)
    )
