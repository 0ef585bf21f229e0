"""Opening a scan's source file, and finding it again after its folder has moved."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

import xxhash

from hepascope.formats import sources as files
from hepascope.formats.opening import open_scan
from hepascope.formats.profiles import ScannerProfile
from hepascope.formats.scan import Scan, ScanError, ScanInfo
from hepascope.jobs.progress import Progress
from hepascope.project.project import Project
from hepascope.project.reasons import FILE_CHANGED
from hepascope.project.scans import ScanRecord, Source

NEIGHBOURS_TRIED = 500


class SourceMissing(ScanError):
    """A scan's file is no longer where, or what, it was when it was imported."""


@dataclass(frozen=True)
class Locator:
    """All that a worker process needs to open a scan. It holds a path, so it never leaves this computer."""

    path: Path
    stamp: str
    code: str
    content_hash: str
    profile: str | None
    info: ScanInfo

    def open(self) -> Scan:
        """The file, with the project's calibration in place of its own."""
        now = file_stamp(self.path)
        if now is None:
            raise SourceMissing(
                f"The file of scan {self.code} is no longer where it was. Connect its drive, or show Hepascope the "
                "folder's new place (Find moved folder on the Cohort page, or the command hepascope relocate)."
            )
        data = files.read_bytes(self.path)
        scan = open_scan(self.path, _profile(self.profile), data=data)
        if self.stamp and now != self.stamp and content_hash(data, scan) != self.content_hash:
            raise SourceMissing(
                f"The file of scan {self.code} has changed since it was imported. "
                "Put the original back, or import its folder again."
            )
        return replace(scan, info=self.info)


@dataclass(frozen=True)
class Relocation:
    found: int
    missing: int

    @property
    def sentence(self) -> str:
        if not self.found + self.missing:
            return "No file is missing."
        rest = f"{self.missing:,} still missing" if self.missing else "none is missing now"
        return f"Found the files of {self.found:,} scan{'s' * (self.found != 1)}; {rest}."


def content_hash(data: bytes, scan: Scan) -> str:
    """What a file is known by, together with the companion file that holds its pixels, if it has one."""
    digest = xxhash.xxh3_128(data)
    if scan.companion_sha256:
        digest.update(scan.companion_sha256.encode())
    return digest.hexdigest()


def file_stamp(path: Path) -> str | None:
    """A text that changes when the file does; None if there is no such file. A zip's member has the zip's time."""
    try:
        status = path.stat()
    except OSError:
        if (size := files.size_of(path)) is None:
            return None
        return f"{size} {next(filter(Path.is_file, path.parents)).stat().st_mtime_ns}"
    return f"{status.st_size} {status.st_mtime_ns}"


def open_source(project: Project, record: ScanRecord) -> Scan:
    """A scan's file, of which `record.frame` is the scan. Raises `SourceMissing` if it cannot be found."""
    return locate(project, [record])[0].open()


def locate(project: Project, records: Sequence[ScanRecord]) -> list[Locator]:
    """A locator for each scan. A folder that was renamed, or moved along with the project, is found on the way."""
    known = project.scans.sources(record.id for record in records)
    folders: dict[str, str] = {}
    locators = []
    for record in records:
        if (source := known.get(record.id)) is None:
            raise SourceMissing(
                "This project was packed without its source files' names, so its scans cannot be opened. "
                "Its runs and results can. Ask its owner for the whole project."
            )
        if source.folder not in folders:
            folders[source.folder] = _present_folder(project, record, source)
        path = Path(folders[source.folder], source.file)
        locators.append(Locator(path, source.stamp, record.code, record.content_hash, record.profile, record.info))
    return locators


def missing_sources(project: Project, progress: Progress | None = None) -> dict[int, Source]:
    """The scans whose files cannot be found, by id."""
    records = project.scans.all()
    known = project.scans.sources()
    records = [record for record in records if record.id in known and record.excluded != FILE_CHANGED]
    pairs = zip(records, locate(project, records), strict=True)
    checked = (progress or Progress()).track(pairs, "Looking for the files", len(records))
    return {record.id: known[record.id] for record, locator in checked if not files.exists(locator.path)}


def relocate(project: Project, folder: Path | str, progress: Progress | None = None) -> Relocation:
    """Look for the missing files anywhere under a folder, by content, so that they may have been renamed too."""
    progress = progress or Progress()
    folder = Path(folder).expanduser().resolve()
    if not folder.exists():
        raise SourceMissing(f"There is no folder {folder}. Choose the folder that now holds the scans.")
    missing = missing_sources(project, progress)
    wanted: dict[str, list[ScanRecord]] = defaultdict(list)
    for record in project.scans.all():
        if record.id in missing:
            wanted[record.content_hash].append(record)
    profiles = {
        missing[record.id].stamp.partition(" ")[0]: record.profile for some in wanted.values() for record in some
    }
    places = defaultdict(list)
    paths = list(files.walk(folder)) if missing else []
    for path in progress.track(paths, "Comparing files", len(paths)):
        if (size := str(files.size_of(path))) in profiles:
            places[_hash_of(path, profiles[size])].append(path)
    root = folder if folder.is_dir() else folder.parent
    found = {}
    for digest, records in wanted.items():
        for record in records if digest in places else ():
            source = missing[record.id]
            path = max(places[digest], key=lambda path: len(set(path.parts) & set(source.path.parts)))
            if path.as_posix().endswith("/" + source.file):
                source = replace(source, folder=str(path.parents[source.file.count("/")]))
            else:
                source = replace(source, folder=str(root), file=path.relative_to(root).as_posix())
            found[record.id] = replace(source, stamp=file_stamp(path) or "")
    project.scans.set_sources(found)
    return Relocation(len(found), len(missing) - len(found))


def _present_folder(project: Project, record: ScanRecord, source: Source) -> str:
    if files.exists(source.path):
        return source.folder
    old = Path(source.folder)
    for candidate in _likely_places(project, old):
        path = candidate / source.file
        if files.exists(path) and _hash_of(path, record.profile) == record.content_hash:
            if not project.read_only:
                project.scans.set_sources(
                    {
                        scan_id: replace(other, folder=str(candidate))
                        for scan_id, other in project.scans.sources().items()
                        if other.folder == source.folder and files.exists(candidate / other.file)
                    }
                )
            return str(candidate)
    return source.folder


def _likely_places(project: Project, old: Path) -> Iterator[Path]:
    """Where a folder is if it moved along with the project, or was renamed, or was put into a neighbour."""
    if old.exists() and any(True for _ in islice(files.walk(old), 1)):
        return  # single files are gone, not the folder
    names = str(old).replace("\\", "/").split("/")[1:]  # the project may come from another system
    for base in (project.folder, *project.folder.parents[:3]):
        for start in range(len(names), -1, -1):
            yield base.joinpath(*names[start:])
    for parent in dict.fromkeys((old.parent, project.folder.parent)):
        try:
            neighbours = list(islice(filter(Path.is_dir, parent.iterdir()), NEIGHBOURS_TRIED))
        except OSError:
            continue
        for neighbour in neighbours:
            yield from (neighbour, neighbour / old.name)


def _hash_of(path: Path, profile: str | None) -> str | None:
    try:
        data = files.read_bytes(path)
        return content_hash(data, open_scan(path, _profile(profile), data=data))
    except ScanError:
        return None


@lru_cache(maxsize=64)
def _profile(text: str | None) -> ScannerProfile | None:
    return ScannerProfile.model_validate_json(text) if text else None
