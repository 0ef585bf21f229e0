"""Where the liver is, according to the network that `learning.liver_training` makes."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.special import expit

from hepascope.imaging.networks import session
from hepascope.roi.screen import Screen
from hepascope.roi.shapes import Roi

SIDE = 128
GRID = 64
MARGIN = 0.03  # of the field, on each side


@dataclass(frozen=True)
class LiverMap:
    """Maps of GRID × GRID cells that span `area`. The first two are probabilities."""

    area: Roi
    liver: np.ndarray
    mass: np.ndarray
    grey: np.ndarray  # SIDE × SIDE, from 0 to 1
    features: np.ndarray  # (channels, GRID / 2, GRID / 2)

    @property
    def cell_size(self) -> tuple[float, float]:
        """The width and height of a cell in pixels."""
        return self.area.width / GRID, self.area.height / GRID


def map_liver(screen: Screen, within: Roi | None = None) -> LiverMap | None:
    """The map of the scanned field, or of one pane. None if the screen shows no tissue at all."""
    area = within or screen.field_bounds
    if area is None:
        return None
    if within is None:
        area = area.padded(round(MARGIN * max(area.width, area.height)), screen.rows, screen.columns)
    picture = Image.fromarray(screen.grey[area.slices]).resize((SIDE, SIDE), Image.Resampling.BOX)
    grey = np.asarray(picture, np.float32) / 255
    if screen.background > 128:
        grey *= np.asarray(Image.fromarray(screen.field[screen.cells_in(area)]).resize((SIDE, SIDE)))
    logits, features = session("liver").run(None, {"picture": grey[None, None]})
    [mirrored] = session("liver").run(["logits"], {"picture": grey[None, None, :, ::-1].copy()})
    liver, mass, _ = (expit(logits[0]) + expit(mirrored[0, :, :, ::-1])) / 2  # where the two views differ, it is unsure
    return LiverMap(area, liver, mass, grey, features[0])
