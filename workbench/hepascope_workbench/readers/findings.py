"""The tabs with a study's results and its cases. While readers are at work, results stay behind a warning."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QStackedWidget, QWidget

from hepascope.figures.spec import Figure
from hepascope.jobs.progress import Progress
from hepascope.readers.study import Study
from hepascope_workbench.plots.cards import FigureCard, TableCard
from hepascope_workbench.readers.shown import Shown
from hepascope_workbench.results.tab import chooser, offer
from hepascope_workbench.shell.session import Session
from hepascope_workbench.widgets import ask
from hepascope_workbench.widgets.basics import button, column, holder, label, row
from hepascope_workbench.widgets.panels import Banner, EmptyState

if TYPE_CHECKING:
    from hepascope.figures.tables import Table
    from hepascope.readers.analysis import Analysis


@dataclass(frozen=True)
class Found:
    cases: Figure
    analysis: Analysis | None = None
    sentence: str = ""
    cautions: str = ""
    performance: Figure | None = None
    tables: tuple[Table, ...] = ()


class Findings(QObject):
    """Owns three tabs: `results`, `tables` and `cases`."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self._study: Study | None = None
        self._looked_at: set[int] = set()
        self.found: Found | None = None
        self.run = chooser("Run to compare with", self._load, 26)
        self.export = button("Export…", self._export, "export-variant")
        self.summary, self.cautions = Banner(), label("", "muted", wrap=True)
        self.performance = FigureCard(session)
        self._compare = holder(row(label("Compare with"), self.run))
        self._results = holder(
            column(
                self.summary, (self.performance, 1), row((self.cautions, 1), self._compare, self.export, gap=12), gap=8
            )
        )
        self.look = button("Look all the same", self._look)
        self.gate = EmptyState("eye-off-outline", "", "", self.look)
        self.results = QStackedWidget()
        for widget in (self.gate, self._results):
            self.results.addWidget(widget)
        self.which_table = chooser("Table", self._show_table, 34)
        self.table = TableCard(session, "Results")
        self.tables = holder(column(row(self.which_table, None), (self.table, 1), gap=8))
        self.case_grid = FigureCard(session)
        self.case_grid.view.clicked.connect(lambda pick: session.show_scan(int(pick.key.lstrip("S"))))
        self.cases = holder(column(self.case_grid))
        for tab in (self._results, self.tables, self.cases):
            tab.setContentsMargins(0, 10, 0, 0)

    @property
    def open_to_view(self) -> bool:
        study = self._study
        return bool(study and study.has_answers and (not study.still_reading or study.id in self._looked_at))

    def show_study(self, shown: Shown) -> None:
        study, same = shown.study, self._study and self._study.id == shown.study.id
        if not (same and self._study and self._study.assignments == study.assignments):
            self._looked_at.clear()  # new answers call for a new look, and a new warning
            self._show(None)
        self._study = study
        offer(self.run, ((title, run_id) for run_id, title in shown.runs.items()), study.design.run, keep=bool(same))
        self._compare.setVisible(bool(shown.runs))
        self.look.setVisible(study.has_answers and not self.open_to_view)
        if not study.has_answers:
            self.gate.title.setText("No answers yet")
            self.gate.message.setText("Results appear here once you have collected the readers' answers.")
        elif not self.open_to_view:
            self.gate.title.setText("Reading is still open")
            self.gate.message.setText(
                f"Not finished: {', '.join(study.still_reading)}. Seeing results now could sway what you tell them, "
                "or when you stop. If you look, the report will say so."
            )
        else:
            self.gate.title.setText("Working out the results…")
            self.gate.message.clear()
        self._load()

    def _look(self) -> None:
        from hepascope.readers.analysis import look_at_results

        if study := self._study:
            self._looked_at.add(study.id)
            self._session.load("look", lambda: look_at_results(study, while_open=True), lambda _: None)

    def _load(self) -> None:
        study, run_id, open_to_view = self._study, self.run.currentData(), self.open_to_view

        def work() -> Found:
            from hepascope.readers import analysis, describing, figures, reporting

            assert study
            if not open_to_view:
                return Found(figures.cases_figure(study))
            result = analysis.analyse(study, run_id)
            return Found(
                figures.cases_figure(study, result),
                result,
                describing.result_text(study, result),
                " ".join(describing.cautions(study, result)),
                figures.performance_figure(study, result),
                tuple(reporting.tables(study, result, names=True)),
            )

        self._session.load("reader results", work, self._show)

    def _show(self, found: Found | None) -> None:
        self.found = found
        self.results.setCurrentWidget(self._results if found and found.analysis else self.gate)
        if not found:
            self.case_grid.show_figure(None)
        else:
            self._session.later("reader cases", self._show_cases)
            self.summary.say(found.sentence)
            self.cautions.setText(found.cautions)
            self.performance.show_figure(found.performance)
            self.performance.hint.setText(found.performance.caption if found.performance else "")
            offer(self.which_table, ((table.title, place) for place, table in enumerate(found.tables)))
            self._show_table()

    def _show_cases(self) -> None:
        if self.found:
            self.case_grid.show_figure(self.found.cases)
            self.case_grid.hint.setText(f"{self.found.cases.caption} A click opens the scan.")

    def _show_table(self) -> None:
        if self.found and self.found.tables:
            self.table.show_table(self.found.tables[self.which_table.currentIndex()])

    def _export(self) -> None:
        def work(progress: Progress) -> list[Path]:
            from hepascope.readers.exporting import export_study

            assert study and analysis and folder
            return export_study(study, analysis, folder, progress)

        study, analysis, session = self._study, self.found.analysis if self.found else None, self._session
        if study and analysis and (folder := ask.folder(self.results, "Folder for the Study's Files")):
            session.run_job(
                "Exporting the study",
                work,
                lambda paths: session.notify(f"Saved {len(paths)} files in {folder.name}."),
                beside=True,
            )
