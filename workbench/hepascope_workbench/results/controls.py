"""The controls that are one click away from a run, and what each found."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QPushButton

from hepascope.figures.spec import Figure, nothing_to_show
from hepascope.jobs.progress import Progress
from hepascope_workbench.results.linking import Link, LinkedCard
from hepascope_workbench.results.tab import Tab
from hepascope_workbench.widgets import ask
from hepascope_workbench.widgets.basics import button, column, label, row, scrolled
from hepascope_workbench.widgets.panels import Banner, Card

if TYPE_CHECKING:
    from hepascope.figures.results.controls import Finding

_INVITATION = (
    "A control shows how far this result can be trusted. Run one, and its figure appears here and in the report."
)


class ControlsTab(Tab):
    def build(self, link: Link) -> None:
        self.findings: dict[str, Finding] = {}
        self.run_buttons: dict[str, QPushButton] = {}
        self.show_buttons: dict[str, QPushButton] = {}
        self._titles: dict[str, str] = {}
        self._running: set[tuple[int, str]] = set()
        self._unfinished: dict[str, int] = {}
        self._kind = ""
        self._list = column(gap=18)
        self.finding = Banner()
        self.card = LinkedCard(link)
        listing = Card("", scrolled(self._list), margin=12)
        self.fill(row((listing, 2), (column(self.finding, (self.card, 1), gap=8), 3), gap=10))

    def refresh(self) -> None:
        run = self.results.run

        def work() -> tuple[dict[str, tuple[str, str]], dict[str, Finding], dict[str, int]]:
            from hepascope.figures.results.controls import findings_of
            from hepascope.figures.results.elsewhere import ALL_CONTROLS
            from hepascope.runs.controls import unfinished_controls

            return ALL_CONTROLS, findings_of(run), unfinished_controls(run)

        self.load(work, lambda found: self._show(*found))

    def _show(
        self, controls: dict[str, tuple[str, str]], findings: dict[str, Finding], unfinished: dict[str, int]
    ) -> None:
        if not self.run_buttons:
            for kind, (title, description) in controls.items():
                self._add(kind, title, description)
            self._list.addStretch(1)
        self.findings, self._unfinished = findings, unfinished
        self.show_finding(self._kind if self._kind in findings else next(iter(findings), ""))

    def _add(self, kind: str, title: str, description: str) -> None:
        self._titles[kind] = title
        self.run_buttons[kind] = start = button("Run", lambda: self.start(kind))
        self.show_buttons[kind] = show = button("Show", lambda: self.show_finding(kind))
        show.setCheckable(True)
        start.setAccessibleName(f"Run: {title}")
        show.setAccessibleName(f"Show: {title}")
        words = column(label(title, "strong"), label(description, "muted", wrap=True), gap=1)
        self._list.addLayout(row((words, 1), show, start, gap=6))

    def show_finding(self, kind: str) -> None:
        finding, run = self.findings.get(kind), self.results.run
        self._kind = kind if finding else self._kind
        self.finding.say(finding.sentence if finding else "")
        self.card.show_figure(
            finding.figure if finding else Figure("controls", "Controls", [nothing_to_show(_INVITATION)])
        )
        for saver in (self.card.copy_button, self.card.export_button):
            saver.setEnabled(finding is not None)
        for each, start in self.run_buttons.items():
            running = (run.id, each) in self._running
            action = "Resume" if each in self._unfinished else "Again" if each in self.findings else "Run"
            start.setText("Running…" if running else action)
            start.setEnabled(not (running or run.record.external or self.session.project.read_only))
            self.show_buttons[each].setVisible(each in self.findings)
            self.show_buttons[each].setChecked(each == kind)

    def start(self, kind: str) -> None:
        run, project = self.results.run, self.session.project
        (scheduler, tls_folder), other = self.session.cluster, None
        unfinished = self._unfinished.get(kind)
        if kind == "elsewhere" and not (other := ask.folder(self, "Choose the Other Project’s Folder")):
            return

        def work(progress: Progress) -> None:
            from hepascope.figures.results.elsewhere import score_elsewhere
            from hepascope.runs.controls import run_control
            from hepascope.runs.running import resume_run

            if other:
                score_elsewhere(run, other, progress)
            elif unfinished:
                resume_run(project, unfinished, scheduler, progress, tls_folder=tls_folder)
            else:
                run_control(project, run, kind, scheduler, progress, tls_folder=tls_folder)

        def ended(_: object) -> None:
            self._running.discard((run.id, kind))
            self._kind = kind
            self.invalidate()

        self._running.add((run.id, kind))
        self.session.run_job(f"{self._titles[kind]} for run {run.id}", work, on_end=ended)
        self.show_finding(self._kind)
