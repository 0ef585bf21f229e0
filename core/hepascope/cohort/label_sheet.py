"""A label sheet, understood: each row's file, patient and visit, and each label's values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain, count
from pathlib import Path

from hepascope.cohort import meanings
from hepascope.cohort.classes import category_key, leaves_positive_open, spellings, with_positive
from hepascope.cohort.label_values import define_label, missing_codes, parse_value, sure_without_unit
from hepascope.cohort.meanings import MEANINGS, Column, Reading
from hepascope.cohort.patients import storable_id
from hepascope.cohort.questions import KEYS, Answers, ImportRefused, Question
from hepascope.formats.sheets import Sheet, read_sheet
from hepascope.formats.sheets_values import Ambiguous, column_key, date_order_of, known_unit, parse_date
from hepascope.project.labels import Label, LabelError, Value

_QUALIFIER = re.compile(
    r"(.*_)?(units?|method|modality|technique|device|scale|system|scoring|classification|type)(_\d)?"
)


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    file: str = ""
    patient: str = ""
    exam: str = ""
    scan_day: str = ""  # as typed, which keeps visits apart even while its reading is open
    scan_date: date | None = None
    biopsy_date: date | None = None


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    meaning: str
    examples: tuple[str, ...]
    why: str = ""
    label: Label | None = None

    @property
    def outcome(self) -> str:
        """What becomes of the column, beyond what its meaning says."""
        if self.label is None:
            return self.why
        parts = [f"Label “{self.label.name}”" + f", in {self.label.unit}" * bool(self.label.unit) + ".", self.why]
        if self.label.kind == "binary":
            parts.append(f"The positive class is {self.label.classes[1]}.")
        return " ".join(filter(None, [*parts, self.label.conversion]))

    @property
    def sentence(self) -> str:
        return f"{MEANINGS[self.meaning]}. {self.outcome}".strip()


@dataclass(frozen=True)
class LabelColumn:
    label: Label
    values: Sequence[Value | None]  # by row
    answered: frozenset[int] = frozenset()  # rows whose value is the user's reading of the cell
    undecided: frozenset[int] = frozenset()  # rows that wait for the decimal mark


@dataclass
class LabelSheet:
    name: str
    rows: list[Row] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)  # meaning: column
    columns: list[ColumnSummary] = field(default_factory=list)
    labels: list[LabelColumn] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def open_label_sheet(path: Path | str, worksheet: str | None = None) -> Sheet:
    return read_sheet(path, expected=meanings.USUAL_NAMES, worksheet=worksheet)


def find_keys(sheet: Sheet, answers: Answers) -> dict[str, str]:
    """The columns that say which scans a row is about, by their meaning."""
    columns = [_column(sheet, name) for name in sheet.columns]
    for name, meaning in answers.columns.items():
        if meaning not in MEANINGS:
            raise ImportRefused(f"“{meaning}” is no meaning for a column. Choose one of {', '.join(MEANINGS)}.")
        parts = (part.name for whole in columns for part in _qualified(whole, columns))
        if not sheet.find(name) and column_key(name) not in map(column_key, parts):
            sheet.cells(name)
    for name in answers.positive:
        sheet.cells(name)  # refuses a column that is not there
    said = {column.name: answer for column in columns if (answer := answers.meaning_of(column.name))}
    keys = {meaning: name for name, meaning in said.items() if meaning in KEYS}
    keys = meanings.find_keys([column for column in columns if column.name not in said], keys)
    if not keys.keys() & {"file", "patient"}:
        cause = f"{sheet.name} has no column of files or of patient ids, so its rows cannot be matched to scans."
        raise ImportRefused(
            f"{cause} Say which of {', '.join(sheet.columns[:30])} is one, with --column NAME=file or NAME=patient.",
            f"{cause} Choose the meaning of that column below.",
        )
    return keys


def understand(
    sheet: Sheet, answers: Answers, existing: Mapping[Label, Sequence[str]] | None = None, remember: bool = False
) -> LabelSheet:
    """`existing` has the project's labels with their distinct values as text. `remember` lets a column keep the
    meaning that it was given before, for a new version of the same sheet."""
    keys = find_keys(sheet, answers)
    columns = [_column(sheet, name) for name in sheet.columns]
    result = LabelSheet(sheet.name, keys=keys, notes=list(sheet.notes))
    result.rows = _rows(sheet, answers, result)
    patients = [row.patient for row in result.rows] if "patient" in keys else []
    before = {column_key(label.column): (label, texts) for label, texts in (existing or {}).items()}
    context = meanings.context_of(columns, sheet.title, f"{sheet.name} {sheet.asides}")

    for whole in columns:
        examples = tuple(dict.fromkeys(filter(None, whole.cells[:200])))[:4]
        if key := next((meaning for meaning, name in keys.items() if name == whole.name), None):
            result.columns.append(ColumnSummary(whole.name, key, examples))
            continue
        for column in _qualified(whole, columns):
            old, texts = before.get(column_key(column.name), (None, ()))
            reading = by_itself = meanings.read_meaning(column, context, patients)
            asked_before = remember or reading.choices in (("number", "ignore"), ("category", "ignore"))
            if answer := answers.meaning_of(column.name):
                reading = Reading("ignore" if answer in KEYS else answer)
            elif old and old.meaning and (not column.filled or (asked_before and old.instead_of == reading.meaning)):
                reading = Reading(old.meaning)
            if reading.choices:
                text = f"What is in the column “{column.name}”? {reading.why}"
                choices = {choice: MEANINGS[choice] for choice in reading.choices}
                result.questions.append(Question("column", text, column.name, choices=choices))
            label = None
            if reading.meaning != "ignore":
                earlier = (old, texts) if old and old.meaning == reading.meaning else (None, ())
                instead_of = "" if reading is by_itself else by_itself.meaning
                label = _add_label(result, sheet, answers, whole.name, column, reading.meaning, instead_of, *earlier)
            examples = tuple(dict.fromkeys(filter(None, column.cells)))[:4]
            result.columns.append(ColumnSummary(column.name, reading.meaning, examples, reading.why, label))
    return result


def _column(sheet: Sheet, name: str) -> Column:
    unit = meanings.split_unit(name)[1] or sheet.units.get(name, "")
    telling = [
        text
        for text in (sheet.groups.get(name, ""), sheet.subtitles.get(name, ""))
        if meanings.names_a_method(text, scales=True) or meanings.names_a_method(text, scales=False)
    ]
    return Column(name, meanings.words_of(*telling, name), unit, sheet.texts(name))


def _qualified(column: Column, columns: Sequence[Column]) -> Iterator[Column]:
    """A measurement or stage, with the units, methods or scales that a neighbouring column gives row by row.

    A column that mixes methods or scales becomes one column for each.
    """
    words = set(column.words.split())
    place = columns.index(column)
    nearest_first = [*columns[place:], *reversed(columns[:place])]
    qualifiers = [other for other in nearest_first if _QUALIFIER.fullmatch(column_key(other.name)) and other.filled]
    is_stage = bool(words & {"stage", "fibrosis"})
    is_stiffness = words & {"kpa", "value", "measurement", "result"} or meanings.names_a_stiffness(column.words)
    if column in qualifiers or not (is_stage or is_stiffness):
        yield column
        return
    for other in qualifiers:
        if (
            not is_stage
            and not column.unit
            and any(known_unit(cell) in ("m/s", "cm/s", "kPa") for cell in other.filled)
        ):
            pairs = zip(column.cells, other.cells, strict=True)
            column = replace(
                column, cells=[f"{cell} {unit}".strip() if cell[-1:].isdigit() else cell for cell, unit in pairs]
            )
            break
    for other in qualifiers:
        if any(meanings.names_a_method(cell, scales=is_stage) for cell in other.filled):
            methods = [meanings.words_of(cell) for cell in other.cells]
            distinct = list(dict.fromkeys(method for method, cell in zip(methods, column.cells, strict=True) if cell))
            for method in distinct:
                cells = [cell * (mine == method) for cell, mine in zip(column.cells, methods, strict=True)]
                name = column.name if len(distinct) == 1 else f"{meanings.split_unit(column.name)[0]} {method}".strip()
                yield Column(name, f"{column.words} {method}", column.unit, cells)
            return
    yield column


def _add_label(
    result: LabelSheet,
    sheet: Sheet,
    answers: Answers,
    source: str,
    column: Column,
    meaning: str,
    instead_of: str,
    old: Label | None,
    texts: Sequence[str],
) -> Label:
    readings = {cell: text for cell in column.filled if (text := answers.reading_of(source, cell)) is not None}
    typed = column.cells
    column = replace(column, cells=[readings.get(cell, cell) for cell in typed])
    label = _ordered(define_label(column, meaning, texts), old, answers, result.questions)
    name = _free_name(label, [other.label.name for other in result.labels], set(sheet.columns) - {source})
    label = label.model_copy(update={"name": name, "instead_of": instead_of})

    decimal = answers.decimal or sheet.decimal_mark(source)
    unit = "kPa" if meaning == "shear-wave-kpa" else column.unit if column.unit == "cm/s" else ""
    usual = spellings([*texts, *filter(None, column.cells)]) if label.kind == "category" else {}
    least, most = sure_without_unit(column, label)
    rows_of = defaultdict(list)
    for index, cell in enumerate(column.cells):
        rows_of[cell].append(index)
    values: list[Value | None] = [None] * len(column.cells)
    undecided: set[int] = set()
    for cell, rows in rows_of.items():
        try:
            value = parse_value(label, usual.get(category_key(cell), cell), decimal, unit)
            if isinstance(value, float) and not least <= value <= most and cell[-1].isdigit():
                choices = {f"{cell} {one}": f"{cell} {one}" for one in ("m/s", "kPa")}
                text = f"{_where([sheet.lines[row] for row in rows])}, {source}: in which unit is “{cell}”?"
                result.questions.append(Question("value", text, source, typed[rows[0]], choices))
                continue
        except Ambiguous:
            if not undecided and not any(question.topic == "decimal" for question in result.questions):
                text = f"Which mark stands before the decimals? “{cell}” under {source} can be read in two ways."
                choices = {"comma": "A comma: 1,234 is a little over one", "point": "A point: 1,234 is over a thousand"}
                result.questions.append(Question("decimal", text, source, cell, choices))
            undecided.update(rows)
        except LabelError as error:
            text = f"{_where([sheet.lines[row] for row in rows])}, {source}: {error} What should it be?"
            choices = {name: name for name in label.classes}
            result.questions.append(Question("value", text, source, typed[rows[0]], choices))
        else:
            for row in rows:
                values[row] = value
    codes = missing_codes(column, values) if label.kind == "number" else set()
    codes = {code for code in codes if label.text(code) not in texts}  # the project has taken those as values
    for cell, rows in rows_of.items():
        if values[rows[0]] in codes and (rows := [row for row in rows if typed[row] not in readings]):
            where = _where([sheet.lines[row] for row in rows])
            text = f"{where}, {source}: “{cell}” may be a code for no value. What should it be?"
            result.questions.append(Question("value", text, source, typed[rows[0]], {cell: cell}))
            for row in rows:
                values[row] = None
    answered = frozenset(index for index, cell in enumerate(typed) if cell in readings)
    result.labels.append(LabelColumn(label, values, answered, frozenset(undecided)))
    return label


def _ordered(label: Label, old: Label | None, answers: Answers, questions: list[Question]) -> Label:
    """Two classes keep the order that the project has, unless the user names the positive one."""
    if positive := answers.positive_of(label.column):
        return with_positive(label, positive).model_copy(update={"positive_chosen": True})
    by_words = label
    if old and label.kind == "binary" and {*map(category_key, old.classes)} == {*map(category_key, label.classes)}:
        label = with_positive(label, old.classes[1]).model_copy(update={"positive_chosen": old.positive_chosen})
    if not label.positive_chosen and (leaves_positive_open(label) or label.classes != by_words.classes):
        text = f"Which class of “{label.column}” is the positive one? Until you say, it is {label.classes[1]}."
        questions.append(Question("positive", text, label.column, choices={name: name for name in label.classes}))
    return label


def _free_name(label: Label, taken: Sequence[str], other_columns: Iterable[str]) -> str:
    """Converted kilopascals leave the name `swv` to a column that is called so."""
    whole, stem = column_key(label.column), column_key(meanings.split_unit(label.column)[0])
    if label.meaning == "shear-wave-kpa":
        taken = [*taken, *(column_key(meanings.split_unit(name)[0]) for name in other_columns)]
        whole = f"{stem.replace('_kpa', '')}_m_s"
    names = chain((label.name, whole), (f"{label.name}_{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


def _where(lines: Sequence[int]) -> str:
    if len(lines) == 1:
        return f"Row {lines[0]}"
    return f"Rows {', '.join(map(str, lines[:3]))}" + (f" and {len(lines) - 3:,} more" if len(lines) > 3 else "")


def _rows(sheet: Sheet, answers: Answers, result: LabelSheet) -> list[Row]:
    keys = result.keys
    cells = {key: sheet.texts(keys[key]) if key in keys else [""] * len(sheet) for key in KEYS}
    for line, patient in zip(sheet.lines, cells["patient"], strict=True):
        if re.fullmatch(r"\d[.,]\d+e\+\d\d", patient, re.IGNORECASE):
            raise ImportRefused(
                f"Row {line} of {sheet.name} has the patient id {patient}: a spreadsheet has cut off its last digits, "
                "so patients cannot be told apart. Format that column as text, enter the ids again and save."
            )
    is_name = "name" in column_key(keys.get("patient", ""))
    ids = {cell: storable_id(cell, is_name) for cell in set(cells["patient"])}
    if any(cell != kept for cell, kept in ids.items()):
        result.notes.append(f"The column “{keys['patient']}” holds names. The project keeps a code in place of each.")
    order = answers.dates or date_order_of([*cells["scan-date"], *cells["biopsy-date"]])
    dates: dict[str, date | None] = {"": None}
    for key in ("scan-date", "biopsy-date"):
        for line, cell in zip(sheet.lines, cells[key], strict=True):
            if cell in dates:
                continue
            reading = answers.reading_of(keys[key], cell)
            try:
                dates[cell] = parse_date(cell if reading is None else reading, order)
            except Ambiguous:
                dates[cell] = None
                if not any(question.topic == "dates" for question in result.questions):
                    text = f"Does the day or the month come first? “{cell}” under {keys[key]} can be read in two ways."
                    choices = {"day-first": "The day comes first", "month-first": "The month comes first"}
                    result.questions.append(Question("dates", text, keys[key], cell, choices))
                continue
            if dates[cell] is None and reading != "":
                text = f"Row {line}, {keys[key]}: “{cell}” is not a date. What should it be?"
                result.questions.append(Question("value", text, keys[key], cell))
    return [
        Row(line, file, ids[patient], exam, scan_day, dates[scan_day], dates[biopsy_day])
        for line, file, patient, exam, scan_day, biopsy_day in zip(sheet.lines, *cells.values(), strict=True)
    ]
