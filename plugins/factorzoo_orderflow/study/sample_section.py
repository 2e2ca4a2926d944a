"""The section on LMS by sample: sessions, small orders, and orders near the touch."""

from collections.abc import Sequence

from factorzoo.report import Figure
from factorzoo_orderflow.methods import MIN_ORDERS
from factorzoo_orderflow.study.charts import build_axis_layout, build_day_traces
from factorzoo_orderflow.study.intraday import IntradayStatistics, tabulate_statistic
from factorzoo_orderflow.study.section import PageSection


def build_sample_section(days: Sequence[IntradayStatistics]) -> PageSection:
    """Plot the LMS of each sample on each of `days`."""
    section = PageSection("Memory by order sample")
    section.add_text(
        f"Each figure below is a mean over one day's stocks. A stock with under {MIN_ORDERS} orders in a "
        "sample is excluded from it, so the auctions and the low percentages cover only the busier stocks."
    )
    _add_session_figure(section, days)
    _add_percent_figure(section, days, "small", chinese_name="小额委托", sort_order="smallest first")
    _add_percent_figure(section, days, "near", chinese_name="价优委托", sort_order="nearest the touch first")
    return section


def _add_session_figure(section: PageSection, days: Sequence[IntradayStatistics]) -> None:
    table = tabulate_statistic(days, "sessions", "session")
    traces = [{"type": "bar", "name": date, "x": table.index, "y": table[date]} for date in table.columns]
    note = "open and close are the call auctions (集合竞价); last30 is from 14:30."
    empty_sessions = list(table.index[table.isna().all(axis=1)])
    if empty_sessions:
        note += f" No stock has {MIN_ORDERS} orders in: {', '.join(empty_sessions)}."
    layout = build_axis_layout("", "LMS") | {"showlegend": True}
    figure = Figure("LMS by session (交易时段)", traces, layout, wide=True, note=note)
    section.add_block_with_table(figure, "sessions", table)


def _add_percent_figure(
    section: PageSection,
    days: Sequence[IntradayStatistics],
    sample: str,
    *,
    chinese_name: str,
    sort_order: str,
) -> None:
    table = tabulate_statistic(days, sample, "percent kept")
    figure = Figure(
        f"LMS by the percentage of {sample} orders kept ({chinese_name})",
        build_day_traces(table),
        build_axis_layout(f"% of orders kept, {sort_order}", "LMS"),
        note="Tied orders stay together, so a sample can exceed its nominal percentage.",
    )
    section.add_block_with_table(figure, f"{sample}_kept", table)
