import json
from pathlib import Path

import numpy as np

import factorzoo as fz


class IcWeighted:
    """The sum of the features, each weighted by its covariance with the label in training (IC 加权)."""

    def fit(self, train: fz.Dataset, valid: fz.Dataset, seed: int, /) -> fz.Fit:
        self.weights = (train.labels - train.labels.mean()).astype(float) @ train.table() / len(train)
        return fz.Fit(importance=np.abs(self.weights).tolist())

    def predict(self, data: fz.Dataset, /):
        return data.table() @ self.weights

    def save(self, directory: Path, /) -> None:
        (directory / "weights.json").write_text(json.dumps(self.weights.tolist()), encoding="utf-8")

    def load(self, directory: Path, /) -> None:
        self.weights = np.array(json.loads((directory / "weights.json").read_text(encoding="utf-8")))
