"""The training report. It is the only output that has in-sample metrics, and it labels them as such."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from factorzoo._utils.formatting import format_count
from factorzoo.protocols.model import Fit
from factorzoo.report import SIMULATED, Block, Figure, Heading, Page, Result, Table, Text
from factorzoo.store.models import ModelMetadata
from factorzoo.training.metrics import summarize_daily_metrics

if TYPE_CHECKING:
    import pandas as pd

_MAX_PLOTTED_FEATURES = 20
_MAX_PLOTTED_FITS = 4
_TRAINING = "in sample: training"
_VALIDATION = "in sample: validation"
_OUT_OF_SAMPLE = "out of sample"
_LONG_ENDS = {1: "high", -1: "low", 0: "undeclared"}
_SUMMARY_NOTE = (
    "Only the last row estimates future performance: the model was fitted on the first sample, and stopped "
    "early on the second. The in-sample rows use evenly spaced days of each fit. ICIR is the mean daily IC "
    "divided by its standard deviation. The tear sheet has the t-statistic, returns and costs."
)


@dataclass(frozen=True, eq=False)
class FitResult:
    """The dates, diagnostics and in-sample metrics of one fit."""

    diagnostics: Fit
    training_period: tuple[dt.date, dt.date]
    """The first and last dates."""
    validation_period: tuple[dt.date, dt.date]
    example_count: int
    training_metrics: pd.DataFrame
    """By date, from `compute_daily_metrics`."""
    validation_metrics: pd.DataFrame

    @property
    def best_round(self) -> int | None:
        """The round or epoch with the lowest validation loss, counted from 1; None without losses."""
        losses = self.diagnostics.valid_loss
        return int(np.argmin(losses)) + 1 if len(losses) else None


@dataclass(frozen=True, eq=False, repr=False)
class TrainingReport(Result):
    """The result of `train`. It prints as a summary, and displays its page in Jupyter.

    `summary` has one row each for the training, validation and out-of-sample metrics.
    """

    name: str
    metadata: ModelMetadata
    fit_results: Sequence[FitResult]
    out_of_sample_metrics: pd.DataFrame
    """By date, from `compute_daily_metrics`."""
    path: Path
    """The page that is stored with the model."""
    simulated: bool = False

    @property
    def fits(self) -> pd.DataFrame:
        """One row per fit: its dates, and its rank IC in and out of sample."""
        return self.cached_tables["fits"].copy()

    @property
    def importance(self) -> pd.DataFrame:
        """Each feature's fraction of the total importance, averaged over the fits, and its direction."""
        return self.cached_tables["importance"].copy()

    def build_tables(self) -> dict[str, pd.DataFrame]:
        return {
            "summary": self._build_summary_table(),
            "fits": self._build_fit_table(),
            "importance": self._build_importance_table(),
        }

    def build_page(self) -> Page:
        blocks = [*self._build_ic_section(), *self._build_importance_section()]
        if learning_curves := self._build_learning_curves():
            blocks += [Heading("Learning curves"), *learning_curves]
        return Page(f"Training report: {self.name}", blocks, self._describe_settings(), self.simulated)

    def format_text(self) -> str:
        lines = [f"{self.name}: {self._describe_settings()}", self._describe_fits()]
        if self.simulated:
            lines.append(SIMULATED["en"])
        table = self.summary.rename_axis(index=None).to_string(float_format="{:.3f}".format, na_rep="-")
        return "\n".join([*lines, "", table])

    def _build_summary_table(self) -> pd.DataFrame:
        import pandas as pd

        samples = {
            _TRAINING: pd.concat([result.training_metrics for result in self.fit_results]),
            _VALIDATION: pd.concat([result.validation_metrics for result in self.fit_results]),
            _OUT_OF_SAMPLE: self.out_of_sample_metrics,
        }
        rows = [summarize_daily_metrics(metrics) for metrics in samples.values()]
        return pd.DataFrame(rows, pd.Index(list(samples), name="sample"))

    def _build_fit_table(self) -> pd.DataFrame:
        import pandas as pd

        daily_ic = self.out_of_sample_metrics["rank_ic"]
        fit_indices = pd.DatetimeIndex(self.metadata.train_ends).searchsorted(daily_ic.index) - 1
        ic_by_fit = daily_ic.groupby(fit_indices).mean()
        rows = [
            {
                "training days": "{} to {}".format(*result.training_period),
                "validation days": "{} to {}".format(*result.validation_period),
                "examples": result.example_count,
                "best round": result.best_round,
                _TRAINING: result.training_metrics["rank_ic"].mean(),
                _VALIDATION: result.validation_metrics["rank_ic"].mean(),
                _OUT_OF_SAMPLE: ic_by_fit.get(fit_index, np.nan),
            }
            for fit_index, result in enumerate(self.fit_results)
        ]
        return pd.DataFrame(rows, pd.Index(self.metadata.train_ends, name="train_end"))

    def _build_importance_table(self) -> pd.DataFrame:
        import pandas as pd

        features = self.metadata.features
        fractions = []
        for result in self.fit_results:
            weights = np.abs(result.diagnostics.importance)
            if len(weights) == len(features) and weights.sum() > 0:
                fractions.append(weights / weights.sum())
        columns = {
            "importance": np.mean(fractions, axis=0) if fractions else np.nan,
            "long end": [_LONG_ENDS[direction] for direction in self.metadata.directions],
        }
        table = pd.DataFrame(columns, pd.Index(features, name="feature"))
        return table.sort_values("importance", ascending=False, kind="stable")

    def _build_ic_section(self) -> list[Block]:
        daily_ic = self.out_of_sample_metrics["rank_ic"].dropna()
        blocks: list[Block] = [
            Heading("In and out of sample"),
            Text(self._describe_fits(), warning=daily_ic.empty),
            Table("Rank IC", self.summary, {"positive days": ".1%"}, note=_SUMMARY_NOTE),
        ]
        if not daily_ic.empty:
            trace = {"x": daily_ic.index, "y": daily_ic.cumsum().to_numpy(), "mode": "lines"}
            blocks.append(Figure("Cumulative out-of-sample rank IC", [trace], wide=True))
        blocks.append(Table("Rank IC of each fit", self.fits))
        return blocks

    def _build_importance_section(self) -> list[Block]:
        blocks: list[Block] = [Heading("Feature importance")]
        # Plotly draws the first bar at the bottom.
        leading = self.importance["importance"].head(_MAX_PLOTTED_FEATURES)[::-1]
        if leading.notna().any():
            trace = {"type": "bar", "orientation": "h", "x": leading.to_numpy(), "y": list(leading.index)}
            layout = {
                "yaxis": {"type": "category", "dtick": 1, "automargin": True},
                "xaxis": {"tickformat": ".0%"},
            }
            blocks.append(Figure("Leading features (in sample)", [trace], layout))
        blocks.append(Table("All features (in sample)", self.importance, {"importance": ".1%"}, wide=False))
        return blocks

    def _build_learning_curves(self) -> list[Figure]:
        figures = []
        fits = list(zip(self.metadata.train_ends, self.fit_results, strict=True))
        for train_end, result in fits[-_MAX_PLOTTED_FITS:]:
            curves = {"training": result.diagnostics.train_loss, "validation": result.diagnostics.valid_loss}
            traces = [
                {"x": np.arange(len(losses)) + 1, "y": np.array(losses), "name": name}
                for name, losses in curves.items()
                if len(losses)
            ]
            if traces:
                layout = {"xaxis": {"title": {"text": "round or epoch"}}}
                figures.append(Figure(f"Loss of the fit up to {train_end} (in sample)", traces, layout))
        return figures

    def _describe_settings(self) -> str:
        metadata = self.metadata
        return (
            f"{metadata.entry_name} on {format_count(len(metadata.features), 'feature')}; "
            f"universe {metadata.universe}, horizon {metadata.horizon}, label {metadata.label}, "
            f"scale {metadata.scale}, seed {metadata.seed}"
        )

    def _describe_fits(self) -> str:
        train_ends = self.metadata.train_ends
        if len(train_ends) == 1:
            fits = f"One fit, on the data up to {train_ends[0]}"
        else:
            fits = f"{len(train_ends)} fits, from {train_ends[0]} to {train_ends[-1]}"
        if self.out_of_sample_metrics.empty:
            return f"{fits}. The factor has no values until later days are imported."
        first_date = self.out_of_sample_metrics.index[0]
        return f"{fits}. The factor has out-of-sample values only, from {first_date:%Y-%m-%d}."
