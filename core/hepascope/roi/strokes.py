"""Thin strokes in a picture. Echoes are smeared sideways, so a thin upright stroke is nearly always drawn."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

REACH = 3  # a stroke is brighter than the pixels this far away on both sides
WHOLE = (slice(0, None), slice(0, None))

type Window = tuple[slice, slice]  # rows, columns


class Ink(NamedTuple):
    """What a stroke must look like to count."""

    least_contrast: float
    darkest: float = 0
    brightest: float = 255


@dataclass(frozen=True)
class Strokes:
    """Where rows (or columns) cross a stroke: the middle of each crossing, its width, contrast and brightness."""

    x: np.ndarray
    y: np.ndarray
    width: np.ndarray
    contrast: np.ndarray
    level: np.ndarray

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: np.ndarray) -> Strokes:
        return Strokes(self.x[which], self.y[which], self.width[which], self.contrast[which], self.level[which])


class Ridges:
    """How much brighter each pixel of an 8-bit plane is than the pixels to its left and right."""

    def __init__(self, plane: np.ndarray) -> None:
        self.plane = np.ascontiguousarray(plane)
        flat = self.plane.ravel()
        self.contrast = np.zeros(plane.shape, np.uint8)
        inner = self.contrast.ravel()[REACH:-REACH]
        sides = np.maximum(flat[: -2 * REACH], flat[2 * REACH :])
        np.maximum(flat[REACH:-REACH], sides, out=inner)
        inner -= sides
        self.contrast[:, :REACH] = self.contrast[:, -REACH:] = 0

    def strokes(self, ink: Ink, window: Window = WHOLE) -> Strokes:
        """The upright strokes in a window of the plane, row by row."""
        part = self.contrast[window]
        found = np.flatnonzero(part >= max(int(ink.least_contrast), 1))
        y, x = np.divmod(found, part.shape[1])
        y += window[0].start
        x += window[1].start
        level = self.plane[y, x]
        if ink.darkest > 0:
            kept = (level >= ink.darkest) & (level <= ink.brightest)
            found, x, y, level = found[kept], x[kept], y[kept], level[kept]
        contrast = self.contrast[y, x]
        first = np.ones(len(found), bool)
        first[1:] = (x[1:] != x[:-1] + 1) | (y[1:] != y[:-1])
        starts = np.flatnonzero(first)
        weight, peak = np.add.reduceat(contrast, starts, dtype=np.float64), np.maximum.reduceat(contrast, starts)
        middle = np.add.reduceat(x * contrast, starts) / weight
        return Strokes(middle + 0.5, y[starts] + 0.5, weight / peak, peak, np.maximum.reduceat(level, starts))

    def flat_strokes(self, ink: Ink, window: Window) -> Strokes:
        """The level strokes in a window of the plane, column by column."""
        found = Ridges(self.plane[window].T).strokes(ink)
        return Strokes(found.y + window[1].start, found.x + window[0].start, found.width, found.contrast, found.level)


def drawn_levels(plane: np.ndarray, area: np.ndarray | None = None) -> list[int]:
    """The grey levels of lines drawn with one exact value, however faint. Only lossless pictures keep them."""
    same = plane[1:] == plane[:-1]
    runs = same[:-2] & same[1:-1] & same[2:]  # four equal pixels, one under another
    runs &= (plane[:-3] > 0) | (np.roll(plane[:-3], REACH, axis=1) > 0)
    found = np.flatnonzero(runs if area is None else runs & area[:-3])
    flat = plane.ravel()
    levels = flat[found].astype(np.int16)
    steps = [abs(levels - flat.take(found + offset, mode="clip")) for offset in (-REACH, REACH)]
    counts = np.bincount(levels[np.minimum(*steps) > 6], minlength=256)
    return [
        int(level)
        for level in np.argsort(-counts)[:3]
        if counts[level] >= 8 + 4 * np.delete(counts, level)[max(level - 8, 0) : level + 8].max()
    ]


def sharp_marks(grey: np.ndarray, tissue: np.ndarray | None = None, *, dark: bool = False) -> np.ndarray:
    """Upright strokes that are too thin, sharp and bright (or `dark`) to be echoes, as those in `tissue` are."""
    if min(grey.shape) < 8:
        return np.zeros(grey.shape, bool)
    grey = np.ascontiguousarray(grey)
    flat = grey.ravel()
    steps = np.zeros(grey.shape, np.uint8)  # to the next pixel in the row
    larger, smaller = np.maximum(flat[:-1], flat[1:]), np.minimum(flat[:-1], flat[1:])
    steps.ravel()[:-1] = larger - smaller
    steps[:, -1] = 0
    sample = np.s_[::3, ::3] if tissue is None or not tissue[:, 1:].any() else tissue[:, 1:]
    [usual_step] = _quantiles(steps[:, :-1][sample], 0.75)
    middle, upper = _quantiles(grey[:, :-1][sample], 0.5, 0.85)
    # Speckle has a long dark tail and a short bright one: where it is grainy, only bright ink can be told from it.
    if dark:
        least_step = least_contrast = max(15.0, 5 * usual_step)
        marks = (grey <= 0.4 * middle) & (Ridges(~grey).contrast >= min(least_contrast, 255))
    else:
        least_step, least_contrast = min(max(28, 3.5 * usual_step), 60), min(max(36, 4 * usual_step), 55)
        bright = min(middle + min(3.2 * (upper - middle), 7 * usual_step), 235)
        marks = (grey >= bright) & (Ridges(grey).contrast >= least_contrast)
    sharp = steps >= min(least_step, 255)
    sharp.ravel()[1:] |= sharp.ravel()[:-1].copy()
    marks &= sharp
    marks[1:] &= marks[:-1].copy()
    return marks


def _quantiles(levels: np.ndarray, *shares: float) -> list[int]:
    counts = np.bincount(levels.ravel()).cumsum()
    return [int(counts.searchsorted(math.ceil(share * levels.size))) for share in shares]
