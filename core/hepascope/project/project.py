"""A project: one folder with a database, the runs' outputs, backups and a cache that may be deleted."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from hepascope.project import backups
from hepascope.project.database import Database, ProjectError, create_database, format_version

if TYPE_CHECKING:
    from filelock import FileLock

    from hepascope.project.labels import LabelStore
    from hepascope.project.rois import RoiStore
    from hepascope.project.scans import ScanStore

DATABASE_NAME = "project.hepascope"
PACK_SUFFIX = ".hepapack"


def project_folder(path: Path | str) -> Path:
    """The folder of a project that is named by its folder or by its database file."""
    path = Path(path).expanduser().resolve()
    return path.parent if path.name == DATABASE_NAME else path


def is_project(path: Path | str) -> bool:
    return (project_folder(path) / DATABASE_NAME).is_file()


def lock_project(folder: Path) -> FileLock:
    """Take the right to change a project. The system releases it if the process dies."""
    from filelock import FileLock, Timeout  # late, as workers lock nothing

    lock = FileLock(folder / ".lock", thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise ProjectError(
            f"The project {folder.name} is already open in another Hepascope window or command. "
            "Close it there, or wait for the command to finish."
        ) from None
    except OSError as error:
        raise ProjectError(
            f"Cannot keep a project in {folder}: {error.strerror}. Use a folder that you can write to."
        ) from error
    return lock


class Project:
    """An open project. Every edit is saved as it is made. Close it, or use it in a `with` block.

    One `Project` at a time may change a folder; any number may have it open with `read_only`.
    """

    def __init__(self, path: Path | str, *, create: bool = False, read_only: bool = False) -> None:
        self.folder = project_folder(path)
        self.read_only = read_only
        file = self.folder / DATABASE_NAME
        if not (create or file.is_file()):
            raise ProjectError(
                f"There is no Hepascope project in {self.folder}. Check the path, or import scans first."
            )
        self._lock = None if read_only else lock_project(self.folder)
        try:
            if not file.exists():
                create_database(file)
            self.db = Database(file, read_only=read_only)
        except BaseException:
            self._unlock()
            raise
        try:
            self._bring_up_to_date()
        except BaseException:
            self.close()
            raise

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def cache(self) -> Path:
        """The folder for what can be made again. It may be missing, or vanish at any time."""
        return self.folder / "cache"

    @cached_property
    def scans(self) -> ScanStore:
        from hepascope.project.scans import ScanStore

        return ScanStore(self.db)

    @cached_property
    def labels(self) -> LabelStore:
        from hepascope.project.labels import LabelStore

        return LabelStore(self.db)

    @cached_property
    def rois(self) -> RoiStore:
        from hepascope.project.rois import RoiStore

        return RoiStore(self.db)

    def close(self) -> None:
        self.db.close()
        self._unlock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _bring_up_to_date(self) -> None:
        if self.db.version == format_version():
            return
        if self.read_only:
            Project(self.folder).close()
        else:
            backups.back_up(self.db, f"before upgrade from format {self.db.version}")
            self.db.migrate()

    def _unlock(self) -> None:
        if self._lock:
            self._lock.release()
