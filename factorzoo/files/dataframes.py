"""Conversion of the DataFrames that users import to Polars."""

from typing import TYPE_CHECKING, Any

import polars as pl

from factorzoo._utils.errors import FactorzooError

if TYPE_CHECKING:
    import pandas as pd

_CARDINALITY_SAMPLE_ROWS = 20_000


def to_polars(frame: object) -> pl.DataFrame:
    """Convert a pandas or Polars frame. Named index levels and a DatetimeIndex become columns."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise FactorzooError(f"An input must be a path or a DataFrame, got a {type(frame).__name__}.")
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("time" if "date" in frame.columns else "date")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    if frame.columns.has_duplicates:
        duplicate = frame.columns[frame.columns.duplicated()][0]
        raise FactorzooError(f"The DataFrame has two columns called {duplicate!r}. Drop or rename one.")
    return pl.DataFrame([_convert_column(values).alias(str(name)) for name, values in frame.items()])


def _convert_column(values: pd.Series[Any]) -> pl.Series:
    import pandas as pd

    if isinstance(values.dtype, pd.StringDtype) and _has_low_cardinality(values):
        # As an Enum, repeated codes and dates are hashed once, here.
        indices, unique_values = values.factorize()
        labels = [str(value) for value in unique_values]
        nullable_indices = pl.Series(indices).cast(pl.UInt32, strict=False)  # -1, for missing, becomes null
        return pl.Series(labels, dtype=pl.Enum(labels)).gather(nullable_indices)
    try:
        return pl.from_pandas(values)
    except TypeError, ValueError:  # the column mixes numbers and text
        return pl.from_pandas(values.astype("string"))


def _has_low_cardinality(values: pd.Series[Any]) -> bool:
    sample = values.iloc[:_CARDINALITY_SAMPLE_ROWS]
    return sample.nunique() < len(sample) / 3
