"""Talking to a cluster's workers one by one, so that a worker that hangs holds up no other."""

import asyncio
import math
import os
import time
from collections.abc import Callable, Collection, Coroutine
from concurrent.futures import Future, wait
from typing import Any

from distributed import Client

from hepascope.jobs.progress import Progress

PATIENCE_SECONDS = 5
GLANCE_SECONDS = 0.25


class Roster:
    """A worker is silent from when it is late with an answer until it gives it, or the scheduler drops it."""

    def __init__(self, client: Client, job: Progress) -> None:
        self._client, self._job = client, job
        self._late: dict[str, Future[Any]] = {}

    @property
    def silent(self) -> set[str]:
        return {worker for worker, answer in self._late.items() if not answer.done()}

    def threads(self) -> dict[str, int]:
        """Of each worker that the scheduler knows. A scheduler that hangs is waited for until the job is stopped."""
        answer = self.start(self._client.nthreads(asynchronous=True))
        if not self._wait([answer], PATIENCE_SECONDS) and not self._job.stopping:
            self._job.wait_for("No answer from the scheduler")
            self._wait([answer], math.inf)
            self._job.wait_for("")
        return dict(answer.result(0))

    def answering(self) -> list[str]:
        return sorted(self.threads().keys() - self.silent)

    def start(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        return asyncio.run_coroutine_threadsafe(work, self._client.loop.asyncio_loop)  # type: ignore[union-attr]

    def ask(self, workers: Collection[str], function: Callable[..., Any], *arguments: Any) -> dict[str, Future[Any]]:
        """Call a function on each worker, and wait a while for the answers.

        An answer is the function's result, or the exception that it or the worker's connection raised.
        """

        async def one(worker: str) -> Any:
            return (await self._call([worker], function, *arguments))[worker]

        answers, silent = {worker: self.start(one(worker)) for worker in workers}, self.silent
        self._wait([answer for worker, answer in answers.items() if worker not in silent], PATIENCE_SECONDS)
        self._late = {worker: self._late[worker] for worker in silent}
        self._late |= {worker: answer for worker, answer in answers.items() if not answer.done()}
        return answers

    def broadcast(self, workers: list[str], function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """Send large arguments once, for the scheduler to pass on. Gives the answers of the workers that do not hang.

        A slow network is waited for. If a worker hangs the others are called again, so the function must bear that.
        """
        while workers and not self._job.stopping:
            answers, called = self.start(self._call(workers, function, *arguments)), workers
            while workers == called and not self._job.stopping:
                if self._wait([answers], PATIENCE_SECONDS):
                    return answers.result()
                workers = list(arrived(self.ask(workers, os.getpid)))
        return {}

    async def _call(self, workers: list[str], function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        options = {"workers": workers, "on_error": "return", "asynchronous": True}
        return dict(await self._client.run(function, *arguments, **options))  # type: ignore[arg-type]

    def _wait(self, answers: list[Future[Any]], seconds: float) -> bool:
        """Whether all came in time. Once the job is stopped, no wait lasts longer than the usual."""
        started = time.monotonic()
        while wait(answers, GLANCE_SECONDS).not_done:
            if time.monotonic() - started > (PATIENCE_SECONDS if self._job.stopping else seconds):
                return False
        return True


def arrived(answers: dict[str, Future[Any]]) -> dict[str, Any]:
    return {worker: answer.result() for worker, answer in answers.items() if answer.done()}
