"""The `Model` protocol, and the examples that a model receives."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from factorzoo._utils.arrays import Ints
from factorzoo._utils.parallel import in_blocks

type Floats32 = NDArray[np.float32]
type ExampleIndex = slice | Ints
"""Selects some of a dataset's examples."""

_MIN_THREADED_COPY_SIZE = 2_000_000  # values; a smaller copy is faster on one thread


@dataclass(frozen=True, eq=False)
class Dataset:
    """Examples, each one stock on one day, sorted by day.

    They index `values`, which holds every stock-day, labelled or not. So the labels select the examples,
    and never affect the contents of a window.
    """

    values: Floats32
    """The scaled features, day x stock x feature. A missing value is 0. The array is shared: do not write."""
    days: Ints
    """Each example's row in `values`."""
    stocks: Ints
    """Each example's column in `values`."""
    labels: Floats32
    """Each example's label in `fit`; all NaN in `predict`."""
    features: tuple[str, ...]
    directions: tuple[int, ...]
    """Each feature's direction: 1 if high values are long, -1 if low values are, 0 if undeclared."""
    history: int = 1
    """The window length in days."""

    @classmethod
    def from_arrays(
        cls,
        values: ArrayLike,
        labels: ArrayLike | None = None,
        *,
        history: int = 1,
        features: Sequence[str] = (),
        directions: Sequence[int] = (),
    ) -> Dataset:
        """Build a dataset from scaled `values`, day x stock x feature, and `labels`, day x stock.

        Each stock-day with a finite label is an example. Without `labels`, every stock-day is.
        """
        feature_values = np.ascontiguousarray(values, dtype=np.float32)
        if labels is None:
            label_table = np.full(feature_values.shape[:2], np.nan, np.float32)
            is_example = np.ones(label_table.shape, bool)
        else:
            label_table = np.asarray(labels)
            is_example = np.isfinite(label_table)
        days, stocks = np.nonzero(is_example)
        names = tuple(features) or tuple(f"x{index}" for index in range(feature_values.shape[2]))
        return cls(
            values=feature_values,
            days=days,
            stocks=stocks,
            labels=label_table[days, stocks].astype(np.float32),
            features=names,
            directions=tuple(directions) or (0,) * len(names),
            history=history,
        )

    def __len__(self) -> int:
        return len(self.days)

    def table(self, examples: ExampleIndex = slice(None)) -> Floats32:
        """Return the features on each example's day, example x feature."""
        return self._gather_cells(self.days[examples] * self.values.shape[1] + self.stocks[examples])

    def windows(self, examples: ExampleIndex = slice(None), buffer: Floats32 | None = None) -> Floats32:
        """Return the windows, example x `history` x feature, oldest day first.

        The result is a copy, so request one batch at a time. It is written into `buffer`, a flat array of
        sufficient size, if there is one.
        """
        indices = self.compute_window_indices(examples)
        rows = self._gather_cells(indices.ravel(), buffer)
        return rows.reshape(*indices.shape, len(self.features)).swapaxes(0, 1)

    def compute_window_indices(self, examples: ExampleIndex = slice(None)) -> Ints:
        """Return indices into the flattened stock-days, `history` x example.

        A window that starts before the first day is padded with the first day.
        """
        rows = np.maximum(self.days[examples] + np.arange(1 - self.history, 1)[:, None], 0)
        return np.asarray(rows * self.values.shape[1] + self.stocks[examples])

    def by_day(self) -> list[slice]:
        """Return one slice of examples per day."""
        starts = np.flatnonzero(np.diff(self.days, prepend=-1)).tolist()
        return [slice(start, stop) for start, stop in pairwise([*starts, len(self)])]

    def _gather_cells(self, indices: Ints, buffer: Floats32 | None = None) -> Floats32:
        """Copy the features of the flattened stock-days at `indices`."""
        feature_count = len(self.features)
        size = len(indices) * feature_count
        source = self.values.reshape(-1, feature_count)
        if buffer is None:
            buffer = np.empty(size, np.float32)
        rows = buffer[:size].reshape(-1, feature_count)

        def copy_block(block: slice) -> None:
            # With the default mode, `take` writes to a temporary array first.
            source.take(indices[block], axis=0, out=rows[block], mode="clip")

        if size < _MIN_THREADED_COPY_SIZE:
            copy_block(slice(None))
        else:
            in_blocks(copy_block, *rows.shape)
        return rows


@dataclass(frozen=True)
class Fit:
    """Diagnostics of one fit, for the training report. Every field is optional."""

    train_loss: Sequence[float] = ()
    """The loss after each round or epoch."""
    valid_loss: Sequence[float] = ()
    importance: Sequence[float] = ()
    """One number per feature, on any scale."""


class Model(Protocol):
    """Learns a label from features. Each fit and each load uses a new instance.

    The trainer handles labels, scaling, splitting, purging and storage. A model may also declare:

    - ``history``: the window length of `Dataset.windows`, in days. The default is 1;
    - ``classifier = True``: its labels are 1 (up) or 0, and it predicts the probability of 1;
    - ``requires``: a mapping from each optional module to the command that installs it.
    """

    def fit(self, train: Dataset, valid: Dataset, seed: int, /) -> Fit | None:
        """Learn from `train`, drawing all randomness from `seed`. `valid` is later, for early stopping."""
        ...

    def predict(self, data: Dataset, /) -> ArrayLike:
        """Return one finite number per example, higher for a higher label."""
        ...

    def save(self, directory: Path, /) -> None:
        """Write the fitted state into the empty `directory`, in a format that runs no code when read."""
        ...

    def load(self, directory: Path, /) -> None:
        """Read the state that `save` wrote."""
        ...
