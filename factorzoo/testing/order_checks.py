"""The checks on order factors.

An order factor gets one day's raw orders, so it cannot look ahead or depend on adjusted prices. It can keep
state from other days, and it can mix up the stocks of a batch, which the engine may split anywhere.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from factorzoo._utils.arrays import Floats
from factorzoo._utils.errors import FactorzooError
from factorzoo.engine.lookahead import find_last_mismatch
from factorzoo.engine.tasks import compute_partitions
from factorzoo.market import session_times, sessions
from factorzoo.protocols.order_batch import PRICE_SCALE, OrderBatch
from factorzoo.protocols.order_source import MemoryOrders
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
from factorzoo.testing.order_flow import simulate_orders

# The largest leave a few hundred orders even in an auction.
_ORDER_COUNTS = (14_000, 900, 3_000, 300, 20_000, 1_500, 6_000, 12_000)
_ALL_STOCKS = range(len(_ORDER_COUNTS))
_DAY_COUNT = 3
# What each of the first stocks of `_simulate_edge_case_day` has.
_EDGE_CASES = (
    "no orders",
    "one order",
    "only buys",
    "only sells",
    "only market orders",
    "orders of one price and size",
    "orders in the opening auction alone",
)


@dataclass(frozen=True)
class Baseline:
    """Factors that run, with their day x stock values from a run in order of date."""

    items: Sequence[Item[Any]]
    values: Mapping[str, Floats]

    def find_differences(self, preceding_day: int, stocks: Sequence[int], context: str) -> Problems:
        """Run the day with index `preceding_day`, then compare the `stocks` of day 1 with the baseline."""
        days = _simulate_days()
        for _ in _run_factors(self.items, days[preceding_day]):
            pass  # only to leave that day's state behind in a factor that keeps any
        batch = _copy_stocks(days[1], stocks)
        for name, result in _run_factors(self.items, batch):
            if isinstance(result, FactorzooError):
                yield name, f"It {result}. That was {context}"
                continue
            expected = self.values[name][1, stocks]
            cell = find_last_mismatch(expected[None], result[None])
            if cell:
                _, index = cell
                location = f"{batch.assets[index]} on {batch.date}"
                yield name, f"{location} is {expected[index]:.8g}, but {result[index]:.8g} {context}"


def run_baseline(items: Sequence[Item[Any]]) -> BaselineRun:
    """Run the factors once, checking that they give values and do not modify their inputs."""
    values: dict[str, Floats] = {}
    problems_by_factor: dict[str, ProblemsByCheck] = {}
    days = _simulate_days()
    for item in items:
        problems: ProblemsByCheck = {RUNS: None, INPUTS_UNTOUCHED: None}
        rows = []
        for day in days:
            working_copy = _copy_stocks(day, _ALL_STOCKS)
            result = dict(_run_factors([item], working_copy))[item.name]
            problems[INPUTS_UNTOUCHED] = _describe_write(day, working_copy) or problems[INPUTS_UNTOUCHED]
            if not isinstance(result, FactorzooError):
                rows.append(result)
            elif is_read_only_error(result):
                problems[INPUTS_UNTOUCHED] = (
                    f"It {result}. Other factors share its inputs, so work on a copy."
                )
            else:
                problems[RUNS] = f"It {result}"
        if not any(problems.values()) and np.isnan(rows).all():
            problems[RUNS] = (
                f"It has no value for any stock from {days[0].date} to {days[-1].date}, with up to "
                f"{max(_ORDER_COUNTS):,} orders each, so nothing can be checked. Look for a condition that "
                "never holds."
            )
        if not any(problems.values()):
            values[item.name] = np.array(rows)
        problems_by_factor[item.name] = problems
    return values, problems_by_factor


def check_repeatable(baseline: Baseline) -> Problems:
    hint = "Look for unseeded random numbers, the clock, or state kept from one call to the next."
    yield from baseline.find_differences(0, _ALL_STOCKS, f"on a second run. {hint}")


def check_start_date(baseline: Baseline) -> Problems:
    hint = "Days are computed in any order: keep nothing between calls, and leave averaging to `smooth`."
    yield from baseline.find_differences(2, _ALL_STOCKS, f"without the day before it. {hint}")


def check_stock_order(baseline: Baseline) -> Problems:
    hint = (
        "A batch holds any of the day's stocks: keep within `offsets`, and compare stocks with `transform`."
    )
    for stocks in ([5, 2, 7, 0, 3, 6, 1, 4], [6, 0], [5]):
        yield from baseline.find_differences(0, stocks, f"among other stocks. {hint}")


def check_no_infinities(baseline: Baseline) -> Problems:
    hint = "Look for a division by zero or its logarithm, and give NaN."
    for name, values in baseline.values.items():
        if np.isinf(values).any():
            row, index = np.argwhere(np.isinf(values))[0]
            day = _simulate_days()[row]
            yield name, f"{day.assets[index]} on {day.date} is {values[row, index]}. {hint}"
    day = _simulate_edge_case_day()
    for index, edge_case in enumerate(_EDGE_CASES):
        for name, result in _run_factors(baseline.items, day.stocks(index, index + 1)):
            if not isinstance(result, FactorzooError) and np.isinf(result[0]):
                yield (
                    name,
                    f"{day.assets[index]} on {day.date}, which has {edge_case}, is {result[0]}. {hint}",
                )


def check_edge_cases(baseline: Baseline) -> Problems:
    day = _simulate_edge_case_day()
    batches = {edge_case: day.stocks(index, index + 1) for index, edge_case in enumerate(_EDGE_CASES)}
    batches["empty or one-sided orders, among others"] = day
    for edge_case, batch in batches.items():
        for name, result in _run_factors(baseline.items, batch):
            if isinstance(result, FactorzooError):
                yield (
                    name,
                    f"It {result}. That day has {edge_case}: give NaN where there is nothing to compute.",
                )


CHECKS: Mapping[str, Callable[[Baseline], Problems]] = {
    REPEATABLE: check_repeatable,
    "start date": check_start_date,
    "stock order": check_stock_order,
    "no infinities": check_no_infinities,
    "awkward days": check_edge_cases,
}


@cache
def _simulate_days() -> list[OrderBatch]:
    splitting = np.linspace(0.2, 0.9, len(_ORDER_COUNTS))
    return [
        simulate_orders(np.roll(_ORDER_COUNTS, index), seed=index, splitting=splitting, date=date)
        for index, date in enumerate(sessions()[-_DAY_COUNT:].tolist())
    ]


@cache
def _simulate_edge_case_day() -> OrderBatch:
    order_counts = [0, 1, 12_000, 12_000, 12_000, 12_000, 12_000, 900]
    day = simulate_orders(order_counts, seed=9, date=sessions()[-_DAY_COUNT - 1].item())
    columns = {name: np.array(values) for name, values in day.columns.items()}
    buys, sells, market_orders, identical, auction = (slice(*day.offsets[i : i + 2]) for i in range(2, 7))
    columns["side"][buys] = 1
    columns["side"][sells] = -1
    columns["price"][market_orders] = 0
    columns["price"][identical] = 10 * PRICE_SCALE
    columns["qty"][identical] = 100
    columns["time"][auction] = session_times.OPENING_AUCTION_START
    return OrderBatch(day.date, day.assets, day.offsets, columns)


def _copy_stocks(day: OrderBatch, indices: Sequence[int]) -> OrderBatch:
    """Return a new batch with the stocks at `indices`, in that order."""
    stocks = [day.stocks(index, index + 1) for index in indices]
    columns = {name: np.concatenate([stock.columns[name] for stock in stocks]) for name in day.columns}
    offsets = np.cumsum([0, *(stock.offsets[-1] for stock in stocks)])
    return OrderBatch(day.date, [day.assets[index] for index in indices], offsets, columns)


def _run_factors(
    items: Sequence[Item[Any]], day: OrderBatch
) -> Iterator[tuple[str, Floats | FactorzooError]]:
    """Run the factors as the engine does, except that each gets only the columns that it declares."""
    factors_by_columns: dict[frozenset[str], dict[str, Any]] = {}
    for item in items:
        factors_by_columns.setdefault(frozenset(item.instance.inputs.orders), {})[item.name] = item.instance
    for factors in factors_by_columns.values():
        result = compute_partitions(factors, MemoryOrders([day]).get_partitions(day.date))
        yield from result.failures.items()
        yield from ((name, np.concatenate(arrays)) for name, arrays in result.columns.items())


def _describe_write(original: OrderBatch, working_copy: OrderBatch) -> str | None:
    """Return a description of a change that a factor made to `working_copy`, or None."""
    for name, values in original.columns.items():
        has_changed = working_copy.columns[name] != values
        if has_changed.any():
            asset = original.assets[np.searchsorted(original.offsets, has_changed.argmax(), "right") - 1]
            return f"It changed {name} for {asset} on {original.date}. Work on a copy."
    return None
