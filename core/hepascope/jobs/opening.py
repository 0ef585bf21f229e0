"""Choosing where tasks run."""

from pathlib import Path

from hepascope.jobs import machine
from hepascope.jobs.executors import Executor
from hepascope.jobs.local import LocalExecutor
from hepascope.jobs.progress import Progress

USUAL_NETWORKS_A_MODEL = 5


def open_executor(
    scheduler: str | None = None, tls_folder: Path | None = None, job: Progress | None = None
) -> Executor:
    """This computer's workers, or those of the Dask scheduler at this address, which `job` may have to wait for."""
    if not scheduler:
        return LocalExecutor()
    from hepascope.jobs.cluster import ClusterExecutor

    return ClusterExecutor(scheduler, tls_folder, job)


def open_for_scoring() -> Executor:
    """This computer's workers, which import torch while the caller gets on. Once closed, they serve the next opened."""
    executor = LocalExecutor()
    executor.load(["hepascope.learning.applying"], 1 if machine.may_have_gpu() else USUAL_NETWORKS_A_MODEL)
    return executor
