from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QGuiApplication, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from finished_runs import SEARCH, STAGES, VELOCITY, finished_runs
from hepascope.cohort.importing import import_folder
from hepascope.figures import spec
from hepascope.jobs.progress import Progress
from hepascope.project.project import Project
from hepascope.runs.controls import run_control
from hepascope.simulate.cohorts import write_bmode_cohort
from hepascope.simulate.settings import SMALL
from hepascope_workbench.plots.view import FigureView
from hepascope_workbench.widgets import ask

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


@pytest.fixture
def page(app, tmp_path, tmp_path_factory):
    page = app.open(finished_runs(tmp_path_factory).copy_to(tmp_path / "project"), "results")
    choose(app, page.run_list, VELOCITY)
    return page


def choose(app, box, value):
    box.setCurrentIndex(box.findData(value))
    app.settle()


def press(app, button):
    QTest.mouseClick(button, LEFT)
    app.settle()


def turn_to(app, page, tab):
    page.tabs.setCurrentWidget(tab)
    app.settle()
    return tab


def mouse(view, kind, at, button=NONE, held=NONE):
    QApplication.sendEvent(view.viewport(), QMouseEvent(kind, at, at, button, held, Qt.KeyboardModifier.NoModifier))


def drag(view, path):
    mouse(view, QEvent.Type.MouseButtonPress, path[0], LEFT, LEFT)
    for at in path[1:]:
        mouse(view, QEvent.Type.MouseMove, at, held=LEFT)
    mouse(view, QEvent.Type.MouseButtonRelease, path[-1], LEFT)


def first(view, panel, kind):
    return next(mark for mark in view.figure.panels[panel].marks if isinstance(mark, kind))


def listed(page, selected=False):
    cases = page.explore.cases
    rows = [i.row() for i in cases.selectionModel().selectedRows()] if selected else range(cases.model().rowCount())
    return {cases.key(row) for row in rows}


def test_an_empty_page_points_to_training_and_still_plans_a_sample_size(app, tmp_path):
    page = app.open(tmp_path / "empty", "results")
    assert page.empty.title.text() == "No results yet" and not page.export_button.isEnabled()
    page.planning_action.trigger()
    dialog = QApplication.activeModalWidget()
    app.settle()
    needed = int(dialog.answer.text().split()[0])
    dialog.auc.setValue(0.95)
    app.settle()
    assert int(dialog.answer.text().split()[0]) < needed
    dialog.auc.setValue(0.6)
    app.settle()
    assert "must lie between" in dialog.sentence.text()
    dialog.accept()


def test_from_the_verdict_by_way_of_a_point_to_its_scan(app, page):
    run, view = page.loaded.run, page.explore.card.view
    assert page.verdict.title.text() == run.verdict.sentence
    assert page.stats[1].name.text() == "Training mean"
    assert float(page.stats[1].value.text().split()[1]) == pytest.approx(
        run.metrics["trivial"]["swv"]["mse"].value, abs=0.006
    )

    choose(app, page.explore.level, True)
    points = first(view, 0, spec.Points)
    index = int(np.argmax(points.x))
    at = view.position_of(0, points.x[index], points.y[index])
    mouse(view, QEvent.Type.MouseMove, at)
    app.settle()
    peek = page.explore.card.peek
    assert peek.isVisible() and points.keys[index] in peek.codes.text() and not peek.picture.pixmap().isNull()
    drag(view, [at])
    app.settle()
    assert app.window.workspace.page is not page
    assert app.session.current_scan == run.scans.at[points.keys[index], "id"]


def test_a_lasso_selects_the_same_patients_in_every_plot_and_in_the_table(app, page):
    view = page.explore.card.view
    points = first(view, 0, spec.Points)
    low, high = view.figure.panels[0].x.limits
    low, high, cut = low + 0.02, high - 0.02, float(np.sort(points.x)[19:21].mean())
    drag(view, [view.position_of(0, x, y) for x, y in ((cut, low), (high, low), (high, high), (cut, high))])
    stiff = set(points.patients[points.x > cut])
    assert len(stiff) == 10 and view.figure.selected == stiff == listed(page, selected=True)

    press(app, page.explore.plot_buttons["stages"])
    assert view.figure.selected == stiff
    page.explore.cases.selectRow(25)
    assert view.figure.selected == {page.explore.cases.key(25)}
    assert turn_to(app, page, page.gallery).card.view.figure.selected == view.figure.selected


