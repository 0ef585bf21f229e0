"""Draws each kind of mark on matplotlib axes."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle
from matplotlib.text import Annotation
from matplotlib.transforms import blended_transform_factory

from hepascope.figures import layout, spec
from hepascope.figures.lettering import SMALL_PT, TEXT_INSET_PT, measure
from hepascope.figures.palette import INK, ON_PAPER, PAPER

# More points than this would make a PDF or SVG slow to open, so they go in as a picture. Text and lines never do.
MOST_VECTOR_POINTS = 5_000

_MARKERS = dict(zip(spec.MARKERS, "os^DvPX", strict=True))
# A square or a diamond looks larger than a circle of the same width.
_MARKER_SCALES = {"square": 0.88, "diamond": 0.8, "triangle": 1.1, "down": 1.1, "plus": 1.15, "cross": 1.15}


def colour_of(colour: str) -> str:
    return ON_PAPER.get(colour, colour)


def line_style(colour: str, dash: spec.Dash, width: float) -> dict[str, Any]:
    pattern = spec.DASH_PATTERNS[dash]
    return {"color": colour_of(colour), "linewidth": width, "linestyle": (0, pattern) if pattern else "-"}


def marker_style(swatch: spec.Swatch, size: float) -> dict[str, Any]:
    marker = swatch.marker or "circle"
    return {
        "marker": _MARKERS[marker],
        "markersize": size * _MARKER_SCALES.get(marker, 1),
        "markerfacecolor": "none" if swatch.hollow else colour_of(swatch.colour),
        "markeredgecolor": colour_of(swatch.colour),
        "markeredgewidth": 1.0 if swatch.hollow else 0,
        "linestyle": "none",
    }


def draw_mark(axes: Axes, mark: spec.Mark, selected: frozenset[str]) -> None:
    """Add one mark to axes whose place and limits are already set."""
    match mark:
        case spec.Points():
            _points(axes, mark, selected)
        case spec.Line():
            axes.plot(mark.x, mark.y, alpha=mark.opacity, **line_style(mark.colour, mark.dash, mark.width))
        case spec.Area():
            axes.fill_between(mark.x, mark.low, mark.high, color=colour_of(mark.colour), alpha=mark.opacity, lw=0)
        case spec.Intervals():
            lines = axes.vlines if mark.along == "y" else axes.hlines
            lines(mark.at, mark.low, mark.high, color=colour_of(mark.colour), linewidth=mark.width)
        case spec.Bars():
            axes.bar(mark.x, mark.height, mark.width, color=colour_of(mark.colour), linewidth=0)
        case spec.Rule():
            _rule(axes, mark)
        case spec.Band():
            span, ends = (axes.axvspan, axes.get_xlim()) if mark.axis == "x" else (axes.axhspan, axes.get_ylim())
            low, high = np.clip([mark.low, mark.high], min(ends), max(ends))
            span(low, high, color=colour_of(mark.colour), alpha=mark.opacity, linewidth=0)
        case spec.Cells():
            _cells(axes, mark)
        case spec.Picture():
            extent = (mark.x, mark.x + mark.width, mark.y + mark.height, mark.y)
            axes.imshow(
                mark.pixels, cmap="gray", vmin=0, vmax=255, extent=extent, aspect="auto", interpolation="bilinear"
            )
        case spec.Box():
            edge = colour_of(mark.colour)
            corner = (mark.x, mark.y)
            face = to_rgba(edge, mark.fill)
            axes.add_patch(Rectangle(corner, mark.width, mark.height, fc=face, ec=edge, lw=mark.line_width))
            _text(axes, layout.box_text(mark))
        case spec.Text():
            _text(axes, mark)
        case spec.Arrow():
            style = {"arrowstyle": "-|>", "color": colour_of(mark.colour), "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", mark.end, mark.start, arrowprops=style | {"mutation_scale": 7})
        case spec.Handle():
            ring = marker_style(spec.Swatch("", mark.colour, hollow=True), layout.HANDLE_SIZE)
            axes.plot(mark.x[mark.index], mark.y[mark.index], **ring)


def _points(axes: Axes, points: spec.Points, selected: frozenset[str]) -> None:
    x, y = np.asarray(points.x, float), np.asarray(points.y, float)
    size, groups = layout.point_look(points)[0], layout.point_groups(points)
    for layer in layout.point_layers(points, selected):
        for index, swatch in enumerate(layer.swatches):
            if (chosen := layer.rows & (groups == index)).any():
                style = marker_style(swatch, size)
                axes.plot(x[chosen], y[chosen], alpha=layer.opacity, rasterized=len(x) > MOST_VECTOR_POINTS, **style)


def _rule(axes: Axes, rule: spec.Rule) -> None:
    upright = rule.axis == "x"
    (axes.axvline if upright else axes.axhline)(rule.at, **line_style(rule.colour, rule.dash, rule.width))
    if not rule.text:
        return
    along = (axes.transData, axes.transAxes) if upright else (axes.transAxes, axes.transData)
    axes.annotate(
        rule.text,
        (rule.at, 1) if upright else (1, rule.at),
        (2.5, -1.5) if upright else (-1.5 - _taken_beside(axes, rule.at), 1.5),
        xycoords=blended_transform_factory(*along),
        textcoords="offset points",
        ha="left" if upright else "right",
        va="top" if upright else "bottom",
        fontsize=SMALL_PT,
        bbox={"facecolor": colour_of(PAPER), "alpha": 0.6, "linewidth": 0, "pad": 0.4},
        annotation_clip=True,
    )


def _taken_beside(axes: Axes, y: float) -> float:
    """How far from the right edge the words of earlier rules reach at this height, in points."""
    notes = (text for text in axes.texts if isinstance(text, Annotation) and text.get_text())
    near = (
        note for note in notes if abs(_in_points(axes, 1, note.xy[1])[1] - _in_points(axes, 1, y)[1]) < SMALL_PT + 1
    )
    return max((measure(note.get_text()) - note.xyann[0] + 2 for note in near), default=0)


def _in_points(axes: Axes, x: float, y: float) -> np.ndarray:
    """From the lower left corner of the axes."""
    return (axes.transData.transform((x, y)) - axes.bbox.p0) * 72 / axes.figure.dpi


def _cells(axes: Axes, cells: spec.Cells) -> None:
    opacities = layout.cell_opacities(cells)
    for row, column in np.ndindex(cells.counts.shape):
        face = to_rgba(colour_of(cells.colour), opacities[row, column])
        axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fc=face, ec=colour_of(PAPER), lw=1))
        axes.text(column, row, f"{cells.counts[row, column]:,}", ha="center", va="center_baseline", c=colour_of(INK))


def _text(axes: Axes, text: spec.Text) -> None:
    """Words are moved to lie within the axes. Those that a zoom has left outside are not written at all."""
    wide, tall = np.array(axes.bbox.size) * 72 / axes.figure.dpi
    x, y = _in_points(axes, text.x, text.y)
    if not text.text or not (-0.5 <= x <= wide + 0.5 and -0.5 <= y <= tall + 0.5):
        return
    length = partial(measure, bold=text.bold)
    room = text.width / np.ptp(axes.get_xlim()) * wide if text.width else wide
    lines = layout.wrap(text.text, min(room, wide - 2 * TEXT_INSET_PT), length)
    axes.text(
        layout.kept_within(x, max(map(length, lines)), text.anchor[0], (TEXT_INSET_PT, wide - TEXT_INSET_PT)) / wide,
        y / tall,
        "\n".join(lines),
        transform=axes.transAxes,
        ha=("left", "center", "right")[round(text.anchor[0] * 2)],
        va=("top", "center", "bottom")[round(text.anchor[1] * 2)],
        color=colour_of(text.colour),
        fontsize=SMALL_PT,
        fontweight="bold" if text.bold else "normal",
        bbox={"facecolor": colour_of(PAPER), "linewidth": 0, "pad": 0.2} if text.backed else None,
    )
