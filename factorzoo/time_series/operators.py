"""Operators on whole arrays. The first axis is time; a one-dimensional array is one column."""

import math

import numpy as np
from numpy.typing import ArrayLike

from factorzoo._utils.arrays import Bools, Floats, read_only
from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.option_parsing import is_integer_between
from factorzoo._utils.parallel import in_blocks
from factorzoo.time_series.streaming import StreamingMean

MAX_WINDOW = 10_000  # rows; 40 years of trading days


def shift(values: Floats, days: int) -> Floats:
    """Return each row's value from `days` rows earlier (later, if negative); NaN beyond the ends."""
    row_count = len(values)
    offset = min(abs(days), row_count)
    shifted = np.empty(values.shape)
    if days >= 0:
        shifted[:offset] = np.nan
        shifted[offset:] = values[: row_count - offset]
    else:
        shifted[: row_count - offset] = values[offset:]
        shifted[row_count - offset :] = np.nan
    return shifted


def fill_forward(values: Floats) -> Floats:
    """Replace each NaN with the latest earlier value in its column."""
    from factorzoo.time_series import kernels

    table = _to_table(values)
    filled = np.empty(table.shape)
    kernels.fill_forward(table, filled)
    return filled.reshape(values.shape)


def moving_mean(
    values: Floats,
    window: int,
    *,
    min_count: int | None = None,
    where: Bools | None = None,
    skip_missing: bool = False,
) -> Floats:
    """Return the mean of the values in the last `window` rows.

    A cell is missing if it is NaN, or False in `where`. The result is NaN unless the window has at least
    `min_count` values (default: `window`). Each window is summed separately, so a result depends on its
    own window only, to the last digit.

    With `skip_missing`, the window is the column's last `window` values, however many rows they span, and
    the result is NaN on a missing cell. `min_count` does not apply.
    """
    from factorzoo.time_series import kernels

    required_count = _validate_window(window, min_count)
    table, mask = _to_table(values), _to_mask(where, values)
    means = np.empty(table.shape)
    if skip_missing:
        if min_count is not None:
            raise FactorzooError(f"`min_count` must be None with `skip_missing=True`, got {min_count!r}.")
        StreamingMean(window, table.shape[1]).update(np.where(mask, table, np.nan), means)
    else:

        def compute_rows(rows: slice) -> None:
            kernels.write_moving_mean(table, mask, window, required_count, rows.start, rows.stop, means)

        in_blocks(compute_rows, *table.shape)
    return means.reshape(values.shape)


def moving_std(
    values: Floats, window: int, *, min_count: int | None = None, where: Bools | None = None
) -> Floats:
    """Return the population standard deviation of the values in the last `window` rows.

    A cell is missing if it is not finite, or False in `where`. The result is NaN on a missing cell, and
    unless the window has at least `min_count` values (default: `window`). Variation at the level of
    rounding, or a deviation under 1e-12, gives exactly 0.
    """
    return _compute_moments(values, None, window, min_count, where)


def moving_slope(
    values: Floats,
    regressor: Floats,
    window: int,
    *,
    min_count: int | None = None,
    where: Bools | None = None,
) -> Floats:
    """Return the OLS slope of each column on `regressor`, one number per row, over the last `window` rows.

    Missing cells and `min_count` are as in `moving_std`. The result is NaN if `regressor` is constant, or
    not finite, on the window's rows that have a value.
    """
    if regressor.shape != (len(values),):
        raise FactorzooError(f"`regressor` must have the shape {(len(values),)}, got {regressor.shape}.")
    return _compute_moments(values, regressor, window, min_count, where)


def _compute_moments(
    values: Floats, regressor: Floats | None, window: int, min_count: int | None, where: Bools | None
) -> Floats:
    """Return the moving slope on `regressor`, or the moving deviation if `regressor` is None."""
    from factorzoo.time_series import moment_kernels

    required_count = _validate_window(window, min_count)
    table, mask = _to_table(values), _to_mask(where, values)
    is_slope = regressor is not None
    row_values = read_only(np.zeros(len(table)) if regressor is None else np.asarray(regressor, np.float64))
    result = np.empty(table.shape)

    def compute_blocks(blocks: slice) -> None:
        sums = moment_kernels.allocate_sums(window)
        for block in range(blocks.start, blocks.stop):
            moment_kernels.write_block(
                table, mask, row_values, is_slope, required_count, block * window, sums, result
            )

    in_blocks(compute_blocks, math.ceil(len(table) / window), window * table.shape[1])
    return result.reshape(values.shape)


def _validate_window(window: int, min_count: int | None) -> int:
    """Return the number of values that a window needs."""
    if not is_integer_between(window, 1, MAX_WINDOW):
        raise FactorzooError(f"`window` must be an integer from 1 to {MAX_WINDOW:,}, got {window!r}.")
    if min_count is None:
        return window
    if not is_integer_between(min_count, 1, window):
        raise FactorzooError(
            f"`min_count` must be an integer from 1 to `window` ({window}), got {min_count!r}."
        )
    return min_count


def _to_table(values: ArrayLike) -> Floats:
    array = np.asarray(values, np.float64)
    return read_only(array.reshape(len(array), math.prod(array.shape[1:])))


def _to_mask(where: Bools | None, values: Floats) -> Bools:
    if where is not None and where.shape != values.shape:
        raise FactorzooError(f"`where` must have the shape of `values`, {values.shape}; got {where.shape}.")
    mask = np.ones(values.shape, bool) if where is None else np.asarray(where, bool)
    return read_only(mask.reshape(len(mask), math.prod(mask.shape[1:])))
