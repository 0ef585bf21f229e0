"""Corrections to a cohort. Most are prepared as an `Edit`, which can be made and taken back."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from hepascope.cohort.classes import category_key, spellings
from hepascope.cohort.duplicates import search_project
from hepascope.cohort.fingerprints import fingerprint
from hepascope.cohort.flags import Cohort
from hepascope.cohort.label_values import parse_value
from hepascope.cohort.patients import id_key, storable_id
from hepascope.cohort.sources import open_source
from hepascope.formats.sheets_values import Ambiguous, tidy
from hepascope.project.labels import LabelError, Value
from hepascope.project.project import Project
from hepascope.project.reasons import EXTRA_COPY
from hepascope.project.scans import NewScan

USUAL_REASONS = (
    "Poor image quality.",
    "Not the liver.",
    "Unreliable measurement.",
    "Too long from biopsy.",
    "No consent.",
    EXTRA_COPY,
)


@dataclass(frozen=True)
class Edit:
    name: str
    scan_ids: Sequence[int]
    do: Callable[[], object]
    undo: Callable[[], object]
    value: Value | None = None


def label_edit(project: Project, name: str, scan_ids: Iterable[int], text: str) -> Edit:
    """Set a label from typed text. One that describes exams changes for all of an exam's scans that had its value."""
    label, ids = project.labels.get(name), list(scan_ids)
    try:
        value = parse_value(label, tidy(text), None if "," in text else "point")
    except Ambiguous:
        raise LabelError(f"“{text}” can be read in two ways. Write it with a decimal point.") from None
    except LabelError as error:
        raise LabelError(f"{error} The label {label.name} is unchanged.") from None
    if value is not None and any(not source.patient for source in project.scans.sources(ids).values()):
        raise LabelError(
            "A scan takes labels only once its patient is known, or one person could end up on both sides of a "
            "split. Type its patient first."
        )
    if isinstance(value, str):
        value = spellings(project.labels.categories(label.name)).get(category_key(value), value)
    if label.level == "exam":
        chosen, exams = set(ids), project.labels.exam_mates(ids).values()
        now = project.labels.values(label.name, (scan_id for mates in exams for scan_id in mates))
        ids = []
        for mates in exams:
            replaced = {now.get(scan_id) for scan_id in mates if scan_id in chosen}
            ids += [scan_id for scan_id in mates if now.get(scan_id) in replaced]
    before = dict.fromkeys(ids) | project.labels.values(label.name, ids)

    def save(values: Mapping[int, Value | None]) -> None:
        if label.name in (present.name for present in project.labels.all()):
            project.labels.set_values(label.name, "scan", values)

    return Edit(f"Change {label.name}", ids, lambda: save(dict.fromkeys(ids, value)), lambda: save(before), value)


def patient_edit(project: Project, scan_ids: Iterable[int], text: str) -> Edit:
    """Give scans to another patient, or to a new one. They keep their labels."""
    if not (typed := storable_id(text)):
        raise LabelError("A patient needs an id. To leave a scan out of the study, exclude it instead.")
    everyone = project.scans.sources()
    patient = next((one.patient for one in everyone.values() if id_key(one.patient) == id_key(typed)), typed)
    files = {(everyone[i].folder, everyone[i].file) for i in scan_ids if i in everyone}  # a loop's frames go together
    before = {i: (one.patient, one.exam_key) for i, one in everyone.items() if (one.folder, one.file) in files}
    after = {
        i: (patient, key if old else str(everyone[i].exam_date or everyone[i].stated.exam_key))
        for i, (old, key) in before.items()
    }

    def save(owners: Mapping[int, tuple[str, str]]) -> None:
        now = project.scans.sources(owners)
        project.scans.set_sources({i: replace(now[i], patient=owners[i][0], exam_key=owners[i][1]) for i in now})

    return Edit("Change the patient", list(before), lambda: save(after), lambda: save(before), patient)


def exclusion_edit(project: Project, scan_ids: Iterable[int], reason: str | None) -> Edit:
    """Leave scans out of runs and studies for a reason, which reports quote, or with None take them in again."""
    ids = list(scan_ids)
    before: dict[str | None, list[int]] = defaultdict(list)

    def do() -> None:
        before.clear()
        for scan_id, earlier in project.scans.exclusions(ids).items():
            before[earlier].append(scan_id)
        project.scans.set_excluded(ids, reason)

    def undo() -> None:
        with project.db.transaction():
            for earlier, some in before.items():
                project.scans.set_excluded(some, earlier)

    return Edit("Exclude scans" if reason else "Include scans", ids, do, undo)


def extra_copies(cohort: Cohort) -> list[int]:
    """All but one scan of each image that is in use more than once. One with labels is kept before one without."""
    extra = []
    for ids in cohort.copy_sets:
        in_use = [scan_id for scan_id in ids if not cohort.by_id[scan_id].excluded]
        in_use.sort(key=lambda scan_id: -sum(scan_id in values for values in cohort.values.values()))
        extra += in_use[1:]
    return extra


def set_frame(project: Project, scan_id: int, frame: int) -> None:
    """Make a scan another frame of its loop. Its labels stay; its ROI is the caller's to keep or drop."""
    pattern = fingerprint(open_source(project, project.scans.get(scan_id)).frame(frame))
    project.scans.set_frame(scan_id, frame, pattern)
    search_project(project, [], changed=[scan_id]).save(project, [])


def add_frames(project: Project, scan_id: int, frames: Iterable[int], ids: Sequence[int] = ()) -> list[int]:
    """Add frames of a scan's loop as scans of the same exam, with the same labels. Returns the new scans' ids.

    `ids` are those that the same frames had before they were taken back.
    """
    record = project.scans.get(scan_id)
    scan, sources = open_source(project, record), project.scans.sources()
    source, info = sources[scan_id], record.info.model_dump_json()
    present = {r.frame for r in project.scans.with_content(record.content_hash) if sources[r.id].path == source.path}
    new = [
        NewScan(source, record.content_hash, info, frame, record.profile, fingerprint(scan.frame(frame)))
        for frame in sorted(set(frames) - present)
    ]
    with project.db.transaction("scans", "labels"):
        added = project.scans.add_many(new, ids)
        project.scans.set_excluded(added, record.excluded)
        for label in project.labels.all():
            value = project.labels.values(label.name, [scan_id]).get(scan_id)
            corrections = project.labels.corrections(label.name)
            corrected = dict.fromkeys(added, corrections[scan_id]) if scan_id in corrections else {}
            project.labels.assign(label.name, dict.fromkeys(added, value), corrected, label.level)
    search_project(project, [], changed=added).save(project, [])
    return added
