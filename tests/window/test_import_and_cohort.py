import csv
import shutil

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

import scan_files as make
from hepascope.formats.profiles import ScannerProfile
from hepascope.project.project import Project
from hepascope_workbench.cohort import edits
from hepascope_workbench.cohort.model import FIRST_LABEL, FLAGS, PATIENT
from hepascope_workbench.viewer import profile_dialog
from hepascope_workbench.widgets import ask
from studies import Study

Key = Qt.Key
SHEET = "Study | File;Patient;Name;Stage;kPa | a;1;A Lee;F1;3 | b;1;A Lee;F1;12 | c;<b>2;B Li;F2-3;27 | z;3;;;"


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path)
    study.pictures("p1/a.png", "p1/b.png", "p2/c.png")
    return study


@pytest.fixture
def cohort(app, study):
    """The Cohort page, with the table in focus."""
    study.put("p2/copy.png", (study.folder / "p1/a.png").read_bytes())
    with Project(study.root / "project", create=True) as study.project:
        study.load("file,patient,stage,swv | a,1,F1,1.1 | b,1,F1,1.2 | c,2,F3,2.5 | copy,2,F3,2.4")
    page = app.open(study.root / "project", "cohort")
    study.project = app.session.project
    app.window.activateWindow()
    app.qtbot.waitUntil(app.window.isActiveWindow)
    page.scans.table.setFocus()
    return page


def pick(app, table, row, title):
    table.selectRow(row)
    app.qtbot.keyClick(table, Key.Key_Space)
    next(action for action in table.menu.actions() if action.text() == title).trigger()
    table.menu.hide()
    app.settle()


def type_in(app, table, row, column, text):
    table.setCurrentIndex(table.scans.index(row, column))
    app.qtbot.keyClicks(table, text[0])
    editor = table.focusWidget()
    app.qtbot.keyClicks(editor, text[1:])
    app.qtbot.keyClick(editor, Key.Key_Return)
    app.settle()


def shown(table, column):
    return [table.scans.index(row, column).data() for row in range(table.scans.rowCount())]


def test_the_columns_tab_swaps_two_classes(app, study):
    page = app.open(study.root / "project")
    app.window.take_drop([study.folder, study.sheet("file,patient,class | a,1,lean | b,1,lean | c,2,fatty")])
    app.settle()
    pick(app, page.preview.columns, 2, "Make lean the positive class")
    assert "The positive class is lean." in page.preview.columns.rows[2][3]
    page.go.click()
    app.settle()
    assert app.session.project.labels.get("class").classes == ("fatty", "lean")


def test_no_older_correction_is_undone_after_an_import(app, cohort, study):
    type_in(app, cohort.scans.table, 0, FIRST_LABEL, "F4")
    assert app.session.undo_stack.canUndo()
    app.window.take_drop([study.sheet("file,patient | a,1 | c,2")])
    app.settle()
    app.window.workspace.page.go.click()
    app.settle()
    assert not app.session.undo_stack.canUndo()


def test_drop_check_answer_and_import(app, study):
    study.put("bad.dcm", b"nothing")
    page = app.open(study.root / "project")
    study.project = app.session.project
    app.window.take_drop([study.folder, study.sheet(SHEET)])
    app.settle()
    preview = page.preview
    assert (page.go.text(), study.project.scans.count()) == ("Import 3 scans", 0)
    assert [row[1] for row in preview.columns.rows] == [
        "File or folder",
        "Patient id",
        "Not imported",
        "METAVIR stage",
        "",
    ]
    assert [row[:2] for row in preview.lists["rows"].rows] == [["Row 6", "z"]]
    assert preview.lists["skipped"].rows[0][0] == "bad.dcm"
    assert preview.questions.isVisible()

    pick(app, preview.questions, 0, "F3")
    pick(app, preview.questions, 1, "Shear-wave kPa, converted to m/s")
    assert [row[0] for row in preview.questions.rows] == ["F3", "Shear-wave kPa, converted to m/s"]
    assert "√(kPa / 3)" in preview.columns.rows[4][3]
    page.go.click()
    app.settle()
    assert page.banner.title.text() == "Imported 3 scans"
    assert list(study.column("swv").values()) == [1, 2, 3]
    assert study.column("stage")["p2/c.png"] == "F3"
    assert len(study.project.rois.all()) == 3


def test_the_page_asks_for_a_column_and_for_patients(app, study):
    page = app.open(study.root / "project")
    page.take_drop([study.folder, study.sheet("Bild,stage | a,F1 | c,F2")])
    app.settle()
    assert not page.go.isEnabled() and "Choose the meaning" in page.banner.message.text()
    pick(app, page.preview.columns, 0, "File or folder")
    assert not page.go.isEnabled() and "under Patients" in page.banner.message.text()
    page.options.patients.setCurrentText("One folder for each patient")
    page.options.patients.activated.emit(0)
    app.settle()
    assert page.go.isEnabled()
    assert [row[1] for row in page.preview.lists["files"].rows] == ["p1", "p1", "p2"]


