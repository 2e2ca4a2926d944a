"""The checks on bar factors. Each runs the factors on an altered market, and compares with a baseline."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from factorzoo._utils.arrays import Bools, Floats
from factorzoo._utils.errors import FactorzooError, MissingDataError
from factorzoo.engine.lookahead import find_last_mismatch, find_resumption_cutoff
from factorzoo.registry import Item
from factorzoo.testing.check_results import (
    INPUTS_UNTOUCHED,
    REPEATABLE,
    RUNS,
    BaselineRun,
    Problems,
    ProblemsByCheck,
    is_read_only_error,
)
from factorzoo.testing.scenarios import ASSET_COUNT, Scenario

_FINAL_DAYS = 20  # by the last of the history, a factor should not depend on how the data began
_RECOVERY_DAYS = 60  # at the end of the history, in which a factor must have a value again
_CUTOFF_FRACTIONS = (0.93, 0.81, 0.68, 0.57, 0.33)  # of the history
_LOOKBACK_START_ROWS = (37, 101)


@dataclass(frozen=True)
class Baseline:
    """Factors that run, with their values on the unaltered scenario."""

    scenario: Scenario
    items: Sequence[Item[Any]]
    values: Mapping[str, Floats]

    @property
    def traded(self) -> Bools:
        return np.isfinite(self.scenario.data.arrays["close"])

    def run_on(self, scenario: Scenario) -> Iterator[tuple[Item[Any], Floats, Floats]]:
        """Yield each factor with its baseline values and its values on `scenario`, unless it fails there."""
        for item, result in scenario.run_factors(self.items):
            if not isinstance(result, FactorzooError):
                yield item, self.values[item.name], result

    def find_differences(self, scenario: Scenario, context: str) -> Problems:
        """Compare with a `scenario` of the same dates and stocks, in any order. Nothing may change."""
        columns = [list(scenario.data.assets).index(asset) for asset in self.scenario.data.assets]
        # In reverse, so that a factor that depends on which others ran before it differs too.
        for item, result in scenario.run_factors(self.items[::-1]):
            if isinstance(result, FactorzooError):
                yield item.name, f"{result} That was {context}"
                continue
            actual = result[:, columns]
            cell = _find_mismatch(self.values[item.name], actual)
            if cell:
                yield self.describe_mismatch(item, cell, actual[cell], context)

    def describe_mismatch(
        self, item: Item[Any], cell: tuple[int, int], actual: float, context: str
    ) -> tuple[str, str]:
        """Return the problem for a factor whose value at the baseline's `cell` became `actual`."""
        expected = self.values[item.name][cell]
        return item.name, f"{self.scenario.describe_cell(cell)} is {expected:.8g}, but {actual:.8g} {context}"


def run_baseline(scenario: Scenario, items: Sequence[Item[Any]]) -> BaselineRun:
    """Run the factors once, checking that they give values and do not modify their inputs."""
    values: dict[str, Floats] = {}
    problems_by_factor: dict[str, ProblemsByCheck] = {}
    working_copy = scenario.transform_arrays(lambda _, field: np.array(field))
    for item, result in working_copy.run_factors(items):
        problems: ProblemsByCheck = {RUNS: None, INPUTS_UNTOUCHED: _revert_writes(scenario, working_copy)}
        if isinstance(result, FactorzooError) and is_read_only_error(result):
            problems[INPUTS_UNTOUCHED] = f"{result}. Other factors share its inputs, so work on a copy."
        elif isinstance(result, MissingDataError):
            problems[RUNS] = f"{result} The checks simulate a user-defined column if `fields` declares it."
        elif isinstance(result, FactorzooError):
            problems[RUNS] = str(result)
        elif np.isnan(result).all():
            dates = scenario.data.dates
            problems[RUNS] = (
                f"It has no value for any of {ASSET_COUNT} stocks from {dates[0]} to {dates[-1]}, so nothing "
                "can be checked. Look for a condition that never holds, or a long window that any "
                "suspension turns into NaN."
            )
        elif not problems[INPUTS_UNTOUCHED]:
            values[item.name] = result
        problems_by_factor[item.name] = problems
    return values, problems_by_factor


def check_repeatable(baseline: Baseline) -> Problems:
    hint = "Look for unseeded random numbers, the clock, or state kept from one call to the next."
    yield from baseline.find_differences(baseline.scenario, f"on a second run. {hint}")


