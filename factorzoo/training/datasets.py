"""Build a model's datasets. Each one ends on the last day that the model may use."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from factorzoo._utils.arrays import Bools, Floats, Ints
from factorzoo._utils.errors import FactorzooError
from factorzoo.protocols.model import Dataset, Fit, Floats32, Model
from factorzoo.training.model_factory import get_history_length
from factorzoo.training.splits import Split


@dataclass(frozen=True, eq=False)
class Features:
    """Scaled values, day x stock x feature, with each feature's name and declared direction."""

    values: Floats32
    names: tuple[str, ...]
    directions: tuple[int, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.ascontiguousarray(self.values, dtype=np.float32))

    def build_dataset(self, labels: Floats, rows: Ints, history: int = 1) -> Dataset:
        """Return the stock-days of the ascending `rows` whose entry in `labels`, day x stock, is not NaN."""
        row_labels = labels[rows]
        has_label = ~np.isnan(row_labels)
        row_indices, stocks = np.nonzero(has_label)
        return Dataset(
            values=self.values[: rows[-1] + 1],
            days=rows[row_indices],
            stocks=stocks,
            labels=row_labels[has_label].astype(np.float32),
            features=self.names,
            directions=self.directions,
            history=history,
        )

    def fit(self, model: Model, labels: Floats, split: Split, seed: int) -> Fit:
        """Train `model` on one `split`, and return its diagnostics."""
        history = get_history_length(model)
        train = self.build_dataset(labels, split.train, history)
        valid = self.build_dataset(labels, split.valid, history)
        diagnostics = model.fit(train, valid, seed)
        return diagnostics if isinstance(diagnostics, Fit) else Fit()

    def predict(self, model: Model, mask: Bools, rows: Iterable[int]) -> Floats32:
        """Return predictions, row x stock, for `rows`. They are NaN where `mask`, day x stock, is False.

        The model receives one day at a time, with only that day's window. So it cannot look ahead, and a
        day's predictions do not depend on which other days are scored with it.
        """
        rows = list(rows)
        history = get_history_length(model)
        predictions = np.full((len(rows), mask.shape[1]), np.nan, np.float32)
        for index, row in enumerate(rows):
            stocks = np.flatnonzero(mask[row])
            if len(stocks):
                dataset = self._build_day_dataset(row, stocks, history)
                predictions[index, stocks] = _predict_and_validate(model, dataset)
        return predictions

    def _build_day_dataset(self, row: int, stocks: Ints, history: int) -> Dataset:
        window = self.values[get_window_start(row, history) : row + 1]
        return Dataset(
            values=window,
            days=np.full(len(stocks), len(window) - 1),
            stocks=stocks,
            labels=np.full(len(stocks), np.nan, np.float32),
            features=self.names,
            directions=self.directions,
            history=history,
        )


def get_window_start(row: int, history: int) -> int:
    """Return the first row of the window of `history` days that ends on `row`."""
    return max(row + 1 - history, 0)


def _predict_and_validate(model: Model, data: Dataset) -> Floats32:
    predictions = np.asarray(model.predict(data), dtype=np.float32).reshape(-1)
    finite_count = np.count_nonzero(np.isfinite(predictions))
    if not len(data) == len(predictions) == finite_count:
        raise FactorzooError(
            f"{type(model).__name__}.predict must return one finite number per example. For {len(data)} "
            f"examples it returned {len(predictions)}, of which {finite_count} are finite."
        )
    return predictions
