"""The report as a PDF, set by ReportLab."""

import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from matplotlib import font_manager
from reportlab import platypus
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFError, TTFont

from hepascope.figures.lettering import font_families
from hepascope.figures.sizes import default_width_mm
from hepascope.figures.spec import Figure
from hepascope.figures.tables import Bullets, Heading, Part, Table
from hepascope.files import write_whole
from hepascope.report.content import Content
from hepascope.report.setting import (
    ROWS_KEPT_TOGETHER,
    TALLEST_FIGURE_MM,
    TEXT_WIDTH_MM,
    TINTS,
    column_widths,
    printable,
    unbroken,
)

CELL_PT = 7.5
_QUIET = "#566676"


@cache
def _fonts(weight: str) -> list[TTFont]:
    """The figures' font, then those that stand in for letters which it lacks."""
    fonts: list[TTFont] = []
    for family in font_families():
        with suppress(TTFError, ValueError):  # not installed, or not TrueType
            path = font_manager.findfont(
                font_manager.FontProperties(family=[family], weight=weight), fallback_to_default=False
            )
            font = TTFont(f"{weight}{len(fonts)}", str(path))
            pdfmetrics.registerFont(font)
            fonts.append(font)
    return fonts


def _markup(text: str, bold: bool = False) -> str:
    fonts = _fonts("bold" if bold else "normal")
    runs = groupby(
        printable(text), lambda letter: next((f for f in fonts if ord(letter) in f.face.charToGlyph), fonts[0])
    )
    return "".join(f'<font face="{font.fontName}">{escape("".join(letters))}</font>' for font, letters in runs)


def _paragraph(text: str, size: float, *, strong: str = "", **look: Any) -> platypus.Paragraph:
    """`strong` is bold, and comes first."""
    style = ParagraphStyle("text", fontName=_fonts("normal")[0].fontName, fontSize=size, leading=size * 1.35, **look)
    return platypus.Paragraph(f"{_markup(strong, bold=True)} {_markup(text)}", style)


def write_pdf(content: Content, pngs: Mapping[Figure, Path], path: Path) -> None:
    box = {"backColor": TINTS[content.verdict_kind], "borderPadding": 8, "leftIndent": 8, "rightIndent": 8}
    story = [
        _paragraph("", 17, strong=content.title, spaceAfter=3),
        _paragraph(content.subtitle, 9, textColor=_QUIET, spaceAfter=18),
        _paragraph("", 10.5, strong=content.verdict, spaceAfter=16, **box),
    ]
    headings: list[platypus.Flowable] = []
    for part in content.parts:
        flowables = list(_flowables(part, content, pngs))
        if isinstance(part, Heading):
            headings += flowables
            continue
        long = isinstance(part, Table) and len(part.rows) > ROWS_KEPT_TOGETHER
        together = [*headings, *flowables]
        story += [platypus.CondPageBreak(60 * mm), *together] if long else [platypus.KeepTogether(together)]
        headings = []

    def footer(canvas: Any, document: Any) -> None:
        canvas.setFont(_fonts("normal")[0].fontName, 8)
        canvas.setFillColor(_QUIET)
        canvas.drawCentredString(A4[0] / 2, 10 * mm, str(document.page))

    saved, side = io.BytesIO(), (A4[0] - TEXT_WIDTH_MM * mm) / 2 - 6.5  # a frame has padding of its own
    margins = {"leftMargin": side, "rightMargin": side, "topMargin": 16 * mm, "bottomMargin": 16 * mm}
    document = platypus.SimpleDocTemplate(
        saved, pagesize=A4, title=content.title, author="", creator="Hepascope", invariant=True,
        initialFontName=_fonts("normal")[0].fontName, **margins,
    )  # fmt: skip
    document.build(story, onFirstPage=footer, onLaterPages=footer)
    write_whole(path, saved.getvalue())


def _flowables(part: Part, content: Content, pngs: Mapping[Figure, Path]) -> Iterator[platypus.Flowable]:
    match part:
        case Heading(text, level):
            yield _paragraph(
                "", 13 if level == 1 else 10.5, strong=text, spaceBefore=14 if level == 1 else 8, spaceAfter=3
            )
        case Bullets(items):
            points = [_paragraph(item, 9.5, spaceAfter=2) for item in items]
            font = _fonts("normal")[0].fontName
            yield platypus.ListFlowable(
                points, bulletType="bullet", bulletFontName=font, bulletFontSize=9, leftIndent=12
            )
        case Figure():
            size = (default_width_mm(part) * mm, TALLEST_FIGURE_MM * mm)
            yield platypus.Spacer(0, 8)
            yield platypus.Image(io.BytesIO(pngs[part].read_bytes()), *size, kind="proportional")
            yield _paragraph(part.caption, 8.5, strong=content.caption(part), spaceBefore=4, spaceAfter=10)
        case Table():
            yield _paragraph("", 8.5, strong=content.caption(part), spaceBefore=8, spaceAfter=3)
            yield _table(part)
            yield _paragraph(part.footnote(), 7.5, textColor=_QUIET, spaceBefore=3, spaceAfter=10)
        case str():
            yield _paragraph(part, 9.5, spaceAfter=5)


def _table(table: Table) -> platypus.Table:
    def cell(text: str, bold: bool) -> platypus.Paragraph:
        return _paragraph("", CELL_PT, strong=unbroken(text)) if bold else _paragraph(unbroken(text), CELL_PT)

    rows = [[cell(name, True) for name in table.header]]
    rows += [[cell(text, number in table.strong) for text in row] for number, row in enumerate(table.texts())]
    widths = column_widths(table, TEXT_WIDTH_MM * mm, lambda text: _fonts("bold")[0].stringWidth(text, CELL_PT), 7)
    whole = ((0, 0), (-1, -1))
    style = [
        ("FONTNAME", *whole, _fonts("normal")[0].fontName),
        ("VALIGN", *whole, "TOP"),
        *(
            (f"{side}PADDING", *whole, size)
            for side, size in (("LEFT", 0), ("RIGHT", 5), ("TOP", 1.5), ("BOTTOM", 1.5))
        ),
        ("LINEABOVE", (0, 0), (-1, 0), 0.8, "black"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.4, "black"),
        ("LINEBELOW", (0, -1), (-1, -1), 0.8, "black"),
        *(("LINEABOVE", (0, row + 1), (-1, row + 1), 0.3, "#BBBBBB") for row in table.strong if row),
    ]
    return platypus.Table(rows, widths, style=style, repeatRows=1, hAlign="LEFT")
