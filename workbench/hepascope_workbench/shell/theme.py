"""The window's colours, icons and style sheet, in light and dark."""

from collections import deque
from dataclasses import dataclass
from functools import cache
from string import Template
from typing import Literal, cast

from PySide6.QtCore import QDeadlineTimer, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication, QListWidget, QWidget
from shiboken6 import isValid

from hepascope_resources import resource
from hepascope_workbench.shell.settings import save_setting, setting

type Scheme = Literal["system", "light", "dark"]

ICON_PIXELS = 128  # the largest glyph on a screen at 200%
TURN_MS = 20
# The palette's roles for each colour. The style sheet names the first, and so need never change, which would make Qt
# restyle every widget at once. From "hover" on they are borrowed: nothing here draws with them.
ROLES = {
    "window": ("window", "alternate-base"),
    "surface": ("base",),
    "text": ("text", "window-text", "button-text"),
    "muted": ("placeholder-text",),
    "border": ("mid",),
    "accent": ("link",),
    "accent_fill": ("highlight", "accent"),
    "on_accent": ("highlighted-text",),
    "hover": ("button",),
    "disabled": ("midlight",),
    "info_tint": ("tooltip-base",),
    "good": ("link-visited",),
    "good_tint": ("light",),
    "warning": ("tooltip-text",),
    "warning_tint": ("dark",),
    "bad": ("bright-text",),
    "bad_tint": ("shadow",),
}
_icon_names: dict[int, tuple[str, str]] = {}


@dataclass(frozen=True)
class Colours:
    window: str
    surface: str  # cards, tables, plots
    hover: str
    border: str
    text: str
    muted: str
    disabled: str
    accent: str  # text and lines
    accent_fill: str  # behind `on_accent`
    info_tint: str
    good: str
    good_tint: str
    warning: str
    warning_tint: str
    bad: str
    bad_tint: str
    on_accent: str = "#ffffff"
    # Scans are always shown on the same ground, with the same marks over them.
    scan_ground: str = "#000000"
    scan_text: str = "#e4eaf0"
    roi: str = "#ffb020"
    scan_mark: str = "#4dd4e6"


LIGHT = Colours(
    window="#f3f5f8",
    surface="#ffffff",
    hover="#e9eef3",
    border="#d8dfe6",
    text="#1b2733",
    muted="#566676",
    disabled="#9aa7b4",
    accent="#0b7285",
    accent_fill="#0b7285",
    info_tint="#e0f1f4",
    good="#1f7a45",
    good_tint="#e3f4e9",
    warning="#8f5b00",
    warning_tint="#fdf2d9",
    bad="#b3261e",
    bad_tint="#fce8e6",
)
DARK = Colours(
    window="#13181e",
    surface="#1c232b",
    hover="#28323d",
    border="#323e4a",
    text="#e4eaf0",
    muted="#9aa9b8",
    disabled="#5d6b79",
    accent="#4cc3d4",
    accent_fill="#0f7f93",
    info_tint="#173740",
    good="#5fcb8a",
    good_tint="#19352a",
    warning="#f0b84d",
    warning_tint="#3a3019",
    bad="#f28b82",
    bad_tint="#40242a",
)


