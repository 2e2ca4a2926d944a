"""Decoding the categorical columns of an order table: the security, the row kind and the side."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

import factorzoo as fz
from factorzoo.files import Source, Table, factorize
from factorzoo.market import parse_symbol
from factorzoo_readers.order_layout import ROW_KINDS, TableSchema, normalize_code
from factorzoo_readers.path_metadata import find_stock_in_path

type RowLocator = Callable[[int], str]
"""Maps a row index to the file and line with which an error message starts."""

# The row kinds as integers: the indices into ROW_KINDS, followed by two internal kinds.
STATUS, CANCEL, TRADE, MARKET, ORDER, _OTHER_SECURITY, _UNKNOWN = range(len(ROW_KINDS) + 2)
SKIP_REASONS = {"index": "of indices", "B share": "of B shares", "fund or bond": "of funds and bonds"}
"""The key in `Account.skipped` for each security kind other than an A share."""


class EncodedColumn(NamedTuple):
    """A column as its unique `values`, including None for a blank, and each row's index into them."""

    values: list[Any]
    indices: NDArray[np.uint32]

    @classmethod
    def from_series(cls, series: pl.Series) -> EncodedColumn:
        unique_values, indices = factorize(series, bulk=True)
        if indices.has_nulls():
            return cls([*unique_values.to_list(), None], indices.fill_null(len(unique_values)).to_numpy())
        return cls(unique_values.to_list(), indices.to_numpy())

    def format_value(self, row: int) -> str:
        """Return the representation of the value in `row` for an error message."""
        value = self.values[self.indices[row]]
        return repr("" if value is None else value)

    def find_first_row(self, value_index: int) -> int:
        return int((self.indices == value_index).argmax())


class ResolvedStocks(NamedTuple):
    """The securities of a chunk of rows."""

    symbols: pl.Series
    """The sorted symbols of the A shares, as an Enum."""
    indices: NDArray[np.int16]
    """Each row's index into `symbols`, or -1 for any other security."""
    skipped: Counter[str]
    """The number of rows of other securities, by reason."""


class StockResolver:
    """Determines the stock of each row of one source. `asset_option` is the value of ``--asset``."""

    def __init__(self, source: Source, exchange: str | None, asset_option: str | None) -> None:
        self._source = source
        self._exchange = exchange
        self._required_stock = None
        if asset_option is not None:
            symbol = parse_symbol(asset_option, exchange)
            if symbol is None or symbol.kind != "stock":
                raise fz.FactorzooError(
                    f"--asset must be an A-share code such as 000001.SZ, got {asset_option!r}."
                )
            self._required_stock = symbol.code
        # The result of `_index_codes` for the codes seen so far; later chunks rarely add any. It is one
        # tuple, so that threads replace it atomically.
        self._cache: tuple[pl.Series, dict[object, int]] | None = None

    def resolve_rows(self, cells: pl.DataFrame, locate_row: RowLocator) -> ResolvedStocks:
        """Resolve the column ``asset`` of `cells`, or else use ``--asset`` or the source's path."""
        if "asset" in cells:
            codes = EncodedColumn.from_series(cells["asset"])
        else:
            codes = EncodedColumn([self._infer_stock()], np.zeros(cells.height, np.uint32))
        cache = self._cache
        known_codes = cache[1] if cache else {}
        if cache is None or not all(map(known_codes.__contains__, codes.values)):
            cache = self._cache = self._index_codes({*known_codes, *codes.values})
        symbols, indices_by_code = cache
        stock_indices = np.fromiter(map(indices_by_code.__getitem__, codes.values), np.int16)
        skipped = self._count_other_securities(codes, np.flatnonzero(stock_indices < 0).tolist(), locate_row)
        return ResolvedStocks(symbols, stock_indices.take(codes.indices), skipped)

    def _infer_stock(self) -> str:
        stock = self._required_stock or find_stock_in_path(self._source, self._exchange)
        if stock is None:
            raise fz.FactorzooError(
                f"{self._source.name} has no asset column, and its path contains no unique stock code. Pass "
                "--asset (in Python, asset=), as in 000001.SZ."
            )
        return stock

    def _index_codes(self, codes: set[object]) -> tuple[pl.Series, dict[object, int]]:
        """Return the sorted symbols of the A shares among `codes`, and each code's index, or -1."""
        symbols = {code: parse_symbol(str(code), self._exchange) for code in codes}
        stocks = sorted({symbol.code for symbol in symbols.values() if symbol and symbol.kind == "stock"})
        unexpected_stocks = [stock for stock in stocks if self._required_stock not in (None, stock)]
        if unexpected_stocks:
            raise fz.FactorzooError(
                f"{self._source.name} contains {unexpected_stocks[0]}, but --asset is "
                f"{self._required_stock}. Omit --asset."
            )
        indices_by_stock = {stock: index for index, stock in enumerate(stocks)}
        indices_by_code = {
            code: indices_by_stock.get(symbol.code, -1) if symbol else -1 for code, symbol in symbols.items()
        }
        return pl.Series("asset", stocks, pl.Enum(stocks)), indices_by_code

    def _count_other_securities(
        self, codes: EncodedColumn, value_indices: list[int], locate_row: RowLocator
    ) -> Counter[str]:
        """Count the rows of the codes at `value_indices` by skip reason. Reject an invalid code."""
        skipped: Counter[str] = Counter()
        if not value_indices:
            return skipped
        row_counts = np.bincount(codes.indices, minlength=len(codes.values))
        for index in value_indices:
            symbol = parse_symbol(str(codes.values[index]), self._exchange)
            if symbol is None:
                row = codes.find_first_row(index)
                raise fz.FactorzooError(
                    f"{locate_row(row)}: {codes.format_value(row)} is not a security code. Write it as "
                    "600000.SH or 600000."
                )
            skipped[SKIP_REASONS[symbol.kind]] += int(row_counts[index])
        return skipped


