"""The Universe protocol."""

from typing import Protocol

from factorzoo._utils.arrays import Bools
from factorzoo.market import Market


class Universe(Protocol):
    """A set of stocks (股票池) that changes with time."""

    def members(self, market: Market, /) -> Bools:
        """Return date x asset membership as known on each day. Without its data, raise `MissingDataError`."""
        ...
