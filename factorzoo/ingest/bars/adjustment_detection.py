"""Determine the adjustment type of prices from the layout, the ``--prices`` option and the values."""

import polars as pl

from factorzoo._utils.errors import FactorzooError
from factorzoo.ingest.bars.price_validation import check_volume_units, is_mean_price_in_range
from factorzoo.ingest.batch import Batch

STOCK_KEY = ["file", "asset"]
"""Each stock in each file is classified separately."""

_AMBIGUOUS_DECLARATIONS = ("raw or proportional", "raw or additive")
_DECLARATIONS = ("raw", "recovered", "proportional", "additive", *_AMBIGUOUS_DECLARATIONS, "unknown")
"""The values of a reader's ``prices`` column. Without one, prices are raw unless the values disprove it."""
_OPTION_VALUES = ("raw", "proportional", "additive")
_ANOMALIES = ("off_tick", "negative", "out_of_range")
"""The signs of adjustment: a close that is not whole fen, or negative; amount / volume outside the range."""
_MIN_EX_DATE_DROP_YUAN = 0.015
_CLOSE = pl.col("close")


def split_by_adjustment_type(batch: Batch, rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Return the non-empty groups of `rows`, keyed by a name in `ADJUSTMENT_TYPES`."""
    frames_by_type: dict[str, list[pl.DataFrame]] = {}
    declarations = rows["prices"].unique(maintain_order=True).to_list() if "prices" in rows else [None]
    for declaration in declarations:
        declared_rows = (
            rows if len(declarations) == 1 else rows.filter(pl.col("prices").eq_missing(declaration))
        )
        declared_rows = declared_rows.drop("prices", strict=False)
        resolved_declaration = _apply_prices_option(batch, declared_rows, declaration)
        for adjustment_type, typed_rows in _classify_rows(batch, declared_rows, resolved_declaration).items():
            if typed_rows.height:
                frames_by_type.setdefault(adjustment_type, []).append(typed_rows)
    return {adjustment_type: pl.concat(frames) for adjustment_type, frames in frames_by_type.items()}


def _apply_prices_option(batch: Batch, rows: pl.DataFrame, declaration: str | None) -> str | None:
    """Narrow the layout's `declaration` with ``--prices``, which must not contradict it."""
    if declaration is not None and declaration not in _DECLARATIONS:
        cause = (
            f"the layout {batch.layout} must return `prices` as one of {_DECLARATIONS}, got {declaration!r}."
        )
        raise batch.create_row_error(rows, cause)
    option = batch.options.prices
    if option is not None and option not in _OPTION_VALUES:
        raise FactorzooError(f"`prices` must be raw, proportional or additive, got {option!r}.")
    if option is None or "close" not in rows:
        return declaration
    if declaration is not None and declaration != "unknown" and option not in declaration.split(" or "):
        description = "adjusted, with their factor" if declaration == "recovered" else declaration
        cause = f"the prices of the layout {batch.layout} are {description}. Omit --prices {option}."
        raise batch.create_row_error(rows, cause)
    return option


def _classify_rows(batch: Batch, rows: pl.DataFrame, declaration: str | None) -> dict[str, pl.DataFrame]:
    if "close" not in rows:
        return {"raw": rows}
    match declaration:
        case "recovered" | "proportional":
            return {declaration: rows}
        case "unknown" if "prev_close" in rows:
            return {"proportional": rows}
        case "additive" | "unknown":
            return {"chart": rows}
        case _:
            return _classify_possibly_raw_rows(batch, rows, declaration)


def _classify_possibly_raw_rows(
    batch: Batch, rows: pl.DataFrame, declaration: str | None
) -> dict[str, pl.DataFrame]:
    """Classify each stock from its values. `declaration` is None, ``raw`` or an ambiguous one."""
    is_ambiguous = declaration in _AMBIGUOUS_DECLARATIONS
    flags = _flag_anomalies(rows)
    count_flags = pl.exclude(STOCK_KEY).sum()
    totals = flags.select(count_flags).collect().row(0, named=True)
    if not any(totals[name] for name in _ANOMALIES) and (_can_prove_raw(rows) or not is_ambiguous):
        return {"raw": rows}
    if totals["out_of_range"]:
        # Adjusted prices can be a tenth of the raw ones by chance, so they need stronger evidence.
        check_volume_units(batch, rows, max_fraction=0.95 if is_ambiguous else 0.3)
    stock_counts = flags.group_by(STOCK_KEY).agg(count_flags).collect()

    if declaration == "raw":
        _reject_adjusted_stocks(batch, rows, stock_counts)
        return {"raw": rows}
    if declaration is None:
        stock_types = _classify_undeclared_stocks(rows, stock_counts)
    else:
        stock_types = _classify_ambiguous_stocks(rows, stock_counts, declaration)
    if stock_types["adjustment_type"].n_unique() == 1:
        return {stock_types["adjustment_type"][0]: rows}
    groups = stock_types.partition_by("adjustment_type", as_dict=True)
    return {
        str(key[0]): rows.join(groups[key], on=STOCK_KEY, how="semi", maintain_order="left")
        for key in sorted(groups)
    }


def _flag_anomalies(rows: pl.DataFrame) -> pl.LazyFrame:
    """Return `STOCK_KEY`, ``traded`` and each of `_ANOMALIES` for every row."""
    fen = _CLOSE * 100
    tick_tolerance = 2e-7 * fen + 1e-6  # allows for prices that were stored as float32
    return rows.lazy().select(
        *STOCK_KEY,
        traded=_CLOSE.is_not_null(),
        off_tick=(fen - fen.round()).abs() > tick_tolerance,
        negative=_CLOSE < 0,
        out_of_range=~is_mean_price_in_range(rows) if _has_mean_price(rows) else pl.lit(False),
    )


def _is_frequent(anomaly: str, min_fraction: float = 0.2) -> pl.Expr:
    """Return whether a stock has too many of `anomaly` for them to be isolated data errors.

    That is over `min_fraction` of its rows or, since a file may have few rows per stock, over half of the
    file's. Two rows are never enough.
    """
    count, traded_count = pl.col(anomaly), pl.col("traded")
    is_frequent_in_file = count.sum().over("file") > pl.max_horizontal(traded_count.sum().over("file") / 2, 2)
    is_frequent_in_stock = count > pl.max_horizontal(min_fraction * traded_count, 2)
    return is_frequent_in_stock | (is_frequent_in_file & (count > 0))


def _is_clearly_adjusted() -> pl.Expr:
    return _is_frequent("out_of_range") | _is_frequent("negative")


def _reject_adjusted_stocks(batch: Batch, rows: pl.DataFrame, stock_counts: pl.DataFrame) -> None:
    adjusted_stocks = stock_counts.filter(_is_clearly_adjusted())
    if adjusted_stocks.is_empty():
        return
    is_anomalous = ~is_mean_price_in_range(rows) if _has_mean_price(rows) else _CLOSE < 0
    anomalous_rows = rows.join(adjusted_stocks, on=STOCK_KEY, how="semi").filter(is_anomalous)
    raise batch.create_row_error(
        anomalous_rows if anomalous_rows.height else rows,
        "these prices cannot be raw: they are negative, or amount / volume lies outside the day's range. "
        "State their adjustment with --prices proportional or --prices additive.",
    )


def _classify_undeclared_stocks(rows: pl.DataFrame, stock_counts: pl.DataFrame) -> pl.DataFrame:
    """Classify each stock as raw unless its values disprove it."""
    is_adjusted = _is_clearly_adjusted() | _is_frequent("out_of_range", 0.05)
    if not _has_mean_price(rows) and "adj_factor" not in rows:
        is_adjusted |= _is_frequent("off_tick", 0.01)
    return _select_adjustment_types(stock_counts, ~is_adjusted, pl.lit(_has_return_field(rows)))


def _classify_ambiguous_stocks(
    rows: pl.DataFrame, stock_counts: pl.DataFrame, declaration: str
) -> pl.DataFrame:
    """Classify each stock as raw only on evidence, and otherwise as the declaration's other type."""
    is_adjusted = _is_clearly_adjusted() | _is_frequent("off_tick")
    # A small dividend shifts prices by less than a day's range, so nearly every row must be consistent.
    is_proven_raw = (pl.sum_horizontal(_ANOMALIES) <= 0.005 * pl.col("traded")) & _can_prove_raw(rows)
    ex_date_stocks = _find_stocks_with_ex_dates(rows).with_columns(has_ex_date=True)
    stock_counts = stock_counts.join(ex_date_stocks, on=STOCK_KEY, how="left")
    has_only_factors = "adj_factor" in rows and not _has_return_field(rows)
    has_raw_sign = pl.col("has_ex_date").fill_null(False) | has_only_factors
    is_raw = is_proven_raw | (has_raw_sign & ~is_adjusted & ~_is_frequent("out_of_range", 0.05))
    is_proportional = (is_adjusted | _has_return_field(rows)) & (declaration == "raw or proportional")
    return _select_adjustment_types(stock_counts, is_raw, is_proportional)


def _select_adjustment_types(
    stock_counts: pl.DataFrame, is_raw: pl.Expr, is_proportional: pl.Expr
) -> pl.DataFrame:
    adjustment_type = (
        pl.when(is_raw)
        .then(pl.lit("raw"))
        .when(is_proportional & ~_is_frequent("negative"))
        .then(pl.lit("proportional"))
        .otherwise(pl.lit("chart"))
    )
    return stock_counts.select(*STOCK_KEY, adjustment_type=adjustment_type)


def _find_stocks_with_ex_dates(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the stocks with a previous close below the preceding close, which only raw prices show."""
    if "prev_close" not in rows:
        return rows.clear().select(STOCK_KEY)
    traded_rows = rows.lazy().select(*STOCK_KEY, "date", "close", "prev_close").drop_nulls("close")
    is_same_stock = (pl.col("asset") == pl.col("asset").shift()) & (pl.col("file") == pl.col("file").shift())
    is_ex_date = is_same_stock & (pl.col("prev_close") < _CLOSE.shift() - _MIN_EX_DATE_DROP_YUAN)
    return traded_rows.sort(*STOCK_KEY, "date").filter(is_ex_date).select(STOCK_KEY).unique().collect()


def _has_mean_price(rows: pl.DataFrame) -> bool:
    return "amount" in rows and "volume" in rows


def _can_prove_raw(rows: pl.DataFrame) -> bool:
    return _has_mean_price(rows) and "high" in rows and "low" in rows


def _has_return_field(rows: pl.DataFrame) -> bool:
    return any(name in rows for name in ("prev_close", "adj_close", "change"))
