"""Finding tags in a well-formed little-endian header, several times as fast as pydicom, and converting none.

Whatever is irregular is left to pydicom, which knows the ways in which scanners break the standard.
"""

import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

from hepascope.formats.dicom.elements import WANTED

UNDEFINED_LENGTH = 0xFFFFFFFF
PIXEL_DATA = 0x7FE00010
ITEM, ITEM_END, SEQUENCE_END = 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD
META_GROUP, IN_AN_ITEM, ALL_TAGS = range(0x20000, 0x30000), range(ITEM), range(2**32)
SHORT_VRS = frozenset(b"AE AS AT CS DA DS DT FD FL IS LO LT PN SH SL SS ST TM UI UL US".split())
LONG_VRS = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())

_unpack_start, _unpack_length = struct.Struct("<HH2sH").unpack_from, struct.Struct("<L").unpack_from

type Raw = tuple[str | None, bytes, bool, bool]  # an element's VR and value; is it implicit, and little-endian?
type Elements = dict[int, Raw | Converted]


@dataclass(frozen=True)
class Converted:
    """An element as pydicom has read it: a value, or the items of a sequence."""

    value: Any
    items: list[Elements] | None = None


class Skimmed(NamedTuple):
    """The wanted elements, and where they end. If that is at the pixels, the length and VR of those."""

    elements: Elements
    end: int
    pixel_length: int | None = None
    pixel_vr: str | None = None


def skim(data: bytes, position: int, within: range = ALL_TAGS, *, implicit: bool) -> Skimmed | None:
    """Skim as far as the pixels, or a tag that is not `within` a range. None if neither is reached in good order."""
    if implicit and data[position + 4 : position + 6].isupper():
        return None
    found: Elements = {}
    lowest, beyond = within.start, within.stop
    previous = opened = depth = 0  # in a sequence, the depth is odd between its items and even within one
    while position + 12 <= len(data):
        group, number, vr, length = _unpack_start(data, position)
        if not lowest <= (tag := group << 16 | number) < beyond:
            return None if depth else Skimmed(found, position)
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
                if not depth and previous in WANTED:
                    found[previous] = ("SQ", data[opened : position - 8], implicit, True)
            elif tag != ITEM if depth % 2 else group == 0xFFFE:
                return None
        elif tag == PIXEL_DATA:
            return Skimmed(found, position, length, None if implicit else vr.decode())
        elif previous < tag < PIXEL_DATA:
            previous, opened = tag, position
            if tag in WANTED and length != UNDEFINED_LENGTH:
                found[tag] = (None if implicit else vr.decode(), data[position : position + length], implicit, True)
        else:
            return None

        if length == UNDEFINED_LENGTH:
            depth += 1
        else:
            position += length
    return None


def skim_items(sequence: bytes, *, implicit: bool) -> list[Elements] | None:
    """The wanted elements of each item in a sequence's value. None leaves it to pydicom."""
    data = sequence + struct.pack("<HH8x", *divmod(SEQUENCE_END, 2**16))
    items, position = [], 0
    while position < len(sequence):
        group, number, length = struct.unpack_from("<HHL", data, position)
        found = skim(data, position + 8, IN_AN_ITEM, implicit=implicit)
        if group << 16 | number != ITEM or found is None or found.pixel_length is not None:
            return None
        if length == UNDEFINED_LENGTH and data.startswith(b"\xfe\xff\x0d\xe0\0\0\0\0", found.end):
            position = found.end + 8
        elif (position := position + 8 + length) != found.end:
            return None
        items.append(found.elements)
    return items
