"""What a new scan takes over from an earlier one that shows the same picture, as after a second export."""

from collections.abc import Collection
from itertools import compress

import numpy as np

from hepascope.cohort.fingerprints import FINGERPRINT, same_picture
from hepascope.cohort.summaries import counted
from hepascope.project.project import Project
from hepascope.project.reasons import EXTRA_COPY, FILE_CHANGED


def take_over(project: Project, added: Collection[int], replaced: Collection[int]) -> list[str]:
    """An excluded picture stays excluded, and one whose file was `replaced` keeps the user's ROI. Gives notes."""
    new, excluded = set(added), set[int]()
    successions = _successions(project, new, replaced) if replaced else []
    for old, heir in successions:
        if (placement := project.rois.placement(old)) and placement.users_own:
            project.rois.save({heir: placement})
    for copies in (*successions, *project.scans.copy_sets()):
        heirs, earlier = new.intersection(copies), [scan_id for scan_id in copies if scan_id not in new]
        if heirs and earlier:
            reasons = [r for r in project.scans.exclusions(earlier).values() if r not in (EXTRA_COPY, FILE_CHANGED)]
            if reasons and all(reasons):
                project.scans.set_excluded(heirs, reasons[0])
                excluded |= heirs
    return [f"Excluded {counted(len(excluded), 'new scan')}, whose picture you had excluded before."] * bool(excluded)


def _successions(project: Project, new: set[int], replaced: Collection[int]) -> list[tuple[int, int]]:
    """Each replaced scan with the new one that has its file, frame, size and picture."""
    sources, patterns = project.scans.sources([*new, *replaced]), project.scans.fingerprints()
    places = {
        record.id: (sources[record.id].path, record.frame, record.info.rows, record.info.columns)
        for record in project.scans.all()
        if record.id in sources and record.id in patterns
    }
    latest = {places[old]: old for old in sorted(replaced) if old in places}
    pairs = [(latest[places[heir]], heir) for heir in new if places.get(heir) in latest]
    olds, heirs = (np.frombuffer(b"".join(patterns[pair[side]] for pair in pairs), FINGERPRINT) for side in (0, 1))
    return list(compress(pairs, (olds["pixels"] == heirs["pixels"]) | same_picture(olds, heirs))) if pairs else []
