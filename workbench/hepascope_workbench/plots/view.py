"""Draws any figure with pyqtgraph, and says what the user points at."""

import math
from dataclasses import replace
from itertools import batched

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPolygonF, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QGraphicsEllipseItem, QGraphicsPolygonItem, QWidget

from hepascope.figures import layout, spec
from hepascope.figures.palette import INK
from hepascope_workbench.plots import picking
from hepascope_workbench.plots.look import Look
from hepascope_workbench.plots.panel import Legend, PanelItem
from hepascope_workbench.plots.picking import Pick

ZOOM_STEP = 1.25
KEYS = (
    "Left and Right step through the points or move the threshold, Enter opens a point, Space selects its patient, "
    "Escape clears the selection, Page Down goes to the next panel, plus and minus zoom, and 0 shows everything."
)


class FigureView(pg.GraphicsView):
    """The wheel zooms, a double click shows everything again, and dragging draws a lasso where the points are
    patients; the right button pans. With `zoomable=False` the wheel is left to a surrounding scroll area."""

    hovered = Signal(object)  # Pick, or None on leaving it
    clicked = Signal(object)  # Pick
    selection_made = Signal(object)  # frozenset of patients' study codes
    cell_clicked = Signal(int, int, int)  # panel, row, column
    handle_moved = Signal(int, int)  # panel, index along the handle's curve

    def __init__(self, parent: QWidget | None = None, *, zoomable: bool = True) -> None:
        self.panels: list[PanelItem] = []
        self.figure: spec.Figure | None = None
        self.pointed: Pick | None = None
        super().__init__(parent)
        self._zoomable = zoomable
        self._legend = Legend()
        self._ring = QGraphicsEllipseItem(-7, -7, 14, 14)
        self._lasso = QGraphicsPolygonItem()
        for item in (self._legend, self._ring, self._lasso):
            item.setZValue(10)
            self.scene().addItem(item)
        self._ring.hide()
        self._current = 0
        self._stepped = -1
        self._path: list[QPointF] = []
        self._dragging = ""
        self.setAntialiasing(True)
        self._restyle()

    def set_figure(self, figure: spec.Figure | None) -> None:
        """Show a figure. Panels that keep their axes keep their zoom, so call it as often as the data change."""
        self.figure = figure
        count = len(figure.panels) if figure else 0
        while len(self.panels) > count:
            gone = self.panels.pop()
            self.scene().removeItem(gone)
            gone.deleteLater()
        while len(self.panels) < count:
            self.panels.append(PanelItem(self._look))
            self.scene().addItem(self.panels[-1])
        self._current = min(self._current, max(count - 1, 0))
        shared = layout.shared_legend(figure) if figure else ()
        if figure:
            for index, item in enumerate(self.panels):
                item.show_panel(figure, index, self._look, own_legend=not shared)
            self.setAccessibleName(figure.title)
            self.setAccessibleDescription(" ".join([*(p.note or p.message for p in figure.panels), KEYS]))
        self._arrange()

    def set_selection(self, patients: frozenset[str]) -> None:
        if self.figure and patients != self.figure.selected:
            self.set_figure(replace(self.figure, selected=patients))

    def shown_figure(self) -> spec.Figure | None:
        """The figure as it stands on screen, zoom and selection included, for export."""
        return self.figure and replace(self.figure, panels=[item.shown_panel() for item in self.panels])

    def position_of(self, panel: int, x: float, y: float) -> QPointF:
        """Where a pair of values lies in this widget."""
        across, down = self.panels[panel].in_scene([x], [y])
        return QPointF(across[0], down[0])

    def point_at_key(self, key: str) -> None:
        """Ring the first point with this key, as if the pointer were on it."""
        for number, item in enumerate(self.panels):
            for points in picking.keyed_points(item.panel):
                if len(found := np.flatnonzero(np.asarray(points.keys) == key)):
                    self._point_at(picking.pick_of(number, points, int(found[0])))
                    return

    def reset_zoom(self) -> None:
        for item in self.panels:
            item.reset_zoom()
        self._point_at(None)

    def close(self) -> bool:
        return QWidget.close(self)  # pyqtgraph's own would destroy the scene

    def sizeHint(self) -> QSize:
        return QSize(round(30 * self._look.line), round(20 * self._look.line))

    def _restyle(self) -> None:
        self._look = Look(self)
        self.setBackground(self._look.paper)
        self._ring.setPen(self._look.pen(INK, width=1))
        self._lasso.setPen(self._look.pen(INK, "dashed"))
        self._lasso.setBrush(self._look.colour(INK, 0.07))
        self.set_figure(self.figure)

    def _arrange(self) -> None:
        self._point_at(None)  # the points are about to move
        look, edge = self._look, self._look.line * 0.7
        area = QRectF(self.rect()).adjusted(edge, edge, -edge, -edge)
        shared = layout.shared_legend(self.figure) if self.figure else ()
        indent = 3 * look.line
        if legend_height := self._legend.fill(shared, max(area.width() - indent, 20), look):
            area.setBottom(area.bottom() - legend_height - 4)
        if not self.figure or not self.panels:
            return
        bottom = self._place_panels(area, edge, self._columns(self.figure, area, edge))
        self._legend.setPos(area.left() + indent, bottom + 4)

    def _place_panels(self, area: QRectF, gap: float, columns: int) -> float:
        """Returns where the last row ends."""
        rows = list(batched(self.panels, columns, strict=False))
        width = max((area.width() + gap) / len(rows[0]) - gap, 40)
        height = max((area.height() + gap) / len(rows) - gap, 40)
        top = area.top()
        for row in rows:
            header = max(item.header_height(QSizeF(width, height)) for item in row)
            cells = [QRectF(area.left() + column * (width + gap), top, width, height) for column in range(len(row))]
            top += max(item.place(cell, header) for item, cell in zip(row, cells, strict=True)) + gap
        return top - gap

    def _columns(self, figure: spec.Figure, area: QRectF, gap: float) -> int:
        """The figure's own, unless a grid of square panels would be much larger in another arrangement."""
        squares = [item for item in self.panels if item.panel.equal]
        if len(self.panels) < 3 or not squares or not all(panel.equal or panel.message for panel in figure.panels):
            return figure.columns

        def side(columns: int) -> float:
            self._place_panels(area, gap, columns)
            return min(item.box.geometry().width() for item in squares) * (1.2 if columns == figure.columns else 1)

        count = len(self.panels)
        return max(sorted({figure.columns, *(math.ceil(count / rows) for rows in range(1, count + 1))}), key=side)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange) and hasattr(self, "_look"):
            self._restyle()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self.panels and self._look.ratio != self.devicePixelRatioF():  # it has moved to another screen
            self._restyle()
        elif self.panels:
            self._arrange()

    def _panel_at(self, at: QPointF) -> int | None:
        return next((n for n, item in enumerate(self.panels) if item.box.sceneBoundingRect().contains(at)), None)

    def _point_at(self, pick: Pick | None) -> None:
        if pick == self.pointed:
            return
        self.pointed = pick
        self._ring.setVisible(pick is not None and bool(picking.keyed_points(self.panels[pick.panel].panel)))
        if pick:
            self._ring.setPos(self.position_of(pick.panel, pick.x, pick.y))
        self.hovered.emit(pick)

    def _near_handle(self, number: int, at: QPointF) -> bool:
        handle = picking.handle_of(self.panels[number].panel)
        if handle is None:
            return False
        return picking.nearest(self.panels[number], handle.x, handle.y, at)[0] <= 2 * picking.REACH_PIXELS

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        if (number := self._panel_at(at)) is None:
            return
        self._current, self._path, self._dragging = number, [at], ""
        if event.button() == Qt.MouseButton.LeftButton and self._near_handle(number, at):
            self._dragging = "handle"
            self._drag(at)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        if not self._path or not self.panels:
            self._hover(at)
            return
        if not self._dragging and (at - self._path[0]).manhattanLength() >= QApplication.startDragDistance():
            left = bool(event.buttons() & Qt.MouseButton.LeftButton)
            self._dragging = "lasso" if left and picking.can_lasso(self.panels[self._current].panel) else "pan"
            self._point_at(None)
        self._drag(at)

    def _hover(self, at: QPointF) -> None:
        number = self._panel_at(at)
        self._point_at(None if number is None else picking.pick_at(number, self.panels[number], at))
        if number is not None and self._near_handle(number, at):
            self.viewport().setCursor(Qt.CursorShape.OpenHandCursor)
        elif self.pointed or (number is not None and picking.cell_at(self.panels[number], at)):
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        else:
            self.viewport().unsetCursor()

    def _drag(self, at: QPointF) -> None:
        item = self.panels[self._current]
        if self._dragging == "handle" and (handle := picking.handle_of(item.panel)):
            self._move_handle(handle, picking.nearest(item, handle.x, handle.y, at)[1])
        elif self._dragging == "lasso":
            self._path.append(at)
            self._lasso.setPolygon(QPolygonF(self._path))
        elif self._dragging == "pan":
            item.pan(self._path[-1], at)
            self._path = [at]

    def _move_handle(self, handle: spec.Handle, index: int) -> None:
        if index != handle.index and 0 <= index < len(handle.x):
            self.handle_moved.emit(self._current, index)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        path, dragging, self._path, self._dragging = self._path, self._dragging, [], ""
        self._lasso.setPolygon(QPolygonF())
        if not path or not self.figure or not self.panels:
            return
        item = self.panels[self._current]
        adding = event.modifiers() & (Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier)
        kept = self.figure.selected if adding else frozenset()
        if dragging == "lasso":
            self._select(kept | picking.patients_inside(item, path))
        elif dragging or event.button() != Qt.MouseButton.LeftButton:
            return
        elif (pick := picking.pick_at(self._current, item, path[0])) and adding and pick.patient:
            self._select(kept ^ {pick.patient})
        elif pick:
            self.clicked.emit(pick)
        elif cell := picking.cell_at(item, path[0]):
            self.cell_clicked.emit(self._current, *cell)
        elif picking.can_lasso(item.panel):
            self._select(kept)

    def _select(self, patients: frozenset[str]) -> None:
        self.set_selection(patients)
        self.selection_made.emit(patients)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.reset_zoom()

    def wheelEvent(self, event: QWheelEvent) -> None:
        number = self._panel_at(event.position())
        if number is None or not self._zoomable:
            event.ignore()
            return
        self._point_at(None)
        self.panels[number].zoom(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.figure or not self.panels:
            event.ignore()
            return
        item, pick = self.panels[self._current], self.pointed
        match event.key():
            case Qt.Key.Key_Right | Qt.Key.Key_Left:
                self._step(1 if event.key() == Qt.Key.Key_Right else -1)
            case Qt.Key.Key_PageDown | Qt.Key.Key_PageUp:
                self._current = (self._current + (1 if event.key() == Qt.Key.Key_PageDown else -1)) % len(self.panels)
                self._step(0)
            case Qt.Key.Key_Return | Qt.Key.Key_Enter if pick:
                self.clicked.emit(pick)
            case Qt.Key.Key_Space if pick and pick.patient:
                self._select(self.figure.selected ^ {pick.patient})
            case Qt.Key.Key_Escape if self.figure.selected:
                self._select(frozenset())
            case Qt.Key.Key_Plus | Qt.Key.Key_Equal | Qt.Key.Key_Minus:
                centre = self._ring.pos() if pick else None
                item.zoom(1 / ZOOM_STEP if event.key() == Qt.Key.Key_Minus else ZOOM_STEP, centre)
            case Qt.Key.Key_0 | Qt.Key.Key_Home:
                self.reset_zoom()
            case _:
                event.ignore()

    def _step(self, by: int) -> None:
        """Move the threshold, or go to the next point from left to right."""
        panel = self.panels[self._current].panel
        if handle := picking.handle_of(panel):
            self._move_handle(handle, handle.index + by * max(1, len(handle.x) // 200))
        elif marks := picking.keyed_points(panel):
            order = np.argsort(np.concatenate([points.x for points in marks]), kind="stable")
            self._stepped = (self._stepped + by) % len(order)
            index = int(order[self._stepped])
            for points in marks:
                if 0 <= index < len(points.x):
                    self._point_at(picking.pick_of(self._current, points, index))
                index -= len(points.x)
