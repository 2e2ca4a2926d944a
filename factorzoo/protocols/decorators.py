"""Turn a plain function into a `Factor`."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing.reduction import ForkingPickler
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from factorzoo.protocols.bar_inputs import Bars
from factorzoo.protocols.factor import Inputs
from factorzoo.protocols.order_batch import ORDER_COLUMNS, OrderBatch


@dataclass(frozen=True, eq=False)
class FunctionFactor:
    """A decorated function. Its parameters after the first can be set from a registry entry's ``with``."""

    function: Callable[..., Any]
    declared_inputs: Inputs
    entry_defaults: Mapping[str, object]
    """Its defaults for the registry's ``smooth``, ``direction`` and ``tags``."""
    lookback_parameter: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def inputs(self) -> Inputs:
        if self.lookback_parameter and self.lookback_parameter in self.params:
            return replace(self.declared_inputs, lookback=int(self.params[self.lookback_parameter]))
        return self.declared_inputs

    def compute(self, data: OrderBatch | Bars, /) -> ArrayLike:
        if isinstance(data, OrderBatch):
            return np.array([self(orders) if len(orders) else np.nan for orders in data], dtype=np.float64)
        values: ArrayLike = self(data)
        return values

    def __call__(self, data: object, /, **params: object) -> Any:
        return self.function(data, **{**self.params, **params})


def _reduce_function_factor(factor: FunctionFactor) -> tuple[Callable[..., object], tuple[object, ...]]:
    """Pickle a module-level factor by name, since that name refers to the factor and not to its function."""
    module_name = factor.function.__module__
    if getattr(sys.modules.get(module_name), factor.name, None) is factor:
        return resolve_name, (f"{module_name}:{factor.name}",)
    return FunctionFactor, tuple(vars(factor).values())


# For multiprocessing only: cloudpickle must still send a notebook's function to a cluster by value.
ForkingPickler.register(FunctionFactor, _reduce_function_factor)

type FactorDecorator = Callable[[Callable[..., Any]], FunctionFactor]


def order_factor(
    *,
    columns: Sequence[str] = ORDER_COLUMNS,
    smooth: int = 1,
    direction: Literal[1, -1] | None = None,
    tags: Sequence[str] = (),
) -> FactorDecorator:
    """Declare a function from one stock-day's `Orders` to a number.

    Only `columns` are read. The engine averages the daily values over `smooth` trading days.
    `direction` says which end is long.
    """
    inputs = Inputs(orders=tuple(columns), lookback=0)
    entry_defaults = {"smooth": smooth, "direction": direction, "tags": tags}
    return lambda function: FunctionFactor(function, inputs, entry_defaults)


def bar_factor(
    *,
    lookback: int | str | None = None,
    fields: Sequence[str] = (),
    factors: Sequence[str] = (),
    traded_only: bool = False,
    smooth: int = 1,
    direction: Literal[1, -1] | None = None,
    tags: Sequence[str] = (),
) -> FactorDecorator:
    """Declare a function from `Bars` to a date x asset DataFrame or array.

    `lookback` is how many earlier days a value needs, or the name of the parameter that says so.
    `factors` names the factors that it reads with ``bars.factor``. See `Inputs` for the rest.
    """
    lookback_parameter = lookback if isinstance(lookback, str) else None
    lookback_days = None if isinstance(lookback, str) else lookback
    inputs = Inputs(
        bars=tuple(fields), factors=tuple(factors), lookback=lookback_days, traded_only=traded_only
    )
    entry_defaults = {"smooth": smooth, "direction": direction, "tags": tags}
    return lambda function: FunctionFactor(function, inputs, entry_defaults, lookback_parameter)
