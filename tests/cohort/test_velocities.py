import csv
import io
import shutil

import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw, ImageFont

from hepascope.cohort.importing import import_folder
from hepascope.cohort.velocities import VelocityError, exam_quality
from hepascope.cohort.velocities_reports import read_reports
from hepascope.cohort.velocities_review import Reading, exam_qualities, save_readings, typed
from hepascope.cohort.velocities_screens import parse_readout, read_screens, screen_layouts
from hepascope.formats.opening import open_scan
from hepascope.imaging.ocr import Line, read_place
from hepascope.project.labels import Label
from hepascope.project.project import Project
from hepascope.simulate.cohorts import write_bmode_cohort
from hepascope.simulate.screens import random_screen

MARK = (20, 200, 130, 24)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """A folder of screens and reports, and the true velocity by file."""
    sheet = write_bmode_cohort(tmp_path_factory.mktemp("screens"), patients=3, images=3, reports=True)
    return sheet.parent, {row["file"]: float(row["swv"]) for row in csv.DictReader(sheet.read_text().splitlines())}


def by_file(project, readings):
    return {project.scans.source(reading.scan.id).file: reading for reading in readings.items}


def screen(text, ink="white", ground="black", seed=0):
    picture = Image.new("RGB", (320, 240), ground)
    picture.paste(Image.fromarray(np.random.default_rng(seed).integers(200, size=(150, 200), dtype=np.uint8)), (60, 10))
    ImageDraw.Draw(picture).text((24, 203), text, ink, ImageFont.load_default(14))
    return picture


def read_typed_screens(project, folder, texts, **options):
    """One exam whose screens show these texts. The readings come back in the texts' order too."""
    (folder / "exam").mkdir(parents=True)
    for number, text in enumerate(texts):
        screen(text, seed=number).save(folder / "exam" / f"{number}.jpg", quality=80)
    import_folder(project, folder, patients_from="folder")
    found = read_screens(project, dict.fromkeys(screen_layouts(project), MARK), **options)
    return found, [reading for _, reading in sorted(by_file(project, found).items())]


def test_quartiles_are_those_of_r_and_each_unit_has_its_limit():
    values = [1.2, 1.3, 1.3, 1.4, 1.5, 1.6, 1.9, None, 0, float("nan")]
    quality = exam_quality(values)
    assert (quality.count, quality.median, quality.iqr) == pytest.approx((7, 1.4, 0.25))
    assert quality.unreliable
    assert "17.9%" in quality.sentence
    assert not exam_quality(values, "kPa").unreliable
    assert not exam_quality([0.85, 1, 1.15]).unreliable  # exactly 15%
    assert exam_quality([1, 3]).ratio is None


@pytest.mark.parametrize(
    ("lines", "value", "unit", "doubtful"),
    [
        (["1,45 m/s"], 1.45, "m/s", False),
        (["V3 1.45mls", "Depth 4.5 cm"], 1.45, "m/s", False),
        (["E=12.6 kPs"], 12.6, "kPa", False),
        (["1.45 ± 0.12 m/s"], 1.45, "m/s", False),
        (["6.3 kPa 1.45 m/s"], 1.45, "m/s", False),
        (["Med 1.30 m/s", "Vs 1.45 m/s", "IQR/Med 12%"], 1.45, "m/s", False),
        (["Median 1.30 m/s"], 1.3, "m/s", True),
        (["1.45 m/s", "1.52 m/s"], 1.45, "m/s", True),
        (["Vs >4.40 m/s"], 4.4, "m/s", True),
        (["PSV 0.35 m/s"], 0.35, "m/s", True),
        (["Spleen 2.90 m/s"], 2.9, "m/s", True),
        (["G 2.10 kPa"], 2.1, "kPa", True),
        (["l2.6 kPa"], 2.6, "kPa", True),
        (["12:5 kPa"], 5, "kPa", True),
        (["V2 X.XX m/s"], None, "", False),
        (["0.00 m/s"], None, "", False),
        (["Depth 4.5 cm"], None, "", True),
    ],
)
def test_what_a_read_out_says(lines, value, unit, doubtful):
    readout = parse_readout([Line(text, (1.0,) * len(text)) for text in lines])
    assert (readout.value, readout.unit, bool(readout.doubts)) == (value, unit, doubtful)


@pytest.mark.parametrize(
    ("ink", "ground", "mark"),
    [
        ("yellow", "black", MARK),
        ("black", "white", MARK),
        ("white", "navy", MARK),
        ("white", "black", (33, 208, 40, 8)),  # cuts off the 1, the unit's end and the digits' tops
    ],
)
def test_text_is_read_in_any_colour_and_past_a_tight_mark(ink, ground, mark):
    jpeg = io.BytesIO()
    screen("12.6 kPa", ink, ground).save(jpeg, "JPEG", quality=75)
    readout = parse_readout(read_place(np.asarray(Image.open(jpeg)), mark).lines)
    assert (readout.value, readout.unit, readout.doubts) == (12.6, "kPa", ())


def test_a_generous_mark_over_three_lines():
    shown = random_screen(1)
    assert parse_readout(read_place(shown.pixels, (8, 525, 160, 72)).lines).value == shown.velocity_m_s


def test_a_framed_table_of_read_outs():
    picture = screen("Vs 1.45 m/s\nDepth 4.5 cm")
    ImageDraw.Draw(picture).rectangle((19, 200, 130, 238), outline="white")
    readout = parse_readout(read_place(np.asarray(picture), (14, 196, 124, 44)).lines)
    assert (readout.value, readout.unit, readout.doubts) == (1.45, "m/s", ())


