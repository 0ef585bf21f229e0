"""How long work reports where it is, and learns that it should pause or stop."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from hepascope.errors import Stopped

REPORT_INTERVAL_S = 0.05


@dataclass(frozen=True)
class Status:
    """Where a job stands. `total` is None when the amount of work is unknown."""

    text: str = ""
    done: float = 0
    total: float | None = None
    seconds_left: float | None = None


class Progress:
    """Handed to every long function. A bare `Progress()` reports to nobody and never stops."""

    def __init__(
        self,
        on_status: Callable[[Status], None] | None = None,
        on_event: Callable[[str, dict[str, Any]], None] | None = None,
    ) -> None:
        self._on_status = on_status
        self._on_event = on_event
        self._stop = threading.Event()
        self._running = threading.Event()
        self._running.set()
        self._started = self._reported = self._paused_at = 0.0
        self._skipped = 0.0
        self._prefix = self._obstacle = ""
        self.status = Status()

    def begin(self, text: str, total: float | None = None, done: float = 0) -> None:
        """Start a phase. `done` is work that an earlier attempt finished, which says nothing about speed."""
        self._started = time.monotonic()
        self._skipped = done
        self.status = Status(self._prefix + text, done, total)
        self._report()

    def advance(self, amount: float = 1) -> None:
        """Count finished work in the current phase."""
        now = time.monotonic()
        done, total = self.status.done + amount, self.status.total
        fresh = done - self._skipped
        seconds_left = max(total - done, 0) * (now - self._started) / fresh if total and fresh > 0 else None
        self.status = Status(self.status.text, done, total, seconds_left)
        if now - self._reported >= REPORT_INTERVAL_S or done == total:
            self._report()

    def wait_for(self, obstacle: str) -> None:
        """Show what holds the work up in place of the phase's text, until this is called with an empty one."""
        if obstacle != self._obstacle:
            self._obstacle = obstacle
            self._report()

    @property
    def shown(self) -> Status:
        return replace(self.status, text=self._obstacle, seconds_left=None) if self._obstacle else self.status

    def track[T](self, items: Iterable[T], text: str, total: int | None = None) -> Iterator[T]:
        """Yield the items as one phase, pausing and stopping between them."""
        self.begin(text, total)
        for item in items:
            self.check()
            yield item
            self.advance()

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        """Put a name, such as "Run 2 of 4", before the text of every phase in the block."""
        outer, self._prefix = self._prefix, f"{self._prefix}{name}. "
        try:
            yield
        finally:
            self._prefix = outer

    def send(self, kind: str, **data: Any) -> None:
        """Pass on a live result as plain data, such as one epoch's losses."""
        if self._on_event:
            self._on_event(kind, data)

    def check(self) -> None:
        """Wait while paused, and raise `Stopped` once the user has asked to stop."""
        self._running.wait()
        if self.stopping:
            raise Stopped

    @property
    def stopping(self) -> bool:
        return self._stop.is_set()

    @property
    def paused(self) -> bool:
        return not self._running.is_set()

    def stop(self) -> None:
        self._stop.set()
        self._running.set()

    def pause(self) -> None:
        self._paused_at = time.monotonic()
        self._running.clear()

    def resume(self) -> None:
        if self.paused:
            self._started += time.monotonic() - max(self._paused_at, self._started)
            self._running.set()

    def _report(self) -> None:
        self._reported = time.monotonic()
        if self._on_status:
            self._on_status(self.shown)


def duration(seconds: float) -> str:
    """A length of time, no more exact than an estimate can be: "40 s", "3 min", "2.5 h", "4 days"."""
    if seconds < 58:
        return f"{max(5, 5 * round(seconds / 5))} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    if seconds < 48 * 3600:
        return f"{seconds / 3600:.2g} h"
    return f"{seconds / 86400:.0f} days"


def time_left(status: Status) -> str:
    return f"about {duration(status.seconds_left)} left" if status.seconds_left else ""
