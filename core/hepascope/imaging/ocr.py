"""Reading the lines of text in a marked place of a screen, offline, with PaddleOCR's recogniser."""

import string
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from hepascope.errors import HepascopeError
from hepascope.imaging.bmode import eight_bit
from hepascope.imaging.networks import open_session

MODEL_HEIGHT = 48
MAX_MODEL_WIDTH = 1600
MAX_LINES = 6
MIN_CONTRAST = 40
MIN_LINE_PX = 5
ALPHABET = string.ascii_letters + string.digits + string.punctuation + "± "


class OcrError(HepascopeError):
    """The text recogniser is missing."""


@dataclass(frozen=True)
class Line:
    text: str
    certainties: tuple[float, ...]  # of each character, from 0 to 1


@dataclass(frozen=True)
class Place:
    lines: tuple[Line, ...]
    crop: np.ndarray  # what was read, as uint8 grey with light text


def read_place(frame: np.ndarray, bounds: tuple[int, int, int, int]) -> Place:
    """Read each line whose middle lies within x, y, width, height.

    Text that runs over the edge is followed to its end, so that a tight mark cannot turn 12.6 into 2.6.
    """
    x, y, width, height = bounds
    reach = min(height, 40)
    left, top = max(x - 4 * reach, 0), max(y - reach, 0)
    area = eight_bit(frame[top : y + height + reach, left : x + width + 4 * reach])
    rows, columns = slice(y - top, y - top + height), slice(x - left, x - left + width)
    area = _light_on_dark(area, (rows, columns))
    ground, peak = float(np.median(area[rows, columns])), float(area[rows, columns].max())
    if peak - ground < MIN_CONTRAST:
        return Place((), area[rows, columns].copy())

    # Over speckle, only what is nearly as bright as the brightest stroke is taken for ink.
    ink = area > ground + (0.35 if ground < 25 else 0.65) * (peak - ground)
    rules = _rules(ink)
    area, ink = np.where(rules, np.uint8(ground), area), ink & ~rules
    lines: list[Line] = []
    shown = [rows.start, rows.stop, columns.start, columns.stop]
    for first, last in _runs(ink[:, columns].any(axis=1), 1):
        if last - first >= MIN_LINE_PX and rows.start <= (first + last) / 2 <= rows.stop and len(lines) < MAX_LINES:
            words = _runs(ink[first:last].any(axis=0), round(0.8 * (last - first)))
            start = min(a for a, b in words if b > columns.start)
            stop = max(b for a, b in words if a < columns.stop)
            margin = max((last - first) // 4, 2)
            text = np.full((last - first + 2 * margin, stop - start + 4 * margin), ground, np.uint8)
            above, before = min(first, 2), min(start, 2)
            piece = area[first - above : last + 2, start - before : stop + 2]
            text[margin - above :, 2 * margin - before :][: piece.shape[0], : piece.shape[1]] = piece
            lines.append(_recognise(text.tobytes(), text.shape))
            shown = [min(shown[0], first), max(shown[1], last), min(shown[2], start), max(shown[3], stop)]
    crop = area[shown[0] : shown[1], shown[2] : shown[3]].copy()
    return Place(tuple(lines or [_recognise(crop.tobytes(), crop.shape)]), crop)


def _light_on_dark(area: np.ndarray, marked: tuple[slice, slice]) -> np.ndarray:
    brightest, darkest = (area.max(axis=2), area.min(axis=2)) if area.ndim == 3 else (area, area)
    lighter = float(brightest[marked].max()) - np.median(brightest[marked])
    darker = np.median(darkest[marked]) - float(darkest[marked].min())
    return 255 - darkest if darker > 1.2 * lighter else brightest


def _rules(ink: np.ndarray) -> np.ndarray:
    """Frames, underlines and table rules, which would join the lines of text. No character has so long a stroke."""
    from scipy import ndimage

    heights = [rows.stop - rows.start for rows, _ in ndimage.find_objects(ndimage.label(ink, np.ones((3, 3)))[0])]
    letter = float(np.median([height for height in heights if height >= MIN_LINE_PX] or [len(ink)]))
    strokes = np.zeros_like(ink)
    for axis, length in enumerate((round(1.8 * letter) | 1, round(4 * letter) | 1)):
        cores = ndimage.minimum_filter1d(ink, length, axis, mode="constant")
        strokes |= ndimage.maximum_filter1d(cores, length, axis, mode="constant")
    return ndimage.binary_dilation(strokes) & (strokes | ~ink)


def _runs(filled: np.ndarray, gap: int) -> list[tuple[int, int]]:
    """Start and stop of each stretch of True, counting breaks of up to `gap` as part of it."""
    places = np.flatnonzero(filled)
    parts = np.split(places, np.flatnonzero(np.diff(places) > gap + 1) + 1)
    return [(int(part[0]), int(part[-1]) + 1) for part in parts if len(part)]


# A cohort's read-outs take only a few hundred values, and lossless screens draw each one the same way.
@lru_cache(maxsize=2048)
def _recognise(pixels: bytes, shape: tuple[int, int]) -> Line:
    session, columns, characters = _recogniser()
    width = int(np.clip(round(shape[1] * MODEL_HEIGHT / shape[0]), 16, MAX_MODEL_WIDTH))
    picture = Image.frombytes("L", shape[::-1], pixels).resize((width, MODEL_HEIGHT), Image.Resampling.BICUBIC)
    grey = np.asarray(picture, np.float32)
    dark_on_light = 1 - 2 * (grey - grey.min()) / max(float(np.ptp(grey)), 1)
    steps = session.run(None, {"x": np.tile(dark_on_light, (1, 3, 1, 1))})[0][0][:, columns]

    # CTC: a character is a run of steps with one best class, and class 0 stands between characters.
    best = steps.argmax(axis=1)
    starts = np.flatnonzero(np.diff(best, prepend=-1))
    certainties = np.maximum.reduceat(steps.max(axis=1), starts)
    kept = best[starts] > 0
    return Line("".join(characters[i] for i in best[starts][kept]), tuple(certainties[kept].tolist()))


@cache
def _recogniser() -> tuple[Any, list[int], list[str]]:
    """The network, the outputs for characters that a read-out can hold, and those characters."""
    # Only the model file is used. Importing its package would load OpenCV.
    package = find_spec("rapidocr")
    models = sorted(Path(package.origin).parent.glob("models/*_rec_*.onnx")) if package and package.origin else []
    if not models:
        raise OcrError("The text recogniser is missing. Install Hepascope again, with its rapidocr package.")
    session = open_session(models[0])
    classes = ["", *session.get_modelmeta().custom_metadata_map["character"].split("\n"), " "]
    columns = [index for index, character in enumerate(classes) if character in ALPHABET]
    return session, columns, [classes[index] for index in columns]
