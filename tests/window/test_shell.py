import gc
import threading
import weakref
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QAbstractButton, QLabel, QListWidget, QListWidgetItem, QSplitter

from hepascope import import_folder, write_bmode_cohort
from hepascope.errors import HepascopeError
from hepascope.files import user_folder
from hepascope.project.labels import Label
from hepascope.project.project import Project, is_project
from hepascope.simulate.settings import SMALL
from hepascope_workbench.shell import collector, settings
from hepascope_workbench.shell.errors import ErrorDialog
from hepascope_workbench.shell.help import AboutDialog, ShortcutsDialog
from hepascope_workbench.shell.pages import STEPS, Step
from hepascope_workbench.shell.project_dialogs import NewFolderDialog
from hepascope_workbench.shell.theme import DARK, LIGHT, icon, theme
from hepascope_workbench.shell.window import MainWindow
from hepascope_workbench.widgets import ask
from hepascope_workbench.widgets.dialogs import Dialog


def labels(app):
    return [label.name for label in app.session.project.labels.all()]


def define(app, name):
    app.session.project.labels.define(Label(name=name, kind="number"))


@pytest.fixture
def new_folder(monkeypatch, tmp_path):
    """Go ahead in every dialog. A new project's folder is the one returned."""

    def agree(dialog):
        if hasattr(dialog, "place"):
            dialog.place.setText(str(tmp_path))
            dialog.name.setText("Étude 肝臓")
        return dialog.ok.isEnabled()

    monkeypatch.setattr(Dialog, "agreed", agree)
    return tmp_path / "Étude 肝臓"


def test_a_newcomer_makes_a_project_and_finds_it_again(app, new_folder):
    app.window.centralWidget().tiles[0].click()
    assert is_project(new_folder)
    assert app.window.workspace.step.key == "import"
    app.choose("Close Project")
    [recent] = [b for b in app.window.centralWidget().findChildren(QAbstractButton) if b.text() == new_folder.name]
    recent.click()
    assert app.session.project.folder == new_folder


@pytest.mark.parametrize("content", [b"", b"\0\xff", b"[1]", b'{"recent": 3, "geometry": "x"}'])
def test_damaged_settings_give_way_to_new_ones(content, qtbot, tmp_path):
    (user_folder() / settings.FILE).write_bytes(content)
    qtbot.addWidget(MainWindow())
    settings.remember_project(tmp_path)
    assert settings.recent_projects() == [tmp_path]


def test_the_next_window_has_the_size_of_the_last(app, qtbot):
    app.window.showMaximized()
    app.window.close()
    qtbot.addWidget(window := MainWindow())
    assert window.isMaximized()


def test_a_new_project_never_lands_on_an_existing_folder(app, new_folder):
    new_folder.mkdir()
    app.choose("New Project…")
    assert (app.window.workspace, list(new_folder.iterdir())) == (None, [])


def test_every_page_of_an_empty_project_says_what_belongs_there(app, tmp_path):
    app.open(tmp_path)
    for step in STEPS[1:]:
        app.window.workspace.next.click()
        app.settle()
        assert app.window.workspace.step is step
        page = app.window.workspace.page
        assert any(label.isVisible() and len(label.text()) > 40 for label in page.findChildren(QLabel)), step.key


def test_a_project_that_cannot_be_opened_leaves_the_present_one_open(app, tmp_path):
    app.open(tmp_path / "mine")
    with Project(tmp_path / "busy", create=True):
        assert not app.window.open_project(tmp_path / "busy")
    assert "already open" in str(app.errors.pop())
    define(app, "still saves")
    assert labels(app) == ["still saves"]


def test_a_dropped_project_opens(app, tmp_path):
    Project(tmp_path, create=True).close()
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(tmp_path / "project.hepascope"))])
    event = QDropEvent(QPointF(), Qt.DropAction.CopyAction, mime, Qt.MouseButton.LeftButton, Qt.KeyboardModifier(0))
    app.window.dropEvent(event)
    app.settle()
    assert app.session.project.folder == tmp_path


