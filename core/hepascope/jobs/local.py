"""Running tasks in child processes of this one. Nothing listens on a port."""

import itertools
import os
import queue
import secrets
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hepascope.jobs import machine
from hepascope.jobs.executors import ATTEMPTS, Executor, OnEvent
from hepascope.jobs.gpu_environment import gpu_python
from hepascope.jobs.processes import WorkerProcess, hire, park
from hepascope.jobs.progress import Progress
from hepascope.jobs.stored import StoredArray, store
from hepascope.jobs.tasks import Arrays, Call, Failure, Task

POLL_SECONDS = 0.05
WORKER_BYTES = 500 * 2**20
USABLE_MEMORY_SHARE = 0.8
TASKS_PER_CUDA_GPU = 8
FIND_GPUS = "hepascope.learning.devices:find_gpus"

_numbers = itertools.count()


@dataclass(eq=False)
class Seat:
    """A place for one worker, which is started when first needed."""

    variables: dict[str, str]
    tasks_at_once: int = 1
    gpu_bytes: int | None = None
    worker: WorkerProcess | None = None


@dataclass(eq=False)
class Attempt:
    """One task's progress through the executor. After a crash it runs alone, in case memory was the cause."""

    index: int
    task: Task
    crashes: int = 0
    seat: Seat | None = None
    told: dict[str, Any] | None = None

    @property
    def memory_bytes(self) -> int:
        return getattr(self.task, "memory_bytes", 0)


