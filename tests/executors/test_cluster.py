"""A real scheduler and worker processes, on loopback, with TLS."""

import os
import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from distributed import LocalCluster

from hepascope.errors import Stopped
from hepascope.jobs.cluster import ClusterExecutor
from hepascope.jobs.local import LocalExecutor
from hepascope.jobs.opening import open_executor
from hepascope.jobs.progress import Progress
from hepascope.jobs.roster import Roster
from hepascope.jobs.tasks import STOPPED, Call
from hepascope.jobs.tls import ClusterError, isolate_failures, make_certificates, secured_address, security
from learning.cohorts import arrays_of, task_for

WORKER = """
import asyncio, pathlib, sys, distributed
from hepascope.jobs.tls import security
address, keys, folder, *first_on_path = sys.argv[1:]
sys.path[:0] = first_on_path
async def serve():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "nthreads": 1, "local_directory": folder}
    async with distributed.Worker(address, security=security(pathlib.Path(keys)), protocol="tls", **options) as worker:
        await worker.finished()
asyncio.run(serve())
"""


@pytest.fixture
def cluster(tmp_path):
    make_certificates(tmp_path / "keys")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            LocalCluster(n_workers=0, security=security(tmp_path / "keys"), protocol="tls", **options)
        )

        @contextmanager
        def worker(*first_on_path):
            arguments = [scheduler.scheduler_address, tmp_path / "keys", tmp_path / "disk", *first_on_path]
            with subprocess.Popen([sys.executable, "-c", WORKER, *arguments], stderr=subprocess.DEVNULL) as process:
                try:
                    yield process
                finally:
                    process.kill()

        def add_workers(count, *first_on_path):
            known, deadline = set(scheduler.scheduler.workers), time.monotonic() + 120
            processes = [stack.enter_context(worker(*first_on_path)) for _ in range(count)]
            while len(set(scheduler.scheduler.workers) - known) < count:
                assert time.monotonic() < deadline
                time.sleep(0.05)
            return [psutil.Process(process.pid) for process in processes]

        @contextmanager
        def hung_scheduler():
            hung, freed = threading.Event(), threading.Event()
            scheduler.loop.add_callback(lambda: (hung.set(), freed.wait()))
            hung.wait()
            try:
                yield
            finally:
                freed.set()

        address = scheduler.scheduler_address.removeprefix("tls://")
        folders = {"keys": tmp_path / "keys", "disk": tmp_path / "disk"}
        yield SimpleNamespace(address=address, add_workers=add_workers, hung_scheduler=hung_scheduler, **folders)


def test_the_result_equals_the_local_one_and_data_travel_once(cluster):
    cluster.add_workers(1)
    tasks, found = [task_for(recipe={"epochs": 2}, seed=seed) for seed in range(2)], []
    for executor in (LocalExecutor(), open_executor(cluster.address, cluster.keys)):
        with executor:
            epochs = []
            executor.share("pictures", arrays_of("pictures"))
            first = executor.call(tasks[0])
            copies = {path: path.stat().st_mtime_ns for path in cluster.disk.rglob("values")}
            (second,) = executor.map(
                tasks[1:], on_event=lambda _, kind, data, to=epochs: kind == "epoch" and to.append(data["epoch"])
            )
            assert copies == {path: path.stat().st_mtime_ns for path in cluster.disk.rglob("values")}
            found.append((first.model, second.model, second.scores.predictions.tolist(), epochs))
    assert found[0] == found[1]
    assert len(copies) == 1 and not list(cluster.disk.rglob("values"))


def test_a_killed_worker_loses_nothing_and_a_newcomer_gets_the_data(cluster, tmp_path):
    cluster.add_workers(1)
    go_on = tmp_path / "go on"

    def replace_the_worker(_, kind, data):
        if not go_on.exists():
            psutil.Process(data["parent"]).kill()
            go_on.touch()
            cluster.add_workers(1)

    with open_executor(cluster.address, cluster.keys) as executor:
        executor.share("numbers", {"values": np.arange(5.0)})
        calls = [Call("chores:wait_for_file", str(go_on), "numbers")] * 3
        assert executor.map(calls, on_event=replace_the_worker) == [10, 10, 10]

        progress = Progress()
        results = executor.map([Call("chores:count_until_stopped")] * 3, progress, lambda *_: progress.stop())
        assert results.count(STOPPED) == 2 and any(isinstance(result, int) for result in results)


def test_work_waits_for_the_first_worker_and_says_so_meanwhile(cluster):
    texts, joining = [], threading.Thread(target=cluster.add_workers, args=[1])

    def on_status(status):
        texts.append(status.text)
        if "Waiting" in status.text and not joining.ident:
            joining.start()

    (job := Progress(on_status)).begin("Adding")
    with open_executor(cluster.address, cluster.keys, job) as executor:
        executor.share("numbers", {"values": np.arange(5.0)})
        assert executor.map([Call("chores:total", 2, "numbers")] * 4) == [20] * 4
    joining.join()
    assert texts == ["Adding", "Waiting for the cluster's workers", "Adding"]


