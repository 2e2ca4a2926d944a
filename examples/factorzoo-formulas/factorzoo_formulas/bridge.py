"""Pass the traded bars to qweave as one long table, and put its columns back on the market's axes."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import batched

import numpy as np
import polars as pl
import qweave

import factorzoo as fz

BENCHMARK = "000300.SH"
MAX_CELLS = 1 << 26
"""The results of one call, 512 MB. A larger request takes several calls."""

# For each family: qweave's builder, and a function from its names to the registry's.
_FAMILIES = {
    "alpha101": (qweave.worldquant_alpha101, lambda name: name.removeprefix("alpha").zfill(3)),
    "alpha158": (qweave.qlib_alpha158, str.lower),
    "alpha191": (qweave.gtja_alpha191, lambda name: name.removeprefix("gtja_alpha")),
}
_FIELD_BY_INPUT = {"shares": "volume", "cap": "total_cap"}


@cache
def load_expressions(family: str) -> dict[str, qweave.PyExpr]:
    """Return a family's formulas, by the names that the registry gives them."""
    build, rename = _FAMILIES[family]
    with contextlib.redirect_stdout(io.StringIO()):  # qweave prints its inputs
        return {rename(expression.output_name()): expression for expression in build({})}


def get_expression(family: str, name: str, volume: str) -> qweave.PyExpr:
    expressions = load_expressions(family)
    if name not in expressions:
        raise fz.unknown(f"formula of {family}:", name, expressions)
    if volume == "shares":
        return expressions[name].replace_inputs({"volume": "shares"})
    return expressions[name]


class LongTable:
    """A row for each traded bar. A suspended day has no row, so qweave's windows skip it."""

    def __init__(self, bars: fz.Bars) -> None:
        self._market = bars.market
        stocks, self._days = np.nonzero(np.isfinite(bars.array("close")).T)
        self._cells = self._days * bars.market.shape[1] + stocks
        self._columns = {"stock": pl.Series(stocks), "day": pl.Series(self._days)}

    def evaluate(self, expressions: Sequence[qweave.PyExpr]) -> Iterator[fz.Floats]:
        """Yield each expression's date x asset values. Those in one call to qweave share subexpressions."""
        batch_size = max(MAX_CELLS // max(len(self._cells), 1), 1)
        for batch in batched(expressions, batch_size, strict=False):
            for name in {name for expression in batch for name in expression.collect_inputs()}:
                if name not in self._columns:
                    self._columns[name] = pl.Series(self._read_input(name))
            aliased = [expression.alias(f"result{index}") for index, expression in enumerate(batch)]
            results = qweave.compute_alphas(pl.DataFrame(self._columns), "stock", "day", aliased)
            for index, expression in enumerate(batch):
                yield self._to_market_axes(results[f"result{index}"], expression)

    def _to_market_axes(self, column: pl.Series, expression: qweave.PyExpr) -> fz.Floats:
        values = np.full(self._market.shape, np.nan)
        values.ravel()[self._cells] = column.to_numpy()
        values[np.isinf(values)] = np.nan
        if "industry" in expression.collect_inputs():
            values[np.isnan(self._market.field("industry"))] = np.nan
        return values

    def _read_input(self, name: str) -> np.ndarray:
        market = self._market
        if name in ("index_open", "index_close"):
            if BENCHMARK not in market.data.indexes:
                raise fz.MissingDataError(
                    f"Import the bars of the index {BENCHMARK} with `factorzoo import bars`."
                )
            opens, closes = market.data.index(BENCHMARK)
            return (opens if name == "index_open" else closes)[self._days]
        if name == "volume":
            return self._read_input("shares") * (self._read_input("raw_close") / self._read_input("close"))
        column = market.field(_FIELD_BY_INPUT.get(name, name)).take(self._cells)
        return np.nan_to_num(column, nan=-1).astype(np.int32) if name == "industry" else column
