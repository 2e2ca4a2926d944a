"""Decide when each day of an order import is assembled, and reassemble days after a rejection."""

import datetime as dt
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from factorzoo._utils.parallel import in_order
from factorzoo._utils.progress import progress
from factorzoo.ingest.orders.order_assembly import DayAssembler
from factorzoo.ingest.orders.order_staging import OrderChunk, StagedFile
from factorzoo.ingest.report import ImportReport
from factorzoo.protocols.order_batch import OrderBatch

UNMATCHED_TRADES_REASON = "trades of stocks without orders"

type DayWriter[Output] = Callable[[dt.date, Iterable[OrderBatch], list[str]], Output]
"""Takes a day, its partitions (at least one) and the names of its source files. Runs in worker threads."""


class _AssembledDay[Output](NamedTuple):
    assembler: DayAssembler
    output: Output | None
    """None if the day has no valid partition."""


class PendingDays[Output]:
    """The staged chunks by day. `outputs` collects the result of `write_day` for each valid day."""

    def __init__(self, write_day: DayWriter[Output], report: ImportReport, *, as_published: bool) -> None:
        self.outputs: list[Output] = []
        self.written_days: set[dt.date] = set()
        self.written_codes: set[int] = set()
        self.used_files: set[StagedFile] = set()
        self.rejected_files: set[StagedFile] = set()
        self._write_day = write_day
        self._report = report
        self._as_published = as_published
        self._chunks_by_day: dict[dt.date, list[tuple[StagedFile, OrderChunk]]] = {}
        self._attempted_days: set[dt.date] = set()
        self._empty_trade_directories: set[str] = set()

    def add_file(self, file: StagedFile) -> None:
        """Move the chunks out of `file`, so that each is freed as soon as its day is written."""
        if file.has_trades and not file.account.read:
            self._empty_trade_directories.add(file.directory)
        for chunk in file.chunks:
            self._chunks_by_day.setdefault(chunk.day, []).append((file, chunk))
        file.chunks.clear()

    def flush_complete_days(self, active_days: set[dt.date]) -> None:
        """Write the days, other than `active_days`, that need no further file. Each is attempted once."""
        days = sorted(self._chunks_by_day.keys() - active_days - self._attempted_days)
        self._attempted_days.update(days)
        # A file with several days could still be rejected because of another of them.
        days = [day for day in days if all(len(file.days) == 1 for file, _ in self._chunks_by_day[day])]
        for assembled in self._assemble_days(days):
            diagnostics = assembled.assembler.diagnostics
            is_incomplete = diagnostics.may_be_incomplete or assembled.assembler.unmatched_trade_counts
            if not diagnostics.rejections and not is_incomplete:
                self._accept_day(assembled)

    def flush_all_days(self) -> None:
        """Write all days. If a day rejects a file, the days that it may affect are assembled again."""
        while self._chunks_by_day:
            self._flush_valid_days()

    def _flush_valid_days(self) -> None:
        assembled_days = self._assemble_days(sorted(self._chunks_by_day))
        rejections = {
            file: message
            for assembled in assembled_days
            for file, message in assembled.assembler.diagnostics.rejections.items()
        }
        if rejections:
            self._reject_files(rejections)
            # The next round may reject more files, so only days whose files have no other day are final.
            assembled_days = [
                assembled
                for assembled in assembled_days
                if all(len(file.days) == 1 and file not in rejections for file in assembled.assembler.files)
            ]
        for assembled in assembled_days:
            self._accept_day(assembled)

    def _reject_files(self, rejections: dict[StagedFile, str]) -> None:
        for file, message in rejections.items():
            self._report.reject_file(file.name, message)
        self.rejected_files.update(rejections)
        for day, chunks in list(self._chunks_by_day.items()):
            remaining_chunks = [(file, chunk) for file, chunk in chunks if file not in rejections]
            if remaining_chunks:
                self._chunks_by_day[day] = remaining_chunks
            else:
                del self._chunks_by_day[day]

    def _accept_day(self, assembled: _AssembledDay[Output]) -> None:
        assembler = assembled.assembler
        del self._chunks_by_day[assembler.day]
        self.used_files |= assembler.used_files
        for file, trade_count in assembler.unmatched_trade_counts.items():
            file.account.skipped[UNMATCHED_TRADES_REASON] += trade_count
        self._report.account.add(assembler.diagnostics.account)
        if assembled.output is not None:
            self.outputs.append(assembled.output)
            self.written_codes.update(assembler.codes.tolist())
            self.written_days.add(assembler.day)

    def _assemble_days(self, days: Sequence[dt.date]) -> list[_AssembledDay[Output]]:
        if not days:
            return []
        row_count = sum(chunk.row_count for day in days for _, chunk in self._chunks_by_day[day])
        cancelled = threading.Event()
        with progress("Sorting orders", row_count) as advance:
            try:
                return list(in_order(lambda day: self._assemble_day(day, advance, cancelled), days))
            finally:
                cancelled.set()

    def _assemble_day(
        self, day: dt.date, advance: Callable[[float], None], cancelled: threading.Event
    ) -> _AssembledDay[Output]:
        assembler = DayAssembler(
            day, self._chunks_by_day[day], self._empty_trade_directories, as_published=self._as_published
        )

        def monitor_partitions() -> Iterator[OrderBatch]:
            for batch in assembler.assemble_partitions():
                if cancelled.is_set():
                    return
                advance(int(batch.offsets[-1]))
                yield batch

        partitions = monitor_partitions()
        first_partition = next(partitions, None)
        if first_partition is None:
            return _AssembledDay(assembler, None)
        source_names = [file.name for file in assembler.used_files]
        return _AssembledDay(
            assembler, self._write_day(day, chain([first_partition], partitions), source_names)
        )
