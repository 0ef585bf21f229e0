"""The report as a Word file, with real headings, captions and tables that can be edited."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from PIL import Image

from hepascope.figures.lettering import measure
from hepascope.figures.sizes import default_width_mm
from hepascope.figures.spec import Figure
from hepascope.figures.tables import Bullets, Heading, Table
from hepascope.files import replacing
from hepascope.report.content import Content
from hepascope.report.setting import (
    ROWS_KEPT_TOGETHER,
    TALLEST_FIGURE_MM,
    TEXT_WIDTH_MM,
    column_widths,
    printable,
    unbroken,
)

CELL_PT = 8
_STYLE_SIZES = {"Normal": 10, "Title": 18, "Heading 1": 14, "Heading 2": 11, "Caption": 9}
_SMALL_STYLES = {"Table Text": (1, 1), "Table Note": (3, 10)}  # points before and after


def write_word(content: Content, pngs: Mapping[Figure, Path], path: Path) -> None:
    document = _blank(content.title)
    document.add_heading(printable(content.title), 0)
    document.add_paragraph(printable(content.subtitle))
    document.add_paragraph().add_run(printable(content.verdict)).bold = True
    for part in content.parts:
        match part:
            case Heading(text, level):
                document.add_heading(printable(text), level)
            case Bullets(items):
                for item in items:
                    document.add_paragraph(printable(item), "List Bullet")
            case Figure():
                _add_picture(document, part, pngs[part])
                caption = document.add_paragraph(printable(content.caption(part)), "Caption")
                caption.add_run(f" {printable(part.caption)}").bold = False
            case Table():
                caption = document.add_paragraph(printable(content.caption(part)), "Caption")
                caption.paragraph_format.keep_with_next = True
                _add_table(document, part)
                document.add_paragraph(printable(part.footnote()), "Table Note")
            case str():
                document.add_paragraph(printable(part))
    with replacing(path) as temporary:
        document.save(str(temporary))


def _blank(title: str) -> Document:
    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = printable(title)[:250], "Hepascope", ""
    section = document.sections[0]
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = Mm((210 - TEXT_WIDTH_MM) / 2)
    section.top_margin = section.bottom_margin = Mm(20)
    for name, size in _STYLE_SIZES.items():
        style: Any = document.styles[name]
        style.element.get_or_add_rPr().get_or_add_rFonts().attrib.clear()  # the theme's fonts would win
        style.font.name, style.font.size, style.font.color.rgb = "Arial", Pt(size), RGBColor(0, 0, 0)
    for name, spaces in _SMALL_STYLES.items():
        style = document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style, style.font.size = document.styles["Normal"], Pt(CELL_PT)
        style.paragraph_format.space_before, style.paragraph_format.space_after = map(Pt, spaces)
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))
    return document


def _add_picture(document: Document, figure: Figure, png: Path) -> None:
    with Image.open(png) as picture:
        width_mm = min(default_width_mm(figure), TALLEST_FIGURE_MM * picture.width / picture.height)
    paragraph = document.add_paragraph()
    paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
    paragraph.paragraph_format.keep_with_next = True
    shape = paragraph.add_run().add_picture(str(png), width=Mm(width_mm))
    shape._inline.docPr.set("descr", printable(figure.title))


def _add_table(document: Document, table: Table) -> None:
    made = document.add_table(0, len(table.header))
    made.autofit = False
    widths = column_widths(table, Mm(TEXT_WIDTH_MM).pt, lambda text: measure(text, CELL_PT, True), 13)
    for column, width in zip(made.columns, widths, strict=True):
        column.width = Pt(width)
    for number, texts in enumerate([table.header, *table.texts()], -1):
        row = made.add_row()
        if number < 0:
            row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        for cell, text in zip(row.cells, texts, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = "TableText"  # by its id, as looking a name up for every cell takes seconds
            paragraph.paragraph_format.keep_with_next = len(table.rows) <= ROWS_KEPT_TOGETHER
            paragraph.add_run(unbroken(printable(text))).bold = number < 0 or number in table.strong
            if sides := ("top", "bottom") if number < 0 else ("bottom",) * (number == len(table.rows) - 1):
                borders = OxmlElement("w:tcBorders")
                borders.extend(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}) for side in sides)
                cell._tc.get_or_add_tcPr().append(borders)
