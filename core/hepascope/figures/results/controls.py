"""What a run's controls found."""

from dataclasses import dataclass

import numpy as np

from hepascope.figures import layout, palette
from hepascope.figures.results.cases import results_of
from hepascope.figures.results.columns import site_source
from hepascope.figures.results.elsewhere import ALL_CONTROLS, ELSEWHERE, point_of, scored_elsewhere
from hepascope.figures.results.forest import forest_panel, subgroups_of
from hepascope.figures.spec import DASHES, MARKERS, Axis, Figure, Intervals, Line, Mark, Panel, Points, Rule
from hepascope.figures.words import task_title
from hepascope.runs.controls import other_cohort
from hepascope.runs.facts import MAIN, ControlPoint, ControlResult
from hepascope.runs.record import Run, list_runs
from hepascope.runs.verdict import headline

_CURVES = ("planted", "learning-curve")


@dataclass(frozen=True)
class Finding:
    """`run_id` is that of the control, if it is a run of this project."""

    kind: str
    title: str
    sentence: str
    figure: Figure
    run_id: int | None = None


def findings_of(run: Run) -> dict[str, Finding]:
    """The latest finished control of each kind that checks this run. A control is among its own."""
    found: dict[str, Finding] = {}
    for other in list_runs(run.project):
        checks_it = other.status == "finished" and run.id in (other.record.control_of, other.id)
        if checks_it and (result := other.record.control or _by_site(other)) and result.kind not in found:
            sentence = f"{other_cohort(run, other)} {result.sentence}".strip()
            found[result.kind] = _finding(run, result.model_copy(update={"sentence": sentence}), other.id)
    if result := scored_elsewhere(run):
        found[ELSEWHERE] = _finding(run, result, None)
    return {kind: found[kind] for kind in ALL_CONTROLS if kind in found}


def _by_site(run: Run) -> ControlResult | None:
    if run.protocol.split.scheme != "sites" or not run.verdict:
        return None
    results = results_of(run)
    column = next((name for name in (site_source(run), "scanner") if name in results.columns), "fold")
    points = []
    for question, task in enumerate(run.target.tasks):
        found, overall = subgroups_of(results, column, question)
        points += [point_of(run, name, task, e) for name, e in ({"All sites": overall} | found.estimates).items()]
    return ControlResult(
        kind="sites",
        sentence=f"Each site was scored by a model that never saw it. {run.verdict.sentence}",
        points=tuple(points),
    )


def _finding(run: Run, result: ControlResult, run_id: int | None) -> Finding:
    title, points = ALL_CONTROLS[result.kind][0], list(result.points)
    if result.kind in ("shuffled", ELSEWHERE) and run.protocol.control.kind == "none" and MAIN in run.metrics:
        name = "Real labels" if result.kind == "shuffled" else "This project"
        points[:0] = [point_of(run, name, t, headline(run.metrics[MAIN], run.target, t)) for t in run.target.tasks]
    tasks: dict[str, list[ControlPoint]] = {}
    for point in points:
        tasks.setdefault(task_title(point.task) if len(run.target.tasks) > 1 else "", []).append(point)
    measure, chance = ("Correlation, r", 0.0) if run.target.is_number else ("AUC", 0.5)
    lows = [low for point in points for low in (point.estimate.low, point.estimate.value) if low is not None]
    scale = Axis(measure, limits=(min([chance, *lows]) - 0.04, 1.02))
    if result.kind in _CURVES:
        panels = [_curve_panel(tasks, Axis(result.x_title), scale, chance, title)]
    else:
        rule = Rule("x", chance, dash="dotted")
        panels = [
            forest_panel([(point.title, point.estimate) for point in own], scale, rule, title=task or title)
            for task, own in tasks.items()
        ]
    caption = f"{result.sentence} Bars are 95% confidence intervals, and the dotted line is chance."
    figure = Figure(f"control-{result.kind}", title, panels, caption=caption, columns=2 if len(panels) > 1 else 1)
    return Finding(result.kind, title, result.sentence, figure, run_id)


def _curve_panel(tasks: dict[str, list[ControlPoint]], x: Axis, y: Axis, chance: float, title: str) -> Panel:
    marks: list[Mark] = [Rule("y", chance, dash="dotted")]
    step = np.ptp(layout.padded([point.x for points in tasks.values() for point in points])) * 0.014
    for index, (task, points) in enumerate(tasks.items()):
        points = sorted(points, key=lambda point: point.x)
        at = np.array([point.x for point in points]) + step * (index - (len(tasks) - 1) / 2)
        values, lows, highs = np.array([(p.estimate.value, p.estimate.low, p.estimate.high) for p in points], float).T
        colour = palette.series_colour(index)
        marks += [
            Intervals(at, lows, highs, colour=colour, width=0.7),
            Line(at, values, colour=colour, dash=DASHES[index % len(DASHES)], width=1),
            Points(at, values, label=task, colour=colour, marker=MARKERS[index % len(MARKERS)], size=4.6),
        ]
    return Panel(marks, x, y, title=title)
