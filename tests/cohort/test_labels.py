"""A label keeps its meaning, and what a sheet leaves open is asked about."""

import pytest

from hepascope.cohort import editing
from hepascope.cohort.flags import Cohort
from hepascope.cohort.velocities_review import reviewed
from hepascope.project.backups import list_backups
from hepascope.project.labels import LabelError
from hepascope.runs.protocol import load_protocol
from hepascope.runs.selection import default_target

FILES = ("a.png", "b.png", "c.png")


@pytest.fixture
def three(study):
    study.pictures(*FILES)
    return study


def sheet(header, *cells):
    return " | ".join(
        [f"file;patient;{header}", *(f"{f};P{f[0]};{cell}" for f, cell in zip(FILES, cells, strict=False))]
    )


def values(study, name):
    return [study.column(name)[file] for file in FILES]


@pytest.mark.parametrize(
    ("header", "cells", "name", "facts", "expected"),
    [
        ("Fibrosis stage", ("F2", " f0", "4"), "fibrosis_stage", {"scale": "METAVIR"}, ["F2", "F0", "F4"]),
        ("label", ("F1", "F 3", "n/a"), "label", {"scale": "METAVIR"}, ["F1", "F3", None]),
        ("stage", ("II", "3.0", "stage 1"), "stage", {"scale": "METAVIR"}, ["F2", "F3", "F1"]),
        ("Ishak", ("F2", "6", "3"), "ishak", {"scale": "Ishak"}, [2, 6, 3]),
        ("NASH CRN stage", ("1a", "F2", "1c"), "nash_crn_stage", {"scale": "NASH CRN"}, [1, 2, 1]),
        ("stage;scale", ("2;Ishak", "3;ishak", "1;Ishak"), "stage", {"scale": "Ishak"}, [2, 3, 1]),
        ("METAVIR", ("A2F3", "a1 f0", "A0/F1"), "metavir", {"scale": "METAVIR"}, ["F3", "F0", "F1"]),
        ("Stage (F0-F4)", ("0", "2", "4"), "stage_f0_f4", {"scale": "METAVIR"}, ["F0", "F2", "F4"]),
        ("stage", ("Ishak 1", "ishak 2", "Ishak 3"), "stage", {"scale": "Ishak"}, [1, 2, 3]),
        ("stage | ;;(Ishak)", ("1", "2", "3"), "stage", {"scale": "Ishak"}, [1, 2, 3]),
        ("stage;Ishak", ("F1;1", "F2;3", "F4;6"), "stage", {"scale": "METAVIR"}, ["F1", "F2", "F4"]),
        ("SWE (kPa)", ("3", "1.4 m/s", "6,75"), "swv", {"unit": "m/s"}, [1, 1.4, 1.5]),
        ("SWE;unit", ("1.2;m/s", "3;kPa", "27;kPa"), "swe", {"unit": "m/s"}, [1.2, 1, 3]),
        ("Spleen SWE kPa;Liver SWE kPa", ("27;3", "27;12", "48;3"), "swv", {"unit": "m/s"}, [1, 2, 1]),
        ("swv;unit;TE value;unit", ("1;m/s;5;kPa",) * 3, "te_value", {"method": "FibroScan"}, [5, 5, 5]),
        ("Artery velocity (cm/s)", ("60", "70", "80"), "artery_velocity", {"method": ""}, [60, 70, 80]),
        ("SWE shear modulus (kPa)", ("1", "4", "9"), "swe_shear_modulus", {"unit": "kPa"}, [1, 4, 9]),
        ("stage", ("3/6", "5 of 6", "0/6"), "stage", {"scale": "Ishak"}, [3, 5, 0]),
        ("stage", ("1/4", "3 out of 4", "4/4"), "stage", {"scale": "METAVIR"}, ["F1", "F3", "F4"]),
        ("Vs", ("1.45 ± 0.12", "1,2+/-0,1 m/s", "2 m / s"), "vs", {"unit": "m/s"}, [1.45, 1.2, 2]),
        ("sex", ("M", "female", "male"), "sex", {"kind": "binary"}, ["M", "female", "M"]),
        ("tumour stage", ("1", "2", "4"), "tumour_stage", {"kind": "number"}, [1, 2, 4]),
        ("METAVIR activity", ("0", "2", "3"), "metavir_activity", {"kind": "number"}, [0, 2, 3]),
        ("SWV", ("1.45", "1,45 m/s", "1,234"), "swv", {"unit": "m/s"}, [1.45, 1.45, 1.234]),
        ("SWV (cm/s)", ("145", "200", "99"), "swv", {"unit": "m/s"}, [1.45, 2, 0.99]),
        ("SWE (kPa)", ("3", "12", "6,75"), "swv", {"unit": "m/s", "method": "shear wave"}, [1, 2, 1.5]),
        ("swv", ("1.2 m/s", "12 kPa", "1.3"), "swv", {"unit": "m/s"}, [1.2, 2, 1.3]),
        ("swv;unit", ("1.2;m/s", "12;kPa", "27;kPa"), "swv", {"unit": "m/s"}, [1.2, 2, 3]),
        ("FibroScan kPa", ("3", "12", "75"), "fibroscan_kpa", {"unit": "kPa", "method": "FibroScan"}, [3, 12, 75]),
        ("mre_kpa", ("3", "4", "5"), "mre_kpa", {"unit": "kPa", "method": "MR elastography"}, [3, 4, 5]),
        ("kPa;method", ("3;TE", "12;2D-SWE", "5;TE"), "swv", {"unit": "m/s"}, [None, 2, None]),
        ("label", ("0", "1", "1.0"), "label", {"kind": "binary"}, [0, 1, 1]),
        ("diabetes", ("Yes", "n", "TRUE"), "diabetes", {"kind": "binary"}, ["yes", "no", "yes"]),
        (
            "class",
            ("fatty", "Normal", "Fatty."),
            "class",
            {"classes": ("Normal", "fatty")},
            ["fatty", "Normal", "fatty"],
        ),
        ("Fat (%)", ("3", "40 %", "7,5"), "fat", {"unit": "%"}, [3, 40, 7.5]),
    ],
)
def test_a_column_is_read_by_its_meaning(three, header, cells, name, facts, expected):
    assert three.load(sheet(header, *cells)).questions == []
    label = three.project.labels.get(name)
    assert {fact: getattr(label, fact) for fact in facts} == facts
    assert values(three, name) == expected


