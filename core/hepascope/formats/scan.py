"""What every reader of a scan file returns."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict

from hepascope.errors import HepascopeError

if TYPE_CHECKING:
    import numpy as np

type Kind = Literal["bmode", "rf"]
KIND_NAMES = {"bmode": "B-mode", "rf": "RF"}

UNCALIBRATED = "Uncalibrated: "  # starts each note that says why a file's own scale does not count


class ScanError(HepascopeError):
    """A file is damaged, too large or of a kind that cannot be read.

    A reader gives the cause and the remedy; `open_scan` puts the file's name before them.
    """


class NotAScan(ScanError):
    """A file is something else than a scan: a sheet, an index, a report or another file's companion."""


class NeedsProfile(ScanError):
    """A file holds numbers, but does not say how they are laid out. A scanner profile can."""


class Region(BaseModel):
    """A calibrated tissue region, in pixels from the top-left corner."""

    model_config = ConfigDict(frozen=True)

    x: int
    y: int
    width: int
    height: int
    mm_per_pixel: tuple[float, float]  # x, y


class RfGeometry(BaseModel):
    """How RF samples and lines lie in space. None means that neither the file nor a profile says."""

    model_config = ConfigDict(frozen=True)

    sampling_hz: float | None = None
    centre_hz: float | None = None
    signal: Literal["rf", "iq", "envelope"] = "rf"
    probe: Literal["linear", "convex", "sector"] | None = None
    line_pitch_mm: float | None = None  # linear
    radius_mm: float = 0  # convex
    span_degrees: float | None = None  # convex and sector
    delay_samples: int = 0
    sound_speed_m_s: float = 1540

    @property
    def mm_per_sample(self) -> float | None:
        """The depth between two samples."""
        return 500 * self.sound_speed_m_s / self.sampling_hz if self.sampling_hz else None

    @property
    def missing(self) -> tuple[str, ...]:
        """What a profile still has to say before the frame can be drawn to scale, in words."""
        width = self.line_pitch_mm if self.probe == "linear" else self.probe and self.span_degrees
        shaped = width and (self.probe != "convex" or self.radius_mm)
        return ("sampling rate",) * (not self.sampling_hz) + ("probe geometry",) * (not shaped)


class ScanInfo(BaseModel):
    """What a project stores about a file. It identifies nobody. For RF, rows are samples and columns are lines."""

    model_config = ConfigDict(frozen=True)

    kind: Kind
    format: str
    frames: int
    rows: int
    columns: int
    mm_per_pixel: tuple[float, float] | None = None  # x, y; of the main tissue region
    regions: tuple[Region, ...] = ()
    calibrated_by: Literal["region", "pixel spacing", "probe geometry", "hand"] | None = None
    doubted_regions: tuple[Region, ...] = ()  # tags that contradict the pixels, and count only once confirmed
    stated_aspect: float = 1  # a pixel's height over its width, where the file gives that without a scale
    frames_per_second: float | None = None
    modality: str = "US"  # as DICOM spells it; see `is_ultrasound`
    rf: RfGeometry | None = None  # also set for B-mode that was stored as grey lines
    scanner: str = ""  # maker and model
    notes: tuple[str, ...] = ()  # sentences for the user, such as why the scan counts as uncalibrated

    @property
    def is_ultrasound(self) -> bool:
        """False for the CT or MR pictures that a PACS export may hold as well."""
        return self.modality not in {"CT", "MR", "PT", "NM", "CR", "DX", "MG", "XA", "RF", "ES", "SM", "SEG"}

    @property
    def pixel_aspect(self) -> float:
        """A source pixel's height over its width."""
        return self.mm_per_pixel[1] / self.mm_per_pixel[0] if self.mm_per_pixel else self.stated_aspect

    def with_scale(self, mm_per_column: float) -> ScanInfo:
        """A copy calibrated by hand. Its pixels keep their shape."""
        scale = (mm_per_column, mm_per_column * self.pixel_aspect)
        notes = tuple(note for note in self.notes if not note.startswith(UNCALIBRATED))
        return self.model_copy(update={"mm_per_pixel": scale, "regions": (), "calibrated_by": "hand", "notes": notes})


@dataclass(frozen=True)
class Identity:
    """What a file says about whose scan it is. It goes into the private table only."""

    patient_id: str = ""
    exam_key: str = ""
    exam_date: date | None = None


@dataclass(frozen=True)
class Scan:
    """An opened file.

    `frame(index)` decodes one frame, or raises `ScanError`. It may be called from any thread, and its result may be
    read-only. B-mode is uint8, or uint16 stretched to 65535 where the file has more than 8 bits, with 0 as black:
    (rows, columns), or (rows, columns, 3) for RGB. RF is (samples, lines): float32, or complex64 for IQ.

    `companion_sha256` is set where the pixels lie in a second file, so that the first one's hash does not tell two
    scans apart.
    """

    info: ScanInfo
    frame: Callable[[int], np.ndarray]
    identity: Identity = Identity()
    companion_sha256: str = ""
