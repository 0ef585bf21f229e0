"""Import: drop a folder and a sheet, see what would happen, and go ahead."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QCheckBox, QWidget

from hepascope.cohort.questions import Answers, Question
from hepascope.jobs.progress import Progress
from hepascope.jobs.worker import Job
from hepascope_workbench.importing.draft import Draft, Outlook, describe_result, look_ahead
from hepascope_workbench.importing.options import Options
from hepascope_workbench.importing.preview import Preview
from hepascope_workbench.importing.zones import SHEET_FILES, SHEET_SUFFIXES, DropZone
from hepascope_workbench.shell.pages import Page
from hepascope_workbench.shell.session import Session
from hepascope_workbench.widgets import ask
from hepascope_workbench.widgets.basics import button, column, holder, label, row
from hepascope_workbench.widgets.panels import Banner

if TYPE_CHECKING:
    from hepascope.cohort.importing import ImportResult
    from hepascope.cohort.reading import FolderReading

SCANS_HINT = (
    "Drop a folder or zip here, just as the scanner or PACS exported it: DICOM, pictures or RF files, "
    "in any subfolders. Your files are never changed or copied."
)
SHEET_HINT = (
    "Drop an Excel or CSV file here, with one row for each image, exam or patient, and columns such as "
    "file, patient, stage or velocity. You see how it is read before anything is imported."
)


class ImportPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.draft, self.outlook = Draft(), Outlook()
        self._reading_job: Job | None = None
        self._import_job: Job | None = None
        self._finished = self._first_look = False
        self.scans_zone = DropZone(
            "folder-multiple-image",
            "Scans",
            SCANS_HINT,
            "Choose a folder…",
            self.choose_folder,
            lambda: self.use_scans([]),
        )
        self.sheet_zone = DropZone(
            "table-large", "Label sheet", SHEET_HINT, "Choose a sheet…", self.choose_sheet, lambda: self.use_sheet(None)
        )
        self.options, self.preview = Options(), Preview()
        self.resume = button("Go on reading", self._read)
        self.banner = Banner(self.resume)
        self.describe = button("Describe the scanner…", self.describe_scanner)
        self.profile_banner = Banner(self.describe)
        self.with_rois = QCheckBox("Place the ROIs as well")
        self.with_rois.setChecked(True)
        self.go = button("Import", self.go_ahead, role="primary")
        self._foot = holder(
            row(label("Nothing changes until you go ahead.", "muted"), None, self.with_rois, self.go, gap=16)
        )
        self._space = QWidget()
        self._zones = holder(row((self.scans_zone, 1), (self.sheet_zone, 1), gap=12))
        self._column = column(
            self._zones,
            self.options,
            self.banner,
            self.profile_banner,
            (self.preview, 1),
            (self._space, 1),
            self._foot,
            gap=10,
        )
        self.set_content(self._column)

        self.scans_zone.dropped.connect(self.take_drop)
        self.sheet_zone.dropped.connect(self.take_drop)
        self.options.changed.connect(self._on_options)
        self.preview.answered.connect(self.answer)
        self.add_action("Choose a folder of scans", "Ctrl+I", self.choose_folder)
        self.add_action("Choose a zip, or single scans", "Ctrl+Shift+I", self.choose_files)
        self.add_action("Choose a label sheet", "Ctrl+L", self.choose_sheet)
        self.add_action("Go ahead with the import", "Ctrl+Return", self.go.click)
        self.add_to_header(button("Choose a zip or files…", self.choose_files, "folder-zip-outline", "quiet"))
        self._show(Outlook())

    def show_item(self, **wanted: Any) -> None:
        if "sheet" in wanted:
            self.use_scans([])
            self.use_sheet(wanted["sheet"])

    def take_drop(self, paths: list[Path]) -> bool:
        sheets = [path for path in paths if path.suffix.lower() in SHEET_SUFFIXES and not path.is_dir()]
        if sheets:
            self.use_sheet(
                min(sheets, key=lambda path: ("label" not in path.stem.lower(), path.suffix.lower() == ".txt"))
            )
        if scans := [path for path in paths if path not in sheets]:
            self.use_scans(scans)
        return True

    def choose_folder(self) -> None:
        if folder := ask.folder(self, "Choose the folder of scans"):
            self.use_scans([folder])

    def choose_files(self) -> None:
        if files := ask.files(self, "Choose a zip, or single scans"):
            self.take_drop(files)

    def choose_sheet(self) -> None:
        if sheet := ask.file(self, "Choose the label sheet", SHEET_FILES):
            self.use_sheet(sheet)

    def use_scans(self, paths: list[Path]) -> None:
        self.draft = replace(self.draft, paths=tuple(paths), profile=None)
        self._read()

    def use_sheet(self, path: Path | None) -> None:
        self.draft = replace(self.draft, sheet_path=path, answers=Answers())
        self.preview.forget_questions()
        self.options.offer_worksheets([])
        self._first_look = True
        self._look()

    def answer(self, question: Question, answer: str) -> None:
        self.draft = replace(self.draft, answers=self.draft.answers.answering(question, answer))
        self._look()

    def describe_scanner(self) -> None:
        from hepascope_workbench.viewer.profile_dialog import ask_profile

        if self.outlook.profile_for and (profile := ask_profile(self, self.outlook.profile_for, self.draft.profile)):
            self.draft = replace(self.draft, profile=profile)
            self._read()

    def go_ahead(self) -> None:
        project, draft, sheet = self.session.project, self.draft, self.outlook.sheet

        def work(progress: Progress) -> ImportResult:
            from hepascope.cohort.importing import carry_out
            from hepascope.cohort.planning import plan_import

            progress.begin("Matching labels")  # again, since the project may have changed under the preview
            plan = plan_import(project, draft.reading, sheet, draft.patients_from, draft.answers)
            return carry_out(project, plan, progress)

        self._import_job = self.session.run_job(
            "Importing", work, self._on_imported, on_end=self._on_import_end, beside=True
        )
        self.setEnabled(False)

    def _on_import_end(self, _: Job) -> None:
        self._import_job = None
        self.setEnabled(True)

    def _on_imported(self, result: ImportResult) -> None:
        project = self.session.project

        def place(progress: Progress) -> str:
            from hepascope.cohort.placement import place_rois

            return place_rois(project, progress).sentence

        if result.imported and self.with_rois.isChecked():
            self.session.run_job("Placing ROIs", place, self.session.notify)
        self.session.undo_stack.clear()  # older steps know neither the new scans nor the labels' new values and classes
        self.draft = Draft()
        self.options.reset()
        self.preview.forget_questions()
        self._finished = self._first_look = True
        self._show(describe_result(result))

    def _on_options(self) -> None:
        before, options = self.draft, self.options
        answers = replace(before.answers, worksheet=options.worksheet.currentText() or None)
        if answers.worksheet != before.answers.worksheet:
            answers = Answers(worksheet=answers.worksheet)
        self.draft = replace(before, patients_from=options.patients_from, frames=options.chosen_frames, answers=answers)
        if self.draft.frames != before.frames:
            self._read()
        elif (self.draft.patients_from, answers) != (before.patients_from, before.answers):
            self._look()

    def _read(self) -> None:
        if self._reading_job:
            self.session.worker.stop(self._reading_job)
        project = self.session.project
        draft = self.draft = replace(self.draft, reading=None)

        def read(progress: Progress) -> FolderReading:
            from hepascope.cohort.reading import read_folder

            return read_folder(project, draft.paths, draft.profile, draft.frames, progress)

        def ended(job: Job) -> None:
            if job is not self._reading_job:
                return
            self._reading_job = None
            if job.state == "done":
                self.draft = replace(self.draft, reading=job.result)
                self._first_look = True
                if not self.draft.sheet_path and (sheet := _sheet_within(job.result)):
                    self.draft = replace(self.draft, sheet_path=sheet)
            elif job.error:
                self.draft = replace(self.draft, paths=())
            self._look()

        self._reading_job = (
            self.session.run_job("Reading scans", read, on_end=ended, beside=True) if draft.paths else None
        )
        self._look()

    def _look(self) -> None:
        project, draft = self.session.project, self.draft
        self._finished = False
        self.go.setEnabled(False)
        chosen = draft.paths or draft.sheet_path
        self.session.load("import preview", lambda: look_ahead(project, draft) if chosen else Outlook(), self._show)

    def _show(self, outlook: Outlook) -> None:
        draft, self.outlook = self.draft, outlook
        started = bool(draft.paths or draft.sheet_path)
        large = not (started or self._finished)
        self.scans_zone.show_choice(list(draft.paths), self._scans_detail(), large=large)
        rows = f"{len(outlook.sheet):,} rows, {len(outlook.sheet.columns):,} columns" if outlook.sheet else ""
        sheets = [draft.sheet_path] if draft.sheet_path else []
        self.sheet_zone.show_choice(sheets, rows if sheets else "Drop an Excel or CSV file here", large=large)
        self._column.setStretchFactor(self._zones, int(large))

        if outlook.worksheets:
            self.options.offer_worksheets(outlook.worksheets)
        self.options.show_found(outlook.plan.patients_from if outlook.plan else "", outlook.has_loops)
        self.options.setVisible(started)
        self.preview.show_sheet(outlook.understood, draft.answers, outlook.sheet.columns if outlook.sheet else ())
        self.preview.show_lists(outlook.lists)
        self.preview.setVisible(self.preview.has_rows)
        self._space.setVisible(not (large or self.preview.has_rows))
        if self._first_look:
            self._first_look = False
            self.preview.turn_to_first()
        self._say(outlook)
        self.profile_banner.say(outlook.profile_text, "warning")
        self._foot.setVisible(started)
        self.go.setText(outlook.action or "Import")
        self.go.setEnabled(bool(outlook.action))
        self.with_rois.setVisible(bool(draft.paths))

    def _scans_detail(self) -> str:
        if reading := self.draft.reading:
            return f"{len(reading.order):,} file{'s' * (len(reading.order) != 1)}"
        if self.draft.paths:
            return "Reading…" if self._reading_job else "Partly read"
        return "The sheet applies to the project’s scans" if self.outlook.plan else "Drop a folder or zip here"

    def _say(self, outlook: Outlook) -> None:
        stopped = bool(self.draft.paths) and not (self.draft.reading or self._reading_job)
        self.resume.setVisible(stopped)
        if stopped:
            self.banner.say(
                "What was read is remembered, so it goes on where it was.", "warning", "Reading was stopped"
            )
        elif outlook.refusal:
            self.banner.say(outlook.refusal, "bad", "This cannot be imported yet")
        elif self._finished:
            self.banner.say(outlook.text, "good", outlook.title)
        elif outlook.plan:
            self.banner.say(outlook.text, "warning" if outlook.doubtful else "info", outlook.title)
        elif self._reading_job:
            self.banner.say("Meanwhile you can add the label sheet and check its columns.", "info", "Reading the scans")
        else:
            self.banner.say("Now add the folder of scans that this sheet describes." * bool(self.draft.sheet_path))


def _sheet_within(reading: FolderReading) -> Path | None:
    """The one sheet at the top of the folder whose name says that it holds labels."""
    names = [skip.file for skip in reading.skipped if "/" not in skip.file and "label" in skip.file.lower()]
    names = [name for name in names if name.lower().endswith(SHEET_SUFFIXES)]
    return reading.folder / names[0] if len(names) == 1 else None
