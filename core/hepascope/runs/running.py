"""Starting, estimating and resuming runs.

While it works, a run sends these events through its `Progress`:

| Event | Data |
|---|---|
| `run` | `id` |
| `epoch` | `fit` (a key), `title`, `model`, `task`, `fold`, `trial`, `epoch`, `train_loss`, `validation_loss` |
| `trial` | `trial`, the fields of a `Trial`; the same fold and number come again whenever it has got further |
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from hepascope.errors import HepascopeError, Stopped
from hepascope.jobs.executors import Executor
from hepascope.jobs.opening import open_executor
from hepascope.jobs.progress import Progress
from hepascope.learning.hardware import describe_hardware
from hepascope.project.project import Project
from hepascope.runs.estimates import RunEstimate, estimate_plan
from hepascope.runs.finishing import record_results, record_training
from hepascope.runs.pipeline import WORK_FOLDER, Pipeline
from hepascope.runs.protocol import Protocol, load_protocol
from hepascope.runs.record import Run, RunError, list_runs, load_run
from hepascope.runs.starting import create_run, make_plan, place_missing, versions

EDITED = "It was resumed on the cohort as it stood at the start, without later edits and exclusions."


def estimate(project: Project, protocol: Protocol | str, target: str | None = None) -> RunEstimate:
    """The time and memory that a run would take here. Raises the refusal that starting it would."""
    return estimate_plan(make_plan(project, _protocol(protocol), target))


def start_run(
    project: Project,
    protocol: Protocol | str,
    target: str | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    *,
    tls_folder: Path | None = None,
    control_of: int | None = None,
) -> Run:
    """Place any missing ROIs, train, score and record. A stopped run comes back too, with its best weights so far."""
    progress = progress or Progress()
    progress.begin("Planning the run")
    plan = make_plan(project, _protocol(protocol), target)
    if place_missing(project, plan.selection, progress):
        plan = make_plan(project, plan.protocol)
    progress.begin(estimate_plan(plan).sentence.removesuffix("."))
    with open_executor(scheduler, tls_folder, progress) as executor:
        return _carry_out(create_run(project, plan, progress, control_of=control_of), executor, progress)


def resume_run(
    project: Project,
    run_id: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    *,
    tls_folder: Path | None = None,
) -> Run:
    """Go on with a run that was stopped or interrupted, by default the latest, on its cohort as it was recorded."""
    run = load_run(project, run_id) if run_id else unfinished_run(project)
    if not run.resumable:
        raise RunError(f"Run {run.id} is {run.status}, so there is nothing to resume. Start a new run.")
    if changed := [name for name, number in versions().items() if run.record.versions.get(name) != number]:
        run.record.notes += (f"It was resumed with another version of {', '.join(changed)}.",)
    if EDITED not in run.record.notes and run.out_of_date():
        run.record.notes += (EDITED,)
    progress = progress or Progress()
    with open_executor(scheduler, tls_folder, progress) as executor:
        return _carry_out(run, executor, progress)


def unfinished_run(
    project: Project, protocol: Protocol | None = None, target: str | None = None, *, exact: bool = False
) -> Run:
    """The latest run that can be resumed, of this protocol and label if they are given. `exact` compares settings."""
    name = target or (protocol and protocol.target.label)
    label = name and project.labels.get(name).name
    runs = [
        run
        for run in list_runs(project)
        if run.resumable
        and (not label or label == run.target.label.name)
        and (not protocol or protocol.name == run.protocol.name)
    ]
    if not runs:
        which = f" of {protocol.name}" if protocol else ""
        raise RunError(f"This project has no stopped or interrupted run{which} to resume. Start a new one.")
    same = (
        run for run in runs if protocol and protocol.changed({"target.label": run.target.label.name}) == run.protocol
    )
    if (found := next(same, None)) is None and exact:
        raise RunError(f"Run {runs[0].id} has other settings, which cannot be changed now. Resume it without any.")
    return found or runs[0]


@contextmanager
def working_on(run: Run, progress: Progress) -> Iterator[None]:
    """Keep the record's status true however the block ends. If the process dies, the freed lock tells."""
    record, started = run.record, time.monotonic()
    try:
        lock = run.lock().acquire()
    except Timeout:
        raise RunError(f"Run {run.id} is already running. Wait for it, or stop it first.") from None
    with lock:
        record.status, record.error = "running", ""
        run.save()
        progress.send("run", id=run.id)
        try:
            yield
        except Stopped:
            record.status = "stopped"
        except Exception as error:
            record.status = "failed"
            record.error = str(error) if isinstance(error, HepascopeError) else f"A fault ({type(error).__name__})."
            raise
        else:
            record.status = "finished"
        finally:
            record.seconds += time.monotonic() - started
            run.save()


def _protocol(protocol: Protocol | str) -> Protocol:
    return protocol if isinstance(protocol, Protocol) else load_protocol(protocol)


def _carry_out(run: Run, executor: Executor, progress: Progress) -> Run:
    pipeline = Pipeline(run, executor, progress)
    with working_on(run, progress):
        try:
            pipeline.run()
        finally:
            record_training(run, pipeline)
        progress.begin("Working out the result")
        hardware = describe_hardware(executor)
        run.record.device, run.record.versions = str(hardware), hardware.versions | run.record.versions
        record_results(run, pipeline)
        if pipeline.fitter.cut_short:
            raise Stopped
    executor.close()  # Windows cannot delete the samples while workers map them
    work = run.folder / WORK_FOLDER
    for samples in work.glob("*.samples"):
        with suppress(OSError):
            samples.unlink()
    if run.status == "finished":
        shutil.rmtree(work, ignore_errors=True)
    return load_run(run.project, run.id)
