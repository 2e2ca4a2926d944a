"""The page of one factor's tear sheet."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from factorzoo import stats
from factorzoo.report import Block, Heading, Page, Row, Table, Text
from factorzoo_evaluation.analysis import UniverseAnalysis
from factorzoo_evaluation.context import SIZE_STYLES
from factorzoo_evaluation.figures import ChartBuilder
from factorzoo_evaluation.labels import Labels
from factorzoo_evaluation.metrics import compute_mean_stock_count
from factorzoo_evaluation.page_text import build_context_warnings, build_conventions, format_subtitle
from factorzoo_evaluation.results import FactorResults
from factorzoo_evaluation.table_formatting import build_table_block

_IC_COLUMNS = [
    *("rank_ic", "rank_icir", "rank_icir_annual", "rank_ic_t", "rank_ic_p", "rank_ic_q", "rank_ic_win"),
    *("ic", "icir_annual", "stocks", "days", "reason"),
]
_ALPHALENS_COLUMNS = [
    *("top_excess", "bottom_excess", "alpha", "beta"),
    *("top_turnover", "bottom_turnover", "autocorrelation"),
]
# The thresholds of the warnings.
_MIN_GROUP_SIZE = 5
_MAX_PLAUSIBLE_IC = 0.3
_IMPLAUSIBLE_IC_P_VALUE = 0.001
_MIN_FACTOR_COVERAGE = 0.8
_MAX_SIGNAL_GAP_DAYS = 60

_SOFT_LINE_BREAK = re.compile(r"(?<=\S)\n(?=[^\s-])")  # inside a paragraph, and not before a list item


class FactorPageBuilder:
    """Lays out `results` and their `tables`, which include the summary."""

    def __init__(self, results: FactorResults, tables: Mapping[str, pd.DataFrame]) -> None:
        self._results, self._context, self._tables = results, results.context, tables
        self._summary = tables["summary"].set_index(["universe", "horizon"])
        self._labels = Labels(self._context.request.lang)
        self._charts = ChartBuilder(results, self._labels)

    def build_page(self, test_count: int, section_blocks: Mapping[str, Sequence[Block]]) -> Page:
        """Build the page. `test_count` is the number of tests behind the q-values.

        `section_blocks` holds the output of plugins' sections, by universe.
        """
        results, context, labels = self._results, self._context, self._labels
        blocks: list[Block] = [*build_context_warnings(context, labels)]
        if warnings := list(self._find_factor_warnings()):
            blocks.append(Text("\n".join(warnings), warning=True))
        blocks.append(self._build_heading("overview"))
        blocks.append(self._build_table("ic summary", self._summary[_IC_COLUMNS], test_count=test_count))
        if results.evaluated_analyses:
            blocks += self._build_portfolio_blocks()
            blocks += self._build_return_blocks()
            blocks += self._build_ic_blocks()
            blocks += self._build_turnover_blocks()
            if context.engine:
                blocks += self._build_style_blocks()
                blocks += self._build_industry_blocks()
        if any(section_blocks.values()):
            blocks.append(self._build_heading("sections"))
            for universe_name, universe_blocks in section_blocks.items():
                blocks += [Heading(universe_name, 2), *universe_blocks]
        blocks += self._build_coverage_blocks()
        blocks.append(self._build_heading("conventions"))
        blocks += self._build_definition_blocks()
        blocks += build_conventions(context, labels)

        direction = labels.translate("high is long" if results.direction > 0 else "low is long")
        subtitle = f"{format_subtitle(context, labels, results.active_rows)} · {direction}"
        return Page(results.factor.name, blocks, subtitle, context.is_simulated, context.request.lang)

    def _build_heading(self, key: str, level: int = 1) -> Heading:
        return Heading(self._labels.translate(key), level)

    def _build_table(self, key: str, frame: pd.DataFrame | None = None, /, **values: object) -> Table:
        """Return the block of `frame`, which defaults to the table named `key`."""
        return build_table_block(self._labels, key, self._tables[key] if frame is None else frame, values)

    def _build_portfolio_blocks(self) -> Iterator[Block]:
        benchmark = self._context.benchmark_code or self._labels.translate("equal weights")
        yield self._build_table("portfolios", benchmark=benchmark)
        yield self._charts.build_overview("long_excess_net")
        yield self._charts.build_overview("long_short_net")
        if "split" in self._tables:
            yield self._build_table("split", date=self._results.split_date)

    def _build_return_blocks(self) -> Iterator[Block]:
        charts = self._charts
        yield self._build_heading("returns")
        yield charts.build_row("group means", charts.plot_group_means)
        yield charts.build_row("group curves", charts.plot_group_curves)
        yield charts.build_row("portfolio curves", charts.plot_portfolio_curves)
        yield charts.build_row("monthly returns", charts.plot_monthly_returns)
        years = self._tables["years"].drop(columns=[f"ic_{horizon}d" for horizon in self._context.horizons])
        yield replace(self._build_table("years", years), shaded=["long_excess_net", "long_short_net"])
        yield self._build_table("groups")
        yield self._build_table("alphalens metrics", self._summary[_ALPHALENS_COLUMNS])
        if "index_excess" in self._tables:
            yield charts.build_row("index curves", charts.plot_index_curves)
            yield self._build_table("index_excess")

    def _build_ic_blocks(self) -> Iterator[Block]:
        charts = self._charts
        yield self._build_heading("ic heading")
        yield charts.build_row("rank ic over time", charts.plot_rank_ic)
        yield charts.build_row("ic over time", charts.plot_ic)
        yield charts.build_row("cumulative ic", charts.plot_cumulative_ic)
        yield charts.build_row("ic histogram", charts.plot_ic_histogram)
        yield charts.build_row("monthly ic", charts.plot_monthly_ic, n=self._results.main_horizon)
        yield charts.build_row("decay", partial(charts.plot_decay, decay_table=self._tables["decay"]))

    def _build_turnover_blocks(self) -> Iterator[Block]:
        yield self._build_heading("turnover heading")
        yield self._charts.build_row("group turnover", self._charts.plot_turnover)
        yield self._charts.build_row("rank autocorrelation", self._charts.plot_autocorrelation)

    def _build_style_blocks(self) -> Iterator[Block]:
        context, labels = self._context, self._labels
        yield self._build_heading("styles heading")
        if "styles" in self._tables:
            table = build_table_block(labels, "styles", self._tables["styles"], translate_columns=False)
            yield replace(table, formats=dict.fromkeys(table.frame.columns, ".2f"))
        for name, error in context.style_errors.items():
            if error:
                yield Text(labels.translate("style missing", name=name, error=error))
        if "neutralized" in self._tables:
            table = self._build_table("neutralized", against=labels.format_exposures(context.controls))
            if "float_size" in context.controls:
                table = replace(table, note=f"{table.note} {labels.translate('float size substitute')}")
            yield table
        if not any(name in context.controls for name in SIZE_STYLES):
            yield Text(labels.translate("no size"))

    def _build_industry_blocks(self) -> Iterator[Block]:
        if "industries" not in self._tables:
            yield Text(self._labels.translate("no industries"))
            return
        table = self._build_table("industries", n=self._results.main_horizon)
        frame = table.frame[table.frame["days"] > 0].drop(columns="days")
        panels = [
            replace(table, title=str(universe_name), frame=universe_frame.droplevel(0), shaded=["rank_ic"])
            for universe_name, universe_frame in frame.groupby(level=0, sort=False)
        ]
        yield Row(table.title, panels, table.note)

    def _build_coverage_blocks(self) -> Iterator[Block]:
        yield self._build_heading("coverage")
        if self._results.evaluated_analyses:
            yield self._charts.build_row("member counts", self._charts.plot_member_counts)
        coverage = self._tables["coverage"]
        coverage = coverage[coverage.any(axis=1)]
        table = build_table_block(self._labels, "stock_days", coverage, translate_columns=False)
        yield replace(table, wide=False)
        if "input" in self._tables:
            yield replace(self._build_table("input"), wide=False)

    def _build_definition_blocks(self) -> Iterator[Block]:
        factor = self._results.factor
        yield self._build_heading("definition", level=2)
        if factor.description:
            yield Text(_SOFT_LINE_BREAK.sub(" ", factor.description))
        settings = dict(factor.definition)
        parameters = settings.get("parameters", {})
        settings["parameters"] = ", ".join(f"{name}={value}" for name, value in parameters.items())
        if settings.get("smooth") == 1:  # a window of one day means no smoothing
            del settings["smooth"]
        items = [f"{self._labels.translate(key)}: {value}" for key, value in settings.items() if value]
        yield Text(" · ".join(items))

    def _find_factor_warnings(self) -> Iterator[str]:
        if not (self._results.factor.direction or self._context.request.direction):
            yield self._labels.translate("undeclared direction")
        is_large = self._summary["rank_ic"].abs() > _MAX_PLAUSIBLE_IC
        if (is_large & (self._summary["rank_ic_p"] < _IMPLAUSIBLE_IC_P_VALUE)).any():
            yield self._labels.translate("implausible ic", ic=_MAX_PLAUSIBLE_IC)
        for analysis in self._results.evaluated_analyses.values():
            yield from self._find_universe_warnings(analysis)

    def _find_universe_warnings(self, analysis: UniverseAnalysis) -> Iterator[str]:
        context, rows = self._context, self._context.rows
        translate = partial(self._labels.translate, name=analysis.universe.name)
        is_evaluated = analysis.is_evaluated[rows]

        stock_count = compute_mean_stock_count(analysis, rows)
        if stock_count < _MIN_GROUP_SIZE * analysis.group_count:
            yield translate("small groups", stocks=f"{stock_count:.0f}")

        coverage = stock_count / stats.compute_mean(analysis.universe.eligible_counts[rows][is_evaluated])
        if coverage < _MIN_FACTOR_COVERAGE:
            yield translate("low coverage", fraction=f"{coverage:.0%}")

        gaps = np.diff(np.flatnonzero(is_evaluated))
        if len(gaps) and gaps.max() > max(_MAX_SIGNAL_GAP_DAYS, 2 * np.median(gaps)):
            yield translate("signal gap", days=gaps.max())

        is_invested = ~np.isnan(analysis.get_group_backtest(analysis.long_group).returns[rows])
        benchmark_returns = analysis.compute_benchmark_returns(context.benchmark_code)[rows]
        missing_day_count = np.isnan(benchmark_returns[is_invested]).sum()
        if missing_day_count:
            yield translate("index gaps", index=context.benchmark_code, days=missing_day_count)
