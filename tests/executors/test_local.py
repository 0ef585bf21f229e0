import os
import subprocess
import sys
import threading
import time
import venv

import numpy as np
import psutil
import pytest

from hepascope.errors import HepascopeError
from hepascope.jobs import local, machine
from hepascope.jobs.local import LocalExecutor
from hepascope.jobs.progress import Progress
from hepascope.jobs.tasks import STOPPED, Call, TaskError
from learning.cohorts import arrays_of, task_for


@pytest.fixture
def executor():
    with LocalExecutor(2, gpus=False) as executor:
        executor.share("numbers", {"values": np.arange(5.0)})
        yield executor


def test_results_and_events_come_back_in_order(executor):
    events = []
    calls = [Call("chores:total", factor, "numbers") for factor in range(5)]
    assert executor.map(calls, on_event=lambda *event: events.append(event)) == [0, 10, 20, 30, 40]
    assert [data["step"] for index, _, data in events if index == 3] == [0, 1, 2]
    assert not any(child.net_connections() for child in psutil.Process().children())


def test_failures_are_values_and_the_rest_go_on(executor, tmp_path):
    calls = [
        Call("chores:refuse"),
        Call("chores:fail"),
        Call("chores:crash"),
        Call("chores:crash", str(tmp_path / "once")),
    ]
    refused, failed, crashed, recovered = executor.map(calls)
    assert (refused.kind, refused.reason) == ("refused", "No. Try something else.")
    assert failed.kind == "error" and "ZeroDivisionError" in failed.details
    assert crashed.kind == "crashed" and "exit status 3" in crashed.reason
    assert recovered == "recovered"
    with pytest.raises(TaskError, match="lacks no_such_library"):
        executor.call(Call("no_such_library:work"))


def test_workers_are_reused_by_the_next_job():
    with LocalExecutor(1, gpus=False) as first:
        before = first.call(Call("chores:process_id"))
    with LocalExecutor(1, gpus=False) as second:
        assert second.call(Call("chores:process_id")) == before


def test_workers_that_start_ahead_do_the_next_job(tmp_path, monkeypatch):
    (tmp_path / "early.py").touch()
    (tmp_path / "asking.py").write_text("import sys\ndef has_early(context, call): return 'early' in sys.modules")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with LocalExecutor(1, gpus=False) as first:
        first.load(["early"])
    with LocalExecutor(1, gpus=False) as second:
        assert second.call(Call("asking:has_early"))


def test_pause_holds_a_task_and_stop_keeps_what_it_has(executor):
    progress, heard = Progress(), []

    def on_event(index, _, data):
        heard.append(time.monotonic())
        if len(heard) == 1:
            progress.pause()
            threading.Timer(1.5, progress.resume).start()
        elif heard[-1] - heard[0] > 1.5:
            progress.stop()

    first, _, never_started = executor.map([Call("chores:count_until_stopped")] * 3, progress, on_event)
    assert first >= 0 and never_started == STOPPED
    assert np.diff(heard).max() > 0.5


def test_tasks_too_large_for_memory_take_turns(executor, monkeypatch):
    at_once, start = [], LocalExecutor._start

    def counted(self, attempt, seat):
        at_once.append(len(self._running) + 1)
        start(self, attempt, seat)

    monkeypatch.setattr(LocalExecutor, "_start", counted)
    monkeypatch.setattr(Call, "memory_bytes", 2**60, raising=False)
    executor.map([Call("chores:process_id")] * 3)
    assert at_once == [1, 1, 1]


def test_each_gpu_gets_one_worker_with_several_tasks(monkeypatch):
    monkeypatch.setattr(machine, "may_have_gpu", lambda: True)
    monkeypatch.setattr(local, "FIND_GPUS", "chores:two_gpus")
    with LocalExecutor() as executor:
        assert executor.slots == 2 * local.TASKS_PER_CUDA_GPU
        assert len(set(executor.map([Call("chores:process_id")] * 12))) == 2


def test_workers_die_with_their_parent_and_remove_its_arrays(tmp_path):
    script = """
import sys, numpy
from hepascope.jobs.local import LocalExecutor
from hepascope.jobs.tasks import Call
executor = LocalExecutor(1, gpus=False)
executor.share("numbers", {"values": numpy.ones(3)})
assert "torch" not in sys.modules
executor.map([Call("chores:count_until_stopped")], on_event=lambda _, kind, data: print(data["process"], flush=True))
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, env=environment) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + 20
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if worker.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(worker.pid)
            time.sleep(0.05)
    assert not list(tmp_path.glob("hepascope-*"))


def test_arrays_are_removed_after_a_kill_that_comes_before_any_task(tmp_path):
    script = """
import numpy
from hepascope.jobs.local import LocalExecutor
LocalExecutor(1, gpus=False).share("numbers", {"values": numpy.ones(3)})
print("shared", flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
    ) as parent:
        assert parent.stdout.readline()
        (folder,) = tmp_path.glob("hepascope-*")
        parent.kill()
    deadline = time.monotonic() + 20
    while folder.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not folder.exists()


def test_an_unusable_environment_is_explained(tmp_path):
    with pytest.raises(HepascopeError, match="Cannot start a worker"), LocalExecutor(1, tmp_path / "none") as executor:
        executor.call(Call("chores:process_id"))
    venv.create(tmp_path, symlinks=os.name != "nt")
    python = tmp_path / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    with pytest.raises(TaskError, match="No module named 'numpy'"), LocalExecutor(1, python) as executor:
        executor.call(Call("chores:process_id"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a sparse file")
def test_a_data_set_larger_than_memory_trains(tmp_path):
    side = 2**14
    count = max(2 * psutil.virtual_memory().total // (4 * side**2), 60)
    values = np.memmap(tmp_path / "samples", np.float32, "w+", shape=count * side**2)
    task = task_for(recipe={"epochs": 1, "samples_per_epoch": 16, "validation_windows": 1, "score_windows": 1})
    try:
        with LocalExecutor(1) as executor:
            executor.share("pictures", {"values": values, "shapes": np.full((count, 2), side)})
            assert executor.call(task).scores.predictions.shape == (25, 1)
    finally:
        (tmp_path / "samples").unlink()


def test_a_fit_is_the_same_in_any_number_of_workers():
    tasks = [task_for(recipe={"epochs": 1, "precision": "auto"}, seed=seed) for seed in range(3)]
    models = []
    for workers in (1, 2):
        with LocalExecutor(workers) as executor:
            executor.share("pictures", arrays_of("pictures"))
            models.append([result.model for result in executor.map(tasks)])
    assert models[0] == models[1]
    assert len(set(models[0])) == 3


def test_bench_times_the_training_loop(cli, monkeypatch):
    monkeypatch.setenv("HEPASCOPE_WORKERS", "1")
    found = cli("bench", "rf", "--seconds", "0.1", "--json").json
    assert found["samples_per_second"] > 0
    assert (found["device"], found["fits_at_once"]) == ("CPU, float32", 1)
