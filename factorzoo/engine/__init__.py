"""Plans a request as a graph of factors, and computes each node once."""

from factorzoo.engine.engine import Engine

__all__ = ["Engine"]
