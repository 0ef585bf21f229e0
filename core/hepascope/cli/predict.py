"""`hepascope predict`, `score` and `onnx`: what can be done with a saved model."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hepascope.cli.common import AsJson, ProjectPath, answer, progress_bar
from hepascope.cli.run import TargetName, print_run

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A run's model.safetensors.", show_default=False)]
PretrainedFolder = Annotated[
    str, typer.Option(metavar="DIR", help="For a model on pretrained features, their weights.")
]


def predict(
    model: ModelPath,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Scans, or folders of them.")],
    profile: Annotated[Path | None, typer.Option(metavar="FILE", help="A scanner profile.")] = None,
    sampling_hz: Annotated[float | None, typer.Option(help="For RF that does not state it, such as 40e6.")] = None,
    pretrained_folder: PretrainedFolder = "",
    as_json: AsJson = False,
) -> None:
    """Place the ROI on new scans and apply a saved model."""
    from hepascope.jobs.opening import open_for_scoring

    open_for_scoring().close()  # so that the workers load while this process does
    from hepascope.formats.profiles import profile_from_options
    from hepascope.runs import predicting

    settings = profile_from_options(profile, sampling_hz)
    with progress_bar() as progress:
        applied = predicting.predict(model, files, settings, progress, pretrained_folder=pretrained_folder)
    rows = [
        {"file": str(scan.file), **asdict(value), "warnings": scan.warnings}
        for scan in applied.scans
        for value in scan.values
    ]
    lines = list(applied.warnings)
    for scan in applied.scans:
        lines.append(f"{scan.file}: {applied.model.target.label.name} {scan.summary}")
        lines += [
            f"  {applied.model.target.event(value.task)} {value.text}" for value in scan.values if value.threshold
        ]
        lines += [f"  Warning: {warning}" for warning in scan.warnings]
    for _, reason in applied.skipped:
        print(reason, file=sys.stderr)
    skipped = [{"file": str(file), "reason": reason} for file, reason in applied.skipped]
    answer(as_json, {"predictions": rows, "skipped": skipped, "warnings": applied.warnings}, "\n".join(lines))


def score(
    model: ModelPath,
    project: ProjectPath,
    target: TargetName = None,
    pretrained_folder: PretrainedFolder = "",
    as_json: AsJson = False,
) -> None:
    """Score a saved model on another project's cohort."""
    from hepascope.project.project import Project
    from hepascope.runs.external import score_model

    with Project(project) as opened, progress_bar() as progress:
        result = score_model(opened, model, target, progress, pretrained_folder=pretrained_folder)
    print_run(result, as_json)


def onnx(
    model: ModelPath,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")],
    pretrained_folder: PretrainedFolder = "",
    as_json: AsJson = False,
) -> None:
    """Export a saved model to ONNX."""
    from hepascope.runs.exporting import export_onnx

    with progress_bar() as progress:
        export_onnx(model, out, progress, pretrained_folder=pretrained_folder)
    answer(as_json, {"onnx": out}, f"Saved {out}")
