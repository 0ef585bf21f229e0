import gc

import pytest
from PySide6.QtCore import QCoreApplication, QEvent

from hepascope_workbench.shell.window import MainWindow


class Driver:
    """The real window, with the waiting that a user does."""

    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.window = MainWindow()
        self.errors = []
        self.window.show_error = self.errors.append
        self.window.resize(1366, 768)
        self.window.show()

    @property
    def session(self):
        return self.window.session

    def open(self, folder, page=None):
        """Open a project, which is made if need be and must not be open elsewhere. Returns the page on show."""
        self.window.open_project(folder, page, create=True)
        self.settle()
        return self.window.workspace.page

    def go(self, page):
        self.session.go(page)
        self.settle()
        return self.window.workspace.page

    def choose(self, text):
        """Choose a command from the menus."""
        actions = (action for menu in self.window.commands.menus for action in menu.actions())
        [action] = [action for action in actions if action.text().replace("&", "") == text]
        assert action.isEnabled()
        action.trigger()
        self.settle()

    def leaf_through(self, form):
        """Turn to each section of a protocol's form."""
        for section in range(form.sections.count()):
            form.sections.setCurrentRow(section)
        return form

    def settle(self, seconds=300):
        """Wait until every job and load has finished and its result is on screen."""
        for _ in range(2):
            self.qtbot.wait(5)
            self.qtbot.waitUntil(lambda: self.session.idle, timeout=seconds * 1000)


@pytest.fixture
def app(qtbot):
    """A `Driver`. The test fails if it leaves an error in `app.errors`."""
    gc.disable()  # as in the product: only the window's thread may collect widgets
    driver = Driver(qtbot)
    yield driver
    driver.session.close()
    driver.window.close()
    driver.window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    gc.enable()
    if driver.errors:
        raise driver.errors[0]
