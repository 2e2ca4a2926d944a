"""Universes (股票池): all stocks, an index's members, and the smallest stocks."""

from dataclasses import dataclass

import numpy as np

import factorzoo as fz
from factorzoo.market import board

_MIN_COVERAGE = 0.95


class EveryStock:
    """Every stock in the bars (全A)."""

    def members(self, market: fz.Market, /) -> fz.Bools:
        return market.present


@dataclass(frozen=True)
class IndexMembers:
    """An index's members (成分股) on each day, from `factorzoo import members --universe NAME`."""

    name: str

    def members(self, market: fz.Market, /) -> fz.Bools:
        if self.name not in market.data.universes:
            raise fz.MissingDataError(
                f"The universe {self.name} has no members yet. Import them with "
                f"`factorzoo import members FILE --universe {self.name}`."
            )
        return market.data.read_members(self.name)[0]


@dataclass(frozen=True)
class Smallest:
    """The `count` smallest stocks (微盘股) by a field, as of the previous month's last trading day.

    Like Wind's monthly micro-cap index, it excludes ST stocks, new listings and the Beijing
    exchange. A month is ranked only if the field is known for 95% of the stocks that traded on that
    day, since the missing ones are often the smallest. The first month of data has no members.
    """

    by: str
    count: int = 400

    def __post_init__(self) -> None:
        if self.count < 1:
            raise ValueError(f"`count` must be at least 1, got {self.count}")

    def members(self, market: fz.Market, /) -> fz.Bools:
        sizes = market.field(self.by)
        months = market.dates.astype("datetime64[M]")
        is_allowed_board = np.array([board(asset) != "beijing" for asset in market.assets])
        rows_with_trading = np.flatnonzero(market.traded.any(axis=1))
        members = np.zeros(market.shape, bool)
        coverages = []
        for first_row in np.flatnonzero(months[1:] != months[:-1]) + 1:
            # The previous month's last trading day may be missing from the bars altogether.
            row = max(rows_with_trading[rows_with_trading < first_row], default=first_row - 1)
            has_size = sizes[row] > 0
            coverage = (has_size & market.traded[row]).sum() / max(market.traded[row].sum(), 1)
            coverages.append(coverage)
            if coverage >= _MIN_COVERAGE:
                # A delisted stock's size is carried forward for a while, so the stock must have a row too.
                is_listed = market.present[row] & is_allowed_board
                candidates = np.flatnonzero(has_size & is_listed & ~market.st[row] & ~market.new_listing[row])
                smallest = candidates[np.argsort(sizes[row, candidates], kind="stable")[: self.count]]
                members[np.ix_(months == months[first_row], smallest)] = True
        if not coverages:
            raise fz.MissingDataError(
                "Stocks are ranked by size at month ends, and the bars include none. Import more days."
            )
        if max(coverages) < _MIN_COVERAGE:
            raise fz.MissingDataError(
                f"{self.by} is known for only {np.mean(coverages):.0%} of traded stocks at month ends, and a "
                f"ranking needs {_MIN_COVERAGE:.0%}. Import it for the rest with `factorzoo import bars`."
            )
        return members


@fz.hookimpl
def register_universes() -> list[object]:
    return [EveryStock, IndexMembers, Smallest]
