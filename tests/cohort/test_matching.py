"""Which row belongs to which file, and whose each scan is."""

import pytest

from hepascope.cohort import editing
from hepascope.cohort.owners import PatientsUnclear
from hepascope.cohort.questions import ImportRefused
from hepascope.project.labels import LabelError


@pytest.mark.parametrize(
    "typed",
    [
        "p1/0012.png",
        r"P1\0012.PNG",
        "./p1/0012.png",
        r"D:\old\scans\p1\0012.png",
        "0012.png",
        "0012",
        "12",
        "0012.jpg",
        "p1",
    ],
)
def test_a_row_finds_its_file(study, typed):
    study.pictures("p1/0012.png", "p2/0013.png")
    result = study.load(f"File name,Patient ID,age | {typed},A,50 | p2/0013.png,B,60")
    assert (result.unmatched_rows, study.column("age")) == ([], {"p1/0012.png": 50, "p2/0013.png": 60})


def test_one_name_in_many_folders_needs_the_patient_to_tell_them_apart(study):
    study.pictures("007/1.png", "008/1.png", "x/1.png")
    result = study.load("file,patient,age | 1.png,7,50 | 1.png,8,60 | 1.png,9,70 | y/1.png,10,80")
    assert study.column("age") == {"007/1.png": 50, "008/1.png": 60, "x/1.png": None}
    assert [(row.what, row.reason[:7]) for row in result.unmatched_rows] == [("Row 4", "Several"), ("Row 5", "No scan")]
    assert [file.what for file in result.unmatched_files] == result.without_patient == ["x/1.png"]


def test_a_row_for_a_neighbouring_folder_is_not_taken(study):
    study.pictures("a.png", "b.png")
    study.load("file,patient,age | scans/a.png,1,50 | other/a.png,2,60 | other/b.png,3,70")
    assert study.column("age") == {"a.png": 50, "b.png": None}


def test_spellings_of_one_id_are_one_patient(study):
    study.pictures(*(f"{n}.png" for n in range(5)))
    assert study.load("file,patient | 0,007 | 1,7 | 2,7.0 | 3,ab1 | 4, AB1").patients == 2
    assert study.column("patient")["1.png"] == "007"


@pytest.mark.parametrize(
    "files",
    [("007/a.png", "008/a.png"), ("x/F1/7/a.png", "x/F2/8/a.png"), ("7.png", "008.png")],
)
def test_rows_by_patient_find_folders_and_files_that_bear_their_ids(study, files):
    study.pictures(*files)
    study.load("patient,age | 7,50 | 8,60")
    assert study.column("age") == dict(zip(files, (50, 60), strict=True))


def test_rows_by_patient_find_ids_in_tags_and_within_names(study):
    study.dicom("1", "0007")
    study.dicom("2", "0008")
    study.load("MRN,age | 8,60 | 7,50")
    assert study.column("age") == {"1": 50, "2": 60}
    study.folder = study.root / "more"
    study.pictures("liver_P-1_a.png", "liver_P-12_a.png")
    study.load("subject,age | p-1,30 | P-12,40")
    assert study.column("age") == {"1": 50, "2": 60, "liver_P-1_a.png": 30, "liver_P-12_a.png": 40}


@pytest.mark.parametrize(
    ("files", "text"),
    [
        (("p1/a.png", "p2/a2.png"), "file,stage | a.png,F1 | a2.png,F2"),
        (("p1/a.png", "p1/a2.png"), "id,file,stage | 1,a.png,F1 | 2,a2.png,F1"),
        (("ROI_1_2.png", "ROI_2_1.png"), "patient,stage | 1,F1 | 2,F2"),
        (("ann/1/a.png", "ann/2/a.png", "bob/1/a.png"), "patient,stage | 1,F1 | 2,F2"),
        (("1/2.png", "2/1.png"), "patient,stage | 1,F1 | 2,F2"),
    ],
    ids=["no ids", "row numbers", "numbers in names", "series folders", "two ways"],
)
def test_labels_are_refused_rather_than_patients_guessed(study, files, text):
    study.pictures(*files)
    with pytest.raises(PatientsUnclear, match="--patients-from"):
        study.load(text)
    assert study.project.scans.count() == 0


def test_ids_that_a_spreadsheet_has_rounded_are_refused(study):
    study.pictures("a.png")
    with pytest.raises(ImportRefused, match=r"Row 2 .* cut off"):
        study.load("file,patient | a.png,1.23457E+11")


