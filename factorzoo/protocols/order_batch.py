"""The input of an order factor: a batch of stock-days, or one of them."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from factorzoo._utils.arrays import Floats, Ints, read_only
from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.memoization import Sharing

ORDER_COLUMNS = ("time", "side", "price", "qty")
PRICE_SCALE = 10_000


class OrderBatch(Sharing):
    """Whole stock-days of one date, as flat read-only arrays in exchange sequence.

    Stock ``assets[i]`` owns the rows ``offsets[i]:offsets[i + 1]``. Only the columns that the
    requested factors declare are present.
    """

    def __init__(
        self, date: dt.date, assets: Sequence[str], offsets: Ints, columns: Mapping[str, NDArray[Any]]
    ) -> None:
        self.date = date
        self.assets = tuple(assets)
        self.offsets = read_only(offsets)
        self.columns = {name: read_only(values) for name, values in columns.items()}

    @property
    def time(self) -> NDArray[np.int32]:
        """Milliseconds since midnight."""
        return self._get_column("time")

    @property
    def side(self) -> NDArray[np.int8]:
        """+1 for a buy, -1 for a sell."""
        return self._get_column("side")

    @property
    def price_e4(self) -> NDArray[np.int32]:
        """The column ``price``, in units of 1/10,000 yuan so that ties are exact; 0 for a market order."""
        return self._get_column("price")

    @property
    def qty(self) -> Ints:
        """Shares."""
        return self._get_column("qty")

    def stocks(self, start: int, stop: int) -> OrderBatch:
        """Return the batch of only ``assets[start:stop]``."""
        offsets = self.offsets[start : stop + 1]
        columns = {name: values[offsets[0] : offsets[-1]] for name, values in self.columns.items()}
        return OrderBatch(self.date, self.assets[start:stop], offsets - offsets[0], columns)

    def __len__(self) -> int:
        return len(self.assets)

    def __iter__(self) -> Iterator[Orders]:
        return (Orders(self, index) for index in range(len(self)))

    def _get_column(self, name: str) -> NDArray[Any]:
        if name not in self.columns:
            raise FactorzooError(f"The order column {name!r} was not read. Add it to the factor's columns.")
        return self.columns[name]


class Orders:
    """One stock-day's new orders (逐笔委托) in exchange sequence, as read-only arrays."""

    def __init__(self, batch: OrderBatch, stock_index: int) -> None:
        self.date = batch.date
        self.asset = batch.assets[stock_index]
        self._batch = batch
        self._rows = slice(*batch.offsets[stock_index : stock_index + 2].tolist())

    @property
    def time(self) -> NDArray[np.int32]:
        """Milliseconds since midnight: 09:30 is 34,200,000."""
        return self._batch.time[self._rows]

    @property
    def side(self) -> Ints:
        """+1 for a buy, -1 for a sell; 64 bits wide, so that sums of products cannot overflow."""
        return self._batch.side[self._rows].astype(np.int64)

    @property
    def price(self) -> Floats:
        """Yuan; NaN for a market order."""
        price_e4 = self._batch.price_e4[self._rows]
        return np.where(price_e4 > 0, price_e4 / PRICE_SCALE, np.nan)

    @property
    def qty(self) -> Ints:
        """Shares."""
        return self._batch.qty[self._rows]

    def __len__(self) -> int:
        return int(self._rows.stop - self._rows.start)
