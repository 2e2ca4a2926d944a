"""Kernels that parse the common formats of a time: digits, and ``[YYYY-MM-DD ]H:MM:SS[.fraction]``.

Each row yields a time in milliseconds since midnight, or `INVALID`, and a date code. The date code is an
unvalidated YYYYMMDD, or the negated number of days since 1970 for a Unix time, or 0 if there is no date.
Byte indices are unsigned, because Numba checks a signed index for a negative value at every access.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

type Array = NDArray[Any]

INVALID = -1
_AUTO, _CENTISECONDS, _SECONDS, _MILLISECONDS = range(4)
FORMAT_CODES = {"auto": _AUTO, "HHMMSScc": _CENTISECONDS, "seconds": _SECONDS, "milliseconds": _MILLISECONDS}

_DAY_MILLISECONDS = 86_400_000
_CHINA_OFFSET_MILLISECONDS = 8 * 3_600_000
_ZERO, _COLON, _POINT, _COMMA, _SPACE, _UPPER_T = b"0:., T"
_DATE_PREFIX_LENGTH = len("2024-01-02 ")
_MAX_INTEGER_DIGITS = 19  # a Unix time in nanoseconds
_MAX_INLINE_BYTES = 12  # of a string view
_LENGTH_MASK = 0xFFFFFFFF
_NON_DIGIT = -100_000  # makes any number of up to four digits negative

# For each character of HH:MM:SS.mmm, its range and its value in milliseconds.
_STANDARD_MINIMUMS = np.array(list(b"00:00:00.000"))
_STANDARD_MAXIMUMS = np.array(list(b"29:59:59.999"))
_STANDARD_WEIGHTS = np.array([36_000_000, 3_600_000, 0, 600_000, 60_000, 0, 10_000, 1000, 0, 100, 10, 1])
_STANDARD_LENGTH = len(_STANDARD_WEIGHTS)


@njit(cache=True, nogil=True)
def parse_integer_times(values: Array, format_code: int, times: Array, date_codes: Array) -> None:
    """Parse the int64 `values` into `times` and `date_codes`."""
    for row in range(len(values)):
        times[row], date_codes[row] = _parse_integer(values[row], format_code)


@njit(cache=True, nogil=True)
def parse_text_times(views: Array, buffer: Array, format_code: int, times: Array, date_codes: Array) -> None:
    """Parse the result of `get_string_views` into `times` and `date_codes`."""
    view_bytes = views.view(np.uint8)
    for row in range(len(times)):
        length = views[2 * row] & _LENGTH_MASK
        if length <= _MAX_INLINE_BYTES:
            times[row], date_codes[row] = _parse_text(view_bytes, 16 * row + 4, length, format_code)
        else:
            times[row], date_codes[row] = _parse_text(buffer, views[2 * row + 1] >> 32, length, format_code)


@njit(cache=True, nogil=True, forceinline=True)
def _get_byte(data: Array, index: int) -> int:
    byte: int = data[np.uint64(index)]
    return byte


@njit(cache=True, nogil=True, forceinline=True)
def _read_digit(data: Array, index: int) -> int:
    digit = _get_byte(data, index) - _ZERO
    return digit if 0 <= digit <= 9 else _NON_DIGIT


@njit(cache=True, nogil=True, forceinline=True)
def _read_two_digits(data: Array, index: int) -> int:
    """Return the two-digit number at `index`, or a negative number if a byte is not a digit."""
    return 10 * _read_digit(data, index) + _read_digit(data, index + 1)


@njit(cache=True, nogil=True, forceinline=True)
def _read_standard_time(data: Array, start: int) -> int:
    """Return the time ``HH:MM:SS.mmm`` at `start`, or `INVALID`. Nearly all files have this format."""
    time = 0
    is_valid = True
    for offset in range(_STANDARD_LENGTH):
        digit = np.uint8(_get_byte(data, start + offset) - _STANDARD_MINIMUMS[offset])  # wraps if below
        is_valid &= digit <= _STANDARD_MAXIMUMS[offset] - _STANDARD_MINIMUMS[offset]
        time += digit * _STANDARD_WEIGHTS[offset]
    return time if is_valid and time < _DAY_MILLISECONDS else INVALID


@njit(cache=True, nogil=True, forceinline=True)
def _parse_text(data: Array, start: int, length: int, format_code: int) -> tuple[int, int]:
    stop = start + length
    date_code = 0
    has_date = length > _DATE_PREFIX_LENGTH and _get_byte(data, start + 10) in (_SPACE, _UPPER_T)
    if has_date:
        date_code = _read_date(data, start)
        start += _DATE_PREFIX_LENGTH
    time = _read_standard_time(data, start) if stop - start == _STANDARD_LENGTH else INVALID
    if time == INVALID:
        if stop - start >= 8 and _get_byte(data, start + 2) == _COLON:  # 09:30:00
            time = _read_clock_time(data, _read_two_digits(data, start), start + 3, stop)
        elif stop - start >= 7 and _get_byte(data, start + 1) == _COLON:  # 9:30:00
            time = _read_clock_time(data, _read_digit(data, start), start + 2, stop)
        elif not has_date:
            time, date_code = _read_numeric_time(data, start, stop, format_code)
    if has_date and date_code < 0:
        time = INVALID
    return time, date_code


@njit(cache=True, nogil=True, forceinline=True)
def _read_date(data: Array, start: int) -> int:
    """Return YYYYMMDD for ``YYYY-MM-DD`` with any delimiters, or `INVALID`."""
    year = 100 * _read_two_digits(data, start) + _read_two_digits(data, start + 2)
    month, day = _read_two_digits(data, start + 5), _read_two_digits(data, start + 8)
    has_delimiters = _read_digit(data, start + 4) < 0 and _read_digit(data, start + 7) < 0
    return year * 10_000 + month * 100 + day if has_delimiters and min(year, month, day) >= 0 else INVALID


@njit(cache=True, nogil=True, forceinline=True)
def _read_clock_time(data: Array, hour: int, start: int, stop: int) -> int:
    """Return the time whose ``MM:SS[.fraction]`` is `data[start:stop]`, or `INVALID`."""
    minute, second = _read_two_digits(data, start), _read_two_digits(data, start + 3)
    millisecond = _read_fraction(data, start + 5, stop)
    if _get_byte(data, start + 2) != _COLON or min(hour, minute, second, millisecond) < 0:
        return INVALID
    return _to_milliseconds(hour, minute, second, millisecond)


@njit(cache=True, nogil=True, forceinline=True)
def _read_fraction(data: Array, start: int, stop: int) -> int:
    """Return the milliseconds of the optional fraction `data[start:stop]`, or a negative number."""
    if start == stop:
        return 0
    if _get_byte(data, start) not in (_POINT, _COLON, _COMMA):
        return INVALID
    millisecond = 0
    for offset in range(1, 4):
        millisecond = 10 * millisecond + (_read_digit(data, start + offset) if start + offset < stop else 0)
    for index in range(start + 4, stop):
        if _read_digit(data, index) < 0:
            millisecond = INVALID
    return millisecond


@njit(cache=True, nogil=True, forceinline=True)
def _read_numeric_time(data: Array, start: int, stop: int, format_code: int) -> tuple[int, int]:
    """Parse digits. A fraction other than 0 is valid only if the digits have no milliseconds."""
    value, index = 0, start
    while index < stop and _read_digit(data, index) >= 0:
        value = 10 * value + _read_digit(data, index)
        index += 1
    millisecond = _read_fraction(data, index, stop)
    has_colon = index < stop and _get_byte(data, index) == _COLON
    time, date_code = _parse_integer(value, format_code)
    if not 0 < index - start <= _MAX_INTEGER_DIGITS or has_colon or min(time, millisecond) < 0:
        time = INVALID
    elif millisecond > 0:
        time = time + millisecond if time % 1000 == 0 else INVALID
    return time, date_code


@njit(cache=True, nogil=True, forceinline=True)
def _parse_integer(value: int, format_code: int) -> tuple[int, int]:
    """Parse a numeric time. During trading hours, each format of ``auto`` has a distinct digit count."""
    if value < 0 or (format_code != _AUTO and value >= _DAY_MILLISECONDS):
        return INVALID, 0
    if format_code == _MILLISECONDS:
        return value, 0
    if format_code == _SECONDS:
        return value * 1000 if value * 1000 < _DAY_MILLISECONDS else INVALID, 0
    if format_code == _CENTISECONDS:
        return _from_hhmmss(value // 100, value % 100 * 10), 0
    if value < 10**6:  # HHMMSS
        return _from_hhmmss(value, 0), 0
    if value < 10**9:  # HHMMSS and milliseconds
        return _from_hhmmss(value // 1000, value % 1000), 0
    if 10**10 <= value < 10**12:  # HHMMSS and microseconds
        return _from_hhmmss(value // 10**6, value // 1000 % 1000), 0
    if 10**13 <= value < 10**14:  # YYYYMMDDHHMMSS
        return _from_hhmmss(value % 10**6, 0), value // 10**6
    if 10**16 <= value < 10**17:  # YYYYMMDDHHMMSS and milliseconds
        return _from_hhmmss(value // 1000 % 10**6, value % 1000), value // 10**9
    # Unix time in seconds, milliseconds, microseconds or nanoseconds.
    unix_milliseconds = value * 1000 if value < 10**10 else value
    while unix_milliseconds >= 10**13:
        unix_milliseconds //= 1000
    if not 10**12 <= unix_milliseconds < 4 * 10**12:  # 2001 to 2096
        return INVALID, 0
    day_count, time = divmod(unix_milliseconds + _CHINA_OFFSET_MILLISECONDS, _DAY_MILLISECONDS)
    return time, -day_count


@njit(cache=True, nogil=True, forceinline=True)
def _from_hhmmss(hhmmss: int, millisecond: int) -> int:
    return _to_milliseconds(hhmmss // 10_000, hhmmss // 100 % 100, hhmmss % 100, millisecond)


@njit(cache=True, nogil=True, forceinline=True)
def _to_milliseconds(hour: int, minute: int, second: int, millisecond: int) -> int:
    if hour > 23 or minute > 59 or second > 59:
        return INVALID
    return ((hour * 60 + minute) * 60 + second) * 1000 + millisecond
