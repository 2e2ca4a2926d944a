"""A compiled CSV scanner for large amounts of well-formed text.

One pass splits the lines, checks every row's field count and converts the requested fields. With Polars'
typed CSV parser instead, the whole order import takes 20 to 45% longer.

Text is not copied. It is returned as Arrow string views, whose layout `string_views` describes.
Byte indices are unsigned, because Numba checks a signed index for a negative value at every access.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from llvmlite import ir
from numba import njit, types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from factorzoo._utils.arrays import read_only
from factorzoo.files.header import ColumnKind

# Numba mixes int with int64, and calls an intrinsic without its first argument.
# mypy: disable-error-code="arg-type,assignment,call-arg,call-overload,return-value"

type Array = NDArray[Any]

_SKIP, _INTEGER, _NUMBER, _TEXT = range(4)
_FIELD_KINDS = {"integer": _INTEGER, "number": _NUMBER}
_ARROW_TYPES = {_INTEGER: pa.int64(), _NUMBER: pa.float64(), _TEXT: pa.string_view()}
_VALUE, _MISSING, _MALFORMED = range(3)  # the outcomes of reading a numeric field

_LF, _CR, _SPACE, _QUOTE, _HASH, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _LOWER_E, _UPPER_E = b'\n\r "#+-.09eE'
_NONE_WORD = int.from_bytes(b"None", "little")
_NULL_WORD = int.from_bytes(b"null", "little")
_NULL_SENTINEL = -(1 << 63)  # marks a missing number; no parsed value has this bit pattern
_MAX_DIGITS = 18  # every such integer fits in an int64
_FULL_MANTISSA = 10 ** (_MAX_DIGITS - 1)  # further decimals are ignored
_MAX_EXACT_INTEGER = 1 << 53  # of a float64
_POWERS_OF_TEN = 10.0 ** np.arange(23)  # all that a float64 represents exactly
_INVALID_EXPONENT = 1 << 40
_MAX_INLINE_BYTES = 12
_MAX_DATA_BYTES = (1 << 31) - 1  # a string view has a 32-bit offset

# A word is eight bytes, read as a little-endian int64.
_LOW_BITS = 0x0101010101010101  # the lowest bit of each byte
_HIGH_BITS = 0x8080808080808080 - (1 << 64)  # the highest bit of each byte, which ASCII never sets
_BYTE_MASKS = np.array(
    [(1 << 8 * count) - 1 for count in range(8)] + [-1]
)  # item n selects the first n bytes
_ONE = np.uint64(1)


def scan_text(
    text: bytes | Array, shape: tuple[int, int], separator: str, kinds: Mapping[int, ColumnKind]
) -> pl.DataFrame | None:
    """Parse the columns whose indices are in `kinds`. Return None unless all lines are well-formed.

    `shape` is the number of lines and of fields per line. A number has 18 significant digits. A text column
    is String if all of its cells are ASCII, and otherwise Binary, for the caller to decode.
    """
    data = read_only(np.frombuffer(text, np.uint8))
    if not 0 < len(data) <= _MAX_DATA_BYTES or data[-1] != _LF:
        return None
    row_count, field_count = shape
    fields = np.zeros((field_count, 2), np.int64)  # each field's kind, and its offset in `numbers` or `views`
    number_word_count = view_word_count = 0
    for index, kind in kinds.items():
        if kind in _FIELD_KINDS:
            fields[index] = _FIELD_KINDS[kind], number_word_count
            number_word_count += row_count
        else:
            fields[index] = _TEXT, view_word_count
            view_word_count += 2 * row_count
    # Separate allocations, so that callers can retain the numbers and release the text.
    numbers, views = np.empty(number_word_count, np.int64), np.empty(view_word_count, np.int64)
    null_counts, has_non_ascii = np.zeros(field_count, np.int64), np.zeros(field_count, np.bool_)
    outputs = numbers, views, null_counts, has_non_ascii
    if not _scan_rows(data, row_count, ord(separator), fields, *outputs):
        return None

    columns = []
    for index in kinds:
        field_kind, start = fields[index].tolist()
        words = views[start : start + 2 * row_count] if field_kind == _TEXT else numbers[start:][:row_count]
        array = _to_arrow(field_kind, words, int(null_counts[index]), data)
        columns.append(pl.Series(str(index), array.view(pa.binary_view()) if has_non_ascii[index] else array))
    return pl.DataFrame(columns)


def count_lines_with_common_prefix(text: bytes | memoryview, prefix_length: int) -> int:
    """Return the number of lines if all are complete and share their first `prefix_length` bytes, else 0.

    The comparison is by words, so a `prefix_length` below 8 also returns 0.
    """
    if prefix_length < 8 or text[-1:] != b"\n":
        return 0
    return _count_lines_with_common_prefix(np.frombuffer(text, np.uint8), prefix_length)


def _to_arrow(field_kind: int, words: Array, null_count: int, data: Array) -> pa.Array:
    """Wrap one column's `words` without copying. The views of long strings point into `data`."""
    buffers = [None, pa.py_buffer(words)]
    if null_count:
        is_valid = words[::2] != 0 if field_kind == _TEXT else words != _NULL_SENTINEL
        buffers[0] = pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    row_count = len(words)
    if field_kind == _TEXT:
        row_count //= 2
        buffers.append(pa.py_buffer(data))
    return pa.Array.from_buffers(_ARROW_TYPES[field_kind], row_count, buffers, null_count)


