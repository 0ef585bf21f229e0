"""The tab on which a study is checked, handed to its readers and collected again."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from hepascope.readers import issuing
from hepascope.readers.collecting import Receipt, collect
from hepascope.readers.locking import MIN_PASSPHRASE, lock_for
from hepascope.readers.package import Package
from hepascope.readers.sitting import Sitting
from hepascope.readers.study import Study
from hepascope_workbench.readers.picking import SignOffDialog
from hepascope_workbench.readers.shown import Shown
from hepascope_workbench.reading.locked import ReaderMode
from hepascope_workbench.reading.look import entered, named
from hepascope_workbench.reading.window import ReadingWindow
from hepascope_workbench.shell.session import Session
from hepascope_workbench.shell.theme import icon
from hepascope_workbench.widgets import ask
from hepascope_workbench.widgets.basics import Glyph, button, column, holder, icon_button, label, row, scrolled
from hepascope_workbench.widgets.dialogs import Dialog
from hepascope_workbench.widgets.panels import Banner, Card, Tone
from hepascope_workbench.widgets.table import TextTable

MOST_RECEIPTS = 8


class HandingOut(QWidget):
    edit_wanted = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown: Shown | None = None
        self.preview_window: ReadingWindow | None = None
        self.reader_mode: ReaderMode | None = None
        self._facts, self.frozen = scrolled(column()), label("", "muted", wrap=True)
        self.preview = button("Preview", lambda: self._preview(1), "eye-outline")
        self.preview_aided = button("Aided round", lambda: self._preview(issuing.AIDED), "eye-outline")
        self.edit = button("Edit…", self.edit_wanted.emit, "pencil-outline")
        self.delete = icon_button("delete-outline", "Delete this study…", self._delete)
        design = Card(
            "Design", (self._facts, 1), self.frozen, row(self.preview, self.preview_aided, self.edit, None, self.delete)
        )

        self.table = TextTable("Readers")
        self.sign_off = button("Sign off the scans…", self._sign_off, "check-decagram-outline", "primary")
        self.write = button("Write packages…", self._write, "package-variant-closed", "primary")
        self.read_here = button("Read on this computer…", self._read_here, "monitor-lock")
        self.add = icon_button("account-plus-outline", "Add readers…", self._add_readers)
        self.close_reading = button("", self._close_or_reopen, role="quiet")
        actions = row(self.sign_off, self.write, self.read_here, None, self.add, self.close_reading)
        self.choose_files = button("Choose files…", self._choose_files)
        zone = QFrame()
        zone.setObjectName("dropZone")
        words = label("Drop the readers' answer files here.", "muted")
        zone.setLayout(
            row(None, Glyph(icon("tray-arrow-down", "muted"), 28), words, self.choose_files, None, margin=16)
        )
        self.news = Banner()
        right = column((Card("Readers", (self.table, 1), actions), 1), self.news, zone, gap=10)
        self.setLayout(row((design, 2), (right, 3), gap=10))
        self.setContentsMargins(0, 10, 0, 0)
        for optional in (self.preview_aided, self.edit, self.sign_off, self.close_reading):
            optional.hide()

    @property
    def study(self) -> Study:
        assert self._shown
        return self._shown.study

    def show_study(self, shown: Shown) -> None:
        if self._shown and self.study.id != shown.study.id:
            self.news.say("")
        self._shown, study, chosen = shown, shown.study, self.table.currentIndex().row()
        facts = [
            column(label(name, "muted"), label(text[0].upper() + text[1:], wrap=True), gap=1)
            for name, text in shown.facts.items()
            if text
        ]
        content = holder(column(*facts, None))
        content.setObjectName("scrolled")
        self._facts.setWidget(content)
        self.frozen.setText(
            "The design is frozen." if study.frozen else "The design freezes when the first package is written."
        )
        rows = [[f"R{n}", *pair] for n, pair in enumerate(zip(study.readers, shown.standings, strict=True), 1)]
        self.table.show_rows(["Code", "Name", "Progress"], rows)
        self.table.selectRow(chosen if 0 <= chosen < len(rows) else 0)
        unsigned = bool(study.definition.unsigned)
        self.sign_off.setVisible(unsigned)
        self.write.setVisible(not unsigned)
        self.read_here.setEnabled(not unsigned)
        self.edit.setVisible(not study.frozen)
        self.preview_aided.setVisible(study.design.aided_round)
        self.close_reading.setVisible(study.state in ("reading", "closed"))
        self.close_reading.setText("Reopen" if study.definition.closed else "Close reading")

    def collect(self, paths: list[Path]) -> None:
        self._session.run_job(
            "Collecting answers", lambda _: collect(self._session.project, paths), self._tell, beside=True
        )

    def _tell(self, receipts: list[Receipt]) -> None:
        outcomes = {receipt.outcome for receipt in receipts}
        tone: Tone = "warning" if "refused" in outcomes else "good" if "added" in outcomes else "info"
        lines = [receipt.sentence for receipt in sorted(receipts, key=lambda receipt: receipt.outcome != "refused")]
        more = [f"… and {len(lines) - MOST_RECEIPTS} more files."] if len(lines) > MOST_RECEIPTS else []
        self.news.say("\n".join(lines[:MOST_RECEIPTS] + more), tone)

    def _choose_files(self) -> None:
        if paths := ask.files(self, "Collect Answers", "Answers (*.json)"):
            self.collect(paths)

    def _preview(self, round_number: int) -> None:
        def show(package: Package) -> None:
            way_out = entered(button("Close the preview", role="quiet"))
            sitting = Sitting(package, None, lambda answers: None)
            window = ReadingWindow(sitting, way_out=way_out, last_words="A preview keeps no answers.")
            way_out.clicked.connect(window.close)
            self.preview_window = window
            window.showMaximized()

        study = self.study
        self._session.load("preview", lambda: issuing.preview_of(study, round_number), show)

    def _sign_off(self) -> None:
        def review(study: Study) -> None:
            from hepascope.readers.creating import reject_scans

            dialog = SignOffDialog(self, study)
            dialog.agreed()
            if scans := dialog.rejected_scans:
                self._session.run_job(
                    "Replacing scans", lambda progress: reject_scans(study, scans, progress), beside=True
                )

        study = self.study
        self._session.load("sign off", lambda: study.pictures, lambda _: review(study))

    def _write(self) -> None:
        def tell(written: issuing.Written) -> None:
            text = (
                f"Written to {folder}. Send each reader their own .html page, which needs only a browser, "
                "or their .hepastudy package if they have Hepascope."
            )
            warnings = list(filter(None, [*written.waiting, written.caution]))
            self.news.say("\n".join([text, *warnings]), "warning" if warnings else "good")

        study = self.study
        if folder := ask.folder(self, "Folder for the Readers' Packages"):
            self._session.run_job(
                "Writing packages",
                lambda progress: issuing.write_packages(study, folder, None, progress),
                tell,
                beside=True,
            )

    def _read_here(self) -> None:
        study, reader = self.study, self.table.currentIndex().row() + 1
        if why := issuing.why_not_yet(study, reader, issuing.next_round(study, reader)):
            self.news.say(why, "warning")
        elif passphrase := ask_passphrase(self, study.readers[reader - 1]):
            self._session.load("lock", lambda: lock_for(study, reader, passphrase), lambda _: self._enter_reader_mode())

    def _enter_reader_mode(self) -> None:
        self.reader_mode = ReaderMode(self._session, self.window())

    def _add_readers(self) -> None:
        names = named(QLineEdit(placeholderText="Names, separated by commas"), "Names")
        if Dialog(self, "Add Readers", names, action="Add", columns=56).agreed():
            study, typed = self.study, names.text()
            self._session.load("add readers", lambda: study.add_readers(typed), lambda _: None)

    def _close_or_reopen(self) -> None:
        study = self.study
        detail = f"Not finished: {', '.join(study.still_reading)}. Their answers count as far as they go."
        if study.definition.closed or ask.confirm(self, "Stop waiting for the readers?", detail, "Close reading"):
            self._session.load("close", lambda: study.set_closed(not study.definition.closed), lambda _: None)

    def _delete(self) -> None:
        study = self.study
        detail = "Its answers go with it, and files that readers send later can no longer be collected."
        if ask.confirm(self, f"Delete study {study.id}?", detail if study.frozen else "It has no answers.", "Delete"):
            self._session.load("delete", study.remove, lambda _: None)


def ask_passphrase(parent: QWidget, reader: str) -> str:
    """Typed twice, or nothing if the researcher cancels."""
    first, second = (
        named(QLineEdit(placeholderText=name, echoMode=QLineEdit.EchoMode.Password), name)
        for name in (f"Passphrase, at least {MIN_PASSPHRASE} characters", "The same again")
    )
    text = (
        f"Hepascope will fill the screen with the cases for {reader}. "
        "Only this passphrase brings the project back, even after a restart."
    )
    dialog = Dialog(parent, "Read on This Computer", label(text, wrap=True), first, second, action="Start", columns=60)

    def check() -> None:
        dialog.ok.setEnabled(len(first.text()) >= MIN_PASSPHRASE and first.text() == second.text())

    for field in (first, second):
        field.textChanged.connect(check)
    check()
    return first.text() if dialog.agreed() else ""
