"""What has happened to a study's cases in the project since they were chosen."""

from hepascope.figures.words import listed
from hepascope.project.labels import Label, Value
from hepascope.readers.choosing import exams_of
from hepascope.readers.study import Study

MOST_NAMED = 8


def changes_to(study: Study) -> str:
    """In sentences, or nothing."""
    project, definition = study.project, study.definition
    mates = project.labels.exam_mates(scan for case in definition.cases for scan in case.scans)
    records = project.scans.some(scan for scans in mates.values() for scan in scans)
    in_use = {record.id: record for record in records if not record.excluded}
    now = next((label for label in project.labels.all() if label.name == definition.label.name), None)
    then, values = definition.label, dict[int, float]()
    if now:
        found = project.labels.values(now.name, in_use).items()
        values = {scan: value for scan, stored in found if (value := _as_then(stored, now, then)) is not None}
    labelled = [in_use[scan] for scan in values if in_use[scan].info.kind == study.design.kind]
    truths = {scan.id: exam.value for exam in exams_of(labelled, values, then) for scan in exam.scans}
    gone = [case for case in definition.cases if not in_use.keys() >= set(case.scans)]
    corrected = [case for case in definition.cases if case not in gone and truths.get(case.scans[0]) != case.value]
    sentences, truth = [], f"The exam's {'median ' * (then.kind == 'number')}{then.name} changed"
    for cases, what in ((gone, "A scan was replaced, excluded or removed"), (corrected, truth)):
        if patients := sorted(case.patient for case in cases):
            more = [f"{len(patients) - MOST_NAMED:,} more"] * (len(patients) > MOST_NAMED)
            sentences.append(f"{what} for {listed(patients[:MOST_NAMED] + more)} after the cases were chosen.")
    return " ".join(sentences)


def caution_about(study: Study) -> str:
    changes = changes_to(study)
    return changes and f"{changes} The study is frozen, and keeps them as they were."


def _as_then(value: Value, now: Label, then: Label) -> float | None:
    """Two classes may have swapped places, or been joined by a third."""
    if now.kind == then.kind == "number":
        return float(value)
    return then.classes.index(text) if (text := now.text(value)) in then.classes else None