def test_a_job_can_be_paused_and_closing_asks_before_it_stops_it(app, tmp_path, monkeypatch):
    app.open(tmp_path)

    def endless(progress):
        progress.begin("Counting", 10)
        while not threading.Event().wait(0.005):
            progress.check()

    job = app.session.run_job("Long job", endless)
    row = app.window.workspace.job_bar.rows[job]
    app.qtbot.waitUntil(lambda: row.status.text() == "Counting")
    row.pause.click()
    assert (job.progress.paused, row.status.text()) == (True, "Paused")
    monkeypatch.setattr(ask, "confirm", lambda *_: False)
    assert not app.window.close()
    assert job.state == "running"
    monkeypatch.setattr(ask, "confirm", lambda *_: True)
    assert app.window.close()
    assert job.state == "stopped"
    Project(tmp_path).close()


def test_only_the_latest_load_of_a_kind_is_shown(app):
    gate, shown = threading.Event(), []
    app.session.load("scan", lambda: gate.wait() and "slow", shown.append)
    app.session.load("scan", lambda: "quick", shown.append)
    app.qtbot.waitUntil(lambda: bool(shown))
    gate.set()
    app.settle()
    assert shown == ["quick"]


def test_an_edit_that_fails_is_reported_and_cannot_be_undone(app, tmp_path):
    app.open(tmp_path)
    app.session.edit("Divide", lambda: 1 / 0, lambda: None)
    assert isinstance(app.errors.pop(), ZeroDivisionError)
    assert not app.window.commands.undo.isEnabled()


def test_a_backup_is_restored_from_the_menu(app, tmp_path, new_folder):
    app.open(tmp_path / "study")
    define(app, "kept")
    app.choose("Back Up Now")
    define(app, "regretted")
    app.choose("Restore a Backup…")
    assert labels(app) == ["kept"]


def test_a_project_is_packed_and_unpacked_from_the_menu(app, tmp_path, new_folder, monkeypatch):
    app.open(tmp_path / "study")
    define(app, "swv")
    for question in ("save_as", "file"):
        monkeypatch.setattr(ask, question, lambda *_: tmp_path / "study.hepapack")
    app.choose("Pack Project…")
    app.choose("Unpack a Project…")
    assert (app.session.project.folder, labels(app)) == (new_folder, ["swv"])


def test_an_unexpected_error_is_one_sentence_with_a_diagnostic_that_names_nobody(app, tmp_path, monkeypatch):
    dialog = ErrorDialog(app.window)
    patient = "".join(["Jane", "Doe"])
    for _ in range(3):
        try:
            raise KeyError(f"/home/{patient}/scan.dcm")
        except KeyError as error:
            dialog.add(error)
    assert dialog.banner.message.text().count("your work is saved") == 1
    monkeypatch.setattr(ask, "save_as", lambda *_: tmp_path / "diagnostic.txt")
    dialog.save.click()
    written = (tmp_path / "diagnostic.txt").read_text()
    assert "KeyError" in written
    assert "test_an_unexpected_error" in written
    assert patient not in written + dialog.banner.message.text()
    assert "/" not in written
    dialog.accept()
    dialog.add(HepascopeError("Choose <b>another</b>."))
    assert (dialog.banner.message.text(), dialog.save.isVisible()) == ("Choose <b>another</b>.", False)
    dialog.accept()


def test_each_page_has_its_own_help(app, tmp_path):
    app.open(tmp_path)
    for step in STEPS:
        app.go(step.key)
        app.choose("Help for This Page")
        manual = app.window.manual
        assert manual.text.toPlainText().startswith(manual.contents.currentItem().text())
        assert step.title.rstrip("s").lower() in manual.text.toPlainText().lower()
    assert manual.text.verticalScrollBar().value() > 0  # the last page's help is a section
    manual.text.anchorClicked.emit(QUrl("first-study.md"))
    assert (manual.contents.currentRow(), manual.text.verticalScrollBar().value()) == (0, 0)
    manual.close()


def test_shortcuts_and_licences_are_listed(app, tmp_path):
    app.open(tmp_path, "train")
    app.choose("Keyboard Shortcuts")
    tree = app.window.findChild(ShortcutsDialog).tree
    [start] = tree.findItems("Start training", Qt.MatchFlag.MatchRecursive)
    assert start.text(1) == "Ctrl+Return"
    app.choose("About Hepascope")
    listed = app.window.findChild(AboutDialog).licences.toPlainText()
    assert "pydicom" in listed
    assert "LGPL" in listed
    assert "pytest" not in listed


