"""The checks that are one click away from a run. Each is a new run, with a record of its own."""

from pathlib import Path

from hepascope.jobs.progress import Progress
from hepascope.project.project import Project
from hepascope.runs.protocol import Protocol
from hepascope.runs.record import Run, RunError, list_runs

CONTROLS = {
    "shuffled": ("Shuffled labels", "Train on labels dealt out at random. No signal should be left."),
    "planted": ("Planted effect", "Plant effects of known size, to see how small a one this cohort could reveal."),
    "learning-curve": ("Learning curve", "Train on fewer patients, to see whether more would help."),
    "sites": ("Leave one site out", "Score each site or scanner with a model that never saw it."),
    "leakage-audit": ("Leakage audit", "Augment before splitting, as the RF paper did, beside the sound order."),
}


def control_protocol(protocol: Protocol, kind: str) -> Protocol:
    """The protocol of one of the `CONTROLS`, which needs no comparators."""
    if kind not in CONTROLS:
        raise RunError(f"There is no control called {kind}. Choose one of: {', '.join(CONTROLS)}.")
    changes = {"split.scheme": "sites", "control.kind": "none"} if kind == "sites" else {"control.kind": kind}
    return protocol.changed(changes | {"model.comparators": ""})


def run_control(
    project: Project,
    run: Run,
    kind: str,
    scheduler: str | None = None,
    progress: Progress | None = None,
    *,
    tls_folder: Path | None = None,
) -> Run:
    """Run a control with this run's protocol and label, on the cohort as it is now."""
    from hepascope.runs.running import start_run

    if run.record.external:
        raise RunError("That run only scored a saved model. Choose a run that trained one.")
    protocol = control_protocol(run.protocol, kind)
    checked = run.record.control_of or run.id
    control = start_run(project, protocol, None, scheduler, progress, tls_folder=tls_folder, control_of=checked)
    if note := other_cohort(run, control):
        control.record.notes += (note,)
        control.save()
    return control


def unfinished_controls(run: Run) -> dict[str, int]:
    """By kind, the number of this run's latest control, where that was stopped or interrupted."""
    latest: dict[str, Run] = {}
    for other in list_runs(run.project):
        if other.record.control_of == (run.record.control_of or run.id):
            kind = other.protocol.control.kind
            latest.setdefault("sites" if kind == "none" else kind, other)
    return {kind: other.id for kind, other in latest.items() if other.status in ("stopped", "interrupted")}


def other_cohort(run: Run, control: Run) -> str:
    """A sentence, if the control did not have the cohort of the run that it checks."""
    if control.record.fingerprint == run.record.fingerprint:
        return ""
    now, then = (each.record.flow[-1].patients_left for each in (control, run))
    return (
        f"Scans, ROIs or labels changed after run {run.id}, so this control's figures are of another cohort "
        f"({now:,} patients; the run had {then:,})."
    )
