"""A picture's fingerprint: the pattern of its speckle, which survives recompression and which no other scan shares.

Anatomy, the fan's outline, text and grey bars are alike from patient to patient, so they are left out. The picture is
reduced to a grid of cells, and each crossing of the grid inside tissue notes which of its two diagonals is brighter.
Brightness, gradients, and horizontal and vertical lines cancel in that difference.
"""

import hashlib
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from hepascope.imaging.bmode import eight_bit
from hepascope.roi.cells import by_cell

SIDE = 64  # crossings along the side of the finest grid
SKETCH_BITS = 256
SKETCH_TERMS = 31
BLACK = 3  # grey levels above the darkest that still count as background
FAINT = 2  # half a grey level in each of a cell's four boxes: a smaller difference may be rounding

FEWEST_CROSSINGS = 80
LEAST_OVERLAP = 0.4
COPY_AGREEMENT = 0.95
FRAME_AGREEMENT = 0.8
TILE_AGREEMENT = 0.68

FINGERPRINT = np.dtype(
    [
        ("pixels", "V16"),  # a hash of the size and the reduced picture
        ("side", "u1"),  # of the grid used; 0 for a blank picture
        ("clear", "<u8", SIDE * SIDE // 64),  # one bit a crossing: it lies in tissue, and its difference is clear
        ("sign", "<u8", SIDE * SIDE // 64),
        ("sketch", "u1", SKETCH_BITS // 8),  # bits that are mostly equal for like patterns, for finding candidates
    ]
)


class Reduced(NamedTuple):
    """All that a fingerprint needs of a frame."""

    digest: bytes
    side: int
    fine: np.ndarray


def fingerprint(frame: np.ndarray) -> bytes:
    """One `FINGERPRINT` record for a B-mode, RF or IQ frame. Nothing legible can be made from it."""
    return fingerprints([reduced(frame)])[0]


def reduced(frame: np.ndarray) -> Reduced:
    shortest = min(frame.shape[:2])
    side = SIDE if shortest >= 130 else SIDE // 2 if shortest >= 66 else SIDE // 4
    fine = _levels(frame, 2 * (side + 1))
    return Reduced(hashlib.sha256(repr(frame.shape[:2]).encode() + fine.tobytes()).digest()[:16], side, fine)


def fingerprints(pictures: Sequence[Reduced]) -> list[bytes]:
    """The records of several frames, which is quicker than one by one."""
    records = np.zeros(len(pictures), FINGERPRINT)
    records["pixels"] = [picture.digest for picture in pictures]
    for side in {picture.side for picture in pictures}:
        indices = [index for index, picture in enumerate(pictures) if picture.side == side]
        fine = np.stack([pictures[index].fine for index in indices])
        darkest = fine.min(axis=(1, 2))
        patterns = _patterns(fine, darkest)
        places, signs = _sketch_terms(side)
        sums = (patterns.take(places, axis=1) * signs).sum(axis=1, dtype=np.int8)
        records["side"][indices] = side * (darkest < fine.max(axis=(1, 2)))
        records["clear"][indices] = np.packbits(patterns != 0, axis=1).view("<u8")
        records["sign"][indices] = np.packbits(patterns > 0, axis=1).view("<u8")
        records["sketch"][indices] = np.packbits(sums > 0, axis=1)
    return [record.tobytes() for record in records]


def _patterns(fine: np.ndarray, darkest: np.ndarray) -> np.ndarray:
    """For each picture of a stack, the sign at each crossing: 0 outside tissue, and for the weakest third within it."""
    cells = by_cell(fine, np.add)
    steps = cells[:, :-1] - cells[:, 1:]
    differences = (steps[..., :-1] - steps[..., 1:]).reshape(len(fine), -1)
    strengths = np.abs(differences) * _tissue(fine, darkest).reshape(len(fine), -1)
    patterns = np.zeros((len(fine), SIDE * SIDE), np.int8)
    signs = patterns[:, : differences.shape[1]]
    signs[:] = (differences > 0).view(np.int8) - (differences < 0).view(np.int8)
    ordered = np.sort(strengths.astype(np.int32))
    present = (strengths > 0).sum(axis=1, dtype=np.int16)
    third = ordered[np.arange(len(fine)), -np.maximum(present - present // 3, 1)]
    signs *= strengths > np.maximum(third, FAINT).astype(np.int16)[:, None]
    return patterns


def _levels(frame: np.ndarray, size: int) -> np.ndarray:
    """Grey levels as int16 (size, size). RF becomes its amplitude, at three levels to a decibel."""
    if frame.dtype.kind == "u":
        return (_means(eight_bit(frame), size) + 0.5).astype(np.int16)
    amplitude = _means(np.abs(frame).astype(np.float32, copy=False), size)
    peak = amplitude.max()
    if not 0 < peak < np.inf:
        return np.zeros((size, size), np.int16)
    return (60 * np.log10(np.maximum(amplitude / peak, 1e-5)) + 300).astype(np.int16)


def _means(values: np.ndarray, size: int) -> np.ndarray:
    """The means of size × size boxes; of a colour picture, those of its green."""
    plane = np.ascontiguousarray(values if values.ndim == 2 else values[..., 1])
    if min(plane.shape) < size:
        return np.asarray(Image.fromarray(plane.astype(np.float32)).resize((size, size), Image.Resampling.BILINEAR))
    down, across = (_bands(length, size) for length in plane.shape)
    fits = plane.dtype == np.uint8 and 255 * len(down.layers) * len(across.layers) < 2**16
    rows = _row_sums(plane, down, np.uint16 if fits else np.float32)
    corners, areas = _boxes(*plane.shape, size)
    if fits:  # whole numbers add up in any order, and summing from every column on costs less than transposing
        sums = _running_sums(rows.ravel(), across.sizes.min()).take(corners)
        sums[:, across.wide] += rows[:, across.layers[-1, across.wide]]
    else:
        sums = _row_sums(rows.T.copy(), across, np.float32).T
    means = sums.astype(np.float32, order="C")
    means /= areas
    return means


class _Bands(NamedTuple):
    """Rows or columns in bands whose sizes differ by one at most."""

    layers: np.ndarray  # each band's first line, its second and so on
    sizes: np.ndarray
    short: np.ndarray  # the bands that are smaller than the largest, and so lack a line in the last layer
    wide: np.ndarray  # those that are larger than the smallest


@lru_cache(maxsize=64)
def _bands(length: int, count: int) -> _Bands:
    edges = (np.arange(count + 1) * length + count // 2) // count
    sizes = np.diff(edges)
    layers = edges[:-1] + np.minimum(np.arange(sizes.max())[:, None], sizes - 1)
    return _Bands(layers, sizes, np.flatnonzero(sizes < sizes.max()), np.flatnonzero(sizes > sizes.min()))


@lru_cache(maxsize=16)
def _boxes(rows: int, columns: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each box starts among the sums of the bands of rows, and its area."""
    down, across = _bands(rows, size), _bands(columns, size)
    corners = across.layers[0] + columns * np.arange(size)[:, None]
    return corners, np.outer(down.sizes, across.sizes).astype(np.float32)


def _row_sums(values: np.ndarray, bands: _Bands, dtype: type[np.number]) -> np.ndarray:
    """Whole rows at a time is twice as fast as Pillow's boxes."""
    last = values.take(bands.layers[-1], axis=0)
    last[bands.short] = 0
    sums = last.astype(dtype, copy=False)
    for layer in bands.layers[:-1]:
        sums += values.take(layer, axis=0)
    return sums


def _running_sums(values: np.ndarray, width: int) -> np.ndarray:
    if width == 1:
        return values
    halves = _running_sums(values, width // 2)
    sums: np.ndarray = halves[: -(width // 2)] + halves[width // 2 :]
    return sums[:-1] + values[width - 1 :] if width % 2 else sums


def _tissue(fine: np.ndarray, darkest: np.ndarray) -> np.ndarray:
    """The crossings around which nearly everything is neither background nor flat, as text and panels partly are."""
    flat, width = fine.ravel(), fine.shape[-1]
    dead = np.zeros(fine.shape, bool)
    dead.ravel()[:-width] = (flat[:-width] == flat[width:]) & (flat[:-width] == flat[1 : 1 - width])
    dead[:, -1] = dead[:, :, -1] = False
    dead |= fine <= (np.minimum(darkest, 20) + BLACK)[:, None, None]
    cells = np.zeros((len(fine), width // 2 + 2, width // 2 + 2), np.uint8)
    cells[:, 1:-1, 1:-1] = by_cell(dead.view(np.uint8), np.add)
    rows = cells[:, :-3] + cells[:, 1:-2] + cells[:, 2:-1] + cells[:, 3:]
    pairs = rows[..., :-1] + rows[..., 1:]
    return pairs[..., :-2] + pairs[..., 2:] <= 8


@cache
def _sketch_terms(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Which crossings each bit adds up, and with which signs. A hash, unlike a random generator, never changes."""
    stream = hashlib.shake_128(b"sketch").digest(2 * SKETCH_TERMS * SKETCH_BITS)
    numbers = np.frombuffer(stream, "<u2").reshape(SKETCH_TERMS, SKETCH_BITS)
    return (numbers % (side * side)).astype(np.intp), np.where(numbers >> 15, 1, -1).astype(np.int8)


def same_picture(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of records, whether they show the same speckle.

    Unrelated scans agree on about half of the crossings that are clear in both, and recompressed copies on nearly
    all. Neighbouring frames agree on fewer, but evenly, which tells them from screens that share only a part.
    """
    both = first["clear"] & second["clear"]
    agreeing = both & ~(first["sign"] ^ second["sign"])
    count = _bits(both)
    agreement = _bits(agreeing) / np.maximum(count, 1)
    same: np.ndarray = (first["side"] == second["side"]) & (count >= FEWEST_CROSSINGS) & (agreement >= FRAME_AGREEMENT)
    first_clear, second_clear = _bits(first["clear"][same]), _bits(second["clear"][same])
    same[np.flatnonzero(same)] = count[same] >= LEAST_OVERLAP * np.maximum(first_clear, second_clear)
    unsure = np.flatnonzero(same & (agreement < COPY_AGREEMENT))
    tiles = _bits_by_tile(both[unsure])
    even = ((tiles < 40) | (_bits_by_tile(agreeing[unsure]) >= TILE_AGREEMENT * tiles)).all(axis=(1, 2))
    same[unsure] = even & (first["side"][unsure] == SIDE) & (count[unsure] >= 4 * FEWEST_CROSSINGS)
    return same


def _bits(words: np.ndarray) -> np.ndarray:
    return np.bitwise_count(words).sum(axis=-1, dtype=np.int32)


def _bits_by_tile(words: np.ndarray) -> np.ndarray:
    """Counts in overlapping tiles of 16 × 16 crossings of the finest grid, on which one word is one row."""
    small = np.bitwise_count(words.view("u1")).reshape(-1, 8, 8, 8).sum(axis=2, dtype=np.int16)
    tall = small[:, 1:] + small[:, :-1]
    return tall[:, :, 1:] + tall[:, :, :-1]
