import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hepascope.cohort.importing import import_folder, import_labels
from hepascope.cohort.placement import place_rois
from hepascope.formats.opening import open_scan
from hepascope.formats.scan import RfGeometry
from hepascope.project.project import Project
from hepascope.roi.extraction import RoiPixels, extract
from hepascope.roi.placing import place
from hepascope.runs.exporting import export_onnx, onnx_input
from hepascope.runs.external import score_model
from hepascope.runs.facts import Preparation
from hepascope.runs.model_file import ModelError, load_model
from hepascope.runs.predicting import predict
from hepascope.runs.preparation import prepare
from hepascope.runs.running import start_run
from hepascope.simulate.cohorts import write_rf_cohort
from hepascope.simulate.settings import Settings

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format1"


def test_new_scans_get_a_stage_a_range_and_a_saliency_map(trained, new_patches):
    applied = predict(trained.model_path, [new_patches / f"Doe9x{stage}_0.png" for stage in (0, 4)], explain=True)
    mild, severe = applied.scans
    assert (mild.summary, severe.summary) in [(a, b) for a in ("F0", "F1") for b in ("F3", "F4")]
    assert all(value.low <= value.prediction <= value.high for value in mild.values)
    assert mild.saliency.shape == (32, 32)
    assert mild.warnings == applied.warnings == []


