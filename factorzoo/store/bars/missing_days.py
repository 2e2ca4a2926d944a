"""Adjustment ratios across trading days that were not imported, for all or part of the market.

After such days, the previous close belongs to a day that was not imported. Its difference from the stock's
last close is a price move, an ex-date or both, and only adjustment factors can separate them. Nearly every
stock moves each day and few have an ex-date, so a difference within the price limits is treated as a move.
"""

import logging
from collections.abc import Sequence

import numpy as np

from factorzoo._utils.arrays import Bools, Floats, Ints
from factorzoo._utils.formatting import format_count, format_truncated_list
from factorzoo.market.rules import compute_daily_limits
from factorzoo.store.bars.adjustment_ratios import AdjacentValuePairs, CellPairs
from factorzoo.store.bars.grid import Grid
from factorzoo.store.bars.segments import Segment
from factorzoo.store.codes import format_symbol

logger = logging.getLogger("factorzoo")

MAX_MISSING_DAYS = 5
"""The largest number of missing days across which a previous close gives an adjustment ratio."""
RATIO_TOLERANCE = 1e-9
"""An adjustment ratio within this distance of 1 means no adjustment."""
_MIN_MARKET_STOCKS = 10  # this many stocks are never suspended and resumed together
_PRICE_ROUNDING_YUAN = 0.005
_MAX_DAYS_SHOWN = 10


def find_partial_market_gaps(has_row: Bools, ratios: Floats) -> Ints:
    """Return the cells that follow a day that is missing for part of the market.

    On such a day, too many of the stocks that reappear have a changed previous close for ex-dates to be
    the cause. `has_row` and `ratios` are date x asset.
    """
    date_count, asset_count = has_row.shape
    resumed_cells = np.flatnonzero(has_row[1:] & ~has_row[:-1]) + asset_count
    resumed_cells = resumed_cells[~np.isnan(ratios.take(resumed_cells))]
    changed_cells = resumed_cells[np.abs(ratios.take(resumed_cells) - 1) > RATIO_TOLERANCE]
    resumed_counts = np.bincount(resumed_cells // asset_count, minlength=date_count)
    changed_counts = np.bincount(changed_cells // asset_count, minlength=date_count)
    follows_gap = (changed_counts >= _MIN_MARKET_STOCKS) & (2 * changed_counts > resumed_counts)
    return np.asarray(changed_cells[follows_gap[changed_cells // asset_count]])


def estimate_gap_ratios(
    grid: Grid,
    segments: Sequence[Segment],
    close: Floats,
    is_missing_day: Bools,
    cells: CellPairs,
    ex_date_ratios: Floats,
) -> Floats:
    """Estimate the adjustment ratios of pairs of `cells` that span missing days, and log a warning.

    `is_missing_day` marks the dates on which no stock has a row. `ex_date_ratios` are the ratios that the
    previous closes imply if the whole difference is an ex-date. The result is NaN where more than
    `MAX_MISSING_DAYS` are missing.
    """
    asset_count = grid.shape[1]
    earlier_rows = cells.earlier // asset_count
    later_rows, columns = np.divmod(cells.later, asset_count)
    cumulative_missing = np.cumsum(is_missing_day)
    market_gap_days = cumulative_missing[later_rows] - cumulative_missing[earlier_rows]
    is_partial_gap = market_gap_days == 0
    gap_days = np.where(is_partial_gap, later_rows - earlier_rows - 1, market_gap_days)

    # With few stocks, a gap inside one file is a suspension, during which only an ex-date changes a price.
    is_suspension = (~np.isnan(close)).sum(axis=1)[earlier_rows] < _MIN_MARKET_STOCKS
    if is_suspension.any():
        is_suspension &= AdjacentValuePairs(grid, segments, "close", cells).is_same_file

    all_false = np.zeros(grid.shape, bool)
    assets = [format_symbol(code) for code in grid.codes.tolist()]
    limits = compute_daily_limits(grid.dates, assets, all_false, all_false)[later_rows, columns]
    rounding = gap_days * _PRICE_ROUNDING_YUAN / close.take(cells.earlier)
    price_ratios = 1 / ex_date_ratios
    is_within_limits = ((1 - limits) ** gap_days - rounding <= price_ratios) & (
        price_ratios <= (1 + limits) ** gap_days + rounding
    )
    traded_beside_gap = is_partial_gap | is_missing_day[earlier_rows + 1] | is_missing_day[later_rows - 1]
    is_price_move = is_within_limits & ~is_suspension & traded_beside_gap

    is_estimated = is_suspension | (gap_days <= MAX_MISSING_DAYS)
    if is_estimated.any():
        is_reported_day = np.zeros(len(is_missing_day), bool)
        gaps = np.column_stack([earlier_rows + 1, later_rows, is_partial_gap])[is_estimated]
        for start, stop, is_partial in np.unique(gaps, axis=0):
            if is_partial:
                is_reported_day[start:stop] = True
            else:
                is_reported_day[start:stop] |= is_missing_day[start:stop]
        _warn_about_estimates(grid.dates[is_reported_day].astype(str).tolist(), is_price_move[is_estimated])
    return np.where(is_estimated, np.where(is_price_move, 1.0, ex_date_ratios), np.nan)


def _warn_about_estimates(missing_days: Sequence[str], is_price_move: Bools) -> None:
    move_count = int(is_price_move.sum())
    ex_date_count = len(is_price_move) - move_count
    sentences = [
        f"Bars are missing on {format_truncated_list(missing_days, _MAX_DAYS_SHOWN)}, and the next previous "
        "close differs from the last imported close."
    ]
    if move_count:
        sentences.append(
            f"The difference is treated in {format_count(move_count, 'case')} as a price move. If a "
            "dividend went ex on the missing days, the return is too low by that dividend."
        )
    if ex_date_count:
        sentences.append(
            f"The difference is treated in {format_count(ex_date_count, 'case')} as an ex-date. If the "
            "stock traded on the missing days, the return omits their price move."
        )
    sentences.append("For exact returns, import the bars of those days, or adjustment factors.")
    logger.warning("%s", " ".join(sentences))
