"""The Numba kernel for the market's return. Moving windows come from `factorzoo.time_series`."""

import numpy as np
from numba import njit

import factorzoo as fz


@njit(cache=True, nogil=True, error_model="numpy")
def write_market_returns(returns: fz.Floats, out: fz.Floats) -> None:
    """Write each day's mean of the finite `returns`, or 0 on a day without any."""
    for day in range(len(returns)):
        total, count = 0.0, 0
        for stock in range(returns.shape[1]):
            value = returns[day, stock]
            is_finite = abs(value) < np.inf
            total += value if is_finite else 0.0
            count += is_finite
        out[day] = total / max(count, 1)
