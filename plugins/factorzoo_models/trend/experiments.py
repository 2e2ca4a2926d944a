"""Run the paper's two experiments, and the ensemble, on one sample."""

from dataclasses import dataclass, field
from typing import NamedTuple

import factorzoo as fz
from factorzoo.training import Features, Floats32, TorchModel, create_model, track_fit_progress
from factorzoo_models.recurrent import LstmClassifier
from factorzoo_models.trend.ensemble import build_ensemble_features, create_ensemble_members, fit_and_predict
from factorzoo_models.trend.paper_inputs import BASIC, WITH_INDICATORS, WITH_RULES, build_paper_features
from factorzoo_models.trend.sample import Sample


class Experiment(NamedTuple):
    """One model on one input set."""

    model: str
    inputs: str


ENSEMBLE = Experiment("ensemble (ours)", "stationary")
PAPER_METRICS = {
    Experiment("attention_lstm", BASIC): (0.523, 0.527),
    Experiment("attention_lstm", WITH_INDICATORS): (0.536, 0.534),
    Experiment("attention_lstm", WITH_RULES): (0.548, 0.542),
    Experiment("lstm_classifier", WITH_RULES): (0.529, 0.531),
    Experiment("svm", WITH_RULES): (0.503, 0.504),
}
"""The accuracy and the F-measure that the paper reports."""

# The relative duration of one fit, for the progress bar.
_NETWORK_FIT_COST = 1.0
_OTHER_FIT_COST = 0.15


@dataclass
class ExperimentResult:
    """The outputs of one experiment, with one list entry per seed."""

    probabilities: list[Floats32] = field(default_factory=list)
    """The probability of up, test day x stock."""
    attention_weights: list[Floats32] = field(default_factory=list)
    """The mean weight of each day in the window, oldest first. Empty for a model without attention."""


def run_experiments(
    sample: Sample, seed_count: int, epochs: int | None, paper_table: bool
) -> dict[Experiment, ExperimentResult]:
    """Train and test each experiment with the seeds from 0 to `seed_count` - 1.

    `epochs` overrides the registry's value for the networks.
    """
    items = {name: sample.engine.catalogue.get_model(name) for name, _ in PAPER_METRICS}
    networks = {name for name, item in items.items() if isinstance(create_model(item), TorchModel)}
    results = {experiment: ExperimentResult() for experiment in (*PAPER_METRICS, ENSEMBLE)}
    costs = {
        experiment: _NETWORK_FIT_COST if experiment.model in networks else _OTHER_FIT_COST
        for experiment in results
    }
    with fz.progress("Training the trend models", seed_count * sum(costs.values())) as advance:
        for experiment in PAPER_METRICS:
            features = build_paper_features(sample, experiment.inputs, paper_table)
            params = {"epochs": epochs} if epochs and experiment.model in networks else {}
            for seed in range(seed_count):
                model = create_model(items[experiment.model], params)
                with track_fit_progress(advance, costs[experiment]):
                    features.fit(model, sample.labels, sample.split, seed)
                _append_test_outputs(results[experiment], model, features, sample)
        features = build_ensemble_features(sample)
        for seed in range(seed_count):
            with track_fit_progress(advance, costs[ENSEMBLE]):
                probabilities = fit_and_predict(sample, features, create_ensemble_members(), seed)
            results[ENSEMBLE].probabilities.append(probabilities)
    return results


def _append_test_outputs(
    result: ExperimentResult, model: fz.Model, features: Features, sample: Sample
) -> None:
    result.probabilities.append(features.predict(model, sample.has_label, sample.test_rows))
    if isinstance(model, LstmClassifier) and model.attention:
        test_data = features.build_dataset(sample.labels, sample.test_rows, model.history)
        result.attention_weights.append(model.compute_mean_attention(test_data))
