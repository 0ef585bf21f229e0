import re
from collections import Counter, defaultdict

import numpy as np
import pytest

from hepascope.cohort.importing import import_folder
from hepascope.cohort.roi_pixels import roi_pixels
from hepascope.cohort.velocities import exam_quality
from hepascope.project.labels import Label
from hepascope.readers.changes import changes_to
from hepascope.readers.creating import create_study, reject_scans
from hepascope.readers.design import Design, StudyError
from hepascope.readers.issuing import write_packages
from hepascope.readers.pictures import Cut, canvas_for, cut_of
from hepascope.roi.shapes import RoiError
from hepascope.simulate.cohorts import write_rf_cohort
from hepascope.simulate.settings import SMALL


def readings(project):
    values, by_patient = project.labels.values("swv"), defaultdict(dict)
    for record in project.scans.all():
        by_patient[record.patient_code][record.id] = values[record.id]
    return by_patient


def test_the_default_is_the_papers_study(cohort, make):
    reliable = {code: own for code, own in readings(cohort).items() if not exam_quality(own.values()).unreliable}
    medians = sorted(np.median(list(own.values())) for own in reliable.values())
    cases = make().definition.cases
    assert sorted(case.value for case in cases if not case.high) == medians[:10]
    assert sorted(case.value for case in cases if case.high) == medians[-10:]
    assert all(reliable[case.patient][case.scans[0]] == case.value for case in cases)


def test_extremes_pass_over_an_unreliable_exam_and_a_copy(cohort, make):
    stiffest, second, third = sorted(make().definition.cases, key=lambda case: -case.value)[:3]
    own = readings(cohort)[stiffest.patient]
    cohort.labels.set_values("swv", "scan", dict(zip(own, (3.0, 5.0, 9.0), strict=True)))
    cohort.scans.set_copy_sets([[second.scans[0], third.scans[0]]])
    patients = {case.patient for case in make().definition.cases}
    assert stiffest.patient not in patients
    assert len(patients) == 20
    assert len(patients & {second.patient, third.patient}) == 1


def test_readers_see_the_rois_own_greys(cohort, make):
    study = make()
    definition = study.definition
    regions = list(roi_pixels(cohort, [cohort.scans.get(case.scans[0]) for case in definition.cases]))
    assert study.pictures.mean(axis=(1, 2, 3)) == pytest.approx([region.pixels.mean() for region in regions], abs=2)
    smallest_mm = np.min([np.multiply(region.pixels.shape[::-1], region.mm_per_pixel) for region in regions], axis=0)
    shown_mm = np.multiply((definition.width, definition.height), definition.mm_per_pixel)
    assert shown_mm == pytest.approx(smallest_mm, abs=definition.mm_per_pixel)


def test_cases_of_different_pixel_sizes_come_to_one_scale():
    def disc(mm_x, mm_y):
        y, x = np.ogrid[-12:12:mm_y, -20:20:mm_x]
        return Cut(np.uint8(255) * (np.hypot(x, y) < 5), (mm_x, mm_y), True)

    cuts = [disc(0.1, 0.1), disc(0.25, 0.25), disc(0.3, 0.15)]
    canvas = canvas_for(cuts, whole_scan=False)
    for cut in cuts:
        lit = canvas.placed(cut) > 127
        assert [lit.any(axis=axis).sum() * canvas.pixel_size for axis in (0, 1)] == pytest.approx([10, 10], abs=0.4)


def test_one_tiny_roi_is_passed_over_and_shrinks_no_other(cohort, make):
    before = make().definition
    [scan] = before.cases[0].scans
    cohort.rois.draw({scan: cohort.rois.get(scan).resized(20, 12)})
    after = make().definition
    assert scan not in {case.scans[0] for case in after.cases}
    assert after.width * after.mm_per_pixel > 30
    assert "much smaller" in " ".join(after.notes)


def test_a_stratified_sample_takes_every_stage_and_keeps_practice_apart(make):
    definition = make(target="stage", selection="stratified", cases=12, practice=4, questions=["stage"]).definition
    stages = Counter(definition.cases[index].value for (index,) in definition.units)
    assert stages == {0: 3, 1: 3, 2: 2, 3: 2, 4: 2}
    assert len({case.patient for case in definition.cases}) == 16


