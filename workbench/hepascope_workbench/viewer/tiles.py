"""The grid of thumbnails: how it is painted and how the keys move through it."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from hepascope.project.scans import ScanRecord
from hepascope_workbench.shell.session import Session
from hepascope_workbench.shell.theme import colours, icon
from hepascope_workbench.viewer.catalogue import Entry, Grid, GridModel, Index
from hepascope_workbench.viewer.thumbnails import Thumbnails

TILE_PX, PICTURE_HEIGHT_PX, INSET_PX = 112, 78, 6

type Decorator = Callable[[QPainter, QRectF, ScanRecord], object]


class Tiles(QTableView):
    columns_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.decorate: Decorator | None = None
        self.cells = GridModel()
        self.columns = 2
        self.thumbnails = Thumbnails(session, round(TILE_PX * 1.15 * self.devicePixelRatio()), self._in_view, self)
        self.thumbnails.arrived.connect(self.viewport().update)
        self.setModel(self.cells)
        self.setItemDelegate(_Painter(self))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.verticalScrollBar().setSingleStep(24)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(PICTURE_HEIGHT_PX + 2 * INSET_PX + self.fontMetrics().height())
        self.setAccessibleName("Scans by patient")

    @property
    def grid(self) -> Grid:
        return self.cells.grid

    def set_grid(self, grid: Grid) -> None:
        before = self.grid.headings
        self.cells.set_grid(grid)
        # Or each new height works out every row's place. Qt turns the header's updates on again by itself.
        self.verticalHeader().setUpdatesEnabled(False)
        resize, height = self.verticalHeader().resizeSection, self.fontMetrics().height() + 2 * INSET_PX
        headings, usual = grid.headings, self.verticalHeader().defaultSectionSize()
        for number in headings | before:  # a row keeps its height through a reset
            resize(number, height if number in headings else usual)
        self.updateGeometries()

    def moveCursor(self, action: QTableView.CursorAction, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        """Left and right run on through the patients; up and down stop at every row, however short."""
        grid, move = self.grid, self.CursorAction
        position = grid.position_at(self.currentIndex())
        if position is None:
            return self.cells.index_of(0) if grid.entries else QModelIndex()
        page = max(self.viewport().height() // self.verticalHeader().defaultSectionSize() - 1, 1)
        rows = {move.MoveUp: -1, move.MoveDown: 1, move.MovePageUp: -page, move.MovePageDown: page}.get(action, 0)
        column, last = self.currentIndex().column(), len(grid.entries) - 1
        for _ in range(abs(rows)):
            first, count, _ = grid.rows[grid.row_of[position]]
            if 0 <= (neighbour := first + count if rows > 0 else first - 1) <= last:
                first, count, _ = grid.rows[grid.row_of[neighbour]]
                position = first + min(column, count - 1)
        position += {move.MoveLeft: -1, move.MoveRight: 1, move.MoveHome: -last, move.MoveEnd: last}.get(action, 0)
        return self.cells.index_of(min(max(position, 0), last))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.columns != (columns := max(self.viewport().width() // TILE_PX, 1)):
            self.columns = columns
            self.columns_changed.emit()

    def _in_view(self, record: ScanRecord) -> bool:
        rows, bottom = self.grid.rows, self.rowAt(self.viewport().height())
        if not (rows and self.isVisible()):
            return False
        start, end = rows[max(self.rowAt(0), 0)][0], rows[bottom][0] + self.grid.columns
        return any(entry.record.id == record.id for entry in self.grid.entries[start:end])


class _Painter(QStyledItemDelegate):
    def __init__(self, tiles: Tiles) -> None:
        super().__init__(tiles)
        self._tiles = tiles

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        grid, cell = self._tiles.grid, QRectF(option.rect)
        first, count, is_heading = grid.rows[index.row()]
        painter.save()
        painter.setClipRect(cell)
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if is_heading:
            self._heading(painter, cell, grid.entries[first].patient, count)
        elif index.column() < count:
            self._tile(
                painter, cell, grid.entries[first + index.column()], QStyle.StateFlag.State_Selected in option.state
            )
        painter.restore()

    def _heading(self, painter: QPainter, cell: QRectF, patient: str, count: int) -> None:
        """Every cell of the row paints its own part of the one line."""
        line = QRectF(INSET_PX + 1, cell.top(), self._tiles.viewport().width() - 2 * INSET_PX - 2, cell.height() - 2)
        tally = f"{count:,} scan{'s' * (count != 1)}"
        painter.setPen(QColor(colours().muted))
        painter.drawText(line, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom, tally)
        room = line.width() - painter.fontMetrics().horizontalAdvance(tally) - INSET_PX
        font = painter.font()
        font.setWeight(QFont.Weight.DemiBold)
        painter.setFont(font)
        painter.setPen(QColor(colours().text))
        text = painter.fontMetrics().elidedText(patient, Qt.TextElideMode.ElideMiddle, int(room))
        painter.drawText(line, Qt.AlignmentFlag.AlignBottom, text)

    def _tile(self, painter: QPainter, cell: QRectF, entry: Entry, selected: bool) -> None:
        ground = QRectF(cell.left() + INSET_PX, cell.top() + INSET_PX, cell.width() - 2 * INSET_PX, PICTURE_HEIGHT_PX)
        if selected:
            painter.setPen(QPen(QColor(colours().accent), 1.5))
            painter.setBrush(QColor(colours().info_tint))
            painter.drawRoundedRect(cell.adjusted(2, 2, -2, -1), 5, 5)
        name = entry.short_name if self._tiles.grid.headed else entry.patient
        caption = "Excluded" if entry.record.excluded else name
        painter.setPen(QColor(colours().text if selected else colours().muted))
        caption = painter.fontMetrics().elidedText(caption, Qt.TextElideMode.ElideLeft, int(ground.width()))
        painter.drawText(cell.adjusted(0, ground.bottom() - cell.top(), 0, -2), Qt.AlignmentFlag.AlignCenter, caption)
        painter.setOpacity(0.35 if entry.record.excluded else 1)
        painter.fillRect(ground, QColor(colours().scan_ground))
        pixmap = self._tiles.thumbnails.get(entry.record)
        if pixmap is None:
            return
        if pixmap.isNull():
            icon("file-alert-outline", "scan_text").paint(painter, ground.adjusted(0, 26, 0, -26).toRect())
            return
        place = QRectF()
        place.setSize(QSizeF(pixmap.size()).scaled(ground.size(), Qt.AspectRatioMode.KeepAspectRatio))
        place.moveCenter(ground.center())
        painter.drawPixmap(place, pixmap, QRectF(pixmap.rect()))
        if (frames := entry.record.info.frames) > 1:
            text = f" {entry.record.frame + 1}/{frames} "
            badge = painter.boundingRect(ground, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom, text)
            painter.fillRect(badge, QColor(colours().scan_ground))
            painter.setPen(QColor(colours().scan_text))
            painter.drawText(badge, text)
        if self._tiles.decorate:
            self._tiles.decorate(painter, place, entry.record)