class LocalExecutor(Executor):
    """One worker for each core, or one for each GPU with several tasks at once. Idle cores are lent to running tasks.

    `python` (or HEPASCOPE_WORKER_PYTHON) names another environment for the workers. It needs NumPy, safetensors and
    torch, but not Hepascope. HEPASCOPE_WORKERS limits the cores used, and HEPASCOPE_DEVICE=cpu leaves the GPU alone.
    `gpus=False` is for work without torch: it stays in this environment, on the cores.
    """

    def __init__(self, workers: int | None = None, python: str | Path | None = None, *, gpus: bool = True) -> None:
        asked = os.environ.get("HEPASCOPE_WORKERS", "")
        self._cores = workers or (int(asked) if asked.isdecimal() else 0) or machine.core_count()
        self._python = str(
            python or (gpus and (os.environ.get("HEPASCOPE_WORKER_PYTHON") or gpu_python())) or sys.executable
        )
        self._gpus = gpus
        self._memory_bytes = USABLE_MEMORY_SHARE * machine.memory_bytes()
        self._inbox: queue.SimpleQueue[tuple[WorkerProcess, Any]] = queue.SimpleQueue()
        self._shared: dict[str, dict[str, StoredArray]] = {}
        self._scratch = Path(tempfile.gettempdir(), f"hepascope-{secrets.token_hex(8)}")
        self._seats = [Seat({}) for _ in range(self._cores)]
        self._running: dict[int, Attempt] = {}

    @cached_property
    def slots(self) -> int:
        if self._gpus and machine.may_have_gpu():
            self._move_to_gpus()
        return sum(seat.tasks_at_once for seat in self._seats)

    def share(self, key: str, arrays: Arrays) -> None:
        self._worker_at(self._seats[0])  # so that there is someone to remove the folder if this process is killed
        self._scratch.mkdir(0o700, exist_ok=True)
        self._shared[key] = {name: store(array, self._scratch) for name, array in arrays.items()}

    def run(
        self, tasks: Sequence[Task], progress: Progress | None = None, on_event: OnEvent | None = None
    ) -> Iterator[tuple[int, Any]]:
        assert self.slots  # the first look settles whether the workers sit on cores or on GPUs
        return self._run(tasks, progress or Progress(), on_event)

    def load(self, modules: Sequence[str], most: int | None = None) -> None:
        """Start the workers ahead of their tasks, and have them import these modules meanwhile."""
        for seat in self._seats[: int(self._memory_bytes // WORKER_BYTES)][:most]:
            self._worker_at(seat).send("load", modules)

    def close(self) -> None:
        self._abandon()
        for seat in self._seats:
            if seat.worker:
                park(seat.worker)
            seat.worker = None
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._shared = {}

    def _move_to_gpus(self) -> None:
        ((_, gpus),) = self._run([Call(FIND_GPUS)], Progress(), None)
        if isinstance(gpus, Failure) or not gpus:
            return
        first = self._seats[0].worker
        self._seats = [
            Seat({"HEPASCOPE_GPU": str(index)} if index else {}, TASKS_PER_CUDA_GPU if kind == "cuda" else 1, memory)
            for index, (kind, memory) in enumerate(gpus)
        ]
        self._seats[0].worker = first

    def _run(self, tasks: Sequence[Task], progress: Progress, on_event: OnEvent | None) -> Iterator[tuple[int, Any]]:
        waiting = deque(itertools.starmap(Attempt, enumerate(tasks)))
        try:
            while self._running or (waiting and not progress.stopping):
                while waiting and not (progress.paused or progress.stopping) and (seat := self._seat_for(waiting[0])):
                    self._start(waiting.popleft(), seat)
                self._steer(progress)
                try:
                    worker, message = self._inbox.get(timeout=POLL_SECONDS)
                except queue.Empty:
                    continue
                match message:
                    case None:
                        yield from self._bury(worker, waiting)
                    case ("event", number, kind, data) if on_event and number in self._running:
                        on_event(self._running[number].index, kind, data)
                    case ("result", number, result) if number in self._running:
                        attempt = self._running.pop(number)
                        if getattr(result, "out_of_memory", False) and not attempt.crashes and len(tasks) > 1:
                            attempt.crashes += 1
                            waiting.appendleft(attempt)
                        else:
                            yield attempt.index, result
        finally:
            self._abandon()

    def _seat_for(self, attempt: Attempt) -> Seat | None:
        running = list(self._running.values())
        if running and any(other.crashes for other in (attempt, *running)):
            return None
        seat = min(self._seats, key=lambda seat: (sum(other.seat is seat for other in running), seat.worker is None))
        neighbours = [other for other in running if other.seat is seat]
        if len(neighbours) >= seat.tasks_at_once:
            return None
        rivals, room = running, self._memory_bytes
        if seat.gpu_bytes:
            rivals, room = neighbours, USABLE_MEMORY_SHARE * seat.gpu_bytes
        needed = sum(other.memory_bytes + WORKER_BYTES for other in (attempt, *rivals))
        return seat if needed <= room or not rivals else None

    def _worker_at(self, seat: Seat) -> WorkerProcess:
        if seat.worker is None:
            seat.worker = hire(self._python, seat.variables)
            seat.worker.inbox = self._inbox
            seat.worker.send("scratch", str(self._scratch))
            if seat.worker.ended:
                self._inbox.put((seat.worker, None))
        return seat.worker

    def _start(self, attempt: Attempt, seat: Seat) -> None:
        worker = self._worker_at(seat)
        key = getattr(attempt.task, "data", None)
        number = next(_numbers)
        worker.send("task", number, attempt.task, self._shared[key] if key else {}, str(Path.cwd()))
        attempt.seat, attempt.told = seat, None
        self._running[number] = attempt

    def _steer(self, progress: Progress) -> None:
        for place, (number, attempt) in enumerate(self._running.items()):
            each, spare = divmod(self._cores, len(self._running))
            state = {"paused": progress.paused, "stopping": progress.stopping, "cores": max(each + (place < spare), 1)}
            if state != attempt.told and attempt.seat and attempt.seat.worker:
                attempt.seat.worker.send("control", number, state)
                attempt.told = state

    def _bury(self, worker: WorkerProcess, waiting: deque[Attempt]) -> Iterator[tuple[int, Failure]]:
        seat = next((seat for seat in self._seats if seat.worker is worker), None)
        if seat is None:
            return
        printed, seat.worker = worker.end(), None
        for number in [number for number, attempt in self._running.items() if attempt.seat is seat]:
            attempt = self._running.pop(number)
            attempt.crashes += 1
            if attempt.crashes < ATTEMPTS:
                waiting.appendleft(attempt)
                continue
            last_words = printed.strip().rpartition("\n")[2] or f"exit status {worker.process.returncode}"
            reason = (
                f"Its worker crashed {ATTEMPTS} times ({last_words}). "
                "If memory ran out, close other programs or use a smaller network or batch."
            )
            yield attempt.index, Failure("crashed", reason, printed)

    def _abandon(self) -> None:
        for attempt in self._running.values():
            if attempt.seat and attempt.seat.worker:
                attempt.seat.worker.end()
                attempt.seat.worker = None
        self._running.clear()
