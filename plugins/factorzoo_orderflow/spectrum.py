"""|DFT| at each sequence's exact length n, through an FFT of a fast length.

Most n have a large prime factor, which makes an FFT several times slower. But the transform of n points
is a band-limited function of frequency, so its values at the exact frequencies k / n can be interpolated
from an oversampled grid, as in a non-uniform FFT:

1. Deconvolve: divide the sequence by the Fourier transform of a Kaiser-Bessel window.
2. Take a real FFT at a length of at least 1.5 n that has only small prime factors.
3. Interpolate: at each k / n, sum the 16 nearest grid values, weighted by that window.

The result is the n-point DFT, to about 1e-11 of a typical bin. It is not a zero-padded spectrum.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import njit
from numpy.polynomial import Chebyshev, Polynomial, chebyshev, polynomial
from numpy.typing import NDArray
from scipy.fft import rfft

import factorzoo as fz
from factorzoo_orderflow.ragged import FASTMATH_SUMS, RaggedArray, compute_offsets

_TAP_COUNT = 16  # the window's width, in grid points
_OVERSAMPLING = 1.5
# The window's shape parameter, chosen so that its aliases start where the data ends.
_BETA = math.pi * _TAP_COUNT * (1 - 1 / (2 * _OVERSAMPLING))
_PHASE_COUNT = 16  # between two grid points, the window is approximated by this many polynomials
_WINDOW_TERM_COUNT = 6  # `_interpolate_magnitudes` writes these terms out
_GAIN_TERM_COUNT = 20
# Three lengths per octave: so few that SciPy's FFT plans stay cached, and short sequences share a call.
_GRID_LENGTHS = np.array([multiplier * 2**power for power in range(4, 40) for multiplier in (4, 5, 6)])
_POINTS_PER_FFT_CALL = 2**16


def compute_spectra(sequences: RaggedArray) -> RaggedArray:
    """Return |DFT| in bins 1 to n // 2 of each demeaned sequence, where n is its length."""
    bin_offsets = compute_offsets(sequences.lengths // 2)
    magnitudes = np.empty(bin_offsets[-1])
    grid_lengths = _GRID_LENGTHS[np.searchsorted(_GRID_LENGTHS, _OVERSAMPLING * sequences.lengths)]
    mean_terms = sequences.compute_mean_terms()
    gain, window = _fit_gain_polynomial(), _fit_window_polynomials()
    for grid_length in sorted(set(grid_lengths.tolist())):
        grid_stocks = np.flatnonzero((grid_lengths == grid_length) & (sequences.lengths > 1))
        stocks_per_call = max(_POINTS_PER_FFT_CALL // grid_length, 1)
        scratch = np.empty((2, grid_length // 2 + _TAP_COUNT + 1))
        for start in range(0, len(grid_stocks), stocks_per_call):
            stocks = grid_stocks[start : start + stocks_per_call]
            signals = np.empty((len(stocks), grid_length))
            _deconvolve_sequences(sequences.values, sequences.offsets, mean_terms, stocks, gain, signals)
            _interpolate_magnitudes(
                rfft(signals), sequences.offsets, stocks, window, scratch, magnitudes, bin_offsets
            )
    return RaggedArray(magnitudes, bin_offsets)


@cache
def _fit_gain_polynomial() -> fz.Floats:
    """Return the coefficients of 1 / (the window's transform) in (time / grid length)^2, constant first."""

    def compute_gain(squared_time: fz.Floats) -> fz.Floats:
        root = np.sqrt(_BETA**2 - (math.pi * _TAP_COUNT) ** 2 * squared_time)
        return np.asarray(root / (_TAP_COUNT * np.sinh(root)))

    domain = [0, (0.5 / _OVERSAMPLING) ** 2]  # a centred sequence has |time| <= n / 2
    series = Chebyshev.interpolate(compute_gain, _GAIN_TERM_COUNT - 1, domain)
    return np.asarray(series.convert(kind=Polynomial).coef, np.float64)


@cache
def _fit_window_polynomials() -> fz.Floats:
    """Return the window's coefficients, shape (term, phase x tap), in the position (0 to 1) in a phase."""
    nodes = (chebyshev.chebpts1(_WINDOW_TERM_COUNT) + 1) / 2
    # Both arrays broadcast to (node, phase, tap). `distances` is in half-widths of the window.
    grid_fractions = (np.arange(_PHASE_COUNT)[:, None] + nodes[:, None, None]) / _PHASE_COUNT
    distances = (grid_fractions + _TAP_COUNT // 2 - 1 - np.arange(_TAP_COUNT)) / (_TAP_COUNT / 2)
    weights = np.i0(_BETA * np.sqrt(1 - distances**2)).reshape(_WINDOW_TERM_COUNT, -1)
    return np.ascontiguousarray(polynomial.polyfit(nodes, weights, _WINDOW_TERM_COUNT - 1))


@njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def _deconvolve_sequences(
    values: NDArray[Any],
    offsets: fz.Ints,
    mean_terms: fz.Floats,
    stocks: fz.Ints,
    gain: fz.Floats,
    out: fz.Floats,
) -> None:
    """Write each demeaned sequence of `stocks`, times `gain`, into its zero-padded row of `out`.

    The middle of the sequence goes to time 0, and its first half wraps to the end of the row. That shift
    changes the phases of the DFT, but not its magnitudes.
    """
    grid_length = out.shape[1]
    for row in range(len(stocks)):
        stock = stocks[row]
        sequence = values[offsets[stock] : offsets[stock + 1]]
        first_value, mean_difference = mean_terms[stock, 0], mean_terms[stock, 1]
        middle = len(sequence) // 2
        for start, stop, grid_start in ((0, middle, grid_length - middle), (middle, len(sequence), 0)):
            half, destination = sequence[start:stop], out[row, grid_start:]
            start_time = start - middle
            for order in range(len(half)):
                # AVX2 has a vector conversion to float from int32, but not from int64.
                relative_time = np.int32(start_time + order) * (1 / grid_length)
                weight = 0.0
                for term in range(_GAIN_TERM_COUNT):  # Horner's method
                    weight = weight * (relative_time * relative_time) + gain[_GAIN_TERM_COUNT - 1 - term]
                destination[order] = (half[order] - first_value - mean_difference) * weight
        padding = out[row, len(sequence) - middle : grid_length - middle]
        for point in range(len(padding)):
            padding[point] = 0


@njit(cache=True, nogil=True, fastmath=FASTMATH_SUMS, error_model="numpy")
def _interpolate_magnitudes(
    transforms: NDArray[np.complex128],
    offsets: fz.Ints,
    stocks: fz.Ints,
    window: fz.Floats,
    scratch: fz.Floats,
    out: fz.Floats,
    out_offsets: fz.Ints,
) -> None:
    """Interpolate each row of `transforms` at its stock's frequencies k / n, and write the magnitudes."""
    nyquist_index, margin = transforms.shape[1] - 1, _TAP_COUNT // 2
    grid_phase_count = 2 * nyquist_index * _PHASE_COUNT
    real, imag = scratch[0], scratch[1]
    c0, c1, c2, c3, c4, c5 = window[0], window[1], window[2], window[3], window[4], window[5]
    for row in range(len(stocks)):
        stock = stocks[row]
        for point in range(nyquist_index + 1):
            real[point + margin] = transforms[row, point].real
            imag[point + margin] = transforms[row, point].imag
        # A real sequence's transform is conjugate-symmetric about 0 and about the Nyquist frequency.
        for distance in range(1, margin + 1):
            for edge, step in ((margin, -distance), (margin + nyquist_index, distance)):
                real[edge + step] = real[edge - step]
                imag[edge + step] = -imag[edge - step]
        length = offsets[stock + 1] - offsets[stock]
        magnitudes = out[out_offsets[stock] : out_offsets[stock + 1]]
        # A bin's frequency is `phase + remainder / length` phases. Integers accumulate no rounding error.
        phase_step, remainder_step = grid_phase_count // length, grid_phase_count % length
        phase = remainder = 0
        for bin_index in range(len(magnitudes)):
            carry = np.int64(remainder + remainder_step >= length)
            phase += phase_step + carry
            remainder += remainder_step - length * carry
            x = remainder * (1 / length)
            first_point = np.uint64(phase // _PHASE_COUNT + 1)
            first_weight = np.uint64(phase % _PHASE_COUNT * _TAP_COUNT)
            real_sum = imag_sum = 0.0
            # Unsigned indexes need no negative-index check. With the polynomial unrolled, this vectorizes.
            for tap in range(_TAP_COUNT):
                i = first_weight + np.uint64(tap)
                weight = c0[i] + x * (c1[i] + x * (c2[i] + x * (c3[i] + x * (c4[i] + x * c5[i]))))
                real_sum += weight * real[first_point + np.uint64(tap)]
                imag_sum += weight * imag[first_point + np.uint64(tap)]
            magnitudes[bin_index] = math.sqrt(real_sum * real_sum + imag_sum * imag_sum)
