"""The tabs that show what an import will do, or has done."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QTabWidget, QWidget

from hepascope.cohort.meanings import MEANINGS
from hepascope.cohort.questions import Answers, Question
from hepascope.project.labels import Label
from hepascope_workbench.importing.choices import ChoiceTable
from hepascope_workbench.widgets.basics import column, holder, label
from hepascope_workbench.widgets.dialogs import Dialog
from hepascope_workbench.widgets.table import TextTable

if TYPE_CHECKING:
    from hepascope.cohort.label_sheet import LabelSheet

type Rows = Sequence[Sequence[str]]

TYPE_IT, POSITIVE = "\0typed", "\0positive"
# The tabs that only list things: title, what the list means, and its header.
LISTS = {
    "changes": (
        "Changes",
        "Values that the project has now, and what this sheet makes of them.",
        ("File", "Label", "Now", "New", "Note"),
    ),
    "files": (
        "Scans",
        "Each file with its patient and the sheet's row for it.",
        ("File", "Patient", "Date", "Row", "State"),
    ),
    "rows": ("Rows without a scan", "These rows of the sheet give no scan a label.", ("Row", "It names", "Why")),
    "unlabelled": (
        "Scans without labels",
        "These are imported, but take no part in training until they have labels.",
        ("File", "Patient", "Why"),
    ),
    "skipped": ("Skipped files", "These are not imported. All the others are.", ("File", "Why")),
    "flagged": (
        "Flagged exams",
        "These are imported. You can exclude them on the Cohort page.",
        ("Patient", "First file", "Why"),
    ),
    "duplicates": ("Duplicates", "Each line is one image. Its copies stay on one side of every split.", ("Files",)),
}


class Preview(QTabWidget):
    answered = Signal(object, str)  # a Question and its answer

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview")
        self.setUsesScrollButtons(True)
        self.questions, self.columns = ChoiceTable("Questions", 0), ChoiceTable("Columns", 1)
        self.lists = {key: TextTable(title) for key, (title, _, _) in LISTS.items()}
        self._tabs: dict[QWidget, int] = {}
        self._add(self.questions, "The sheet leaves these open. What you do not answer stays empty, or stays as typed.")
        self._add(self.columns, "What each column of the sheet means. Names, birth dates and free text are never kept.")
        for key, (_, purpose, _) in LISTS.items():
            self._add(self.lists[key], purpose)
        self._asked: dict[tuple[str, str, str], Question] = {}
        self._shown: list[Question] = []
        self.questions.picked.connect(self._on_answer)
        self.columns.picked.connect(self._on_meaning)

    def forget_questions(self) -> None:
        self._asked.clear()

    def show_sheet(self, sheet: LabelSheet | None, answers: Answers, columns: Sequence[str] = ()) -> None:
        """A question stays in the list once it is answered. `columns` stand in for a sheet that makes no sense yet."""
        still_open = {_key(question): question for question in sheet.questions} if sheet else {}
        self._asked = {key: one for key, one in self._asked.items() if key in still_open or answers.to(one) is not None}
        self._asked |= still_open
        self._shown = list(self._asked.values())
        choices = [_choices(question) for question in self._shown]
        given = [None if key in still_open else answers.to(question) for key, question in self._asked.items()]
        rows = [
            ["" if answer is None else titles.get(answer, answer), question.text]
            for question, titles, answer in zip(self._shown, choices, given, strict=True)
        ]
        self.questions.show_choices(("Answer", "Question"), rows, choices)
        self._title(self.questions, len(rows), len(still_open))

        rows = [[name, MEANINGS.get(answers.meaning_of(name) or "", ""), "", ""] for name in columns]
        if sheet:
            doubtful = {question.column for question in sheet.questions if question.topic == "column"}
            rows = [
                [one.name, "" if one.name in doubtful else MEANINGS[one.meaning], ",  ".join(one.examples), one.outcome]
                for one in sheet.columns
            ]
        menus = [MEANINGS | _swapping(one.label) for one in sheet.columns] if sheet else [MEANINGS] * len(rows)
        self.columns.show_choices(("Column", "Meaning", "For example", "In the project"), rows, menus)
        self.columns.setColumnWidth(2, min(self.columns.columnWidth(2), self.fontMetrics().averageCharWidth() * 32))
        self._title(self.columns, len(rows), 0)

    def show_lists(self, lists: dict[str, Rows]) -> None:
        for key, table in self.lists.items():
            table.show_rows(LISTS[key][2], rows := lists.get(key, ()))
            self._title(table, len(rows), len(rows))

    def turn_to_first(self) -> None:
        """Show the questions if there are any, then what would change, and otherwise the first tab there is."""
        tables = (self.questions, self.lists["changes"], self.columns, *self.lists.values())
        if first := next((table for table in tables if table.rows), None):
            self.setCurrentIndex(self._tabs[first])

    @property
    def has_rows(self) -> bool:
        return any(self.isTabVisible(index) for index in range(self.count()))

    def _add(self, table: TextTable, purpose: str) -> None:
        body = column(label(purpose, "muted", wrap=True), (table, 1), gap=8)
        body.setContentsMargins(0, 8, 0, 0)
        self._tabs[table] = self.addTab(holder(body), table.accessibleName())
        self.setTabVisible(self._tabs[table], False)

    def _title(self, table: TextTable, rows: int, count: int) -> None:
        self.setTabText(self._tabs[table], table.accessibleName() + f" ({count:,})" * bool(count))
        self.setTabVisible(self._tabs[table], bool(rows))

    def _on_meaning(self, row: int, meaning: str) -> None:
        question = Question("positive" if meaning.startswith(POSITIVE) else "column", "", self.columns.rows[row][0])
        self.answered.emit(question, meaning.removeprefix(POSITIVE))

    def _on_answer(self, row: int, answer: str) -> None:
        question = self._shown[row]
        if answer == TYPE_IT:
            field = QLineEdit(question.cell)
            field.setAccessibleName("Value")
            field.selectAll()
            if not Dialog(self, "Correct a cell", label(question.text, wrap=True), field, action="Use this").agreed():
                return
            answer = field.text()
        self.answered.emit(question, answer)


def _swapping(binary: Label | None) -> dict[str, str]:
    if binary is None or binary.kind != "binary":
        return {}
    return {POSITIVE + binary.classes[0]: f"Make {binary.classes[0]} the positive class"}


def _key(question: Question) -> tuple[str, str, str]:
    return question.topic, question.column, question.cell


def _choices(question: Question) -> dict[str, str]:
    if question.topic != "value":
        return dict(question.choices)
    return {**(question.choices or {TYPE_IT: "Type the value…"}), "": "Leave it empty"}
