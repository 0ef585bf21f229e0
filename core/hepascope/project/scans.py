"""Patients, their exams and their scans."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from pathlib import Path

from hepascope.formats.scan import Identity, Kind, ScanInfo
from hepascope.project.database import Database, Parameters, ProjectError
from hepascope.project.linking import linked_sets, patient_groups

MAX_SCANS = 250_000
UNKNOWN_PATIENT = ""


def patient_code(patient_id: int) -> str:
    return f"P{patient_id:04d}"


def exam_code(exam_id: int) -> str:
    return f"E{exam_id:04d}"


def scan_code(scan_id: int) -> str:
    return f"S{scan_id:05d}"


def check_scan_count(count: int) -> None:
    if count > MAX_SCANS:
        raise ProjectError(
            f"That would make over {MAX_SCANS:,} scans, which is the limit for one project. "
            "Import a smaller folder or fewer frames of each loop, or start another project."
        )


@dataclass(frozen=True, slots=True)
class ScanRecord:
    """One frame of one file. Nothing in it identifies a patient; `ScanStore.source` has that."""

    id: int
    exam_id: int
    patient_id: int
    group: int  # patients who share a copy of an image have the same group; splits go by it
    content_hash: str
    frame: int
    info: ScanInfo
    profile: str | None  # the scanner profile, as JSON
    excluded: str | None  # the reason
    patient_known: bool = True  # all other scans share one stand-in patient, and take no labels from a sheet

    @property
    def code(self) -> str:
        return scan_code(self.id)

    @property
    def exam_code(self) -> str:
        return exam_code(self.exam_id)

    @property
    def patient_code(self) -> str:
        return patient_code(self.patient_id)


@dataclass(frozen=True, slots=True)
class Source:
    """Where a scan came from and whose it is. For the project's owner only."""

    folder: str
    file: str
    patient: str
    exam_key: str = ""
    exam_date: date | None = None
    biopsy_date: date | None = None
    stamp: str = ""  # the file's size and time when it was read
    imported_patient: str = ""  # differs from `patient` after a correction by hand
    stated: Identity = field(default_factory=Identity)  # by the file itself

    @property
    def path(self) -> Path:
        return Path(self.folder, self.file)


@dataclass(frozen=True, slots=True)
class NewScan:
    source: Source
    content_hash: str
    info_json: str
    frame: int = 0
    profile: str | None = None
    fingerprint: bytes | None = None


_parse_info = lru_cache(maxsize=4096)(ScanInfo.model_validate_json)
_SAVE_SOURCE = "INSERT OR REPLACE INTO private VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_AMONG = "IN (SELECT value FROM json_each(?))"


class ScanStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    def count(self) -> int:
        return int(self._db.rows("SELECT count(*) FROM scans")[0][0])

    def patient_count(self) -> int:
        return int(self._db.rows("SELECT count(*) FROM patients WHERE known")[0][0])

    def all(self, kind: Kind | None = None) -> list[ScanRecord]:
        """Every scan, excluded ones too, by patient and exam."""
        return [record for record in self._select() if kind in (None, record.info.kind)]

    def get(self, scan_id: int) -> ScanRecord:
        if found := self._select("WHERE scans.id = ?", [scan_id]):
            return found[0]
        raise ProjectError(f"Scan {scan_code(scan_id)} is no longer in this project. Import it again to see it.")

    def some(self, scan_ids: Iterable[int]) -> list[ScanRecord]:
        """Those of them that are still there."""
        return self._select(f"WHERE scans.id {_AMONG}", [json.dumps(list(scan_ids))])

    def with_content(self, content_hash: str) -> list[ScanRecord]:
        """The scans made from one file, or from its exact copies."""
        return self._select("WHERE content_hash = ?", [content_hash])

    def sources(self, scan_ids: Iterable[int] | None = None) -> dict[int, Source]:
        """By scan id. Empty in a project that was packed without its private table."""
        where, parameters = ("", []) if scan_ids is None else (f"WHERE scan_id {_AMONG}", [json.dumps(list(scan_ids))])
        return {row[0]: _source(*row[1:]) for row in self._db.rows(f"SELECT * FROM private {where}", parameters)}

    def source(self, scan_id: int) -> Source | None:
        return self.sources([scan_id]).get(scan_id)

    def add(self, source: Source, content_hash: str, info: ScanInfo, frame: int = 0, profile: str | None = None) -> int:
        """Add a scan, and its patient and exam if they are new. Returns the scan's id."""
        return self.add_many([NewScan(source, content_hash, info.model_dump_json(), frame, profile)])[0]

    def add_many(self, scans: Sequence[NewScan], former_ids: Iterable[int] = ()) -> list[int]:
        """No id is ever given twice, so scans that were removed can come back under their `former_ids`."""
        ids, former = [], iter(former_ids)
        exams: dict[tuple[str, str], int] = {}
        with self._db.transaction("scans") as connection:
            check_scan_count(self.count() + len(scans))
            for scan in scans:
                if (exam := (scan.source.patient, scan.source.exam_key)) not in exams:
                    exams[exam] = _exam_for(connection, scan.source)
                scan_id = connection.execute(
                    "INSERT INTO scans (id, exam_id, content_hash, frame, info, profile) VALUES (?, ?, ?, ?, ?, ?)",
                    [next(former, None), exams[exam], scan.content_hash, scan.frame, scan.info_json, scan.profile],
                ).lastrowid
                assert scan_id
                connection.execute(_SAVE_SOURCE, _source_row(scan_id, scan.source))
                if scan.fingerprint:
                    connection.execute("INSERT INTO fingerprints VALUES (?, ?)", [scan_id, scan.fingerprint])
                ids.append(scan_id)
        return ids

    def set_sources(self, sources: Mapping[int, Source]) -> None:
        """Record where scans now are and whose they are. One that changes exams takes its labels along."""
        with self._db.transaction("scans") as connection:
            before = self.sources(sources)
            moved = False
            for scan_id, source in sources.items():
                old = before.get(scan_id)
                if not old or (old.patient, old.exam_key) != (source.patient, source.exam_key):
                    moved = True
                    connection.execute(
                        "INSERT OR IGNORE INTO scan_values SELECT label, id, value "
                        "FROM scans JOIN exam_values USING (exam_id) WHERE id = ?",
                        [scan_id],
                    )
                    exam_id = _exam_for(connection, source)
                    connection.execute("UPDATE scans SET exam_id = ? WHERE id = ?", [exam_id, scan_id])
                connection.execute(_SAVE_SOURCE, _source_row(scan_id, source))
            if moved:
                self._regroup()

    def remove(self, scan_ids: Iterable[int]) -> None:
        """Forget scans, with their labels and ROIs. Their files and earlier runs stay as they are."""
        with self._db.transaction("scans", "labels", "rois") as connection:
            connection.execute(f"DELETE FROM scans WHERE id {_AMONG}", [json.dumps(list(scan_ids))])
            self._regroup()

    def set_info(self, scan_ids: Iterable[int], info: ScanInfo) -> None:
        """Record a calibration or geometry that the user gave."""
        self._set("info", scan_ids, info.model_dump_json())

    def set_profile(self, scan_ids: Iterable[int], profile: str | None) -> None:
        self._set("profile", scan_ids, profile)

    def set_excluded(self, scan_ids: Iterable[int], reason: str | None) -> None:
        self._set("excluded", scan_ids, reason)

    def exclusions(self, scan_ids: Iterable[int]) -> dict[int, str | None]:
        query = f"SELECT id, excluded FROM scans WHERE id {_AMONG}"
        return dict(map(tuple, self._db.rows(query, [json.dumps(list(scan_ids))])))

    def set_frame(self, scan_id: int, frame: int, fingerprint: bytes) -> None:
        with self._db.transaction("scans") as connection:
            connection.execute("UPDATE scans SET frame = ? WHERE id = ?", [frame, scan_id])
            connection.execute("INSERT OR REPLACE INTO fingerprints VALUES (?, ?)", [scan_id, fingerprint])

    def fingerprints(self) -> dict[int, bytes]:
        return dict(map(tuple, self._db.rows("SELECT scan_id, fingerprint FROM fingerprints ORDER BY scan_id")))

    def copy_sets(self) -> list[list[int]]:
        """The ids of the scans that show one image, for each image that is there more than once."""
        sets = defaultdict(list)
        for number, scan_id in self._db.rows("SELECT copy_set, id FROM scans WHERE copy_set IS NOT NULL"):
            sets[number].append(scan_id)
        return sorted(sorted(ids) for ids in sets.values() if len(ids) > 1)

    def set_copy_sets(self, sets: Iterable[Sequence[int]], blank_sets: Iterable[Sequence[int]] = ()) -> None:
        """Replace what is known of copies, and join their patients into groups. Blank pictures join nobody."""
        numbered = [(sign * min(ids), i) for sign, some in ((1, sets), (-1, blank_sets)) for ids in some for i in ids]
        with self._db.transaction("scans") as connection:
            connection.execute("UPDATE scans SET copy_set = NULL WHERE copy_set IS NOT NULL")
            connection.executemany("UPDATE scans SET copy_set = ? WHERE id = ?", numbered)
            self._regroup()

    def joined_patients(self) -> list[list[int]]:
        """The groups of more than one patient, as patient ids."""
        return linked_sets(map(tuple, self._db.rows("SELECT copy_group, id FROM patients WHERE copy_group NOT NULL")))

    def _regroup(self) -> None:
        with self._db.transaction("scans", "labels") as connection:
            connection.execute("DELETE FROM exams WHERE id NOT IN (SELECT exam_id FROM scans)")
            connection.execute("DELETE FROM patients WHERE id NOT IN (SELECT patient_id FROM exams)")
            connection.execute("UPDATE patients SET copy_group = NULL WHERE copy_group IS NOT NULL")
            connection.executemany(
                "UPDATE patients SET copy_group = ? WHERE id = ?",
                [(group[0], patient) for group in patient_groups(connection) for patient in group],
            )

    def _set(self, column: str, scan_ids: Iterable[int], value: object) -> None:
        with self._db.transaction("scans") as connection:
            connection.executemany(f"UPDATE scans SET {column} = ? WHERE id = ?", [(value, i) for i in scan_ids])

    def _select(self, where: str = "", parameters: Parameters = ()) -> list[ScanRecord]:
        rows = self._db.rows(
            "SELECT scans.id, exam_id, patient_id, coalesce(copy_group, patient_id), content_hash, frame, info, "
            "profile, excluded, known FROM scans JOIN exams ON exams.id = exam_id "
            f"JOIN patients ON patients.id = patient_id {where} ORDER BY patient_id, exam_id, scans.id",
            parameters,
        )
        return [
            ScanRecord(scan, exam, patient, group, digest, frame, _parse_info(info), profile, excluded, bool(known))
            for scan, exam, patient, group, digest, frame, info, profile, excluded, known in rows
        ]


