"""Summary statistics of a daily information coefficient."""

import math
from typing import NamedTuple

import numpy as np

from factorzoo._utils.arrays import Floats
from factorzoo.stats.means import MIN_DEVIATION, compute_mean
from factorzoo.stats.performance import TRADING_DAYS_PER_YEAR
from factorzoo.stats.significance import compute_t_statistic


class IcSummary(NamedTuple):
    """Statistics of a daily IC, over the dates that have one."""

    mean: float
    std: float
    """The population standard deviation."""
    ir: float
    """The information ratio (ICIR): `mean` / `std`."""
    annual_ir: float
    """`ir` times the square root of the number of non-overlapping holding periods in a year."""
    t: float
    """See `compute_t_statistic`."""
    p_value: float
    win_rate: float
    """The fraction of dates whose IC has the sign of the factor's direction."""
    day_count: int


def summarize_ic(
    daily_ic: Floats,
    horizon: int = 1,
    *,
    direction: int = 1,
    periods_per_year: float = TRADING_DAYS_PER_YEAR,
) -> IcSummary:
    """Summarize `daily_ic`, shape (date,), which was measured against returns over `horizon` dates.

    `direction` is 1 if high values are long and -1 if low values are. A holding period is `horizon` dates,
    or the median spacing of the values if that is longer, as for a factor dated only at month ends.
    """
    rows = np.flatnonzero(~np.isnan(daily_ic))
    values = daily_ic[rows]
    mean = compute_mean(values)
    std, holding_period = math.nan, float(horizon)
    if len(values) > 1:
        std = float(values.std())
        holding_period = max(holding_period, float(np.median(np.diff(rows))))
    ir = mean / std if std > MIN_DEVIATION else math.nan
    t, p_value = compute_t_statistic(daily_ic, horizon)
    return IcSummary(
        mean=mean,
        std=std,
        ir=ir,
        annual_ir=ir * math.sqrt(periods_per_year / holding_period),
        t=t,
        p_value=p_value,
        win_rate=compute_mean(values * direction > 0),
        day_count=len(values),
    )
