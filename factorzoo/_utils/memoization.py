"""Memoize intermediate results that several factors need."""

from collections.abc import Callable, Hashable
from typing import cast


class Sharing:
    """Keeps results for the lifetime of the object: a batch of orders, or one computation's bars."""

    def shared[Value](self, key: Hashable, work: Callable[[], Value]) -> Value:
        """Return the result of `work`, which is called only the first time that `key` is requested."""
        results = vars(self).setdefault("_shared_results", {})
        if key not in results:
            results[key] = work()
        return cast(Value, results[key])
