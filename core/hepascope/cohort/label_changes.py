"""What a sheet's labels would do to a project's: a new label, new values, or changes to old ones."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from hepascope.cohort.label_sheet import LabelColumn, LabelSheet
from hepascope.cohort.label_values import parse_value
from hepascope.cohort.questions import Answers
from hepascope.formats.sheets_values import column_key
from hepascope.project.labels import Label, LabelError, LabelStore, Value
from hepascope.project.scans import Source

GENERIC = ("number", "category")


@dataclass(frozen=True, slots=True)
class Change:
    """One value of a scan that is already in the project, as text. `label` may also be `patient`."""

    file: str
    label: str
    old: str
    new: str
    was_corrected: bool = False

    @property
    def sentence(self) -> str:
        by_hand = " (it had been corrected by hand)" * self.was_corrected
        return f"{self.file}: {self.label} from {self.old or 'empty'} to {self.new or 'empty'}{by_hand}"


@dataclass(frozen=True, slots=True)
class Target:
    """A file with the rows that describe it, and the scans that the project already has of it."""

    source: Source
    rows: Sequence[int]
    scan_ids: Sequence[int]


@dataclass
class LabelUpdate:
    """Values are by the target's position until new scans have ids; `kept` is by scan id."""

    label: Label
    replaces: list[str] = field(default_factory=list)  # labels that were an earlier reading of the same column
    values: dict[int, Value | None] = field(default_factory=dict)
    answered: set[int] = field(default_factory=set)
    recoded_from: Label | None = None  # the project's definition, if its classes differ
    kept: set[int] = field(default_factory=set)  # scans whose value stays
    changes: list[Change] = field(default_factory=list)
    conflicts: list[int] = field(default_factory=list)  # targets whose rows disagree


def row_values(column: LabelColumn, rows: Sequence[int]) -> set[Value]:
    return {value for row in rows if (value := column.values[row]) is not None}


def plan_labels(store: LabelStore, sheet: LabelSheet, targets: Sequence[Target], answers: Answers) -> list[LabelUpdate]:
    existing = {label.name: label for label in store.all()}
    covered = {scan_id for target in targets if target.rows for scan_id in target.scan_ids}
    updates = []
    for column in sheet.labels:
        label = column.label
        update = LabelUpdate(label)
        for old in existing.values():
            reread = column_key(old.column) == column_key(label.column) and old.meaning != label.meaning
            if (
                reread
                and (old.meaning in GENERIC or answers.meaning_of(label.column))
                and covered >= store.values(old.name).keys()
            ):
                update.replaces.append(old.name)
        name, number = label.name, 1
        while name in existing and name not in update.replaces and not _agree(existing[name], label):
            name, number = (
                f"{label.name}_{column_key(label.scale or label.method or label.unit) or 'b'}"
                + f"_{number}" * (number > 1),
                number + 1,
            )
        before = existing.get(name) if name not in update.replaces else None
        _gather(update, column, targets)
        on_exams = _is_by_exam(update, targets, by_file="file" in sheet.keys) and not (
            before and before.level == "scan"
        )
        facts = {"name": name, "level": "exam" if on_exams else "scan"}
        if before and label.kind == "number":
            facts |= {"unit": label.unit or before.unit, "conversion": label.conversion or before.conversion}
        update.label = label.model_copy(update=facts)
        _compare(update, store, before or next((existing[old] for old in update.replaces), None), targets)
        updates.append(update)
    return updates


def apply_labels(store: LabelStore, updates: Sequence[LabelUpdate], scan_ids: Sequence[Sequence[int]]) -> None:
    """`scan_ids` has each target's scans, new ones included."""
    for name in {name for update in updates for name in update.replaces}:
        store.remove(name)
    for update in updates:
        label = update.label
        store.define(label)
        if old := update.recoded_from:
            corrections = _recoded(store.corrections(label.name), old, label)
            held = dict.fromkeys(corrections) | _recoded(store.values(label.name), old, label)
            store.assign(label.name, held, corrections, label.level)
        corrections = store.corrections(label.name)
        values: dict[int, Value | None] = {}
        answered: dict[int, Value | None] = {}
        for position, value in update.values.items():
            for scan_id in scan_ids[position]:
                if scan_id not in update.kept and (scan_id, value) not in corrections.items():
                    values[scan_id] = value
                    if position in update.answered:
                        answered[scan_id] = None  # the same sheet without the answer leaves it be
        store.assign(label.name, values, answered, label.level)


def _agree(old: Label, new: Label) -> bool:
    """Whether both mean the same, so that their values can stand in one column."""
    if old.meaning == new.meaning and new.meaning in GENERIC:
        return old.unit == new.unit or not (old.unit and new.unit)
    same_method = old.method == new.method or not old.method
    return same_method and (old.kind, old.unit, old.scale, old.classes) == (new.kind, new.unit, new.scale, new.classes)


def _gather(update: LabelUpdate, column: LabelColumn, targets: Sequence[Target]) -> None:
    for position, target in enumerate(targets):
        rows = target.rows
        if not rows or not column.undecided.isdisjoint(rows):
            continue
        values = row_values(column, rows)
        if len(values) > 1:
            update.conflicts.append(position)
        update.values[position] = values.pop() if len(values) == 1 else None
        if not column.answered.isdisjoint(rows):
            update.answered.add(position)


def _is_by_exam(update: LabelUpdate, targets: Sequence[Target], by_file: bool) -> bool:
    exams = defaultdict(list)
    for position, value in update.values.items():
        if value is not None:
            exams[targets[position].source.patient, targets[position].source.exam_key].append(value)
    if any(len(set(values)) > 1 for values in exams.values()):
        return False
    return not by_file or update.label.kind == "stage" or any(len(values) > 1 for values in exams.values())


def _recoded(values: Mapping[int, Value | None], old: Label, new: Label) -> dict[int, Value | None]:
    """The same classes under another definition, and None for one that it lacks."""
    meanings: dict[Value | None, Value | None] = {}
    for value in set(values.values()):
        with suppress(LabelError):
            meanings[value] = None if value is None else parse_value(new, old.text(value))
    return {scan_id: meanings.get(value) for scan_id, value in values.items()}


def _compare(update: LabelUpdate, store: LabelStore, old: Label | None, targets: Sequence[Target]) -> None:
    label = update.label
    now: Mapping[int, Value | None] = store.values(old.name) if old else {}
    texts = {scan_id: old.text(value) for scan_id, value in now.items() if old and value is not None}
    corrections = store.corrections(old.name) if old else {}
    if update.replaces:
        now, corrections = {}, {}
    elif old and (old.kind, old.classes) != (label.kind, label.classes):  # as when a third class joins two
        update.recoded_from = old
        now, corrections = _recoded(now, old, label), _recoded(corrections, old, label)
    for position, value in update.values.items():
        target = targets[position]
        for scan_id in target.scan_ids:
            if value == now.get(scan_id) or (scan_id in corrections and corrections[scan_id] == value):
                update.kept.add(scan_id)
            elif scan_id == target.scan_ids[0]:
                new = "" if value is None else label.text(value)
                update.changes.append(
                    Change(target.source.file, label.name, texts.get(scan_id, ""), new, scan_id in corrections)
                )
