"""Labels: what each one means, and its values by exam or scan."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict

from hepascope.errors import HepascopeError
from hepascope.formats.sheets_values import column_key
from hepascope.project.database import Database

type Value = float | str
type Level = Literal["exam", "scan"]

_AMONG = "IN (SELECT value FROM json_each(:ids))"


class LabelError(HepascopeError):
    """A label is unknown, or a value does not fit its meaning."""


class Label(BaseModel):
    """A number's value is a float, a stage's or class's its index in `classes`, and a category's its text."""

    model_config = ConfigDict(frozen=True)

    name: str
    kind: Literal["number", "stage", "binary", "category"]
    unit: str = ""  # "m/s", "kPa", "%"
    method: str = ""  # "shear wave", "FibroScan", "MR elastography", "biopsy"
    scale: str = ""  # "METAVIR", "Ishak", "NASH CRN"
    classes: tuple[str, ...] = ()  # lowest first: ("F0", ..., "F4"), or the negative class and then the positive
    level: Level = "scan"  # what one value describes, and so what a correction applies to
    column: str = ""  # the sheet's column, as typed
    meaning: str = ""  # how that column was read: a key of `cohort.meanings.MEANINGS`
    instead_of: str = ""  # if the user gave that meaning, the one that the column would have had
    positive_chosen: bool = False  # the user named the positive one of two classes
    conversion: str = ""  # the formula, where the sheet had another unit

    def text(self, value: Value) -> str:
        """A value as people write it."""
        if isinstance(value, str):
            return value
        return self.classes[int(value)] if self.classes else f"{value:.12g}"


class LabelStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[Label]:
        return [
            Label.model_validate_json(row[0]) for row in self._db.rows("SELECT definition FROM labels ORDER BY rowid")
        ]

    def get(self, name: str) -> Label:
        """The label of that name, or from the column of that name, in any letter case or spacing."""
        labels, key = self.all(), column_key(name)
        for field in ("name", "column"):
            for label in labels:
                if name == label.name or (key and column_key(getattr(label, field)) == key):
                    return label
        remedy = f"Choose one of: {', '.join(x.name for x in labels)}." if labels else "Import a label sheet first."
        raise LabelError(f"This project has no label called “{name}”. {remedy}")

    def define(self, label: Label) -> None:
        with self._db.transaction("labels") as connection:
            connection.execute(
                "INSERT INTO labels VALUES (?, ?) ON CONFLICT DO UPDATE SET definition = excluded.definition",
                [label.name, label.model_dump_json()],
            )

    def remove(self, name: str) -> None:
        """Forget a label and all its values."""
        with self._db.transaction("labels") as connection:
            connection.execute("DELETE FROM labels WHERE name = ?", [name])

    def values(self, name: str, scan_ids: Iterable[int] | None = None) -> dict[int, Value]:
        """The label's value by scan id, for the scans that have one themselves or through their exam."""
        rows = self._db.rows(
            "SELECT scans.id, coalesce(own.value, exam.value) FROM scans "
            "LEFT JOIN scan_values own ON own.label = :name AND own.scan_id = scans.id "
            "LEFT JOIN exam_values exam ON exam.label = :name AND exam.exam_id = scans.exam_id "
            + ("" if scan_ids is None else f"WHERE scans.id {_AMONG}"),
            {"name": name, "ids": json.dumps(list(scan_ids or ()))},
        )
        return {scan_id: value for scan_id, value in rows if value is not None}

    def categories(self, name: str) -> list[str]:
        """The distinct values of a label, as text."""
        label = self.get(name)
        query = (
            "SELECT value FROM scan_values WHERE label = :name UNION SELECT value FROM exam_values WHERE label = :name"
        )
        return [label.text(row[0]) for row in self._db.rows(query, {"name": name})]

    def corrections(self, name: str) -> dict[int, Value | None]:
        """For each scan whose value came from no sheet, the sheet's value that it replaced."""
        return dict(map(tuple, self._db.rows("SELECT scan_id, replaced FROM corrections WHERE label = ?", [name])))

    def exam_mates(self, scan_ids: Iterable[int]) -> dict[int, list[int]]:
        """All the scans of these scans' exams, by exam id."""
        return self._scans_of(f"IN (SELECT exam_id FROM scans WHERE id {_AMONG})", scan_ids)

    def set_values(self, name: str, level: Level, values: Mapping[int, Value | None]) -> None:
        """Set values by exam id or by scan id, as corrections that the same sheet will not undo. None removes one."""
        with self._db.transaction("labels"):
            if level == "exam":
                values = {i: values[exam] for exam, ids in self._scans_of(_AMONG, values).items() for i in ids}
            before, replaced = self.values(name, values), self.corrections(name)
            from_sheet = {scan_id: replaced.get(scan_id, before.get(scan_id)) for scan_id in values}
            corrections = {i: value for i, value in from_sheet.items() if value != values[i]}
            self.assign(name, values, corrections, level if level == "exam" else self.get(name).level)

    def assign(
        self, name: str, values: Mapping[int, Value | None], corrections: Mapping[int, Value | None], level: Level
    ) -> None:
        """Give these scans these values and leave every other scan's as it is. `corrections` replace theirs.

        At the exam level, a value that all of an exam's scans share is the exam's, and so also a later scan's.
        """
        with self._db.transaction("labels") as connection:
            exams = self.exam_mates(values)
            mates = [scan_id for ids in exams.values() for scan_id in ids]
            after = self.values(name, [scan_id for scan_id in mates if scan_id not in values]) | dict(values)
            by_exam, by_scan = [], []
            for exam_id, ids in exams.items():
                if level == "exam" and len({after.get(scan_id) for scan_id in ids}) == 1:
                    by_exam.append((name, exam_id, after.get(ids[0])))
                else:
                    by_scan += [(name, scan_id, after.get(scan_id)) for scan_id in ids]
            for table, key, cleared, rows in (
                ("exam_values", "exam_id", list(exams), [row for row in by_exam if row[2] is not None]),
                ("scan_values", "scan_id", mates, [row for row in by_scan if row[2] is not None]),
                ("corrections", "scan_id", list(values), [(name, *item) for item in corrections.items()]),
            ):
                parameters = {"name": name, "ids": json.dumps(cleared)}
                connection.execute(f"DELETE FROM {table} WHERE label = :name AND {key} {_AMONG}", parameters)
                connection.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)

    def _scans_of(self, exams: str, ids: Iterable[int]) -> dict[int, list[int]]:
        scans = defaultdict(list)
        query = f"SELECT exam_id, id FROM scans WHERE exam_id {exams}"
        for exam_id, scan_id in self._db.rows(query, {"ids": json.dumps(list(ids))}):
            scans[exam_id].append(scan_id)
        return scans
