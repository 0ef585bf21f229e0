import subprocess
import sys
import time

import pandas as pd

from executors.test_cluster import cluster  # noqa: F401 (a fixture)
from hepascope.jobs.local import LocalExecutor
from hepascope.jobs.progress import Progress
from hepascope.jobs.tasks import Failure
from hepascope.project.project import Project
from hepascope.runs.model_file import load_model
from hepascope.runs.record import list_runs
from hepascope.runs.running import resume_run, start_run

SEARCH = ("bmode", "trials=5", "search.batch=2", "epochs=4", "validation_folds=2", "samples_per_epoch=64")


def stopping_after(events):
    def count(kind, _):
        nonlocal events
        events -= kind == "epoch"
        if not events:
            progress.stop()

    progress = Progress(on_event=count)
    return progress


def test_stop_keeps_the_weights_and_resume_ends_as_an_unbroken_run(patches, brief):
    protocol = brief("bmode-quick", "epochs=15", "samples_per_epoch=64")
    stopped = start_run(patches, protocol, progress=stopping_after(3))
    assert stopped.status == "stopped"
    assert stopped.verdict.sentence.startswith("With training stopped early")
    assert load_model(stopped.model_path).networks
    assert max(len(curve.train_loss) for curve in stopped.curves) < 15
    assert set(stopped.predictions["fold"]) == {curve.fold for curve in stopped.curves}
    whole = start_run(patches, protocol)
    patches.scans.set_excluded([patches.scans.all()[0].id], "No consent.")
    resumed = resume_run(patches)
    assert "without later edits and exclusions" in resumed.record.notes[-1]
    assert (resumed.id, resumed.status) == (stopped.id, "finished")
    pd.testing.assert_frame_equal(resumed.predictions, whole.predictions, check_exact=True)


def test_a_search_gives_one_result_however_it_is_stopped_or_shared_out(patches, brief, monkeypatch):
    protocol = brief(*SEARCH, "scheme=test-set")
    whole = start_run(patches, protocol)
    assert {trial.state for trial in whole.trials} >= {"complete", "pruned"}
    monkeypatch.setenv("HEPASCOPE_WORKERS", "1")
    run = start_run(patches, protocol, progress=stopping_after(3))
    assert (run.status, run.verdict, run.record.times_scored) == ("stopped", None, 0)
    assert run.model_path
    for events in (3, 4):
        assert resume_run(patches, progress=stopping_after(events)).status == "stopped"
    run = resume_run(patches)
    assert run.trials == whole.trials
    pd.testing.assert_frame_equal(run.predictions, whole.predictions, check_exact=True)


def test_a_killed_search_reopens_as_interrupted_and_resumes(patches, brief, cli, tmp_path):
    protocol = brief(*SEARCH)
    whole = start_run(patches, protocol)
    assert sum(trial.winner for trial in whole.trials) == 3
    protocol.save(tmp_path / "search.toml")
    patches.close()
    arguments = ["run", str(patches.folder), str(tmp_path / "search.toml")]
    command = [sys.executable, "-c", "from hepascope.cli.main import main; main()", *arguments]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None and len(list(patches.folder.glob("runs/0002/work/*.json"))) < 7:
            time.sleep(0.01)
        child.kill()
    with Project(patches.folder, read_only=True) as project:
        assert list_runs(project)[0].status == "interrupted"
    result = cli(*arguments, "--resume", "--json").json
    assert result["run"] == 2
    assert pd.read_csv(result["predictions"]).equals(pd.read_csv(whole.predictions_path))


def test_a_failed_trial_is_recorded_and_the_search_goes_on(patches, brief, monkeypatch):
    real = LocalExecutor.run

    def second_trial_fails(self, tasks, *rest):
        for index, result in real(self, tasks, *rest):
            doomed = hasattr(tasks[index], "recipe") and tasks[index].architecture.name == "Trial 2"
            yield index, Failure("crashed", "The worker died.") if doomed else result

    monkeypatch.setattr(LocalExecutor, "run", second_trial_fails)
    run = start_run(patches, brief(*SEARCH, "scheme=test-set"))
    assert run.status == "finished"
    assert [(trial.number, trial.reason) for trial in run.trials if trial.state == "failed"] == [
        (2, "The worker died.")
    ]


def test_a_search_on_a_cluster_equals_the_local_one(patches, brief, cluster):  # noqa: F811
    cluster.add_workers(1)
    protocol = brief(*SEARCH, "scheme=test-set")
    here, there = (
        start_run(patches, protocol),
        start_run(patches, protocol, None, cluster.address, tls_folder=cluster.keys),
    )
    assert there.trials == here.trials
    pd.testing.assert_frame_equal(there.predictions, here.predictions, check_exact=True)
