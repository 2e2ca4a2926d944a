"""Find and read source files in threads, so that an invalid file rejects only itself."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field

import polars as pl

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.parallel import cores, in_order
from factorzoo._utils.progress import progress
from factorzoo.files import Account, Files, Source, expand_sources
from factorzoo.files.preview import read_preview
from factorzoo.ingest.batch import Batch
from factorzoo.ingest.layouts import LayoutSelector
from factorzoo.ingest.protocol import BatchValidator
from factorzoo.ingest.report import ImportReport
from factorzoo.protocols import ImportOptions, Reader
from factorzoo.protocols.reader import BatchReader, SmallFileReader

_MAX_TABLE_THREADS = 4
_MAX_GROUP_BYTES = 8 << 20
_MAX_GROUP_FILES = 256
_MAX_READ_TOGETHER_BYTES = 32 << 20
_MIN_PARALLEL_FILE_BYTES = 1 << 20

type _SourceGroup = dict[Source, float]
"""Sources that one thread reads, each with its fraction of the total work."""


def read_files[Result](
    validator: BatchValidator[Result],
    readers: Mapping[str, Reader],
    files: Files,
    options: ImportOptions,
    report: ImportReport,
) -> None:
    """Read `files` and pass their rows to `validator`. Record rejected and ignored files in `report`."""
    with progress(f"Reading {report.kind}", 1) as advance:
        file_reader = _FileReader(validator, readers, options, report, advance)
        if validator.file_policy.is_streamed:
            file_reader.read_streamed_files(files)
        else:
            file_reader.read_table_files(files)


@dataclass
class _ReadTask:
    """Sources of one layout that are validated together."""

    layout: str
    sources: Sequence[Source]
    work_fraction: float = 0.0
    """Its fraction of the command's total work."""
    reported_fraction: float = 0.0
    account: Account = field(default_factory=Account)
    parsed_frames: Iterable[pl.DataFrame] | None = None
    """The frames, if `SmallFileReader.read_together` has already parsed the source."""


