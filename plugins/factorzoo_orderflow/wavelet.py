"""The detail coefficients of PyWavelets' ``wavedec(z, wavelet, "periodization")``, for a whole batch."""

from typing import Any

import numpy as np
import pywt
from numba import njit
from numpy.typing import NDArray

import factorzoo as fz
from factorzoo_orderflow.ragged import RaggedArray

_MAX_LEVELS = 40  # each level halves the length, and no sequence has 2**40 values


def compute_wavelet_details(sequences: RaggedArray, wavelet: str) -> RaggedArray:
    """Return the absolute detail coefficients of each demeaned sequence: all levels, finest first."""
    discrete_wavelet = pywt.Wavelet(wavelet)
    # Reversed, so that a convolution reads the filter and the signal in the same direction.
    filters = np.array([discrete_wavelet.dec_lo[::-1], discrete_wavelet.dec_hi[::-1]])
    tap_count = filters.shape[1]
    scratch = np.empty((3, sequences.max_length + tap_count + 2))
    # A level of odd length is padded by one point, so each level can add one coefficient.
    details = np.empty(len(sequences.values) + _MAX_LEVELS * len(sequences))
    offsets = np.zeros_like(sequences.offsets)
    _write_details(
        sequences.values,
        sequences.offsets,
        sequences.compute_mean_terms(),
        filters,
        scratch,
        details,
        offsets,
    )
    return RaggedArray(details[: offsets[-1]], offsets)


@njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def _write_details(
    values: NDArray[Any],
    offsets: fz.Ints,
    mean_terms: fz.Floats,
    filters: fz.Floats,
    scratch: fz.Floats,
    out: fz.Floats,
    out_offsets: fz.Ints,
) -> None:
    low_pass, high_pass = filters[0], filters[1]
    tap_count = len(low_pass)
    approximation, phases = scratch[0], scratch[1:]
    total_count = 0
    for stock in range(len(offsets) - 1):
        sequence = values[offsets[stock] : offsets[stock + 1]]
        first_value, mean_difference = mean_terms[stock, 0], mean_terms[stock, 1]
        level_length = len(sequence)
        for order in range(level_length):
            approximation[order] = sequence[order] - first_value - mean_difference
        # PyWavelets' default depth: level L exists if (tap_count - 1) * 2**L <= len(sequence).
        required_length = 2 * (tap_count - 1)
        while required_length <= len(sequence):
            approximation[level_length] = approximation[level_length - 1]  # pads an odd length
            level_length = (level_length + 1) // 2
            _split_phases(approximation, level_length, tap_count // 2 - 1, phases)
            details = out[total_count : total_count + level_length]
            _apply_filter(phases, low_pass, approximation[:level_length])
            _apply_filter(phases, high_pass, details)
            for point in range(level_length):
                details[point] = abs(details[point])
            total_count += level_length
            required_length *= 2
        out_offsets[stock + 1] = total_count


@njit(cache=True, nogil=True, error_model="numpy")
def _split_phases(signal: fz.Floats, pair_count: int, margin: int, phases: fz.Floats) -> None:
    """Extend ``signal[:2 * pair_count]`` periodically by `margin` points at each end, and deinterleave it.

    Point i of the extended signal goes to ``phases[i % 2, i // 2]``, so that filtering reads contiguously.
    """
    for parity in range(2):
        first_index = margin + parity
        source, destination = signal[parity:], phases[first_index % 2, first_index // 2 :]
        for pair in range(pair_count):
            destination[pair] = source[2 * pair]
    for point in range(margin):
        phases[point % 2, point // 2] = signal[2 * pair_count - margin + point]
        trailing_index = margin + 2 * pair_count + point
        phases[trailing_index % 2, trailing_index // 2] = signal[point]


@njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def _apply_filter(phases: fz.Floats, taps: fz.Floats, out: fz.Floats) -> None:
    """Write the signal in `phases`, filtered by `taps` and downsampled by 2, into `out`."""
    for point in range(len(out)):
        out[point] = 0
    for pair in range(len(taps) // 2):
        even_points, odd_points = phases[0, pair:], phases[1, pair:]
        even_tap, odd_tap = taps[2 * pair], taps[2 * pair + 1]
        for point in range(len(out)):
            out[point] += even_tap * even_points[point] + odd_tap * odd_points[point]
