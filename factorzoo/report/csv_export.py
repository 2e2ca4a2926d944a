"""CSV files that are safe to open in Excel."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from factorzoo._utils.atomic import replacing
from factorzoo.report.blocks import format_label

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` to `path` atomically, with its index unless that is an unnamed `RangeIndex`.

    Non-ASCII output gets a byte order mark, which Excel needs to decode UTF-8. Text that Excel would
    evaluate as a formula is prefixed with an apostrophe.
    """
    import pandas as pd
    import polars as pl

    index = frame.index
    names: list[object] = []
    columns: list[pd.Series[Any] | pd.Index[Any]] = []
    if any(index.names) or not isinstance(index, pd.RangeIndex):
        for level, name in enumerate(index.names):
            names.append(name or "index")
            columns.append(index.get_level_values(level))
    for name, column in frame.items():
        names.append(name)
        columns.append(column)

    # The header is written as a data row, because Polars does not allow duplicate column names.
    header = pl.DataFrame([[_escape_text(name) for name in names]], orient="row")
    body = pl.DataFrame({str(number): _to_polars(column) for number, column in enumerate(columns)})
    text = header.write_csv(include_header=False) + body.write_csv(include_header=False)
    with replacing(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8" if text.isascii() else "utf-8-sig", newline="")


def _to_polars(column: pd.Series[Any] | pd.Index[Any]) -> pl.Series:
    """Convert `column` to numbers, dates or escaped text, with null for missing values."""
    import pandas as pd
    import polars as pl

    kind = column.dtype.kind if isinstance(column.dtype, np.dtype) else "O"
    if kind in "fiu":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if kind == "M":
        dates = column.to_numpy().astype("datetime64[D]")
        if np.array_equal(dates, column.to_numpy(), equal_nan=True):
            return pl.Series(dates)
    codes, unique_values = pd.factorize(column.to_numpy(object))
    texts = [_escape_text(value) or None for value in unique_values]
    # A missing value has the code -1, which selects the trailing null.
    return pl.Series([*texts, None], dtype=pl.String).gather(codes)


def _escape_text(value: object) -> str:
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_PREFIXES):
        return f"'{value}"
    return format_label(value)
