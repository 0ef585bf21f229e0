"""The Train page: set up a run on the left, watch it on the right."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from PySide6.QtWidgets import QComboBox, QStackedWidget

from hepascope.jobs.progress import Progress
from hepascope.project.labels import Label
from hepascope.project.project import Project
from hepascope.runs.live import LiveRun
from hepascope.runs.protocol import Protocol, shipped_protocols
from hepascope.runs.record import Run, list_runs
from hepascope_workbench.shell.pages import Page
from hepascope_workbench.shell.session import Session
from hepascope_workbench.train.monitor import Monitor
from hepascope_workbench.train.setup import Setup
from hepascope_workbench.widgets.basics import button, column, holder, row
from hepascope_workbench.widgets.panels import Banner, EmptyState, Tone

_shipped = cache(shipped_protocols)
_ENDINGS: dict[str, tuple[str, Tone]] = {
    "running": ("Under way. You can use the other pages meanwhile; Stop keeps the best weights so far.", "info"),
    "stopped": ("Stopped. Whatever was trained so far is kept.", "warning"),
    "interrupted": ("Hepascope closed while this was training. What had finished is kept.", "warning"),
    "failed": ("It failed.", "bad"),
    "finished": ("Finished.", "info"),
}
_EDITED = "The cohort has changed since. Resume ignores those edits and exclusions; a new run takes them in."


@dataclass(frozen=True)
class _Contents:
    kinds: set[str]
    labels: list[Label]
    runs: list[Run]
    protocols: list[Protocol]


class TrainPage(Page):
    watches = frozenset({"scans", "labels", "rois", "runs"})

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._runs: dict[int, Run] = {}
        self._live: dict[int, LiveRun] = {}
        self._shown_id: int | None = None
        self.setup, self.monitor, self.runs = Setup(session), Monitor(), QComboBox()
        self.runs.setAccessibleName("Run")
        self.runs.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.resume = button("Resume", self._resume, "play")
        self.results = button("See the results", lambda: session.go("results", run_id=self._shown_id))
        self.state = Banner(self.resume, self.results)
        self._right = QStackedWidget()
        self._right.addWidget(
            EmptyState(
                "chart-line",
                "Nothing trained yet",
                "Start with a quick protocol: it gives a first answer in about a minute. Patients are split before "
                "training, so no model is ever scored on a patient that it has seen. Loss curves will appear here.",
            )
        )
        self._right.addWidget(holder(column(self.runs, self.state, (self.monitor, 1), gap=8)))
        self.set_content(row(self.setup, (self._right, 1), gap=16))
        self.add_action("Start training", "Ctrl+Return", self.setup.start.click)
        self.setup.started.connect(self._start)
        self.runs.activated.connect(lambda: self.show_item(run_id=self.runs.currentData()))

    def refresh(self) -> None:
        self.session.load("train", lambda: _contents(self.session.project), self._fill)

    def show_item(self, **wanted: Any) -> None:
        self._shown_id = wanted.get("run_id")
        self._show_run()

    def _fill(self, contents: _Contents) -> None:
        if not (contents.kinds and contents.labels):
            missing = "labels" if contents.kinds else "scans"
            text = "Training needs scans, and a label to predict: a velocity, a stage, or any other column of a sheet."
            self.show_empty("brain", f"No {missing} yet", text, f"Import {missing}", lambda: self.session.go("import"))
            return
        self.show_content()
        self.setup.offer(contents.kinds, contents.labels, contents.protocols)
        self._runs = {run.id: run for run in contents.runs}
        self.runs.clear()
        for run in contents.runs:
            self.runs.addItem(run.title if run.status == "finished" else f"{run.title} – {run.status}", run.id)
        self._right.setCurrentIndex(bool(self._runs))
        self._show_run()

    def _show_run(self) -> None:
        self._shown_id = self._shown_id or next(iter(self._runs), None)
        if not (run := self._runs.get(self._shown_id or 0)):
            return
        self.runs.setCurrentIndex(self.runs.findData(run.id))
        ending, tone = _ENDINGS[run.status]
        judged = run.verdict.sentence if run.status != "running" and run.verdict else None

        def say(outdated: bool) -> None:
            if run.id == self._shown_id:
                self.state.say(" ".join(filter(None, (ending, _EDITED * outdated, run.record.error, judged))), tone)

        say(False)
        self.session.load("train edits", lambda: run.resumable and run.out_of_date(), say)
        self.resume.setVisible(run.resumable)
        self.resume.setEnabled(run.id not in self._live)
        self.results.setVisible(bool(judged))
        self.session.load(
            "train run", lambda: self._live.get(run.id) or LiveRun(run.curves, run.trials), self.monitor.show_run
        )

    def _start(self, protocol: Protocol) -> None:
        project, target = self.session.project, self.setup.targets.currentData()
        scheduler, tls_folder = self.session.cluster

        def work(progress: Progress) -> Run:
            from hepascope.runs.running import start_run

            return start_run(project, protocol, target, scheduler, progress, tls_folder=tls_folder)

        self._watch(f"Training {protocol.name} for {target}", work, LiveRun())

    def _resume(self) -> None:
        project, run = self.session.project, self._runs[self.runs.currentData()]
        scheduler, tls_folder = self.session.cluster

        def work(progress: Progress) -> Run:
            from hepascope.runs.running import resume_run

            return resume_run(project, run.id, scheduler, progress, tls_folder=tls_folder)

        self._live[run.id] = LiveRun(run.curves, run.trials)
        self.resume.setEnabled(False)
        self._watch(f"Resuming run {run.id}", work, self._live[run.id])

    def _watch(self, title: str, work: Callable[[Progress], Run], live: LiveRun) -> None:
        def on_event(kind: str, data: dict[str, Any]) -> None:
            if kind == "run":
                self._live[data["id"]] = live
                self.show_item(run_id=data["id"])
            live.take(kind, data)
            if live is self.monitor.live:
                self.monitor.redraw_soon()

        def on_end(_: object) -> None:
            self._live = {run_id: each for run_id, each in self._live.items() if each is not live}
            self.refresh()

        def on_done(run: Run) -> None:
            self.session.notify(f"{run.title} is {run.status}.")

        self.session.run_job(title, work, on_done, on_event=on_event, on_end=on_end)


def _contents(project: Project) -> _Contents:
    return _Contents(
        {record.info.kind for record in project.scans.all()},
        [label for label in project.labels.all() if label.kind != "category"],
        [run for run in list_runs(project) if not run.record.external],
        _shipped(),
    )