@intrinsic
def _load_word(typing_context: Any, data: Any, index: Any) -> Any:
    """Load the word that starts at `data[index]`, without an alignment or bounds check."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), ir.IntType(64).as_pointer())
        return builder.load(address, align=1)

    return types.int64(data, types.uint64), generate_code


@intrinsic
def _fused_multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """Compute ``a * b + c`` with one rounding."""
    return types.float64(a, b, c), lambda context, builder, signature, arguments: builder.fma(*arguments)


@njit(cache=True, nogil=True, forceinline=True)
def _mark_equal_bytes(word: int, byte: int) -> int:
    """Return a word whose lowest set bit is in the first byte of `word` that equals `byte`, or 0."""
    difference = word ^ (byte * _LOW_BITS)  # equal bytes become zero
    return (difference - _LOW_BITS) & ~difference & _HIGH_BITS  # subtracting 1 from zero sets the high bit


@njit(cache=True, nogil=True, forceinline=True)
def _find_terminator(data: Array, index: Any, terminator: int) -> Any:
    """Return the index of the next `terminator` or LF. `data` must end in LF."""
    while index + np.uint64(8) <= np.uint64(len(data)):
        word: int = _load_word(data, index)
        marks = _mark_equal_bytes(word, terminator) | _mark_equal_bytes(word, _LF)
        if marks:
            return index + np.uint64(trailing_zeros(marks) >> 3)  # bit index to byte index
        index += np.uint64(8)
    while data[index] != terminator and data[index] != _LF:
        index += _ONE
    return index


@njit(cache=True, nogil=True, forceinline=True)
def _skip_field_opening(data: Array, index: Any, separator: int) -> tuple[Any, int]:
    """Skip padding and one quotation mark. Return the content's index and the byte that terminates it."""
    terminator = separator
    while True:
        byte = data[index]
        if byte == _QUOTE and terminator != _QUOTE:
            terminator = _QUOTE
        elif byte > _SPACE or byte in (separator, _LF):
            return index, terminator
        index += _ONE


@njit(cache=True, nogil=True, forceinline=True)
def _skip_field_closing(
    data: Array, index: Any, separator: int, is_quoted: bool, is_last: bool
) -> tuple[Any, bool]:
    """Skip the closing quotation mark and padding. Return the next index, and whether the field ends."""
    if is_quoted:
        if data[index] != _QUOTE:
            return index, False
        index += _ONE
    while data[index] == _SPACE or data[index] == _CR:
        index += _ONE
    if not is_last:
        return index, data[index] == separator
    if data[index] == separator:  # a row may end in a separator
        index += _ONE
        if data[index] == _CR:
            index += _ONE
    return index, data[index] == _LF


