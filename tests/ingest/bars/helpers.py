"""Factories for small bar tables, and access to the market that they produce."""

import itertools

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo.market import sessions

DAYS = sessions()[sessions() >= np.datetime64("2021-03-01")][:400].astype(str).tolist()
NAN = np.nan
_workspace_numbers = itertools.count()


def make_bars(close, first_row=0, asset="600000.SH", **columns):
    """Return one stock's closes on consecutive trading days, starting at ``DAYS[first_row]``."""
    days = DAYS[first_row : first_row + len(close)]
    return pd.DataFrame({"date": days, "asset": asset, "close": np.array(close, float), **columns})


def make_ohlc_bars(close, first_row=0, **columns):
    """Return bars with an open, high, low, volume and amount that are consistent with `close`."""
    close = np.array(close, float)
    defaults = {"open": close - 0.01, "high": close + 0.02, "low": close - 0.02, "volume": 1000.0}
    return make_bars(close, first_row, **(defaults | {"amount": close * 1000} | columns))


def read_field(zoo, name, asset="600000.SH"):
    market = zoo.engine().market
    return market.field(name)[:, market.assets.index(asset)]


def assert_close(values, expected, tolerance=1e-9):
    np.testing.assert_allclose(values, expected, rtol=tolerance, atol=1e-12)


def create_zoo(tmp_path):
    """Return a `Zoo` on a new directory under `tmp_path`."""
    return fz.Zoo(tmp_path / f"zoo{next(_workspace_numbers)}")
