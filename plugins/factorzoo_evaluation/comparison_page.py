"""The page of a factor comparison: a ranking and a correlation heatmap per universe."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo.report import Block, Figure, Heading, Page, Text
from factorzoo_evaluation.context import EvaluationContext
from factorzoo_evaluation.labels import Labels
from factorzoo_evaluation.page_text import build_context_warnings, build_conventions, format_subtitle
from factorzoo_evaluation.table_formatting import build_table_block
from factorzoo_evaluation.traces import build_heatmap

_SIGNIFICANCE_LEVEL = 0.05
_MAX_FACTORS_WITH_CELL_TEXT = 24
# Heights in pixels.
_HEATMAP_MARGIN = 260
_HEATMAP_ROW_HEIGHT = 16
_MAX_HEATMAP_HEIGHT = 1200


def build_comparison_page(
    context: EvaluationContext,
    tables: Mapping[str, pd.DataFrame],
    sample_rows: Mapping[str, fz.Ints],
    links: Mapping[str, str],
) -> Page:
    """Build the page from the comparison's `tables`.

    `sample_rows` holds the dates behind each universe's correlations, and `links` each factor's URL.
    """
    labels, summary = Labels(context.request.lang), tables["summary"]
    blocks: list[Block] = [*build_context_warnings(context, labels), _describe_discoveries(labels, summary)]
    shaded_columns = [f"rank_ic_{horizon}d" for horizon in context.horizons]
    for universe in context.universes:
        ranking = build_table_block(labels, "ranking", tables["league"].loc[[universe.name]].droplevel(0))
        blocks.append(Heading(universe.name))
        blocks.append(replace(ranking, links=links, sortable=True, shaded=shaded_columns))
        correlations = tables["correlation"].loc[[universe.name]]
        if np.isfinite(correlations.to_numpy()).any():
            blocks.append(_build_correlation_figure(labels, correlations, len(sample_rows[universe.name])))
    blocks += [Heading(labels.translate("conventions")), *build_conventions(context, labels)]
    title = labels.translate("comparison title", factors=summary["factor"].nunique())
    subtitle = format_subtitle(context, labels, context.rows)
    return Page(title, blocks, subtitle, context.is_simulated, context.request.lang)


def _describe_discoveries(labels: Labels, summary: pd.DataFrame) -> Text:
    is_discovery = summary["rank_ic_q"] <= _SIGNIFICANCE_LEVEL
    text = labels.translate(
        "discoveries",
        test_count=len(summary),
        significant_count=int((summary["rank_ic_p"] <= _SIGNIFICANCE_LEVEL).sum()),
        discovery_count=int(is_discovery.sum()),
        factors=summary.loc[is_discovery, "factor"].nunique(),
    )
    return Text(text)


def _build_correlation_figure(labels: Labels, correlations: pd.DataFrame, date_count: int) -> Figure:
    matrix = correlations.to_numpy()
    order = _order_by_similarity(matrix)
    names = correlations.columns[order].tolist()
    chart = build_heatmap(
        names,
        names,
        matrix[np.ix_(order, order)],
        ".2f",
        show_values=len(names) <= _MAX_FACTORS_WITH_CELL_TEXT,
        colour_limit=1,
    )
    chart.layout["height"] = min(_HEATMAP_MARGIN + _HEATMAP_ROW_HEIGHT * len(names), _MAX_HEATMAP_HEIGHT)
    note = labels.translate_note("correlation", days=date_count)
    return Figure(labels.translate("correlation"), chart.traces, chart.layout, wide=True, note=note)


def _order_by_similarity(correlations: fz.Floats) -> list[int]:
    """Return a greedy order in which each factor is followed by the most similar remaining one."""
    similarities = np.nan_to_num(np.abs(correlations))
    order = [0]
    while len(order) < len(similarities):
        similarities[:, order[-1]] = -1  # below any similarity, so it is not chosen again
        order.append(int(similarities[order[-1]].argmax()))
    return order
