"""Metrics of a model's predictions, by date and over a sample."""

import math
from typing import TYPE_CHECKING

import numpy as np

from factorzoo._utils.arrays import Dates, Floats, date_index
from factorzoo.protocols.model import Floats32
from factorzoo.stats import summarize_ic
from factorzoo.store.models import Label
from factorzoo.training.labels import labels_from

if TYPE_CHECKING:
    import pandas as pd


def compute_daily_metrics(dates: Dates, predictions: Floats32, returns: Floats, label: Label) -> pd.DataFrame:
    """Return the rank IC by date, from `predictions` and `returns`, both date x stock.

    For the label ``up``, also count the examples, the correct predictions and the examples that rose.
    """
    import pandas as pd

    from factorzoo.cross_section import rank_ic

    columns = {"rank_ic": rank_ic(predictions.astype(np.float64), returns)}
    if label == "up":
        labels = labels_from(returns, label)
        columns |= {
            "example_count": (~np.isnan(labels)).sum(axis=1),
            "correct_count": ((predictions >= 0.5) == labels).sum(axis=1),
            "up_count": (labels == 1).sum(axis=1),
        }
    return pd.DataFrame(columns, date_index(dates))


def summarize_daily_metrics(daily_metrics: pd.DataFrame) -> dict[str, float]:
    """Reduce the output of `compute_daily_metrics` to one row of the report's summary."""
    ic = summarize_ic(daily_metrics["rank_ic"].to_numpy())
    summary = {"days": ic.day_count, "rank_ic": ic.mean, "rank_icir": ic.ir, "positive days": ic.win_rate}
    if "example_count" in daily_metrics:
        example_count = daily_metrics["example_count"].sum() or math.nan
        up_fraction = daily_metrics["up_count"].sum() / example_count
        summary["accuracy"] = daily_metrics["correct_count"].sum() / example_count
        summary["majority class"] = max(up_fraction, 1 - up_fraction)
    return summary
