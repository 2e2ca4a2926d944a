"""Operators across each day's stocks (截面处理), shared by factors, models and evaluation.

Each takes a date x asset array or DataFrame and works on each row alone. A value that is NaN or
infinite is ignored, and gives NaN. Further DataFrames are aligned with the first by their labels.
"""

from factorzoo.cross_section.kernels import DoubledRanks
from factorzoo.cross_section.operators import (
    compute_doubled_ranks,
    correlate_doubled_ranks,
    ic,
    neutralize,
    rank,
    rank_ic,
    restrict_doubled_ranks,
    winsorize,
    zscore,
)

__all__ = [
    "DoubledRanks",
    "compute_doubled_ranks",
    "correlate_doubled_ranks",
    "ic",
    "neutralize",
    "rank",
    "rank_ic",
    "restrict_doubled_ranks",
    "winsorize",
    "zscore",
]
