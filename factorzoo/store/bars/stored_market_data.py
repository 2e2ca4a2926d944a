"""`MarketData` over imported rows. No value is used before its date."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from factorzoo._utils.arrays import Bools, Dates, Floats, read_only
from factorzoo._utils.parallel import in_steps
from factorzoo.market.calendar import sessions, trading_days
from factorzoo.market.data import PRICE_FIELDS
from factorzoo.store.bars import kernels
from factorzoo.store.bars.adjustment import StoredPrices
from factorzoo.store.bars.grid import Grid
from factorzoo.store.bars.segments import (
    CAPITALISATION_FIELDS,
    FLOW_FIELDS,
    LIMIT_FIELDS,
    PRICE_SCALED_FIELDS,
    RAW_TYPES,
    RETURN_TYPES,
    Segment,
    select_segments,
)
from factorzoo.store.codes import find_unique_values, format_symbol
from factorzoo.store.membership import MembershipIntervals, compute_membership
from factorzoo.time_series import fill_forward

CAPITALISATION_FILL_DAYS = 25
"""The trading days for which a capitalisation is filled forward, not counting suspended rows."""
_PADDING_ROWS = CAPITALISATION_FILL_DAYS + 1
_FLOAT_CAP_INPUTS = ("raw_close", "volume", "turnover")


class StoredMarketData:
    """The `segments`, oldest first, as date x asset fields. Only the bars determine the axes.

    `member_loaders` maps each universe to a function that loads its imports.
    """

    def __init__(
        self,
        segments: Sequence[Segment],
        member_loaders: Mapping[str, Callable[[], Sequence[MembershipIntervals]]] | None = None,
    ) -> None:
        self._stock_segments = [segment for segment in segments if segment.schema.table == "stocks"]
        self._index_segments = [segment for segment in segments if segment.schema.table == "indexes"]
        self._listing_segments = [segment for segment in segments if segment.schema.table == "listings"]
        self._member_loaders = member_loaders or {}
        bar_segments = select_segments(self._stock_segments, "close")
        self.dates: Dates = _find_trading_days(bar_segments)
        self._grid = Grid(self.dates, find_unique_values(segment.codes for segment in bar_segments))
        self.assets: Sequence[str] = [format_symbol(code) for code in self._grid.codes.tolist()]
        self.universes: Collection[str] = self._member_loaders.keys()
        self._prices = StoredPrices(self._grid, self._stock_segments)
        self._adjusted_price_cache: dict[str, Floats] = {}
        self._member_cache: dict[str, tuple[Bools, Floats]] = {}
        self._text_field_cache: dict[str, tuple[Floats, list[str]]] = {}

    @cached_property
    def fields(self) -> Collection[str]:
        prices = self._prices
        imported_fields = {name for segment in self._stock_segments for name in segment.schema.fields}
        fields = imported_fields - {*PRICE_SCALED_FIELDS, "adj_factor"}
        fields |= {name for name in LIMIT_FIELDS if prices.has_field(name)}
        fields |= {f"chart_{name}" for name in PRICE_FIELDS if prices.has_field(name)}
        if prices.has_adjusted_returns:
            fields |= {name for name in PRICE_FIELDS if prices.has_field(name, RETURN_TYPES)}
        if prices.has_field("close", RAW_TYPES):
            fields |= {f"raw_{name}" for name in PRICE_FIELDS if prices.has_field(name, RETURN_TYPES)}
            if prices.has_field("prev_close", RAW_TYPES) or "adj_factor" in imported_fields:
                fields.add("raw_prev_close")
        if fields.issuperset(_FLOAT_CAP_INPUTS):
            fields.add("float_cap")
        return fields

    def read(self, name: str, /) -> Floats:
        price_name = name.removeprefix("chart_")
        if price_name in PRICE_FIELDS and (name == price_name or self._prices.is_fully_adjusted):
            if price_name not in self._adjusted_price_cache:
                self._adjusted_price_cache[price_name] = self._prices.compute_adjusted(price_name)
            return self._adjusted_price_cache[price_name]
        if price_name in PRICE_SCALED_FIELDS:
            return self._prices.compute_chart(price_name)
        if name.startswith("raw_") and name.removeprefix("raw_") in PRICE_SCALED_FIELDS:
            return self._prices.compute_raw(name.removeprefix("raw_"))
        if name == "suspended":
            return self._prices.is_suspended.astype(np.float64)
        if name in FLOW_FIELDS:
            values = self._grid.overlay_numeric_field(self._stock_segments, name)
            np.copyto(values, np.nan, where=~self._prices.is_traded)
            return values
        if name in CAPITALISATION_FIELDS:
            return self._read_padded_capitalisation(name)[_PADDING_ROWS:]
        return self._read_padded_side_field(name)[_PADDING_ROWS:]

    def get_labels(self, name: str, /) -> Sequence[str]:
        schemas = [segment.schema for segment in self._stock_segments if name in segment.schema.fields]
        if not schemas or name not in schemas[-1].text_fields:
            return ()
        _, labels = self._get_padded_text_field(name)
        return labels

    def get_listing_dates(self) -> Dates:
        listing_dates = np.full(len(self.assets), "NaT", "datetime64[D]")
        for segment in self._listing_segments:
            has_bars = np.isin(segment.codes, self._grid.codes)
            listing_dates[np.searchsorted(self._grid.codes, segment.codes[has_bars])] = segment.days[has_bars]
        return listing_dates

    def read_members(self, universe: str, /) -> tuple[Bools, Floats]:
        if universe not in self._member_cache:
            is_member, codes = compute_membership(self._member_loaders[universe](), self.dates)
            has_bars = np.isin(codes, self._grid.codes)
            member_mask = np.zeros(self._grid.shape, bool)
            member_mask[:, np.searchsorted(self._grid.codes, codes[has_bars])] = is_member[:, has_bars]
            member_counts = is_member.sum(axis=1, dtype=np.float64)
            self._member_cache[universe] = read_only(member_mask), read_only(member_counts)
        return self._member_cache[universe]

    @cached_property
    def indexes(self) -> Collection[str]:
        codes = find_unique_values(segment.codes for segment in self._index_segments)
        return [format_symbol(code, "index") for code in codes.tolist()]

    def index(self, code: str, /) -> tuple[Floats, Floats]:
        grid = Grid(self.dates, np.array([int(code[:6])]))
        opens = grid.overlay_numeric_field(self._index_segments, "open")
        closes = grid.overlay_numeric_field(self._index_segments, "close")
        return opens[:, 0], closes[:, 0]

    def find_adjustment_breaks(self) -> dict[str, np.datetime64]:
        """Return the stocks whose adjusted prices end at an unknown ratio, each with that ratio's date."""
        stop_rows = self._prices.cumulative_adjustment.stop_rows
        columns = np.flatnonzero(stop_rows < len(self.dates)).tolist()
        return {self.assets[column]: self.dates[stop_rows[column]] for column in columns}

    @cached_property
    def _padded_grid(self) -> Grid:
        """The axes with `_PADDING_ROWS` earlier weekdays, for values dated before the first bar."""
        padding_dates = np.busday_offset(self.dates[0], np.arange(-_PADDING_ROWS, 0), "forward")
        return Grid(np.concatenate([padding_dates, self.dates]), self._grid.codes, roll_forward=True)

    def _get_padded_text_field(self, name: str) -> tuple[Floats, list[str]]:
        if name not in self._text_field_cache:
            self._text_field_cache[name] = self._padded_grid.overlay_text_field(self._stock_segments, name)
        return self._text_field_cache[name]

    def _read_padded_side_field(self, name: str) -> Floats:
        """Read a text field, ``is_st`` or a user-defined number. Only dated numbers are not filled."""
        if self.get_labels(name):
            label_indices, _ = self._get_padded_text_field(name)
            return fill_forward(label_indices)
        values = self._padded_grid.overlay_numeric_field(self._stock_segments, name)
        if name == "is_st":
            return fill_forward(values)
        snapshots = [segment for segment in self._stock_segments if segment.schema.is_snapshot]
        if not snapshots:
            return values
        # A snapshot's value applies until the next value from any file.
        snapshot_values = fill_forward(self._padded_grid.overlay_numeric_field(snapshots, name))
        return np.where(snapshot_values == fill_forward(values), snapshot_values, values)

    def _read_padded_capitalisation(self, name: str) -> Floats:
        values = self._padded_grid.overlay_numeric_field(self._stock_segments, name)
        if name == "float_cap" and set(self.fields).issuperset(_FLOAT_CAP_INPUTS):
            close, volume, turnover = map(self.read, _FLOAT_CAP_INPUTS)
            float_cap = values[_PADDING_ROWS:]
            in_steps(
                lambda rows: _fill_implied_float_cap(
                    close[rows], volume[rows], turnover[rows], float_cap[rows]
                ),
                *float_cap.shape,
            )
        is_counted = np.ones(values.shape, bool)
        np.logical_not(self._prices.is_suspended, out=is_counted[_PADDING_ROWS:])
        kernels.fill_forward_with_limit(values, is_counted, CAPITALISATION_FILL_DAYS)
        return values


