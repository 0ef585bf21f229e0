"""One scan at a time: the list of scans, the canvas, and what can be done with the ROI."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from PySide6.QtCore import QSizeF, Signal
from PySide6.QtGui import QAction, QImage
from PySide6.QtWidgets import QPushButton, QToolButton, QWidget

from hepascope.project.scans import ScanRecord
from hepascope.roi.placement import Placement
from hepascope.roi.shapes import Roi, RoiError
from hepascope.roi.sizing import starting_roi, units_at
from hepascope_workbench.rois.book import RoiBook
from hepascope_workbench.rois.canvas import RoiCanvas, Tool
from hepascope_workbench.rois.details import Details
from hepascope_workbench.rois.outlines import draw_on_thumbnail
from hepascope_workbench.shell.pages import Page
from hepascope_workbench.viewer.browser import ScanBrowser
from hepascope_workbench.viewer.loading import Shown, load_shown
from hepascope_workbench.viewer.thumbnails import image_of
from hepascope_workbench.widgets.basics import button, column, icon_button, label, row, scrolled
from hepascope_workbench.widgets.panels import Card

if TYPE_CHECKING:
    from hepascope.roi.screen import Screen

HINTS: dict[Tool, str] = {
    "adjust": "Drag the ROI or its handles, or drag elsewhere to redraw. Arrows move it, Ctrl+arrows resize it.",
    "rectangle": "Drag from one corner to the other. Esc cancels.",
    "polygon": "Click each corner, or use the arrows and Space. Enter closes the polygon, and Esc cancels.",
}


class Editor(QWidget):
    accepted = Signal()

    def __init__(self, page: Page, book: RoiBook) -> None:
        super().__init__()
        self._page, self._session, self._book = page, page.session, book
        self.commands: list[QAction] = []
        self.shown: Shown | None = None
        self._screen: Screen | None = None
        self._previewed: tuple[int, Roi | None] | None = None
        self.browser, self.canvas, self.details = ScanBrowser(self._session), RoiCanvas(), Details()
        self.browser.setFixedWidth(self.browser.minimumWidth())
        self.browser.tiles.decorate = lambda painter, place, record: draw_on_thumbnail(
            painter, place, record.info, book.placements.get(record.id)
        )
        self.hint = label(HINTS["adjust"], "muted", wrap=True)
        self.tools: dict[Tool, QToolButton] = {
            "adjust": self._tool("cursor-move", "Move and resize", "M", lambda: self._use("adjust")),
            "rectangle": self._tool("vector-rectangle", "Draw a rectangle", "R", lambda: self._use("rectangle")),
            "polygon": self._tool("vector-polygon", "Draw a polygon", "P", lambda: self._use("polygon")),
        }
        for tool in self.tools.values():
            tool.setCheckable(True)
        stack = self._session.undo_stack
        self.undo, self.redo = icon_button("undo", "Undo", stack.undo), icon_button("redo", "Redo", stack.redo)
        for control, changed in ((self.undo, stack.canUndoChanged), (self.redo, stack.canRedoChanged)):
            changed.connect(control.setEnabled)
        self.undo.setEnabled(stack.canUndo())
        self.redo.setEnabled(stack.canRedo())
        toolbar = row(
            *self.tools.values(),
            self._tool("shape-rectangle-plus", "New rectangle of the usual size", "N", self._start_rectangle),
            self.undo,
            self.redo,
            None,
            icon_button("fit-to-screen-outline", "Fit the scan (0)", self.canvas.fit),
            self._tool("chevron-left", "Previous scan", "PgUp", lambda: self.browser.step(-1)),
            self._tool("chevron-right", "Next scan", "PgDown", lambda: self.browser.step(1)),
            gap=2,
        )
        self.accept = self._button("check", "Accept and go on", "A", self._accept)
        self.copy_next = self._button("content-copy", "Copy to next scan", "C", self._copy_to_next)
        self.copy_patient = self._button(
            "account-multiple-outline", "Copy to patient", "Shift+C", self._copy_to_patient
        )
        self.place = self._button("auto-fix", "Place automatically", "Shift+A", self._place)
        self.remove = self._button("close", "Remove ROI", "Del", self._remove)
        buttons = column(self.accept, self.copy_next, self.copy_patient, self.place, self.remove, gap=5)
        side = scrolled(column((Card("", self.details, None, buttons, margin=12), 1)))
        side.setFixedWidth(max(self.fontMetrics().averageCharWidth() * 36, 250))
        self.setLayout(row(self.browser, (column(toolbar, (self.canvas, 1), self.hint, gap=6), 1), side, gap=12))
        self.browser.chosen.connect(self._open)
        self.canvas.edited.connect(self._draw)
        self.canvas.drafted.connect(lambda roi: self.details.show_size(self.canvas.info, roi))
        self.canvas.tool_changed.connect(self._show_tool)
        self.details.resized.connect(lambda roi: self._draw("Resize ROI", roi))
        book.changed.connect(self._show_roi)
        self._show_tool()
        self._show_roi()

    def _command(self, text: str, keys: str, on_trigger: Callable[[], object]) -> QAction:
        self.commands.append(self._page.add_action(text, keys, on_trigger))
        return self.commands[-1]

    def _tool(self, icon_name: str, text: str, keys: str, on_click: Callable[[], object]) -> QToolButton:
        tool = icon_button(icon_name, text, on_click)
        tool.setToolTip(self._command(text, keys, on_click).toolTip())
        return tool

    def _button(self, icon_name: str, text: str, keys: str, on_click: Callable[[], object]) -> QPushButton:
        control = button(text, on_click, icon_name)
        control.setToolTip(self._command(text, keys, control.click).toolTip())
        return control

    def _use(self, tool: Tool) -> None:
        self.canvas.use(tool)
        self.canvas.setFocus()

    def _show_tool(self) -> None:
        for name, tool in self.tools.items():
            tool.setChecked(name == self.canvas.tool)
        self.hint.setText(HINTS[self.canvas.tool])

    def _open(self, record: ScanRecord | None) -> None:
        """The last scan stays on show until the next has loaded, but can no longer be edited."""
        project = self._session.project
        self.shown, self.canvas.info = None, None
        self.canvas.use("adjust")

        def load() -> tuple[Shown | None, Screen | None]:
            from hepascope.roi.screen import Screen

            shown = load_shown(project, record) if record else None
            return shown, Screen(shown.frame) if shown and shown.record.info.kind == "bmode" else None

        self._session.load("roi scan", load, lambda got: self._show(*got), lambda e: self._show(None, None, str(e)))

    def _show(self, shown: Shown | None, screen: Screen | None, problem: str = "No scan matches.") -> None:
        self.shown, self._screen = shown, screen
        if shown:
            self.canvas.show_picture(shown.picture)
        else:
            self.canvas.show_message(problem)
        self._show_roi()

    def _show_roi(self) -> None:
        self.browser.tiles.viewport().update()
        record = self.shown.record if self.shown else None
        placement = self._book.placements.get(record.id) if record else None
        roi, info = placement.roi if placement else None, record.info if record else None
        self.canvas.show_roi(info, roi, placement.box if placement else None)
        self.details.show_placement(placement, record.excluded if record else None, shown=record is not None)
        self.details.show_size(info, roi)
        self.accept.setEnabled(placement is not None)
        self.place.setEnabled(record is not None)
        for control in (self.copy_next, self.remove):
            control.setEnabled(roi is not None)
        self.copy_patient.setEnabled(bool(roi and record and record.patient_known))
        if self._previewed != (previewed := (id(self.shown), roi)):
            self._previewed, shown = previewed, self.shown
            self._session.load(
                "roi preview",
                lambda: _preview(shown, roi) if shown and roi else (None, None),
                lambda got: self.details.preview.show_image(*got),
                lambda _: self.details.preview.show_image(None),
            )

    def _draw(self, name: str, roi: Roi) -> None:
        from hepascope.roi.extraction import is_blank, refuse_colour

        if self.shown is None:
            return
        try:
            if self._screen:
                refuse_colour(self._screen, roi)
            if is_blank(self.shown.frame, roi):
                raise RoiError("There are no echoes in that place. Put the ROI on tissue.")
        except RoiError as error:
            self._session.failed.emit(error)
        else:
            self._book.draw(name, {self.shown.record.id: roi})
        self._show_roi()

    def _start_rectangle(self) -> None:
        if self.shown:
            self._use("adjust")
            self._draw("Draw ROI", starting_roi(self.shown.record.info))

    def _accept(self) -> None:
        if self.shown:
            self._book.accept([self.shown.record.id])
            self.accepted.emit()

    def _remove(self) -> None:
        if self.shown:
            self._book.draw("Remove ROI", {self.shown.record.id: None})

    def _place(self) -> None:
        shown, store = self.shown, self._session.project.rois
        if shown is None:
            return

        def work() -> dict[int, Placement]:
            from hepascope.roi.placing import place

            return {shown.record.id: place(shown.record.info, shown.frame, store.adaptation())}

        self._session.load(("place", shown.record.id), work, lambda placed: self._book.edit("Place ROI", placed))

    def _copy_to_next(self) -> None:
        if self.shown:
            records, current = self.browser.records, self.shown.record.id
            following = [after for before, after in pairwise(records) if before.id == current]
            self._copy(following, then=lambda: self.browser.select(following[0].id))

    def _copy_to_patient(self) -> None:
        if self.shown:
            patient = self.shown.record.patient_id
            self._copy([entry.record for entry in self.browser.entries if entry.record.patient_id == patient])

    def _copy(self, targets: Sequence[ScanRecord], then: Callable[[], object] | None = None) -> None:
        project, roi = self._session.project, self.canvas.roi
        if self.shown is None or roi is None:
            return
        source = self.shown.record

        def work() -> dict[int, Roi]:
            from hepascope.cohort.placement_copying import copies_of

            return copies_of(project, roi, source, targets)

        def done(copies: dict[int, Roi]) -> None:
            self._book.draw("Copy ROI", copies)
            scans = f"{len(copies):,} scan{'s' * (len(copies) != 1)}"
            self._session.notify(f"Copied the ROI to {scans}." if copies else "No other scan there can take this ROI.")
            if copies and then:
                then()

        self._session.load(("copy roi", source.id), work, done)


def _preview(shown: Shown, roi: Roi) -> tuple[QImage, QSizeF]:
    from hepascope.imaging.bmode import grey
    from hepascope.roi.extraction import extract

    info = shown.record.info
    across, down = units_at(info, roi)
    if across.name == down.name == "mm":
        shape = QSizeF(roi.width * across.size, roi.height * down.size)
    else:
        rows, columns = shown.picture.pixels.shape[:2]
        shape = QSizeF(roi.width * columns / info.columns, roi.height * rows / info.rows * shown.picture.aspect)
    return image_of(grey(extract(info, shown.frame, roi).pixels)), shape
