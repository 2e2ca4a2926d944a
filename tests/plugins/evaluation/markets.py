"""Small in-memory markets, and tear sheets on them."""

from functools import cache

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo.market import ArrayData, sessions
from factorzoo.testing import simulate


@cache
def get_default_catalogue():
    return fz.Zoo("no such workspace").catalogue


@cache
def get_simulated_data():
    return simulate(120, 200, seed=3, start="2023-03-01").data


def get_trading_days(start, count):
    return sessions()[sessions() >= np.datetime64(start)][:count]


def create_symbols(count):
    return [f"{600000 + index}.SH" for index in range(count)]


def create_market_data(opens, closes=None, start="2024-01-02", assets=None, **array_data_options):
    opens = np.array(opens, float)
    arrays = {"open": opens, "close": opens if closes is None else np.array(closes, float)}
    dates = get_trading_days(start, len(opens))
    return ArrayData(dates, assets or create_symbols(opens.shape[1]), arrays, **array_data_options)


def to_wide_frame(data, values):
    """Broadcast `values` to a date x asset frame on the axes of `data`."""
    values = np.broadcast_to(np.array(values, float), (len(data.dates), len(data.assets)))
    return pd.DataFrame(values, pd.DatetimeIndex(data.dates), list(data.assets))


def evaluate_factors(data, *factors, catalogue=None, universes=("all",), **options):
    engine = fz.Engine(catalogue or get_default_catalogue(), lambda: fz.Market(data))
    request = fz.SheetRequest(factors, universes, **options)
    return get_default_catalogue().evaluator().evaluate(engine, request)


def get_daily_table(tearsheet, universe="all"):
    return tearsheet.tables["daily"].xs(universe)


def create_random_frames(seed=0, date_count=90, stock_count=40, start="2024-01-02"):
    """Return a persistent factor in Alphalens's format, and prices that it does not predict."""
    rng = np.random.default_rng(seed)
    shape = (date_count, stock_count)
    dates = pd.DatetimeIndex(get_trading_days(start, date_count), name="date")
    assets = pd.Index(create_symbols(stock_count), name="asset")
    prices = pd.DataFrame(10 * np.exp(rng.normal(0, 0.02, shape).cumsum(axis=0)), dates, assets)
    values = pd.DataFrame(rng.standard_normal(shape).cumsum(axis=0), dates, assets)
    return values.stack().rename("noise"), prices
