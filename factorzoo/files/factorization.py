"""Encoding a column as its unique values and an index per row."""

from typing import cast

import numpy as np
import polars as pl

_MIN_ARROW_ROWS = 10_000  # Arrow hashes three times faster than Polars, but takes 0.1 s to import
_MIN_RUN_LENGTH_ROWS = 10_000
_MIN_MEAN_RUN_LENGTH = 20
_MAX_INTEGER_RANGE = 16
_SLICE_ROWS = 1 << 16  # the temporary arrays stay in the CPU cache


def factorize(values: pl.Series, *, bulk: bool = False) -> tuple[pl.Series, pl.Series]:
    """Return the unique non-null `values`, and each row's index into them as UInt32 (null for a null).

    The unique values are in no particular order, and are String for a Categorical or Enum column.
    `bulk` enables a compiled kernel for text, which is four times faster but takes time to load.
    """
    if isinstance(values.dtype, pl.Categorical | pl.Enum):
        return _factorize_categories(values)
    result = None
    if values.dtype == pl.String:
        if bulk:
            from factorzoo.files.string_views import factorize_short_strings

            result = factorize_short_strings(values)
        return result or _factorize_runs(values) or _factorize_strings(values)
    if values.dtype in (pl.Int8, pl.Int16, pl.Int32, pl.Int64) and len(values) and not values.has_nulls():
        result = _factorize_integer_range(values)
    if result is not None:
        return result
    unique_values = values.unique().drop_nulls()
    indices = range(len(unique_values))
    return unique_values, values.replace_strict(unique_values, indices, default=None, return_dtype=pl.UInt32)


def _factorize_strings(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    if len(values) < _MIN_ARROW_ROWS:
        unique_values = values.unique(maintain_order=True).drop_nulls()
        return unique_values, values.cast(pl.Enum(unique_values)).to_physical().cast(pl.UInt32)
    import pyarrow as pa

    encoded = pa.chunked_array(values.rechunk()).chunk(0).dictionary_encode()
    unique_values = pl.Series(values.name, encoded.dictionary, pl.String)
    return unique_values, pl.Series(values.name, encoded.indices.view(pa.uint32()))


def _factorize_runs(values: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """Hash only the first string of each run of equal values. Return None unless the runs are long."""
    if len(values) <= _MIN_RUN_LENGTH_ROWS:
        return None
    sample = values.head(5 * _MIN_MEAN_RUN_LENGTH)
    if sample.n_unique() >= 5:
        return None
    run_ids = values.rle_id()
    run_count = run_ids[-1] + 1
    if run_count * _MIN_MEAN_RUN_LENGTH > len(values):
        return None
    run_starts = run_ids.search_sorted(pl.int_range(run_count, dtype=pl.UInt32, eager=True))
    unique_values, run_indices = _factorize_strings(values.gather(run_starts))
    return unique_values, run_indices.gather(run_ids)


def _factorize_categories(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Renumber the physical codes, so that the categories that do not occur are omitted."""
    codes = values.to_physical()
    non_null_values = values.drop_nulls()
    example_rows = np.full(cast(int, codes.max() or 0) + 1, -1)  # for each code, a row that has it
    for start in range(0, len(non_null_values), _SLICE_ROWS):
        slice_codes = non_null_values.slice(start, _SLICE_ROWS).to_physical().to_numpy().astype(np.intp)
        example_rows[slice_codes] = np.arange(start, start + len(slice_codes))
    occurs = example_rows >= 0
    unique_values = non_null_values.gather(example_rows[occurs]).cast(pl.String)
    if occurs.all():
        return unique_values, codes.cast(pl.UInt32)
    return unique_values, pl.Series(occurs.cumsum() - occurs, dtype=pl.UInt32).gather(codes)


def _factorize_integer_range(values: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """Factorize by a lookup table. Return None unless the range is narrow, as for side codes or one date."""
    integers = values.to_numpy()
    minimum, maximum = int(integers.min()), int(integers.max())
    if maximum - minimum >= _MAX_INTEGER_RANGE:
        return None
    offsets = (integers - minimum).astype(np.int8, copy=False)
    occurs = np.array([(offsets == offset).any() for offset in range(maximum - minimum + 1)])
    unique_values = pl.Series(values.name, minimum + np.flatnonzero(occurs), values.dtype)
    indices = offsets if occurs.all() else (occurs.cumsum(dtype=np.int8) - 1).take(offsets)
    return unique_values, pl.Series(values.name, indices.astype(np.uint32))