def test_stopping_the_job_ends_any_wait_for_workers(cluster):
    job = Progress(lambda _: job.stop())
    with open_executor(cluster.address, cluster.keys, job) as executor, pytest.raises(Stopped):
        executor.call(Call("chores:process_id"))


def test_a_hung_worker_holds_up_neither_the_others_nor_a_stop(cluster, tmp_path):
    cluster.add_workers(2)
    go_on, workers, texts = tmp_path / "go on", [], []

    def hang_one(_, kind, data):
        workers.append(psutil.Process(data["parent"]))
        if len(workers) == 2:
            workers[0].suspend()

    def on_status(status):
        texts.append(status.text)
        if status.text:
            go_on.touch()

    job, results = Progress(on_status), []
    with open_executor(cluster.address, cluster.keys, job) as executor:
        executor.share("numbers", {"values": np.arange(5.0)})
        for _, result in executor.run([Call("chores:wait_for_file", str(go_on), "numbers")] * 2, job, hang_one):
            results.append(result)
            job.stop()
    assert results == [10]
    assert texts[0].startswith("No answer from the worker at tls://127.0.0.1")


def test_a_worker_that_hangs_while_data_travel_holds_up_no_other_and_catches_up(cluster, monkeypatch):
    hanging, pieces, broadcast = cluster.add_workers(2)[0], [], Roster.broadcast

    def hang_at_the_second_piece(*arguments):
        pieces.append(arguments[-1])
        if len(pieces) == 2:
            hanging.suspend()
        return broadcast(*arguments)

    monkeypatch.setattr(Roster, "broadcast", hang_at_the_second_piece)
    monkeypatch.setattr("hepascope.jobs.cluster.PIECE_BYTES", 16)
    values, results = np.arange(7.0), []
    with open_executor(cluster.address, cluster.keys) as executor:
        executor.share("numbers", {"values": values})
        for _, result in executor.run([Call("chores:total", 2, "numbers")] * 2):
            results.append(result)
            hanging.resume()
        assert [path.read_bytes() for path in cluster.disk.rglob("values")] == [values.tobytes()] * 2
    assert results == [42, 42]


def test_a_hung_scheduler_is_named_and_waited_for(cluster):
    cluster.add_workers(1)
    texts, hang = [], ExitStack()

    def on_status(status):
        texts.append(status.text)
        hang.close()

    with open_executor(cluster.address, cluster.keys, Progress(on_status)) as executor, hang:
        executor.share("numbers", {"values": np.arange(5.0)})
        hang.enter_context(cluster.hung_scheduler())
        assert executor.call(Call("chores:total", 2, "numbers")) == 20
    assert texts[0] == "No answer from the scheduler"


def test_another_version_is_explained(cluster, tmp_path):
    (tmp_path / "hepascope-0.0.1.dist-info").mkdir()
    (tmp_path / "hepascope-0.0.1.dist-info" / "METADATA").write_text("Name: hepascope\nVersion: 0.0.1\n")
    cluster.add_workers(1, tmp_path)
    with pytest.raises(ClusterError, match=r"has Hepascope 0\.0\.1, but this computer has"):
        open_executor(cluster.address, cluster.keys)


def test_missing_and_wrong_certificates_are_explained(cluster, cli, tmp_path):
    with pytest.raises(ClusterError, match="hepascope certificates"):
        open_executor(cluster.address)
    made = cli("certificates", "--json").json
    assert os.name == "nt" or os.stat(made["key"]).st_mode & 0o077 == 0  # noqa: PTH116
    assert cli("certificates").status == 1
    with pytest.raises(ClusterError, match="same certificates"):
        ClusterExecutor(cluster.address, timeout_s=1)


def test_addresses_mean_tls_unless_they_stay_on_this_computer():
    assert secured_address(" Head-Node ") == "tls://head-node:8786"
    assert secured_address("tcp://[::1]:9000") == "tcp://[::1]:9000"
    with pytest.raises(ClusterError, match="unencrypted"):
        secured_address("tcp://head-node:8786")
    for text in ("http://head-node", "head-node:port", "tls://"):
        with pytest.raises(ClusterError, match="not a scheduler's address"):
            secured_address(text)


def test_one_broken_connection_leaves_the_others_whole(tmp_path):
    make_certificates(tmp_path / "keys")
    keys = security(tmp_path / "keys")

    def connected():
        near, far = socket.socketpair()
        with ThreadPoolExecutor() as threads:
            accepted = threads.submit(keys.get_listen_args("worker")["ssl_context"].wrap_socket, near, server_side=True)
            far = keys.get_connection_args("client")["ssl_context"].wrap_socket(far)
        far.send(b"!")
        accepted.result().send(accepted.result().recv(1))
        far.recv(1)
        return accepted.result(), far

    isolate_failures()
    (broken, gone), (sound, peer) = connected(), connected()
    gone.close()
    with broken, suppress(OSError):
        broken.recv(1)
    sound.setblocking(False)
    with sound, peer, pytest.raises(ssl.SSLWantReadError):
        sound.recv(1)
