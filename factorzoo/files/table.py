"""Finding the table in a source, and the interface for reading its columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from factorzoo.files.header import Column, TableHeader
from factorzoo.files.lines import SEPARATORS, Line, split_cells
from factorzoo.files.preview import read_preview
from factorzoo.files.sources import Source

if TYPE_CHECKING:
    import polars as pl

_CHUNK_BYTES = 16 << 20
_MAX_SUBHEADER_LINES = 2


class Table(TableHeader):
    """The rows below one header. Blank rows, padding, repeated headers and a footer are omitted."""

    def read(self, columns: Mapping[str, Column], bulk: bool = False) -> pl.DataFrame:
        """Read `columns` into a frame whose names are the mapping's keys, plus ``line``.

        A cell that does not match its column's kind raises an error. Set `bulk` when much more text follows:
        a small file is then also parsed by the compiled scanner, which takes time to load.
        """
        from factorzoo.files.rows import read_rows

        return read_rows(self, columns, _CHUNK_BYTES, bulk)

    def read_chunks(
        self, columns: Mapping[str, Column], chunk_bytes: int = _CHUNK_BYTES, bulk: bool = False
    ) -> Iterator[pl.DataFrame]:
        """Read as `read` does, but yield one frame per `chunk_bytes` of the file, and at least one."""
        from factorzoo.files.rows import read_row_chunks

        return read_row_chunks(self, columns, chunk_bytes, bulk)


def find_table(source: Source, accepts: Callable[[frozenset[str]], bool]) -> Table | None:
    """Return the table below the first line whose normalized cells satisfy `accepts`, or None."""
    preview = read_preview(source)
    lines = preview.lines
    for index, header in enumerate(lines):
        if not (header.keys and accepts(header.keys)) or _is_title(header, lines[index + 1 :]):
            continue
        first_row_index = _find_first_row(lines, index + 1)
        separator = header.separator
        if preview.format == "text" and first_row_index < len(lines) and len(header.cells) > 1:
            first_row = lines[first_row_index]
            if separator == " " or separator not in first_row.text:
                separator = first_row.separator  # 通达信 writes tabs in the header and commas in the rows
        title = _join_lines(lines[:index])
        return Table(source, tuple(header.cells), first_row_index, separator, title, preview)
    return None


def create_headerless_table(source: Source, names: Sequence[str]) -> Table | None:
    """Return a table whose first columns are called `names`, or None if the rows have fewer columns."""
    preview = read_preview(source)
    if preview.format == "frame":
        column_count = len(preview.lines[0].cells) if preview.lines else 0
        if column_count < len(names):
            return None
        return Table(source, _pad_names(names, column_count), 1, "", "", preview, has_header=False)
    for index, line in enumerate(preview.lines):
        if not line.is_data:
            continue
        candidates = [(line.separator, line.cells)]
        if preview.format == "text":
            candidates += [(separator, split_cells(line.text, separator)) for separator in SEPARATORS]
        for separator, cells in candidates:
            if len(cells) >= len(names):
                column_count = len(cells) if cells[-1] else len(cells) - 1  # ignore a trailing separator
                title = _join_lines(preview.lines[:index])
                all_names = _pad_names(names, column_count)
                return Table(source, all_names, index, separator, title, preview, has_header=False)
    return None


def _join_lines(lines: Sequence[Line]) -> str:
    return "\n".join(line.text for line in lines)


def _pad_names(names: Sequence[str], column_count: int) -> tuple[str, ...]:
    """Extend `names` with generated names, if it is shorter than `column_count`."""
    return (*names, *(f"column_{index + 1}" for index in range(len(names), column_count)))


def _is_title(candidate: Line, following_lines: Sequence[Line]) -> bool:
    """Return whether a wider header follows `candidate` before any data. A title can mention a column."""
    candidate_width = 1 if candidate.separator == " " else candidate.nonempty_cell_count
    for line in following_lines:
        if line.data_cell_count:
            if line.nonempty_cell_count >= min(candidate.nonempty_cell_count, 3):
                return False
        elif line.separator != " " and line.nonempty_cell_count > candidate_width:
            return True
    return False


def _find_first_row(lines: Sequence[Line], start: int) -> int:
    """Return the index of the first data row from `start`, after blank lines and CSMAR's subheaders."""
    subheader_count = 0
    for index in range(start, len(lines)):
        if lines[index].data_cell_count:
            return index if subheader_count <= _MAX_SUBHEADER_LINES else start
        if any(lines[index].cells):
            subheader_count += 1
    return start