def test_the_conversion_is_shown(three):
    result = three.load(sheet("Shear wave kPa", 3, 12, 27))
    assert "√(kPa / 3)" in result.columns[2].sentence


def test_a_stage_between_two_is_asked_about_and_the_answer_lasts(three):
    text = sheet("stage", "F1", "F2-3", "F2–3")
    questions = three.load(text).questions
    assert "Row 3, stage: “F2-3”" in questions[0].text
    assert values(three, "stage") == ["F1", None, None]
    assert three.load(text, values={"f2-3": "F3"}).questions == []
    three.load(text)
    assert values(three, "stage") == ["F1", "F3", "F3"]


def test_kilopascals_of_no_stated_method_stay_as_typed_until_answered(three):
    text = sheet("Stiffness (kPa)", 3, 12, 27)
    [question] = three.load(text).questions
    assert {"shear-wave-kpa", "fibroscan-kpa"} <= set(question.choices)
    assert (values(three, "stiffness"), three.project.labels.get("stiffness").method) == ([3, 12, 27], "")
    three.load(text, columns={"stiffness (kpa)": "shear-wave-kpa"})
    assert three.load(text).questions == []
    assert [label.name for label in three.project.labels.all()] == ["swv"]
    assert values(three, "swv") == [1, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        sheet("stage", 2, 6, 3),
        sheet("stage", "1a", 2, 3),
        sheet("stage", "F1", "Ishak 3", "F2"),
        sheet("Batts-Ludwig stage", 1, 2, 3),
        sheet("Fibrosis stage (0-6)", 1, 2, 3),
        sheet("METAVIR grade", 1, 2, 3),
        sheet("stage;comment", "1;", "2;Ishak", "3;"),
        sheet("fibrosis;ballooning", "1;0", "2;1", "3;2"),
        sheet("stage", 1, 2, 3) + " | Staged according to Ishak",
        sheet("stage", 1, 2, 3) + " | # NASH CRN",
        "NAFLD biopsies | " + sheet("stage", 1, 2, 3),
        sheet("swv", 7, 12, 9),
        sheet("stiffness", "1.4 m/s", "12 kPa", "1.2 m/s"),
    ],
)
def test_another_scale_or_unit_is_never_taken_for_the_usual_one(three, text):
    assert [question.topic for question in three.load(text).questions] == ["column"]
    assert not any(label.scale or label.method for label in three.project.labels.all())


