"""Doing the same to many files: here if it is quick, otherwise on every core."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from hepascope.jobs.local import LocalExecutor
from hepascope.jobs.progress import Progress
from hepascope.jobs.tasks import Call, Context, Failure

type Batchwise[T, R] = Callable[[Sequence[T]], Iterable[R]]

WORTH_WORKERS_S = 1.5
TRIAL_ITEMS = 8
BATCH_S = 0.25
MAX_BATCH = 128
MANY_ITEMS, UNTIMED_BATCH = 1500, 96
READING_MODULES = ("hepascope.cohort.file_reading", "hepascope.formats.dicom.reading", "hepascope.roi.marked")


def expect_files(folder: Path) -> None:
    """If a folder holds many files, start the workers that will read them, while this process still loads."""
    names = (name for _, folders, files in folder.expanduser().walk() for name in (*folders, *files))
    if len(list(islice(names, MANY_ITEMS))) == MANY_ITEMS:
        with LocalExecutor(gpus=False) as executor:
            executor.load(READING_MODULES)


def map_in_order[T, R](
    function: Callable[[T], R],
    items: Sequence[T],
    progress: Progress,
    on_crash: Callable[[T], R] | None = None,
) -> Iterator[R]:
    """Yield `function(item)` for each item in turn, advancing `progress` and raising `Stopped` when it stops.

    The function is defined at the top of a module (or is a `functools.partial` of one), and needs no `Project`.
    `on_crash` gives the result for an item that kills its worker; without it, that raises `TaskError`.
    """
    return map_in_batches(partial(map, function), items, progress, on_crash)


def map_in_batches[T, R](
    function: Batchwise[T, R], items: Sequence[T], progress: Progress, on_crash: Callable[[T], R] | None = None
) -> Iterator[R]:
    """The same, for a function that is given several items and yields a result for each."""
    if len(items) >= MANY_ITEMS:  # without a trial, this process need not load the decoders at all
        yield from _in_workers(function, items, UNTIMED_BATCH, progress, on_crash)
        return
    seconds: list[float] = []
    for done, item in enumerate(items):
        if done == TRIAL_ITEMS:
            typical_s = sorted(seconds)[done // 2]  # the median, since the first item pays for imports
            if typical_s * (len(items) - done) > WORTH_WORKERS_S:
                batch = min(max(int(BATCH_S / typical_s), 1), MAX_BATCH)
                yield from _in_workers(function, items[done:], batch, progress, on_crash)
                return
        progress.check()
        started = time.perf_counter()
        [result] = function([item])
        seconds.append(time.perf_counter() - started)
        progress.advance()
        yield result


def _in_workers[T, R](
    function: Batchwise[T, R], items: Sequence[T], batch: int, progress: Progress, on_crash: Callable[[T], R] | None
) -> Iterator[R]:
    early: dict[int, Any] = {}
    due = 0
    with LocalExecutor(gpus=False) as executor:
        batches = list(_tapering(items, batch, executor.slots))
        for index, outcome in executor.run(
            [Call(f"{__name__}:_apply", (function, part)) for part in batches], progress
        ):
            early[index] = outcome
            while due in early:
                results = early.pop(due)
                if not isinstance(results, Failure):
                    progress.advance(len(results))
                    yield from results
                elif results.kind != "crashed" or on_crash is None:
                    raise results.exception()
                elif batch > 1:
                    yield from _in_workers(function, batches[due], 1, progress, on_crash)
                else:
                    progress.advance()
                    yield on_crash(batches[due][0])
                due += 1
    if due < len(batches):
        progress.check()


def _tapering[T](items: Sequence[T], batch: int, workers: int) -> Iterator[Sequence[T]]:
    """Batches that shrink towards the end, so that the workers finish together."""
    start = 0
    while start < len(items):
        size = min(max((len(items) - start) // (2 * workers), batch // 6, 1), batch)
        yield items[start : start + size]
        start += size


def _apply(context: Context, call: Call) -> list[Any]:
    function, items = call.argument
    results = []
    for result in function(items):
        context.check()
        results.append(result)
    return results
