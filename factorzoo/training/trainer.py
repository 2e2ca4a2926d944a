"""``train``: fit a model on some factors, and store its out-of-sample predictions as a new factor.

1. Compute the features, and scale them across each day's stocks.
2. Label the tradable stock-days. This is the only step that reads a later day.
3. For each split, fit on its purged training days, stop early on its validation days, and save the fit.
4. Load the saved fits and score the days after each, with the code that `compute` uses.
5. Commit the fits, their predictions and the report atomically.
"""

import datetime as dt
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from factorzoo._utils.arrays import Dates, Floats, Ints, between
from factorzoo._utils.errors import FactorzooError, MissingDataError
from factorzoo._utils.option_parsing import Day, parse_day
from factorzoo._utils.progress import progress
from factorzoo.engine import Engine
from factorzoo.market import Trading
from factorzoo.protocols.model import Floats32, Model
from factorzoo.store.models import (
    DEFINITIONS_FILE,
    REPORT_FILE,
    Label,
    ModelMetadata,
    Scale,
    get_fit_paths,
    stage_model,
)
from factorzoo.training.datasets import Features
from factorzoo.training.feature_definitions import save_definitions
from factorzoo.training.features import RawFeatures
from factorzoo.training.fit_progress import track_fit_progress
from factorzoo.training.labels import labels_from, tradable_returns
from factorzoo.training.metrics import compute_daily_metrics
from factorzoo.training.model_factory import create_model, get_history_length, is_classifier
from factorzoo.training.report import FitResult, TrainingReport
from factorzoo.training.scaler import Scaler
from factorzoo.training.scoring import Scorer
from factorzoo.training.splits import Split, split_at, walk_forward
from factorzoo.training.validation import (
    TaskOptions,
    resolve_params,
    resolve_task_options,
    validate_integer,
    validate_name_and_features,
)

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("factorzoo")

_MAX_SEED = 2**31 - 1
_MAX_REFIT_MONTHS = 1200
_MAX_IN_SAMPLE_DAYS = 120  # predicting every in-sample day could take longer than the fit


@dataclass(frozen=True, eq=False)
class _TrainingData:
    """The features, and the day x stock returns and labels, on the market's axes."""

    raw: RawFeatures
    returns: Floats
    labels: Floats
    labelled_rows: Ints
    """The rows that have at least one label."""


def train_model(
    engine: Engine,
    model: str,
    *,
    name: str,
    features: Sequence[str],
    train_end: Day | None = None,
    universe: str = "all",
    horizon: int | None = None,
    seed: int = 0,
    label: Label | None = None,
    scale: Scale | None = None,
    refit: int = 6,
    params: Mapping[str, Any] | None = None,
) -> TrainingReport:
    """Fit the catalogue's `model`, and store it as the factor `name`, replacing a model of that name.

    With `train_end` there is one fit; without it, one every `refit` months. The model learns from the
    stocks of `universe`, and scores all. `horizon`, `label` and `scale` default to 20, ``rank`` and
    ``rank``; for a classifier, to 1, ``up`` and ``minmax``. `params` override the model's registry entry.
    """
    catalogue = engine.catalogue
    item = catalogue.get_model(model)
    end_date = parse_day(train_end)
    features = list(dict.fromkeys(features))
    params = resolve_params(item, params or {})
    validate_name_and_features(catalogue, name, features)
    prototype = create_model(item, params)
    task = resolve_task_options(model, horizon, label, scale, classifier=is_classifier(prototype))
    seed = validate_integer("seed", seed, 0, _MAX_SEED)
    refit = validate_integer("refit", refit, 1, _MAX_REFIT_MONTHS)
    if engine.workspace is None:
        raise FactorzooError("A trained model is stored in a workspace, but `engine` has none.")
    _validate_train_end(end_date, engine.market.dates)

    data = _load_training_data(engine, features, universe, task)
    splits = _create_splits(data, end_date, task.horizon, refit)
    with stage_model(engine.workspace, name) as staged:
        metadata = ModelMetadata(
            training_id=staged.training_id,
            entry_name=model,
            method_name=item.method.name,
            params=params,
            features=features,
            directions=[catalogue.get_factor(feature).direction or 0 for feature in features],
            history=get_history_length(prototype),
            universe=universe,
            horizon=task.horizon,
            label=task.label,
            scale=task.scale,
            seed=seed,
            train_start=data.raw.dates[data.labelled_rows[0]].item(),
            train_ends=[split.end for split in splits],
        )
        report = _write_training(engine, Scorer(metadata, staged.directory, item), data, splits)
        staged.commit(metadata)
    return report


def _validate_train_end(train_end: dt.date | None, dates: Dates) -> None:
    if train_end and not dates[0] <= np.datetime64(train_end) <= dates[-1]:
        raise FactorzooError(
            f"--train-end must be within the dates of the bars, {dates[0]} to {dates[-1]}; got {train_end}."
        )


