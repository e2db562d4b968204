"""Shows what a long call is doing: as a bar in a notebook, or as a line on a terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ._errors import refusal
from ._keywords import Progress

Show = Callable[[float | None], object]

# In seconds. A call that is over sooner shows nothing.
PATIENCE = 0.5
REDRAW = 0.2


@contextmanager
def showing(progress: Progress, phase: str) -> Iterator[Show]:
    """What the compiled side calls while it works."""
    if callable(progress):
        yield lambda done: progress(phase, done)
        return
    if progress not in (None, True, False):
        raise refusal(f"`progress` must be True, False, None or a function, not {progress!r:.80}")
    meter = _meter(progress, phase)
    try:
        yield meter.show if meter else lambda done: None
    finally:
        if meter:
            meter.clear()


class Meter:
    """A line on standard error."""

    def __init__(self, phase: str) -> None:
        self.phase = phase
        self.started = time.monotonic()
        self.due = self.started + PATIENCE
        self.width = 0

    def show(self, done: float | None) -> None:
        now = time.monotonic()
        if now < self.due:
            return
        self.due = now + REDRAW
        elapsed = now - self.started
        text = f"{_clock(elapsed)}  {self.phase}"
        if done is not None:
            text += f"  {int(100 * done)}%"
            # The first steps say little about the rest.
            text += f"  {_clock(elapsed * (1 - done) / done)} left" if done >= 0.01 else ""
        self.draw(text, done)

    def draw(self, text: str, done: float | None) -> None:
        print(f"\r{text:{self.width}}", end="", file=sys.stderr, flush=True)
        self.width = len(text)

    def clear(self) -> None:
        if self.width:
            print(f"\r{'':{self.width}}\r", end="", file=sys.stderr, flush=True)


class Bar(Meter):
    """A bar in the output of a notebook's cell."""

    handle: Any = None

    def draw(self, text: str, done: float | None) -> None:
        value = "" if done is None else f' value="{done:.3f}"'
        bundle = {"text/plain": text, "text/html": f"<progress{value}></progress> {text}"}
        if self.handle is None:
            self.handle = sys.modules["IPython.display"].display(bundle, raw=True, display_id=True)
        else:
            self.handle.update(bundle, raw=True)

    def clear(self) -> None:
        if self.handle is not None:
            self.handle.update({"text/plain": "", "text/html": ""}, raw=True)


def _meter(wanted: bool | None, phase: str) -> Meter | None:
    # The calls of a pool's threads would draw over one another.
    if wanted is False or (wanted is None and threading.current_thread() is not threading.main_thread()):
        return None
    if "IPython.display" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return Bar(phase)
    is_worker = "multiprocessing" in sys.modules and sys.modules["multiprocessing"].parent_process() is not None
    is_watched = sys.stderr is not None and sys.stderr.isatty() and not is_worker
    return Meter(phase) if wanted or is_watched else None


def _clock(seconds: float) -> str:
    minutes, whole = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{whole:02}" if minutes >= 60 else f"{minutes}:{whole:02}"
