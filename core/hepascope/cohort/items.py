"""The files of an import, each paired with the scans that the project already has of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hepascope.cohort.file_reading import FileReading
from hepascope.cohort.patients import Entry
from hepascope.cohort.reading import FolderReading
from hepascope.formats import sources as files
from hepascope.project.reasons import FILE_CHANGED
from hepascope.project.scans import UNKNOWN_PATIENT, ScanRecord, Source


@dataclass
class Item:
    """One file. `source` is where it will be and whose; `records` are the scans that the project has of it."""

    entry: Entry
    source: Source
    reading: FileReading | None = None
    records: list[ScanRecord] = field(default_factory=list)
    rows: Sequence[int] = ()
    more_frames: bool = False  # the user named frames, so a known loop may gain some
    elsewhere: bool = False  # the project has it from another place, where it still is


def new_frames(item: Item) -> list[int]:
    if item.records and not item.more_frames:
        return []
    present = {record.frame for record in item.records}
    return [frame.index for frame in item.reading.frames if frame.index not in present] if item.reading else []


def known_items(records: dict[int, ScanRecord], sources: dict[int, Source]) -> list[Item]:
    items = []
    for same_file in _by_file(list(records.values()), sources):
        source = sources[same_file[0].id]
        items.append(Item(Entry(source.folder, source.file, source.stated, source.patient), source, None, same_file))
    return items


def _by_file(records: Sequence[ScanRecord], sources: dict[int, Source]) -> list[list[ScanRecord]]:
    groups = defaultdict(list)
    for record in records:
        groups[sources[record.id].folder, sources[record.id].file, record.content_hash].append(record)
    return list(groups.values())


def read_items(
    reading: FolderReading, records: dict[int, ScanRecord], sources: dict[int, Source]
) -> tuple[list[Item], list[int]]:
    """The folder's scans, and the project's scans whose file now holds something else."""
    items, superseded = [], []
    folder = str(reading.folder)
    present: dict[str, list[ScanRecord]] = {}
    for file, ids in reading.known.items():
        here = [records[scan_id] for scan_id in ids if scan_id in records]
        digest = reading.read[file].content_hash if file in reading.read else here[-1].content_hash if here else ""
        present[file] = [record for record in here if record.content_hash == digest]
        superseded += [
            record.id for record in here if record.content_hash != digest and record.excluded != FILE_CHANGED
        ]
    in_place = {record.id for here in present.values() for record in here}
    away = defaultdict(list)
    for same_file in _by_file([record for record in records.values() if record.id not in in_place], sources):
        away[same_file[0].content_hash].append(same_file)

    unreadable = {skip.file for skip in reading.skipped}
    for file in reading.order:
        read, known = reading.read.get(file), present.get(file, [])
        if file in unreadable or not (read or known):
            continue
        if read is None:
            source = sources[known[0].id]
        else:
            source = (
                replace(sources[known[0].id], stamp=read.stamp)
                if known
                else Source(folder, file, UNKNOWN_PATIENT, stamp=read.stamp, stated=read.stated)
            )
        items.append(
            Item(
                Entry(folder, file, source.stated, source.patient),
                source,
                read,
                known,
                more_frames=bool(reading.frames),
            )
        )
    overwritten = {scan_id for ids in reading.known.values() for scan_id in ids} - in_place
    for by_name in (True, False):  # the same name first, so that copies do not swap places
        for item in items:
            if item.reading and not item.records:
                _claim(item, away.get(item.reading.content_hash, []), sources, overwritten, by_name)
    claimed = {record.id for item in items for record in item.records}
    return items, [scan_id for scan_id in superseded if scan_id not in claimed]


def _claim(
    item: Item, candidates: list[list[ScanRecord]], sources: dict[int, Source], overwritten: set[int], by_name: bool
) -> None:
    """Recognise a file that the project has from another place: moved, renamed, or in a copy of its folder."""
    for same_file in candidates:
        old, file = sources[same_file[0].id], item.entry.file
        if by_name and not (f"/{file}".endswith(f"/{old.file}") or f"/{old.file}".endswith(f"/{file}")):
            continue
        item.elsewhere = same_file[0].id not in overwritten and files.exists(old.path)
        if by_name or not item.elsewhere:
            candidates.remove(same_file)
            item.records = same_file
            item.entry = replace(item.entry, patient=old.patient)
            item.source = (
                old if item.elsewhere else replace(old, folder=item.entry.folder, file=file, stamp=item.source.stamp)
            )
            return
    item.elsewhere = False
