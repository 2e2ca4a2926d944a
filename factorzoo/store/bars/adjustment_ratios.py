"""Adjustment ratios from adjustment factors or adjusted prices, where there is no previous close.

An adjustment ratio is the growth of the cumulative adjustment from a stock's last traded day to its next.
Two source files may have different adjustment bases, so a ratio across a file boundary is used only on
evidence that they share one.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from factorzoo._utils.arrays import Bools, Floats, Ints
from factorzoo._utils.parallel import in_blocks, in_steps
from factorzoo.market.data import PRICE_FIELDS
from factorzoo.store.bars.grid import Grid
from factorzoo.store.bars.segments import Segment, select_segments

if TYPE_CHECKING:
    import polars as pl

_FACTOR_TOLERANCE = 2e-6  # the rounding error of factors derived from printed or float32 prices
_PRICE_LIMIT_TOLERANCE = 0.01


class CellPairs(NamedTuple):
    """Pairs of grid cells: two consecutive traded days of one stock."""

    earlier: Ints
    later: Ints


class AdjacentValuePairs:
    """The values, at pairs of cells, of a field that is comparable only within one source file."""

    def __init__(self, grid: Grid, segments: Sequence[Segment], name: str, cells: CellPairs) -> None:
        self._grid = grid
        self._values = {segment: segment.read_values(name) for segment in select_segments(segments, name)}
        self.cells = cells
        self.earlier_values, later_values = self._overlay_at_pairs(self._values)
        self.ratios = later_values / self.earlier_values
        self._earlier_hashes, self._later_hashes = self._get_row_attributes(
            {segment: segment.read_column("series").to_numpy() for segment in self._values}
        )
        self.is_same_file: Bools = self._earlier_hashes == self._later_hashes

    def has_shared_base(self, pair_indices: Ints) -> Bools:
        """Return whether both values come from one layout whose files all have the same adjustment base."""
        layouts = sorted({segment.schema.layout for segment in self._values})
        earlier_layouts, later_layouts = self._get_row_attributes(
            {
                segment: layouts.index(segment.schema.layout) if segment.schema.has_shared_base else -1
                for segment in self._values
            }
        )
        earlier_layouts, later_layouts = earlier_layouts[pair_indices], later_layouts[pair_indices]
        return np.asarray((earlier_layouts == later_layouts) & (earlier_layouts >= 0))

    def compare_overlapping_files(self, pair_indices: Ints) -> tuple[Floats, Bools]:
        """Look for evidence in the overridden rows of pairs that cross a file boundary.

        Return the ratio in the latest file that has both days (NaN if none has), and whether the pair's
        two files have the same open, high, low or close on either day.
        """
        import polars as pl

        ratios = np.full(len(pair_indices), np.nan)
        has_equal_price = np.zeros(len(pair_indices), bool)
        output_indices = np.flatnonzero(~np.isnan(self.ratios[pair_indices]))
        if not len(output_indices):
            return ratios, has_equal_price
        selected = pair_indices[output_indices]
        earlier_cells, later_cells = self.cells.earlier[selected], self.cells.later[selected]
        rows = self._collect_rows(np.concatenate([earlier_cells, later_cells]))
        pairs = pl.DataFrame(
            {
                "output_index": output_indices,
                "earlier_cell": earlier_cells,
                "later_cell": later_cells,
                "earlier_hash": self._earlier_hashes[selected],
                "later_hash": self._later_hashes[selected],
            }
        )

        same_file = (
            pairs.join(rows, left_on="earlier_cell", right_on="cell")
            .join(rows, left_on=["later_cell", "series"], right_on=["cell", "series"])
            .sort("import_order")
        )
        ratios[same_file["output_index"].to_numpy()] = (
            same_file["value_right"] / same_file["value"]
        ).to_numpy()

        is_equal = pl.any_horizontal(pl.col(name) == pl.col(f"{name}_right") for name in PRICE_FIELDS)
        for cell_column in ("earlier_cell", "later_cell"):
            same_day = pairs.join(rows, left_on=[cell_column, "earlier_hash"], right_on=["cell", "series"])
            same_day = same_day.join(rows, left_on=[cell_column, "later_hash"], right_on=["cell", "series"])
            has_equal_price[same_day.filter(is_equal)["output_index"].to_numpy()] = True
        return ratios, has_equal_price

    def _collect_rows(self, cells: Ints) -> pl.DataFrame:
        """Return every imported row that has a value at one of `cells`, including overridden rows."""
        import polars as pl

        is_selected = np.zeros(self._grid.size + 1, bool)  # the last element is for rows outside the axes
        is_selected[cells] = True
        frames = []
        for segment, values in self._values.items():
            segment_cells = self._grid.get_cells(segment)
            rows = np.flatnonzero(is_selected[segment_cells] & ~np.isnan(values))
            columns: dict[str, NDArray[Any]] = {"cell": segment_cells[rows], "value": values[rows]}
            columns |= {name: segment.read_values(name)[rows] for name in PRICE_FIELDS}
            source_hashes = segment.read_column("series").gather(rows).cast(pl.Float64)
            frames.append(pl.DataFrame(columns, nan_to_null=True).with_columns(source_hashes))
        return pl.concat(frames).with_row_index("import_order")

    def _overlay_at_pairs(self, values_by_segment: Mapping[Segment, Floats]) -> tuple[Floats, Floats]:
        """Overlay one value per row, and return the results at the earlier and at the later cells."""
        values = self._grid.overlay_values((segment, [rows]) for segment, rows in values_by_segment.items())
        earlier_values, later_values = np.empty((2, len(self.cells.later)))

        def gather_block(pairs: slice) -> None:
            values.take(self.cells.earlier[pairs], out=earlier_values[pairs], mode="clip")
            values.take(self.cells.later[pairs], out=later_values[pairs], mode="clip")

        in_blocks(gather_block, len(earlier_values), 1)
        return earlier_values, later_values

    def _get_row_attributes(self, attributes: Mapping[Segment, Ints | int]) -> tuple[Floats, Floats]:
        """Return `attributes` (per row or per segment) of the rows that supplied each pair's values."""
        return self._overlay_at_pairs(
            {
                segment: np.where(np.isnan(values), np.nan, attributes[segment])
                for segment, values in self._values.items()
            }
        )