def classify_rows(
    table: Table,
    schema: TableSchema,
    rule_values: Mapping[str, pl.Series],
    is_stock: NDArray[np.bool_],
    locate_row: RowLocator,
) -> NDArray[np.int8]:
    """Return each row's kind. `rule_values` has the columns that the rules read, by normalized name.

    The codes of a row that is not `is_stock` are not validated, because funds and bonds have other codes.
    """
    default_kind = _UNKNOWN if schema.default_kind is None else ROW_KINDS.index(schema.default_kind)
    kinds = np.full(len(is_stock), default_kind, np.int8)
    columns = {key: EncodedColumn.from_series(values) for key, values in rule_values.items()}
    for rule in reversed(schema.rules):  # an earlier rule overwrites a later one
        value_matches = {
            key: np.array([normalize_code(value) in codes for value in columns[key].values])
            for key, codes in rule.codes.items()
        }
        if all(matches.any() for matches in value_matches.values()):
            row_matches = (matches.take(columns[key].indices) for key, matches in value_matches.items())
            _assign_kind(kinds, ROW_KINDS.index(rule.kind), reduce(np.logical_and, row_matches))
    if not is_stock.all():
        _assign_kind(kinds, _OTHER_SECURITY, ~is_stock)
    is_unknown = kinds == _UNKNOWN
    if is_unknown.any():
        row = int(is_unknown.argmax())
        cells = " and ".join(
            f"{table.names[table.get_column_index(key)]} {column.format_value(row)}"
            for key, column in columns.items()
        )
        raise fz.FactorzooError(
            f"{locate_row(row)}: the layout defines no row kind for {cells}. Correct the row, or define a "
            "layout that lists the code under `rows`."
        )
    return kinds


def _assign_kind(kinds: NDArray[np.int8], kind: int, mask: NDArray[np.bool_]) -> None:
    """Set ``kinds[mask] = kind`` arithmetically, because branching on an irregular mask is much slower."""
    kinds += (kind - kinds) * mask


def parse_sides(
    values: pl.Series, signs_by_code: Mapping[str, int], locate_row: RowLocator
) -> NDArray[np.int8]:
    """Convert side codes to 1 for a buy and -1 for a sell."""
    codes = EncodedColumn.from_series(values)
    signs = np.array([signs_by_code.get(normalize_code(code), 0) for code in codes.values], np.int8)
    row_signs = signs.take(codes.indices)
    if not signs.all():
        row = int((row_signs == 0).argmax())
        buy_codes = ", ".join(code.upper() for code, sign in signs_by_code.items() if sign > 0)
        sell_codes = ", ".join(code.upper() for code, sign in signs_by_code.items() if sign < 0)
        raise fz.FactorzooError(
            f"{locate_row(row)}: unknown side code {codes.format_value(row)}. In this layout a buy is "
            f"{buy_codes} and a sell is {sell_codes}. Correct the row, or define a layout with other `sides`."
        )
    return row_signs
