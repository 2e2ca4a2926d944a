"""The section on single stocks: each one's ACF, PACF and fit on ln(lag)."""

import datetime as dt
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo.report import Figure, Table
from factorzoo_orderflow.methods import MIN_ORDERS
from factorzoo_orderflow.study.charts import build_axis_layout
from factorzoo_orderflow.study.section import MIN_ORDERS_REQUIREMENT, PageSection
from factorzoo_orderflow.study.stocks import Correlogram, compute_correlogram

_Z_SCORE_95 = 1.96  # bounds the central 95% of a normal distribution


def build_stock_section(
    engine: fz.Engine, lms: fz.Panel, requested_dates: Sequence[dt.date], assets: Sequence[str]
) -> PageSection:
    """Plot each of `assets` on its last date with an `lms`, among `requested_dates` if there are any."""
    section = PageSection("Single stocks")
    section.add_text(
        "A buy is +1 and a sell -1. Memory is long when their autocorrelation falls only with the logarithm "
        "of the lag. LMS is the intercept of that line. "
        "Source: Kaiyuan Securities (开源证券), 2024, chapter 1."
    )
    if not assets:
        section.add_warning(f"The ACF {MIN_ORDERS_REQUIREMENT}.")
    curves, fits = {}, {}
    for asset in assets:
        date = _find_last_date(lms, asset, requested_dates)
        if date is None:
            section.add_warning(
                f"The ACF of {asset} needs a day with {MIN_ORDERS} of its orders, on both sides."
            )
            continue
        correlogram = compute_correlogram(engine, date, asset)
        curves[asset, str(date)] = correlogram.curves
        fits[asset, str(date)] = correlogram.summarize_fit()
        section.blocks.append(_plot_correlations(f"{asset}, {date}", correlogram))
        section.blocks.append(_plot_fit(f"{asset}, {date}", correlogram.curves))
    if curves:
        section.tables["acf"] = pd.concat(curves, names=["asset", "date"])
        section.tables["fits"] = pd.DataFrame.from_dict(fits, orient="index").rename_axis(["asset", "date"])
        section.blocks.append(Table("The fits", section.tables["fits"]))
    return section


def _find_last_date(lms: fz.Panel, asset: str, requested_dates: Sequence[dt.date]) -> dt.date | None:
    has_value = ~np.isnan(lms.values[:, lms.assets.index(asset)])
    dates: set[dt.date] = set(lms.dates[has_value].tolist())
    if requested_dates:
        dates &= set(requested_dates)
    return max(dates, default=None)


def _plot_correlations(stock_day: str, correlogram: Correlogram) -> Figure:
    curves = correlogram.curves
    half_width = _Z_SCORE_95 / math.sqrt(correlogram.order_count)
    confidence_band = {
        "type": "rect",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": -half_width,
        "y1": half_width,
        "line": {"width": 0},
        "fillcolor": "#5d6879",
        "opacity": 0.2,
    }
    return Figure(
        f"{stock_day}: ACF and PACF (自相关、偏自相关)",
        [
            {"type": "bar", "name": name.upper(), "x": curves.index, "y": curves[name]}
            for name in ("acf", "pacf")
        ],
        build_axis_layout("lag", "correlation") | {"shapes": [confidence_band]},
        note="Independent orders would stay within the grey band 95% of the time.",
    )


def _plot_fit(stock_day: str, curves: pd.DataFrame) -> Figure:
    log_lags = np.log(np.asarray(curves.index))
    return Figure(
        f"{stock_day}: the fit on ln(lag)",
        [
            {"name": "ACF", "x": log_lags, "y": curves["acf"], "mode": "markers", "marker": {"size": 5}},
            {"name": "OLS line", "x": log_lags, "y": curves["fit"], "mode": "lines"},
        ],
        build_axis_layout("ln(lag)", "autocorrelation"),
    )
