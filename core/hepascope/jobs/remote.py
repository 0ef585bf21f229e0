"""What runs inside a Dask worker. Each task goes on to a child process, so it computes just as it does at home."""

import contextlib
import logging
import shutil
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from distributed import get_worker

from hepascope.errors import HepascopeError
from hepascope.jobs.local import LocalExecutor
from hepascope.jobs.progress import Progress
from hepascope.jobs.tasks import Failure, Task
from hepascope.jobs.tls import isolate_failures

# A client that has been silent this long is gone, and its tasks stop.
LEASE_SECONDS = 900

type Event = tuple[int, str, dict[str, Any]]


@dataclass(frozen=True)
class Parcel:
    """Shared arrays as a worker knows them: a folder's name, and each array's dtype and shape."""

    name: str
    arrays: dict[str, tuple[str, tuple[int, ...]]]


@dataclass(frozen=True)
class Missing:
    """The answer of a worker that joined after the arrays were sent."""


@dataclass
class Line:
    """One client's run, as this worker sees it."""

    progress: Progress = field(default_factory=Progress)
    events: dict[int, deque[Event]] = field(default_factory=dict)
    lease: threading.Timer | None = None
    heard_at: float = field(default_factory=time.monotonic)


_lines: dict[str, Line] = {}


@cache
def _prepare_worker() -> None:
    """Once, on the thread that owns the connections. Dask would log each exchange, several times a second."""
    isolate_failures()
    logging.getLogger("distributed.worker").addFilter(lambda record: record.args != (exchange.__name__,))


def _folder(worker: Any, parcel: Parcel) -> Path:
    return Path(worker.local_directory, "hepascope", parcel.name)


def holds(parcel: Parcel, dask_worker: Any) -> bool:
    """True once every array has arrived whole."""
    folder = _folder(dask_worker, parcel)
    return all(
        (folder / name).is_file() and (folder / name).stat().st_size == np.dtype(dtype).itemsize * np.prod(shape)
        for name, (dtype, shape) in parcel.arrays.items()
    )


def receive(parcel: Parcel, name: str, start: int, content: bytes, dask_worker: Any) -> None:
    """A piece that comes twice, or late, changes nothing."""
    folder = _folder(dask_worker, parcel)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with (folder / name).open("ab") as file:
        if file.tell() >= start:
            file.write(content[file.tell() - start :])


def forget(parcels: list[Parcel], dask_worker: Any) -> None:
    for parcel in parcels:
        shutil.rmtree(_folder(dask_worker, parcel), ignore_errors=True)


def exchange(run: str, paused: bool, stopping: bool) -> list[Event]:
    """Take the client's wishes, and hand over the events since it last asked."""
    _prepare_worker()
    line = _line(run)
    if stopping:
        line.progress.stop()
    elif paused != line.progress.paused:
        line.progress.pause() if paused else line.progress.resume()
    return [event for events in list(line.events.values()) for event in _drain(events)]


def hang_up(run: str) -> None:
    if line := _lines.pop(run, None):
        line.progress.stop()


def perform_remotely(run: str, index: int, task: Task, parcel: Parcel | None) -> tuple[Any, list[Event]]:
    """The task's result, and the events that the client has not collected."""
    worker, line = get_worker(), _line(run)
    if parcel and not holds(parcel, worker):
        return Missing(), []
    events = line.events[index] = deque()
    try:
        with LocalExecutor(workers=1) as executor:
            if parcel:
                folder = _folder(worker, parcel)
                arrays = {
                    name: np.memmap(folder / name, dtype, "r", shape=shape)
                    for name, (dtype, shape) in parcel.arrays.items()
                }
                executor.share(task.data, arrays)  # type: ignore[attr-defined]
            (result,) = executor.map([task], line.progress, lambda _, kind, data: events.append((index, kind, data)))
    except HepascopeError as error:
        result = Failure("refused", str(error))
    del line.events[index]
    return result, _drain(events)


def _line(run: str) -> Line:
    """The run's line, with its lease renewed."""
    line = _lines.setdefault(run, Line())
    line.heard_at = time.monotonic()
    if line.lease is None:
        _watch(run, line)
    return line


def _watch(run: str, line: Line) -> None:
    if time.monotonic() - line.heard_at > LEASE_SECONDS:
        hang_up(run)
    elif run in _lines:
        line.lease = threading.Timer(LEASE_SECONDS / 10, _watch, [run, line])
        line.lease.daemon = True
        line.lease.start()


def _drain(events: deque[Event]) -> list[Event]:
    taken = []
    with contextlib.suppress(IndexError):
        while True:
            taken.append(events.popleft())
    return taken
