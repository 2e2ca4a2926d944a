"""Run bar factors, alone or by family, and validate what they return."""

import sys
from collections import deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from factorzoo._utils.arrays import Floats
from factorzoo._utils.errors import FactorzooError, MissingDataError, cause
from factorzoo.protocols.bar_inputs import Bars, TradedBars
from factorzoo.protocols.factor import FactorFamily
from factorzoo.registry import Item


class BarFactorExecutor:
    """Computes factors on one `Bars`, with one ``compute_many`` call per family.

    `depths` has the factors that will be requested, in the expected order, each with its depth in the plan.
    A family holds one depth only, so that no member reads another.
    """

    def __init__(self, bars: Bars, depths: Mapping[Item[Any], int]) -> None:
        self.bars = bars
        self.depths = depths
        members_by_key: dict[Hashable, list[Item[Any]]] = {}
        for item, depth in depths.items():
            inputs = item.instance.inputs
            if isinstance(item.instance, FactorFamily) and set(inputs.bars).issubset(bars.market.fields):
                key = (item.instance.compute_many, inputs.traded_only, depth)
                members_by_key.setdefault(key, []).append(item)
        self._families: dict[Item[Any], _FamilyCall] = {}
        for members in members_by_key.values():
            self._families |= dict.fromkeys(members, _FamilyCall(members))

    def compute_factor(self, item: Item[Any]) -> Floats:
        """Return the factor's daily values on the market's axes. An error names the factor."""
        inputs = item.instance.inputs
        try:
            for field in inputs.bars:
                self.bars.market.require_field(field)
            if not inputs.traded_only:
                return self._compute_array(item, self.bars)
            traded_bars = self.bars.shared(TradedBars, lambda: TradedBars(self.bars))
            return traded_bars.unpack(self._compute_array(item, traded_bars))
        except MissingDataError as error:
            raise MissingDataError(f"The factor {item.name!r} cannot be computed. {error}") from error
        except Exception as error:
            raise FactorzooError(f"The factor {item.name!r} failed: {cause(error)}") from error

    def _compute_array(self, item: Item[Any], bars: Bars) -> Floats:
        family = self._families.pop(item, None)
        with np.errstate(all="ignore"):
            result = family.take_result(item, bars) if family else None
            if result is None:
                result = _compute_alone(item.instance, bars)
        return _to_validated_array(result, bars)


class _FamilyCall:
    """One call of ``compute_many``, started by the first request and advanced by each later one."""

    def __init__(self, members: Sequence[Item[Any]]) -> None:
        self._pending = deque(members)
        self._results: Iterator[ArrayLike] | None = None
        self._early_results: dict[Item[Any], ArrayLike] = {}

    def take_result(self, item: Item[Any], bars: Bars) -> ArrayLike | None:
        """Return the result for `item`, or None if the call failed before yielding it.

        After a failure the remaining members run alone, so that the error names the factor that caused it.
        """
        try:
            if self._results is None and self._pending:
                self._pending.remove(item)
                self._pending.appendleft(item)
                factors = [member.instance for member in self._pending]
                self._results = iter(item.instance.compute_many(factors, bars))
            while self._results is not None and item not in self._early_results:
                self._early_results[self._pending.popleft()] = next(self._results)
        except Exception:
            self._pending.clear()
        if not self._pending:
            self._results = None  # frees whatever the generator holds
        return self._early_results.pop(item, None)


def build_undeclared_error(name: str) -> FactorzooError:
    """Return the error for a factor that reads `name`, which is not among its inputs."""
    return FactorzooError(f"it reads the factor {name!r} without declaring it. Add it to `factors`.")


def _compute_alone(factor: Any, bars: Bars) -> ArrayLike:
    if not isinstance(factor, FactorFamily):
        result: ArrayLike = factor.compute(bars)
        return result
    results = list(factor.compute_many([factor], bars))
    if len(results) != 1:
        raise FactorzooError(f"`compute_many` must yield one result per factor, got {len(results)} for 1.")
    return results[0]


def _to_validated_array(result: ArrayLike, bars: Bars) -> Floats:
    pd = sys.modules.get("pandas")  # without pandas loaded, the result cannot be a DataFrame
    if pd and isinstance(result, pd.DataFrame):
        axes = bars.frame(np.broadcast_to(np.nan, bars.market.shape))
        if not (result.index.equals(axes.index) and result.columns.equals(axes.columns)):
            if not (result.index.isin(axes.index).any() and result.columns.isin(axes.columns).any()):
                raise FactorzooError("its result must have the dates and assets of `bars.close` as labels.")
            result = result.reindex(index=axes.index, columns=axes.columns)
        result = result.to_numpy(dtype=np.float64, na_value=np.nan)
    values = np.asarray(result, dtype=np.float64)
    if values.shape != bars.market.shape:
        raise FactorzooError(
            f"it must return a date x asset table of shape {bars.market.shape}, got {values.shape}."
        )
    return np.ascontiguousarray(values)