def _load_training_data(
    engine: Engine, features: Sequence[str], universe: str, task: TaskOptions
) -> _TrainingData:
    members = engine.members(universe)
    raw = RawFeatures(features, engine.arrays(features, comparable=True), engine.market)
    if description := raw.describe_first_infinite_value():
        raise FactorzooError(f"{description} Make the factor return NaN there, or train without it.")
    with progress("Computing labels"):
        mask = members & raw.is_scorable
        returns = tradable_returns(Trading(engine.market, until_break=True), task.horizon, mask)
        labels = labels_from(returns, task.label)
    labelled_rows = np.flatnonzero(~np.isnan(labels).all(axis=1))
    if not len(labelled_rows):
        raise _build_no_examples_error(raw, universe, task.horizon)
    return _TrainingData(raw, returns, labels, labelled_rows)


def _build_no_examples_error(raw: RawFeatures, universe: str, horizon: int) -> MissingDataError:
    sentences = [
        f"There are no training examples: no stock of {universe!r} has at least half of the features and a "
        f"tradable {horizon}-day return."
    ]
    if absent_features := raw.find_absent_features():
        sentences.append(f"These features have no values: {', '.join(absent_features)}.")
    sentences.append("`factorzoo status` shows what the workspace covers.")
    return MissingDataError(" ".join(sentences))


def _create_splits(data: _TrainingData, train_end: dt.date | None, horizon: int, refit: int) -> list[Split]:
    if train_end:
        splits = [split_at(data.raw.dates, data.labelled_rows, train_end, horizon)]
    else:
        splits = walk_forward(data.raw.dates, data.labelled_rows, horizon, refit)
    if absent_features := data.raw.find_absent_features(splits[-1].train):
        log.warning(
            "The model ignores features with no value in the training period: %s.", ", ".join(absent_features)
        )
    return splits


def _write_training(
    engine: Engine, scorer: Scorer, data: _TrainingData, splits: Sequence[Split]
) -> TrainingReport:
    """Write the feature definitions, the fits, the predictions and the report into the staging directory."""
    raw, metadata, directory = data.raw, scorer.metadata, scorer.training_directory
    # The definitions and the cache keys need the unscaled values, which scaling overwrites.
    first_input_row = scorer.find_first_input_row(raw.dates)
    save_definitions(directory / DEFINITIONS_FILE, engine.catalogue, raw, first_input_row)
    with progress("Hashing features"):
        cache = scorer.open_cache(raw)
    scaled = raw.scale_in_place(metadata.scale)

    fit_results = []
    with progress(f"Training {scorer.name}", sum(len(split.train) for split in splits)) as advance:
        for fit_index, split in enumerate(splits):
            with track_fit_progress(advance, len(split.train)):
                fit_results.append(_fit_and_save(scorer, fit_index, data, scaled, split))

    first_row = scorer.find_first_scored_row(raw.dates)
    predictions = scorer.predict_rows(raw, scaled, np.arange(first_row, len(raw.dates)))
    cache.write(predictions)
    metrics = compute_daily_metrics(cache.dates, predictions, data.returns[first_row:], metadata.label)
    report_path = directory / REPORT_FILE
    report = TrainingReport(scorer.name, metadata, fit_results, metrics, report_path, engine.simulated)
    report.page.save(report_path)
    return report


def _fit_and_save(
    scorer: Scorer, fit_index: int, data: _TrainingData, scaled: Floats32, split: Split
) -> FitResult:
    metadata, dates = scorer.metadata, data.raw.dates
    stop_row = between(dates, end=split.end).stop
    features = Features(scaled[:stop_row], data.raw.names, tuple(metadata.directions))
    scaler = _fit_scaler(metadata.scale, features, data, split.train)
    features = Features(scaler.apply(features.values), features.names, features.directions)
    model = create_model(scorer.item, metadata.params)
    diagnostics = features.fit(model, data.labels, split, metadata.seed)

    paths = get_fit_paths(scorer.training_directory, fit_index)
    paths.model_directory.mkdir(parents=True)
    model.save(paths.model_directory)
    scaler.save(paths.scaler_file)
    return FitResult(
        diagnostics=diagnostics,
        training_period=(dates[split.train[0]].item(), dates[split.train[-1]].item()),
        validation_period=(dates[split.valid[0]].item(), dates[split.valid[-1]].item()),
        example_count=int((~np.isnan(data.labels))[split.train].sum()),
        training_metrics=_compute_in_sample_metrics(model, features, data, split.train, metadata.label),
        validation_metrics=_compute_in_sample_metrics(model, features, data, split.valid, metadata.label),
    )


def _fit_scaler(scale: Scale, features: Features, data: _TrainingData, training_rows: Ints) -> Scaler:
    if scale == "minmax":
        table = features.build_dataset(data.labels, training_rows).table()
        return Scaler.from_range(np.fmin.reduce(table), np.fmax.reduce(table))
    return Scaler.from_mask(np.asarray(data.raw.is_present[training_rows].any(axis=0)))


def _compute_in_sample_metrics(
    model: Model, features: Features, data: _TrainingData, rows: Ints, label: Label
) -> pd.DataFrame:
    """Return the daily metrics on an evenly spaced sample of `rows`."""
    sampled_rows = rows[:: math.ceil(len(rows) / _MAX_IN_SAMPLE_DAYS)]
    predictions = features.predict(model, ~np.isnan(data.labels), sampled_rows)
    return compute_daily_metrics(data.raw.dates[sampled_rows], predictions, data.returns[sampled_rows], label)
