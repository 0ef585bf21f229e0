"""Starting worker processes, talking to them, and keeping idle ones for the next job."""

import atexit
import contextlib
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from hepascope.errors import HepascopeError

SPARE_SECONDS = 120
LOG_TAIL_BYTES = 4000
NICENESS = 10

# Loads this package alone by its path, since its neighbours in site-packages may be built for another Python.
BOOTSTRAP = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("hepascope", sys.argv[1])
sys.modules["hepascope"] = package = importlib.util.module_from_spec(spec)
spec.loader.exec_module(package)
from hepascope.jobs.child import main
main()
"""
SINGLE_THREADED = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
# A spare worker will do if it agrees on the variables that start like this.
WORKER_SETTINGS = ("HEPASCOPE_DEVICE", "HEPASCOPE_GPU", "HEPASCOPE_CUDA", "CUDA_", "HF_", "PYTHON", "ONEDNN_")


class WorkerProcess:
    """One child. Its messages arrive in `inbox` as (worker, message), and its end as (worker, None)."""

    gives_way = False  # the window sets this, so that it need not share a core evenly with a busy worker

    def __init__(self, python: str, environment: dict[str, str]) -> None:
        self.python, self.environment = python, environment
        self.inbox: queue.SimpleQueue[tuple[WorkerProcess, Any]] = queue.SimpleQueue()
        self.ended = False
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        # In a group of its own, the child does not hear Ctrl+C, which is for the parent to act on.
        apart: dict[str, Any] = {"process_group": 0}
        if sys.platform == "win32":
            priority = subprocess.BELOW_NORMAL_PRIORITY_CLASS if self.gives_way else 0
            apart = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP | priority}
        command = [python, "-P", "-c", BOOTSTRAP, str(Path(__file__).parents[1] / "__init__.py")]
        try:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, env=environment, **apart
            )
        except OSError as error:
            self._log.close()
            raise HepascopeError(
                f"Cannot start a worker with {python}: {error.strerror}. "
                "Set HEPASCOPE_WORKER_PYTHON to a Python that has torch, or unset it."
            ) from error
        if self.gives_way and sys.platform != "win32":
            with contextlib.suppress(OSError):  # it has ended, or is nicer already
                os.setpriority(os.PRIO_PROCESS, self.process.pid, NICENESS)
        self._reader = threading.Thread(target=self._read, name="hepascope-worker-reader", daemon=True)
        self._reader.start()

    def send(self, *message: Any) -> None:
        """A dead child's pipe refuses the message, and the reader reports its end."""
        assert self.process.stdin
        content = pickle.dumps(message, protocol=5)
        with contextlib.suppress(OSError):
            self.process.stdin.write(content)
            self.process.stdin.flush()

    def end(self) -> str:
        """Kill the child, and give the end of what it printed."""
        self.process.kill()
        self.process.wait()
        self._reader.join()
        for pipe in (self.process.stdin, self.process.stdout):
            with contextlib.suppress(OSError):
                assert pipe
                pipe.close()
        with self._log as log:
            log.seek(max(log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES, 0))
            return log.read().decode(errors="replace")

    def _read(self) -> None:
        assert self.process.stdout
        with contextlib.suppress(Exception):
            while True:
                message = pickle.load(self.process.stdout)
                self.inbox.put((self, message))
        self.ended = True
        self.inbox.put((self, None))


_spares: dict[WorkerProcess, threading.Timer] = {}
_spares_lock = threading.Lock()


def hire(python: str, variables: dict[str, str]) -> WorkerProcess:
    """An idle worker that has already paid for importing torch, or else a new one."""
    environment = HUGE_PAGES | dict(os.environ) | SINGLE_THREADED | variables
    with _spares_lock:
        for worker in reversed(_spares):  # the latest is likeliest to have what is needed loaded
            if (worker.python, _settings(worker.environment)) == (python, _settings(environment)) and not worker.ended:
                _spares.pop(worker).cancel()
                return worker
    return WorkerProcess(python, environment)


def _settings(environment: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name.startswith(WORKER_SETTINGS)}


def park(worker: WorkerProcess) -> None:
    """Keep an idle worker for a while, in case another job follows."""
    worker.send("rest")
    timer = threading.Timer(SPARE_SECONDS, _retire, [worker])
    timer.name, timer.daemon = "hepascope-worker-timer", True
    with _spares_lock:
        _spares[worker] = timer
    timer.start()


@atexit.register
def retire_spares() -> None:
    """End the idle workers now."""
    for worker in list(_spares):
        _retire(worker)


def _retire(worker: WorkerProcess) -> None:
    with _spares_lock:
        timer = _spares.pop(worker, None)
    if timer:
        timer.cancel()
        worker.end()
