"""What the screen and the export must agree on: limits, ticks, legends, line breaks and the look of points."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

import numpy as np

from hepascope.figures import spec
from hepascope.figures.palette import MUTED
from hepascope.figures.spec import Axis, Figure, Numbers, Panel, Points, Swatch

type Limits = tuple[float, float]
type Measure = Callable[[str], float]

MARGIN = 0.05
FADE = 0.28
HANDLE_SIZE = 7.0
BOX_TEXT_SHARE = 0.88  # of the box's width
# Lines break at spaces, but rather not within "n = 10" or "(0.70 to 0.95)".
_BREAK = re.compile(r"(?<!=) (?!=|(?:to )?[−\d][^ (]*\))")


def padded(*values: Numbers) -> Limits:
    """Limits that hold all the finite values, with a margin."""
    finite = np.concatenate([np.ravel(np.asarray(part, float)) for part in (*values, ())])
    finite = finite[np.isfinite(finite)]
    if not finite.size:
        return 0.0, 1.0
    low, high = float(finite.min()), float(finite.max())
    margin = (high - low) * MARGIN if high - low > 1e-9 * abs(high) else abs(high) * MARGIN or 0.5
    return low - margin, high + margin


def limits(panel: Panel) -> tuple[Limits, Limits]:
    """The panel's x and y limits, lowest first."""
    extents = [extent for mark in panel.marks for extent in _extents(mark)]
    return _axis_limits(panel.x, [x for x, _ in extents]), _axis_limits(panel.y, [y for _, y in extents])


def _axis_limits(axis: Axis, values: list[Numbers]) -> Limits:
    if axis.limits:
        return axis.limits
    if axis.names:
        return -0.5, len(axis.names) - 0.5
    low, high = padded(*(scaled(axis, part) for part in values))
    return (10**low, 10**high) if axis.log else (low, high)


def _extents(mark: spec.Mark) -> Iterator[tuple[Numbers, Numbers]]:
    match mark:
        case spec.Points() | spec.Line() | spec.Handle():
            yield mark.x, mark.y
        case spec.Area():
            yield from ((mark.x, mark.low), (mark.x, mark.high))
        case spec.Intervals():
            yield from ((mark.at, end) if mark.along == "y" else (end, mark.at) for end in (mark.low, mark.high))
        case spec.Bars():
            yield np.add.outer(mark.x, (-mark.width / 2, mark.width / 2)), np.append(mark.height, 0)
        case spec.Rule():
            yield ([mark.at], []) if mark.axis == "x" else ([], [mark.at])
        case spec.Band():
            yield ([mark.low, mark.high], []) if mark.axis == "x" else ([], [mark.low, mark.high])
        case spec.Picture() | spec.Box():
            yield [mark.x, mark.x + mark.width], [mark.y, mark.y + mark.height]
        case spec.Text():
            yield [mark.x], [mark.y]


def scaled(axis: Axis, values: Numbers) -> np.ndarray:
    """Values as distances along the axis: their logarithms on a log axis, where NaN stands for what is not positive."""
    array = np.asarray(values, float)
    return np.log10(np.where(array > 0, array, np.nan)) if axis.log else array


def shape(panel: Panel) -> float:
    """Height over width of the plotting area."""
    if not panel.equal:
        return panel.shape
    (left, right), (bottom, top) = limits(panel)
    return (top - bottom) / (right - left)


def ticks(axis: Axis, span: Limits, most: int) -> list[tuple[float, str]]:
    """Round values within the span and their labels, no more than about `most` of them."""
    low, high = span
    if axis.hidden or not high > low:
        return []
    if axis.names:
        return [(float(place), name) for place, name in enumerate(axis.names) if low <= place <= high]
    most = max(most, 3)
    if axis.log and high / low > 6:
        decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        steps = (1, 2, 5) if 3 * math.log10(high / low) <= most else (1,)
        values = [step * 10.0**decade for decade in decades for step in steps if low <= step * 10.0**decade <= high]
        return [(value, f"{value:g}".replace("-", "−")) for value in values[:: math.ceil(len(values) / (most + 1))]]
    rough = (high - low) / most
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * 0.95)
    step = max(step, 1) if axis.whole else step
    decimals = max(0, -math.floor(math.log10(step) + 1e-9))
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [(count * step, f"{count * step:z,.{decimals}f}".replace("-", "−")) for count in counts]


def heading(figure: Figure, index: int) -> str:
    """A panel's title, after its letter."""
    lettered = figure.lettered and 1 < len(figure.panels) <= len(ascii_uppercase)
    return f"{ascii_uppercase[index] if lettered else ''}  {figure.panels[index].title}".strip()


def wrap(text: str, width: float, measure: Measure) -> list[str]:
    """Break text into lines no wider than `width`: at spaces, or within a word that is too long by itself."""
    lines = []
    for paragraph in text.splitlines():
        line = ""
        for word in _BREAK.split(paragraph):
            if line and measure(f"{line} {word}") > width:
                lines.append(line)
                line = word
            else:
                line = f"{line} {word}" if line else word
            while len(line) > 1 and (length := measure(line)) > width:
                fits = max(1, int(len(line) * width / length) - 1)
                while fits > 1 and measure(line[:fits]) > width:
                    fits -= 1
                fits = max(line.rfind(joint, 1, fits) for joint in " –/") + 1 or fits
                lines.append(line[:fits].rstrip())
                line = line[fits:]
        lines.append(line)
    return lines


def widest_word(texts: Sequence[str], measure: Measure) -> float:
    return max((measure(word) for text in texts for word in text.split()), default=0)


def kept_within(at: float, width: float, anchor: float, span: Limits) -> float:
    """Where to anchor words of this width, as near `at` as may be, so that they lie within the span."""
    return max(min(at, span[1] - width * (1 - anchor)), span[0] + width * anchor)


