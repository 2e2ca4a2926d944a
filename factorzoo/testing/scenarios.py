"""The simulated market that bar factors are checked on, and the ways in which the checks alter it."""

import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from factorzoo._utils.arrays import Floats, Ints, read_only
from factorzoo._utils.errors import FactorzooError
from factorzoo.engine.bar_factors import BarFactorExecutor, build_undeclared_error
from factorzoo.market import ArrayData, Market, sessions
from factorzoo.market.data import PRICE_FIELDS
from factorzoo.market.rules import compute_daily_limits, compute_limit_price
from factorzoo.protocols.bar_inputs import Bars, FactorValues
from factorzoo.registry import Item
from factorzoo.testing.simulation import simulate
from factorzoo.time_series import fill_forward

ASSET_COUNT = 48

# The edge cases, as rows or (rows, columns). All are early, so that a factor has time to recover.
_SUSPENDED_CELLS = np.s_[20:90, 6:9]
_MISSING_HIGH_CELL = (30, 10)
_NO_TRADING_ROW = 50
_LIMIT_UP_ROW = 60
_LOCKED_CELLS = np.s_[100:135, :6]

_ADJUSTED_FIELDS = (*PRICE_FIELDS, "limit_up", "limit_down")
_TRADE_FIELDS = (
    *PRICE_FIELDS,
    *(f"raw_{name}" for name in (*PRICE_FIELDS, "prev_close")),
    "volume",
    "amount",
    "turnover",
)
_INDEX_CODES = ("000001.SH", "000016.SH", "000300.SH", "000852.SH", "000905.SH")

type ArrayTransform = Callable[[str, NDArray[Any]], NDArray[Any]]
"""From a field's name and values to new values. A membership is ``members``; another factor ``factor``."""


@dataclass(frozen=True, eq=False)
class Scenario:
    """A market, and the other factors that the checked ones read. The two are altered together."""

    data: ArrayData
    get_factor: FactorValues

    def run_factors(self, items: Sequence[Item[Any]]) -> Iterator[tuple[Item[Any], Floats | FactorzooError]]:
        """Yield each factor with its daily values or its error. They share work, as in the engine."""
        declared_inputs: Collection[str] = ()

        def get_declared_factor(name: str, *, daily: bool = False, comparable: bool = False) -> Floats:
            if name not in declared_inputs:
                raise build_undeclared_error(name)
            return read_only(self.get_factor(name, daily=daily, comparable=comparable))

        bars = Bars(Market(self.data), get_declared_factor, [item.instance for item in items])
        executor = BarFactorExecutor(bars, dict.fromkeys(items, 0))
        for item in items:
            declared_inputs = item.instance.inputs.factors
            try:
                result: Floats | FactorzooError = np.array(executor.compute_factor(item))
            except FactorzooError as error:
                result = error
            yield item, result

    def describe_cell(self, cell: tuple[int, int]) -> str:
        row, column = cell
        return f"{self.data.assets[column]} on {self.data.dates[row]}"

    def describe_edge_cases(self) -> str:
        """Say what `add_edge_cases` adds."""
        dates = self.data.dates
        return (
            f"stocks suspended from {dates[_SUSPENDED_CELLS[0].start]}, "
            f"no trading on {dates[_NO_TRADING_ROW]}, "
            f"only limit-ups on {dates[_LIMIT_UP_ROW]}, locked bars from {dates[_LOCKED_CELLS[0].start]} "
            f"and no bars at all for {self.data.assets[-1]}"
        )

    def select_subset(self, rows: slice = slice(None), columns: Ints | None = None) -> Scenario:
        """Keep only these dates and stocks. Returns are not recomputed: the first needs an earlier close."""
        indices = np.arange(len(self.data.assets)) if columns is None else columns
        arrays = {**self.data.arrays, "returns": Market(self.data).field("returns")}
        subset = self._replace_arrays(arrays).transform_arrays(
            lambda _, values: values[rows].take(indices, axis=1), lambda levels: levels[rows]
        )
        data = replace(
            subset.data,
            dates=self.data.dates[rows],
            assets=[self.data.assets[index] for index in indices],
            listed=self.data.get_listing_dates()[indices],
        )
        return replace(subset, data=data)

    def corrupt_future(self, start: int) -> Scenario:
        """From row `start` on, give each stock its neighbour's rows in reverse, and alter the indexes."""
        return self.transform_arrays(
            lambda _, values: np.concatenate([values[:start], np.roll(values[start:][::-1], 1, axis=1)]),
            lambda levels: np.concatenate([levels[:start], 1.07 * levels[start:][::-1]]),
        )

    def rescale_prices(self, scales: Floats) -> Scenario:
        """Multiply each stock's adjusted prices by its entry in `scales`."""
        return self.transform_arrays(
            lambda name, values: values * scales if name in _ADJUSTED_FIELDS else values
        )

    def add_edge_cases(self) -> Scenario:
        """Add long suspensions, a day without trading, a day of only limit-ups, and locked bars."""
        arrays = {name: np.array(values) for name, values in self.data.arrays.items()}
        locked_rows, locked_columns = _LOCKED_CELLS
        for prefix in ("", "raw_"):
            last_close = fill_forward(arrays[f"{prefix}close"])
            for name in PRICE_FIELDS:
                prices = arrays[f"{prefix}{name}"]
                limit_prices = 1.1 * last_close[_LIMIT_UP_ROW - 1]
                prices[_LIMIT_UP_ROW] = np.where(np.isnan(prices[_LIMIT_UP_ROW]), np.nan, limit_prices)
                prices[_LOCKED_CELLS] = last_close[locked_rows.start - 1, locked_columns]
        locked_close = arrays["raw_close"][_LOCKED_CELLS]
        arrays["raw_prev_close"][_LOCKED_CELLS] = locked_close
        arrays["volume"][_LOCKED_CELLS] = np.where(np.isnan(locked_close), np.nan, 100)
        arrays["amount"][_LOCKED_CELLS] = 100 * locked_close
        arrays["turnover"][_LOCKED_CELLS] = 100 * locked_close / arrays["float_cap"][_LOCKED_CELLS]
        arrays["high"][_MISSING_HIGH_CELL] = arrays["raw_high"][_MISSING_HIGH_CELL] = np.nan
        is_suspended = np.zeros(arrays["close"].shape, bool)
        is_suspended[_NO_TRADING_ROW] = is_suspended[_SUSPENDED_CELLS] = is_suspended[:, -1] = True

        def suspend_stocks(name: str, values: NDArray[Any]) -> NDArray[Any]:
            return np.where(is_suspended, np.nan, values) if name in (*_TRADE_FIELDS, "factor") else values

        return self._replace_arrays(arrays).transform_arrays(suspend_stocks)

    def transform_arrays(
        self, transform: ArrayTransform, transform_levels: Callable[[Floats], Floats] = np.array
    ) -> Scenario:
        """Apply `transform` to every date x asset array, and `transform_levels` to every index's levels."""

        def get_transformed_factor(name: str, *, daily: bool = False, comparable: bool = False) -> Floats:
            return transform("factor", self.get_factor(name, daily=daily, comparable=comparable))

        data = replace(
            self.data,
            arrays={name: transform(name, values) for name, values in self.data.arrays.items()},
            membership={
                name: transform("members", members) for name, members in self.data.membership.items()
            },
            levels={
                code: (transform_levels(opens), transform_levels(closes))
                for code, (opens, closes) in self.data.levels.items()
            },
        )
        return Scenario(data, get_transformed_factor)

    def _replace_arrays(self, arrays: dict[str, Floats]) -> Scenario:
        return replace(self, data=replace(self.data, arrays=arrays))


