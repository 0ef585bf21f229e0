"""What the pages share: the open project, background work, undo, messages and navigation."""

import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from PySide6.QtCore import QCoreApplication, QEventLoop, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from hepascope.errors import Stopped
from hepascope.jobs.imports import take_turns_importing
from hepascope.jobs.progress import Progress
from hepascope.jobs.worker import Job, Worker
from hepascope.project.database import ProjectError
from hepascope.project.project import Project

CHANGE_INTERVAL_MS = 30
PAUSE_S = 0.005  # Qt delivers all that is posted before it looks at keys, the mouse or timers


class Session(QObject):
    """Every callback given to a session runs on the window's thread, and none runs once its project has closed."""

    changed = Signal(object)  # the topics of saved edits: "scans", "labels", "rois", "runs", "studies"
    jobs_changed = Signal()
    failed = Signal(object)
    notified = Signal(str)
    page_wanted = Signal(str, object)
    _posted = Signal(object)

    def __init__(self, project: Project | None = None, parent: QObject | None = None) -> None:
        super().__init__(parent)
        take_turns_importing()
        self._project = project
        self.current_scan: int | None = None  # pages that show one scan keep to this one
        self.cluster: tuple[str | None, Path | None] = None, None  # the scheduler and certificates, for all training
        self.undo_stack = QUndoStack(self)
        self.worker = Worker()
        self._loaders = ThreadPoolExecutor(6, "Hepascope loads")
        self._loads: dict[Hashable, Future[Any]] = {}
        self._closed = False
        self._topics: set[str] = set()
        self._announcer = QTimer(self, singleShot=True, interval=CHANGE_INTERVAL_MS)
        self._announcer.timeout.connect(self._announce)
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self._unfinished = 0
        if project:
            project.db.listeners.append(lambda topic: self.post(self._note_change, topic))

    @property
    def project(self) -> Project:
        assert self._project is not None, "only the welcome page has no project"
        return self._project

    @property
    def has_project(self) -> bool:
        return self._project is not None

    @property
    def loading(self) -> bool:
        """Something is on its way to the screen."""
        return bool(self._loads or self._topics)

    @property
    def idle(self) -> bool:
        return not (self._unfinished or self.loading)

    def run_job[T](
        self,
        title: str,
        work: Callable[[Progress], T],
        on_done: Callable[[T], object] | None = None,
        *,
        on_event: Callable[[str, dict[str, Any]], object] | None = None,
        on_end: Callable[[Job], object] | None = None,
        beside: bool = False,
    ) -> Job:
        """Queue long work, which the job bar shows with Pause and Stop. A failure is shown to the user.

        `on_end` runs however the job ends, before `on_done`. Jobs take turns, but for those that run `beside`
        the queue: use that for work of seconds, such as an export, which should not wait for a search of hours.
        """

        def ended() -> None:
            self._unfinished -= 1
            if on_end:
                on_end(job)
            if job.error:
                self.failed.emit(job.error)
            elif job.state == "done" and on_done:
                on_done(job.result)

        def on_change(job: Job) -> None:
            self.post(self.jobs_changed.emit)
            if job.finished:
                self.post(ended)

        job = Job(title, work, on_change, on_event and (lambda kind, data: self.post(on_event, kind, data)))
        self._unfinished += 1
        self.worker.add(job, beside=beside)
        self.jobs_changed.emit()
        return job

    def load[T](
        self,
        key: Hashable,
        work: Callable[[], T],
        on_done: Callable[[T], object],
        on_error: Callable[[Exception], object] | None = None,
    ) -> None:
        """Fetch something for display off the window's thread. A later load with the same key replaces this one."""

        def deliver() -> None:
            if self._loads.get(key) is not future:
                return
            del self._loads[key]
            error = future.exception()
            if error is None:
                on_done(future.result())
            elif isinstance(error, Exception) and not isinstance(error, Stopped):
                (on_error or self.failed.emit)(error)

        if self._closed:
            return
        if earlier := self._loads.get(key):
            earlier.cancel()
        future = self._loads[key] = self._loaders.submit(work)
        future.add_done_callback(lambda _: self.post(deliver))

    def later(self, key: Hashable, action: Callable[[], object]) -> None:
        """Act once the window has had a turn, so that long work on widgets goes in parts."""

        def pause(_: None) -> None:
            self.load(key, lambda: time.sleep(PAUSE_S), lambda _: action())

        self.load(key, lambda: None, pause)

    def edit(self, name: str, do: Callable[[], object], undo: Callable[[], object]) -> None:
        """Make an edit that Undo takes back. If `do` raises, the user is told and nothing is recorded."""
        try:
            do()
        except Exception as error:
            self.failed.emit(error)
        else:
            self.undo_stack.push(_Edit(name, do, undo))

    def go(self, page: str, **wanted: Any) -> None:
        """Turn to a page and pass `wanted` to its `show_item`: `go("scans", scan_id=7)`, `go("results", run_id=2)`."""
        self.page_wanted.emit(page, wanted)

    def show_scan(self, scan_id: int) -> None:
        """Turn to a scan that a run or a study names, unless it has been removed since."""
        try:
            self.project.scans.get(scan_id)
        except ProjectError as removed:
            self.notify(str(removed))
        else:
            self.current_scan = scan_id
            self.go("scans", scan_id=scan_id)

    def notify(self, text: str) -> None:
        """Confirm something in passing, such as a saved file."""
        self.notified.emit(text)

    def post(self, function: Callable[..., object], *arguments: object) -> None:
        """From any thread, have the window's thread call a function."""
        self._posted.emit((function, arguments))

    def close(self) -> None:
        """Stop all work, keeping what it has finished, and close the project."""
        if self._closed:
            return
        self._closed = True
        self._announcer.stop()
        for job in reversed(self.worker.jobs):
            self.worker.stop(job)
        with ThreadPoolExecutor() as waiters:
            ends = [waiters.submit(self.worker.wait), waiters.submit(self._loaders.shutdown, cancel_futures=True)]
            while wait(ends, timeout=0.02).not_done:
                QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        self.undo_stack.clear()
        if self._project:
            self._project.close()

    def _call(self, posted: tuple[Callable[..., object], tuple[object, ...]]) -> None:
        if not self._closed:
            function, arguments = posted
            function(*arguments)

    def _note_change(self, topic: str) -> None:
        self._topics.add(topic)
        if not self._announcer.isActive():
            self._announcer.start()

    def _announce(self) -> None:
        topics, self._topics = self._topics, set()
        self.changed.emit(topics)


class _Edit(QUndoCommand):
    def __init__(self, name: str, do: Callable[[], object], undo: Callable[[], object]) -> None:
        super().__init__(name)
        self._do, self._undo = do, undo
        self._done = True

    def redo(self) -> None:
        if not self._done:
            self._do()
            self._done = True

    def undo(self) -> None:
        self._undo()
        self._done = False
