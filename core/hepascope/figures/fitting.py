"""Fits a figure's panels to the width of a page, in points. Text keeps its size, so a narrow page has fewer panels
in a row, more lines of words and taller plots."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from hepascope.figures import layout, spec
from hepascope.figures.lettering import LABEL_PT, LINE_PT, TEXT_INSET_PT, measure
from hepascope.figures.sizes import ExportError

EDGE_PT = 2.0
GUTTER_PT = 10.0
TICK_PT = 5.5
OVERHANG_PT = 4.0  # right of a plot, for half of its last tick's label
STACKED_SIDE_PT = 150.0  # of plots in several rows, so that two rows and their legends fit on a page
LEAST_WIDTH_PT = 72.0
LEAST_ANNOTATED_WIDTH_PT = 105.0  # of a plot with numbers written among its marks
LEAST_HEIGHT_PT = 50.0
ROW_PT = 24.0  # of named rows, where panels had to be stacked
NAMES_SHARE = 0.42  # of a cell, for the names of its rows

type Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class Frame:
    """A panel as it is drawn: a plot of `width` by `height`, `margin` from the left of its cell. `turned` names
    under the plot read upwards."""

    panel: spec.Panel
    margin: float
    width: float
    height: float
    x_ticks: Ticks
    y_ticks: Ticks
    y_label: list[str]
    turned: bool

    @property
    def x_ticks_height(self) -> float:
        lines = [text.splitlines() or [""] for _, text in self.x_ticks]
        heights = (max(map(measure, own)) + 3 if self.turned else LINE_PT * len(own) for own in lines)
        return TICK_PT + max(heights) if lines else 0


@dataclass(frozen=True)
class Grid:
    columns: int
    cell: float
    frames: list[Frame]


def grid_of(figure: spec.Figure, width: float) -> Grid:
    """As many of the figure's columns as leave every plot wide enough."""
    count = len(figure.panels)
    asked = min(figure.columns, count)
    for most in range(asked, 0, -1):
        columns = most if most == asked else math.ceil(count / math.ceil(count / most))  # four make 2 + 2, not 3 + 1
        grid = _grid(figure, width, columns)
        if all(frame.width >= _least_width(frame.panel) for frame in grid.frames):
            return grid
    if (lacking := max(_counts_width(frame.panel) - frame.width for frame in grid.frames)) > 0:
        needed_mm = math.ceil((width + lacking / (1 - NAMES_SHARE)) / 72 * 25.4)
        raise ExportError(
            f"Cannot export “{figure.title}” {width / 72 * 25.4:.0f} mm wide: its counts would run into each other. "
            f"Choose {needed_mm} mm or more."
        )
    return grid


def _grid(figure: spec.Figure, width: float, columns: int) -> Grid:
    cell = (width - 2 * EDGE_PT + GUTTER_PT) / columns - GUTTER_PT
    count = len(figure.panels)
    frame = partial(_frame, cell=cell, stacked=count > columns, rewrapped=columns < min(figure.columns, count))
    panels = [_redrawn(panel, cell) for panel in figure.panels]
    own = [frame(panel, 0).margin for panel in panels]
    margins = [max(own[column::columns]) for column in range(columns)]
    margins = [max(own) if max(own) - margin < GUTTER_PT else margin for margin in margins]  # like panels match
    return Grid(columns, cell, [frame(panel, margins[index % columns]) for index, panel in enumerate(panels)])


def _redrawn(panel: spec.Panel, cell: float) -> spec.Panel:
    if not panel.redraw:
        return panel
    drawn = panel.redraw(spec.Room(cell, LINE_PT, measure))
    return replace(panel, marks=drawn.marks, x=drawn.x, y=drawn.y, shape=drawn.shape)


def _frame(panel: spec.Panel, least_margin: float, *, cell: float, stacked: bool, rewrapped: bool) -> Frame:
    y_span = layout.limits(panel)[1]
    names = [(at, _wrapped(name, _names_room(panel, cell))) for at, name in layout.ticks(panel.y, y_span, 8)]
    widest = max((measure(line) for _, name in names for line in name.splitlines()), default=0)
    least_height = max(LEAST_HEIGHT_PT, layout.widest_word([panel.y.label], partial(measure, size=LABEL_PT)))
    label: list[str] = []
    while True:  # each line of the label narrows the plot, which may lower it and so call for another line
        margin = 0 if panel.y.hidden else max(least_margin, widest + TICK_PT + 4 + LINE_PT * len(label))
        width = cell - margin - (0 if panel.x.hidden else OVERHANG_PT)
        if stacked and panel.equal and not panel.x.hidden:
            width = min(width, max(STACKED_SIDE_PT, _least_width(panel)))
        height = width * layout.shape(panel)
        if rewrapped and not panel.equal and not panel.y.hidden:
            height = min(height, ROW_PT * len(panel.y.names) or STACKED_SIDE_PT)
        if panel.y.names:
            height = max(height, _row_height(panel, names, width) * (y_span[1] - y_span[0]))
        height = max(height, LINE_PT * (len(layout.wrap(panel.message, width, measure)) + 0.5))
        height = height if panel.y.hidden or not panel.y.label else max(height, least_height)
        before, label = label, label_lines(panel.y, height)
        if len(label) <= len(before):
            break
    most = min(round(height / (20 if panel.equal else 15)), 8)
    y_ticks = names if panel.y.names else layout.ticks(panel.y, y_span, most)
    turned = _names_width(panel) > width
    x_ticks = _x_ticks(panel, width, (-margin, cell - margin + EDGE_PT), turned)
    return Frame(panel, margin, width, height, x_ticks, y_ticks, label, turned)


