"""One pass over the prices for many indicators, in tiles of one asset block by one date chunk."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

import factorzoo as fz
from factorzoo_technical.lines import LineSpec
from factorzoo_technical.operators import Formula, OperatorFactory, Writer

# Small enough that the windows, and a formula's intermediate results, stay in the CPU cache.
_BLOCK_ASSETS = 512
_TILE_CELLS = 40_000
_PAGE_CELLS = 512  # float64 values in a 4 KB memory page


class TiledFactor(Protocol):
    """What the executor needs of an `Indicator`."""

    @property
    def inputs(self) -> fz.Inputs: ...

    @property
    def rule(self) -> bool: ...

    @property
    def unit(self) -> str | None: ...

    @property
    def line_spec(self) -> LineSpec: ...

    @property
    def formula_key(self) -> Hashable: ...

    def build_formula(self, operators: OperatorFactory) -> Formula: ...


class _BoundFormula(NamedTuple):
    """A formula on one asset block, and the writer of each requested line."""

    evaluate: Formula
    reads_range: bool
    writers: Sequence[tuple[str, Writer]]


def compute_indicators(factors: Sequence[TiledFactor], market: fz.Market) -> list[fz.Floats]:
    """Return each factor's values on the market's axes."""
    fields = {name: market.field(name) for factor in factors for name in factor.inputs.bars}
    if "raw_close" in market.fields and any(factor.unit for factor in factors):
        # Additively adjusted prices are no multiple of raw ones, so their lines keep the chart's scale.
        is_proportional = (market.traded & ~market.unadjusted).any(axis=0)
        raw_close = market.field("raw_close")
        fields["raw_close"] = (
            raw_close if is_proportional.all() else np.where(is_proportional, raw_close, np.nan)
        )
    results = [np.empty(market.shape) for _ in factors]
    day_count, asset_count = market.shape

    def touch_pages(indices: slice) -> None:
        for result in results[indices]:
            result.reshape(-1)[::_PAGE_CELLS] = 0

    def compute_assets(assets: slice) -> None:
        for start in range(assets.start, assets.stop, _BLOCK_ASSETS):
            _compute_block(slice(start, min(start + _BLOCK_ASSETS, assets.stop)), factors, fields, results)

    # All threads write to every page of a result, and would wait for each other's page faults.
    fz.in_blocks(touch_pages, len(results), day_count * asset_count)
    fz.in_blocks(compute_assets, asset_count, day_count)
    return results


def _compute_block(
    assets: slice,
    factors: Sequence[TiledFactor],
    fields: Mapping[str, fz.Floats],
    results: Sequence[fz.Floats],
) -> None:
    """Write the columns `assets` of each of `results`, one date chunk at a time."""
    day_count = len(results[0])
    chunk_rows = max(min(_TILE_CELLS // (assets.stop - assets.start), day_count), 1)
    operators = OperatorFactory(chunk_rows, assets)
    readers = {name: operators.create_reader(field) for name, field in fields.items()}
    mask_incomplete_bars = operators.create_incomplete_bar_mask()
    count_closes, count_complete_bars = operators.create_counter(), operators.create_counter()
    formulas = _bind_formulas(factors, results, chunk_rows, assets)
    for start in range(0, day_count, chunk_rows):
        rows = slice(start, start + chunk_rows)
        tiles = {name: read(rows) for name, read in readers.items()}
        close = tiles["chart_close"]
        raw_close = tiles.get("raw_close", close)
        close_counts = count_closes(close)
        if "chart_high" in tiles:
            high, low = tiles["chart_high"], tiles["chart_low"]
            complete_close = mask_incomplete_bars(close, high, low)
            complete_counts = count_complete_bars(complete_close)
        for formula in formulas:
            if formula.reads_range:
                lines, bar_counts = formula.evaluate(complete_close, high, low), complete_counts
            else:
                lines, bar_counts = formula.evaluate(close), close_counts
            for line_name, write in formula.writers:
                write(rows, lines[line_name], bar_counts, close, raw_close)


def _bind_formulas(
    factors: Sequence[TiledFactor], results: Sequence[fz.Floats], chunk_rows: int, assets: slice
) -> list[_BoundFormula]:
    """Build one formula for each distinct `formula_key` among `factors`."""
    outputs_by_key: dict[Hashable, list[tuple[TiledFactor, fz.Floats]]] = {}
    for factor, result in zip(factors, results, strict=True):
        outputs_by_key.setdefault(factor.formula_key, []).append((factor, result))
    formulas = []
    for outputs in outputs_by_key.values():
        operators = OperatorFactory(chunk_rows, assets, {factor.line_spec.name for factor, _ in outputs})
        writers = []
        for factor, result in outputs:
            create_writer = operators.create_rule_writer if factor.rule else operators.create_line_writer
            writers.append((factor.line_spec.name, create_writer(factor.line_spec, result)))
        first_factor, _ = outputs[0]
        reads_range = "chart_high" in first_factor.inputs.bars
        formulas.append(_BoundFormula(first_factor.build_formula(operators), reads_range, writers))
    return formulas
