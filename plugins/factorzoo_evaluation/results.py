"""One factor's analyses in every universe."""

from functools import cached_property

import numpy as np

from factorzoo_evaluation.analysis import PortfolioSeries, Record, UniverseAnalysis
from factorzoo_evaluation.context import EvaluationContext
from factorzoo_evaluation.factor_inputs import FactorInput
from factorzoo_evaluation.metrics import compute_all_metrics


class FactorResults:
    """Loads `factor` once and groups it in each universe. Everything else is computed on demand."""

    def __init__(self, context: EvaluationContext, factor: FactorInput) -> None:
        request = context.request
        self.context, self.factor = context, factor
        self.direction = factor.resolve_direction(request)
        self.split_date = request.split or factor.train_end
        self.analyses: dict[str, UniverseAnalysis] = {}
        values = factor.load_values()
        for universe in context.universes:
            packed = universe.pack(values)
            if request.neutralize:
                packed = context.neutralize(universe, packed, request.neutralize)
            self.analyses[universe.name] = UniverseAnalysis(context, universe, packed, self.direction)
        self.evaluated_analyses = {
            name: analysis
            for name, analysis in self.analyses.items()
            if not analysis.find_skip_reason(context.rows)
        }
        """Those of `analyses` that have an evaluated date in the requested range."""

    def summarize(self) -> list[Record]:
        """Return the summary table's records: one per universe and horizon."""
        return [
            {"factor": self.factor.name, "universe": name, "direction": self.direction} | record
            for name, analysis in self.analyses.items()
            for record in compute_all_metrics(analysis, self.context.rows)
        ]

    @cached_property
    def active_rows(self) -> slice:
        """The requested rows from the first signal to the last signal or portfolio return."""
        requested_rows = self.context.rows
        is_active = np.zeros(self.context.market.shape[0], bool)
        for analysis in self.evaluated_analyses.values():
            is_active |= analysis.is_evaluated | ~np.isnan(analysis.universe_returns)
        rows = requested_rows.start + np.flatnonzero(is_active[requested_rows])
        return slice(int(rows[0]), int(rows[-1]) + 1) if len(rows) else requested_rows

    @property
    def main_horizon(self) -> int:
        """The longest requested horizon that has any returns."""
        context = self.context
        remaining_row_count = context.market.shape[0] - self.active_rows.start - context.trading.lag
        horizons = [horizon for horizon in context.horizons if horizon < remaining_row_count]
        return max(horizons, default=context.horizons[0])

    def compute_index_excess(self, analysis: UniverseAnalysis) -> dict[str, PortfolioSeries]:
        """Return the long group's excess over its universe's index, or nothing if there is no index."""
        index_code = self.context.get_index_code(analysis.universe)
        return analysis.compute_long_excess(index_code) if index_code else {}
