"""The regular word between a client and the workers: pause and stop go out, and the tasks' events come back."""

import secrets
import time
from concurrent.futures import Future
from typing import Any

from hepascope.jobs import remote
from hepascope.jobs.progress import Progress
from hepascope.jobs.roster import PATIENCE_SECONDS, Roster

EXCHANGE_SECONDS = 0.25
# Each call costs the scheduler a new connection, so a large cluster is asked less often.
MOST_CALLS_A_SECOND = 40


class Link:
    """For one list of tasks. It is `hopeless` once the user has stopped and the rest wait for absent workers."""

    def __init__(self, roster: Roster, progress: Progress, job: Progress) -> None:
        self.run, self.hopeless = secrets.token_hex(8), False
        self._roster, self._progress, self._job = roster, progress, job
        self._due = time.monotonic() + EXCHANGE_SECONDS
        self._give_up_at: float | None = None
        self._asked: list[Future[Any]] = []

    def exchange(self) -> list[remote.Event]:
        """The events that have come since the last time. It does nothing until it is due."""
        if (now := time.monotonic()) < self._due:
            return []
        roster, progress, workers = self._roster, self._progress, self._roster.answering()
        self._asked += roster.ask(workers, remote.exchange, self.run, progress.paused, progress.stopping).values()
        self._due = time.monotonic() + max(EXCHANGE_SECONDS, len(workers) / MOST_CALLS_A_SECOND)
        if silent := roster.silent:
            self._job.wait_for(f"No answer from the worker at {min(silent)}")
        else:
            self._job.wait_for("" if workers else "Waiting for the cluster's workers")
        if progress.stopping or self._job.stopping:
            self._give_up_at = self._give_up_at or now + PATIENCE_SECONDS
            self.hopeless = not workers or (bool(silent) and now > self._give_up_at)
        come = [answer for answer in self._asked if answer.done()]
        self._asked = [answer for answer in self._asked if answer not in come]
        return [event for answer in come if isinstance(events := answer.result(), list) for event in events]
