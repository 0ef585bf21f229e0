"""Diagrams of boxes and arrows: the flow of scans through the study, and the path from a scan to a prediction."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from hepascope.figures import layout
from hepascope.figures.boxes import chain, flow_chart
from hepascope.figures.results.cases import Results, scored_folds
from hepascope.figures.spec import Figure, Panel
from hepascope.figures.words import counted
from hepascope.project.reasons import shareable_reason
from hepascope.runs.facts import TEST
from hepascope.runs.record import Run

NORMALISATIONS = {
    "standard": "zero mean and unit deviation",
    "min-max": "values between 0 and 1 (min-max)",
    "levelled": "a common level, keeping its texture",
    "none": "what the pretrained network expects",
}


def flow_figure(run: Run) -> Figure:
    def size(name: str, scans: int, patients: int) -> str:
        return f"{name}\n{counted(scans, 'scan')} of {counted(patients, 'patient')}"

    scans, (first, *steps) = run.scans, run.record.flow
    left_out = [f"{counted(s.scans_excluded, 'scan')} left out: {shareable_reason(s.reason)}" for s in steps]
    draw = partial(
        flow_chart,
        size("In the project", first.scans_left, first.patients_left),
        left_out or ["None left out"],
        size("In this run", len(scans), scans["patient"].nunique()),
        [size(name, len(rows), rows["patient"].nunique()) for name, rows in _fates(run).items()],
    )
    caption = "Who took part, and why others did not."
    return Figure("flow", "Flow of scans", [layout.redrawn(draw)], caption=caption, wide=True)


def _fates(run: Run) -> dict[str, pd.DataFrame]:
    scans = run.scans
    if run.record.external:
        return {"Scored by a saved model": scans}
    if (tested := scans["fold"] == TEST).any():
        return {"Training and validation": scans[~tested], "Test set": scans[tested]}
    planned = scans[scans["fold"] != ""]
    scored, folds = planned["fold"].isin(scored_folds(run)), counted(planned["fold"].nunique(), "fold")
    if scored.all():
        return {f"Scored in {folds}, by patient": planned}
    return {
        f"Scored in {planned['fold'][scored].nunique()} of {folds}, by patient": planned[scored],
        "Not scored, as the run stopped early": planned[~scored],
    }


def _chain(texts: Sequence[str], per_row: int, title: str) -> Panel:
    return replace(layout.redrawn(partial(chain, texts, per_row)), title=title)


def pipeline_figure(results: Results) -> Figure:
    run = results.run
    protocol = run.protocol
    steps = [
        "RF frame" if protocol.input == "rf" else "B-mode scan",
        "Region of interest",
        f"Scaled to {NORMALISATIONS[run.record.preparation.normalise]}",
        f"Network of {counted(run.record.parameters, 'parameter')}" if run.record.parameters else "Network",
        results.axis_title("Predicted") if results.is_number else f"Score for {', '.join(results.questions)}",
    ]
    blocks: list[str] = []
    for layer in run.record.layers:
        if blocks and layer.startswith(("Batch norm", "Max pooling", "Dropout")):
            blocks[-1] += f"\n{layer}"
        else:
            blocks.append(layer.replace(", ", "\n") if layer.startswith("Convolution") else layer)
    panels = [_chain(steps, 5, "From scan to prediction")] + (
        [_chain(blocks, 6 if len(blocks) in (6, 11, 12) else 5, "The network")] if blocks else []
    )
    caption = "The path from a scan to a prediction, and the network's layers."
    return Figure("pipeline", "Pipeline and network", panels, caption=caption, wide=True)
