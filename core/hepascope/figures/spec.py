"""A figure as plain data. The window draws it with pyqtgraph and `export` with matplotlib.

A `Figure` is a grid of `Panel`s, and a panel is two `Axis` and some marks, drawn in the order given. Coordinates
are in the axes' units and sizes in points on paper. Every string is plain text, never markup. A mark with a `label`
is listed in the legend. Colours come from `palette`.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from hepascope.figures.palette import BLUE, INK, MUTED

type Numbers = np.ndarray | Sequence[float]
type Codes = np.ndarray | Sequence[str]
type Marker = Literal["circle", "square", "triangle", "diamond", "down", "plus", "cross"]
type Dash = Literal["solid", "dashed", "dotted", "dashdot"]
type LegendPlace = Literal["below", "lower right", "upper right", "upper left", "none"]

MARKERS: tuple[Marker, ...] = ("circle", "square", "triangle", "diamond", "down", "plus", "cross")
DASHES: tuple[Dash, ...] = ("solid", "dashed", "dashdot", "dotted")

# Lengths of ink and gap, in line widths.
DASH_PATTERNS: dict[Dash, tuple[float, ...]] = {
    "solid": (),
    "dashed": (4, 2.2),
    "dotted": (1, 1.8),
    "dashdot": (5, 1.6, 1, 1.6),
}


@dataclass(frozen=True)
class Swatch:
    """One entry of a legend: a marker, a line, both, or with neither a patch of colour."""

    label: str
    colour: str
    marker: Marker | None = None
    dash: Dash | None = None
    hollow: bool = False
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Groups:
    """Colours points by a column: point i looks like `swatches[index[i]]`."""

    title: str
    index: np.ndarray
    swatches: tuple[Swatch, ...]


@dataclass(frozen=True, eq=False)
class Points:
    """Markers. With `keys` (a study code or trial number each) they can be hovered and clicked; with `patients`
    they also take part in the selection that plots share. Without a `size` they shrink and fade as they multiply."""

    x: Numbers
    y: Numbers
    _: KW_ONLY
    label: str = ""
    colour: str = BLUE
    marker: Marker = "circle"
    size: float | None = None
    hollow: bool = False
    keys: Codes | None = None
    patients: Codes | None = None
    groups: Groups | None = None


@dataclass(frozen=True, eq=False)
class Line:
    """Straight segments through the points. NaN leaves a gap."""

    x: Numbers
    y: Numbers
    _: KW_ONLY
    label: str = ""
    colour: str = BLUE
    dash: Dash = "solid"
    width: float = 1.2
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Area:
    """The space between two curves, such as a confidence band."""

    x: Numbers
    low: Numbers
    high: Numbers
    _: KW_ONLY
    label: str = ""
    colour: str = BLUE
    opacity: float = 0.18


@dataclass(frozen=True, eq=False)
class Intervals:
    """Error bars from `low` to `high` along one axis, standing `at` places on the other."""

    at: Numbers
    low: Numbers
    high: Numbers
    _: KW_ONLY
    along: Literal["x", "y"] = "y"
    label: str = ""
    colour: str = BLUE
    width: float = 0.9


@dataclass(frozen=True, eq=False)
class Bars:
    """Upright bars from zero."""

    x: Numbers
    height: Numbers
    _: KW_ONLY
    width: float = 0.7
    label: str = ""
    colour: str = BLUE


@dataclass(frozen=True, eq=False)
class Rule:
    """A line across the panel where `axis` has the value `at`, with `text` written beside it."""

    axis: Literal["x", "y"]
    at: float
    _: KW_ONLY
    text: str = ""
    label: str = ""
    colour: str = MUTED
    dash: Dash = "dashed"
    width: float = 0.8


@dataclass(frozen=True, eq=False)
class Band:
    """A tint across the panel where `axis` lies between `low` and `high`, either of which may be infinite."""

    axis: Literal["x", "y"]
    low: float
    high: float
    _: KW_ONLY
    label: str = ""
    colour: str = MUTED
    opacity: float = 0.16


@dataclass(frozen=True, eq=False)
class Cells:
    """A table of counts, shaded by their share of the row. Cell (row, column) is centred on x = column, y = row."""

    counts: np.ndarray
    _: KW_ONLY
    colour: str = BLUE


@dataclass(frozen=True, eq=False)
class Picture:
    """Grey (rows, columns) or RGB uint8 pixels over a rectangle. The first row lies at `y`, so flip the y axis."""

    pixels: np.ndarray
    x: float
    y: float
    width: float
    height: float
    _: KW_ONLY
    key: str = ""


@dataclass(frozen=True, eq=False)
class Box:
    """An outline, with `text` centred and wrapped inside it. `fill` is the opacity of its tint."""

    x: float
    y: float
    width: float
    height: float
    _: KW_ONLY
    text: str = ""
    label: str = ""
    colour: str = INK
    fill: float = 0.0
    line_width: float = 0.8


@dataclass(frozen=True, eq=False)
class Text:
    """Words at a point. `anchor` is the place in them that lies there: (0, 0) top left, (1, 1) bottom right, and
    0.5 the middle. They wrap at `width`, in x units. `backed` words hide the lines behind them."""

    x: float
    y: float
    text: str
    _: KW_ONLY
    anchor: tuple[float, float] = (0.5, 0.5)
    colour: str = INK
    bold: bool = False
    width: float | None = None
    backed: bool = False


@dataclass(frozen=True, eq=False)
class Arrow:
    start: tuple[float, float]
    end: tuple[float, float]
    _: KW_ONLY
    colour: str = INK


@dataclass(frozen=True, eq=False)
class Handle:
    """A ring at point `index` of a curve, which the user can drag along it, as the threshold of an ROC curve."""

    x: Numbers
    y: Numbers
    index: int
    _: KW_ONLY
    label: str = ""
    colour: str = INK


type Mark = Points | Line | Area | Intervals | Bars | Rule | Band | Cells | Picture | Box | Text | Arrow | Handle


@dataclass(frozen=True)
class Axis:
    """Without `limits` the axis spans its marks. `names` turn it into categories at 0, 1, 2 …, and `whole` keeps
    ticks to whole numbers."""

    label: str = ""
    _: KW_ONLY
    limits: tuple[float, float] | None = None
    names: tuple[str, ...] = ()
    log: bool = False
    whole: bool = False
    flipped: bool = False
    hidden: bool = False


NO_AXIS = Axis(hidden=True)
NO_AXIS_DOWNWARDS = Axis(hidden=True, flipped=True)


@dataclass(frozen=True)
class Room:
    """A panel's width, the height of a line of its small text, and the width of any such text, all in points."""

    width: float
    line: float
    measure: Callable[[str], float]


