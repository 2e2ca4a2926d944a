"""Parsing blocks of text into cells. The result's columns are named by index: "0", "1" and so on.

The compiled scanner parses large amounts of well-formed text. Polars parses all other text as strings,
and that path produces the error messages.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from factorzoo._utils.errors import FactorzooError
from factorzoo.files.header import Column, TableHeader
from factorzoo.files.text_blocks import TextBlock, decode_lines
from factorzoo.files.value_parsing import strip_cells

MIN_SCANNED_BYTES = 4 << 20
"""Polars parses a smaller file in less time than Numba takes to load."""
_COMPARED_HEADER_CELLS = 8
_EXCESS_COLUMN_COUNT = 2  # parsed beyond the header's columns, to detect rows with too many fields


def parse_block(block: TextBlock, columns: Mapping[str, Column], use_scanner: bool) -> pl.DataFrame:
    """Return the cells of `block` for at least `columns`, with each row's ``line``."""
    cells = scan_blocks([block], columns) if use_scanner else None
    if cells is None:
        return _parse_as_strings(block)
    return add_line_numbers(cells, block.first_line)


def scan_blocks(blocks: Sequence[TextBlock], columns: Mapping[str, Column]) -> pl.DataFrame | None:
    """Return `columns` of `blocks` with equal headers, one row per line; None unless all are well-formed."""
    from factorzoo.files.scan import scan_text

    table = blocks[0].table
    kinds = {table.get_column_index(column.name): column.kind for column in columns.values()}
    if len(kinds) < len(columns):  # the scanner cannot read one field into two columns
        return None
    row_count = sum(block.line_count for block in blocks)
    shape = (row_count, len(table.names))
    data = _concatenate_bytes([block.data for block in blocks])
    cells = scan_text(data, shape, blocks[0].separator, kinds)
    if cells is None:
        return None
    encoded_columns = [column for column in cells if column.dtype == pl.Binary]
    if encoded_columns and table.separator == "|":  # this byte can also be the second of a GBK character
        return None
    cells = cells.with_columns(_decode_cells(column, blocks) for column in encoded_columns)
    if all(dtype == pl.String for dtype in cells.dtypes):
        # Without a numeric column, the scanner accepts a repeated header as a row.
        index = next(iter(kinds))
        if (cells[str(index)] == table.names[index]).any():
            return None
    return cells


def add_line_numbers(cells: pl.DataFrame, first_line: int) -> pl.DataFrame:
    """Append the column ``line``, which counts from `first_line`."""
    return cells.hstack([pl.Series("line", np.arange(first_line, first_line + cells.height, dtype=np.int64))])


def clean_rows(table: TableHeader, cells: pl.DataFrame) -> pl.DataFrame:
    """Strip the string `cells`. Drop blank rows, comments and repeated headers, and reject excess fields."""
    cell_columns = pl.exclude("line")
    is_blank = pl.all_horizontal(cell_columns.is_null())
    is_comment = pl.col("0").str.contains(r"^#( |$)").fill_null(False)
    is_header = pl.all_horizontal(
        pl.col(str(index)).fill_null("") == name
        for index, name in enumerate(table.names[:_COMPARED_HEADER_CELLS])
    )
    rows = cells.with_columns(strip_cells(cell_columns)).filter(~is_blank & ~is_comment & ~is_header)
    column_count = len(table.names)
    excess_columns = rows.columns[column_count:-1]
    if excess_columns:
        long_rows = rows.filter(pl.any_horizontal(pl.col(excess_columns).is_not_null()))
        if long_rows.height:
            raise FactorzooError(
                f"{table.format_location(long_rows['line'][0])}: the row has more than {column_count} "
                "fields, so its columns are ambiguous. Remove the extra separator, or quote that cell."
            )
    return rows


def _concatenate_bytes(parts: Sequence[bytes]) -> bytes | NDArray[np.uint8]:
    """Concatenate in NumPy, which allocates huge pages and so causes fewer page faults than `bytes.join`."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([np.frombuffer(part, np.uint8) for part in parts])


def _decode_cells(cells: pl.Series, blocks: Sequence[TextBlock]) -> pl.Series:
    """Decode and strip the Binary `cells`, by decoding the unique cells of each block.

    Decoding the whole blocks instead would make an import up to three times as slow.
    """
    line_counts = [block.line_count for block in blocks]
    rows = pl.DataFrame(
        {"block": np.repeat(np.arange(len(blocks), dtype=np.uint32), line_counts), "bytes": cells}
    )
    unique_rows = rows.unique().drop_nulls().sort("block")
    texts = []
    for index, values in unique_rows.group_by("block", maintain_order=True).agg("bytes").iter_rows():
        texts += decode_lines(blocks[index].table, b"\n".join(values)).split("\n")
    unique_rows = unique_rows.with_columns(strip_cells(pl.lit(pl.Series(texts))).alias(cells.name))
    return rows.join(unique_rows, on=["block", "bytes"], how="left", maintain_order="left")[cells.name]


def _parse_as_strings(block: TextBlock) -> pl.DataFrame:
    table, separator = block.table, block.separator
    data = block.data if block.data.isascii() else decode_lines(table, block.data).encode()
    if b'"' in data:  # Polars rejects spaces outside the quotation marks
        delimiters = rf"{re.escape(separator)}\r\n"
        data = re.sub(rf' +(?="[^{delimiters}])|(?<=") +(?=[{delimiters}])'.encode(), b"", data)
    header = separator.join(map(str, range(len(table.names) + _EXCESS_COLUMN_COUNT))).encode() + b"\n"
    try:
        cells = pl.read_csv(
            header + data, separator=separator, infer_schema=False, truncate_ragged_lines=True
        )
    except pl.exceptions.PolarsError:
        raise FactorzooError(
            f"{table.format_location(block.first_line + _find_misquoted_line(data))}: a quotation mark is "
            "unclosed or misplaced. If the file is truncated, copy or download it again."
        ) from None
    rows = clean_rows(table, add_line_numbers(cells, block.first_line))
    field_counts = _count_fields(data, separator)
    if len(field_counts) == cells.height:  # otherwise a quoted cell spans several lines
        lines = rows["line"].to_numpy()
        _reject_short_rows(table, lines, field_counts[lines - block.first_line])
    return rows


def _find_misquoted_line(data: bytes) -> int:
    """Return the index of the first line with an odd number of quotation marks, or else an atypical one."""
    quote_counts = np.array([line.count(b'"') for line in data.split(b"\n")])
    is_odd = quote_counts % 2 == 1
    is_suspect = is_odd if is_odd.any() else quote_counts != np.median(quote_counts)
    return int(is_suspect.argmax())


def _count_fields(data: bytes, separator: str) -> NDArray[np.intp]:
    """Return the number of fields in each line, including separators inside quoted cells."""
    array = np.frombuffer(data, np.uint8)
    line_ends = np.flatnonzero(array == ord("\n"))
    cumulative_counts = np.searchsorted(np.flatnonzero(array == ord(separator)), line_ends)
    return np.diff(cumulative_counts, prepend=0) + 1


def _reject_short_rows(table: TableHeader, lines: NDArray[np.int64], field_counts: NDArray[np.intp]) -> None:
    """Raise an error if a row ends before the last named column. Polars fills such a row with nulls."""
    expected_count = max((index + 1 for index, name in enumerate(table.names) if name), default=0)
    is_short = field_counts < expected_count
    if is_short.any():
        row = is_short.argmax()
        raise FactorzooError(
            f"{table.format_location(lines[row])}: the row has {field_counts[row]} of {expected_count} "
            "fields, so the file is truncated or corrupt. Copy or download it again."
        )
