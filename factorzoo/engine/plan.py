"""The execution plan: the graph of factors behind one request. Building it reads no data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal

from factorzoo._utils.errors import FactorzooError
from factorzoo.protocols.factor import CompositeFactor
from factorzoo.registry import Catalogue, Item
from factorzoo.registry.builder import describe_cycle

MAX_DEPTH = 32  # a factor computes its inputs recursively, within Python's recursion limit

type NodeSource = Literal["orders", "bars", "components"]


@dataclass(frozen=True)
class PlanNode:
    """One factor in a plan."""

    item: Item[Any]
    source: NodeSource
    """What its daily values are computed from."""
    dependencies: tuple[str, ...]
    """The factors that it reads: its inputs, and those that it is neutralized against."""
    depth: int
    """The length of its longest chain of dependencies. Nodes of equal depth are independent."""
    lookback: float
    """How many earlier days of order factors' daily values it needs; ``math.inf`` if unbounded."""


class ExecutionPlan:
    """The requested factors, `outputs`, and all their transitive dependencies."""

    def __init__(self, catalogue: Catalogue, outputs: Sequence[str]) -> None:
        self.outputs = tuple(dict.fromkeys(outputs))
        self.nodes: dict[str, PlanNode] = {}
        """In execution order: each output follows its dependencies, and precedes the next output's."""
        for output in self.outputs:
            for name in _sort_dependencies(catalogue, output):
                if name not in self.nodes:
                    self.nodes[name] = self._create_node(catalogue, name)

    @property
    def lookback(self) -> float:
        """How many days of orders before the first requested date the outputs need."""
        return max((self.nodes[name].lookback for name in self.outputs), default=0)

    def get_nodes(self, source: NodeSource) -> list[PlanNode]:
        """Return the nodes that are computed from `source`, in execution order."""
        return [node for node in self.nodes.values() if node.source == source]

    def _create_node(self, catalogue: Catalogue, name: str) -> PlanNode:
        item = catalogue.get_factor(name)
        dependencies = tuple(dict.fromkeys(catalogue.get_dependencies(name)))
        depth = max((self.nodes[other].depth + 1 for other in dependencies), default=0)
        if depth > MAX_DEPTH:
            raise FactorzooError(f"The factor {name!r} has a chain of over {MAX_DEPTH} dependencies.")
        source = _get_source(item)
        if source == "bars" and item.instance.inputs.factors:
            # A declared lookback is not trusted: a wrong one would let the start date change a value.
            lookback = math.inf
        else:
            lookback = (
                item.smooth - 1 + max((self.nodes[other].lookback for other in dependencies), default=0)
            )
        return PlanNode(item, source, dependencies, depth, lookback)


def _sort_dependencies(catalogue: Catalogue, output: str) -> list[str]:
    """Return `output` and its transitive dependencies, each after all that it reads."""
    graph = {name: catalogue.get_dependencies(name) for name in catalogue.get_transitive_dependencies(output)}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        name = error.args[1][0]
        raise FactorzooError(f"The factor {name!r} depends on itself: {describe_cycle(error)}.") from None


def _get_source(item: Item[Any]) -> NodeSource:
    if item.instance.inputs.orders:
        return "orders"
    # `combine` bypasses the look-ahead probe, which only built-in code may do.
    if item.method.builtin and item.instance.inputs.factors and isinstance(item.instance, CompositeFactor):
        return "components"
    return "bars"
