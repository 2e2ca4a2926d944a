"""Mark suspensions, check that a file's units are consistent, and nullify impossible values."""

from typing import NamedTuple

import polars as pl

from factorzoo.ingest.batch import Batch
from factorzoo.market.data import PRICE_FIELDS
from factorzoo.store.bars.segments import (
    CAPITALISATION_FIELDS,
    FLOW_FIELDS,
    PRICE_SCALED_FIELDS,
    SUSPENSION_FLAGGED,
    SUSPENSION_INFERRED,
)

_OPEN, _HIGH, _LOW, _CLOSE = map(pl.col, PRICE_FIELDS)
_ABSOLUTE_RANGE_TOLERANCE = 0.0101  # one fen, plus floating-point error
_PRICE_ORDER_TOLERANCE = 1e-6  # relative
_MAX_TURNOVER_MISMATCH = 30  # a wrong unit is a factor of 100 or more


class _UnitCheck(NamedTuple):
    required_fields: set[str]
    is_violated: pl.Expr
    description: str


class _FieldCheck(NamedTuple):
    field: str
    is_invalid: pl.Expr
    reason: str


def mark_suspensions(rows: pl.DataFrame) -> pl.DataFrame:
    """Set ``suspended``, and nullify those rows' prices and flows: vendors repeat the close or write 0."""
    is_flagged = pl.col("suspended") == 1 if "suspended" in rows else pl.lit(False)
    if "close" not in rows:
        return rows.with_columns(is_flagged.cast(pl.Int8).alias("suspended")) if "suspended" in rows else rows
    volume = pl.col("volume") if "volume" in rows else pl.lit(None, pl.Float64)
    has_no_trade = (volume == 0) | (volume.is_null() & (_CLOSE.fill_null(0) == 0))
    state = (
        pl.when(is_flagged).then(SUSPENSION_FLAGGED).when(has_no_trade).then(SUSPENSION_INFERRED).otherwise(0)
    )
    rows = rows.with_columns(suspended=state.cast(pl.Int8))
    if not rows["suspended"].max():
        return rows.drop("suspended")
    trading_fields = [name for name in (*PRICE_SCALED_FIELDS, *FLOW_FIELDS) if name in rows]
    return rows.with_columns(pl.when(pl.col("suspended") == 0).then(pl.col(trading_fields)))


def is_mean_price_in_range(rows: pl.DataFrame) -> pl.Expr:
    """Return whether ``amount / volume`` lies between the day's low and high, allowing for rounding.

    Without those two fields, a wide range around the close is used.
    """
    if "low" in rows and "high" in rows:
        low, high = _LOW, _HIGH
    else:
        low, high = _CLOSE * 0.75, _CLOSE * 1.3
    mean_price = pl.when(pl.col("amount") > 0).then(pl.col("amount") / pl.col("volume"))
    return (mean_price >= low * 0.9995 - _ABSOLUTE_RANGE_TOLERANCE) & (
        mean_price <= high * 1.0005 + _ABSOLUTE_RANGE_TOLERANCE
    )


def check_volume_units(batch: Batch, rows: pl.DataFrame, max_fraction: float) -> None:
    """Reject a file if amount / volume is off by a power of 10 on over `max_fraction` of its rows."""
    exponent = (pl.col("amount") / pl.col("volume") / _CLOSE).log10().round()
    rescaled = (
        rows.lazy()
        .with_columns(exponent=exponent, amount=pl.col("amount") / 10**exponent)
        .filter(pl.col("exponent").is_finite())
        .with_columns(is_scaled=(pl.col("exponent") != 0) & is_mean_price_in_range(rows))
    )
    is_scaled = pl.col("is_scaled")
    invalid_rows = (
        rescaled.filter(is_scaled & (is_scaled.mean().over("file") > max_fraction)).head(1).collect()
    )
    if invalid_rows.height:
        raise batch.create_row_error(
            invalid_rows,
            f"the units contradict each other: amount / volume is {10 ** invalid_rows['exponent'][0]:g} "
            "times the price. The volume may be in lots (手), or the amount in thousands. Convert them to "
            "shares and yuan, or declare the file's `units` in a custom layout.",
        )


def check_units(batch: Batch, rows: pl.DataFrame, adjustment_type: str) -> None:
    """Reject a file whose turnover or capitalisation contradicts its other fields on most rows."""
    for required_fields, is_violated, description in _create_unit_checks(rows, adjustment_type):
        if (
            not required_fields <= set(rows.columns)
            or not rows.lazy().select(is_violated.any()).collect().item()
        ):
            continue
        invalid_rows = rows.filter(is_violated & (is_violated.mean().over("file") > 0.5))
        if invalid_rows.height:
            raise batch.create_row_error(
                invalid_rows,
                f"the units contradict each other: {description}. Convert capitalisation to yuan and "
                "turnover to a fraction, or declare the file's `units` in a custom layout.",
            )


