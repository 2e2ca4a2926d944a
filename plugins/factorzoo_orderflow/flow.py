"""The intermediate results that factors share on one batch: samples, sequences and their statistics."""

from collections.abc import Callable, Hashable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

import factorzoo as fz
from factorzoo_orderflow.autocorrelation import compute_autocorrelations, fit_log_lag_line
from factorzoo_orderflow.islands import Islands
from factorzoo_orderflow.ragged import RaggedArray, Statistics
from factorzoo_orderflow.samples import Condition, Sample, TimeWindow
from factorzoo_orderflow.selection import mark_above_quantile
from factorzoo_orderflow.touch import TouchMeasures, compute_touch_measures


class OrderFlow:
    """One sequence (`sequence_name` is side, qty or price) of one `sample`, for every stock of `batch`.

    Results are cached on the batch, so instances with equal arguments compute each of them once.
    """

    def __init__(self, batch: fz.OrderBatch, sample: Sample, sequence_name: str, touch_depth: int) -> None:
        self._batch = batch
        self._sample = sample
        self._sequence_name = sequence_name
        self._touch_depth = touch_depth

    @property
    def sequences(self) -> RaggedArray:
        """Each stock's sequence, restricted to the sample."""
        return self._get_or_compute("sequences", self._select_sequences)

    @property
    def spectra(self) -> RaggedArray:
        """Each stock's DFT magnitudes."""
        from factorzoo_orderflow.spectrum import compute_spectra  # loads SciPy

        return self._get_or_compute("spectra", lambda: compute_spectra(self.sequences))

    def get_acf_line(self, lag_count: int) -> Statistics:
        """Return the ``intercept`` and ``slope`` of each stock's autocorrelations on ln(lag)."""
        return self._get_or_compute(
            ("acf_line", lag_count), lambda: fit_log_lag_line(self._get_acf(lag_count))
        )

    def get_acf_moments(self, lag_count: int) -> Statistics:
        """Return the moments of each stock's autocorrelations at lags 1 to `lag_count`."""
        return self._get_or_compute(
            ("acf_moments", lag_count),
            lambda: RaggedArray.from_rows(self._get_acf(lag_count)).compute_moments(),
        )

    def get_island_statistics(self, side: str) -> Statistics:
        """Return the moments and ``max`` of the island lengths. `side` is "buy", "sell" or "both"."""
        islands = self._get_or_compute("islands", lambda: Islands(self.sequences))
        if side == "both":
            return self._get_or_compute("pooled_island_statistics", islands.compute_pooled_statistics)
        return self._get_or_compute("side_island_statistics", islands.compute_side_statistics)[side]

    def _get_acf(self, lag_count: int) -> fz.Floats:
        return self._get_or_compute(
            ("acf", lag_count), lambda: compute_autocorrelations(self.sequences, lag_count)
        )

    def _select_sequences(self) -> RaggedArray:
        batch = self._batch
        masks = [self._compute_mask(condition) for condition in self._sample]
        values: NDArray[Any]
        if self._sequence_name == "side":
            values = batch.side
        elif self._sequence_name == "qty":
            values = batch.side * batch.qty
        else:
            values = self._touch_measures.signed_price
            if not values.all():  # 0 marks a market order that precedes the first touch
                masks.append(values != 0)
        sequences = RaggedArray(values, batch.offsets)
        return sequences.select_values(reduce(np.logical_and, masks)) if masks else sequences

    def _compute_mask(self, condition: Condition) -> fz.Bools:
        """Return whether each order of the batch meets `condition`."""
        batch = self._batch
        if isinstance(condition, TimeWindow):
            return (batch.time >= condition.start) & (batch.time < condition.stop)
        values = batch.qty if condition.measure == "qty" else self._touch_measures.distance
        is_above = batch.shared(
            (__name__, condition.measure, condition.quantile, self._touch_depth),
            lambda: mark_above_quantile(RaggedArray(values, batch.offsets), condition.quantile),
        )
        if condition.is_above:
            return is_above
        return ~is_above & (values >= 0)  # a negative value is missing, and on neither side of the quantile

    @property
    def _touch_measures(self) -> TouchMeasures:
        return self._batch.shared(
            (__name__, self._touch_depth), lambda: compute_touch_measures(self._batch, self._touch_depth)
        )

    def _get_or_compute[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        batch_key = (__name__, self._sample, self._sequence_name, self._touch_depth, key)
        return self._batch.shared(batch_key, compute)
