"""Stored DICOM frames, from every transfer syntax but video.

imagecodecs does the decoding: it releases the GIL, and it does not abort the process on a damaged frame.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass, replace

import imagecodecs
import numpy as np

from hepascope.formats import jpeg
from hepascope.formats.dicom.skimming import UNDEFINED_LENGTH
from hepascope.formats.dicom.tags import BIG_ENDIAN, Header
from hepascope.formats.limits import check_frame_size, cut_short, damaged
from hepascope.formats.scan import ScanError

RLE = "1.2.840.10008.1.2.5"
JPEG = {f"1.2.840.10008.1.2.4.{number}" for number in (50, 51, 53, 55, 57, 70, 80, 81)}
JPEG_2000 = {f"1.2.840.10008.1.2.4.{number}" for number in (90, 91, 92, 93, 201, 202, 203)}
UNCOMPRESSED_FRAGMENTS = "1.2.840.10008.1.2.1.98"
ITEM, SEQUENCE_END = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
CODESTREAM = b"\xff\x4f\xff\x51"

type Stored = tuple[np.ndarray, str]  # pixels, and their photometric interpretation after decoding


@dataclass(frozen=True)
class Layout:
    frames: int
    rows: int
    columns: int
    channels: int
    bits_allocated: int
    photometric: str
    planar: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.rows, self.columns, 3) if self.channels == 3 else (self.rows, self.columns)

    @property
    def frame_bytes(self) -> int:
        values = 2 if self.photometric.endswith("_422") else self.channels
        return self.rows * self.columns * values * self.bits_allocated // 8


def read_layout(header: Header) -> Layout:
    channels = header.get("SamplesPerPixel", 1)
    layout = Layout(
        int(header.get("NumberOfFrames", 1)) or 1,
        header.get("Rows", 0),
        header.get("Columns", 0),
        channels,
        header.get("BitsAllocated", 8),
        header.get("PhotometricInterpretation", "RGB" if channels == 3 else "MONOCHROME2").strip().upper(),
        header.get("PlanarConfiguration") == 1,
    )
    check_frame_size(layout.rows, layout.columns, layout.frames)
    if layout.bits_allocated not in {8, 16} or channels not in {1, 3}:
        raise ScanError(
            f"it has {channels} channels of {layout.bits_allocated} bits, which no ultrasound picture has. "
            "Export it as grey or RGB with 8 or 16 bits."
        )
    if (channels == 3) != layout.photometric.startswith(("RGB", "YBR")):
        raise damaged(f"its {channels} channels do not fit its colour model")
    return layout


def frame_decoder(header: Header, layout: Layout) -> Callable[[int], Stored]:
    """Check that every frame is there, and return the function that decodes one."""
    assert header.pixel_data is not None
    if header.pixel_length != UNDEFINED_LENGTH:
        return _native_decoder(header, header.pixel_data, layout)
    if header.syntax not in {RLE, UNCOMPRESSED_FRAGMENTS} | JPEG | JPEG_2000:
        from pydicom.uid import UID

        raise ScanError(
            f"its pixels are stored as {UID(header.syntax).name}, which cannot be decoded. "
            "Export it again uncompressed, or as JPEG."
        )
    frames = _split_frames(header.pixel_data, layout.frames)
    if header.syntax == UNCOMPRESSED_FRAGMENTS:
        return lambda index: _unpack(memoryview(frames[index]), layout, "<")
    if header.syntax == RLE:
        return lambda index: _decode_rle(frames[index], layout)
    if header.syntax in JPEG_2000:
        for frame in frames:
            _check_jpeg_2000(frame, layout)
        return lambda index: _decode_jpeg_2000(frames[index], layout)
    headers = [jpeg.read_header(frame) for frame in frames]
    for found in headers:
        _check_size(found.rows, found.columns, found.channels, layout)
    return lambda index: _decode_jpeg(frames[index], headers[index], layout)


def _native_decoder(header: Header, data: memoryview, layout: Layout) -> Callable[[int], Stored]:
    size, stored = layout.frame_bytes, header.pixel_length
    if stored > len(data) + 1 or len(data) < size * layout.frames <= stored:
        raise cut_short(f"{len(data):,} of {stored:,} bytes of pixels are there")
    if layout.photometric.endswith("_422") and stored >= size * layout.frames * 3 // 2:
        # Decompressed by a program that left the tag as it was.
        return _native_decoder(header, data, replace(layout, photometric="YBR_FULL"))
    if (
        not 0 <= stored - size * layout.frames < max(min(layout.rows, layout.columns), 2)
    ):  # padding, but no row or column
        raise damaged(f"its size calls for {size * layout.frames:,} bytes of pixels, but it holds {stored:,}")
    big_endian = header.syntax == BIG_ENDIAN
    if big_endian and layout.bits_allocated == 8 and header.pixel_vr == "OW":
        data = memoryview(np.frombuffer(data, "u2", stored // 2).byteswap()).cast("B")
    return lambda index: _unpack(data[index * size : (index + 1) * size], layout, ">" if big_endian else "<")


def _unpack(data: memoryview, layout: Layout, byte_order: str) -> Stored:
    width = layout.bits_allocated // 8
    values = np.frombuffer(data, f"{byte_order}u{width}", layout.frame_bytes // width).astype(f"u{width}", copy=False)
    if layout.photometric.endswith("_422"):  # two pixels are stored as Y, Y, Cb, Cr
        values = values.reshape(-1, 4).take([0, 2, 3, 1, 2, 3], axis=1)
    elif layout.planar and layout.channels == 3:
        values = np.stack(list(values.reshape(3, -1)), axis=1)
    return values.reshape(layout.shape), layout.photometric


def _split_frames(data: memoryview, count: int) -> list[bytes]:
    position, items = 0, []
    while data[position : position + 4] == ITEM and position + 8 <= len(data):
        start = position + 8
        position = start + int.from_bytes(data[position + 4 : start], "little")
        items.append(data[start:position])
    if data[position : position + 4] != SEQUENCE_END:
        raise cut_short("its last frame has no end") if position + 8 > len(data) else damaged("its frames are garbled")
    if len(items) == count + 1:  # the table of offsets, and one fragment for each frame
        return [bytes(item) for item in items[1:]]
    from pydicom.encaps import generate_frames

    frames = list(generate_frames(bytes(data[:position]), number_of_frames=count))
    if len(frames) != count:
        raise damaged(f"it holds {len(frames)} frames where its tags say {count}")
    return frames


def _check_size(rows: int, columns: int, channels: int, layout: Layout) -> None:
    if (rows, columns, channels) != (layout.rows, layout.columns, layout.channels):
        raise damaged(
            f"a frame is {columns} × {rows} × {channels} where its tags say "
            f"{layout.columns} × {layout.rows} × {layout.channels}"
        )


def _decode_rle(frame: bytes, layout: Layout) -> Stored:
    dtype = np.dtype(f"u{layout.bits_allocated // 8}")
    if int.from_bytes(frame[:4], "little") != layout.channels * dtype.itemsize:
        raise damaged("a run-length frame has the wrong number of parts")
    values = np.frombuffer(imagecodecs.dicomrle_decode(frame, dtype), dtype)
    needed = layout.rows * layout.columns * layout.channels
    if not 0 <= values.size - needed <= layout.channels:  # each part may be padded to an even length
        raise damaged(f"a frame holds {values.size:,} values where its tags say {needed:,}")
    planes = values.reshape(layout.channels, -1)[:, : layout.rows * layout.columns]
    return np.stack(list(planes), axis=1).reshape(layout.shape), layout.photometric


def _decode_jpeg(frame: bytes, header: jpeg.JpegHeader, layout: Layout) -> Stored:
    pixels = jpeg.decode(frame, header, "RGB" if layout.photometric == "RGB" else "YCbCr")
    converted = layout.channels == 3 and header.process not in {jpeg.LOSSLESS, jpeg.JPEG_LS}
    return pixels, "RGB" if converted else layout.photometric


def _check_jpeg_2000(frame: bytes, layout: Layout) -> None:
    start = frame.find(CODESTREAM, 0, 4096)
    if start < 0:
        raise damaged("a JPEG 2000 frame has no start marker")
    if jpeg.END not in frame.rstrip(b"\0")[-4:]:
        raise cut_short("a JPEG 2000 frame has no end")
    right, bottom, left, top, tile_width, tile_height, _, _, channels = struct.unpack_from(">8IH", frame, start + 8)
    _check_size(bottom - top, right - left, channels, layout)
    if right * bottom > 4096 * tile_width * tile_height:  # the decoder sets memory aside for each tile
        raise damaged("a JPEG 2000 frame claims thousands of tiles")


def _decode_jpeg_2000(frame: bytes, layout: Layout) -> Stored:
    pixels = imagecodecs.jpeg2k_decode(frame, planar=False)
    converted = layout.photometric in {"YBR_RCT", "YBR_ICT"}
    return pixels.view(f"u{pixels.itemsize}"), "RGB" if converted else layout.photometric
