"""Plotly traces and layouts that several sections use."""

from typing import Any

import pandas as pd

from factorzoo.report import COLOURS
from factorzoo_orderflow.study.intraday import SHUFFLED_SUFFIX


def build_axis_layout(x_title: str, y_title: str) -> dict[str, Any]:
    """Return a layout with these axis titles."""
    return {"xaxis": {"title": {"text": x_title}}, "yaxis": {"title": {"text": y_title}}}


def build_day_traces(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a line per column of a `tabulate_statistic` table: a colour per date, dotted if shuffled."""
    dates = [column for column in table.columns if not column.endswith(SHUFFLED_SUFFIX)]
    traces = []
    for column in table.columns:
        is_shuffled = column.endswith(SHUFFLED_SUFFIX)
        date_index = dates.index(column.removesuffix(SHUFFLED_SUFFIX))
        traces.append(
            {
                "name": column,
                "x": table.index,
                "y": table[column],
                "mode": "lines" if is_shuffled else "lines+markers",
                "marker": {"size": 4},
                "showlegend": True,
                "line": {
                    "color": COLOURS[date_index % len(COLOURS)],
                    "dash": "dot" if is_shuffled else "solid",
                },
            }
        )
    return traces
