"""Conversion of one table's rows to frames of orders and frames of trades."""

import datetime as dt
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

import factorzoo as fz
from factorzoo.files import (
    Account,
    Column,
    ColumnKind,
    Table,
    TableBody,
    parse_bodies,
    parse_dates,
    parse_times,
)
from factorzoo.market import parse_symbol
from factorzoo_readers.order_codes import (
    CANCEL,
    MARKET,
    ORDER,
    SKIP_REASONS,
    STATUS,
    TRADE,
    EncodedColumn,
    ResolvedStocks,
    RowLocator,
    StockResolver,
    classify_rows,
    parse_sides,
)
from factorzoo_readers.order_layout import OrderLayout, TableSchema, format_rule_field
from factorzoo_readers.path_metadata import find_date_in_path

type _RowSelection = slice | NDArray[np.intp]

BLOCK_BYTES = 24 << 20
"""The number of bytes of a file that are parsed at once."""

_FIELD_KINDS: dict[str, ColumnKind] = {
    **dict.fromkeys(["date", "asset", "time", "side"], "code"),
    **dict.fromkeys(["qty", "number", "buy_number", "sell_number"], "integer"),
    "price": "number",
}
_COMMON_COLUMNS = ("date", "asset", "time", "price", "qty", "line")
_EMPTY_ORDERS = pl.DataFrame(schema=[*_COMMON_COLUMNS, "side"])
_EMPTY_TRADES = pl.DataFrame(schema=[*_COMMON_COLUMNS, "buy_number", "sell_number"])
_MAX_LOT_COUNT = 1 << 40  # clipping prevents an overflow; the importer rejects such a quantity
_MAX_NOTE_LENGTH = 200


class _ConvertedChunk(NamedTuple):
    frames: list[pl.DataFrame]
    """The orders and then the trades, each if the table can contain them."""
    other_securities: Counter[str]
    row_kinds: NDArray[np.int8]


