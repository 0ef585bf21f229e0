import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hepascope.figures import layout, palette
from hepascope.figures.data import data_rows
from hepascope.figures.export import export_figure, render
from hepascope.figures.roc import thinned
from hepascope.figures.sizes import ExportError
from hepascope.figures.spec import Axis, Figure, Line, Panel, Points, Swatch

TRICKY = ["$x^2$ and $5", "<b>bold</b> & more", "_hidden", r"\frac{1}{"]
POINTS = Points([1, 2, 3], [1, 2, 3], label=TRICKY[2], keys=["S1", "S2", "S3"], patients=["P1", "P2", "P3"], size=8)
FIGURE = Figure("test", "Test", [Panel([POINTS], Axis(TRICKY[0]), Axis(TRICKY[1]), title=TRICKY[3])])


def svg_texts(data):
    return ["".join(node.itertext()) for node in ElementTree.fromstring(data).iter("{http://www.w3.org/2000/svg}text")]


def blue_pixels(figure):
    pixels = np.asarray(Image.open(io.BytesIO(render(figure, dpi=100))))
    return int((pixels == (0x00, 0x72, 0xB2)).all(axis=2).sum())


def test_users_text_is_real_text_and_never_markup():
    assert set(TRICKY) <= set(svg_texts(render(FIGURE, "svg")))


def test_a_pdf_has_the_columns_width_embedded_truetype_and_no_date():
    pdf = render(FIGURE, "pdf", width_mm=89)
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(89 / 25.4 * 72)
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"CreationDate" not in pdf


@pytest.mark.parametrize(("name", "dpi", "kind"), [("a.png", 300, "PNG"), ("a.TIF", 600, "TIFF")])
def test_pictures_have_the_size_and_resolution_asked_for(tmp_path, name, dpi, kind):
    with Image.open(export_figure(FIGURE, tmp_path / name, width_mm=85, dpi=dpi)) as picture:
        assert (picture.format, picture.mode) == (kind, "RGB")
        assert picture.width == pytest.approx(85 / 25.4 * dpi, abs=1)
        assert picture.info["dpi"][0] == pytest.approx(dpi, abs=0.1)


@pytest.mark.parametrize(
    ("name", "options", "remedy"),
    [("a.jpg", {}, "Use PDF"), ("a.png", {"dpi": 90_000}, "300 to 600"), ("a.pdf", {"width_mm": 0}, "85 mm")],
)
def test_impossible_exports_are_refused_and_leave_no_file(tmp_path, name, options, remedy):
    with pytest.raises(ExportError, match=remedy):
        export_figure(FIGURE, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_an_export_shows_the_selection_and_the_zoom():
    figure = replace(FIGURE, panels=[Panel([replace(POINTS, label="")])])
    one = blue_pixels(figure) / 3
    assert blue_pixels(replace(figure, selected=frozenset({"P2"}))) == pytest.approx(one, rel=0.2)
    zoomed = replace(figure.panels[0], x=Axis(limits=(1.5, 3.5)))
    assert blue_pixels(replace(figure, panels=[zoomed])) == pytest.approx(2 * one, rel=0.2)


def test_a_figures_data_has_each_point_under_its_code():
    assert [row[2:5] for row in data_rows(FIGURE)[1:]] == [("S1", 1, 1), ("S2", 2, 2), ("S3", 3, 3)]


@pytest.mark.parametrize("values", [[], [2.0], [0.0, 0.0], [np.nan, np.inf], [-1.0, 1e-9, 1e9]])
@pytest.mark.parametrize("log", [False, True])
def test_awkward_values_still_give_readable_axes(values, log):
    figure = replace(FIGURE, panels=[Panel([Line(range(len(values)), values)], y=Axis(log=log))])
    labels = svg_texts(render(figure, "svg"))
    assert len(labels) >= 4 and not {"nan", "inf"} & set(labels)


@given(st.floats(-1e6, 1e6), st.floats(1e-4, 1e6), st.integers(3, 9))
def test_ticks_lie_within_the_axis_and_say_where_they_are(low, width, most):
    ticks = layout.ticks(Axis(), (low, low + width), most)
    assert 1 <= len(ticks) <= most + 2
    for value, text in ticks:
        assert low - 1e-4 * width <= value <= low + 1.0001 * width
        assert float(text.replace("−", "-").replace(",", "")) == pytest.approx(value, abs=1e-4 * width)


@given(st.text("ab ", max_size=60), st.integers(1, 20))
def test_wrapping_loses_no_letter_and_overruns_no_line(text, width):
    lines = layout.wrap(text, width, len)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(len(line) <= width for line in lines)


def test_a_legend_too_long_for_its_panel_breaks_after_its_name_and_loses_nothing():
    entries = [Swatch("Quantitative ultrasound: 0.94 (0.72 to 0.99)", palette.BLUE), Swatch("Chance", palette.INK)]
    placed, rows = layout.set_legend(entries, 33, len, swatch=3, gap=1)
    assert [(lines, row) for _, lines, row, _ in placed] == [
        (["Quantitative ultrasound:", "0.94 (0.72 to 0.99)"], 0),
        (["Chance"], 2),
    ]
    assert rows == 3


def test_a_name_shortened_for_the_screen_loses_whole_words_and_never_digits():
    assert layout.shortened("25.6 to under 28.1, n = 10", 19, 1, len) == ["25.6 to under…"]
    assert layout.shortened("25.6 to under 28.1, n = 10", 21, 2, len) == ["25.6 to under 28.1,", "n = 10"]


def test_thinning_a_long_roc_curve_keeps_its_area():
    steps = np.random.default_rng(0).random(35_000) < np.linspace(0.95, 0.05, 35_000)
    x, y = np.cumsum(~steps) / (~steps).sum(), np.cumsum(steps) / steps.sum()
    kept = thinned(x, y)
    assert len(kept) < 1_100
    assert np.trapezoid(y[kept], x[kept]) == pytest.approx(np.trapezoid(y, x), abs=1e-4)


def test_ordered_colours_differ_in_lightness_alone():
    greys = [Image.new("RGB", (1, 1), colour).convert("L").getpixel((0, 0)) for colour in palette.ordered_colours(5)]
    assert min(np.diff(greys)) > 5
