"""Let a model report the progress of its fit, without a reference to the caller's progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[float], None]] = ContextVar("listener", default=lambda fraction: None)


def report_share(fraction: float) -> None:
    """Report, from inside `fit`, that `fraction` of the longest possible fit is complete."""
    _listener.get()(fraction)


@contextmanager
def track_fit_progress(advance: Callable[[float], None], amount: float) -> Iterator[None]:
    """Call `advance` as the fit inside the block reports its progress, by a total of `amount`."""
    completed_fraction = 0.0

    def advance_to(fraction: float) -> None:
        nonlocal completed_fraction
        advance(amount * max(fraction - completed_fraction, 0))
        completed_fraction = max(completed_fraction, fraction)

    token = _listener.set(advance_to)
    try:
        yield
        advance_to(1.0)
    finally:
        _listener.reset(token)
