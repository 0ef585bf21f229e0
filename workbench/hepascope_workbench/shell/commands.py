"""The menus, and what the File menu does: each command asks, then calls the core."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QMenu

from hepascope.files import user_folder
from hepascope.jobs.progress import Progress
from hepascope.project.backups import back_up
from hepascope.project.project import PACK_SUFFIX
from hepascope_workbench.shell.pages import STEPS
from hepascope_workbench.shell.settings import recent_projects
from hepascope_workbench.shell.theme import icon, theme
from hepascope_workbench.widgets import ask

if TYPE_CHECKING:
    from hepascope_workbench.shell.window import MainWindow

PACKAGE_SUFFIX = ".hepastudy"
_Key = QKeySequence.StandardKey


class Commands(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._need_project: list[QAction] = []
        self.menus = [window.menuBar().addMenu(name) for name in ("&File", "&Edit", "&View", "&Help")]
        for fill, menu in zip((self._file, self._edit, self._view, self._help), self.menus, strict=True):
            fill(menu)
        window.project_changed.connect(self._enable)

    def _file(self, menu: QMenu) -> None:
        new = self._add(menu, "&New Project…", self.new_project, _Key.New)
        open_ = self._add(menu, "&Open Project…", self._open_project, _Key.Open)
        recent = menu.addMenu("Open &Recent")
        recent.aboutToShow.connect(lambda: self._list_recent(recent))
        demo = self._add(menu, "Open the &Demo", self._open_demo)
        read = self._add(menu, "Open a Reader Pac&kage…", self._open_package)
        self.starters = [new, open_, demo, read]
        for action, icon_name, title, text in [
            (new, "folder-plus-outline", "New project", "Start from a folder of scans and a spreadsheet."),
            (open_, "folder-open-outline", "Open a project", "Go on where you or a colleague left off."),
            (demo, "flask-outline", "Try the demo", "See a whole study on simulated patients."),
            (read, "account-eye-outline", "Read a study", "For radiologists: open the package you were sent."),
        ]:
            action.setIcon(icon(icon_name, "accent"))
            action.setIconVisibleInMenu(False)
            action.setIconText(title)
            action.setStatusTip(text)
        menu.addSeparator()
        self._add(menu, "Show the Project’s &Folder", self._show_folder, needs_project=True)
        self._add(menu, "&Back Up Now", self._back_up, needs_project=True)
        self._add(menu, "Re&store a Backup…", self._restore)
        self._add(menu, "&Pack Project…", self._pack, needs_project=True)
        self._add(menu, "&Unpack a Project…", self._unpack)
        menu.addSeparator()
        self._add(menu, "&Close Project", self._window.close_project, "Ctrl+W", needs_project=True)
        self._add(menu, "&Quit", self._window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _edit(self, menu: QMenu) -> None:
        self.undo = self._window.undo_group.createUndoAction(self, "&Undo")
        self.redo = self._window.undo_group.createRedoAction(self, "&Redo")
        self.undo.setShortcuts(_Key.Undo)
        self.redo.setShortcuts(_Key.Redo)
        menu.addActions([self.undo, self.redo])

    def _view(self, menu: QMenu) -> None:
        for number, step in enumerate(STEPS, 1):
            self._add(menu, step.title, partial(self._go, step.key), f"Ctrl+{number}", needs_project=True)
        menu.addSeparator()
        group = QActionGroup(self)
        for scheme, text in (("system", "Follow the &System"), ("light", "&Light"), ("dark", "&Dark")):
            action = group.addAction(self._add(menu, text, partial(theme().choose, scheme)))  # type: ignore[arg-type]
            action.setCheckable(True)
            action.setChecked(theme().scheme == scheme)

    def _help(self, menu: QMenu) -> None:
        self._add(menu, "Help for This &Page", self._window.show_help, "F1")
        self._add(menu, "Your &First Study", lambda: self._window.show_help("first-study"))
        self._add(menu, "&Glossary", lambda: self._window.show_help("glossary"))
        self._add(menu, "&Keyboard Shortcuts", self._show_shortcuts, "Ctrl+/")
        menu.addSeparator()
        self._add(menu, "&About Hepascope", self._show_about).setMenuRole(QAction.MenuRole.AboutRole)

    def _add(
        self,
        menu: QMenu,
        text: str,
        on_trigger: Callable[[], object],
        keys: str | QKeySequence.StandardKey = "",
        *,
        needs_project: bool = False,
    ) -> QAction:
        action = menu.addAction(text)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda: on_trigger())
        if needs_project:
            self._need_project.append(action)
        return action

    def _enable(self) -> None:
        for action in self._need_project:
            action.setEnabled(self._window.session.has_project)

    def _go(self, page: str) -> None:
        self._window.session.go(page)

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for folder in recent_projects():
            self._add(menu, str(folder).replace("&", "&&"), partial(self._window.open_project, folder))
        if menu.isEmpty():
            menu.addAction("None yet").setEnabled(False)

    def new_project(self, name: str = "Liver study") -> bool:
        from hepascope_workbench.shell.project_dialogs import ask_new_folder

        folder = ask_new_folder(self._window, "New Project", name)
        return folder is not None and self._window.open_project(folder, create=True)

    def _open_project(self) -> None:
        if folder := ask.folder(self._window, "Open a Project’s Folder"):
            self._window.open_project(folder)

    def _open_package(self) -> None:
        if path := ask.file(self._window, "Open a Reader Package", f"Reader packages (*{PACKAGE_SUFFIX})"):
            self._window.open_path(path)

    def _open_demo(self) -> None:
        def make(progress: Progress) -> Path:
            from hepascope.demo import make_demo

            return make_demo(user_folder() / "Demo", progress).project

        if self._window.close_project():
            self._window.open_when_made("Preparing the demo", make)

    def _show_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._window.session.project.folder))

    def _back_up(self) -> None:
        session = self._window.session
        session.run_job(
            "Backing up",
            lambda _: back_up(session.project.db, "on request"),
            lambda _: session.notify("Backed up. File > Restore a Backup brings the project back to this point."),
            beside=True,
        )

    def _restore(self) -> None:
        from hepascope.project.restoring import restore_backup
        from hepascope_workbench.shell.project_dialogs import ask_backup

        window = self._window
        folder = window.session.project.folder if window.workspace else ask.folder(window, "Project to Restore")
        if folder and (backup := ask_backup(window, folder)) and window.close_project():
            window.open_when_made("Restoring the backup", lambda _: restore_backup(backup))

    def _pack(self) -> None:
        from hepascope.project.packing import pack_project
        from hepascope_workbench.shell.project_dialogs import ask_keep_private

        session = self._window.session
        if (private := ask_keep_private(self._window, [label.name for label in session.project.labels.all()])) is None:
            return
        name = session.project.name + PACK_SUFFIX
        if path := ask.save_as(self._window, "Pack Project", name, f"Packed projects (*{PACK_SUFFIX})"):
            session.run_job(
                "Packing the project",
                lambda progress: pack_project(session.project, path, private=private, progress=progress),
                lambda _: session.notify(f"Packed the project into {path}."),
            )

    def _unpack(self) -> None:
        if path := ask.file(self._window, "Unpack a Project", f"Packed projects (*{PACK_SUFFIX})"):
            self.unpack(path)

    def unpack(self, path: Path) -> None:
        from hepascope.project.packing import unpack_project
        from hepascope_workbench.shell.project_dialogs import ask_new_folder

        if folder := ask_new_folder(self._window, "Unpack a Project", path.stem):
            self._window.open_when_made("Unpacking", lambda progress: unpack_project(path, folder, progress))

    def _show_shortcuts(self) -> None:
        from hepascope_workbench.shell.help import ShortcutsDialog

        groups = {menu.title().replace("&", ""): menu.actions() for menu in self.menus}
        if workspace := self._window.workspace:
            groups = {f"{workspace.step.title} page": workspace.page.findChildren(QAction)} | groups
        ShortcutsDialog(self._window, groups).open()

    def _show_about(self) -> None:
        from hepascope_workbench.shell.help import AboutDialog

        AboutDialog(self._window).open()
