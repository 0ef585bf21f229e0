"""Copying an ROI from one scan to others."""

from collections.abc import Sequence

from hepascope.cohort.sources import locate
from hepascope.project.project import Project
from hepascope.project.scans import ScanRecord
from hepascope.roi.extraction import is_blank
from hepascope.roi.screen import Screen
from hepascope.roi.shapes import Roi
from hepascope.roi.sizing import carried_over


def copies_of(project: Project, roi: Roi, source: ScanRecord, targets: Sequence[ScanRecord]) -> dict[int, Roi]:
    """The ROI for each target that can take it, by scan id; `project.rois.draw` saves them.

    Left out are excluded scans, those of the other kind, and those where it would lie on a colour map or on nothing.
    """
    targets = [r for r in targets if r.id != source.id and r.info.kind == source.info.kind and not r.excluded]
    copies = {}
    for record, locator in zip(targets, locate(project, targets), strict=True):
        copy = carried_over(roi, source.info, record.info)
        frame = locator.open().frame(record.frame)
        if not is_blank(frame, copy) and (record.info.kind == "rf" or not Screen(frame).paints_over(copy)):
            copies[record.id] = copy
    return copies
