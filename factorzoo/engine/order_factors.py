"""Order factors' daily values: compute the days that are new or stale, and read them back as panels."""

import datetime as dt
import hashlib
import json
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice
from typing import Any

import numpy as np

from factorzoo._utils.arrays import Dates, Floats, Panel, between
from factorzoo._utils.errors import FactorzooError, MissingDataError
from factorzoo._utils.formatting import format_count
from factorzoo._utils.progress import progress
from factorzoo.engine.executors import TaskExecutor, open_executor
from factorzoo.engine.tasks import TaskResult
from factorzoo.market import trading_days
from factorzoo.protocols.order_source import OrderSource
from factorzoo.registry import Item
from factorzoo.registry.methods import compute_fingerprints
from factorzoo.store.factor_cache import DayValues, FactorCache

_READ_AHEAD_CELLS = 1 << 26  # 512 MB; opening every day's file once per factor would be slow
_QUEUED_TASKS_PER_THREAD = 4


def select_order_dates(
    source: OrderSource, factor_name: str, start: dt.date | None, end: dt.date | None, lookback: float
) -> Dates:
    """Return the trading days from `lookback` days before `start` to `end`, within the orders' date range."""
    stored_dates = np.array(list(source.get_day_digests()), "datetime64[D]")
    if not len(stored_dates):
        raise MissingDataError(
            f"The factor {factor_name!r} needs orders. Import them with `factorzoo import orders`."
        )
    calendar = trading_days(stored_dates)
    requested_rows = between(calendar, start, end)
    dates = calendar[int(max(requested_rows.start - lookback, 0)) : requested_rows.stop]
    if requested_rows.start == requested_rows.stop or not np.isin(dates, stored_dates).any():
        raise MissingDataError(
            f"There are no orders on those dates. They run from {stored_dates[0]} to {stored_dates[-1]}."
        )
    return dates


def _get_column_name(item: Item[Any]) -> str:
    """Return the stored column's name. Entries that differ only in smoothing or transforms share one."""
    settings = json.dumps(item.method.settings(item.params), sort_keys=True, default=repr)
    return f"{item.method.name}:{_hash_text(settings)}"


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class _Task:
    day: dt.date
    future: Future[TaskResult]
    day_fraction: float
    is_last_of_day: bool