@pytest.mark.parametrize(
    ("source", "patients"),
    [
        ("folder", ["A", "A", "B"]),
        ("file", ["p1_1", "p2_1", "p2_2"]),
        ("{patient}_*", ["p1", "p2", "p2"]),
        (r"^p(\d+)_", ["1", "2", "2"]),
        (r"(?P<patient>\w)/v", ["A", "A", "B"]),
        ("{patient}/{exam}/*", ["A", "A", "B"]),
    ],
)
def test_the_user_says_where_patients_come_from(study, source, patients):
    files = ("all/A/v1/p1_1.png", "all/A/v2/p2_1.png", "all/B/v1/p2_2.png")
    study.pictures(*files)
    study.load(patients_from=source)
    assert study.column("patient") == dict(zip(files, patients, strict=True))


def test_scans_of_nobody_take_no_labels_until_they_have_a_patient(study):
    study.pictures("a.png", "b.png", "c.png")
    study.load("file,patient,age | a.png,1,50 | b.png,,60")
    assert study.column("age") == {"a.png": 50, "b.png": None, "c.png": None}
    with pytest.raises(LabelError, match="patient is known"):
        editing.label_edit(study.project, "age", [study.id_of("b.png")], "60")
    editing.patient_edit(study.project, [study.id_of("b.png")], "01").do()
    study.load("file,patient,age | a.png,1,50 | b.png,,60")
    assert study.column("age")["b.png"] == 60
    assert study.column("patient") == {"a.png": "1", "b.png": "1", "c.png": None}


def test_a_patient_corrected_by_hand_keeps_labels_and_outlasts_the_sheet(study):
    study.pictures("a.png", "b.png")
    text = "file,patient,stage | a.png,P1,F1 | b.png,P01,F2"
    study.load(text)
    edit = editing.patient_edit(study.project, [study.id_of("b.png")], "p1")
    edit.do()
    assert (study.load(text).patients, study.column("stage")) == (1, {"a.png": "F1", "b.png": "F2"})
    edit.undo()
    assert study.column("patient") == {"a.png": "P1", "b.png": "P01"}


def test_a_slip_in_the_sheet_cannot_part_one_dicom_patient(study):
    for name, tag in (("a", "X1"), ("b", "X1"), ("c", "X2"), ("d", "X2")):
        study.dicom(name, tag)
    study.load("file,patient | a,P1 | b,P7 | c,P2")
    groups = study.column("split_group")
    assert groups["a"] == groups["b"] != groups["c"]
    assert study.column("patient")["d"] == "P2"


def test_one_placeholder_id_in_every_file_joins_nobody(study):
    for name in "abc":
        study.dicom(name, "ANON")
    result = study.load("file,patient | a,1 | b,2")
    assert len(set(study.column("split_group").values())) == 3
    assert result.without_patient == ["c"]


@pytest.fixture
def two_visits(study):
    study.dicom("P1/visit1/a", "P1", "20230105")
    study.dicom("P1/visit2/b", "P1", "20240710")
    return study


@pytest.mark.parametrize(
    "text",
    [
        "patient,scan date,stage | P1,10/07/2024,F3 | P1,05/01/2023,F1 | P2,30/01/2023,F0",
        "patient,visit,stage | P1,2,F3 | P1,1,F1",
        "patient,biopsy_date,stage | P1,2024-06-01,F3 | P1,2023-02-01,F1",
        "file,patient,stage | b,P1,F3 | a,P1,F1",
    ],
)
def test_repeat_visits_keep_their_own_labels(two_visits, text):
    assert two_visits.load(text).patients == 1
    assert two_visits.column("stage") == {"P1/visit1/a": "F1", "P1/visit2/b": "F3"}
    assert len(set(two_visits.column("exam_code").values())) == 2


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("patient,stage | P1,F1 | P1,F3", None),
        ("patient,date,stage | P1,2023-01-05,F1", "F1"),
        ("patient,date,stage | P1,05/01/2023,F1 | P1,10/07/2024,F3", None),
    ],
)
def test_a_visit_without_its_own_row_takes_no_other(two_visits, text, first):
    assert two_visits.load(text).unmatched_files
    assert two_visits.column("stage") == {"P1/visit1/a": first, "P1/visit2/b": None}