@pytest.mark.parametrize(
    ("name", "mark", "text"),
    [
        ("philips_iu22_abdomen_jpegls", (95, 738, 110, 28), "1.43cm"),
        ("philips_epiq7c_jpeg_lossless", (255, 62, 85, 54), "3.3cm"),
        ("philips_cx50_palette_3regions", (4, 129, 76, 20), "15.0cm"),
        ("acuson_sequoia_ybr_rle", (594, 64, 48, 16), "35mm"),
        ("acuson_sequoia_ybr_rle", (512, 65, 46, 14), "6.0MHz"),
    ],
)
def test_real_scanner_fonts(shared, name, mark, text):
    place = read_place(open_scan(shared / f"data/dicom/{name}.dcm").frame(0), mark)
    assert place.lines[0].text.replace(" ", "").endswith(text)
    assert parse_readout(place.lines[:1]).value is None, "a length is no velocity"


def test_doubtful_readings_come_first_and_failed_ones_last(project, tmp_path):
    texts = ["1.41 m/s", "X.XX m/s", "1.38 m/s", "7.45 m/s", "1.44 m/s", "145 m/s", "1.40"]
    found, readings = read_typed_screens(project, tmp_path / "scans", texts)
    assert [reading.value for reading in readings] == [1.41, None, 1.38, 7.45, 1.44, 145, 1.4]
    assert {reading.value for reading in found.items[:3]} == {7.45, 145, 1.4}
    assert [reading.sure for reading in found.items] == [False] * 3 + [True] * 3 + [False]
    assert found.items[-1].value is None


def test_kpa_is_judged_in_kpa_and_saved_as_a_velocity(project, tmp_path):
    found, readings = read_typed_screens(project, tmp_path / "scans", ["9.0", "12.0", "15.0"], unit="kPa")
    [quality] = exam_qualities(found.items).values()
    assert (quality.unit, quality.ratio, quality.unreliable) == ("kPa", 0.25, False)
    saved = save_readings(project, found.items)
    assert project.labels.values("swv")[readings[1].scan.id] == 2
    assert "√(kPa / 3)" in project.labels.get("swv").conversion
    saved.undo(project)
    assert project.labels.all() == []


def test_corrections_as_people_type_them():
    reading = Reading(None, 7.45, doubts=("Hard to read",))
    assert [typed(reading, text).m_s for text in ("1,45", " 1.450 M/S", "12kpa", "")] == [1.45, 1.45, 2, None]
    for text in ("fast", "145", "-1", "1.4 cm"):
        with pytest.raises(VelocityError):
            typed(reading, text)


def test_reports_reach_the_screens_that_they_point_at(project, cohort):
    folder, truth = cohort
    import_folder(project, folder, patients_from="dicom")
    assert {file: reading.value for file, reading in by_file(project, read_reports(project)).items()} == truth


def test_unlinked_damaged_and_stray_reports(project, cohort, tmp_path):
    folder = shutil.copytree(cohort[0], tmp_path / "export", ignore=shutil.ignore_patterns("*.csv", "SIMB0003_*"))
    unlinked = pydicom.dcmread(folder / "SIMB0001/SR.dcm")
    for group in unlinked.ContentSequence[1:]:
        del group.ContentSequence[0].ContentSequence
    unlinked.save_as(folder / "SIMB0001/SR.dcm")
    (folder / "SIMB0002/SR.dcm").write_bytes((folder / "SIMB0002/SR.dcm").read_bytes()[:-200])
    import_folder(project, folder, patients_from="dicom")
    found, values = read_reports(project), list(cohort[1].values())[:3]
    assert [reading.value for reading in found.items] == [np.median(values)] * 3
    assert list(exam_qualities(found.items).values()) == [exam_quality(values)]
    assert "Cannot read SR.dcm" in found.notes[0]
    assert "no scan in this project: 3" in found.notes[1]


def test_the_command_reads_screens_and_saves_only_what_is_sure(cli, cohort, tmp_path):
    folder, truth = cohort
    with Project(tmp_path / "project", create=True) as project:
        import_folder(project, folder, patients_from="dicom")
        project.labels.define(Label(name="swv", kind="number", unit="m/s", level="scan"))
        project.labels.define(Label(name="weight", kind="number", unit="kg"))
        first = project.scans.all()[0].id
        project.labels.set_values("swv", "scan", {first: 4.44})
    place = ("velocities", project.folder, "--place", ",".join(map(str, random_screen().readout)))
    trial = cli(*place, "--json").json
    assert {reading["file"]: reading["m_s"] for reading in trial["readings"]} == truth
    assert (trial["saved"], trial["readings"][0]["doubts"]) == (0, ["The project has 4.44 m/s"])
    assert trial["exams"][0]["median"] == np.median(list(truth.values())[:3])
    assert "Saved 8 as swv" in cli(*place, "--save").out
    with Project(project.folder) as project:
        assert sorted(project.labels.values("swv").values()) == sorted([4.44, *list(truth.values())[1:]])

    for options, cause in (
        (("--place", "700,590,150,26"), "outside the screen"),
        (("--place", "0,0,800,600"), "too large"),
        (("--place", "640x480:1,1,90,20"), "800x600"),
        (("--label", "weight"), "Name a new one"),
        (("--reports", tmp_path), "--place"),
    ):
        outcome = cli("velocities", project.folder, *options)
        assert outcome.status == 1
        assert cause in outcome.err
