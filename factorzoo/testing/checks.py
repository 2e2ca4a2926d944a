"""Select factors and models, and run the conformance checks on them.

A factor is checked on its method's daily values, since smoothing and transforms are the engine's. The
factors that it reads are inputs like any field, and are checked too, under their own names.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from factorzoo._utils.arrays import Floats
from factorzoo._utils.errors import FactorzooError, unknown
from factorzoo._utils.option_parsing import Names, listed
from factorzoo._utils.progress import progress
from factorzoo.engine import Engine
from factorzoo.market import Market, sessions
from factorzoo.protocols import Inputs
from factorzoo.protocols.bar_inputs import Bars
from factorzoo.registry import Catalogue, Item
from factorzoo.testing import bar_checks, model_checks, order_checks
from factorzoo.testing.check_results import (
    INPUTS_UNTOUCHED,
    REPEATABLE,
    RUNS,
    CheckReport,
    Problems,
    ProblemsByCheck,
    build_results,
)
from factorzoo.testing.scenarios import Scenario, create_market_data, create_rng

type ProblemsByFactor = dict[str, ProblemsByCheck]
type Advance = Callable[[float], None]

_SHORT_HISTORY_DAYS = 520
_LONG_HISTORY_DAYS = 2700
_MARGIN_DAYS = 300  # beyond a declared lookback, for the checks to alter


def run_checks(catalogue: Catalogue, names: Names = (), tags: Names = ()) -> CheckReport:
    """Check the factors and models in `names` or with `tags`; without either, all that are not built in."""
    items = select_items(catalogue, names, tags)
    factors = [item for item in items if item.method.kind == "factors"]
    models = [item for item in items if item.method.kind == "models"]
    order_factors = [item for item in factors if item.instance.inputs.orders]
    bar_factors = [item for item in factors if not item.instance.inputs.orders]
    results = []
    with progress("Checking", len(items)) as advance:
        order_values, problems = order_checks.run_baseline(order_factors)
        runnable = [item for item in order_factors if item.name in order_values]
        create_baseline = partial(order_checks.Baseline, values=order_values)
        _apply_checks(order_checks.CHECKS, create_baseline, runnable, problems, advance)
        problems |= _check_bar_factors(
            bar_factors, _create_input_catalogue(catalogue, factors, order_values), advance
        )
        for item in factors:
            results += build_results(item.name, get_check_names(item), problems[item.name])
        for item in models:
            results += build_results(item.name, get_check_names(item), model_checks.check_model(item))
            advance(1)
    return CheckReport(results)


def select_items(catalogue: Catalogue, names: Names, tags: Names) -> list[Item[Any]]:
    """Return the selected factors, then their transitive dependencies, then the selected models."""
    candidates = [*catalogue.items["factors"].values(), *catalogue.items["models"].values()]
    names, tags = listed(names), listed(tags)
    selected = []
    for name in names:
        matches = [item for item in candidates if item.name == name]
        if not matches:
            kind = catalogue.find_item(name).method.kind
            raise FactorzooError(f"{name!r} is one of the {kind}. The checks are for factors and models.")
        selected += matches
    for tag in tags:
        matches = [item for item in candidates if tag in item.tags]
        if not matches:
            raise unknown("tag", tag, {tag for item in candidates for tag in item.tags})
        selected += matches
    if not names and not tags:
        selected = [item for item in candidates if not item.method.builtin]
    if not selected:
        raise FactorzooError("Name a factor, a model or a tag to check. `factorzoo list` shows them.")
    factors = [item for item in selected if item.method.kind == "factors"]
    dependencies = [
        catalogue.get_factor(name)
        for item in factors
        for name in catalogue.get_transitive_dependencies(item.name)
    ]
    models = [item for item in selected if item.method.kind == "models"]
    return list(dict.fromkeys([*factors, *dependencies, *models]))


def get_check_names(item: Item[Any]) -> Sequence[str]:
    """Return the names of the checks that apply to `item`."""
    if item.method.kind == "models":
        return model_checks.CHECKS
    if item.instance.inputs.orders:
        return (RUNS, INPUTS_UNTOUCHED, *order_checks.CHECKS)
    return bar_checks.get_check_names(item)


def _apply_checks[Baseline](
    checks: Mapping[str, Callable[[Baseline], Problems]],
    create_baseline: Callable[[Sequence[Item[Any]]], Baseline],
    items: Sequence[Item[Any]],
    problems: ProblemsByFactor,
    advance: Advance,
) -> None:
    """Run each check once for all `items`, and add the outcomes to `problems`.

    A factor that is not repeatable is skipped afterwards, since it would fail every comparison.
    """
    for check_name, check in checks.items():
        applicable = [
            item
            for item in items
            if check_name in get_check_names(item) and not problems[item.name].get(REPEATABLE)
        ]
        if applicable:
            first_problems: dict[str, str] = {}
            for name, problem in check(create_baseline(applicable)):
                first_problems.setdefault(name, problem)
            for item in applicable:
                problems[item.name][check_name] = first_problems.get(item.name)
        advance(len(items) / len(checks))


def _check_bar_factors(
    items: Sequence[Item[Any]], catalogue: Catalogue, advance: Advance
) -> ProblemsByFactor:
    """Check on a short history, then on a long one the factors that declare, or may have, a long window."""
    required_days = {item.name: (item.instance.inputs.lookback or 0) + _MARGIN_DAYS for item in items}
    short_items = [item for item in items if required_days[item.name] <= _SHORT_HISTORY_DAYS]
    problems = _check_on_history(_SHORT_HISTORY_DAYS, short_items, catalogue, advance)
    long_items = [
        item
        for item in items
        if item.name not in problems
        or any(problems[item.name].get(check) for check in bar_checks.HISTORY_DEPENDENT_CHECKS)
    ]
    day_count = max([_LONG_HISTORY_DAYS, *(2 * required_days[item.name] for item in long_items)])
    return problems | _check_on_history(min(day_count, len(sessions())), long_items, catalogue, advance)


def _check_on_history(
    day_count: int, items: Sequence[Item[Any]], catalogue: Catalogue, advance: Advance
) -> ProblemsByFactor:
    if not items:
        return {}
    factors = catalogue.items["factors"]
    fields = {field for item in factors.values() for field in item.instance.inputs.bars}
    fields |= {name for item in factors.values() for name in item.exposure_names if name not in factors}
    data = create_market_data(day_count, fields)
    # A copy, so that an input factor that modifies its market cannot affect the factors that read it.
    input_market = Market(copy.deepcopy(data))
    input_names = [name for item in items for name in item.instance.inputs.factors]
    scenario = Scenario(data, cache(Engine(catalogue, lambda: input_market).run(input_names).array))
    values, problems = bar_checks.run_baseline(scenario, items)
    runnable = [item for item in items if item.name in values]
    _apply_checks(
        bar_checks.CHECKS, partial(bar_checks.Baseline, scenario, values=values), runnable, problems, advance
    )
    return problems


@dataclass(frozen=True, eq=False)
class _OrderFactorStub:
    """Replaces an order factor for the bar factors that read it, by sampling its values on a few days."""

    name: str
    values: Floats
    inputs = Inputs(lookback=0)

    def compute(self, bars: Bars, /) -> Floats:
        samples = create_rng(self.name).choice(self.values[np.isfinite(self.values)], bars.market.shape)
        return np.where(bars.market.traded, samples, np.nan)


def _create_input_catalogue(
    catalogue: Catalogue, items: Sequence[Item[Any]], order_values: Mapping[str, Floats]
) -> Catalogue:
    """Return a catalogue of `items` as inputs to each other.

    They are marked as built in, because the engine's probe would reject one before the checks reported it.
    """
    factors = {}
    for item in items:
        instance = item.instance
        if instance.inputs.orders:
            instance = _OrderFactorStub(item.name, order_values.get(item.name, np.linspace(-1, 1, 100)))
        factors[item.name] = replace(item, method=replace(item.method, builtin=True), instance=instance)
    input_catalogue = copy.copy(catalogue)
    input_catalogue.items = catalogue.items | {"factors": factors}
    return input_catalogue
