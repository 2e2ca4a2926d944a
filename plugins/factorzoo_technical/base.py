"""The indicators' base class: each factor is one line of a formula, or that line's rule."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from itertools import batched
from typing import TYPE_CHECKING, ClassVar, Literal

import factorzoo as fz
from factorzoo_technical.lines import LineSpec

if TYPE_CHECKING:
    from factorzoo_technical.operators import Formula, OperatorFactory

_MAX_RESULTS_IN_MEMORY = 16
_OUTPUT_PARAMETERS = ("line", "rule", "oversold", "overbought")
_COMMON_DOC = """\
It runs over the stock's own traded bars, as 通达信 does: a suspended day is skipped and gives NaN. By
factorzoo's convention, a bar that lacks a required high or low is skipped too; a tie (within 1e-9 of the
close, or of 100 for an oscillator) repeats the rule's previous signal; and a rule is NaN until its first
signal."""


class Indicator(ABC):
    """A factor that is one line of a formula, or that line's rule."""

    doc: ClassVar[str]
    inputs: ClassVar[fz.Inputs]
    rule: bool

    def __init_subclass__(cls) -> None:
        cls.doc = f"{inspect.cleandoc(cls.__doc__ or '')}\n\n{_COMMON_DOC}"

    @property
    @abstractmethod
    def line_spec(self) -> LineSpec:
        """The line of the formula that this factor reads."""

    @abstractmethod
    def build_formula(self, operators: OperatorFactory) -> Formula:
        """Return a new stateful function from the fields in `inputs` to the indicator's lines."""

    @property
    def unit(self) -> Literal["price"] | None:
        return "price" if self.line_spec.is_price and not self.rule else None

    @property
    def formula_key(self) -> Hashable:
        """Equal for the factors that one evaluation of the formula serves."""
        return type(self), *(value for name, value in vars(self).items() if name not in _OUTPUT_PARAMETERS)

    def compute(self, bars: fz.Bars, /) -> fz.Floats:
        return next(self.compute_many([self], bars))

    @staticmethod
    def compute_many(factors: Sequence[Indicator], bars: fz.Bars, /) -> Iterator[fz.Floats]:
        """Yield each factor's values. One pass over the prices serves several factors."""
        from factorzoo_technical.tiled_execution import compute_indicators

        for batch in batched(factors, _MAX_RESULTS_IN_MEMORY, strict=False):
            results = compute_indicators(batch, bars.market)
            while results:
                yield results.pop(0)  # popped, so that the consumer can free it
