"""The import as a whole: the command line, bad files, privacy, moves, repeats, stops and limits."""

import csv
import io
import shutil
import zipfile

import numpy as np
import pytest

import scan_files as make
from hepascope.cohort import editing, file_reading, parallel, reading
from hepascope.cohort.importing import import_folder
from hepascope.cohort.questions import ImportRefused
from hepascope.cohort.sources import SourceMissing, missing_sources, open_source, relocate
from hepascope.errors import Stopped
from hepascope.formats.profiles import ScannerProfile
from hepascope.jobs.progress import Progress
from hepascope.project import scans
from hepascope.project.database import ProjectError
from hepascope.roi.shapes import Roi
from studies import Study

SHEET = "file,patient,stage | p1/a.png,001,F1 | p1/b.png,001,F1 | p2/c.png,=2,F2-3"


@pytest.fixture
def filled(study):
    study.pictures("p1/a.png", "p1/b.png", "p2/c.png")
    study.load(SHEET)
    return study


def test_import_roi_and_table_on_the_command_line(cli, tmp_path):
    study, project = Study(tmp_path), tmp_path / "new"
    study.pictures("p1/a.png", "p1/b.png", "p2/c.png")
    study.put("cut.png", (study.folder / "p1/a.png").read_bytes()[:200])
    study.put("p2/copy.png", (study.folder / "p1/a.png").read_bytes())
    command = ("import", project, study.folder, "--labels", study.sheet(SHEET))

    assert cli(*command, "--dry-run", "--json").json["imported"] == 4
    outcome = cli(*command, "--json")
    assert (outcome.json["imported"], outcome.json["patients"]) == (4, 2)
    assert outcome.json["duplicates"] == [["p1/a.png", "p2/copy.png"]]
    [skipped] = outcome.json["skipped"]
    assert skipped["file"] == "cut.png" and "cut short" in skipped["reason"]
    assert "--read-as stage:F2-3=F0|F1|F2|F3|F4" in outcome.err
    assert cli("table", project).out.splitlines()[:2] == [
        "file,patient,stage,roi_x,roi_y,roi_width,roi_height",
        "p1/a.png,001,F1,,,,",
    ]

    assert "from empty to F3" in cli("labels", project, command[-1], "--read-as", "stage:F2-3=F3").out
    assert cli("roi", project, "--json").json["placed"] == 4
    assert "p2/c.png,'=2,F3,0,0,32,32" in cli("table", project).out


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--labels", "absent.csv"], 1, "Cannot open the sheet"),
        (["--patients-from", "folders"], 1, "does not say where patient ids come from"),
        (["--patients-from", "(a"], 1, "cannot be read"),
        (["--patients-from", "dicom"], 1, "gives no patient"),
        (["--patients-from", "sheet"], 1, "No label sheet"),
        (["--frames", "0"], 1, "names no frames"),
        (["--column", "stage"], 2, "no ="),
    ],
)
def test_a_wrong_option_is_explained(cli, tmp_path, options, status, cause):
    Study(tmp_path).pictures("a.png")
    outcome = cli("import", tmp_path / "new", tmp_path / "scans", *options)
    assert (outcome.status, outcome.out) == (status, "")
    assert cause in outcome.err


def test_a_refused_import_leaves_no_project_behind(cli, tmp_path):
    assert "no folder" in cli("import", tmp_path / "new", tmp_path / "absent").err
    assert not (tmp_path / "new").exists()


def test_names_and_birth_dates_never_reach_the_project(study):
    for name, tag in (("a", "X1"), ("b", "Quixby^Zelda")):
        study.dicom(name, tag, PatientName="Quixby^Zelda", PatientBirthDate="19570423")
    study.dicom("c", "X3")
    result = study.load(
        "file,Patient,Surname,DOB,Geburtsdatum,Pt,Comments,born on,age"
        " | a,Zelda Quixby,Quixby,1957-04-23,23.04.1957,Quixby,Mrs Quixby rang,20933,67"
        ' | c,"Quixby, Zelda",Quixby,1957-04-23,19570423,Zelda,,20933,67'
    )
    assert [label.name for label in study.project.labels.all()] == ["age"]
    assert result.patients == 1
    stored = b"".join(path.read_bytes() for path in study.project.folder.rglob("*") if path.is_file()).lower()
    assert not [word for word in (b"quixby", b"zelda", b"19570423", b"1957-04", b"04.1957") if word in stored]


