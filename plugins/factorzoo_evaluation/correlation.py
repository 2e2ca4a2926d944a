"""Rank correlations between factors, estimated on a sample of dates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo.cross_section import DoubledRanks
from factorzoo_evaluation.analysis import MIN_STOCK_COUNT
from factorzoo_evaluation.context import EvaluationContext
from factorzoo_evaluation.results import FactorResults

_MIN_SAMPLE_DATES = 12
_MAX_SAMPLE_DATES = 60
_MAX_SAMPLE_CELLS = 50_000_000
_MIN_RELATIVE_COVERAGE = 0.9


class FactorCoverage:
    """Counts the factors that are evaluated on each date, per universe."""

    def __init__(self, context: EvaluationContext) -> None:
        date_count = context.market.shape[0]
        self.factor_counts = {universe.name: np.zeros(date_count, np.int64) for universe in context.universes}

    def add_factor(self, results: FactorResults) -> None:
        rows = results.context.rows
        for name, analysis in results.analyses.items():
            self.factor_counts[name][rows] += analysis.is_evaluated[rows]


class RankSamples:
    """Each factor's ranks on a few dates, spread evenly over the dates that most factors cover."""

    def __init__(self, context: EvaluationContext, coverage: FactorCoverage, factor_count: int) -> None:
        cells_per_date = factor_count * sum(universe.shape[1] for universe in context.universes)
        date_count = min(max(_MAX_SAMPLE_CELLS // cells_per_date, _MIN_SAMPLE_DATES), _MAX_SAMPLE_DATES)
        self.sample_rows: dict[str, fz.Ints] = {}
        """The sampled dates, by universe."""
        for name, counts in coverage.factor_counts.items():
            rows = np.flatnonzero(counts > _MIN_RELATIVE_COVERAGE * counts.max())
            indices = np.linspace(0, len(rows) - 1, min(date_count, len(rows))).astype(int)
            self.sample_rows[name] = rows[indices]
        self._ranks: dict[str, dict[str, DoubledRanks]] = {}  # by factor, then by universe

    def has_factor(self, name: str) -> bool:
        return name in self._ranks

    def add_factor(self, results: FactorResults) -> None:
        ranks_by_universe = {}
        for name, analysis in results.analyses.items():
            rows = self.sample_rows[name]
            ranks_by_universe[name] = np.where(analysis.is_evaluated[rows, None], analysis.ranks[rows], 0)
        self._ranks[results.factor.name] = ranks_by_universe

    def compute_correlations(self, factor_names: Sequence[str]) -> pd.DataFrame:
        """Return each pair's rank correlation, averaged over the dates, indexed by (universe, factor)."""
        matrices = []
        for universe_name, rows in self.sample_rows.items():
            sums, counts = np.zeros((2, len(factor_names), len(factor_names)))
            for index in range(len(rows)):
                ranks = np.array([self._ranks[name][universe_name][index] for name in factor_names], float)
                correlations = _correlate_pairwise(ranks)
                sums += np.nan_to_num(correlations)
                counts += ~np.isnan(correlations)
            matrices.append(sums / np.where(counts, counts, np.nan))
        levels = [list(self.sample_rows), factor_names]
        row_index = pd.MultiIndex.from_product(levels, names=["universe", "factor"])
        return pd.DataFrame(np.vstack(matrices), row_index, list(factor_names))


def _correlate_pairwise(ranks: fz.Floats) -> fz.Floats:
    """Correlate the rows of `ranks`, shape (factor, slot), over the slots where both are nonzero."""
    has_rank = (ranks > 0).astype(float)
    counts = has_rank @ has_rank.T
    sums = ranks @ has_rank.T
    # Both moments are scaled by the squared count, which cancels in the ratio.
    variances = counts * (ranks**2 @ has_rank.T) - sums**2
    covariances = counts * (ranks @ ranks.T) - sums * sums.T
    is_defined = (counts >= MIN_STOCK_COUNT) & (variances > 0) & (variances.T > 0)
    return np.asarray(covariances / np.sqrt(np.where(is_defined, variances * variances.T, np.nan)))
