"""Finds what a scanner drew on the tissue (text, callipers, boxes, colour) and fills it from its surroundings."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from hepascope.roi.cells import neighbourhood
from hepascope.roi.placement import TargetBox
from hepascope.roi.screen import Screen
from hepascope.roi.shapes import Roi
from hepascope.roi.strokes import drawn_levels, sharp_marks
from hepascope.roi.words import written_words

WORD_GAP = 13  # marks closer than this are hidden as one block, so that no letter's shape is left behind
_TOUCHING = np.ones((3, 3), bool)
_BESIDE = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])


def overlay_mask(screen: Screen, area: Roi, grey: np.ndarray, known: np.ndarray, *, strokes: bool) -> np.ndarray:
    """Which pixels of an area (given as `grey`) to hide besides the `known` ones: whole words, not only letters."""
    ink = (screen.coloured(area) & ~known) | written_words(grey)
    if strokes:
        tissue = screen.per_pixel(screen.field, area)
        ink |= _light_ink(grey, sharp_marks(grey, tissue)) | _exact_ink(grey, tissue)
        ink |= _light_ink(~grey, sharp_marks(grey, tissue, dark=True) & tissue, least=8)
    if not ink.any():
        return ink
    hidden = _closed(ndimage.maximum_filter(ink, 5), WORD_GAP - 4)
    return hidden | _plates(grey, hidden)


def outline_mask(box: TargetBox, area: Roi, grey: np.ndarray) -> np.ndarray:
    """The pixels of an area that a box's line covers, with the fringe that smoothing or compression leaves."""
    canvas = Image.new("1", (area.width, area.height))
    corners = [(x - area.x - 0.01, y - area.y - 0.01) for x, y in box.corners]
    ImageDraw.Draw(canvas).polygon(corners, outline=1)
    band = np.asarray(ndimage.maximum_filter(np.array(canvas), 2 * round(box.line_width / 2 + 1.1) + 1))
    counts = np.bincount(grey[band], minlength=1)
    line_pixels = 2 * (box.width + box.height - box.line_width) * box.line_width
    has_no_fringe = box.angle_degrees == 0 and counts.max() >= 0.98 * line_pixels
    return band & (grey == counts.argmax()) if has_no_fringe else band


def filled(values: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Replace hidden pixels by their mirror images across the nearest edge, which keeps the speckle's grain."""
    if not hidden.any():
        return values
    if hidden.all():
        return np.zeros_like(values)
    nearest = ndimage.distance_transform_edt(hidden, return_distances=False, return_indices=True)[:, hidden]
    offset = nearest - np.array(np.nonzero(hidden))
    mirrored = (nearest + offset - np.sign(offset)).clip(0, np.array(hidden.shape)[:, None] - 1)
    rows, columns = np.where(hidden[tuple(mirrored)], nearest, mirrored)
    result = values.copy()
    result[hidden] = values[rows, columns]
    return _without_seams(result, hidden, nearest) if values.dtype == np.uint8 else result


def _without_seams(grey: np.ndarray, hidden: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """Blend where two mirror images meet, and across lines that are too thin to hold one."""
    source = np.add.outer(np.arange(len(hidden)), np.arange(hidden.shape[1])).astype(np.int16)
    source[hidden] = nearest.sum(axis=0)
    seam = hidden & (neighbourhood(source, np.maximum) - neighbourhood(source, np.minimum) > 4)
    levels = grey.astype(np.uint16)
    grey[seam] = (neighbourhood(levels, np.add)[seam] + 9 * levels[seam] + 9) // 18
    visible = ndimage.correlate((~hidden).astype(np.uint8), _BESIDE)
    thin = hidden & (visible >= 2)
    grey[thin] = np.rint(ndimage.correlate(levels * ~hidden, _BESIDE)[thin] / visible[thin])
    return grey


def _light_ink(grey: np.ndarray, marks: np.ndarray, least: int = 4) -> np.ndarray:
    """From a few sure pixels of each word or mark to all of it."""
    ink = np.zeros_like(marks)
    if not marks.any():
        return ink
    beneath = ndimage.grey_opening(grey, 9)
    groups, _ = ndimage.label(ndimage.maximum_filter(marks, (9, 31)))
    for label, (rows, columns) in enumerate(ndimage.find_objects(groups), 1):
        sure = marks[rows, columns] & (groups[rows, columns] == label)
        if np.count_nonzero(sure) < least:
            continue
        level, under = np.median(grey[rows, columns][sure]), np.median(beneath[rows, columns][sure])
        near = np.s_[max(rows.start - 8, 0) : rows.stop + 8, max(columns.start - 24, 0) : columns.stop + 24]
        like = (grey[near] >= level - 0.35 * (level - under)) & (grey[near] - beneath[near] > 0.4 * (level - under))
        words = ndimage.maximum_filter(like, (3, WORD_GAP))
        ink[near] |= like & ndimage.binary_propagation(marks[near] & words, _TOUCHING, words)
    return ink


def _exact_ink(grey: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Dark or faint ink, which shows by having one exact grey level."""
    levels = drawn_levels(grey, tissue) if min(grey.shape) >= 8 else []
    if not levels:
        return np.zeros(grey.shape, bool)
    same = np.isin(grey, levels)
    solid = ndimage.maximum_filter(ndimage.minimum_filter(same, 7), 15)  # a vessel's lumen, or the background
    shapes, _ = ndimage.label(same & ~solid, _TOUCHING)
    return np.asarray((np.bincount(shapes.ravel()) >= 6)[shapes] & (shapes > 0))


def _plates(grey: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The plain panel on which a read-out is written."""
    plain = ndimage.maximum_filter(grey, 3) - ndimage.minimum_filter(grey, 3) <= 1
    plain |= ndimage.maximum_filter(grey, 3) < min(0.3 * np.median(grey), 28)  # black, but for compression
    plain &= ndimage.maximum_filter(hidden, 25)
    plate = ndimage.binary_propagation(hidden, _TOUCHING, hidden | plain) & ~hidden
    return np.asarray(ndimage.maximum_filter(plate, 5))


def _closed(mask: np.ndarray, size: int) -> np.ndarray:
    return np.asarray(ndimage.minimum_filter(ndimage.maximum_filter(mask, size), size))
