"""Velocities from the read-out that the scanner burned into each screen."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hepascope.cohort.parallel import map_in_order
from hepascope.cohort.sources import Locator, locate
from hepascope.cohort.velocities import IQR_LIMITS, VelocityError
from hepascope.cohort.velocities_review import Reading, Readings, reviewed
from hepascope.formats.scan import ScanError
from hepascope.imaging.ocr import Line, Place, read_place
from hepascope.jobs.progress import Progress
from hepascope.project.project import Project
from hepascope.project.scans import ScanRecord

type Bounds = tuple[int, int, int, int]  # x, y, width, height

MIN_CERTAINTY = 0.9
MIN_MARK_PX = 6
MAX_MARK_SHARE = 0.06  # of the screen's area

# A number may be followed by its deviation. Small type turns "m/s" into "mls", and "kPa" into "kPs".
_QUANTITY = re.compile(
    r"(?<![\d.,])(?P<number>\d+(?: ?[.,] ?\d+)?)(?: ?(?:±|\+/?-|\+) ?[\d.,]+)? ?[\[(]?"
    r"(?:(?P<speed>m ?[/l1i|]? ?s(?:ec)?)|(?P<stiffness>k ?p ?[a-z]?)|(?P<other>[cm]m|%|[mk]?hz|db|fps))?",
    re.IGNORECASE,
)
_SUMMARY = re.compile(r"med|iqr|std|\bsd\b|min|max", re.IGNORECASE)
_OTHER_QUANTITY = re.compile(r"spleen|kidney|renal|portal|lesion|\b(psv|edv|ps|ed|tamv|ssm|g)\b", re.IGNORECASE)
# What stands before a number when its first digit, or its point, was misread.
_LOST_DIGIT = re.compile(r"(?<![a-zA-Z\d])(\d+[^\w=]|[OoIlSB|][.,]?)$")
_FAILED = re.compile(r"x[.,]?xx|\*\*|--|\bn/?a\b", re.IGNORECASE)


@dataclass(frozen=True, order=True)
class Layout:
    """Screens of one scanner and size have their read-out in one place."""

    scanner: str
    columns: int
    rows: int

    def __str__(self) -> str:
        return f"{self.scanner}, " * bool(self.scanner) + f"{self.columns} × {self.rows}"


@dataclass(frozen=True)
class Readout:
    """What a place says. `unit` is empty where the screen does not show one."""

    value: float | None = None
    unit: str = ""
    decimals: int = 0
    doubts: tuple[str, ...] = ()


def screen_layouts(project: Project) -> dict[Layout, list[ScanRecord]]:
    """The B-mode scans by layout, the commonest first."""
    layouts = defaultdict(list)
    for record in project.scans.all("bmode"):
        layouts[Layout(record.info.scanner, record.info.columns, record.info.rows)].append(record)
    return dict(sorted(layouts.items(), key=lambda item: -len(item[1])))


def check_mark(layout: Layout, bounds: Bounds) -> None:
    x, y, width, height = bounds
    if min(x, y) < 0 or x + width > layout.columns or y + height > layout.rows:
        raise VelocityError(f"The marked place lies outside the screen ({layout}). Mark the read-out again.")
    if min(width, height) < MIN_MARK_PX or width * height > MAX_MARK_SHARE * layout.columns * layout.rows:
        size = "small" if min(width, height) < MIN_MARK_PX else "large"
        raise VelocityError(f"The marked place is too {size}. Mark just the number and its unit.")


def read_screens(
    project: Project,
    marks: Mapping[Layout, Bounds],
    label: str = "",
    unit: str = "",
    progress: Progress | None = None,
) -> Readings:
    """Read the marked place of every screen with a marked layout. Nothing is saved.

    `unit`, "m/s" or "kPa", is for screens that show none.
    """
    if unit not in ("", *IQR_LIMITS):
        raise VelocityError(f"Readings cannot be in “{unit}”. Choose m/s or kPa.")
    progress = progress or Progress()
    layouts = screen_layouts(project)
    for layout, bounds in marks.items():
        check_mark(layout, bounds)
    progress.begin("Reading velocities", sum(len(layouts.get(layout, ())) for layout in marks))
    readings = []
    for layout, bounds in marks.items():
        records = layouts.get(layout, [])
        places = [
            (found, record.frame, bounds) for found, record in zip(locate(project, records), records, strict=True)
        ]
        readings += _readings(records, list(map_in_order(_read, places, progress)), unit)
    unmarked = sum(len(records) for layout, records in layouts.items() if layout not in marks)
    notes = [f"Not read, being of another scanner or size: {unmarked} of the scans."] if unmarked else []
    return reviewed(project, readings, label, notes)


def preview(frame: np.ndarray, bounds: Bounds) -> tuple[str, bool]:
    """What a mark gives on one screen, in words, and whether that is beyond doubt."""
    readout = parse_readout(read_place(frame, bounds).lines)
    if readout.value is None:
        return "There is no reading here on this screen.", False
    value = f"{readout.value:.{readout.decimals}f} {readout.unit or 'with no unit'}"
    return ". ".join((f"Reads {value}", *readout.doubts)) + ".", bool(readout.unit and not readout.doubts)


def parse_readout(lines: Sequence[Line]) -> Readout:
    """The one reading among some lines of text. Where a line gives both, speed is taken rather than kPa."""
    found = [(match, line) for line in lines for match in _QUANTITY.finditer(line.text) if not match["other"]]
    if any(_FAILED.search(line.text) for line in lines) and not any(m["speed"] or m["stiffness"] for m, _ in found):
        return Readout()
    if not found:
        return Readout(doubts=("No number found",) if lines else ())
    found = [entry for entry in found if not _SUMMARY.search(entry[1].text[: entry[0].start()])] or found
    for wanted in ("speed", "stiffness"):
        found = [entry for entry in found if entry[0][wanted]] or found
    match, line = max(found, key=lambda entry: not entry[0]["number"].isdigit())
    number = match["number"].replace(" ", "").replace(",", ".")
    if not float(number):  # how several scanners show a failed measurement
        return Readout()
    doubts = ["Several numbers in the marked place"] * (len(found) > 1)
    before = line.text[: match.start()]
    if _SUMMARY.search(before):
        doubts.append("This may be a summary, not this screen's reading")
    elif _OTHER_QUANTITY.search(before):
        doubts.append("This may not be the liver's stiffness")
    if before.rstrip().endswith(tuple("<>≤≥")):
        doubts.append("This is a limit, not a reading")
    digits = [line.certainties[i] for i in range(*match.span("number")) if line.text[i].isdigit()]
    if min(digits) < MIN_CERTAINTY or _LOST_DIGIT.search(before):
        doubts.append("Hard to read")
    unit = "m/s" if match["speed"] else "kPa" if match["stiffness"] else ""
    return Readout(float(number), unit, len(number.partition(".")[2]), tuple(doubts))


def _read(item: tuple[Locator, int, Bounds]) -> Place | str:
    locator, frame, bounds = item
    try:
        return read_place(locator.open().frame(frame), bounds)
    except ScanError as error:
        return str(error)


def _readings(records: Sequence[ScanRecord], places: Sequence[Place | str], unit: str) -> list[Reading]:
    """Screens of one layout write their values alike, so one that differs from the rest is in doubt."""
    readouts = [Readout(doubts=(place,)) if isinstance(place, str) else parse_readout(place.lines) for place in places]
    readouts = [replace(readout, unit=readout.unit or unit) for readout in readouts]
    units = Counter(readout.unit for readout in readouts if readout.unit)
    decimals = Counter((readout.unit, readout.decimals) for readout in readouts if readout.value)
    readings = []
    for record, place, readout in zip(records, places, readouts, strict=True):
        reading = Reading(record, readout.value, readout.unit or max(units, key=units.__getitem__, default="m/s"))
        if isinstance(place, Place):
            reading = replace(reading, text=" / ".join(line.text for line in place.lines), crop=place.crop)
        doubts = list(readout.doubts)
        if readout.value and not readout.unit:
            doubts.append(f"No unit shown; taken as {reading.unit}")
        elif readout.value and readout.decimals < max((n, d) for (u, d), n in decimals.items() if u == readout.unit)[1]:
            doubts.append("Fewer decimals than the other screens")
        readings.append(replace(reading, doubts=tuple(doubts)))
    return readings
