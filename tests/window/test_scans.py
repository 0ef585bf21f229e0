import numpy as np
import pytest
from PIL import Image, ImageDraw
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

import scan_files as make
from hepascope.cohort.importing import import_folder
from hepascope.formats.opening import open_scan
from hepascope.formats.profiles import load_profile, saved_profiles
from hepascope.project.project import Project
from hepascope.roi.placement import Placement
from hepascope.roi.shapes import Roi
from hepascope_workbench.viewer.profile_dialog import ProfileDialog

Key, Button = Qt.Key, Qt.MouseButton


@pytest.fixture
def show(app, tmp_path):
    """Import files, given by their path under a patient's folder, and turn to the Scans page."""

    def show(files):
        for name, data in files.items():
            (tmp_path / "scans" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "scans" / name).write_bytes(data)
        with Project(tmp_path / "project", create=True) as project:
            assert import_folder(project, tmp_path / "scans", patients_from="folder").imported == len(files)
        page = app.open(tmp_path / "project", "scans")
        app.window.activateWindow()
        app.qtbot.waitUntil(app.window.isActiveWindow)
        return page

    return show


def screen(px_per_cm, seed):
    """Speckle beside a numbered depth scale."""
    image = Image.new("L", (400, 320))
    image.paste(Image.fromarray(make.speckle(260, 300, seed=seed)), (20, 30))
    draw = ImageDraw.Draw(image)
    for number, y in enumerate(range(30, 300, px_per_cm)):
        draw.line([(360, y), (366, y)], 255)
        draw.text((370, y - 6), str(number), 255)
    return make.picture(np.asarray(image), "JPEG", quality=80)


def drag(qtbot, view, start, end, button=Button.LeftButton):
    first, last = (view.to_widget(*point).toPoint() for point in (start, end))
    qtbot.mouseMove(view.viewport(), first)
    qtbot.mousePress(view.viewport(), button, pos=first)
    for point in ((first + last) / 2, last):
        qtbot.wait(20)  # pyqtgraph drops moves that follow one another closely
        qtbot.mouseMove(view.viewport(), point)
    qtbot.mouseRelease(view.viewport(), button, pos=last)


def when_asked(answer):
    """Have a function fill in the next dialog, which must then be able to go ahead."""

    def fill():
        if (dialog := QApplication.activeModalWidget()) is None:
            return QTimer.singleShot(10, fill)
        try:
            answer(dialog)
            assert dialog.ok.isEnabled()
            return dialog.ok.click()
        except BaseException:
            dialog.reject()
            raise

    QTimer.singleShot(10, fill)


def test_an_empty_project_leads_to_import(app, tmp_path):
    assert app.open(tmp_path / "project", "scans").empty.title.text() == "No scans yet"


