import pytest

from hepascope.figures.results.controls import findings_of
from hepascope.report.bundle import export_run
from hepascope.runs.controls import run_control
from hepascope.runs.record import load_run
from hepascope.runs.running import start_run


def test_shuffled_labels_lose_the_signal_and_other_sites_keep_it(patches, brief):
    run = start_run(patches, brief())
    shuffled, sites = (run_control(patches, run, kind) for kind in ("shuffled", "sites"))
    assert shuffled.verdict.kind == "none" != run.verdict.kind
    assert "no signal" in shuffled.record.control.sentence
    assert sites.scans.groupby("fold")["site"].agg(set).tolist() == [{"A"}, {"B"}]
    assert sites.verdict.kind in ("weak", "useful")
    assert load_run(patches).id == run.id == shuffled.record.control_of


def test_a_controls_figures_say_what_they_are_and_can_be_exported(patches, brief, tmp_path):
    run = start_run(patches, brief())
    export_run(run_control(patches, run, "shuffled"), tmp_path, figures=["scatter"], formats=["svg"])
    export_run(run, tmp_path, figures=["control-shuffled"], formats=["svg"])
    for name in ("scatter.txt", "scatter.svg"):
        assert "Control with shuffled labels" in (tmp_path / "figures" / name).read_text()
    assert "Real labels" in (tmp_path / "figures/control-shuffled.svg").read_text()


def test_a_planted_effect_is_found_only_when_it_is_large_enough(add_patches, brief):
    run = start_run(add_patches(effect=0), brief("bmode-quick", "control=planted", "strengths=0.001,1"))
    assert [(point.x, point.signal) for point in run.record.control.points] == [(0.001, False), (1, True)]
    assert "removes 100%" in run.record.control.sentence
    assert run.model_path is None


def test_a_learning_curve_thins_only_the_training_patients(patches, brief):
    points = start_run(patches, brief("bmode-quick", "control=learning-curve", "shares=0.5")).record.control.points
    assert [(point.x, point.estimate.patients) for point in points] == [(10, 30), (20, 30)]


def test_the_leakage_audit_shows_a_signal_that_is_not_there(add_patches, brief):
    project = add_patches(effect=0, images=1, stages=[0] * 6 + [1] * 54)
    changes = ["control=leakage-audit", "epochs=6", "samples_per_epoch=512", "window_pixels=32"]
    run = start_run(project, brief("bmode-quick", *changes), "stage")
    sound, leaky = run.record.control.points
    assert leaky.estimate.value > 0.9
    assert not sound.signal
    assert run.verdict.kind == "none"
    assert sound.estimate.value == pytest.approx(run.metrics["model"][">=F1"]["auc"].value)
    assert len(run.predictions_path.read_text().splitlines()) == 61


def test_a_control_on_a_changed_cohort_says_so(patches, brief):
    run = start_run(patches, brief())
    patches.scans.set_excluded([scan.id for scan in patches.scans.all()[:4]], "Motion blur")
    control = run_control(patches, run, "shuffled")
    for text in (load_run(patches, control.id).record.notes[-1], findings_of(run)["shuffled"].figure.caption):
        assert "another cohort (28 patients; the run had 30)" in text
