"""Parse and validate option values as users type them."""

import datetime as dt
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any

from factorzoo._utils.errors import FactorzooError

type Day = dt.date | str | int
type Names = str | Iterable[str]

# 20240102, or 2024-01-02 with any of three separators and an optional time of midnight.
_DATE_PATTERN = re.compile(r"(\d{4})(?:(\d\d)(\d\d)|[-/.](\d\d?)[-/.](\d\d?)(?:[T ][0:.]*)?)")


def parse_day(day: Day | None) -> dt.date | None:
    """Parse a date option: ``2024-01-02``, ``2024/1/2``, ``20240102`` or a date object. None stays None."""
    if isinstance(day, dt.datetime):
        return day.date()
    if day is None or isinstance(day, dt.date):
        return day
    match = _DATE_PATTERN.fullmatch(str(day).strip())
    if match:
        year, month, day_of_month = (int(group) for group in match.groups() if group)
        with suppress(ValueError):
            return dt.date(year, month, day_of_month)
    raise FactorzooError(f"{day!r} is not a date. Write it year first, as 2024-01-31.")


def parse_date_range(start: Day | None, end: Day | None) -> tuple[dt.date | None, dt.date | None]:
    """Parse the options `start` and `end`, and check their order."""
    start_date, end_date = parse_day(start), parse_day(end)
    if start_date and end_date and start_date > end_date:
        raise FactorzooError(f"`start` ({start_date}) must not be after `end` ({end_date}).")
    return start_date, end_date


def listed(given: Any) -> list[Any]:
    """Return a repeatable option as a list: a single value gives a list of one, and None an empty list."""
    if given is None:
        return []
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
        return list(given)
    return [given]


def is_integer_between(value: object, minimum: int, maximum: int) -> bool:
    """Return whether `value` is an integer from `minimum` to `maximum`. Booleans are not integers here."""
    return isinstance(value, Integral) and not isinstance(value, bool) and minimum <= int(value) <= maximum
