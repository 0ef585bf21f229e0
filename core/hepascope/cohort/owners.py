"""Deciding whose each file is. A wrong answer puts one person on both sides of a split, so there is no guessing.

Unless the user names a source, a patient comes from the sheet's row for the file, from the DICOM Patient ID, or from a
folder or file name that the sheet's ids bear out. Any other file's patient stays unknown, and it takes no labels.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hepascope.cohort.label_sheet import LabelSheet
from hepascope.cohort.matching import SEVERAL_FOLDERS, Matches, match_by_file, match_by_patient
from hepascope.cohort.patients import HOW_TO_SAY, SOURCES, Entry, bare_name, folder_at, id_key, patient_reader
from hepascope.cohort.questions import ImportRefused
from hepascope.project.scans import Source

type Owner = tuple[str, str]  # patient and visit


class PatientsUnclear(ImportRefused):
    """The user has to say where patient ids come from."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(
            f"{cause}. {f'{remedy}, or use' if remedy else 'Use'} {HOW_TO_SAY}.",
            f"{cause}. {f'{remedy}, or say' if remedy else 'Say'} under Patients where their ids come from.",
        )


@dataclass(frozen=True)
class Owners:
    owners: list[Owner]
    matches: Matches
    source: str  # in words


def find_owners(
    entries: Sequence[Entry], sheet: LabelSheet | None, source: str | None, others: Sequence[Source]
) -> Owners:
    """`others` are the project's scans that are not among the entries."""
    taken = {id_key(other.patient) for other in others}
    if source == "sheet" and not (sheet and "patient" in sheet.keys):
        cause = f"{sheet.name} has no column of patient ids" if sheet else "No label sheet was given"
        raise PatientsUnclear(f"{cause}, so patients cannot come from it", "Give a sheet that has them")
    named = None if source == "sheet" else source
    if sheet and "file" not in sheet.keys:
        owners, how = _borne_out(entries, sheet, named, taken)
        return Owners(owners, match_by_patient(sheet.rows, entries, owners, others), how)

    matches = match_by_file(sheet.rows, entries) if sheet else Matches()
    if sheet and not matches.rows_of:
        if SEVERAL_FOLDERS in matches.row_reasons.values():
            raise ImportRefused(f"No row of {sheet.name} names just one scan. {SEVERAL_FOLDERS}")
        example = next((row.file for row in sheet.rows if row.file), "")
        raise ImportRefused(
            f"No row of {sheet.name} names one of these scans: under “{sheet.keys['file']}” it has “{example}”, and "
            f"the scans are named like “{entries[0].file}”. Check the sheet and the folder, or pick another column."
        )
    if named:
        owners, how = _read_all(entries, named, taken), SOURCES.get(named, f"The pattern {named}")
    elif sheet and "patient" in sheet.keys:
        owners, how = _from_rows(entries, sheet, matches), SOURCES["sheet"]
    else:
        owners = [(entry.patient or entry.stated.patient_id, "") for entry in entries]
        how = SOURCES["dicom"] if any(entry.stated.patient_id for entry in entries) else ""
    if sheet and not any(owners[position][0] for position in matches.rows_of):
        doubted = [question.column for question in sheet.questions if "patient" in question.choices]
        raise PatientsUnclear(
            f"Neither {sheet.name} nor the files say whose each scan is, and one patient's scans must stay on one side "
            "of every split",
            f"If “{doubted[0]}” holds patient ids, take them from the sheet"
            if doubted
            else "Add a column of patient ids",
        )
    return Owners(owners, matches, how)


def _read_all(entries: Sequence[Entry], source: str, taken: Collection[str]) -> list[Owner]:
    owners = list(map(patient_reader(source, entries, taken), entries))
    if not any(patient for patient, _ in owners):
        raise PatientsUnclear(f"“{source}” gives no patient for any file, such as {entries[0].file}")
    return [owner if owner[0] else (entry.patient, "") for entry, owner in zip(entries, owners, strict=True)]


def _from_rows(entries: Sequence[Entry], sheet: LabelSheet, matches: Matches) -> list[Owner]:
    """A file whose row names nobody belongs with the files that have its DICOM Patient ID."""
    said: dict[int, str] = {}
    by_tag: dict[str, dict[str, str]] = defaultdict(dict)
    for position, rows in matches.rows_of.items():
        patients = {id_key(patient): patient for row in rows if (patient := sheet.rows[row].patient)}
        by_tag[entries[position].stated.patient_id].update(patients)
        if len(patients) > 1:
            matches.file_reasons[position] = "Its rows name different patients."
        if patients:
            said[position] = "" if len(patients) > 1 else next(iter(patients.values()))

    def unnamed(entry: Entry) -> str:
        tag = entry.stated.patient_id
        others = list(by_tag[tag].values()) if tag and len(by_tag[tag]) < 2 else [""]
        return entry.patient or (others[0] if others else tag)

    return [(said[position] if position in said else unnamed(entry), "") for position, entry in enumerate(entries)]