def label_lines(axis: spec.Axis, length: float) -> list[str]:
    return [] if axis.hidden else layout.wrap(axis.label, length + 2 * OVERHANG_PT, partial(measure, size=LABEL_PT))


def _wrapped(text: str, width: float) -> str:
    return "\n".join(layout.wrap(text, width, measure))


def _texts(panel: spec.Panel) -> list[str]:
    return [mark.text for mark in panel.marks if isinstance(mark, spec.Text)]


def _texts_width(panel: spec.Panel) -> float:
    return max(
        (measure(line) + 2 * TEXT_INSET_PT + 1 for text in _texts(panel) for line in text.splitlines()), default=0
    )


def _names_room(panel: spec.Panel, cell: float) -> float:
    """The names of rows give way to the estimates beside them, but keep their words whole."""
    if not panel.y.names:
        return math.inf
    spare = cell - TICK_PT - 4 - OVERHANG_PT - _texts_width(panel)
    word = min(layout.widest_word(panel.y.names, measure), cell / 2)
    return max(min(cell * NAMES_SHARE, spare), word)


def _row_height(panel: spec.Panel, names: Ticks, width: float) -> float:
    """Enough for a row's name, and for its estimate above its marks."""
    name = max((text.count("\n") + 1 for _, text in names), default=1)
    estimate = max((len(layout.wrap(text, width - 2 * TEXT_INSET_PT, measure)) for text in _texts(panel)), default=0)
    return max(name * LINE_PT + 3, estimate * 1.5 * LINE_PT + 5)


def _names_width(panel: spec.Panel) -> float:
    """Of a plot under which no name has a word broken."""
    low, high = layout.limits(panel)[0] if panel.x.names else (0, 0)
    return (layout.widest_word(panel.x.names, measure) + 2.1) * (high - low)


def _counts_width(panel: spec.Panel) -> float:
    tables = [mark.counts for mark in panel.marks if isinstance(mark, spec.Cells)]
    return max(((measure(f"{counts.max():,}", LABEL_PT) + 2) * counts.shape[1] for counts in tables), default=0)


def _least_width(panel: spec.Panel) -> float:
    if panel.x.hidden:
        return LEAST_ANNOTATED_WIDTH_PT if panel.redraw else LEAST_WIDTH_PT
    annotated = any(isinstance(mark, spec.Rule) and mark.text for mark in panel.marks)
    usual = LEAST_ANNOTATED_WIDTH_PT if annotated else LEAST_WIDTH_PT
    return max(usual, _texts_width(panel), _names_width(panel), _counts_width(panel))


def _x_ticks(panel: spec.Panel, width: float, within: layout.Limits, turned: bool) -> Ticks:
    """Every name; or as many numbers as stand clear of each other and lie `within` the cell."""
    axis, span = panel.x, layout.limits(panel)[0]
    if axis.names:
        pitch = width / (span[1] - span[0])
        room = math.inf if pitch < 2 * LINE_PT else 6 * LINE_PT
        return [(at, _wrapped(name, room if turned else pitch - 2)) for at, name in layout.ticks(axis, span, 0)]

    def ends(tick: tuple[float, str]) -> np.ndarray:
        low, high, at = layout.scaled(axis, [*span, tick[0]])
        return abs(at - (high if axis.flipped else low)) / (high - low) * width + measure(tick[1]) * np.array(
            [-0.5, 0.5]
        )

    def crowded(ticks: Ticks) -> bool:
        return any(right[0] - left[1] < 3 for left, right in pairwise(sorted(map(tuple, map(ends, ticks)))))

    ticks: Ticks = []
    for most in range(min(max(round(width / 20), 3), 8), 2, -1):
        ticks = [
            tick for tick in layout.ticks(axis, span, most) if within[0] <= ends(tick)[0] <= ends(tick)[1] <= within[1]
        ]
        if not crowded(ticks):
            break
    while crowded(ticks):
        ticks = ticks[::2]
    return ticks
