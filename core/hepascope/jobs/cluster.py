"""Running tasks on a Dask cluster, whose workers need no shared disk."""

import concurrent.futures
import contextlib
import importlib.metadata
import queue
import secrets
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, Future, KilledWorker, Security
from distributed.versions import get_versions

from hepascope.jobs import remote
from hepascope.jobs.executors import Executor, OnEvent
from hepascope.jobs.link import EXCHANGE_SECONDS, Link
from hepascope.jobs.progress import Progress
from hepascope.jobs.remote import Missing, Parcel
from hepascope.jobs.roster import Roster, arrived
from hepascope.jobs.tasks import Arrays, Failure, Task
from hepascope.jobs.tls import ClusterError, isolate_failures, secured_address, security

CONNECT_SECONDS = 10
PIECE_BYTES = 8 * 2**20

type Fetched = concurrent.futures.Future[tuple[Any, list[remote.Event]]]


class ClusterExecutor(Executor):
    """Each thread of each Dask worker is a slot. A worker gets each data set once, onto its own disk.

    `job` shows when workers are waited for. Stopping it ends that wait, also for tasks that run without it.
    """

    def __init__(
        self,
        scheduler: str,
        tls_folder: Path | None = None,
        job: Progress | None = None,
        timeout_s: float = CONNECT_SECONDS,
    ) -> None:
        isolate_failures()
        self._job = job or Progress()
        self._address = address = secured_address(scheduler)
        keys = security(tls_folder) if address.startswith("tls") else Security(require_encryption=False)
        self._shared: dict[str, tuple[Parcel, Arrays]] = {}
        self._sent: list[Parcel] = []
        try:
            with warnings.catch_warnings(action="ignore"):  # of versions, which are explained below
                self._client = Client(address, security=keys, timeout=timeout_s, set_as_default=False)
        except (OSError, RuntimeError) as error:
            raise ClusterError(
                f"Cannot connect to the scheduler at {address}. "
                "Check that it is running, that the address is right, and that it has the same certificates."
            ) from error
        self._roster = Roster(self._client, self._job)
        try:
            with self._connected():
                self._check_versions()
                self._client.run_on_scheduler(isolate_failures)
        except ClusterError:
            self._client.close()
            raise

    @property
    def slots(self) -> int:
        with self._connected():
            return max(sum(self._roster.threads().values()), 1)

    def share(self, key: str, arrays: Arrays) -> None:
        layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
        self._shared[key] = Parcel(secrets.token_hex(8), layout), arrays

    def run(
        self, tasks: Sequence[Task], progress: Progress | None = None, on_event: OnEvent | None = None
    ) -> Iterator[tuple[int, Any]]:
        progress, roster = progress or Progress(), self._roster
        link = Link(roster, progress, self._job)
        futures: dict[int, tuple[Future, Fetched]] = {}
        finished: queue.SimpleQueue[int] = queue.SimpleQueue()

        def submit(index: int) -> None:
            key = getattr(tasks[index], "data", None)
            parcel = self._shared[key][0] if key else None
            future = self._client.submit(
                remote.perform_remotely,
                link.run,
                index,
                tasks[index],
                parcel,
                key=f"hepascope-{secrets.token_hex(8)}",
                priority=-index,
            )
            fetched = roster.start(self._client.gather(future, asynchronous=True))
            futures[index] = future, fetched
            fetched.add_done_callback(lambda _: finished.put(index))

        def tell(events: list[remote.Event]) -> None:
            for event in events:
                if on_event:
                    on_event(*event)

        if progress.stopping:
            return
        try:
            with self._connected():
                for key in {getattr(task, "data", None) for task in tasks}:
                    if key and self._shared[key][0] not in self._sent:
                        self._send(key, progress)
                for index in range(len(tasks)):
                    submit(index)
            while futures and not (link.hopeless and finished.empty()):
                with self._connected():
                    events = link.exchange()
                tell([event for event in events if event[0] in futures])  # a late one may be of a task that has ended
                try:
                    index = finished.get(timeout=EXCHANGE_SECONDS)
                except queue.Empty:
                    continue
                _, fetched = futures.pop(index)
                with self._connected():
                    result, events = _outcome(fetched)
                    if isinstance(result, Missing):
                        self._send(tasks[index].data, progress)  # type: ignore[attr-defined]
                        if not progress.stopping:
                            submit(index)
                        continue
                tell(events)
                yield index, result
        finally:
            self._job.wait_for("")
            with contextlib.suppress(Exception):  # the scheduler may be what failed
                if futures:
                    self._client.cancel([future for future, _ in futures.values()])
                roster.ask(roster.threads(), remote.hang_up, link.run)

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._roster.ask(self._roster.threads(), remote.forget, self._sent)
        self._client.close()

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            if self._client.status != "running":
                raise ConnectionError
            yield
        except (OSError, CancelledError) as error:
            raise ClusterError(
                f"The connection to the scheduler at {self._address} was lost. Start it again and resume the run."
            ) from error

    def _send(self, key: str, progress: Progress) -> None:
        """Stream a data set, piece by piece, to the workers that lack it."""
        parcel, arrays = self._shared[key]
        if parcel not in self._sent:
            self._sent.append(parcel)
        held = arrived(self._roster.ask(self._roster.answering(), remote.holds, parcel))
        if not (lacking := [worker for worker, answer in held.items() if answer is not True]):
            return
        checked = self._check_versions()
        lacking = [worker for worker in lacking if worker in checked]
        for name, array in arrays.items():
            content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            for start in range(0, len(content), PIECE_BYTES):
                if progress.stopping or not lacking:
                    return
                piece = content[start : start + PIECE_BYTES].tobytes()
                answers = self._roster.broadcast(lacking, remote.receive, parcel, name, start, piece)
                for worker, answer in answers.items():
                    if isinstance(answer, OSError) and answer.errno and not isinstance(answer, ConnectionError):
                        raise ClusterError(
                            f"The worker at {worker} cannot store the scans: {answer.strerror}. "
                            "Start it with a --local-directory that has room."
                        )
                lacking = [worker for worker, answer in answers.items() if answer is None]

    def _check_versions(self) -> set[str]:
        """Refuse another release. Gives the workers that were checked."""
        roster, packages = self._roster, ["hepascope"]
        found = arrived(roster.ask(roster.answering(), get_versions, packages))
        found = {worker: report for worker, report in found.items() if isinstance(report, dict)}
        here = _versions(get_versions(packages))
        others = {"The scheduler": self._client.sync(self._client.scheduler.versions, packages=packages)}
        others |= {f"The worker at {address}": report for address, report in found.items()}
        for who, theirs in others.items():
            for name, version in _versions(theirs).items():
                if version != here[name]:
                    has = f"{name} {version}" if version else f"no {name}"
                    raise ClusterError(
                        f"{who} has {has}, but this computer has {name} {here[name]}. Install the same release on both."
                    )
        answers = arrived(roster.ask(found, importlib.metadata.version, "torch"))
        if len(torches := {version.partition("+")[0] for version in answers.values() if isinstance(version, str)}) > 1:
            raise ClusterError(
                f"The workers have torch {' and '.join(sorted(torches))}, so a result would depend on which of them "
                "ran it. Install one release on all."
            )
        return set(answers)


def _versions(report: dict[str, Any]) -> dict[str, str | None]:
    packages = report["packages"]
    python = ".".join(packages["python"].split(".")[:2])
    return {"Python": python, "Hepascope": packages.get("hepascope"), "Dask": packages["distributed"]}


def _outcome(fetched: Fetched) -> tuple[Any, list[remote.Event]]:
    try:
        return fetched.result()
    except KilledWorker:
        reason = "Every worker that took it died. If memory ran out, give the workers more or use a smaller network."
        return Failure("crashed", reason), []
    except (OSError, CancelledError):
        raise
    except Exception as error:
        return Failure("error", f"A cluster worker failed with {type(error).__name__}: {error}"), []
