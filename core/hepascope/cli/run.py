"""`hepascope run`, `runs`, `control` and `protocols`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hepascope.cli.common import AsJson, ProjectPath, answer, progress_bar
from hepascope.errors import Stopped

if TYPE_CHECKING:
    from hepascope.runs.record import Run

TargetName = Annotated[str | None, typer.Option("--target", metavar="LABEL", help="The label to predict.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as network=table-1c.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")]
TlsFolder = Annotated[
    Path | None, typer.Option("--tls", metavar="DIR", help="The folder of the cluster's certificates.")
]
RunNumber = Annotated[int | None, typer.Option("--run", min=1, help="The run's number. By default, the latest.")]


def run(
    project: ProjectPath,
    protocol: Annotated[
        str | None, typer.Argument(help="bmode-quick, bmode, bmode-paper, rf-quick, rf, rf-paper or a TOML file.")
    ] = None,
    target: TargetName = None,
    settings: Settings = None,
    scheduler: Scheduler = None,
    tls: TlsFolder = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with a stopped or interrupted run.")] = False,
    run_id: RunNumber = None,
    only_estimate: Annotated[bool, typer.Option("--estimate", help="Only say what it would take.")] = False,
    as_json: AsJson = False,
) -> None:
    """Train or search, score held-out patients, and give the verdict."""
    if not (protocol or resume) or (run_id and not resume) or (resume and only_estimate):
        raise typer.BadParameter("Name a PROTOCOL, or give --resume. --run needs --resume, and --estimate excludes it.")
    from hepascope.project.project import Project
    from hepascope.runs.protocol import load_protocol

    chosen = load_protocol(protocol, settings or ()) if protocol else None
    with Project(project, read_only=only_estimate) as opened, progress_bar() as progress:
        from hepascope.runs import running

        if chosen and only_estimate:
            found = running.estimate(opened, chosen, target)
            answer(as_json, asdict(found) | {"sentence": found.sentence}, "\n".join([found.sentence, *found.notes]))
            return
        if chosen and not resume:
            result = running.start_run(opened, chosen, target, scheduler, progress, tls_folder=tls)
        else:
            run_id = run_id or running.unfinished_run(opened, chosen, target, exact=bool(settings)).id
            result = running.resume_run(opened, run_id, scheduler, progress, tls_folder=tls)
    print_run(result, as_json)


def control(
    project: ProjectPath,
    kind: Annotated[str, typer.Argument(help="shuffled, planted, learning-curve, sites or leakage-audit.")],
    run_id: RunNumber = None,
    scheduler: Scheduler = None,
    tls: TlsFolder = None,
    as_json: AsJson = False,
) -> None:
    """Check a run by repeating it with one thing changed."""
    from hepascope.project.project import Project
    from hepascope.runs.controls import run_control
    from hepascope.runs.record import load_run

    with Project(project) as opened, progress_bar() as progress:
        result = run_control(opened, load_run(opened, run_id), kind.lower(), scheduler, progress, tls_folder=tls)
    print_run(result, as_json)


def runs(project: ProjectPath, as_json: AsJson = False) -> None:
    """List a project's runs."""
    from hepascope.project.project import Project
    from hepascope.runs.record import list_runs

    with Project(project, read_only=True) as opened:
        found = [(each, each.out_of_date()) for each in list_runs(opened)]
    lines = [
        f"{each.title}; {each.status}{', out of date' * stale}. "
        + (each.verdict.sentence if each.verdict else each.record.error)
        for each, stale in found
    ]
    listed = [_facts(each) | {"out_of_date": stale} for each, stale in found]
    answer(as_json, {"runs": listed}, "\n".join(lines) or "There are no runs yet.")


def protocols(
    name: Annotated[str | None, typer.Argument(help="Print this protocol in full, as TOML.")] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """List the protocols, or print one to start your own from."""
    from hepascope.runs.protocol import load_protocol, shipped_protocols

    if name:
        chosen = load_protocol(name, settings or ())
        answer(as_json, chosen.model_dump(mode="json"), chosen.to_toml())
    else:
        described = {each.name: each.description for each in shipped_protocols()}
        answer(as_json, {"protocols": described}, "\n".join(f"{key:12} {text}" for key, text in described.items()))


def print_run(result: Run, as_json: bool) -> None:
    record, lines = result.record, [result.title]
    shown = ("r", "mse") if result.target.is_number else ("auc",)
    titles = {entry.name: entry.title for entry in record.models}
    for task in result.target.tasks if titles else ():
        lines.append(f"\n{task}")
        for name, title in titles.items():
            figures = [(key, record.metrics[name][task][key]) for key in shown]
            texts = [
                f"{key.upper() if key != 'r' else key} {found.text(brief=True)}"
                for key, found in figures
                if found.defined
            ] or [figures[0][1].reason]
            lines.append(f"  {title:{max(map(len, titles.values()))}}  {'   '.join(texts)}")
    lines += ["", *record.notes]
    if titles and result.status == "stopped":
        scored, all_of_them = (table["patient"].nunique() for table in (result.predictions, result.scans))
        lines.append(f"These figures are of {scored:,} of the {all_of_them:,} patients.")
    lines += [f"This is look {record.test_look} at these test patients."] * bool(record.test_look)
    lines += [part.sentence for part in (record.verdict, record.control) if part]
    paths = {"Predictions": result.predictions_path, "Model": result.model_path}
    lines += [f"{name}: {path}" for name, path in paths.items() if path]
    answer(as_json, _facts(result), "\n".join(lines))
    if result.status == "stopped":
        raise Stopped


def _facts(result: Run) -> dict[str, Any]:
    kept = {"status", "metrics", "verdict", "checks", "control", "notes", "test_look", "device", "seconds"}
    return {
        "run": result.id,
        "protocol": result.protocol.name,
        "target": result.target.label.name,
        **result.record.model_dump(mode="json", include=kept),
        "predictions": result.predictions_path,
        "model": result.model_path,
    }
