"""Autocorrelations at lags 1, 2, ...: of sides by counting bits, and of other sequences by dot products.

Sides are packed one bit per order, 1 for a buy. Order i is bit ``i % 64`` of word ``i // 64``, counting
from the least significant bit, so a right shift moves later orders to earlier indexes.
"""

from typing import Any

import numpy as np
from numba import int64, njit
from numba.extending import intrinsic
from numpy.typing import NDArray

import factorzoo as fz
from factorzoo_orderflow.ragged import FASTMATH_SUMS, RaggedArray, Statistics

_WORD_BITS = 64
_LAGS_PER_PASS = 10  # `_write_numeric_autocorrelations` has one accumulator, and so one register, for each
_CHUNK_LENGTH = 2048  # this many float64 values stay in the L1 cache through all passes


def compute_autocorrelations(sequences: RaggedArray, lag_count: int) -> fz.Floats:
    """Return the autocorrelations at lags 1 to `lag_count`, shape (stock, lag).

    Values of type int8 must be sides, +1 or -1. A sequence that is constant, or no longer than `lag_count`,
    gives NaN.
    """
    acf = np.full((len(sequences), lag_count), np.nan)
    padded_length = sequences.max_length + lag_count
    if sequences.values.dtype == np.int8:
        # Two words for the rounding of the orders and of the lags, and one that shifted reads overrun.
        scratch_words = np.empty(padded_length // _WORD_BITS + 3, np.uint64)
        _write_side_autocorrelations(_pack_buys(sequences.values), sequences.offsets, scratch_words, acf)
    else:
        scratch = np.empty(padded_length + _LAGS_PER_PASS)
        mean_terms = sequences.compute_mean_terms()
        _write_numeric_autocorrelations(sequences.values, sequences.offsets, mean_terms, scratch, acf)
    return acf


def fit_log_lag_line(acf: fz.Floats) -> Statistics:
    """Return the OLS ``intercept`` and ``slope`` on ln(lag) of each row of `acf`, shape (stock, lag)."""
    log_lags = np.log(np.arange(1, acf.shape[1] + 1))
    deviations = log_lags - log_lags.mean()
    slope = (acf * deviations).sum(axis=1) / (deviations**2).sum()
    return {"intercept": acf.mean(axis=1) - slope * log_lags.mean(), "slope": slope}


def _pack_buys(sides: NDArray[np.int8]) -> NDArray[np.uint64]:
    """Return `sides` as bits, followed by a zero word for shifted reads to overrun."""
    words = np.zeros(len(sides) // _WORD_BITS + 2, "<u8")  # little-endian, like the order of the bits
    packed_bytes = np.packbits(sides > 0, bitorder="little")
    words.view(np.uint8)[: len(packed_bytes)] = packed_bytes
    return words


def _define_population_count(typing_context: Any, word_type: Any) -> Any:
    """Return the signature and code generator of LLVM's ``ctpop``, which Numba does not expose."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return int64(word_type), generate_code


_count_set_bits: Any = intrinsic(_define_population_count)


@njit(cache=True, nogil=True)
def _extract_word(low_word: np.uint64, high_word: np.uint64, shift: np.uint64) -> np.uint64:
    """Return the 64 bits that start at bit `shift` (0 to 63) of `low_word` and continue in `high_word`."""
    low_bits = low_word >> shift
    # A left shift by 64 - shift, in two steps because a single shift by 64 is undefined.
    high_bits = (high_word << np.uint64(1)) << (np.uint64(_WORD_BITS - 1) - shift)
    return low_bits | high_bits


@njit(cache=True, nogil=True)
def _extract_bit(word: np.uint64, bit_index: int) -> int:
    """Return bit `bit_index` of `word`: shift it to the lowest position, and mask off the higher bits."""
    return int(np.int64((word >> np.uint64(bit_index)) & np.uint64(1)))


@njit(cache=True, nogil=True, error_model="numpy")
def _write_side_autocorrelations(
    packed_buys: NDArray[np.uint64], offsets: fz.Ints, words: NDArray[np.uint64], out: fz.Floats
) -> None:
    """Write the autocorrelations of the bits b[t], which equal those of the sides. `words` is scratch.

    Let n be the length, B the number of buys, P = sum b[t] b[t+k], and E the number of buys in the first k
    orders plus that in the last k. Expanding the demeaned products gives

        rho(k) = (n P - B (B - E) - k B^2 / n) / (B (n - B)).

    All of it but the remainder of B^2 / n is integer arithmetic, so a nearly one-sided day loses no digits.
    """
    lag_count = out.shape[1]
    for stock in range(len(out)):
        start = offsets[stock]
        length = offsets[stock + 1] - start
        if length <= lag_count:
            continue
        # Align the stock's first order with bit 0 of `words`.
        word_count = length // _WORD_BITS + 1
        source, shift = packed_buys[start // _WORD_BITS :], np.uint64(start % _WORD_BITS)
        for index in range(word_count):
            words[index] = _extract_word(source[index], source[index + 1], shift)
        # 2**m - 1 masks the m lowest bits. The last word's higher bits are the next stock's orders.
        words[word_count - 1] &= (np.uint64(1) << np.uint64(length % _WORD_BITS)) - np.uint64(1)
        # Lagged reads run past the last order. Zeros there form no pair.
        for index in range(word_count, word_count + lag_count // _WORD_BITS + 1):
            words[index] = 0
        buy_count = 0
        for index in range(word_count):
            buy_count += _count_set_bits(words[index])
        if buy_count == 0 or buy_count == length:
            continue
        quotient, remainder = buy_count * buy_count // length, buy_count * buy_count % length
        edge_buy_count = 0
        for lag in range(1, lag_count + 1):
            lagged_words, shift = words[lag // _WORD_BITS :], np.uint64(lag % _WORD_BITS)
            pair_count = 0
            for index in range(word_count):
                # The AND has a set bit wherever order t and order t + lag are both buys.
                lagged_word = _extract_word(lagged_words[index], lagged_words[index + 1], shift)
                pair_count += _count_set_bits(words[index] & lagged_word)
            for order in (lag - 1, length - lag):
                edge_buy_count += _extract_bit(words[order // _WORD_BITS], order % _WORD_BITS)
            integer_terms = length * pair_count - buy_count * (buy_count - edge_buy_count) - lag * quotient
            numerator = integer_terms - lag * remainder / length
            out[stock, lag - 1] = numerator / (buy_count * (length - buy_count))


@njit(cache=True, nogil=True, fastmath=FASTMATH_SUMS, error_model="numpy")
def _write_numeric_autocorrelations(
    values: fz.Ints, offsets: fz.Ints, mean_terms: fz.Floats, demeaned: fz.Floats, out: fz.Floats
) -> None:
    """Write the autocorrelations of any integer sequences into `out`. `demeaned` is scratch."""
    lag_count = out.shape[1]
    for stock in range(len(out)):
        sequence, acf = values[offsets[stock] : offsets[stock + 1]], out[stock]
        length = len(sequence)
        if length <= lag_count:
            continue
        first_value, mean_difference = mean_terms[stock, 0], mean_terms[stock, 1]
        for order in range(length):
            demeaned[order] = sequence[order] - first_value - mean_difference
        square_sum = 0.0
        for order in range(length):
            square_sum += demeaned[order] * demeaned[order]
        if square_sum == 0:
            continue
        # Lagged reads run past the last order. Zeros there add nothing.
        for order in range(length, length + lag_count + _LAGS_PER_PASS):
            demeaned[order] = 0
        for lag_index in range(lag_count):
            acf[lag_index] = 0
        for start in range(0, length, _CHUNK_LENGTH):
            chunk = demeaned[start : min(start + _CHUNK_LENGTH, length)]
            for first_lag_index in range(0, lag_count, _LAGS_PER_PASS):
                lagged = demeaned[start + first_lag_index + 1 :]
                sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = sum6 = sum7 = sum8 = sum9 = 0.0
                for order in range(len(chunk)):
                    value = chunk[order]
                    sum0 += value * lagged[order]
                    sum1 += value * lagged[order + 1]
                    sum2 += value * lagged[order + 2]
                    sum3 += value * lagged[order + 3]
                    sum4 += value * lagged[order + 4]
                    sum5 += value * lagged[order + 5]
                    sum6 += value * lagged[order + 6]
                    sum7 += value * lagged[order + 7]
                    sum8 += value * lagged[order + 8]
                    sum9 += value * lagged[order + 9]
                sums = sum0, sum1, sum2, sum3, sum4, sum5, sum6, sum7, sum8, sum9
                for index in range(min(_LAGS_PER_PASS, lag_count - first_lag_index)):
                    acf[first_lag_index + index] += sums[index] / square_sum
