"""Recovery of raw prices from prices that a vendor multiplied by an adjustment factor."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

PRICE_FIELDS = ("open", "high", "low", "close", "prev_close", "limit_up", "limit_down")
_ROUNDING_TOLERANCE = 1e-6  # relative; it covers the precision of a float32


def recover_raw_prices(rows: pl.DataFrame) -> pl.DataFrame:
    """Divide the prices by the column ``divisor``, multiply the volume by it, and rename it ``adj_factor``.

    A price that differs from a multiple of 0.01 yuan only by floating-point error is rounded.
    """
    import polars as pl

    divisor = pl.when(pl.col("divisor") > 0).then("divisor")
    raw_prices = pl.col([field for field in PRICE_FIELDS if field in rows]) / divisor
    is_on_tick = (raw_prices - raw_prices.round(2)).abs() < _ROUNDING_TOLERANCE * raw_prices
    rows = rows.with_columns(pl.when(is_on_tick).then(raw_prices.round(2)).otherwise(raw_prices))
    if "volume" in rows:
        rows = rows.with_columns((pl.col("volume") * divisor).round())
    rows = rows.with_columns(prices=pl.lit("recovered", pl.Enum(["recovered"])))
    return rows.rename({"divisor": "adj_factor"})
