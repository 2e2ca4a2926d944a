"""Parsing many small text files at once. Each parse has a fixed cost of milliseconds."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from factorzoo._utils.errors import FactorzooError
from factorzoo.files.header import Column
from factorzoo.files.parsing import parse_block, scan_blocks
from factorzoo.files.rows import convert_cells
from factorzoo.files.sources import open_content
from factorzoo.files.table import Table
from factorzoo.files.text_blocks import TextBlock, read_blocks

_MAX_BODY_BYTES = 64 << 20


class TableBody(NamedTuple):
    """The unparsed data rows of a text file."""

    table: Table
    data: memoryview
    row_count: int


def read_together(tables: Sequence[Table], columns: Mapping[str, Column]) -> pl.DataFrame:
    """Read `tables` with equal `names` and `separator`, in one parse if they are all well-formed text.

    Return what `Table.read` returns, plus the column ``file``: each row's index into `tables`.
    """
    if len(tables) == 1:
        return tables[0].read(columns).with_columns(file=pl.lit(0, pl.UInt32))
    if all(table.is_text for table in tables):
        blocks = [block for table in tables for block in read_blocks(table)]
        with suppress(FactorzooError):  # reading the tables separately raises it again, with the file's name
            rows = _scan_files(blocks, columns)
            if rows is not None:
                return rows
    code_dtypes = {name: pl.String for name, column in columns.items() if column.kind == "code"}
    return pl.concat(
        table.read(columns, bulk=True)
        .cast(pl.Schema(code_dtypes))
        .with_columns(file=pl.lit(index, pl.UInt32))
        for index, table in enumerate(tables)
    )


def _scan_files(blocks: Sequence[TextBlock], columns: Mapping[str, Column]) -> pl.DataFrame | None:
    """Scan one block per file. Return None unless all are well-formed."""
    cells = scan_blocks(blocks, columns)
    if cells is None:
        return None
    first_lines = np.array([block.first_line for block in blocks])
    row_counts = np.array([block.line_count for block in blocks])
    first_rows = row_counts.cumsum() - row_counts
    lines = np.arange(cells.height) + np.repeat(first_lines - first_rows, row_counts)
    # One file's dates must not determine whether another file has the day or the month first.
    rows = convert_cells(blocks[0].table, cells.hstack([pl.Series("line", lines)]), columns, year_first=True)
    return rows.hstack([pl.Series("file", np.repeat(np.arange(len(blocks), dtype=np.uint32), row_counts))])


def read_uniform_body(table: Table, column_count: int) -> TableBody | None:
    """Return the rows of a small text file if all equal `table.first_row` in the first `column_count` cells.

    Return None if they do not, or if that cannot be determined without parsing the file.
    """
    from factorzoo.files.scan import count_lines_with_common_prefix

    preview, separator = table.preview, table.separator
    if not (table.is_text and table.first_row) or preview.is_utf16 or preview.has_cr_line_endings:
        return None
    first_row = preview.lines[table.first_row_index]
    if separator == " " or separator != first_row.separator:
        return None
    *leading_cells, remainder = first_row.text.split(separator, column_count)
    prefix = first_row.text.removesuffix(remainder)
    if len(leading_cells) < column_count or '"' in prefix or not prefix.isascii():
        return None
    size = table.source.size
    with open_content(table.source.content) as stream:
        data = stream.read(min(size + 1, _MAX_BODY_BYTES))
    if len(data) != size:  # the file is too large, or its size is an estimate
        return None
    body = memoryview(data)[preview.line_offsets[table.first_row_index] :]
    row_count = count_lines_with_common_prefix(body, len(prefix))
    return TableBody(table, body, row_count) if row_count else None


def parse_bodies(bodies: Sequence[TableBody], columns: Mapping[str, Column]) -> pl.DataFrame | None:
    """Parse `bodies` of tables with equal `names` and `separator` at once; None unless each line is one row.

    ``line`` counts from 1 across all bodies, also in error messages. To locate an error, use `Table.read`.
    """
    table = bodies[0].table
    row_count = sum(body.row_count for body in bodies)
    block = TextBlock(table, b"".join(body.data for body in bodies), first_line=1, line_count=row_count)
    cells = parse_block(block, columns, use_scanner=True)
    return convert_cells(table, cells, columns) if cells.height == row_count else None
