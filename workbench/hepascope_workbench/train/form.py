"""A protocol as a form, made from the protocol's own fields so that the two cannot differ."""

from collections.abc import Callable
from typing import Any, Literal, TypeAliasType, get_args, get_origin

from pydantic.fields import FieldInfo
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QLineEdit, QListWidget, QStackedWidget, QWidget

from hepascope.runs.protocol import Protocol, ProtocolError, load_protocol
from hepascope.runs.settings import Section
from hepascope_workbench.widgets import ask
from hepascope_workbench.widgets.basics import button, column, label, row, scrolled
from hepascope_workbench.widgets.dialogs import Dialog
from hepascope_workbench.widgets.panels import Banner

# The Train page chooses the label, and a protocol's input is what makes it that protocol.
_NOT_IN_FORM = ("input", "title", "description", "target.label")
_FILES = "Protocols (*.toml)"


class ProtocolForm(Dialog):
    """`protocol` is the last valid state of the form, and OK is offered only while that is what the form shows."""

    def __init__(self, parent: QWidget, protocol: Protocol) -> None:
        self.sections, self._stack, self.problem = QListWidget(), QStackedWidget(), Banner()
        self.sections.setAccessibleName("Sections")
        self.sections.setSpacing(3)
        self.sections.currentRowChanged.connect(self._turn_to)
        body = row((self.sections, 1), (self._stack, 4), gap=16)
        super().__init__(parent, "Protocol Settings", (body, 1), self.problem, action="Use these settings")
        self.save = button("Save as a file…", self._save_as, role="quiet")
        self.buttons.insertWidget(0, button("Open a file…", self._open, role="quiet"))
        self.buttons.insertWidget(1, self.save)
        self.resize(900, 620)
        self._fill(protocol)

    def _fill(self, protocol: Protocol) -> None:
        self.protocol = self._start = protocol
        self.fields: dict[str, QWidget] = {}
        self._readers: dict[str, Callable[[], str | bool]] = {}
        self.sections.setCurrentRow(-1)
        self.sections.clear()
        self._pages: dict[int, QWidget] = {}
        while (page := self._stack.widget(0)) is not None:
            self._stack.removeWidget(page)
            page.deleteLater()
        self._parts: list[tuple[str, str, Section, str]] = [("General", protocol.description, protocol, "")]
        for name, field in Protocol.model_fields.items():
            if isinstance(section := getattr(protocol, name), Section):
                self._parts.append((field.title or name, field.description or "", section, f"{name}."))
        self.sections.addItems([title for title, *_ in self._parts])
        self.sections.setCurrentRow(0)
        self._check()

    def _turn_to(self, index: int) -> None:
        """A section is made when it is first shown, since all at once would hold the window up."""
        if index >= 0:
            if index not in self._pages:
                self._pages[index] = self._page(*self._parts[index])
                self._stack.addWidget(self._pages[index])
            self._stack.setCurrentWidget(self._pages[index])

    def _page(self, title: str, description: str, section: Section, prefix: str) -> QWidget:
        form = QGridLayout()
        form.setHorizontalSpacing(16)
        form.setVerticalSpacing(3)
        form.setColumnMinimumWidth(0, self.fontMetrics().averageCharWidth() * 26)
        form.setColumnStretch(1, 1)
        for name, field in type(section).model_fields.items():
            key, value = prefix + name, getattr(section, name)
            only = field.json_schema_extra.get("only") if isinstance(field.json_schema_extra, dict) else None
            if isinstance(value, Section) or key in _NOT_IN_FORM or only not in (None, self.protocol.input):
                continue
            editor = self.fields[key] = self._editor(key, field, value)
            editor.setAccessibleName(field.title or name)
            editor.setAccessibleDescription(field.description or "")
            editor.setFixedWidth(self.fontMetrics().averageCharWidth() * 36)
            line = form.rowCount()
            form.addWidget(label(field.title or name), line, 0)
            form.addWidget(editor, line, 1, Qt.AlignmentFlag.AlignLeft)
            form.addWidget(label(_plain(field.description), "muted", wrap=True), line + 1, 1)
            form.setRowMinimumHeight(line + 2, 8)
        heading = column(label(title, "heading"), label(_plain(description), "muted", wrap=True), gap=2)
        return scrolled(column(heading, form, None, gap=16))

    def _editor(self, key: str, field: FieldInfo, value: Any) -> QWidget:
        kind = field.annotation.__value__ if isinstance(field.annotation, TypeAliasType) else field.annotation
        if isinstance(value, bool):
            box = QCheckBox()
            box.setChecked(value)
            box.toggled.connect(self._check)
            self._readers[key] = box.isChecked
            return box
        if get_origin(kind) is Literal:
            choice = QComboBox()
            choice.addItems(get_args(kind))
            choice.setCurrentText(value)
            choice.currentTextChanged.connect(self._check)
            self._readers[key] = choice.currentText
            return choice
        line = QLineEdit(_text(value))
        line.textChanged.connect(self._check)
        self._readers[key] = lambda: line.text().strip()
        return line

    def _check(self) -> None:
        try:
            self.protocol = self._start.changed({key: read() for key, read in self._readers.items()})
            problem = ""
        except ProtocolError as error:
            problem = str(error)
        self.problem.say(problem, "warning")
        self.ok.setEnabled(not problem)
        self.save.setEnabled(not problem)

    def _open(self) -> None:
        if path := ask.file(self, "Open a Protocol", _FILES):
            try:
                self._fill(load_protocol(path))
            except ProtocolError as error:
                self.problem.say(str(error), "warning")

    def _save_as(self) -> None:
        if path := ask.save_as(self, "Save the Protocol", f"{self.protocol.name}.toml", _FILES):
            self.protocol.save(path)
            self.problem.say(f"Saved as {path}.", "good")


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_text, value))
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


def _plain(description: str | None) -> str:
    return (description or "").replace("`", "")
