"""The Cohort page's other tabs: the cohort by exam, by label and by duplicate, each with one action."""

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from hepascope.cohort.editing import extra_copies
from hepascope.cohort.flags import Cohort
from hepascope.cohort.summaries import Summary
from hepascope.project.reasons import EXTRA_COPY
from hepascope_workbench.cohort.edits import Edits
from hepascope_workbench.cohort.pictures import Glimpse
from hepascope_workbench.shell.session import Session
from hepascope_workbench.widgets.basics import button, column, label, row
from hepascope_workbench.widgets.table import TextTable


class SummaryTab(QWidget):
    """Its table is filled when it comes into view."""

    scan_wanted = Signal(int)

    def __init__(self, edits: Edits, name: str, purpose: str, action: str, icon_name: str) -> None:
        super().__init__()
        self._edits = edits
        self.cohort, self.summary = Cohort.empty(), Summary([], [])
        self.table, self.action = TextTable(name), button(action, self.act, icon_name)
        self.body = column(row((label(purpose, "muted", wrap=True), 1), self.action), (self.table, 1), gap=10)
        self.setLayout(self.body)
        self.table.activated.connect(self._on_activated)

    def show_summary(self, cohort: Cohort, summary: Summary) -> None:
        self.cohort, self.summary = cohort, summary
        if self.isVisible():
            self._fill()

    def act(self) -> None:
        raise NotImplementedError

    def can_act(self) -> bool:
        return bool(self.summary.rows)

    def showEvent(self, event: QShowEvent) -> None:
        if self.table.rows is not self.summary.rows:
            self._fill()

    def _fill(self) -> None:
        current, summary = self.table.currentIndex().row(), self.summary
        self.table.show_rows(summary.header, summary.rows, summary.numbers)
        self.table.selectRow(min(max(current, 0), len(summary.rows) - 1))
        self.action.setEnabled(self.can_act())

    def _on_activated(self, index: QModelIndex) -> None:
        if self.summary.scan_ids:
            self.scan_wanted.emit(self.summary.scan_ids[index.row()][0])


class ExamsTab(SummaryTab):
    def __init__(self, edits: Edits) -> None:
        purpose = "Flagged: an IQR/median above 15% in m/s or 30% in kPa, or a biopsy more than 180 days from the scan."
        super().__init__(edits, "Exams", purpose, "Exclude the flagged exams…", "cancel")

    def act(self) -> None:
        self._edits.exclude(self._flagged_in_use())

    def can_act(self) -> bool:
        return bool(self._flagged_in_use())

    def _flagged_in_use(self) -> list[int]:
        flagged = (ids for cells, ids in zip(self.summary.rows, self.summary.scan_ids, strict=True) if cells[-1])
        return [scan_id for ids in flagged for scan_id in ids if not self.cohort.by_id[scan_id].excluded]


class LabelsTab(SummaryTab):
    def __init__(self, edits: Edits) -> None:
        purpose = "What each label means. To read a column another way, choose Update labels and change it there."
        super().__init__(edits, "Labels", purpose, "Remove the label…", "delete-outline")

    def act(self) -> None:
        self._edits.remove_label(self.table.rows[self.table.currentIndex().row()][0])


class CopiesTab(SummaryTab):
    def __init__(self, session: Session, edits: Edits) -> None:
        purpose = "Patients who share an image stay on one side of every split. Each copy in use counts as a scan."
        super().__init__(edits, "Duplicates", purpose, "Exclude all but one of each", "content-duplicate")
        self.pair = (Glimpse(session), Glimpse(session))
        self.body.addLayout(row((self.pair[0], 1), (self.pair[1], 1), gap=12), 1)
        self.table.row_chosen.connect(self._show_pair)

    def act(self) -> None:
        self._edits.set_excluded(extra_copies(self.cohort), EXTRA_COPY)

    def can_act(self) -> bool:
        return any(sum(not self.cohort.by_id[scan_id].excluded for scan_id in ids) > 1 for ids in self.summary.scan_ids)

    def _show_pair(self, position: int) -> None:
        """The first copy beside the one that differs most from it."""
        cohort = self.cohort
        first, *others = (cohort.by_id[scan_id] for scan_id in self.summary.scan_ids[position])
        second = max(others, key=lambda r: (r.patient_id != first.patient_id, r.content_hash != first.content_hash))
        for glimpse, record in zip(self.pair, (first, second), strict=True):
            glimpse.show_scan(record, f"Patient {cohort.patient(record) or 'unknown'} · {cohort.file(record)}")
