"""Which rows of a sheet describe which file: by its path, or by its patient and visit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

from hepascope.cohort.label_sheet import Row
from hepascope.cohort.patients import Entry, id_key, stem
from hepascope.formats.sheets_values import fold, parse_date, tidy
from hepascope.project.scans import Source

type Parts = tuple[str, ...]

PARENTS_COMPARED = 3
SEVERAL_FOLDERS = "Several folders have a file of that name. Give its folder too."
_VISIT_IN_PATH = re.compile(r"(?<![^\W_])((visit|session|time.?point|v)[ _-]?\d+|baseline|follow.?up)(?![^\W_])")


@dataclass
class Matches:
    """Rows and entries by position. `reasons` says why a row, or a file with a row of its patient, has no partner."""

    rows_of: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    row_reasons: dict[int, str] = field(default_factory=dict)
    file_reasons: dict[int, str] = field(default_factory=dict)


def match_by_file(rows: Sequence[Row], entries: Sequence[Entry]) -> Matches:
    """A row names a file by its path or the end of it, with or without the extension, or names a folder of files."""
    index = _FileIndex(entries)
    typed = [_parts(row.file) for row in rows]
    # If the sheet's paths run through the imported folder, one through another folder is not a file of ours.
    anchored = any(index.above_root(parts) for parts in typed)
    matches = Matches()
    for position, (row, parts) in enumerate(zip(rows, typed, strict=True)):
        found, is_folder = index.find(parts, anchored) if parts else ([], False)
        if len(found) > 1 and index.places(found, parts, is_folder) > 1:
            found = index.narrow(found, parts, id_key(row.patient), id_key(row.exam))
            if not found or index.places(found, parts, is_folder) > 1:
                matches.row_reasons[position] = SEVERAL_FOLDERS
                continue
        if not found:
            matches.row_reasons[position] = "No scan has that name." if parts else "It names no file."
        for entry in found:
            matches.rows_of[entry].append(position)
    return matches


@lru_cache(maxsize=65_536)
def _part_key(name: str) -> str:
    return id_key(tidy(name))


def _parts(path: str) -> Parts:
    return tuple(_part_key(part) for part in re.split(r"[\\/]", path.strip("\"'")) if part not in ("", ".", ".."))


def _without_extension(parts: Parts) -> Parts:
    return (*parts[:-1], id_key(stem(parts[-1])))


class _FileIndex:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._paths: list[Parts] = []
        self._depths: list[int] = []
        self._files: dict[Parts, list[int]] = defaultdict(list)  # by each ending of a path
        self._stems: dict[Parts, list[int]] = defaultdict(list)
        self._folders: dict[Parts, list[int]] = defaultdict(list)
        self._hinted: dict[Parts, dict[str, list[int]]] = {}
        roots = {folder: _parts(folder)[-PARENTS_COMPARED:] for folder in {entry.folder for entry in entries}}
        for position, entry in enumerate(entries):
            relative = _parts(entry.file)
            path = roots[entry.folder] + relative
            self._paths.append(path)
            self._depths.append(len(relative))
            bare = _without_extension(path)
            for start in range(len(path)):
                self._files[path[start:]].append(position)
                self._stems[bare[start:]].append(position)
            for end in range(len(path) - len(relative) + 1, len(path)):
                for start in range(len(path) - len(relative), end):
                    self._folders[path[start:end]].append(position)

    def above_root(self, parts: Parts) -> bool:
        """Whether a path reaches a file through the name of the imported folder."""
        return any(
            found and self._depths[found[0]] < len(parts) - start
            for start in range(len(parts) - 1)
            for found in (self._files.get(parts[start:]), self._stems.get(parts[start:]))
        )

    def find(self, parts: Parts, anchored: bool) -> tuple[list[int], bool]:
        for table, wanted in ((self._files, parts), (self._stems, parts), (self._stems, _without_extension(parts))):
            if found := table.get(wanted):
                return found, False
            for start in range(1, len(wanted)):  # a path from another computer, which ends in all of ours
                length = len(wanted) - start
                if found := [one for one in table.get(wanted[start:], ()) if self._depths[one] + anchored <= length]:
                    return found, False
        return self._folders.get(parts, []), True

    def places(self, found: Sequence[int], parts: Parts, is_folder: bool) -> int:
        """1 if the files are one name in one folder, or lie under one folder of the given name, and otherwise 2."""

        def place(position: int) -> tuple[str, Parts]:
            path, start = self._paths[position], len(self._paths[position]) - self._depths[position]
            return self._entries[position].folder, path[: path.index(parts[-1], start) if is_folder else -1]

        first = place(found[0])
        return 1 if place(found[-1]) == first and all(place(position) == first for position in found) else 2

    def narrow(self, found: list[int], parts: Parts, patient: str, visit: str) -> list[int]:
        """Of files with one name, those whose folders or tags name the row's patient, and its visit if any do."""
        if not patient:
            return []
        if (by_hint := self._hinted.get(parts)) is None:
            by_hint = self._hinted[parts] = defaultdict(list)
            for position in found:
                entry = self._entries[position]
                for name in {*self._paths[position][-self._depths[position] : -1], id_key(entry.stated.patient_id)}:
                    by_hint[name].append(position)
        patients = by_hint.get(patient, [])
        return [position for position in patients if visit in self._paths[position][-2:-1]] or patients


