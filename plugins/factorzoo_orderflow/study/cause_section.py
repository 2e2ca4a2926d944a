"""The section on the cause of memory, trend or order splitting: real sides against shuffled sides."""

import math
from collections.abc import Sequence

import pandas as pd

from factorzoo.report import Figure, Table
from factorzoo_orderflow.methods import MIN_ORDERS
from factorzoo_orderflow.study.charts import build_axis_layout, build_day_traces
from factorzoo_orderflow.study.intraday import (
    ISLAND_POSITION_COUNT,
    SHUFFLED_SUFFIX,
    IntradayStatistics,
    tabulate_statistic,
)
from factorzoo_orderflow.study.section import PageSection

_SIDES = ("buy", "sell")


def build_cause_section(days: Sequence[IntradayStatistics]) -> PageSection:
    """Show the transitions, island amounts, island lengths and strong waves of each of `days`."""
    section = PageSection("Trend or splitting")
    section.add_text(
        "Shuffling a stock's orders keeps its fraction of buys, and so its trend, but not their sequence. "
        "Any difference from the shuffled orders is memory."
    )
    _add_transition_matrix(section, days)
    _add_amount_figure(section, days)
    _add_island_length_figure(section, days)
    _add_strong_wave_figure(section, days)
    return section


def _add_transition_matrix(section: PageSection, days: Sequence[IntradayStatistics]) -> None:
    rows = {
        (str(day.date), f"a {preceding_side}"): _build_transition_row(day, preceding_side)
        for day in days
        for preceding_side in _SIDES
    }
    matrix = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["date", "after"])
    block = Table("The transition matrix (概率转移矩阵)", matrix, dict.fromkeys(matrix, ".1%"), wide=False)
    section.add_block_with_table(block, "transitions", tabulate_statistic(days, "transitions", "transition"))


def _build_transition_row(day: IntradayStatistics, preceding_side: str) -> dict[str, float]:
    probabilities_by_prefix = {
        "": day.means["transitions"],
        "shuffled: ": day.means["transitions" + SHUFFLED_SUFFIX],
    }
    return {
        f"{prefix}next is a {side}": probabilities[f"{side} after {preceding_side}"]
        for prefix, probabilities in probabilities_by_prefix.items()
        for side in _SIDES
    }


def _add_amount_figure(section: PageSection, days: Sequence[IntradayStatistics]) -> None:
    table = tabulate_statistic(days, "log_amounts", "position").map(math.exp)
    figure = Figure(
        "Order amount by position within an island (挂单金额)",
        build_day_traces(table),
        build_axis_layout("position in the island", "amount / the stock's typical order"),
        note=f"Geometric means over islands of {ISLAND_POSITION_COUNT} or more orders. "
        "A falling curve suggests splitting.",
    )
    requirement = (
        f"needs an island of {ISLAND_POSITION_COUNT} priced orders, in a day of at least {MIN_ORDERS} orders"
    )
    section.add_block_with_table(figure, "amounts", table, requirement)


def _add_island_length_figure(section: PageSection, days: Sequence[IntradayStatistics]) -> None:
    table = tabulate_statistic(days, "island_lengths", "length")
    layout = build_axis_layout("orders in the island", "fraction of islands at least this long")
    layout["yaxis"] |= {"type": "log", "dtick": 1, "exponentformat": "power"}
    traces = build_day_traces(table.where(table > 0))  # a logarithmic axis cannot show zero
    section.add_block_with_table(Figure("Island lengths (订单小岛)", traces, layout), "island_lengths", table)


def _add_strong_wave_figure(section: PageSection, days: Sequence[IntradayStatistics]) -> None:
    table = tabulate_statistic(days, "strong_waves", "percent of bins")
    layout = build_axis_layout("% of bins, strongest first", "fraction of the summed spectrum")
    layout["xaxis"] |= {"type": "log", "tickvals": table.index}
    layout["yaxis"] |= {"type": "log", "dtick": "D2", "tickformat": ".0%"}  # "D2": ticks at 1, 2 and 5
    figure = Figure("The strong-wave curve (强波占比)", build_day_traces(table), layout)
    section.add_block_with_table(figure, "strong_waves", table)