def _exam_for(connection: sqlite3.Connection, source: Source) -> int:
    """The id of the source's exam, which is added, like its patient, if it is new."""
    joined = "FROM private JOIN scans ON scans.id = scan_id JOIN exams ON exams.id = exam_id WHERE patient = ?"
    exam = connection.execute(f"SELECT exam_id {joined} AND exam_key = ? LIMIT 1", [source.patient, source.exam_key])
    if found := exam.fetchone():
        return int(found[0])
    [patient_id] = (
        connection.execute(f"SELECT patient_id {joined} LIMIT 1", [source.patient]).fetchone()
        or connection.execute(
            "INSERT INTO patients (known) VALUES (?) RETURNING id", [source.patient != UNKNOWN_PATIENT]
        ).fetchone()
    )
    return int(connection.execute("INSERT INTO exams (patient_id) VALUES (?) RETURNING id", [patient_id]).fetchone()[0])


def _source_row(scan_id: int, source: Source) -> tuple[object, ...]:
    exam_date, biopsy_date, stated_date = (
        day and day.isoformat() for day in (source.exam_date, source.biopsy_date, source.stated.exam_date)
    )
    where_and_whose = (source.folder, source.file, source.patient, source.exam_key, exam_date, biopsy_date)
    stated = (source.stated.patient_id, source.stated.exam_key, stated_date)
    return scan_id, *where_and_whose, source.stamp, source.imported_patient, *stated


def _source(*row: str) -> Source:
    folder, file, patient, exam_key, exam_date, biopsy_date, stamp, imported, stated_id, stated_exam, stated_date = row
    stated = Identity(stated_id, stated_exam, _day(stated_date))
    return Source(folder, file, patient, exam_key, _day(exam_date), _day(biopsy_date), stamp, imported, stated)


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None
