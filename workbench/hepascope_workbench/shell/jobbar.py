"""The strip at the window's foot: running and waiting jobs, and passing messages."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QSizePolicy, QWidget

from hepascope.jobs.progress import time_left
from hepascope.jobs.worker import Job
from hepascope_workbench.shell.session import Session
from hepascope_workbench.shell.theme import icon
from hepascope_workbench.widgets.basics import button, column, label, row

NOTICE_MS = 7000
BAR_STEPS = 1000


class JobBar(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("jobBar")
        self._session = session
        self.rows: dict[Job, JobRow] = {}
        self.notice = label(role="good", wrap=True)
        self._lines = column(self.notice, gap=4)
        self._lines.setContentsMargins(20, 6, 20, 6)
        self.setLayout(self._lines)
        self._notice_timer = QTimer(self, singleShot=True, interval=NOTICE_MS)
        self._notice_timer.timeout.connect(lambda: self._show_notice(""))
        session.jobs_changed.connect(self._update)
        session.notified.connect(self._show_notice)
        self._update()

    def _show_notice(self, text: str) -> None:
        self.notice.setText(text)
        if text:
            self._notice_timer.start()
        self._update()

    def _update(self) -> None:
        jobs = self._session.worker.jobs
        for job in self.rows.keys() - set(jobs):
            gone = self.rows.pop(job)
            gone.hide()
            gone.deleteLater()
        for job in jobs:
            if job not in self.rows:
                self.rows[job] = JobRow(self._session, job)
                self._lines.addWidget(self.rows[job])
            self.rows[job].update_status()
        self.notice.setVisible(bool(self.notice.text()))
        self.setVisible(bool(jobs or self.notice.text()))


class JobRow(QWidget):
    def __init__(self, session: Session, job: Job) -> None:
        super().__init__()
        self._session, self._job = session, job
        self.status, self.left = label(role="muted"), label(role="muted")
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.bar = QProgressBar()
        self.bar.setAccessibleName(job.title)
        self.bar.setFixedWidth(200)
        self.pause = button("Pause", self._toggle_pause, "pause", "quiet")
        self.stop = button("Stop", self._stop, "stop", "quiet")
        self.stop.setToolTip("Stop, and keep what is finished")
        self.setLayout(row(label(job.title, "strong"), (self.status, 1), self.left, self.bar, self.pause, self.stop))

    def update_status(self) -> None:
        progress, waiting = self._job.progress, self._job.state == "waiting"
        status = progress.shown
        held = (
            "Stopping…" if progress.stopping else "Waiting its turn" if waiting else "Paused" if progress.paused else ""
        )
        self.status.setText(held or status.text)
        self.left.setText("" if held else time_left(status))
        self.bar.setMaximum(BAR_STEPS if status.total or held else 0)
        self.bar.setValue(int(BAR_STEPS * min(status.done / status.total, 1)) if status.total else 0)
        self.pause.setEnabled(not (waiting or progress.stopping))
        self.stop.setEnabled(not progress.stopping)

    def _toggle_pause(self) -> None:
        progress = self._job.progress
        (progress.resume if progress.paused else progress.pause)()
        self.pause.setText("Go on" if progress.paused else "Pause")
        self.pause.setIcon(icon("play" if progress.paused else "pause", "accent"))
        self.update_status()

    def _stop(self) -> None:
        self._session.worker.stop(self._job)
        self.update_status()
