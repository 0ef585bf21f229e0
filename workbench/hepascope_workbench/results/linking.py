"""What ties a run's plots together: one selection of patients, and the way from any point to its scan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QPoint, Qt, Signal
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QLabel, QLayout

from hepascope.figures.spec import Axis, Figure
from hepascope_workbench.plots.cards import FigureCard
from hepascope_workbench.plots.picking import Pick
from hepascope_workbench.plots.view import FigureView
from hepascope_workbench.shell.session import Session
from hepascope_workbench.widgets.basics import label
from hepascope_workbench.widgets.panels import Card

if TYPE_CHECKING:
    from hepascope.figures.results.cases import Results

PEEK_SIZE = (220, 130)
PEEK_DISTANCE = 18
MOST_PEEKS_KEPT = 200
COMBINABLE = (
    "scatter",
    "bland-altman",
    "stage-bands",
    "roc",
    "roc-stages",
    "scores",
    "confusion",
    "calibration",
    "loss",
)


@dataclass(frozen=True)
class ScanPlace:
    id: int
    code: str
    patient: str


def scan_places(results: Results) -> dict[str, ScanPlace]:
    """The scan that each study code leads to: its own, or an exam's or patient's first."""
    scans = results.run.scans.sort_index(ascending=False)
    columns = (scans[name].tolist() for name in ("id", "exam", "patient"))
    places = {}
    for code, scan_id, exam, patient in zip(scans.index.tolist(), *columns, strict=True):
        places[code] = places[exam] = places[patient] = ScanPlace(scan_id, code, patient)
    return places


class Link(QObject):
    selection_changed = Signal(object)  # frozenset of patients' study codes

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.session = session
        self.results: Results | None = None
        self.places: dict[str, ScanPlace] = {}
        self.selected: frozenset[str] = frozenset()
        self.pictures: dict[str, QImage] = {}

    def set_run(self, results: Results, places: dict[str, ScanPlace]) -> None:
        self.results, self.places, self.pictures = results, places, {}
        self.select(frozenset(code for code in self.selected if code in places))

    def select(self, patients: frozenset[str]) -> None:
        if patients != self.selected:
            self.selected = patients
            self.selection_changed.emit(patients)

    def open_scan(self, key: str) -> None:
        if place := self.places.get(key):
            self.session.show_scan(place.id)

    def other_figures(self) -> Sequence[Figure]:
        from hepascope.figures.results.catalogue import figures_of

        return [entry.build() for entry in figures_of(self.results) if entry.name in COMBINABLE] if self.results else []


class LinkedCard(FigureCard):
    def __init__(self, link: Link, hint: str = "") -> None:
        super().__init__(link.session, hint, link.other_figures)
        self._link = link
        self.peek = Peek(link, self.view)
        self.view.selection_made.connect(link.select)
        self.view.clicked.connect(lambda pick: link.open_scan(pick.key))
        link.selection_changed.connect(self.view.set_selection)

    def show_figure(self, figure: Figure | None) -> None:
        super().show_figure(figure and replace(figure, selected=self._link.selected))


class Peek(Card):
    """The ROI and values of the point under the pointer, beside it."""

    def __init__(self, link: Link, view: FigureView) -> None:
        self.picture = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.picture.setAccessibleName("ROI of the point")
        self.picture.setFixedSize(*PEEK_SIZE)
        self.codes, self.values = label(role="strong"), label(role="muted")
        super().__init__("", self.picture, self.codes, self.values, margin=8)
        self.body.setSpacing(3)
        self.body.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.setParent(view)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()
        self._link, self._view, self._scan = link, view, ""
        view.hovered.connect(self._follow)

    def _follow(self, pick: Pick | None) -> None:
        link, view = self._link, self._view
        if not (pick and pick.patient and view.figure and (place := link.places.get(pick.key)) and link.results):
            self.hide()
            return
        panel = view.figure.panels[pick.panel]
        self.codes.setText(f"{place.patient} · {place.code}")
        self.values.setText(f"{_reading(panel.x, pick.x)}\n{_reading(panel.y, pick.y)}")
        self._scan = place.code
        self._show_picture()
        if place.code not in link.pictures:
            results, pictures, ratio = link.results, link.pictures, self.devicePixelRatioF()

            def keep(picture: QImage) -> None:
                if len(pictures) >= MOST_PEEKS_KEPT:
                    pictures.clear()
                pictures[place.code] = picture
                self._show_picture()

            link.session.load(
                "peek",
                lambda: _roi_image(results, place.code, ratio),
                keep,
                lambda _: self.picture.setText("No ROI kept"),
            )
        self.body.activate()
        at = view.position_of(pick.panel, pick.x, pick.y).toPoint()
        fits = at.x() + PEEK_DISTANCE + self.width() < view.width()
        x = at.x() + PEEK_DISTANCE if fits else at.x() - PEEK_DISTANCE - self.width()
        self.move(QPoint(max(x, 0), max(min(at.y() + PEEK_DISTANCE, view.height() - self.height()), 0)))
        self.show()

    def _show_picture(self) -> None:
        self.picture.setPixmap(QPixmap.fromImage(self._link.pictures.get(self._scan, QImage())))


def _reading(axis: Axis, value: float) -> str:
    name = axis.label if len(axis.label) < 40 else f"{axis.label[:38]}…"
    return f"{name}: {axis.names[round(value)] if axis.names else f'{value:.3g}'.replace('-', '−')}"


def _roi_image(results: Results, scan: str, ratio: float) -> QImage:
    from hepascope.figures.results.examples import roi_tile

    tile = roi_tile(results.run, scan)
    rows, columns = tile.pixels.shape
    width, height = tile.size or (columns, rows)
    scale = min(PEEK_SIZE[0] / width, PEEK_SIZE[1] / height) * ratio
    image = QImage(tile.pixels.tobytes(), columns, rows, columns, QImage.Format.Format_Grayscale8).copy()
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    image = image.scaled(*size, mode=Qt.TransformationMode.SmoothTransformation)
    image.setDevicePixelRatio(ratio)
    return image
