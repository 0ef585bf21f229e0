"""A cohort by exam, by label and by duplicate, as rows of text."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hepascope.cohort.flags import Cohort, days_to_biopsy
from hepascope.project.labels import Label


@dataclass(frozen=True)
class Summary:
    header: list[str]
    rows: list[list[str]]
    numbers: tuple[int, ...] = ()  # the columns that hold numbers
    scan_ids: Sequence[list[int]] = ()  # those behind each row


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def headline(cohort: Cohort) -> str:
    known = [record for record in cohort.records if record.patient_known]
    parts = [
        counted(len({record.patient_id for record in known}), "patient"),
        counted(len({record.exam_id for record in known}), "exam"),
        counted(len(cohort.records), "scan"),
    ]
    if excluded := sum(bool(record.excluded) for record in cohort.records):
        parts.append(f"{excluded:,} excluded")
    return " · ".join(parts)


def by_exam(cohort: Cohort) -> Summary:
    """Each exam with the median and IQR/median of its readings, flagged ones first."""
    header = ["Patient", "Exam", "Date", "Scans", "Days to biopsy"]
    for name in cohort.qualities:
        header += [f"Median {name}", "IQR/median"]
    found = []
    for exam_id, records in cohort.exams.items():
        first = records[0]
        if not first.patient_known:
            continue
        source = cohort.sources.get(first.id)
        day = source.exam_date.isoformat() if source and source.exam_date else ""
        gap = f"{days_to_biopsy(source):,}" if source and day and source.biopsy_date else ""
        row = [cohort.patient(first), first.exam_code, day, f"{len(records):,}", gap]
        for qualities in cohort.qualities.values():
            quality = qualities.get(exam_id)
            row.append(f"{quality.median:.2f} {quality.unit}" if quality and quality.median else "")
            row.append(f"{quality.ratio:.1%}" if quality and quality.ratio is not None else "")
        flags = [flag.sentence for flag in cohort.flags.get(first.id, ()) if flag.kind in ("biopsy", "readings")]
        found.append(([*row, " ".join(flags)], [record.id for record in records]))
    found.sort(key=lambda pair: not pair[0][-1])
    numbers = tuple(range(3, len(header)))
    return Summary([*header, "Flags"], [row for row, _ in found], numbers, [ids for _, ids in found])


def by_label(cohort: Cohort) -> Summary:
    rows = []
    for label in cohort.labels:
        values = cohort.values[label.name]
        patients = {cohort.by_id[scan_id].patient_id for scan_id in values if scan_id in cohort.by_id}
        counts = [f"{len(patients):,}", f"{len(values):,}"]
        rows.append([label.name, meaning_of(label), f"Each {label.level}", *counts, _spread(cohort, label)])
    return Summary(["Label", "Meaning", "One value for", "Patients", "Scans", "Values, by scan"], rows, (3, 4))


def by_copy(cohort: Cohort) -> Summary:
    """Each image that is there more than once, those under several patients first."""
    found = []
    for ids in cohort.copy_sets:
        records = [cohort.by_id[scan_id] for scan_id in ids]
        patients = list(dict.fromkeys(cohort.patient(record) for record in records if record.patient_known))
        kind = "Identical files" if len({record.content_hash for record in records}) == 1 else "Same picture"
        in_use = sum(not record.excluded for record in records)
        files = ", ".join(cohort.file(record) for record in records[:8]) + ", …" * (len(records) > 8)
        found.append((-len(patients), [", ".join(patients[:8]), kind, f"{in_use} of {len(ids)}", files], ids))
    found.sort(key=lambda entry: entry[0])
    return Summary(["Patients", "Likeness", "In use", "Files"], [e[1] for e in found], (), [e[2] for e in found])


def meaning_of(label: Label) -> str:
    if label.kind == "stage":
        return f"{label.scale} stage"
    if label.kind == "number":
        what = f"{label.method[:1].upper()}{label.method[1:]}" or "Number"
        return what + f", {label.unit}" * bool(label.unit) + f"; {label.conversion}" * bool(label.conversion)
    return f"Two classes; {label.classes[1]} counts as positive" if label.kind == "binary" else "Category"


def _spread(cohort: Cohort, label: Label) -> str:
    values = list(cohort.values[label.name].values())
    if not values:
        return ""
    if label.kind == "number":
        numbers = [float(value) for value in values]
        return f"From {min(numbers):.4g} to {max(numbers):.4g}, median {statistics.median(numbers):.4g}"
    return " · ".join(f"{label.text(value)}: {count:,}" for value, count in sorted(Counter(values).items())[:40])
