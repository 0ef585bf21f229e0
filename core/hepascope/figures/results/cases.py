"""A run's held-out predictions as arrays, at the level and for the model that the user is looking at."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hepascope.figures.results.columns import Column, columns_of
from hepascope.figures.spec import Numbers, Points
from hepascope.figures.words import capital, counted, digits_for, label_title, task_title, with_unit
from hepascope.project.cutoffs import Cutoffs, cutoffs_for
from hepascope.runs.facts import MAIN, TEST, TRIVIAL, ModelEntry
from hepascope.runs.metrics import pool_exams
from hepascope.runs.record import Run, RunError

USUAL_SUBGROUPS = ("sex", "gender", "age", "bmi", "site", "scanner")


@dataclass(frozen=True, eq=False)
class Cases:
    """One row for each point of a plot. `scans` holds the first scan of a pooled exam, and `keys` the code shown."""

    keys: np.ndarray
    scans: np.ndarray
    patients: np.ndarray
    groups: np.ndarray
    folds: np.ndarray
    truth: np.ndarray
    prediction: np.ndarray
    threshold: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The arguments that most of `hepascope.stats` takes."""
        return self.truth, self.prediction, self.groups, self.folds

    def take(self, rows: np.ndarray) -> Cases:
        return Cases(*(column[rows] for column in vars(self).values()))


def paired(first: Cases, second: Cases) -> tuple[Cases, Cases]:
    """The cases that both hold, in one order."""
    _, one, other = np.intersect1d(first.scans, second.scans, return_indices=True)
    return first.take(one), second.take(other)


