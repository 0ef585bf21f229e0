"""The contact sheet: every automatic ROI that the user has not yet judged, the worst first."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QItemSelectionModel, QRectF, QSize, QSizeF, QStringListModel, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from hepascope.project.scans import ScanRecord
from hepascope.roi.placement import Flag, Placement
from hepascope_workbench.rois.outlines import draw_on_thumbnail
from hepascope_workbench.shell.session import Session
from hepascope_workbench.shell.theme import colours, icon
from hepascope_workbench.viewer.catalogue import Entry, Index
from hepascope_workbench.viewer.thumbnails import Thumbnails

TILE_PX, INSET_PX = 176, 5

type Card = tuple[Entry, Placement]


def awaits_judgement(record: ScanRecord, placement: Placement) -> bool:
    """A scan that was excluded for want of an ROI is shown, so that the user sees why."""
    return not placement.users_own and not (record.excluded and placement.roi)


def worst_first(entries: Sequence[Entry], placements: Mapping[int, Placement]) -> tuple[list[Card], list[str]]:
    """The sheet's cards, and what a screen reader says of each."""
    cards = [
        (entry, placement)
        for entry in entries
        if (placement := placements.get(entry.record.id)) and awaits_judgement(entry.record, placement)
    ]
    cards.sort(key=lambda card: -card[1].doubt)
    return cards, [f"{entry.patient}, {entry.name}: {_verdict(placement)}" for entry, placement in cards]


class ContactSheet(QListView):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.cards: list[Card] = []
        self._texts = QStringListModel(self)
        self.thumbnails = Thumbnails(session, round(1.2 * TILE_PX * self.devicePixelRatio()), self._is_due, self)
        self.thumbnails.arrived.connect(self.viewport().update)
        self.setModel(self._texts)
        self.setItemDelegate(_Tile(self))
        self.setFlow(self.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(self.ResizeMode.Adjust)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerItem)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setGridSize(QSize(TILE_PX, TILE_PX))
        self.setAccessibleName("Automatic ROIs, the worst first")

    @property
    def selected(self) -> list[int]:
        """Scan ids."""
        selection = self.selectionModel().selection()
        spans = [selection.at(index) for index in range(selection.count())]
        return [entry.record.id for span in spans for entry, _ in self.cards[span.top() : span.bottom() + 1]]

    @property
    def seen(self) -> list[int]:
        """The ids of the scans that are on screen whole, with their picture."""
        records = [entry.record for entry, _ in self._on_screen(sheets=1)]
        return [record.id for record in records if self.thumbnails.get(record)]

    def show_cards(self, cards: list[Card], texts: list[str]) -> None:
        """The place in the sheet is kept, so that what follows an accepted scan moves up under the cursor."""
        row, scrolled = max(self.currentIndex().row(), 0), self.verticalScrollBar().value()
        self.cards = cards
        self._texts.setStringList(texts)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)
        if cards:
            current = self._texts.index(min(row, len(cards) - 1))
            self.setAutoScroll(False)
            self.selectionModel().setCurrentIndex(current, QItemSelectionModel.SelectionFlag.ClearAndSelect)
            self.setAutoScroll(True)

    def read_ahead(self) -> None:
        """Have the next sheet's pictures ready by the time this one is accepted."""
        for entry, _ in self._on_screen(sheets=2):
            self.thumbnails.get(entry.record)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Stretch the tiles so that whole rows and columns fill the view."""
        width, height = self.viewport().width() - 1, self.viewport().height()
        tile_width = width // max(round(width / TILE_PX), 1)
        rows = max(round(height / (0.75 * tile_width + 2 * self.fontMetrics().height())), 1)
        self.setGridSize(QSize(tile_width, max(height // rows, 60)))
        super().resizeEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Letters are commands here."""

    def _on_screen(self, sheets: int) -> list[Card]:
        view, tile = self.viewport().size(), self.gridSize()
        first = max(self.indexAt(QRectF(0, 0, tile.width(), tile.height()).center().toPoint()).row(), 0)
        return self.cards[first : first + sheets * (view.width() // tile.width()) * (view.height() // tile.height())]

    def _is_due(self, record: ScanRecord) -> bool:
        return self.isVisible() and any(entry.record.id == record.id for entry, _ in self._on_screen(sheets=2))


class _Tile(QStyledItemDelegate):
    def __init__(self, sheet: ContactSheet) -> None:
        super().__init__(sheet)
        self._sheet = sheet

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._sheet.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, placement = self._sheet.cards[index.row()]
        cell, line = QRectF(option.rect), painter.fontMetrics().height()
        ground = cell.adjusted(INSET_PX, INSET_PX, -INSET_PX, -2 * line - INSET_PX)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if QStyle.StateFlag.State_Selected in option.state:
            painter.setPen(QPen(QColor(colours().accent), 1.5))
            painter.setBrush(QColor(colours().info_tint))
            painter.drawRoundedRect(cell.adjusted(1.5, 1.5, -1.5, -1.5), 5, 5)
        captions = (
            (
                _verdict(placement),
                colours().warning if placement.flags else colours().text,
                Qt.TextElideMode.ElideRight,
            ),
            (entry.name, colours().muted, Qt.TextElideMode.ElideLeft),
        )
        for number, (text, colour, elide) in enumerate(captions):
            painter.setPen(QColor(colour))
            place = QRectF(ground.left() + 1, ground.bottom() + 1 + number * line, ground.width() - 2, line)
            painter.drawText(place, painter.fontMetrics().elidedText(text, elide, int(place.width())))
        painter.fillRect(ground, QColor(colours().scan_ground))
        pixmap = self._sheet.thumbnails.get(entry.record)
        if pixmap is not None and pixmap.isNull():
            icon("file-alert-outline", "scan_text").paint(painter, ground.adjusted(0, 40, 0, -40).toRect())
        elif pixmap is not None:
            place = QRectF()
            place.setSize(QSizeF(pixmap.size()).scaled(ground.size(), Qt.AspectRatioMode.KeepAspectRatio))
            place.moveCenter(ground.center())
            painter.drawPixmap(place, pixmap, QRectF(pixmap.rect()))
            draw_on_thumbnail(painter, place, entry.record.info, placement)
        painter.restore()


def _verdict(placement: Placement) -> str:
    return ", ".join(placement.flags).replace(Flag.ELASTOGRAM, "colour map").capitalize() or "Passed"