class OrderFactorValues:
    """The daily values of the order factors `items` on consecutive trading days, `dates`."""

    def __init__(
        self, items: Sequence[Item[Any]], source: OrderSource, dates: Dates, cache: FactorCache | None
    ) -> None:
        self.computed_day_count = 0
        """How many days `update` found new or stale."""
        self._dates = dates
        self._source = source
        self._cache = cache
        requested_days = set(dates.tolist())
        self._digests = {
            day: digest for day, digest in source.get_day_digests().items() if day in requested_days
        }
        self._items: dict[str, Item[Any]] = {}
        """By column, in the order in which they will be read."""
        for item in items:
            self._items.setdefault(_get_column_name(item), item)
        self._methods = list(dict.fromkeys(item.method for item in items))
        self._fingerprints = self._compute_column_fingerprints() if cache else {}
        """By column. A column without a fingerprint is never stored."""
        self._unstored_values: dict[dt.date, DayValues] = {}
        self._loaded_columns: dict[str, Floats] = {}
        self._failures: dict[str, FactorzooError] = {}
        self._coverage: Panel | None = None

    @property
    def coverage(self) -> Panel:
        """1 where the stock has orders that day, else NaN."""
        return self._coverage or self._load_columns([])

    def update(self, jobs: int | None, scheduler: object) -> None:
        """Compute the values that are missing or stale, and store each day as it completes."""
        missing_columns = {}
        for day, digest in self._digests.items():
            stored = self._cache.read_fingerprints(day, digest) if self._cache else {}
            current = {column for column, value in self._fingerprints.items() if stored.get(column) == value}
            if len(current) < len(self._items):
                missing_columns[day] = [column for column in self._items if column not in current]
        if missing_columns:
            self._compute_days(missing_columns, jobs, scheduler)
        self.computed_day_count = len(missing_columns)

    def get_panel(self, item: Item[Any]) -> Panel:
        """Return one factor's daily values. The next columns are loaded too, up to a memory limit."""
        column = _get_column_name(item)
        if column not in self._loaded_columns:
            assets = (
                self._coverage.assets if self._coverage else self._read_day(max(self._digests), []).assets
            )
            column_count = max(_READ_AHEAD_CELLS // (len(self._dates) * max(len(assets), 1)), 1)
            columns = list(self._items)
            self._loaded_columns = {}
            self._load_columns(columns[columns.index(column) :][:column_count])
        return Panel(self._dates, self.coverage.assets, self._loaded_columns[column])

    def _compute_column_fingerprints(self) -> dict[str, str]:
        fingerprints, core_version = compute_fingerprints(self._methods), version("factorzoo")
        return {
            column: _hash_text(f"{core_version}:{fingerprints[item.method]}")
            for column, item in self._items.items()
            if fingerprints[item.method]
        }

    def _load_columns(self, columns: Sequence[str]) -> Panel:
        """Load `columns` as date x asset arrays, and return the coverage."""
        asset_ids: dict[str, int] = {}  # in order of appearance
        days = []
        for day in self._digests:
            values = self._read_day(day, columns)
            ids = np.array([asset_ids.setdefault(asset, len(asset_ids)) for asset in values.assets], np.intp)
            days.append((np.searchsorted(self._dates, np.datetime64(day)), ids, values.columns))
        assets = tuple(sorted(asset_ids))
        index_by_id = np.argsort([asset_ids[asset] for asset in assets])
        shape = (len(self._dates), len(assets))
        has_orders, arrays = np.full(shape, np.nan), {column: np.full(shape, np.nan) for column in columns}
        while days:  # each day is freed as soon as it is copied
            row, ids, day_columns = days.pop()
            indices = index_by_id[ids]
            has_orders[row, indices] = 1
            for column, array in arrays.items():
                array[row, indices] = day_columns[column]
        self._loaded_columns |= arrays
        self._coverage = self._coverage or Panel(self._dates, assets, has_orders)
        return self._coverage

    def _read_day(self, day: dt.date, columns: Sequence[str]) -> DayValues:
        unstored = self._unstored_values.get(day)
        unstored_columns = unstored.columns if unstored else {}
        fingerprints = {
            column: self._fingerprints[column] for column in columns if column not in unstored_columns
        }
        if unstored and not fingerprints:
            return unstored
        stored = self._cache.read_columns(day, self._digests[day], fingerprints) if self._cache else None
        if stored is None:  # corrupt, or replaced by another command since `update`
            stored = self._compute_days({day: list(self._items)})
        return DayValues(stored.assets, {**stored.columns, **unstored_columns})

    def _compute_days(
        self,
        columns_by_day: Mapping[dt.date, Sequence[str]],
        jobs: int | None = None,
        scheduler: object = None,
    ) -> DayValues:
        """Compute and store the days, and return the last. The queue is bounded, and so is memory."""
        queue: deque[_Task] = deque()
        day_results: list[TaskResult] = []
        last_day_values = DayValues([], {})
        label = f"Computing order factors for {format_count(len(columns_by_day), 'day')}"
        with (
            open_executor(self._methods, jobs, scheduler) as executor,
            progress(label, len(columns_by_day)) as advance,
        ):
            tasks = self._submit_tasks(columns_by_day, executor)
            while True:
                free_slots = _QUEUED_TASKS_PER_THREAD * executor.get_thread_count() - len(queue)
                queue.extend(islice(tasks, max(free_slots, 0)))
                if not queue:
                    break
                task = queue.popleft()
                day_results.append(task.future.result())
                self._failures = day_results[-1].failures | self._failures  # keeps each factor's first
                advance(task.day_fraction)
                if task.is_last_of_day:
                    last_day_values = self._store_day(task.day, day_results)
                    day_results = []
        self._raise_failures()
        return last_day_values

    def _submit_tasks(
        self, columns_by_day: Mapping[dt.date, Sequence[str]], executor: TaskExecutor
    ) -> Iterator[_Task]:
        """Submit one task per iteration. A factor that has failed is left out of later days."""
        for day, columns in columns_by_day.items():
            factors = {
                column: self._items[column].instance for column in columns if column not in self._failures
            }
            if not factors:
                continue
            partitions = self._source.get_partitions(day)
            for start in range(0, len(partitions), executor.partitions_per_task):
                chunk = partitions[start : start + executor.partitions_per_task]
                is_last = start + len(chunk) == len(partitions)
                yield _Task(day, executor.submit(factors, chunk), len(chunk) / len(partitions), is_last)

    def _store_day(self, day: dt.date, results: Sequence[TaskResult]) -> DayValues:
        """Join and store a day's results. A factor that failed on any partition has no column that day."""
        assets = [asset for result in results for asset in result.assets]
        columns = {
            column: np.concatenate([array for result in results for array in result.columns[column]])
            for column in results[0].columns
            if all(column in result.columns for result in results)
        }
        values = DayValues(assets, columns)
        fingerprints = {
            column: self._fingerprints[column] for column in columns if column in self._fingerprints
        }
        if self._cache and fingerprints:
            self._cache.write_columns(day, self._digests[day], values, fingerprints)
        unstored_columns = {column: array for column, array in columns.items() if column not in fingerprints}
        if unstored_columns:
            self._unstored_values[day] = DayValues([sys.intern(asset) for asset in assets], unstored_columns)
        return values

    def _raise_failures(self) -> None:
        if not self._failures:
            return
        lines = [
            f"The factor {self._items[column].name!r} {error}" for column, error in self._failures.items()
        ]
        lines.append("Correct the factor, or have it return NaN there. Finished values are kept.")
        first_failure = next(iter(self._failures.values()))
        raise FactorzooError("\n".join(lines)) from first_failure.__cause__
