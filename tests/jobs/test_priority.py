import sys

import psutil
import pytest

from hepascope.jobs.processes import NICENESS, WorkerProcess


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has classes of priority")
@pytest.mark.parametrize("gives_way", [False, True])
def test_workers_give_way_only_when_the_window_asks(monkeypatch, gives_way):
    monkeypatch.setattr(WorkerProcess, "gives_way", gives_way)
    own, worker = psutil.Process().nice(), WorkerProcess(sys.executable, {})
    try:
        assert psutil.Process(worker.process.pid).nice() == (max(own, NICENESS) if gives_way else own)
    finally:
        worker.end()
