"""The engine: factors, universes and the market, from one snapshot of the data."""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from factorzoo._utils.arrays import Bools, Floats, read_only
from factorzoo._utils.errors import MissingDataError, unknown
from factorzoo._utils.option_parsing import Day, parse_date_range
from factorzoo._utils.parallel import reject_forked_process
from factorzoo.engine.computation import Computation, split_exposures
from factorzoo.engine.plan import ExecutionPlan
from factorzoo.market import Market
from factorzoo.protocols.order_source import MemoryOrders, OrderSource
from factorzoo.registry import Catalogue
from factorzoo.store.workspace import Workspace

if TYPE_CHECKING:
    from factorzoo.engine.order_factors import OrderFactorValues


class Engine:
    """Factors, universes and the market, from one snapshot of the data. Plugins get it from `Zoo.engine`.

    `market` loads the bars when they are first needed. With a `workspace`, order factors' values are stored.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        market: Callable[[], Market | None] = lambda: None,
        orders: OrderSource | None = None,
        *,
        workspace: Workspace | None = None,
        simulated: bool = False,
        jobs: int | None = None,
        scheduler: object = None,
    ) -> None:
        reject_forked_process()
        self.catalogue = catalogue
        self.orders = orders or MemoryOrders()
        self.workspace = workspace
        self.simulated = simulated
        """Whether the data is simulated, which every page must say."""
        self._load_market = market
        self._jobs = jobs
        self._scheduler = scheduler

    @property
    def market(self) -> Market:
        """The bars. Without any, an error that says what to import."""
        if self._loaded_market is None:
            raise MissingDataError("There are no daily bars. Import them with `factorzoo import bars`.")
        return self._loaded_market

    def members(self, universe: str) -> Bools:
        """Return a `universe` on the market's axes: one from the registry, or any imported membership."""
        registered = self.catalogue.items["universes"]
        if universe in registered:
            return read_only(np.asarray(registered[universe].instance.members(self.market), dtype=bool))
        if universe in self.market.data.universes:
            return self.market.data.read_members(universe)[0]
        remedy = "Import an index's members with `factorzoo import members --universe NAME`."
        raise unknown("universe", universe, [*registered, *self.market.data.universes], remedy)

    def split_exposures(self, names: Sequence[str]) -> tuple[list[str], str | None]:
        """Split `names` into the factors and numeric fields, and the categorical field if there is one."""
        if not names:
            return [], None
        return split_exposures(names, self.catalogue.items["factors"], self.market)

    def run(self, names: Sequence[str], start: Day | None = None, end: Day | None = None) -> Computation:
        """Plan the factors `names`, and update the stored values that they need from `start` to `end`."""
        start_date, end_date = parse_date_range(start, end)
        plan = ExecutionPlan(self.catalogue, names)
        order_values = self._update_order_values(plan, start_date, end_date)
        return Computation(plan, lambda: self.market, order_values, start_date, end_date)

    def arrays(self, names: Sequence[str], *, comparable: bool = False) -> Iterator[Floats]:
        """Yield each factor on the market's axes, one at a time, so that few are in memory at once."""
        computation = self.run(names)
        return (computation.array(name, comparable=comparable) for name in names)

    @cached_property
    def _loaded_market(self) -> Market | None:
        return self._load_market()

    def _update_order_values(
        self, plan: ExecutionPlan, start: dt.date | None, end: dt.date | None
    ) -> OrderFactorValues | None:
        items = [node.item for node in plan.get_nodes("orders")]
        if not items:
            return None
        # These modules load PyArrow.
        from factorzoo.engine.order_factors import OrderFactorValues, select_order_dates
        from factorzoo.store.factor_cache import FactorCache

        dates = select_order_dates(self.orders, items[0].name, start, end, plan.lookback)
        cache = FactorCache(self.workspace, "orders") if self.workspace else None
        values = OrderFactorValues(items, self.orders, dates, cache)
        values.update(self._jobs, self._scheduler)
        return values
