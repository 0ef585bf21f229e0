"""The scans that a browser lists, and their places in its grid."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from hepascope.project.project import Project
from hepascope.project.scans import ScanRecord
from hepascope_workbench.widgets.basics import tooltip

type Index = QModelIndex | QPersistentModelIndex

ROOT = QModelIndex()


@dataclass(frozen=True, slots=True)
class Entry:
    record: ScanRecord
    patient: str  # the owner's id, or the study code in a project without its private table
    file: str
    words: str  # what a search looks in

    @property
    def name(self) -> str:
        return self.file.rpartition("/")[2] or self.record.code

    @property
    def short_name(self) -> str:
        """Without the extension and the patient's id, which its neighbours share."""
        stem, _, extension = self.name.rpartition(".")
        name = stem if stem and extension.isalpha() else self.name
        shorter = name.removeprefix(self.patient)
        return shorter[1:] if len(shorter) > 1 and shorter[0] in "_- " else name


def load_entries(project: Project) -> list[Entry]:
    sources = project.scans.sources()
    entries = []
    for record in project.scans.all():
        source = sources.get(record.id)
        patient, file = (source.patient, source.file) if source else (record.patient_code, "")
        words = f"{patient} {file} {record.code} {record.patient_code}".casefold()
        entries.append(Entry(record, patient or "Unknown patient", file, words))
    return entries


@dataclass
class Grid:
    """Rows of thumbnails, each patient's under a heading. Where few patients have a second scan, none has one."""

    entries: list[Entry] = field(default_factory=list)
    columns: int = 1
    rows: list[tuple[int, int, bool]] = field(default_factory=list)  # first entry, how many, is a heading
    row_of: list[int] = field(default_factory=list)  # by entry
    headed: bool = False

    @classmethod
    def of(cls, entries: list[Entry], columns: int) -> Grid:
        counts = [len(list(scans)) for _, scans in groupby([entry.record.patient_id for entry in entries])]
        grid = cls(entries, columns, headed=len(entries) >= 1.5 * len(counts))
        first = 0
        for count in counts if grid.headed else [len(entries)]:
            if grid.headed:
                grid.rows.append((first, count, True))
            for start in range(first, first + count, columns):
                length = min(columns, first + count - start)
                grid.row_of += [len(grid.rows)] * length
                grid.rows.append((start, length, False))
            first += count
        return grid

    @property
    def headings(self) -> set[int]:
        return {number for number, (_, _, is_heading) in enumerate(self.rows) if is_heading}

    def position_at(self, index: Index) -> int | None:
        if not index.isValid():
            return None
        first, count, is_heading = self.rows[index.row()]
        return None if is_heading or index.column() >= count else first + index.column()


class GridModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.grid = Grid()

    def set_grid(self, grid: Grid) -> None:
        self.beginResetModel()
        self.grid = grid
        self.endResetModel()

    def index_of(self, position: int) -> QModelIndex:
        row = self.grid.row_of[position]
        return self.createIndex(row, position - self.grid.rows[row][0])

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.grid.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return self.grid.columns

    def flags(self, index: Index) -> Qt.ItemFlag:
        is_scan = self.grid.position_at(index) is not None
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable if is_scan else Qt.ItemFlag.NoItemFlags

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole):
            return None
        if (position := self.grid.position_at(index)) is None:
            return None
        entry = self.grid.entries[position]
        excluded = entry.record.excluded and f"Excluded: {entry.record.excluded}"
        text = "\n".join(filter(None, (f"{entry.patient}, {entry.record.code}", entry.file, excluded)))
        return tooltip(text) if role == Qt.ItemDataRole.ToolTipRole else text
