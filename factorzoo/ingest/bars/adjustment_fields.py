"""Derive the stored sources of adjustment ratios, ``adj_factor`` and ``prev_close``."""

import polars as pl

from factorzoo.ingest.bars.adjustment_detection import STOCK_KEY
from factorzoo.ingest.batch import Batch
from factorzoo.store.bars.segments import PRICE_SCALED_FIELDS

_CLOSE = pl.col("close")
_LAST_CLOSE = _CLOSE.forward_fill().shift().over(STOCK_KEY, order_by="date")
_UNUSED_FIELDS = {"chart": ("prev_close", "adj_factor"), "proportional": ("adj_factor",)}
_RETURN_TOLERANCE = 6e-5  # vendors round returns to 0.01%
_ADJUSTED_PRICE_TOLERANCE_YUAN = 0.0105  # two adjusted prices, each rounded to the fen
_MAX_BLANK_FRACTION = 0.01
_MAX_MAIN_BOARD_MOVE = 0.105


def derive_adjustment_fields(batch: Batch, rows: pl.DataFrame, adjustment_type: str) -> pl.DataFrame:
    """Convert ``adj_close`` to ``adj_factor`` and ``change`` to ``prev_close``, and drop unused fields."""
    if "close" in rows and adjustment_type != "chart":
        if "adj_close" in rows:
            rows = _apply_adjusted_close(rows, adjustment_type)
        if "change" in rows and "prev_close" not in rows and "adj_factor" not in rows:
            rows = _derive_previous_close(batch, rows, adjustment_type)
        if "prev_close" in rows and "adj_factor" not in rows and adjustment_type != "proportional":
            rows = _fill_isolated_blanks(batch, rows)
    return rows.drop("adj_close", "change", *_UNUSED_FIELDS.get(adjustment_type, ()), strict=False)


def _apply_adjusted_close(rows: pl.DataFrame, adjustment_type: str) -> pl.DataFrame:
    factor = pl.col("adj_close") / _CLOSE
    if adjustment_type == "proportional" and "prev_close" not in rows:
        return rows.with_columns(pl.col([name for name in PRICE_SCALED_FIELDS if name in rows]) * factor)
    if "adj_factor" not in rows:
        return rows.with_columns(adj_factor=factor)
    return rows


def _derive_previous_close(batch: Batch, rows: pl.DataFrame, adjustment_type: str) -> pl.DataFrame:
    """Compute ``prev_close`` from the return ``change``, unless a file's returns contradict its closes.

    The return is rounded, so the last close is used wherever the two agree.
    """
    last_close = pl.col("last")
    implied_close = pl.when(pl.col("change") > -1).then(_CLOSE / (1 + pl.col("change")))
    price_tolerance = _ADJUSTED_PRICE_TOLERANCE_YUAN if adjustment_type == "proportional" else 0
    is_consistent = (implied_close - last_close).abs() <= _RETURN_TOLERANCE * last_close + price_tolerance
    rows = rows.with_columns(last=_LAST_CLOSE)
    rows = rows.with_columns(trusted=(is_consistent.mean().over("file") > 0.5).fill_null(True))
    untrusted_count = rows.height - int(rows["trusted"].sum())
    if untrusted_count:
        batch.account.nullified["return that does not fit the closes"] += untrusted_count
    previous_close = pl.when("trusted").then(pl.when(is_consistent).then(last_close).otherwise(implied_close))
    return rows.with_columns(prev_close=previous_close).drop("last", "trusted")


def _fill_isolated_blanks(batch: Batch, rows: pl.DataFrame) -> pl.DataFrame:
    """Fill a stock's rare null previous closes with its last close, since a null would end its returns.

    A null remains if the move would exceed the main-board limit, as on most ex-dates of bonus shares.
    """
    is_blank = _CLOSE.is_not_null() & pl.col("prev_close").is_null()
    if not rows["prev_close"].has_nulls() or not rows.select(is_blank.any()).item():
        return rows
    is_rare = (is_blank.sum() <= pl.max_horizontal(_MAX_BLANK_FRACTION * pl.len(), 1)).over(STOCK_KEY)
    is_within_limit = ((_CLOSE / _LAST_CLOSE - 1).abs() < _MAX_MAIN_BOARD_MOVE).fill_null(False)
    is_filled = is_blank & is_rare & is_within_limit
    filled_count = rows.select(is_filled.sum()).item()
    if filled_count:
        batch.account.nullified["blank previous close, taken from the bar before"] += filled_count
    return rows.with_columns(prev_close=pl.when(is_filled).then(_LAST_CLOSE).otherwise("prev_close"))
