"""The tables and the page of the trend study."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from factorzoo.report import SIMULATED, Block, Figure, Heading, Page, Result, Table, Text
from factorzoo_models.trend.experiments import ENSEMBLE, PAPER_METRICS, Experiment, ExperimentResult
from factorzoo_models.trend.metrics import compute_metrics
from factorzoo_models.trend.paper_inputs import WITH_RULES, get_activity_fields
from factorzoo_models.trend.sample import Sample

_LABEL_NOTE = (
    "For a window that ends on day t, up means open[t+2] >= open[t+1]: the first move that can be traded. "
    "An unchanged open counts as up. Accuracy is not profit, and no costs are counted."
)
_COLUMN_NOTE = (
    "Accuracy and F are means over the seeds. The intervals are 95% and resample whole test days, since the "
    "stocks of one day are correlated. A model has shown skill only if the whole interval of its gain over "
    "the majority class is above 0. The paper's metrics are as published, for 42 SSE 50 stocks in 2016-2017."
)
_ENSEMBLE_NOTE = (
    "Not in the paper: the mean of a ridge regression and LightGBM on stationary inputs, namely returns "
    "and gaps in units of recent volatility, volume, the tick size, the seven rules, market-wide means "
    "and the weekday. Its design was selected on SSE 50 stocks up to 2015, so test it only on later days."
)


class TrendStudy(Result):
    """The result of ``study trend``. It prints as a table, and displays its page in Jupyter.

    `summary` has one row per model and input set. Its columns ``low`` and ``high`` bound the accuracy, and
    ``gain_low`` and ``gain_high`` bound the accuracy minus ``majority``.
    """

    def __init__(
        self, sample: Sample, results: Mapping[Experiment, ExperimentResult], paper_table: bool
    ) -> None:
        self._sample = sample
        self._results = results
        self._paper_table = paper_table
        self.path: Path | None = None
        """The page, once it is saved."""

    @property
    def attention(self) -> pd.DataFrame:
        """The mean attention weight on the test days, by days before the window's end and by input set."""
        return self.cached_tables["attention"].copy()

    def save(self, folder: str | Path) -> Path:
        """Write ``index.html``, ``summary.csv`` and ``attention.csv`` into `folder`. Return the page path."""
        self.path = super().save(folder)
        return self.path

    def build_tables(self) -> dict[str, pd.DataFrame]:
        return {"summary": self._build_summary_table(), "attention": self._build_attention_table()}

    def build_page(self) -> Page:
        table = self._build_display_table()
        models = table.index.get_level_values("model")
        inputs = table.index.get_level_values("inputs")
        ensemble_table = table[models == ENSEMBLE.model].drop(columns=["paper", "paper's F"])
        blocks: list[Block] = [
            Heading("Results"),
            Text(_LABEL_NOTE),
            Text(self._describe_significance()),
            self._build_accuracy_figure(),
            Table("Experiment 1: which inputs?", table[models == "attention_lstm"], note=_COLUMN_NOTE),
            Table("Experiment 2: which model?", table[inputs == WITH_RULES]),
            Table("An ensemble on stationary inputs", ensemble_table, note=_ENSEMBLE_NOTE),
            Heading("Attention"),
            self._build_attention_figure(),
            Heading("Settings"),
            Text(self._describe_settings()),
        ]
        return Page("Trend study (趋势预测)", blocks, self._describe_sample(), self._sample.engine.simulated)

    def format_text(self) -> str:
        table = self._build_display_table().drop(columns=["gain over majority", "called up"])
        table_text = table.to_string(float_format="{:.3f}".format, na_rep="-")
        lines = [self._describe_sample(), "", table_text, "", self._describe_significance()]
        if self._sample.engine.simulated:
            lines.append(SIMULATED["en"])
        if self.path:
            lines.append(f"Open {self.path.absolute()}")
        return "\n".join(lines)

    def _build_summary_table(self) -> pd.DataFrame:
        rows = []
        for experiment, result in self._results.items():
            paper_accuracy, paper_f = PAPER_METRICS.get(experiment, (np.nan, np.nan))
            metrics = compute_metrics(self._sample.test_labels, result.probabilities)
            rows.append(metrics | {"paper_accuracy": paper_accuracy, "paper_f": paper_f})
        return pd.DataFrame(rows, pd.MultiIndex.from_tuples(self._results, names=["model", "inputs"]))

    def _build_attention_table(self) -> pd.DataFrame:
        weights_newest_first = {
            experiment.inputs: np.mean(result.attention_weights, axis=0)[::-1]
            for experiment, result in self._results.items()
            if result.attention_weights
        }
        return pd.DataFrame(weights_newest_first).rename_axis("days_before")

    def _build_display_table(self) -> pd.DataFrame:
        summary = self.summary
        return pd.DataFrame(
            {
                "accuracy": summary["accuracy"],
                "paper": summary["paper_accuracy"],
                "F": summary["f"],
                "paper's F": summary["paper_f"],
                "majority": summary["majority"],
                "seeds": _format_ranges(summary["worst_seed"], summary["best_seed"]),
                "interval": _format_ranges(summary["low"], summary["high"]),
                "gain over majority": _format_ranges(summary["gain_low"], summary["gain_high"], "+.3f"),
                "called up": summary["called_up"],
            }
        )

    def _describe_sample(self) -> str:
        sample, dates = self._sample, self._sample.dates
        example_count = np.count_nonzero(~np.isnan(sample.test_labels))
        return (
            f"{len(sample.columns)} stocks, trained on {dates[sample.split.train[0]]} to {sample.split.end}, "
            f"tested on {dates[sample.test_rows[0]]} to {dates[sample.test_rows[-1]]} "
            f"({example_count:,} examples)"
        )

    def _describe_significance(self) -> str:
        summary = self.summary
        baseline = f"Always predicting the majority class scores {summary['majority'].iloc[0]:.3f}."
        significant = [f"{model} on {inputs} inputs" for model, inputs in summary.query("gain_low > 0").index]
        if not significant:
            return f"{baseline} No model's gain over that is above 0 across its whole 95% interval."
        names = "; ".join(significant)
        return f"{baseline} The whole 95% interval of the gain over that is above 0 for: {names}."

    def _describe_settings(self) -> str:
        sample = self._sample
        definitions = "the table in the paper" if self._paper_table else "the trading terminals"
        return (
            f"Seeds: {len(self._results[ENSEMBLE].probabilities)}. Basic inputs: open, high, low, close, "
            f"{', '.join(get_activity_fields(sample))}. Indicators and rules follow {definitions}. Each "
            "stock's inputs are min-max scaled on the training period alone, so a stock without bars in it "
            f"is excluded. The paper's models train on the days before {sample.dates[sample.split.valid[0]]}"
            ", and the networks stop early on the rest of the training period. `factorzoo show "
            "attention_lstm` describes the network."
        )

    def _build_accuracy_figure(self) -> Figure:
        summary = self.summary
        names = [f"{model}, {inputs}" for model, inputs in summary.index]
        error_bars = {
            "array": (summary["high"] - summary["accuracy"]).to_numpy(),
            "arrayminus": (summary["accuracy"] - summary["low"]).to_numpy(),
        }
        traces = [
            {
                "name": "this study",
                "y": names,
                "x": summary["accuracy"],
                "mode": "markers",
                "error_x": error_bars,
            },
            {
                "name": "the paper",
                "y": names,
                "x": summary["paper_accuracy"],
                "mode": "markers",
                "marker": {"symbol": "diamond-open", "size": 10},
            },
            {
                "name": "majority class",
                "y": names,
                "x": summary["majority"],
                "mode": "lines",
                "line": {"dash": "dot"},
            },
        ]
        layout = {"yaxis": {"autorange": "reversed", "automargin": True}, "hovermode": "closest"}
        note = "The majority rate is itself an estimate, so compare models by the tables' gain over majority."
        return Figure("Test accuracy, with its 95% interval", traces, layout, wide=True, note=note)

    def _build_attention_figure(self) -> Figure:
        attention = self.attention
        window_length = len(attention)
        traces = [
            {"name": name, "x": attention.index, "y": weights, "mode": "lines+markers"}
            for name, weights in attention.items()
        ]
        layout = {
            "xaxis": {
                "title": {"text": "days before the window's end"},
                "range": [window_length - 0.5, -0.5],
                "dtick": 1,
            },
            "yaxis": {"rangemode": "tozero"},
        }
        note = f"The mean over the test examples and seeds. Uniform attention is 1/{window_length} per day."
        return Figure("Attention weight of each day in the window", traces, layout, wide=True, note=note)


def _format_ranges(lows: pd.Series[float], highs: pd.Series[float], format_spec: str = ".3f") -> list[str]:
    return [f"{low:{format_spec}} to {high:{format_spec}}" for low, high in zip(lows, highs, strict=True)]
