"""The headers and values that are left to pydicom. Many files need none of it, and it is slow to load."""

import io
from typing import Any

from pydicom.charset import convert_encodings
from pydicom.dataelem import DataElement, RawDataElement, convert_raw_data_element
from pydicom.dataset import Dataset
from pydicom.filereader import read_dataset
from pydicom.tag import BaseTag

from hepascope.formats import limits
from hepascope.formats.dicom.elements import WANTED
from hepascope.formats.dicom.skimming import PIXEL_DATA, Converted, Elements, Raw, Skimmed


def parse_meta(data: bytes, start: int) -> Skimmed:
    stream = io.BytesIO(data)
    stream.seek(start)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag >> 16 != 2, specific_tags=[*WANTED])
    return Skimmed(_elements(meta), stream.tell())


def parse_to_pixels(data: bytes, start: int, *, implicit: bool, little: bool) -> Skimmed:
    stream = io.BytesIO(data)
    stream.seek(start)
    found = Skimmed({}, len(data))

    def at_pixels(tag: BaseTag, vr: str | None, length: int) -> bool:
        nonlocal found
        if int(tag) != PIXEL_DATA:
            return False
        found = Skimmed({}, stream.tell(), length, vr)
        return True

    try:
        dataset = read_dataset(stream, implicit, little, stop_when=at_pixels, specific_tags=[*WANTED])
    except Exception as error:
        raise limits.cut_short() if stream.tell() >= len(data) else limits.damaged("its tags are garbled") from error
    return found._replace(elements=_elements(dataset))


def convert(tag: int, raw: Raw, character_set: Any = None) -> Converted:
    vr, value, implicit, little = raw
    element = RawDataElement(BaseTag(tag), vr, len(value), value, 0, implicit, little)
    return _converted(convert_raw_data_element(element, encoding=convert_encodings(character_set)))


def _converted(element: DataElement) -> Converted:
    return Converted(None, list(map(_elements, element.value))) if element.VR == "SQ" else Converted(element.value)


def _elements(dataset: Dataset) -> Elements:
    return {
        int(tag): (one.VR, one.value or b"", one.is_implicit_VR, one.is_little_endian)
        if isinstance(one, RawDataElement)
        else _converted(one)
        for tag, one in dataset.items()
    }
