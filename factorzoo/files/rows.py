"""Reading a table's rows as typed columns, from text, a worksheet or a frame."""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.parallel import in_order
from factorzoo.files import parsing
from factorzoo.files.header import Column, TableHeader
from factorzoo.files.lines import is_footer
from factorzoo.files.parsing import add_line_numbers, clean_rows, parse_block
from factorzoo.files.preview import scan_frame
from factorzoo.files.text_blocks import read_blocks
from factorzoo.files.value_parsing import (
    RowLocator,
    find_first_true,
    parse_dates,
    parse_integers,
    parse_numbers,
    parse_text,
)

_ESTIMATED_ROW_BYTES = 64


def read_rows(
    table: TableHeader, columns: Mapping[str, Column], chunk_bytes: int, bulk: bool
) -> pl.DataFrame:
    """Implement `Table.read`. Text is parsed in chunks of `chunk_bytes`."""
    if not table.is_text:  # a frame that is read as one chunk is not copied
        return pl.concat(read_row_chunks(table, columns, None, bulk), rechunk=False)
    # Dates are parsed after the last chunk, because any row may show whether the day or month is first.
    date_columns = {
        name: column._replace(kind="code") for name, column in columns.items() if column.kind == "date"
    }
    rows = pl.concat(read_row_chunks(table, {**columns, **date_columns}, chunk_bytes, bulk), rechunk=False)
    locate_row = _create_row_locator(table, rows["line"])
    return rows.with_columns(parse_dates(rows[name], locate_row) for name in date_columns)


def read_row_chunks(
    table: TableHeader, columns: Mapping[str, Column], chunk_bytes: int | None, bulk: bool
) -> Iterator[pl.DataFrame]:
    """Implement `Table.read_chunks`. If `chunk_bytes` is None, yield one chunk."""
    column_indices = {table.get_column_index(column.name) for column in columns.values()}
    chunks: Iterable[pl.DataFrame]
    if table.preview.format == "frame":
        chunks = _read_frame_cells(table, column_indices, chunk_bytes)
    elif table.preview.format == "worksheet":
        chunks = [_read_worksheet_cells(table)]
    else:
        use_scanner = bulk or table.source.size >= parsing.MIN_SCANNED_BYTES
        blocks = read_blocks(table, chunk_bytes)
        chunks = in_order(lambda block: parse_block(block, columns, use_scanner), blocks)
    for cells in chunks:
        yield convert_cells(table, cells, columns)


def convert_cells(
    table: TableHeader, cells: pl.DataFrame, columns: Mapping[str, Column], year_first: bool = False
) -> pl.DataFrame:
    """Convert `cells`, whose columns are named by index, to the names and kinds of `columns`.

    `year_first` is passed to `parse_dates`. The cells of a text file or worksheet must be stripped.
    """
    locate_row = _create_row_locator(table, cells["line"])
    converted = []
    for name, column in columns.items():
        index = table.get_column_index(column.name)
        values = cells[str(index)].alias(table.names[index])  # error messages show the file's column name
        if column.rejects_errors and not values.dtype.is_numeric():
            _reject_spreadsheet_errors(values, locate_row)
        elif table.preview.format == "worksheet":
            values = values.replace("#N/A", None)
        if column.kind == "number":
            values = parse_numbers(values, locate_row, column.scale)
        elif column.kind == "integer":
            values = parse_integers(values, locate_row)
        elif column.kind == "date":
            values = parse_dates(values, locate_row, year_first=year_first)
        elif column.kind == "text" and table.preview.format == "frame":
            values = parse_text(values, locate_row)
        converted.append(values.alias(name))
    return pl.DataFrame([*converted, cells["line"]])


def _create_row_locator(table: TableHeader, lines: pl.Series) -> RowLocator:
    return lambda row: table.format_location(lines[row])


def _reject_spreadsheet_errors(values: pl.Series, locate_row: RowLocator) -> None:
    row = find_first_true(parse_text(values, locate_row).str.contains("#", literal=True))
    if row is not None:
        raise FactorzooError(
            f"{locate_row(row)}: the column {values.name!r} contains a spreadsheet error, {values[row]!r}. "
            "Correct the cell, or use the vendor's original file."
        )


def _read_frame_cells(
    table: TableHeader, column_indices: set[int], chunk_bytes: int | None
) -> Iterator[pl.DataFrame]:
    query = scan_frame(table.source).select(pl.nth(index).alias(str(index)) for index in column_indices)
    try:
        row_count = max(query.select(pl.len()).collect().item(), 1)  # an empty frame yields one chunk
        chunk_rows = row_count if chunk_bytes is None else min(chunk_bytes // _ESTIMATED_ROW_BYTES, row_count)
        for start in range(0, row_count, chunk_rows):
            cells = query.slice(start, chunk_rows).collect()
            may_have_blank_rows = all(column.has_nulls() for column in cells)
            cells = add_line_numbers(cells, start + 1)
            if may_have_blank_rows:
                cells = cells.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))
            yield cells
    except pl.exceptions.PolarsError as error:
        raise FactorzooError(f"{table.source.name} is corrupt ({error}). Copy it again.") from None


def _read_worksheet_cells(table: TableHeader) -> pl.DataFrame:
    rows = list(table.preview.worksheet_rows[table.first_row_index :])
    while rows and (not any(rows[-1]) or is_footer(rows[-1], rows[0])):
        rows.pop()
    column_count = len(rows[0]) if rows else len(table.names)
    cells = pl.DataFrame(rows, {str(index): pl.String for index in range(column_count)}, orient="row")
    return clean_rows(table, add_line_numbers(cells, table.first_row_index + 1))
