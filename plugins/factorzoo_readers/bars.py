"""The reader of daily bars and side files. A vendor's layout is its parameters: see ``layouts.yaml``.

The names of the columns that it returns enter the stored source hash, and must not change.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

import factorzoo as fz
from factorzoo import files
from factorzoo.files import Account, Column, ColumnKind, Source, Table, normalize_column_name
from factorzoo.market import Symbol, parse_symbol
from factorzoo_readers.adjustment import PRICE_FIELDS, recover_raw_prices
from factorzoo_readers.headers import ColumnNames, HeaderMatcher
from factorzoo_readers.path_metadata import find_symbols

if TYPE_CHECKING:
    import polars as pl

AdjustmentType = Literal[
    "raw", "proportional", "additive", "raw or proportional", "raw or additive", "unknown"
]

_FLAG_FIELDS = ("is_st", "suspended")
_NUMERIC_FIELDS = (
    *PRICE_FIELDS,
    *("volume", "amount", "turnover", "total_cap", "float_cap"),
    *("adj_factor", "adj_close", "change", "divisor"),
    *_FLAG_FIELDS,
)
_FIELD_KINDS: dict[str, ColumnKind] = {
    **dict.fromkeys(_NUMERIC_FIELDS, "number"),
    "date": "date",
    "listed": "date",
    "asset": "code",
    "industry": "text",
    "prices": "text",
}
# Users append these standard fields to vendor files, so every layout reads them.
_UNIVERSAL_FIELDS = ("is_st", "industry", "listed", "total_cap", "float_cap", "adj_factor")
_RESERVED_NAMES = (*_FIELD_KINDS, "file", "line", "one_base")
# Row numbers, security names and unnamed columns never become user-defined fields.
_ALWAYS_IGNORED = re.compile(
    r"(unnamed_\d+|index|level_0|index_level_\d|name|code_name|(股票|证券)?(名称|简称)|序号)?"
)
_NON_DAILY_PERIOD = re.compile(r"(周|月|季|年|分钟)线")
_MAX_BATCH_BYTES = 24 << 20
_MAX_BATCH_FILES = 1000
_TYPE_SAMPLE_ROWS = 100


class BarTable:
    """Daily bars (日线), or a table that is joined to them by date and asset.

    `columns` maps each field to the file's column name, or to a list of alternatives. The standard fields
    are date, asset, open, high, low, close, prev_close, limit_up, limit_down, volume, amount, turnover,
    total_cap, float_cap, adj_factor, adj_close, change (the adjusted return), is_st, suspended, industry
    and listed. Any other field is user-defined. So is each unmapped column, unless it is in `ignore` or
    `others` is false. `units` gives the multipliers that convert fields to shares, yuan and fractions.
    `flags` lists the values of is_st or suspended that mean true.

    `prices` is the adjustment type; the default is raw, unless the prices rule that out. `stated` maps a
    word in the title, or a value of the field prices, to an adjustment type. The field divisor is a factor
    by which the vendor multiplied the prices and divided the volume. `one_base` declares that all files
    have the same adjustment base.

    A header is recognized if it has all `columns`, or else if it satisfies one expression of `requires`:
    names separated by spaces, with | for "or" and ! for "not". `names` is the header of a headerless file.
    """

    kind: Literal["bars"] = "bars"

    def __init__(
        self,
        columns: ColumnNames,
        requires: tuple[str, ...] = (),
        names: tuple[str, ...] = (),
        units: dict[str, float] | None = None,
        flags: dict[str, list[float]] | None = None,
        ignore: tuple[str, ...] = (),
        others: bool = True,
        prices: AdjustmentType | None = None,
        stated: dict[str, AdjustmentType] | None = None,
        one_base: bool = False,
    ) -> None:
        self._matcher = HeaderMatcher(columns, requires, names)
        self._units = units or {}
        self._true_values = flags or {}
        self._ignored_names = ignore
        self._reads_unmapped_columns = others and not names
        self._default_adjustment = prices
        self._adjustments_by_label = stated or {}
        self._has_one_base = one_base
        for field in (*self._units, *self._true_values):
            if field not in columns:
                remedy = "The keys of `units` and `flags` must be keys of `columns`."
                raise fz.unknown("column", field, columns, remedy)
        for field, unit in self._units.items():
            if not unit > 0:
                raise fz.FactorzooError(f"`units` must be positive, got {unit:g} for {field!r}.")

    def recognises(self, source: Source, /) -> bool:
        return self._matcher.has_matching_header(source)

    def read(self, source: Source, options: fz.ImportOptions, account: Account, /) -> Iterable[pl.DataFrame]:
        return [self.read_batch([source], options, account).drop("file")]

    def batches(self, sources: Sequence[Source], /) -> Iterator[list[Source]]:
        """Group consecutive text files that have the same header and separator."""
        batch: list[Source] = []
        batch_bytes = 0
        previous_key = None
        for source in sources:
            key = self._get_batch_key(source)
            is_full = batch_bytes > _MAX_BATCH_BYTES or len(batch) == _MAX_BATCH_FILES
            if batch and (key is None or key != previous_key or is_full):
                yield batch
                batch, batch_bytes = [], 0
            batch.append(source)
            if key is not None:
                batch_bytes += source.size
            previous_key = key
        yield batch

    def read_batch(
        self, sources: Sequence[Source], options: fz.ImportOptions, account: Account, /
    ) -> pl.DataFrame:
        import polars as pl

        tables = [self._require_table(source) for source in sources]
        columns = self._select_columns(tables[0])
        rows = files.read_together(tables, columns)
        file_indices, lines = rows["file"], rows["line"]

        def locate_row(row: int) -> str:
            return tables[int(file_indices[row])].format_location(lines[row])

        if "asset" not in columns:
            assets = [_infer_asset(table, options.asset) for table in tables]
            asset_dtype = pl.Enum(sorted(set(assets)))
            rows = rows.with_columns(pl.Series("asset", assets, asset_dtype).gather(file_indices))
        rows = rows.with_columns(
            _parse_user_field(rows[field], locate_row, self._units.get(field, 1.0))
            for field in columns
            if field not in _FIELD_KINDS
        )
        for field in _FLAG_FIELDS:
            if field in columns:
                rows = rows.with_columns(self._parse_flag(rows[field], locate_row))
        if "divisor" in columns:
            return recover_raw_prices(rows)
        if self._has_one_base:
            rows = rows.with_columns(one_base=True)
        _reject_non_daily_titles(tables)
        return self._add_adjustment_types(rows, tables)

    def _require_table(self, source: Source) -> Table:
        return self._matcher.require_table(source, key_fields=["asset", "close"])

    def _get_batch_key(self, source: Source) -> tuple[tuple[str, ...], str] | None:
        """Return the header and separator, or None for a source that must be read separately."""
        try:
            table = self._require_table(source)
        except fz.FactorzooError:  # `read_batch` reports it
            return None
        return (table.names, table.separator) if table.is_text else None

    def _select_columns(self, table: Table) -> dict[str, Column]:
        """Return the columns of `table` to read, by field."""
        indices = self._matcher.get_column_indices(table)
        columns = {
            field: Column(index, _FIELD_KINDS.get(field, "code"), self._units.get(field, 1.0))
            for field, index in indices.items()
        }
        if not self._reads_unmapped_columns:
            return columns
        mapped_keys = {table.keys[index] for index in indices.values()}
        excluded_keys = mapped_keys | set(map(normalize_column_name, self._ignored_names))
        for name, key in zip(table.names, table.keys, strict=True):
            field = re.sub(r"\W+", "_", key).strip("_")
            if key in excluded_keys or _ALWAYS_IGNORED.fullmatch(field):
                continue
            if "close" not in columns and re.search("收盘|^close", field):
                raise fz.FactorzooError(
                    f"{table.source.name} has the column {name!r} in an unknown layout. Rename the columns "
                    "to date, asset, open, high, low, close and volume, or define the layout in the "
                    "workspace's registry.yaml."
                )
            index = table.get_column_index(key)
            if field in _UNIVERSAL_FIELDS and field not in columns:
                columns[field] = Column(index, _FIELD_KINDS[field])
            elif field in _RESERVED_NAMES or field in columns:
                columns[f"own_{field}"] = Column(index, "code")
            else:
                columns[field] = Column(index, "code")
        return columns

    def _parse_flag(self, values: pl.Series, locate_row: Callable[[int], str]) -> pl.Series:
        """Convert the flag field `values` to 1.0 and 0.0."""
        if values.name in self._true_values:
            return values.is_in(self._true_values[values.name]).cast(float)
        invalid_rows = (~values.is_in([0.0, 1.0])).arg_true()
        if len(invalid_rows):
            row = invalid_rows[0]
            raise fz.FactorzooError(
                f"{locate_row(row)}: {values.name} is {values[row]:g}; expected 1 for true or 0 for false."
            )
        return values

    def _add_adjustment_types(self, rows: pl.DataFrame, tables: Sequence[Table]) -> pl.DataFrame:
        """Set the column ``prices`` from the file's column, its title or the layout, if any has a type."""
        import polars as pl

        default = self._default_adjustment
        if "prices" in rows:
            labels, indices = files.factorize(rows["prices"])
            types = [self._adjustments_by_label.get(label.removesuffix(".0"), default) for label in labels]
        else:
            indices = rows["file"]
            types = [self._find_adjustment_in_title(table.title) or default for table in tables]
        if not any(types):
            return rows.drop("prices", strict=False)
        dtype = pl.Enum(sorted({*self._adjustments_by_label.values(), default or "raw"}))
        return rows.with_columns(pl.Series("prices", types, dtype).gather(indices))

    def _find_adjustment_in_title(self, title: str) -> AdjustmentType | None:
        for label, adjustment_type in self._adjustments_by_label.items():
            if label in title:
                return adjustment_type
        return None