def _borne_out(
    entries: Sequence[Entry], sheet: LabelSheet, named: str | None, taken: Collection[str]
) -> tuple[list[Owner], str]:
    """For a sheet without files: the source of ids that agrees with the sheet's."""
    ids = {id_key(row.patient) for row in sheet.rows} - {""}
    candidates = _folder_candidates(entries, ids) if named in (None, "folder") else {}
    if named is None:
        stated = {
            "The patients that these scans already have": [entry.patient for entry in entries],
            SOURCES["dicom"]: [entry.stated.patient_id for entry in entries],
        }
        stated = {how: names for how, names in stated.items() if ids & set(map(id_key, names))}
        complete = next(({how: names} for how, names in stated.items() if all(names)), None)
        candidates = complete or stated | candidates | _name_candidates(entries, ids)
    matched = {
        how: {p: key for p, name in enumerate(names) if (key := id_key(name)) in ids}
        for how, names in candidates.items()
    }
    best = max(matched, key=lambda how: len(matched[how]), default=None)
    rival = best and next(
        (how for how in matched if any(matched[best].get(p, key) != key for p, key in matched[how].items())), None
    )
    if best and not rival:
        pairs = zip(entries, candidates[best], strict=True)
        return [(name or entry.patient or entry.stated.patient_id, "") for entry, name in pairs], best
    if named:
        owners = _read_all(entries, named, taken)
        if ids & {id_key(patient) for patient, _ in owners}:
            return owners, SOURCES.get(named, f"The pattern {named}")
    example = next(filter(None, (row.patient for row in sheet.rows)), "")
    cause = (
        f"The ids in {sheet.name} fit these files in two ways that disagree"
        if rival
        else f"The ids in {sheet.name}, such as “{example}”, do not "
        f"clearly name the patients of these files, such as {entries[0].file}"
    )
    raise PatientsUnclear(cause, "Add a column of file names")


def _fits(names: Sequence[str], ids: set[str]) -> bool:
    """Whether names are the sheet's ids. Bare numbers also count series, frames and stages, so they must fit well."""
    keys = set(map(id_key, names)) - {""}
    shared = keys & ids
    if shared and all(key.isdigit() for key in shared):
        return len(shared) >= max(0.7 * len(keys), 0.5 * len(ids))
    return bool(shared)


def _folder_candidates(entries: Sequence[Entry], ids: set[str]) -> dict[str, list[str]]:
    found = {}
    for level in range(-1, max(entry.file.count("/") for entry in entries)):
        names = [folder_at(entry, level) for entry in entries]
        folders = {
            tuple(entry.file.split("/")[: level + 1]) for entry, name in zip(entries, names, strict=True) if name
        }
        repeated_numbers = len(folders) > len(set(names)) and all(id_key(name).isdigit() for name in names if name)
        if _fits(names, ids) and not repeated_numbers:
            found[f"Folder names, such as {next(name for name in names if id_key(name) in ids)}"] = names
    return found


def _name_candidates(entries: Sequence[Entry], ids: set[str]) -> dict[str, list[str]]:
    whole = [bare_name(entry) for entry in entries]
    if (
        len(set(whole)) == len(whole)
        and _fits(whole, ids)
        and 2 * sum(id_key(name) in ids for name in whole) > len(whole)
    ):
        return {"File names": [name * (id_key(name) in ids) for name in whole]}
    names = [_id_within(name, ids) for name in whole]
    return {"Ids within the file names": names} if any(names) else {}


def _id_within(name: str, ids: set[str]) -> str:
    """The one id that is a run of whole words of the name. A bare number is never taken for one."""
    words = list(re.finditer(r"[^\W_]+", name))[:12]
    runs = (name[first.start() : last.end()] for start, first in enumerate(words) for last in words[start:])
    found = {
        id_key(run): run for run in runs if id_key(run) in ids and re.search(r"\d", run) and not id_key(run).isdigit()
    }
    return next(iter(found.values())) if len(found) == 1 else ""
