"""Conversion of Alphalens's two inputs, a factor and a price frame, to a factor table and a market."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo.market import ArrayData
from factorzoo_evaluation.asset_labels import find_asset_columns, is_mostly_a_shares
from factorzoo_evaluation.user_tables import (
    EXCHANGE_TIME_ZONE,
    UserFactorTable,
    read_factor_frame,
    to_dates,
    to_float64,
)

_SOURCE_NAME = "The prices"
_UNIQUENESS_REMEDY = "Provide one price for each date and asset."


def read_factor_and_prices(factor: object, prices: object) -> tuple[UserFactorTable, fz.Market, list[Any]]:
    """Return the factor, a market of its assets on the calendar of `prices`, and those assets' labels."""
    if not isinstance(prices, pd.DataFrame) or prices.index.nlevels + prices.columns.nlevels > 2:
        is_frame = isinstance(prices, pd.DataFrame)
        received = "a DataFrame with a MultiIndex" if is_frame else type(prices).__name__
        raise fz.FactorzooError(
            f"`prices` must be a DataFrame with a row per date and a column per asset, got {received}."
        )
    if prices.empty:
        raise fz.FactorzooError(
            f"`prices` must have a row per date and a column per asset, got the shape {prices.shape}."
        )
    labels = prices.columns.tolist()
    time_zone = EXCHANGE_TIME_ZONE if is_mostly_a_shares(labels) else getattr(prices.index, "tz", None)
    table = read_factor_frame(factor, time_zone)
    dates = to_dates(prices.index, _SOURCE_NAME, time_zone)
    assets = [str(label) for label in labels]
    if np.isnat(dates).any():
        raise fz.FactorzooError(f"`prices` has a row without a date. {_UNIQUENESS_REMEDY}")
    _require_unique("date", dates.astype(str).tolist())
    _require_unique("asset", assets)

    factor_columns = np.setdiff1d(find_asset_columns(table.assets, assets), [-1])
    if 0 < len(factor_columns) < len(assets):
        prices = prices.iloc[:, factor_columns]
        assets = [assets[column] for column in factor_columns]
    order = np.argsort(dates)
    if (np.diff(order) != 1).any():
        prices = prices.iloc[order]
    values = np.array(to_float64(prices, _SOURCE_NAME), order="C")
    if (values < 0).any():
        raise fz.FactorzooError(
            f"`prices` must not have negative values, got {np.nanmin(values):g}. Provide proportionally "
            "adjusted prices, not returns."
        )
    values[(values == 0) | (values == np.inf)] = np.nan
    market = fz.Market(ArrayData(dates[order], assets, {"open": values, "close": values}))
    return table, market, prices.columns.tolist()


def _require_unique(axis_name: str, labels: Iterable[str]) -> None:
    label, count = Counter(labels).most_common(1)[0]
    if count > 1:
        raise fz.FactorzooError(f"`prices` has the {axis_name} {label} {count} times. {_UNIQUENESS_REMEDY}")
