"""Whether a velocity written on the tissue gets through extraction, and whether clean tissue is left alone.

    python benchmarks/burned_in_text.py [clean] [written]

Real scans are read from ../shared/data beside the checkout. The fonts are Pillow's own and those of Debian's
fonts-liberation, fonts-urw-base35 and xfonts-base, none of which the text finder was trained on.
"""

import gzip
import io
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hepascope.formats.opening import open_scan
from hepascope.imaging.bmode import grey
from hepascope.imaging.ocr import _recognise
from hepascope.learning.liver_data import split_images
from hepascope.roi.extraction import extract
from hepascope.roi.placing import place
from hepascope.roi.shapes import Roi
from hepascope.simulate.screens import random_screen
from hepascope.simulate.settings import Settings
from rois import DATA, drawn, pixels_of

TRACE = 0.15  # correlation with the letters, above which a trace of them is left
OTHER_FACES = ("LiberationMono-Regular", "LiberationSansNarrow-Bold", "LiberationSerif-Regular", "URWGothic-Book")
BITMAP_FACES = {13: "7x13", 15: "9x15", 20: "10x20"}

type Placed = tuple[np.ndarray, Roi]


@dataclass(frozen=True)
class Look:
    """`levels` is the ink's distance from the tissue's grey, unless it has a `colour`. Choices take turns."""

    levels: int = 40
    colour: tuple[int, int, int] | None = None
    faces: tuple[str, ...] = ("",)
    sizes: tuple[int, ...] = (14,)
    opacity: float = 1
    edges: tuple[str, ...] = ("",)
    offsets: tuple[tuple[int, int], ...] = ((5, 20),)
    scales: tuple[float, ...] = (1,)
    qualities: tuple[int | None, ...] = (80,)


LOOKS = {
    **{f"{levels} levels above the tissue": Look(levels) for levels in (120, 60, 30, 15)},
    "Dark, 40 levels below": Look(-40),
    "Other fonts, 11 to 20 pixels": Look(faces=OTHER_FACES, sizes=(11, 13, 15, 17, 20)),
    "Bitmap fonts": Look(faces=("bitmap",), sizes=tuple(BITMAP_FACES)),
    "Large, 24 to 36 pixels": Look(sizes=(24, 30, 36), offsets=((-30, 10),)),
    "Outlined or with a shadow": Look(edges=("outline", "shadow")),
    "White, 25% opaque": Look(colour=(255, 255, 255), opacity=0.25),
    "Yellow, 25% opaque": Look(colour=(255, 255, 0), opacity=0.25),
    "Green": Look(colour=(0, 200, 0)),
    "Cut by the ROI's edge": Look(offsets=((-18, 20), (5, -6), (-26, -5))),
    "Screen rescaled by 0.7 to 1.5": Look(scales=(0.7, 0.85, 1.25, 1.5)),
    "Lossless, or JPEG quality 50": Look(qualities=(None, 50)),
}


@cache
def font(face: str, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    if not face:
        return ImageFont.load_default(size)
    if face != "bitmap":
        return ImageFont.truetype(face, size)
    packed = Path(f"/usr/share/fonts/X11/misc/{BITMAP_FACES[size]}.pcf.gz").read_bytes()
    return ImageFont.truetype(io.BytesIO(gzip.decompress(packed)), size)


def written_on(scan: Placed, look: Look, turn: int, text: str) -> tuple[np.ndarray, np.ndarray, Roi]:
    """The frame with the text on it, the letters alone, and the ROI."""
    frame, roi = scan
    face, size, edge, (x, y), scale, quality = (
        choices[turn % len(choices)]
        for choices in (look.faces, look.sizes, look.edges, look.offsets, look.scales, look.qualities)
    )
    letters, rim = (Image.new("L", frame.shape[::-1]) for _ in range(2))
    ImageDraw.Draw(letters).text((roi.x + x, roi.y + y), text, 255, font(face, size))
    picture = Image.fromarray(frame).convert("RGB" if look.colour else "L")
    if edge:
        shift, width = (1, 0) if edge == "shadow" else (0, 1)
        ImageDraw.Draw(rim).text(
            (roi.x + x + shift, roi.y + y + shift), text, 255, font(face, size), stroke_width=width
        )
        picture.paste(0, mask=rim)
    ink = look.colour or int(np.clip(np.median(frame[roi.slices]) + look.levels, 0, 255))
    picture.paste(ink, mask=letters.point(lambda cover: round(cover * look.opacity)))
    shape = (round(scale * picture.width), round(scale * picture.height))
    roi = Roi(**{side: round(scale * getattr(roi, side)) for side in ("x", "y", "width", "height")})
    pixels, letters = (np.array(each.resize(shape, Image.Resampling.BICUBIC)) for each in (picture, letters))
    return drawn.compressed(pixels, quality), letters[roi.slices], roi


def is_read(pixels: np.ndarray, letters: np.ndarray, value: str) -> bool:
    """Whether the OCR, shown just where the line was written, finds the value's digits there."""
    left, top, right, bottom = Image.fromarray(letters).getbbox()
    line = np.ascontiguousarray(pixels[max(top - 3, 0) : bottom + 3, max(left - 4, 0) : right + 4])
    return value.replace(".", "") in "".join(filter(str.isdigit, _recognise(line.tobytes(), line.shape).text))


def placed(frames: Iterable[np.ndarray]) -> list[Placed]:
    return [(frame, roi) for frame in frames if (roi := place(drawn.info_of(frame), frame).roi)]


@cache
def aul_scans() -> list[Placed]:
    return placed(grey(pixels_of(image)) for image in split_images(DATA / "masks" / "aul-liver")["test"])


def cleaned(frame: np.ndarray, roi: Roi) -> np.ndarray:
    return extract(drawn.info_of(frame), frame, roi).pixels


def written() -> None:
    for name, look in LOOKS.items():
        counts = np.zeros(3, int)
        for turn, scan in enumerate(aul_scans()):
            value = f"{0.8 + turn * 0.37 % 2.7:.2f}"
            frame, letters, roi = written_on(scan, look, turn, f"Vs {value} m/s")
            pixels = cleaned(frame, roi)
            is_hidden = abs(drawn.likeness(pixels, letters)) < TRACE
            counts += (is_hidden, is_read(grey(frame[roi.slices]), letters, value), is_read(pixels, letters, value))
        print(
            f"{name}: no trace in {counts[0]} of {turn + 1}; OCR reads {counts[1]} before, {counts[2]} after",
            flush=True,
        )


def clean() -> None:
    files = {
        "Vitale": "masks/vitale-abdominal/images/*",
        "Byra frames": "bmode/byra-steatosis-frames/*.jpeg",
        "Byra patches": "bmode/byra-steatosis-rois/*/*.png",
    }
    sets = {name: placed(open_scan(path).frame(0) for path in DATA.glob(found)) for name, found in files.items()}
    sets["Simulated screens"] = placed(random_screen(1000 + seed, Settings(box="none")).pixels for seed in range(100))
    for name, scans in {"AUL test images": aul_scans(), **sets}.items():
        cleaned(*scans[0])
        started = time.process_time()
        kept = sum(np.array_equal(cleaned(frame, roi), grey(frame[roi.slices])) for frame, roi in scans)
        each_ms = 1000 * (time.process_time() - started) / len(scans)
        print(f"{name}: {kept} of {len(scans)} ROIs untouched, {each_ms:.1f} ms of CPU time each")


if __name__ == "__main__":
    subjects = {"clean": clean, "written": written}
    for subject in sys.argv[1:] or subjects:
        subjects[subject]()