@njit(cache=True, nogil=True, forceinline=True)
def _is_null_word(word: int) -> bool:
    return word in (_NONE_WORD, _NULL_WORD)


@njit(cache=True, nogil=True, forceinline=True)
def _create_string_view(data: Array, start: Any, stop: Any) -> tuple[int, int, bool]:
    """Return the two words of the view of `data[start:stop]`, and whether that text is ASCII.

    Trailing padding is removed. Both words are 0 for an empty cell, "None" and "null".
    """
    while stop > start and data[stop - _ONE] <= _SPACE:
        stop -= _ONE
    length = np.int64(stop - start)
    if length <= _MAX_INLINE_BYTES and start + np.uint64(_MAX_INLINE_BYTES) <= np.uint64(len(data)):
        prefix = _load_word(data, start) & _BYTE_MASKS[np.uint64(min(length, 4))]
        second_word = _load_word(data, start + np.uint64(4)) & _BYTE_MASKS[np.uint64(max(length - 4, 0))]
        all_bits = prefix | second_word
    else:  # a long string, or one so near the end of `data` that a word cannot be loaded
        prefix = second_word = all_bits = 0
        for offset in range(length):
            byte = np.int64(data[start + np.uint64(offset)])
            all_bits |= byte
            if offset < 4:
                prefix |= byte << (8 * offset)
            elif length <= _MAX_INLINE_BYTES:
                second_word |= byte << (8 * (offset - 4))
        if length > _MAX_INLINE_BYTES:
            second_word = np.int64(start) << 32
    if length == 4 and _is_null_word(prefix):
        prefix = length = 0
    return (prefix << 32) | length, second_word, (all_bits & _HIGH_BITS) == 0


@njit(cache=True, nogil=True, forceinline=True)
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _NINE


@njit(cache=True, nogil=True, forceinline=True)
def _read_exponent(data: Array, index: Any) -> tuple[Any, int]:
    """Read the signed integer after an "e". Return the next index and the exponent."""
    sign = -1 if data[index] == _MINUS else 1
    if data[index] == _MINUS or data[index] == _PLUS:
        index += _ONE
    exponent = 0 if _is_digit(data[index]) else _INVALID_EXPONENT
    while _is_digit(data[index]):
        exponent = min(exponent * 10 + (data[index] - _ZERO), _INVALID_EXPONENT)
        index += _ONE
    return index, sign * exponent


@njit(cache=True, nogil=True, forceinline=True)
def _read_decimal(data: Array, index: Any, is_float: bool) -> tuple[Any, int, int, int]:
    """Read the number ``mantissa / 10**scale``. Return the next index, the outcome, mantissa and scale.

    Unless `is_float` is set, reading stops at an exponent or at a decimal other than 0.
    """
    start = index
    is_negative = data[index] == _MINUS
    if is_negative:
        index += _ONE
    mantissa = scale = 0
    digits_start = index
    while _is_digit(data[index]):
        mantissa = mantissa * 10 + (data[index] - _ZERO)
        index += _ONE
    digit_count = np.int64(index - digits_start)
    if data[index] == _POINT:
        index += _ONE
        while _is_digit(data[index]) and (is_float or data[index] == _ZERO):
            if is_float and mantissa < _FULL_MANTISSA:
                mantissa = mantissa * 10 + (data[index] - _ZERO)
                scale += 1
            index += _ONE
    if is_float and digit_count and (data[index] == _LOWER_E or data[index] == _UPPER_E):
        index, exponent = _read_exponent(data, index + _ONE)
        scale -= exponent

    outcome = _VALUE
    if index == start:
        outcome = _MISSING
        can_load_word = index + np.uint64(8) <= np.uint64(len(data))
        if can_load_word and _is_null_word(_load_word(data, index) & _BYTE_MASKS[4]):
            index += np.uint64(4)
    else:
        is_in_range = 0 < digit_count <= _MAX_DIGITS and abs(scale) < len(_POWERS_OF_TEN)
        would_round_twice = scale < 0 and mantissa >= _MAX_EXACT_INTEGER
        if would_round_twice or not is_in_range:
            outcome = _MALFORMED
    return index, outcome, -mantissa if is_negative else mantissa, scale