class OrderTableParser:
    """Parses `table`, which matches `schema`, and the bodies of tables with the same header."""

    def __init__(
        self, layout: OrderLayout, schema: TableSchema, table: Table, options: fz.ImportOptions
    ) -> None:
        self._layout = layout
        self._schema = schema
        self._table = table
        self._options = options
        self._stock_resolver = StockResolver(table.source, layout.exchange, options.asset)
        indices = schema.matcher.get_column_indices(table)
        self.column_indices = {field: indices[field] for field in schema.fields if field in indices}
        """The column index of each field that the table has."""
        self._columns = {
            # A blank price denotes a market order, so #N/A must not be read as a blank.
            field: Column(index, _FIELD_KINDS[field], rejects_errors=field == "price")
            for field, index in self.column_indices.items()
        }
        # A column that a rule reads is parsed once, even if it is also a field such as the side.
        fields_by_index = {index: field for field, index in self.column_indices.items()}
        self._rule_fields = {}
        for key in schema.rule_columns:
            index = indices[format_rule_field(key)]
            field = self._rule_fields[key] = fields_by_index.get(index, format_rule_field(key))
            self._columns.setdefault(field, Column(index, "code"))
        self._has_orders = "side" in indices and bool(schema.row_kinds & {"order", "market"})
        self._has_trades = "trade" in schema.row_kinds

    def create_account(self, skipped: Mapping[str, int]) -> Account:
        """Create a file's row counts from `skipped`, with a note about any columns that are not read."""
        account = Account(skipped=Counter({reason: count for reason, count in skipped.items() if count}))
        has_order_numbers = "number" in self._columns or "buy_number" in self._columns
        if self._table.has_header and not has_order_numbers:
            read_indices = {column.name for column in self._columns.values()}
            unread = [
                name for index, name in enumerate(self._table.names) if name and index not in read_indices
            ]
            if unread:
                names = ", ".join(unread)[:_MAX_NOTE_LENGTH]
                account.notes.append(f"Every row counts as a new order. Not read: {names}.")
        return account

    def create_empty_frames(self) -> list[pl.DataFrame]:
        """Return the frames that represent a file of which no row is used."""
        frames = []
        if self._has_orders:
            frames.append(_EMPTY_ORDERS)
        if self._has_trades:
            frames.append(_EMPTY_TRADES)
        return frames

    def get_skip_reason(self, code: str) -> str | None:
        """Return the reason why no row of the security `code` is used, or None if its rows must be parsed."""
        symbol = parse_symbol(code, self._layout.exchange)
        if symbol is None:  # parsing reports the invalid code
            return None
        if symbol.kind != "stock":
            return SKIP_REASONS[symbol.kind]
        is_restored = symbol.code.endswith(".SH") and not self._options.as_published
        if is_restored or self._has_orders or self._options.asset is not None:
            return None
        return "trades that are not needed"

    def read_frames(self, account: Account) -> Iterator[pl.DataFrame]:
        """Yield the table's orders and trades: at least one frame of each that the schema allows."""
        account.add(self.create_account({}))
        chunks = self._table.read_chunks(self._columns, BLOCK_BYTES, bulk=True)
        for chunk in fz.in_order(self._convert_chunk, chunks):
            account.skipped += chunk.other_securities + _count_skipped_kinds(chunk.row_kinds)
            yield from chunk.frames

    def read_bodies(self, bodies: Sequence[TableBody]) -> list[tuple[list[pl.DataFrame], Account]] | None:
        """Return the frames and row counts of each body of one A share, or None if a line is not a row."""
        cells = parse_bodies(bodies, self._columns)
        if cells is None:
            return None
        chunk = self._convert_chunk(cells)
        row_offsets = np.cumsum([0, *(body.row_count for body in bodies)])
        line_shifts = np.array([body.table.first_row_index for body in bodies]) - row_offsets[:-1]
        frames_by_body: list[list[pl.DataFrame]] = [[] for _ in bodies]
        for frame in chunk.frames:
            lines = frame["line"].to_numpy()
            frame_offsets = np.searchsorted(lines, row_offsets, side="right")
            file_lines = pl.Series("line", lines + np.repeat(line_shifts, np.diff(frame_offsets)))
            frame.replace_column(frame.get_column_index("line"), file_lines)
            for frames, (start, stop) in zip(frames_by_body, pairwise(frame_offsets.tolist()), strict=True):
                frames.append(frame.slice(start, stop - start))
        accounts = [
            self.create_account(_count_skipped_kinds(chunk.row_kinds[start:stop]))
            for start, stop in pairwise(row_offsets)
        ]
        return list(zip(frames_by_body, accounts, strict=True))

    def _create_row_locator(self, lines: pl.Series) -> RowLocator:
        return lambda row: self._table.format_location(lines[row])

    def _convert_chunk(self, cells: pl.DataFrame) -> _ConvertedChunk:
        locate_row = self._create_row_locator(cells["line"])
        stocks = self._stock_resolver.resolve_rows(cells, locate_row)
        rule_values = {key: cells[field] for key, field in self._rule_fields.items()}
        kinds = classify_rows(self._table, self._schema, rule_values, stocks.indices >= 0, locate_row)
        frames = []
        if self._has_orders:
            frames.append(self._extract_orders(cells, stocks, kinds))
        if self._has_trades:
            fields = [field for field in self.column_indices if field not in ("side", "number")]
            frames.append(
                pl.DataFrame(self._convert_rows(cells, fields, stocks, _select_rows(kinds == TRADE)))
            )
        return _ConvertedChunk(frames, stocks.skipped, kinds)

    def _extract_orders(
        self, cells: pl.DataFrame, stocks: ResolvedStocks, kinds: NDArray[np.int8]
    ) -> pl.DataFrame:
        rows = _select_rows((kinds == ORDER) | (kinds == MARKET))
        columns = self._convert_rows(cells, list(self.column_indices), stocks, rows)
        is_market_order = kinds[rows] == MARKET
        if is_market_order.any():  # the price that a file gives a market order has no meaning
            columns["price"] = pl.Series(np.where(is_market_order, np.nan, columns["price"].to_numpy()))
        locate_row = self._create_row_locator(columns["line"])
        signs = parse_sides(columns["side"], self._layout.signs_by_code, locate_row)
        columns["side"] = pl.Series(signs)
        if "buy_number" in columns:
            numbers = columns.pop("buy_number").zip_with(pl.Series(signs > 0), columns.pop("sell_number"))
            if "number" in columns:  # in Shanghai that column numbers the messages, not the orders
                is_shanghai = stocks.symbols.cast(pl.String).str.ends_with(".SH").to_numpy()
                numbers = numbers.zip_with(pl.Series(is_shanghai[stocks.indices[rows]]), columns["number"])
            columns["number"] = numbers
        return pl.DataFrame(columns)

    def _convert_rows(
        self, cells: pl.DataFrame, fields: Sequence[str], stocks: ResolvedStocks, rows: _RowSelection
    ) -> dict[str, pl.Series]:
        """Select `fields` of `rows`. Convert the asset, date, time, price and quantity to standard form."""
        selected = pl.DataFrame([cells[field] for field in (*fields, "line") if field != "asset"])
        if not isinstance(rows, slice):
            selected = selected[rows]
        columns = selected.to_dict()
        columns["asset"] = stocks.symbols.gather(stocks.indices[rows])
        if selected.height == 0:
            return columns | {"date": pl.Series(dtype=pl.Date), "time": pl.Series(dtype=pl.Int32)}
        columns["date"], columns["time"] = self._parse_timestamps(selected)
        if self._layout.price_scale != 1:
            columns["price"] = pl.Series(columns["price"].to_numpy() / self._layout.price_scale)
        if self._layout.lot_size != 1:
            columns["qty"] = columns["qty"].clip(-1, _MAX_LOT_COUNT) * self._layout.lot_size
        return columns

    def _parse_timestamps(self, cells: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        """Return the dates and times. A date comes from its column, the time, ``--date`` or the path."""
        locate_row = self._create_row_locator(cells["line"])
        times, dates = parse_times(cells["time"], self._layout.time_format, locate_row)
        if "date" in cells:
            dates = _parse_date_column(cells["date"], locate_row)
        elif dates is None:
            dates = _parse_single_date(self._infer_date()).new_from_index(0, cells.height)
        if self._options.date is not None:
            conflicting_rows = (dates != self._options.date).arg_true()
            if len(conflicting_rows):
                row = conflicting_rows[0]
                raise fz.FactorzooError(
                    f"{locate_row(row)}: the date is {dates[row]}, but --date is {self._options.date}. "
                    "Omit --date."
                )
        return dates, times

    def _infer_date(self) -> dt.date:
        source = self._table.source
        date = self._options.date or find_date_in_path(source)
        if date is None:
            raise fz.FactorzooError(
                f"{source.name} has no date column, and its path contains no unique date. Pass --date (in "
                "Python, date=), or move the file to a directory named like 20240131."
            )
        return date


def _select_rows(mask: NDArray[np.bool_]) -> _RowSelection:
    """Return the indices at which `mask` is true, or a slice, which copies nothing, if that is all rows."""
    return slice(None) if mask.all() else np.flatnonzero(mask)


def _count_skipped_kinds(row_kinds: NDArray[np.int8]) -> Counter[str]:
    kinds_by_reason = {"cancels": CANCEL, "status rows": STATUS}
    return Counter(
        {reason: int(np.count_nonzero(row_kinds == kind)) for reason, kind in kinds_by_reason.items()}
    )


def _parse_date_column(values: pl.Series, locate_row: RowLocator) -> pl.Series:
    if values.dtype.is_temporal():
        return parse_dates(values, locate_row)
    column = EncodedColumn.from_series(values)
    if len(column.values) == 1:
        with suppress(fz.FactorzooError):  # the general path raises it again, with the line
            return _parse_single_date(column.values[0]).new_from_index(0, len(values))
    dates = parse_dates(pl.Series(column.values), lambda index: locate_row(column.find_first_row(index)))
    return dates.gather(column.indices)


@lru_cache(maxsize=16)
def _parse_single_date(value: object) -> pl.Series:
    """Return a Date column of length 1. It is cached, because all files of a day have the same value."""
    return parse_dates(pl.Series([value]), str)
