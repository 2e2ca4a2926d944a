"""The Factor protocol, and the optional abilities that the engine looks for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from numpy.typing import ArrayLike

from factorzoo._utils.arrays import Floats


@dataclass(frozen=True)
class Inputs:
    """What a factor reads. Naming order columns makes it an order factor; any other is a bar factor."""

    orders: tuple[str, ...] = ()
    """Order columns, from ``time``, ``side``, ``price`` and ``qty``."""
    bars: tuple[str, ...] = ()
    """Bar fields, whose absence is reported before the factor runs. Others load when first used."""
    factors: tuple[str, ...] = ()
    """Other factors, by registry name."""
    lookback: int | None = None
    """The value on a day needs that day and this many before it. None: the whole history."""
    traded_only: bool = False
    """Run over each stock's own traded bars, skipping its suspensions; `lookback` counts those."""


class Factor[Data](Protocol):
    """A way to compute one number per stock and day, from what was known at that day's close.

    An order factor gets an `OrderBatch` and returns one value per stock in it. A bar factor gets
    `Bars` and returns a date x asset array or DataFrame. What cannot be computed is NaN. Smoothing,
    scaling, storage and parallelism are the engine's job; `compute` may run on several threads.
    A factor in yuan has the attribute ``unit = "price"``, and is divided by the close wherever stocks
    are compared.
    """

    @property
    def inputs(self) -> Inputs: ...

    def compute(self, data: Data, /) -> ArrayLike: ...


@runtime_checkable
class FactorFamily[Data](Protocol):
    """A bar factor that is cheaper to compute together with others. The engine then ignores `compute`.

    Factors that share one `compute_many` function form a family.
    """

    @staticmethod
    def compute_many(factors: Sequence[Any], data: Data, /) -> Iterable[ArrayLike]:
        """Yield the values of each of `factors`, in order. A value must not depend on the other factors.

        The engine takes each result when it is needed, so a generator need not hold them all in memory.
        """
        ...


@runtime_checkable
class CompositeFactor(Protocol):
    """A built-in factor whose value depends only on that day's values of its ``inputs.factors``.

    It is computed on the axes of those components, so it needs no bars.
    """

    @property
    def reads_daily_values(self) -> bool:
        """Whether the components are taken before their smoothing, which the composite then inherits."""
        ...

    def combine(self, components: Iterable[Floats], /) -> Floats:
        """Combine date x asset arrays of one shape, given in the order of ``inputs.factors``."""
        ...