def test_the_theme_changes_at_once(app):
    try:
        for name, colours in (("Dark", DARK), ("Light", LIGHT)):
            app.choose(name)
            assert app.window.grab().toImage().pixelColor(5, 300).name() == colours.window
    finally:
        theme().use("light")


def test_icons_follow_the_theme(app, tmp_path):
    def ink():
        picture = app.window.workspace.next.icon().pixmap(128).toImage()
        return picture.pixelColor(64, 64).name()

    app.open(tmp_path)
    try:
        for scheme, colours in (("dark", DARK), ("light", LIGHT)):
            theme().use(scheme)
            assert ink() == colours.accent
    finally:
        theme().use("light")


def test_hidden_pages_and_lists_follow_the_theme(app, tmp_path):
    page = app.open(tmp_path, "import")
    listing = QListWidget(page)
    item = QListWidgetItem(icon("stop", "muted"), "", listing)
    app.go("cohort")
    try:
        for scheme, colours in (("dark", DARK), ("light", LIGHT)):
            theme().use(scheme)
            app.qtbot.waitUntil(
                lambda c=colours: item.icon().pixmap(128).toImage().pixelColor(64, 64).name() == c.muted
            )
            assert page.scans_zone.grab().toImage().pixelColor(12, 12).name() == colours.surface
    finally:
        theme().use("light")


def test_the_window_answers_while_a_page_loads_and_a_drop_waits_for_it(app, tmp_path, monkeypatch):
    gate, load = threading.Event(), Step.page_class
    monkeypatch.setattr(Step, "page_class", lambda step: gate.wait(30) and load(step))
    (sheet := tmp_path / "labels.csv").write_text("file,swv\na.png,1.2\n")
    app.window.open_project(tmp_path / "study", create=True)
    app.window.take_drop([sheet])
    app.qtbot.wait(20)
    assert not app.window.workspace.pages
    gate.set()
    app.settle()
    assert app.window.workspace.page.draft.sheet_path == sheet


def test_the_size_of_the_window_and_of_its_panes_are_remembered(app, tmp_path):
    sheet = write_bmode_cohort(tmp_path / "scans", 2, 1, settings=SMALL)
    with Project(tmp_path / "study", create=True) as project:
        import_folder(project, sheet.parent, sheet)
    splitter = app.open(tmp_path / "study", "scans").findChild(QSplitter)
    dragged = splitter.sizes()[0] + 40
    splitter.moveSplitter(dragged, 1)
    app.choose("Close Project")
    assert app.open(tmp_path / "study", "scans").findChild(QSplitter).sizes()[0] == dragged
    app.choose("Close Project")
    app.window.resize(1000, 600)
    app.window.close()
    app.qtbot.addWidget(later := MainWindow())
    assert later.height() == 600
    later.session.close()


def test_a_new_project_is_offered_beside_the_last_but_not_beside_the_demo(app, tmp_path):
    for folder in (tmp_path / "mine", user_folder() / "Demo"):
        app.open(folder)
    assert NewFolderDialog(app.window, "New Project", "Next").folder == tmp_path / "Next"


def test_old_objects_are_collected_only_while_the_window_rests(app, monkeypatch):
    class Knot:
        def __init__(self):
            self.itself = self

    def turn(worked_s):
        clock[0] += worked_s
        sweeper.timeout.emit()

    clock = [0.0]
    monkeypatch.setattr(collector, "time", SimpleNamespace(thread_time=lambda: clock[0]))
    monkeypatch.setattr(gc, "freeze", lambda: None)
    monkeypatch.setattr(gc, "get_threshold", lambda: (10**9, 0, 0))
    sweeper = collector.Collector(app.window)
    sweeper.stop()
    old = Knot()
    turn(0)
    alive, old = weakref.ref(old), None
    for _ in range(2 * collector.RESTING_TURNS):
        turn(0.02)
    assert alive()
    for _ in range(collector.RESTING_TURNS):
        turn(0.001)
    assert not alive()
