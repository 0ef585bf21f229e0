"""Sets a figure on a matplotlib page of an exact width. Lengths are in points, downwards from the top left corner."""

from collections.abc import Sequence
from functools import partial
from itertools import batched
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D

from hepascope.figures import fitting, layout, spec
from hepascope.figures.drawing import colour_of, draw_mark, line_style, marker_style
from hepascope.figures.fitting import EDGE_PT, GUTTER_PT
from hepascope.figures.lettering import LABEL_PT, LINE_PT, SMALL_PT, TITLE_LINE_PT, font_families, measure
from hepascope.figures.palette import INK, MUTED, PAPER

SWATCH_PT = 17.0


def style() -> dict[Any, Any]:
    """matplotlib's settings for a page: real text, in which `$` is only a dollar sign."""
    ink = colour_of(INK)
    return {
        "font.family": font_families(),
        "font.size": LABEL_PT,
        "text.parse_math": False,
        "text.hinting": "none",  # so that words are as wide as measured, at any resolution
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
        "svg.hashsalt": "hepascope",
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "lines.solid_capstyle": "butt",
    } | dict.fromkeys(("text.color", "axes.edgecolor", "xtick.color", "ytick.color"), ink)


def _widest(entries: Sequence[spec.Swatch]) -> float:
    return max((SWATCH_PT + measure(entry.label) for entry in entries), default=0)


