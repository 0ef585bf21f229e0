import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from hepascope.cohort.importing import import_folder
from hepascope.project.project import Project
from hepascope.roi.shapes import Roi
from hepascope.simulate.cohorts import write_bmode_cohort, write_rf_cohort
from hepascope.simulate.settings import SMALL
from roi.drawn import speckle_fan

Key, Modifier, LEFT = Qt.Key, Qt.KeyboardModifier, Qt.MouseButton.LeftButton


def opened(app, tmp_path, **options):
    with Project(tmp_path / "project", create=True) as project:
        import_folder(project, tmp_path / "scans", **options)
    page = app.open(tmp_path / "project", "rois")
    app.window.activateWindow()
    app.qtbot.waitUntil(app.window.isActiveWindow)
    page.place_button.click()
    app.settle()
    page.tabs.setCurrentIndex(0)
    page.editor.canvas.setFocus()
    return page


@pytest.fixture
def page(app, tmp_path):
    labels = write_bmode_cohort(tmp_path / "scans", patients=2, images=3, settings=SMALL)
    return opened(app, tmp_path, labels=labels)


def saved(page):
    return page.session.project.rois.get(page.session.current_scan)


def press(app, *keys, modifier=Modifier.NoModifier):
    for key in keys:
        QTest.keyClick(QApplication.focusWidget(), key, modifier)
        app.settle()


def drag(app, page, start, end):
    canvas = page.editor.canvas
    first, last = (canvas.source_to_widget(point).toPoint() for point in (start, end))
    QTest.mousePress(canvas.viewport(), LEFT, pos=first)
    QTest.mouseMove(canvas.viewport(), (first + last) / 2)
    QTest.mouseRelease(canvas.viewport(), LEFT, pos=last)
    app.settle()


def test_an_empty_project_says_what_to_do(app, tmp_path):
    assert app.open(tmp_path / "project", "rois").empty.title.text() == "No scans yet"


def test_each_drag_is_saved_and_is_one_undo_step(app, page):
    assert page.summary.text() == "6 of 6 scans have an ROI"
    assert page.editor.details.preview.image is not None
    placed = saved(page)
    drag(app, page, placed.centre, (placed.centre[0] + 20, placed.centre[1] + 30))
    moved = saved(page)
    assert moved.bounds == pytest.approx(placed.moved(20, 30).bounds, abs=1)
    right, bottom = moved.corners[2]
    drag(app, page, (right, bottom), (right + 10, bottom + 16))
    assert saved(page).bounds == pytest.approx((moved.x, moved.y, moved.width + 10, moved.height + 16), abs=1)
    drag(app, page, (150, 260), (230, 300))
    assert saved(page).bounds == pytest.approx((150, 260, 80, 40), abs=1)
    press(app, Key.Key_Z, Key.Key_Z, modifier=Modifier.ControlModifier)
    assert saved(page) == page.editor.canvas.roi == moved
    page.editor.undo.click()
    assert page.session.project.rois.placement(page.session.current_scan).method == "box"
    page.editor.redo.click()
    assert saved(page) == moved


def test_everything_works_by_keyboard(app, page):
    placed = saved(page)
    press(app, Key.Key_Right, Key.Key_Down, modifier=Modifier.ShiftModifier)
    press(app, Key.Key_Left, modifier=Modifier.ControlModifier)
    assert saved(page).bounds == (placed.x + 10, placed.y + 10, placed.width - 1, placed.height)
    press(app, Key.Key_P, Key.Key_Space, Key.Key_Escape)
    assert (page.editor.canvas.tool, saved(page).polygon) == ("adjust", None)
    x, y = saved(page).centre
    press(app, Key.Key_P, Key.Key_Space)
    for arrow in (Key.Key_Right, Key.Key_Down):
        press(app, arrow, arrow, modifier=Modifier.ShiftModifier)
        press(app, Key.Key_Space)
    press(app, Key.Key_Return, Key.Key_V, Key.Key_Left)
    assert saved(page).polygon == ((x - 1, y), (x + 20, y), (x + 20, y + 20))
    press(app, Key.Key_Delete)
    assert saved(page) is None
    press(app, Key.Key_N)
    details = page.editor.details
    assert (details.width_field.value(), details.height_field.value()) == pytest.approx((35, 20), abs=0.3)
    press(app, Key.Key_A, modifier=Modifier.ShiftModifier)
    assert saved(page) == placed


