"""Simulated orders, after Lillo, Mike and Farmer: traders split heavy-tailed parent orders."""

import datetime as dt
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from factorzoo.market import session_times
from factorzoo.protocols.order_batch import PRICE_SCALE, OrderBatch

if TYPE_CHECKING:
    import polars as pl

_TRADER_COUNT = 2
_PARETO_EXPONENT = 1.5  # of a parent order's number of children
_MAX_CHILD_COUNT = 300
_ORDERS_PER_MARKET_ORDER = 500
# The fraction of a day's orders that has arrived by each time.
_ARRIVAL_CURVE = {
    session_times.OPENING_AUCTION_START: 0,
    session_times.OPENING_AUCTION_END: 0.03,
    session_times.MORNING_OPEN: 0.03,
    session_times.MORNING_OPEN + session_times.HOUR: 0.36,
    session_times.MORNING_CLOSE: 0.54,
    session_times.AFTERNOON_OPEN: 0.54,
    session_times.AFTERNOON_OPEN + session_times.HOUR: 0.72,
    session_times.CLOSE - 30 * session_times.MINUTE: 0.81,
    session_times.CLOSING_AUCTION_START: 0.98,
    session_times.CLOSE: 1,
}


def simulate_orders(
    sizes: ArrayLike,
    *,
    seed: int | Sequence[int] = 0,
    splitting: ArrayLike = 0.6,
    price: ArrayLike = 20.0,
    date: dt.date = dt.date(2024, 1, 2),
    assets: Sequence[str] | None = None,
) -> OrderBatch:
    """Simulate one day with `sizes[i]` orders for stock i.

    `splitting` is the fraction of a stock's orders that are children of parent orders; the rest take a
    side at random. Children are small and near the touch. One order in 500 is a market order.
    """
    rng = np.random.default_rng(seed)
    counts = np.asarray(sizes, dtype=np.int64)
    offsets = np.concatenate([[0], np.cumsum(counts)])
    order_count = int(offsets[-1])

    def repeat_per_order(values: ArrayLike) -> NDArray[np.float32]:
        return np.repeat(np.broadcast_to(np.asarray(values, np.float32), counts.shape), counts)

    side = rng.integers(0, 2, order_count, dtype=np.int8) * np.int8(2) - np.int8(1)
    # The integer part is the order's trader. An order at `_TRADER_COUNT` or above has no parent.
    trader = (
        rng.random(order_count, np.float32) * _TRADER_COUNT / np.maximum(repeat_per_order(splitting), 1e-9)
    )
    for trader_index in range(_TRADER_COUNT):
        children = np.flatnonzero((trader >= trader_index) & (trader < trader_index + 1))
        side[children] = _simulate_child_sides(rng, len(children))
    scale = np.where(trader < _TRADER_COUNT, np.float32(0.6), np.float32(1.4))
    log_lots = scale * rng.standard_exponential(order_count, np.float32).clip(max=6) * 1.2
    qty = 100 * np.exp(log_lots).astype(np.int64)

    first_rows = np.repeat(offsets[:-1], counts)
    arrived_fraction = (np.arange(order_count) - first_rows + 0.5) / repeat_per_order(counts)
    curve_minutes = [time // session_times.MINUTE for time in _ARRIVAL_CURVE]
    minutes = np.interp(arrived_fraction, list(_ARRIVAL_CURVE.values()), curve_minutes)
    time = (minutes * (session_times.MINUTE // 10)).astype(np.int32) * np.int32(10)  # in steps of 10 ms

    random_walk = np.cumsum(rng.random(order_count, np.float32) - np.float32(0.5), dtype=np.float64)
    drift = 1 + (random_walk - random_walk[first_rows]) * repeat_per_order(
        0.05 / np.sqrt(np.maximum(counts, 1))
    )
    ticks_from_touch = side * (4 * scale * rng.standard_exponential(order_count, np.float32)).astype(np.int32)
    fen = np.maximum((100 * repeat_per_order(price) * drift).astype(np.int32) - ticks_from_touch, 1)
    fen[rng.integers(0, max(order_count, 1), order_count // _ORDERS_PER_MARKET_ORDER)] = 0
    columns = {"time": time, "side": side, "price": fen * np.int32(PRICE_SCALE // 100), "qty": qty}
    return OrderBatch(date, generate_stock_codes(len(counts)) if assets is None else assets, offsets, columns)


def _simulate_child_sides(rng: np.random.Generator, child_count: int) -> NDArray[np.int8]:
    """Return the sides of one trader's orders: a run of one side for each parent order."""
    run_lengths = 2 * (1 + rng.pareto(_PARETO_EXPONENT, child_count // 2 + 1))
    lengths = np.minimum(run_lengths, _MAX_CHILD_COUNT).astype(np.intp)
    lengths = lengths[: np.searchsorted(np.cumsum(lengths), child_count) + 1]
    parent_sides = rng.choice(np.array([-1, 1], np.int8), len(lengths))
    return np.repeat(parent_sides, lengths)[:child_count]


def generate_stock_codes(count: int) -> list[str]:
    """Return `count` ascending codes on the main boards and ChiNext, up to 7,000."""
    shenzhen_count = chinext_count = count * 2 // 7
    codes = [f"{1 + index:06}.SZ" for index in range(shenzhen_count)]
    codes += [f"{300001 + index}.SZ" for index in range(chinext_count)]
    for index in range(count - len(codes)):
        codes.append(f"{600000 + index if index < 2000 else 601000 + index}.SH")  # there is no prefix 602
    return codes


def orders_frame(batch: OrderBatch) -> pl.DataFrame:
    """Return `batch` in the plain layout, as a Polars DataFrame."""
    import polars as pl

    stock_indices = np.repeat(np.arange(len(batch), dtype=np.uint32), np.diff(batch.offsets))
    return pl.DataFrame(
        {
            "asset": pl.Series(batch.assets, dtype=pl.Enum(batch.assets)).gather(stock_indices),
            "time": pl.Series(batch.time.astype(np.int64) * 1_000_000).cast(pl.Time),
            "side": batch.side,
            "price": pl.Series(
                np.where(batch.price_e4 > 0, batch.price_e4 / PRICE_SCALE, np.nan), nan_to_null=True
            ),
            "qty": batch.qty,
        }
    ).select(pl.lit(batch.date).alias("date"), pl.all())
