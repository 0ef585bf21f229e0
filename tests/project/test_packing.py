import shutil
import zipfile

import pydicom
import pytest

import hepascope
from hepascope.cohort.sources import open_source, relocate
from hepascope.project.database import ProjectError
from hepascope.project.project import DATABASE_NAME
from hepascope.simulate.settings import SMALL

BRIEF = ["epochs=1", "samples_per_epoch=64", "folds=3"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A project with a run and a reader study, and what must never leave it."""
    folder = tmp_path_factory.mktemp("packing")
    sheet = hepascope.write_bmode_cohort(folder / "Ward Seven", 24, images=1, settings=SMALL)
    tags = pydicom.dcmread(next(sheet.parent.rglob("*.dcm")))
    day = tags.StudyDate
    secrets = [
        "Ward Seven",
        "Zanzibar",
        "SIMB00",
        "Dr Planted",
        tags.StudyInstanceUID,
        day,
        f"{day[:4]}-{day[4:6]}-{day[6:]}",
    ]
    with hepascope.Project(folder / "project", create=True) as project:
        hepascope.import_folder(project, sheet.parent, sheet)
        project.scans.set_excluded([24], "Mrs Zanzibar withdrew consent")
        hepascope.start_run(project, hepascope.load_protocol("bmode-quick", BRIEF))
        reader_study = hepascope.create_study(project, hepascope.Design(target="swv"), "Dr Planted")
        hepascope.write_packages(reader_study, folder / "packages")
        yield project, sheet.parent, secrets


def contents(pack):
    with zipfile.ZipFile(pack) as archive:
        return b"".join(name.encode() + archive.read(name) for name in archive.namelist())


def test_a_pack_to_share_names_nobody_and_keeps_the_results(study, tmp_path):
    project, _, secrets = study
    hepascope.pack_project(project, tmp_path / "share.hepapack")
    assert [secret for secret in secrets if secret.encode() in contents(tmp_path / "share.hepapack")] == []
    with hepascope.Project(hepascope.unpack_project(tmp_path / "share.hepapack", tmp_path / "theirs")) as theirs:
        assert theirs.labels.values("swv") == project.labels.values("swv")
        assert theirs.rois.all() == project.rois.all()
        run, original = hepascope.load_run(theirs), hepascope.load_run(project)
        assert theirs.scans.get(24).excluded == run.record.flow[1].reason == "Excluded by the researcher"
        assert run.predictions.equals(original.predictions)
        assert (run.pixels("S00001").pixels == original.pixels("S00001").pixels).all()
        assert hepascope.load_study(theirs).pictures_path.is_file()
        with pytest.raises(hepascope.HepascopeError, match="packed"):
            open_source(theirs, theirs.scans.get(1))


def test_a_private_pack_goes_on_where_the_scans_are_moved_to(study, tmp_path):
    project, scans, secrets = study
    hepascope.pack_project(project, tmp_path / "mine.hepapack", private=True)
    assert all(secret.encode() in contents(tmp_path / "mine.hepapack") for secret in secrets[:4])
    with hepascope.Project(hepascope.unpack_project(tmp_path / "mine.hepapack", tmp_path / "moved")) as moved:
        shutil.move(scans, tmp_path / "elsewhere")
        relocate(moved, tmp_path / "elsewhere")
        assert open_source(moved, moved.scans.get(1)).frame(0).any()
        assert hepascope.load_run(moved).predictions_path.is_file()
        assert not hepascope.load_run(moved).out_of_date()


@pytest.mark.parametrize("name", ["../outside.txt", "runs/../../outside.txt", "/outside.txt", "C:\\outside.txt"])
def test_a_pack_cannot_write_outside_its_folder(project, tmp_path, name):
    hepascope.pack_project(project, pack := tmp_path / "odd.hepapack")
    with zipfile.ZipFile(pack, "a") as archive:
        archive.writestr(name, "text")
    with pytest.raises(ProjectError, match="not packed by Hepascope"):
        hepascope.unpack_project(pack, tmp_path / "place" / "new")
    assert not list(tmp_path.rglob("*outside*"))
    assert not any((tmp_path / "place").iterdir())


def test_a_damaged_pack_leaves_nothing_behind(project, tmp_path):
    hepascope.pack_project(project, pack := tmp_path / "whole.hepapack")
    whole = pack.read_bytes()
    with zipfile.ZipFile(hollow := tmp_path / "hollow.hepapack", "w") as archive:
        archive.writestr(DATABASE_NAME, "not a database" * 99)
    for damaged in (whole[: len(whole) // 2], whole[:200] + bytes(200) + whole[400:], hollow.read_bytes()):
        pack.write_bytes(damaged)
        with pytest.raises(ProjectError, match="damaged"):
            hepascope.unpack_project(pack, tmp_path / "place" / "new")
        assert not any((tmp_path / "place").iterdir())
