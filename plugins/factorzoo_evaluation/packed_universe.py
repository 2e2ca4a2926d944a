"""A universe, reduced to the stocks that can be bought on each date's signal."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import factorzoo as fz
from factorzoo import cross_section
from factorzoo_evaluation import kernels


class PackedUniverse(fz.Sharing):
    """Each date's eligible members, left-packed into a (date, slot) array.

    An index of 300 stocks then takes 300 slots per date, however many stocks the market has.
    `imported_membership` is the result of `MarketData.members`, whose counts include stocks without bars.
    """

    def __init__(
        self,
        name: str,
        members: fz.Bools,
        trading: fz.Trading,
        imported_membership: tuple[fz.Bools, fz.Floats] | None = None,
    ) -> None:
        self.name = name
        self._members, self._trading, self._imported_membership = members, trading, imported_membership
        is_eligible = members & trading.eligible
        date_count, self.asset_count = is_eligible.shape
        self.eligible_counts: fz.Ints = is_eligible.sum(axis=1)
        slot_count = max(int(self.eligible_counts.max()), 1)
        self.shape = (date_count, slot_count)

        is_used_slot = np.arange(slot_count, dtype=np.int32) < self.eligible_counts[:, None].astype(np.int32)
        columns = np.broadcast_to(np.arange(self.asset_count, dtype=np.int32), is_eligible.shape)
        asset_indices = np.full(self.shape, -1, np.int32)
        asset_indices[is_used_slot] = columns[is_eligible]
        self.asset_indices: kernels.AssetIndices = fz.read_only(asset_indices)

    def pack(self, values: fz.Floats) -> fz.Floats:
        """Convert `values` from the shape (date, asset) to (date, slot)."""
        packed = np.empty(self.shape)
        fz.by_days(kernels.pack_values, [self.asset_indices, np.asarray(values, dtype=np.float64)], packed)
        return packed

    def unpack(self, packed: NDArray[Any]) -> fz.Floats:
        """Convert `packed` from the shape (date, slot) to (date, asset)."""
        # The extra last column receives the unused slots, whose index is -1.
        values = np.full((self.shape[0], self.asset_count + 1), np.nan)
        np.put_along_axis(values, self.asset_indices, packed, axis=1)
        return values[:, :-1]

    def compute_ranks(self, values: fz.Floats) -> cross_section.DoubledRanks:
        """Return the doubled ranks of ``pack(values)``, without allocating all of the packed values."""
        ranks = np.empty(self.shape, np.int32)

        def rank_rows(rows: slice) -> None:
            packed = np.empty(ranks[rows].shape)
            kernels.pack_values(self.asset_indices[rows], fz.read_only(values[rows]), packed)
            ranks[rows] = cross_section.compute_doubled_ranks(packed)

        fz.in_steps(rank_rows, *self.shape)
        return fz.read_only(ranks)

    @cached_property
    def member_counts(self) -> fz.Ints:
        """The number of members on each date, eligible or not."""
        return np.asarray(self.eligible_counts + sum(self.exclusion_counts.values()))

    @cached_property
    def exclusion_counts(self) -> dict[str, fz.Ints]:
        """The number of ineligible members on each date, by the first reason that applies."""
        reasons, date_count = fz.Trading.REASONS, self.shape[0]
        rows, columns = np.nonzero(self._members & ~self._trading.eligible)
        bins = rows * len(reasons) + self._trading.exclusions[rows, columns] - 1
        counts = np.bincount(bins, minlength=date_count * len(reasons)).reshape(date_count, len(reasons))
        no_bar_counts = np.zeros(date_count, np.int64)
        if self._imported_membership:
            members_with_bars, total_counts = self._imported_membership
            no_bar_counts = np.fmax(total_counts - members_with_bars.sum(axis=1), 0).astype(np.int64)
        return {"no bars": no_bar_counts} | dict(zip(reasons, counts.T, strict=True))
