"""The hand-made features of every ROI, measured on all cores. Each ROI is loaded where it is measured."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from hepascope.cohort.parallel import map_in_order
from hepascope.formats.scan import RfGeometry
from hepascope.imaging.qus import Analysis, Estimates, Reference, plan_analysis
from hepascope.imaging.texture import resampled, texture_features
from hepascope.jobs.progress import Progress
from hepascope.roi.extraction import RoiPixels

type Load = Callable[[], RoiPixels]


def texture_rows(rois: Sequence[Load], progress: Progress) -> list[dict[str, float]]:
    """At the cohort's median pixel size."""
    progress.begin("Measuring texture", len(rois))
    sizes_mm = []
    for load in rois:
        progress.check()
        if scale := load().mm_per_pixel:
            sizes_mm.append(max(scale))
    return list(map_in_order(partial(_texture, float(np.median(sizes_mm)) if sizes_mm else None), rois, progress))


def qus_rows(rois: Sequence[Load], phantoms: Sequence[Reference | None], progress: Progress) -> list[dict[str, float]]:
    """Scans of one geometry and phantom share the window and band of that phantom, or else of the first of them."""
    progress.begin("Measuring quantitative ultrasound", len(rois))
    plans: dict[tuple[RfGeometry, Reference | None], Analysis] = {}
    items = []
    for load, phantom in zip(rois, phantoms, strict=True):
        progress.check()
        roi = load()
        if (key := (roi.rf or RfGeometry(), phantom)) not in plans:
            plans[key] = plan_analysis(phantom.rf if phantom else roi.pixels, key[0], roi.mm_per_pixel)
        items.append((load, plans[key], phantom))
    return list(map_in_order(_qus, items, progress))


def _texture(pixel_mm: float | None, load: Load) -> dict[str, float]:
    roi = load()
    return texture_features(resampled(roi.pixels, roi.mm_per_pixel, pixel_mm))


def _qus(item: tuple[Load, Analysis, Reference | None]) -> dict[str, float]:
    load, analysis, phantom = item
    roi = load()
    return Estimates(roi.pixels, roi.rf or RfGeometry(), analysis, phantom, roi.first_sample).features()
