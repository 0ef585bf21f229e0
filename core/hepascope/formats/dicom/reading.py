"""The DICOM reader."""

import re
from datetime import date

from hepascope.formats.dicom.colours import displayable
from hepascope.formats.dicom.pixels import frame_decoder, read_layout
from hepascope.formats.dicom.regions import calibration
from hepascope.formats.dicom.tags import DIRECTORY, Header, read_header
from hepascope.formats.limits import cut_short
from hepascope.formats.profiles import ScannerProfile
from hepascope.formats.reader import Source
from hepascope.formats.scan import Identity, NotAScan, Scan, ScanError, ScanInfo

REPORTS = "1.2.840.10008.5.1.4.1.1.88."
# Without a preamble, a file starts with one of the first tags of group 2 or 8.
BARE_START = re.compile(
    rb"[\x02\x08]\0[\0\x01\x02\x05\x08\x10\x12\x16]\0(?:UL|OB|UI|CS|DA|[\x02-\x40]\0\0\0)|\0\x08\0[\0\x05\x08\x16](?:UL|CS|UI)"
)


def recognises(source: Source) -> bool:
    data = source.data
    return data[128:132] == b"DICM" or (BARE_START.match(data) is not None and b"1.2.840.10008" in data[:1024])


def read(source: Source, profile: ScannerProfile) -> Scan:
    header = read_header(source.data)
    if header.pixel_data is None:
        raise _why_no_picture(header)
    layout = read_layout(header)
    decode = frame_decoder(header, layout)
    info = ScanInfo(
        kind="bmode",
        format="DICOM",
        frames=layout.frames,
        rows=layout.rows,
        columns=layout.columns,
        frames_per_second=_frame_rate(header) if layout.frames > 1 else None,
        modality=str(header.get("Modality", "US")).upper(),
        scanner=f"{header.get('Manufacturer', '')} {header.get('ManufacturerModelName', '')}".strip(),
        **calibration(header, layout.rows, layout.columns),
    )
    return Scan(info, lambda index: displayable(*decode(index), header), _identity(header))


def _why_no_picture(header: Header) -> ScanError:
    from pydicom.uid import UID

    if header.sop_class == DIRECTORY:
        return NotAScan("it is a DICOMDIR, the index of an export. Import the folder that holds it.")
    if header.sop_class.startswith(REPORTS):
        return NotAScan("it is a DICOM structured report, not a picture.")
    kind = UID(header.sop_class)
    if header.get("Rows") or "Image" in kind.name or not kind.name.endswith("Storage"):
        return cut_short("it ends before its pixels")
    return NotAScan(f"it is DICOM without a picture ({kind.name}).")


def _frame_rate(header: Header) -> float | None:
    try:
        frame_ms = float(header.get("FrameTime", 0))
        rate = 1000 / frame_ms if frame_ms else float(header.get("CineRate", 0))
    except TypeError, ValueError:
        return None
    return rate if 0.1 <= rate <= 1000 else None


def _identity(header: Header) -> Identity:
    patient_id = str(header.get("PatientID", ""))
    if not patient_id.isascii() or "\x1b" in patient_id:
        patient_id = header.tags.in_character_set("PatientID")
    dates = (_date(header.get(keyword, "")) for keyword in ("StudyDate", "AcquisitionDate", "ContentDate"))
    return Identity(patient_id.strip(), str(header.get("StudyInstanceUID", "")), next(filter(None, dates), None))


def _date(text: str) -> date | None:
    try:
        return date.fromisoformat(str(text).strip().replace(".", "-"))
    except ValueError:
        return None
