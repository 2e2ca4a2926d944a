"""Compute a trained model's values as a factor.

Scoring always recomputes the features. It reuses the cached predictions of the days whose features are
unchanged, and predicts the other days.
"""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from factorzoo._utils.arrays import Bools, Dates, Floats, Ints, between
from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.progress import progress
from factorzoo.protocols.bar_inputs import Bars
from factorzoo.protocols.model import Floats32, Model
from factorzoo.registry import Catalogue, Item
from factorzoo.store.models import DEFINITIONS_FILE, PREDICTIONS_FILE, ModelMetadata, get_fit_paths
from factorzoo.training.datasets import Features, get_window_start
from factorzoo.training.feature_definitions import check_definitions
from factorzoo.training.features import RawFeatures
from factorzoo.training.model_factory import create_model, get_history_length
from factorzoo.training.prediction_cache import PredictionCache
from factorzoo.training.scaler import Scaler

log = logging.getLogger("factorzoo")

_DAYS_PER_CHUNK = 60  # bounds the size of the copy that `Scaler.apply` makes


def compute_model_factor(
    metadata: ModelMetadata, training_directory: Path, catalogue: Catalogue, bars: Bars
) -> Floats:
    """Return the predictions on the market's axes; NaN up to the end of the first training period."""
    market = bars.market
    scorer = Scorer(metadata, training_directory, _find_model_item(catalogue, metadata))
    start_row = scorer.find_first_input_row(market.dates)
    arrays = bars.stream_factors(metadata.features, comparable=True)
    raw = RawFeatures(metadata.features, arrays, market, start_row)
    check_definitions(training_directory / DEFINITIONS_FILE, catalogue, raw)
    if description := raw.describe_first_infinite_value():
        log.warning("%s The model %s treats infinite values as missing.", description, scorer.name)

    first_row = scorer.find_first_scored_row(raw.dates)
    cache = scorer.open_cache(raw)
    values = np.full(market.shape, np.nan)
    out_of_sample = values[start_row + first_row :]
    stale_rows = first_row + np.flatnonzero(~cache.read_into(out_of_sample))
    if len(stale_rows):
        scaled = raw.scale_in_place(metadata.scale, get_window_start(stale_rows[0], metadata.history))
        values[start_row + stale_rows] = scorer.predict_rows(raw, scaled, stale_rows)
        if training_directory.is_dir():  # another process may have retrained or removed the model
            with suppress(OSError):  # a read-only workspace can still be scored
                cache.write(out_of_sample)
    return values


@dataclass(frozen=True, eq=False)
class Scorer:
    """Predicts with the fits that are saved in `training_directory`. Training and `compute` both use it."""

    metadata: ModelMetadata
    training_directory: Path
    item: Item[Model]

    @property
    def name(self) -> str:
        """The name of the model's factor."""
        return self.training_directory.parent.name

    def find_first_scored_row(self, dates: Dates) -> int:
        """Return the index of the first out-of-sample date."""
        return int(between(dates, end=self.metadata.train_ends[0]).stop)

    def find_first_input_row(self, dates: Dates) -> int:
        """Return the first row whose features scoring loads: `history` rows before the first scored row."""
        return max(self.find_first_scored_row(dates) - self.metadata.history, 0)

    def open_cache(self, raw: RawFeatures) -> PredictionCache:
        """Return the cache of the out-of-sample days of `raw`. Call it before `raw` is scaled."""
        return PredictionCache.from_features(
            self.training_directory / PREDICTIONS_FILE,
            raw,
            self.find_first_scored_row(raw.dates),
            self.metadata.history,
            self.item.method.fingerprint(),
        )

    def predict_rows(self, raw: RawFeatures, scaled: Floats32, rows: Ints) -> Floats32:
        """Return predictions, row x stock, for the ascending `rows`, each from the last fit before it."""
        train_ends = np.array(self.metadata.train_ends, "datetime64[D]")
        fit_indices = np.searchsorted(train_ends, raw.dates[rows]) - 1
        predictions = np.empty((len(rows), len(raw.assets)), np.float32)
        is_feature_missing = np.zeros(raw.is_present.shape, bool)
        with progress("Predicting", len(rows)) as advance:
            for fit_index in np.unique(fit_indices).tolist():
                model, scaler = self._load_fit(fit_index)
                indices = np.flatnonzero(fit_indices == fit_index)
                fit_rows = rows[indices]
                is_feature_missing[fit_rows] = ~raw.is_present[fit_rows] & (scaler.gain != 0)
                chunk_starts = np.flatnonzero(np.diff(fit_rows // _DAYS_PER_CHUNK)) + 1
                for chunk in np.split(indices, chunk_starts):
                    predictions[chunk] = self._predict_chunk(model, scaler, raw, scaled, rows[chunk])
                    advance(len(chunk))
        self._warn_of_missing_features(raw, is_feature_missing)
        return predictions

    def _load_fit(self, fit_index: int) -> tuple[Model, Scaler]:
        paths = get_fit_paths(self.training_directory, fit_index)
        model = create_model(self.item, self.metadata.params)
        scaler = Scaler.load(paths.scaler_file)
        if get_history_length(model) != self.metadata.history:
            raise FactorzooError(
                f"it was trained on {self.metadata.history} days of history, but its model's `history` is "
                f"now {get_history_length(model)}. Retrain it with `factorzoo train`."
            )
        model.load(paths.model_directory)
        return model, scaler

    def _predict_chunk(
        self, model: Model, scaler: Scaler, raw: RawFeatures, scaled: Floats32, rows: Ints
    ) -> Floats32:
        input_rows = slice(get_window_start(rows[0], self.metadata.history), rows[-1] + 1)
        features = Features(scaler.apply(scaled[input_rows]), raw.names, tuple(self.metadata.directions))
        return features.predict(model, raw.is_scorable[input_rows], rows - input_rows.start)

    def _warn_of_missing_features(self, raw: RawFeatures, is_feature_missing: Bools) -> None:
        """Log the scored days on which no stock has a feature that the fit uses."""
        days, features = np.nonzero(is_feature_missing & raw.is_scorable.any(axis=1, keepdims=True))
        if len(days):
            log.warning(
                "The model %s scored %d days without a feature that it was trained on, such as %s on %s. "
                "Import that feature's data, and they are scored again.",
                self.name,
                len(np.unique(days)),
                raw.names[features[-1]],
                raw.dates[days[-1]],
            )


def _find_model_item(catalogue: Catalogue, metadata: ModelMetadata) -> Item[Model]:
    """Return the trained method without any entry's parameters, so that only the stored ones apply."""
    for item in catalogue.items["models"].values():
        if item.method.name == metadata.method_name:
            return Item(metadata.entry_name, item.origin, item.method, item.instance)
    raise FactorzooError(
        f"its model, {metadata.method_name!r}, is not in the catalogue. Install its plugin, or pass --plugin."
    )