@njit(cache=True, nogil=True, error_model="numpy", forceinline=True)
def _to_float(mantissa: int, scale: int) -> float:
    """Return the float nearest to ``mantissa / 10**scale``."""
    power: float = _POWERS_OF_TEN[np.uint64(abs(scale))]
    if scale < 0:
        return mantissa * power
    rounded = float(mantissa)
    quotient = rounded / power
    if abs(mantissa) < _MAX_EXACT_INTEGER:
        return quotient
    # Correct the quotient for the rounding of the mantissa and of the division.
    remainder: float = _fused_multiply_add(-quotient, power, rounded) + (mantissa - int(rounded))
    return quotient + remainder / power


@njit(cache=True, nogil=True, error_model="numpy")
def _scan_rows(
    data: Array,
    row_count: int,
    separator: int,
    fields: Array,
    integers: Array,
    views: Array,
    null_counts: Array,
    has_non_ascii: Array,
) -> bool:
    """Fill the last four arrays. Return whether `data` consists of `row_count` well-formed rows."""
    floats = integers.view(np.float64)
    index, size = np.uint64(0), np.uint64(len(data))
    last_field = len(fields) - 1
    for row in range(row_count):
        if index == size:
            return False
        is_blank_row = True
        for field in range(len(fields)):
            kind, terminator = fields[field, 0], separator
            if data[index] <= _HASH:  # one comparison excludes padding, quotation marks and comments
                index, terminator = _skip_field_opening(data, index, separator)
                if data[index] == _HASH:
                    return False
            if kind == _SKIP:
                index = _find_terminator(data, index, terminator)
            elif kind == _TEXT:
                start = index
                index = _find_terminator(data, index, terminator)
                first_word, second_word, is_ascii = _create_string_view(data, start, index)
                if not is_ascii:
                    has_non_ascii[field] = True
                slot = np.uint64(fields[field, 1] + 2 * row)
                views[slot], views[slot + _ONE] = first_word, second_word
                if first_word == 0:
                    null_counts[field] += 1
                else:
                    is_blank_row = False
            else:
                index, outcome, mantissa, scale = _read_decimal(data, index, kind == _NUMBER)
                slot = np.uint64(fields[field, 1] + row)
                if outcome == _MALFORMED:
                    return False
                if outcome == _MISSING:
                    integers[slot] = _NULL_SENTINEL
                    null_counts[field] += 1
                else:
                    is_blank_row = False
                    if kind == _NUMBER:
                        floats[slot] = _to_float(mantissa, scale)
                    else:
                        integers[slot] = mantissa
            is_quoted, is_last = terminator == _QUOTE, field == last_field
            if data[index] != separator or is_quoted or is_last:
                index, is_field_end = _skip_field_closing(data, index, separator, is_quoted, is_last)
                if not is_field_end:
                    return False
            index += _ONE
        if is_blank_row:
            return False
    return bool(index == size)


@njit(cache=True, nogil=True)
def _count_lines_with_common_prefix(data: Array, prefix_length: int) -> int:
    line_start, line_count = np.uint64(0), 0
    while line_start < len(data):
        prefix_end = line_start + np.uint64(prefix_length)
        if prefix_end >= len(data):
            return 0
        for word_start in range(0, prefix_length, 8):
            offset = np.uint64(min(word_start, prefix_length - 8))  # the last word overlaps the previous one
            if _load_word(data, line_start + offset) != _load_word(data, offset):
                return 0
        line_start = _find_terminator(data, prefix_end, np.int64(_LF)) + _ONE
        line_count += 1
    return line_count
