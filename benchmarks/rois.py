"""How well, and how fast, ROIs are placed.

    python benchmarks/rois.py [boxes] [liver] [adapting]

Real scans are read from ../shared/data beside the checkout. Times are CPU time on one core.
"""

import csv
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from hepascope.formats.opening import open_scan
from hepascope.learning.liver_data import OutlinedImage, split_images
from hepascope.roi.adapting import example_from, learn
from hepascope.roi.placement import Placement
from hepascope.roi.placing import place, place_in_liver
from hepascope.roi.screen import Screen
from hepascope.roi.shapes import Roi
from hepascope.roi.target_box import find_target_box
from hepascope.simulate.screens import random_screen
from hepascope.simulate.settings import Settings

CHECKOUT = Path(__file__).parents[1]
DATA = CHECKOUT.parent / "shared" / "data"
sys.path.append(str(CHECKOUT / "tests"))

from roi import drawn  # noqa: E402

VITALE_LIVER = (100, 0, 100)

type Boxed = tuple[np.ndarray, tuple[float, float], tuple[float, float]]  # frame, centre, size


def boxes() -> None:
    rng = np.random.default_rng(2027)
    parts = split_images(DATA / "masks" / "aul-liver")
    tilted = Settings(box="dashed", box_follows_beam=True, box_colour=(255, 255, 0))
    report_boxes("Simulated screens", simulated(Settings(), 300))
    report_boxes("Simulated screens, dashed, tilted, yellow", simulated(tilted, 200))
    fans = ((drawn.speckle_fan(rng), (rng.uniform(260, 380), rng.uniform(200, 320))) for _ in range(200))
    report_boxes("Any style on plain speckle", (drawn.boxed_screen(*fan, rng, drawn.random_style(rng)) for fan in fans))
    real = [(pixels_of(image), np.mean(image.liver, axis=0)) for image in parts["test"]]
    report_boxes("White on real scans", (drawn.boxed_screen(*scan, rng, drawn.Style()) for scan in real))
    styled = (drawn.boxed_screen(*scan, rng, drawn.random_style(rng)) for scan in 2 * real)
    report_boxes("Any style on real scans", styled)
    files = [image.path for part in parts.values() for image in part]
    for pattern in ("masks/vitale-abdominal/images/*", "bmode/byra-steatosis-frames/*.jpeg", "dicom/*.dcm"):
        files += DATA.glob(pattern)
    started = time.process_time()
    invented = [path for path in files if find_target_box(Screen(open_scan(path).frame(0)))]
    each_ms = 1000 * (time.process_time() - started) / len(files)
    names = [str(path.relative_to(DATA)) for path in invented]
    print(f"Real scans as they are: a box on {len(names)} of {len(files)} {names}, {each_ms:.0f} ms each with decoding")


def simulated(settings: Settings, count: int) -> Iterator[Boxed]:
    for seed in range(count):
        screen = random_screen(1000 + seed, settings)
        x, y, width, height = screen.box
        yield screen.pixels, (x + width / 2, y + height / 2), (width, height)


def report_boxes(name: str, screens: Iterable[Boxed]) -> None:
    errors, seconds = [], []
    for frame, centre, size in screens:
        started = time.process_time()
        placement = place(drawn.info_of(frame), frame)
        seconds.append(time.process_time() - started)
        errors.append(drawn.box_error(placement.box, centre, size))
    found = sum(error <= 2 for error in errors)
    print(f"{name}: {found} of {len(errors)} within 2 pixels, median {1000 * np.median(seconds):.1f} ms")


def liver() -> None:
    images = split_images(DATA / "masks" / "aul-liver")["test"]
    started = time.process_time()
    placed = [place(drawn.info_of(frame), frame) for frame in map(pixels_of, images)]
    print(f"{1000 * (time.process_time() - started) / len(images):.0f} ms a scan, with decoding and the box search")
    masks = [np.array(image.masks(Image.open(image.path).size)) > 0 for image in images]
    report_liver("AUL test images, liver outline", placed, [mask[..., 0] for mask in masks])
    report_liver("AUL test images, less the masses", placed, [mask[..., 0] & ~mask[..., 1] for mask in masks])
    folder = DATA / "masks" / "vitale-abdominal"
    rows = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
    frames = [np.array(Image.open(folder / row["file"])) for row in rows]
    placed = [place(drawn.info_of(frame), frame) for frame in frames]
    masks = [(np.array(Image.open(folder / row["mask"]))[..., :3] == VITALE_LIVER).all(axis=-1) for row in rows]
    shown = [index for index, mask in enumerate(masks) if mask.any()]
    report_liver("Vitale, with liver", [placed[i] for i in shown], [masks[i] for i in shown])
    others = [placement for index, placement in enumerate(placed) if index not in shown]
    flagged, empty = sum(p.needs_review for p in others), sum(p.roi is None for p in others)
    print(f"Vitale, no liver marked: {flagged} of {len(others)} flagged, {empty} of them left without an ROI")


def report_liver(name: str, placed: list[Placement], masks: list[np.ndarray]) -> None:
    hits = [is_hit(placement.roi, mask) for placement, mask in zip(placed, masks, strict=True)]
    flagged = [placement.needs_review for placement in placed]
    caught = sum(flag and not hit for flag, hit in zip(flagged, hits, strict=True))
    print(f"{name}: {sum(hits)} of {len(hits)} at least 90% inside; {sum(flagged)} flagged, {caught} of them misses")


def is_hit(roi: Roi | None, mask: np.ndarray) -> bool:
    """A missing ROI, or one under 2% of the picture, is a miss."""
    return roi is not None and round(roi.width * roi.height / mask.size, 3) >= 0.02 and mask[roi.slices].mean() >= 0.9


def adapting() -> None:
    """A simulated user wants the ROI as deep in the liver as it fits, and draws that on 30 scans."""
    parts = split_images(DATA / "masks" / "aul-liver")
    wanted = {name: [(pixels_of(image), deepest(image)) for image in parts[name]] for name in ("validation", "test")}
    examples = [example_from(drawn.info_of(frame), frame, roi) for frame, roi in wanted["validation"][:30]]
    for name, adaptation in (("As shipped", None), ("Adapted", learn([example for example in examples if example]))):
        distances = []
        for frame, own in wanted["test"]:
            roi = place_in_liver(drawn.info_of(frame), Screen(frame), adaptation).roi
            distances.append(np.hypot(*np.subtract(roi.centre, own.centre)) / len(frame) if roi else np.inf)
        print(f"{name}: median {np.median(distances):.1%} of the picture's height from the simulated user's ROI")


def deepest(image: OutlinedImage) -> Roi:
    from scipy import ndimage

    width, height = Image.open(image.path).size
    inside = np.array(image.masks((width, height)))[..., 0].astype(np.float32)
    share = ndimage.uniform_filter(inside, (height // 7, width // 6))
    row, column = np.argwhere(share >= share.max() - 0.5)[-1]
    return Roi.around((column, row), width / 8, height / 10)


def pixels_of(image: OutlinedImage) -> np.ndarray:
    return open_scan(image.path).frame(0)


if __name__ == "__main__":
    subjects = {"boxes": boxes, "liver": liver, "adapting": adapting}
    for subject in sys.argv[1:] or subjects:
        subjects[subject]()
