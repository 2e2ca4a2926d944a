"""Gradient-boosted trees, with early stopping on the validation examples.

Both libraries' file functions fail on some Chinese paths on Windows, so Python reads and writes the files.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

import factorzoo as fz
from factorzoo.training import Dataset, Fit, report_share

_LIGHTGBM_FILE = "lightgbm.txt"
_XGBOOST_FILE = "xgboost.json"
_BIN_COUNT = 63  # coarse bins lose little information on ranks, and the histograms fit in the CPU cache
_MIN_LEAF_SIZE = 20


@dataclass
class _BoostedTrees:
    rounds: PositiveInt = 500
    patience: PositiveInt | None = 50
    learning_rate: PositiveFloat = 0.05
    leaf_share: Annotated[float, Field(ge=0, lt=0.5)] = 0.002
    feature_share: Annotated[float, Field(gt=0, le=1)] = 0.7

    def _compute_min_leaf_size(self, train: Dataset) -> int:
        return max(int(self.leaf_share * len(train)), _MIN_LEAF_SIZE)


@dataclass
class Lightgbm(_BoostedTrees):
    """LightGBM on each day's features: the best model in Kaiyuan Securities' report.

    It minimizes squared error with at most `rounds` trees of `leaves` leaves, and stops after `patience`
    rounds without a lower validation loss (null: never). A leaf holds at least the fraction `leaf_share` of
    the examples, and a tree uses the fraction `feature_share` of the features. None of these settings is
    from the report. Importance is total gain.
    """

    leaves: Annotated[int, Field(ge=2, le=4096)] = 31

    def fit(self, train: Dataset, valid: Dataset, seed: int, /) -> Fit:
        import lightgbm

        params = {
            "objective": "l2",
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self._compute_min_leaf_size(train),
            "feature_fraction": self.feature_share,
            "feature_pre_filter": False,
            "max_bin": _BIN_COUNT,
            "seed": seed,
            "deterministic": True,
            "force_row_wise": True,
            "verbosity": -1,
        }
        # `construct` bins a table immediately, which frees it before the next one is gathered.
        train_set = lightgbm.Dataset(train.table(), train.labels, params=params).construct()
        valid_set = lightgbm.Dataset(valid.table(), valid.labels, train_set, params=params).construct()
        losses: dict[str, dict[str, list[Any]]] = {}
        callbacks: list[Callable[..., None]] = [lightgbm.record_evaluation(losses)]
        if self.patience:
            callbacks.append(lightgbm.early_stopping(self.patience, verbose=False))
        callbacks.append(lambda state: report_share(state.iteration / self.rounds))
        self._booster = lightgbm.train(
            params,
            train_set,
            self.rounds,
            valid_sets=[train_set, valid_set],
            valid_names=["train", "valid"],
            callbacks=callbacks,
        )
        gains = self._booster.feature_importance("gain").tolist()
        return Fit(losses["train"]["l2"], losses["valid"]["l2"], gains)

    def predict(self, data: Dataset, /) -> fz.Floats:
        return np.asarray(self._booster.predict(data.table()))

    def save(self, directory: Path, /) -> None:
        (directory / _LIGHTGBM_FILE).write_bytes(self._booster.model_to_string().encode("utf-8"))

    def load(self, directory: Path, /) -> None:
        import lightgbm

        self._booster = lightgbm.Booster(model_str=(directory / _LIGHTGBM_FILE).read_text(encoding="utf-8"))


@dataclass
class Xgboost(_BoostedTrees):
    """XGBoost on each day's features. Kaiyuan Securities' report used depth 5, and found it overfitted.

    The other settings are those of `lightgbm`, and are not from the report. Importance is total gain.
    """

    depth: Annotated[int, Field(ge=1, le=16)] = 5

    requires: ClassVar[Mapping[str, str]] = {"xgboost": 'pip install ".[xgboost]"'}

    def fit(self, train: Dataset, valid: Dataset, seed: int, /) -> Fit:
        import xgboost

        rounds = self.rounds

        class ProgressCallback(xgboost.callback.TrainingCallback):
            def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
                report_share(epoch / rounds)
                return False  # True would stop the training

        params = {
            "objective": "reg:squarederror",
            "tree_method": "hist",
            "eta": self.learning_rate,
            "max_depth": self.depth,
            "min_child_weight": self._compute_min_leaf_size(train),
            "colsample_bytree": self.feature_share,
            "max_bin": _BIN_COUNT,
            "seed": seed,
        }
        train_set = xgboost.QuantileDMatrix(train.table(), train.labels, max_bin=_BIN_COUNT)
        valid_set = xgboost.QuantileDMatrix(valid.table(), valid.labels, ref=train_set, max_bin=_BIN_COUNT)
        losses: dict[str, Any] = {}
        booster = xgboost.train(
            params,
            train_set,
            rounds,
            evals=[(train_set, "train"), (valid_set, "valid")],
            evals_result=losses,
            early_stopping_rounds=self.patience,
            verbose_eval=False,
            callbacks=[ProgressCallback()],
        )
        self._booster = booster[: booster.best_iteration + 1] if self.patience else booster
        gains: dict[str, Any] = self._booster.get_score(importance_type="total_gain")
        return Fit(
            np.square(losses["train"]["rmse"]).tolist(),
            np.square(losses["valid"]["rmse"]).tolist(),
            [gains.get(f"f{feature_index}", 0.0) for feature_index in range(len(train.features))],
        )

    def predict(self, data: Dataset, /) -> fz.Floats:
        return np.asarray(self._booster.inplace_predict(data.table()), dtype=np.float64)

    def save(self, directory: Path, /) -> None:
        (directory / _XGBOOST_FILE).write_bytes(self._booster.save_raw("json"))

    def load(self, directory: Path, /) -> None:
        import xgboost

        self._booster = xgboost.Booster(model_file=bytearray((directory / _XGBOOST_FILE).read_bytes()))
