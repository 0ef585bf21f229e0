"""The quick half of an import: working out all that it would do, without doing it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from hepascope.cohort.exams import is_dated_otherwise, keep_imports_apart, keep_stages_apart, with_exam
from hepascope.cohort.file_reading import Skipped
from hepascope.cohort.items import Item, known_items, new_frames, read_items
from hepascope.cohort.label_changes import Change, LabelUpdate, Target, plan_labels
from hepascope.cohort.label_sheet import LabelSheet, Row, understand
from hepascope.cohort.owners import Owners, find_owners
from hepascope.cohort.patients import id_key
from hepascope.cohort.questions import Answers, ImportRefused
from hepascope.cohort.reading import FolderReading
from hepascope.cohort.summaries import counted
from hepascope.formats.profiles import ScannerProfile
from hepascope.formats.scan import ScanInfo
from hepascope.formats.sheets import Sheet
from hepascope.project.project import Project
from hepascope.project.scans import UNKNOWN_PATIENT, Source


@dataclass(frozen=True)
class Remark:
    """A row (`Row 7`, with what it names) or a file that found no partner, or needs a second look."""

    what: str
    names: str
    reason: str


@dataclass
class ImportPlan:
    items: list[Item]
    reading: FolderReading | None
    sheet: LabelSheet | None
    patients_from: str  # in words
    superseded: list[int] = field(default_factory=list)  # scans whose file now holds something else
    updates: list[LabelUpdate] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    unmatched_rows: list[Remark] = field(default_factory=list)
    unmatched_files: list[Remark] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def new_scans(self) -> int:
        return sum(len(new_frames(item)) for item in self.items)

    @property
    def patients(self) -> int:
        return len({item.source.patient for item in self.items} - {UNKNOWN_PATIENT})

    @property
    def without_patient(self) -> list[str]:
        return [item.entry.file for item in self.items if item.source.patient == UNKNOWN_PATIENT]


def understand_sheet(project: Project, sheet: Sheet, answers: Answers, *, remember: bool) -> LabelSheet:
    existing = {label: project.labels.categories(label.name) for label in project.labels.all()}
    return understand(sheet, answers, existing, remember)


def plan_import(
    project: Project,
    reading: FolderReading | None,
    sheet: Sheet | None = None,
    patients_from: str | None = None,
    answers: Answers | None = None,
) -> ImportPlan:
    """Without `reading`, the sheet and `patients_from` apply to the scans that the project has."""
    answers = answers or Answers()
    sources = project.scans.sources()
    records = {record.id: record for record in project.scans.all() if record.id in sources}
    plan = ImportPlan([], reading, None, "")
    if reading:
        plan.items, plan.superseded = read_items(reading, records, sources)
        if in_use := sum(not records[scan_id].excluded for scan_id in plan.superseded):
            plan.notes.append(f"A replaced file comes in anew, which excludes {counted(in_use, 'earlier scan')}.")
        plan.skipped = [skip for skip in reading.skipped if not (sheet and skip.file.rpartition("/")[2] == sheet.name)]
    else:
        plan.items = known_items(records, sources)
    if not plan.items:
        raise ImportRefused(_why_nothing(reading))
    _refuse_one_probe_for_all(plan)
    plan.notes += _reading_notes(plan)
    if sheet:
        remember = any(item.records for item in plan.items)
        plan.sheet = understand_sheet(project, sheet, answers, remember=remember)
        about_ids = [question for question in plan.sheet.questions if "patient" in question.choices]
        if about_ids and patients_from == "sheet":
            plan.sheet = understand_sheet(project, sheet, answers.answering(about_ids[0], "patient"), remember=remember)
        plan.notes += plan.sheet.notes

    ours = {record.id for item in plan.items for record in item.records}
    others = [source for scan_id, source in sources.items() if scan_id not in ours]
    owners = find_owners([item.entry for item in plan.items], plan.sheet, patients_from, others)
    plan.patients_from = owners.source
    _place_items(plan, owners, sources, insist=patients_from is not None)
    if plan.sheet:
        keep_stages_apart(plan.items, plan.sheet)
        targets = [Target(item.source, item.rows, [record.id for record in item.records]) for item in plan.items]
        plan.updates = plan_labels(project.labels, plan.sheet, targets, answers)
        plan.changes += [change for update in plan.updates for change in update.changes]
        _list_unmatched(project, plan, plan.sheet, owners)
    plan.notes += _joining_notes(project, plan, sources)
    return plan


def _refuse_one_probe_for_all(plan: ImportPlan) -> None:
    if plan.reading and plan.reading.profile and ScannerProfile.model_validate_json(plan.reading.profile).probe:
        infos = map(ScanInfo.model_validate_json, {item.reading.info_json for item in plan.items if item.reading})
        if len(formats := sorted({info.format for info in infos if info.rf})) > 1:
            raise ImportRefused(
                f"These RF files come in {len(formats)} formats ({', '.join(formats)}), and the scanner profile would "
                "give them all one probe. Import each scanner's files on their own, or all of them without a profile."
            )


def _reading_notes(plan: ImportPlan) -> list[str]:
    read = [item.reading for item in plan.items if item.reading]
    notes = []
    if plan.reading and not plan.reading.frames and (loops := sum(one.is_loop for one in read)):
        notes.append(f"Of each file with several frames ({loops:,} in all), the first is taken.")
    if rateless := sum("sampling rate" in one.lacks for one in read):
        notes.append(f"RF without a sampling rate ({rateless:,} of the files) needs one before training.")
    return notes


def _why_nothing(reading: FolderReading | None) -> str:
    if reading is None:
        return "This project has no scans to label. Import a folder of scans first."
    if failed := [skip for skip in reading.skipped if skip.kind != "not a scan"] or reading.skipped:
        return f"No scan could be read among the files in {reading.folder.name}. {failed[0].file}: {failed[0].reason}"
    return f"There are no files in {reading.folder}. Choose the folder that holds the scans."


def _place_items(plan: ImportPlan, owners: Owners, known: Mapping[int, Source], insist: bool) -> None:
    """Give each item its patient, exam and rows. A patient corrected by hand stays unless the user insists."""
    spelling = {id_key(name): name for name in sorted(dict.fromkeys(name for name, _ in owners.owners), key=len)}
    spelling |= {id_key(source.patient): source.patient for source in known.values()}
    undated = []
    for position, (item, (name, visit)) in enumerate(zip(plan.items, owners.owners, strict=True)):
        given = patient = spelling[id_key(name)]
        old = item.source
        if item.elsewhere and item.reading and old.patient and given not in (old.patient, old.imported_patient, ""):
            item.records = []  # a copy under another id, and not the same file again
            old = Source(
                item.entry.folder, item.entry.file, given, stamp=item.reading.stamp, stated=item.reading.stated
            )
        if item.records and (given == old.patient or (given == old.imported_patient and not insist)):
            given, patient = old.imported_patient, old.patient
        item.rows = owners.matches.rows_of.get(position, ()) if patient else ()
        row = plan.sheet.rows[item.rows[0]] if plan.sheet and item.rows else Row(0)
        source = replace(old, patient=patient, imported_patient=given, biopsy_date=row.biopsy_date or old.biopsy_date)
        if not item.records or patient != old.patient or visit or row.exam or row.scan_day:
            source = with_exam(source, item.entry, row, visit)
        if item.records and patient != old.patient:
            plan.changes.append(Change(old.file, "patient", old.patient, patient, old.patient != old.imported_patient))
        item.source = source
        states_its_visit = visit or row.exam or row.scan_day or source.exam_date or item.entry.stated.exam_key
        if patient and not item.records and not states_its_visit:
            undated.append(item)
    keep_imports_apart(undated, {**known, **{record.id: item.source for item in plan.items for record in item.records}})


def _joining_notes(project: Project, plan: ImportPlan, known: Mapping[int, Source]) -> list[str]:
    exams = {(source.patient, source.exam_key) for source in known.values() if source.patient}
    new = (item.source for item in plan.items if not item.records and not item.rows)
    joining = sum((source.patient, source.exam_key) in exams for source in new)
    if joining and any(label.level == "exam" for label in project.labels.all()):
        return [f"An exam that the project already has gives its labels to {counted(joining, 'new file')}."]
    return []


def _list_unmatched(project: Project, plan: ImportPlan, sheet: LabelSheet, owners: Owners) -> None:
    matches = owners.matches
    for position, reason in sorted(matches.row_reasons.items()):
        row = sheet.rows[position]
        plan.unmatched_rows.append(Remark(f"Row {row.line}", row.file or row.patient, reason))
    if other_day := sum(is_dated_otherwise(sheet.rows[item.rows[0]], item.entry) for item in plan.items if item.rows):
        plan.notes.append(
            f"For {counted(other_day, 'file')}, the sheet's date is not the file's own. It is taken as the biopsy's."
        )
    undescribed = [record.id for item in plan.items if not item.rows for record in item.records]
    held = {update.label.name: project.labels.values(update.label.name, undescribed) for update in plan.updates}
    conflicts, keeping = defaultdict(list), 0
    for update in plan.updates:
        for position in update.conflicts:
            conflicts[position].append(update.label.name)
    for position, item in enumerate(plan.items):
        if position in conflicts:
            lines = ", ".join(str(sheet.rows[row].line) for row in item.rows[:5])
            reason = f"Rows {lines} disagree on {', '.join(conflicts[position])}, which stays empty."
        elif item.rows:
            continue
        elif position in matches.rows_of:
            reason = matches.file_reasons.get(position, "Its row names no patient, so it takes no labels.")
        else:
            reason = matches.file_reasons.get(position, "No row describes it.")
        if kept := [name for name, values in held.items() if any(record.id in values for record in item.records)]:
            reason, keeping = f"{reason} It keeps its earlier {', '.join(kept)}.", keeping + 1
        plan.unmatched_files.append(Remark(item.entry.file, item.source.patient, reason))
    if keeping:
        plan.notes.append(
            f"Earlier labels stay on {counted(keeping, 'file')} that this sheet does not describe. "
            "If they came from a mistaken row, empty them on the Cohort page."
        )
