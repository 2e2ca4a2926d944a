"""Factories of small order batches, and helpers that compute and compare their factors."""

import datetime as dt

import numpy as np
import pandas as pd

import factorzoo as fz

COLUMN_TYPES = {"time": np.int32, "side": np.int8, "price": np.int32, "qty": np.int64}
# Minutes since midnight, at or just before the boundary of a session.
BOUNDARY_MINUTES = [555, 564, 570, 629, 630, 690, 780, 840, 869, 870, 896, 897, 900]


def create_batch(*stocks, date=dt.date(2024, 1, 2)):
    """Return a batch from each stock's dict of columns. Reading any other column raises an error."""
    offsets = np.cumsum([0, *(len(stock["side"]) for stock in stocks)])
    columns = {
        name: np.concatenate([stock[name] for stock in stocks]).astype(COLUMN_TYPES[name])
        for name in stocks[0]
    }
    return fz.OrderBatch(date, [f"{600000 + index}.SH" for index in range(len(stocks))], offsets, columns)


def generate_stock(
    rng,
    order_count,
    buy_fraction=0.5,
    unpriced_fraction=0.01,
    max_lots=500,
    base_price=123_400,
    unsorted_fraction=0.0,
):
    """Return random columns, with sides in runs and many times on a session boundary.

    `unsorted_fraction` of the orders get a time that is out of sequence.
    """
    minutes = rng.choice(BOUNDARY_MINUTES, order_count)
    times = np.sort(minutes * 60_000 - 10 * rng.integers(0, 2, order_count))
    times = np.where(rng.random(order_count) < unsorted_fraction, rng.permutation(times), times)
    run_sides = np.where(rng.random(order_count) < buy_fraction, 1, -1)
    sides = np.repeat(run_sides, rng.geometric(0.6, order_count))[:order_count]
    is_unpriced = rng.random(order_count) < unpriced_fraction
    prices = np.where(is_unpriced, 0, base_price + 101 * rng.integers(-9, 10, order_count))
    lots = (float(max_lots) ** rng.random(order_count) ** 3).astype(np.int64)
    return {"time": times, "side": sides, "price": prices, "qty": 100 * lots}


def compute_factors(batch, names=(), zoo=None):
    """Return the daily values of `names` (default: all 63) from the engine, with a row per stock."""
    catalogue = (zoo or fz.Zoo()).catalogue
    names = names or catalogue.select((), "orderflow")
    computation = fz.Engine(catalogue, orders=fz.MemoryOrders([batch])).run(names)
    return pd.DataFrame({name: computation.get_panel(name, daily=True).frame().iloc[0] for name in names})


def assert_close(actual, expected, message=""):
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-10, err_msg=message)
