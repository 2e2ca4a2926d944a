"""Access to the Arrow string views of a text column, for compiled kernels.

A view has 16 bytes, or two int64 words. Its first four bytes are the string's length. A string of up to 12
bytes follows inline, padded with zeros. For a longer string, its first four bytes follow, then the index of
the buffer that contains it, and its offset in that buffer.
"""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numba import njit
from numpy.typing import NDArray

from factorzoo._utils.arrays import read_only

type Array = NDArray[Any]

_MAX_UNIQUE_COUNT = 1 << 15
_MAX_INLINE_BYTES = 12
_LENGTH_MASK = 0xFFFFFFFF
# Odd constants with irregular bits, for multiplicative hashing.
_FIRST_MULTIPLIER = 0x2545F4914F6CDD1D
_SECOND_MULTIPLIER = 0x5851F42D4C957F2D


def get_string_views(values: pl.Series) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Return the views of the String column `values`, two words per row, and the buffer of long strings."""
    array = pa.chunked_array(values.rechunk()).chunk(0)
    if len(array.buffers()) > 3 or array.type != pa.string_view():  # validity, views and several buffers
        array = array.cast(pa.large_string()).cast(pa.string_view())
    _, views, *buffers = array.buffers()
    words = np.frombuffer(views or b"", np.int64, count=2 * len(array), offset=16 * array.offset)
    return read_only(words), read_only(np.frombuffer(buffers[0] if buffers else b"", np.uint8))


def factorize_short_strings(values: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """Implement `factorize` for a String column. Return None if a value is long, or too many are unique."""
    views, _ = get_string_views(values)
    is_null = values.is_null().to_numpy() if values.has_nulls() else np.empty(0, np.bool_)
    indices = np.zeros(len(values), np.uint32)
    first_rows = np.empty(min(len(values), _MAX_UNIQUE_COUNT), np.uint32)
    unique_count = _index_views(views, read_only(is_null), indices, first_rows)
    if unique_count < 0:
        return None
    validity = pa.py_buffer(np.packbits(~is_null, bitorder="little")) if len(is_null) else None
    row_indices = pa.Array.from_buffers(pa.uint32(), len(indices), [validity, pa.py_buffer(indices)])
    return values[first_rows[:unique_count]], pl.Series(values.name, row_indices)


@njit(cache=True, nogil=True)
def _index_views(views: Array, is_null: Array, indices: Array, first_rows: Array) -> int:
    """Number the unique inline views in order of appearance, in a hash table with linear probing.

    Write each row's number to `indices`, and each number's first row to `first_rows`. Return the count of
    numbers, or -1 if a view is not inline or `first_rows` is full. `is_null` may be empty.
    """
    slot_count = 2
    while slot_count < 2 * len(first_rows):
        slot_count *= 2
    slot_mask = slot_count - 1
    slots = np.zeros(slot_count, np.uint16)  # an index into `keys`, or 0 for an empty slot
    keys = np.empty((len(first_rows) + 1, 2), np.int64)
    unique_count = 0
    for row in range(len(indices)):
        if len(is_null) and is_null[row]:
            continue
        first_word, second_word = views[2 * row], views[2 * row + 1]
        mixed = (first_word ^ (first_word >> 32) ^ (second_word * _FIRST_MULTIPLIER)) * _SECOND_MULTIPLIER
        slot = (mixed >> 48) & slot_mask  # the highest 16 bits depend on every input bit
        key = slots[slot]
        while key != 0 and (keys[key, 0] != first_word or keys[key, 1] != second_word):
            slot = (slot + 1) & slot_mask
            key = slots[slot]
        if key == 0:
            if (first_word & _LENGTH_MASK) > _MAX_INLINE_BYTES or unique_count == len(first_rows):
                return -1
            first_rows[unique_count] = row
            unique_count += 1
            slots[slot] = unique_count
            keys[unique_count, 0], keys[unique_count, 1] = first_word, second_word
        indices[row] = slots[slot] - 1
    return unique_count
