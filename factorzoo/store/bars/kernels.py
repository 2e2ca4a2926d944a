"""Numba kernels that overlay imported rows and scan date x asset arrays along the dates.

``value == value`` is the test for "not NaN". Unsigned indices spare Numba's check for negative ones, and
conditional expressions in place of branches let the loops over stocks vectorize.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from factorzoo._utils.arrays import Bools, Floats, Ints

type Int32s = NDArray[np.int32]

SUSPENDED_CELL = -1

_kernel = njit(cache=True, nogil=True, error_model="numpy")


@_kernel
def locate_cells(
    days: Int32s,
    codes: Int32s,
    first_day: int,
    row_starts: Ints,
    column_numbers: Int32s,
    cell_count: int,
    out: Int32s,
) -> None:
    """Write the cell of each row into `out`, or `cell_count` for a row outside the axes.

    ``row_starts[day - first_day]`` is the first cell of a day's row. ``column_numbers[code]`` is a stock's
    column counted from 1, or 0 if it has none.
    """
    for row in range(len(out)):
        row_start = row_starts[np.uint64(min(max(days[row] - first_day, 0), len(row_starts) - 1))]
        column_number = column_numbers[np.uint32(codes[row])]
        out[row] = row_start + column_number - 1 if column_number and row_start < cell_count else cell_count


@_kernel
def scatter_values(cells: Int32s, values: Floats, start: int, stop: int, out: Floats) -> None:
    """Write each value that is not NaN into its cell of `out`, if that is in ``range(start, stop)``."""
    for row in range(len(values)):
        if start <= cells[row] < stop and values[row] == values[row]:
            out[np.uint32(cells[row])] = values[row]


@_kernel
def mark_suspended_cells(
    cells: Int32s,
    is_flagged: Bools,
    is_inferred: Bools,
    layout_number: int,
    has_bars: bool,
    cell_states: NDArray[np.int16],
) -> None:
    """Apply one segment's rows to `cell_states`.

    A state is `SUSPENDED_CELL`, 0 for no bar, or the number (from 1) of the layout of the latest bar. An
    inferred suspension does not override another layout's bar.
    """
    for row in range(len(cells)):
        cell = np.uint32(cells[row])
        state = cell_states[cell]
        if is_flagged[row] or (is_inferred[row] and (state <= 0 or state == layout_number)):
            cell_states[cell] = SUSPENDED_CELL
        else:
            cell_states[cell] = layout_number if has_bars and not is_inferred[row] else max(state, 0)


@_kernel
def fill_forward_with_limit(values: Floats, is_counted: Bools, max_days: int) -> None:
    """Fill NaN forward in place, for at most `max_days` of the days on which `is_counted` is true."""
    remaining_days, last_values = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    for stock in range(len(last_values)):
        last_values[stock] = np.nan
    for day in range(len(values)):
        for stock in range(len(last_values)):
            value, last_value = values[day, stock], last_values[stock]
            remaining = remaining_days[stock] - is_counted[day, stock]
            remaining = max_days if value == value else remaining
            carried_value = last_value if remaining >= 0 else np.nan
            remaining_days[stock] = remaining
            values[day, stock] = last_values[stock] = value if value == value else carried_value


@_kernel
def find_previous_cells(mask: Bools, out: Int32s) -> None:
    """Write the stock's last earlier cell at which `mask` is true. `out` must start as -1."""
    stock_count = mask.shape[1]
    for day in range(1, len(mask)):
        for stock in range(stock_count):
            earlier_cell = out[day - 1, stock]
            out[day, stock] = (day - 1) * stock_count + stock if mask[day - 1, stock] else earlier_cell


@_kernel
def convert_previous_closes_to_ratios(
    close: Floats, is_adjustable: Bools, last_closes: Floats, values: Floats
) -> None:
    """Replace each previous close in `values` with the stock's last adjustable close divided by it.

    `last_closes` is a buffer with one element per stock, and must start as NaN.
    """
    for day in range(len(close)):
        for stock in range(len(last_closes)):
            price, last_close = close[day, stock], last_closes[stock]
            values[day, stock] = last_close / values[day, stock]
            last_closes[stock] = price if is_adjustable[day, stock] else last_close


@_kernel
def accumulate_ratios(
    ratios: Floats,
    is_adjustable: Bools,
    products: Floats,
    start_rows: Ints,
    first_ratio_rows: Ints,
    stop_rows: Ints,
) -> None:
    """Replace `ratios` with their running product, and find three rows for each stock.

    `first_ratio_rows` receives the row of the first known ratio, `start_rows` the last adjustable row
    before it, and `stop_rows` the row of the first unknown ratio after it. These three must start as the
    row count, and the buffer `products` as 1.
    """
    row_count = len(ratios)
    for day in range(row_count):
        for stock in range(len(products)):
            ratio, adjustable = ratios[day, stock], is_adjustable[day, stock]
            is_known = adjustable & (ratio == ratio)
            is_unknown = adjustable & (ratio != ratio)
            first_ratio_row, start, stop = first_ratio_rows[stock], start_rows[stock], stop_rows[stock]
            start_rows[stock] = day if is_unknown & (first_ratio_row == row_count) else start
            stop_rows[stock] = (
                day if is_unknown & (first_ratio_row < row_count) & (stop == row_count) else stop
            )
            first_ratio_rows[stock] = day if is_known & (first_ratio_row == row_count) else first_ratio_row
            ratios[day, stock] = products[stock] = products[stock] * (ratio if is_known else 1.0)
