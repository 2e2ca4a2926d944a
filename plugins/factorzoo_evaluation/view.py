"""One factor in one universe as labelled frames, for plugins' sections and for Alphalens."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import factorzoo as fz
from factorzoo_evaluation.results import FactorResults


class UniverseView:
    """Implements `factorzoo.SectionView`."""

    def __init__(self, results: FactorResults, universe: str) -> None:
        self._analysis, self._context = results.analyses[universe], results.context
        self._rows = results.active_rows
        self.factor, self.universe, self.direction = results.factor.name, universe, results.direction
        self.request, self.market = self._context.request, self._context.market
        self._dates = fz.date_index(self.market.dates[self._rows])

    @property
    def values(self) -> pd.DataFrame:
        return self._to_frame(self._analysis.values)

    @property
    def groups(self) -> pd.DataFrame:
        return self._to_frame(self._analysis.groups)

    @property
    def rank_ic(self) -> pd.DataFrame:
        horizons = self._context.horizons
        columns = {horizon: self._analysis.get_rank_ic(horizon)[self._rows] for horizon in horizons}
        return pd.DataFrame(columns, self._dates)

    def forward_returns(self, horizon: int, /) -> pd.DataFrame:
        if horizon < 1:
            raise fz.FactorzooError(f"`horizon` must be at least 1 trading day, got {horizon}.")
        return self._to_frame(self._analysis.universe.pack(self._context.trading.forward_returns(horizon)))

    def to_alphalens(self) -> pd.DataFrame:
        """Return the stock-days that have every horizon, as ``get_clean_factor_and_forward_returns`` does."""
        analysis, context, rows = self._analysis, self._context, self._rows
        returns = {
            horizon: context.get_returns(analysis.universe, horizon)[rows] for horizon in context.horizons
        }
        is_complete = (analysis.groups[rows] > 0) & ~np.isnan(returns[context.horizons[-1]])
        if not is_complete.any():
            reason = analysis.find_skip_reason(rows) or "the longest horizon runs past the data"
            raise fz.FactorzooError(f"{self.factor} in {self.universe} has no rows for Alphalens: {reason}.")

        columns: dict[str, Any] = {f"{horizon}D": values[is_complete] for horizon, values in returns.items()}
        columns["factor"] = analysis.values[rows][is_complete]
        if context.industries:
            industries = context.get_exposure(analysis.universe, "industry")[rows][is_complete]
            codes = np.nan_to_num(industries, nan=-1).astype(int)
            if (codes >= 0).any():
                categorical = pd.Categorical.from_codes(codes, pd.Index(context.industries))
                columns["group"] = categorical.remove_unused_categories()
        columns["factor_quantile"] = analysis.groups[rows][is_complete].astype(np.int64)
        return pd.DataFrame(columns, self._build_long_index(is_complete))

    def _build_long_index(self, is_selected: fz.Bools) -> pd.MultiIndex:
        """Return the (date, asset) index of the true cells of `is_selected`, shape (date, slot)."""
        date_indices = np.nonzero(is_selected)[0]
        asset_indices = self._analysis.universe.asset_indices[self._rows][is_selected]
        unique_assets, asset_codes = np.unique(asset_indices, return_inverse=True)
        dates = _add_business_day_frequency(self._dates[date_indices[0] : date_indices[-1] + 1])
        levels: Any = [dates, self._asset_labels[unique_assets]]
        codes: Any = [date_indices - date_indices[0], asset_codes]
        return pd.MultiIndex(levels, codes, names=["date", "asset"])

    @cached_property
    def _asset_labels(self) -> pd.Index[Any]:
        labels: pd.Index[Any] = pd.Index(list(self._context.asset_labels or self.market.assets), name="asset")
        return labels

    @cached_property
    def _member_columns(self) -> NDArray[np.int32]:
        """The market columns of the stocks that are eligible on any of the view's dates."""
        columns = np.unique(self._analysis.universe.asset_indices[self._rows])
        return columns[columns >= 0]

    def _to_frame(self, packed: NDArray[Any]) -> pd.DataFrame:
        values = self._analysis.universe.unpack(np.where(self._analysis.groups > 0, packed, np.nan))
        columns = self._member_columns
        return pd.DataFrame(values[self._rows, columns], self._dates, self._asset_labels[columns])


def _add_business_day_frequency(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Return `dates` with a matching `freq`, which Alphalens uses to step from one date to the next."""
    weekmask = " ".join(dates.day_name().str[:3].unique())
    holidays = pd.date_range(dates[0], dates[-1]).difference(dates)
    frequency = pd.offsets.CustomBusinessDay(weekmask=weekmask, holidays=holidays.tolist())
    return pd.DatetimeIndex(dates, freq=frequency)
