"""Beside the canvas: the ROI's pixels as a model gets them, its checks, and its size."""

from PySide6.QtCore import QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QDoubleSpinBox, QWidget

from hepascope.formats.scan import ScanInfo
from hepascope.roi.placement import METHOD_TITLES, Placement
from hepascope.roi.shapes import MIN_SIDE, Roi
from hepascope.roi.sizing import units_at, with_size
from hepascope_workbench.shell.theme import colours
from hepascope_workbench.widgets.basics import column, label, restyle, row


class Details(QWidget):
    resized = Signal(object)  # the Roi

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[ScanInfo, Roi] | None = None
        self.origin, self.checks = label(role="heading", wrap=True), label(wrap=True)
        self.preview = Preview()
        self.width_field, self.height_field = (self._field(name) for name in ("Width", "Height"))
        fields = [
            (column(label(field.accessibleName(), "muted"), field, gap=2), 1)
            for field in (self.width_field, self.height_field)
        ]
        preview = column(label("What a model sees", "muted"), self.preview, gap=2)
        self.setLayout(column(preview, row(*fields), column(self.origin, self.checks, gap=2), gap=10))

    def show_placement(self, placement: Placement | None, excluded: str | None, *, shown: bool) -> None:
        if not shown:
            origin, checks = "", ""
        elif placement is None:
            origin, checks = "No ROI yet", "Drag on the scan to draw one, or have it placed."
        elif placement.roi is None:
            origin, checks = "No ROI", f"{placement.reason} It stays out of runs unless you draw one."
        else:
            origin = METHOD_TITLES[placement.method] + (", accepted" if placement.accepted else "")
            checks = placement.reason or ("" if placement.method == "hand" else "Passed every check.")
        role = "warning" if placement and placement.needs_review else "muted"
        if excluded:
            origin, checks, role = "Excluded", excluded, "muted"
        self.origin.setText(origin)
        self.checks.setText(checks)
        restyle(self.checks, "role", role)

    def show_size(self, info: ScanInfo | None, roi: Roi | None) -> None:
        self._shown = (info, roi) if info and roi else None
        for axis, field in enumerate((self.width_field, self.height_field)):
            field.blockSignals(True)
            field.setEnabled(self._shown is not None)
            if info and roi:
                unit = units_at(info, roi)[axis]
                field.setDecimals(int(unit.name == "mm"))
                field.setSuffix(f" {unit.name}")
                field.setRange(MIN_SIDE * unit.size, (info.columns, info.rows)[axis] * unit.size)
                field.setValue((roi.width, roi.height)[axis] * unit.size)
            else:
                field.setSuffix("")
                field.clear()
            field.blockSignals(False)

    def _field(self, name: str) -> QDoubleSpinBox:
        field = QDoubleSpinBox()
        field.setKeyboardTracking(False)
        field.setAccessibleName(name)
        field.setMinimumWidth(80)
        field.valueChanged.connect(self._resize)
        return field

    def _resize(self) -> None:
        if self._shown:
            info, roi = self._shown
            across, down = units_at(info, roi)
            # The other field shows a rounded size, which must not creep into the ROI.
            width = self.width_field.value() if self.sender() is self.width_field else roi.width * across.size
            height = self.height_field.value() if self.sender() is self.height_field else roi.height * down.size
            self.resized.emit(with_size(info, roi, width, height))


class Preview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image: QImage | None = None
        self._shape = QSizeF()
        self.setAccessibleName("The ROI’s pixels, with text and marks filled in")
        self.setMinimumHeight(64)

    def sizeHint(self) -> QSize:
        return QSize(220, 130)

    def show_image(self, image: QImage | None, shape: QSizeF | None = None) -> None:
        """`shape` has the tissue's true proportions."""
        self.image, self._shape = image, shape or QSizeF()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().scan_ground))
            if self.image:
                place = QRectF()
                place.setSize(self._shape.scaled(QSizeF(self.size()), Qt.AspectRatioMode.KeepAspectRatio))
                place.moveCenter(QRectF(self.rect()).center())
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(place, self.image)
