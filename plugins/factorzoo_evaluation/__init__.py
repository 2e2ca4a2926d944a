"""Tear sheets (因子评价): IC, groups and simulated portfolios, with the universes side by side."""

from typing import TYPE_CHECKING

import factorzoo as fz

if TYPE_CHECKING:
    import pandas as pd


class Standard:
    """IC, groups and simulated portfolios by universe, under the A-share trading rules."""

    name = "standard"

    def evaluate(self, engine: fz.Engine, request: fz.SheetRequest, /) -> fz.TearSheet:
        from factorzoo_evaluation.pipeline import evaluate_in_workspace  # loads pandas and Numba

        return evaluate_in_workspace(engine, request)

    def evaluate_frames(
        self, factor: pd.Series[float] | pd.DataFrame, prices: pd.DataFrame, request: fz.SheetRequest, /
    ) -> fz.TearSheet:
        from factorzoo_evaluation.pipeline import evaluate_against_prices  # loads pandas and Numba

        return evaluate_against_prices(factor, prices, request)


@fz.hookimpl
def register_evaluators() -> list[object]:
    return [Standard()]
