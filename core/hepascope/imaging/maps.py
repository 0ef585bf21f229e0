"""The baselines' estimators in sliding windows over a whole scan, for showing as colour maps."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from hepascope.formats.scan import RfGeometry, ScanInfo
from hepascope.imaging import qus_envelope
from hepascope.imaging.calibration import mm_per_pixel_at
from hepascope.imaging.maps_catalogue import ESTIMATORS, Estimator
from hepascope.imaging.qus import Estimates, Grid, QusError, Reference, plan_analysis
from hepascope.imaging.texture import octaves

STEPS = 4
LONGEST_SIDE = 512
TEXTURE_WINDOW_MM = 8
BLACK = 4

_RF_GRIDS: dict[str, Callable[[Estimates], Grid]] = {
    "nakagami": lambda estimates: estimates.nakagami,
    "clustering": lambda estimates: estimates.homodyned[0],
    "diffuse": lambda estimates: _smoothed(estimates.homodyned[1]),
    "entropy": lambda estimates: estimates.entropy,
    "slope": lambda estimates: estimates.fit[0],
    "intercept": lambda estimates: estimates.fit[1],
    "midband": lambda estimates: estimates.fit[2],
    "attenuation": lambda estimates: _smoothed(estimates.attenuation),
}


@dataclass(frozen=True)
class ParameterMap:
    """`values` spans the source at a resolution of its own, with NaN where there is no estimate."""

    estimator: Estimator
    values: np.ndarray
    source_shape: tuple[int, int]
    uncalibrated: bool

    @property
    def limits(self) -> tuple[float, float]:
        """A colour range that holds nine values in ten."""
        low, middle, high = np.nanpercentile(self.values, (5, 50, 95)).tolist()
        return low, max(min(high, max(self.estimator.highest_colour, 2 * middle)), low + 1e-3)

    def median_in(self, bounds: tuple[int, int, int, int]) -> float | None:
        """Over x, y, width, height of the source."""
        x, y, width, height = bounds
        down, across = np.divide(self.values.shape, self.source_shape)
        part = self.values[
            max(int(y * down), 0) : int(np.ceil((y + height) * down)),
            max(int(x * across), 0) : int(np.ceil((x + width) * across)),
        ]
        return float(np.nanmedian(part)) if np.isfinite(part).any() else None


def parameter_map(name: str, info: ScanInfo, frame: np.ndarray, reference: Reference | None = None) -> ParameterMap:
    """One of `ESTIMATORS` over an RF frame, or over a grey B-mode picture that is black outside the tissue."""
    estimator = ESTIMATORS.get(name)
    if estimator is None or estimator.kind != info.kind:
        choices = ", ".join(key for key, other in ESTIMATORS.items() if other.kind == info.kind)
        raise QusError(f"This scan has no map called “{name}”. Choose from: {choices}.")
    scale = mm_per_pixel_at(info, info.columns / 2, info.rows / 2) or info.mm_per_pixel
    if info.kind == "rf":
        geometry, reference = info.rf or RfGeometry(), reference if estimator.needs_phantom else None
        analysis = plan_analysis(reference.rf if reference else frame, geometry, scale)
        grid = _RF_GRIDS[name](Estimates(frame, geometry, analysis, reference, steps=STEPS))
    else:
        grid = _texture_grid(name, frame, scale)
    if not np.isfinite(grid.values).any():
        raise QusError("This scan holds too little tissue for that map. Choose another map or scan.")
    shape = (info.rows, info.columns)
    return ParameterMap(estimator, _spanning(grid, shape), shape, estimator.needs_phantom and reference is None)


def _texture_grid(name: str, grey: np.ndarray, mm_per_pixel: tuple[float, float] | None) -> Grid:
    side = round(TEXTURE_WINDOW_MM / mm_per_pixel[1]) if mm_per_pixel else len(grey) // 20
    side = min(max(side, 8, len(grey) // 100), *grey.shape)
    step = max(side // STEPS, 1)
    pixels = grey.astype(np.float32)

    def mean(values: np.ndarray) -> np.ndarray:
        rows = sliding_window_view(values, side, axis=0)[::step].mean(axis=-1)
        return sliding_window_view(rows, side, axis=1)[:, ::step].mean(axis=-1)

    variance = np.maximum(mean(pixels**2) - mean(pixels) ** 2, 0)
    match name:
        case "deviation":
            values = np.sqrt(variance)
        case "coarseness":
            fine, _, coarse, _ = octaves(pixels)
            values = 10 * np.log10((mean(coarse**2) + 1e-3) / (mean(fine**2) + 1e-3))
        case "contrast":
            values = mean(np.diff(pixels, axis=0, append=pixels[-1:]) ** 2) / (variance + 1e-3)
        case _:
            windows = sliding_window_view(grey, (side, side))[::step, ::step]
            values = np.stack([qus_envelope.histogram_bits(row.reshape(len(row), -1) >> 2, 64) for row in windows])
    values = np.where(mean((grey <= BLACK).astype(np.float32)) < 0.02, values, np.nan)
    return Grid(values, *(np.arange(count) * step + side / 2 for count in values.shape))


def _smoothed(grid: Grid) -> Grid:
    """For estimates whose noise in one window would hide any pattern."""
    known = np.isfinite(grid.values)
    total = ndimage.gaussian_filter(np.where(known, grid.values, 0), STEPS / 2)
    weight = ndimage.gaussian_filter(known.astype(float), STEPS / 2)
    return replace(grid, values=total / np.where(known, weight, np.nan))


def _spanning(grid: Grid, source_shape: tuple[int, int]) -> np.ndarray:
    """Interpolate between the windows' centres, reaching three steps past the outermost."""
    indices = []
    for centres, length in zip((grid.samples, grid.lines), source_shape, strict=True):
        count = min(length, LONGEST_SIDE)
        step = centres[1] - centres[0] if len(centres) > 1 else length
        indices.append(((np.arange(count) + 0.5) * length / count - centres[0]) / step)
    rows, columns = np.meshgrid(*indices, indexing="ij")
    values = ndimage.map_coordinates(grid.values, (rows, columns), np.float32, order=1, mode="nearest")
    last_row, last_column = np.subtract(grid.values.shape, 1)
    values[(rows < -3) | (rows > last_row + 3) | (columns < -3) | (columns > last_column + 3)] = np.nan
    return values
