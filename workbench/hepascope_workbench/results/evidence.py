"""The tabs that weigh a result: its baselines and checks, and its subgroups."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from hepascope.figures.spec import Figure
from hepascope_workbench.plots.cards import TableCard
from hepascope_workbench.results.linking import Link, LinkedCard
from hepascope_workbench.results.tab import Tab, chooser, offer
from hepascope_workbench.shell.theme import icon
from hepascope_workbench.widgets.basics import Glyph, column, holder, label, row, scrolled
from hepascope_workbench.widgets.panels import Card

if TYPE_CHECKING:
    from hepascope.figures.results.cases import Results
    from hepascope.figures.results.caveats import Remark
    from hepascope.figures.tables import Table


class BaselinesTab(Tab):
    def build(self, link: Link) -> None:
        self.remarks: list[Remark] = []
        self._unchecked = False
        self.question = chooser("Threshold", self._draw, 6)
        self.card = LinkedCard(link, "Every baseline was fitted and scored on the same folds as the model.")
        self.card.footer.insertWidget(0, self.question)
        self.table = TableCard(self.session, "Model and baselines")
        self._checks = scrolled(column())
        checks = Card("Checks", (self._checks, 1))
        self.fill(column((row((self.card, 3), (checks, 2), gap=10), 3), (self.table, 2), gap=10))

    def refresh(self) -> None:
        _offer_questions(self.question, self.results)
        self._unchecked = True
        self._draw()

    def _check(self, results: Results) -> None:
        def work() -> tuple[Table, list[Remark]]:
            from hepascope.figures.results.caveats import remarks_on
            from hepascope.figures.results.performance import performance_table

            return performance_table(results), remarks_on(results)

        self.load(work, lambda found: self._show(*found), "checks")

    def _draw(self) -> None:
        results, question = self.results, self.question.currentIndex()

        def work() -> Figure:
            from hepascope.figures.results.forest import baselines_figure

            return baselines_figure(results, question)

        def show(figure: Figure) -> None:
            self.card.show_figure(figure)
            if self._unchecked:  # only now, or working it out would compete with the painting for Python's lock
                self._unchecked = False
                self.session.later((type(self).__name__, "checks"), lambda: self._check(results))

        self.load(work, show)

    def _show(self, table: Table, remarks: list[Remark]) -> None:
        self.remarks = remarks
        self.table.show_table(table)
        content = holder(column(*map(_remark, sorted(self.remarks, key=lambda remark: remark.fine)), None, gap=10))
        content.setObjectName("scrolled")
        self._checks.setWidget(content)


def _offer_questions(box: QComboBox, results: Results) -> None:
    offer(box, ((name, name) for name in results.questions), results.questions[results.usual_question])
    box.setVisible(len(results.run.target.tasks) > 1)


def _remark(remark: Remark) -> QWidget:
    glyph = Glyph(icon("check-circle-outline", "good") if remark.fine else icon("alert-outline", "warning"))
    glyph.setAccessibleName("Passed" if remark.fine else "Caution")
    layout = row(glyph, (column(label(remark.title, "strong"), label(remark.sentence, wrap=True), gap=1), 1))
    layout.setAlignment(glyph, Qt.AlignmentFlag.AlignTop)
    return holder(layout)


class SubgroupsTab(Tab):
    def build(self, link: Link) -> None:
        self.column = chooser("Column to divide by", self._draw, 18)
        self.question = chooser("Threshold", self._draw, 6)
        self.card = LinkedCard(link, "A column of many numbers is cut into thirds.")
        self.table = TableCard(self.session, "Subgroups")
        choices = row(label("Divide the patients by"), self.column, self.question, None)
        self.fill(column(choices, (row((self.card, 3), (self.table, 4), gap=10), 1), gap=8))

    def refresh(self) -> None:
        results = self.results
        usual = next(iter(results.usual_subgroups), None)
        offer(self.column, ((each.title, name) for name, each in results.columns.items()), usual)
        _offer_questions(self.question, results)
        self._draw()

    def _draw(self) -> None:
        results, name, question = self.results, self.column.currentData(), self.question.currentIndex()

        def work() -> tuple[Figure, Table]:
            from hepascope.figures.results.forest import subgroups_figure, subgroups_table

            return subgroups_figure(results, [name], question), subgroups_table(results, [name], question)

        def show(found: tuple[Figure, Table]) -> None:
            self.card.show_figure(found[0])
            self.table.show_table(found[1])

        self.load(work, show)
