"""Keep each node's results from its first read until its last reader has finished."""

from collections.abc import Callable, Hashable

from factorzoo._utils.arrays import Panel
from factorzoo._utils.errors import FactorzooError
from factorzoo.engine.plan import ExecutionPlan


class ResultCache:
    """Reference counting over an `ExecutionPlan`. A reader is another factor, or the caller (None).

    A node that is read again after its release is computed again, and is not cached.
    """

    def __init__(self, plan: ExecutionPlan) -> None:
        self._plan = plan
        self._results: dict[str, dict[Hashable, Panel | FactorzooError]] = {name: {} for name in plan.nodes}
        self._readers: dict[str, set[str | None]] = {name: set() for name in plan.nodes}
        for name in plan.outputs:
            self._readers[name].add(None)
        for name, node in plan.nodes.items():
            for dependency in node.dependencies:
                self._readers[dependency].add(name)

    def get_or_compute(self, name: str, variant: Hashable, compute: Callable[[], Panel]) -> Panel:
        """Return one `variant` of the node `name`, calling `compute` if it is not cached.

        A failure is cached too. Otherwise readers that retry would repeat it, exponentially with depth.
        """
        result = self._results[name].get(variant)
        if result is None:
            try:
                result = compute()
            except FactorzooError as error:
                result = error
            if self._readers[name]:
                self._results[name][variant] = result
        if isinstance(result, FactorzooError):
            raise result
        return result

    def release(self, name: str, reader: str | None) -> None:
        """Record that `reader` has finished with `name`. Free the node if that was its last reader."""
        if reader not in self._readers[name]:
            return
        self._readers[name].remove(reader)
        if not self._readers[name]:
            self._results[name].clear()
            for dependency in self._plan.nodes[name].dependencies:
                self.release(dependency, name)
