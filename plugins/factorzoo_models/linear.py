"""Models that are linear in their inputs: the two baselines, and the SVM."""

import json
import logging
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt

import factorzoo as fz
from factorzoo.training import Dataset, Fit

log = logging.getLogger("factorzoo")

_WEIGHTS_FILE = "weights.json"
_CHUNK_SIZE = 20_000  # examples converted to float64 at a time
_MIN_VARIANCE = 1e-12  # a feature with less is constant


class _LinearModel:
    weights: fz.Floats
    intercept: float = 0.0

    def predict(self, data: Dataset, /) -> fz.Floats:
        return np.asarray(np.einsum("ef,f->e", data.table(), self.weights) + self.intercept)

    def save(self, directory: Path, /) -> None:
        stored = {"weights": self.weights.tolist(), "intercept": self.intercept}
        (directory / _WEIGHTS_FILE).write_text(json.dumps(stored), encoding="utf-8")

    def load(self, directory: Path, /) -> None:
        stored = json.loads((directory / _WEIGHTS_FILE).read_text(encoding="utf-8"))
        self.weights = np.array(stored["weights"])
        self.intercept = stored["intercept"]


class EqualWeight(_LinearModel):
    """The mean of the scaled features (等权), each multiplied by its declared direction.

    It fits nothing. A feature without a declared direction gets the direction 1: high values are long.
    """

    def fit(self, train: Dataset, valid: Dataset, seed: int, /) -> Fit:
        self.weights = np.array([direction or 1 for direction in train.directions]) / len(train.features)
        return Fit(importance=np.abs(self.weights).tolist())


@dataclass
class Ridge(_LinearModel):
    """Ridge regression (岭回归): the linear baseline.

    It minimizes the mean squared error plus `penalty` times the sum of the squared weights of the
    standardized features, so the effect of `penalty` does not depend on the number of examples.
    """

    penalty: PositiveFloat = 0.1

    def fit(self, train: Dataset, valid: Dataset, seed: int, /) -> Fit:
        means, covariance = _compute_moments(train)
        feature_means, label_mean = means[:-1], means[-1]
        feature_covariance, label_covariances = covariance[:-1, :-1], covariance[:-1, -1]
        variances = np.maximum(feature_covariance.diagonal(), 0)
        # A constant feature gets a penalty of 1, which keeps the system regular and its weight at 0.
        penalties = np.where(variances > _MIN_VARIANCE, self.penalty * variances, 1.0)
        self.weights = np.linalg.solve(feature_covariance + np.diag(penalties), label_covariances)
        self.intercept = float(label_mean - feature_means @ self.weights)
        return Fit(importance=(np.abs(self.weights) * np.sqrt(variances)).tolist())


def _compute_moments(data: Dataset) -> tuple[fz.Floats, fz.Floats]:
    """Return the means and the covariance matrix of the features, with the label as the last variable."""
    column_count = len(data.features) + 2  # the label, and a column of ones whose products are the sums
    products = np.zeros((column_count, column_count))
    for start in range(0, len(data), _CHUNK_SIZE):
        examples = slice(start, start + _CHUNK_SIZE)
        labels = data.labels[examples]
        columns = np.column_stack([data.table(examples), labels, np.ones(len(labels))])
        products += columns.T @ columns
    means = products[-1, :-1] / len(data)
    return means, products[:-1, :-1] / len(data) - np.outer(means, means)


@dataclass
class Svm(_LinearModel):
    """Lin and Kang's SVM (支持向量机): up or down from a window, with a polynomial kernel of degree 1.

    That kernel is gamma x.y, so this is the linear SVM with the penalty `c` x gamma, which liblinear
    solves in linear time. Gamma is scikit-learn's default, 1 / (input count x input variance). The solver
    holds all windows in memory, so it takes a seeded sample of them if they have more than `max_values`
    numbers. The output is the logistic function of the margin: above 0.5 means up.
    """

    history: Annotated[int, Field(ge=1, le=1000)] = 20
    c: PositiveFloat = 1.0
    max_values: PositiveInt = 40_000_000

    classifier: ClassVar[bool] = True

    def fit(self, train: Dataset, valid: Dataset, seed: int, /) -> Fit:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC

        sample_size = max(self.max_values // (train.history * len(train.features)), 2)
        examples = np.sort(np.random.default_rng(seed).permutation(len(train))[:sample_size])
        inputs = train.windows(examples).reshape(len(examples), -1).astype(np.float64)
        gamma = 1 / (inputs.shape[1] * (float(inputs.var()) or 1.0))
        # liblinear penalizes the intercept and the kernel SVM does not. On centred inputs the intercept
        # is small, and a large `intercept_scaling` makes its penalty negligible.
        input_means = inputs.mean(axis=0)
        inputs -= input_means
        solver = LinearSVC(
            C=self.c * gamma,
            loss="hinge",
            intercept_scaling=2 / np.sqrt(gamma),
            tol=1e-2,
            max_iter=20_000,
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            solver.fit(inputs, train.labels[examples])
        if solver.n_iter_ >= solver.max_iter:
            log.warning(
                "The SVM did not converge in %d iterations with `c` = %g. A lower `c` converges sooner.",
                solver.max_iter,
                self.c,
            )
        self.weights = solver.coef_.reshape(train.history, -1)
        self.intercept = float(solver.intercept_[0] - input_means @ solver.coef_[0])
        return Fit(importance=np.abs(self.weights).sum(axis=0).tolist())

    def predict(self, data: Dataset, /) -> fz.Floats:
        return sigmoid(np.einsum("ehf,hf->e", data.windows(), self.weights) + self.intercept)


def sigmoid[Float: np.floating](values: NDArray[Float]) -> NDArray[Float]:
    """Return the logistic function of `values`, in a form that cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2), dtype=values.dtype)
