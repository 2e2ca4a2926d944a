"""Reading of users' factor values from files and pandas objects, in long or wide format."""

import datetime as dt
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

import factorzoo as fz
from factorzoo import files
from factorzoo.market import parse_symbol

if TYPE_CHECKING:
    import polars as pl

EXCHANGE_TIME_ZONE = "Asia/Shanghai"

# Normalized column names, in order of preference.
_DATE_KEYS = (
    *("date", "trade_date", "tradedate", "trade_dt", "datetime", "day", "time"),
    *("日期", "交易日期", "交易日"),
)
_COMMON_ASSET_KEYS = ("asset", "ts_code", "code", "symbol", "ticker")
_ASSET_KEYS = (
    *_COMMON_ASSET_KEYS,
    *("instrument", "stock_code", "stock", "order_book_id", "s_info_windcode"),
    *("证券代码", "股票代码", "代码"),
)
_IGNORED_KEYS = ("", "unnamed:_0", "_index_level_0_", "name", "证券简称", "股票简称", "股票名称", "名称")
_GENERIC_VALUE_KEYS = ("value", "factor", "因子", "因子值")

_VALUE_PREFIX = "="  # keeps a factor's name distinct from the columns ``date`` and ``asset``
_FORMAT_HINT = (
    "A long table has the columns date, asset and one per factor. A wide one has a column of dates and a "
    "column per stock."
)


class UserFactorTable(NamedTuple):
    """Factor values by date and asset, before their alignment with a market."""

    source_name: str
    dates: fz.Dates
    assets: Sequence[Any]
    date_codes: NDArray[Any]
    """Each value's index in `dates`, or -1 if missing. It broadcasts with `asset_codes`."""
    asset_codes: NDArray[Any]
    """Each value's index in `assets`, or -1 if missing."""
    columns: Sequence[tuple[str, ArrayLike]]
    """Each factor's name and values."""


def read_factor_file(path: Path) -> UserFactorTable:
    """Read a file, or all files of a directory or archive as one table."""
    import polars as pl  # deferred: frames do not need it

    frames = [_read_source(source, path.stem) for source in files.expand_sources(path)]
    if not sum(map(len, frames)):
        raise fz.FactorzooError(f"{path} has no rows of factor values.")
    frame = pl.concat(frames, how="diagonal_relaxed")
    dates, date_codes = files.factorize(frame["date"])
    assets, asset_codes = files.factorize(frame["asset"])
    return UserFactorTable(
        source_name=path.name,
        dates=dates.to_numpy(),
        assets=assets.to_list(),
        date_codes=date_codes.cast(pl.Int32).fill_null(-1).to_numpy(),
        asset_codes=asset_codes.cast(pl.Int32).fill_null(-1).to_numpy(),
        columns=[
            (name.removeprefix(_VALUE_PREFIX), frame[name].to_numpy())
            for name in frame.columns
            if name.startswith(_VALUE_PREFIX)
        ],
    )


def _read_source(source: files.Source, default_name: str) -> pl.DataFrame:
    """Read `source` into the columns ``date``, ``asset`` and one prefixed column per factor."""
    table = files.find_table(source, lambda keys: _is_long_header(keys) or _is_wide_header(keys))
    if table is None:
        raise fz.FactorzooError(
            f"{source.name} is not a table of factor values. {files.describe_source(source)} {_FORMAT_HINT}"
        )
    if _is_long_header(table.keys):
        return _read_long_table(table, source.name, default_name)
    return _read_wide_table(table, default_name)


def _read_long_table(table: files.Table, source_name: str, default_name: str) -> pl.DataFrame:
    date_key, asset_key = _find_key(_DATE_KEYS, table.keys), _find_key(_ASSET_KEYS, table.keys)
    non_value_keys = {date_key, asset_key, *_IGNORED_KEYS}
    names = [name for name, key in zip(table.names, table.keys, strict=True) if key not in non_value_keys]
    if not names:
        raise fz.FactorzooError(f"{source_name} has no column of values. {_FORMAT_HINT}")
    columns = {"date": files.Column(date_key, "date"), "asset": files.Column(asset_key, "code")}
    if len(names) == 1 and files.normalize_column_name(names[0]) in _GENERIC_VALUE_KEYS:
        columns[_VALUE_PREFIX + default_name] = files.Column(names[0])
    else:
        columns |= {_VALUE_PREFIX + name: files.Column(name) for name in names}
    return table.read(columns)


def _read_wide_table(table: files.Table, factor_name: str) -> pl.DataFrame:
    import polars as pl

    stock_indices = [index for index, key in enumerate(table.keys) if parse_symbol(key)]
    other_indices = set(range(len(table.keys))) - set(stock_indices)
    date_column = _find_key(_DATE_KEYS, table.keys) or min(other_indices)
    stock_columns = {str(index): files.Column(index) for index in stock_indices}
    wide = table.read({"date": files.Column(date_column, "date"), **stock_columns})
    return pl.DataFrame(
        {
            "date": wide["date"].gather(np.tile(np.arange(len(wide)), len(stock_indices))),
            "asset": pl.Series(table.names, dtype=pl.Categorical).gather(np.repeat(stock_indices, len(wide))),
            _VALUE_PREFIX + factor_name: wide.select(list(stock_columns))
            .to_numpy(order="fortran")
            .ravel("F"),
        }
    )


