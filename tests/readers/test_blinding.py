import io
import json
import re
import zipfile

import numpy as np
import pytest
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

from hepascope.project.packing import pack_project, unpack_project
from hepascope.project.project import Project
from hepascope.readers.issuing import draw_key, write_packages
from hepascope.readers.reporting import report_parts
from hepascope.readers.simulated import simulate_readers
from hepascope.readers.study import load_study
from hepascope.roi.shapes import Roi
from hepascope.simulate.patients import draw_patients
from reader_studies import IMAGES, PATIENTS


@pytest.mark.parametrize("whole_scan", [False, True])
def test_nothing_but_the_pixels_predicts_the_label(cohort, make, tmp_path, whole_scan):
    """Here stiff livers have larger ROIs and more images, as they may in a real cohort."""
    values, rois = cohort.labels.values("swv"), cohort.rois.all()
    soft = [scan for scan, value in values.items() if value < 1.5]
    cohort.rois.draw({i: Roi.around(rois[i].centre, 0.8 * rois[i].width, 0.8 * rois[i].height) for i in soft})
    cohort.scans.set_excluded(soft[::3], "a failed reading")
    study = make("A,B,C,D,E,F,G,H,I,J", all_images=not whole_scan, whole_scan=whole_scan, repeats=4)
    study = study.sign_off(study.definition.unsigned)
    written = write_packages(study, tmp_path)

    features, labels, readers, fixed = [], [], [], set()
    for path, assignment in zip(written.packages, study.reloaded().assignments, strict=True):
        with zipfile.ZipFile(path) as archive:
            items = json.loads(archive.read("study.json"))["items"]
            for place, (item, showing) in enumerate(zip(items, assignment.key, strict=True)):
                members = [member for member in archive.infolist() if member.filename.startswith(item["code"])]
                for member in members:
                    image = Image.open(io.BytesIO(archive.read(member)))
                    about = (member.file_size, member.compress_size, member.date_time, member.extra, member.comment)
                    fixed.add((len(members), *about, image.size, str(image.info), str(item | {"code": ""})))
                features.append([place, members[0].header_offset, *item["code"].encode()])
                labels.append(study.definition.truth[showing.unit])
                readers.append(assignment.reader)
    assert len(fixed) == 1
    forest = RandomForestClassifier(20, random_state=0)
    assert cross_val_score(forest, features, labels, groups=readers, cv=GroupKFold(3)).mean() < 0.68  # chance + 5 SD


def test_no_identifier_or_truth_is_in_a_package_or_page(cohort, make, tmp_path):
    study = make(practice=2)
    written = write_packages(study, tmp_path)
    planted = {"SIMB", ".dcm", "swv", 'Bo"', "Chen"}
    for patient in draw_patients(PATIENTS, IMAGES):
        planted |= {patient.id, patient.name, patient.examined.isoformat(), f"{patient.examined:%Y%m%d}"}
    for (index,) in study.definition.units:
        case = study.definition.cases[index]
        planted |= {case.patient, f"S{case.scans[0]:05d}", f"{case.value:.2f} m/s"}
    planted -= {f"{study.definition.cases[index].value:.2f} m/s" for (index,) in study.definition.practice_units}
    with zipfile.ZipFile(written.packages[0]) as archive:
        package = archive.read("study.json").decode() + " ".join(archive.namelist())
    lines = written.pages[0].read_text("utf-8").splitlines()
    page = "".join(line.partition(">")[0] if "image/png" in line else line for line in lines)
    text = re.sub(r"\b[b-df-hj-np-tv-z]{16}(?![a-z])", "", package + page)  # a random code may spell "swv"
    assert [word for word in planted if word in text] == []


def test_orders_are_even_and_repeats_come_later(make):
    definition = make(repeats=5, practice=2).definition
    keys = [draw_key(definition, 1) for _ in range(300)]
    highs = np.array([[definition.truth[showing.unit] for showing in key[2:]] for key in keys])
    assert np.abs(highs.mean(axis=0) - 0.5).max() < 0.16  # 5.5 SD
    assert len({showing.code for key in keys for showing in key}) == 300 * 27
    for key in keys:
        assert [showing.role for showing in key[:2]] == ["practice"] * 2
        places = {(showing.unit, showing.role): place for place, showing in enumerate(key)}
        assert sorted(unit for unit, role in places if role == "study") == list(range(20))
        assert all(place - places[unit, "study"] > 5 for (unit, role), place in places.items() if role == "repeat")


def test_a_shared_project_keeps_the_answers_but_no_name_or_comment(cohort, make, tmp_path):
    study = simulate_readers(make("Wilhelmina"), [0.8])
    [assignment] = study.assignments
    study.store.set_answers(
        assignment.id, assignment.answers.model_dump_json().replace('"comment":""', '"comment":"Zebra"')
    )
    pack_project(cohort, tmp_path / "p.hepapack")
    with Project(unpack_project(tmp_path / "p.hepapack", tmp_path / "copy")) as copy:
        assert load_study(copy).assignments[0].complete
        assert any("80.0%" in part for part in report_parts(copy) if isinstance(part, str))
    content = (tmp_path / "copy" / "project.hepascope").read_bytes()
    assert b"Wilhelmina" not in content
    assert b"Zebra" not in content
