"""Alignment of the rows of a user's factor table with the market's date and asset axes."""

import logging
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import factorzoo as fz
from factorzoo_evaluation.asset_labels import find_asset_columns
from factorzoo_evaluation.user_tables import UserFactorTable

log = logging.getLogger("factorzoo")


class _Precedence(NamedTuple):
    """How to choose among table rows that map to the same cell."""

    priorities: fz.Ints
    """Per row; the highest wins."""
    order: fz.Ints
    """The row indices, sorted by cell and then by priority."""


class TableAlignment:
    """Maps each table row to a cell: its flat index in a (date, asset) array of the market.

    Two extra cells after the last one receive the rows whose asset or date has no prices.
    """

    def __init__(self, table: UserFactorTable, market: fz.Market, lag: int) -> None:
        self._table, self._market = table, market
        self._cell_count = market.shape[0] * market.shape[1]
        self._unknown_asset_cell = self._cell_count
        self._unknown_date_cell = self._cell_count + 1
        cells = self._cells = self._compute_cells(lag)
        is_sorted_and_matched = bool((cells[1:] > cells[:-1]).all()) and cells[-1] < self._cell_count
        self._is_identity = is_sorted_and_matched and len(cells) == self._cell_count
        self._precedence: _Precedence | None = None
        if not is_sorted_and_matched and self._has_duplicate_cells():
            self._precedence = self._compute_precedence()

    def align_values(self, column: ArrayLike) -> fz.Floats:
        """Return one value column of the table with the shape (date, asset), NaN where it has no row."""
        values = np.ravel(np.asarray(column))
        if self._is_identity:
            return values.reshape(self._market.shape)
        rows = slice(None) if self._precedence is None else self._select_rows(values, self._precedence)
        aligned = np.full(self._unknown_date_cell + 1, np.nan)
        aligned[self._cells[rows]] = values[rows]
        return aligned[: self._cell_count].reshape(self._market.shape)

    def count_rows(self, column: ArrayLike) -> dict[str, int]:
        """Count the rows of one value column that were matched to a price, or dropped for each reason."""
        values = np.ravel(np.asarray(column))
        is_finite = np.isfinite(values)
        finite_count = int(is_finite.sum())
        unknown_asset_count = int((is_finite & (self._cells == self._unknown_asset_cell)).sum())
        unknown_date_count = int((is_finite & (self._cells == self._unknown_date_cell)).sum())
        has_value = np.isfinite(self.align_values(values))
        aligned_count = int(has_value.sum())
        matched_count = int((has_value & self._market.present).sum())
        return {
            "matched": matched_count,
            "blank or infinite": len(values) - finite_count,
            "unknown asset": unknown_asset_count,
            "date outside the prices": unknown_date_count,
            "repeated": finite_count - unknown_asset_count - unknown_date_count - aligned_count,
            "no price that day": aligned_count - matched_count,
        }

    def _compute_cells(self, lag: int) -> fz.Ints:
        table, market = self._table, self._market
        # A value dated on a closed day is traded at the first price after it. With a lag, that makes it the
        # previous trading day's signal; without one, the next trading day's.
        if lag:
            date_rows = np.searchsorted(market.dates, table.dates, "right") - 1
        else:
            date_rows = np.searchsorted(market.dates, table.dates)
        is_in_range = (table.dates >= market.dates[0]) & (table.dates <= market.dates[-1])
        columns = find_asset_columns(table.assets, market.assets)
        self._require_overlap(is_in_range, columns)

        # The sentinels make the sum negative for an unknown asset on any date, and too large for an unknown
        # date, so the usual case needs no mask per row. The appended entries serve the missing code, -1.
        date_sentinel, asset_sentinel = 2 * self._cell_count, -3 * self._cell_count
        row_starts = np.where(is_in_range, date_rows * market.shape[1], date_sentinel)
        row_starts = np.append(row_starts, date_sentinel)
        offsets = np.append(np.where(columns >= 0, columns, asset_sentinel), asset_sentinel)
        cells: fz.Ints = (row_starts[table.date_codes] + offsets[table.asset_codes]).ravel()
        if cells.min() < 0 or cells.max() >= self._cell_count:
            cells = np.where(cells < 0, self._unknown_asset_cell, np.minimum(cells, self._unknown_date_cell))
            log.warning(
                "%s: %d of %d rows have an asset or date without prices.",
                table.source_name,
                np.count_nonzero(cells >= self._cell_count),
                len(cells),
            )
        return cells

    def _has_duplicate_cells(self) -> bool:
        is_occupied = np.zeros(self._unknown_date_cell + 1, bool)
        is_occupied[self._cells] = True
        matched_row_count = np.count_nonzero(self._cells < self._cell_count)
        return bool(np.count_nonzero(is_occupied[: self._cell_count]) < matched_row_count)

    def _compute_precedence(self) -> _Precedence:
        """Prefer a row dated on the trading day itself, and then the latest one."""
        table = self._table
        is_trading_day = np.isin(table.dates, self._market.dates)
        date_priorities = np.where(is_trading_day, np.iinfo(np.int64).max, table.dates.view(np.int64))
        shape = np.broadcast_shapes(table.date_codes.shape, table.asset_codes.shape)
        priorities = np.broadcast_to(date_priorities[table.date_codes], shape).ravel()
        return _Precedence(priorities, np.lexsort([priorities, self._cells]))

    def _select_rows(self, values: fz.Floats, precedence: _Precedence) -> fz.Ints:
        """Return the finite row of highest priority in each cell. Raise if equal priorities disagree."""
        priorities, order = precedence
        rows = order[np.isfinite(values[order]) & (self._cells[order] < self._cell_count)]
        is_superseded = np.diff(self._cells[rows], append=-1) == 0
        is_conflict = is_superseded[:-1] & (np.diff(priorities[rows]) == 0) & (np.diff(values[rows]) != 0)
        if is_conflict.any():
            date_row, column = divmod(self._cells[rows[is_conflict.argmax()]], self._market.shape[1])
            raise fz.FactorzooError(
                f"{self._table.source_name} has two different values for {self._market.assets[column]} on "
                f"{self._market.dates[date_row]}. Keep one row for each date and asset."
            )
        return np.asarray(rows[~is_superseded])

    def _require_overlap(self, is_in_range: fz.Bools, columns: fz.Ints) -> None:
        """Raise unless the table and the market have at least one date and one asset in common."""
        table, market = self._table, self._market
        if not is_in_range.any():
            dates = table.dates[~np.isnat(table.dates)]
            date_range = f"runs from {dates.min()} to {dates.max()}" if len(dates) else "has no dates"
            raise fz.FactorzooError(
                f"{table.source_name} {date_range}, and the prices run from {market.dates[0]} to "
                f"{market.dates[-1]}. Provide prices that cover the factor's dates."
            )
        if (columns < 0).all():
            raise fz.FactorzooError(
                f"None of the assets in {table.source_name} has prices: it has {list(table.assets[:3])}, and "
                f"the prices have {list(market.assets[:3])}. Use the same labels in both."
            )