def _find_key(candidates: Iterable[str], keys: Collection[str]) -> str:
    """Return the first of `candidates` that is in `keys`, or an empty string."""
    return next((key for key in candidates if key in keys), "")


def _is_long_header(keys: Collection[str]) -> bool:
    return bool(_find_key(_DATE_KEYS, keys) and _find_key(_ASSET_KEYS, keys))


def _is_wide_header(keys: Collection[str]) -> bool:
    """Return whether `keys` are two or more symbols and one other cell, which is not itself a date."""
    other_keys = [key for key in keys if not parse_symbol(key)]
    return len(keys) > 2 and len(other_keys) == 1 and not other_keys[0][:1].isdigit()


def read_factor_frame(
    factor: object, time_zone: str | dt.tzinfo | None = EXCHANGE_TIME_ZONE
) -> UserFactorTable:
    """Read a Series or DataFrame with (date, asset) as its index or as columns, or a date x asset frame."""
    source_name = "The factor"
    if not isinstance(factor, pd.Series | pd.DataFrame):
        raise fz.FactorzooError(
            f"{source_name} must be a pandas Series or DataFrame, got {type(factor).__name__}."
        )
    if factor.empty:
        raise fz.FactorzooError(f"{source_name} is empty. {_FORMAT_HINT}")
    if isinstance(factor, pd.Series):
        frame = factor.to_frame("factor" if factor.name is None else factor.name)
    else:
        frame = factor
    frame = _move_keys_to_index(frame)

    index = frame.index
    if isinstance(factor, pd.DataFrame) and index.nlevels == 1 and frame.columns.nlevels == 1:
        values = to_float64(frame, source_name)
        return UserFactorTable(
            source_name=source_name,
            dates=to_dates(index, source_name, time_zone),
            assets=frame.columns.tolist(),
            date_codes=np.arange(len(frame))[:, None],
            asset_codes=np.arange(frame.shape[1]),
            columns=[("factor", values)],
        )

    if not isinstance(index, pd.MultiIndex) or index.nlevels != 2 or frame.empty:
        raise fz.FactorzooError(
            f"{source_name} must have an index of (date, asset) and a column of values, got the index levels "
            f"{list(index.names)} and the shape {frame.shape}. {_FORMAT_HINT}"
        )
    if isinstance(index.levels[1], pd.DatetimeIndex) or str(index.names[1]).lower() in _DATE_KEYS:
        asset_level, date_level = 0, 1
    else:
        date_level, asset_level = 0, 1
    columns = [(str(name), to_float64(column, f"{source_name} {name!r}")) for name, column in frame.items()]
    return UserFactorTable(
        source_name=source_name,
        dates=to_dates(index.levels[date_level], source_name, time_zone),
        assets=index.levels[asset_level].tolist(),
        date_codes=np.asarray(index.codes[date_level]),
        asset_codes=np.asarray(index.codes[asset_level]),
        columns=columns,
    )


def _move_keys_to_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Move the date and asset columns of a frame with a single-level index into its index."""
    if frame.index.nlevels > 1:
        return frame
    names_by_key = {name.lower(): name for name in frame.columns if isinstance(name, str)}
    date_key = _find_key(_DATE_KEYS, names_by_key)
    if _is_long_header(names_by_key):
        return frame.set_index([names_by_key[date_key], names_by_key[_find_key(_ASSET_KEYS, names_by_key)]])
    if asset_key := _find_key(_COMMON_ASSET_KEYS, names_by_key):
        return frame.set_index(names_by_key[asset_key], append=True)
    if date_key and isinstance(frame.index, pd.RangeIndex):
        return frame.set_index(names_by_key[date_key])
    return frame


def to_float64(values: pd.Series[Any] | pd.DataFrame, source_name: str) -> pd.Series[float] | pd.DataFrame:
    """Return a copy-on-write float copy of `values`, which takes no memory until the original is edited."""
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise fz.FactorzooError(
            f"{source_name} must contain only numbers ({error}). Drop the other columns."
        ) from None


def to_dates(index: pd.Index[Any], source_name: str, time_zone: str | dt.tzinfo | None) -> fz.Dates:
    """Convert `index` to ``datetime64[D]``.

    Time-zone-aware timestamps keep their own date if all are at midnight, and take the date in `time_zone`
    otherwise.
    """
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp(how="end")
    if not isinstance(index, pd.DatetimeIndex):
        import polars as pl

        texts = pl.Series([str(label) for label in index], dtype=pl.String)
        return files.parse_dates(texts, lambda row: source_name).to_numpy()
    if index.tz is not None and time_zone is not None and (index != index.normalize()).any():
        index = index.tz_convert(time_zone)
    return index.tz_localize(None).to_numpy().astype("datetime64[D]")
