"""The pictures that readers see: original greys, true aspect, and one scale and one size for every case."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from hepascope.cohort.sources import open_source
from hepascope.imaging.display import picture_of
from hepascope.project.project import Project
from hepascope.project.scans import ScanRecord
from hepascope.readers.package import MAX_SIDE
from hepascope.roi.extraction import extract, masked_picture
from hepascope.roi.placement import Flag
from hepascope.roi.screen import Screen
from hepascope.roi.shapes import Roi, RoiError

SMALLEST_SHARE = 0.6  # of the lower quartile of widths or heights; one ROI below it would shrink every case


@dataclass(frozen=True)
class Cut:
    """Grey pixels, with a pixel's width and height: in millimetres if `calibrated`, and else in pixel widths."""

    pixels: np.ndarray
    pixel_size: tuple[float, float]
    calibrated: bool


@dataclass(frozen=True)
class Canvas:
    width: int
    height: int
    pixel_size: float
    calibrated: bool
    whole_scan: bool

    def placed(self, cut: Cut) -> np.ndarray:
        """An ROI's middle fills the canvas. A whole scan hangs from its top edge, on black."""
        size = _extent(cut, self.calibrated) / self.pixel_size
        if self.whole_scan and not self.calibrated:  # with no scale to keep, a picture's size must not show
            size *= min(self.width / size[0], self.height / size[1])
        width, height = (max(round(side), 1) for side in size)
        image = Image.fromarray(cut.pixels).resize((width, height), Image.Resampling.BICUBIC)
        left, top = (width - self.width) // 2, 0 if self.whole_scan else (height - self.height) // 2
        return np.asarray(image.crop((left, top, left + self.width, top + self.height)))


def cut_of(project: Project, record: ScanRecord, roi: Roi | None) -> Cut:
    """The ROI, or with None the whole scan, with text and overlays taken out. RF is shown as B-mode."""
    info, frame = record.info, open_source(project, record).frame(record.frame)
    if info.kind == "bmode" and roi:
        region = extract(info, frame, roi)
        pixels, scale, aspect = region.pixels, region.mm_per_pixel, info.pixel_aspect
    elif info.kind == "bmode":
        if Screen(frame).is_painted_over:
            raise RoiError(Flag.ELASTOGRAM.sentence)
        pixels, scale, aspect = _trimmed(masked_picture(info, frame)), info.mm_per_pixel, info.pixel_aspect
    else:
        picture = picture_of(info, frame)
        rows, columns = frame.shape[:2]
        inside = np.zeros((rows, columns), np.float32)
        roi = (roi or Roi.whole(rows, columns)).fitted(rows, columns)
        inside[roi.slices] = roi.mask()
        pixels, scale, aspect = _trimmed(picture.pixels * (picture.convert(inside) > 0.5)), picture.mm_per_pixel, 1
    return Cut(pixels, scale or (1, aspect), scale is not None)


def too_small(cuts: Sequence[Cut]) -> list[bool]:
    calibrated = all(cut.calibrated for cut in cuts)
    extents = np.array([_extent(cut, calibrated) for cut in cuts])
    return list((extents < SMALLEST_SHARE * np.quantile(extents, 0.25, axis=0)).any(axis=1))


def canvas_for(cuts: Sequence[Cut], *, whole_scan: bool) -> Canvas:
    """At the finest scale among the cases: the area that every ROI covers, or that holds every whole scan."""
    calibrated = all(cut.calibrated for cut in cuts)
    extents = np.array([_extent(cut, calibrated) for cut in cuts])
    extent = extents.max(axis=0) if whole_scan else extents.min(axis=0)
    finest = min(min(cut.pixel_size) for cut in cuts) if calibrated else 1
    pixel_size = max(finest, float(extent.max()) / MAX_SIDE)
    width, height = (max(round(side / pixel_size), 1) for side in extent)
    return Canvas(width, height, pixel_size, calibrated, whole_scan)


def _extent(cut: Cut, calibrated: bool) -> np.ndarray:
    return np.array(cut.pixels.shape[::-1]) * cut.pixel_size / (1 if calibrated else cut.pixel_size[0])


def _trimmed(pixels: np.ndarray) -> np.ndarray:
    image = Image.fromarray(pixels)
    if (bounds := image.getbbox()) is None:
        raise RoiError("No tissue was found in it.")
    return np.asarray(image.crop(bounds))