class Page:
    """A figure laid out row by row; the page is as tall as that needs."""

    def __init__(self, figure: spec.Figure, width_pt: float) -> None:
        self.canvas = Canvas(facecolor=colour_of(PAPER))
        self._figure = figure
        self._width = width_pt
        self._to_inches = Affine2D()
        self._points = self._to_inches + self.canvas.dpi_scale_trans
        self._plots: list[tuple[spec.Panel, Axes, tuple[float, float, float, float]]] = []
        self._shared = layout.shared_legend(figure)
        grid = fitting.grid_of(figure, width_pt)
        self._cell, self._frames = grid.cell, grid.frames

        bottom = EDGE_PT - GUTTER_PT
        for row in batched(range(len(figure.panels)), grid.columns, strict=False):
            bottom = self._row(row, bottom + GUTTER_PT)
        bottom = self._legend_below(self._shared, EDGE_PT, grid.frames[0].margin, bottom, width_pt - 2 * EDGE_PT)
        self._finish(bottom + EDGE_PT)

    def _row(self, indices: Sequence[int], top: float) -> float:
        places = [(index, EDGE_PT + place * (self._cell + GUTTER_PT)) for place, index in enumerate(indices)]
        plot_top = max(self._header(index, left, top) for index, left in places)
        return max(self._plot(self._frames[index], left, plot_top + 4) for index, left in places)

    def _header(self, index: int, left: float, top: float) -> float:
        title = layout.wrap(layout.heading(self._figure, index), self._cell, partial(measure, size=LABEL_PT, bold=True))
        for line in title:
            self._write(line, left, top + LABEL_PT, fontweight="bold")
            top += TITLE_LINE_PT
        for line in layout.wrap(self._figure.panels[index].note, self._cell, measure):
            self._write(line, left, top + SMALL_PT, fontsize=SMALL_PT)
            top += LINE_PT
        return top

    def _plot(self, frame: fitting.Frame, cell_left: float, top: float) -> float:
        panel, left, width, height = frame.panel, cell_left + frame.margin, frame.width, frame.height
        self._plots.append((panel, self._axes(frame), (left, top, width, height)))
        for place, line in enumerate(frame.y_label):
            x = cell_left + LABEL_PT + place * LINE_PT - 1
            self._write(line, x, top + height / 2, ha="center", rotation=90, rotation_mode="anchor")
        for place, line in enumerate(layout.wrap(panel.message, width, measure)):
            self._write(line, left, top + (place + 1) * LINE_PT, fontsize=SMALL_PT, color=colour_of(MUTED))
        bottom = top + height + frame.x_ticks_height
        for line in fitting.label_lines(panel.x, width):
            self._write(line, left + width / 2, bottom + LABEL_PT, ha="center")
            bottom += TITLE_LINE_PT

        entries = () if self._shared else layout.legend(panel)
        widest, tall = _widest(entries), LINE_PT * len(entries)
        if layout.fits_inside(panel, widest / width, tall / height):
            x = left + 5 if "left" in panel.legend else left + width - widest - 1
            self._legend(entries, x, top + 1 if "upper" in panel.legend else top + height - tall - 3, widest + 1)
            return bottom
        return self._legend_below(entries, cell_left, frame.margin, bottom, self._cell)

    def _axes(self, frame: fitting.Frame) -> Axes:
        panel = frame.panel
        x_span, y_span = layout.limits(panel)
        axes = self.canvas.add_axes((0, 0, 1, 1), zorder=-1)
        axes.set(xscale="log" if panel.x.log else "linear", yscale="log" if panel.y.log else "linear")
        for axis, drawn, ticks, side in (
            (panel.x, axes.xaxis, frame.x_ticks, "bottom"),
            (panel.y, axes.yaxis, frame.y_ticks, "left"),
        ):
            drawn.set_ticks([at for at, _ in ticks], [text for _, text in ticks])
            drawn.minorticks_off()
            axes.spines[side].set_visible(not axis.hidden)
        axes.tick_params(labelsize=SMALL_PT, length=2.5, width=0.6, pad=2)
        axes.tick_params("x", labelrotation=90 * frame.turned)
        axes.set(xlim=x_span[:: -1 if panel.x.flipped else 1], ylim=y_span[:: -1 if panel.y.flipped else 1])
        axes.autoscale(False)
        return axes

    def _legend_below(
        self, entries: Sequence[spec.Swatch], left: float, indent: float, top: float, width: float
    ) -> float:
        indent = indent if indent + _widest(entries) <= width else 0
        return self._legend(entries, left + indent, top + 3, width - indent) if entries else top

    def _legend(self, entries: Sequence[spec.Swatch], left: float, top: float, width: float) -> float:
        placed, rows = layout.set_legend(entries, width, measure, SWATCH_PT, 7)
        for entry, lines, row, offset in placed:
            x, y = left + offset, top + (row + 0.5) * LINE_PT
            if entry.dash:
                self._add(Line2D([x, x + 14], [y, y], **line_style(entry.colour, entry.dash, 1.1)))
            if entry.marker:
                self._add(Line2D([x + 9], [y], **marker_style(entry, 4.4)))
            if not entry.dash and not entry.marker:
                self._add(Rectangle((x + 2, y - 3), 12, 6, fc=colour_of(entry.colour), alpha=entry.opacity, lw=0))
            for place, line in enumerate(lines):
                self._write(line, x + SWATCH_PT, y + 2.4 + place * LINE_PT, fontsize=SMALL_PT)
        return top + rows * LINE_PT

    def _add(self, artist: Line2D | Rectangle) -> None:
        artist.set_transform(self._points)
        self.canvas.add_artist(artist)

    def _write(self, text: str, x: float, baseline: float, **look: Any) -> None:
        self.canvas.text(x, baseline, text, transform=self._points, va="baseline", **look)

    def _finish(self, height: float) -> None:
        self.canvas.set_size_inches(self._width / 72, height / 72)
        self._to_inches.scale(1, -1).translate(0, height).scale(1 / 72)
        for panel, axes, (left, top, wide, tall) in self._plots:
            axes.set_position((left / self._width, 1 - (top + tall) / height, wide / self._width, tall / height))
            for order, mark in enumerate(panel.marks):
                before = set(axes.get_children())
                draw_mark(axes, mark, self._figure.selected)
                for artist in set(axes.get_children()) - before:
                    artist.set_zorder(order / len(panel.marks))
