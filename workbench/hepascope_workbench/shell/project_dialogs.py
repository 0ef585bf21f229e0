"""Questions about a project as a whole: where it goes, which backup, and what a packed copy holds."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtWidgets import QFormLayout, QLineEdit, QListWidget, QRadioButton, QWidget

from hepascope.files import user_folder
from hepascope.project.backups import Backup, list_backups
from hepascope.project.database import ProjectError
from hepascope_workbench.shell.settings import recent_projects
from hepascope_workbench.widgets import ask
from hepascope_workbench.widgets.basics import button, label, restyle, row
from hepascope_workbench.widgets.dialogs import Dialog

_NOT_IN_NAMES = '\\/:*?"<>|'

LABELS_NAMED = 60


class NewFolderDialog(Dialog):
    def __init__(self, parent: QWidget, title: str, name: str) -> None:
        documents = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))
        places = (folder.parent for folder in recent_projects() if folder.parent != user_folder().resolve())
        place = next((place for place in places if place.is_dir()), documents)  # never beside the demo, which is hidden
        self.name, self.place = QLineEdit(name), QLineEdit(str(place))
        self.place.setAccessibleName("Place")
        self.note = label(wrap=True)
        form = QFormLayout()
        form.addRow("&Name", self.name)
        form.addRow("Place", row(self.place, button("Choose…", self._choose)))
        super().__init__(parent, title, form, self.note, action="Create")
        for field in (self.name, self.place):
            field.textChanged.connect(self._check)
        self.name.selectAll()
        self._check()

    @property
    def folder(self) -> Path:
        return Path(self.place.text().strip(), self.name.text().strip()).expanduser()

    def _choose(self) -> None:
        if folder := ask.folder(self, "Where to Keep the Project"):
            self.place.setText(str(folder))

    def _check(self) -> None:
        problem = ""
        if not self.name.text().strip(" .") or set(self.name.text()) & set(_NOT_IN_NAMES):
            problem = f"Give the project a name without any of {' '.join(_NOT_IN_NAMES)}"
        elif not self.folder.is_absolute():
            problem = "Choose the folder that will hold the project."
        elif self.folder.exists():
            problem = "That place already has something of this name. Choose another name."
        self.note.setText(problem or "A project is a folder of its own. Your scans stay where they are, unchanged.")
        restyle(self.note, "role", "bad" if problem else "muted")
        self.ok.setEnabled(not problem)


def ask_new_folder(parent: QWidget, title: str, name: str) -> Path | None:
    dialog = NewFolderDialog(parent, title, name)
    return dialog.folder if dialog.agreed() else None


def ask_backup(parent: QWidget, folder: Path) -> Backup | None:
    backups = list_backups(folder)
    if not backups:
        raise ProjectError(f"The project {folder.name} has no backups. File > Back Up Now makes one.")
    choices = QListWidget()
    choices.setAccessibleName("Backups")
    choices.addItems([f"{backup.taken:%d %B %Y, %H:%M}, {backup.reason}" for backup in backups])
    choices.setCurrentRow(0)
    note = label(
        "Scans, labels, ROIs and reader studies go back to how they were then. Runs are kept. "
        "The present state is backed up first, so you can return to it.",
        "muted",
        wrap=True,
    )
    dialog = Dialog(parent, "Restore a Backup", choices, note, action="Restore")
    return backups[choices.currentRow()] if dialog.agreed() else None


def ask_keep_private(parent: QWidget, labels: Sequence[str]) -> bool | None:
    more = f" and {len(labels) - LABELS_NAMED:,} more" * (len(labels) > LABELS_NAMED)
    leaving = f" These labels go with it: {', '.join(labels[:LABELS_NAMED])}{more}." * bool(labels)
    without = QRadioButton("To share: study codes only")
    without.setChecked(True)
    with_private = QRadioButton("To move my own work: with patient ids, file names and dates")
    dialog = Dialog(
        parent,
        "Pack Project",
        label("One file with the labels, ROIs, runs and reader studies. It never holds the scans.", wrap=True),
        without,
        label(f"The receiver can explore and export the runs, but cannot open the scans.{leaving}", "muted", wrap=True),
        with_private,
        label("Copy the scans as well; the Cohort page finds them again in their new place.", "muted", wrap=True),
        action="Pack…",
    )
    return with_private.isChecked() if dialog.agreed() else None
