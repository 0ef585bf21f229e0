"""Every figure and table that a run has, by name. The window, `export` and the report all choose from this list."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from hepascope.figures.results import agreement, classes, design, diagrams, examples, forest, performance
from hepascope.figures.results.cases import Results
from hepascope.figures.spec import Figure
from hepascope.figures.tables import Table
from hepascope.figures.training import loss_figure, ranking_figure
from hepascope.figures.words import capital
from hepascope.runs.facts import MAIN

_UNREAL = {"shuffled": "shuffled labels", "planted": "a planted effect"}


@dataclass(frozen=True)
class Entry[T]:
    """`paper` names its counterpart in the paper on this kind of scan."""

    name: str
    title: str
    build: Callable[[], T]
    paper: str = ""


def loss_name(results: Results) -> str:
    return "MSE" if results.is_number else "cross-entropy"


def run_loss_figure(results: Results) -> Figure:
    """The main model's networks. A refit has no validation loss, so it is drawn only where it is all there is."""
    curves = [curve for curve in results.run.curves if curve.model == MAIN]
    name = f"MSE, ({results.unit})²" if results.is_number and results.unit else capital(loss_name(results))
    return loss_figure([curve for curve in curves if curve.validation_loss] or curves, name)


def figures_of(results: Results) -> list[Entry[Figure]]:
    run, number, rf = results.run, results.is_number, results.run.protocol.input == "rf"
    several, subgroups = len(results.questions) > 1, results.usual_subgroups
    subgroups_figure = partial(forest.subgroups_figure, columns=subgroups, question=results.usual_question)
    offered: list[tuple[object, str, str, Callable[[Results], Figure], str]] = [
        (number, "agreement", "Agreement", agreement.agreement_figure, "B-mode Figure 4"),
        (number, "scatter", "Scatter", agreement.scatter_figure, ""),
        (number, "bland-altman", "Bland-Altman", agreement.bland_altman_figure, ""),
        (results.cutoffs, "stage-bands", "Stage bands", agreement.bands_figure, ""),
        (True, "roc", "ROC curves", classes.roc_figure, "RF Figure 5" * (not number)),
        (several, "roc-stages", "ROC curves by stage", classes.stages_roc_figure, ""),
        (True, "scores", "Scores by class", classes.scores_figure, ""),
        (True, "confusion", "Confusion matrix", classes.confusion_figure, ""),
        (not number, "calibration", "Calibration", classes.calibration_figure, ""),
        (True, "baselines", "Model and baselines", forest.baselines_figure, ""),
        (subgroups, "subgroups", "Subgroups", subgroups_figure, ""),
        (run.curves, "loss", "Loss curves", run_loss_figure, "RF Figure 4" * rf),
        (
            run.trials,
            "search-ranking",
            "Search ranking",
            lambda r: ranking_figure(run.trials, loss_name(r)),
            "B-mode Figure 2",
        ),
        (run.record.flow, "flow", "Flow of scans", lambda _: diagrams.flow_figure(run), ""),
        (True, "roi", "Region of interest", examples.roi_figure, "B-mode Figure 1" * (not rf)),
        (True, "extremes", "Extremes of the cohort", examples.extremes_figure, "B-mode Figure 3" * (not rf)),
        (not run.record.external, "pipeline", "Pipeline and network", diagrams.pipeline_figure, "RF Figure 1" * rf),
        (rf and not run.record.external, "windows", "Sliding windows", examples.windows_figure, "RF Figure 2"),
        (rf, "vote", "From lines to a score", examples.vote_figure, "RF Figure 3"),
    ]
    return [
        Entry(name, title, partial(_marked, build, results), paper) for has, name, title, build, paper in offered if has
    ]


def _marked(build: Callable[[Results], Figure], results: Results) -> Figure:
    """Once exported, a control's figure must not pass for a result."""
    figure, control = build(results), results.run.protocol.control
    if control.real_labels:
        return figure
    mark, (first, *rest) = f"Control with {_UNREAL[control.kind]}", figure.panels
    first = replace(first, note=f"{mark}\n{first.note}".strip())
    return replace(figure, panels=[first, *rest], caption=f"{mark}. {figure.caption}")


def tables_of(results: Results) -> list[Entry[Table]]:
    run, number, rf = results.run, results.is_number, results.run.protocol.input == "rf"
    subgroups = results.usual_subgroups
    subgroups_table = partial(forest.subgroups_table, columns=subgroups, question=results.usual_question)
    offered: list[tuple[object, str, str, Callable[[Results], Table], str]] = [
        (True, "cohort", "Cohort", design.cohort_table, ""),
        (len(run.splits), "sets", "Sizes of the sets", lambda _: design.sets_table(run), "RF Table 1" * rf),
        (True, "performance", "Model and baselines", performance.performance_table, "RF Table 2" * (not number)),
        (number, "agreement", "Agreement", performance.agreement_table, ""),
        (True, "classification", "Classification", performance.classification_table, ""),
        (len(run.target.tasks) > 1, "stages", "Staging", performance.stages_table, ""),
        (subgroups, "subgroups", "Subgroups", subgroups_table, ""),
        (
            run.record.layers,
            "networks",
            "Network layers",
            lambda _: design.networks_table(run),
            "B-mode Table 1" * bool(run.trials),
        ),
        (not rf, "paper-networks", "The paper's networks", lambda _: design.paper_networks_table(), "B-mode Table 1"),
    ]
    return [Entry(name, title, partial(build, results), paper) for has, name, title, build, paper in offered if has]
