"""The stateful operators that formulas are made of. Each remembers the date chunks that it has been given."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

import factorzoo as fz
from factorzoo import time_series
from factorzoo_technical import kernels
from factorzoo_technical.lines import LineSpec

type Operator = Callable[..., fz.Floats]
type Formula = Callable[..., Mapping[str, fz.Floats]]
"""From the next tile of an indicator's fields to its lines, by name."""
type Writer = Callable[[slice, fz.Floats, fz.Floats, fz.Floats, fz.Floats], None]
"""Takes a tile's rows, and the tiles of the line, the bar count, the close and the raw close."""


class OperatorFactory:
    """Creates operators for the columns `assets`, each taking up to `chunk_rows` rows per call.

    NaN means that the stock has no bar: an operator gives NaN there, and its state does not change.
    An operator overwrites its result at its next call.
    """

    def __init__(self, chunk_rows: int, assets: slice, requested_lines: Collection[str] = ()) -> None:
        self._chunk_rows = chunk_rows
        self._assets = assets
        self._asset_count = assets.stop - assets.start
        self._requested_lines = requested_lines

    def is_requested(self, *line_names: str) -> bool:
        """Return whether any of `line_names` is needed."""
        return any(name in self._requested_lines for name in line_names)

    def create_mean(self, window: int) -> Operator:
        """Create the mean of the last `window` values; NaN until there are that many."""
        return self._create_operator(time_series.StreamingMean(window, self._asset_count).update)

    def create_smoothed_mean(self, window: float) -> Operator:
        """Create 通达信's SMA(x, window, 1): y = y' + (x - y') / window, started at the first x."""
        return self._create_operator(
            time_series.StreamingExponentialMean(1 / window, self._asset_count).update
        )

    def create_ema(self, window: int) -> Operator:
        return self.create_smoothed_mean((window + 1) / 2)

    def create_stochastic(self, window: int) -> Operator:
        """Create f(close, high, low): the close within the last `window` bars' range, from 0 to 100."""
        high_ring, low_ring = self._allocate(window, -np.inf), self._allocate(window, np.inf)
        slots = np.zeros(self._asset_count, np.uint32)
        return self._create_operator(kernels.update_stochastic, high_ring, low_ring, slots, self._allocate(2))

    def create_cci(self, window: int) -> Operator:
        """Create f(close, high, low): the commodity channel index over `window` bars."""
        add_prices = self._create_operator(kernels.add_prices)
        statistics = time_series.StreamingMeanDeviation(window, self._asset_count)
        means, deviation_sums = self._allocate(self._chunk_rows), self._allocate(self._chunk_rows)
        scale_deviation = self._create_operator(kernels.write_cci, means, deviation_sums, window)

        def compute_cci(close: fz.Floats, high: fz.Floats, low: fz.Floats) -> fz.Floats:
            price_sums = add_prices(close, high, low)  # three times the typical price; the factor cancels
            statistics.update(price_sums, means, deviation_sums)
            return scale_deviation(price_sums)

        return compute_cci

    def create_changes(self) -> Callable[[fz.Floats], tuple[fz.Floats, fz.Floats]]:
        """Create f(close): the gain and the absolute change since the previous bar."""
        absolute_changes = self._allocate(self._chunk_rows)
        compute_gains = self._create_operator(kernels.update_changes, self._allocate(1)[0], absolute_changes)
        return lambda close: (compute_gains(close), absolute_changes[: len(close)])

    def create_percentage(self) -> Operator:
        """Create f(numerator, denominator): their ratio in percent, and 50 where the denominator is 0."""
        return self._create_operator(kernels.write_percentage)

    def create_counter(self) -> Operator:
        """Create the running count of each stock's values."""
        return self._create_operator(kernels.update_counts, self._allocate(1, 0)[0])

    def create_incomplete_bar_mask(self) -> Operator:
        """Create f(close, high, low): the close, or NaN if the bar lacks one of the three."""
        return self._create_operator(kernels.mask_incomplete_bars)

    def create_reader(self, field: fz.Floats) -> Callable[[slice], fz.Floats]:
        """Create f(rows): a contiguous copy of one tile of `field`."""
        buffer = self._allocate(self._chunk_rows)

        def read_tile(rows: slice) -> fz.Floats:
            tile = field[rows, self._assets]
            buffer[: len(tile)] = tile
            return buffer[: len(tile)]

        return read_tile

    def create_line_writer(self, spec: LineSpec, result: fz.Floats) -> Writer:
        """Create a writer of the line's tiles into `result`."""

        def write_tile(
            rows: slice, line: fz.Floats, counts: fz.Floats, close: fz.Floats, raw_close: fz.Floats
        ) -> None:
            kernels.write_line(
                line,
                counts,
                close,
                raw_close,
                spec.min_bar_count,
                spec.is_price,
                self._assets.start,
                result[rows],
            )

        return write_tile

    def create_rule_writer(self, spec: LineSpec, result: fz.Floats) -> Writer:
        """Create a writer of the +1/-1 signals of the line's rule into `result`."""
        previous_values, previous_signals = self._allocate(2)

        def write_tile(
            rows: slice, line: fz.Floats, counts: fz.Floats, close: fz.Floats, raw_close: fz.Floats
        ) -> None:
            kernels.write_rule_signal(
                line,
                counts,
                close,
                spec.min_bar_count,
                spec.is_price,
                spec.buy_condition == "below_close",
                1.0 if spec.buy_condition == "rising" else -1.0,
                float(spec.oversold),
                float(spec.overbought),
                previous_values,
                previous_signals,
                self._assets.start,
                result[rows],
            )

        return write_tile

    def _create_operator(self, kernel: Callable[..., None], *state: object) -> Operator:
        """Wrap ``kernel(*inputs, *state, out)`` as a function of its inputs."""
        out = self._allocate(self._chunk_rows)

        def run_kernel(*inputs: fz.Floats) -> fz.Floats:
            kernel(*inputs, *state, out)
            return out[: len(inputs[0])]

        return run_kernel

    def _allocate(self, row_count: int, fill_value: float = np.nan) -> fz.Floats:
        return time_series.allocate_aligned(row_count, self._asset_count, fill_value)