def test_importing_again_adds_nothing_wherever_the_files_now_are(filled):
    project, before = filled.project, filled.column("scan_code")
    copy = shutil.copytree(filled.folder, filled.root / "copy")
    packed = shutil.make_archive(filled.root / "export", "zip", filled.folder)
    for place in (filled.folder, filled.folder / "p1", copy, packed):
        result = import_folder(project, place)
        assert (result.imported, result.duplicates, result.patients) == (0, [], 2)
    assert filled.column("scan_code") == before

    (filled.folder / "p1/a.png").rename(filled.folder / "p1/renamed.png")
    assert filled.load().imported == 0
    assert filled.column("stage")["p1/renamed.png"] == "F1"


def test_the_same_file_under_another_patient_is_a_copy(filled):
    filled.folder = shutil.copytree(filled.folder / "p1", filled.root / "site b")
    result = filled.load("file,patient | a.png,B7 | b.png,001")
    assert (result.imported, result.duplicates) == (1, [["p1/a.png", "a.png"]])
    assert filled.column("split_group")["a.png"] == filled.column("split_group")["p1/a.png"]


def test_a_replaced_file_is_never_shown_as_the_old_scan(filled):
    record = filled.project.scans.get(filled.id_of("p1/a.png"))
    filled.put("p1/a.png", make.picture(make.speckle(32, 32, seed=1), "PNG"))
    with pytest.raises(SourceMissing, match="has changed"):
        open_source(filled.project, record)
    assert filled.load(SHEET).imported == 1
    assert "replaced" in filled.project.scans.get(record.id).excluded
    assert filled.load(SHEET).imported == 0


@pytest.mark.parametrize("with_sheet", [True, False])
def test_a_picture_that_is_exported_again_keeps_what_the_user_did(study, with_sheet):
    project, roi = study.project, Roi(x=2, y=3, width=20, height=20)
    for name in "abc":
        study.dicom(name, name)
    text = "file,patient,stage,swv | a,A,F1,1.1 | b,B,F0,1.2 | c,C,F2,1.3"
    study.load(text)
    editing.label_edit(project, "stage", [study.id_of("b")], "F4").do()
    editing.patient_edit(project, [study.id_of("b")], "B2").do()
    project.scans.set_excluded([study.id_of("a")], "No consent.")
    project.rois.draw({study.id_of("b"): roi})
    for name in "ab":
        study.dicom(name, name, StudyDescription="Exported again")
    result = study.load(text if with_sheet else None)
    newest = {source.file: project.scans.get(scan_id) for scan_id, source in sorted(project.scans.sources().items())}
    assert result.imported == 2 and "Excluded 1 new scan, whose picture you had excluded before." in result.notes
    assert [newest[name].excluded for name in "abc"] == ["No consent.", None, None]
    assert project.rois.get(heir := newest["b"].id) == roi
    assert project.scans.source(heir).patient == "B2"
    assert [project.labels.values(name)[heir] for name in ("stage", "swv")] == [4, 1.2]


def test_a_picture_that_is_exported_again_under_another_patient_leaves_its_labels(study):
    for name, patient in (("a", "A"), ("b", "B")):
        study.dicom(name, patient)
    study.load(text := "patient,stage | A,F1 | B,F3")
    old = study.id_of("a")
    study.dicom("a", "B")
    study.load()
    study.relabel(text)
    in_use = [record.id for record in study.project.scans.all() if not record.excluded]
    assert old not in in_use
    study.dicom("a", "C")
    study.load()
    stages, sources = study.project.labels.values("stage"), study.project.scans.sources()
    assert [(sources[i].patient, stages.get(i)) for i in sorted(sources)] == [("A", 1), ("B", 3), ("B", 3), ("C", None)]


def test_one_probe_is_not_given_to_files_of_several_formats(study):
    study.put("a.npy", make.npy(make.echoes()))
    study.put("b.mat", make.mat(rf=make.echoes(seed=1)))
    convex = ScannerProfile(sampling_hz=15e6, probe="convex", radius_mm=10, span_degrees=140)
    with pytest.raises(ImportRefused, match="2 formats"):
        import_folder(study.project, study.folder, profile=convex)
    assert import_folder(study.project, study.folder, profile=ScannerProfile(sampling_hz=15e6)).imported == 2


def test_a_renamed_folder_is_found_by_itself_and_a_distant_one_when_shown(filled):
    project = filled.project
    record = project.scans.all()[0]
    pixels = open_source(project, record).frame(0)
    moved = filled.folder.rename(filled.root / "renamed")
    assert np.array_equal(open_source(project, record).frame(0), pixels)

    (far := filled.root / "a/b/c").mkdir(parents=True)
    moved.rename(far / "elsewhere")
    (far / "elsewhere/p2/c.png").rename(far / "other name.png")
    with pytest.raises(SourceMissing, match="hepascope relocate"):
        open_source(project, record)
    assert vars(relocate(project, filled.root / "a")) == {"found": 3, "missing": 0}
    assert missing_sources(project) == {}