def test_rf_without_a_sampling_rate_leads_to_the_profile_dialog(app, study, monkeypatch):
    path = study.put("rf.mat", make.mat(rf=make.echoes()))
    profile = ScannerProfile(sampling_hz=40e6, probe="linear", line_pitch_mm=0.3)
    monkeypatch.setattr(profile_dialog, "ask_profile", lambda _, asked, __: profile if asked == path else None)
    page = app.open(study.root / "project")
    page.take_drop([path])
    app.settle()
    assert "sampling rate" in page.profile_banner.message.text()
    page.describe.click()
    app.settle()
    assert not page.profile_banner.isVisible()
    page.go.click()
    app.settle()
    assert [record.info.rf.sampling_hz for record in app.session.project.scans.all()] == [40e6]


def test_an_empty_cohort_leads_to_the_import(app, tmp_path):
    assert app.open(tmp_path / "project", "cohort").empty.title.text() == "No cohort yet"


@pytest.mark.parametrize("most_at_once", [500, 0], ids=["at once", "in the background"])
def test_correct_by_keyboard_and_undo(app, study, cohort, monkeypatch, most_at_once):
    monkeypatch.setattr(edits, "MOST_AT_ONCE", most_at_once)
    table = cohort.scans.table
    type_in(app, table, 0, FIRST_LABEL, "f4")
    assert shown(table, FIRST_LABEL) == list(study.column("stage").values()) == ["F4", "F4", "F3", "F3"]
    type_in(app, table, 2, FIRST_LABEL + 1, "1,75")
    table.setCurrentIndex(table.scans.index(3, FIRST_LABEL + 1))
    app.qtbot.keyClick(table, Key.Key_Delete)
    app.settle()
    assert shown(table, FIRST_LABEL + 1) == ["1.10", "1.20", "1.75", ""]
    type_in(app, table, 3, PATIENT, "01")
    assert study.column("patient")["p2/copy.png"] == "1"

    type_in(app, table, 0, FIRST_LABEL, "F7")
    assert "not one of F0" in str(app.errors.pop())
    for _ in range(4):
        app.session.undo_stack.undo()
    app.settle()
    assert shown(table, PATIENT) == ["1", "1", "2", "2"]
    assert shown(table, FIRST_LABEL) == ["F1", "F1", "F3", "F3"]
    assert shown(table, FIRST_LABEL + 1) == ["1.10", "1.20", "2.50", "2.40"]


def test_flags_filters_sorting_and_exclusions(app, study, cohort):
    table = cohort.scans.table
    assert shown(table, FLAGS) == ["Copy, other patient", "", "", "Copy, other patient"]
    table.horizontalHeader().setSortIndicator(FIRST_LABEL + 1, Qt.SortOrder.DescendingOrder)
    cohort.scans.shown.setCurrentText("Flagged")
    app.settle()
    assert shown(table, FIRST_LABEL + 1) == ["2.40", "1.10"]

    cohort.tabs.setCurrentWidget(cohort.copies)
    app.settle()
    assert all(glimpse.view.picture for glimpse in cohort.copies.pair)
    cohort.copies.action.click()
    app.settle()
    assert not cohort.copies.action.isEnabled()

    app.session.go("cohort", scan_id=study.id_of("p1/b.png"))
    app.settle()
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().accept())
    cohort.scans.exclude.click()
    app.settle()
    assert {file for file, reason in study.column("excluded").items() if reason} == {"p1/b.png", "p2/copy.png"}
    cohort.scans.exclude.click()
    app.settle()
    assert cohort.headline.text() == "2 patients · 2 exams · 4 scans · 1 excluded"


def test_a_new_sheet_shows_its_changes_first(app, study, cohort, monkeypatch):
    monkeypatch.setattr(ask, "file", lambda *_: study.sheet("file,patient,stage | a,1,F1 | c,2,F4"))
    cohort.update_labels()
    app.settle()
    page = app.window.workspace.page
    changes = page.preview.lists["changes"]
    assert changes.isVisible() and changes.rows == [["p2/c.png", "stage", "F3", "F4", ""]]
    assert study.column("stage")["p2/c.png"] == "F3"
    page.go.click()
    app.settle()
    assert "F4" in shown(app.go("cohort").scans.table, FIRST_LABEL)


def test_find_a_moved_folder_and_export(app, study, cohort, monkeypatch):
    app.go("import")
    far = study.root / "a/b/c"
    shutil.move(study.folder, far)
    app.go("cohort")
    assert "4 scans cannot be found" in cohort.missing.message.text()
    monkeypatch.setattr(ask, "folder", lambda *_: far)
    monkeypatch.setattr(ask, "save_as", lambda *_: study.root / "out.csv")
    cohort.find_folder()
    cohort.export()
    app.settle()
    assert not cohort.missing.isVisible()
    rows = list(csv.DictReader((study.root / "out.csv").read_text().splitlines()))
    assert [row["stage"] for row in rows] == ["F1", "F1", "F3", "F3"]
