"""Quality checks of an ROI. Each gives a doubt, which is 1 or more when the check fails."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from hepascope.imaging.bmode import grey
from hepascope.roi.cells import true_share
from hepascope.roi.placement import Flag, Method, Placement, TargetBox
from hepascope.roi.screen import Screen
from hepascope.roi.shapes import Roi
from hepascope.roi.strokes import sharp_marks

type Doubts = dict[Flag, float]

BLOCKS_ACROSS = 24
# The share of the ROI at which each check fails.
OUTSIDE_SHARE = 0.04
SHADOW_SHARE = 0.12
SATURATED_SHARE = 0.03
VESSEL_SHARE = 0.04
CLIPPED_SHARE = 0.01
DARK = 0.55  # of the ROI's usual brightness
BLACK_LEVEL = 12
MARK_PIXELS = 12


def judged(roi: Roi | None, method: Method, doubts: Doubts, box: TargetBox | None = None) -> Placement:
    """A placement that carries the checks it failed. Graver failures rank worse."""
    worst = max(doubts.values(), default=0)
    flags = tuple(flag for flag in Flag if doubts.get(flag, 0) >= 1)
    if flags:
        worst = len(Flag) - list(Flag).index(flags[0]) + (1 - 1 / sum(doubts[flag] for flag in flags))
    return Placement(roi=roi, method=method, box=box, flags=flags, doubt=round(float(worst), 3))


def check_bmode(screen: Screen, roi: Roi, box: TargetBox | None = None) -> Doubts:
    return check_all_bmode([(screen, roi, box)])[0]


def check_all_bmode(placed: Sequence[tuple[Screen, Roi, TargetBox | None]]) -> list[Doubts]:
    """One step for all of them keeps its code in the processor's cache."""
    crops = [np.ascontiguousarray(grey(screen.pixels[roi.slices])) for screen, roi, _ in placed]
    marks = [np.flatnonzero(sharp_marks(pixels)) for pixels in crops]
    blocks = [_blocks(pixels) for pixels in crops]
    darkness = [_darkness(means - screen.black) for means, (screen, _, _) in zip(blocks, placed, strict=True)]
    return [
        dark | _intrusions(*one, pixels, marked)
        for dark, one, pixels, marked in zip(darkness, placed, crops, marks, strict=True)
    ]


def _intrusions(screen: Screen, roi: Roi, box: TargetBox | None, pixels: np.ndarray, marked: np.ndarray) -> Doubts:
    cells = screen.cells_in(roi)
    rows, columns = np.divmod(marked, roi.width)
    marks, saturated = len(rows), int(np.count_nonzero(pixels >= 250))
    coloured = true_share(screen.colour_cells[cells])
    if box is not None:
        marks = int(np.count_nonzero(~_on_outline(box, columns + roi.x + 0.5, rows + roi.y + 0.5)))
        saturated -= round(2 * (box.width + box.height) * box.line_width)
    doubts = {Flag.SATURATION: max(saturated, 0) / pixels.size / SATURATED_SHARE}
    if not screen.is_patch:
        doubts[Flag.OUTSIDE] = (1 - true_share(screen.field[cells])) / OUTSIDE_SHARE
        doubts[Flag.OVERLAY] = max(marks / MARK_PIXELS, coloured / VESSEL_SHARE)
    return doubts


def check_rf(frame: np.ndarray, roi: Roi) -> Doubts:
    """Lines with next to no echo, and samples at the digitiser's limit."""
    size = np.abs(frame[roi.slices][::3])
    strength = size.mean(axis=0)
    weak = np.mean(strength <= 0.2 * np.median(strength))
    clipped = np.mean(size >= size.max()) - 1 / size.size if size.any() else 0
    return {Flag.SHADOW: float(weak) / SHADOW_SHARE, Flag.SATURATION: float(clipped) / CLIPPED_SHARE}


def _blocks(pixels: np.ndarray) -> np.ndarray:
    block = max(4, round(max(pixels.shape) / BLOCKS_ACROSS))
    return np.asarray(Image.fromarray(pixels).reduce(block), np.float32)


def _darkness(blocks: np.ndarray) -> Doubts:
    """Shadows darken whole columns of the ROI, and vessels only some of a column."""
    usual = float(np.sort(blocks, axis=None)[int(0.65 * blocks.size)])
    if usual < BLACK_LEVEL:
        return {Flag.SHADOW: 1 / SHADOW_SHARE}
    dark = blocks < DARK * usual
    shadowed = dark.sum(axis=0) > 0.7 * len(dark)
    return {
        Flag.SHADOW: np.count_nonzero(shadowed) / shadowed.size / SHADOW_SHARE,
        Flag.VESSEL: np.count_nonzero(dark[:, ~shadowed]) / dark.size / VESSEL_SHARE,
    }


def _on_outline(box: TargetBox, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    turned = (x - box.centre[0] + 1j * (y - box.centre[1])) * np.exp(-1j * np.radians(box.angle_degrees))
    outside_by = np.maximum(abs(turned.real) - box.width / 2, abs(turned.imag) - box.height / 2)
    return np.asarray(abs(outside_by) < box.line_width + 2)
