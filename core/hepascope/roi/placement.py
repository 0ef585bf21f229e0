"""An ROI with how it came about, and what is doubtful about it."""

import math
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict

from hepascope.roi.shapes import Point, Roi, Size

type Method = Literal["box", "liver", "patch", "window", "hand"]

MIN_EXAMPLES = 10  # of the user's ROIs, to adapt the liver finder
METHOD_TITLES: dict[Method, str] = {
    "box": "Round the target box",
    "liver": "In the liver",
    "patch": "Whole patch",
    "window": "RF window",
    "hand": "Drawn by you",
}


class Flag(StrEnum):
    """A quality check that an ROI failed, the gravest first."""

    COVERED = "covered by text"
    ELASTOGRAM = "elastogram"
    NO_LIVER = "no liver"
    UNSURE = "liver unsure"
    OUTSIDE = "outside the fan"
    SHADOW = "shadow"
    SATURATION = "saturation"
    VESSEL = "vessel"
    OVERLAY = "overlay"

    @property
    def sentence(self) -> str:
        return _SENTENCES[self]


_SENTENCES = {
    Flag.COVERED: "Text or marks seem to cover most of this patch.",
    Flag.ELASTOGRAM: "A colour map covers the tissue, and there is no plain pane beside it.",
    Flag.NO_LIVER: "No liver was found in this scan.",
    Flag.UNSURE: "The ROI may not lie wholly in liver tissue.",
    Flag.OUTSIDE: "Part of the ROI lies outside the scanned field.",
    Flag.SHADOW: "A shadow darkens part of the ROI.",
    Flag.SATURATION: "Part of the ROI is saturated.",
    Flag.VESSEL: "A vessel or other dark structure crosses the ROI.",
    Flag.OVERLAY: "Text or marks lie on the ROI. They are filled in before use.",
}


class TargetBox(BaseModel):
    """The box in which a scanner measured stiffness, in pixels. The angle is clockwise on the screen."""

    model_config = ConfigDict(frozen=True)

    centre: Point
    width: float
    height: float
    angle_degrees: float = 0
    line_width: float = 1

    @property
    def corners(self) -> list[Point]:
        cos, sin = math.cos(math.radians(self.angle_degrees)), math.sin(math.radians(self.angle_degrees))
        x, y = self.centre
        offsets = [(u * self.width / 2, v * self.height / 2) for u, v in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
        return [(x + u * cos - v * sin, y + u * sin + v * cos) for u, v in offsets]


class Placement(BaseModel):
    """`roi` is None where none could be placed, or the user removed it."""

    model_config = ConfigDict(frozen=True)

    roi: Roi | None
    method: Method
    box: TargetBox | None = None
    flags: tuple[Flag, ...] = ()
    doubt: float = 0  # orders the review: 1 or more where a check failed
    accepted: bool = False

    @property
    def users_own(self) -> bool:
        """Whether the user drew or accepted it, so that nothing automatic may replace it."""
        return self.accepted or self.method == "hand"

    @property
    def teaches(self) -> bool:
        """Whether it shows where the user wants the liver finder to put an ROI."""
        return self.roi is not None and self.users_own and self.method in ("hand", "liver")

    @property
    def needs_review(self) -> bool:
        return bool(self.flags) and not self.users_own

    @property
    def reason(self) -> str:
        """What is wrong, or why there is no ROI, in sentences. Empty if all is well."""
        if self.roi is None and not self.flags:
            return "Its ROI was removed."
        return " ".join(flag.sentence for flag in self.flags)


class Adaptation(BaseModel):
    """What was learned from a user's ROIs. `weights` turn `liver_roi.descriptors` into a cost for each cell."""

    model_config = ConfigDict(frozen=True)

    examples: int
    weights: tuple[float, ...]
    size_mm: Size | None  # for calibrated scans
    size_share: Size  # of the picture's width and height, for the others
    trust: float  # scales the probabilities of liver at which an ROI is doubted
