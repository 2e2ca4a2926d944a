"""The source of a `Market`'s arrays: a workspace, imported frames, or arrays in memory."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from factorzoo._utils.arrays import Bools, Dates, Floats

PRICE_FIELDS = ("open", "high", "low", "close")


class MarketData(Protocol):
    """Date x asset arrays of stocks, each value as known on its date.

    ======================  ==========================================================================
    ``open`` .. ``close``   adjusted for corporate actions, so that ratios are returns; NaN on a day
                            without trading, and wherever the adjustment is unknown
    ``chart_open`` ..       as a terminal draws them: the adjusted prices where known, else as
                            imported; NaN on a day without trading
    ``raw_open`` ..         unadjusted yuan; NaN on a day without trading
    ``raw_prev_close``      the ex-rights previous close, in unadjusted yuan
    ``limit_up``, ``_down`` the vendor's limit prices, on the scale of the chart prices
    ``volume``, ``amount``  shares and yuan; ``turnover`` is a fraction
    ``total_cap`` ..        yuan, as is ``float_cap``; known through suspensions
    ``is_st``               1 or 0; known through suspensions
    ``suspended``           1 where the vendor has a row for a day without trading
    ``industry``            an index into the field's labels, as is any other categorical field
    ======================  ==========================================================================
    """

    @property
    def dates(self) -> Dates: ...

    @property
    def assets(self) -> Sequence[str]: ...

    @property
    def fields(self) -> Collection[str]:
        """The names that `read` accepts."""
        ...

    @property
    def universes(self) -> Collection[str]:
        """The names that `read_members` accepts."""
        ...

    @property
    def indexes(self) -> Collection[str]:
        """The codes that `index` accepts, such as ``000300.SH``."""
        ...

    def read(self, name: str, /) -> Floats: ...

    def get_labels(self, name: str, /) -> Sequence[str]:
        """Return a categorical field's labels; empty for a numeric field."""
        ...

    def get_listing_dates(self) -> Dates:
        """Return each asset's imported listing date, or NaT."""
        ...

    def read_members(self, universe: str, /) -> tuple[Bools, Floats]:
        """Return the membership, and each date's member count, which includes stocks without bars."""
        ...

    def index(self, code: str, /) -> tuple[Floats, Floats]:
        """Return an index's open and close on each date, or NaN."""
        ...


@dataclass(frozen=True, eq=False)
class ArrayData:
    """`MarketData` in memory. Chart prices default to the adjusted ones."""

    dates: Dates
    assets: Sequence[str]
    arrays: Mapping[str, Floats]
    text: Mapping[str, Sequence[str]] = field(default_factory=dict)
    listed: Dates | None = None
    membership: Mapping[str, Bools] = field(default_factory=dict)
    levels: Mapping[str, tuple[Floats, Floats]] = field(default_factory=dict)

    @property
    def fields(self) -> Collection[str]:
        return {*self.arrays, *(f"chart_{name}" for name in PRICE_FIELDS if name in self.arrays)}

    @property
    def universes(self) -> Collection[str]:
        return self.membership.keys()

    @property
    def indexes(self) -> Collection[str]:
        return self.levels.keys()

    def read(self, name: str, /) -> Floats:
        return self.arrays[name if name in self.arrays else name.removeprefix("chart_")]

    def get_labels(self, name: str, /) -> Sequence[str]:
        return self.text.get(name, ())

    def get_listing_dates(self) -> Dates:
        return np.full(len(self.assets), "NaT", "datetime64[D]") if self.listed is None else self.listed

    def read_members(self, universe: str, /) -> tuple[Bools, Floats]:
        return self.membership[universe], self.membership[universe].sum(axis=1, dtype=np.float64)

    def index(self, code: str, /) -> tuple[Floats, Floats]:
        return self.levels[code]


class MarketDataSubset:
    """Some dates and stocks of other `MarketData`.

    Fields are read on demand through `read_field`, so that they come from the full market's cache.
    """

    def __init__(
        self, source: MarketData, read_field: Callable[[str], Floats], rows: slice, columns: Sequence[int]
    ) -> None:
        self._source = source
        self._read_field = read_field
        self._rows = rows
        self._columns = np.array(columns, dtype=np.intp)
        self.dates = source.dates[rows]
        self.assets = tuple(source.assets[column] for column in columns)
        self.fields = source.fields
        self.universes = source.universes
        self.indexes = source.indexes

    def read(self, name: str, /) -> Floats:
        return self._read_field(name)[self._rows].take(self._columns, axis=1)

    def get_labels(self, name: str, /) -> Sequence[str]:
        return self._source.get_labels(name)

    def get_listing_dates(self) -> Dates:
        return self._source.get_listing_dates()[self._columns]

    def read_members(self, universe: str, /) -> tuple[Bools, Floats]:
        members, member_counts = self._source.read_members(universe)
        return members[self._rows].take(self._columns, axis=1), member_counts[self._rows]

    def index(self, code: str, /) -> tuple[Floats, Floats]:
        opens, closes = self._source.index(code)
        return opens[self._rows], closes[self._rows]
