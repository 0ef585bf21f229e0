"""What the window remembers between starts. QSettings would hold the window up, as it waits for the disk each time."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray
from PySide6.QtWidgets import QSplitter

from hepascope.files import WriteError, user_folder, write_whole

FILE = "window.json"
RECENT_PROJECTS = 8


def setting[T](key: str, default: T) -> T:
    value = _saved().get(key)
    return value if isinstance(value, type(default)) else default


def save_setting(key: str, value: object) -> None:
    with suppress(WriteError):  # work goes on without it
        write_whole(user_folder() / FILE, json.dumps(_saved() | {key: value}, indent=1), durable=False)


def restore_layout(key: str, restore: Callable[[QByteArray], object]) -> None:
    if state := setting(key, ""):
        restore(QByteArray.fromBase64(state.encode()))


def save_layout(key: str, state: QByteArray) -> None:
    save_setting(key, state.toBase64().toStdString())


def recent_projects() -> list[Path]:
    return [Path(line) for line in setting("recent", "").splitlines()]


def remember_project(folder: Path) -> None:
    folders = [folder, *(other for other in recent_projects() if other != folder)]
    save_setting("recent", "\n".join(map(str, folders[:RECENT_PROJECTS])))


def remember_sizes(splitter: QSplitter, name: str) -> None:
    """Put a splitter where the user last dragged it, and note where they drag it next."""
    restore_layout(name, splitter.restoreState)
    splitter.splitterMoved.connect(lambda: save_layout(name, splitter.saveState()))


def _saved() -> dict[str, Any]:
    try:
        return dict(json.loads((user_folder() / FILE).read_bytes()))
    except OSError, TypeError, ValueError:
        return {}
