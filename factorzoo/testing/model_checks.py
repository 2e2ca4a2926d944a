"""The checks on models, on a small panel whose first feature is the return, and label the next day's."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from factorzoo._utils.arrays import Floats
from factorzoo._utils.errors import cause
from factorzoo.engine.lookahead import find_last_mismatch
from factorzoo.market import sessions
from factorzoo.protocols import Dataset, Model
from factorzoo.registry import Item
from factorzoo.testing.check_results import INPUTS_UNTOUCHED, RUNS, ProblemsByCheck
from factorzoo.testing.order_flow import generate_stock_codes
from factorzoo.training.model_factory import create_model, get_history_length, is_classifier

CHECKS = (RUNS, INPUTS_UNTOUCHED, "seeded", "save and load", "chance on noise")

_ASSET_COUNT = 40
_DAY_COUNT = 86
_TRAIN_ROWS, _VALID_ROWS, _TEST_ROWS = slice(0, 20), slice(21, 25), slice(26, _DAY_COUNT - 1)
_MAX_STANDARD_ERRORS = 4.5  # a model without look-ahead exceeds this once in 100,000


class _ModelFixture:
    """Datasets for one model, in which the second feature predicts the label with the strength `signal`."""

    def __init__(self, item: Item[Model], signal: float) -> None:
        self._item = item
        model = create_model(item)
        values = np.random.default_rng(7).standard_normal((_DAY_COUNT, _ASSET_COUNT, 3)).astype(np.float32)
        values[1:, :, 0] += signal * values[:-1, :, 1]
        self.returns = np.roll(values[:, :, 0], -1, axis=0) / np.sqrt(1 + signal**2)
        all_labels = (self.returns > 0).astype(np.float32) if is_classifier(model) else self.returns

        def create_dataset(rows: slice, day_count: int) -> Dataset:
            labels = np.full((day_count, _ASSET_COUNT), np.nan)
            labels[rows] = all_labels[rows]
            history = get_history_length(model)
            return Dataset.from_arrays(values[:day_count], labels, history=history, directions=(-1, 1, 1))

        self._train = create_dataset(_TRAIN_ROWS, _VALID_ROWS.stop)
        self._valid = create_dataset(_VALID_ROWS, _VALID_ROWS.stop)
        test = create_dataset(_TEST_ROWS, _DAY_COUNT)
        self._test = replace(test, labels=np.full(len(test), np.nan, np.float32))
        self._original_arrays = [array.copy() for array in self._get_arrays()]

    def fit_model(self) -> Model:
        model = create_model(self._item)
        model.fit(self._train, self._valid, 0)
        return model

    def predict(self, model: Model) -> Floats:
        """Return the test predictions, as day x stock."""
        predictions = np.array(model.predict(self._test), dtype=np.float64)
        if predictions.shape != (len(self._test),):
            raise ValueError(
                f"it must predict one number per example, shape {(len(self._test),)}; got {predictions.shape}"
            )
        return predictions.reshape(-1, _ASSET_COUNT)

    def is_unmodified(self) -> bool:
        return all(map(np.array_equal, self._get_arrays(), self._original_arrays, strict=True))

    def _get_arrays(self) -> list[NDArray[Any]]:
        arrays: list[NDArray[Any]] = [self._test.values]
        for dataset in (self._train, self._valid):
            arrays += [dataset.labels, dataset.days, dataset.stocks]
        return arrays


def check_model(item: Item[Model]) -> ProblemsByCheck:
    """Run every check on one model."""
    try:
        fixture = _ModelFixture(item, signal=1.0)
        model = fixture.fit_model()
        baseline = fixture.predict(model)
    except Exception as error:
        return {RUNS: cause(error)}
    if not np.isfinite(baseline).all():
        row, column = np.argwhere(~np.isfinite(baseline))[0]
        location = _describe_cell(row, column)
        return {RUNS: f"It predicts {baseline[row, column]} for {location}. Predictions must be finite."}
    if not fixture.is_unmodified():
        return {
            RUNS: None,
            INPUTS_UNTOUCHED: "It changed the examples, which later fits share. Work on a copy.",
        }
    problems: ProblemsByCheck = {RUNS: None, INPUTS_UNTOUCHED: None}
    checks: dict[str, Callable[[], str | None]] = {
        "seeded": lambda: _check_seed(fixture, baseline),
        "save and load": lambda: _check_save_and_load(item, fixture, model, baseline),
        "chance on noise": lambda: _check_chance_on_noise(item),
    }
    for name, check in checks.items():
        try:
            problems[name] = check()
        except Exception as error:
            problems[name] = cause(error)
    return problems


def _check_seed(fixture: _ModelFixture, baseline: Floats) -> str | None:
    context = "after a second fit with the same seed. Draw every random number from `seed`."
    return _describe_difference(baseline, fixture.predict(fixture.fit_model()), context)


def _check_save_and_load(
    item: Item[Model], fixture: _ModelFixture, model: Model, baseline: Floats
) -> str | None:
    loaded_model = create_model(item)
    with tempfile.TemporaryDirectory() as parent:
        directory = Path(parent, "saved")
        directory.mkdir()
        model.save(directory)
        loaded_model.load(directory.rename(Path(parent, "moved")))
        context = "after save and load. Look for fitted state that `save` leaves out, or dropout left on."
        return _describe_difference(baseline, fixture.predict(loaded_model), context)


def _check_chance_on_noise(item: Item[Model]) -> str | None:
    from factorzoo.cross_section import rank_ic

    fixture = _ModelFixture(item, signal=0.0)
    returns = fixture.returns[_TEST_ROWS].astype(np.float64)
    daily_ic = np.nan_to_num(rank_ic(fixture.predict(fixture.fit_model()), returns))
    standard_error = 1 / np.sqrt(len(daily_ic) * (_ASSET_COUNT - 1))
    if abs(daily_ic.mean()) <= _MAX_STANDARD_ERRORS * standard_error:
        return None
    row = int(np.abs(daily_ic).argmax())
    return (
        f"Its rank IC on pure noise is {daily_ic.mean():.2f}, and {daily_ic[row]:.2f} on "
        f"{_format_date(row)}. Look for rows of `values` later than the example's own day."
    )


def _describe_difference(expected: Floats, actual: Floats, context: str) -> str | None:
    # Models use single precision, whose rounding is relative to the predictions' scale, not to each one.
    is_rounding = np.abs(actual - expected) <= 1e-5 * np.abs(expected).mean()
    cell = find_last_mismatch(expected, np.where(is_rounding, expected, actual))
    if cell is None:
        return None
    return f"It predicts {expected[cell]:.8g} for {_describe_cell(*cell)}, but {actual[cell]:.8g} {context}"


def _describe_cell(test_row: int, column: int) -> str:
    return f"{generate_stock_codes(_ASSET_COUNT)[column]} on {_format_date(test_row)}"


def _format_date(test_row: int) -> str:
    return str(sessions()[-_DAY_COUNT:][_TEST_ROWS][test_row])