def _create_unit_checks(rows: pl.DataFrame, adjustment_type: str) -> list[_UnitCheck]:
    turnover, float_cap, total_cap = pl.col("turnover"), pl.col("float_cap"), pl.col("total_cap")
    checks = [
        _UnitCheck({"turnover"}, turnover > 1, "turnover is over 100% a day, so it is in percent"),
        _UnitCheck(
            {"float_cap", "total_cap"}, float_cap > 5 * total_cap, "float_cap is over 5 times total_cap"
        ),
    ]
    if "amount" in rows:
        traded_value = pl.col("amount")
    elif adjustment_type == "raw" and "volume" in rows and "close" in rows:
        traded_value = pl.col("volume") * _CLOSE
    else:
        return checks
    checks += [
        _UnitCheck({name}, traded_value > 2 * pl.col(name), f"a day's trading is worth more than {name}")
        for name in CAPITALISATION_FIELDS
    ]
    mismatch = traded_value / turnover / float_cap
    is_mismatched = mismatch.is_finite() & ~mismatch.is_between(
        1 / _MAX_TURNOVER_MISMATCH, _MAX_TURNOVER_MISMATCH
    )
    description = "turnover is far from the traded value divided by float_cap"
    return [*checks, _UnitCheck({"turnover", "float_cap"}, is_mismatched, description)]


def nullify_invalid_fields(batch: Batch, rows: pl.DataFrame, adjustment_type: str) -> pl.DataFrame:
    """Nullify and count each impossible value. The rest of its row is kept."""
    rows = _apply_field_checks(batch, rows, _create_range_checks(rows, adjustment_type))
    if "close" not in rows:
        return rows
    return _apply_field_checks(batch, rows, _create_consistency_checks(rows, adjustment_type))


def _create_range_checks(rows: pl.DataFrame, adjustment_type: str) -> list[_FieldCheck]:
    positive_fields = {"adj_factor", "adj_close", *CAPITALISATION_FIELDS}
    if adjustment_type != "chart":  # additively adjusted prices can be negative
        positive_fields.update(PRICE_SCALED_FIELDS)
    checks = []
    for name, dtype in rows.schema.items():
        if dtype != pl.Float64:
            continue
        is_invalid = pl.col(name).is_infinite()
        if name in positive_fields:
            is_invalid |= pl.col(name) <= 0
        elif name in FLOW_FIELDS:
            is_invalid |= pl.col(name) < 0
        checks.append(_FieldCheck(name, is_invalid, f"impossible {name}"))
    return checks


def _create_consistency_checks(rows: pl.DataFrame, adjustment_type: str) -> list[_FieldCheck]:
    tolerance = _PRICE_ORDER_TOLERANCE * _CLOSE.abs()
    open_and_close = [pl.col(name) for name in ("open", "close") if name in rows]
    checks = []
    if "high" in rows:
        is_too_low = pl.max_horizontal(open_and_close) - _HIGH > tolerance
        checks.append(_FieldCheck("high", is_too_low, "high below the open or close"))
    if "low" in rows:
        is_too_high = _LOW - pl.min_horizontal(open_and_close) > tolerance
        checks.append(_FieldCheck("low", is_too_high, "low above the open or close"))
    if all(name in rows for name in PRICE_FIELDS):  # the open is as likely to be wrong as the high or low
        is_outside = ~_OPEN.is_between(_LOW - tolerance, _HIGH + tolerance) & _CLOSE.is_between(_LOW, _HIGH)
        checks.append(_FieldCheck("open", is_outside, "open outside the day's range"))
    if adjustment_type == "raw" and "amount" in rows and "volume" in rows:
        is_mismatched = ~(pl.col("amount") / pl.col("volume") / _CLOSE).is_between(0.2, 5)
        checks += [
            _FieldCheck("amount", is_mismatched, "amount that does not fit the volume"),
            _FieldCheck(
                "volume", is_mismatched & (pl.col("amount") > 0), "volume that does not fit the amount"
            ),
        ]
    return checks


def _apply_field_checks(batch: Batch, rows: pl.DataFrame, checks: list[_FieldCheck]) -> pl.DataFrame:
    if not checks:
        return rows
    counts = (
        rows.lazy().select(check.is_invalid.sum().alias(check.reason) for check in checks).collect().row(0)
    )
    nullified_columns = []
    for check, count in zip(checks, counts, strict=True):
        if count:
            batch.account.nullified[check.reason] += count
            nullified_columns.append(
                pl.when(check.is_invalid).then(None).otherwise(check.field).alias(check.field)
            )
    return rows.with_columns(nullified_columns)
