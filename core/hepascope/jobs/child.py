"""The program of a local worker: tasks come in on standard input, and events and results go out on standard output."""

import contextlib
import ctypes
import os
import pickle
import platform
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any, BinaryIO

from hepascope.jobs.stored import StoredArray
from hepascope.jobs.tasks import Call, Context, Failure, Task, perform

MOST_TASKS_AT_ONCE = 16


def keep_freed_memory() -> None:
    """Stop glibc from handing large blocks back after every step, only to fault them in again on the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)
        mallopt(arena_max, 1)  # other arenas map whatever exceeds 64 MB


def release_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class Child:
    def __init__(self, outbox: BinaryIO) -> None:
        self._outbox = outbox
        self._sending = threading.Lock()
        self._contexts: dict[int, Context] = {}
        self._threads = ThreadPoolExecutor(MOST_TASKS_AT_ONCE)
        self.scratch: str | None = None

    def on_scratch(self, folder: str) -> None:
        self.scratch = folder

    def on_task(self, number: int, task: Task, stored: dict[str, StoredArray], folder: str) -> None:
        os.chdir(folder)  # a spare worker may have been started elsewhere
        self._contexts[number] = Context(send=lambda kind, data: self._send("event", number, kind, data))
        self._threads.submit(self._perform, number, task, stored)

    def on_control(self, number: int, state: dict[str, Any]) -> None:
        if context := self._contexts.get(number):
            context.control(**state)

    def on_load(self, modules: list[str]) -> None:
        for name in modules:
            import_module(name)

    def on_rest(self) -> None:
        self.scratch = None
        release_freed_memory()

    def _perform(self, number: int, task: Task, stored: dict[str, StoredArray]) -> None:
        context = self._contexts[number]
        try:
            context.arrays = {name: array.open() for name, array in stored.items()}
            result = perform(task, context)
            context.arrays = {}  # Windows cannot delete a file that is still mapped
            self._send("result", number, result)
        except BaseException as error:
            self._send("result", number, Failure("error", f"A worker could not finish its task: {error!r}"))
        del self._contexts[number]
        if not isinstance(task, Call):  # calls come in long runs, and each would fault the same memory in again
            release_freed_memory()

    def _send(self, *message: Any) -> None:
        content = pickle.dumps(message, protocol=5)
        with self._sending, contextlib.suppress(OSError):
            self._outbox.write(content)
            self._outbox.flush()


def main() -> None:
    keep_freed_memory()
    # The pipes move to descriptors of their own, so that a library that prints or reads cannot disturb them.
    inbox, child = os.fdopen(os.dup(0), "rb"), Child(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        while True:
            kind, *arguments = pickle.load(inbox)
            getattr(child, f"on_{kind}")(*arguments)
    except (EOFError, pickle.UnpicklingError):
        # The pipe closes however the parent ends, and then nobody else is left to remove the shared arrays.
        if child.scratch:
            shutil.rmtree(child.scratch, ignore_errors=True)
    except Exception as error:
        print(repr(error), file=sys.stderr, flush=True)
    finally:
        os._exit(0)
