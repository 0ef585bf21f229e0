"""What the Scans page can change, and Undo take back: a scale, an RF scan's geometry, and a loop's frames."""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from hepascope.cohort import scan_settings as settings
from hepascope.cohort.editing import add_frames, set_frame
from hepascope.cohort.placement import place_rois
from hepascope.cohort.sources import locate
from hepascope.imaging.calibration import Point, length_in_columns
from hepascope.jobs.progress import Progress
from hepascope.project.scans import ScanRecord
from hepascope.roi.placement import Placement
from hepascope_workbench.scans.scale_dialog import ScaleDialog
from hepascope_workbench.shell.session import Session
from hepascope_workbench.viewer.profile_dialog import ask_profile

type Planned = tuple[settings.Plan, settings.Plan]  # the new settings, and the present ones
type Change = Callable[[], int | None]  # returns how many ROIs it left to be placed again


class Editing:
    def __init__(self, session: Session, parent: QWidget, records: Callable[[], list[ScanRecord]]) -> None:
        self._session, self._parent, self._records = session, parent, records
        self._unsaved: deque[Change] = deque()
        self._saving = threading.Lock()

    def set_scale(self, record: ScanRecord, line: tuple[Point, Point] | None) -> bool:
        """From a line dragged along the depth scale, or else typed. Returns whether the user went ahead."""
        info, project = record.info, self._session.project
        alike = settings.same_size_scans(record, self._records())
        pixels = length_in_columns(info, *line) if line else 100
        dialog = ScaleDialog(self._parent, pixels, info.rows * info.pixel_aspect, len(alike), dragged=bool(line))
        if not dialog.agreed():
            return False
        scale, compare = dialog.mm_per_column, dialog.same_depth.isChecked()
        candidates = [record] if dialog.only_this.isChecked() else alike

        def plan(progress: Progress) -> Planned:
            chosen = settings.same_depth_scans(project, candidates, *line, progress) if line and compare else candidates
            return settings.plan_scale(chosen, scale), settings.plan_as_now(chosen)

        self._edit("Set the scale", plan, len(candidates))
        return True

    def trust_tags(self, record: ScanRecord) -> None:
        """Use the scale that the file's tags give, for a picture that was cropped but not resized."""
        plan = settings.plan_scale([record], record.info.doubted_regions[0].mm_per_pixel[0])
        self._edit("Set the scale", lambda _: (plan, settings.plan_as_now([record])))

    def describe_scanner(self, record: ScanRecord) -> None:
        project = self._session.project
        path = locate(project, [record])[0].path
        if profile := ask_profile(self._parent, path, settings.profile_of(record), geometry_only=True):
            records = self._records()

            def plan(progress: Progress) -> Planned:
                alike = settings.same_probe_scans(record, records)
                return settings.plan_geometry(project, alike, profile, progress), settings.plan_as_now(alike)

            self._edit("Apply the scanner profile", plan)

    def use_frame(self, record: ScanRecord, frame: int) -> None:
        project = self._session.project
        before: dict[int, Placement | None] = {}

        def choose() -> int:
            before[record.id] = project.rois.placement(record.id)
            return settings.choose_frame(project, record.id, frame)

        def undo() -> None:
            set_frame(project, record.id, record.frame)
            project.rois.save(before)

        self._undoable("Choose a frame", choose, undo)

    def add_frame(self, record: ScanRecord, frame: int) -> None:
        project = self._session.project
        added: list[int] = []

        def add() -> int:
            added[:] = add_frames(project, record.id, [frame], added)
            return len(added) if project.rois.get(record.id) else 0

        self._undoable("Add a frame", add, lambda: project.scans.remove(added))

    def _edit(self, name: str, plan: Callable[[Progress], Planned], candidates: int = 0) -> None:
        def record(planned: Planned) -> None:
            new, old = planned
            apply = partial(settings.apply_settings, self._session.project)
            self._undoable(name, partial(apply, new), partial(apply, old))
            left = f" Left {candidates - len(new):,} of this size, with a different depth scale or none."
            self._session.notify(f"Changed {len(new):,} scan{'s' * (len(new) != 1)}.{left * (candidates > len(new))}")

        self._session.run_job(name, plan, record, beside=True)

    def _undoable(self, name: str, do: Change, undo: Change) -> None:
        self._session.edit(name, partial(self._save, name, do), partial(self._save, name, undo))

    def _save(self, name: str, change: Change) -> None:
        """Off the window's thread, and in order, however fast Undo and Redo follow one another."""
        project = self._session.project

        def save(_: Progress) -> int | None:
            with self._saving:
                return self._unsaved.popleft()()

        def place_again(outdated: int | None) -> None:
            if outdated:
                self._session.run_job("Placing ROIs again", lambda progress: place_rois(project, progress))

        self._unsaved.append(change)
        self._session.run_job(name, save, place_again, beside=True)
