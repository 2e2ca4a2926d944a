"""Price adjustment (复权): from imported prices to prices whose ratios are adjusted returns.

1. Each stock-day has *selected* prices: those of its first adjustment type in `ADJUSTMENT_TYPES`.
2. Each traded day has an adjustment ratio to the stock's last traded day: from the ex-rights previous
   close, else from adjustment factors, else from proportionally adjusted prices. Suspended rows are
   excluded, so an ex-date during a suspension cannot become a return.
3. Adjusted prices are the selected prices times the running product of the ratios, starting at 1. They
   end at the first unknown ratio, and later data never changes an earlier value.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from factorzoo._utils.arrays import Bools, Floats, Ints, read_only
from factorzoo._utils.parallel import by_days
from factorzoo.market.rules import LIMITS
from factorzoo.market.symbols import board
from factorzoo.store.bars import kernels
from factorzoo.store.bars.adjustment_ratios import (
    AdjacentValuePairs,
    CellPairs,
    compute_gross_returns,
    compute_ratios_from_factors,
)
from factorzoo.store.bars.grid import Grid
from factorzoo.store.bars.missing_days import RATIO_TOLERANCE, estimate_gap_ratios, find_partial_market_gaps
from factorzoo.store.bars.segments import (
    ADJUSTMENT_TYPES,
    LIMIT_FIELDS,
    RAW_TYPES,
    RETURN_TYPES,
    SUSPENSION_FLAGGED,
    SUSPENSION_INFERRED,
    Segment,
    select_segments,
)
from factorzoo.store.codes import format_symbol


class CumulativeAdjustment(NamedTuple):
    """The multiplier from selected prices to adjusted prices, and the rows on which it is valid."""

    scale: Floats
    """Date x asset."""
    start_rows: Ints
    """Per stock: the first row with an adjusted price, or the row count."""
    stop_rows: Ints
    """Per stock: the row of the first unknown ratio after its start, or the row count."""


class StoredPrices:
    """The price fields of a list of segments, each computed on request as a date x asset array."""

    def __init__(self, grid: Grid, segments: Sequence[Segment]) -> None:
        self._grid = grid
        self._segments = segments
        self._segments_by_type = {
            name: [segment for segment in segments if segment.schema.adjustment_type == name]
            for name in ADJUSTMENT_TYPES
        }
        self._available_types = [
            name for name in ADJUSTMENT_TYPES if select_segments(self._segments_by_type[name], "close")
        ]
        self._has_factors = bool(select_segments(segments, "adj_factor"))

    def has_field(self, name: str, adjustment_types: Sequence[str] = ADJUSTMENT_TYPES) -> bool:
        """Return whether any of `adjustment_types` has both closes and the field `name`."""
        return any(
            select_segments(self._segments_by_type[adjustment_type], name)
            for adjustment_type in self._available_types
            if adjustment_type in adjustment_types
        )

    @property
    def has_adjusted_returns(self) -> bool:
        """Whether the segments have the fields from which adjusted returns are computed."""
        has_previous_close = any(
            segment.schema.adjustment_type != "chart"
            for segment in select_segments(self._segments, "prev_close")
        )
        can_adjust_raw = self.has_field("close", RAW_TYPES) and (self._has_factors or has_previous_close)
        return can_adjust_raw or "proportional" in self._available_types

    @property
    def is_fully_adjusted(self) -> bool:
        """Whether every traded cell has an adjusted price, so that chart prices equal adjusted prices."""
        return self._is_unadjusted is None

    @cached_property
    def is_suspended(self) -> Bools:
        """Whether the latest row says that the stock did not trade.

        An inferred suspension does not override another vendor's bar, since it may be a gap in the data.
        """
        if not select_segments(self._segments, "suspended"):
            return np.zeros(self._grid.shape, bool)
        layouts = sorted({segment.schema.layout for segment in self._segments})
        cell_states = np.zeros(self._grid.size + 1, np.int16)  # the last is for rows outside the axes
        for segment in self._segments:
            has_flags, has_bars = segment.has_numeric_field("suspended"), segment.has_numeric_field("close")
            if not (has_flags or has_bars):
                continue
            flags = np.zeros(len(segment.days), np.int8)
            if has_flags:
                flags[:] = segment.read_column("suspended").fill_null(0).to_numpy()
            kernels.mark_suspended_cells(
                self._grid.get_cells(segment),
                flags == SUSPENSION_FLAGGED,
                flags == SUSPENSION_INFERRED,
                layouts.index(segment.schema.layout) + 1,
                has_bars,
                cell_states,
            )
        return np.asarray(cell_states[:-1] == kernels.SUSPENDED_CELL).reshape(self._grid.shape)

    @cached_property
    def is_traded(self) -> Bools:
        return read_only(self._close == self._close)  # not NaN, in one pass

    def compute_raw(self, name: str) -> Floats:
        """Return the unadjusted price field `name` in yuan, or NaN where it is unknown."""
        values = self._select_prices(name, fill_from_other_types=name != "prev_close")
        if name == "prev_close" and self._has_factors:
            cells = self._find_cell_pairs(self._is_raw & np.isnan(values))
            previous_closes = self._close.take(cells.earlier) / self._compute_factor_ratios(cells)
            values.put(cells.later, np.round(previous_closes, 2))
        if set(self._available_types) <= set(RAW_TYPES):
            return values
        return np.where(self._is_raw, values, np.nan)

    def compute_adjusted(self, name: str) -> Floats:
        """Return the adjusted price field `name`, or NaN where the adjustment is unknown."""
        values = self._scale_prices(name)
        if self._is_unadjusted is not None:
            values[self._is_unadjusted] = np.nan
        return values

    def compute_chart(self, name: str) -> Floats:
        """Return the price field `name` adjusted where possible, and otherwise as imported.

        A stock without any adjusted price takes additively adjusted prices if they cover all its bars.
        """
        values = self._scale_prices(name)
        if "chart" in self._available_types and len(self._available_types) > 1:
            is_covered = ~(self.is_traded & np.isnan(self._closes_by_type["chart"])).any(axis=0)
            uses_chart = is_covered & (self.cumulative_adjustment.start_rows == len(values))
            values[:, uses_chart] = self._overlay_prices("chart", name)[:, uses_chart]
        return values

    @cached_property
    def cumulative_adjustment(self) -> CumulativeAdjustment:
        row_count, stock_count = self._grid.shape
        start_rows, first_ratio_rows, stop_rows = np.full((3, stock_count), row_count)
        if not self.has_adjusted_returns:
            return CumulativeAdjustment(np.broadcast_to(1.0, self._grid.shape), start_rows, stop_rows)
        scale = self._compute_ratios()
        kernels.accumulate_ratios(
            scale, self._is_adjustable, np.ones(stock_count), start_rows, first_ratio_rows, stop_rows
        )
        # A stock without any known ratio has an adjusted price only if it has a single bar.
        columns = np.flatnonzero((first_ratio_rows == row_count) & (start_rows < row_count))
        is_valid_start = self._is_single_adjustable_bar(start_rows[columns], columns)
        start_rows[columns[~is_valid_start]] = row_count
        return CumulativeAdjustment(scale, start_rows, stop_rows)

    @cached_property
    def _is_unadjusted(self) -> Bools | None:
        """The traded cells without an adjusted price, or None if there are none."""
        is_unadjusted = self.is_traded & ~self._is_adjustable
        _, start_rows, stop_rows = self.cumulative_adjustment
        row_count = len(is_unadjusted)
        columns = np.flatnonzero((start_rows > self.is_traded.argmax(axis=0)) | (stop_rows < row_count))
        rows = np.arange(row_count)[:, None]
        is_outside = (rows < start_rows[columns]) | (rows >= stop_rows[columns])
        is_unadjusted[:, columns] |= self.is_traded[:, columns] & is_outside
        return is_unadjusted if is_unadjusted.any() else None

    def _scale_prices(self, name: str) -> Floats:
        """Return the selected prices times the cumulative adjustment."""
        # A limit price is compared for equality, so it must have the adjustment type of the selected close.
        values = self._select_prices(name, fill_from_other_types=name not in LIMIT_FIELDS)
        scaled = np.empty(values.shape) if name == "close" else values  # the selected close is cached
        by_days(np.multiply, [values, self.cumulative_adjustment.scale], scaled)
        return scaled

    def _overlay_prices(self, adjustment_type: str, name: str) -> Floats:
        """Overlay the field `name` of the segments of one adjustment type.

        Raw prices merge field by field. An adjusted row has its own adjustment base, so it replaces all
        fields of an earlier row.
        """
        segments = self._segments_by_type[adjustment_type]
        if adjustment_type in RAW_TYPES:
            return self._grid.overlay_numeric_field(segments, name)
        values = self._grid.overlay_values(
            (segment, [_read_overriding_values(segment, name)])
            for segment in select_segments(segments, "close")
        )
        values[np.isinf(values)] = np.nan
        return values

    @cached_property
    def _closes_by_type(self) -> dict[str, Floats]:
        closes = {name: self._overlay_prices(name, "close") for name in self._available_types}
        for close in closes.values():
            _fill_nan(close, self.is_suspended)
        return closes

    @cached_property
    def _close(self) -> Floats:
        """The selected close."""
        close, *fallback_closes = self._closes_by_type.values()
        for fallback_close in fallback_closes:
            close = np.where(np.isnan(close), fallback_close, close)
        return close

    @cached_property
    def _is_raw(self) -> Bools:
        return self._has_close(RAW_TYPES)

    @cached_property
    def _is_adjustable(self) -> Bools:
        return self._has_close(RETURN_TYPES)

    def _has_close(self, adjustment_types: Sequence[str]) -> Bools:
        """Return a mask of the cells that have a close of any of `adjustment_types`."""
        if set(self._available_types) <= set(adjustment_types):
            return self.is_traded
        has_close = np.zeros(self._grid.shape, bool)
        for adjustment_type in set(self._available_types) & set(adjustment_types):
            has_close |= ~np.isnan(self._closes_by_type[adjustment_type])
        return read_only(has_close)

    def _select_prices(self, name: str, *, fill_from_other_types: bool = True) -> Floats:
        """Return the field `name` on the scale of the selected close.

        With `fill_from_other_types`, a missing value is rescaled from the next type in `RETURN_TYPES`.
        """
        if name == "close":
            return self._close
        if len(self._available_types) == 1:
            values = self._overlay_prices(self._available_types[0], name)
            _fill_nan(values, ~self.is_traded)
            return values
        values = np.full(self._grid.shape, np.nan)
        is_assigned = np.zeros(self._grid.shape, bool)
        for adjustment_type, close in self._closes_by_type.items():
            has_close = ~np.isnan(close)
            prices = self._overlay_prices(adjustment_type, name)
            if fill_from_other_types and adjustment_type in RETURN_TYPES:
                prices *= self._close / close
                np.copyto(values, prices, where=np.isnan(values))
            else:
                np.copyto(values, prices, where=has_close & ~is_assigned)
            is_assigned |= has_close
        return values

    def _compute_ratios(self) -> Floats:
        """Return the adjustment ratio of each adjustable cell to the previous one, or NaN if unknown."""
        close = read_only(self._close)
        if self.has_field("prev_close"):
            ratios = self._select_prices("prev_close")
        else:
            ratios = np.full(close.shape, np.nan)
        last_closes = np.full(close.shape[1], np.nan)
        kernels.convert_previous_closes_to_ratios(close, self._is_adjustable, last_closes, ratios)

        # After days that were not imported, the previous close does not refer to the last imported bar.
        has_row = self.is_traded | self.is_suspended
        is_missing_day = ~np.asarray(has_row.any(axis=1))
        gaps = self._find_gap_pairs(is_missing_day, find_partial_market_gaps(has_row, ratios), ratios)
        ex_date_ratios = ratios.take(gaps.later)
        ratios.put(gaps.later, np.nan)

        if self._has_factors:
            cells = self._find_cell_pairs(self._is_adjustable & np.isnan(ratios))
            ratios.put(cells.later, self._compute_factor_ratios(cells))
        if "proportional" in self._available_types:
            cells = self._find_cell_pairs(self._is_adjustable & np.isnan(ratios))
            ratios.put(cells.later, self._compute_proportional_ratios(cells))

        is_unresolved = np.isnan(ratios.take(gaps.later))
        if is_unresolved.any():
            cells = CellPairs(gaps.earlier[is_unresolved], gaps.later[is_unresolved])
            estimates = estimate_gap_ratios(
                self._grid, self._segments, close, is_missing_day, cells, ex_date_ratios[is_unresolved]
            )
            ratios.put(cells.later, estimates)
        return ratios

    @cached_property
    def _previous_cells(self) -> NDArray[np.int32]:
        """For each cell, the stock's last earlier adjustable cell, or -1."""
        cells = np.full(self._grid.shape, -1, np.int32)
        kernels.find_previous_cells(self._is_adjustable, cells)
        return cells

    def _find_cell_pairs(self, mask: Bools) -> CellPairs:
        """Pair each cell in `mask` with its previous adjustable cell, if it has one."""
        later_cells = np.flatnonzero(mask & (self._previous_cells >= 0))
        return CellPairs(self._previous_cells.take(later_cells).astype(np.int64), later_cells)

    def _find_gap_pairs(self, is_missing_day: Bools, partial_gap_cells: Ints, ratios: Floats) -> CellPairs:
        """Return the pairs whose ratio is not 1 and that span a missing day or end a partial gap."""
        if not is_missing_day.any() and not len(partial_gap_cells):
            return CellPairs(np.empty(0, np.int64), np.empty(0, np.int64))
        cumulative_missing = np.cumsum(is_missing_day)
        previous_rows = self._previous_cells // self._grid.shape[1]
        follows_gap = cumulative_missing[:, None] > cumulative_missing[previous_rows]
        follows_gap.put(partial_gap_cells, True)
        return self._find_cell_pairs(
            self._is_adjustable & follows_gap & (np.abs(ratios - 1) > RATIO_TOLERANCE)
        )

    def _compute_factor_ratios(self, cells: CellPairs) -> Floats:
        """Return the adjustment ratios that the adjustment factors give between raw closes."""
        if not len(cells.later):
            return np.empty(0)
        latest_limits = {rule.board: rule.ordinary for rule in LIMITS}  # also each board's widest
        limits = np.array([latest_limits[board(format_symbol(code))] for code in self._grid.codes.tolist()])
        factors = AdjacentValuePairs(self._grid, self._segments, "adj_factor", cells)
        ratios = compute_ratios_from_factors(factors, self._close, limits)
        ratios[~(self._is_raw.take(cells.earlier) & self._is_raw.take(cells.later))] = np.nan
        return ratios

    def _compute_proportional_ratios(self, cells: CellPairs) -> Floats:
        """Return the adjustment ratios that the proportionally adjusted closes give."""
        if not len(cells.later):
            return np.empty(0)
        closes = AdjacentValuePairs(self._grid, self._segments_by_type["proportional"], "close", cells)
        price_ratios = self._close.take(cells.later) / self._close.take(cells.earlier)
        return compute_gross_returns(closes) / price_ratios

    def _is_single_adjustable_bar(self, rows: Ints, columns: Ints) -> Bools:
        """Return whether each cell is its stock's only adjustable bar and has adjustment information."""
        is_single = np.asarray(self._is_adjustable[:, columns].sum(axis=0) == 1)
        if not is_single.any():
            return is_single
        has_previous_close = ~np.isnan(self._select_prices("prev_close")[rows, columns])
        has_factor = ~np.isnan(self._grid.overlay_numeric_field(self._segments, "adj_factor")[rows, columns])
        return np.asarray(is_single & (has_previous_close | has_factor | ~self._is_raw[rows, columns]))


def _fill_nan(values: Floats, mask: Bools) -> None:
    """Set `values` to NaN in place where `mask` is true."""
    by_days(lambda mask_rows, value_rows: np.copyto(value_rows, np.nan, where=mask_rows), [mask], values)


def _read_overriding_values(segment: Segment, name: str) -> Floats:
    """Read the field `name` so that exactly the rows with a close override earlier rows.

    Where such a row lacks the field, the value is infinite, because NaN would override nothing.
    """
    close = segment.read_values("close")
    if name == "close":
        return close
    values = segment.read_values(name)
    return np.where(np.isnan(close), np.nan, np.where(np.isnan(values), np.inf, values))