def test_picked_scans_are_the_ones_shown(cohort, make):
    records = cohort.scans.all()
    picked = [record.id for record in records[1:30:3]]
    assert [case.scans for case in make(selection="picked", picked=picked).definition.cases] == [(i,) for i in picked]
    with pytest.raises(StudyError, match="of one patient"):
        make(selection="picked", picked=[records[0].id, records[1].id])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"cases": 200}, "needs 200 patients"),
        ({"cases": 21}, "must be even"),
        ({"target": "stage", "cases": 34}, "cannot be told apart"),
        ({"target": "stage", "questions": ["estimate"]}, "only a measurement"),
        ({"questions": ["pair", "class"]}, "on its own"),
        ({"aided_round": True}, "Train a model"),
        ({"selection": "stratified", "high_from": 99}, "both low and high"),
        ({"repeats": 21}, "more than the 20 cases"),
        ({"readers": "Ann, ann"}, "Two readers"),
    ],
)
def test_a_design_that_cannot_work_is_refused(make, changes, words):
    with pytest.raises(StudyError, match=words):
        make(**changes)


def test_whole_scans_need_signing_off_and_the_first_package_freezes_the_design(make, tmp_path):
    study = make(whole_scan=True, cases=4)
    first, *rest = study.definition.unsigned
    with pytest.raises(StudyError, match="signed off"):
        write_packages(study, tmp_path)
    study = reject_scans(study.sign_off(rest), [first])
    [replacement] = study.definition.unsigned
    assert replacement != first
    write_packages(study.sign_off([replacement]), tmp_path)
    with pytest.raises(StudyError, match="frozen"):
        reject_scans(study, [replacement])


def test_a_draft_with_changed_cases_is_not_issued_and_a_frozen_study_names_them(cohort, make, tmp_path):
    def change(study):
        excluded, removed, corrected, *_ = study.definition.cases
        cohort.scans.set_excluded(excluded.scans, "No consent.")
        cohort.scans.remove(removed.scans)
        cohort.labels.set_values("swv", "exam", {cohort.scans.get(corrected.scans[0]).exam_id: 1.5})
        gone = " and ".join(sorted((excluded.patient, removed.patient)))
        return f"excluded or removed for {gone} after .* swv changed for {corrected.patient} after"

    draft = make(cases=6)
    with pytest.raises(StudyError, match=change(draft)):
        write_packages(draft, tmp_path / "out")
    assert not (tmp_path / "out").exists() and not draft.reloaded().frozen
    study = create_study(cohort, draft.design, draft.readers, replacing_study=draft)
    assert write_packages(study, tmp_path).caution == ""
    assert re.search(change(study), write_packages(study.reloaded(), tmp_path).caution)


def test_a_third_class_changes_no_case_of_another_patient(cohort, make):
    records = cohort.scans.all()
    cohort.labels.define(Label(name="fat", kind="binary", classes=("lean", "fatty")))
    cohort.labels.set_values("fat", "scan", {record.id: float(record.patient_id % 2) for record in records})
    study = make(target="fat", cases=4)
    cohort.labels.define(Label(name="fat", kind="category"))
    cohort.labels.set_values("fat", "scan", {record.id: ("lean", "fatty")[record.patient_id % 2] for record in records})
    assert changes_to(study) == ""


def test_a_whole_scan_under_a_colour_map_is_not_shown(project, shared):
    import_folder(project, shared / "data/dicom", patients_from="file")
    painted = next(i for i, source in project.scans.sources().items() if source.file == "echo_rgb_planar.dcm")
    with pytest.raises(RoiError, match="colour map"):
        cut_of(project, project.scans.get(painted), None)


def test_rf_is_shown_as_bmode(project, tmp_path):
    import_folder(project, tmp_path / "rf", write_rf_cohort(tmp_path / "rf", patients=10, settings=SMALL))
    study = create_study(project, Design(target="stage", cases=4), "Ann")
    assert study.definition.mm_per_pixel
    assert 40 < np.median(study.pictures[study.pictures > 0]) < 220
