"""The few DICOM tags that a scan needs. Names and birth dates are skipped unread."""

import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from hepascope.formats import limits
from hepascope.formats.dicom.elements import ELEMENTS, plain_value
from hepascope.formats.dicom.skimming import META_GROUP, Converted, Elements, Raw, Skimmed, skim, skim_items

IMPLICIT, EXPLICIT = "1.2.840.10008.1.2", "1.2.840.10008.1.2.1"
BIG_ENDIAN, DEFLATED = "1.2.840.10008.1.2.2", "1.2.840.10008.1.2.1.99"
DIRECTORY = "1.2.840.10008.1.3.10"

# pydicom warns about each breach of the standard that it reads past, and quotes values that may identify a patient.
warnings.filterwarnings("ignore", module="pydicom")


class Tags:
    """A data set's values by keyword, found several times as fast as pydicom does. A sequence is a tuple of `Tags`."""

    def __init__(self, elements: Elements) -> None:
        self._elements = elements

    def get(self, keyword: str, default: Any = None) -> Any:
        """A tag's value, or the default if it is missing, empty or malformed."""
        if (element := self._elements.get(ELEMENTS[keyword][0])) is None:
            return default
        try:
            value = _convert(keyword, element) if isinstance(element, tuple) else _value(element)
        except Exception:
            return default
        return default if value is None or value == "" else value

    def in_character_set(self, keyword: str) -> str:
        """A text that is there, decoded as the data set says."""
        from hepascope.formats.dicom.parsing import convert

        element = self._elements[tag := ELEMENTS[keyword][0]]
        if isinstance(element, tuple):
            element = convert(tag, element, self.get("SpecificCharacterSet"))
        return str(element.value)


@dataclass(frozen=True)
class Header:
    """A file's tags, and where its pixel data starts."""

    tags: Tags
    syntax: str
    sop_class: str
    pixel_data: memoryview | None = None  # to the end of the file
    pixel_length: int = 0
    pixel_vr: str | None = None

    def get(self, keyword: str, default: Any = None) -> Any:
        return self.tags.get(keyword, default)


def read_header(data: bytes) -> Header:
    """Parse up to the pixel data, which is not copied."""
    elements, start, *_ = _read_meta(data)
    meta = Tags(elements)
    syntax = str(meta.get("TransferSyntaxUID", ""))
    sop_class = str(meta.get("MediaStorageSOPClassUID", ""))
    if sop_class == DIRECTORY:  # parsing the index of a large export would take seconds
        return Header(meta, syntax, sop_class)
    if not syntax:
        first = data[start : start + 6]
        syntax = IMPLICIT if not first[4:].isupper() else BIG_ENDIAN if first[0] == 0 else EXPLICIT
    if syntax == DEFLATED:
        data, start = limits.inflate(memoryview(data)[start:], limits.allowed_expansion(len(data)), raw=True), 0
    found = _read_to_pixels(data, start, syntax)
    tags = Tags(found.elements)
    sop_class = sop_class or str(tags.get("SOPClassUID", ""))
    if found.pixel_length is None:
        return Header(tags, syntax, sop_class)
    return Header(tags, syntax, sop_class, memoryview(data)[found.end :], found.pixel_length, found.pixel_vr)


def _read_meta(data: bytes) -> Skimmed:
    start = 132 if data[128:132] == b"DICM" else 0
    if found := skim(data, start, META_GROUP, implicit=False):
        return found
    from hepascope.formats.dicom.parsing import parse_meta

    return parse_meta(data, start)


def _read_to_pixels(data: bytes, start: int, syntax: str) -> Skimmed:
    if syntax != BIG_ENDIAN and (found := skim(data, start, implicit=syntax == IMPLICIT)):
        return found
    from hepascope.formats.dicom.parsing import parse_to_pixels

    return parse_to_pixels(data, start, implicit=syntax == IMPLICIT, little=syntax != BIG_ENDIAN)


# A scanner writes the same bytes into most tags of every file, and converting them costs more than finding them.
@lru_cache(maxsize=512)
def _convert(keyword: str, raw: Raw) -> Any:
    tag, usual_vr = ELEMENTS[keyword]
    vr, value, implicit, little = raw
    if not value:
        return None
    if little and (vr or usual_vr) in usual_vr:
        if (vr or usual_vr) == "SQ" and (items := skim_items(value, implicit=implicit)):
            return tuple(map(Tags, items))
        if (plain := plain_value(vr or usual_vr, value)) is not None:
            return plain
    from hepascope.formats.dicom.parsing import convert

    return _value(convert(tag, raw))


def _value(element: Converted) -> Any:
    return element.value if element.items is None else tuple(map(Tags, element.items))
