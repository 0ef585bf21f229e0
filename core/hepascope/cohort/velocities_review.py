"""Readings that wait for confirmation: what is doubtful about them, their exams, and saving them as a label."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np

from hepascope.cohort.label_values import KPA_TO_VELOCITY, POSSIBLE_M_S, is_particular, liver_stiffnesses
from hepascope.cohort.velocities import MIN_READINGS, ExamQuality, VelocityError, exam_quality, in_m_s
from hepascope.formats.sheets_values import column_key, parse_quantity, tidy
from hepascope.project.labels import Label
from hepascope.project.project import Project
from hepascope.project.scans import ScanRecord

OUTLIER_FACTOR = 1.5
SAME_M_S = 0.015


def is_possible(m_s: float) -> bool:
    return POSSIBLE_M_S[0] <= m_s <= POSSIBLE_M_S[1]


@dataclass(frozen=True, eq=False)
class Reading:
    """One scan's value, in the unit that the scanner gave. `value` is None where there was none to read."""

    scan: ScanRecord
    value: float | None = None
    unit: str = "m/s"
    doubts: tuple[str, ...] = ()
    text: str = ""  # what was read, or where in a report the value stands
    crop: np.ndarray | None = field(default=None, repr=False)
    exam_values: tuple[float, ...] = ()  # the single readings, where `value` is a whole exam's

    @property
    def m_s(self) -> float | None:
        return None if self.value is None else round(in_m_s(self.value, self.unit), 3)

    @property
    def shown(self) -> str:
        if self.value is None:
            return ""
        return f"{self.value:.2f} m/s" if self.unit == "m/s" else f"{self.value:g} kPa"

    @property
    def sure(self) -> bool:
        return self.value is not None and not self.doubts

    def doubted(self, doubt: str) -> Reading:
        return replace(self, doubts=(*self.doubts, doubt))


@dataclass(frozen=True)
class Readings:
    """Doubtful readings come first, then the sure ones, then the scans with nothing to read."""

    items: list[Reading]
    label: str  # where they would be saved
    notes: tuple[str, ...] = ()


def reviewed(project: Project, readings: Sequence[Reading], label: str = "", notes: Iterable[str] = ()) -> Readings:
    """Add the doubts that only the exam or the project can raise, and sort."""
    name = _label(project, label).name
    stored = project.labels.values(name)
    by_exam = defaultdict(list)
    for reading in readings:
        if reading.m_s:
            by_exam[reading.scan.exam_id].append(reading.m_s)
    typical = {exam: median(values) for exam, values in by_exam.items() if len(values) >= MIN_READINGS}
    items = []
    for reading in readings:
        if (m_s := reading.m_s) is not None:
            if not is_possible(m_s):
                reading = reading.doubted("Outside what a liver can give")
            elif not 1 / OUTLIER_FACTOR <= m_s / typical.get(reading.scan.exam_id, m_s) <= OUTLIER_FACTOR:
                reading = reading.doubted("Far from the exam's other readings")
            if abs((known := float(stored.get(reading.scan.id, m_s))) - m_s) > SAME_M_S:
                reading = reading.doubted(f"The project has {known:.2f} m/s")
        items.append(reading)
    items.sort(key=lambda reading: (not reading.doubts, reading.value is None))
    return Readings(items, name, tuple(notes))


def typed(reading: Reading, text: str) -> Reading:
    """The reading as the user corrected it. Without a unit it keeps its own, and without a number it has no value."""
    if not tidy(text):
        return replace(reading, value=None, doubts=(), exam_values=())
    quantity = parse_quantity(tidy(text).replace(",", "."), "point")
    if quantity is None or quantity.unit not in ("", "m/s", "kPa") or quantity.value <= 0:
        raise VelocityError(f"“{text}” is not a reading. Type it as 1.45, 1.45 m/s or 6.3 kPa.")
    corrected = replace(reading, value=quantity.value, unit=quantity.unit or reading.unit, doubts=(), exam_values=())
    if not is_possible(corrected.m_s or 0):
        low, high = POSSIBLE_M_S
        raise VelocityError(f"{corrected.shown} lies outside {low:g} to {high:g} m/s. Check its point and its unit.")
    return corrected


def exam_qualities(readings: Iterable[Reading]) -> dict[int, ExamQuality]:
    """By exam id: in kPa where the scanner gave only kPa, and otherwise in m/s."""
    exams: dict[int, dict[tuple[str, int], Reading]] = defaultdict(dict)
    for reading in readings:
        if reading.value is not None:  # a copy of a screen is no second reading
            exams[reading.scan.exam_id][reading.scan.content_hash, reading.scan.frame] = reading
    qualities = {}
    for exam_id, by_screen in exams.items():
        some = list(by_screen.values())
        if whole := next((reading for reading in some if reading.exam_values), None):
            qualities[exam_id] = exam_quality(whole.exam_values, whole.unit)
        elif all(reading.unit == "kPa" for reading in some):
            qualities[exam_id] = exam_quality((reading.value for reading in some), "kPa")
        else:
            qualities[exam_id] = exam_quality(reading.m_s for reading in some)
    return qualities


@dataclass(frozen=True)
class Saved:
    """What a save changed, so that it can be taken back."""

    label: Label
    count: int
    earlier_label: Label | None
    earlier_values: Mapping[int, float | str | None]

    def undo(self, project: Project) -> None:
        with project.db.transaction("labels"):
            if self.earlier_label is None:
                project.labels.remove(self.label.name)
            else:
                project.labels.define(self.earlier_label)
                project.labels.set_values(self.label.name, "scan", self.earlier_values)


def save_readings(project: Project, readings: Iterable[Reading], label: str = "") -> Saved:
    """Store confirmed readings in m/s. Other scans keep the values that they have."""
    confirmed = [reading for reading in readings if reading.value is not None]
    if not confirmed:
        raise VelocityError("There is no confirmed reading to save. Confirm or type the doubtful ones first.")
    with project.db.transaction("labels"):
        target = _label(project, label)
        earlier = target if target in project.labels.all() else None
        if any(reading.unit == "kPa" for reading in confirmed) and not target.conversion:
            target = target.model_copy(update={"conversion": KPA_TO_VELOCITY})
        stored = project.labels.values(target.name)
        project.labels.define(target)
        project.labels.set_values(target.name, "scan", {reading.scan.id: reading.m_s for reading in confirmed})
    return Saved(target, len(confirmed), earlier, {r.scan.id: stored.get(r.scan.id) for r in confirmed})


def _label(project: Project, name: str) -> Label:
    """The label of that name; by default the project's velocity by scan, or a new one."""
    labels = {column_key(label.name): label for label in project.labels.all()}
    fitting = [label for label in labels.values() if label.unit == "m/s" and label.level == "scan"]
    key = column_key(name)
    if not key and (livers := [label for label in liver_stiffnesses(fitting) if not is_particular(label)]):
        return labels["swv"] if labels.get("swv") in livers else livers[0]
    key = key or ("swv_reading" if "swv" in labels else "swv")
    if key not in labels:
        return Label(name=key, kind="number", unit="m/s", method="shear wave", level="scan", meaning="velocity")
    if labels[key] not in fitting:
        raise VelocityError(f"The label “{labels[key].name}” does not hold a velocity for each scan. Name a new one.")
    return labels[key]
