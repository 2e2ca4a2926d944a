"""The Numba kernels that are particular to the indicators. Moving means come from `factorzoo.time_series`.

Inner loops run across the stocks of one day, so that they vectorize. ``x == x`` tests that x is not NaN,
and adding ``0.0 * x`` propagates a NaN without a branch.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from factorzoo import Floats

# Relative tolerances. Adjusted prices are products of many returns, so equal prices can differ in their
# last digits.
_FLAT_TOLERANCE = 1e-12
_TIE_TOLERANCE = 1e-9
_CCI_CONSTANT = 0.015

_kernel = njit(cache=True, nogil=True, error_model="numpy")


@_kernel
def mask_incomplete_bars(close: Floats, high: Floats, low: Floats, out: Floats) -> None:
    for day in range(len(close)):
        for stock in range(close.shape[1]):
            out[day, stock] = close[day, stock] + 0.0 * (high[day, stock] + low[day, stock])


@_kernel
def update_stochastic(
    close: Floats,
    high: Floats,
    low: Floats,
    high_ring: Floats,
    low_ring: Floats,
    slots: NDArray[np.uint32],
    extremes: Floats,
    out: Floats,
) -> None:
    """Write 100 (close - lowest) / (highest - lowest). `slots` has each stock's next row in the rings."""
    window, highest, lowest = len(high_ring), extremes[0], extremes[1]
    for day in range(len(close)):
        for stock in range(len(slots)):
            price, slot = close[day, stock], slots[stock]
            if price == price:
                high_ring[slot, stock], low_ring[slot, stock] = high[day, stock], low[day, stock]
                slots[stock] = slot + 1 if slot + 1 < window else 0
        for stock in range(len(slots)):
            highest[stock], lowest[stock] = high_ring[window - 1, stock], low_ring[window - 1, stock]
        for row in range(0, window - 1, 2):  # two rows per pass halve the stores
            for stock in range(len(slots)):
                highest[stock] = max(highest[stock], high_ring[row, stock], high_ring[row + 1, stock])
                lowest[stock] = min(lowest[stock], low_ring[row, stock], low_ring[row + 1, stock])
        for stock in range(len(slots)):
            price_range, distance = highest[stock] - lowest[stock], close[day, stock] - lowest[stock]
            is_flat = price_range <= _FLAT_TOLERANCE * abs(highest[stock])
            out[day, stock] = 50.0 + 0.0 * distance if is_flat else 100 * (distance / price_range)


@_kernel
def add_prices(close: Floats, high: Floats, low: Floats, out: Floats) -> None:
    for day in range(len(close)):
        for stock in range(close.shape[1]):
            out[day, stock] = high[day, stock] + low[day, stock] + close[day, stock]


@_kernel
def write_cci(prices: Floats, means: Floats, deviation_sums: Floats, window: int, out: Floats) -> None:
    for day in range(len(prices)):
        for stock in range(prices.shape[1]):
            mean, deviation_sum = means[day, stock], deviation_sums[day, stock]
            index = (prices[day, stock] - mean) * (window / _CCI_CONSTANT) / deviation_sum
            out[day, stock] = 0.0 if deviation_sum <= _FLAT_TOLERANCE * window * abs(mean) else index


@_kernel
def update_changes(close: Floats, previous_close: Floats, absolute_changes: Floats, gains: Floats) -> None:
    for day in range(len(close)):
        for stock in range(len(previous_close)):
            price, previous = close[day, stock], previous_close[stock]
            change = 0.0 if abs(price - previous) <= _FLAT_TOLERANCE * abs(price) else price - previous
            absolute_changes[day, stock] = abs(change)
            gains[day, stock] = (abs(change) + change) / 2  # max(change, 0), but NaN stays NaN
            previous_close[stock] = price if price == price else previous


@_kernel
def write_percentage(numerator: Floats, denominator: Floats, out: Floats) -> None:
    for day in range(len(numerator)):
        for stock in range(numerator.shape[1]):
            percentage = 100 * (numerator[day, stock] / denominator[day, stock])
            out[day, stock] = 50.0 if denominator[day, stock] == 0 else percentage


@_kernel
def update_counts(close: Floats, counts: Floats, out: Floats) -> None:
    for day in range(len(close)):
        for stock in range(len(counts)):
            price = close[day, stock]
            out[day, stock] = counts[stock] = counts[stock] + (1.0 if price == price else 0.0)


@_kernel
def write_line(
    line: Floats,
    bar_counts: Floats,
    close: Floats,
    raw_close: Floats,
    min_bar_count: int,
    is_price: bool,
    first_column: int,
    out: Floats,
) -> None:
    """Write `line` into `out` from `first_column` on. A price is rescaled to raw yuan, if known."""
    for day in range(len(line)):
        row = out[day][first_column:]
        for stock in range(line.shape[1]):
            scale = raw_close[day, stock] / close[day, stock] if is_price else 1.0
            value = line[day, stock] * (scale if scale == scale else 1.0)
            row[stock] = value + (0.0 if bar_counts[day, stock] >= min_bar_count else np.nan)


@_kernel
def write_rule_signal(
    line: Floats,
    bar_counts: Floats,
    close: Floats,
    min_bar_count: int,
    is_price: bool,
    compares_with_close: bool,
    sign: float,
    oversold: float,
    overbought: float,
    previous_values: Floats,
    previous_signals: Floats,
    first_column: int,
    out: Floats,
) -> None:
    """Write the rule's +1/-1 signal into `out` from `first_column` on.

    It is `sign` times the sign of the line less its previous value, or less the close. A tie repeats the
    previous signal. The thresholds `oversold` and `overbought` take precedence.
    """
    for day in range(len(line)):
        row = out[day][first_column:]
        for stock in range(len(previous_values)):
            value = line[day, stock] + (0.0 if bar_counts[day, stock] >= min_bar_count else np.nan)
            price, previous_value, previous_signal = (
                close[day, stock],
                previous_values[stock],
                previous_signals[stock],
            )
            tolerance = _TIE_TOLERANCE * (abs(price) if is_price else 100.0)
            move = sign * (value - (price if compares_with_close else previous_value))
            signal = np.copysign(1.0, move) if abs(move) > tolerance else previous_signal
            signal = 1.0 if value < oversold - tolerance else signal
            signal = -1.0 if value > overbought + tolerance else signal
            previous_signals[stock] = signal
            previous_values[stock] = value if value == value else previous_value
            row[stock] = signal + 0.0 * value
