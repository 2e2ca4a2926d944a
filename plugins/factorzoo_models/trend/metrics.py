"""Accuracy, the F-measure, and bootstrap confidence intervals."""

from collections.abc import Sequence

import numpy as np

import factorzoo as fz
from factorzoo.training import Floats32

_RESAMPLE_COUNT = 2000


def compute_f_measure(is_up: fz.Bools, is_predicted_up: fz.Bools) -> float:
    """Return the harmonic mean of precision and recall, each averaged over the classes by their frequency."""
    precision = recall = 0.0
    for actual, predicted in ((is_up, is_predicted_up), (~is_up, ~is_predicted_up)):
        true_positive_count = (actual & predicted).sum()
        precision += actual.mean() * true_positive_count / max(int(predicted.sum()), 1)
        recall += true_positive_count / len(is_up)
    return float(2 * precision * recall / (precision + recall)) if recall else 0.0


def compute_bootstrap_interval(daily_sums: fz.Floats, daily_counts: fz.Floats) -> tuple[float, float]:
    """Return a 95% confidence interval for ``daily_sums.sum() / daily_counts.sum()``.

    It resamples whole days, since the stocks of one day are correlated.
    """
    day_count = len(daily_sums)
    days = np.random.default_rng(0).integers(day_count, size=(_RESAMPLE_COUNT, day_count))
    low, high = np.quantile(daily_sums[days].sum(axis=1) / daily_counts[days].sum(axis=1), [0.025, 0.975])
    return float(low), float(high)


def compute_metrics(labels: fz.Floats, probabilities: Sequence[Floats32]) -> dict[str, float]:
    """Return one row of the summary, from `labels` and each seed's `probabilities` of up, all day x stock."""
    has_label = ~np.isnan(labels)
    is_up = labels[has_label] == 1
    example_counts = has_label.sum(axis=1).astype(float)
    is_predicted_up = np.array(probabilities) >= 0.5  # seed x day x stock
    correct_counts = (is_predicted_up == labels).sum(axis=2)  # seed x day
    majority_class = 1 if is_up.mean() >= 0.5 else 0
    majority_counts = (labels == majority_class).sum(axis=1)
    accuracies = correct_counts.sum(axis=1) / example_counts.sum()
    mean_correct_counts = correct_counts.mean(axis=0)
    low, high = compute_bootstrap_interval(mean_correct_counts, example_counts)
    gain_low, gain_high = compute_bootstrap_interval(mean_correct_counts - majority_counts, example_counts)
    f_measures = [compute_f_measure(is_up, predictions[has_label]) for predictions in is_predicted_up]
    return {
        "accuracy": accuracies.mean(),
        "f": float(np.mean(f_measures)),
        "majority": majority_counts.sum() / example_counts.sum(),
        "worst_seed": accuracies.min(),
        "best_seed": accuracies.max(),
        "low": low,
        "high": high,
        "gain_low": gain_low,
        "gain_high": gain_high,
        "called_up": is_predicted_up[:, has_label].mean(),
    }