@dataclass(frozen=True, eq=False)
class Panel:
    """One plot. `note` holds its estimates, under the title. `shape` is its height over its width on paper, unless
    `equal` gives both axes one scale. `message` stands in for marks where there is nothing to draw, and says why.
    A diagram's `redraw` gives its marks, axes and shape anew for the room that it has on a page."""

    marks: Sequence[Mark]
    x: Axis = Axis()
    y: Axis = Axis()
    _: KW_ONLY
    title: str = ""
    note: str = ""
    legend: LegendPlace = "below"
    equal: bool = False
    shape: float = 0.75
    message: str = ""
    redraw: Callable[[Room], Panel] | None = None


@dataclass(frozen=True, eq=False)
class Figure:
    """Panels fill `columns` columns row by row, or fewer where those would be too narrow, and are lettered A, B, C …
    if there are several. `name` is the stem of its files. `wide` asks for two journal columns. `selected` patients
    stand out, and the others fade."""

    name: str
    title: str
    panels: Sequence[Panel]
    _: KW_ONLY
    caption: str = ""
    columns: int = 1
    wide: bool = False
    lettered: bool = True
    selected: frozenset[str] = frozenset()


def nothing_to_show(message: str, title: str = "") -> Panel:
    return Panel((), NO_AXIS, NO_AXIS, title=title, message=message, shape=0.4)
