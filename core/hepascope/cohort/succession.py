"""What a new scan takes over from earlier ones: of its exam, or with its picture, as after a second export."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from hepascope.cohort.fingerprints import FINGERPRINT, same_picture
from hepascope.cohort.summaries import counted
from hepascope.project.project import Project
from hepascope.project.reasons import EXTRA_COPY, FILE_CHANGED


def take_over(project: Project, added: Collection[int], replaced: Collection[int]) -> list[str]:
    """Pass on what the user did to the `replaced` scans and to the exams, before any sheet applies. Gives notes."""
    new = set(added)
    forebears = _forebears(project, new, replaced) if replaced else {}
    if forebears:
        _pass_on_settings(project, forebears)
    visits = {i: (one.patient, one.exam_date) for i, one in project.scans.sources(chain(*forebears.items())).items()}
    _pass_on_labels(project, new, {heir: old for heir, old in forebears.items() if visits[heir] == visits[old]})
    excluded = set[int]()
    for copies in (*forebears.items(), *project.scans.copy_sets()):
        heirs, earlier = new.intersection(copies), [scan_id for scan_id in copies if scan_id not in new]
        if heirs and earlier:
            reasons = [r for r in project.scans.exclusions(earlier).values() if r not in (EXTRA_COPY, FILE_CHANGED)]
            if reasons and all(reasons):
                project.scans.set_excluded(heirs, reasons[0])
                excluded |= heirs
    return [f"Excluded {counted(len(excluded), 'new scan')}, whose picture you had excluded before."] * bool(excluded)


def _forebears(project: Project, new: set[int], replaced: Collection[int]) -> dict[int, int]:
    """For a new scan, the replaced one that had its file, frame, size and picture."""
    sources, patterns = project.scans.sources([*new, *replaced]), project.scans.fingerprints()
    places = {
        record.id: (sources[record.id].path, record.frame, record.info.rows, record.info.columns)
        for record in project.scans.some(sources.keys() & patterns.keys())
    }
    latest = {places[old]: old for old in sorted(replaced) if old in places}
    pairs = [(heir, latest[places[heir]]) for heir in new if places.get(heir) in latest]
    heirs, olds = (np.frombuffer(b"".join(patterns[pair[side]] for pair in pairs), FINGERPRINT) for side in (0, 1))
    return dict(compress(pairs, (olds["pixels"] == heirs["pixels"]) | same_picture(olds, heirs))) if pairs else {}


def _pass_on_settings(project: Project, forebears: Mapping[int, int]) -> None:
    """The ROI, the scale, and the patient unless the new file or sheet names another than before."""
    scans, ids, placements = project.scans, [*forebears, *forebears.values()], project.rois.placements()
    infos, sources, moved = {record.id: record.info for record in scans.some(ids)}, scans.sources(ids), {}
    project.rois.save({heir: own for heir, old in forebears.items() if (own := placements.get(old)) and own.users_own})
    for heir, old in forebears.items():
        if infos[old].calibrated_by == "hand" and not infos[heir].mm_per_pixel:
            scans.set_info([heir], infos[old])
        was, now = sources[old], sources[heir]
        as_before = now.imported_patient in ("", was.imported_patient, was.stated.patient_id)
        if as_before and was.patient not in ("", now.patient):
            moved[heir] = replace(was, stamp=now.stamp, stated=now.stated)
    scans.set_sources(moved)


def _pass_on_labels(project: Project, new: set[int], forebears: Mapping[int, int]) -> None:
    """A scan takes the values of a forebear of the same visit, and else the corrections of its exam's labels."""
    store = project.labels
    for label in store.all():
        corrections, givers = store.corrections(label.name), dict[int, int]()
        for mates in store.exam_mates(corrections).values() if label.level == "exam" else ():
            earlier = [scan_id for scan_id in mates if scan_id not in new]
            if corrections.keys() >= set(earlier) and len(set(store.values(label.name, earlier).values())) <= 1:
                givers |= dict.fromkeys(new.intersection(mates), earlier[0])
        if givers := givers | dict(forebears):
            values = store.values(label.name, givers.values())
            taken = {heir: old for heir, old in givers.items() if old in values or old in corrections}
            corrected = {heir: corrections[old] for heir, old in taken.items() if old in corrections}
            store.assign(label.name, {heir: values.get(old) for heir, old in taken.items()}, corrected, label.level)