def redrawn(draw: Callable[[spec.Room], Panel], share: float = 1.0) -> Panel:
    """A panel that is drawn anew for each page. Until then it suits this share of two journal columns."""
    return replace(draw(spec.Room(490 * share, 10.2, lambda text: 3.7 * len(text))), redraw=draw)


def legend(panel: Panel) -> tuple[Swatch, ...]:
    """The panel's legend entries, each once."""
    if panel.legend == "none":
        return ()
    return tuple(dict.fromkeys(swatch for mark in panel.marks for swatch in _swatches(mark) if swatch.label))


def shared_legend(figure: Figure) -> tuple[Swatch, ...]:
    """The one legend under the whole figure, if its panels would all repeat it."""
    legends = [entries for panel in figure.panels if (entries := legend(panel))]
    return legends[0] if len(legends) > 1 and len(set(legends)) == 1 else ()


def _swatches(mark: spec.Mark) -> tuple[Swatch, ...]:
    match mark:
        case spec.Points():
            return point_swatches(mark)
        case spec.Line() | spec.Rule():
            return (Swatch(mark.label, mark.colour, dash=mark.dash),)
        case spec.Intervals() | spec.Box():
            return (Swatch(mark.label, mark.colour, dash="solid"),)
        case spec.Area() | spec.Band():
            return (Swatch(mark.label, mark.colour, opacity=min(1, mark.opacity * 1.4)),)
        case spec.Bars():
            return (Swatch(mark.label, mark.colour),)
        case spec.Handle():
            return (Swatch(mark.label, mark.colour, "circle", hollow=True),)
    return ()


def set_legend(
    entries: Sequence[Swatch], width: float, measure: Measure, swatch: float, gap: float
) -> tuple[list[tuple[Swatch, list[str], int, float]], int]:
    """Each entry with its lines, its row and its offset in that row; and the number of rows."""
    labels = [_legend_lines(entry.label, width - swatch, measure) for entry in entries]
    places, row, offset = [], 0, 0.0
    for lines in labels:
        if offset and offset + swatch + measure(lines[0]) > width:
            row, offset = row + 1, 0.0
        places.append((row, offset))
        offset += swatch + measure(lines[0]) + gap
    if (row >= 3 and row >= len(labels) - 2) or any(len(lines) > 1 for lines in labels):  # one column is tidier
        places = [(sum(map(len, labels[:index])), 0.0) for index in range(len(labels))]
    placed = [(entry, lines, *place) for entry, lines, place in zip(entries, labels, places, strict=True)]
    return placed, places[-1][0] + len(labels[-1]) if places else 0


def _legend_lines(label: str, width: float, measure: Measure) -> list[str]:
    """A "Name: 0.81 (0.70 to 0.90)" that is too long breaks after its name."""
    label = " ".join(label.split())
    return wrap(":\n".join(label.rsplit(": ", 1)) if measure(label) > width else label, width, measure) or [""]


def shortened(text: str, width: float, most_lines: int, measure: Measure) -> list[str]:
    """For the screen, which cannot grow. Whole words give way to an ellipsis, so that no number is cut."""
    lines = wrap(text, width, measure)
    if len(lines) <= most_lines:
        return lines
    words = lines[most_lines - 1].split(" ")
    while len(words) > 1 and measure(f"{' '.join(words)}…") > width:
        words.pop()
    return [*lines[: most_lines - 1], f"{' '.join(words)}…"]


def point_swatches(points: Points) -> tuple[Swatch, ...]:
    if points.groups:
        return points.groups.swatches
    return (Swatch(points.label, points.colour, points.marker, hollow=points.hollow),)


def point_groups(points: Points) -> np.ndarray:
    """For each point, its place in `point_swatches`."""
    return points.groups.index if points.groups else np.zeros(len(points.x), int)


def point_look(points: Points) -> tuple[float, float]:
    """Diameter in points, and opacity."""
    if points.size:
        return points.size, 1.0
    crowding = math.log10(max(len(points.x), 1))
    return float(np.interp(crowding, (1.5, 3, 4.5), (4.4, 3, 1.7))), float(np.interp(crowding, (1.5, 4.5), (0.9, 0.35)))


@dataclass(frozen=True, eq=False)
class Layer:
    """The points in `rows`, each looking like the swatch of its group."""

    rows: np.ndarray
    swatches: tuple[Swatch, ...]
    opacity: float


def point_layers(points: Points, selected: frozenset[str]) -> list[Layer]:
    """All of the points or, with a selection, the others in faint grey and then the selected over them."""
    swatches, opacity = point_swatches(points), point_look(points)[1]
    if not selected or points.patients is None:
        return [Layer(np.ones(len(points.x), bool), swatches, opacity)]
    chosen = np.fromiter(map(selected.__contains__, np.asarray(points.patients).tolist()), bool, len(points.x))
    greys = tuple(replace(swatch, colour=MUTED) for swatch in swatches)
    return [Layer(~chosen, greys, opacity * FADE), Layer(chosen, swatches, 1.0)]


def cell_opacities(cells: spec.Cells) -> np.ndarray:
    return 0.04 + 0.56 * cells.counts / np.maximum(cells.counts.sum(axis=1, keepdims=True), 1)


def box_text(box: spec.Box) -> spec.Text:
    return spec.Text(box.x + box.width / 2, box.y + box.height / 2, box.text, width=box.width * BOX_TEXT_SHARE)


def fits_inside(panel: Panel, share_of_width: float, share_of_height: float) -> bool:
    """Whether a legend that asks for a corner may have it. One that would cover the marks goes below instead."""
    return panel.legend != "below" and share_of_width <= 0.75 and share_of_height <= 0.3
