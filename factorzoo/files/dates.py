"""The parser of a single date, which columns, timestamps and file names share. It does not load Polars."""

import datetime as dt
import re
from functools import lru_cache
from typing import Literal

TimeFormat = Literal["auto", "HHMMSScc", "seconds", "milliseconds"]
"""How `parse_times` interprets a time that consists of digits."""

_CHINA_TIME_ZONE = dt.timezone(dt.timedelta(hours=8))
_EXCEL_EPOCH = dt.date(1899, 12, 30)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_TIME_OR_WEEKDAY = r"(?:[T ,(_].*)?"
_COMPACT_MONTH_DAY = r"(\d\d)(\d\d)(?:\d{6,9}|\.0+)?"  # optionally with a time, or formatted as a float
_DELIMITED_MONTH_DAY = r"[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})(?:{_COMPACT_MONTH_DAY}|{_DELIMITED_MONTH_DAY}){_TIME_OR_WEEKDAY}")
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}){_TIME_OR_WEEKDAY}")
_TIME_WITH_ZONE = re.compile(r"\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)$")
_EXCEL_SERIAL = re.compile(r"[345]\d{4}(?:\.\d+)?")  # 1982 to 2064


@lru_cache(maxsize=1 << 15)
def parse_date(text: str) -> dt.date | None:
    """Parse a date that has the year first, names its month, or is an Excel serial number; else return None.

    A timestamp with a time zone gives its date in China.
    """
    year_first = _YEAR_FIRST.fullmatch(text)
    if year_first and _TIME_WITH_ZONE.search(text):
        try:
            return dt.datetime.fromisoformat(text).astimezone(_CHINA_TIME_ZONE).date()
        except ValueError:
            return None
    if year_first:
        return create_date(*(int(group) for group in year_first.groups() if group))
    if _EXCEL_SERIAL.fullmatch(text):
        return _EXCEL_EPOCH + dt.timedelta(days=int(float(text)))
    return _parse_date_with_month_name(text)


def split_year_last_date(text: str) -> tuple[int, int, int] | None:
    """Return the three numbers of a date such as 01/02/2024, or None for any other format."""
    match = _YEAR_LAST.fullmatch(text)
    return (int(match[1]), int(match[2]), int(match[3])) if match else None


def create_date(year: int, month: int, day: int) -> dt.date | None:
    """Return the date, or None if it does not exist."""
    try:
        return dt.date(year, month, day)
    except ValueError:
        return None


def _parse_date_with_month_name(text: str) -> dt.date | None:
    months = [word[:3] for word in re.findall("[a-z]+", text.lower()) if word[:3] in _MONTHS]
    numbers = re.findall(r"\d+", text)
    if len(months) != 1 or len(numbers) != 2:
        return None
    day, year = sorted(numbers, key=len)
    return create_date(int(year), _MONTHS.index(months[0]) + 1, int(day)) if len(year) == 4 else None
