"""Diagrams of boxes and arrows: the flow of scans through the study, and the path from a scan to a prediction."""

import math
from collections.abc import Sequence

from hepascope.figures import palette
from hepascope.figures.results.cases import Results
from hepascope.figures.spec import Arrow, Axis, Box, Figure, Mark, Panel
from hepascope.figures.words import counted
from hepascope.project.reasons import shareable_reason
from hepascope.runs.facts import TEST
from hepascope.runs.record import Run

# A diagram is 100 units wide on a two-column page, where a line of text is about 2 high and a letter 0.75 wide.
LINE = 2.2
LETTER = 0.78
GAP = 3.5

NORMALISATIONS = {
    "standard": "zero mean and unit deviation",
    "min-max": "values between 0 and 1 (min-max)",
    "levelled": "a common level, keeping its texture",
    "none": "what the pretrained network expects",
}


def _height(texts: Sequence[str], width: float) -> float:
    lines = max(sum(math.ceil(len(line) * LETTER / (width * 0.9)) for line in text.splitlines()) for text in texts)
    return lines * LINE + 2


def _diagram(marks: list[Mark], bottom: float, title: str = "") -> Panel:
    x, y = Axis(hidden=True, limits=(-0.3, 100.3)), Axis(hidden=True, flipped=True, limits=(-0.3, bottom + 0.3))
    return Panel(marks, x, y, title=title, shape=(bottom + 0.6) / 100)


def _step(x: float, y: float, width: float, height: float, text: str) -> Box:
    return Box(x, y, width, height, text=text, colour=palette.BLUE, fill=0.08)


def flow_figure(run: Run) -> Figure:
    def size(scans: int, patients: int) -> str:
        return f"{counted(scans, 'scan')} of {counted(patients, 'patient')}"

    scans, (first, *steps) = run.scans, run.record.flow
    tall = _height(["\n".join("ab")], 40)
    marks: list[Mark] = [_step(12, 0, 40, tall, f"In the project\n{size(first.scans_left, first.patients_left)}")]
    top = tall + GAP / 2
    for text in [f"{counted(s.scans_excluded, 'scan')} left out: {shareable_reason(s.reason)}" for s in steps] or [
        "None left out"
    ]:
        height = _height([text], 46)
        marks += [
            Box(54, top, 46, height, text=text, colour=palette.MUTED),
            Arrow((32, top + height / 2), (54, top + height / 2)),
        ]
        top += height + GAP / 2
    marks += [
        Arrow((32, tall), (32, top)),
        _step(12, top, 40, tall, f"In this run\n{size(len(scans), scans['patient'].nunique())}"),
    ]
    tested = scans["fold"] == TEST
    if run.record.external:
        ends = {"Scored by a saved model": scans}
    elif tested.any():
        ends = {"Training and validation": scans[~tested], "Test set": scans[tested]}
    else:
        scored = scans[scans["fold"] != ""]
        ends = {f"Scored in {counted(scored['fold'].nunique(), 'fold')}, by patient": scored}
    top += tall
    for place, (name, rows) in enumerate(ends.items()):
        left, width = (12, 40) if len(ends) == 1 else (place * 33, 31)
        marks += [
            Arrow((left + width / 2, top), (left + width / 2, top + GAP)),
            _step(left, top + GAP, width, tall, f"{name}\n{size(len(rows), rows['patient'].nunique())}"),
        ]
    panel = _diagram(marks, top + GAP + tall)
    return Figure("flow", "Flow of scans", [panel], caption="Who took part, and why others did not.", wide=True)


def _chain(texts: Sequence[str], per_row: int, title: str) -> Panel:
    """Boxes that wind from left to right and back."""
    width = (100 - GAP * (per_row - 1)) / per_row
    height = _height(texts, width)
    marks: list[Mark] = []
    x = y = 0.0
    for index, text in enumerate(texts):
        row, place = divmod(index, per_row)
        before, backwards = x, row % 2
        x, y = (per_row - 1 - place if backwards else place) * (width + GAP), row * (height + GAP)
        marks.append(_step(x, y, width, height, text))
        if place:
            start, end = (before, x + width) if backwards else (before + width, x)
            marks.append(Arrow((start, y + height / 2), (end, y + height / 2)))
        elif row:
            marks.append(Arrow((x + width / 2, y - GAP), (x + width / 2, y)))
    return _diagram(marks, y + height, title)


def pipeline_figure(results: Results) -> Figure:
    run = results.run
    protocol = run.protocol
    steps = [
        "RF frame" if protocol.input == "rf" else "B-mode scan",
        "Region of interest",
        f"Scaled to {NORMALISATIONS[run.record.preparation.normalise]}",
        f"Network of {counted(run.record.parameters, 'parameter')}",
        results.axis_title("Predicted") if results.is_number else f"Score for {', '.join(results.questions)}",
    ]
    blocks: list[str] = []
    for layer in run.record.layers:
        if blocks and layer.startswith(("Batch norm", "Max pooling", "Dropout")):
            blocks[-1] += f"\n{layer}"
        else:
            blocks.append(layer.replace(", ", "\n", 1) if layer.startswith("Convolution") else layer)
    panels = [_chain(steps, 5, "From scan to prediction")] + (
        [_chain(blocks, 6 if len(blocks) in (6, 11, 12) else 5, "The network")] if blocks else []
    )
    caption = "The path from a scan to a prediction, and the network's layers."
    return Figure("pipeline", "Pipeline and network", panels, caption=caption, wide=True)
