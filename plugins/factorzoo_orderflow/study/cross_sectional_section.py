"""The section on daily LMS: of all stocks, and by groups of stocks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo.report import COLOURS, Figure
from factorzoo_orderflow.study.charts import build_axis_layout
from factorzoo_orderflow.study.cross_sectional import (
    GroupedLms,
    LmsGrouper,
    get_default_groupings,
    get_extra_fields,
)
from factorzoo_orderflow.study.section import MIN_ORDERS_REQUIREMENT, PageSection

_MAX_DATES_WITH_MARKERS = 40  # more markers would hide the line
_MIN_DATES_FOR_DATE_AXIS = 8  # with fewer dates, Plotly puts ticks at hours
_QUARTILE_COLOUR = "#9db4d3"
_GRADIENT_RGB = ((31, 78, 140), (185, 190, 198), (200, 55, 45))  # blue, grey, red
# A heatmap's height, in pixels.
_HEATMAP_MIN_HEIGHT = 290
_HEATMAP_MARGIN = 60
_HEATMAP_ROW_HEIGHT = 16


def build_cross_sectional_section(
    engine: fz.Engine, lms: fz.Panel, grouping_names: Sequence[str], group_count: int
) -> PageSection:
    """Plot `lms` over time, and by each of `grouping_names`, or by the default groupings if it is empty."""
    section = PageSection("Across stocks and time")
    daily_lms = lms.frame().dropna(how="all")
    if daily_lms.empty:
        section.add_warning(f"LMS over time {MIN_ORDERS_REQUIREMENT}.")
        return section
    _add_market_figure(section, daily_lms)
    try:
        market = engine.market
    except fz.MissingDataError as error:
        description = ", ".join(grouping_names) or "size, turnover and price"
        section.add_warning(f"LMS by {description} is not drawn. {error}")
        return section
    names = grouping_names or get_default_groupings(market)
    _add_group_figures(section, LmsGrouper(engine, lms, names, group_count), names)
    extra_fields = get_extra_fields(market)
    if extra_fields and not grouping_names:
        section.add_text(
            f"--by NAME groups by any factor, or by your other columns: {', '.join(extra_fields)}."
        )
    return section


def _add_market_figure(section: PageSection, daily_lms: pd.DataFrame) -> None:
    lower, upper = np.nanquantile(daily_lms.to_numpy(), [0.25, 0.75], axis=1)
    table = pd.DataFrame({"lower quartile": lower, "mean": daily_lms.mean(axis=1), "upper quartile": upper})
    colours = [_QUARTILE_COLOUR, COLOURS[0], _QUARTILE_COLOUR]
    section.tables["lms"] = table
    section.blocks.append(_plot_time_series("Daily LMS of all stocks (长期记忆强度)", table, colours))


def _add_group_figures(section: PageSection, grouper: LmsGrouper, names: Sequence[str]) -> None:
    stacked_means = {}
    warnings = []
    for name in names:
        try:
            grouped = grouper.compute_group_means(name)
        except fz.MissingDataError as error:
            warnings.append(f"LMS by {name} is not drawn. {error}")
            continue
        section.blocks.append(_plot_groups(name, grouped))
        stacked_means[name] = grouped.means.rename_axis(columns="group").unstack().dropna()
    if stacked_means:
        section.tables["lms_by_group"] = pd.DataFrame({"lms": pd.concat(stacked_means, names=["by"])})
    for warning in warnings:  # last, so that the half-width figures stay side by side
        section.add_warning(warning)


def _plot_groups(name: str, grouped: GroupedLms) -> Figure:
    title = f"LMS by {name}"
    if grouped.source_name != name:
        title += f" ({grouped.source_name})"
    if grouped.is_categorical:
        return _plot_heatmap(title, grouped.means)
    colours = _interpolate_colours(len(grouped.means.columns))
    return _plot_time_series(title, grouped.means, colours, "Stocks are regrouped on each day.")


def _plot_heatmap(title: str, means: pd.DataFrame) -> Figure:
    table = means[means.mean().sort_values().index]
    trace = {"type": "heatmap", "x": table.index, "y": list(table), "z": table.T, "colorscale": "RdBu"}
    layout = {
        "height": max(_HEATMAP_MIN_HEIGHT, _HEATMAP_MARGIN + _HEATMAP_ROW_HEIGHT * len(table.columns)),
        "yaxis": {"type": "category"},
        "xaxis": _build_date_axis(len(table)),
    }
    return Figure(title, [trace], layout)


def _plot_time_series(title: str, table: pd.DataFrame, colours: Sequence[str], note: str = "") -> Figure:
    traces = [
        {
            "name": column,
            "x": table.index,
            "y": table[column],
            "line": {"color": colour, "width": 1.3},
            "mode": "lines" if len(table) > _MAX_DATES_WITH_MARKERS else "lines+markers",
            "marker": {"size": 4},
        }
        for column, colour in zip(table.columns, colours, strict=True)
    ]
    layout = build_axis_layout("", "LMS") | {"xaxis": _build_date_axis(len(table))}
    return Figure(title, traces, layout, note=note)


def _build_date_axis(date_count: int) -> dict[str, str]:
    return {"type": "category" if date_count < _MIN_DATES_FOR_DATE_AXIS else "date"}


def _interpolate_colours(count: int) -> list[str]:
    """Return `count` CSS colours, from blue for the lowest group through grey to red for the highest."""
    stop_indexes = np.arange(len(_GRADIENT_RGB))
    positions = np.linspace(0, stop_indexes[-1], count)
    channels = [
        np.interp(positions, stop_indexes, channel).astype(int) for channel in np.transpose(_GRADIENT_RGB)
    ]
    return [f"rgb({red},{green},{blue})" for red, green, blue in zip(*channels, strict=True)]