def test_the_command_warns_of_a_strange_scan_and_goes_past_a_bad_one(trained, cli, tmp_path):
    noise = np.random.default_rng(0).integers(20, 200, (32, 32), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.png")
    (tmp_path / "broken.png").write_bytes(b"nothing")
    result = cli("predict", trained.model_path, tmp_path / "broken.png", tmp_path / "noise.png", "--json").json
    assert [row["task"] for row in result["predictions"]] == [">=F1", ">=F2", ">=F3", ">=F4"]
    assert "unlike the training set" in result["predictions"][0]["warnings"][0]
    assert [Path(row["file"]).name for row in result["skipped"]] == ["broken.png"]
    assert cli("predict", trained.model_path, tmp_path / "broken.png").status == 1


def test_a_saved_rf_model_gives_the_runs_own_predictions(rf, brief, tmp_path):
    run = start_run(rf, brief("rf", "network=small", "scheme=test-set", "validation_folds=2", "epochs=1"), "swv")
    row = run.predictions.iloc[0]
    (scan,) = predict(run.model_path, [rf.scans.source(int(run.scans.at[row["scan"], "id"])).path]).scans
    assert scan.values[0].prediction == pytest.approx(row["prediction"], abs=1e-5)
    assert scan.votes["swv"].shape == (32,)
    assert onnx_gives(run.model_path, scan, tmp_path) == pytest.approx([row["prediction"]], abs=1e-4)


def test_a_model_trained_on_rf_windows_in_the_liver_finds_the_liver_in_new_frames(project, tmp_path, brief):
    sheet = write_rf_cohort(tmp_path / "rf", patients=40, settings=Settings(samples=1000, lines=64))
    import_folder(project, sheet.parent, sheet)
    place_rois(project, rf_liver=True)
    run = start_run(project, brief("rf", "network=small", "scheme=test-set", "validation_folds=2", "epochs=1"), "swv")
    row = run.predictions.iloc[0]
    scan_id = int(run.scans.at[row["scan"], "id"])
    path, placed = project.scans.source(scan_id).path, project.rois.placement(scan_id)
    (scan,) = predict(run.model_path, [path]).scans
    opened = open_scan(path)
    assert placed.method == "liver"
    assert scan.roi == placed.roi != place(opened.info, opened.frame(0)).roi
    assert scan.values[0].prediction == pytest.approx(row["prediction"], abs=1e-5)


def test_a_phantom_is_scored_once_its_sampling_rate_is_given(shared, cli):
    phantom = next((shared / "data/rf/phantom-mat-v5").glob("*.mat"))
    assert "--sampling-hz" in cli("predict", FORMAT_1 / "rf-model.safetensors", phantom).err
    rows = cli("predict", FORMAT_1 / "rf-model.safetensors", phantom, "--sampling-hz", "40e6", "--json").json[
        "predictions"
    ]
    assert all(0 < row["prediction"] < 1 and row["warnings"] for row in rows)


def test_a_model_of_format_1_still_gives_its_numbers():
    (scan,) = predict(FORMAT_1 / "rf-model.safetensors", [FORMAT_1 / "rf-frame.mat"]).scans
    expected = json.loads((FORMAT_1 / "rf-predictions.json").read_text())
    assert {value.task: value.prediction for value in scan.values} == pytest.approx(expected, abs=1e-4)


def test_a_damaged_model_is_refused(trained, tmp_path):
    whole = trained.model_path.read_bytes()
    for content, words in [
        (whole[:-9], "damaged"),
        (whole[:-999] + bytes(999), "damaged"),
        (whole.replace(b'format\\":1', b'format\\":2'), "newer"),
    ]:
        (tmp_path / "model.safetensors").write_bytes(content)
        with pytest.raises(ModelError, match=words):
            load_model(tmp_path)


def test_another_project_is_scored_without_the_patients_that_trained(trained, add_patches, new_patches):
    project = add_patches(patients=5)
    import_folder(project, new_patches, new_patches / "labels.csv")
    run = score_model(project, trained.model_path)
    assert (run.record.flow[-1].reason, run.record.flow[-1].patients_left) == (
        "The model was trained on this patient",
        20,
    )
    assert "5 of the 25 patients are left out" in run.record.notes[0]
    assert run.metrics["model"][">=F2"]["auc"].value > 0.85
    with pytest.raises(ModelError, match="same kind"):
        score_model(project, trained.model_path, "age")


def test_copies_of_the_training_scans_are_left_out_though_saved_anew(trained, project, new_patches, tmp_path):
    sheet = shutil.copytree(trained.project.folder.parent / "scans", tmp_path / "copies") / "labels.csv"
    for path in sheet.parent.glob("*.png"):
        Image.open(path).convert("RGB").save(path, "JPEG", quality=95)
    import_folder(project, sheet.parent, sheet)
    import_folder(project, new_patches, new_patches / "labels.csv")
    step = score_model(project, trained.model_path).record.flow[-1]
    assert (step.reason, step.scans_excluded, step.patients_left) == ("The model was trained on this patient", 120, 20)


def test_two_classes_are_never_scored_the_wrong_way_round(patches, brief, new_patches, cli, tmp_path):
    def relabelled(project, name, mild, severe):
        stages = project.labels.values("stage")
        files = {scan: source.file for scan, source in project.scans.sources().items()}
        rows = [f"{files[scan]},{severe if stage >= 2 else mild}" for scan, stage in stages.items()]
        (sheet := tmp_path / f"{name}.csv").write_text("\n".join([f"file,{name}", *rows]))
        import_labels(project, sheet)

    relabelled(patches, "disease_group", "control", "fibrosis")
    model = start_run(patches, brief(), "disease_group").model_path
    assert "  fibrosis " in cli("predict", model, new_patches / "Doe9x4_0.png").out
    with Project(tmp_path / "other", create=True) as other:
        import_folder(other, new_patches, new_patches / "labels.csv")
        for name, words in {"plain": ("no", "yes"), "extent_group": ("minimal", "advanced")}.items():
            relabelled(other, name, *words)
            assert score_model(other, model, name).metrics["model"][name]["auc"].value > 0.8
        for name, words in {"kind_group": ("simple steatosis", "NASH"), "edge_group": ("sharp", "blunt")}.items():
            relabelled(other, name, *words)
            with pytest.raises(ModelError, match="tells control from fibrosis"):
                score_model(other, model, name)


def test_a_unit_alone_does_not_choose_the_label_to_score_on(patches, brief, new_patches, tmp_path):
    def measured(project, name):
        files, velocities = project.scans.sources(), project.labels.values("swv")
        rows = [f"{files[scan].file},{3 * velocity**2:.2f}" for scan, velocity in velocities.items()]
        (sheet := tmp_path / "kpa.csv").write_text("\n".join([f"file,{name} (kPa)", *rows]))
        import_labels(project, sheet)

    measured(patches, "FibroScan")
    trained = start_run(patches, brief(), "fibroscan")
    with Project(tmp_path / "other", create=True) as other:
        import_folder(other, new_patches, new_patches / "labels.csv")
        measured(other, "MRE")
        with pytest.raises(ModelError, match="predicts fibroscan by FibroScan"):
            score_model(other, trained.model_path)
        named = score_model(other, trained.model_path, "mre")
        assert "trained to predict fibroscan by FibroScan, not mre by MR elastography" in named.record.notes[0]
        assert named.target.cutoffs != trained.target.cutoffs
        assert named.record.parameters == trained.record.parameters > 0
        measured(other, "TE")
        assert score_model(other, trained.model_path).target.label.name == "te"


def test_an_export_never_replaces_the_model(trained):
    with pytest.raises(ModelError, match="not an ONNX file"):
        export_onnx(trained.model_path, trained.model_path)


def onnx_gives(model_path, scan, folder):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    export_onnx(model_path, folder / "model.onnx")
    session, opened = onnxruntime.InferenceSession(folder / "model.onnx"), open_scan(scan.file)
    given = onnx_input(extract(opened.info, opened.frame(0), scan.roi), session.get_modelmeta().custom_metadata_map)
    return session.run(None, {session.get_inputs()[0].name: given})[0][0]


def test_the_onnx_file_gives_what_predict_gives(trained, new_patches, tmp_path):
    (scan,) = predict(trained.model_path, [new_patches / "Doe9x2_0.png"]).scans
    assert onnx_gives(trained.model_path, scan, tmp_path) == pytest.approx(
        [value.prediction for value in scan.values], abs=1e-4
    )


@pytest.mark.parametrize(("rate", "signal"), [(40e6, "rf"), (12e6, "rf"), (4e6, "iq")])
def test_rf_of_any_rate_comes_out_as_the_same_wave(rate, signal):
    time = np.arange(int(rate * 1e-4))[:, None] / rate
    wave = np.cos(2 * np.pi * 3.2e6 * time) if signal == "rf" else np.exp(2j * np.pi * 0.2e6 * time)
    roi = RoiPixels(wave, "rf", rf=RfGeometry(sampling_hz=rate, centre_hz=3e6, signal=signal))
    line = prepare(roi, Preparation(input="rf", normalise="none", window=(512,), sampling_hz=12e6))[:, 0]
    assert line[100:1100] == pytest.approx(np.cos(2 * np.pi * 3.2e6 * np.arange(100, 1100) / 12e6), abs=0.01)