def test_a_size_in_millimetres_is_copied_to_the_next_scan_and_the_patient(app, page):
    project, records = page.session.project, page.editor.browser.records
    before = project.rois.all()
    page.editor.details.width_field.setValue(20)
    own = saved(page)
    assert own.width * records[0].info.mm_per_pixel[0] == pytest.approx(20, abs=0.3)
    assert own.height == before[records[0].id].height
    press(app, Key.Key_C)
    assert (page.session.current_scan, saved(page)) == (records[1].id, own)
    press(app, Key.Key_C, modifier=Modifier.ShiftModifier)
    assert project.rois.all() == before | {record.id: own for record in records[:3]}


def test_a_polygon_is_drawn_by_clicks(app, page):
    canvas, corners = page.editor.canvas, [(200, 150), (280, 160), (260, 220), (210, 200)]
    page.editor.tools["polygon"].click()
    for corner in [*corners, corners[0]]:
        QTest.mouseClick(canvas.viewport(), LEFT, pos=canvas.source_to_widget(corner).toPoint())
    np.testing.assert_allclose(saved(page).polygon, corners, atol=1)


def test_a_drag_on_an_rf_fan_gives_lines_and_samples(app, tmp_path):
    page = opened(app, tmp_path, labels=write_rf_cohort(tmp_path / "scans", patients=2))
    press(app, Key.Key_R)
    drag(app, page, (40, 400), (200, 900))
    assert saved(page).bounds == pytest.approx((40, 400, 160, 500), abs=4)


def test_review_goes_worst_first_and_adapting_places_the_rest(app, tmp_path):
    (tmp_path / "scans").mkdir()
    for seed in range(13):
        Image.fromarray(speckle_fan(np.random.default_rng(seed), (240, 320), (0.8, 1.5))).save(
            tmp_path / "scans" / f"{seed:02}.png"
        )
    blank = np.zeros((480, 640), np.uint8)
    blank[10:20, 10:200:3] = 255
    Image.fromarray(blank).save(tmp_path / "scans" / "99.png")
    page = opened(app, tmp_path, patients_from="file")
    sheet, rois = page.review.sheet, page.session.project.rois
    press(app, Key.Key_T)
    assert (sheet.cards[0][0].file, len(sheet.cards)) == ("99.png", 14)
    press(app, Key.Key_A, Key.Key_F)
    assert (page.tabs.currentIndex(), page.session.current_scan) == (0, sheet.cards[0][0].record.id)
    press(app, Key.Key_Down, Key.Key_A)
    assert (page.tabs.currentIndex(), len(sheet.cards), page.adapt_button.isEnabled()) == (1, 12, False)

    own = Roi(x=190, y=160, width=44, height=26)
    *corrected, last = (entry.record.id for entry, _ in sheet.cards)
    page.book.draw("Draw ROI", dict.fromkeys(corrected, own))
    app.settle()
    page.adapt_button.click()
    app.settle()
    assert rois.get(last).bounds == pytest.approx(own.bounds, abs=15)
    press(app, Key.Key_A, modifier=Modifier.ShiftModifier)
    assert (sheet.cards, rois.placement(last).accepted) == ([], True)


def test_a_stray_drag_beside_the_fan_leaves_the_roi(app, page):
    placed = saved(page)
    drag(app, page, (4, 90), (30, 130))
    assert saved(page) == page.editor.canvas.roi == placed
    assert "no echoes" in str(app.errors.pop())


def test_scans_of_nobody_are_not_one_patient_to_copy_to(app, tmp_path):
    (tmp_path / "scans").mkdir()
    for seed in range(2):
        Image.fromarray(np.random.default_rng(seed).integers(40, 160, (64, 64), np.uint8)).save(
            tmp_path / f"scans/{seed}.png"
        )
    editor = opened(app, tmp_path).editor
    assert editor.copy_next.isEnabled() and not editor.copy_patient.isEnabled()
