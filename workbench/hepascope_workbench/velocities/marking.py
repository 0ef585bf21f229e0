"""Marking, once for each kind of screen, where the scanner writes the velocity."""

from typing import Any

from PySide6.QtCore import QPointF, QRectF, Signal
from PySide6.QtGui import QColor, QPen
from PySide6.QtWidgets import QComboBox, QFormLayout, QGraphicsRectItem, QSpinBox, QWidget

from hepascope.cohort.velocities import VelocityError
from hepascope.cohort.velocities_screens import Bounds, Layout, check_mark, preview, screen_layouts
from hepascope.project.scans import ScanRecord
from hepascope_workbench.shell.session import Session
from hepascope_workbench.shell.settings import save_setting, setting
from hepascope_workbench.shell.theme import colours
from hepascope_workbench.viewer.loading import Shown, load_shown
from hepascope_workbench.viewer.view import ScanView
from hepascope_workbench.widgets.basics import button, column, label, row
from hepascope_workbench.widgets.panels import Banner, Card

SETTING = "velocity_marks"


class Marking(QWidget):
    """Marks are remembered between projects, since a scanner's screen stays the same."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._layouts: dict[Layout, list[ScanRecord]] = {}
        self._shown: Shown | None = None
        self._position = 0
        self.marks: dict[Layout, Bounds] = {}

        self.view = ScanView()
        self.view.set_drag_tool(self._drag)
        self._outline = QGraphicsRectItem()
        pen = QPen(QColor(colours().roi), 2)
        pen.setCosmetic(True)
        self._outline.setPen(pen)
        self.view.add(self._outline)

        self.kinds = QComboBox(minimumContentsLength=20)
        self.kinds.setAccessibleName("Kind of screen")
        self.kinds.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.kinds.currentIndexChanged.connect(lambda: self._show_screen(0))
        self.unit = QComboBox()
        self.unit.setAccessibleName("Unit, where the screen shows none")
        for text, unit in (("As on the screen", ""), ("m/s", "m/s"), ("kPa", "kPa")):
            self.unit.addItem(text, unit)
        form = QFormLayout()
        self.sides = []
        for name in ("Left", "Top", "Width", "Height"):
            self.sides.append(side := QSpinBox(maximum=20_000, suffix=" px"))
            side.setAccessibleName(f"{name} of the mark")
            side.setKeyboardTracking(False)
            side.valueChanged.connect(self._mark)
            form.addRow(name, side)
        form.addRow("Unit", self.unit)
        self.trial = Banner()
        self.count = label(role="muted")
        another = button("Another screen", lambda: self._show_screen(self._position + 1), "arrow-right", "quiet")
        self.card = Card(
            "From the screens",
            label("Drag a box around the velocity and its unit.", wrap=True),
            self.kinds,
            row(self.count, None, another),
            form,
            self.trial,
            None,
        )
        self.side = column((self.card, 1))
        self.setLayout(row((self.view, 5), (self.side, 2), gap=12))
        session.load((self, "layouts"), lambda: screen_layouts(session.project), self._show_layouts)

    def remember(self) -> None:
        marks = _remembered() | {str(layout): bounds for layout, bounds in self.marks.items()}
        save_setting(SETTING, marks)

    def drop_loads(self) -> None:
        """What is still loading must not reach a dialog that has closed."""
        for name in ("layouts", "screen", "trial"):
            self._session.load((self, name), lambda: None, lambda _: None)

    @property
    def _layout(self) -> Layout:
        return list(self._layouts)[self.kinds.currentIndex()]

    def _show_layouts(self, layouts: dict[Layout, list[ScanRecord]]) -> None:
        self._layouts, known = layouts, _remembered()
        self.marks = {layout: known[str(layout)] for layout in layouts if str(layout) in known}
        self.kinds.addItems([str(layout) for layout in layouts])
        self.kinds.setVisible(len(layouts) > 1)
        self.card.setEnabled(bool(layouts))
        if not layouts:
            self.view.show_message("This project has no B-mode screens.")
        self.changed.emit()

    def _show_screen(self, position: int) -> None:
        records, project = self._layouts[self._layout], self._session.project
        self._position, self._shown = position % len(records), None
        record = records[self._position]
        self.count.setText(f"{self._position + 1:,} of {len(records):,}")
        self._set_sides(self.marks.get(self._layout, (0, 0, 0, 0)))
        self._session.load(
            (self, "screen"),
            lambda: load_shown(project, record),
            self._show,
            lambda error: self.view.show_message(str(error)),
        )

    def _show(self, shown: Shown) -> None:
        self._shown = shown
        self.view.show_picture(shown.picture)
        self._mark()

    def _drag(self, start: QPointF, now: QPointF, finished: bool) -> None:
        box = QRectF(start, now).normalized().intersected(QRectF(0, 0, self._layout.columns, self._layout.rows))
        x, y = round(box.left()), round(box.top())
        self._set_sides((x, y, round(box.right()) - x, round(box.bottom()) - y))
        if finished:
            self._mark()

    def _set_sides(self, bounds: Bounds) -> None:
        for side, value in zip(self.sides, bounds, strict=True):
            side.blockSignals(True)
            side.setValue(value)
            side.blockSignals(False)
        self._outline.setRect(*bounds)
        self._outline.setVisible(any(bounds[2:]))

    def _mark(self) -> None:
        """Take the mark if it is sound, and read it on this screen as a trial."""
        x, y, width, height = (side.value() for side in self.sides)
        bounds, shown = (x, y, width, height), self._shown
        self._set_sides(bounds)
        self.marks.pop(self._layout, None)
        self.trial.say("")
        if width or height:
            try:
                check_mark(self._layout, bounds)
                self.marks[self._layout] = bounds
            except VelocityError as error:
                self.trial.say(str(error), "warning")
        marked = self._layout in self.marks
        self._session.load(
            (self, "trial"),
            lambda: preview(shown.frame, bounds) if shown and marked else ("", False),
            lambda trial: self.trial.say(trial[0], "good" if trial[1] else "warning"),
            lambda error: self.trial.say(str(error), "bad"),
        )
        self.changed.emit()


def _remembered() -> dict[str, Bounds]:
    return {name: tuple(bounds) for name, bounds in setting(SETTING, dict[str, Any]()).items()}
