import random
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from hepascope.figures.data import data_rows
from hepascope.figures.spec import Figure
from hepascope.figures.tables import Table
from hepascope.project.project import Project
from hepascope.project.scans import scan_code
from hepascope.readers.analysis import analyse
from hepascope.readers.answers import write_answers
from hepascope.readers.describing import result_text
from hepascope.readers.design import StudyError
from hepascope.readers.exporting import export_study
from hepascope.readers.issuing import assign, write_packages
from hepascope.readers.package import read_package
from hepascope.readers.reporting import report_parts
from hepascope.readers.simulated import script_for, simulate_readers
from hepascope.readers.sitting import open_sitting
from hepascope.readers.study import SECONDS_A_DAY, load_study
from hepascope.runs.facts import MAIN, Preparation, Record, Target, Verdict
from hepascope.runs.protocol import load_protocol
from hepascope.runs.record import Run
from reader_studies import cohort_folder


@pytest.fixture
def run(cohort):
    """A finished run whose model knows each velocity, but for an offset in each fold. It scored no P0001."""
    values = cohort.labels.values("swv")
    rows = [
        {"scan": record.code, "fold": str(record.patient_id % 2), "truth": values[record.id]}
        for record in cohort.scans.all()
        if record.patient_id > 1
    ]
    scans = pd.DataFrame(rows)
    target, verdict = Target(label=cohort.labels.get("swv")), Verdict(kind="weak", sentence="")
    preparation = Preparation(input="bmode", normalise="none", window=(8, 8))
    record = Record(
        preparation=preparation,
        id=1,
        status="finished",
        protocol=load_protocol("bmode-quick"),
        target=target,
        started=0,
        verdict=verdict,
    )
    (run := Run(cohort, record)).save()
    run.save_table("scans", scans)
    prediction = scans["truth"] + 0.1 * scans["fold"].astype(int)
    run.save_table("scores", scans.assign(model=MAIN, task="swv", prediction=prediction, threshold=None))
    return run


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"confidence": True, "repeats": 4, "practice": 2},
        {"questions": ["pair"], "confidence": True},
        {"questions": ["estimate"], "selection": "stratified"},
        {"questions": ["stage"], "target": "stage"},
    ],
)
def test_known_accuracies_are_recovered_under_every_question(make, changes):
    [result] = analyse(simulate_readers(make(**changes), [0.5, 0.6, 0.9])).rounds
    assert [one.accuracy.value for one in result.readers] == [0.5, 0.6, 0.9]
    assert result.accuracy.value == pytest.approx(2 / 3)
    assert result.accuracy_sd == pytest.approx(np.std([0.5, 0.6, 0.9], ddof=1))
    assert result.readers[0].accuracy.p == 1
    assert result.readers[2].accuracy.p < 0.05
    assert result.repeatability.value == (1 if changes.get("repeats") else None)


def test_perfect_readers_get_an_honest_interval(make):
    [result] = analyse(simulate_readers(make(), [1, 1, 1])).rounds
    assert result.accuracy.low == pytest.approx(0.839, abs=0.001)  # Wilson's for 20 of 20
    assert result.fleiss_kappa.value == 1


def test_cannot_assess_and_unfinished_reading_count_for_what_they_are(make, tmp_path):
    study = make("Ann, Bo", cannot_assess=True)
    sitting = open_sitting(write_packages(study, tmp_path).packages[0])
    assignment = assign(study, 1, 1)
    for [value] in script_for(study, assignment, 1, random.Random(0))[:6]:
        sitting.answer(value)
    sitting.cannot_assess()
    sitting.cannot_assess()
    study.store.set_answers(assignment.id, sitting.answers.model_dump_json())
    [result] = analyse(study.reloaded()).rounds
    [ann] = result.readers
    assert (ann.answered, ann.not_assessed, ann.accuracy.value, result.strict_accuracy.value) == (8, 2, 1, 0.75)


def test_the_model_is_compared_on_the_cases_that_it_scored(run, make):
    study = simulate_readers(make(selection="stratified", cases=36), [0.5, 0.75, 0.75])
    model = analyse(study).model
    scored = np.array([study.definition.cases[index].patient != "P0001" for (index,) in study.definition.units])
    assert [call is not None for call in model.calls] == scored.tolist()
    assert model.auc.value == roc_auc_score(study.definition.truth[scored], np.array(model.ranks)[scored]) > 0.95
    assert model.readers_less_model.accuracy.value == pytest.approx(2 / 3 - model.at_threshold.accuracy.value, abs=0.02)


def test_the_headline_says_when_readers_and_model_are_compared_on_fewer_cases(run, make):
    study = simulate_readers(make(), [0.9, 0.7, 0.6])
    analysis = analyse(study)
    assert "Readers minus model: " in result_text(study, analysis)
    [first] = analysis.rounds
    gaps = replace(first, readers=[replace(reader, not_assessed=1) for reader in first.readers])
    assert "on the cases that each reader assessed: " in result_text(study, replace(analysis, rounds=[gaps]))


def test_a_model_that_scored_two_of_the_cases_is_not_set_beside_the_readers(run, make, cohort):
    study = simulate_readers(make(), [0.9, 0.7, 0.6])
    two = [scan_code(case.scans[0]) for case in study.definition.cases if case.patient != "P0001"][:2]
    run.save_table("scores", run.predictions[run.predictions["scan"].isin(two)])
    parts = report_parts(cohort, run.id)
    assert any("for only 2 of these cases, so it is not compared" in part for part in parts if isinstance(part, str))
    assert "odel" not in str([part.texts() for part in parts if isinstance(part, Table)])
    assert "odel" not in str([data_rows(part) for part in parts if isinstance(part, Figure)])


