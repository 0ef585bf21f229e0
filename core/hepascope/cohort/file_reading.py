"""Reading each file once, for its hash, tags, fingerprint and target box."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from hepascope.cohort.fingerprints import Reduced, fingerprints, reduced
from hepascope.cohort.frames import pick_frames
from hepascope.cohort.patients import storable_id
from hepascope.cohort.placement import look_ahead
from hepascope.cohort.sources import content_hash, file_stamp
from hepascope.formats.opening import open_scan
from hepascope.formats.profiles import ScannerProfile
from hepascope.formats.scan import Identity, NeedsProfile, NotAScan, ScanError, ScanInfo
from hepascope.formats.sources import read_bytes
from hepascope.roi.screen import Screen

MOST_WAITING_FRAMES, MOST_WAITING_BYTES = 48, 34 * 2**20


class FrameReading(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    index: int
    fingerprint: bytes = b""
    look_ahead: bytes | None = None


class FileReading(BaseModel):
    file: str
    stamp: str
    content_hash: str
    info_json: str
    stated: Identity
    frames: list[FrameReading]
    is_loop: bool
    lacks: tuple[str, ...]  # what a scanner profile could add


@dataclass(frozen=True)
class Skipped:
    file: str
    reason: str
    kind: Literal["unreadable", "needs profile", "not a scan"] = "unreadable"


class _Frames:
    """Decoded frames wait here, since one step for many is a third faster than all steps for each in turn."""

    def __init__(self) -> None:
        self._waiting: list[tuple[FrameReading, Reduced]] = []
        self._screens: list[tuple[FrameReading, Screen]] = []
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, info: ScanInfo, index: int, pixels: np.ndarray, file_bytes: int) -> FrameReading:
        """The reading is empty until `finish`. A frame may be a view of its whole file, and so keep that in memory."""
        # What passes over the whole frame is done at once, while the processor's cache has it.
        self._waiting.append((reading := FrameReading(index=index), reduced(pixels)))
        if info.kind == "bmode":
            self._screens.append((reading, Screen(pixels)))
        self._bytes += max(pixels.nbytes, file_bytes)
        if self._bytes > MOST_WAITING_BYTES or len(self) == MOST_WAITING_FRAMES:
            self.finish()
        return reading

    def finish(self) -> None:
        patterns = fingerprints([picture for _, picture in self._waiting])
        for (reading, _), pattern in zip(self._waiting, patterns, strict=True):
            reading.fingerprint = pattern
        placements = look_ahead([screen for _, screen in self._screens])
        for (reading, _), placement in zip(self._screens, placements, strict=True):
            reading.look_ahead = placement
        self._waiting, self._screens, self._bytes = [], [], 0


def read_files(
    root: Path, profile: ScannerProfile | None, frames: str, files: Sequence[str]
) -> Iterator[FileReading | Skipped]:
    """What each file under `root` holds, or why it cannot be imported."""
    waiting, unfinished = _Frames(), []
    for file in files:
        unfinished.append(_read(root / file, file, profile, frames, waiting))
        if not waiting:
            yield from unfinished
            unfinished.clear()
    waiting.finish()
    yield from unfinished


def crashed(file: str) -> Skipped:
    return Skipped(file, "Reading it crashed the decoder, so it is damaged or too large. Export it again.")


def _read(
    path: Path, file: str, profile: ScannerProfile | None, frames: str, waiting: _Frames
) -> FileReading | Skipped:
    try:
        str(path).encode()
    except UnicodeEncodeError:
        readable = file.encode(errors="replace").decode()
        return Skipped(readable, "Its name or folder has characters in an unknown encoding. Rename it.")
    try:
        stamp = file_stamp(path) or ""
        data = read_bytes(path)
        scan = open_scan(path, profile, data=data)
        info = scan.info
        if not info.is_ultrasound:
            raise NotAScan(f"{path.name} is not ultrasound: its modality is {info.modality}.")
        indices = pick_frames(frames, info.frames)
        if indices[-1] < info.frames - 1:
            scan.frame(info.frames - 1)  # a loop that is cut short is refused whole
        readings = [waiting.add(info, index, scan.frame(index), len(data)) for index in indices]
    except NeedsProfile as error:
        return Skipped(file, str(error), "needs profile")
    except NotAScan as error:
        return Skipped(file, str(error), "not a scan")
    except ScanError as error:
        return Skipped(file, str(error))
    return FileReading(
        file=file,
        stamp=stamp,
        content_hash=content_hash(data, scan),
        info_json=info.model_dump_json(exclude_defaults=True),
        stated=replace(scan.identity, patient_id=storable_id(scan.identity.patient_id)),
        frames=readings,
        is_loop=info.frames > 1,
        lacks=info.rf.missing if info.rf else (),
    )