def _fill_implied_float_cap(close: Floats, volume: Floats, turnover: Floats, float_cap: Floats) -> None:
    """Replace NaN in `float_cap` with ``close * volume / turnover``.

    Vendors round turnover to 4 or 6 decimals. Below 5 units of the last decimal it is too imprecise to use.
    """
    has_four_decimals = np.abs(turnover - turnover.round(4)) < 1e-12
    is_imprecise = (has_four_decimals & (turnover < 4.5e-4)) | (turnover < 4.5e-6)
    precise_turnover = np.where(is_imprecise, np.nan, turnover)
    np.copyto(float_cap, close * volume / precise_turnover, where=np.isnan(float_cap))


def _find_trading_days(bar_segments: Sequence[Segment]) -> Dates:
    """Return the date axis. Some vendors write rows on holidays, which count only if a stock traded."""
    no_dates = np.empty(0, "datetime64[D]")
    dates = np.unique(np.concatenate([no_dates, *(segment.unique_dates for segment in bar_segments)]))
    if select_segments(bar_segments, "suspended"):
        is_session = np.isin(dates, sessions())
        if not is_session.all():
            traded_days = find_unique_values(
                segment.days[~np.isnan(segment.read_values("close"))] for segment in bar_segments
            )
            dates = dates[is_session | np.isin(dates.astype(np.int64), traded_days)]
    return trading_days(dates)