def _reject_non_daily_titles(tables: Sequence[Table]) -> None:
    for table in tables:
        period = _NON_DAILY_PERIOD.search(table.title)
        if period:
            raise fz.FactorzooError(
                f"{table.format_location(1)}: the file contains {period[0]}, not daily bars. Export 日线."
            )


def _infer_asset(table: Table, asset_option: str | None) -> str:
    """Return the symbol of a table without an asset column, from its title, file name or `asset_option`."""
    source = table.source
    option_symbols: list[Symbol] = []
    if asset_option is not None:
        option_symbol = parse_symbol(asset_option)
        if option_symbol is None:
            raise fz.FactorzooError(
                f"--asset must be a security code such as 600000.SH, got {asset_option!r}."
            )
        option_symbols.append(option_symbol)
    file_symbols = []
    for text in (table.title, source.filename):
        symbols = find_symbols(text)
        if len(set(map(_get_digits, symbols))) == 1:
            file_symbols.append(symbols[0])
    # Any six digits, such as a year and month, parse as a fund, so a fund has the lowest priority.
    stocks_and_indexes = [symbol for symbol in file_symbols if symbol.kind in ("stock", "index")]
    candidates = [*stocks_and_indexes, *option_symbols, *file_symbols]
    if not candidates:
        raise fz.FactorzooError(
            f"{source.name} has no security code in a column or in its name. Specify one, as in "
            "--asset 600519.SH."
        )
    digits = _get_digits(candidates[0])
    if source.is_explicit and option_symbols and _get_digits(option_symbols[0]) != digits:
        raise fz.FactorzooError(
            f"{source.name} is identified as {candidates[0].code}, but --asset is {option_symbols[0].code}. "
            "Omit --asset for this file, or rename the file."
        )
    # The last symbol with these digits has priority, because it may distinguish index 000001 from the stock.
    return [symbol.code for symbol in (*file_symbols, *option_symbols) if _get_digits(symbol) == digits][-1]


def _get_digits(symbol: Symbol) -> str:
    return symbol.code.partition(".")[0]


def _parse_user_field(values: pl.Series, locate_row: Callable[[int], str], unit: float) -> pl.Series:
    """Parse a user-defined field as numbers times `unit` if most values are numbers, and else as text."""
    import polars as pl

    try:
        files.parse_numbers(values.head(_TYPE_SAMPLE_ROWS), locate_row)  # fails early for a text field
        return files.parse_numbers(values, locate_row, unit)
    except fz.FactorzooError:
        if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Duration):
            raise
        text = values.cast(pl.String).str.strip_chars().replace("", None)
        if 2 * text.cast(pl.Float64, strict=False).count() > text.count():
            raise
        return text
