"""Placement where the picture itself settles it. An import does this for every scan, so only patches load SciPy."""

from collections.abc import Sequence

from hepascope.roi.placement import Flag, Placement, TargetBox
from hepascope.roi.quality import Doubts, check_all_bmode, judged
from hepascope.roi.screen import PATCH_SIDE, Screen
from hepascope.roi.shapes import Roi
from hepascope.roi.target_box import find_target_box, texture_roi


def place_as_marked(screen: Screen) -> Placement | None:
    """Round a target box, or on a whole patch. None where the liver has to be found."""
    return place_all_as_marked([screen])[0]


def place_all_as_marked(screens: Sequence[Screen]) -> list[Placement | None]:
    """The same for several. One step for all of them keeps its code in the processor's cache."""
    Screen.survey(screens)
    placements: dict[Screen, Placement] = {
        screen: judged(None, "box", {Flag.ELASTOGRAM: 1}) for screen in screens if screen.is_painted_over
    }
    boxes = [(screen, _box(screen)) for screen in screens if screen not in placements]
    placed = [(screen, roi, box) for screen, box in boxes if (roi := _roi(screen, box))]
    for (screen, roi, box), doubts in zip(placed, check_all_bmode(placed), strict=True):
        placements[screen] = judged(roi, "box", doubts, box) if box else _on_patch(screen, roi, doubts)
    return [placements.get(screen) for screen in screens]


def _on_patch(screen: Screen, roi: Roi, doubts: Doubts) -> Placement:
    from hepascope.roi.extraction import patch_doubts

    doubts = doubts | patch_doubts(screen)
    return judged(None if Flag.COVERED in doubts else roi, "patch", doubts)


def _box(screen: Screen) -> TargetBox | None:
    return find_target_box(screen, screen.plain_pane) if max(screen.rows, screen.columns) > PATCH_SIDE else None


def _roi(screen: Screen, box: TargetBox | None) -> Roi | None:
    pane = screen.plain_pane
    if box and pane:
        return texture_roi(box).moved(-pane.x, -pane.y).fitted(pane.height, pane.width).moved(pane.x, pane.y)
    if box:
        return texture_roi(box).fitted(screen.rows, screen.columns)
    return Roi.whole(screen.rows, screen.columns) if screen.is_patch and not pane else None
