import csv
import hashlib
import io
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

import scan_files as make
from hepascope.cohort import duplicates, editing
from hepascope.cohort.duplicates import find_copies
from hepascope.cohort.fingerprints import fingerprint, fingerprints, reduced
from hepascope.cohort.flags import Cohort
from hepascope.cohort.importing import import_folder
from hepascope.cohort.placement import look_ahead
from hepascope.formats.opening import open_scan
from hepascope.roi.screen import Screen
from hepascope.simulate.screens import random_screen
from hepascope.simulate.settings import SMALL


@pytest.fixture(scope="module")
def screens():
    return [random_screen(seed, SMALL).pixels for seed in range(12)]


def copies(frames):
    return find_copies([fingerprint(frame) for frame in frames], [str(n) for n in range(len(frames))])[0]


def jpeg(pixels, quality):
    return np.asarray(Image.open(io.BytesIO(make.picture(pixels, "JPEG", quality=quality))))


def grain(shape, seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), (0.7, 1.5))
    return np.clip(110 + 30 * noise / noise.std(), 0, 255).astype(np.uint8)


def annotated(pixels):
    image = Image.fromarray(pixels)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 480, 30), fill=0)
    draw.line((200, 120, 280, 200), fill=255)
    return np.asarray(image)


@pytest.mark.parametrize(
    "change",
    [
        lambda pixels: jpeg(pixels, 30),
        lambda pixels: np.stack([pixels // 2, pixels, pixels], axis=-1),
        lambda pixels: pixels.astype(np.uint16) * 257,
        lambda pixels: (255 * (pixels / 255) ** 0.7).astype(np.uint8),
        lambda pixels: jpeg(np.asarray(Image.fromarray(pixels).resize((320, 240))), 80),
        annotated,
    ],
    ids=["recompressed", "tinted", "16 bits", "brightened", "resized", "annotated"],
)
def test_a_copy_is_found_and_one_scanners_other_screens_are_not(screens, change):
    assert copies([*screens, *map(change, screens)]) == [[n, n + 12] for n in range(12)]


@pytest.mark.parametrize("size", [(240, 260), (110, 130)])
def test_screens_that_differ_only_in_some_of_their_tissue_stay_apart(screens, size):
    frames = [screens[0].copy() for _ in range(6)]
    for seed, frame in enumerate(frames):
        frame[80 : 80 + size[0], 240 - size[1] // 2 : 240 + size[1] // 2] = grain(size, seed)
    assert copies(frames) == []


def test_small_patches_stay_apart_across_blocks_and_their_copies_are_found(monkeypatch):
    monkeypatch.setattr(duplicates, "BLOCK", 256)
    patches = list(grain((1500 * 28, 28), 0).reshape(-1, 28, 28))
    assert copies([*patches, jpeg(patches[3], 85), jpeg(patches[1499], 85)]) == [[3, 1500], [1499, 1501]]


@pytest.mark.parametrize("count", [1, 40, 41])
def test_the_quick_comparison_of_sketches_counts_their_bits(count):
    rng = np.random.default_rng(0)
    flipped = rng.random((90, 256)) < rng.choice([0, 0.25, 0.3, 0.5, 1], (90, 1))
    sketches = np.packbits(flipped ^ (rng.random(256) < 0.5), axis=1)
    agreeing = np.bitwise_count(~(sketches[:count, None] ^ sketches)).sum(axis=-1)
    expected = [
        (*pair, agreeing[*pair] - duplicates.LEAST_AGREEING)
        for pair in np.argwhere(agreeing >= duplicates.LEAST_AGREEING)
    ]
    assert sorted(zip(*duplicates._alike(sketches[:count], sketches), strict=True)) == expected


def test_rf_copies_at_another_gain():
    frames = [make.echoes(600, 140, seed).astype(np.float32) for seed in range(5)]
    assert copies([*frames, frames[2] / 1000]) == [[2, 5]]


def test_copies_join_patients_across_formats_and_imports(study, screens):
    study.put("a/1", make.dicom(screens[0], PatientID="A"))
    study.put("c/1", make.dicom(screens[1], PatientID="C"))
    for patient in "ac":
        study.put(f"{patient}/blank.png", make.picture(np.zeros((40, 40), np.uint8), "PNG"))
    study.load(patients_from="folder")
    study.put("b/1.jpg", make.picture(screens[0], "JPEG", quality=60))
    result = study.load(patients_from="folder")
    assert sorted(result.duplicates) == [["a/1", "b/1.jpg"], ["a/blank.png", "c/blank.png"]]
    groups = study.column("split_group")
    assert groups["a/1"] == groups["b/1.jpg"] != groups["c/1"]
    assert study.id_of("b/1.jpg") in editing.extra_copies(Cohort.of(study.project))

    study.put("b/2.png", make.picture(screens[2], "PNG"))
    study.load(patients_from="folder")
    study.project.scans.remove([study.id_of("b/1.jpg")])
    assert len(set(study.column("split_group").values())) == 3


def test_the_mislabelled_set(project, shared):
    folder = shared / "data/bmode/kaggle-fibrosis-mislabelled"
    result = import_folder(project, folder, folder / "labels.csv")
    images = defaultdict(set)
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        images[row["duplicate_group"]].add(row["file"])
    assert (result.imported, len(images)) == (122, 58)
    expected = [files for files in images.values() if len(files) > 1]
    assert sorted(map(sorted, result.duplicates)) == sorted(map(sorted, expected))
    assert project.scans.joined_patients() == []


def test_real_patches_cut_from_one_picture_join_their_patients(shared):
    folder = shared / "data/bmode/byra-steatosis-rois"
    rows = {row["file"]: row for row in csv.DictReader((folder / "labels.csv").read_text().splitlines())}
    files = [file for file in rows if file.startswith("operatorB")]
    sets = copies([open_scan(folder / file).frame(0) for file in files])
    patients = [{int(rows[files[position]]["patient"]) for position in one} for one in sets]
    # By the patches' own coordinates, these patients' patches are equal wherever they overlap, and no others are.
    assert set().union(*(some for some in patients if len(some) > 1)) == {42, 43, 45, 48, 49, 50, 52, 53, 54, 55}


def test_neighbouring_frames_of_real_livers_are_found(shared):
    folder = shared / "data/masks/aul-liver"
    pairs = defaultdict(list)
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        if row["near_duplicate"] in ("pair1", "pair2", "pair3"):  # the fourth is one view, but other speckle
            pairs[row["near_duplicate"]].append(open_scan(folder / row["file"]).frame(0))
    assert copies([frame for pair in pairs.values() for frame in pair]) == [[0, 1], [2, 3], [4, 5]]


def test_real_screens_of_one_scanner_stay_apart(project, shared):
    for folder in ("bmode/byra-steatosis-frames", "masks/vitale-abdominal/images"):
        assert import_folder(project, shared / "data" / folder).duplicates == []


def test_frames_read_together_give_what_each_gives_alone(screens):
    frames = [*screens[:4], np.zeros((70, 70), np.uint8), grain((70, 90), 1), np.dstack([screens[4]] * 3), ~screens[5]]
    assert fingerprints(list(map(reduced, frames))) == list(map(fingerprint, frames))
    assert look_ahead(list(map(Screen, frames))) == [look_ahead([Screen(frame)])[0] for frame in frames]


def test_fingerprints_stay_those_that_projects_have_stored():
    pixels = np.frombuffer(hashlib.shake_128(b"speckle").digest(300 * 401 * 3), np.uint8).reshape(300, 401, 3)
    patterns = b"".join(map(fingerprint, (pixels, pixels[:100, :, 0], pixels[:40, :50, 0], np.tril(pixels[..., 0]))))
    assert hashlib.sha256(patterns).hexdigest()[:16] == "ff875148fe8bd50e"
