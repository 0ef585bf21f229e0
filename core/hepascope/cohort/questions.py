"""What a sheet leaves open, and the user's answers. Nothing here is ever guessed."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from hepascope.errors import HepascopeError
from hepascope.formats.sheets_values import DateOrder, DecimalMark, column_key, fold, tidy

type Topic = Literal["column", "value", "dates", "decimal", "positive"]

KEYS = ("file", "patient", "exam", "scan-date", "biopsy-date")  # meanings that only one column can have


class ImportRefused(HepascopeError):
    """An import cannot go ahead as asked. The project is as it was.

    `in_window` says the same without naming an option of the command line.
    """

    def __init__(self, message: str, in_window: str = "") -> None:
        super().__init__(message)
        self.in_window = in_window or message


@dataclass(frozen=True)
class Question:
    """Until it is answered, the cells in question stay empty, or their numbers stay as typed and without a meaning."""

    topic: Topic
    text: str
    column: str = ""
    cell: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)  # answer: its title; a value may also be typed

    @property
    def option(self) -> str:
        """How the command line answers it."""
        choices = "|".join(map(shlex.quote, filter(None, self.choices))) or "VALUE"
        match self.topic:
            case "column":
                return f"--column {shlex.quote(self.column + '=')}{choices}"
            case "value":
                return f"--read-as {shlex.quote(f'{self.column}:{self.cell}=')}{choices}"
            case "positive":
                return f"--positive {shlex.quote(self.column + '=')}{choices}"
        return f"--{self.topic} {choices}"


@dataclass(frozen=True)
class Answers:
    """`columns` gives a column a meaning from `MEANINGS`. `values` says what to read in place of a cell's text, in
    any column (`F2-3`) or in one (`stage:F2-3`); an empty text leaves it empty. `positive` names the positive class of
    a column of two."""

    columns: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    worksheet: str | None = None
    positive: Mapping[str, str] = field(default_factory=dict)

    def meaning_of(self, column: str) -> str | None:
        return _said_of(column, self.columns)

    def positive_of(self, column: str) -> str | None:
        return _said_of(column, self.positive)

    def reading_of(self, column: str, cell: str) -> str | None:
        anywhere = None
        for key, reading in self.values.items():
            name, _, text = key.partition(":")
            if column_key(name) == column_key(column) and fold(tidy(text)) == fold(cell):
                return tidy(reading)
            if fold(tidy(key)) == fold(cell):
                anywhere = tidy(reading)
        return anywhere

    def to(self, question: Question) -> str | None:
        match question.topic:
            case "column":
                return self.meaning_of(question.column)
            case "value":
                return self.reading_of(question.column, question.cell)
            case "positive":
                return self.positive_of(question.column)
        return self.dates if question.topic == "dates" else self.decimal

    def answering(self, question: Question, answer: Any) -> Answers:
        match question.topic:
            case "column":
                others = {name: said for name, said in self.columns.items() if said != answer or said not in KEYS}
                return replace(self, columns={**others, question.column: answer})
            case "value":
                return replace(self, values={**self.values, f"{question.column}:{question.cell}": answer})
            case "positive":
                return replace(self, positive={**self.positive, question.column: answer})
        return replace(self, **{question.topic: answer})


def _said_of(column: str, answers: Mapping[str, str]) -> str | None:
    return next((said for name, said in answers.items() if column_key(name) == column_key(column)), None)