@dataclass(frozen=True, eq=False)
class Results:
    """A run and a way of looking at it. Make one with `results_of`, and vary it with `dataclasses.replace`.

    A question is an ROC curve's: one of the run's tasks or, for a number, whether it reaches a cut-off.
    """

    run: Run
    cutoffs: Cutoffs | None
    by_scan: bool
    model: str = MAIN
    colour_by: str = ""
    _known: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def is_number(self) -> bool:
        return self.run.target.is_number

    @property
    def quantity(self) -> str:
        return label_title(self.run.target.label)

    @property
    def unit(self) -> str:
        return self.run.target.label.unit

    def axis_title(self, before: str) -> str:
        """Such as "Measured SWV (m/s)"."""
        return with_unit(capital(f"{before} {self.quantity}".strip()), self.unit)

    @cached_property
    def digits(self) -> int:
        return digits_for(float(np.ptp(self.cases().truth)) / 3)

    @cached_property
    def models(self) -> list[ModelEntry]:
        """Those with predictions, the one on show first."""
        trivial = {"title": "Training mean" if self.is_number else "Majority class"}
        scored = (m.model_copy(update=trivial) if m.name == TRIVIAL else m for m in self.run.record.models)
        return sorted(
            (m for m in scored if m.name in self.run.metrics),
            key=lambda m: (m.name != self.model, m.role == "baseline"),
        )

    @property
    def rivals(self) -> list[ModelEntry]:
        """The model on show, its comparators and its baselines, without the variants that a control trains."""
        return [entry for entry in self.models if entry.role != "control" or entry.name == self.model]

    @property
    def columns(self) -> dict[str, Column]:
        if "columns" not in self._known:
            self._known["columns"] = columns_of(self.run)
        return self._known["columns"]

    @property
    def usual_subgroups(self) -> list[str]:
        """The columns that a reviewer asks about."""
        usual = (name for name in self.columns if name.casefold().partition("_")[0] in USUAL_SUBGROUPS)
        varied = (name for name in usual if not self.columns[name].private and self.columns[name].values.nunique() > 1)
        return [name for name in varied if name != self.run.target.label.name]

    def cases(self, model: str | None = None, task: str | None = None) -> Cases:
        """The first task unless another is named."""
        key = (model or self.model, self.by_scan)
        if key not in self._known:
            rows = self.run.predictions[self.run.predictions["model"] == key[0]]
            rows = rows if self.by_scan else pool_exams(rows, self.run.target)
            self._known[key] = {name: self._cases_of(part) for name, part in rows.groupby("task")}
        return self._known[key][task or self.run.target.tasks[0]]

    def _cases_of(self, rows: pd.DataFrame) -> Cases:
        rows = rows.sort_values("scan")
        levels = ("patient", "scan") if self.by_scan else ("patient", "exam", "scan")
        shown = next(name for name in levels if rows[name].is_unique)
        codes = (rows[name].to_numpy(str) for name in (shown, "scan", "patient"))
        numbers = (rows[name].to_numpy(float) for name in ("truth", "prediction", "threshold"))
        return Cases(*codes, rows["group"].to_numpy(), rows["fold"].to_numpy(str), *numbers)  # type: ignore[call-arg]

    @cached_property
    def edges(self) -> tuple[float, ...]:
        """Where a number is cut into classes: at its cut-offs or, without any, at the cohort's median."""
        if self.cutoffs:
            return self.cutoffs.edges
        values = self.run.scans.groupby("patient")["truth"].mean()
        median = float(f"{values.median():.3g}")
        # Where over half of the patients share the lowest value, the median would leave nobody below it.
        return (median if median > values.min() or values.nunique() == 1 else float(values[values > median].min()),)

    @cached_property
    def questions(self) -> list[str]:
        label = self.run.target.label
        if self.is_number:
            return [f"≥{edge:g} {self.unit}".strip().replace(" %", "%") for edge in self.edges]
        if label.kind == "stage":
            return [task_title(task) for task in self.run.target.tasks]
        return [f"{capital(self.quantity)} = {label.classes[-1]}"]

    @property
    def usual_question(self) -> int:
        """Significant fibrosis, if the run asks about it. Going by the result would flatter the model."""
        return self.questions.index("≥F2") if "≥F2" in self.questions else 0

    def answers(self, question: int, model: str | None = None) -> Cases:
        """Cases whose truth is 0 or 1."""
        if not self.is_number:
            return self.cases(model, self.run.target.tasks[question])
        cases, edge = self.cases(model), self.edges[question]
        return replace(cases, truth=(cases.truth >= edge).astype(float), threshold=np.full(len(cases), edge))

    @cached_property
    def levels(self) -> list[str]:
        """The classes that the questions divide the label into, lowest first."""
        if self.is_number:
            return self.cutoffs.ranges if self.cutoffs else [f"<{self.edges[0]:g}", f"≥{self.edges[0]:g}"]
        classes, starts = self.run.target.label.classes, (0, *self.run.target.thresholds)
        ends = (*(start - 1 for start in starts[1:]), len(classes) - 1)
        return [classes[a] if a == b else f"{classes[a]}–{classes[b]}" for a, b in zip(starts, ends, strict=True)]

    def staged(self, model: str | None = None) -> tuple[Cases, np.ndarray]:
        """Cases whose truth is an index into `levels` and whose prediction is summed, and the level called."""
        parts = [self.answers(question, model) for question in range(len(self.questions))]
        called = np.sum([part.prediction >= part.threshold for part in parts], axis=0)
        score = parts[0].prediction if self.is_number else np.sum([part.prediction for part in parts], axis=0)
        return replace(parts[0], truth=np.sum([part.truth for part in parts], axis=0), prediction=score), called

    @cached_property
    def noun(self) -> str:
        """What a point is."""
        cases = self.cases()
        if len(np.unique(cases.patients)) == len(cases):
            return "patient"
        return "scan" if self.by_scan else "exam"

    @cached_property
    def sample_text(self) -> str:
        """Such as "180 scans of 60 patients in the test set"."""
        cases = self.cases()
        patients = counted(len(np.unique(cases.patients)), "patient")
        who = patients if self.noun == "patient" else f"{counted(len(cases), self.noun)} of {patients}"
        scans = self.run.scans[self.run.scans["fold"] != ""]
        if not self.by_scan and scans["group"].nunique() < scans["patient"].nunique():
            who += " (counting those who share an image as one)"
        if self.run.record.external:
            return f"{who} scored by a saved model"
        return f"{who} in the test set" if (cases.folds == TEST).all() else f"{who}, each scored out of fold"

    def points(self, cases: Cases, x: Numbers, y: Numbers) -> Points:
        """Linked points, coloured by the chosen column."""
        column = self.columns.get(self.colour_by)
        return Points(
            x, y, keys=cases.keys, patients=cases.patients, groups=column.colours(cases.scans) if column else None
        )


def scored_folds(run: Run) -> set[str]:
    """A run that was stopped has scored only some of its folds."""
    return set(run.predictions.loc[run.predictions["model"] == MAIN, "fold"].unique())


def results_of(run: Run, *, by_scan: bool | None = None, colour_by: str = "") -> Results:
    """By default a point is what the verdict judged: an exam, unless the protocol does not pool."""
    if MAIN not in run.metrics:
        remedy = "Resume it, or choose another run." if run.resumable else "Wait for it, or choose another run."
        raise RunError(f"Run {run.id} has scored no patients, as it is {run.status}. {remedy}")
    by_scan = not run.protocol.model.pool if by_scan is None else by_scan
    results = Results(run, cutoffs_for(run.project, run.target.label), by_scan)
    return replace(results, colour_by=column_named(results, colour_by)) if colour_by else results


def column_named(results: Results, name: str) -> str:
    for known in results.columns:
        if known.casefold() == name.strip().casefold():
            return known
    raise RunError(f"Run {results.run.id} has no column called “{name}”. Choose one of: {', '.join(results.columns)}.")
