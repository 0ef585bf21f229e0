"""From reports or a marked read-out, through confirmation, to a saved label."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QPushButton, QStackedWidget, QWidget

from hepascope.cohort.label_values import KPA_TO_VELOCITY
from hepascope.cohort.velocities import ExamQuality
from hepascope.cohort.velocities_review import Readings, Saved, exam_qualities, save_readings
from hepascope.cohort.velocities_screens import read_screens
from hepascope.figures.words import counted
from hepascope.jobs.progress import Progress
from hepascope.jobs.worker import Job
from hepascope_workbench.shell.jobbar import JobRow
from hepascope_workbench.shell.session import Session
from hepascope_workbench.velocities.grid import ReadingsGrid, ReadingsModel
from hepascope_workbench.velocities.marking import Marking
from hepascope_workbench.widgets import ask
from hepascope_workbench.widgets.basics import button, column, holder, label, row
from hepascope_workbench.widgets.dialogs import Dialog
from hepascope_workbench.widgets.panels import Banner, Card

KEYS = "Enter keeps a reading, Delete leaves it out, and typing corrects it."
NOTES_SHOWN = 3

type Found = tuple[Readings, dict[int, ExamQuality]]


class VelocitiesDialog(Dialog):
    def __init__(self, session: Session, parent: QWidget | None = None) -> None:
        self.steps, self._work = QStackedWidget(), column()
        super().__init__(parent, "Read velocities", (self.steps, 1), self._work, action="Read the screens")
        self._session, self._label = session, ""
        self._job: Job | None = None
        self._job_row: JobRow | None = None

        self.marking = Marking(session)
        self.marking.changed.connect(self._update)
        self.finished.connect(self.marking.drop_loads)
        self.no_reports = Banner()
        self.from_reports = button("Read reports", self._read_reports, "file-document-outline")
        self.other_reports = button("Other folder…", self._read_other_reports, role="quiet")
        explanation = label("DICOM structured reports that were exported with the scans.", wrap=True)
        self.marking.side.addWidget(
            Card("From reports", explanation, row(self.from_reports, self.other_reports, None), self.no_reports)
        )

        self.readings = ReadingsModel()
        self.readings.changed.connect(self._update)
        self.grid, self.summary, self.notes = ReadingsGrid(self.readings), Banner(), label(role="muted", wrap=True)
        self.readings.refused.connect(lambda text: self.summary.say(text, "bad", "That value was not taken"))
        self.steps.addWidget(self.marking)
        self.steps.addWidget(holder(column(self.summary, (self.grid, 1), self.notes)))
        self.back = button("Back", self._go_back, "arrow-left", "quiet")
        self.buttons.insertWidget(0, self.back)
        self.ok.setDefault(False)
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)
        session.jobs_changed.connect(self._show_job)
        self.marking.view.setFocus()
        self.resize(self.screen().availableSize().boundedTo(self.fontMetrics().size(0, "x" * 180 + "\n" * 52)) * 0.92)
        self._update()

    @property
    def confirming(self) -> bool:
        return self.steps.currentIndex() == 1

    def accept(self) -> None:
        if self.confirming:
            self._save()
        else:
            project, marks, unit = self._session.project, dict(self.marking.marks), self.marking.unit.currentData()
            self.marking.remember()
            self._read(lambda progress: read_screens(project, marks, unit=unit, progress=progress))

    def reject(self) -> None:
        if self._may_leave():
            if self._job:
                self._session.worker.stop(self._job)
            self._job = None
            super().reject()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter confirms readings and ends edits here, so it presses no button but the one that has the focus."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif isinstance(focused := self.focusWidget(), QPushButton):
            focused.click()

    def _may_leave(self) -> bool:
        return not self.readings.edited or ask.confirm(
            self, "Leave without saving?", "What you confirmed and corrected here will be lost.", "Leave"
        )

    def _go_back(self) -> None:
        if self._may_leave():
            self.steps.setCurrentIndex(0)
            self.readings.show([])

    def _read_other_reports(self) -> None:
        if folder := ask.folder(self, "Choose the folder of structured reports"):
            self._read_reports(folder)

    def _read_reports(self, folder: Path | None = None) -> None:
        def read(progress: Progress) -> Readings:
            from hepascope.cohort.velocities_reports import read_reports

            return read_reports(self._session.project, folder, progress=progress)

        self._read(read)

    def _read(self, read: Callable[[Progress], Readings]) -> None:
        def work(progress: Progress) -> Found:
            found = read(progress)
            return found, exam_qualities(reading for reading in found.items if reading.sure)

        self._job = self._session.run_job("Velocities", work, on_end=self._ended, beside=True)
        self._job_row = JobRow(self._session, self._job)
        self._work.addWidget(self._job_row)
        self._update()

    def _show_job(self) -> None:
        if self._job_row:
            self._job_row.update_status()

    def _ended(self, job: Job) -> None:
        if job is not self._job or self._job_row is None:  # the dialog was closed meanwhile
            return
        self._job_row.deleteLater()
        self._job = self._job_row = None
        self._update()
        if job.state == "done":
            self._confirm(*job.result)

    def _confirm(self, found: Readings, exams: dict[int, ExamQuality]) -> None:
        notes = list(found.notes[:NOTES_SHOWN])
        if hidden := len(found.notes) - len(notes):
            notes.append(f"And {counted(hidden, 'more note')}, which hepascope velocities lists.")
        if not found.items:
            self.no_reports.say(" ".join(["No report gives a velocity for these scans.", *notes[:1]]), "warning")
            return
        if any(reading.unit == "kPa" for reading in found.items):
            notes.append(f"kPa is saved as a velocity: {KPA_TO_VELOCITY}.")
        self.no_reports.say("")
        self.notes.setText(" ".join([KEYS, *notes]))
        self._label = found.label
        self.steps.setCurrentIndex(1)
        self.readings.show(found.items, exams)
        self.grid.start()

    def _update(self) -> None:
        readings, idle = self.readings, self._job is None
        self.steps.setEnabled(idle)
        self.back.setVisible(self.confirming)
        self.ok.setText(f"Save {counted(len(readings.kept), 'reading')}" if self.confirming else "Read the screens")
        self.ok.setEnabled(idle and bool(readings.kept if self.confirming else self.marking.marks))
        doubts, unreliable = len(readings.open_doubts), sum(exam.unreliable for exam in readings.exams.values())
        self.summary.say(
            f"Keeping {len(readings.kept):,} of {len(readings.readings):,} as the label {self._label}."
            + f" IQR/median is above its limit in {unreliable:,} of {counted(len(readings.exams), 'exam')}."
            * bool(readings.exams),
            "warning" if doubts else "good",
            f"{counted(doubts, 'reading')} to check, at the top" if doubts else "No reading is in doubt",
        )

    def _save(self) -> None:
        session, name = self._session, self._label
        kept = [self.readings.readings[row] for row in sorted(self.readings.kept)]

        def saved(first: Saved) -> None:
            done = [first]

            def do() -> None:
                done[:] = done or [save_readings(session.project, kept, name)]

            session.edit("Read velocities", do, lambda: done.pop().undo(session.project))
            session.notify(f"Saved {counted(first.count, 'reading')} as {name}.")
            Dialog.accept(self)

        def failed(error: Exception) -> None:
            self.setEnabled(True)
            session.failed.emit(error)

        self.setEnabled(False)
        session.load((self, "save"), lambda: save_readings(session.project, kept, name), saved, failed)
