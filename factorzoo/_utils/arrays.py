"""Array types, and the labelled date x asset array that the engine passes around."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Dates = NDArray[np.datetime64]
"""Ascending days, as ``datetime64[D]``."""

ONE_DAY = np.timedelta64(1, "D")


def read_only[Scalar: np.generic](array: NDArray[Scalar]) -> NDArray[Scalar]:
    """Return a contiguous view that cannot be written to: safe to share, and one type for Numba."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def between(dates: Dates, start: dt.date | None = None, end: dt.date | None = None) -> slice:
    """Return the rows of `dates` from `start` to `end`, both inclusive. None means no bound."""
    first_row = int(np.searchsorted(dates, np.datetime64(start))) if start else 0
    stop_row = int(np.searchsorted(dates, np.datetime64(end), "right")) if end else len(dates)
    return slice(first_row, stop_row)


def date_index(dates: Dates) -> pd.DatetimeIndex:
    """Return `dates` as a pandas index named ``date``."""
    import pandas as pd

    return pd.DatetimeIndex(dates.astype("datetime64[ns]"), name="date")


def compute_returns(start_prices: Floats, end_prices: Floats, out: Floats) -> None:
    """Write ``end_prices / start_prices - 1`` into `out`."""
    np.divide(end_prices, start_prices, out=out)
    out -= 1


@dataclass(frozen=True, eq=False)
class Panel:
    """One value per date and asset; NaN where there is none."""

    dates: Dates
    assets: Sequence[str]
    values: Floats

    def reindex(self, dates: Dates, assets: Sequence[str]) -> Floats:
        """Return the values on other axes, NaN where this panel lacks the date or the asset."""
        if np.array_equal(dates, self.dates) and tuple(assets) == tuple(self.assets):
            return self.values
        _, target_rows, source_rows = np.intersect1d(
            dates, self.dates, assume_unique=True, return_indices=True
        )
        column_by_asset = {asset: column for column, asset in enumerate(self.assets)}
        source_columns = np.array([column_by_asset.get(asset, -1) for asset in assets], dtype=np.intp)
        values = np.full((len(dates), len(assets)), np.nan)
        if column_by_asset:
            values[target_rows] = self.values[source_rows].take(source_columns, axis=1)
            values[:, source_columns < 0] = np.nan
        return values

    def frame(self) -> pd.DataFrame:
        """Return the panel as a date x asset DataFrame, without a copy."""
        import pandas as pd

        columns = pd.Index(list(self.assets), name="asset")
        return pd.DataFrame(self.values, date_index(self.dates), columns, copy=False)


def union_axes(panels: Sequence[Panel]) -> tuple[Dates, Sequence[str]]:
    """Return the dates and the assets that cover all of `panels`."""
    date_axes = list({panel.dates.tobytes(): panel.dates for panel in panels}.values())
    asset_axes = list({tuple(panel.assets) for panel in panels})
    dates = date_axes[0] if len(date_axes) == 1 else np.unique(np.concatenate(date_axes))
    assets = asset_axes[0] if len(asset_axes) == 1 else tuple(sorted(set().union(*asset_axes)))
    return dates, assets
