"""The result of evaluating several factors."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo.report import Page, read_plotly_script
from factorzoo_evaluation.comparison_page import build_comparison_page
from factorzoo_evaluation.context import EvaluationContext
from factorzoo_evaluation.correlation import FactorCoverage, RankSamples
from factorzoo_evaluation.factor_inputs import FactorInput
from factorzoo_evaluation.output import PAGE_FILE_NAME, EvaluationResult, assign_file_stems
from factorzoo_evaluation.results import FactorResults
from factorzoo_evaluation.tables import PER_HORIZON_METRICS
from factorzoo_evaluation.tearsheet import FactorTearSheet

_SCRIPT_FILE_NAME = "plotly.min.js"
_PER_HORIZON_COLUMNS = (*PER_HORIZON_METRICS, "rank_ic_q")
_PER_FACTOR_COLUMNS = [
    *("long_excess_net", "long_short_net", "long_short_net_sharpe", "long_turnover"),
    *("direction", "reason"),
]
_PRINTED_COLUMNS = (*_PER_HORIZON_COLUMNS, "long_excess_net", "long_short_net")


class FactorComparison(EvaluationResult):
    """A comparison of `factors`. It stores only their summary: ``comparison[name]`` recomputes one factor."""

    def __init__(
        self,
        context: EvaluationContext,
        factors: Sequence[FactorInput],
        summary: pd.DataFrame,
        coverage: FactorCoverage,
    ) -> None:
        super().__init__(context, summary)
        self._factors = {factor.name: factor for factor in factors}
        self._samples = RankSamples(context, coverage, len(factors))

    def __getitem__(self, name: str) -> FactorTearSheet:
        if name not in self._factors:
            raise fz.unknown("evaluated factor", name, self._factors)
        results = FactorResults(self._context, self._factors[name])
        self._samples.add_factor(results)  # saves the correlation table from loading the factor again
        summary = self._summary[self._summary["factor"] == name].reset_index(drop=True)
        return FactorTearSheet(results, summary, test_count=len(self._summary))

    def to_alphalens(self) -> pd.DataFrame:
        """Raise `FactorzooError`, because Alphalens takes a single factor."""
        example = next(iter(self._factors))
        raise fz.FactorzooError(
            f"`to_alphalens` takes one factor, got {self._summary['factor'].nunique()}. Select one: "
            f"sheet[{example!r}].to_alphalens()."
        )

    def save(self, folder: str | Path, *, alphalens: bool = False) -> Path:
        """Write the page and tables into `folder`, and each factor's under ``factors/``.

        All pages load one copy of Plotly. Return the path of the comparison's page.
        """
        output_directory = self.validate_output_directory(folder)
        with fz.replacing(output_directory / _SCRIPT_FILE_NAME) as temporary_path:
            temporary_path.write_text(read_plotly_script(), encoding="utf-8")
        links = {}
        with fz.progress("Drawing tear sheets", len(self._factors)) as advance:
            for name, stem in assign_file_stems(self._factors).items():
                page_path = self[name].write_files(
                    output_directory / "factors" / stem,
                    alphalens=alphalens,
                    script_url=f"../../{_SCRIPT_FILE_NAME}",
                )
                links[name] = page_path.relative_to(output_directory).as_posix()
                advance(1)
        self.write_tables(output_directory)
        return self._build_linked_page(links).write_html(output_directory / PAGE_FILE_NAME, _SCRIPT_FILE_NAME)

    def build_tables(self) -> dict[str, pd.DataFrame]:
        return {
            "summary": self._summary,
            "league": _build_ranking(self._summary),
            "correlation": self._compute_correlations(),
        }

    def build_page(self) -> Page:
        """Build the comparison's page alone, without links to the factors' pages."""
        return self._build_linked_page({})

    def format_text(self) -> str:
        return self._format_summary(_PRINTED_COLUMNS)

    def _build_linked_page(self, links: Mapping[str, str]) -> Page:
        return build_comparison_page(self._context, self.cached_tables, self._samples.sample_rows, links)

    def _compute_correlations(self) -> pd.DataFrame:
        with fz.progress("Correlating factors", len(self._factors)) as advance:
            for name, factor in self._factors.items():
                if not self._samples.has_factor(name):
                    self._samples.add_factor(FactorResults(self._context, factor))
                advance(1)
            return self._samples.compute_correlations(list(self._factors))


def _build_ranking(summary: pd.DataFrame) -> pd.DataFrame:
    """Return a row per universe and factor, sorted within each universe by the smallest p-value."""
    summary = summary.set_index(["universe", "factor"])
    rows_by_horizon = {
        horizon: summary[summary["horizon"] == horizon] for horizon in summary["horizon"].unique()
    }
    ranking = pd.DataFrame(
        {
            f"{column}_{horizon}d": rows[column]
            for horizon, rows in rows_by_horizon.items()
            for column in _PER_HORIZON_COLUMNS
        }
    )
    ranking[_PER_FACTOR_COLUMNS] = next(iter(rows_by_horizon.values()))[_PER_FACTOR_COLUMNS]
    min_p_values = np.fmin.reduce([rows["rank_ic_p"].to_numpy() for rows in rows_by_horizon.values()])
    universe_codes, _ = pd.factorize(ranking.index.get_level_values("universe"))
    return ranking.iloc[np.lexsort([min_p_values, universe_codes])]
