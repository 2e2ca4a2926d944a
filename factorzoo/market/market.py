"""The market as date x asset arrays: the imported fields, and those derived from them."""

import logging
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from factorzoo._utils.arrays import Bools, Dates, Floats, Ints, compute_returns, read_only
from factorzoo._utils.errors import MissingDataError, unknown
from factorzoo._utils.parallel import by_days
from factorzoo.market.calendar import sessions
from factorzoo.market.data import PRICE_FIELDS, MarketData, MarketDataSubset
from factorzoo.market.rules import NEW_LISTING_DAYS, find_delisting_periods
from factorzoo.time_series import fill_forward

log = logging.getLogger("factorzoo")

_ADJUSTMENT_REMEDY = (
    "Raw or additively adjusted prices alone give no true returns. Import bars with the ex-rights "
    "previous close (prev_close), adjustment factors (adj_factor) or proportionally adjusted prices."
)
_FIELD_DESCRIPTIONS = {
    **{f"raw_{name}": "unadjusted prices (不复权)" for name in (*PRICE_FIELDS, "prev_close")},
    **{f"{prefix}{name}": f"the {name} price" for prefix in ("", "chart_") for name in PRICE_FIELDS},
    "total_cap": "total capitalisation (总市值), daily or monthly",
    "float_cap": "tradable capitalisation (流通市值), or raw prices with volume and turnover",
    "turnover": "turnover (换手率)",
    "amount": "the amount traded (成交额)",
    "volume": "the volume traded (成交量)",
    "is_st": "ST flags",
    "industry": "industries (行业)",
}