def create_market_data(day_count: int, required_fields: Collection[str]) -> ArrayData:
    """Simulate the calendar's last `day_count` days. A user-defined required field gets positive noise."""
    data = _simulate_market_data(day_count)
    arrays, is_listed = dict(data.arrays), np.isfinite(data.arrays["total_cap"])
    for name in set(required_fields) - set(Market(data).fields):
        arrays[name] = np.where(is_listed, create_rng(name).lognormal(0, 0.5, is_listed.shape), np.nan)
    return replace(data, arrays=arrays)


def create_rng(name: str) -> np.random.Generator:
    """Return a random generator that is seeded by `name`."""
    return np.random.default_rng(zlib.crc32(name.encode()))


@cache
def _simulate_market_data(day_count: int) -> ArrayData:
    """Return `simulate`'s market with every optional field, universe and index added."""
    data = simulate(ASSET_COUNT, day_count, seed=1, start=str(sessions()[-day_count])).data
    arrays, is_listed = dict(data.arrays), np.isfinite(data.arrays["total_cap"])
    limits = compute_daily_limits(
        data.dates, data.assets, arrays["is_st"] == 1, np.zeros(is_listed.shape, bool)
    )
    for name, sign in {"limit_up": 1, "limit_down": -1}.items():
        raw_limit_price = compute_limit_price(arrays["raw_prev_close"], sign * limits)
        arrays[name] = raw_limit_price * arrays["close"] / arrays["raw_close"]
    arrays["suspended"] = np.where(is_listed, np.isnan(arrays["close"]), np.nan)
    large_caps, small_caps = data.membership["hs300"], data.membership["csi1000"]
    return replace(
        data,
        arrays=arrays,
        listed=np.where(is_listed[0], sessions()[0], data.dates[is_listed.argmax(axis=0)]),
        membership={"sse50": large_caps, "hs300": large_caps, "csi500": small_caps, "csi1000": small_caps},
        levels=dict.fromkeys(_INDEX_CODES, data.levels["000300.SH"]),
    )
