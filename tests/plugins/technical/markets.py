"""Tiny markets from lists of prices, and factors computed on them."""

from functools import cache

import numpy as np

import factorzoo as fz
from factorzoo.market import ArrayData, sessions
from factorzoo.registry import Catalogue, load_installed_plugins

nan = np.nan


@cache
def get_catalogue():
    return Catalogue(load_installed_plugins())


def make_market(**fields):
    """Return a market. A field is one stock's list or a 2-D array. High and low default to the close."""
    arrays = {name: np.array(values, float).reshape(len(values), -1) for name, values in fields.items()}
    prefix = "chart_" if "chart_close" in arrays else ""
    close = arrays[f"{prefix}close"]
    arrays = {f"{prefix}high": close, f"{prefix}low": close} | arrays
    assets = [f"{600000 + n}.SH" for n in range(close.shape[1])]
    return fz.Market(ArrayData(sessions()[-len(close) :], assets, arrays))


def compute_factors(names, bars):
    """Compute registry factors, given as a list of names or a tuple of tags."""
    names = get_catalogue().select((), names) if isinstance(names, tuple) else names
    return dict(zip(names, fz.Engine(get_catalogue(), lambda: bars).arrays(names), strict=True))


def compute_series(factor, close, **fields):
    """Compute one stock's values of a registry name or of a method's instance."""
    bars = make_market(close=close, **fields)
    if isinstance(factor, str):
        return compute_factors([factor], bars)[factor][:, 0]
    return factor.compute(fz.Bars(bars, None))[:, 0]
