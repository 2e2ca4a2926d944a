"""A weighted blend of factors: the one method that the core supplies."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from factorzoo._utils.arrays import Floats
from factorzoo.protocols import Inputs
from factorzoo.protocols.bar_inputs import Bars
from factorzoo.registry.transforms import TransformStep


@dataclass(frozen=True)
class WeightedBlend:
    """The weighted sum of other factors, each first scaled across all of that day's stocks.

    A stock that lacks one component has no value. Weights ignore the components' directions, so give a
    negative weight to a component whose low end is long. By default the components' daily values are blended
    and the result is smoothed once; `parts: final` blends them after their own smoothing and transforms.
    """

    weights: dict[str, float]
    scale: Literal["zscore", "rank", "none"] = "zscore"
    parts: Literal["daily", "final"] = "daily"

    def __post_init__(self) -> None:
        if not self.weights or not np.isfinite(list(self.weights.values())).all():
            raise ValueError(f"`weights` must map one or more factors to finite numbers, got {self.weights}")

    @property
    def inputs(self) -> Inputs:
        return Inputs(factors=tuple(self.weights), lookback=0)

    @property
    def reads_daily_values(self) -> bool:
        return self.parts == "daily"

    def compute(self, bars: Bars, /) -> Floats:
        daily = self.reads_daily_values
        return self.combine(
            bars.get_factor_array(name, daily=daily, comparable=True) for name in self.weights
        )

    def combine(self, components: Iterable[Floats], /) -> Floats:
        if self.scale != "none":
            components = map(TransformStep(self.scale).apply, components)
        pairs = zip(self.weights.values(), components, strict=True)
        return np.asarray(sum(weight * component for weight, component in pairs))
