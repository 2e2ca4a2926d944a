"""Execute a plan.

1. The order factors are computed on each day whose stored values are missing or stale, and are stored.
2. Every other node is computed when it is first read, and is freed after its last reader. So a factor
   with hundreds of inputs need not hold them all in memory.
3. A node's daily values are smoothed once, then transformed.
4. Only then is a result cut to the requested dates, so the dates never change a value.

Only step 1 stores anything, so nothing else can go stale.
"""

import datetime as dt
from collections.abc import Callable, Container, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from factorzoo._utils.arrays import Floats, Panel, between, read_only, union_axes
from factorzoo._utils.errors import FactorzooError
from factorzoo.engine.bar_factors import BarFactorExecutor, build_undeclared_error
from factorzoo.engine.lookahead import LookAheadProbe
from factorzoo.engine.plan import ExecutionPlan, PlanNode
from factorzoo.engine.result_cache import ResultCache
from factorzoo.market import Market
from factorzoo.protocols.bar_inputs import Bars
from factorzoo.registry import Item
from factorzoo.registry.transforms import TransformStep
from factorzoo.time_series import fill_forward, moving_mean

if TYPE_CHECKING:
    from factorzoo.engine.order_factors import OrderFactorValues


class Computation:
    """The factors of one `plan`, from `start` to `end`. `Engine.run` creates it.

    Read each requested factor once: it is freed by that read, and a second read computes it again.
    """

    def __init__(
        self,
        plan: ExecutionPlan,
        get_market: Callable[[], Market],
        order_values: OrderFactorValues | None,
        start: dt.date | None,
        end: dt.date | None,
    ) -> None:
        self.plan = plan
        self._get_market = get_market
        self._order_values = order_values
        self._start, self._end = start, end
        self._cache = ResultCache(plan)
        self._running_nodes: list[PlanNode] = []
        """The bar factors in progress, innermost last."""

    @property
    def computed_days(self) -> int:
        """How many days of orders were new or stale."""
        return self._order_values.computed_day_count if self._order_values else 0

    def get_panel(self, name: str, *, daily: bool = False, comparable: bool = False) -> Panel:
        """Return a requested factor on its own axes, over the requested dates.

        `daily` skips smoothing. `comparable` divides a factor in yuan by the close.
        """
        panel = self._get_result(name, daily, comparable)
        self._cache.release(name, None)
        return self._select_dates(panel)

    def array(self, name: str, *, daily: bool = False, comparable: bool = False) -> Floats:
        """Return a requested factor on the market's axes, with the options of `get_panel`."""
        values = self._get_array(name, daily=daily, comparable=comparable)
        self._cache.release(name, None)
        return values

    def get_coverage(self) -> list[Panel]:
        """Return panels that have a value on each stock-day of the data that the plan reads."""
        panels = [self._order_values.coverage] if self._order_values else []
        if self.plan.get_nodes("bars"):
            panels.append(self._to_market_panel(self._get_market().field("chart_close")))
        return [self._select_dates(panel) for panel in panels]

    def _get_array(self, name: str, *, daily: bool = False, comparable: bool = False) -> Floats:
        return read_only(self._to_market_axes(self._get_result(name, daily, comparable)))

    def _get_result(self, name: str, daily: bool, comparable: bool) -> Panel:
        if name not in self.plan.nodes:
            raise build_undeclared_error(name)
        node = self.plan.nodes[name]
        # A transform compares stocks, so it too takes a factor in yuan relative to the close.
        is_relative = node.item.unit == "price" and (comparable or bool(node.item.transform))
        window = 1 if daily else node.item.smooth
        return self._cache.get_or_compute(
            name, (is_relative, window), lambda: self._compute_result(node, is_relative, window)
        )

    def _compute_result(self, node: PlanNode, is_relative: bool, window: int) -> Panel:
        panel = self._cache.get_or_compute(node.item.name, "daily", lambda: self._compute_daily_values(node))
        if is_relative:
            panel = self._to_market_panel(self._to_market_axes(panel) / self._compute_latest_raw_close())
        if window > 1:
            means = moving_mean(panel.values, window, min_count=(window + 1) // 2)
            panel = Panel(panel.dates, panel.assets, means)
        for step in node.item.transform:
            panel = self._apply_transform(step, panel)
        return panel

    def _compute_daily_values(self, node: PlanNode) -> Panel:
        if node.source == "orders":
            assert self._order_values is not None
            return self._order_values.get_panel(node.item)
        panel = (
            self._compute_bar_factor(node) if node.source == "bars" else self._combine_components(node.item)
        )
        for name in node.item.instance.inputs.factors:
            self._release_input(name, node)
        return panel

    def _compute_bar_factor(self, node: PlanNode) -> Panel:
        self._running_nodes.append(node)
        try:
            if not node.item.method.builtin:
                self._probe.check_factor(node.item)
            return self._to_market_panel(self._bar_executor.compute_factor(node.item))
        finally:
            self._running_nodes.pop()

    def _combine_components(self, item: Item[Any]) -> Panel:
        """Combine on the components' own axes, so that a composite of order factors needs no bars."""
        daily = item.instance.reads_daily_values
        components = [self._get_result(name, daily, True) for name in item.instance.inputs.factors]
        dates, assets = union_axes(components)
        return Panel(
            dates, assets, item.instance.combine(panel.reindex(dates, assets) for panel in components)
        )

    def _release_input(self, name: str, reader: PlanNode) -> None:
        """Release an input of `reader`. An exposure stays, since every variant of `reader` needs it."""
        if name not in reader.item.exposure_names:
            self._cache.release(name, reader.item.name)

    def _apply_transform(self, step: TransformStep, panel: Panel) -> Panel:
        if not step.exposure_names:
            return Panel(panel.dates, panel.assets, step.apply(panel.values))
        market = self._get_market()
        numeric_names, categorical_name = split_exposures(step.exposure_names, self.plan.nodes, market)
        exposures = [
            self._get_array(name, comparable=True) if name in self.plan.nodes else market.field(name)
            for name in numeric_names
        ]
        groups = market.field(categorical_name) if categorical_name else None
        return self._to_market_panel(step.apply(self._to_market_axes(panel), exposures, groups))

    def _compute_latest_raw_close(self) -> Floats:
        """Return the latest close in unadjusted yuan (the chart's, where unknown); NaN unless positive."""
        market = self._get_market()
        raw_close = market.get_optional_field("raw_close")
        close = fill_forward(np.where(np.isnan(raw_close), market.field("chart_close"), raw_close))
        return np.where(close > 0, close, np.nan)

    def _to_market_axes(self, panel: Panel) -> Floats:
        market = self._get_market()
        return panel.reindex(market.dates, market.assets)

    def _to_market_panel(self, values: Floats) -> Panel:
        market = self._get_market()
        return Panel(market.dates, market.assets, values)

    def _select_dates(self, panel: Panel) -> Panel:
        rows = between(panel.dates, self._start, self._end)
        return Panel(panel.dates[rows], panel.assets, panel.values[rows])

    @cached_property
    def _bar_executor(self) -> BarFactorExecutor:
        nodes = self.plan.get_nodes("bars")
        bars = Bars(
            self._get_market(),
            self._get_array,
            [node.item.instance for node in self.plan.nodes.values() if node.source != "orders"],
            release_factor=lambda name: self._release_input(name, self._running_nodes[-1]),
        )
        return BarFactorExecutor(bars, {node.item: node.depth for node in nodes})

    @cached_property
    def _probe(self) -> LookAheadProbe:
        return LookAheadProbe(self._bar_executor)


def split_exposures(
    names: Sequence[str], factor_names: Container[str], market: Market
) -> tuple[list[str], str | None]:
    """Split `names` into the factors and numeric fields, and the categorical field if there is one."""
    categorical = [name for name in names if name not in factor_names and market.data.get_labels(name)]
    if len(categorical) > 1:
        raise FactorzooError(
            f"`neutralize` accepts at most one categorical field, got {len(categorical)}: "
            f"{', '.join(categorical)}."
        )
    return [name for name in names if name not in categorical], categorical[0] if categorical else None
