"""The statistics of one day's orders. Each is computed per stock, then averaged with equal weights."""

import datetime as dt
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

import factorzoo as fz
from factorzoo_orderflow.methods import MIN_ORDERS, Acf, StrongWave
from factorzoo_orderflow.ragged import RaggedArray
from factorzoo_orderflow.samples import SESSIONS

ISLAND_POSITION_COUNT = 10
SHUFFLED_SUFFIX = " shuffled"
"""Ends the name of a statistic, or of a table column, that is computed on shuffled sides."""

_SAMPLE_PERCENTS = range(10, 101, 10)
_STRONG_WAVE_PERCENTS = (0.5, 1, 2, 5, 10, 20, 30, 50, 75)
_MAX_ISLAND_LENGTH = 30
_TRANSITIONS = ("buy after buy", "sell after buy", "buy after sell", "sell after sell")
_CELLS_PER_PARTITION = 2**20  # tells `fz.in_blocks` that a single partition is worth a thread


@dataclass(frozen=True)
class IntradayStatistics:
    """One day's statistics."""

    date: dt.date
    means: dict[str, pd.Series[float]]
    """The mean over the stocks, by the name of the statistic."""
    order_counts: dict[str, int]
    """By asset."""


def compute_intraday_statistics(
    engine: fz.Engine, date: dt.date, advance_progress: Callable[[float], None]
) -> IntradayStatistics:
    """Compute the statistics of `date` one partition at a time, so that a whole market needs little memory.

    `advance_progress` receives the fraction of the day that each partition completes.
    """
    partitions = engine.orders.get_partitions(date)
    partition_tables: list[dict[str, pd.DataFrame]] = [{} for _ in partitions]

    def process_partitions(indexes: slice) -> None:
        for index in range(indexes.start, indexes.stop):
            batch = partitions[index].read(("time", "side", "price", "qty"))
            partition_tables[index] = _compute_stock_tables(batch)
            advance_progress(1 / len(partitions))

    fz.in_blocks(process_partitions, len(partitions), width=_CELLS_PER_PARTITION)
    day_tables = {
        name: pd.concat([tables[name] for tables in partition_tables]) for name in partition_tables[0]
    }
    order_counts = day_tables.pop("order_counts")["count"]
    return IntradayStatistics(
        date,
        means={name: table.mean() for name, table in day_tables.items()},
        order_counts=dict(zip(order_counts.index, order_counts.tolist(), strict=True)),
    )


def tabulate_statistic(days: Sequence[IntradayStatistics], name: str, index_name: str) -> pd.DataFrame:
    """Return statistic `name` with a column per day, each followed by its shuffled version if it has one."""
    columns = {
        f"{day.date}{suffix}": day.means[name + suffix]
        for day in days
        for suffix in ("", SHUFFLED_SUFFIX)
        if name + suffix in day.means
    }
    return pd.DataFrame(columns).rename_axis(index_name)


def _compute_stock_tables(batch: fz.OrderBatch) -> dict[str, pd.DataFrame]:
    """Return each statistic as a table with a row per stock."""
    sessions = ["all", *SESSIONS]
    amounts = [_compute_relative_log_amounts(orders) for orders in batch]
    tables = {
        "order_counts": _build_table(batch, np.diff(batch.offsets), ["count"]),
        "sessions": _build_table(batch, _compute_sample_lms(batch, sessions), sessions),
        "log_amounts": _build_table(batch, amounts, range(1, ISLAND_POSITION_COUNT + 1)),
    }
    for name in ("small", "near"):
        samples = [f"{name} {percent}%" if percent < 100 else "all" for percent in _SAMPLE_PERCENTS]
        tables[name] = _build_table(batch, _compute_sample_lms(batch, samples), _SAMPLE_PERCENTS)
    tables |= _compute_side_tables(batch)
    for name, table in _compute_side_tables(_shuffle_sides(batch)).items():
        tables[name + SHUFFLED_SUFFIX] = table
    return tables


def _compute_side_tables(batch: fz.OrderBatch) -> dict[str, pd.DataFrame]:
    """Return the statistics that read only the sides."""
    stock_sides = RaggedArray(batch.side, batch.offsets)
    transitions = [_compute_transition_probabilities(sides) for sides in stock_sides]
    survival_curves = [_compute_island_survival(sides) for sides in stock_sides]
    strong_waves = [StrongWave(percent=percent).compute(batch) for percent in _STRONG_WAVE_PERCENTS]
    return {
        "transitions": _build_table(batch, transitions, _TRANSITIONS),
        "island_lengths": _build_table(batch, survival_curves, range(1, _MAX_ISLAND_LENGTH + 1)),
        "strong_waves": _build_table(batch, np.column_stack(strong_waves), _STRONG_WAVE_PERCENTS),
    }


