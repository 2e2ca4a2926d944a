"""Assemble one day's chunks into exchange sequence, and restore Shanghai's unpublished orders."""

import calendar
import datetime as dt
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from factorzoo._utils.arrays import Ints
from factorzoo._utils.formatting import format_truncated_list
from factorzoo._utils.parallel import in_order
from factorzoo.files import Account
from factorzoo.ingest.orders import order_kernels as kernels
from factorzoo.ingest.orders.chunk_index import ChunkIndex, PackedRows
from factorzoo.ingest.orders.order_kernels import WORD_COUNTS, RowKind
from factorzoo.ingest.orders.order_sorting import RowSorter
from factorzoo.ingest.orders.order_staging import OrderChunk, StagedFile, is_shanghai
from factorzoo.market.session_times import HOUR, MINUTE
from factorzoo.protocols.order_batch import OrderBatch
from factorzoo.protocols.order_source import PARTITION_ORDER_COUNT
from factorzoo.store.codes import format_symbol
from factorzoo.store.orders.order_files import COLUMN_TYPES

_OUT_OF_HOURS_REASON = "trades outside the hours of the orders"
_MISSING_TRADES_REMEDY = (
    "Shanghai does not publish orders that fill at once, a third of all orders, so they are restored from "
    "the trades (逐笔成交). Pass both files in one command, or pass --as-published to import only "
    "the orders."
)
_NO_TRADES_CAUSE = f"come without their trades. {_MISSING_TRADES_REMEDY}"
_PARTIAL_TRADES_CAUSE = f"cover hours that its trades do not. {_MISSING_TRADES_REMEDY}"
_OPPOSITE_SIDES_CAUSE = (
    "and its trades give the same order numbers opposite sides. Check that both files are of the same day, "
    "and that the layout does not swap the buy and sell numbers."
)
_ALREADY_RESTORED_CAUSE = (
    "already include every order that traded at once, so restoring would count them twice. Pass "
    "--as-published."
)

_AGGRESSORS_PER_TOLERATED_MISMATCH = 20
_MIN_ALREADY_RESTORED_ORDERS = 4 * kernels.MIN_EVIDENCE_TRADES
_MIN_SUSPECT_ORDERS = 20
_MIN_REJECTED_ORDERS = 500
_STOCKS_PER_TOLERATED_SUSPECT = 10
_MAX_TIME_REVERSAL_MILLISECONDS = 3000
_LATEST_NORMAL_START = 10 * HOUR
_EARLIEST_NORMAL_END = 14 * HOUR + 30 * MINUTE


@dataclass
class AssemblyDiagnostics:
    """The row counts and problems found while assembling some stock-days."""

    account: Account = field(default_factory=Account)
    rejections: dict[StagedFile, str] = field(default_factory=dict)
    uncovered_order_counts: dict[int, int] = field(default_factory=dict)
    """By the code of a Shanghai stock that seems to lack trades: its orders in the hours without them."""
    may_be_incomplete: bool = False
    """Whether orders or trades seem to be missing, which a later file might supply."""
    unordered_assets: list[str] = field(default_factory=list)
    """The stocks whose plain orders go back in time."""
    extreme_times: list[int] = field(default_factory=list)
    """The first and last time of each partition."""

    def merge(self, other: AssemblyDiagnostics) -> None:
        """Add the diagnostics of a later partition. A file keeps its first rejection."""
        self.account.add(other.account)
        self.rejections = other.rejections | self.rejections
        self.uncovered_order_counts |= other.uncovered_order_counts
        self.unordered_assets += other.unordered_assets
        self.extreme_times += other.extreme_times


