"""Which exam each file of an import belongs to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hepascope.cohort.items import Item
from hepascope.cohort.label_changes import row_values
from hepascope.cohort.label_sheet import LabelSheet, Row
from hepascope.cohort.matching import day_of
from hepascope.cohort.patients import Entry, folder_at, id_key
from hepascope.project.scans import UNKNOWN_PATIENT, Source

_STAGE_MARK = " | stage "


def with_exam(source: Source, entry: Entry, row: Row, visit: str) -> Source:
    """An exam is a patient's visit, or day, or DICOM study, or a folder within the patient's folder."""
    if source.patient == UNKNOWN_PATIENT:
        return replace(source, exam_key=entry.file, exam_date=day_of(entry))
    day, biopsy = row.scan_date or day_of(entry), source.biopsy_date
    if is_dated_otherwise(row, entry):
        day, biopsy = entry.stated.exam_date, biopsy or row.scan_date  # the row's date is then that of its label
    when = day.isoformat() if day and (row.scan_date or not row.scan_day) else row.scan_day
    key = f"{id_key(row.exam or visit)} {when}".strip() or entry.stated.exam_key
    if not key:
        folders = [id_key(folder_at(entry, level)) for level in range(entry.file.count("/"))]
        if id_key(source.patient) in folders[:-1]:
            key = folders[folders.index(id_key(source.patient)) + 1]
    return replace(source, exam_key=key, exam_date=day, biopsy_date=biopsy)


def is_dated_otherwise(row: Row, entry: Entry) -> bool:
    return bool(not row.file and entry.stated.exam_date and row.scan_date not in (None, entry.stated.exam_date))


def keep_imports_apart(undated: Sequence[Item], known: Mapping[int, Source]) -> None:
    """A new file that states no visit joins an earlier exam only if it lies beside that exam's files."""
    patients = {item.source.patient for item in undated}
    earlier = [source for source in known.values() if source.patient in patients and not source.exam_date]
    beside = {(source.patient, source.path.parent): _visit(source) for source in earlier}
    taken, mark = {(source.patient, _visit(source)) for source in earlier}, f" | after {max(known, default=0)}"
    for item in undated if earlier else ():
        source = item.source
        own = source.exam_key + mark * ((source.patient, source.exam_key) in taken)
        key = beside.get((source.patient, source.path.parent), own)
        item.source = replace(source, exam_key=key if key.partition(" | ")[0] == source.exam_key else own)


def keep_stages_apart(items: Sequence[Item], sheet: LabelSheet) -> None:
    """Scans of one patient with different stages cannot be of one visit, whatever else is known of them."""
    column = next((column for column in sheet.labels if column.label.kind == "stage"), None)
    if column is None:
        return
    exams = defaultdict(list)
    for item in items:
        if item.rows:
            exams[item.source.patient, _visit(item.source)].append(item)
    for (_, key), members in exams.items():
        stages = [sorted(row_values(column, item.rows)) for item in members]
        mixed = len({stage[0] for stage in stages if stage}) > 1
        for item, stage in zip(members, stages, strict=True):
            wanted = f"{key}{_STAGE_MARK}{stage}" if mixed else key
            if wanted != item.source.exam_key:
                item.source = replace(item.source, exam_key=wanted)


def _visit(source: Source) -> str:
    return source.exam_key.partition(_STAGE_MARK)[0]
