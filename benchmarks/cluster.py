"""What a Dask cluster adds to each task, and how fast data reach it, on loopback with TLS."""

import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from distributed import LocalCluster

from hepascope.jobs.cluster import ClusterExecutor
from hepascope.jobs.executors import Executor
from hepascope.jobs.local import LocalExecutor
from hepascope.jobs.tasks import Call
from hepascope.jobs.tls import make_certificates, security
from hepascope.learning.datasets import pack
from hepascope.learning.presets import small_cnn
from hepascope.learning.recipes import Objective, Recipe
from hepascope.learning.tasks import FitResult, FitTask

TASKS = 100
PICTURES = 1000
CROWD = 8
IDLE = Call("operator:is_")


def timed(executor: Executor, name: str) -> None:
    """The fits take one step each. Their own time is taken off, which leaves the executor's."""
    task = FitTask(small_cnn((16, 16)), Objective(), Recipe(1, 2), "small", np.arange(PICTURES) % 2, np.arange(2))
    with executor:
        executor.share("small", pack(np.ones((2, 16, 16)), (16, 16)))
        executor.call(task)
        started, own_started = time.perf_counter(), time.process_time()
        results: list[FitResult] = executor.map([task] * TASKS)
        overhead = time.perf_counter() - started - sum(result.seconds for result in results)
        own = time.process_time() - own_started
        print(f"{name}: {1e3 * overhead / TASKS:.1f} ms a task, {1e3 * own / TASKS:.1f} ms CPU")


def transfer(executor: Executor, name: str) -> None:
    arrays = pack(np.random.default_rng(0).random((PICTURES, 156, 343), np.float32), (16, 16))
    sizes, done = [psutil.Process().memory_info().rss], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(psutil.Process().memory_info().rss)

    with executor:
        executor.call(IDLE)
        threading.Thread(target=watch).start()
        started = time.perf_counter()
        executor.share("large", arrays)
        executor.call(replace(IDLE, data="large"))
        rate = arrays["values"].nbytes / 1e6 / (time.perf_counter() - started)
        done.set()
    print(f"{name}: data {rate:,.0f} MB/s to each worker, with {(max(sizes) - sizes[0]) / 1e6:,.0f} MB more memory")


def main() -> None:
    timed(LocalExecutor(1), "Local")
    transfer(LocalExecutor(1), "Local")
    with tempfile.TemporaryDirectory() as name:
        make_certificates(folder := Path(name))
        loopback = {
            "host": "127.0.0.1",
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
        }
        with LocalCluster(
            n_workers=1, threads_per_worker=1, protocol="tls", security=security(folder), **loopback
        ) as cluster:
            timed(ClusterExecutor(cluster.scheduler_address, folder), "Dask, with its scheduler in this process")
            for workers in (1, CROWD):
                cluster.scale(workers)
                cluster.wait_for_workers(workers)
                transfer(ClusterExecutor(cluster.scheduler_address, folder), f"Dask, {workers} at once")


if __name__ == "__main__":
    main()