def test_true_aspect_zoom_pan_levels_and_measuring(app, show, qtbot):
    page = show({"A/1": make.dicom(make.speckle(100, 300), PixelSpacing=[0.6, 0.2])})
    view = page.view

    def size():
        return view.to_widget(300, 100) - view.to_widget(0, 0)

    fitted = size()
    assert fitted.x() == pytest.approx(fitted.y(), abs=2)
    under = QPointF(view.to_widget(75, 25))
    turn = QWheelEvent(
        under,
        view.mapToGlobal(under),
        QPoint(),
        QPoint(0, 240),
        Button.NoButton,
        Qt.KeyboardModifier.NoModifier,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(view.viewport(), turn)
    assert size().x() == pytest.approx(fitted.x() * 1.25**2, abs=3)
    assert (view.to_widget(75, 25) - under).manhattanLength() < 4
    place = view.to_widget(130, 50)
    drag(qtbot, view, (150, 50), (130, 50))
    assert (view.to_widget(150, 50) - place).manhattanLength() < 4
    qtbot.keyClick(view, Key.Key_0)
    assert size() == fitted

    drag(qtbot, view, (150, 50), (110, 50), Button.RightButton)
    assert page.controls.window_width.value() == round(view.window_width) < 200
    page.controls.level.setValue(60)
    assert np.mean(view.image.getLevels()) == 60

    qtbot.keyClick(view, Key.Key_M)
    drag(qtbot, view, (30, 10), (180, 76.67))
    assert float(page.ruler.text.toPlainText().removesuffix(" mm")) == pytest.approx(50, abs=0.3)


def test_browsing_by_keyboard_and_search(app, show, qtbot, tmp_path):
    names = ["<b>A/1.png", "<b>A/2.png", "<b>A/3.png", "B/1.png", "C/1.png", "C/2.png"]
    page = show({name: make.picture(make.speckle(60, 60, seed=seed), "PNG") for seed, name in enumerate(names)})
    browser, visited = page.browser, []
    assert browser.tally.text() == "6 scans, 3 patients"
    for key in (Key.Key_Right, Key.Key_Down, Key.Key_Down, Key.Key_Right, Key.Key_PageDown, Key.Key_Home):
        qtbot.keyClick(browser.tiles, key)
        visited.append(names.index(browser.entry.file))
    assert visited == [1, 2, 3, 4, 5, 0]
    app.settle()
    assert not browser.tiles.thumbnails.get(browser.current).isNull()

    qtbot.keyClicks(browser.search, "c/ 2.P")
    app.settle()
    assert np.array_equal(page.view.picture.pixels, make.speckle(60, 60, seed=5))
    qtbot.keyClicks(browser.search, "x")
    app.settle()
    assert (page.view.picture, page.view.message) == (None, "No scan matches the search.")

    (tmp_path / "scans/B/1.png").unlink()
    app.session.go("scans", scan_id=browser.entries[3].record.id)
    app.settle()
    assert browser.search.text() == "" and "no longer where it was" in page.view.message


def test_pictures_keep_their_height_where_a_heading_stood_before(app, show, qtbot):
    names = ["A/1.png", "A/2.png", *(f"Bee/{number}.png" for number in range(9))]
    page = show({name: make.picture(make.speckle(60, 60, seed=seed), "PNG") for seed, name in enumerate(names)})
    browser = page.browser
    qtbot.keyClicks(browser.search, "bee")
    app.settle()
    tiles = browser.tiles
    heights = [tiles.rowHeight(row) for row, (_, _, is_heading) in enumerate(tiles.grid.rows) if not is_heading]
    assert len(heights) > 2 and set(heights) == {tiles.verticalHeader().defaultSectionSize()}


def test_one_drag_calibrates_the_scans_with_that_depth_scale(app, show, qtbot):
    depths = {"A/1.jpg": 50, "A/2.jpg": 40, "B/1.jpg": 50, "B/2.jpg": 25}
    page = show({name: screen(px_per_cm, seed) for seed, (name, px_per_cm) in enumerate(depths.items())})

    def scales():
        return [record.info.mm_per_pixel for record in app.session.project.scans.all()]

    page.details.calibrate.click()
    app.settle()
    when_asked(lambda dialog: dialog.length.setValue(50))
    drag(qtbot, page.view, (363, 30.5), (365, 280.5))
    app.settle()
    assert scales() == [pytest.approx((0.2, 0.2), rel=0.01), None] * 2
    assert "set by hand" in page.details.facts["Scale"] and page.view.picture.mm_per_pixel
    app.session.undo_stack.undo()
    app.settle()
    assert scales() == [None] * 4


def test_choosing_a_loops_frames(app, show, qtbot):
    frames = make.speckle(6, 64, 64)
    page = show({"A/loop": make.dicom(frames, FrameTime=20)})
    scans = app.session.project.scans
    first, rois = scans.all()[0].frame, app.session.project.rois
    accepted = Placement(roi=Roi(x=4, y=4, width=30, height=30), method="liver", accepted=True)
    rois.save({scans.all()[0].id: accepted})
    for frame, action in ((5, page.loop.use), (1, page.loop.add)):
        page.loop.slider.setValue(frame)
        app.settle()
        assert np.array_equal(page.view.picture.pixels, frames[frame])
        action.click()
        app.settle()
    assert [record.frame for record in scans.all()] == [5, 1]
    ids = [record.id for record in scans.all()]
    for step in (app.session.undo_stack.undo, app.session.undo_stack.redo):
        step()
        app.settle()
    assert [record.id for record in scans.all()] == ids  # later steps name the scan by its id
    app.session.undo_stack.setIndex(0)
    app.settle()
    assert [record.frame for record in scans.all()] == [first]
    assert rois.placement(ids[0]) == accepted
    page.loop.play.click()
    qtbot.waitUntil(lambda: page.shown.index != first)


def test_rf_gets_its_geometry_once_and_shows_the_line_under_the_cursor(app, show, qtbot):
    page = show({f"{name}/1.mat": make.mat(rf=make.echoes(600, 64, seed)) for seed, name in enumerate("AB")})
    assert "sampling rate" in page.details.warning.text()

    def describe(dialog):
        qtbot.waitUntil(lambda: dialog.settled)
        dialog.form.fields["probe"].set_value("convex")
        for key, text in {"sampling_hz": "12,5", "radius_mm": "40", "span_degrees": "70"}.items():
            qtbot.keyClicks(dialog.form.fields[key], text)
        qtbot.waitUntil(lambda: dialog.settled)

    when_asked(describe)
    page.details.describe.click()
    app.settle()
    assert [record.info.rf.sampling_hz for record in app.session.project.scans.all()] == [12.5e6] * 2
    assert not page.view.picture.inside.all()
    qtbot.mouseMove(page.view.viewport(), page.view.to_widget(*page.view.picture.to_picture(10.5, 450)).toPoint())
    assert page.traces.line == 10 and abs(page.traces.sample - 450) < 4
    assert np.array_equal(page.traces.signal.yData, make.echoes(600, 64)[:, 10])
    assert float(page.traces.spectrum_title.text().split()[-2]) == pytest.approx(2.5, abs=0.7)
    page.maps.choice.setCurrentIndex(1)
    app.settle()
    assert page.maps.overlay.values.shape == page.view.picture.pixels.shape


@pytest.mark.parametrize(
    ("data", "answers"),
    [
        (make.echoes().T.tobytes(), {"binary.samples": 200, "binary.lines": 48}),
        (make.mat(a=make.echoes(64, 64), b=make.echoes().T), {"variable": "b", "axes": ("lines", "samples")}),
    ],
    ids=["headerless", "two arrays"],
)
def test_the_profile_dialog_saves_what_the_command_line_takes(app, qtbot, tmp_path, data, answers):
    (path := tmp_path / "capture.bin").write_bytes(data)
    dialog = ProfileDialog(app.window, path)
    dialog.show()
    qtbot.waitUntil(lambda: dialog.settled)
    assert dialog.view.picture is None and not dialog.ok.isEnabled()
    for key, value in answers.items():
        dialog.form.fields[key].set_value(value)
    dialog.form.fields["sampling_hz"].setText("fast")
    qtbot.waitUntil(lambda: dialog.settled)
    assert "not a number" in dialog.banner.message.text() and not dialog.ok.isEnabled()
    dialog.form.fields["sampling_hz"].setText("40")
    dialog.name.setText("Lab")
    qtbot.waitUntil(lambda: dialog.settled)
    assert dialog.view.picture is not None
    dialog.ok.click()
    scan = open_scan(path, load_profile(saved_profiles()["Lab"]))
    assert np.array_equal(scan.frame(0), make.echoes()) and scan.info.rf.sampling_hz == 40e6