class Theme(QObject):
    """Widgets that paint themselves read `colours`, and again whenever `changed` fires."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.colours = LIGHT
        self.scheme: Scheme | None = None
        self._stale: deque[QWidget] = deque()
        self._catching_up = QTimer(self, singleShot=True, interval=1)
        self._catching_up.timeout.connect(self._catch_up)

    @property
    def dark(self) -> bool:
        return self.colours is DARK

    def use_saved(self) -> None:
        if self.scheme is None:
            self.use(cast(Scheme, setting("theme", "system")))

    def choose(self, scheme: Scheme) -> None:
        """Use a scheme, now and at every later start."""
        save_setting("theme", scheme)
        self.use(scheme)

    def use(self, scheme: Scheme) -> None:
        hints = QApplication.styleHints()
        if self.scheme is None:
            QApplication.setStyle("Fusion")
            hints.colorSchemeChanged.connect(self._apply)
        self.scheme = scheme
        hints.setColorScheme(
            {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}.get(scheme, Qt.ColorScheme.Unknown)
        )
        self._apply()

    def _apply(self) -> None:
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        wanted = DARK if self.scheme == "dark" or (self.scheme == "system" and system_is_dark) else LIGHT
        if wanted is self.colours and app.styleSheet():
            return
        self.colours = wanted
        app.setPalette(_palette(wanted))
        if not app.styleSheet():
            app.setStyleSheet(_style_sheet(app.font().pointSizeF()))
        windows = [window for window in app.topLevelWidgets() if window.parent() is None]
        widgets = [part for window in windows for part in (window, *window.findChildren(QWidget))]
        for widget in widgets:
            if widget.isVisible():
                _repaint(widget)
        self._stale = deque(widget for widget in widgets if not widget.isVisible())
        self._catching_up.start()
        self.changed.emit()

    def _catch_up(self) -> None:
        """Most widgets are hidden, and they follow in short turns."""
        turn = QDeadlineTimer(TURN_MS)
        while self._stale and not turn.hasExpired():
            if isValid(widget := self._stale.popleft()):
                _repaint(widget)
        if self._stale:
            self._catching_up.start()


@cache
def theme() -> Theme:
    return Theme()


def colours() -> Colours:
    return theme().colours


def icon(name: str, colour: str = "text") -> QIcon:
    """A Material Design icon ("folder-open-outline") in one of the `Colours`.

    On a button, an action or a `Glyph` it follows the theme by itself.
    """
    drawn = _drawn(name, getattr(colours(), colour), colours().disabled)
    _icon_names[drawn.cacheKey()] = name, colour
    return drawn


@cache
def _drawn(name: str, colour: str, disabled: str) -> QIcon:
    """Plain pixmaps, because Qt does not survive an icon engine in Python that fails in the middle of painting."""
    import qtawesome

    drawn = QIcon()
    for ink, modes in ((colour, [QIcon.Mode.Normal, QIcon.Mode.Selected]), (disabled, [QIcon.Mode.Disabled])):
        pixmap = QPixmap(ICON_PIXELS, ICON_PIXELS)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.setFont(qtawesome.font("mdi6", ICON_PIXELS * 7 // 8))
            painter.setPen(QColor(ink))
            painter.drawText(pixmap.rect(), Qt.AlignmentFlag.AlignCenter, qtawesome.charmap(f"mdi6.{name}"))
        for mode in modes:
            drawn.addPixmap(pixmap, mode)
    return drawn


def _repaint(widget: QWidget) -> None:
    """Have a widget read the palette again, and give its icons the present colours."""
    if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
        QApplication.style().polish(widget)
    QWidget.update(widget)
    for owner in (widget, *widget.actions()):
        if recoloured := _recoloured(owner.property("icon")):
            owner.setProperty("icon", recoloured)
    if isinstance(widget, QListWidget):
        for item in map(widget.item, range(widget.count())):
            if recoloured := _recoloured(item.icon()):
                item.setIcon(recoloured)


def _recoloured(shown: object) -> QIcon | None:
    known = _icon_names.get(shown.cacheKey()) if isinstance(shown, QIcon) else None
    return icon(*known) if known else None


def _style_sheet(points: float) -> str:
    return Template(resource("style.qss").read_text("utf-8")).substitute(
        {colour: f"palette({roles[0]})" for colour, roles in ROLES.items()},
        icons=resource("icons").as_posix(),
        **{name: f"{points * scale:.1f}pt" for name, scale in {"large": 1.15, "huge": 1.6, "giant": 2.3}.items()},
    )


def _palette(c: Colours) -> QPalette:
    palette = QPalette(QColor(c.surface), QColor(c.window))
    for colour, names in ROLES.items():
        for name in names:
            palette.setColor(_role(name), QColor(getattr(c, colour)))
    for name in ROLES["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, _role(name), QColor(c.disabled))
    return palette


def _role(name: str) -> QPalette.ColorRole:
    return next(role for role in QPalette.ColorRole if role.name.lower() == name.replace("-", ""))
