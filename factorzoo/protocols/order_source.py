"""The engine's source of orders: a workspace, or batches in memory."""

import datetime as dt
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from factorzoo.protocols.order_batch import OrderBatch

PARTITION_ORDER_COUNT = 1 << 20
"""The approximate size of a partition: large enough to amortize Python's overhead, yet near the CPU cache."""


class OrderPartition(Protocol):
    """Some whole stock-days of one date. It can be sent to another machine that shares the workspace."""

    def read(self, columns: Collection[str], /) -> OrderBatch: ...


class OrderSource(Protocol):
    """Days of orders."""

    def get_day_digests(self) -> Mapping[dt.date, str]:
        """Return each day, ascending, with a digest that changes whenever its orders do. Open no file."""
        ...

    def get_partitions(self, day: dt.date, /) -> Sequence[OrderPartition]:
        """Return the day's stocks, each in exactly one partition, always in the same order."""
        ...


class MemoryOrders:
    """An `OrderSource` over one batch per day."""

    def __init__(self, batches: Iterable[OrderBatch] = ()) -> None:
        self._batches = {batch.date: batch for batch in sorted(batches, key=lambda batch: batch.date)}

    def get_day_digests(self) -> Mapping[dt.date, str]:
        return dict.fromkeys(self._batches, "")

    def get_partitions(self, day: dt.date, /) -> Sequence[OrderPartition]:
        batch = self._batches[day]
        boundaries = np.flatnonzero(np.diff(batch.offsets[:-1] // PARTITION_ORDER_COUNT)) + 1
        return [
            _MemoryPartition(batch.stocks(start, stop))
            for start, stop in pairwise([0, *boundaries, len(batch)])
        ]


@dataclass(frozen=True)
class _MemoryPartition:
    batch: OrderBatch

    def read(self, columns: Collection[str], /) -> OrderBatch:
        selected_columns = {name: self.batch.columns[name] for name in columns}
        return OrderBatch(self.batch.date, self.batch.assets, self.batch.offsets, selected_columns)
