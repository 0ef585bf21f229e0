import re
from itertools import combinations

import matplotlib.style
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from finished_runs import SEARCH, STAGES, VELOCITY
from hepascope.figures import layout, spec
from hepascope.figures.export import render
from hepascope.figures.page import Page, style
from hepascope.figures.results.catalogue import figures_of
from hepascope.figures.results.comparison import compare_runs
from hepascope.figures.results.forest import forest_panel
from hepascope.figures.sizes import ExportError, default_width_mm
from hepascope.stats.estimate import Estimate

DPI = 144
NUMBER = re.compile(r"−?\d+(?:[.,]\d+)*")


def faults(figure, width_mm):
    """What a reader would find wrong on the page, judged by where matplotlib really puts each piece of text."""
    with matplotlib.style.context(["default", style()]):
        canvas = Page(figure, width_mm / 25.4 * 72).canvas
        canvas.set_dpi(DPI)
        renderer = FigureCanvasAgg(canvas).get_renderer()
        canvas.draw_without_rendering()
        ticks = [text for axes in canvas.axes for text in (*axes.get_xticklabels(), *axes.get_yticklabels())]
        texts = [*canvas.texts, *ticks, *(text for axes in canvas.axes for text in axes.texts)]
        places = {text: Text.get_window_extent(text, renderer).padded(-1) for text in texts if text.get_text()}

    def holds(outer, text):
        return all(outer.contains(*corner) for corner in places[text].corners())

    found = [f"{text} leaves the page" for text in places if not holds(canvas.bbox, text)]
    found += [f"{a} overprints {b}" for a, b in combinations(places, 2) if places[a].overlaps(places[b])]
    for axes, panel in zip(canvas.axes, figure.panels, strict=True):
        if not panel.x.hidden and min(axes.bbox.width, axes.bbox.height * 2) / DPI * 25.4 < 18:
            found.append(f"{panel.title} is tiny")
        for text in places.keys() & axes.texts:
            boxes = (patch.get_window_extent() for patch in axes.patches if panel.x.hidden)
            around = [box for box in boxes if box.contains(*places[text].corners().mean(axis=0))]
            if not all(holds(box, text) for box in around + [axes.bbox] * (text.get_clip_on() and not panel.x.hidden)):
                found.append(f"{text} is cut off")

    printed = " ".join(text.get_text() for text in places)
    for panel in figure.panels:
        written = [getattr(mark, "text", "") for mark in panel.marks] + [entry.label for entry in layout.legend(panel)]
        for words in (panel.title, panel.note, panel.x.label, panel.y.label, *panel.x.names, *panel.y.names, *written):
            whole = "".join(words.split()) in "".join(printed.split())
            if not whole or not set(NUMBER.findall(words)) <= set(NUMBER.findall(printed)):
                found.append(f"“{words}” is not all there")
    return [f"{figure.name}: {fault}" for fault in found]


@pytest.mark.parametrize("width_mm", [50, 85, 120, None])
def test_every_figure_is_whole_and_legible_at_any_width(results, width_mm):
    entries = [*figures_of(results(VELOCITY, colour_by="site")), *figures_of(results(STAGES))]
    entries += [entry for entry in figures_of(results(SEARCH)) if entry.name in ("search-ranking", "flow", "pipeline")]
    figures = [*(entry.build() for entry in entries), compare_runs(results(VELOCITY).run, results(SEARCH).run).figure]
    assert [fault for figure in figures for fault in faults(figure, width_mm or default_width_mm(figure))] == []


@pytest.mark.parametrize("width_mm", [50, 66, 100, 300])
def test_long_names_long_numbers_and_close_rules_still_fit(width_mm):
    name = "Spleen stiffness by two-dimensional shear-wave elastography"
    rows = [(name, Estimate(value=n * 1e6, low=n * 1e5, high=n * 2e6)) for n in (1, 20, 45)]
    names = ("<1.37", "1.37–1.75", "1.75–2.25", "Compensated cirrhosis", "Decompensated")
    rules = [spec.Rule("y", at, text=f"{at:g}") for at in (1.37, 1.38, 2.2)]
    panels = [
        forest_panel(rows, spec.Axis("MSE"), None, 0),
        spec.Panel([spec.Line([0, 4], [0, 9], label=name), *rules], spec.Axis(name, names=names), spec.Axis(name)),
        spec.nothing_to_show(f"{name}. " * 5),
    ]
    assert faults(spec.Figure("hard", "Hard", panels, columns=3), width_mm) == []


def test_counts_that_cannot_fit_are_refused_with_a_width_that_will_do():
    stages = spec.Axis("Stage", names=tuple("0123456"))
    figure = spec.Figure("a", "A", [spec.Panel([spec.Cells(np.full((7, 7), 4_321))], stages, stages, equal=True)])
    with pytest.raises(ExportError, match="counts would run into each other") as refusal:
        render(figure, width_mm=50)
    assert faults(figure, int(re.search(r"Choose (\d+) mm", str(refusal.value))[1])) == []


def test_the_default_width_keeps_the_figures_own_columns(results):
    figure = next(entry for entry in figures_of(results(VELOCITY)) if entry.name == "agreement").build()
    with matplotlib.style.context(["default", style()]):
        rows = [{round(axes.bbox.y1) for axes in Page(figure, mm / 25.4 * 72).canvas.axes} for mm in (175, 85)]
    assert list(map(len, rows)) == [1, 3]