def match_by_patient(
    rows: Sequence[Row], entries: Sequence[Entry], owners: Sequence[tuple[str, str]], others: Iterable[Source]
) -> Matches:
    """`owners` has each entry's patient, and its visit if a pattern gave one. `others` were imported before."""
    rows_by_patient, spellings, days = defaultdict(list), defaultdict(set), defaultdict(set)
    for position, row in enumerate(rows):
        rows_by_patient[id_key(row.patient)].append(position)
        spellings[id_key(row.patient)].add(fold(row.patient))
    earlier: dict[str, dict[date, str]] = defaultdict(dict)
    for other in others:
        if other.exam_date:
            earlier[id_key(other.patient)][other.exam_date] = other.exam_key
    file_spellings = defaultdict(set)
    for entry, (patient, _) in zip(entries, owners, strict=True):
        file_spellings[id_key(patient)].add(fold(patient))
        days[id_key(patient)].add(day_of(entry))
    matches = Matches()
    for position, (entry, (patient, visit)) in enumerate(zip(entries, owners, strict=True)):
        own = rows_by_patient.get(key := id_key(patient), []) if patient else []
        if len(file_spellings[key]) > 1 and len(spellings[key]) > 1:  # 01 and 001 may be two people after all
            own = [row for row in own if fold(rows[row].patient) == fold(patient)]
        chosen = _rows_of_visit({row: rows[row] for row in own}, entry, visit, len(days[key] - {None}))
        if chosen := [row for row in chosen if not _is_of_another(rows[row], day_of(entry), earlier[key])]:
            matches.rows_of[position] = chosen
        elif own:
            matches.file_reasons[position] = "Its patient has rows, but none is clearly for this visit."
    used = {row for chosen in matches.rows_of.values() for row in chosen}
    for position, row in enumerate(rows):
        if position not in used:
            matches.row_reasons[position] = (
                "It names no patient."
                if not row.patient
                else "No scan of that patient is clearly from this visit. Add a column of files or of scan dates."
                if file_spellings.get(id_key(row.patient))
                else "No scan is of that patient."
            )
    return matches


def day_of(entry: Entry) -> date | None:
    """The day of the scan, from its tags or else from a date written year first in its path."""
    if entry.stated.exam_date:
        return entry.stated.exam_date
    written = re.search(r"(?<!\d)(?:199\d|20[0-4]\d)([-.]?)[01]\d\1[0-3]\d(?!\d)", entry.file)
    return parse_date(written[0]) if written else None


def _is_of_another(row: Row, day: date | None, exams: Mapping[date, str]) -> bool:
    """Whether the row is for another day's exam. `exams` has the keys of the patient's earlier exams, by day."""
    if day is None or not exams:
        return False
    if row.scan_date:
        return any(abs(other - row.scan_date) < abs(day - row.scan_date) for other in exams)
    if row.exam:
        return day not in exams and any(key.startswith(f"{id_key(row.exam)} ") for key in exams.values())
    return bool(row.scan_day) and day not in exams


def _visit_key(text: str) -> str:
    return id_key(re.sub(r"^(visit|exam|session|time.?point|v)[ _-]?(?=\d)|(?<=[a-z])[ _-]", "", fold(text)))


def _visit_names(entry: Entry) -> Iterable[str]:
    *folders, name = entry.file.split("/")
    words = [word for word in re.split(r"[ _-]", stem(name)) if not word.isdigit()]
    spelled_out = (found[0] for found in _VISIT_IN_PATH.finditer(fold(entry.file)))
    return map(_visit_key, (*folders, *words, *spelled_out, entry.stated.exam_key))


def _rows_of_visit(rows: dict[int, Row], entry: Entry, visit: str, visits: int) -> list[int]:
    """Of a patient's rows, those for this file's visit. `visits` counts the days on which the patient has scans."""
    kinds = {(row.exam, row.scan_day, row.biopsy_date) for row in rows.values()}
    if not rows or kinds == {("", "", None)}:
        return list(rows)
    day = day_of(entry)
    if same_day := [position for position, row in rows.items() if day and row.scan_date == day]:
        return same_day
    names = [_visit_key(visit)] if visit else list(_visit_names(entry))
    patient = id_key(next(iter(rows.values())).patient)
    if patient in names and not visit:
        names.remove(patient)  # the folder of patient 1 is not visit 1
    if named := [position for position, row in rows.items() if row.exam and _visit_key(row.exam) in names]:
        return named
    says_its_visit = visit or _VISIT_IN_PATH.search(fold(entry.file))
    if len(kinds) == 1 and not (says_its_visit and any(row.exam for row in rows.values())):
        [(exam, scan_day, _)] = kinds
        return list(rows) if visits <= 1 or not (exam or scan_day) else []
    if day and not any(row.scan_day or not row.biopsy_date for row in rows.values()):
        gaps = {position: abs(row.biopsy_date - day) for position, row in rows.items() if row.biopsy_date}
        nearest = [position for position, gap in gaps.items() if gap == min(gaps.values())]
        return nearest if len({rows[position].biopsy_date for position in nearest}) == 1 else []
    return []
