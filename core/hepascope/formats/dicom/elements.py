"""The DICOM elements that a scan needs, and the values that are plain to read."""

import re
import struct
from collections.abc import Callable
from typing import Any

# Each keyword's tag, and the VR that an implicit syntax leaves out.
ELEMENTS = {
    "MediaStorageSOPClassUID": (0x00020002, "UI"),
    "TransferSyntaxUID": (0x00020010, "UI"),
    "SpecificCharacterSet": (0x00080005, "CS"),
    "SOPClassUID": (0x00080016, "UI"),
    "StudyDate": (0x00080020, "DA"),
    "AcquisitionDate": (0x00080022, "DA"),
    "ContentDate": (0x00080023, "DA"),
    "Modality": (0x00080060, "CS"),
    "Manufacturer": (0x00080070, "LO"),
    "ManufacturerModelName": (0x00081090, "LO"),
    "PatientID": (0x00100020, "LO"),
    "CineRate": (0x00180040, "IS"),
    "FrameTime": (0x00181063, "DS"),
    "SequenceOfUltrasoundRegions": (0x00186011, "SQ"),
    "RegionSpatialFormat": (0x00186012, "US"),
    "RegionDataType": (0x00186014, "US"),
    "RegionLocationMinX0": (0x00186018, "UL"),
    "RegionLocationMinY0": (0x0018601A, "UL"),
    "RegionLocationMaxX1": (0x0018601C, "UL"),
    "RegionLocationMaxY1": (0x0018601E, "UL"),
    "PhysicalUnitsXDirection": (0x00186024, "US"),
    "PhysicalUnitsYDirection": (0x00186026, "US"),
    "PhysicalDeltaX": (0x0018602C, "FD"),
    "PhysicalDeltaY": (0x0018602E, "FD"),
    "StudyInstanceUID": (0x0020000D, "UI"),
    "SamplesPerPixel": (0x00280002, "US"),
    "PhotometricInterpretation": (0x00280004, "CS"),
    "PlanarConfiguration": (0x00280006, "US"),
    "NumberOfFrames": (0x00280008, "IS"),
    "Rows": (0x00280010, "US"),
    "Columns": (0x00280011, "US"),
    "PixelSpacing": (0x00280030, "DS"),
    "PixelAspectRatio": (0x00280034, "IS"),
    "BitsAllocated": (0x00280100, "US"),
    "BitsStored": (0x00280101, "US"),
    "PixelRepresentation": (0x00280103, "US"),
    "RedPaletteColorLookupTableDescriptor": (0x00281101, "US or SS"),
    "RedPaletteColorLookupTableData": (0x00281201, "OW"),
    "GreenPaletteColorLookupTableData": (0x00281202, "OW"),
    "BluePaletteColorLookupTableData": (0x00281203, "OW"),
    "SegmentedRedPaletteColorLookupTableData": (0x00281221, "OW"),
    "SegmentedGreenPaletteColorLookupTableData": (0x00281222, "OW"),
    "SegmentedBluePaletteColorLookupTableData": (0x00281223, "OW"),
}
WANTED = frozenset(tag for tag, _ in ELEMENTS.values())

_BINARY = {"US": struct.Struct("<H"), "UL": struct.Struct("<L"), "FD": struct.Struct("<d")}
_TEXT = re.compile(rb"([!-\[\]-~]+(?: +[!-\[\]-~]+)*)[ \0]*")
_WRITTEN: dict[str, tuple[re.Pattern[bytes], Callable[[bytes], Any]]] = {
    "IS": (re.compile(rb"(\d{1,9}) ?"), int),
    "DS": (re.compile(rb"(\d+(?:\.\d+)?) ?"), float),
    **dict.fromkeys(("CS", "DA", "LO", "UI"), (_TEXT, bytes.decode)),
}


def plain_value(vr: str, value: bytes) -> Any:
    """Little-endian numbers, or one written number or ASCII text, as pydicom reads them. None for all else."""
    if vr in _BINARY and not len(value) % _BINARY[vr].size:
        numbers = [number for (number,) in _BINARY[vr].iter_unpack(value)]
        return numbers[0] if len(numbers) == 1 else numbers
    if vr in _WRITTEN and (found := _WRITTEN[vr][0].fullmatch(value)):
        return _WRITTEN[vr][1](found[1])
    return value if vr == "OW" else None
