"""A DICOM picture's scale, from its ultrasound regions or else its pixel spacing."""

from functools import lru_cache
from itertools import combinations
from math import isclose
from typing import Any

from hepascope.formats.dicom.tags import Header, Tags
from hepascope.formats.scan import UNCALIBRATED, Region

TISSUE_IN_CM = {
    "RegionSpatialFormat": 1,
    "RegionDataType": 1,
    "PhysicalUnitsXDirection": 3,
    "PhysicalUnitsYDirection": 3,
}
CORNERS = ("RegionLocationMinX0", "RegionLocationMinY0", "RegionLocationMaxX1", "RegionLocationMaxY1")
MIN_MM, MAX_MM = 0.001, 5


def calibration(header: Header, rows: int, columns: int) -> dict[str, Any]:
    """The fields of `ScanInfo` that give the scale, or say why there is none."""
    regions = [region for item in header.get("SequenceOfUltrasoundRegions", ()) if (region := _tissue_region(item))]
    if not regions:
        return _from_pixel_spacing(header)
    right = max(region.x + region.width for region in regions)
    bottom = max(region.y + region.height for region in regions)
    if right > columns + 1 or bottom > rows + 1:
        return _doubted(
            regions,
            f"its tags describe a picture of at least {right} × {bottom} pixels, but it is {columns} × {rows}, "
            "so it was resized or cropped after the scan.",
        )
    if any(_conflict(*pair) for pair in combinations(regions[:64], 2)):
        return _doubted(regions, "its tags give two different scales for the same part of the picture.")
    if right > columns or bottom > rows:
        regions = [
            r.model_copy(update={"width": min(r.width, columns - r.x), "height": min(r.height, rows - r.y)})
            for r in regions
        ]
    main = max(regions, key=lambda region: region.width * region.height)
    return {"mm_per_pixel": main.mm_per_pixel, "regions": tuple(regions), "calibrated_by": "region"}


@lru_cache(maxsize=256)  # files that state the same regions share their `Tags`
def _tissue_region(tags: Tags) -> Region | None:
    try:
        if any(tags.get(keyword) != wanted for keyword, wanted in TISSUE_IN_CM.items()):
            return None
        x0, y0, x1, y1 = (int(tags.get(keyword)) for keyword in CORNERS)
        mm_x, mm_y = (10 * abs(float(tags.get(keyword))) for keyword in ("PhysicalDeltaX", "PhysicalDeltaY"))
    except TypeError, ValueError, AttributeError:
        return None
    if x1 <= x0 or y1 <= y0 or not (MIN_MM <= mm_x <= MAX_MM and MIN_MM <= mm_y <= MAX_MM):
        return None
    return Region(x=x0, y=y0, width=x1 - x0 + 1, height=y1 - y0 + 1, mm_per_pixel=(mm_x, mm_y))


def _conflict(a: Region, b: Region) -> bool:
    """Whether two scales claim much the same area. A small inset over a large region is no conflict."""
    width = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    height = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    same_area = max(width, 0) * max(height, 0) > 0.8 * max(a.width * a.height, b.width * b.height)
    return same_area and not all(
        isclose(*pair, rel_tol=0.01) for pair in zip(a.mm_per_pixel, b.mm_per_pixel, strict=True)
    )


def _doubted(regions: list[Region], cause: str) -> dict[str, Any]:
    mm_x, mm_y = regions[0].mm_per_pixel
    return {"doubted_regions": tuple(regions), "stated_aspect": mm_y / mm_x, "notes": (UNCALIBRATED + cause,)}


def _from_pixel_spacing(header: Header) -> dict[str, Any]:
    mm_y, mm_x = _pair(header.get("PixelSpacing"))
    if (mm_x, mm_y) == (1, 1):
        return {"notes": (UNCALIBRATED + "its pixel spacing is exactly 1 mm, which converters write for 'unknown'.",)}
    if MIN_MM <= mm_x <= MAX_MM and MIN_MM <= mm_y <= MAX_MM:
        return {"mm_per_pixel": (mm_x, mm_y), "calibrated_by": "pixel spacing"}
    height, width = _pair(header.get("PixelAspectRatio"))
    return {"stated_aspect": height / width} if width > 0 and 0.1 <= height / width <= 10 else {}


def _pair(value: Any) -> tuple[float, float]:
    try:
        first, second = value
        return float(first), float(second)
    except TypeError, ValueError:
        return 0, 0
