"""Decoding the JPEG family with the checks that its decoders lack: they fill a cut picture with grey."""

import re
import struct
from dataclasses import dataclass

import imagecodecs
import numpy as np
import simplejpeg

from hepascope.formats.jpeg_seams import may_have_seam, runs_through_tissue, staggered_steps
from hepascope.formats.limits import check_frame_size, cut_short, damaged

START, END = b"\xff\xd8", b"\xff\xd9"
BASELINE, EXTENDED, PROGRESSIVE, LOSSLESS, JPEG_LS = 0xC0, 0xC1, 0xC2, 0xC3, 0xF7
FRAME_MARKERS = {*range(0xC0, 0xD0), JPEG_LS} - {0xC4, 0xC8, 0xCC}
START_OF_SCAN, QUANTISERS, JFIF, ADOBE = 0xDA, 0xDB, 0xE0, 0xEE
RESTARTS, NEXT_SCAN = range(0xD0, 0xD8), (0xC4, START_OF_SCAN)
MOST_STRAY_BYTES = 4
MOST_STRAY_BLOCKS = 3
WHITE_OVERSHOOT = 40  # some encoders push white past its limit, against ringing


@dataclass(frozen=True)
class JpegHeader:
    process: int
    bits: int
    rows: int
    columns: int
    channels: int
    names_colours: bool  # whether the stream itself says if it is RGB or YCbCr
    start: int  # where the frame's marker lies
    end: int  # where the end marker lies
    block_height: int  # of the blocks of all channels that are coded together
    coarseness: int  # the largest step with which a block's mean is stored, in eighths of a level


def read_header(data: bytes) -> JpegHeader:
    """The size and kind of a JPEG or JPEG-LS stream that is whole and within the limits."""
    if not data.startswith(START):
        raise damaged("a JPEG frame has no start marker")
    position, frame, names_colours = 2, None, False
    start, channels, coarseness = 0, b"", 0
    while (position := data.find(b"\xff", position)) >= 0 and position + 10 <= len(data):
        marker, length = struct.unpack_from(">BH", data, position + 1)
        if marker == 0xFF:
            position += 1
            continue
        if marker in FRAME_MARKERS:
            frame = (marker, *struct.unpack_from(">BHHB", data, position + 4))
            start, channels = position, data[position + 10 : position + 2 + length]
            names_colours |= channels[::3].upper() == b"RGB" or len(set(channels[1::3])) > 1
        elif marker == QUANTISERS:
            tables = data[position + 4 : position + 2 + length]
            while tables:
                size = 2 if tables[0] > 15 else 1
                coarseness, tables = max(coarseness, int.from_bytes(tables[1 : 1 + size])), tables[1 + 64 * size :]
        elif marker == START_OF_SCAN:
            if frame is None or len(channels) < 3:
                raise damaged("a JPEG frame does not give its size")
            if (end := data.rfind(END, position)) < 0:
                break
            process, bits, rows, columns, count = frame
            check_frame_size(rows, columns)
            height = 8 * max(1, *(sampling & 15 for sampling in channels[1::3])) if count > 1 else 8
            return JpegHeader(process, bits, rows, columns, count, names_colours, start, end, height, coarseness)
        names_colours |= marker in {JFIF, ADOBE} and length >= 14  # the decoder ignores a shorter one
        position += 2 + length
    raise cut_short("a JPEG frame has no end")


def decode(data: bytes, header: JpegHeader, colours: str | None = None) -> np.ndarray:
    """Pixels of a stream. `colours` says what lossy channels hold, RGB or YCbCr, for a stream that does not."""
    if header.process == JPEG_LS:
        return imagecodecs.jpegls_decode(data)
    if header.bits != 8 or header.process == LOSSLESS:
        return _decode_whole(data, header, colours)
    if (pixels := _decode_strictly(data, header)) is None:
        pixels = _decode_whole(data, header, colours)
    elif colours == "RGB" and not header.names_colours:
        pixels = _decode(data, header, colours)
    if _is_garbled(data, header, pixels):
        raise damaged("a JPEG frame is garbled")
    return pixels


def _is_garbled(data: bytes, header: JpegHeader, pixels: np.ndarray) -> bool:
    """Damage after which the decoder found its way back into the stream without a warning."""
    steps = staggered_steps(pixels, header.block_height)
    if any(runs_through_tissue(*step) for step in steps):
        return True
    is_suspect = bool(steps) or may_have_seam(pixels, header.block_height)  # each proof costs another decoding
    return is_suspect and (_is_out_of_range(data, header) or _has_spare_blocks(data, header, pixels))


