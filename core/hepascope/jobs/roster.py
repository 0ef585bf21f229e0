"""Talking to a cluster's workers one by one, so that a worker that hangs holds up no other."""

import asyncio
import time
from collections.abc import Callable, Collection, Coroutine
from concurrent.futures import Future, wait
from typing import Any

from distributed import Client

PATIENCE_SECONDS = 5
GLANCE_SECONDS = 0.25


class Roster:
    """A worker is silent from when it is late with an answer until it gives it, or the scheduler drops it."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._late: dict[str, Future[Any]] = {}

    @property
    def silent(self) -> set[str]:
        return {worker for worker, answer in self._late.items() if not answer.done()}

    def answering(self) -> list[str]:
        return sorted(self._client.nthreads().keys() - self.silent)

    def start(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        return asyncio.run_coroutine_threadsafe(work, self._client.loop.asyncio_loop)  # type: ignore[union-attr]

    def ask(
        self,
        workers: Collection[str],
        function: Callable[..., Any],
        *arguments: Any,
        until: Callable[[], bool] | None = None,
    ) -> dict[str, Future[Any]]:
        """Call a function on each worker. Wait a few seconds for the answers, or else `until` that is true.

        An answer is the function's result, or the exception that it or the worker's connection raised.
        """

        async def one(worker: str) -> Any:
            options = {"workers": [worker], "on_error": "return", "asynchronous": True}
            return (await self._client.run(function, *arguments, **options))[worker]  # type: ignore[arg-type]

        answers, silent = {worker: self.start(one(worker)) for worker in workers}, self.silent
        awaited = [answer for worker, answer in answers.items() if worker not in silent]
        deadline = time.monotonic() + PATIENCE_SECONDS
        while wait(awaited, GLANCE_SECONDS).not_done and not (until() if until else time.monotonic() > deadline):
            pass
        self._late = {worker: self._late[worker] for worker in silent}
        self._late |= {worker: answer for worker, answer in answers.items() if not answer.done()}
        return answers


def arrived(answers: dict[str, Future[Any]]) -> dict[str, Any]:
    return {worker: answer.result() for worker, answer in answers.items() if answer.done()}
