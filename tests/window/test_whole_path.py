"""A newcomer's first study, from the welcome page to files for a paper, by the window's own controls."""

import csv

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from hepascope import load_run, write_bmode_cohort
from hepascope.simulate.settings import SMALL
from hepascope_workbench.plots.exporting import ExportDialog
from hepascope_workbench.train.form import ProtocolForm
from hepascope_workbench.widgets import ask
from hepascope_workbench.widgets.dialogs import Dialog
from hepascope_workbench.widgets.table import TextTable

PATIENTS = 40
BRIEF = {"training.epochs": "3", "training.samples_per_epoch": "192"}


def click(app, button):
    assert button.isVisible() and button.isEnabled(), button.text()
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)
    app.settle()


def go_on_to(app, key):
    click(app, app.window.workspace.next)
    assert app.window.workspace.step.key == key
    return app.window.workspace.page


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_from_a_folder_of_scans_to_exported_results(app, tmp_path, monkeypatch):
    def fill_in(dialog):
        if isinstance(dialog, ProtocolForm):
            for name, value in BRIEF.items():
                app.leaf_through(dialog).fields[name].setText(value)
        else:
            dialog.place.setText(str(tmp_path))
        return dialog.ok.isEnabled()

    sheet = write_bmode_cohort(tmp_path / "scans", PATIENTS, 1, settings=SMALL)
    (sheet.parent / "broken.dcm").write_bytes(b"not a scan")
    (out := tmp_path / "paper").mkdir()
    monkeypatch.setattr(Dialog, "agreed", fill_in)
    monkeypatch.setattr(ask, "save_as", lambda _parent, _title, name, _kinds: out / name)
    click(app, app.window.centralWidget().tiles[0])

    importing = app.window.workspace.page
    app.window.take_drop([sheet.parent, sheet])
    app.settle()
    assert importing.go.text() == f"Import {PATIENTS} scans"
    importing.with_rois.setChecked(False)
    click(app, importing.go)
    assert "broken.dcm" in [row[0] for table in importing.findChildren(TextTable) for row in table.rows]

    assert go_on_to(app, "cohort").scans.table.model().rowCount() == PATIENTS
    scans = go_on_to(app, "scans")
    first = app.session.current_scan
    scans.browser.step(1)
    app.settle()
    assert scans.shown
    assert app.session.current_scan != first

    rois = go_on_to(app, "rois")
    click(app, rois.place_button)
    assert rois.summary.text() == f"{PATIENTS} of {PATIENTS} scans have an ROI"

    train = go_on_to(app, "train")
    click(app, train.setup.settings)
    click(app, train.setup.start)
    run = load_run(app.session.project)
    assert (run.status, run.protocol.name, run.protocol.training.epochs) == ("finished", "bmode-quick", 3)
    assert all(curve.train_loss for curve in train.monitor.live.curves)
    click(app, train.results)

    results = app.window.workspace.page
    assert results.verdict.title.text() == run.verdict.sentence
    assert all(stat.isVisible() for stat in results.stats)  # the model, and the baseline beside it
    for plot, kind in (("agreement", "png"), ("agreement", "pdf"), ("roc", "svg")):
        click(app, results.explore.plot_buttons[plot])
        click(app, results.explore.card.export_button)
        [dialog] = [dialog for dialog in results.findChildren(ExportDialog) if dialog.isVisible()]
        dialog.kind.setCurrentIndex(dialog.kind.findData(kind))
        click(app, dialog.save_button)
    results.exports["predictions"].trigger()
    app.settle()

    saved = {path.suffix: path for path in out.iterdir()}
    assert np.asarray(Image.open(saved[".png"])).std() > 0
    assert saved[".pdf"].read_bytes().startswith(b"%PDF")
    assert "Sensitivity" in saved[".svg"].read_text("utf-8")
    scored, given = rows_of(saved[".csv"]), rows_of(sheet)
    truths = sorted(float(row["truth"]) for row in scored)
    assert truths == pytest.approx(sorted(float(row["swv"]) for row in given))
    mse = np.mean([(float(row["truth"]) - float(row["prediction"])) ** 2 for row in scored])
    assert float(results.stats[0].value.text().removeprefix("MSE ")) == pytest.approx(mse, abs=0.005)
    assert not any(row["patient"] in saved[".csv"].read_text("utf-8") for row in given)
