import csv

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QPushButton

from hepascope import Project, import_folder, load_protocol, load_run, write_bmode_cohort, write_rf_cohort
from hepascope.formats.profiles import profile_from_options
from hepascope.simulate.settings import SMALL
from hepascope_workbench.train.form import ProtocolForm
from hepascope_workbench.viewer import profile_dialog
from hepascope_workbench.widgets import ask

BRIEF = ["epochs=2", "samples_per_epoch=64", "folds=3", "bag=1"]


def open_cohort(app, tmp_path, write_cohort, patients=30):
    sheet = write_cohort(tmp_path / "scans", patients, images=1, settings=SMALL)
    with Project(tmp_path / "project", create=True) as project:
        import_folder(project, sheet.parent, sheet)
    return app.open(tmp_path / "project", "train")


def train(app, page, *changes):
    page.setup.use(page.setup.protocol.changed([*BRIEF, *changes]))
    app.settle()
    assert page.setup.start.isEnabled(), page.setup.estimate.text()
    page.setup.start.click()


@pytest.mark.parametrize("name", ["bmode-quick", "bmode", "bmode-paper", "rf-quick", "rf", "rf-paper"])
def test_the_form_shows_a_protocol_without_changing_it(app, name):
    form = app.leaf_through(ProtocolForm(app.window, load_protocol(name)))
    form.fields["seed"].setText("77")
    assert form.protocol == load_protocol(name, ["seed=77"])


def test_an_opened_file_replaces_every_section_of_the_form(app, tmp_path, monkeypatch):
    form = app.leaf_through(ProtocolForm(app.window, load_protocol("bmode-paper")))
    form.fields["training.epochs"].setText("7")
    load_protocol("rf-quick").save(tmp_path / "mine.toml")
    monkeypatch.setattr(ask, "file", lambda *_: tmp_path / "mine.toml")
    [open_file] = [each for each in form.findChildren(QPushButton) if each.text() == "Open a file…"]
    open_file.click()
    assert form.protocol == load_protocol(tmp_path / "mine.toml")
    assert app.leaf_through(form).fields["training.epochs"].text() == str(form.protocol.training.epochs)


def test_no_explanation_in_the_form_is_cut_off(app):
    form = ProtocolForm(app.window, load_protocol("bmode"))
    form.show()
    for section in range(form.sections.count()):
        form.sections.setCurrentRow(section)
        app.settle()
        texts = [text for text in form.findChildren(QLabel) if text.isVisible() and text.wordWrap()]
        assert texts
        assert [text.text() for text in texts if text.heightForWidth(text.width()) > text.height()] == []
    form.close()


def test_the_form_refuses_a_bad_value_and_saves_a_good_one(app, tmp_path, monkeypatch):
    form = app.leaf_through(ProtocolForm(app.window, load_protocol("bmode-paper")))
    assert "samples.window_samples" not in form.fields
    form.fields["training.epochs"].setText("many")
    assert not form.ok.isEnabled()
    assert "epochs" in form.problem.message.text()
    form.fields["training.epochs"].setText("7")
    form.fields["search.kernel"].setText("3, 5")
    form.fields["model.network"].setCurrentText("table-1c")
    monkeypatch.setattr(ask, "save_as", lambda *_: tmp_path / "mine.toml")
    form.save.click()
    saved = load_protocol(tmp_path / "mine.toml")
    assert (saved.training.epochs, saved.search.kernel, saved.model.network) == (7, (3, 5), "table-1c")


def test_a_cohort_that_is_too_small_is_refused_before_the_start(app, tmp_path):
    page = open_cohort(app, tmp_path, write_bmode_cohort, patients=4)
    assert not page.setup.start.isEnabled()
    assert "patients" in page.setup.estimate.text()


def test_stop_keeps_a_model_and_the_run_goes_on_later(app, tmp_path):
    page = open_cohort(app, tmp_path, write_bmode_cohort)
    assert page.setup.targets.currentData() == "swv"
    assert "CPU" in page.setup.computer.device.text() or not page.setup.computer.reason.text()
    train(app, page, "epochs=30", "samples_per_epoch=128")
    app.qtbot.waitUntil(lambda: any(len(c.train_loss) > 1 for c in page.monitor.live.curves), timeout=300_000)
    [row] = app.window.workspace.job_bar.rows.values()
    row.stop.click()
    app.settle()
    stopped = load_run(app.session.project)
    assert (stopped.status, stopped.model_path.is_file()) == ("stopped", True)
    app.choose("Close Project")
    page = app.open(tmp_path / "project", "train")
    page.resume.click()
    app.settle()
    assert [len(curve.train_loss) for curve in page.monitor.live.curves] == [30] * 3
    assert load_run(app.session.project).verdict.sentence in page.state.message.text()


def test_a_search_fills_the_leaderboard_and_its_model_explains_a_new_scan(app, tmp_path, monkeypatch):
    page = open_cohort(app, tmp_path, write_bmode_cohort)
    train(app, page, "network=search", "trials=3", "method=random", "scheme=test-set", "test_share=0.3")
    app.settle()
    monitor = page.monitor
    monitor.setCurrentIndex(1)
    assert [row[-1] for row in monitor.leaderboard.rows][:3] == ["Chosen", "Trained in full", "Trained in full"]
    monitor.setCurrentIndex(2)
    second = monitor.live.leaderboard[1]
    spot = monitor.ranking.position_of(0, 2, second.score).toPoint()
    app.qtbot.mouseClick(monitor.ranking.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    assert monitor.leaderboard.currentIndex().row() == 1
    assert monitor.layers.toPlainText().splitlines() == list(second.layers)
    assert monitor.trial_losses.figure.panels[0].marks

    scan = next(write_bmode_cohort(tmp_path / "new", 2, 1, seed=5, settings=SMALL).parent.rglob("*.dcm"))
    (broken := tmp_path / "broken.dcm").write_bytes(scan.read_bytes()[:5000])
    page = app.go("apply")
    app.window.take_drop([scan, broken])
    app.settle()
    [scored] = page.applied.scans
    shown = "⚠ " * bool(scored.warnings) + scored.summary
    assert page.table.rows == [(scan.name, shown), ("broken.dcm", "Not scored")]
    x, y, width, height = scored.roi.bounds
    heat = page.explanation.heat.image[..., 3]
    assert heat[y : y + height, x : x + width].sum() == heat.sum() > 0
    monkeypatch.setattr(ask, "save_as", lambda *_: tmp_path / "scores.csv")
    page.save.click()
    first = next(csv.DictReader((tmp_path / "scores.csv").read_text("utf-8-sig").splitlines()))
    assert float(first["prediction"]) == pytest.approx(scored.values[0].prediction)


def test_a_real_rf_frame_is_scored_once_its_sampling_rate_is_given(app, tmp_path, shared, monkeypatch):
    train(app, open_cohort(app, tmp_path, write_rf_cohort, patients=40))
    app.settle()
    monkeypatch.setattr(profile_dialog, "ask_profile", lambda *_: profile_from_options(None, 40e6))
    page = app.go("apply")
    app.window.take_drop(list(shared.glob("data/rf/phantom-mat-v5/*.mat")))
    app.settle()
    explanation = page.explanation
    assert explanation.prediction.text().startswith("stage: F")
    assert [mark.label for mark in explanation.votes.figure.panels[0].marks][:4] == ["≥F1", "≥F2", "≥F3", "≥F4"]
    assert explanation.warnings.isVisible()
    assert page.table.rows[0][1].startswith("⚠ F")
    assert explanation.view.picture is not None
