"""The charts of one factor's page."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import factorzoo as fz
from factorzoo import stats, time_series
from factorzoo.report import Figure, Row, Text
from factorzoo_evaluation.analysis import UniverseAnalysis
from factorzoo_evaluation.context import BASIS_POINTS_PER_UNIT
from factorzoo_evaluation.labels import Labels
from factorzoo_evaluation.results import FactorResults
from factorzoo_evaluation.traces import (
    Chart,
    build_bar_chart,
    build_heatmap,
    build_line_chart,
    overlay_charts,
)

_SMOOTHING_WINDOW = 20
_MIN_VALUES_TO_SMOOTH = 120
_MAX_GROUPS_IN_LEGEND = 10
_HISTOGRAM_BIN_COUNT = 40
_BLUE, _RED, _GREY = (31, 78, 140), (200, 55, 45), (176, 182, 192)
# Heights in pixels.
_PANEL_HEIGHT = 250
_SHORT_PANEL_HEIGHT = 210
_CALENDAR_MARGIN = 45
_CALENDAR_ROW_HEIGHT = 27


class ChartBuilder:
    """Each ``plot_*`` method draws one universe, and `build_row` puts the universes side by side."""

    def __init__(self, results: FactorResults, labels: Labels) -> None:
        self._results, self._labels, self._rows = results, labels, results.active_rows
        self._dates = results.context.market.dates[self._rows]

    def build_row(
        self, key: str, plot: Callable[[UniverseAnalysis], Chart | None], /, **values: object
    ) -> Row:
        """Return a panel per evaluated universe, titled by the label `key` with `values` filled in."""
        panels: list[Figure | Text] = []
        for universe_name, analysis in self._results.evaluated_analyses.items():
            chart = plot(analysis)
            if chart is None:
                panels.append(Text(f"{universe_name}: {self._labels.translate('not available')}"))
            else:
                panels.append(Figure(universe_name, chart.traces, {"height": _PANEL_HEIGHT} | chart.layout))
        return Row(self._labels.translate(key, **values), panels, self._labels.translate_note(key))

    def build_overview(self, portfolio_name: str) -> Figure:
        """Return the value curves of one portfolio in all evaluated universes."""
        analyses = self._results.evaluated_analyses
        returns = {name: analysis.portfolios[portfolio_name].returns for name, analysis in analyses.items()}
        return Figure(self._labels.translate(portfolio_name), *self._plot_value_curves(returns))

    def plot_group_means(self, analysis: UniverseAnalysis) -> Chart:
        categories = [self._format_group(group) for group in range(1, analysis.group_count + 1)]
        daily_basis_points = {
            self._format_horizon(horizon): [
                stats.compute_mean(excess) * BASIS_POINTS_PER_UNIT / horizon
                for excess in series.group_excess[self._rows].T
            ]
            for horizon, series in analysis.series_by_horizon.items()
        }
        return build_bar_chart(categories, daily_basis_points, ".1f")

    def plot_group_curves(self, analysis: UniverseAnalysis) -> Chart:
        excess_returns = {
            self._format_group(group): stats.compute_excess_returns(
                analysis.get_group_backtest(group).returns, analysis.universe_returns
            )
            for group in range(1, analysis.group_count + 1)
        }
        chart = self._plot_value_curves(excess_returns)
        for index, trace in enumerate(chart.traces):
            side = analysis.direction * (2 * index / (analysis.group_count - 1) - 1)  # short -1 to long 1
            rgb = np.add(_GREY, abs(side) * np.subtract(_RED if side > 0 else _BLUE, _GREY))
            trace["line"] = {"width": 1.4, "color": _format_rgb(rgb)}
        chart.layout["showlegend"] = analysis.group_count <= _MAX_GROUPS_IN_LEGEND
        return chart

    def plot_portfolio_curves(self, analysis: UniverseAnalysis) -> Chart:
        returns = {
            self._labels.translate(f"{name} legend"): portfolio.returns
            for name, portfolio in analysis.portfolios.items()
        }
        chart = self._plot_value_curves(returns)
        for name, trace in zip(analysis.portfolios, chart.traces, strict=True):
            is_net = name.endswith("_net")
            colour = _format_rgb(_RED if name.startswith("long_excess") else _BLUE)
            trace["line"] = {"width": 1.5 if is_net else 1, "color": colour}
            trace["opacity"] = 1 if is_net else 0.4
        return chart

    def plot_index_curves(self, analysis: UniverseAnalysis) -> Chart | None:
        portfolios = self._results.compute_index_excess(analysis)
        if not portfolios:
            return None
        return self._plot_value_curves(
            {self._labels.translate(name): portfolio.returns for name, portfolio in portfolios.items()}
        )

    def plot_monthly_returns(self, analysis: UniverseAnalysis) -> Chart:
        returns = analysis.portfolios["long_short_net"].returns[self._rows]
        return self._plot_calendar(100 * stats.compute_period_returns(returns, self._month_starts), ".1f")

    def plot_monthly_ic(self, analysis: UniverseAnalysis) -> Chart:
        daily_ic = analysis.get_rank_ic(self._results.main_horizon)[self._rows]
        return self._plot_calendar(100 * stats.compute_period_means(daily_ic, self._month_starts), ".0f")

    def plot_rank_ic(self, analysis: UniverseAnalysis) -> Chart:
        return self._plot_moving_means(self._select_series(analysis, "rank_ic"), ".2f")

    def plot_ic(self, analysis: UniverseAnalysis) -> Chart:
        return self._plot_moving_means(self._select_series(analysis, "ic"), ".2f")

    def plot_autocorrelation(self, analysis: UniverseAnalysis) -> Chart:
        return self._plot_moving_means(self._select_series(analysis, "autocorrelation"), ".2f")

    def plot_cumulative_ic(self, analysis: UniverseAnalysis) -> Chart:
        return self._plot_both_ics(analysis, self._plot_cumulative_sums)

    def plot_ic_histogram(self, analysis: UniverseAnalysis) -> Chart:
        return self._plot_both_ics(analysis, self._plot_histograms)

    def plot_decay(self, analysis: UniverseAnalysis, decay_table: pd.DataFrame) -> Chart:
        is_selected = decay_table.index.get_level_values("universe") == analysis.universe.name
        horizons = [str(horizon) for horizon in decay_table.index.get_level_values("horizon")[is_selected]]
        means = decay_table["rank_ic"].to_numpy()[is_selected].tolist()
        chart = build_bar_chart(horizons, {self._labels.translate("rank_ic"): means}, ".3f")
        chart.traces[0] |= {"texttemplate": "%{y:.3f}", "textposition": "outside", "cliponaxis": False}
        chart.layout.update(showlegend=False, height=_SHORT_PANEL_HEIGHT)
        return chart

    def plot_turnover(self, analysis: UniverseAnalysis) -> Chart:
        turnover = self._select_series(analysis, "group_turnover")
        long, short = (
            self._plot_moving_means({name: values[:, group - 1] for name, values in turnover.items()}, ".0%")
            for group in (analysis.long_group, analysis.short_group)
        )
        return overlay_charts(long, short, self._labels.translate("short"))

    def plot_member_counts(self, analysis: UniverseAnalysis) -> Chart:
        counts_by_key = {
            "members": analysis.universe.member_counts,
            "eligible": analysis.universe.eligible_counts,
            "evaluated": analysis.value_counts,
        }
        series = {
            self._labels.translate(key): np.where(counts > 0, counts, np.nan)[self._rows]
            for key, counts in counts_by_key.items()
        }
        chart = self._plot_lines(series, ",.0f")
        chart.layout["yaxis"]["rangemode"] = "tozero"
        chart.layout["height"] = _SHORT_PANEL_HEIGHT
        return chart

    def _format_group(self, group: int) -> str:
        return self._labels.translate("group n", n=group)

    def _format_horizon(self, horizon: int) -> str:
        return self._labels.translate("n days", n=horizon)

    def _select_series(self, analysis: UniverseAnalysis, field_name: str) -> dict[str, fz.Floats]:
        """Return one field of `HorizonSeries` over the whole history, keyed by horizon label."""
        return {
            self._format_horizon(horizon): getattr(series, field_name)
            for horizon, series in analysis.series_by_horizon.items()
        }

    def _plot_both_ics(
        self, analysis: UniverseAnalysis, plot: Callable[[Mapping[str, fz.Floats]], Chart]
    ) -> Chart:
        rank_ic, ic = (
            plot(self._select_series(analysis, "rank_ic")),
            plot(self._select_series(analysis, "ic")),
        )
        return overlay_charts(rank_ic, ic, self._labels.translate("ic"))

    def _plot_cumulative_sums(self, series: Mapping[str, fz.Floats]) -> Chart:
        sums = {}
        for name, daily in series.items():
            values = daily[self._rows]
            sums[name] = np.where(np.isnan(values), np.nan, np.nancumsum(values))
        return self._plot_lines(sums, ".3~g")

    def _plot_histograms(self, series: Mapping[str, fz.Floats]) -> Chart:
        edges = np.linspace(-1, 1, _HISTOGRAM_BIN_COUNT + 1)
        half_bin_width = 1 / _HISTOGRAM_BIN_COUNT
        centres = edges[:-1] + half_bin_width
        traces = []
        for name, daily in series.items():
            values = daily[self._rows]
            counts, _ = np.histogram(values[~np.isnan(values)].clip(-1, 1), edges)
            used_bins = np.flatnonzero(counts)
            # One empty bin on each side closes the outline.
            bins = slice(max(used_bins[0] - 1, 0), used_bins[-1] + 2) if len(used_bins) else slice(0)
            line = {"shape": "hvh", "width": 1.3}
            traces.append(
                {"mode": "lines", "name": name, "x": centres[bins], "y": counts[bins], "line": line}
            )
        return Chart(traces, {"showlegend": True, "yaxis": {"rangemode": "tozero"}})

    @cached_property
    def _month_starts(self) -> fz.Ints:
        return np.unique(self._results.context.months[self._rows], return_index=True)[1]

    def _plot_calendar(self, monthly_values: fz.Floats, format_spec: str) -> Chart:
        """Return a year x month heatmap of one value per entry of `_month_starts`."""
        months_since_1970 = self._results.context.months[self._rows][self._month_starts].astype(int)
        years, months = np.divmod(months_since_1970, 12)
        grid = np.full((years[-1] - years[0] + 1, 12), np.nan)
        grid[years - years[0], months] = monthly_values
        year_labels = [str(1970 + year) for year in range(years[0], years[-1] + 1)]
        chart = build_heatmap([str(month) for month in range(1, 13)], year_labels, grid, format_spec)
        chart.traces[0]["textfont"] = {"size": 10}
        chart.layout["height"] = _CALENDAR_MARGIN + _CALENDAR_ROW_HEIGHT * len(grid)
        return chart

    def _plot_moving_means(self, series: Mapping[str, fz.Floats], format_spec: str) -> Chart:
        smoothed = {}
        for name, daily in series.items():
            if np.count_nonzero(~np.isnan(daily[self._rows])) >= _MIN_VALUES_TO_SMOOTH:
                daily = time_series.moving_mean(daily, _SMOOTHING_WINDOW, skip_missing=True)
            smoothed[name] = daily[self._rows]
        return self._plot_lines(smoothed, format_spec)

    def _plot_value_curves(self, returns: Mapping[str, fz.Floats]) -> Chart:
        curves = {name: stats.compound_returns(daily[self._rows]) for name, daily in returns.items()}
        return self._plot_lines(curves, ".2f")

    def _plot_lines(self, series: Mapping[str, fz.Floats], format_spec: str) -> Chart:
        return build_line_chart(self._dates, series, format_spec, self._results.split_date)


def _format_rgb(channels: ArrayLike) -> str:
    return "rgb({:.0f},{:.0f},{:.0f})".format(*np.asarray(channels))
