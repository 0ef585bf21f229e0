"""The dialog that previews a figure as it will print, and saves or copies it."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QRectF, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QGuiApplication, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QListWidget, QListWidgetItem, QSpinBox, QWidget
from shiboken6 import isValid

from hepascope.figures import sizes
from hepascope.figures.spec import Figure, Panel
from hepascope_workbench.shell.session import Session
from hepascope_workbench.widgets import ask
from hepascope_workbench.widgets.basics import button, column, holder, label, row

PREVIEW_PIXELS = 1400
CLIPBOARD_DPI = 300
_FORMAT_NAMES = {"pdf": "PDF (vector)", "svg": "SVG (vector)", "png": "PNG", "tiff": "TIFF"}


def _picture(figure: Figure, width_mm: float | None, dpi: int) -> QImage:
    from hepascope.figures.export import render

    return QImage.fromData(render(figure, "png", width_mm=width_mm, dpi=dpi))


def copy_figure(session: Session, figure: Figure, width_mm: float | None = None, dpi: int = CLIPBOARD_DPI) -> None:
    def copy(picture: QImage) -> None:
        QGuiApplication.clipboard().setImage(picture)
        session.notify(f"Copied “{figure.title}” as a picture.")

    session.load("clipboard", lambda: _picture(figure, width_mm, dpi), copy)


class _Preview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.picture = QImage()
        self.setAccessibleName("Preview of the exported figure")
        self.setMinimumSize(QSize(320, 240))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.picture.isNull():
            return
        ratio = self.devicePixelRatioF()
        fitted = self.picture.scaled(
            (self.size() - QSize(24, 24)) * ratio,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        place = QRectF(0, 0, fitted.width() / ratio, fitted.height() / ratio)
        place.moveCenter(QRectF(self.rect()).center())
        with QPainter(self) as painter:
            painter.fillRect(place.adjusted(-11, -11, 11, 11), Qt.GlobalColor.white)
            painter.drawImage(place, fitted)


class ExportDialog(QDialog):
    """The panels can be ticked and dragged into order."""

    def __init__(self, session: Session, figure: Figure, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export Figure")
        self._session, self._figure = session, figure
        self.preview = _Preview()
        self.kind = QComboBox()
        for kind in sizes.FORMATS:
            self.kind.addItem(_FORMAT_NAMES[kind], kind)
        self.preset = QComboBox()
        for name, width in sizes.COLUMN_WIDTHS_MM.items():
            self.preset.addItem(name, round(width))
        self.preset.setPlaceholderText("Other")
        low, high = map(round, sizes.WIDTH_RANGE_MM)
        self.width_mm = QSpinBox(minimum=low, maximum=high, suffix=" mm")
        self.width_mm.setKeyboardTracking(False)
        self.dpi = QComboBox()
        for dpi in (300, 450, 600):
            self.dpi.addItem(f"{dpi} dpi", dpi)
        self.dpi.setCurrentIndex(self.dpi.findData(sizes.DEFAULT_DPI))
        self.columns = QSpinBox(minimum=1, maximum=max(4, figure.columns), value=figure.columns)
        self.columns.setToolTip("A row holds fewer where they would be too narrow to read.")
        self.panel_list = QListWidget()
        self.panel_list.setAccessibleName("Panels")
        self.panel_list.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.panel_list.setStyleSheet("QListView::item { padding: 3px; }")
        self.panel_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._panels: list[tuple[Figure, Panel]] = []
        self.offer([figure])
        self.size_note = label("", "muted", wrap=True)
        self.save_button = button("Save…", self.save, role="primary")
        self.copy_button = button("Copy", self.copy, "content-copy")
        self.data_button = button("Save Data as CSV…", self.save_data, "table-arrow-down")
        self.save_button.setDefault(True)

        form = QFormLayout()
        fields = {"&Format": self.kind, "&Journal": self.preset, "&Width": self.width_mm, "&Resolution": self.dpi}
        for name, field in (fields | {"Panels a r&ow": self.columns}).items():
            form.addRow(name, field)
        choices = holder(column(form, label("Tick panels to combine; drag to reorder.", "muted"), (self.panel_list, 1)))
        choices.setFixedWidth(self.fontMetrics().averageCharWidth() * 46)
        buttons = row((self.size_note, 1), self.data_button, self.copy_button, button("Close", self.reject))
        buttons.addWidget(self.save_button)
        self.setLayout(column((row(choices, (self.preview, 1), gap=16), 1), buttons, margin=16))
        self.resize(1040, 600)

        self.preset.activated.connect(lambda: self.width_mm.setValue(self.preset.currentData()))
        for changed in (self.width_mm.valueChanged, self.columns.valueChanged, self.panel_list.model().rowsMoved):
            changed.connect(self._show_preview)
        self.panel_list.itemChanged.connect(self._show_preview)
        self.width_mm.setValue(round(sizes.default_width_mm(figure)))

    def offer(self, figures: Sequence[Figure]) -> None:
        """List more panels that can join the figure."""
        listed = {panel.title for _, panel in self._panels if panel.title}
        with QSignalBlocker(self.panel_list):
            for source in figures:
                own = source is self._figure
                for number, panel in enumerate(source.panels, 1):
                    if own or panel.title not in listed:
                        name = f"{source.title}: {panel.title or number}" if len(source.panels) > 1 else source.title
                        name = panel.title or name if own else name
                        item = QListWidgetItem(name, self.panel_list)
                        item.setData(Qt.ItemDataRole.UserRole, len(self._panels))
                        item.setCheckState(Qt.CheckState.Checked if own else Qt.CheckState.Unchecked)
                        self._panels.append((source, panel))

    def chosen(self) -> Figure:
        items = (self.panel_list.item(place) for place in range(self.panel_list.count()))
        ticked = [
            self._panels[i.data(Qt.ItemDataRole.UserRole)] for i in items if i.checkState() == Qt.CheckState.Checked
        ]
        mixed = any(source is not self._figure for source, _ in ticked)
        return replace(
            self._figure,
            name="figure" if mixed else self._figure.name,
            panels=[replace(panel, title=panel.title or source.title) if mixed else panel for source, panel in ticked],
            columns=self.columns.value(),
        )

    def copy(self) -> None:
        copy_figure(self._session, self.chosen(), self.width_mm.value(), self.dpi.currentData())

    def save(self) -> None:
        figure, kind = self.chosen(), self.kind.currentData()
        width_mm, dpi = self.width_mm.value(), self.dpi.currentData()
        if path := ask.save_as(self, "Save Figure", f"{figure.name}.{kind}", f"{_FORMAT_NAMES[kind]} (*.{kind})"):

            def export(_: object) -> None:
                from hepascope.figures.export import export_figure

                export_figure(figure, path, width_mm=width_mm, dpi=dpi)

            session = self._session
            session.run_job("Saving the figure", export, lambda _: session.notify(f"Saved {path.name}."), beside=True)
            self.accept()

    def save_data(self) -> None:
        from hepascope.figures.data import export_data

        figure, session = self.chosen(), self._session
        if path := ask.save_as(self, "Save Data", f"{figure.name}.csv", "Tables (*.csv *.xlsx)"):
            session.run_job(
                "Saving the data",
                lambda _: export_data(figure, path),
                lambda _: session.notify(f"Saved {path.name}."),
                beside=True,
            )

    def _show_preview(self) -> None:
        figure, width_mm = self.chosen(), self.width_mm.value()
        self.preset.setCurrentIndex(self.preset.findData(width_mm))
        for action in (self.save_button, self.copy_button, self.data_button):
            action.setEnabled(bool(figure.panels))
        dpi = round(PREVIEW_PIXELS / width_mm * 25.4)

        def show(picture: QImage, note: str = "") -> None:
            if isValid(self):
                self.preview.picture = picture
                self.preview.update()
                self.size_note.setText(note or f"{width_mm} × {picture.height() / dpi * 25.4:.0f} mm, text 7 to 8 pt")

        self._session.load("preview", lambda: _picture(figure, width_mm, dpi), show, lambda e: show(QImage(), str(e)))


def open_export(session: Session, figure: Figure, parent: QWidget) -> ExportDialog:
    dialog = ExportDialog(session, figure, parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
    return dialog
