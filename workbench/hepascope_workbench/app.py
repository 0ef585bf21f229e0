"""Starting the window."""

import sys
import threading
import traceback
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication, QWidget

from hepascope.jobs.processes import WorkerProcess
from hepascope_resources import resource
from hepascope_workbench.shell.collector import Collector
from hepascope_workbench.shell.commands import PACKAGE_SUFFIX
from hepascope_workbench.shell.errors import ErrorDialog
from hepascope_workbench.shell.theme import theme
from hepascope_workbench.shell.window import MainWindow

# A job in pure Python gives the window's thread its turn this often.
SWITCH_INTERVAL_S = 0.0001


class Application(QApplication):
    def __init__(self) -> None:
        super().__init__(sys.argv[:1])
        self.setApplicationName("Hepascope")
        self.setDesktopFileName("hepascope")
        self.setWindowIcon(QIcon(str(resource("icons", "hepascope.svg"))))
        theme().use_saved()
        self.window: QWidget | None = None
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        WorkerProcess.gives_way = True
        sys.excepthook = lambda _kind, error, _traceback: self._report(error)
        Collector(self)
        _spare_imports_a_search()

    def open(self, path: Path | None, page: str | None = None) -> None:
        """Show a reader's package on its own, and anything else in the main window."""
        if path and path.suffix.lower() == PACKAGE_SUFFIX:
            from hepascope_workbench.reading.window import open_package

            self.window = open_package(path)
            self.window.show()
            return
        window = self.window = MainWindow()
        window.show()
        if path:
            QTimer.singleShot(0, lambda: window.open_path(path, page))

    def event(self, event: QEvent) -> bool:
        # macOS names a double-clicked file in an event, and not on the command line.
        if isinstance(event, QFileOpenEvent) and isinstance(self.window, MainWindow):
            self.window.open_path(Path(event.file()))
            return True
        return super().event(event)

    def _report(self, error: BaseException) -> None:
        if not isinstance(error, Exception) or threading.current_thread() is not threading.main_thread():
            sys.__excepthook__(type(error), error, error.__traceback__)
            if isinstance(error, KeyboardInterrupt):
                self.closeAllWindows()
        else:
            # It may have come out of a paint event: let go of that event's painter, and show nothing until it is over.
            traceback.clear_frames(error.__traceback__)
            QTimer.singleShot(0, lambda: self.show_error(error))

    def show_error(self, error: Exception) -> None:
        if isinstance(self.window, MainWindow):
            self.window.show_error(error)
        else:
            dialog = ErrorDialog(self.window)
            dialog.add(error)
            dialog.exec()


def _spare_imports_a_search() -> None:
    """PySide reads the source of each module that loads, for `__feature__`, which is not used here. That takes a sixth
    of the time that a page needs to load, and there is no public way to turn it off."""
    if feature := sys.modules.get("shibokensupport.feature"):
        vars(feature)["_mod_uses_pyside"] = lambda _module: False


def run_window(path: Path | None = None, page: str | None = None) -> int:
    app = Application()
    try:
        app.open(path, page)
    except Exception as error:
        app.show_error(error)
        return 1
    return app.exec()


def main() -> None:
    """The entry point of menus and double-clicks, which have no terminal."""
    sys.exit(run_window(Path(sys.argv[1]) if len(sys.argv) > 1 else None))


if __name__ == "__main__":
    main()
