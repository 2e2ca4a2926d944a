from dataclasses import dataclass, replace

import numpy as np

import factorzoo as fz
from factorzoo.market import board


class IcByBoard:
    """A table for every tear sheet: does the factor work on each board (板块)?"""

    def render(self, view: fz.SectionView, /):
        import pandas as pd

        from factorzoo import cross_section
        from factorzoo.report import Table

        horizon = view.request.horizons[0]
        values, returns = view.values.to_numpy(), view.forward_returns(horizon).to_numpy()
        boards = np.array([board(asset) for asset in view.values.columns])
        daily = {
            name: cross_section.rank_ic(values[:, boards == name], returns[:, boards == name])
            for name in np.unique(boards)
        }
        table = pd.DataFrame(daily).agg(["mean", "count"]).T.set_axis(["rank_ic", "days"], axis=1)
        formats = {"rank_ic": ".3f", "days": ".0f"}
        yield Table(
            f"Rank IC by board, {horizon}-day", table.rename_axis("board"), formats, name="ic_by_board"
        )


@dataclass(frozen=True)
class Neutralized:
    """The standard tear sheet, always after neutralising against these factors or fields."""

    against: tuple[str, ...]

    def evaluate(self, engine: fz.Engine, request: fz.SheetRequest, /) -> fz.TearSheet:
        against = tuple(dict.fromkeys([*self.against, *request.neutralize]))
        return engine.catalogue.evaluator("standard").evaluate(engine, replace(request, neutralize=against))

    def evaluate_frames(self, factor, prices, request: fz.SheetRequest, /) -> fz.TearSheet:
        raise fz.FactorzooError("Neutralising needs a workspace's bars. Use zoo.tearsheet.")
