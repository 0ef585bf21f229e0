"""From an ROI to a network's input. Each scan is prepared by itself, so nothing passes between patients."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from PIL import Image
from scipy import ndimage

from hepascope.errors import HepascopeError
from hepascope.formats.scan import ScanInfo
from hepascope.imaging.texture import resampled
from hepascope.learning.presets import RF_PAPER_SHAPE
from hepascope.roi.extraction import RoiPixels
from hepascope.roi.placement import Placement
from hepascope.roi.rf_windows import PAPER_SAMPLES, liver_window
from hepascope.roi.shapes import Roi
from hepascope.runs.facts import Preparation
from hepascope.runs.protocol import Protocol
from hepascope.runs.settings import PRETRAINED, RF_ONLY

SMALLEST_WINDOW = {"bmode": 8, "rf": 64}
SPECKLE_GREYS = 20  # the usual deviation of liver on a screen
BRIGHTNESS_GREYS = 100
LEVELLING_PIXELS = 25
LEVELLING_SAMPLES = 65
SAMPLES_PER_CYCLE = 4


class PreparationError(HepascopeError):
    """An ROI cannot be brought into the form that a network takes."""


def roi_for(info: ScanInfo, placement: Placement, depth_mm: tuple[float, float] | None) -> Roi:
    """The placed ROI. Only an RF window that nobody drew gives way to the protocol's depth range."""
    assert placement.roi
    if depth_mm and placement.method == "window":
        return liver_window(info, depth_mm[0], depth_mm[1] - depth_mm[0])
    return placement.roi


def plan_preparation(protocol: Protocol, rois: Sequence[RoiPixels]) -> Preparation:
    """Fit the protocol to the cohort's typical ROI. Only sizes and scales are read, never a pixel or a label."""
    plan = _plan_rf(protocol, rois) if protocol.input == "rf" else _plan_bmode(protocol, rois)
    if min(plan.window) < (least := SMALLEST_WINDOW[plan.input]):
        unit = "samples long" if plan.input == "rf" else "pixels each way"
        raise PreparationError(f"Most ROIs are too small to learn from. Draw them at least {least} {unit}.")
    return plan


def prepare(roi: RoiPixels, plan: Preparation) -> np.ndarray:
    """Float32, (depth, lateral)."""
    values = _rf_values(roi, plan) if plan.input == "rf" else _bmode_values(roi, plan)
    match plan.normalise:
        case "min-max":
            values = (values - values.min()) / (np.ptp(values) or 1)
        case "standard":
            values = (values - values.mean()) / (values.std() or 1)
        case "levelled" if plan.input == "rf":
            values = values - values.mean()
            level = ndimage.uniform_filter1d(np.abs(values).mean(1), LEVELLING_SAMPLES)
            values = values / np.maximum(level, 1e-3 * level.max() or 1)[:, None]
        case "levelled":
            level = ndimage.uniform_filter(values, LEVELLING_PIXELS)
            values = (values - level) / SPECKLE_GREYS + (level - 128) / BRIGHTNESS_GREYS
    return values.astype(np.float32, copy=False)


def real_rate_hz(roi: RoiPixels) -> float | None:
    """The rate at which an ROI can be taken as RF. IQ needs a higher one than its own, to carry its wave again."""
    if roi.rf and roi.rf.sampling_hz and roi.rf.centre_hz and np.iscomplexobj(roi.pixels):
        return max(roi.rf.sampling_hz, SAMPLES_PER_CYCLE * roi.rf.centre_hz)
    return roi.sampling_hz


def _plan_bmode(protocol: Protocol, rois: Sequence[RoiPixels]) -> Preparation:
    samples, network = protocol.samples, protocol.model.network
    sizes = np.array([roi.pixels.shape for roi in rois], float)
    if samples.resize == "stretch" or network.startswith("table"):
        keep = not samples.enlarge_patches and np.mean([roi.is_patch for roi in rois]) > 0.5
        size = np.minimum(np.median(sizes, 0) if keep else np.inf, (samples.height, samples.width))
        return Preparation(input="bmode", normalise=samples.normalise, window=tuple(map(int, size)), stretch=True)
    pixel_mm = None
    if calibrated := [index for index, roi in enumerate(rois) if roi.mm_per_pixel]:
        scales = np.array([rois[index].mm_per_pixel for index in calibrated])[:, ::-1]
        sizes_mm = sizes[calibrated] * scales
        pixel_mm = float(max(np.median(scales.max(1)), *np.median(sizes_mm, 0) / (samples.height, samples.width)))
        sizes[calibrated] = (sizes_mm / pixel_mm).round()
    window = tuple(map(int, np.minimum(np.median(sizes, 0), samples.window_pixels)))
    if network in PRETRAINED:
        return Preparation(input="bmode", normalise="none", window=window, pixel_mm=pixel_mm, backbone=network)
    return Preparation(input="bmode", normalise=samples.normalise, window=window, pixel_mm=pixel_mm)


def _plan_rf(protocol: Protocol, rois: Sequence[RoiPixels]) -> Preparation:
    samples = protocol.samples
    rate = samples.sampling_hz or min(filter(None, map(real_rate_hz, rois)), default=None)
    typical = np.median([len(roi.pixels) * (rate / roi.sampling_hz if rate and roi.sampling_hz else 1) for roi in rois])
    wanted = RF_PAPER_SHAPE[0] if protocol.model.network in RF_ONLY else samples.window_samples
    # A short ROI keeps the paper's room for the window to slide.
    window = wanted if typical >= wanted else int(typical * RF_PAPER_SHAPE[0] / PAPER_SAMPLES)
    return Preparation(
        input="rf",
        normalise=samples.normalise,
        window=(window,),
        sampling_hz=rate,
        depth_mm=samples.depth_mm,
        lines=samples.lines,
    )


def _bmode_values(roi: RoiPixels, plan: Preparation) -> np.ndarray:
    values = roi.pixels.astype(np.float32)
    if plan.stretch:
        return np.asarray(Image.fromarray(values).resize((plan.window[1], plan.window[0]), Image.Resampling.BICUBIC))
    return resampled(values, roi.mm_per_pixel, plan.pixel_mm)


def _rf_values(roi: RoiPixels, plan: Preparation) -> np.ndarray:
    values = roi.pixels
    if plan.lines and values.shape[1] > plan.lines:
        values = values[:, np.linspace(0, values.shape[1] - 1, plan.lines).round().astype(int)]
    if plan.sampling_hz and not roi.sampling_hz:
        raise PreparationError(
            "The RF does not state its sampling rate. Give it in a scanner profile, or with --sampling-hz."
        )
    if plan.sampling_hz and roi.sampling_hz and plan.sampling_hz != roi.sampling_hz:
        from scipy import signal

        ratio = Fraction(plan.sampling_hz / roi.sampling_hz).limit_denominator(200)
        values = signal.resample_poly(values, max(ratio.numerator, 1), ratio.denominator, axis=0)
    if not np.iscomplexobj(values):
        return values.astype(np.float32, copy=False)
    if not (plan.sampling_hz and roi.rf and roi.rf.centre_hz):
        raise PreparationError("IQ data need their sampling rate and centre frequency. Give both in a scanner profile.")
    carrier = np.exp(2j * np.pi * roi.rf.centre_hz / plan.sampling_hz * np.arange(len(values)))
    return (values * carrier[:, None]).real.astype(np.float32)
