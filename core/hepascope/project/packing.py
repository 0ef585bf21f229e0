"""A project as one file, to move it to another computer or to share it."""

import json
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

from hepascope.files import BOUNDED_ZIP_METHODS, replacing
from hepascope.jobs.progress import Progress
from hepascope.project.cutoffs import CUTOFFS_FILE
from hepascope.project.database import ProjectError
from hepascope.project.project import DATABASE_NAME, Project
from hepascope.project.reasons import shareable_reason

MAX_FILES = 2_000_000
# What goes in beside the database. Listing what may leave, and not what may not, keeps a new kind of file safe.
_CODED = (CUTOFFS_FILE, "runs/*/*.json", "runs/*/*.safetensors", "pixels/*")
_PRIVATE = ("runs/**/*", "studies/*")
# A draft's pictures stay behind, since nobody has signed off their masks.
_ISSUED_PICTURES = (
    "SELECT 'studies/' || (definition ->> 'code') || '.npy' FROM studies WHERE id IN (SELECT study FROM study_packages)"
)


def pack_project(project: Project, path: Path, *, private: bool = False, progress: Progress | None = None) -> None:
    """Without `private`, the pack has study codes only: no patient id, file name or date of examination."""
    progress = progress or Progress()
    patterns = [*_CODED, *(_PRIVATE if private else (row[0] for row in project.db.rows(_ISSUED_PICTURES)))]
    found = {file for pattern in patterns for file in project.folder.glob(pattern)}
    files = sorted(file for file in found if file.is_file() and not file.name.startswith("."))
    with (
        replacing(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as pack,
    ):
        pack.writestr(DATABASE_NAME, _database(project, private))
        for file in progress.track(files, "Packing", len(files)):
            name = file.relative_to(project.folder).as_posix()
            if file.name == "record.json" and not private:
                pack.writestr(name, _shareable_record(file))
            else:
                pack.write(file, name)


def _shareable_record(path: Path) -> str:
    try:
        record = json.loads(path.read_bytes())
        for step in record["flow"]:
            step["reason"] = step["reason"] and shareable_reason(step["reason"])
    except (ValueError, LookupError, TypeError) as error:
        raise ProjectError(f"{path} is damaged. Move its folder out of the project, then pack again.") from error
    return json.dumps(record, indent=1)


def _database(project: Project, private: bool) -> bytes:
    """Made in memory, so that private rows never touch the disk that the pack goes to."""
    with closing(sqlite3.connect(":memory:", autocommit=True)) as copy:
        project.db.copy_into(copy)
        if not private:
            copy.create_function("shareable_reason", 1, shareable_reason)
            copy.executescript(Path(__file__).with_name("anonymise.sql").read_text("utf-8"))
        copy.execute("VACUUM")
        return copy.serialize()


def unpack_project(path: Path, folder: Path, progress: Progress | None = None) -> Path:
    """Make a new project folder from a pack. A pack that is refused leaves nothing behind."""
    progress = progress or Progress()
    if folder.exists():
        raise ProjectError(f"{folder} already exists. Unpack into a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with zipfile.ZipFile(path) as pack, tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
            members = pack.infolist()
            _check(path, members, shutil.disk_usage(scratch).free)
            unpacked = Path(scratch, folder.name)
            for member in progress.track(members, "Unpacking", len(members)):
                pack.extract(member, unpacked)
            Project(unpacked).close()
            unpacked.rename(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise ProjectError(f"{path.name} is damaged or is not a packed project. Ask for a new copy.") from error
    return folder


def _check(path: Path, members: list[zipfile.ZipInfo], free_bytes: int) -> None:
    names = [member.filename for member in members]
    if any(member.compress_type not in BOUNDED_ZIP_METHODS or member.header_offset < 0 for member in members):
        raise zipfile.BadZipFile
    if DATABASE_NAME not in names or len(names) > MAX_FILES or any(map(_leads_outside, names)):
        raise ProjectError(f"{path.name} was not packed by Hepascope. Ask for a copy made with File > Pack Project.")
    if (size := sum(member.file_size for member in members)) > free_bytes:
        raise ProjectError(
            f"{path.name} unpacks to {size / 1e9:.1f} GB, and the disk has {free_bytes / 1e9:.1f} GB free. "
            "Free some space or choose another disk."
        )


def _leads_outside(name: str) -> bool:
    return any(path.anchor or ".." in path.parts for path in (PurePosixPath(name), PureWindowsPath(name)))