def _is_out_of_range(data: bytes, header: JpegHeader) -> bool:
    """Blocks darker than black or brighter than white. The decoder clips them, unless it is told to expect 12 bits."""
    widened = bytearray(data)
    widened[header.start + 1] = EXTENDED if header.process == BASELINE else header.process
    widened[header.start + 4] = 12
    try:
        levels = imagecodecs.jpeg8_decode(widened, outcolorspace="GRAY")
    except imagecodecs.Jpeg8Error:
        return False
    blocks = levels[: len(levels) // 8 * 8].reshape(-1, 8, levels.shape[1]).sum(axis=1, dtype=np.int32)
    means = blocks[:, : blocks.shape[1] // 8 * 8].reshape(-1, 8).sum(axis=1) / 64 - (2048 - 128)
    slack = 3 + header.coarseness / 4
    return int(np.count_nonzero((means < -slack) | (means > 255 + WHITE_OVERSHOOT + slack))) > MOST_STRAY_BLOCKS


def _has_spare_blocks(data: bytes, header: JpegHeader, pixels: np.ndarray) -> bool:
    """Whether blocks of background go on after the picture is full. The decoder reads ahead, and so overlooks a few.

    Unlike an encoder's filler they repeat the bytes before them, up to the ones that pad the last byte.
    """
    if header.process == PROGRESSIVE or (pixels[-4:, -4:] != pixels[-1, -1]).any():
        return False
    tail = data[header.end - 24 : header.end]
    repeats = [tail[-1 - period] for period in range(1, 17) if tail[-5:-1] == tail[-5 - period : -1 - period]]
    if tail[-1] in {0, 0xFF} or not any(tail[-1] == byte | (1 << bits) - 1 for byte in repeats for bits in range(8)):
        return False
    spoilt = bytes([tail[-1] | tail[-1] + 1]).replace(b"\xff", b"\xff\0")  # the last code is no longer a block's end
    try:
        simplejpeg.decode_jpeg(data[: header.end - 1] + spoilt + END, "GRAY", min_height=1, min_width=1, min_factor=8)
    except ValueError as error:
        return "extraneous bytes before marker 0xd9" in str(error)
    return True


def _decode_whole(data: bytes, header: JpegHeader, colours: str | None) -> np.ndarray:
    pixels = _decode(data, header, colours)
    # Where the data runs out the rest comes back mid-grey. Filler before the end marker changes only such a picture.
    if header.process == PROGRESSIVE or (pixels[-1, -1] == 1 << (header.bits - 1)).all():
        filled = data[: header.end] + b"\x5a\xa7" * 64 + END
        if not np.array_equal(pixels, _decode(filled, header, colours)):
            raise cut_short("part of a JPEG frame is missing")
    return pixels


def _decode_strictly(data: bytes, header: JpegHeader) -> np.ndarray | None:
    """simplejpeg passes on the warnings of libjpeg that imagecodecs drops. None for an oddity that harms no pixel."""
    try:
        pixels = simplejpeg.decode_jpeg(data, "GRAY" if header.channels == 1 else "RGB")
    except ValueError as error:
        if "premature end" in str(error).lower():
            raise cut_short("part of a JPEG frame is missing") from error
        if "Corrupt JPEG data" in str(error) and not _is_padding(str(error), data, header):
            raise damaged("a JPEG frame is garbled") from error
        return None
    return pixels[..., 0] if header.channels == 1 else pixels


def _is_padding(warning: str, data: bytes, header: JpegHeader) -> bool:
    """Whether the bytes left over are an encoder's filler, and not the rest of a picture that ended early."""
    if not (found := re.search(r"(\d+) extraneous bytes before marker 0x(\w\w)", warning)):
        return False
    count, marker = int(found[1]), int(found[2], 16)
    is_even_filler = marker == END[1] and len(set(data[header.end - count : header.end])) == 1
    follows_pixels = marker in (*RESTARTS, END[1]) or (header.process == PROGRESSIVE and marker in NEXT_SCAN)
    return not follows_pixels or count <= MOST_STRAY_BYTES or is_even_filler


def _decode(data: bytes, header: JpegHeader, colours: str | None) -> np.ndarray:
    if header.channels != 3:
        return imagecodecs.jpeg8_decode(data)
    if header.process == LOSSLESS:
        return imagecodecs.jpeg8_decode(data, colorspace="RGB", outcolorspace="RGB")  # the channels as stored
    return imagecodecs.jpeg8_decode(data, colorspace=None if header.names_colours else colours, outcolorspace="RGB")
