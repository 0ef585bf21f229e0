"""The editable table of scans."""

from PySide6.QtCore import QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QAbstractItemDelegate, QLineEdit, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from hepascope.project.scans import ScanRecord
from hepascope_workbench.cohort.model import FILE, FLAGS, CohortModel, Listing, label_at
from hepascope_workbench.widgets.table import Index, TextTable

WIDEST_CHARACTERS = 34


class ScanTable(TextTable):
    """Cells are selected as in a spreadsheet, and a value typed into one goes into all those selected in its column."""

    order_changed = Signal()
    current_changed = Signal()

    def __init__(self) -> None:
        super().__init__("Scans and labels")
        self.setAccessibleDescription("Type to change a patient or a label. Delete empties the selected labels.")
        self.scans = CohortModel()
        self.setModel(self.scans)
        self._waiting: Listing | None = None
        self.setSelectionBehavior(self.SelectionBehavior.SelectItems)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setShowGrid(True)
        self.setItemDelegate(_Editor(self))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        header = self.horizontalHeader()
        header.setSelectionModel(QItemSelectionModel(self.scans))  # or each repaint asks about every selected cell
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sectionPressed.disconnect()  # a click sorts, and does not select 35,000 cells
        header.sortIndicatorChanged.connect(self.order_changed)
        self.selectionModel().currentChanged.connect(self.current_changed)

    @property
    def order(self) -> tuple[int, bool]:
        header = self.horizontalHeader()
        return header.sortIndicatorSection(), header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder

    @property
    def current(self) -> ScanRecord | None:
        index = self.currentIndex()
        return self.scans.listing.records[index.row()] if index.isValid() else None

    def selected_ids(self, column: int | None = None) -> list[int]:
        """The scans with a selected cell, or with one in that column."""
        records = self.scans.listing.records
        selection = self.selectionModel().selection()
        spans = [selection.at(index) for index in range(selection.count())]
        spans = [span for span in spans if column is None or span.left() <= column <= span.right()]
        return list(dict.fromkeys(record.id for span in spans for record in records[span.top() : span.bottom() + 1]))

    def select(self, scan_id: int, column: int = FILE) -> None:
        if (row := self.scans.listing.row_of.get(scan_id)) is not None:
            self.setCurrentIndex(self.scans.index(row, min(column, self.scans.columnCount() - 1)))

    def show_listing(self, listing: Listing) -> None:
        """The selection stays if the rows do. New rows wait until the user has finished typing."""
        before = self.scans.listing
        same_columns = listing.cohort.labels == before.cohort.labels
        if same_columns and listing.row_of == before.row_of:
            self.scans.listing, self._waiting = listing, None
            self.viewport().update()
        elif self.state() == self.State.EditingState:
            self._waiting = listing
        else:
            current, column, row = self.current, self.currentIndex().column(), self.currentIndex().row()
            self.scans.beginResetModel()
            self.scans.listing, self._waiting = listing, None
            self.scans.endResetModel()
            if not same_columns or not before.records:
                self._fit_columns()
            if listing.records:
                near = listing.records[min(max(row, 0), len(listing.records) - 1)]
                self.select(
                    current.id if current and current.id in listing.row_of else near.id, column if current else FILE
                )
        self.current_changed.emit()

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        super().closeEditor(editor, hint)
        if self._waiting:
            self.show_listing(self._waiting)

    def _fit_columns(self) -> None:
        """From the first rows' text, since asking the view to measure them takes several times as long."""
        metrics, header = self.fontMetrics(), self.horizontalHeader()
        rows = range(min(self.scans.rowCount(), 30))
        wanted = {}
        for column in range(self.scans.columnCount()):
            longest = max((self.scans.index(row, column).data() for row in rows), key=len, default="")
            width = min(metrics.horizontalAdvance(longest) + 24, metrics.averageCharWidth() * WIDEST_CHARACTERS)
            self.setColumnWidth(column, max(width, header.sectionSizeHint(column)))
            wanted[column] = metrics.horizontalAdvance(longest) + 24
        self.setColumnWidth(FLAGS, metrics.averageCharWidth() * (24 if self.scans.cohort.flags else 12))
        *inner, last = wanted
        spare = (
            self.viewport().width()
            - sum(map(self.columnWidth, inner))
            - max(wanted[last], header.sectionSizeHint(last))
        )
        self.setColumnWidth(FILE, max(self.columnWidth(FILE), min(wanted[FILE], self.columnWidth(FILE) + spare)))


class _Editor(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if index.column() == FILE:  # the end of a path tells files apart
            option = QStyleOptionViewItem(option)
            option.textElideMode = Qt.TextElideMode.ElideLeft
        super().paint(painter, option, index)

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        model = index.model()
        assert isinstance(model, CohortModel)
        editor = QLineEdit(parent)
        editor.setAccessibleName(model.headerData(index.column(), Qt.Orientation.Horizontal))
        if (label := label_at(model.cohort, index.column())) and label.classes:
            editor.setPlaceholderText(
                f"{label.classes[0]}–{label.classes[-1]}" if label.kind == "stage" else "/".join(label.classes)
            )
        return editor
