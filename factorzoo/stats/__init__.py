"""Statistics of daily series: significance, IC summaries, compounding and performance metrics.

A series has the shape (date,), with NaN on the dates that have no value. Returns are fractions, so 0.01
is 1%. A statistic that the series is too short or too constant for is NaN, not an error. Importing this
package does not load SciPy.
"""

from factorzoo.stats.ic import IcSummary, summarize_ic
from factorzoo.stats.means import compute_mean, compute_period_means
from factorzoo.stats.performance import (
    TRADING_DAYS_PER_YEAR,
    Performance,
    compound_returns,
    compute_alpha_beta,
    compute_excess_returns,
    compute_period_returns,
    summarize_performance,
)
from factorzoo.stats.significance import TStatistic, compute_q_values, compute_t_statistic

__all__ = [
    "TRADING_DAYS_PER_YEAR",
    "IcSummary",
    "Performance",
    "TStatistic",
    "compound_returns",
    "compute_alpha_beta",
    "compute_excess_returns",
    "compute_mean",
    "compute_period_means",
    "compute_period_returns",
    "compute_q_values",
    "compute_t_statistic",
    "summarize_ic",
    "summarize_performance",
]
