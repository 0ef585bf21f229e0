"""Windows of an RF frame: the published one, and one beneath the body wall."""

import numpy as np

from hepascope.formats.scan import ScanInfo
from hepascope.roi.shapes import Roi, RoiError

PAPER_SAMPLES, PAPER_LINES = 1100, 256


def paper_window(info: ScanInfo, frame: np.ndarray | None = None) -> Roi:
    """The first 1100 samples of the middle 256 lines, or as many as there are. Padding below the echoes is left out."""
    rows = min(info.rows, PAPER_SAMPLES)
    if frame is not None and not frame[rows - 1].any():
        recorded = np.flatnonzero(frame[:rows].any(axis=1))
        rows = int(recorded[-1]) + 1 if recorded.size else rows
    return _middle_lines(info, PAPER_LINES, 0, rows)


def liver_window(info: ScanInfo, top_mm: float = 25, length_mm: float = 50, lines: int = PAPER_LINES) -> Roi:
    """The middle lines from `top_mm` beneath the probe. In a shallower frame it moves up, and then shrinks, to fit."""
    sample_mm = info.rf.mm_per_sample if info.rf else None
    if info.rf is None or sample_mm is None:
        raise RoiError(
            "Cannot set an RF window in millimetres: the scans do not state their sampling rate. "
            "Give it in a scanner profile, or import them with --sampling-hz."
        )
    top = round(top_mm / sample_mm) - info.rf.delay_samples
    return _middle_lines(info, lines, top, max(round(length_mm / sample_mm), 1))


def ends_above(info: ScanInfo, depth_mm: float) -> bool:
    """Whether an RF frame falls short of this depth by more than a millimetre."""
    rf = info.rf
    return bool(rf and rf.mm_per_sample and (rf.delay_samples + info.rows) * rf.mm_per_sample < depth_mm - 1)


def _middle_lines(info: ScanInfo, lines: int, top: int, samples: int) -> Roi:
    return Roi(x=(info.columns - lines) // 2, y=top, width=lines, height=samples).fitted(info.rows, info.columns)
