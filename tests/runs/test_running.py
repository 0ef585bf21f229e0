import shutil

import numpy as np
import pandas as pd
import pytest

from hepascope.cohort.importing import import_folder, import_labels
from hepascope.project.project import Project
from hepascope.runs.evaluation import TrainingError
from hepascope.runs.protocol import load_protocol
from hepascope.runs.record import list_runs, load_run
from hepascope.runs.running import start_run


def own(run):
    return run.predictions[run.predictions["model"] == "model"]


def test_a_clear_effect_is_found_and_set_beside_the_baselines(trained):
    assert trained.verdict.kind == "useful"
    assert trained.metrics["model"][">=F2"]["auc"].value >= 0.85
    assert [entry.name for entry in trained.record.models] == ["model", "trivial", "texture", "clinical"]
    assert trained.metrics["trivial"][">=F2"]["auc"].value == 0.5
    by_task = own(trained).pivot(index="scan", columns="task", values="prediction")
    assert (np.diff(by_task.to_numpy()) <= 0).all()


def test_only_the_predictions_file_names_anybody(trained):
    rows = pd.read_csv(trained.predictions_path)
    assert list(rows) == ["file", "patient", "task", "fold", "truth", "prediction"]
    assert len(rows) == 120 * 4
    assert (rows.groupby("patient")["fold"].nunique() == 1).all()
    stage = rows["patient"].str.partition("x")[2].astype(int) % 5
    assert rows["truth"].tolist() == (stage >= rows["task"].str[-1].astype(int)).tolist()
    for path in set(trained.folder.iterdir()) - {trained.predictions_path}:
        assert b"MRN0x" not in path.read_bytes() and b"Doe0x" not in path.read_bytes()


def test_the_command_line_reports_no_effect_as_none(add_patches, cli):
    project = add_patches(effect=0)
    project.close()
    result = cli(
        "run", project.folder, "bmode-quick", "--set", "epochs=2", "--set", "samples_per_epoch=128", "--json"
    ).json
    assert result["verdict"]["kind"] == "none"
    assert "no evidence" in result["verdict"]["sentence"]
    assert set(pd.read_csv(result["predictions"])["fold"]) == {1, 2, 3, 4, 5}
    assert cli("runs", project.folder, "--json").json["runs"][0]["model"] == result["model"]
    assert "no stopped or interrupted run" in cli("run", project.folder, "--resume").err
    refused = cli("run", project.folder, "rf-quick")
    assert refused.status == 1 and "bmode-quick" in refused.err
    assert cli("run", project.folder).status == 2


def test_test_patients_play_no_part_and_each_look_at_them_is_counted(patches, add_patches, brief):
    protocol = brief("bmode", "scheme=test-set", "test_share=0.2", "trials=3", "validation_folds=2", "final=refit")
    first = start_run(patches, protocol)
    label, tested = first.target.label.name, first.scans[first.scans["fold"] == "test"]
    assert not first.out_of_date()
    patches.labels.set_values(label, "scan", dict(zip(tested["id"], 9 - tested["truth"], strict=True)))
    second = start_run(patches, protocol)
    assert own(second)["truth"].tolist() != own(first)["truth"].tolist()
    assert own(second)["prediction"].tolist() == own(first)["prediction"].tolist()
    assert first.out_of_date()
    assert load_run(patches, first.id).scans["truth"].equals(first.scans["truth"])

    add_patches(patients=10, seed=1)
    third = start_run(patches, protocol.changed(["seed=5", "network=small"]))
    assert third.scans.loc[first.scans.index, "fold"].equals(first.scans["fold"])
    assert own(third)["patient"].nunique() == 8
    assert [run.record.test_look for run in (first, second, third)] == [1, 2, 3]


def test_corrected_patient_ids_do_not_unlock_the_test_set(patches, brief, tmp_path):
    protocol = brief("bmode-quick", "scheme=test-set", "test_share=0.2")
    first = start_run(patches, protocol)
    (sheet := tmp_path / "new.csv").write_text((tmp_path / "scans0/labels.csv").read_text().replace("MRN", "LIV"))
    import_labels(patches, sheet)
    second = start_run(patches, protocol.changed(["seed=9"]))
    assert set(second.scans["patient"]).isdisjoint(first.scans["patient"])
    assert second.scans["fold"].to_dict() == first.scans["fold"].to_dict()
    assert second.record.test_look == 2


def test_the_bmode_paper_refits_its_winner_for_the_epoch_that_ranked_it(patches):
    changes = ["trials=3", "epochs=3", "filters=2,4", "units=3,8", "kernel=2,3", "validation_folds=3"]
    run = start_run(patches, load_protocol("bmode-paper", changes))
    complete = [trial for trial in run.trials if trial.state == "complete"]
    assert len(complete) == 3
    medians = {trial.number: np.median([c.validation_loss for c in trial.curves], 0) for trial in complete}
    (winner,) = (trial for trial in run.trials if trial.winner)
    assert winner.score == min(map(min, medians.values()))
    assert len(run.curves[-1].train_loss) == medians[winner.number].argmin() + 1
    assert run.curves[-1].validation_loss == ()
    assert run.record.preparation.window == (32, 32)


def test_table_1c_is_one_setting_even_on_patches(patches):
    run = start_run(patches, load_protocol("bmode-paper", ["network=table-1c", "epochs=1", "validation_folds=1"]))
    assert sum(layer.startswith("Convolution") for layer in run.record.layers) == 9
    assert run.trials == []
    assert set(own(run)["fold"]) == {"test"}


def test_the_rf_paper_votes_with_four_models_beside_its_comparators(rf):
    run = start_run(rf, load_protocol("rf-paper", ["epochs=1", "test_share=0.2", "lines=16"]))
    assert [entry.name for entry in run.record.models if entry.role == "comparator"] == ["han", "nguyen", "direct"]
    assert [curve.task for curve in run.curves if curve.model == "model"] == [">=F1", ">=F2", ">=F3", ">=F4"]
    assert (own(run)["prediction"] * 16 % 1 == 0).all()
    assert run.metrics["direct"]["stage"]["accuracy"].defined
    assert run.metrics["qus"][">=F2"]["auc"].defined


def test_a_run_outlives_its_source_files(patches, brief, tmp_path):
    run = start_run(patches, brief("bmode-quick", "epochs=1"))
    shutil.rmtree(tmp_path / "scans0")
    shutil.rmtree(patches.cache)
    assert load_run(patches).pixels(run.scans.index[0]).pixels.shape == (32, 32)


def test_a_run_that_diverges_is_recorded_as_failed(patches, brief):
    patches.labels.set_values(patches.labels.all()[0].name, "scan", {scan: 1e30 * scan for scan in range(1, 61)})
    with pytest.raises(TrainingError, match="could not be trained"):
        start_run(patches, brief("bmode-quick", "standardise_target=false"))
    (run,) = list_runs(patches)
    assert (run.status, run.verdict) == ("failed", None)
    assert "learning rate" in run.record.error


def test_stages_that_are_picture_sources_are_not_trusted(shared, tmp_path, brief):
    folder = shared / "data/bmode/kaggle-fibrosis-mislabelled"
    with Project(tmp_path / "kaggle", create=True) as project:
        import_folder(project, folder, folder / "labels.csv")
        verdict = start_run(project, brief("bmode-quick", "folds=5", "epochs=1")).verdict
    assert verdict.kind == "untrustworthy"
    assert "alone predicts the label" in verdict.sentence