def test_dragging_the_threshold_updates_the_counts_and_lists_the_misses(app, page):
    press(app, page.explore.plot_buttons["roc"])
    view, counts = page.explore.card.view, page.explore.counts
    handle, scores = first(view, 0, spec.Handle), first(view, 1, spec.Points)
    assert not counts.trial.isVisible()
    drag(view, [view.position_of(0, handle.x[i], handle.y[i]) for i in (handle.index, 5)])

    positive, called = page.loaded.results.cases().truth >= 1.37, scores.y >= first(view, 1, spec.Rule).at
    assert called.sum() == 5 and counts.trial.isVisible()
    assert [int(counts.cells[name].text()) for name in ("tp", "fn")] == [
        (positive & called).sum(),
        (positive & ~called).sum(),
    ]
    assert listed(page) == set(scores.keys[positive != called])
    QTest.keyClick(view, Qt.Key.Key_Right)
    assert first(view, 0, spec.Handle).index == 6
    press(app, counts.reset)
    assert first(view, 1, spec.Rule).at == 1.37


def test_a_cell_of_the_confusion_matrix_selects_its_patients(app, page):
    choose(app, page.run_list, STAGES)
    press(app, page.explore.plot_buttons["confusion"])
    view = page.explore.card.view
    counts = first(view, 0, spec.Cells).counts
    row, column = np.unravel_index(counts.argmax(), counts.shape)
    drag(view, [view.position_of(0, column, row)])
    scans = page.loaded.run.scans
    assert scans["truth"][scans["patient"].isin(listed(page, selected=True))].tolist() == [row] * counts.max()