def check_no_lookahead(baseline: Baseline) -> Problems:
    """Remove, or corrupt, everything from the very next day."""
    scenario, day_count = baseline.scenario, len(baseline.traded)
    cutoffs = [
        day_count - 1,
        find_resumption_cutoff(baseline.traded, day_count // 2),
        *(int(day_count * fraction) for fraction in _CUTOFF_FRACTIONS),
    ]
    corrupted_cutoffs = cutoffs[1:4]
    completed_names: set[str] = set()
    for cutoff in cutoffs:
        last_date = scenario.data.dates[cutoff - 1]
        variants = {f"without the data after {last_date}": scenario.select_subset(slice(cutoff))}
        if cutoff in corrupted_cutoffs:
            variants[f"with other data after {last_date}"] = scenario.corrupt_future(cutoff)
        for context, variant in variants.items():
            for item, expected, actual in baseline.run_on(variant):
                completed_names.add(item.name)
                cell = _find_mismatch(expected[:cutoff], actual[:cutoff])
                if cell:
                    hint = _classify_lookahead(
                        expected[:cutoff], actual[:cutoff], item.instance.inputs.traded_only
                    )
                    yield baseline.describe_mismatch(item, cell, actual[cell], f"{context}. {hint}")
    for item in baseline.items:
        if item.name not in completed_names:
            yield (
                item.name,
                f"It cannot run without the data of {scenario.data.dates[-1]}. Look for a fixed date.",
            )
    yield from _check_future_listings(baseline)


def _check_future_listings(baseline: Baseline) -> Problems:
    """Check that a stock that lists later does not count today, even as an empty column."""
    cutoff = int(baseline.traded.argmax(axis=0).max())
    columns = np.flatnonzero(baseline.traded[:cutoff].any(axis=0))
    context = "without the stocks that list later. Look for NaN filled before stocks are compared."
    for item, expected, actual in baseline.run_on(baseline.scenario.select_subset(slice(cutoff), columns)):
        cell = _find_mismatch(expected[:cutoff, columns], actual)
        if cell:
            yield baseline.describe_mismatch(item, (cell[0], int(columns[cell[1]])), actual[cell], context)


def _classify_lookahead(expected: Floats, actual: Floats, traded_only: bool) -> str:
    """Return the likely cause, from how far before the cutoff the values differ."""

    def is_confined_to_last(day_count: int) -> bool:
        return _find_mismatch(expected[:-day_count], actual[:-day_count]) is None

    if is_confined_to_last(1):
        return "It reads the next day: look for shift(-1), a centred window or a backward fill."
    if is_confined_to_last(len(expected) // 3):
        return "It reads some days ahead: look for a centred window, a negative shift or a backward fill."
    hint = "All its earlier values change: look for a mean, deviation, rank or fit over all dates"
    return f"{hint}, or stocks compared without `bars.across_stocks`." if traded_only else f"{hint}."


def check_lookback(baseline: Baseline) -> Problems:
    """Start the data later, and compare the values that have the declared lookback before them."""
    traded, dates = baseline.traded, baseline.scenario.data.dates
    # A forward fill shows only if a stock is suspended on the first row that remains.
    suspension_counts = (traded[:-1] & ~traded[1:]).sum(axis=1)
    suspension_row = int(suspension_counts[: len(traded) // 3].argmax()) + 1
    for start in (suspension_row, *_LOOKBACK_START_ROWS):
        earlier_days, earlier_bars = (
            np.arange(len(traded) - start)[:, None],
            traded[start:].cumsum(axis=0) - 1,
        )
        for item, expected, actual in baseline.run_on(baseline.scenario.select_subset(slice(start, None))):
            inputs = item.instance.inputs
            has_lookback = (earlier_bars if inputs.traded_only else earlier_days) >= inputs.lookback
            # Reversed, so that the earliest mismatch is reported.
            reversed_expected = np.where(has_lookback, expected[start:], np.nan)[::-1]
            reversed_actual = np.where(has_lookback, actual, np.nan)[::-1]
            cell = _find_mismatch(reversed_expected, reversed_actual)
            if cell:
                context = (
                    f"when the data starts on {dates[start]}, though it declares a lookback of "
                    f"{inputs.lookback}. Declare more, or None if it uses an exponential mean "
                    "or a forward fill."
                )
                baseline_cell = len(traded) - 1 - cell[0], cell[1]
                yield baseline.describe_mismatch(item, baseline_cell, reversed_actual[cell], context)


def check_start_date(baseline: Baseline) -> Problems:
    """Check that the first days' influence decays, as it does in an exponential mean."""
    day_count = len(baseline.traded)
    start = day_count // 80 * 10 + 1  # about an eighth; not a multiple of 5, so every n-th row changes
    for item, all_expected, all_actual in baseline.run_on(
        baseline.scenario.select_subset(slice(start, None))
    ):
        expected, actual = all_expected[-_FINAL_DAYS:], all_actual[-_FINAL_DAYS:]
        finite_values = expected[np.isfinite(expected)]
        if not finite_values.size:
            continue
        tolerance = 0.01 * np.abs(finite_values - np.median(finite_values)).mean()
        has_changed = ~np.isclose(expected, actual, rtol=1e-6, atol=tolerance, equal_nan=True)
        if has_changed.sum() > 0.1 * finite_values.size:
            row, column = np.argwhere(has_changed)[-1]
            context = (
                f"when the data starts on {baseline.scenario.data.dates[start]}. Look for a cumulative sum, "
                "an expanding window, the first row used as a base, or rows selected by position."
            )
            cell = day_count - _FINAL_DAYS + row, column
            yield baseline.describe_mismatch(item, cell, actual[row, column], context)


def check_stock_order(baseline: Baseline) -> Problems:
    shuffled = baseline.scenario.select_subset(columns=np.random.default_rng(0).permutation(ASSET_COUNT))
    hint = "Look for a column selected by position, a shift across columns, or ties broken by position."
    yield from baseline.find_differences(shuffled, f"with the stocks in another order. {hint}")


def check_price_scale(baseline: Baseline) -> Problems:
    # Powers of four scale a price and its square root exactly, so equal values stay equal.
    exponents = np.random.default_rng(0).choice([-4, -2, -1, 1, 2, 4], ASSET_COUNT)
    rescaled = baseline.scenario.rescale_prices(np.power(4.0, exponents, dtype=np.float64))
    hint = "Their level is arbitrary: use ratios of them, or `raw_close` for a price in yuan."
    yield from baseline.find_differences(rescaled, f"with its adjusted prices rescaled. {hint}")


def check_no_infinities(baseline: Baseline) -> Problems:
    hint = "Look for a division by zero or its logarithm, as on a limit-locked bar, and give NaN."
    for item, baseline_values, edge_case_values in baseline.run_on(baseline.scenario.add_edge_cases()):
        for values in (baseline_values, edge_case_values):
            if np.isinf(values).any():
                row, column = np.argwhere(np.isinf(values))[0]
                yield (
                    item.name,
                    f"{baseline.scenario.describe_cell((row, column))} is {values[row, column]}. {hint}",
                )


def check_edge_cases(baseline: Baseline) -> Problems:
    """Check that suspensions, an empty day and a one-sided day neither raise nor end a factor's values."""
    scenario, day_count = baseline.scenario, len(baseline.traded)
    edge_cases = scenario.describe_edge_cases()
    for item, result in scenario.add_edge_cases().run_factors(baseline.items):
        if isinstance(result, FactorzooError):
            yield (
                item.name,
                f"{result} That was with {edge_cases}. Give NaN where there is nothing to compute.",
            )
            continue
        # The last stock has no bars at all.
        in_baseline, in_result = np.isfinite(baseline.values[item.name][:, :-1]), np.isfinite(result[:, :-1])
        if in_baseline[-day_count // 5 :].any():
            is_expected = in_baseline[-_RECOVERY_DAYS:].mean(axis=0) > 0.5
            has_stopped = is_expected & ~in_result[-_RECOVERY_DAYS:].any(axis=0)
        else:  # the baseline's ordinary suspensions already ended every stock's values
            has_stopped = in_baseline.any(axis=0)
        if has_stopped.any():
            location = scenario.describe_cell((day_count - 1, int(has_stopped.argmax())))
            problem = (
                f"{location} still has no value, long after {edge_cases}. One NaN makes a running sum NaN "
                "permanently: declare `traded_only=True`, or skip missing values."
            )
            yield item.name, problem


CHECKS: Mapping[str, Callable[[Baseline], Problems]] = {
    REPEATABLE: check_repeatable,
    "no look-ahead": check_no_lookahead,
    "look-back": check_lookback,
    "start date": check_start_date,
    "stock order": check_stock_order,
    "price scale": check_price_scale,
    "no infinities": check_no_infinities,
    "awkward days": check_edge_cases,
}
HISTORY_DEPENDENT_CHECKS = (RUNS, "start date", "awkward days")
"""The checks that a long window can fail merely because the history is short."""


def get_check_names(item: Item[Any]) -> list[str]:
    """Return the checks that apply to a bar factor."""
    names = [RUNS, INPUTS_UNTOUCHED, *CHECKS]
    if item.instance.inputs.lookback is None:
        names.remove("look-back")
    return names


def _find_mismatch(expected: Floats, actual: Floats) -> tuple[int, int] | None:
    """Return `find_last_mismatch`, skipping its cost when the arrays are identical."""
    return None if expected.tobytes() == actual.tobytes() else find_last_mismatch(expected, actual)


def _revert_writes(original: Scenario, working_copy: Scenario) -> str | None:
    """Restore `working_copy` for the next factor. Return a description of what was changed, or None."""
    problem = None
    for name, field in working_copy.data.arrays.items():
        original_field = original.data.arrays[name]
        has_changed = field.view(np.int64) != original_field.view(np.int64)  # bitwise, so NaN equals NaN
        if has_changed.any():
            row, column = np.argwhere(has_changed)[-1]
            problem = f"It changed {name} for {original.describe_cell((row, column))}. Work on a copy."
            field[:] = original_field
    return problem
