"""The pyqtgraph items that draw each kind of mark."""

from collections.abc import Iterator

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPolygonF, QTransform
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPolygonItem, QGraphicsRectItem

from hepascope.figures import layout, spec
from hepascope.figures.palette import PAPER
from hepascope_workbench.plots.cloud import PointCloud
from hepascope_workbench.plots.look import SYMBOLS, Look

MOST_MARKERS = 2_000


def items_for(mark: spec.Mark, panel: spec.Panel, selected: frozenset[str], look: Look) -> Iterator[QGraphicsItem]:
    """Items in the view's coordinates, which are logarithms on a log axis."""

    def across(values: spec.Numbers) -> np.ndarray:
        return layout.scaled(panel.x, values)

    def up(values: spec.Numbers) -> np.ndarray:
        return layout.scaled(panel.y, values)

    match mark:
        case spec.Points():
            yield from _points(mark, across(mark.x), up(mark.y), selected, look)
        case spec.Line():
            pen = look.pen(mark.colour, mark.dash, mark.width, mark.opacity)
            yield pg.PlotCurveItem(across(mark.x), up(mark.y), pen=pen, connect="finite", antialias=True)
        case spec.Area():
            x, y = across(mark.x), np.concatenate([up(mark.low), up(mark.high)[::-1]])
            corners = zip(np.concatenate([x, x[::-1]]), y, strict=True)
            area = QGraphicsPolygonItem(QPolygonF([QPointF(*at) for at in corners if np.isfinite(at).all()]))
            area.setPen(Qt.PenStyle.NoPen)
            area.setBrush(look.colour(mark.colour, mark.opacity))
            yield area
        case spec.Intervals():
            at, ends = np.repeat(mark.at, 2), np.column_stack([mark.low, mark.high]).ravel()
            x, y = (at, ends) if mark.along == "y" else (ends, at)
            pen = look.pen(mark.colour, width=mark.width)
            yield pg.PlotCurveItem(across(x), up(y), pen=pen, connect="pairs", antialias=True)
        case spec.Bars():
            brush = look.colour(mark.colour)
            yield pg.BarGraphItem(x=mark.x, height=mark.height, width=mark.width, brush=brush, pen=pg.mkPen(None))
        case spec.Rule():
            at = (across if mark.axis == "x" else up)([mark.at])[0]
            yield pg.InfiniteLine(at, 90 * (mark.axis == "x"), look.pen(mark.colour, mark.dash, mark.width))
            if mark.text:
                yield _RuleText(mark, at, look)
        case spec.Band():
            yield _Tint(
                mark, np.nan_to_num((across if mark.axis == "x" else up)([mark.low, mark.high]), nan=-1e300), look
            )
        case spec.Cells():
            opacities = layout.cell_opacities(mark)
            for row, column in np.ndindex(mark.counts.shape):
                cell = QGraphicsRectItem(column - 0.5, row - 0.5, 1, 1)
                cell.setPen(look.pen(PAPER, width=1))
                cell.setBrush(look.colour(mark.colour, opacities[row, column]))
                yield cell
                yield _Words(spec.Text(column, row, f"{mark.counts[row, column]:,}"), QPointF(column, row), look)
        case spec.Picture():
            picture = _SmoothImage(mark.pixels, levels=(0, 255), axisOrder="row-major")
            picture.setRect(mark.x, mark.y, mark.width, mark.height)
            yield picture
        case spec.Box():
            box = QGraphicsRectItem(mark.x, mark.y, mark.width, mark.height)
            box.setPen(look.pen(mark.colour, width=mark.line_width))
            box.setBrush(look.colour(mark.colour, mark.fill))
            yield box
            yield from items_for(layout.box_text(mark), panel, selected, look)
        case spec.Text() if mark.text:
            yield _Words(mark, QPointF(across([mark.x])[0], up([mark.y])[0]), look)
        case spec.Arrow():
            yield _Arrow(mark, across([mark.start[0], mark.end[0]]), up([mark.start[1], mark.end[1]]), look)
        case spec.Handle():
            yield ring(across(mark.x)[mark.index], up(mark.y)[mark.index], mark.colour, look)


def ring(x: float, y: float, colour: str, look: Look) -> pg.ScatterPlotItem:
    size = layout.HANDLE_SIZE * look.pixels_per_point * 1.2
    pen, brush = look.pen(colour, width=1.1), look.colour(PAPER, 0.25)
    return pg.ScatterPlotItem([x], [y], size=size, pen=pen, brush=brush, antialias=True)