def test_a_row_on_another_scale_is_never_read_on_the_columns(three):
    [question] = three.load(sheet("stage", "F1", "Ishak 3", "F2"), columns={"stage": "metavir"}).questions
    assert (question.cell, values(three, "stage")) == ("Ishak 3", ["F1", None, "F2"])


def test_an_answer_for_rows_without_a_scale_spares_those_with_one(three):
    text = sheet("stage;scale", "3;Ishak", "2;", "1;METAVIR")
    assert [question.column for question in three.load(text).questions] == ["stage"]
    three.load(text, columns={"stage": "metavir", "stage metavir": "ignore"})
    assert (values(three, "stage"), values(three, "stage_ishak")) == ([None, "F2", None], [3, None, None])


@pytest.mark.parametrize("cells", [("1.2", "2 m/s", "6.75"), ("1.2", "12 kPa", "3")])
def test_a_bare_number_that_may_be_kilopascals_is_asked_about(three, cells):
    [question] = three.load(sheet("swv", *cells)).questions
    assert values(three, "swv") == [1.2, 2, None]
    three.load(sheet("swv", *cells), values={cells[2]: list(question.choices)[1]})
    assert values(three, "swv")[2] == pytest.approx((float(cells[2]) / 3) ** 0.5, abs=1e-3)


def test_a_bare_number_too_soft_for_kilopascals_is_asked_about(three):
    [question] = three.load(sheet("SWE", "12 kPa", "1.4", "3")).questions
    assert (question.cell, values(three, "swv")) == ("1.4", [2, None, 1])


@pytest.mark.parametrize(("name", "cell"), [("METAVIR", "3/4"), ("METAVIR", "3/6"), ("Ishak", "5/6"), ("Ishak", "2/4")])
def test_a_fraction_that_may_mean_something_else_is_asked_about(three, name, cell):
    assert [question.cell for question in three.load(sheet(name, cell, cell, cell)).questions] == [cell]


@pytest.mark.parametrize("name", ["days to biopsy", "Biopsy interval (days)"])
def test_a_typed_interval_to_the_biopsy_is_flagged_like_dates(three, name):
    [flagged] = three.load(sheet(name, 180, -181, 3)).flagged
    assert "181 days" in flagged.reason


def test_a_title_can_name_the_scale(three):
    three.load("Ishak stages, 2024 | " + sheet("stage", 1, 2, 3))
    assert three.project.labels.get("stage").scale == "Ishak"


def test_impossible_and_ambiguous_numbers_stay_empty(three):
    result = three.load(sheet("swv;platelets", "145;1,234", "2;250", "0;90"))
    assert sorted(question.topic for question in result.questions) == ["decimal", "value", "value"]
    assert (values(three, "swv"), values(three, "platelets")) == ([None, 2, None], [None, 250, 90])
    three.load(sheet("platelets", "1,234", "250", "90"), decimal="point")
    assert values(three, "platelets") == [1234, 250, 90]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("FibroScan kPa", ("999", "7", "21")),
        ("BMI", ("0", "24", "31")),
        ("platelets", ("-99", "150", "90")),
        ("diabetes", ("9", "0", "1")),
    ],
)
def test_a_code_for_no_value_is_asked_about(three, name, cells):
    [question] = three.load(sheet(name, *cells)).questions
    label = three.project.labels.get(name).name
    assert (question.cell, values(three, label)) == (cells[0], [None, *map(float, cells[1:])])
    if name == "platelets":
        assert three.load(sheet(name, *cells), values={"-99": "-99"}).questions == []
        assert three.relabel(sheet(name, *cells)).questions == []
        assert values(three, label)[0] == -99


