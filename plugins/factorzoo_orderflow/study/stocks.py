"""The ACF and PACF of single stocks."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo.market import parse_symbol
from factorzoo_orderflow.autocorrelation import compute_autocorrelations, fit_log_lag_line
from factorzoo_orderflow.methods import MIN_ORDERS, Acf
from factorzoo_orderflow.ragged import RaggedArray
from factorzoo_orderflow.study.intraday import IntradayStatistics


@dataclass(frozen=True)
class Correlogram:
    """The autocorrelations of one stock-day's sides."""

    order_count: int
    curves: pd.DataFrame
    """By lag: ``acf``, ``pacf``, and ``fit``, the OLS line of the ACF on ln(lag)."""

    def summarize_fit(self) -> dict[str, float]:
        """Return the stock-day's row of the table ``fits``."""
        acf, fit = self.curves["acf"], self.curves["fit"]
        return {
            "orders": self.order_count,
            "LMS": fit.loc[1],
            "slope": (fit.loc[2] - fit.loc[1]) / math.log(2),
            "R²": 1 - ((acf - fit) ** 2).sum() / ((acf - acf.mean()) ** 2).sum(),
        }


def resolve_asset(symbol: str, stored_assets: Sequence[str]) -> str:
    """Return the one of `stored_assets` that `symbol` names, in any supported format."""
    if symbol in stored_assets:
        return symbol
    parsed_symbol = parse_symbol(symbol)
    if parsed_symbol and parsed_symbol.code in stored_assets:
        return parsed_symbol.code
    raise fz.FactorzooError(
        f"There are no orders for {symbol!r} (--stock) on the selected dates. "
        f"Choose a stock such as {stored_assets[0]}."
    )


def select_default_assets(days: Sequence[IntradayStatistics]) -> list[str]:
    """Return the stocks with the highest and the median order count, on the last day with enough orders."""
    for day in reversed(days):
        candidates = sorted(
            (count, asset) for asset, count in day.order_counts.items() if count >= MIN_ORDERS
        )
        assets = [asset for _, asset in candidates]
        if assets:
            return list(dict.fromkeys([assets[-1], assets[(len(assets) - 1) // 2]]))
    return []


def compute_correlogram(engine: fz.Engine, date: dt.date, asset: str) -> Correlogram:
    """Compute the correlogram of `asset`, which must have orders on `date`."""
    batches = (partition.read(("side",)) for partition in engine.orders.get_partitions(date))
    batch = next(batch for batch in batches if asset in batch.assets)
    stock_index = batch.assets.index(asset)
    stock_batch = batch.stocks(stock_index, stock_index + 1)
    acf = compute_autocorrelations(RaggedArray(stock_batch.side, stock_batch.offsets), Acf.lags)
    line = fit_log_lag_line(acf)
    lags = pd.RangeIndex(1, Acf.lags + 1, name="lag")
    fit = line["intercept"] + line["slope"] * np.log(np.asarray(lags))
    curves = pd.DataFrame({"acf": acf[0], "pacf": _compute_pacf(acf[0]), "fit": fit}, lags)
    return Correlogram(len(stock_batch.side), curves)


def _compute_pacf(acf: fz.Floats) -> fz.Floats:
    """Return the partial autocorrelations from `acf` at lags 1, 2, ..., by the Durbin-Levinson recursion."""
    pacf = np.empty(len(acf))
    coefficients = np.empty(0)  # of the autoregression on all shorter lags
    for index in range(len(acf)):
        pacf[index] = (acf[index] - coefficients @ acf[:index][::-1]) / (1 - coefficients @ acf[:index])
        coefficients = np.append(coefficients - pacf[index] * coefficients[::-1], pacf[index])
    return pacf
