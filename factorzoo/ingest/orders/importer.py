"""Import order-by-order data (逐笔委托).

1. `order_staging` validates each file's rows and groups them by day and stock.
2. `order_assembly` puts each day into exchange sequence and restores Shanghai's unpublished orders.
3. `pending_days` writes each day to the staging directory. If a day shows a file to be invalid, the whole
   file is rejected and its days are assembled again without it.
"""

import datetime as dt
from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
import polars as pl

from factorzoo._utils.formatting import format_count
from factorzoo.files import Files
from factorzoo.files.preview import read_preview
from factorzoo.ingest.batch import Batch
from factorzoo.ingest.daily_commit import DailyImport, StagedDailyFile
from factorzoo.ingest.layouts import FilePolicy, get_intraday_ignore_reason
from factorzoo.ingest.orders.order_diff import describe_changes
from factorzoo.ingest.orders.order_staging import FrameStager, StagedFile
from factorzoo.ingest.orders.pending_days import UNMATCHED_TRADES_REASON, DayWriter, PendingDays
from factorzoo.ingest.protocol import ImportContext, ImporterFactory
from factorzoo.ingest.reading import read_files
from factorzoo.ingest.report import ImportReport
from factorzoo.ingest.spill_buffer import SpillBuffer
from factorzoo.ingest.staging import StagingDirectory
from factorzoo.protocols import ImportOptions, Reader
from factorzoo.protocols.order_batch import ORDER_COLUMNS, OrderBatch
from factorzoo.protocols.order_source import MemoryOrders, OrderSource
from factorzoo.store.orders.order_files import write_order_file


class StagedOrders[Output]:
    """The `BatchValidator` of orders. `write_day` turns each assembled day into an `Output`."""

    file_policy = FilePolicy(
        is_streamed=True,
        get_ignore_reason=get_intraday_ignore_reason,
        layout_hint="The plain layout has date, asset, time, side, price, qty.",
    )

    def __init__(
        self, options: ImportOptions, report: ImportReport, buffer: SpillBuffer, write_day: DayWriter[Output]
    ) -> None:
        self._report = report
        self._buffer = buffer
        self._files: list[StagedFile] = []
        self._days = PendingDays(write_day, report, as_published=options.as_published)

    def validate_batch(self, batch: Batch, frames: Iterable[pl.DataFrame], /) -> StagedFile:
        (source,) = batch.sources
        location_unit = "line" if read_preview(source).format == "text" else "row"
        file = StagedFile(source.name, batch.layout, batch.account, location_unit)
        stager = FrameStager(file, self._buffer, as_published=batch.options.as_published)
        for frame in frames:
            stager.stage_frame(frame)
        file.account.read = stager.staged_row_count + file.account.skipped.total()
        return file

    def add_result(self, file: StagedFile, /) -> None:
        self._files.append(file)
        self._days.add_file(file)
        # Years of files would fill the disk with spilled rows, so earlier days are written on the way.
        if file.days and self._buffer.should_flush:
            self._days.flush_complete_days(active_days=file.days)

    def write_remaining_days(self) -> list[Output]:
        """Assemble the days that are still pending, complete the report, and return all days' outputs."""
        self._days.flush_all_days()
        self._report_files()
        if self._days.written_days:
            self._report.coverage = self._describe_coverage()
        elif not self._report.refused:
            self._reject_files_without_orders()
        return self._days.outputs

    def _report_files(self) -> None:
        """Accept each remaining file, unless it has only trades and no orders were imported for them."""
        report = self._report
        has_earlier_rejections = bool(report.refused)
        for file in self._files:
            if file in self._days.rejected_files:
                continue
            is_unused = file not in self._days.used_files and not file.has_orders
            lacks_orders = is_unused and (
                file.account.skipped[UNMATCHED_TRADES_REASON] > 0 or not self._days.outputs
            )
            if not lacks_orders:
                report.files[file.name] = file.layout
                report.account.add(file.account)
            elif has_earlier_rejections:
                report.ignore_file(file.name, "trades whose orders were not imported")
            else:
                report.reject_file(
                    file.name,
                    f"{file.name} contains trades (逐笔成交), and no file contains the orders (逐笔委托) "
                    "of the same stocks and day. Pass both in one command.",
                )

    def _reject_files_without_orders(self) -> None:
        skipped_counts = self._report.account.skipped.most_common()
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped_counts) or "no rows"
        for name in list(self._report.files):
            self._report.reject_file(
                name, f"{name} contains no A-share orders ({reasons}). Check the file and its layout."
            )

    def _describe_coverage(self) -> str:
        days = self._days.written_days
        stocks = format_count(len(self._days.written_codes), "stock")
        if len(days) == 1:
            return f"{stocks} on {min(days)}"
        return f"{stocks} on {len(days):,} days from {min(days)} to {max(days)}"


class OrderImporter(StagedOrders[StagedDailyFile]):
    """The `Importer` of orders."""

    def __init__(self, context: ImportContext) -> None:
        buffer = SpillBuffer(context.staging_directory.open_temporary_file)
        write_day = partial(_write_staged_file, context.staging_directory)
        super().__init__(context.options, context.report, buffer, write_day)

    def finish_validation(self) -> DailyImport | None:
        staged_files = self.write_remaining_days()
        return DailyImport(staged_files, describe_changes) if staged_files else None


create_importer: ImporterFactory = OrderImporter


def read_orders(readers: Mapping[str, Reader], files: Files, options: ImportOptions) -> OrderSource:
    """Return in memory the orders that an import of `files` would store."""
    report = ImportReport("orders")
    staged_orders = StagedOrders(options, report, SpillBuffer(None), _concatenate_partitions)
    read_files(staged_orders, readers, files, options, report)
    batches = staged_orders.write_remaining_days()
    report.require_success()
    return MemoryOrders(batches)


def _write_staged_file(
    staging_directory: StagingDirectory,
    day: dt.date,
    partitions: Iterable[OrderBatch],
    source_names: list[str],
) -> StagedDailyFile:
    path = staging_directory.create_file_path()
    return StagedDailyFile(day, path, write_order_file(path, partitions), source_names)


def _concatenate_partitions(
    day: dt.date, partitions: Iterable[OrderBatch], _source_names: list[str]
) -> OrderBatch:
    batches = list(partitions)
    if len(batches) == 1:
        return batches[0]
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(batch.offsets) for batch in batches)]))
    columns = {name: np.concatenate([batch.columns[name] for batch in batches]) for name in ORDER_COLUMNS}
    return OrderBatch(day, [asset for batch in batches for asset in batch.assets], offsets, columns)
