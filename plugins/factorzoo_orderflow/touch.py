"""The touch (盘口), estimated from the orders alone, and each order's price and distance from it."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

import factorzoo as fz

# The touch is a mean of two medians, so it is a multiple of a quarter of the unit of `price_e4`.
_PRICE_MULTIPLIER = 4
_MISSING_DISTANCE = -1
_MISSING_MEDIAN = -(2**40)  # its sum with any doubled int32 price is still negative
_NETWORK_DEPTH = 5  # the default depth, whose median has a fixed min/max network

# An order's kind is two flag bits. A market order has neither.
_PRICED_BUY = 0b01
_PRICED_SELL = 0b10


class TouchMeasures(NamedTuple):
    """One value per order, as an integer number of 1/40,000 yuan so that ties are exact."""

    distance: fz.Ints
    """The absolute difference between the price and the touch; -1 until both sides have a priced order."""
    signed_price: fz.Ints
    """The side times the price. A market order takes the touch as its price, or 0 if there is none."""


def compute_touch_measures(batch: fz.OrderBatch, depth: int) -> TouchMeasures:
    """Measure each order against the touch that precedes it.

    The touch is the mean of two median prices: of the last `depth` priced buys, and likewise of the sells.
    """
    distance, signed_price = np.empty((2, len(batch.side)), np.int64)
    capacity = int(np.diff(batch.offsets).max(initial=0)) + 1
    window = np.empty(depth, np.int64)
    scratch = np.empty((3, capacity), np.int32)
    medians = np.empty((2, capacity), np.int64)
    _write_touch_measures(
        batch.side, batch.price_e4, batch.offsets, window, scratch, medians, distance, signed_price
    )
    return TouchMeasures(distance, signed_price)


@njit(cache=True, nogil=True)
def _write_touch_measures(
    all_sides: NDArray[np.int8],
    all_prices: NDArray[np.int32],
    offsets: fz.Ints,
    window: fz.Ints,
    scratch: NDArray[np.int32],
    medians: fz.Ints,
    all_distances: fz.Ints,
    all_signed_prices: fz.Ints,
) -> None:
    """Write `all_distances` and `all_signed_prices`. `window` and `medians` are scratch too.

    Sides are unpredictable, so every loop here either vectorizes or has no branch.
    """
    buy_prices, sell_prices, kinds = scratch[0], scratch[1], scratch[2]
    buy_medians, sell_medians = medians[0], medians[1]
    for stock in range(len(offsets) - 1):
        start, stop = offsets[stock], offsets[stock + 1]
        sides, prices = all_sides[start:stop], all_prices[start:stop]
        distances, signed_prices = all_distances[start:stop], all_signed_prices[start:stop]
        for order in range(len(sides)):
            priced_kind = _PRICED_SELL if sides[order] < 0 else _PRICED_BUY
            kinds[order] = priced_kind if prices[order] > 0 else 0
        # Each price is written to both sides, and is overwritten on the side whose count does not advance.
        buy_count = sell_count = np.uint64(0)
        for order in range(len(sides)):
            price, kind = prices[order], kinds[order]
            buy_prices[buy_count] = sell_prices[sell_count] = price
            buy_count, sell_count = _advance_counts(buy_count, sell_count, kind)
        _write_doubled_medians(buy_prices[:buy_count], window, buy_medians)
        _write_doubled_medians(sell_prices[:sell_count], window, sell_medians)
        # `distances` holds the touches until the last loop. Two doubled medians sum to 4 times their mean.
        buy_count = sell_count = np.uint64(0)
        for order in range(len(sides)):
            distances[order] = buy_medians[buy_count] + sell_medians[sell_count]
            buy_count, sell_count = _advance_counts(buy_count, sell_count, kinds[order])
        for order in range(len(sides)):
            touch = max(distances[order], 0)
            market_price = touch if prices[order] <= 0 else 0
            signed_prices[order] = sides[order] * (_PRICE_MULTIPLIER * prices[order] + market_price)
        for order in range(len(sides)):
            touch = distances[order]
            distances[order] = abs(abs(signed_prices[order]) - touch) if touch > 0 else _MISSING_DISTANCE


@njit(cache=True, nogil=True)
def _advance_counts(buy_count: np.uint64, sell_count: np.uint64, kind: int) -> tuple[np.uint64, np.uint64]:
    """Return the counts of priced buys and sells after one more order of `kind`."""
    flags = np.uint64(kind)
    buy_flag = flags & np.uint64(_PRICED_BUY)  # masks bit 0
    sell_flag = flags >> np.uint64(1)  # moves bit 1 to bit 0
    return buy_count + buy_flag, sell_count + sell_flag


@njit(cache=True, nogil=True)
def _write_doubled_medians(prices: NDArray[np.int32], window: fz.Ints, out: fz.Ints) -> None:
    """Write twice the median of the last ``len(window)`` of ``prices[:i]`` into ``out[i]``, for every i."""
    out[0] = _MISSING_MEDIAN
    if len(window) != _NETWORK_DEPTH:
        _slide_sorted_window(prices, window, out)
        return
    _slide_sorted_window(prices[: _NETWORK_DEPTH - 1], window, out)
    for i in range(len(prices) - (_NETWORK_DEPTH - 1)):
        # Neither extreme of a, b, c and d can be the median of five. That is the median of e and the two
        # inner values. This loop vectorizes.
        a, b, c, d, e = prices[i], prices[i + 1], prices[i + 2], prices[i + 3], prices[i + 4]
        inner1, inner2 = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
        out[i + _NETWORK_DEPTH] = 2 * max(min(inner1, inner2), min(max(inner1, inner2), e))


@njit(cache=True, nogil=True)
def _slide_sorted_window(prices: NDArray[np.int32], window: fz.Ints, out: fz.Ints) -> None:
    """Write the doubled medians into ``out[1:]`` for any depth, by keeping `window` sorted."""
    depth = len(window)
    for index in range(len(prices)):
        price = prices[index]
        size = min(index + 1, depth)
        # The new price takes the next free slot, or else the oldest price's, and moves to its sorted slot.
        slot = index
        if index >= depth:
            slot = 0
            while window[slot] != prices[index - depth]:
                slot += 1
        while slot > 0 and window[slot - 1] > price:
            window[slot] = window[slot - 1]
            slot -= 1
        while slot < size - 1 and window[slot + 1] < price:
            window[slot] = window[slot + 1]
            slot += 1
        window[slot] = price
        out[index + 1] = window[(size - 1) // 2] + window[size // 2]
