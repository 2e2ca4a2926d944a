"""The style methods. Their windows count the market's trading days, not the stock's own bars."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

import factorzoo as fz
from factorzoo import time_series

WindowLength = Annotated[int, Field(ge=1, le=2500, strict=True)]
RegressionWindowLength = Annotated[int, Field(ge=3, le=2500, strict=True)]


@dataclass(frozen=True)
class LogField:
    """The natural logarithm of a bar field: capitalisation (市值) or the raw close, in yuan.

    NaN where the field is missing or not positive. Capitalisation is known through a suspension;
    a price is not. No direction is declared.
    """

    field: str

    @property
    def inputs(self) -> fz.Inputs:
        return fz.Inputs(bars=(self.field,), lookback=0)

    def compute(self, bars: fz.Bars, /) -> fz.Floats:
        field, result = bars.array(self.field), np.empty(bars.market.shape)

        def compute_rows(rows: slice) -> None:
            np.log(np.where(field[rows] > 0, field[rows], np.nan), out=result[rows])

        fz.in_steps(compute_rows, *result.shape)
        return result


@dataclass(frozen=True)
class Liquidity:
    """Liquidity (流动性): ln of the mean turnover (换手率, as a fraction) over `window` trading days.

    Suspended days are excluded from the mean, and the stock must have traded that day and on half of
    the window's days. No direction is declared.
    """

    window: WindowLength = 20

    @property
    def inputs(self) -> fz.Inputs:
        return fz.Inputs(bars=("turnover",), lookback=self.window - 1)

    def compute(self, bars: fz.Bars, /) -> fz.Floats:
        turnover, traded = bars.array("turnover"), bars.market.traded
        means = time_series.moving_mean(
            turnover, self.window, min_count=_get_min_count(self.window), where=traded
        )

        def take_logarithm(rows: slice) -> None:
            np.copyto(
                means[rows], np.nan, where=~(traded[rows] & np.isfinite(turnover[rows]) & (means[rows] > 0))
            )
            np.log(means[rows], out=means[rows])

        fz.in_steps(take_logarithm, *means.shape)
        return means


@dataclass(frozen=True)
class PastReturn:
    """The return from `window` to `skip` trading days ago: reversal (反转) or momentum (动量).

    It is adjusted close[t - skip] / adjusted close[t - window] - 1. On an earlier day when the stock
    was suspended, the last close before that is used, however old. It is NaN on a day when the stock
    does not trade. Low is long for `reversal`.
    """

    window: WindowLength = 20
    skip: Annotated[int, Field(ge=0, strict=True)] = 0

    inputs = fz.Inputs(bars=("close",))

    def __post_init__(self) -> None:
        if self.skip >= self.window:
            raise ValueError(
                f"`skip` ({self.skip}) must be less than `window` ({self.window}), which includes it"
            )

    def compute(self, bars: fz.Bars, /) -> fz.Floats:
        last_close, result = bars.market.last_close, np.empty(bars.market.shape)
        row_count = max(len(result) - self.window, 0)

        def compute_returns(start: fz.Floats, end: fz.Floats, close: fz.Floats, out: fz.Floats) -> None:
            np.divide(end, start, out=out)
            out -= 1
            np.copyto(out, np.nan, where=np.isnan(close))

        result[: self.window] = np.nan
        start_prices, end_prices = last_close[:row_count], last_close[self.window - self.skip :][:row_count]
        closes = bars.array("close")[self.window :]
        fz.by_days(compute_returns, [start_prices, end_prices, closes], result[self.window :])
        return result


@dataclass(frozen=True)
class Volatility:
    """Volatility (波动率): the population deviation of daily returns over `window` trading days.

    It is not annualised, and is exactly 0 for constant returns. The stock must have traded that
    day and on half of the window's days, and the move across a suspension counts as one return. No
    direction is declared.
    """

    window: RegressionWindowLength = 20

    @property
    def inputs(self) -> fz.Inputs:
        return fz.Inputs(bars=("returns",), lookback=self.window - 1)

    def compute(self, bars: fz.Bars, /) -> fz.Floats:
        return time_series.moving_std(
            bars.array("returns"),
            self.window,
            min_count=_get_min_count(self.window),
            where=bars.market.traded,
        )


@dataclass(frozen=True)
class Beta:
    """Beta (贝塔): the OLS slope of daily returns on the equal-weighted market's, over `window` trading days.

    The market is every imported stock with a return that day, whatever universe is asked for. NaN if
    the market's return is constant. The stock must have traded that day and on half of the
    window's days, and the move across a suspension counts as one return. No direction is declared.
    """

    window: RegressionWindowLength = 120

    @property
    def inputs(self) -> fz.Inputs:
        return fz.Inputs(bars=("returns",), lookback=self.window - 1)

    def compute(self, bars: fz.Bars, /) -> fz.Floats:
        from factorzoo_styles.kernels import write_market_returns

        returns, traded = bars.array("returns"), bars.market.traded
        market_returns = np.empty(len(returns))
        fz.by_days(write_market_returns, [returns], market_returns)
        return time_series.moving_slope(
            returns, market_returns, self.window, min_count=_get_min_count(self.window), where=traded
        )


def _get_min_count(window: int) -> int:
    """Return half of `window`, rounded up: the traded days that a style needs."""
    return (window + 1) // 2