class DayAssembler:
    """Assembles all `chunks` that one command read for `day`.

    `empty_trade_directories` contain a trades file without rows, so their orders are not expected to have
    any. Orders are restored unless `as_published` is true.
    """

    def __init__(
        self,
        day: dt.date,
        chunks: Sequence[tuple[StagedFile, OrderChunk]],
        empty_trade_directories: Collection[str],
        *,
        as_published: bool,
    ) -> None:
        self.day = day
        self.files = list(dict.fromkeys(file for file, _ in chunks))
        self.diagnostics = AssemblyDiagnostics()
        self._empty_trade_directories = empty_trade_directories
        self._as_published = as_published
        file_indices = {file: index for index, file in enumerate(self.files)}
        indexed_chunks = [(file_indices[file], chunk) for file, chunk in chunks]
        self._plain = ChunkIndex(RowKind.PLAIN_ORDER, indexed_chunks)
        self._numbered = ChunkIndex(RowKind.NUMBERED_ORDER, indexed_chunks)
        self._trades = ChunkIndex(RowKind.TRADE, indexed_chunks)
        self.codes = np.union1d(self._plain.codes, self._numbered.codes)
        """The stocks that have orders."""

        has_orders = self._numbered.has_rows(self._trades.codes)
        unmatched_counts = np.bincount(
            self._trades.file_indices[~has_orders], self._trades.row_counts[~has_orders]
        )
        self.unmatched_trade_counts = {
            self.files[index]: int(unmatched_counts[index]) for index in np.flatnonzero(unmatched_counts)
        }
        """By file: its trades of stocks that have no numbered orders."""
        used_indices = np.concatenate(
            [self._plain.file_indices, self._numbered.file_indices, self._trades.file_indices[has_orders]]
        )
        self.used_files = {self.files[index] for index in np.unique(used_indices)}
        """The files that supply orders, or trades for them."""

    def assemble_partitions(self) -> Iterator[OrderBatch]:
        """Yield the day's partitions. They are valid only if `diagnostics` has no rejection afterwards."""
        numbered_codes = np.unique(self._numbered.codes)
        restored_codes = numbered_codes[self._needs_trades(numbered_codes)]
        tradeless_codes = restored_codes[~self._trades.has_rows(restored_codes)].tolist()
        if len(tradeless_codes) == len(restored_codes):
            self._reject_files_without_trades(tradeless_codes)
        if self.diagnostics.rejections:
            return
        for batch, diagnostics in in_order(self._assemble_partition, self._split_codes()):
            self.diagnostics.merge(diagnostics)
            if not self.diagnostics.rejections:
                yield batch
        self._check_trade_coverage(len(restored_codes), set(tradeless_codes))
        self._add_notes()

    def _needs_trades(self, codes: Ints) -> kernels.Array:
        return np.zeros(len(codes), bool) if self._as_published else is_shanghai(codes)

    def _split_codes(self) -> list[Ints]:
        """Split the stocks into partitions of about `PARTITION_ORDER_COUNT` orders."""
        if not len(self.codes):
            return []
        order_counts = np.zeros(len(self.codes))
        # About one order is restored from every two trades.
        for index, orders_per_row in ((self._plain, 1.0), (self._numbered, 1.0), (self._trades, 0.5)):
            has_orders = np.isin(index.codes, self.codes)
            stock_indices = np.searchsorted(self.codes, index.codes[has_orders])
            weights = index.row_counts[has_orders] * orders_per_row
            order_counts += np.bincount(stock_indices, weights, len(order_counts))
        partition_numbers = (np.cumsum(order_counts) - order_counts) // PARTITION_ORDER_COUNT
        return np.split(self.codes, np.flatnonzero(np.diff(partition_numbers)) + 1)

    def _assemble_partition(self, codes: Ints) -> tuple[OrderBatch, AssemblyDiagnostics]:
        diagnostics = AssemblyDiagnostics()
        sorter = RowSorter(self.files, diagnostics.account, diagnostics.rejections)
        plain = self._plain.gather_rows(codes[self._plain.has_rows(codes)])
        numbered = self._numbered.gather_rows(codes[self._numbered.has_rows(codes)])
        if len(numbered.codes):
            numbered = sorter.sort_by_number(numbered)
            if self._needs_trades(numbered.codes).any():
                numbered = self._restore_orders(numbered, sorter, diagnostics)
        words, offsets = sorter.merge_orders(plain, numbered)
        columns = {name: np.empty(len(words), dtype) for name, dtype in COLUMN_TYPES.items()}
        kernels.unpack_orders(words, columns["time"], columns["side"], columns["price"], columns["qty"])
        batch = OrderBatch(self.day, [format_symbol(code) for code in codes.tolist()], offsets, columns)
        diagnostics.account.kept = len(words)
        diagnostics.extreme_times = [int(batch.time.min()), int(batch.time.max())]
        if len(plain.codes):
            unordered_codes = np.intersect1d(codes[_find_time_reversals(batch)], plain.codes)
            diagnostics.unordered_assets = [format_symbol(code) for code in unordered_codes.tolist()]
        return batch, diagnostics

    def _restore_orders(
        self, orders: PackedRows, sorter: RowSorter, diagnostics: AssemblyDiagnostics
    ) -> PackedRows:
        """Merge the sorted `orders` with the aggressors of their trades, and return them as plain orders."""
        codes = orders.codes
        trades = sorter.sort_by_number(self._trades.gather_rows(codes))
        words = np.empty((len(orders.words) + len(trades.words), WORD_COUNTS[RowKind.PLAIN_ORDER]), np.int64)
        offsets = np.zeros_like(orders.offsets)
        counters = np.zeros((len(codes), kernels.RESTORE_COUNTER_COUNT), np.int64)
        needs_trades = self._needs_trades(codes)
        kernels.restore_orders(
            orders.words, orders.offsets, trades.words, trades.offsets, needs_trades, words, offsets, counters
        )

        restored_counts, increased_counts = counters[:, kernels.RESTORED], counters[:, kernels.INCREASED]
        out_of_hours_count = int(counters[:, kernels.OUT_OF_HOURS].sum())
        diagnostics.account.restored = int(restored_counts.sum())
        diagnostics.account.skipped["trades, used for restoring"] += len(trades.words) - out_of_hours_count
        diagnostics.account.skipped[_OUT_OF_HOURS_REASON] += out_of_hours_count
        uncovered_counts = zip(codes.tolist(), counters[:, kernels.UNCOVERED].tolist(), strict=True)
        diagnostics.uncovered_order_counts = {code: count for code, count in uncovered_counts if count}

        has_opposite_sides = (
            _AGGRESSORS_PER_TOLERATED_MISMATCH * counters[:, kernels.OPPOSITE_SIDE] > increased_counts
        )
        for code in codes[has_opposite_sides].tolist():
            self._reject_order_files(code, _OPPOSITE_SIDES_CAUSE, diagnostics)
        is_already_restored = (restored_counts == 0) & (increased_counts >= _MIN_ALREADY_RESTORED_ORDERS)
        for code in codes[is_already_restored].tolist():
            self._reject_order_files(code, _ALREADY_RESTORED_CAUSE, diagnostics)

        # Restored rows have no source file, so each fragment now starts where its stock does.
        fragment_offsets = offsets[np.searchsorted(orders.offsets, orders.fragment_offsets, "right") - 1]
        return PackedRows(
            RowKind.PLAIN_ORDER, codes, offsets, words[: offsets[-1]], fragment_offsets, orders.fragment_files
        )

    def _get_order_files(self, code: int) -> list[StagedFile]:
        """Return the files that have numbered orders of the stock `code`."""
        return [self.files[index] for index in self._numbered.get_file_indices(code)]

    def _format_rejection(self, file: StagedFile, code: int, cause: str) -> str:
        return f"{file.name}: {format_symbol(code)}'s orders on {self.day} {cause}"

    def _reject_order_files(self, code: int, cause: str, diagnostics: AssemblyDiagnostics) -> None:
        for file in self._get_order_files(code):
            diagnostics.rejections.setdefault(file, self._format_rejection(file, code, cause))

    def _reject_files_without_trades(self, codes: Sequence[int]) -> None:
        """Reject the order files of `codes` that came with no table of trades, not even an empty one."""
        for code in codes:
            for file in self._get_order_files(code):
                if not file.has_trades and file.directory not in self._empty_trade_directories:
                    message = self._format_rejection(file, code, _NO_TRADES_CAUSE)
                    self.diagnostics.rejections.setdefault(file, message)

    def _check_trade_coverage(self, restored_stock_count: int, tradeless_codes: set[int]) -> None:
        """Reject stocks that lack trades if they have many orders, or if many stocks do.

        A single illiquid stock may really have no trade for hours.
        """
        diagnostics = self.diagnostics
        suspects = {
            code: order_count
            for code, order_count in diagnostics.uncovered_order_counts.items()
            if order_count >= _MIN_SUSPECT_ORDERS or code in tradeless_codes
        }
        has_unused_trades = diagnostics.account.skipped[_OUT_OF_HOURS_REASON] > 0
        diagnostics.may_be_incomplete = bool(suspects or tradeless_codes) or has_unused_trades
        is_widespread = _STOCKS_PER_TOLERATED_SUSPECT * len(suspects) >= restored_stock_count
        for code, order_count in suspects.items():
            if is_widespread or order_count >= _MIN_REJECTED_ORDERS:
                cause = _NO_TRADES_CAUSE if code in tradeless_codes else _PARTIAL_TRADES_CAUSE
                self._reject_order_files(code, cause, diagnostics)
        if tradeless_codes:
            stocks = format_truncated_list([format_symbol(code) for code in sorted(tradeless_codes)], 1)
            diagnostics.account.notes.append(
                f"{self.day}: {stocks} had orders but no trades, so no order was restored."
            )

    def _add_notes(self) -> None:
        diagnostics = self.diagnostics
        notes = diagnostics.account.notes
        if diagnostics.unordered_assets:
            stocks = format_truncated_list(diagnostics.unordered_assets, 1)
            notes.append(
                f"{self.day}: the time runs backwards in {stocks}. Rows without order numbers keep the "
                "file's order; sort the file if that is not the order of arrival."
            )
        if not diagnostics.extreme_times:
            return
        if self.day.weekday() in (calendar.SATURDAY, calendar.SUNDAY):
            notes.append(f"{self.day} is a {self.day:%A}, when the exchanges are closed. Check the date.")
        first_time, last_time = min(diagnostics.extreme_times), max(diagnostics.extreme_times)
        if first_time > _LATEST_NORMAL_START or last_time < _EARLIEST_NORMAL_END:
            hours = f"from {_format_time(first_time)} to {_format_time(last_time)}"
            notes.append(f"{self.day}: these orders run only {hours}.")


def _find_time_reversals(batch: OrderBatch) -> Ints:
    """Return the index of the stock of each order that is much earlier than the stock's previous order."""
    rows = np.flatnonzero(np.diff(batch.time) < -_MAX_TIME_REVERSAL_MILLISECONDS) + 1
    rows = rows[~np.isin(rows, batch.offsets)]
    return np.searchsorted(batch.offsets, rows, "right") - 1


def _format_time(milliseconds: int) -> str:
    return f"{milliseconds // HOUR:02}:{milliseconds % HOUR // MINUTE:02}"
