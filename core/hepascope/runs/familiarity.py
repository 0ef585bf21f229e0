"""Whether a new scan is like those that a model was trained on."""

from collections.abc import Iterable

import numpy as np

from hepascope.formats.scan import ScanInfo
from hepascope.roi.extraction import RoiPixels
from hepascope.runs.facts import Fact, Preparation
from hepascope.runs.preparation import prepare, real_rate_hz

ROOM = 0.25  # beyond the training scans' range, as a share of that range
MOST_SCANS = 500
MOST_LINES = 32


class TrainingSet(Fact):
    """`ranges` holds the least and the most of a few plain measures.

    `seen` holds the content keys of the scans' files, and `sketches` those of their pictures.
    """

    patients: int
    scanners: tuple[str, ...]
    ranges: dict[str, tuple[float, float]]
    seen: tuple[str, ...]
    sketches: tuple[str, ...] = ()

    def warnings(self, info: ScanInfo, roi: RoiPixels, plan: Preparation) -> list[str]:
        found = []
        unusual = [
            f"{'lower' if value < low else 'higher'} {name}"
            for name, value in _measures(roi, plan).items()
            for low, high in [self.ranges.get(name, (value, value))]
            if not low - ROOM * (high - low) <= value <= high + ROOM * (high - low)
        ]
        if unusual:
            found.append(
                f"This scan is unlike the training set ({', '.join(unusual)}), so do not rely on the prediction."
            )
        if info.scanner and self.scanners and info.scanner not in self.scanners:
            found.append(f"The model was trained on no scan from this scanner ({info.scanner}).")
        if plan.pixel_mm and not roi.mm_per_pixel:
            found.append(f"The scan has no scale, so its pixels were taken to be the model's {plan.pixel_mm:.2g} mm.")
        if plan.sampling_hz and (real_rate_hz(roi) or 0) < 0.95 * plan.sampling_hz:
            found.append(f"The scan was sampled more slowly than the model's {plan.sampling_hz / 1e6:g} MHz.")
        if any(size < needed for size, needed in zip(prepare(roi, plan).shape, plan.window, strict=False)):
            found.append("The ROI is smaller than the model's window, and was filled up with its mirror image.")
        return found


def measure_ranges(rois: Iterable[RoiPixels], plan: Preparation) -> dict[str, tuple[float, float]]:
    rows = [_measures(roi, plan) for roi in rois]
    return {name: (min(row[name] for row in rows), max(row[name] for row in rows)) for name in rows[0]}


def _measures(roi: RoiPixels, plan: Preparation) -> dict[str, float]:
    raw = prepare(roi, plan.model_copy(update={"normalise": "none", "lines": MOST_LINES})).astype(float)
    centred = raw - raw.mean()
    power = np.mean(centred**2) or 1.0
    along_depth = float(np.sum(np.diff(centred, axis=0) ** 2) / centred.size / power)
    if plan.input == "rf":
        size = np.abs(centred).mean(1) + 1e-6 * np.sqrt(power)
        fall = np.log(size[: len(size) // 2 + 1].mean() / size[len(size) // 2 :].mean())
        return {"echo frequency": along_depth, "fall with depth": float(fall), "amplitude": float(np.log(power))}
    sideways = float(np.sum(np.diff(centred, axis=1) ** 2) / centred.size / power)
    return {
        "brightness": float(raw.mean()),
        "contrast": float(np.log(power)),
        "sharpness in depth": along_depth,
        "sharpness across": sideways,
    }