class Market:
    """Every field of `MarketData`, plus ``returns`` and ``vwap``; cached and read-only.

    ``returns`` is the close over the latest earlier close, less 1. ``vwap`` is adjusted like the close.
    """

    def __init__(self, data: MarketData) -> None:
        self.data = data
        self.dates: Dates = data.dates
        self.assets: Sequence[str] = tuple(data.assets)
        self.shape = (len(self.dates), len(self.assets))
        self._arrays: dict[str, Floats] = {}
        # A subset does not repeat the full market's warning.
        self._is_adjustment_checked = isinstance(data, MarketDataSubset)

    @cached_property
    def fields(self) -> Collection[str]:
        """The names of the fields that this market has."""
        stored = set(self.data.fields)
        return stored | {name for name, field in _DERIVED_FIELDS.items() if stored.issuperset(field.inputs)}

    def field(self, name: str) -> Floats:
        """Return the field `name`. If it is missing, raise an error that says what to import."""
        self.require_field(name)
        if name in PRICE_FIELDS:
            self._check_adjustment()
        return self._read_field(name)

    def require_field(self, name: str) -> None:
        """Raise an error that says what to import, unless the market has the field `name`."""
        if name in self.fields:
            return
        if name in _DERIVED_FIELDS:
            for input_name in _DERIVED_FIELDS[name].inputs:
                self.require_field(input_name)
        if name in PRICE_FIELDS and f"chart_{name}" in self.fields:
            raise MissingDataError(_ADJUSTMENT_REMEDY)
        if name in _FIELD_DESCRIPTIONS:
            raise MissingDataError(
                f"No {name} in the bars. Import {_FIELD_DESCRIPTIONS[name]} with `factorzoo import bars`."
            )
        error = unknown("bar field", name, self.fields, "Import a file with that column.")
        raise MissingDataError(str(error))

    def get_optional_field(self, name: str) -> Floats:
        """Return the field `name`, or all NaN if the market lacks it."""
        return self._read_field(name) if name in self.fields else np.broadcast_to(np.nan, self.shape)

    def select_subset(self, rows: slice = slice(None), columns: Sequence[int] | None = None) -> Market:
        """Return the market as if only these dates (`rows`) and stocks (`columns`) had been imported."""
        if columns is None:
            columns = range(self.shape[1])
        return Market(MarketDataSubset(self.data, self.get_optional_field, rows, columns))

    @cached_property
    def traded(self) -> Bools:
        """Whether the stock traded that day."""
        return read_only(~np.isnan(self.field("chart_close")))

    @cached_property
    def present(self) -> Bools:
        """Whether the vendor has a row for the stock that day, traded or suspended."""
        return read_only(self.traded | (self.get_optional_field("suspended") == 1))

    @cached_property
    def last_close(self) -> Floats:
        """The adjusted close of that day or, if the stock did not trade, of the last day that it did."""
        return read_only(fill_forward(self.field("close")))

    @cached_property
    def unadjusted(self) -> Bools:
        """Whether the stock traded that day at a price whose adjustment is unknown."""
        return read_only(self.traded & np.isnan(self.get_optional_field("close")))

    @cached_property
    def has_returns(self) -> Bools:
        """Per asset: whether it has adjusted prices, with no unadjusted day after the first of them."""
        result = np.ones(self.shape[1], bool)
        columns = np.flatnonzero(self.unadjusted.any(axis=0))
        has_started = np.logical_or.accumulate(
            ~np.isnan(self.get_optional_field("close")[:, columns]), axis=0
        )
        has_break = (has_started & self.unadjusted[:, columns]).any(axis=0)
        result[columns] = has_started[-1] & ~has_break
        return read_only(result)

    def describe_unadjusted_stocks(self) -> str:
        """Say which stocks lack adjusted returns, and what to import. Return "" if there are none."""
        columns = np.flatnonzero(self.unadjusted.any(axis=0))
        if not len(columns):
            return ""
        dates = self.dates[self.unadjusted[:, columns[0]]]
        example = f"{self.assets[columns[0]]} from {dates[0]} to {dates[-1]}"
        return f"{len(columns):,} stocks lack true returns, such as {example}. {_ADJUSTMENT_REMEDY}"

    @cached_property
    def listing_rows(self) -> Ints:
        """Per asset: the row of its listing day, negative if that is before the first date."""
        first_rows = np.where(self.present.any(axis=0), self.present.argmax(axis=0), len(self.dates))
        # Without a listing date, a stock that is present on the first date counts as listed long before.
        inferred_rows = np.where(first_rows == 0, -len(sessions()), first_rows)
        listing_dates = self.data.get_listing_dates()
        earlier_dates = sessions()[sessions() < self.dates[0]]
        calendar = np.concatenate([earlier_dates, self.dates])
        imported_rows = np.searchsorted(calendar, listing_dates) - len(earlier_dates)
        return np.where(np.isnat(listing_dates), inferred_rows, imported_rows)

    def is_younger_than(self, days: int) -> Bools:
        """Return whether the stock is in its first `days` trading days, or not yet listed."""
        return np.arange(len(self.dates))[:, None] < self.listing_rows + days

    @cached_property
    def new_listing(self) -> Bools:
        """Whether the stock is within 60 trading days of listing (次新股)."""
        return read_only(self.is_younger_than(NEW_LISTING_DAYS))

    @cached_property
    def st(self) -> Bools:
        """Whether the stock is flagged ST, or is likely in its delisting period (退市整理期)."""
        is_flagged = self.get_optional_field("is_st") == 1
        return read_only(is_flagged | find_delisting_periods(self.traded, self.present, is_flagged))

    def _read_field(self, name: str) -> Floats:
        if name not in self._arrays:
            values = self.data.read(name) if name in self.data.fields else _DERIVED_FIELDS[name].compute(self)
            self._arrays[name] = read_only(values)
        return self._arrays[name]

    def _check_adjustment(self) -> None:
        """Raise if no stock has adjusted prices. Warn, once, if some lack them."""
        if self._is_adjustment_checked:
            return
        problem = self.describe_unadjusted_stocks()
        if problem and np.array_equal(self.unadjusted, self.traded):
            raise MissingDataError(problem)
        if problem:
            log.warning("%s Until then they are left out.", problem)
        self._is_adjustment_checked = True


class _DerivedField(NamedTuple):
    inputs: tuple[str, ...]
    compute: Callable[[Market], Floats]


def _compute_daily_returns(market: Market) -> Floats:
    close, returns = market.field("close"), np.empty(market.shape)
    returns[:1] = np.nan
    by_days(compute_returns, [market.last_close[:-1], close[1:]], returns[1:])
    return returns


def _compute_vwap(market: Market) -> Floats:
    volume = market.field("volume")
    raw_vwap = market.field("amount") / np.where(volume > 0, volume, np.nan)
    return raw_vwap * market.field("close") / market.field("raw_close")


_DERIVED_FIELDS = {
    "returns": _DerivedField(("close",), _compute_daily_returns),
    "vwap": _DerivedField(("close", "raw_close", "amount", "volume"), _compute_vwap),
}
