"""Progress on standard error, with the time remaining, for work that turns out to be slow."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_DISPLAY_DELAY_SECONDS = 1.5
_LOG_INTERVAL_SECONDS = 10.0  # between lines, where the output is not a terminal
_REFRESH_INTERVAL_SECONDS = 0.2
_display_lock = threading.Lock()  # held by the outermost job; nested jobs display nothing


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount of work just done. Without a `total`, only the time shows."""
    if not _display_lock.acquire(blocking=False):
        yield lambda amount: None
        return
    display = _ProgressDisplay(label, total)
    thread = threading.Thread(target=display.run, daemon=True)
    thread.start()
    try:
        yield display.advance
    finally:
        display.finished.set()
        thread.join()
        _display_lock.release()


class _ProgressDisplay:
    def __init__(self, label: str, total: float | None) -> None:
        self.finished = threading.Event()
        self._label = label
        self._total = total
        self._completed = 0.0
        self._start_time = time.monotonic()

    def advance(self, amount: float) -> None:
        self._completed += amount

    def run(self) -> None:
        """Display the progress until `finished` is set."""
        if self.finished.wait(_DISPLAY_DELAY_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        console = Console(stderr=True)
        if not (console.is_terminal or console.is_jupyter):
            while not self.finished.is_set():
                console.out(f"{self._label}: {self._format_state()}", highlight=False)
                self.finished.wait(_LOG_INTERVAL_SECONDS)
            return
        label_column = TextColumn("{task.description}", markup=False)
        columns = label_column, BarColumn(), TextColumn("{task.fields[state]}")
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(self._label, total=self._total, state=self._format_state())
            while not self.finished.wait(_REFRESH_INTERVAL_SECONDS):
                bar.update(task, completed=self._completed, state=self._format_state())

    def _format_state(self) -> str:
        elapsed = time.monotonic() - self._start_time
        fraction = min(self._completed / self._total, 1) if self._total else 0
        if not fraction:
            return f"{timedelta(seconds=round(elapsed))} so far"
        return f"{fraction:.0%}, about {timedelta(seconds=round(elapsed / fraction - elapsed))} left"
