"""Parsing a column of times of day, and the dates that timestamps include."""

import datetime as dt

import numpy as np
import polars as pl
from numpy.typing import NDArray

from factorzoo._utils.arrays import read_only
from factorzoo._utils.errors import FactorzooError
from factorzoo.files.dates import TimeFormat, parse_date
from factorzoo.files.factorization import factorize
from factorzoo.files.string_views import get_string_views
from factorzoo.files.time_kernels import FORMAT_CODES, INVALID, parse_integer_times, parse_text_times
from factorzoo.files.value_parsing import MAX_EXACT_FLOAT_INTEGER, RowLocator, find_first_true, to_china_time

type _TimesAndDateCodes = tuple[NDArray[np.int32], NDArray[np.int32]]

_UNIX_EPOCH = dt.date(1970, 1, 1)
_VALID_YEARS = range(1990, 2100)  # pandas and Excel give a time without a date the year 1900 or 1970
_CLOCK_TIME = (
    r"(?i)^(?<prefix>[^:]*?)(?<hour>[0-9]{1,2})(?<rest>:[0-9]{2}:[0-9]{2}(?:[.:,][0-9]*)?) ?"
    r"(?:(?<meridiem>[ap])m|\+0*8(?:00)?(?:[^0-9]0*)?)?$"
)
_DATE_PREFIX = r"^([0-9]{4})(?:[^0-9]+([0-9]{1,2})[^0-9]+([0-9]{1,2})|([0-9]{2})([0-9]{2}))(?:[^0-9]|$)"


def parse_times(
    values: pl.Series, time_format: TimeFormat, locate_row: RowLocator, /
) -> tuple[pl.Series, pl.Series | None]:
    """Return the milliseconds since midnight in China, and the dates, or None unless every value has one.

    `time_format` applies to numeric times. ``auto`` accepts HHMMSS, optionally with a date before it or
    milliseconds after it, and Unix times. `locate_row` maps a row index to the start of an error message.
    """
    if isinstance(values.dtype, pl.Datetime):
        values = to_china_time(values)
        dates = values.dt.date()
        return _to_milliseconds(values.dt.time()), dates if (dates > _UNIX_EPOCH).all() else None
    if values.dtype == pl.Time:
        return _to_milliseconds(values), None
    if isinstance(values.dtype, pl.Duration):
        return values.dt.total_milliseconds(), None
    if values.dtype.is_float() and (values.abs() >= MAX_EXACT_FLOAT_INTEGER).any():
        raise FactorzooError(
            f"{locate_row(0)}: a 17-digit time does not fit in a float, and has lost its last digits. Read "
            f"the column {values.name!r} as text or integers."
        )
    if values.has_nulls() or values.dtype.is_nested() or values.dtype == pl.Object:
        raise _create_time_error(values, find_first_true(values.is_null()) or 0, locate_row)

    if values.dtype.is_integer():
        times, date_codes = np.empty((2, len(values)), np.int32)
        integers = read_only(values.cast(pl.Int64).to_numpy())
        parse_integer_times(integers, FORMAT_CODES[time_format], times, date_codes)
    else:
        times, date_codes = _parse_text(values.cast(pl.String), time_format)
    if not date_codes.any():
        _reject_invalid_times(values, times, locate_row)
        return pl.Series(times), None
    dates = _decode_dates(date_codes)
    if dates.has_nulls():
        # An invalid date before a clock time is a placeholder. In a numeric timestamp it is an error.
        is_numeric = ~values.cast(pl.String).str.contains(":", literal=True)
        times[(date_codes != 0) & (dates.is_null() & is_numeric).to_numpy()] = INVALID
    _reject_invalid_times(values, times, locate_row)
    return pl.Series(times), None if dates.has_nulls() else dates


def _to_milliseconds(times: pl.Series) -> pl.Series:
    return (times.to_physical() // 1_000_000).cast(pl.Int32)


def _create_time_error(values: pl.Series, row: int, locate_row: RowLocator) -> FactorzooError:
    value = "" if values[row] is None else values[row]
    return FactorzooError(
        f"{locate_row(row)}: {value!r} is not a time of day. Write it as 09:30:00.120 or 93000120, or set "
        "the layout's `time_format`. If a spreadsheet saved this file, use the vendor's original."
    )


def _reject_invalid_times(values: pl.Series, times: NDArray[np.int32], locate_row: RowLocator) -> None:
    is_invalid = times == INVALID
    if is_invalid.any():
        raise _create_time_error(values, int(is_invalid.argmax()), locate_row)


def _parse_text(text: pl.Series, time_format: TimeFormat) -> _TimesAndDateCodes:
    times, date_codes = _parse_common_formats(text, time_format)
    rows = np.flatnonzero(times == INVALID)
    if len(rows):
        normalized = _normalize_rare_formats(text.gather(rows))
        times[rows], date_codes[rows] = _parse_common_formats(normalized, time_format)
    return times, date_codes


def _parse_common_formats(text: pl.Series, time_format: TimeFormat) -> _TimesAndDateCodes:
    times, date_codes = np.empty((2, len(text)), np.int32)
    parse_text_times(*get_string_views(text), FORMAT_CODES[time_format], times, date_codes)
    return times, date_codes


def _normalize_rare_formats(text: pl.Series) -> pl.Series:
    """Rewrite padding, Excel's text markers, AM and PM, +08:00 and other date formats for the kernel."""
    text = text.str.strip_chars_start(" \"'=").str.strip_chars_end(' "')
    hour, meridiem = pl.col("hour").cast(pl.Int32), pl.col("meridiem").str.to_lowercase()
    hour_of_day = pl.when(meridiem == "a").then(hour % 12).when(meridiem == "p").then(hour % 12 + 12)
    groups = text.str.extract_groups(_CLOCK_TIME).struct.unnest()
    prefixes, prefix_indices = factorize(groups["prefix"])
    date_prefixes = _normalize_date_prefixes(prefixes).gather(prefix_indices)
    normalized = pl.concat_str(pl.lit(date_prefixes), hour_of_day.otherwise(hour), "rest")
    return groups.select(normalized.fill_null(pl.lit(text))).to_series()


def _normalize_date_prefixes(prefixes: pl.Series) -> pl.Series:
    """Return ``YYYY-MM-DD `` for each prefix that starts with a date, and an empty string for the others."""
    month, day = pl.coalesce("2", "4").str.zfill(2), pl.coalesce("3", "5").str.zfill(2)
    groups = prefixes.str.extract_groups(_DATE_PREFIX).struct.unnest()
    return groups.select(pl.format("{}-{}-{} ", "1", month, day).fill_null("")).to_series()


def _decode_dates(date_codes: NDArray[np.int32]) -> pl.Series:
    """Convert the kernels' date codes to Date, with null for a code that is not a valid date."""
    if (date_codes == date_codes[0]).all():
        return pl.Series([_decode_date(int(date_codes[0]))], dtype=pl.Date).new_from_index(0, len(date_codes))
    unique_codes, indices = factorize(pl.Series(date_codes))
    return pl.Series([_decode_date(code) for code in unique_codes], dtype=pl.Date).gather(indices)


def _decode_date(date_code: int) -> dt.date | None:
    if date_code < 0:
        date: dt.date | None = _UNIX_EPOCH + dt.timedelta(days=-date_code)
    else:
        date = parse_date(f"{date_code:08}")
    return date if date is not None and date.year in _VALID_YEARS else None
