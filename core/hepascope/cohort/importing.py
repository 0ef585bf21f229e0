"""Importing scans and labels into a project: all of an import, or none of it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hepascope.cohort.duplicates import search_project
from hepascope.cohort.file_reading import Skipped
from hepascope.cohort.flags import Cohort
from hepascope.cohort.frames import pick_frames
from hepascope.cohort.items import Item, new_frames
from hepascope.cohort.label_changes import Change, apply_labels
from hepascope.cohort.label_sheet import ColumnSummary, find_keys, open_label_sheet
from hepascope.cohort.patients import check_source
from hepascope.cohort.placement import keep_look_ahead
from hepascope.cohort.planning import ImportPlan, Remark, plan_import
from hepascope.cohort.questions import Answers, Question
from hepascope.cohort.reading import check_folder, forget_readings, read_folder
from hepascope.cohort.succession import take_over
from hepascope.formats.profiles import ScannerProfile
from hepascope.formats.scan import ScanInfo
from hepascope.formats.sheets import Sheet
from hepascope.jobs.progress import Progress
from hepascope.project.backups import back_up
from hepascope.project.project import Project
from hepascope.project.reasons import FILE_CHANGED
from hepascope.project.scans import NewScan


@dataclass(frozen=True)
class ImportResult:
    imported: int  # scans added by this import
    patients: int  # in the whole project
    skipped: list[Skipped]
    duplicates: list[list[str]]  # the files of each image that the project has more than once
    already_there: int
    patients_from: str
    without_patient: list[str]
    columns: list[ColumnSummary]
    questions: list[Question]
    unmatched_rows: list[Remark]
    unmatched_files: list[Remark]
    changes: list[Change]
    flagged: list[Remark]  # exams far from their biopsy or with unreliable readings, by their first file
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "skipped": [asdict(skip) for skip in self.skipped],
            "columns": [
                {
                    "column": column.name,
                    "meaning": column.meaning,
                    "why": column.why,
                    "label": column.label and column.label.model_dump(exclude={"column", "meaning", "positive_chosen"}),
                }
                for column in self.columns
            ],
            "questions": [{"question": question.text, "option": question.option} for question in self.questions],
            "unmatched_rows": [
                {"row": row.what, "names": row.names, "reason": row.reason} for row in self.unmatched_rows
            ],
            "unmatched_files": [{"file": file.what, "reason": file.reason} for file in self.unmatched_files],
            "flagged": [{"file": one.what, "patient": one.names, "reason": one.reason} for one in self.flagged],
            "changes": [asdict(change) for change in self.changes],
        }


def import_folder(
    project: Project,
    folder: Path | str,
    labels: Path | str | Sheet | None = None,
    patients_from: str | None = None,
    profile: ScannerProfile | None = None,
    progress: Progress | None = None,
    *,
    answers: Answers | None = None,
    frames: str | None = None,
    dry_run: bool = False,
) -> ImportResult:
    """Add a folder's scans, with the labels in a sheet. A bad file is listed with its reason, and the rest go in.

    `patients_from` is `sheet`, `dicom`, `folder`, `file` or a pattern such as `{patient}_*`. `frames` says which
    frames of a loop to take (see `pick_frames`), by default the first. `dry_run` only says what would happen.
    """
    answers = answers or Answers()
    sheet = check_import(folder, labels, patients_from, answers, frames)
    reading = read_folder(project, folder, profile, frames, progress)
    plan = plan_import(project, reading, sheet, patients_from, answers)
    return carry_out(project, plan, progress, dry_run=dry_run)


def check_import(
    folder: Path | str,
    labels: Path | str | Sheet | None,
    patients_from: str | None,
    answers: Answers,
    frames: str | None,
) -> Sheet | None:
    """Refuse what is wrong whatever the scans hold, before the long read. Returns the sheet."""
    check_folder(Path(folder).expanduser())
    check_source(patients_from)
    pick_frames(frames or "first", 1)
    if not labels:
        return None
    sheet = labels if isinstance(labels, Sheet) else open_label_sheet(labels, answers.worksheet)
    find_keys(sheet, answers)
    return sheet


def import_labels(
    project: Project,
    labels: Path | str | None,
    patients_from: str | None = None,
    progress: Progress | None = None,
    *,
    answers: Answers | None = None,
    dry_run: bool = False,
) -> ImportResult:
    """Apply a sheet, or a new version of one, to the scans that the project has. No source file is read."""
    answers = answers or Answers()
    sheet = open_label_sheet(labels, answers.worksheet) if labels else None
    return carry_out(project, plan_import(project, None, sheet, patients_from, answers), progress, dry_run=dry_run)


def carry_out(
    project: Project, plan: ImportPlan, progress: Progress | None = None, *, dry_run: bool = False
) -> ImportResult:
    """Do what a plan says, in one transaction. Changes to existing values are preceded by a backup."""
    progress = progress or Progress()
    profile = plan.reading.profile if plan.reading else None
    new = [(position, scan) for position, item in enumerate(plan.items) for scan in _new_scans(item, profile)]
    search = search_project(project, [scan for _, scan in new], progress) if new else None
    progress.check()
    notes = list(plan.notes)
    if not dry_run:
        progress.begin("Saving")
        if any(change.old for change in plan.changes):
            back_up(project.db, "before a sheet changed labels")
        with project.db.transaction("scans", "labels"):
            scan_ids = [[record.id for record in item.records] for item in plan.items]
            added = project.scans.add_many([scan for _, scan in new])
            for (position, _), scan_id in zip(new, added, strict=True):
                scan_ids[position].append(scan_id)
            _update_known(project, plan, profile)
            if search:
                search.save(project, added)
                notes += take_over(project, added, plan.superseded)
            apply_labels(project.labels, plan.updates, scan_ids)
            reads = (item.reading for item in plan.items if item.reading and new_frames(item))
            ahead = {(read.content_hash, f.index): f.look_ahead for read in reads for f in read.frames if f.look_ahead}
            keep_look_ahead(project, ahead)
        if plan.reading:
            forget_readings(project)

    if search:
        duplicates = [[search.files[position] for position in one] for one in (*search.copies, *search.blanks)]
    else:
        sets = project.scans.copy_sets()
        known = project.scans.sources(scan_id for ids in sets for scan_id in ids)
        duplicates = [[known[scan_id].file for scan_id in ids if scan_id in known] for ids in sets]
    return ImportResult(
        imported=len(new),
        patients=plan.patients if dry_run else project.scans.patient_count(),
        skipped=plan.skipped,
        duplicates=[names if len(set(names)) == 1 else list(dict.fromkeys(names)) for names in duplicates],
        already_there=sum(len(item.records) for item in plan.items),
        patients_from=plan.patients_from,
        without_patient=plan.without_patient,
        columns=plan.sheet.columns if plan.sheet else [],
        questions=plan.sheet.questions if plan.sheet else [],
        unmatched_rows=plan.unmatched_rows,
        unmatched_files=plan.unmatched_files,
        changes=plan.changes,
        flagged=[] if dry_run or not plan.sheet else _flagged(project),
        notes=notes + ([] if dry_run else _joined_note(project)),
    )


def _new_scans(item: Item, profile: str | None) -> list[NewScan]:
    if (read := item.reading) is None:
        return []
    wanted = set(new_frames(item))
    return [
        NewScan(item.source, read.content_hash, read.info_json, frame.index, profile, frame.fingerprint)
        for frame in read.frames
        if frame.index in wanted
    ]


def _update_known(project: Project, plan: ImportPlan, profile: str | None) -> None:
    before = project.scans.sources(record.id for item in plan.items for record in item.records)
    pairs = [(item, record) for item in plan.items for record in item.records]
    project.scans.set_sources({record.id: item.source for item, record in pairs if before[record.id] != item.source})
    in_use = [scan_id for scan_id, reason in project.scans.exclusions(plan.superseded).items() if not reason]
    project.scans.set_excluded(in_use, FILE_CHANGED)
    for item, record in pairs:
        if record.excluded == FILE_CHANGED and plan.reading:  # the file holds that scan again
            project.scans.set_excluded([record.id], None)
        if item.reading and profile and profile != record.profile and record.info.calibrated_by != "hand":
            info = ScanInfo.model_validate_json(item.reading.info_json)
            project.scans.set_info([record.id], info)
            project.scans.set_profile([record.id], profile)
            if (info.rows, info.columns) != (record.info.rows, record.info.columns):
                project.rois.save({record.id: None})


def _flagged(project: Project) -> list[Remark]:
    cohort = Cohort.of(project)
    return [
        Remark(cohort.file(first), cohort.patient(first), flag.sentence)
        for first, *_ in cohort.exams.values()
        for flag in cohort.flags.get(first.id, ())
        if flag.kind in ("biopsy", "readings")
    ]


def _joined_note(project: Project) -> list[str]:
    groups = project.scans.joined_patients()
    if not groups:
        return []
    return [
        f"{sum(map(len, groups)):,} patients share an image or an id with another. They form "
        f"{len(groups):,} group{'s' * (len(groups) > 1)}, and each group stays on one side of every split."
    ]
