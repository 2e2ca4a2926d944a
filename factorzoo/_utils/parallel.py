"""Threads for work that releases the GIL."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

from numpy.typing import NDArray

from factorzoo._utils.arrays import read_only
from factorzoo._utils.errors import FactorzooError

_MIN_CELLS_PER_THREAD = 50_000  # below this, starting a thread costs more than it saves
_CACHE_SIZED_CELLS = 60_000  # the temporaries of a NumPy formula on this many cells fit in the CPU cache
_MAX_MAP_THREADS = 4  # each item in progress holds memory, and calls to `in_order` nest


def cores() -> int:
    """Return the number of cores that this process may use."""
    return os.process_cpu_count() or 1


@cache
def _get_first_process_id() -> int:
    """Return the ID of the process that first called this. A forked child inherits the cached value."""
    return os.getpid()


def reject_forked_process() -> None:
    """Raise in a forked child, which lacks Polars' threads and would wait for them forever."""
    if _get_first_process_id() != os.getpid() and "polars" in sys.modules:
        raise FactorzooError(
            "This process was forked from one that had already used factorzoo, so it would hang. Start "
            'workers with multiprocessing.get_context("spawn").'
        )


def in_blocks(work: Callable[[slice], object], count: int, width: int) -> None:
    """Call `work` on slices that cover ``range(count)``, one per core. Each item is `width` cells."""
    block_count = min(cores(), count, count * width // _MIN_CELLS_PER_THREAD)
    if block_count <= 1:
        work(slice(0, count))
        return
    bounds = [count * block // block_count for block in range(block_count + 1)]
    first_block, *other_blocks = (slice(start, stop) for start, stop in pairwise(bounds))
    with ThreadPoolExecutor(len(other_blocks)) as executor:
        futures = [executor.submit(work, block) for block in other_blocks]
        work(first_block)
        for future in futures:
            future.result()


def split_rows(rows: slice, column_count: int) -> Iterator[slice]:
    """Split `rows` into slices of about 60,000 cells, so that temporaries fit in the CPU cache."""
    step = max(_CACHE_SIZED_CELLS // max(column_count, 1), 1)
    return (slice(row, min(row + step, rows.stop)) for row in range(rows.start, rows.stop, step))


def in_steps(work: Callable[[slice], object], count: int, width: int) -> None:
    """Call `work` as `in_blocks` does, but on cache-sized slices, so that it needs no large temporaries."""

    def process_block(block: slice) -> None:
        for rows in split_rows(block, width):
            work(rows)

    in_blocks(process_block, count, width)


def by_days(kernel: Callable[..., object], inputs: Sequence[NDArray[Any]], *outputs: NDArray[Any]) -> None:
    """Call ``kernel(*inputs, *outputs)`` on blocks of rows, one per core. The inputs are read-only."""

    def process_block(rows: slice) -> None:
        kernel(*(read_only(array[rows]) for array in inputs), *(array[rows] for array in outputs))

    in_blocks(process_block, *inputs[0].shape)


def in_order[Input, Output](work: Callable[[Input], Output], items: Iterable[Input]) -> Iterator[Output]:
    """Yield ``work(item)`` in order, running a few calls on threads while the next items are produced."""
    thread_count = min(cores(), _MAX_MAP_THREADS)
    executor = ThreadPoolExecutor(thread_count)
    try:
        yield from executor.map(work, items, buffersize=thread_count)
    except BaseException:
        executor.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for a large file to end
        raise
    executor.shutdown()