@pytest.mark.parametrize(("name", "cells"), [("age", (99, 61, 70)), ("change", (-1, -3, 2)), ("drinks", (0, 9, 20))])
def test_a_value_among_its_like_is_no_code(three, name, cells):
    assert three.load(sheet(name, *cells)).questions == []
    assert values(three, name) == list(cells)


@pytest.mark.parametrize(
    "classes",
    [
        ("lean", "fatty"),
        ("unremarkable", "abnormal"),
        ("fibrosis", "cirrhosis"),
        ("smooth", "nodular"),
        ("non-HCC", "HCC"),
        ("≤5%", ">5%"),
        ("none", "mild"),
        ("low risk", "not low risk"),
        ("nofibrosis", "fibrosis"),
        ("pre-cirrhotic", "F4"),
    ],
)
def test_the_graver_of_two_classes_is_the_positive(three, classes):
    three.load(sheet("class", *classes[::-1]))
    assert three.project.labels.get("class").classes == classes


def test_nonalcoholic_is_no_denial(three):
    [question] = three.load(sheet("class", "nonalcoholic steatohepatitis", "steatosis")).questions
    assert question.topic == "positive"


def test_the_positive_class_is_asked_about_and_the_answer_lasts(three):
    text = sheet("diagnosis", "NASH", "simple steatosis", "NASH")
    [question] = three.load(text).questions
    assert three.relabel(text).questions == [question]
    assert question.option == "--positive diagnosis=NASH|'simple steatosis'"
    editing.label_edit(three.project, "diagnosis", [three.id_of("c.png")], "simple steatosis").do()
    for answers in ({"positive": {"Diagnosis": "nash"}}, {}):
        result = three.relabel(text, **answers)
        assert (result.questions, result.changes) == ([], [])
        assert "The positive class is NASH." in result.columns[-1].outcome
        assert three.project.labels.get("diagnosis").classes == ("simple steatosis", "NASH")
        assert values(three, "diagnosis") == ["NASH", "simple steatosis", "simple steatosis"]
    with pytest.raises(LabelError, match="cannot be the positive class"):
        three.relabel(text, positive={"diagnosis": "cirrhosis"})


@pytest.mark.parametrize("with_sheet", [True, False])
def test_a_corrected_stage_holds_for_a_scan_that_joins_the_exam(study, with_sheet):
    study.pictures("P1/a.png", "P1/b.png")
    study.load(text := "patient,stage | P1,F0")
    editing.label_edit(study.project, "stage", [study.id_of("P1/a.png")], "F4").do()
    study.pictures("P1/c.png")
    study.load(text if with_sheet else None, "folder")
    assert study.relabel(text).changes == []
    assert list(study.column("stage").values()) == ["F4"] * 3


def test_findings_of_two_words_are_classes_and_possible_names_are_asked_about_once(study):
    def text(batch):
        cells = ["fatty liver,Jane Doe", "normal liver,John Roe"]
        return "file,patient,liver,seen by | " + " | ".join(
            f"{batch}{n}.png,{batch}{n},{cells[n % 2]}" for n in range(4)
        )

    study.pictures(*(f"a{n}.png" for n in range(4)))
    assert [question.column for question in study.load(text("a")).questions] == ["seen by"]
    assert study.project.labels.get("liver").classes == ("normal liver", "fatty liver")
    study.load(text("a"), columns={"seen by": "category"}, positive={"seen by": "Jane Doe"})
    study.folder = study.root / "second batch"
    study.pictures(*(f"b{n}.png" for n in range(4)))
    assert study.load(text("b")).questions == []
    assert study.column("seen_by")["b1.png"] == "John Roe"


def test_numbers_and_names_that_may_identify_people_stay_out(three):
    header = "Hospital #;Chart;UR number;Biopsy no;Episode;Referring physician;Site no;Frame number;Viral load (IU/mL)"
    rows = [f"77123{n};48392{n};90{n};2300{n};5512{n};Jane Doe;101;{n};12000{n}" for n in range(3)]
    result = three.load(sheet(header, *rows))
    assert [label.name for label in three.project.labels.all()] == ["site_no", "frame_number", "viral_load_iu_ml"]
    assert [question.column for question in result.questions] == header.split(";")[:5]


