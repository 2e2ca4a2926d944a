"""Order islands (订单小岛): maximal runs of orders on one side."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

import factorzoo as fz
from factorzoo_orderflow.ragged import RaggedArray, Statistics

_BUY, _SELL = 0, 1  # the order of a stock's two sides in every array here


class Islands:
    """The island lengths of each stock in `sides`. A stock with orders on only one side has no islands."""

    def __init__(self, sides: RaggedArray) -> None:
        lengths = np.empty(len(sides.values))
        side_offsets = np.zeros(2 * len(sides) + 1, np.int64)
        self._max_lengths = np.full((len(sides), 2), np.nan)
        starts = np.empty(sides.max_length + 1, np.int32)
        _write_island_lengths(sides.values, sides.offsets, starts, lengths, side_offsets, self._max_lengths)
        # Two sequences per stock: its buy islands, then its sell islands.
        self._lengths_by_side = RaggedArray(lengths[: side_offsets[-1]], side_offsets)

    def compute_pooled_statistics(self) -> Statistics:
        """Return the moments and ``max`` of the lengths of both sides' islands together."""
        lengths_by_stock = RaggedArray(self._lengths_by_side.values, self._lengths_by_side.offsets[::2])
        return lengths_by_stock.compute_moments() | {"max": self._max_lengths.max(axis=1)}

    def compute_side_statistics(self) -> dict[str, Statistics]:
        """Return the moments and ``max`` of the lengths of the ``buy`` and of the ``sell`` islands."""
        interleaved = self._lengths_by_side.compute_moments() | {"max": self._max_lengths.ravel()}
        return {
            "buy": {name: values[_BUY::2] for name, values in interleaved.items()},
            "sell": {name: values[_SELL::2] for name, values in interleaved.items()},
        }


@njit(cache=True, nogil=True)
def _write_island_lengths(
    all_sides: NDArray[np.int8],
    offsets: fz.Ints,
    starts: NDArray[np.int32],
    lengths: fz.Floats,
    side_offsets: fz.Ints,
    max_lengths: fz.Floats,
) -> None:
    """Write `lengths`, their `side_offsets`, and `max_lengths`, shape (stock, 2). `starts` is scratch."""
    total_count = 0
    for stock in range(len(offsets) - 1):
        sides = all_sides[offsets[stock] : offsets[stock + 1]]
        starts[0] = 0
        island_count = np.uint64(1)
        for order in range(len(sides) - 1):
            # Branch-free: the candidate start is overwritten unless the side changes here.
            starts[island_count] = order + 1
            island_count += np.uint64(sides[order] != sides[order + 1])
        starts[island_count] = len(sides)
        for side in (_BUY, _SELL):
            if island_count > 1:
                # Islands alternate, so this side has every second one, from island 0 or island 1.
                opening_side = _SELL if sides[0] < 0 else _BUY
                first_island = 0 if side == opening_side else 1
                side_count = (int(np.int64(island_count)) - first_island + 1) // 2
                boundaries, destination = starts[first_island:], lengths[total_count:]
                max_length = 0
                for island in range(side_count):
                    length = boundaries[2 * island + 1] - boundaries[2 * island]
                    destination[island] = length
                    max_length = max(max_length, length)
                total_count += side_count
                max_lengths[stock, side] = max_length
            side_offsets[2 * stock + side + 1] = total_count