def test_what_is_saved_and_copied_is_what_is_on_screen(app, page, tmp_path, monkeypatch):
    choose(app, page.explore.colour, "sex")
    view = page.explore.card.view
    at = view.position_of(0, 1.6, 1.6)
    wheel = QWheelEvent(
        at, at, QPoint(), QPoint(0, 480), NONE, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(view.viewport(), wheel)
    dialog = page.explore.card.export()
    app.settle()
    assert dialog.chosen().panels[0].x.limits == pytest.approx(view.panels[0].box.viewRange()[0])
    assert np.ptp(dialog.chosen().panels[0].x.limits) < np.ptp(view.figure.panels[0].x.limits) / 2
    assert not dialog.preview.picture.isNull()

    dialog.panel_list.item(2).setCheckState(Qt.CheckState.Checked)
    assert len(dialog.chosen().panels) == 3
    dialog.dpi.setCurrentIndex(0)
    dialog.kind.setCurrentIndex(dialog.kind.findData("tiff"))
    monkeypatch.setattr(ask, "save_as", lambda _, __, name, ___: tmp_path / name)
    for button in (dialog.copy_button, dialog.data_button, dialog.save_button):
        press(app, button)
    with Image.open(tmp_path / "figure.tiff") as saved:
        assert saved.width == QGuiApplication.clipboard().image().width() == pytest.approx(175 / 25.4 * 300, abs=1)
    assert "Sex: F" in (tmp_path / "figure.csv").read_text("utf-8-sig")
    QGuiApplication.clipboard().clear()

    for name in ("predictions", "model"):
        page.exports[name].trigger()
        app.settle()
    assert (tmp_path / "run-1-model.safetensors").read_bytes() == page.loaded.run.model_path.read_bytes()
    assert (
        (tmp_path / "run-1-predictions.csv").read_text().startswith("scan,exam,patient,task,fold,truth,prediction\nS0")
    )


def test_checks_subgroups_comparison_and_search(app, page):
    choose(app, page.run_list, SEARCH)
    assert "look 2 at the test set" in page.verdict.message.text()  # the first run scored everybody
    assert {"Confounders", "Test set", "Baselines"} <= {r.title for r in turn_to(app, page, page.baselines).remarks}
    choose(app, turn_to(app, page, page.subgroups).column, "sex")
    assert [row[1] for row in page.subgroups.table.view.rows] == ["F", "M"]
    assert "that both scored" in turn_to(app, page, page.compare).sentence.text()

    view = turn_to(app, page, page.training).ranking.view
    others = first(view, 0, spec.Points)
    drag(view, [view.position_of(0, others.x[0], others.y[0])])
    trial = next(trial for trial in page.loaded.run.trials if others.keys[0] == f"test:{trial.number}")
    assert [row[0] for row in page.training.layers.rows] == list(trial.layers)

    gallery = turn_to(app, page, page.gallery)
    for place, entry in enumerate(gallery.entries):
        gallery.listing.setCurrentRow(place)
        app.settle()
        assert (gallery.card.view.figure if gallery.card.isVisible() else gallery.table.table).name == entry.name


def test_on_a_laptop_four_panels_fill_their_card_and_no_layer_is_cut_off(app, page):
    page.window().resize(1366, 768)
    choose(app, page.run_list, STAGES)
    view = turn_to(app, page, page.gallery).card.view
    plots = [item.box.sceneBoundingRect() for item in view.panels]
    assert view.figure.name == "roc" and len({plot.top() for plot in plots}) == 2
    assert 0.8 * view.height() < plots[-1].bottom() < view.height()

    choose(app, page.run_list, SEARCH)
    page.link.results.run.record.layers += ("Mean, deviation and depth trend of each channel",)
    layers = turn_to(app, page, page.training).layers
    assert layers.fontMetrics().horizontalAdvance(layers.rows[-1][0]) > layers.width()
    assert layers.columnWidth(0) <= layers.viewport().width()
    for row, (text,) in enumerate(layers.rows):
        needed = layers.fontMetrics().boundingRect(0, 0, layers.columnWidth(0), 0, Qt.TextFlag.TextWordWrap, text)
        assert needed.height() <= layers.rowHeight(row)


def test_the_whole_scan_is_sharp_only_while_somebody_asks_for_it(app, page):
    gallery = turn_to(app, page, page.gallery)

    def blurred_on_turning_to(*names):
        for name in names:
            gallery.listing.setCurrentRow([entry.name for entry in gallery.entries].index(name))
        app.settle()
        return "blurred" in gallery.card.view.shown_figure().caption

    assert not gallery.sharp.isVisible() and blurred_on_turning_to("roi")
    gallery.sharp.click()
    assert gallery.sharp.isVisible() and not blurred_on_turning_to()
    assert blurred_on_turning_to("flow", "roi")


def test_controls_are_one_click_away(app, page, tmp_path, monkeypatch):
    controls = turn_to(app, page, page.controls)
    press(app, controls.run_buttons["sites"])
    assert page.loaded.run.id == VELOCITY and page.run_list.count() == 4
    assert len(controls.card.view.figure.panels[0].y.names) == 3

    with Project(tmp_path / "other", create=True) as other:
        sheet = write_bmode_cohort(tmp_path / "scans", 10, 1, seed=5, settings=SMALL)
        import_folder(other, sheet.parent, sheet)
    monkeypatch.setattr(ask, "folder", lambda *_: tmp_path / "other")
    press(app, controls.run_buttons["elsewhere"])
    assert "10 patients of another project" in controls.finding.message.text()
    assert controls.card.view.figure.panels[0].y.names == ("This project", "Other project")


def test_a_stopped_control_is_resumed_and_not_started_again(app, page):
    progress = Progress(on_event=lambda kind, _: kind == "epoch" and progress.stop())
    assert run_control(app.session.project, page.loaded.run, "shuffled", progress=progress).status == "stopped"
    controls = turn_to(app, page, page.controls)
    assert controls.run_buttons["shuffled"].text() == "Resume"
    press(app, controls.run_buttons["shuffled"])
    assert (controls.run_buttons["shuffled"].text(), page.run_list.count()) == ("Again", 4)


def test_a_control_runs_where_training_does(app, page, monkeypatch):
    asked = []

    def start_run(project, protocol, target, scheduler, progress, **named):
        asked.append((scheduler, named))
        return page.loaded.run

    monkeypatch.setattr("hepascope.runs.running.start_run", start_run)
    app.session.cluster = "head-node:8786", Path("keys")
    press(app, turn_to(app, page, page.controls).run_buttons["shuffled"])
    assert asked == [("head-node:8786", {"tls_folder": Path("keys"), "control_of": VELOCITY})]


def test_edited_cut_offs_lose_their_citation_reach_the_plots_and_can_be_undone(app, page):
    press(app, page.explore.plot_buttons["bands"])
    page.cutoffs_action.trigger()
    dialog = QApplication.activeModalWidget()
    dialog.preset.activated.emit(0)
    assert "Treacher" in dialog.source.text()
    dialog.edges[0].setValue(2.5)
    dialog.ok.click()
    assert "rising order" in dialog.problem.text() and not dialog.source.text()
    dialog.edges[0].setValue(1.5)
    press(app, dialog.ok)
    assert first(page.explore.card.view, 0, spec.Rule).at == 1.5
    app.session.undo_stack.undo()
    app.settle()
    assert first(page.explore.card.view, 0, spec.Rule).at == 1.37


def test_a_dense_cloud_is_drawn_where_its_points_are_and_can_be_walked_by_keyboard(qtbot):
    x, y = np.random.default_rng(0).uniform((0, 0), (1, 0.5), (35_000, 2)).T
    keys = np.arange(35_000).astype(str)
    unit = spec.Axis(limits=(0, 1))
    qtbot.addWidget(view := FigureView())
    view.resize(500, 400)
    view.set_figure(spec.Figure("a", "A", [spec.Panel([spec.Points(x, y, keys=keys, patients=keys)], unit, unit)]))
    view.show()
    picture = view.grab().toImage()
    inside, outside = (picture.pixelColor(view.position_of(0, 0.5, height).toPoint()) for height in (0.47, 0.53))
    assert inside.blue() - inside.red() > 60 and outside == view.palette().base().color()

    QTest.keyClick(view, Qt.Key.Key_Right)
    QTest.keyClick(view, Qt.Key.Key_Space)
    assert view.figure.selected == {str(x.argmin())}
    mouse(view, QEvent.Type.MouseMove, view.position_of(0, x[77], y[77]) + QPointF(0.01, 0))
    assert view.pointed.key == "77"
