"""Parsing columns of dates, numbers and security codes in the formats that vendors and spreadsheets use."""

import unicodedata
from collections.abc import Callable

import polars as pl

from factorzoo._utils.errors import FactorzooError
from factorzoo.files.dates import create_date, parse_date, split_year_last_date
from factorzoo.files.factorization import factorize
from factorzoo.files.row_counts import Account
from factorzoo.market import parse_symbol

type RowLocator = Callable[[int], str]
"""Maps a row's index in a column to the file and line with which an error message starts."""

MAX_EXACT_FLOAT_INTEGER = 2**53

# Control characters, the space, the BOM, the no-break space and the ideographic space.
_PADDING = "".join(map(chr, range(ord(" ") + 1))) + "\ufeff\xa0\u3000"
_MISSING_TEXT = ["", "None", "null"]
_MISSING_NUMBERS = [
    "",
    "-",
    "--",
    "---",
    "—",
    "none",
    "null",
    "nan",
    "nat",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "\\n",
]
_MISSING_DATES = {*_MISSING_NUMBERS, "0", "0.0"}
_BOOLEANS = {"true": "1", "false": "0", "yes": "1", "no": "0", "y": "1", "n": "0", "是": "1", "否": "0"}
_THOUSANDS_GROUPS = r"^[-+]?[1-9]\d{0,2}([, ]\d{3})+(\.\d*)?$"


def find_first_true(mask: pl.Series) -> int | None:
    """Return the index of the first true value of the Boolean column `mask`, or None."""
    return mask.arg_max() if mask.any() else None


def strip_cells(cells: pl.Expr) -> pl.Expr:
    """Remove the padding of the String `cells` of a file, and replace the missing values with null."""
    return cells.str.strip_chars(_PADDING).replace(_MISSING_TEXT, None)


def to_china_time(values: pl.Series) -> pl.Series:
    """Convert a Datetime column to China's time zone. A column without a time zone is unchanged."""
    has_time_zone = isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone is not None
    return values.dt.convert_time_zone("Asia/Shanghai") if has_time_zone else values


def parse_dates(values: pl.Series, locate_row: RowLocator, /, *, year_first: bool = False) -> pl.Series:
    """Convert `values` to Date, with null for a blank. A timestamp with a time zone gives its date in China.

    A date such as 01/02/2024 is accepted only if another value shows whether the day or the month is first.
    With `year_first` it is always rejected. `locate_row` maps a row index to the start of an error message.
    """
    if isinstance(values.dtype, pl.Datetime):
        return to_china_time(values).dt.date()
    if values.dtype == pl.Date or values.null_count() == len(values):
        return values.cast(pl.Date)
    unique_values, indices = factorize(values)
    texts = [unicodedata.normalize("NFKC", str(value)).strip("'\"= \t") for value in unique_values]

    def create_error(index: int, problem: str) -> FactorzooError:
        location = locate_row(find_first_true(indices == index) or 0)
        return FactorzooError(
            f"{location}: {texts[index]!r} {problem}. Write dates year first, as 2024-01-31."
        )

    dates = [parse_date(text) for text in texts]
    year_last_dates = {}
    for index, text in enumerate(texts):
        numbers = split_year_last_date(text) if dates[index] is None else None
        if numbers is not None:
            year_last_dates[index] = numbers
    is_day_first = any(first > 12 for first, _, _ in year_last_dates.values())
    is_month_first = any(second > 12 for _, second, _ in year_last_dates.values())
    for index, (first, second, year) in year_last_dates.items():
        if year_first or (is_day_first == is_month_first and first != second):
            raise create_error(index, "could have the day or the month first")
        dates[index] = create_date(year, second, first) if is_day_first else create_date(year, first, second)
    for index, text in enumerate(texts):
        if dates[index] is None and text.lower() not in _MISSING_DATES:
            raise create_error(index, "is not a date")
    return pl.Series(values.name, dates, pl.Date).gather(indices)


def parse_numbers(values: pl.Series, locate_row: RowLocator, /, scale: float = 1.0) -> pl.Series:
    """Convert `values` to Float64 times `scale`, with null for a blank.

    Accept formats such as 1,234.5, +1.2%, 3.5万, yes and no. A percentage is not multiplied by `scale`.
    `locate_row` maps a row index to the start of an error message.
    """
    if values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null):
        numbers = values.cast(pl.Float64)
        if values.dtype.is_float() and numbers.is_nan().any():
            numbers = numbers.fill_nan(None)
    else:
        text = _to_stripped_text(values, locate_row, expected="numbers")
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() > text.null_count():
            numbers = _parse_formatted_numbers(values, text, locate_row, scale)
        numbers = numbers.fill_nan(None)
    return numbers if scale == 1 else numbers * scale