def _build_table(batch: fz.OrderBatch, rows: ArrayLike, columns: Iterable[object]) -> pd.DataFrame:
    return pd.DataFrame(np.asarray(rows), index=list(batch.assets), columns=list(columns))


def _compute_sample_lms(batch: fz.OrderBatch, samples: Sequence[str]) -> fz.Floats:
    """Return the LMS, shape (stock, sample)."""
    return np.column_stack([Acf(sample=sample).compute(batch) for sample in samples])


def _shuffle_sides(batch: fz.OrderBatch) -> fz.OrderBatch:
    """Return each stock's sides in random order, which keeps its trend and removes its memory."""
    rng = np.random.default_rng([batch.date.toordinal(), *batch.assets[0].encode()])
    shuffled_sides = np.full(len(batch.side), -1, np.int8)
    for start, sides in zip(batch.offsets[:-1], RaggedArray(batch.side, batch.offsets), strict=True):
        buy_indexes = rng.choice(len(sides), np.count_nonzero(sides > 0), replace=False, shuffle=False)
        shuffled_sides[start + buy_indexes] = 1
    return fz.OrderBatch(batch.date, batch.assets, batch.offsets, {"side": shuffled_sides})


def _find_islands(sides: NDArray[np.signedinteger]) -> tuple[fz.Ints, fz.Ints]:
    """Return each island's start index and length. As in the factors, a short or one-sided day has none."""
    side_changes = np.flatnonzero(sides[1:] != sides[:-1]) + 1
    if len(sides) < MIN_ORDERS or len(side_changes) == 0:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    boundaries = np.concatenate([[0], side_changes, [len(sides)]])
    return boundaries[:-1], np.diff(boundaries)


def _compute_transition_probabilities(sides: NDArray[np.int8]) -> list[float]:
    """Return the probability of each side given the preceding side, in the order of `_TRANSITIONS`."""
    follows_buy, is_buy = sides[:-1] > 0, sides[1:] > 0
    after_buy_count, after_sell_count = np.count_nonzero(follows_buy), np.count_nonzero(~follows_buy)
    if len(sides) < MIN_ORDERS or after_buy_count == 0 or after_sell_count == 0:
        return [np.nan] * len(_TRANSITIONS)
    buy_after_buy = np.count_nonzero(follows_buy & is_buy) / after_buy_count
    buy_after_sell = np.count_nonzero(~follows_buy & is_buy) / after_sell_count
    return [buy_after_buy, 1 - buy_after_buy, buy_after_sell, 1 - buy_after_sell]


def _compute_island_survival(sides: NDArray[np.int8]) -> fz.Floats:
    """Return the fraction of islands that are at least 1, 2, ... `_MAX_ISLAND_LENGTH` orders long."""
    _, lengths = _find_islands(sides)
    if len(lengths) == 0:
        return np.full(_MAX_ISLAND_LENGTH, np.nan)
    counts = np.bincount(np.minimum(lengths, _MAX_ISLAND_LENGTH), minlength=_MAX_ISLAND_LENGTH + 1)[1:]
    return np.cumsum(counts[::-1])[::-1] / len(lengths)


def _compute_relative_log_amounts(orders: fz.Orders) -> fz.Floats:
    """Return the mean log amount at each position of the long islands, minus that of all of `orders`.

    Logarithms keep one block order from dominating the curve. Every position averages the same islands,
    so that selection by length cannot produce a slope. A market order has no amount.
    """
    starts, lengths = _find_islands(orders.side)
    log_amounts = np.log(orders.price * np.where(orders.qty > 0, orders.qty, np.nan))
    long_island_starts = starts[lengths >= ISLAND_POSITION_COUNT]
    island_amounts = log_amounts[long_island_starts[:, None] + np.arange(ISLAND_POSITION_COUNT)]
    complete_islands = island_amounts[~np.isnan(island_amounts).any(axis=1)]
    if len(complete_islands) == 0:
        return np.full(ISLAND_POSITION_COUNT, np.nan)
    return np.asarray(complete_islands.mean(axis=0) - np.nanmean(log_amounts))
