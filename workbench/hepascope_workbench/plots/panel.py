"""One panel on screen: a pyqtgraph view box, and around it the title, axes and legend as plain text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem

from hepascope.figures import layout, spec
from hepascope.figures.palette import MUTED, PAPER
from hepascope_workbench.plots.items import items_for
from hepascope_workbench.plots.look import Look

TICK = 4
TALLEST = 1.2  # times the shape that a panel has on paper
DEEPEST_ZOOM = 1e4
ASIDE_LINES = 11  # the least width of a note and legend beside their plot, in heights of a line


class Legend(pg.GraphicsWidget):
    def __init__(self, parent: QGraphicsItem | None = None) -> None:
        super().__init__(parent)
        self._entries: list[tuple[spec.Swatch, list[str], QPointF]] = []
        self._look: Look | None = None

    def fill(self, entries: Sequence[spec.Swatch], width: float, look: Look) -> float:
        """Set the entries in rows of the given width, and return their height."""
        placed, rows = layout.set_legend(entries, width, look.measure, look.swatch_width, look.line)
        self._entries = [(entry, lines, QPointF(offset, row * look.line)) for entry, lines, row, offset in placed]
        self._look, height = look, rows * look.line
        self.resize(width, height)
        self.update()
        return height

    def paint(self, painter: QPainter, *_: object) -> None:
        if self._look and self._entries:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), self._look.colour(PAPER, 0.7))
            for entry in self._entries:
                self._look.paint_legend_entry(painter, *entry)


class PanelItem(pg.GraphicsWidget):
    """`box` holds the marks. Until the user zooms or pans, it shows the panel's own limits."""

    def __init__(self, look: Look) -> None:
        super().__init__()
        self.box = pg.ViewBox(self, enableMouse=False, enableMenu=False, defaultPadding=0)
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemUsesExtendedStyleOption)
        self.box.disableAutoRange()
        self.box.setZValue(0)
        self.panel = spec.Panel(())
        self.zoomed = False
        self._legend = Legend(self)
        self._legend.setZValue(1)
        self._look = look
        self._heading = ""
        self._entries: Sequence[spec.Swatch] = ()
        self._title: list[str] = []
        self._note: list[str] = []
        self._note_corner = QPointF()
        self._aside = False
        self._y_label: list[str] = []
        self._home = ((0.0, 1.0), (0.0, 1.0))
        self._tick_height = 0.0
        self._shape = 1.0
        self._alone = True
        self._drawn: list[tuple[spec.Mark, list[QGraphicsItem]]] = []
        self._selected: frozenset[str] = frozenset()

    def show_panel(self, figure: spec.Figure, index: int, look: Look, own_legend: bool) -> None:
        """Marks that were there before keep their items, and the zoom stays while the axes mean the same."""
        panel, before = figure.panels[index], self.panel
        self.zoomed &= (panel.x, panel.y, panel.title) == (before.x, before.y, before.title)
        reusable = look is self._look and (panel.x.log, panel.y.log) == (before.x.log, before.y.log)
        old = {id(mark): items for mark, items in self._drawn}
        self.panel, self._look, self._heading = panel, look, layout.heading(figure, index)
        self._entries = layout.legend(panel) if own_legend else ()
        drawn = []
        for order, mark in enumerate(panel.marks):
            refaded = isinstance(mark, spec.Points) and figure.selected != self._selected
            if reusable and not refaded and id(mark) in old:
                items = old.pop(id(mark))
            else:
                items = list(items_for(mark, panel, figure.selected, look))
                for item in items:
                    self.box.addItem(item, ignoreBounds=True)
            for item in items:
                item.setZValue(order + 2)
            drawn.append((mark, items))
        for items in old.values():
            for item in items:
                self.box.removeItem(item)
        self._drawn, self._selected = drawn, figure.selected
        self._home, self._shape = layout.limits(panel), layout.shape(panel)
        self._alone = len(figure.panels) == 1
        self.box.invertX(panel.x.flipped)
        self.box.invertY(panel.y.flipped)
        if not self.zoomed:
            self.reset_zoom()

    def reset_zoom(self) -> None:
        self.zoomed = False
        x, y = layout.scaled(self.panel.x, self._home[0]), layout.scaled(self.panel.y, self._home[1])
        self.box.setRange(xRange=x, yRange=y, padding=0)
        self.update()

    def zoom(self, factor: float, centre: QPointF | None = None) -> None:
        """Enlarge about a point of the scene. Zooming out ends at the whole panel."""
        whole = np.ptp(layout.scaled(self.panel.x, self._home[0]))
        width = self.box.viewRect().width() / factor
        if width >= whole:
            self.reset_zoom()
        elif width > whole / DEEPEST_ZOOM:
            self.zoomed = True
            self.box.scaleBy((1 / factor, 1 / factor), self.box.mapSceneToView(centre) if centre else None)
            self.update()

    def pan(self, start: QPointF, end: QPointF) -> None:
        if self.zoomed:
            self.box.translateBy(self.box.mapSceneToView(start) - self.box.mapSceneToView(end))
            self.update()

    def in_scene(self, x: spec.Numbers, y: spec.Numbers) -> tuple[np.ndarray, np.ndarray]:
        """Where values lie in the view's pixels."""
        self.box.updateMatrix()
        matrix = self.box.childGroup.sceneTransform()
        x, y = layout.scaled(self.panel.x, x), layout.scaled(self.panel.y, y)
        return x * matrix.m11() + matrix.dx(), y * matrix.m22() + matrix.dy()

    def shown_panel(self) -> spec.Panel:
        """The panel with the limits that it has on screen."""
        if not self.zoomed:
            return self.panel
        x, y = self._spans()
        return replace(self.panel, x=replace(self.panel.x, limits=x), y=replace(self.panel.y, limits=y), redraw=None)

    def _spans(self) -> list[layout.Limits]:
        pairs = zip((self.panel.x, self.panel.y), self.box.viewRange(), strict=True)
        return [(10**low, 10**high) if axis.log else (low, high) for axis, (low, high) in pairs]

    def header_height(self, size: QSizeF) -> float:
        """Break the title and note into lines for a cell of this size. In a wide cell of a grid, the note stands
        beside a square plot, which can then be larger."""
        look, panel = self._look, self.panel
        self._title = layout.wrap(self._heading, size.width(), look.measure_bold)
        title = len(self._title) * (look.line + 4) + look.line / 2
        spare = size.width() - self._margin(size.width()) - (size.height() - title - self._below(1)) / self._shape
        self._aside = panel.equal and not (self._alone or panel.x.hidden) and spare >= (ASIDE_LINES + 1) * look.line
        self._note = layout.wrap(panel.note, spare - look.line if self._aside else size.width(), look.measure)
        return title + (0 if self._aside else len(self._note) * look.line)

    def _margin(self, cell_width: float, label_lines: int = 1) -> float:
        look, axis = self._look, self.panel.y
        names = [look.measure(text) for _, text in layout.ticks(axis, self._home[1], 10)]
        widest = min(max([*names, look.measure("0.000")]), cell_width * 0.42)
        return 0 if axis.hidden else widest + TICK + 6 + look.line * label_lines * bool(axis.label)

    def _below(self, name_lines: int) -> float:
        axis = self.panel.x
        return 0 if axis.hidden else TICK + self._look.line * (name_lines + bool(axis.label)) + 4

    def place(self, cell: QRectF, header: float) -> float:
        """Fill the cell, or as much of it as equal axes allow, and return the height that took."""
        look, label = self._look, self.panel.y.label
        self.setGeometry(cell)
        for lines in (1, 2):
            bottom = self._place(cell, header, self._margin(cell.width(), lines))
            room = self.box.geometry().height() + look.line / 2
            if look.measure(label) <= room:
                break
        self._y_label = layout.shortened(label, room, 2, look.measure)
        self.update()
        return bottom

    def _place(self, cell: QRectF, header: float, margin: float) -> float:
        look, panel = self._look, self.panel
        width = max(cell.width() - margin - (0 if panel.x.hidden else look.line * 0.8), 20)
        rows = max((len(self._name_lines(name, width / len(panel.x.names))) for name in panel.x.names), default=1)
        self._tick_height, below = TICK + look.line * rows, self._below(rows)
        height = max(cell.height() - header - below, 20)
        tallest = max(width * self._shape * TALLEST, len(panel.y.names) * look.line * 4.5)

        entry_width = max((look.swatch_width + look.measure(entry.label) for entry in self._entries), default=0) + 2
        side = min(width, height / self._shape) if panel.equal else width
        inside = layout.fits_inside(panel, entry_width / side, len(self._entries) * look.line / height)
        beside = not inside and (self._aside or (panel.equal and width - side > entry_width + look.line))
        indent = margin if entry_width <= width else 0
        room = min(entry_width, cell.width() - margin - side - look.line) if beside else cell.width() - indent
        legend_height = self._legend.fill(self._entries, entry_width if inside else room, look)
        if legend_height and not inside and not beside:
            height = max(height - legend_height - 4, 20)
        if panel.equal:
            width = min(width, height / self._shape)
            height = width * self._shape
        if not self._alone or panel.y.names or panel.y.hidden:
            height = min(height, tallest)
        left = (cell.width() - width) / 2 if panel.x.hidden and panel.y.hidden else margin
        plot = QRectF(round(left), round(header), round(width), round(height))
        self.box.setGeometry(plot)
        aside = QPointF(plot.right() + look.line, plot.top())
        self._note_corner = aside if self._aside else QPointF(0, len(self._title) * (look.line + 4))
        if inside:
            x = plot.left() + 8 if "left" in panel.legend else plot.right() - entry_width - 2
            self._legend.setPos(x, plot.top() if "upper" in panel.legend else plot.bottom() - legend_height - 5)
        elif beside:
            self._legend.setPos(aside + QPointF(0, (len(self._note) + 0.4) * look.line * self._aside))
        else:
            self._legend.setPos(indent, plot.bottom() + below + 2)
        return max(plot.bottom() + below, self._legend.y() + legend_height)

    def _name_lines(self, name: str, width: float, most: int = 3) -> list[str]:
        return layout.shortened(name, max(width - 2, 20), most, self._look.measure)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, *_: object) -> None:
        look, plot = self._look, self.box.geometry()
        if plot.adjusted(2, 0, 0, -2).contains(option.exposedRect) and not self.panel.message:
            return  # only the hover ring has moved
        for row, line in enumerate(self._title):
            look.write(painter, line, QRectF(0, row * (look.line + 4), 0, look.line + 2), bold=True)
        for row, line in enumerate(self._note):
            look.write(painter, line, QRectF(0, row * look.line, 0, look.line).translated(self._note_corner))
        message = "\n".join(layout.wrap(self.panel.message, min(plot.width(), 32 * look.line), look.measure))
        look.write(painter, message, plot, Qt.AlignmentFlag.AlignHCenter, colour=look.muted)
        x_span, y_span = self._spans()
        if not self.panel.x.hidden:
            self._paint_x_axis(painter, plot, x_span)
        if not self.panel.y.hidden:
            self._paint_y_axis(painter, plot, y_span)

    def _paint_x_axis(self, painter: QPainter, plot: QRectF, span: layout.Limits) -> None:
        look, axis, centred = self._look, self.panel.x, Qt.AlignmentFlag.AlignHCenter
        ticks = layout.ticks(axis, span, min(round(plot.width() / look.line / 3), 9))
        places = self.in_scene([at for at, _ in ticks], [])[0] - self.x()
        painter.setPen(look.pen(MUTED))
        painter.drawLine(plot.bottomLeft(), plot.bottomRight())
        for x, (_, text) in zip(places, ticks, strict=True):
            painter.setPen(look.pen(MUTED))
            painter.drawLine(QPointF(x, plot.bottom()), QPointF(x, plot.bottom() + TICK))
            for row, line in enumerate(self._name_lines(text, plot.width() / len(ticks)) if axis.names else [text]):
                look.write(painter, line, QRectF(x, plot.bottom() + TICK + row * look.line, 0, look.line), centred)
        room = 2 * min(plot.center().x(), self.width() - plot.center().x())
        place = QRectF(plot.left(), plot.bottom() + self._tick_height + 1, plot.width(), look.line)
        look.write(painter, "".join(self._name_lines(axis.label, room, 1)), place, centred)

    def _paint_y_axis(self, painter: QPainter, plot: QRectF, span: layout.Limits) -> None:
        look, axis = self._look, self.panel.y
        ticks = layout.ticks(axis, span, min(round(plot.height() / look.line / (3 if self.panel.equal else 2.3)), 9))
        places = self.in_scene([], [at for at, _ in ticks])[1] - self.y()
        most_lines = max(round(plot.height() / max(len(ticks), 1) / look.line), 1)
        painter.setPen(look.pen(MUTED))
        painter.drawLine(plot.bottomLeft(), plot.topLeft())
        for y, (_, text) in zip(places, ticks, strict=True):
            painter.setPen(look.pen(MUTED))
            painter.drawLine(QPointF(plot.left() - TICK, y), QPointF(plot.left(), y))
            name = "\n".join(self._name_lines(text, self.width() * 0.42 + 2, most_lines))
            look.write(painter, name, QRectF(plot.left() - TICK - 3, y, 0, 0), Qt.AlignmentFlag.AlignRight)
        painter.save()
        painter.translate(0, plot.center().y())
        painter.rotate(-90)
        for row, line in enumerate(self._y_label):
            look.write(painter, line, QRectF(0, row * look.line, 0, look.line), Qt.AlignmentFlag.AlignHCenter)
        painter.restore()
