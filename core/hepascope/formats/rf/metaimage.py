"""MetaImage files (.mha, or .mhd with its data beside it), as ITK and the PLUS toolkit write them."""

import dataclasses
import hashlib
import math
import re
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from hepascope.formats import limits, sources
from hepascope.formats.profiles import Axis, ScannerProfile, Signal
from hepascope.formats.reader import Source
from hepascope.formats.rf.axes import Layout, work_out_layout
from hepascope.formats.rf.frames import scan_of_lines
from hepascope.formats.rf.stated import stated_geometry
from hepascope.formats.scan import NotAScan, RfGeometry, Scan, ScanError

START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:ObjectType|NDims|Comment)\s*=")
LAST_LINE = re.compile(rb"^ElementDataFile[ \t]*=[ \t]*([^\r\n]*)\r?\n?", re.MULTILINE)
MAX_HEADER_BYTES = 64 * 2**20  # tracked sequences carry a kilobyte for each frame
NUMBER_TYPES = {
    "CHAR": "i1", "UCHAR": "u1", "SHORT": "i2", "USHORT": "u2", "INT": "i4", "UINT": "u4", "FLOAT": "f4", "DOUBLE": "f8"
}  # fmt: skip
SIGNALS: dict[str, Signal] = {"BRIGHTNESS": "picture", "RF_REAL": "rf", "RF_IQ_LINE": "iq", "RF_I_LINE_Q_LINE": "iq"}
MOST_MASK_LABELS = 16

type Header = dict[str, str]


def recognises(source: Source) -> bool:
    return START.match(source.data) is not None


def read(source: Source, profile: ScannerProfile) -> Scan:
    header, data_start = _read_header(source.data)
    is_local = header["ElementDataFile"].upper() == "LOCAL"
    data = memoryview(source.data)[data_start:] if is_local else memoryview(_read_companion(source.path, header))
    scan = _scan(_array(data, header), header, profile)
    return scan if is_local else dataclasses.replace(scan, companion_sha256=hashlib.sha256(data).hexdigest())


def shapes(source: Source) -> dict[str, tuple[int, ...]]:
    """One frame's, since the frames are always the slowest axis."""
    width, height = _read_header(source.data)[0]["DimSize"].split()[:2]
    return {"": (int(height), int(width))}


def header_of(path: Path) -> Path | None:
    """The .mhd file that names this one as its data, if it lies beside it."""

    def names_it(header: Path) -> bool:
        try:
            return _data_name(_read_header(sources.read_bytes(header))[0]) == path.name
        except ScanError:
            return False

    usual = [path.with_suffix(suffix) for suffix in (".mhd", ".igs.mhd", ".seq.mhd")]
    return next(filter(names_it, usual), None)


def _read_header(data: bytes) -> tuple[Header, int]:
    last = LAST_LINE.search(data, 0, MAX_HEADER_BYTES)
    if last is None:
        raise limits.cut_short("its header has no end")
    pairs = (line.partition("=") for line in data[: last.end()].decode("utf-8-sig", "replace").splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs if not key.startswith("Seq_")}, last.end()


def _data_name(header: Header) -> str:
    return PureWindowsPath(header["ElementDataFile"]).name  # only ever a neighbour, wherever the header points


def _read_companion(path: Path, header: Header) -> bytes:
    name = _data_name(header)
    if name.startswith("LIST") or "%" in name:
        raise ScanError("its data is spread over several files. Save it as one .mha file.")
    if not name or not sources.exists(path.parent / name):
        raise ScanError(f"its data file {name} is not beside it. Keep the two in one folder.")
    return sources.read_bytes(path.parent / name)


def _array(data: memoryview, header: Header) -> np.ndarray:
    """(frames, y, x, channels)."""
    sizes = [int(size) for size in header.get("DimSize", "").split()]
    channels = int(header.get("ElementNumberOfChannels", 1))
    code = NUMBER_TYPES.get(header.get("ElementType", "").removeprefix("MET_"))
    if len(sizes) not in {2, 3} or code is None or not 1 <= channels <= 3:
        raise ScanError("its header describes no frames of plain numbers. Save it as a 2D or 3D image.")
    width, height, frames = (*sizes, 1)[:3]
    limits.check_frame_size(height, width, frames)
    big_endian = any(_is_true(header, key) for key in ("BinaryDataByteOrderMSB", "ElementByteOrderMSB"))
    dtype = np.dtype((">" if big_endian else "<") + code)
    size = math.prod(sizes) * channels * dtype.itemsize
    skipped = int(header.get("HeaderSize", 0))
    data = data[-size:] if skipped < 0 else data[skipped:]
    if _is_true(header, "CompressedData"):
        limits.check_expansion(len(data), size)
        data = memoryview(limits.inflate(data, size + 2**20))
    if len(data) < size:
        raise limits.cut_short(f"{len(data):,} of {size:,} bytes are there")
    if len(data) > size + 2:
        raise limits.damaged(f"its header calls for {size:,} bytes, but it holds {len(data):,}")
    return np.frombuffer(data[:size], dtype).reshape(frames, height, width, channels)


