"""The shape of an ROI, in source pixels from the top-left corner. For RF, x counts lines and y counts samples."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, ConfigDict, Field

from hepascope.errors import HepascopeError

if TYPE_CHECKING:
    import numpy as np

MIN_SIDE = 4

type Point = tuple[float, float]  # x, y
type Size = tuple[float, float]  # width, height


class RoiError(HepascopeError):
    """An ROI cannot be made, or its pixels cannot be used."""


class Roi(BaseModel):
    """A rectangle of whole pixels, or a polygon with its bounding rectangle. Pixel (0, 0) spans 0 to 1."""

    model_config = ConfigDict(frozen=True)

    x: int
    y: int
    width: int = Field(gt=0)
    height: int = Field(gt=0)
    polygon: tuple[Point, ...] | None = Field(default=None, min_length=3)

    @classmethod
    def around(cls, centre: Point, width: float, height: float) -> Self:
        width, height = max(round(width), 1), max(round(height), 1)
        return cls(x=round(centre[0] - width / 2), y=round(centre[1] - height / 2), width=width, height=height)

    @classmethod
    def spanning(cls, points: Iterable[Point]) -> Self:
        """The rectangle that reaches to the outermost of these points."""
        xs, ys = zip(*points, strict=True)
        x, y = round(min(xs)), round(min(ys))
        return cls(x=x, y=y, width=max(round(max(xs)) - x, 1), height=max(round(max(ys)) - y, 1))

    @classmethod
    def outlined(cls, points: Iterable[Point]) -> Self:
        """The polygon with these corners."""
        polygon = tuple((round(float(x), 2), round(float(y), 2)) for x, y in points)
        if len(set(polygon)) < 3:
            raise RoiError("A polygon needs at least three corners. Add another, or draw a rectangle.")
        return cls.spanning(polygon).model_copy(update={"polygon": polygon})

    @classmethod
    def whole(cls, rows: int, columns: int) -> Self:
        return cls(x=0, y=0, width=columns, height=rows)

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        return self.x, self.y, self.width, self.height

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def corners(self) -> tuple[Point, ...]:
        """The polygon's corners, or the rectangle's, clockwise from the top left."""
        right, bottom = self.x + self.width, self.y + self.height
        return self.polygon or ((self.x, self.y), (right, self.y), (right, bottom), (self.x, bottom))

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, to index a frame with."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def mask(self) -> np.ndarray:
        """Which pixels of the bounding rectangle belong to the ROI: boolean (height, width)."""
        import numpy as np  # late, as placing what an import has found needs neither
        from PIL import Image, ImageDraw

        if self.polygon is None:
            return np.ones((self.height, self.width), bool)
        canvas = Image.new("1", (self.width, self.height))
        corners = [(math.floor(x - self.x), math.floor(y - self.y)) for x, y in self.polygon]
        ImageDraw.Draw(canvas).polygon(corners, fill=1)
        return np.array(canvas)

    def moved(self, dx: int, dy: int) -> Roi:
        polygon = self.polygon and tuple((x + dx, y + dy) for x, y in self.polygon)
        return self.model_copy(update={"x": self.x + dx, "y": self.y + dy, "polygon": polygon})

    def stretched_to(self, bounds: Roi) -> Roi:
        """The same shape in another bounding rectangle."""
        across, down = bounds.width / self.width, bounds.height / self.height
        polygon = self.polygon and tuple(
            (round(bounds.x + (x - self.x) * across, 2), round(bounds.y + (y - self.y) * down, 2))
            for x, y in self.polygon
        )
        return bounds.model_copy(update={"polygon": polygon})

    def resized(self, width: float, height: float) -> Roi:
        """The same shape at another size, about its centre."""
        return self.stretched_to(Roi.around(self.centre, width, height))

    def fitted(self, rows: int, columns: int) -> Roi:
        """Moved inside a frame of this size, and shrunk only if it is larger than the frame."""
        width, height = min(self.width, columns), min(self.height, rows)
        x, y = min(max(self.x, 0), columns - width), min(max(self.y, 0), rows - height)
        if (x, y, width, height) == self.bounds:
            return self
        return self.stretched_to(Roi(x=x, y=y, width=width, height=height))

    def padded(self, margin: int, rows: int, columns: int) -> Roi:
        """The bounding rectangle with a margin, as far as the frame goes."""
        x, y = max(self.x - margin, 0), max(self.y - margin, 0)
        right, bottom = min(self.x + self.width + margin, columns), min(self.y + self.height + margin, rows)
        return Roi(x=x, y=y, width=right - x, height=bottom - y)
