"""Finding tags in a well-formed little-endian header, several times as fast as pydicom, and converting none.

Whatever is irregular is left to pydicom, which knows the ways in which scanners break the standard.
"""

import struct
from collections.abc import Container
from typing import NamedTuple

UNDEFINED_LENGTH = 0xFFFFFFFF
PIXEL_DATA = 0x7FE00010
ITEM, ITEM_END, SEQUENCE_END = 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD
SHORT_VRS = frozenset(b"AE AS AT CS DA DS DT FD FL IS LO LT PN SH SL SS ST TM UI UL US".split())
LONG_VRS = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())

_unpack_start, _unpack_length = struct.Struct("<HH2sH").unpack_from, struct.Struct("<L").unpack_from

type Raw = tuple[str | None, bytes, bool, bool]  # an element's VR and value; is it implicit, and little-endian?


class Skimmed(NamedTuple):
    """The wanted elements, and where the next thing starts: the data set, or the pixels with their length and VR."""

    elements: dict[int, Raw]
    start: int
    length: int = 0
    vr: str | None = None


def skim(data: bytes, position: int, wanted: Container[int], *, implicit: bool, meta: bool = False) -> Skimmed | None:
    """Skim the `meta` group, or else a data set as far as its pixels. None if it is irregular or has none."""
    if implicit and data[position + 4 : position + 6].isupper():
        return None
    found: dict[int, Raw] = {}
    previous = opened = depth = 0  # in a sequence, the depth is odd between its items and even within one
    while position + 12 <= len(data):
        group, number, vr, length = _unpack_start(data, position)
        if meta and group != 2:
            return None if depth else Skimmed(found, position)
        tag = group << 16 | number
        position += 8
        if implicit or group == 0xFFFE:
            [length] = _unpack_length(data, position - 4)
        elif vr not in SHORT_VRS:
            [length] = _unpack_length(data, position)
            position += 4
            if vr not in LONG_VRS or (vr == b"UN" and length == UNDEFINED_LENGTH):
                return None

        if depth:
            if tag == (SEQUENCE_END if depth % 2 else ITEM_END) and not length:
                depth -= 1
                if not depth and previous in wanted:
                    found[previous] = ("SQ", data[opened : position - 8], implicit, True)
            elif tag != ITEM if depth % 2 else group == 0xFFFE:
                return None
        elif tag == PIXEL_DATA:
            return Skimmed(found, position, length, None if implicit else vr.decode())
        elif previous < tag < PIXEL_DATA:
            previous, opened = tag, position
            if tag in wanted and length != UNDEFINED_LENGTH:
                found[tag] = (None if implicit else vr.decode(), data[position : position + length], implicit, True)
        else:
            return None

        if length == UNDEFINED_LENGTH:
            depth += 1
        else:
            position += length
    return None