def test_scans_that_a_new_version_no_longer_describes_are_said_to_keep_their_labels(three):
    three.load("file;patient;stage | a.png;Pa;F1 | b.png;Pb;F2")
    result = three.relabel("file;patient;stage | a.png;Pa;F1 | c.png;Pc;F2")
    assert [(file.what, file.reason) for file in result.unmatched_files] == [
        ("b.png", "No row describes it. It keeps its earlier stage.")
    ]
    assert "Earlier labels stay on 1 file" in result.notes[0]


@pytest.mark.parametrize(
    ("header", "cells", "target", "readings"),
    [
        ("Spleen SWV (m/s);Liver SWV (m/s)", "3.1;1.4", "liver_swv", "liver_swv"),
        ("Portal vein velocity (m/s);FibroScan stage;METAVIR", "0.2;F1;F2", "metavir", "swv"),
        ("SD (m/s);SWV max (m/s);stage", "0.1;1.9;F2", "swv_max", "swv"),
    ],
)
def test_only_the_livers_velocity_is_the_default_target_and_takes_readings(three, header, cells, target, readings):
    three.load(sheet(header, cells))
    assert default_target(three.project, load_protocol("bmode-quick")).name == target
    assert reviewed(three.project, []).label == readings


def test_two_scales_never_share_a_label(three):
    three.load(sheet("stage", "F1", "F2"))
    three.load("file;patient;stage;scale | c.png;Pc;2;Ishak")
    assert (values(three, "stage"), values(three, "stage_ishak")) == (["F1", "F2", None], [None, None, 2])


def test_a_third_class_joins_the_two_that_there_are(three):
    three.load(sheet("site", "North", "South"))
    three.load("file;patient;site | c.png;Pc;East")
    assert values(three, "site") == ["North", "South", "East"]


def test_a_new_version_says_what_would_change_and_spares_corrections(three):
    three.load(sheet("stage", "F1", "F2", "F3"))
    for file in ("a.png", "b.png"):
        editing.label_edit(three.project, "stage", [three.id_of(file)], "f4").do()
    assert three.load(sheet("stage", "1", "2", "3")).changes == []

    newer = sheet("stage", "F1", "F0", "")
    changes = three.relabel(newer, dry_run=True).changes
    assert [(c.file, c.old, c.new, c.was_corrected) for c in changes] == [
        ("b.png", "F4", "F0", True),
        ("c.png", "F3", "", False),
    ]
    assert values(three, "stage") == ["F4", "F4", "F3"]
    three.relabel(newer)
    assert values(three, "stage") == ["F4", "F0", None]
    assert len(list_backups(three.project.folder)) == 1


def test_a_correction_goes_to_the_exam_or_the_scan_and_can_be_undone(three):
    three.load("file,patient,stage,swv | a.png,1,F1,1.1 | b.png,1,F1,1.2 | c.png,2,F1,1.3")
    edits = [editing.label_edit(three.project, name, [three.id_of("a.png")], "2") for name in ("stage", "swv")]
    for edit in edits:
        edit.do()
    assert (values(three, "stage"), values(three, "swv")) == (["F2", "F2", "F1"], [2, 1.2, 1.3])
    for edit in edits:
        edit.undo()
    assert (values(three, "stage"), values(three, "swv")) == (["F1"] * 3, [1.1, 1.2, 1.3])
    assert three.project.labels.corrections("stage") == {}
    with pytest.raises(LabelError, match="not one of F0"):
        editing.label_edit(three.project, "stage", [1], "F5")


def test_rows_that_disagree_give_no_value(three):
    result = three.load("file,patient,stage,age | a.png,1,F1,50 | a.png,1,F2,50")
    assert "Rows 2, 3 disagree on stage" in result.unmatched_files[0].reason
    assert (three.column("stage")["a.png"], three.column("age")["a.png"]) == (None, 50)


def test_scattered_readings_are_flagged_by_the_limit_of_their_unit(three):
    result = three.load("file,patient,swv,TE kPa | a.png,1,1.0,10 | b.png,1,1.2,12 | c.png,1,1.4,14")
    [flagged] = result.flagged
    assert flagged.reason.startswith("swv: Median 1.2 m/s from 3 readings; IQR/median 16.7%")
    assert [quality.unreliable for quality in Cohort.of(three.project).qualities["te_kpa"].values()] == [False]
