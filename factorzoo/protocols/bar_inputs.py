"""The input of a bar factor: the market's fields and other factors, as date x asset tables."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from factorzoo._utils.arrays import Floats, Panel
from factorzoo._utils.memoization import Sharing
from factorzoo.market import Market
from factorzoo.protocols.factor import Factor
from factorzoo.time_series import RowPacker

if TYPE_CHECKING:
    import pandas as pd


class FactorValues(Protocol):
    """Returns another factor's values on the market's axes."""

    def __call__(self, name: str, *, daily: bool = False, comparable: bool = False) -> Floats: ...


class Bars(Sharing):
    """Daily bars (日线). ``bars.close`` or ``bars["close"]`` is a date x asset DataFrame.

    Prices are adjusted, so only their ratios mean anything, and are NaN on days without trading.
    `Market` lists the fields. `requested` holds every bar factor of this computation.
    """

    def __init__(
        self,
        market: Market,
        factors: FactorValues,
        requested: Sequence[Factor[Any]] = (),
        *,
        release_factor: Callable[[str], None] = lambda name: None,
    ) -> None:
        self.market = market
        self.get_factor_array = factors
        self.requested = requested
        self._release_factor = release_factor

    def array(self, field: str) -> Floats:
        """Return a field as a read-only NumPy array."""
        return self.market.field(field)

    def factor(self, name: str) -> pd.DataFrame:
        """Return another factor, which must be among this one's declared inputs."""
        return self.frame(self.get_factor_array(name).copy())

    def stream_factors(self, names: Sequence[str], *, comparable: bool = False) -> Iterator[Floats]:
        """Yield each named factor as a read-only array, and let the engine free it at once.

        Use it to read many factors, each only once. `comparable` divides a factor in yuan by the close.
        """
        for name in names:
            values = self.get_factor_array(name, comparable=comparable)
            self._release_factor(name)
            yield values

    def frame(self, values: Floats) -> pd.DataFrame:
        """Label an array that has the shape of the fields."""
        return Panel(self.market.dates, self.market.assets, values).frame()

    def across_stocks(self, function: Callable[..., ArrayLike], *tables: ArrayLike) -> pd.DataFrame:
        """Apply a function of date x asset DataFrames, such as `factorzoo.cross_section.rank`.

        It matters with ``traded_only``, where one row holds different dates for different stocks.
        """
        frames = [self.frame(np.asarray(table, dtype=np.float64)) for table in tables]
        return self.frame(np.asarray(function(*frames), dtype=np.float64))

    def __getitem__(self, field: str) -> pd.DataFrame:
        # A shallow copy of a retained frame is copy-on-write, so a factor may write to it.
        return self.shared((Bars, field), lambda: self.frame(self.array(field))).copy(deep=False)

    def __getattr__(self, field: str) -> pd.DataFrame:
        if field.startswith("_"):
            raise AttributeError(field)
        return self[field]


class TradedBars(Bars):
    """Each stock's traded bars only: row i holds its i-th, so a row is not a date.

    The rows after a stock's last bar are NaN. To compare stocks, use `across_stocks`.
    """

    def __init__(self, bars: Bars) -> None:
        packer = RowPacker(bars.market.traded)

        def get_packed_factor(name: str, *, daily: bool = False, comparable: bool = False) -> Floats:
            return packer.pack(bars.get_factor_array(name, daily=daily, comparable=comparable))

        super().__init__(bars.market, get_packed_factor, bars.requested, release_factor=bars._release_factor)
        self._dated_bars = bars
        self._packer = packer

    def array(self, field: str) -> Floats:
        return self.shared((TradedBars, field), lambda: self._packer.pack(self.market.field(field)))

    def frame(self, values: Floats) -> pd.DataFrame:
        return super().frame(values).reset_index(drop=True)

    def across_stocks(self, function: Callable[..., ArrayLike], *tables: ArrayLike) -> pd.DataFrame:
        dated_tables = [self.unpack(np.asarray(table, dtype=np.float64)) for table in tables]
        result = self._dated_bars.across_stocks(function, *dated_tables)
        return self.frame(self._packer.pack(result.to_numpy()))

    def unpack(self, values: Floats) -> Floats:
        """Return each bar's value to its date. A suspended day gets NaN."""
        return self._packer.unpack(values)
