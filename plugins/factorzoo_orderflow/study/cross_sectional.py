"""Daily LMS across the market, by groups of stocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo.cross_section import rank

MAX_CATEGORIES = 500
# The report's main groupings, each with the bar fields that can represent it, in order of preference.
_GROUPING_FIELDS = {"size": ("total_cap", "float_cap"), "turnover": ("turnover",), "price": ("raw_close",)}
_PRICE_FIELDS = ("open", "high", "low", "close", "prev_close")
_STANDARD_FIELDS = {
    *(f"{prefix}{field}" for prefix in ("", "chart_", "raw_") for field in _PRICE_FIELDS),
    *("limit_up", "limit_down", "volume", "amount", "vwap", "returns", "is_st", "suspended", "adj_factor"),
    *(field for fields in _GROUPING_FIELDS.values() for field in fields),
}


@dataclass(frozen=True)
class GroupedLms:
    """The mean LMS of each group of stocks."""

    source_name: str
    """The bar field or factor that defines the groups."""
    is_categorical: bool
    means: pd.DataFrame
    """Shape (date, group)."""


def get_default_groupings(market: fz.Market) -> list[str]:
    """Return the report's groupings. ``holders`` is one of them only if that field was imported."""
    names = list(_GROUPING_FIELDS)
    if "holders" in market.fields:
        names.append("holders")
    return names


def get_extra_fields(market: fz.Market) -> list[str]:
    """Return the user-defined fields that are not a default grouping. There can be dozens."""
    return sorted(set(market.fields) - _STANDARD_FIELDS - set(get_default_groupings(market)))


class LmsGrouper:
    """Groups `lms` by each of `names`: a default grouping, a bar field or a factor, in that precedence."""

    def __init__(self, engine: fz.Engine, lms: fz.Panel, names: Sequence[str], group_count: int) -> None:
        self._market = engine.market
        self._lms = lms
        self._group_count = group_count
        self._factor_names = [
            name for name in names if name not in _GROUPING_FIELDS and name not in self._market.fields
        ]
        registered_factors = engine.catalogue.items["factors"]
        for name in self._factor_names:
            if name not in registered_factors:
                choices = [*self._market.fields, *registered_factors]
                remedy = "Import a column with `factorzoo import bars`."
                raise fz.unknown("bar column or factor", name, choices, remedy)
        # One plan for all factors. The iterator of `engine.arrays` would end at the first factor that lacks
        # data, whereas the other groupings must still be drawn.
        self._computation = engine.run(self._factor_names)

    def compute_group_means(self, name: str) -> GroupedLms:
        """Group by `name`. Raise `MissingDataError` if too few stock-days have both it and an LMS."""
        market, lms = self._market, self._lms
        categories: Sequence[str] = ()
        if name in self._factor_names:
            source_name = name
            values = self._computation.array(name, comparable=True)
        else:
            source_name = self._choose_field(name)
            values = market.field(source_name)
            if source_name in market.data.fields:
                categories = market.data.get_labels(source_name)
        values = fz.Panel(market.dates, market.assets, values).reindex(lms.dates, lms.assets)
        values = np.where(np.isnan(lms.values), np.nan, values)
        if not np.isfinite(values).any():
            raise fz.MissingDataError(
                f"No stock-day has both an LMS and {source_name}. "
                "Import bars for the stocks and dates of your orders."
            )
        if len(categories) > MAX_CATEGORIES:
            raise fz.FactorzooError(
                f"--by accepts a text column with at most {MAX_CATEGORIES} distinct values, but {name} has "
                f"{len(categories)}. Group by a coarser column."
            )
        if categories:
            means = _average_by_group(lms, values, categories)
        else:
            means = self._average_by_quantile(values, source_name)
        return GroupedLms(source_name, bool(categories), means)

    def _choose_field(self, name: str) -> str:
        """Return the first available field of grouping `name`, or else its preferred field."""
        candidates = _GROUPING_FIELDS.get(name, (name,))
        return next((field for field in candidates if field in self._market.fields), candidates[0])

    def _average_by_quantile(self, values: fz.Floats, source_name: str) -> pd.DataFrame:
        group_count = self._group_count
        if np.isfinite(values).sum(axis=1).max() < group_count:
            raise fz.MissingDataError(
                f"No day has {group_count} stocks with both an LMS and {source_name}. "
                "Import more stocks, or lower --groups."
            )
        labels = ["1 (lowest)", *map(str, range(2, group_count)), f"{group_count} (highest)"]
        group_indexes = np.floor(rank(values) * group_count)  # tied values have one rank, and so one group
        return _average_by_group(self._lms, group_indexes, labels)


def _average_by_group(lms: fz.Panel, group_indexes: fz.Floats, labels: Sequence[str]) -> pd.DataFrame:
    """Return the mean `lms` by date and group. `group_indexes`, (date, asset), is NaN or indexes `labels`."""
    rows, columns = np.nonzero(np.isfinite(group_indexes))
    cell_indexes = rows * len(labels) + group_indexes[rows, columns].astype(np.intp)
    cell_count = len(lms.dates) * len(labels)
    counts = np.bincount(cell_indexes, minlength=cell_count)
    sums = np.bincount(cell_indexes, weights=lms.values[rows, columns], minlength=cell_count)
    means = sums / np.where(counts > 0, counts, np.nan)
    table = pd.DataFrame(means.reshape(-1, len(labels)), index=lms.frame().index, columns=list(labels))
    return table.dropna(how="all").dropna(axis=1, how="all")