@pytest.mark.parametrize(
    ("files", "visit"),
    [
        (("P1/visit1/a.png", "P1/visit2/a.png"), "1"),
        (("P1_visit_1.png", "P1_visit_2.png"), "V1"),
        (("P1/follow-up/a.png", "P1/baseline/a.png"), "Follow up"),
    ],
)
def test_an_undated_visit_without_its_own_row_takes_no_other(study, files, visit):
    study.pictures(*files)
    study.load(f"patient,visit,stage | P1,{visit},F1")
    assert study.column("stage") == dict(zip(files, ("F1", None), strict=True))


@pytest.mark.parametrize(
    ("first", "second", "stage"),
    [
        ("patient,date,stage | P1,2024-01-10,F1", None, None),
        ("patient,date,stage | P1,2024-01-12,F1", None, None),
        ("patient,visit,stage | P1,1,F1", None, None),
        ("patient,date,stage | P1,2024-01-10,F1", "patient,date,stage | P1,2024-06-21,F3", "F3"),
        ("patient,visit,stage | P1,1,F1", "patient,visit,stage | P1,2,F3", "F3"),
    ],
)
def test_a_visit_that_is_imported_later_takes_only_its_own_row(study, first, second, stage):
    study.dicom("a", "P1", "20240110")
    study.load(first)
    study.folder = study.root / "june"
    study.dicom("b", "P1", "20240620")
    study.load(second or first)
    assert study.column("stage") == {"a": "F1", "b": stage}


@pytest.mark.parametrize("inner", ["", "liver/"])
def test_undated_pictures_join_an_earlier_exam_only_from_its_own_folder(study, inner):
    a, b, c, d = (f"{batch}/P1/{inner}{name}.png" for batch, name in ("xa", "xb", "yc", "yd"))
    study.pictures(a)
    study.load("patient,stage | P1,F1")
    study.pictures(b, c)
    assert "gives its labels to 1 new file" in study.load(patients_from="*/{patient}/" + inner + "*").notes[0]
    assert study.column("stage") == {a: "F1", b: "F1", c: None}
    study.pictures(d)
    study.load(f"file,patient,stage | {c},P1,F4 | {d},P1,F4")
    exams = study.column("exam_code")
    assert exams[a] == exams[b] != exams[c] == exams[d]


def test_a_ditto_mark_is_no_patient(study):
    study.pictures("a.png", "b.png")
    assert study.load("file,patient | a,P1 | b,”").without_patient == ["b.png"]


def test_the_order_of_day_and_month_is_asked_about(two_visits):
    text = "patient,date,stage | P1,05/01/2023,F1 | P1,10/07/2024,F3"
    assert [question.topic for question in two_visits.load(text).questions] == ["dates"]
    two_visits.load(text, dates="day-first")
    assert list(two_visits.column("stage").values()) == ["F1", "F3"]


def test_different_stages_are_different_exams_even_without_dates(study):
    study.pictures("a.png", "b.png", "c.png")
    study.load("file,patient,stage | a,1,F1 | b,1,F1 | c,1,F3")
    study.relabel("patient,age | 1,50")
    exams = study.column("exam_code")
    assert exams["a.png"] == exams["b.png"] != exams["c.png"]


def test_more_than_180_days_to_biopsy_is_flagged(study):
    study.dicom("a", "1", "20240101")
    study.dicom("b", "2", "20240101")
    [flagged] = study.load("patient,Biopsy date,stage | 1,2024-06-29,F1 | 2,2023-07-04,F2").flagged
    assert (flagged.what, flagged.reason[:8]) == ("b", "181 days")


def test_a_bare_id_is_the_patients_if_it_repeats_or_the_user_says_so(study):
    study.pictures("a.png", "b.png", "c.png")
    assert study.load("ID,file | 1,a | 1,b | 2,c").patients == 2
    assert study.load("ID,file | 1,a | 3,b | 2,c", "sheet").patients == 3


def test_ids_that_differ_only_in_zeros_and_dashes_share_a_split_group(study):
    study.pictures("a.png", "b.png", "c.png", "d.png")
    assert study.load("file,patient | a,P1 | b,p-01 | c,P10 | d,P1-0").patients == 4
    groups = study.column("split_group")
    assert groups["a.png"] == groups["b.png"] and len(set(groups.values())) == 3