def test_a_stopped_import_adds_nothing_and_goes_on_where_it_was(study, monkeypatch):
    study.pictures(*(f"{n}.png" for n in range(6)))
    opened, progress, real = [], Progress(), file_reading.open_scan

    def open_and_stop(path, *arguments, **options):
        opened.append(path.name)
        if len(opened) == 4:
            progress.stop()
        return real(path, *arguments, **options)

    monkeypatch.setattr(file_reading, "open_scan", open_and_stop)
    with pytest.raises(Stopped):
        import_folder(study.project, study.folder, progress=progress)
    assert study.project.scans.count() == 0
    assert study.load().imported == 6
    assert opened == [f"{n}.png" for n in range(6)]
    assert not list(study.project.cache.rglob("*.json"))


def test_workers_give_what_one_process_gives(study, monkeypatch):
    with zipfile.ZipFile(study.put("all.zip", b""), "w") as archive:
        for number in range(20):
            archive.writestr(
                f"p{number // 2}/{number}", make.dicom(make.speckle(32, 32, seed=number))[: 9999 * (number != 15)]
            )
    alone = reading.read_folder(study.project, study.folder)
    reading.forget_readings(study.project)
    monkeypatch.setattr(parallel, "WORTH_WORKERS_S", 0)
    assert reading.read_folder(study.project, study.folder) == alone
    assert (len(alone.read), len(alone.skipped)) == (19, 1)


def test_frames_of_a_loop(study):
    study.put("loop", make.dicom(make.speckle(6, 32, 32), PatientID="1", NumberOfFrames=6))
    study.put("ct", make.dicom(make.speckle(32, 32), PatientID="1", Modality="CT"))
    result = study.load("patient,age | 1,50")
    assert (result.imported, "not ultrasound" in result.skipped[0].reason) == (1, True)
    project, first = study.project, study.id_of("loop")
    editing.set_frame(project, first, 2)
    assert study.load().imported == 0
    assert study.load(frames="3-4").imported == 1
    assert len(editing.add_frames(project, first, [3, 5])) == 1
    assert [record.frame for record in project.scans.all()] == [2, 3, 5]
    assert list(project.labels.values("age").values()) == [50] * 3


def test_a_sampling_rate_can_be_given_later(cli, tmp_path):
    Study(tmp_path).put("a.mat", make.mat(rf=make.echoes()))
    command = ("import", tmp_path / "new", tmp_path / "scans", "--patients-from", "file", "--json")
    assert "sampling rate" in cli(*command).json["notes"][0]
    outcome = cli(*command, "--sampling-hz", "40e6").json
    assert outcome["imported"] == 0 and "sampling rate" not in str(outcome["notes"])


def test_the_limit_on_scans_holds(study, monkeypatch):
    monkeypatch.setattr(scans, "MAX_SCANS", 2)
    study.pictures("a.png", "b.png", "c.png")
    with pytest.raises(ProjectError, match="limit for one project"):
        study.load()
    assert study.project.scans.count() == 0


def test_the_real_patches_match_their_sheet(cli, shared, tmp_path):
    folder = shared / "data/bmode/byra-steatosis-rois"
    result = cli("import", tmp_path, folder, "--labels", folder / "labels.csv", "--json").json
    assert (result["imported"], result["patients"], result["questions"]) == (760, 38, [])
    table = {row["file"]: row for row in csv.DictReader(io.StringIO(cli("table", tmp_path).out))}
    sheet = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
    assert all(table[row["file"]][name] == row[name] for row in sheet for name in ("patient", "label", "fat_percent"))
    # One operator cut several patients' patches from one frame; the sheet's own coordinates bear each set out.
    for files in result["duplicates"]:
        corners = np.array([[int(table[file][axis]) for axis in "xy"] for file in files])
        assert np.ptp(corners, axis=0).max() <= 2


def test_a_zip_is_a_folder_and_a_single_file_is_not_its_neighbour(study):
    study.pictures("p1/a.png")
    packed = shutil.make_archive(study.root / "export", "zip", study.folder)
    import_folder(study.project, packed, patients_from="folder")
    assert study.column("patient") == {"p1/a.png": "p1"}
    study.pictures("b.png")
    import_folder(study.project, study.folder / "b.png")
    copy = shutil.copy(study.folder / "b.png", study.folder / "copy.png")
    assert import_folder(study.project, copy).duplicates == [["b.png", "copy.png"]]