def _is_true(header: Header, key: str) -> bool:
    return header.get(key, "").lower() in {"true", "1"}


def _spacing_mm(header: Header) -> tuple[float, float] | None:
    """x, y. Writers put 1 where they do not know."""
    x, y, *_ = [float(value) for value in header.get("ElementSpacing", "").split()] + [1, 1]
    return (x, y) if 1 not in (x, y) and 0.001 <= x <= 5 and 0.001 <= y <= 5 else None


def _scan(array: np.ndarray, header: Header, profile: ScannerProfile) -> Scan:
    image_type = header.get("UltrasoundImageType", "")
    signal = SIGNALS.get(image_type) or profile.signal or ("picture" if array.dtype == np.uint8 else None)
    channels, spacing = array.shape[3], _spacing_mm(header)
    if signal == "picture" or channels == 3:
        return _picture(array, spacing, image_type)
    if image_type.startswith("RF_") and "F" in header.get("UltrasoundImageOrientation", "")[:2]:
        along_x, notes = header["UltrasoundImageOrientation"].startswith("F"), ()  # F is the axis that leads away
    else:
        plane = tuple(axis for axis in profile.axes or () if axis in ("samples", "lines")) or None
        wanted = profile.changed(axes=plane, signal="iq" if channels == 2 else signal)
        found = work_out_layout(array[len(array) // 2, ..., 0], "", wanted)
        along_x, signal, notes = found.axes[1] == "samples", found.signal, found.notes  # type: ignore[assignment]
    axes: tuple[Axis, ...] = ("frames", "lines", "samples") if along_x else ("frames", "samples", "lines")
    lines = Layout((*axes, "iq"), "iq").arrange(array)
    if image_type == "RF_I_LINE_Q_LINE":
        lines = lines.reshape(*lines.shape[:2], -1, 2)
    elif channels == 1:
        lines = Layout(("frames", "samples", "lines"), signal or "rf").arrange(lines[..., 0])
    stated, stated_notes = stated_geometry({key: _number(value) for key, value in header.items()})
    if spacing and lines.shape[1] * lines.shape[2] == array.shape[1] * array.shape[2]:
        stated, stated_notes = _add_spacing(stated, stated_notes, spacing if along_x else spacing[::-1], profile)
    signal = "iq" if lines.ndim == 4 else signal or "rf"
    return scan_of_lines(lines, "MetaImage", signal, stated, profile, notes=(*notes, *stated_notes))


def _add_spacing(
    stated: dict[str, Any], notes: tuple[str, ...], spacing_mm: tuple[float, float], profile: ScannerProfile
) -> tuple[dict[str, Any], tuple[str, ...]]:
    step_mm, pitch_mm = spacing_mm
    stated = {"probe": "linear", "line_pitch_mm": pitch_mm} | stated
    if "sampling_hz" in stated:
        return stated, notes
    speed = profile.sound_speed_m_s or RfGeometry().sound_speed_m_s
    if profile.sampling_hz:
        implied = 500 * speed / step_mm
        note = f"The given sampling rate counts, though the spacing of the samples suggests {implied / 1e6:.3g} MHz."
        return stated, (*notes, *[note] * (not math.isclose(implied, profile.sampling_hz, rel_tol=0.05)))
    note = f"The sampling rate follows from the {step_mm:g} mm between samples, at {speed:g} m/s."
    return stated | {"sampling_hz": 500 * speed / step_mm}, (*notes, note)


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _picture(array: np.ndarray, spacing: tuple[float, float] | None, image_type: str) -> Scan:
    if not image_type and array.dtype.kind != "f" and array.max() < MOST_MASK_LABELS:
        raise NotAScan("it holds a few small whole numbers, as a mask of labels does, and no scan.")
    scan = scan_of_lines(array if array.shape[3] == 3 else array[..., 0], "MetaImage", "picture", {}, ScannerProfile())
    scale = {"mm_per_pixel": spacing, "calibrated_by": spacing and "pixel spacing"}
    return dataclasses.replace(scan, info=scan.info.model_copy(update=scale))
