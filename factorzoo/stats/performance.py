"""Compounding of returns, and a portfolio's performance metrics."""

import math
from typing import NamedTuple

import numpy as np

from factorzoo._utils.arrays import Dates, Floats, Ints
from factorzoo.stats.means import MIN_DEVIATION, compute_mean

TRADING_DAYS_PER_YEAR = 252
"""As in Alphalens. A year in Shanghai has about 243."""

_MIN_DAYS_TO_ANNUALIZE = 20
_MIN_REGRESSION_DAYS = 3
_ROUNDING_TOLERANCE = 1e3 * MIN_DEVIATION  # a compounded return or a volatility up to this size is zero


class Performance(NamedTuple):
    """A portfolio's metrics. The annualized ones are NaN for less than 20/252 of a year."""

    annual_return: float
    """Compounded."""
    volatility: float
    """The annualized population standard deviation."""
    sharpe: float
    """Annualized. No risk-free rate is subtracted, so pass excess or long-short returns."""
    max_drawdown: float
    """The largest loss from a peak, as a positive fraction. The initial value counts as a peak."""
    monthly_win: float
    """The fraction of calendar months with a positive return."""
    turnover: float
    """In multiples of the portfolio's value per year."""
    total_return: float


def compound_returns(returns: Floats) -> Floats:
    """Return the value, shape (date,), of 1 invested at `returns`: NaN where they are, and never negative."""
    return np.where(np.isnan(returns), np.nan, np.cumprod(_to_gross_returns(returns)))


def compute_period_returns(returns: Floats, period_starts: Ints) -> Floats:
    """Return the compounded `returns`, shape (date,), of each period, or NaN for a period without any.

    `period_starts`, shape (period,), holds the strictly increasing index of each period's first date.
    """
    gross_returns = np.multiply.reduceat(_to_gross_returns(returns), period_starts)
    has_returns = np.logical_or.reduceat(~np.isnan(returns), period_starts)
    return np.where(has_returns, gross_returns - 1, np.nan)


def compute_excess_returns(returns: Floats, benchmark_returns: Floats) -> Floats:
    """Return the geometric excess returns, which compound to the ratio of the two value curves."""
    return (1 + returns) / (1 + benchmark_returns) - 1


def compute_alpha_beta(
    returns: Floats, market_returns: Floats, periods_per_year: float = TRADING_DAYS_PER_YEAR
) -> tuple[float, float]:
    """Regress `returns` on `market_returns`, both of shape (date,), over the dates that have both.

    Return the intercept compounded over `periods_per_year`, and the slope. Both are NaN with fewer than
    three dates or a constant market.
    """
    has_both = ~np.isnan(returns + market_returns)
    portfolio, market = returns[has_both], market_returns[has_both]
    if len(market) < _MIN_REGRESSION_DAYS or not market.std() > MIN_DEVIATION:
        return math.nan, math.nan
    beta = ((market - market.mean()) * portfolio).mean() / market.var()
    gross_alpha = max(1 + portfolio.mean() - beta * market.mean(), 0)
    return float(gross_alpha**periods_per_year - 1), float(beta)


def summarize_performance(
    returns: Floats, turnover: Floats, dates: Dates, periods_per_year: float = TRADING_DAYS_PER_YEAR
) -> Performance:
    """Summarize a portfolio over the dates that have a return. All arrays have the shape (date,).

    `turnover` is each date's one-way turnover, as a fraction of the portfolio's value.
    """
    has_return = ~np.isnan(returns)
    returns = returns[has_return]
    final_value = max_drawdown = math.nan
    if len(returns):
        values = compound_returns(returns)
        peaks = np.maximum.accumulate(np.maximum(values, 1))
        final_value = float(values[-1])
        max_drawdown = float((1 - values / peaks).max())

    annual_return = volatility = sharpe = annual_turnover = math.nan
    if len(returns) * TRADING_DAYS_PER_YEAR >= _MIN_DAYS_TO_ANNUALIZE * periods_per_year:
        # NumPy's power overflows to infinity, where Python's raises.
        annual_return = float(np.float64(final_value) ** (periods_per_year / len(returns)) - 1)
        volatility = float(returns.std()) * math.sqrt(periods_per_year)
        annual_turnover = compute_mean(turnover) * periods_per_year
    if volatility > _ROUNDING_TOLERANCE:
        sharpe = compute_mean(returns) * periods_per_year / volatility

    _, month_starts = np.unique(dates[has_return].astype("datetime64[M]", copy=False), return_index=True)
    return Performance(
        annual_return=annual_return,
        volatility=volatility,
        sharpe=sharpe,
        max_drawdown=max_drawdown,
        monthly_win=compute_mean(compute_period_returns(returns, month_starts) > _ROUNDING_TOLERANCE),
        turnover=annual_turnover,
        total_return=final_value - 1,
    )


def _to_gross_returns(returns: Floats) -> Floats:
    """Return ``1 + returns``, with 1 for NaN and 0 for a loss of more than 100%."""
    return np.where(np.isnan(returns), 1, np.maximum(1 + returns, 0))