def compute_ratios_from_factors(
    factors: AdjacentValuePairs, raw_close: Floats, price_limits: Floats
) -> Floats:
    """Return the adjustment ratio of each pair of adjustment factors, or NaN where it is unproven.

    `raw_close` is date x asset, and `price_limits` has one fraction per stock.
    """
    ratios = factors.ratios.copy()
    boundaries = np.flatnonzero(~factors.is_same_file)
    if len(boundaries):
        boundary_ratios = ratios[boundaries]
        has_shared_base = factors.has_shared_base(boundaries)
        # Every forward-adjusted export ends at 1, so two factors of 1 do not prove a shared base.
        differs_from_one = np.abs(factors.earlier_values[boundaries] - 1) > _FACTOR_TOLERANCE
        is_unchanged = (np.abs(boundary_ratios - 1) < _FACTOR_TOLERANCE) & (
            has_shared_base | differs_from_one
        )

        # On a shared base a factor can only rise, and the adjusted return must respect the price limit.
        later_cells = factors.cells.later[boundaries]
        price_ratios = raw_close.take(later_cells) / raw_close.take(factors.cells.earlier[boundaries])
        max_returns = price_limits[later_cells % len(price_limits)] + _PRICE_LIMIT_TOLERANCE
        is_within_limit = np.abs(boundary_ratios * price_ratios - 1) < max_returns
        is_plausible_rise = has_shared_base & (boundary_ratios > 1) & is_within_limit
        ratios[boundaries[~is_unchanged & ~is_plausible_rise]] = np.nan

        changed = boundaries[~is_unchanged]
        same_file_ratios, _ = factors.compare_overlapping_files(changed)
        ratios[changed] = np.where(np.isnan(same_file_ratios), ratios[changed], same_file_ratios)

    def round_to_one(pairs: slice) -> None:
        np.copyto(ratios[pairs], 1.0, where=np.abs(ratios[pairs] - 1) < _FACTOR_TOLERANCE)

    in_steps(round_to_one, len(ratios), 1)
    return ratios


def compute_gross_returns(closes: AdjacentValuePairs) -> Floats:
    """Return later / earlier for pairs of proportionally adjusted closes, or NaN where it is unproven."""
    gross_returns = closes.ratios.copy()
    boundaries = np.flatnonzero(~closes.is_same_file)
    same_file_ratios, has_equal_price = closes.compare_overlapping_files(boundaries)
    gross_returns[boundaries] = np.where(has_equal_price, gross_returns[boundaries], same_file_ratios)
    return gross_returns
