import shutil

import numpy as np
import pytest
from PIL import Image

from hepascope.cohort.importing import import_folder
from hepascope.cohort.placement import adapt_to_user, place_rois
from hepascope.cohort.roi_pixels import roi_pixels
from hepascope.errors import Stopped
from hepascope.jobs.progress import Progress
from hepascope.project.project import Project
from hepascope.roi.placement import Placement
from hepascope.roi.shapes import Roi, RoiError
from hepascope.runs.predicting import predict
from hepascope.runs.protocol import load_protocol
from hepascope.runs.running import start_run
from roi.drawn import Style, speckle_fan, with_box

OWN = Roi(x=190, y=160, width=44, height=26)


def write_scans(folder, count, *, boxed):
    folder.mkdir(exist_ok=True)
    for seed in range(count):
        frame = speckle_fan(np.random.default_rng([seed, boxed]), (240, 320), (0.8, 1.5))
        frame = with_box(frame, (160, 120), (14, 24), Style()) if boxed else frame
        Image.fromarray(frame).save(folder / f"{'boxed' if boxed else 'plain'}{seed}.png")
    return folder


def imported(project, folder):
    import_folder(project, folder, patients_from="file")
    return project.scans.all()


def test_the_command_places_once_and_names_what_needs_review(cli, tmp_path):
    folder = write_scans(tmp_path / "scans", 3, boxed=True)
    painted = np.dstack([speckle_fan(np.random.default_rng(9))] * 3)
    painted[200:300, 260:380, 2] = 255
    Image.fromarray(painted).save(folder / "map.png")
    assert cli("import", tmp_path / "p", folder, "--patients-from", "file").status == 0
    first = cli("roi", tmp_path / "p", "--json").json
    assert (first["placed"], first["needs_review"], first["methods"]) == (3, 1, {"box": 3})
    assert [(scan["file"], "colour map" in scan["reason"]) for scan in first["excluded"]] == [("map.png", True)]
    assert cli("roi", tmp_path / "p", "--json").json["placed"] == 0
    with Project(tmp_path / "p") as project:
        assert sum(bool(record.excluded) for record in project.scans.all()) == 1
        assert {roi.centre for roi in project.rois.all().values()} <= {(160, 120), (160, 120.5), (160, 119.5)}
    refused = cli("roi", tmp_path / "p", "--adapt")
    assert (refused.status, "at least 10" in refused.err) == (1, True)


def test_nothing_automatic_replaces_the_users_work(project, tmp_path):
    drawn, removed, other = imported(project, write_scans(tmp_path / "scans", 3, boxed=True))
    project.rois.draw({drawn.id: OWN, removed.id: None})
    assert place_rois(project).placed == place_rois(project, again=True).placed == 1
    project.rois.save({drawn.id: Placement(roi=OWN.moved(1, 1), method="liver")}, automatic=True)
    assert project.rois.all().keys() == {drawn.id, other.id}
    assert project.rois.get(drawn.id) == OWN


def test_a_stopped_placement_keeps_what_it_did_and_a_lost_file_is_named(project, tmp_path):
    folder = write_scans(tmp_path / "scans", 4, boxed=False)
    imported(project, folder)

    class StopsAfterTwo(Progress):
        def advance(self, amount=1):
            super().advance(amount)
            if self.status.done == 2:
                self.stop()

    with pytest.raises(Stopped):
        place_rois(project, StopsAfterTwo())
    assert len(project.rois.placements()) == 2
    (folder / "plain3.png").unlink()
    result = place_rois(project)
    assert (result.placed, len(result.unreadable)) == (1, 1)


def test_adapting_follows_the_user_and_leaves_their_rois_alone(project, tmp_path):
    records = imported(project, write_scans(tmp_path / "scans", 16, boxed=False))
    place_rois(project)
    own = {record.id: OWN.moved(index % 3 - 1, index % 2) for index, record in enumerate(records[:12])}
    project.rois.draw(own)

    def distances():
        return [np.hypot(*np.subtract(project.rois.get(record.id).centre, OWN.centre)) for record in records[12:]]

    assert min(distances()) > 30
    result = adapt_to_user(project)
    assert (result.examples, result.placed) == (12, 4)
    assert max(distances()) < 15
    assert project.rois.get(records[-1].id).bounds[2:] == OWN.bounds[2:]
    assert own.items() <= project.rois.all().items()


def test_a_model_places_new_rois_as_its_adapted_project_did(project, tmp_path):
    folder = write_scans(tmp_path / "scans", 16, boxed=False)
    (sheet := tmp_path / "labels.csv").write_text("file,fat\n" + "".join(f"plain{n},{n}\n" for n in range(16)))
    import_folder(project, folder, sheet, "file")
    *taught, last = project.scans.all()
    project.rois.draw({record.id: OWN for record in taught})
    adapt_to_user(project)
    cuts = ["epochs=1", "samples_per_epoch=32", "folds=2", "window_pixels=24", "bag=1"]
    run = start_run(project, load_protocol("bmode-quick", cuts), "fat")
    [scan] = predict(run.model_path, [project.scans.source(last.id).path]).scans
    assert scan.roi == project.rois.get(last.id)
    assert scan.roi.bounds[2:] == OWN.bounds[2:]


def test_pixels_are_cached_follow_edits_and_survive_a_damaged_cache(project, tmp_path):
    folder = write_scans(tmp_path / "scans", 2, boxed=True)
    records = imported(project, folder)
    with pytest.raises(RoiError, match="has no ROI"):
        list(roi_pixels(project, records))
    place_rois(project)
    first = [each.pixels for each in roi_pixels(project, records)]
    next(project.cache.rglob("*.npz")).write_bytes(b"PK")
    np.testing.assert_array_equal([each.pixels for each in roi_pixels(project, records)], first)
    project.rois.draw({records[0].id: OWN})
    assert next(roi_pixels(project, records)).pixels.shape == (26, 44)
    shutil.rmtree(folder)
    np.testing.assert_array_equal(list(roi_pixels(project, records))[1].pixels, first[1])


def test_one_error_names_every_roi_that_cannot_be_used(project, tmp_path):
    folder = write_scans(tmp_path / "scans", 2, boxed=True)
    for name, seed in (("a-map", 8), ("z-map", 9)):
        painted = np.dstack([speckle_fan(np.random.default_rng(seed))] * 3)
        painted[200:300, 260:380, 2] = 255
        Image.fromarray(painted).save(folder / f"{name}.png")
    records = imported(project, folder)
    place_rois(project)
    maps = [record for record in records if project.rois.get(record.id) is None]
    on_the_map = {record.id: Roi(x=280, y=220, width=60, height=50) for record in maps}
    with pytest.raises(RoiError, match=f"^Cannot use scans {maps[0].code}, {maps[1].code}. The ROI lies on a colour"):
        list(roi_pixels(project, records, rois=on_the_map))
