"""Plotly traces and layouts that do not depend on a factor's results."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import factorzoo as fz
from factorzoo.report import COLOURS

type PlotlyDict = dict[str, Any]

_DIVERGING_SCALE = [[0, "#3f7cc0"], [0.5, "#ffffff"], [1, "#d9594c"]]
_MIN_COLOUR_LIMIT = 1e-9
# The calendar days that a date axis must span to be labelled by month or by year.
_MONTH_TICKS_DAYS = 200
_YEAR_TICKS_DAYS = 1200
_AUTOMATIC_YEAR_TICKS_DAYS = 3000  # below this, Plotly would put two ticks in a year


class Chart(NamedTuple):
    traces: list[PlotlyDict]
    layout: PlotlyDict


def build_heatmap(
    x_labels: Sequence[str],
    y_labels: Sequence[str],
    values: fz.Floats,
    format_spec: str,
    *,
    show_values: bool = True,
    colour_limit: float | None = None,
) -> Chart:
    """Return a heatmap of `values`, shape (y, x). `colour_limit` defaults to their largest magnitude."""
    if colour_limit is None:
        colour_limit = float(np.abs(values[~np.isnan(values)]).max(initial=_MIN_COLOUR_LIMIT))
    trace = {
        "type": "heatmap",
        "x": x_labels,
        "y": y_labels,
        "z": values,
        "zmin": -colour_limit,
        "zmax": colour_limit,
        "colorscale": _DIVERGING_SCALE,
        "showscale": not show_values,
        "hoverongaps": False,
        "hovertemplate": f"%{{y}} %{{x}}: %{{z:{format_spec}}}<extra></extra>",
    }
    if show_values:
        texts = [
            ["" if np.isnan(value) else format(value, f"z{format_spec}") for value in row]
            for row in values.tolist()
        ]
        trace |= {"text": texts, "texttemplate": "%{text}", "xgap": 1, "ygap": 1}
    axis = {"type": "category", "showgrid": False}
    return Chart([trace], {"xaxis": axis, "yaxis": axis | {"autorange": "reversed"}})


def build_bar_chart(
    categories: Sequence[str], series: Mapping[str, Sequence[float]], format_spec: str
) -> Chart:
    """Return grouped bars, with one trace per entry of `series`."""
    traces = [{"type": "bar", "name": name, "x": categories, "y": values} for name, values in series.items()]
    layout = {"xaxis": {"type": "category"}, "yaxis": {"hoverformat": format_spec}, "showlegend": True}
    return Chart(traces, layout)


def build_line_chart(
    dates: fz.Dates, series: Mapping[str, fz.Floats], format_spec: str, marked_date: dt.date | None
) -> Chart:
    """Return one line per entry of `series`, and a vertical line at `marked_date` if it is in range."""
    layout: PlotlyDict = {
        "xaxis": _build_date_axis(dates),
        "yaxis": {"tickformat": format_spec, "hoverformat": ".4~g"},
        "hovermode": "x unified",
        "showlegend": True,
    }
    if marked_date and dates[0] <= np.datetime64(marked_date) <= dates[-1]:
        shape = {"type": "line", "x0": marked_date, "x1": marked_date, "yref": "paper", "y0": 0, "y1": 1}
        layout["shapes"] = [shape | {"line": {"width": 1, "dash": "dot", "color": "#5d6879"}}]
    defaults = {"x": dates, "mode": "lines", "connectgaps": True, "line": {"width": 1.3}}
    return Chart([defaults | {"name": name, "y": values} for name, values in series.items()], layout)


def overlay_charts(primary: Chart, secondary: Chart, secondary_label: str) -> Chart:
    """Combine two line charts under one legend. Lines match in colour, and the secondary ones are faint."""
    faint_traces = [
        trace | {"opacity": 0.3, "showlegend": False, "name": f"{trace['name']} {secondary_label}"}
        for trace in _assign_colours(secondary.traces)
    ]
    return Chart(_assign_colours(primary.traces) + faint_traces, primary.layout)


def _assign_colours(traces: Sequence[PlotlyDict]) -> list[PlotlyDict]:
    """Give each trace the colour of its index, and a legend group of its name."""
    return [
        trace
        | {"line": trace["line"] | {"color": COLOURS[index % len(COLOURS)]}, "legendgroup": trace["name"]}
        for index, trace in enumerate(traces)
    ]


def _build_date_axis(dates: fz.Dates) -> PlotlyDict:
    day_count = int((dates[-1] - dates[0]).astype(int))
    if day_count > _YEAR_TICKS_DAYS:
        tick_format = "%Y"
    elif day_count > _MONTH_TICKS_DAYS:
        tick_format = "%Y-%m"
    else:
        tick_format = "%m-%d"
    axis = {"type": "date", "tickformat": tick_format, "hoverformat": "%Y-%m-%d"}
    if _YEAR_TICKS_DAYS < day_count < _AUTOMATIC_YEAR_TICKS_DAYS:
        axis["dtick"] = "M12"
    return axis