def _points(
    points: spec.Points, x: np.ndarray, y: np.ndarray, selected: frozenset[str], look: Look
) -> Iterator[QGraphicsItem]:
    size, groups = layout.point_look(points)[0] * look.pixels_per_point * 1.1, layout.point_groups(points)
    for layer in layout.point_layers(points, selected):
        rows, alpha = layer.rows, layer.opacity
        if rows.sum() > MOST_MARKERS:
            colours = [look.colour(swatch.colour) for swatch in layer.swatches]
            yield PointCloud(x[rows], y[rows], groups[rows], colours, size, alpha)
            continue
        for index, swatch in enumerate(layer.swatches):
            if (chosen := rows & (groups == index) & np.isfinite(x) & np.isfinite(y)).any():
                yield pg.ScatterPlotItem(
                    x[chosen],
                    y[chosen],
                    size=size,
                    symbol=SYMBOLS[swatch.marker or "circle"],
                    pen=look.pen(swatch.colour, width=1, opacity=alpha) if swatch.hollow else pg.mkPen(None),
                    brush=pg.mkBrush(None) if swatch.hollow else look.colour(swatch.colour, alpha),
                    antialias=True,
                )


class _SmoothImage(pg.ImageItem):
    def paint(self, painter: QPainter, *rest: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        super().paint(painter, *rest)


class _InPixels(pg.GraphicsObject):
    """An item placed by the data but drawn in the screen's pixels, so that zooming does not stretch it."""

    def __init__(self, look: Look) -> None:
        super().__init__()
        self._look = look

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        to_pixels = painter.transform()
        painter.resetTransform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.draw(painter, to_pixels)

    def draw(self, painter: QPainter, to_pixels: QTransform) -> None:
        raise NotImplementedError


class _Words(_InPixels):
    def __init__(self, text: spec.Text, at: QPointF, look: Look) -> None:
        super().__init__(look)
        self._text, self._at = text, at

    def draw(self, painter: QPainter, to_pixels: QTransform) -> None:
        text, look, at = self._text, self._look, to_pixels.map(self._at)
        view, measure = to_pixels.mapRect(self.boundingRect()), look.measure_bold if text.bold else look.measure
        lines = layout.wrap(text.text, abs(text.width * to_pixels.m11()) if text.width else np.inf, measure)
        if view.left() <= at.x() + 1 and at.x() - 1 <= view.right():
            inside = (view.left() + 2, view.right() - 2)
            at.setX(layout.kept_within(at.x(), max(map(measure, lines)), text.anchor[0], inside))
        flags = Qt.AlignmentFlag
        align = (flags.AlignLeft, flags.AlignHCenter, flags.AlignRight)[round(text.anchor[0] * 2)]
        for number, line in enumerate(lines):
            place = QRectF(at.x(), at.y() + (number - text.anchor[1] * len(lines)) * look.line, 0, look.line)
            if text.backed:
                wide = look.measure(line)
                painter.fillRect(place.adjusted(-wide * text.anchor[0], 1, wide * (1 - text.anchor[0]), -1), look.paper)
            look.write(painter, line, place, align, bold=text.bold, colour=look.colour(text.colour))


class _RuleText(_InPixels):
    def __init__(self, rule: spec.Rule, at: float, look: Look) -> None:
        super().__init__(look)
        self._rule, self._at = rule, at

    def draw(self, painter: QPainter, to_pixels: QTransform) -> None:
        look, view, at = self._look, to_pixels.mapRect(self.boundingRect()), to_pixels.map(QPointF(self._at, self._at))
        place = QRectF(0, 0, look.measure(self._rule.text), look.line - 2)
        if self._rule.axis == "x":
            place.moveTopLeft(QPointF(at.x() + 4, view.top() + 2))
        else:
            place.moveBottomRight(QPointF(view.right() - 3, at.y() - 2))
        painter.fillRect(place, look.colour(PAPER, 0.6))
        look.write(painter, self._rule.text, place)


class _Tint(_InPixels):
    def __init__(self, band: spec.Band, ends: np.ndarray, look: Look) -> None:
        super().__init__(look)
        self._band, self._ends = band, ends

    def draw(self, painter: QPainter, to_pixels: QTransform) -> None:
        area = self.boundingRect()
        if self._band.axis == "x":
            low, high = np.clip(self._ends, area.left(), area.right())
            area.setCoords(low, area.top(), high, area.bottom())
        else:
            low, high = np.clip(self._ends, area.top(), area.bottom())
            area.setCoords(area.left(), low, area.right(), high)
        painter.fillRect(to_pixels.mapRect(area), self._look.colour(self._band.colour, self._band.opacity))


class _Arrow(_InPixels):
    def __init__(self, arrow: spec.Arrow, x: np.ndarray, y: np.ndarray, look: Look) -> None:
        super().__init__(look)
        self._colour, self._start, self._end = arrow.colour, QPointF(x[0], y[0]), QPointF(x[1], y[1])

    def draw(self, painter: QPainter, to_pixels: QTransform) -> None:
        start, end = to_pixels.map(self._start), to_pixels.map(self._end)
        back = start - end
        back *= 3.5 * self._look.pixels_per_point / max(float(np.hypot(back.x(), back.y())), 1)
        side = QPointF(-back.y(), back.x()) * 0.45
        painter.setPen(self._look.pen(self._colour, width=0.8))
        painter.drawLine(start, end + back)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self._look.colour(self._colour))
        painter.drawPolygon([end, end + back + side, end + back - side])
