"""Convert factors to a model's inputs. Every step reads one day at a time, so none can look ahead."""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from factorzoo._utils.arrays import Floats, Ints
from factorzoo._utils.parallel import in_blocks, in_steps, split_rows
from factorzoo._utils.progress import progress
from factorzoo.market import Market
from factorzoo.protocols.model import Floats32
from factorzoo.store.models import Scale

_UNIFORM_TO_UNIT_VARIANCE = np.float32(np.sqrt(12))  # a uniform variable on [0, 1] has variance 1/12


class RawFeatures:
    """Unscaled factor values from `start_row` on. Infinite values and untraded stock-days become NaN.

    `arrays` yields one factor at a time, and each is stored as float32, so memory holds one copy.
    """

    def __init__(
        self, names: Sequence[str], arrays: Iterable[Floats], market: Market, start_row: int = 0
    ) -> None:
        self.names = tuple(names)
        self.dates = market.dates[start_row:]
        self.assets = market.assets
        self.asset_hashes = np.array([zlib.crc32(asset.encode()) for asset in self.assets], np.uint32)
        """A number per stock that, unlike its column, does not change when other stocks are listed."""
        self.values: Floats32 = np.empty((len(self.dates), len(names), len(self.assets)), np.float32)
        """Day x feature x stock."""
        self.is_scorable = np.empty((len(self.dates), len(self.assets)), bool)
        """Day x stock: whether the stock traded and has at least half of the features."""
        self.is_present = np.empty((len(self.dates), len(names)), bool)
        """Day x feature: whether any stock has a value."""
        self._infinite_cells: list[tuple[int, int, int]] = []
        """The day, feature and stock of the first infinite value in each block of days that has one."""
        self._traded = market.traded[start_row:]
        with progress("Computing features", len(names)) as advance:
            for feature_index, factor_values in enumerate(arrays):
                _copy_to_float32(factor_values[start_row:], self.values[:, feature_index])
                advance(1)
            self._process_day_blocks(self._mask_and_count_values)

    def describe_first_infinite_value(self) -> str | None:
        """Return a sentence that locates the earliest infinite value, or None if there was none."""
        if not self._infinite_cells:
            return None
        day, feature, stock = min(self._infinite_cells)
        return (
            f"The feature {self.names[feature]!r} is infinite, or beyond 3e38, for {self.assets[stock]} on "
            f"{self.dates[day]}."
        )

    def find_absent_features(self, rows: slice | Ints = slice(None)) -> list[str]:
        """Return the names of the features that have no value on any of `rows`."""
        return [self.names[index] for index in np.flatnonzero(~self.is_present[rows].any(axis=0))]

    def compute_day_digests(self, start_row: int = 0) -> list[bytes]:
        """Return the SHA-256 of each day's traded stocks and their values; empty before `start_row`."""
        digests = [b""] * len(self.dates)

        def hash_days(days: slice) -> None:
            for day in range(max(days.start, start_row), days.stop):
                digest = hashlib.sha256(self.asset_hashes[self._traded[day]].data)
                digest.update(self.values[day].compress(self._traded[day], axis=1).data)
                digests[day] = digest.digest()

        self._process_day_blocks(hash_days)
        return digests

    def scale_in_place(self, scale: Scale, start_row: int = 0) -> Floats32:
        """Return the scaled features, day x stock x feature. Rows before `start_row` are undefined.

        The result reuses the memory of `values`, which is deleted. ``rank`` and ``zscore`` scale across each
        day's stocks, to mean 0 and a standard deviation of about 1, and replace a missing value with 0.
        ``minmax`` depends on a training period, so it is left to `Scaler`.
        """
        scaled = self.values.reshape(len(self.dates), len(self.assets), len(self.names))

        def scale_days(block: slice) -> None:
            days = slice(max(block.start, start_row), block.stop)
            if scale != "minmax":
                _scale_cross_sections(self.values[days].reshape(-1, len(self.assets)), scale)
            scaled[days] = self.values[days].transpose(0, 2, 1).copy()
            advance(max(days.stop - days.start, 0))

        with progress("Scaling features", len(self.dates) - start_row) as advance:
            self._process_day_blocks(scale_days)
        del self.values
        return scaled

    def _mask_and_count_values(self, days: slice) -> None:
        block = self.values[days]
        np.copyto(block, np.nan, where=~self._traded[days, None])
        is_infinite = np.isinf(block)
        if is_infinite.any():
            day, feature, stock = np.argwhere(is_infinite)[0].tolist()
            self._infinite_cells.append((days.start + day, feature, stock))
            block[is_infinite] = np.nan
        has_value = ~np.isnan(block)
        self.is_present[days] = has_value.any(axis=2)
        self.is_scorable[days] = has_value.sum(axis=1, dtype=np.int16) >= (len(self.names) + 1) // 2

    def _process_day_blocks(self, process: Callable[[slice], None]) -> None:
        in_steps(process, len(self.dates), len(self.names) * len(self.assets))


def _copy_to_float32(source: Floats, destination: Floats32) -> None:
    """Copy `source` into `destination`. A value beyond the range of float32 becomes infinite."""

    def copy_rows(rows: slice) -> None:
        with np.errstate(over="ignore"):
            destination[rows] = source[rows]

    in_blocks(copy_rows, *destination.shape)


def _scale_cross_sections(table: Floats32, scale: Scale) -> None:
    """Replace each row of `table` with its standardized ranks or its winsorized z-scores; NaN with 0."""
    from factorzoo.cross_section import rank, winsorize, zscore

    for rows in split_rows(slice(0, len(table)), table.shape[1]):
        block = table[rows]
        if scale == "rank":
            np.subtract(rank(block.astype(np.float64)), 0.5, out=block, casting="same_kind")
            block *= _UNIFORM_TO_UNIT_VARIANCE
        else:
            block[:] = zscore(winsorize(block.astype(np.float64)))
        np.copyto(block, 0, where=np.isnan(block))
