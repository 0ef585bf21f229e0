"""The only way that pixels leave a scan for a model, a reader or an export: with overlays and text taken out."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from hepascope.formats.scan import Kind, RfGeometry, ScanInfo
from hepascope.imaging.bmode import grey
from hepascope.imaging.calibration import mm_per_pixel_at
from hepascope.imaging.display import picture_of
from hepascope.roi.cells import neighbourhood
from hepascope.roi.overlays import filled, outline_mask, overlay_mask
from hepascope.roi.placement import Flag
from hepascope.roi.screen import PATCH_SIDE, Screen
from hepascope.roi.shapes import Roi, RoiError
from hepascope.roi.target_box import find_target_box

MARGIN = 24  # pixels round the ROI, in which to recognise a word that it cuts through
MOST_HIDDEN, NOTABLY_HIDDEN = 0.5, 0.1  # shares of a patch
NEARLY_ALL = 0.8  # of an ROI with its margin
BLANK_SHARE = 0.9
REVISION = 3  # goes up whenever more is hidden, so that pixels cached before are not used


@dataclass(frozen=True)
class RoiPixels:
    """B-mode: grey uint8 (rows, columns). RF: float32 (samples, lines), or complex64 for IQ.

    A polygon's bounding rectangle is filled up with mirror images of its inside.
    """

    pixels: np.ndarray
    kind: Kind
    mm_per_pixel: tuple[float, float] | None = None  # x, y
    rf: RfGeometry | None = None
    is_patch: bool = False  # the picture was a cut-out already, so it must not be enlarged
    first_sample: int = 0  # where an RF window starts in its frame
    first_line: int = 0

    @property
    def sampling_hz(self) -> float | None:
        return self.rf.sampling_hz if self.rf else None


def extract(info: ScanInfo, frame: np.ndarray, roi: Roi) -> RoiPixels:
    roi = roi.fitted(*frame.shape[:2])
    if info.kind == "rf":
        return described(info, roi, filled(np.array(frame[roi.slices]), ~roi.mask()))
    screen = Screen(frame)
    refuse_colour(screen, roi)
    area = roi.padded(MARGIN, screen.rows, screen.columns)
    cleaned, hidden = _cleaned(screen, area)
    inside = roi.moved(-area.x, -area.y).slices
    if hidden.mean() > NEARLY_ALL or (screen.is_patch and hidden[inside].mean() > MOST_HIDDEN):
        raise RoiError(
            "Text or marks seem to cover most of the ROI, which leaves too little tissue to fill them from. "
            "Move it, or exclude the scan."
        )
    return described(info, roi, filled(cleaned[inside].copy(), ~roi.mask()), is_patch=screen.is_patch)


def patch_doubts(screen: Screen) -> dict[Flag, float]:
    """Whether there is something to fill in on a whole patch, and whether `extract` would refuse it."""
    share = float(_cleaned(screen, Roi.whole(screen.rows, screen.columns))[1].mean())
    return {Flag.COVERED: 1} if share > MOST_HIDDEN else {Flag.OVERLAY: share / NOTABLY_HIDDEN}


def described(info: ScanInfo, roi: Roi, pixels: np.ndarray, *, is_patch: bool = False) -> RoiPixels:
    """Extracted pixels with their scale."""
    if info.kind == "rf":
        return RoiPixels(pixels, "rf", rf=info.rf, first_sample=roi.y, first_line=roi.x)
    return RoiPixels(pixels, "bmode", mm_per_pixel_at(info, *roi.centre), is_patch=is_patch)


def refuse_colour(screen: Screen, roi: Roi) -> None:
    """A colour map paints the measurement onto the tissue, so no ROI may take its pixels, not even as grey."""
    if screen.paints_over(roi):
        raise RoiError(
            "The ROI lies on a colour map, which would give the measurement away. "
            "Move it onto grey tissue, or exclude the scan."
        )


def is_blank(frame: np.ndarray, roi: Roi) -> bool:
    """Whether nearly all of the ROI has one value, as beside the scanned field."""
    pixels = frame[roi.fitted(*frame.shape[:2]).slices]
    values = abs(pixels) if np.iscomplexobj(pixels) else pixels
    return bool(np.mean(values == np.median(values, (0, 1))) > BLANK_SHARE)


def masked_picture(info: ScanInfo, frame: np.ndarray) -> np.ndarray:
    """The whole scan as grey uint8, black outside the scanned field, with text, marks and colour filled in."""
    if info.kind == "rf":
        return picture_of(info, frame).pixels
    screen = Screen(frame)
    if screen.is_patch:
        return _cleaned(screen, Roi.whole(screen.rows, screen.columns))[0]
    picture = np.zeros((screen.rows, screen.columns), np.uint8)
    if area := screen.plain_pane or screen.field_bounds:
        area = area if screen.plain_pane else area.padded(screen.cell, screen.rows, screen.columns)
        picture[area.slices] = _cleaned(screen, area)[0] * _field_pixels(screen, area)
    return picture


def _cleaned(screen: Screen, area: Roi) -> tuple[np.ndarray, np.ndarray]:
    """An area's grey pixels with its overlays filled in, and where those were."""
    pixels = grey(screen.pixels[area.slices])
    strokes = max(screen.rows, screen.columns) > PATCH_SIDE  # a small patch is too little to tell them from echoes
    outline = np.zeros(pixels.shape, bool)
    if strokes and (box := find_target_box(screen, area.padded(MARGIN, screen.rows, screen.columns))):
        outline = outline_mask(box, area, pixels)
    without_outline = filled(pixels, outline)
    hidden = outline | overlay_mask(screen, area, without_outline, outline, strokes=strokes)
    kept = pixels if screen.is_patch else pixels * screen.per_pixel(neighbourhood(screen.field, np.logical_or), area)
    nothing_more = np.array_equal(hidden, outline) and np.array_equal(kept, pixels)
    return without_outline if nothing_more else filled(kept, hidden), hidden


def _field_pixels(screen: Screen, area: Roi) -> np.ndarray:
    """The field to the pixel: its edge cells count only where they hold more than the strokes of a letter."""
    lit = abs(screen.grey[area.slices].astype(np.int16) - screen.background) > 2
    broad = ndimage.maximum_filter(ndimage.minimum_filter(lit, 7), 7)
    return np.asarray(broad | screen.per_pixel(neighbourhood(screen.field, np.logical_and), area))
