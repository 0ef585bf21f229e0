"""Questions to the user. Call these as `ask.folder(...)`, so that a test can answer in the user's place."""

from pathlib import Path

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from hepascope_workbench.shell.settings import save_setting, setting


def folder(parent: QWidget, title: str) -> Path | None:
    return _remembered(QFileDialog.getExistingDirectory(parent, title, _last_place()))


def file(parent: QWidget, title: str, kinds: str = "") -> Path | None:
    """`kinds` is a Qt filter, such as "Sheets (*.csv *.xlsx)"."""
    return _remembered(QFileDialog.getOpenFileName(parent, title, _last_place(), kinds)[0])


def files(parent: QWidget, title: str, kinds: str = "") -> list[Path]:
    names = QFileDialog.getOpenFileNames(parent, title, _last_place(), kinds)[0]
    _remembered(names[0] if names else "")
    return [Path(name) for name in names]


def save_as(parent: QWidget, title: str, name: str, kinds: str = "") -> Path | None:
    dialog = QFileDialog(parent, title, str(Path(_last_place(), name)), kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    chosen = dialog.selectedFiles()[0] if dialog.exec() else ""
    dialog.deleteLater()
    return _remembered(chosen)


def confirm(parent: QWidget, question: str, detail: str, action: str) -> bool:
    """`action` names the button that goes ahead, with a verb."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Hepascope", f"{question}\n\n{detail}", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    go_ahead = box.addButton(action, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is go_ahead


def dropped_paths(mime: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in mime.urls() if url.isLocalFile()]


def _last_place() -> str:
    return setting("last_place", str(Path.home()))


def _remembered(name: str) -> Path | None:
    if not name:
        return None
    save_setting("last_place", str(Path(name).parent))
    return Path(name)