class _FileReader[Result]:
    def __init__(
        self,
        validator: BatchValidator[Result],
        readers: Mapping[str, Reader],
        options: ImportOptions,
        report: ImportReport,
        advance: Callable[[float], None],
    ) -> None:
        self._validator = validator
        self._readers = readers
        self._options = options
        self._report = report
        self._advance = advance
        self._layout_selector = LayoutSelector(readers, options.layout, validator.file_policy, report)
        self._cancelled = threading.Event()
        self._small_file_lock = threading.Lock()

    def read_table_files(self, files: Files) -> None:
        """Find all `files`, and then read them layout by layout, in the batches that each reader forms."""
        tasks = []
        all_sources = expand_sources(files, self._report.reject_file, encoding=self._options.encoding)
        for layout, sources in self._group_by_layout(all_sources).items():
            reader = self._readers[layout]
            if isinstance(reader, BatchReader):
                tasks += [_ReadTask(layout, batch_sources) for batch_sources in reader.batches(sources)]
            else:
                tasks += [_ReadTask(layout, [source]) for source in sources]
        for task in tasks:
            task.work_fraction = 1 / len(tasks)
        if len(tasks) <= 1:
            self._collect_results(map(self._run_task, tasks))
            return
        # One thread more than there are cores, since each also waits for the disk or the GIL.
        executor = ThreadPoolExecutor(min(cores() + 1, _MAX_TABLE_THREADS))
        try:
            self._collect_results(executor.map(self._run_task, tasks))
        finally:
            executor.shutdown(cancel_futures=True)

    def read_streamed_files(self, files: Files) -> None:
        """Read `files` as they are found, so that memory does not grow with their number."""
        try:
            self._collect_results(in_order(self._read_group, self._find_source_groups(files)))
        finally:
            self._cancelled.set()

    def _collect_results(self, result_lists: Iterable[list[Result]]) -> None:
        for results in result_lists:
            for result in results:
                self._validator.add_result(result)

    def _find_source_groups(self, files: Files) -> Iterator[_SourceGroup]:
        """Yield consecutive sources, up to the first that reaches a group's limit on bytes or files."""
        pending_fractions: list[float] = []
        group: _SourceGroup = {}
        group_bytes = 0
        encoding = self._options.encoding
        for source in expand_sources(
            files, self._report.reject_file, pending_fractions.append, encoding=encoding
        ):
            group[source] = sum(pending_fractions)
            pending_fractions.clear()
            group_bytes += source.size
            if group_bytes >= _MAX_GROUP_BYTES or len(group) == _MAX_GROUP_FILES:
                yield group
                group, group_bytes = {}, 0
        if group:
            yield group

    def _read_group(self, group: _SourceGroup) -> list[Result]:
        """Read each source of `group` as its own batch, in the group's order."""
        tasks = self._create_group_tasks(group)
        self._advance(sum(group.values()) - sum(task.work_fraction for task in tasks))
        results = []
        while tasks:
            task = tasks.popleft()  # frees the previous task's parsed frames
            # A small file is mostly Python work, and threads that contend for the GIL only slow each other.
            is_small = task.sources[0].size < _MIN_PARALLEL_FILE_BYTES
            with self._small_file_lock if is_small else nullcontext():
                results += self._run_task(task)
        return results

    def _create_group_tasks(self, group: _SourceGroup) -> deque[_ReadTask]:
        """Create a task per readable source, parsing small sources together where the reader can."""
        tasks: dict[Source, _ReadTask] = {}
        for layout, sources in self._group_by_layout(group).items():
            tasks |= {source: _ReadTask(layout, [source], group[source]) for source in sources}
            reader = self._readers[layout]
            small_sources = [source for source in sources if source.size < _MAX_READ_TOGETHER_BYTES]
            if small_sources and isinstance(reader, SmallFileReader):
                for source, frames, account in reader.read_together(small_sources, self._options):
                    tasks[source].parsed_frames = frames
                    tasks[source].account = account
        return deque(tasks[source] for source in group if source in tasks)

    def _group_by_layout(self, sources: Iterable[Source]) -> dict[str, list[Source]]:
        sources_by_layout: dict[str, list[Source]] = {}
        for source in sources:
            try:
                layout = self._layout_selector.select_layout(source)
            except (FactorzooError, OSError) as error:
                self._reject_source(source, error)
                continue
            if layout is not None:
                sources_by_layout.setdefault(layout, []).append(source)
        return sources_by_layout

    def _run_task(self, task: _ReadTask) -> list[Result]:
        """Read and validate the sources of `task`. After an error, bisect them to find the invalid ones."""
        batch = Batch(task.layout, task.sources, self._options, task.account)
        try:
            return [self._validator.validate_batch(batch, self._read_frames(task, batch))]
        except (FactorzooError, OSError) as error:
            if len(task.sources) == 1:
                self._reject_source(task.sources[0], error)
                return []
        finally:
            self._report_progress(task, 1.0)
        middle = len(task.sources) // 2
        halves = task.sources[:middle], task.sources[middle:]
        return [result for half in halves for result in self._run_task(_ReadTask(task.layout, half))]

    def _read_frames(self, task: _ReadTask, batch: Batch) -> Iterable[pl.DataFrame]:
        reader = self._readers[task.layout]
        if not self._validator.file_policy.is_streamed:
            return [_read_table(reader, batch)]
        frames = task.parsed_frames
        if frames is None:
            frames = reader.read(batch.sources[0], batch.options, batch.account)
        return self._monitor_frames(task, frames)

    def _monitor_frames(self, task: _ReadTask, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Yield `frames` until the command is cancelled, estimating progress from their line numbers."""
        (source,) = task.sources
        for frame in frames:
            if self._cancelled.is_set():
                return
            yield frame
            preview_lines = read_preview(source).lines
            if len(preview_lines) > 1 and frame.height and "line" in frame.columns:
                estimated_bytes = frame["line"][-1] * len(preview_lines[-1].text)
                self._report_progress(task, min(estimated_bytes / max(source.size, 1), 1))

    def _report_progress(self, task: _ReadTask, completed_fraction: float) -> None:
        self._advance(task.work_fraction * (completed_fraction - task.reported_fraction))
        task.reported_fraction = completed_fraction

    def _reject_source(self, source: Source, error: FactorzooError | OSError) -> None:
        """Record `error` against `source`, or raise it if the workspace may be its cause."""
        is_inaccessible = isinstance(error, FileNotFoundError | PermissionError)
        if isinstance(error, OSError) and is_inaccessible and str(error.filename).endswith(source.filename):
            message = f"{source.name} cannot be read: {error.strerror}. Check its permissions."
            self._report.reject_file(source.name, message)
        elif isinstance(error, OSError) and self._validator.file_policy.is_streamed:
            raise error  # a streamed kind writes to the staging directory while it reads
        else:
            self._report.reject_file(source.name, error)


def _read_table(reader: Reader, batch: Batch) -> pl.DataFrame:
    """Read all sources of `batch` as one frame that has the columns ``file`` and ``line``."""
    if isinstance(reader, BatchReader):
        rows = reader.read_batch(batch.sources, batch.options, batch.account)
    else:
        frames = list(reader.read(batch.sources[0], batch.options, batch.account)) or [pl.DataFrame()]
        rows = pl.concat(frames, how="diagonal_relaxed")
        rows = rows.with_columns(file=pl.zeros(rows.height, pl.UInt32, eager=True))
    batch.account.read = rows.height + batch.account.skipped.total()
    if rows.height and "asset" not in rows.columns:
        cause = f"the layout {batch.layout} must return a column `asset`, got: {', '.join(rows.columns)}."
        raise batch.create_row_error(rows.with_columns(line=None), cause)
    return rows if "line" in rows.columns else rows.with_columns(line=pl.lit(None, pl.Int64))
