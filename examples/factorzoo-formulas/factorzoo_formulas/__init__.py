"""Alpha101, Alpha158 and Alpha191 as factors. The qweave library computes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import factorzoo as fz


@dataclass(frozen=True)
class Formula:
    """A formula of WorldQuant's Alpha101, Qlib's Alpha158 or Guotai Junan's Alpha191, as qweave computes it.

    Prices are adjusted. Windows run over each stock's own traded bars, and ranks over all stocks that
    traded that day. The benchmark is the CSI 300. `volume` is adjusted the other way, as in Qlib, so
    that a split does not look like trading; it is in plain shares for a formula that compares volumes
    across stocks. An infinite result is NaN. No direction is declared.
    """

    family: Literal["alpha101", "alpha158", "alpha191"]
    formula: str
    volume: Literal["adjusted", "shares"] = "adjusted"

    inputs = fz.Inputs(bars=("close",))

    def compute(self, bars: fz.Bars, /) -> fz.Floats:
        return next(self.compute_many([self], bars))

    @staticmethod
    def compute_many(formulas: Sequence[Formula], bars: fz.Bars, /) -> Iterator[fz.Floats]:
        """Yield each formula's values. The engine calls this once, with all that are requested."""
        from factorzoo_formulas.bridge import LongTable, get_expression

        expressions = [get_expression(each.family, each.formula, each.volume) for each in formulas]
        return bars.shared(LongTable, lambda: LongTable(bars)).evaluate(expressions)


@fz.hookimpl
def register_factors():
    return [Formula]


@fz.hookimpl
def register_entries():
    return [Path(__file__).with_name("registry.yaml")]
