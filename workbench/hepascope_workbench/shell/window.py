"""The main window: the welcome page, or one project's workspace."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QUndoGroup
from PySide6.QtWidgets import QMainWindow, QWidget

from hepascope.jobs.progress import Progress
from hepascope.project.backups import back_up_daily
from hepascope.project.overview import overview
from hepascope.project.project import PACK_SUFFIX, Project, is_project, project_folder
from hepascope.project.studies import StudyStore
from hepascope_workbench.shell.commands import PACKAGE_SUFFIX, Commands
from hepascope_workbench.shell.errors import ErrorDialog
from hepascope_workbench.shell.session import Session
from hepascope_workbench.shell.settings import remember_project, restore_layout, save_layout
from hepascope_workbench.shell.theme import theme
from hepascope_workbench.shell.welcome import Welcome
from hepascope_workbench.shell.workspace import Workspace
from hepascope_workbench.widgets import ask

if TYPE_CHECKING:
    from hepascope.readers.sitting import Sitting
    from hepascope_workbench.shell.manual import Manual

FIRST_SIZE = QSize(1366, 768)
SMALLEST = QSize(940, 480)  # fits 1920 × 1080 at 200%
FRAME = QSize(0, 40)  # room for a title bar


class MainWindow(QMainWindow):
    project_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        theme().use_saved()
        self.setAcceptDrops(True)
        self.undo_group = QUndoGroup(self)
        self.workspace: Workspace | None = None
        self._errors = ErrorDialog(self)
        self.session = Session()
        self.reading: QWidget | None = None
        self.manual: Manual | None = None
        self.commands = Commands(self)
        self._begin(None)
        self.setMinimumSize(SMALLEST)  # fixed, or a page could push the window off the screen
        self.resize(FIRST_SIZE.boundedTo(self.screen().availableSize() - FRAME))
        restore_layout("geometry", self.restoreGeometry)

    def open_path(self, path: Path, page: str | None = None) -> None:
        """Open whatever the user double-clicked, dropped or named."""
        if path.suffix.lower() == PACKAGE_SUFFIX:
            self.session.load("package", lambda: _sitting_in(path), self._show_sitting)
        elif path.suffix.lower() == PACK_SUFFIX:
            self.commands.unpack(path)
        else:
            self.open_project(path, page)

    def open_when_made(self, title: str, make: Callable[[Progress], Path]) -> None:
        """Run a job that makes a project, then open it."""
        self.session.run_job(title, make, self.open_project)

    def open_project(self, path: Path, page: str | None = None, *, create: bool = False) -> bool:
        """Returns whether it opened. If not, the project that was open stays open."""
        if not (self.workspace and self.session.project.folder == project_folder(path)):
            if not self._may_leave():
                return False
            try:
                project = Project(path, create=create)
            except Exception as error:
                self.show_error(error)
                return False
            counts, locked = overview(project), StudyStore(project.db).lock()  # before other threads queue for it
            self._begin(project)
            remember_project(project.folder)
            if counts.scans:
                self.session.load("backup", lambda: back_up_daily(project.db), lambda _: None)
            if locked:  # it was closed in reader mode, and a reader may be at the computer
                from hepascope_workbench.reading.locked import ReaderMode

                self.reading = ReaderMode(self.session, self)
        else:
            counts = overview(self.session.project)
        self.session.go(page or ("results" if counts.runs else "scans" if counts.scans else "import"))
        return True

    def close_project(self) -> bool:
        if leaving := self._may_leave():
            self._begin(None)
        return leaving

    def show_error(self, error: Exception) -> None:
        self._errors.add(error)

    def show_help(self, name: str = "") -> None:
        def show(module: ModuleType) -> None:
            self.manual = manual = self.manual or module.Manual(self)
            manual.show()
            manual.turn_to(name or (self.workspace.step.manual if self.workspace else "first-study"))
            manual.raise_()

        self.session.load("manual", lambda: import_module("hepascope_workbench.shell.manual"), show)

    def take_drop(self, paths: list[Path]) -> None:
        first = paths[0]
        if is_project(first) or first.suffix.lower() in (PACKAGE_SUFFIX, PACK_SUFFIX):
            self.open_path(first)
            return
        if not self.workspace:
            self.commands.new_project(f"{first.stem} study")
        if self.workspace:
            self.workspace.take_drop(paths)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(ask.dropped_paths(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        # Later, so that a dialog does not hold up the program that the files were dragged from.
        self.session.post(self.take_drop, ask.dropped_paths(event.mimeData()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_leave():
            event.ignore()
            return
        save_layout("geometry", self.saveGeometry())
        self.session.close()

    def _show_sitting(self, sitting: Sitting) -> None:
        from hepascope_workbench.reading.window import window_for

        self.reading = window_for(sitting)
        self.reading.show()

    def _may_leave(self) -> bool:
        jobs = self.session.worker.jobs
        return not jobs or ask.confirm(
            self,
            f"“{jobs[0].title}” is still running.",
            "If you stop it now, what it has finished is kept and you can go on from there later.",
            "Stop and close",
        )

    def _begin(self, project: Project | None) -> None:
        self.session.close()
        self.session = Session(project)
        self.session.failed.connect(lambda error: self.show_error(error))
        self.undo_group.addStack(self.session.undo_stack)
        self.undo_group.setActiveStack(self.session.undo_stack)
        self.workspace = Workspace(self.session) if project else None
        if self.workspace:
            self.workspace.help_wanted.connect(self.show_help)
        page = self.workspace or Welcome(self.session, self.commands.starters, self.open_project)
        self.setCentralWidget(page)
        page.setFocus()
        self.setWindowTitle(f"{project.name} – Hepascope" if project else "Hepascope")
        self.project_changed.emit()


def _sitting_in(package: Path) -> Sitting:
    from hepascope.readers.sitting import open_sitting

    return open_sitting(package)
