"""The few DICOM tags that a scan needs. Names and birth dates are skipped unread."""

import io
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from pydicom.charset import convert_encodings
from pydicom.datadict import DicomDictionary, tag_for_keyword
from pydicom.dataelem import DataElement, RawDataElement, convert_raw_data_element
from pydicom.dataset import Dataset
from pydicom.filereader import read_dataset
from pydicom.tag import BaseTag, Tag

from hepascope.formats import limits
from hepascope.formats.dicom.skimming import PIXEL_DATA, Raw, skim

IMPLICIT, EXPLICIT = "1.2.840.10008.1.2", "1.2.840.10008.1.2.1"
BIG_ENDIAN, DEFLATED = "1.2.840.10008.1.2.2", "1.2.840.10008.1.2.1.99"
DIRECTORY = "1.2.840.10008.1.3.10"
KEYWORDS = """
    SpecificCharacterSet SOPClassUID Modality Manufacturer ManufacturerModelName PatientID StudyInstanceUID StudyDate
    AcquisitionDate ContentDate FrameTime CineRate SequenceOfUltrasoundRegions
""".split()  # noqa: SIM905
IMAGE_GROUP = 0x0028
WANTED = {*(int(Tag(name)) for name in KEYWORDS), *(tag for tag in DicomDictionary if tag >> 16 == IMAGE_GROUP)}
WANTED_META = {int(Tag("TransferSyntaxUID")), int(Tag("MediaStorageSOPClassUID"))}

# pydicom warns about each breach of the standard that it reads past, and quotes values that may identify a patient.
warnings.filterwarnings("ignore", module="pydicom")


class Tags:
    """A data set's values by keyword, found several times as fast as pydicom does. A sequence is a tuple of `Tags`."""

    def __init__(self, elements: Mapping[int, Raw | DataElement]) -> None:
        self._elements = elements

    @classmethod
    def of(cls, dataset: Dataset) -> Tags:
        return cls({int(tag): _raw(one) if isinstance(one, RawDataElement) else one for tag, one in dataset.items()})

    def get(self, keyword: str, default: Any = None) -> Any:
        """A tag's value, or the default if it is missing, empty or malformed."""
        tag = _tag(keyword)
        if (element := self._elements.get(tag)) is None:
            return default
        try:
            value = _convert(tag, element) if isinstance(element, tuple) else _value(element)
        except Exception:
            return default
        return default if value is None or value == "" else value

    def in_character_set(self, keyword: str) -> str:
        """A text that is there, decoded as the data set says."""
        element = self._elements[tag := _tag(keyword)]
        if isinstance(element, tuple):
            encodings = convert_encodings(self.get("SpecificCharacterSet"))
            element = convert_raw_data_element(_raw_element(tag, element), encoding=encodings)
        return str(element.value)


@dataclass(frozen=True)
class Header:
    """A file's tags, and where its pixel data starts."""

    tags: Tags
    syntax: str
    sop_class: str
    pixel_data: memoryview | None  # to the end of the file
    pixel_length: int
    pixel_vr: str | None

    def get(self, keyword: str, default: Any = None) -> Any:
        return self.tags.get(keyword, default)


type Pixels = tuple[memoryview | None, int, str | None]


def read_header(data: bytes) -> Header:
    """Parse up to the pixel data, which is not copied."""
    meta, start = _read_meta(data)
    syntax = str(meta.get("TransferSyntaxUID", ""))
    sop_class = str(meta.get("MediaStorageSOPClassUID", ""))
    if sop_class == DIRECTORY:  # parsing the index of a large export would take seconds
        return Header(meta, syntax, sop_class, None, 0, None)
    if not syntax:
        first = data[start : start + 6]
        syntax = IMPLICIT if not first[4:].isupper() else BIG_ENDIAN if first[0] == 0 else EXPLICIT
    if syntax == DEFLATED:
        data, start = limits.inflate(memoryview(data)[start:], limits.allowed_expansion(len(data)), raw=True), 0
    tags, pixels = _read_to_pixels(data, start, syntax)
    return Header(tags, syntax, sop_class or str(tags.get("SOPClassUID", "")), *pixels)


def _read_meta(data: bytes) -> tuple[Tags, int]:
    start = 132 if data[128:132] == b"DICM" else 0
    if found := skim(data, start, WANTED_META, implicit=False, meta=True):
        return Tags(found.elements), found.start
    stream = io.BytesIO(data)
    stream.seek(start)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag >> 16 != 2, specific_tags=[*WANTED_META])
    return Tags.of(meta), stream.tell()


def _read_to_pixels(data: bytes, start: int, syntax: str) -> tuple[Tags, Pixels]:
    if syntax != BIG_ENDIAN and (found := skim(data, start, WANTED, implicit=syntax == IMPLICIT)):
        return Tags(found.elements), (memoryview(data)[found.start :], found.length, found.vr)
    stream = io.BytesIO(data)
    stream.seek(start)
    pixels: Pixels = (None, 0, None)

    def at_pixels(tag: BaseTag, vr: str | None, length: int) -> bool:
        nonlocal pixels
        if int(tag) != PIXEL_DATA:
            return False
        pixels = (memoryview(data)[stream.tell() :], length, vr)
        return True

    try:
        dataset = read_dataset(
            stream, syntax == IMPLICIT, syntax != BIG_ENDIAN, stop_when=at_pixels, specific_tags=[*WANTED]
        )
    except Exception as error:
        raise limits.cut_short() if stream.tell() >= len(data) else limits.damaged("its tags are garbled") from error
    return Tags.of(dataset), pixels


@cache
def _tag(keyword: str) -> int:
    return tag_for_keyword(keyword) or 0


# A scanner writes the same bytes into most tags of every file, and converting them costs more than finding them.
@lru_cache(maxsize=512)
def _convert(tag: int, raw: Raw) -> Any:
    return _value(convert_raw_data_element(_raw_element(tag, raw)))


def _value(element: DataElement) -> Any:
    return tuple(map(Tags.of, element.value)) if element.VR == "SQ" else element.value


def _raw(element: RawDataElement) -> Raw:
    return element.VR, element.value or b"", element.is_implicit_VR, element.is_little_endian


def _raw_element(tag: int, raw: Raw) -> RawDataElement:
    vr, value, implicit, little = raw
    return RawDataElement(BaseTag(tag), vr, len(value), value, 0, implicit, little)
