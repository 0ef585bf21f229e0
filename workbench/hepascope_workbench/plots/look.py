"""Turns a figure's colours, dashes and markers into Qt's, for the window's present theme and font."""

from functools import lru_cache

from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPalette, QPen, QTransform
from PySide6.QtWidgets import QWidget

from hepascope.figures import palette, spec

SYMBOLS = dict(zip(spec.MARKERS, ("o", "s", "t1", "d", "t", "+", "x"), strict=True))
# A figure's small text is 7 points on paper, in lines of a little over 9.
_PAPER_LINE_PT = 9.5
_LIFT_IN_THE_DARK = 0.2  # towards white
MEASURED_TEXTS = 1024  # trying several arrangements measures the same words again and again


class Look:
    def __init__(self, widget: QWidget) -> None:
        colours = widget.palette()
        self.paper = colours.color(QPalette.ColorRole.Base)
        self.ink = colours.color(QPalette.ColorRole.Text)
        self.accent = colours.color(QPalette.ColorRole.Highlight)
        self.ratio = widget.devicePixelRatioF()  # a cosmetic pen counts the device's pixels
        self._dark = self.paper.lightness() < 128
        self.muted = QColor(palette.ON_PAPER[palette.MUTED]).lighter(135 if self._dark else 90)
        self.font = QFont(widget.font())
        self.bold = QFont(self.font)
        self.bold.setWeight(QFont.Weight.DemiBold)
        self.small = QFont(self.font)
        if self.font.pointSizeF() > 0:
            self.small.setPointSizeF(self.font.pointSizeF() * 0.9)
        self.measure = lru_cache(MEASURED_TEXTS)(QFontMetricsF(self.small).horizontalAdvance)
        self.measure_bold = lru_cache(MEASURED_TEXTS)(QFontMetricsF(self.bold).horizontalAdvance)
        self.line = QFontMetricsF(self.small).height() + 1
        self.pixels_per_point = self.line / _PAPER_LINE_PT
        self.swatch_width = 1.7 * self.line

    def colour(self, name: str, opacity: float = 1.0) -> QColor:
        roles = {palette.INK: self.ink, palette.MUTED: self.muted, palette.PAPER: self.paper}
        colour = QColor(roles.get(name) or name)
        if self._dark and name not in roles:
            shares = (colour.redF(), colour.greenF(), colour.blueF())
            colour.setRgbF(*(share + (1 - share) * _LIFT_IN_THE_DARK for share in shares))
        colour.setAlphaF(opacity)
        return colour

    def pen(self, colour: str, dash: spec.Dash = "solid", width: float = 0.6, opacity: float = 1.0) -> QPen:
        pen = QPen(self.colour(colour, opacity), width * self.pixels_per_point * self.ratio)
        pen.setCosmetic(True)
        pen.setCapStyle(Qt.PenCapStyle.FlatCap)
        if pattern := spec.DASH_PATTERNS[dash]:
            pen.setDashPattern(list(pattern))
        return pen

    def paint_legend_entry(self, painter: QPainter, entry: spec.Swatch, lines: list[str], corner: QPointF) -> None:
        x, y = corner.x(), corner.y() + self.line / 2
        length = self.swatch_width - 6
        if entry.dash:
            painter.setPen(self.pen(entry.colour, entry.dash, 1.1))
            painter.drawLine(QPointF(x, y), QPointF(x + length, y))
        if entry.marker:
            size = 5 * self.pixels_per_point
            painter.setPen(self.pen(entry.colour, width=1) if entry.hollow else Qt.PenStyle.NoPen)
            painter.setBrush(Qt.BrushStyle.NoBrush if entry.hollow else self.colour(entry.colour))
            placed = QTransform().translate(x + length * 0.6, y).scale(size, size)
            painter.drawPath(placed.map(Symbols[SYMBOLS[entry.marker]]))
        if not entry.dash and not entry.marker:
            patch = QRectF(x, y - self.line * 0.3, length, self.line * 0.6)
            painter.fillRect(patch, self.colour(entry.colour, entry.opacity))
        for row, line in enumerate(lines):
            self.write(painter, line, QRectF(x + self.swatch_width, corner.y() + row * self.line, 0, self.line))

    def write(
        self,
        painter: QPainter,
        text: str,
        place: QRectF,
        align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
        *,
        bold: bool = False,
        colour: QColor | None = None,
    ) -> None:
        painter.setFont(self.bold if bold else self.small)
        painter.setPen(colour or self.ink)
        painter.drawText(place, (align | Qt.AlignmentFlag.AlignVCenter).value | Qt.TextFlag.TextDontClip.value, text)