def test_the_aid_comes_only_after_the_first_round_and_the_washout(run, make, tmp_path, monkeypatch):
    study = make(aided_round=True, washout_days=14)
    assert "P0001" not in {case.patient for case in study.definition.cases}
    first = write_packages(study, tmp_path)
    assert b"Model" not in first.packages[0].read_bytes()
    with pytest.raises(StudyError, match="not finished"):
        write_packages(study, tmp_path, 2)
    study = simulate_readers(study, [0.6, 0.6, 0.7])
    with pytest.raises(StudyError, match="14 more days"):
        write_packages(study, tmp_path)
    later = time.time() + 14 * SECONDS_A_DAY
    monkeypatch.setattr(time, "time", lambda: later)
    unaided, aided = (
        read_package(written.packages[0]).manifest for written in (first, write_packages(study, tmp_path))
    )
    assert all(item.aid.startswith("Model: ") for item in aided.items)
    assert not {item.code for item in aided.items} & {item.code for item in unaided.items}


def test_the_exports_give_the_analysis_again_and_name_nobody(run, make, cli, tmp_path):
    study = simulate_readers(
        make("Wilhelmina, Bo, Chen", aided_round=True, washout_days=0, confidence=True), [0.6, 0.7, 0.9]
    )
    analysis = analyse(study)
    paths = export_study(study, analysis, tmp_path)
    for name, expected in (
        ("mrmcaov", analysis.aided_less_unaided),
        ("mrmcaov-against-model", analysis.model.readers_less_model),
    ):
        found = cli("stats", "readers", tmp_path / f"study-1-{name}.csv", "--json").json
        assert (abs(found["auc_difference"]), found["p"]) == pytest.approx((abs(expected.auc.value), expected.auc.p))
    header, rows = (tmp_path / "study-1-ratings.imrmc").read_text().split("BEGIN DATA:\n")
    assert header == "N0: 10\nN1: 10\nNR: 3\nNM: 2\n"
    assert len(rows.splitlines()) == 20 + 3 * 2 * 20
    assert not [path for path in paths if b"Wilhelmina" in path.read_bytes() or b"SIMB" in path.read_bytes()]


def test_the_report_withholds_results_while_reading_is_open(cohort, make):
    assert report_parts(cohort) == []
    study = simulate_readers(make("Wilhelmina, Bo"), [0.6, 0.7]).add_readers("Chen")
    assert "still open" in report_parts(cohort)[-1]
    study.set_closed(True)
    parts = report_parts(cohort)
    assert sum(isinstance(part, Figure) for part in parts) == 2
    text = " ".join(str(part.texts() if isinstance(part, Table) else part) for part in parts)
    assert "2 simulated readers was 65.0% ± 7.1%" in text
    assert "1 invited reader gave no answers" in text
    assert "Wilhelmina" not in text


def test_the_command_line_designs_a_study_and_signs_it_off(cli, tmp_path_factory, tmp_path):
    folder = cohort_folder(tmp_path_factory)
    options = (
        "--whole-scan --selection stratified --cases 4 --high-from F3 --questions class,stage --time-limit 9 --zoom"
    )
    made = cli(
        "study",
        "create",
        folder,
        "--target",
        "stage",
        "--readers",
        "Ann",
        "--out",
        tmp_path,
        "--json",
        *options.split(),
    ).json
    assert (made["packages"], len(list((tmp_path / made["review"]).glob("S*.png")))) == ([], 4)
    assert "signed off" in cli("study", "packages", folder, "--out", tmp_path).err
    cli("study", "sign-off", folder)
    [path] = cli("study", "packages", folder, "--out", tmp_path, "--json").json["packages"]
    manifest = read_package(tmp_path / path).manifest
    assert (manifest.time_limit_s, manifest.zoom, len(manifest.questions)) == (9, True, 2)
    assert "“High” means F3 or above." in manifest.instructions


def test_the_command_line_from_creation_to_analysis(cli, tmp_path_factory, tmp_path):
    folder = cohort_folder(tmp_path_factory)
    made = cli("study", "create", folder, "--target", "SWV", "--readers", "Ann,Bo", "--out", tmp_path, "--json").json
    with Project(folder) as project:
        study = load_study(project)
        script = script_for(study, study.assignments[0], 0.85, random.Random(0))
    sitting = open_sitting(tmp_path / made["packages"][0])
    for [value] in script:
        sitting.answer(value)
    write_answers(tmp_path / "a.json", sitting.answers)
    assert cli("study", "collect", folder, made["pages"][0]).status == 1
    assert "20 of 20" in cli("study", "collect", folder, tmp_path / "a.json").out
    assert cli("study", "status", folder, "--json").json["studies"][0]["readers"] == {
        "Ann": "Finished",
        "Bo": "No answers yet",
    }
    assert "still open (Bo)" in cli("study", "analyse", folder).err
    assert cli("study", "analyse", folder, "--while-open", "--json").json["rounds"][0]["accuracy"]["value"] == 0.85
    cli("study", "close", folder)
    assert "looked at results 1 time" in cli("study", "analyse", folder).out
