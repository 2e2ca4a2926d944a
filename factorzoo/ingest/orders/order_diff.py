"""Describe what a new order file changes in the stored orders of its day."""

import datetime as dt
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from factorzoo._utils.formatting import format_count, format_truncated_list
from factorzoo.protocols.order_batch import ORDER_COLUMNS
from factorzoo.store.orders.order_files import CorruptOrderFileError, read_fragments
from factorzoo.store.orders.order_overlay import has_overlap
from factorzoo.store.orders.order_store import FragmentsByAsset, create_partitions, read_visible_fragments

_COLUMN_LABELS = {"time": "times", "side": "sides", "price": "prices", "qty": "quantities"}


class _StockDayChecksum(NamedTuple):
    order_count: int
    column_checksums: dict[str, int]


def describe_changes(day: dt.date, stored_paths: Sequence[str], new_path: str) -> list[str]:
    """Return a sentence for each kind of change from overlaying the file `new_path` on `stored_paths`."""
    old_fragments = read_visible_fragments(stored_paths)
    added_assets, extended_assets, overlapping_assets = [], [], []
    for asset, fragment in read_fragments(new_path):
        if asset not in old_fragments:
            added_assets.append(asset)
        elif any(has_overlap([old, fragment]) for old in old_fragments[asset]):
            overlapping_assets.append(asset)
        else:
            extended_assets.append(asset)

    new_fragments = read_visible_fragments([*stored_paths, new_path])
    new_checksums = _compute_checksums(day, {asset: new_fragments[asset] for asset in overlapping_assets})
    try:
        old_checksums = _compute_checksums(day, {asset: old_fragments[asset] for asset in overlapping_assets})
    except CorruptOrderFileError:
        stocks = format_count(len(overlapping_assets), "stock")
        return [f"{day}: replaced the stored orders of {stocks}, which were corrupt."]

    changes = []
    if added_assets:
        changes.append(
            f"{day}: added {format_count(len(added_assets), 'stock')} to the {len(old_fragments):,} stored."
        )
    if extended_assets:
        changes.append(
            f"{day}: added other hours to the stored orders of {format_count(len(extended_assets), 'stock')}."
        )
    replacements = [
        _describe_order_change(asset, old_checksums[asset], new_checksums[asset])
        for asset in overlapping_assets
        if old_checksums[asset] != new_checksums[asset]
    ]
    if replacements:
        changes.append(f"{day}: replaced the stored orders of {format_truncated_list(replacements)}.")
    return changes


def _compute_checksums(day: dt.date, fragments_by_asset: FragmentsByAsset) -> dict[str, _StockDayChecksum]:
    checksums = {}
    for partition in create_partitions(day, fragments_by_asset):
        batch = partition.read(ORDER_COLUMNS)
        for asset, start, stop in zip(batch.assets, batch.offsets[:-1], batch.offsets[1:], strict=True):
            column_checksums = {
                name: zlib.crc32(values[start:stop].data) for name, values in batch.columns.items()
            }
            checksums[asset] = _StockDayChecksum(int(stop - start), column_checksums)
    return checksums


def _describe_order_change(asset: str, old: _StockDayChecksum, new: _StockDayChecksum) -> str:
    if old.order_count != new.order_count:
        return f"{asset} ({format_count(old.order_count, 'order')}, now {new.order_count:,})"
    changed_labels = [
        label
        for name, label in _COLUMN_LABELS.items()
        if old.column_checksums[name] != new.column_checksums[name]
    ]
    return f"{asset} ({' and '.join(changed_labels)} changed)"
