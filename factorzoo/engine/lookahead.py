"""The look-ahead probe: a value dated t must not change when the data after t is removed."""

from functools import cache
from typing import Any

import numpy as np

from factorzoo._utils.arrays import Bools, Floats
from factorzoo._utils.errors import FactorzooError, MissingDataError
from factorzoo.engine.bar_factors import BarFactorExecutor
from factorzoo.protocols.bar_inputs import Bars
from factorzoo.registry import Item

_SAMPLE_ASSET_COUNT = 64
_CUTOFF_FRACTIONS = (0.31, 0.62, 0.87)  # of the history; uneven, so as not to match a factor's period


class LookAheadError(FactorzooError):
    """A factor's value depends on later data."""


def find_last_mismatch(expected: Floats, actual: Floats) -> tuple[int, int] | None:
    """Return the row and column of the last cell that differs by more than rounding, or None."""
    magnitudes = np.abs(expected[np.isfinite(expected)])
    tolerance = 1e-9 * float(np.median(magnitudes)) if magnitudes.size else 0.0
    cells = np.argwhere(~np.isclose(expected, actual, rtol=1e-6, atol=tolerance, equal_nan=True))
    return (int(cells[-1, 0]), int(cells[-1, 1])) if len(cells) else None


def find_resumption_cutoff(traded: Bools, start: int = 0) -> int:
    """Return the row after `start` on which the most stocks resume trading.

    A backward fill shows only if a stock is suspended on the last row before the cutoff.
    """
    resumption_counts = (~traded[start:-1] & traded[start + 1 :]).sum(axis=1)
    return start + 1 + int(resumption_counts.argmax()) if len(resumption_counts) else 0


class LookAheadProbe:
    """Runs factors on a sample of the stocks of `executor`, truncated at a few dates.

    The factors of one computation share the truncated markets.
    """

    def __init__(self, executor: BarFactorExecutor, asset_count: int = _SAMPLE_ASSET_COUNT) -> None:
        self._executor = executor
        self._market = executor.bars.market
        day_count, total_asset_count = self._market.shape
        self._columns = np.unique(np.linspace(0, total_asset_count - 1, asset_count).astype(int)).tolist()
        self._get_sampled_factor = cache(self._sample_factor)
        self._get_truncated_executor = cache(self._create_truncated_executor)
        cutoffs = {int(day_count * fraction) for fraction in _CUTOFF_FRACTIONS}
        cutoffs |= {day_count - 1, find_resumption_cutoff(self._market.traded[:, self._columns])}
        self._cutoffs = sorted(cutoffs - {0}, reverse=True)
        self._accepted: set[str] = set()

    def check_factor(self, item: Item[Any]) -> None:
        """Raise `LookAheadError` if the factor's earlier values depend on later data."""
        if item.name in self._accepted:
            return
        day_count, total_asset_count = self._market.shape
        try:
            baseline = self._get_truncated_executor(day_count).compute_factor(item)
        except MissingDataError:
            raise
        except FactorzooError:  # the factor may need a stock that the sample lacks
            if len(self._columns) == total_asset_count:
                raise
            LookAheadProbe(self._executor, total_asset_count).check_factor(item)
        else:
            self._compare_truncations(item, baseline)
        self._accepted.add(item.name)

    def _compare_truncations(self, item: Item[Any], baseline: Floats) -> None:
        dates, assets = self._market.dates, self._market.assets
        errors = []
        for cutoff in self._cutoffs:
            try:
                truncated = self._get_truncated_executor(cutoff).compute_factor(item)
            except FactorzooError as error:  # an early cutoff may be shorter than the factor's window
                errors.append(error)
                continue
            cell = find_last_mismatch(baseline[:cutoff], truncated)
            if cell:
                row, column = cell
                raise LookAheadError(
                    f"The factor {item.name!r} looks ahead, so it is rejected: its value for "
                    f"{assets[self._columns[column]]} on {dates[row]} is {baseline[cell]:.6g}, but "
                    f"{truncated[cell]:.6g} without the data after {dates[cutoff - 1]}. Look for a negative "
                    "shift, a centred window, a backward fill, or a statistic over all dates."
                )
        if errors and len(errors) == len(self._cutoffs):
            raise LookAheadError(f"{errors[0]} It needs later data in order to run, so it is rejected.")

    def _sample_factor(self, name: str, daily: bool, comparable: bool) -> Floats:
        return self._executor.bars.get_factor_array(name, daily=daily, comparable=comparable)[
            :, self._columns
        ]

    def _create_truncated_executor(self, cutoff: int) -> BarFactorExecutor:
        def get_truncated_factor(name: str, *, daily: bool = False, comparable: bool = False) -> Floats:
            return self._get_sampled_factor(name, daily, comparable)[:cutoff].copy()

        market = self._market.select_subset(slice(cutoff), self._columns)
        bars = Bars(market, get_truncated_factor, self._executor.bars.requested)
        depths = {item: depth for item, depth in self._executor.depths.items() if not item.method.builtin}
        return BarFactorExecutor(bars, depths)