def _parse_formatted_numbers(
    values: pl.Series, text: pl.Series, locate_row: RowLocator, scale: float
) -> pl.Series:
    """Parse `text`, the stripped `values`. A percentage is divided by `scale`, which the caller applies."""
    text = text.str.normalize("NFKC").str.to_lowercase().str.strip_chars("'\"=¥元 ").replace(_BOOLEANS)
    text = text.str.replace("\N{MINUS SIGN}", "-", literal=True)
    digits = text.str.strip_chars_end("%万亿 ")
    has_groups = digits.str.contains(_THOUSANDS_GROUPS).fill_null(False)
    numbers = digits.str.replace_all("[, ]", "").zip_with(has_groups, digits).cast(pl.Float64, strict=False)
    row = find_first_true(numbers.is_null() & text.is_not_null() & ~text.is_in(_MISSING_NUMBERS))
    if row is not None:
        raise FactorzooError(
            f"{locate_row(row)}: {values[row]!r} in the column {values.name!r} is not a number. Correct it "
            "or leave it empty. The decimal separator must be a point."
        )
    unit_multipliers = {"%": 0.01 / scale, "万": 1e4, "亿": 1e8, "万亿": 1e12}
    units = text.str.extract("(%|万亿|万|亿)$")
    return numbers * units.replace_strict(unit_multipliers, default=1.0, return_dtype=pl.Float64).fill_null(
        1.0
    )


def parse_integers(values: pl.Series, locate_row: RowLocator, /) -> pl.Series:
    """Convert `values` to Int64, with null for a blank. Text is converted exactly, up to 18 digits."""
    if values.dtype.is_integer():
        return values.cast(pl.Int64)
    exact_integers = None
    if not (values.dtype.is_numeric() or values.dtype == pl.Null):
        text = _to_stripped_text(values, locate_row, expected="numbers")
        exact_integers = text.str.replace(r"\.0*$", "").cast(pl.Int64, strict=False)
        if exact_integers.null_count() == values.null_count():
            return exact_integers
    numbers = parse_numbers(values, locate_row)
    is_invalid = (numbers != numbers.floor()) | (numbers.abs() >= MAX_EXACT_FLOAT_INTEGER)
    if exact_integers is not None:
        is_invalid &= exact_integers.is_null()
    row = find_first_true(is_invalid)
    if row is not None:
        raise FactorzooError(
            f"{locate_row(row)}: {values[row]!r} in the column {values.name!r} is not an integer, or has "
            "lost digits. Use the vendor's original file, not one that a spreadsheet saved."
        )
    integers = numbers.cast(pl.Int64, strict=False)
    return integers if exact_integers is None else exact_integers.fill_null(integers)


def parse_text(values: pl.Series, locate_row: RowLocator, /) -> pl.Series:
    """Convert `values` to String without padding, with null for a blank."""
    return _to_stripped_text(values, locate_row, expected="text").replace("", None)


def _to_stripped_text(values: pl.Series, locate_row: RowLocator, expected: str) -> pl.Series:
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Duration):
        raise FactorzooError(
            f"{locate_row(0)}: the column {values.name!r} must contain {expected}, got {values.dtype}."
        )
    return values.cast(pl.String).str.strip_chars()


def parse_symbols(values: pl.Series, exchange: str | None = None) -> pl.DataFrame:
    """Return each value's symbol (``asset``) and security ``kind`` as Enums, or nulls if it is not a code.

    `exchange` applies to the codes that do not specify one.
    """
    unique_values, indices = factorize(values)
    symbols = [parse_symbol(str(value), exchange) for value in unique_values]
    codes = [symbol.code if symbol else None for symbol in symbols]
    kinds = [symbol.kind if symbol else None for symbol in symbols]
    assets = pl.Series("asset", codes, pl.Enum(sorted({code for code in codes if code})))
    security_kinds = pl.Series("kind", kinds, pl.Enum(["stock", "index", "B share", "fund or bond"]))
    return pl.DataFrame([assets.gather(indices), security_kinds.gather(indices)])


def filter_stocks(frame: pl.DataFrame, account: Account, exchange: str | None = None) -> pl.DataFrame:
    """Return the rows of A shares, with ``asset`` normalized. Count the other rows in `account.skipped`."""
    symbols = parse_symbols(frame["asset"], exchange)
    frame = frame.with_columns(symbols["asset"])
    is_stock = (symbols["kind"] == "stock").fill_null(False)
    if is_stock.all():
        return frame
    for kind, row_count in symbols["kind"].filter(~is_stock).value_counts(sort=True).iter_rows():
        account.skipped[kind or "not a stock code"] += row_count
    return frame.filter(is_stock)
