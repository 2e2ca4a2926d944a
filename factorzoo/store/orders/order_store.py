"""A workspace's orders, as the engine reads them."""

import datetime as dt
import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from factorzoo.protocols.order_batch import ORDER_COLUMNS, OrderBatch
from factorzoo.store.data_files import group_daily_files
from factorzoo.store.manifest import Manifest
from factorzoo.store.orders.order_files import Fragment, OrderColumns, read_fragments, read_row_group
from factorzoo.store.orders.order_overlay import (
    has_overlap,
    overlay_orders,
    select_visible_fragments,
    sort_by_time,
)
from factorzoo.store.workspace import Workspace

type FragmentsByAsset = Mapping[str, Sequence[Fragment]]
"""The fragments of each stock on one day, oldest first."""

_DAY_DIGEST_LENGTH = 24
_SMALLEST_COLUMN = "side"  # read when only the order counts are needed


class OrderStore:
    """The `OrderSource` of a workspace, in the state that `manifest` describes."""

    def __init__(self, workspace: Workspace, manifest: Manifest) -> None:
        self._root = workspace.root
        self._file_names = group_daily_files(manifest.get_imports("orders"))

    def get_day_digests(self) -> Mapping[dt.date, str]:
        return {
            day: hashlib.sha256(" ".join(names).encode()).hexdigest()[:_DAY_DIGEST_LENGTH]
            for day, names in sorted(self._file_names.items())
        }

    def get_partitions(self, day: dt.date, /) -> Sequence[StoredPartition]:
        return create_partitions(day, read_visible_fragments(self.get_paths(day)))

    def count_orders(self, day: dt.date) -> dict[str, int]:
        """Return each stock's order count. The footers suffice unless a stock's fragments overlap."""
        order_counts = {}
        overlapping = {}
        for asset, fragments in read_visible_fragments(self.get_paths(day)).items():
            if len(fragments) > 1 and has_overlap(fragments):
                overlapping[asset] = fragments
            else:
                order_counts[asset] = sum(fragment.stop - fragment.start for fragment in fragments)
        for partition in create_partitions(day, overlapping):
            batch = partition.read([_SMALLEST_COLUMN])
            order_counts.update(zip(batch.assets, np.diff(batch.offsets).tolist(), strict=True))
        return dict(sorted(order_counts.items()))

    def get_paths(self, day: dt.date) -> list[str]:
        """Return the paths of the day's files, oldest first."""
        return [str(self._root / name) for name in self._file_names.get(day, ())]


def read_visible_fragments(paths: Iterable[str]) -> FragmentsByAsset:
    """Return the fragments that remain visible when one day's files, oldest first, are overlaid."""
    fragments_by_asset: dict[str, list[Fragment]] = {}
    for path in paths:
        for asset, fragment in read_fragments(path):
            if asset in fragments_by_asset:
                fragments_by_asset[asset] = select_visible_fragments([*fragments_by_asset[asset], fragment])
            else:
                fragments_by_asset[asset] = [fragment]
    return fragments_by_asset


def create_partitions(day: dt.date, fragments_by_asset: FragmentsByAsset) -> list[StoredPartition]:
    """Group the stocks by the row group of their oldest fragment, so that it is decoded only once."""
    groups: dict[tuple[str, int], dict[str, Sequence[Fragment]]] = {}
    for asset in sorted(fragments_by_asset):
        fragments = fragments_by_asset[asset]
        groups.setdefault(fragments[0].row_group_key, {})[asset] = fragments
    return [StoredPartition(day, group) for group in groups.values()]


@dataclass(frozen=True)
class StoredPartition:
    """The location of some whole stock-days of one date."""

    day: dt.date
    fragments_by_asset: FragmentsByAsset

    def read(self, columns: Collection[str], /) -> OrderBatch:
        if all(len(fragments) == 1 for fragments in self.fragments_by_asset.values()):
            fragments = [fragments[0] for fragments in self.fragments_by_asset.values()]
            if all(earlier.stop == later.start for earlier, later in pairwise(fragments)):
                return self._read_contiguous(fragments, columns)
        return self._read_merged(columns)

    def _read_contiguous(self, fragments: Sequence[Fragment], columns: Collection[str]) -> OrderBatch:
        """Read adjacent `fragments` of one row group, one per stock, without a copy."""
        start, stop = fragments[0].start, fragments[-1].stop
        row_group = read_row_group(fragments[0].path, fragments[0].row_group, columns)
        arrays = {name: values[start:stop] for name, values in row_group.items()}
        offsets = np.array([start, *(fragment.stop for fragment in fragments)], np.int64) - start
        return OrderBatch(self.day, list(self.fragments_by_asset), offsets, arrays)

    def _read_merged(self, columns: Collection[str]) -> OrderBatch:
        """Read the stocks by concatenating or overlaying their fragments."""
        fragment_lists = self.fragments_by_asset.values()
        if any(map(has_overlap, fragment_lists)):
            required_columns = list(ORDER_COLUMNS)  # an overlay compares whole orders
        else:
            required_columns = list(dict.fromkeys(columns)) or [_SMALLEST_COLUMN]
        keys = {fragment.row_group_key for fragments in fragment_lists for fragment in fragments}
        row_groups = {(path, index): read_row_group(path, index, required_columns) for path, index in keys}

        def get_orders(fragment: Fragment) -> OrderColumns:
            row_group = row_groups[fragment.row_group_key]
            return {name: values[fragment.start : fragment.stop] for name, values in row_group.items()}

        chunks: list[OrderColumns] = []
        offsets = [0]
        for fragments in fragment_lists:
            if has_overlap(fragments):
                stock_chunks = [overlay_orders([get_orders(fragment) for fragment in fragments])]
            else:
                stock_chunks = [get_orders(fragment) for fragment in sort_by_time(fragments)]
            chunks += stock_chunks
            offsets.append(offsets[-1] + sum(len(chunk[required_columns[0]]) for chunk in stock_chunks))
        arrays = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in columns}
        return OrderBatch(self.day, list(self.fragments_by_asset), np.array(offsets, np.int64), arrays)
