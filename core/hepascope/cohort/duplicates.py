"""Finding the scans that show one image, whatever their names, formats and patient ids."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

from hepascope.cohort.fingerprints import FINGERPRINT, SKETCH_BITS, same_picture
from hepascope.jobs import machine
from hepascope.jobs.progress import Progress
from hepascope.project.linking import Links
from hepascope.project.project import Project
from hepascope.project.scans import NewScan, Source, scan_code

BLOCK = 1024
MOST_THREADS = 4
LEAST_AGREEING = 157  # of a sketch's 256 bits; unrelated ones agree in 128, give or take 8
SURELY_ALIKE = 208  # copies in JPEG of quality 75 reach this, and the unrelated ones of 632 real scans 205
FEWEST_SET = 64  # a picture with little tissue sets few bits, and so agrees with every other such
ENOUGH = 512
MOST_CANDIDATES = 4  # for one scan within one block; a large set of copies still hangs together through them


@dataclass(frozen=True)
class Search:
    """Copies as positions in `files`, which lists the project's scans (`scan_ids`) and then those still to be added."""

    scan_ids: list[int]
    files: list[str]
    copies: list[list[int]]
    blanks: list[list[int]]

    def save(self, project: Project, added: Sequence[int]) -> None:
        ids = [*self.scan_ids, *added]
        copies, blanks = ([[ids[position] for position in one] for one in sets] for sets in (self.copies, self.blanks))
        project.scans.set_copy_sets(copies, blanks)


def search_project(
    project: Project, new: Sequence[NewScan], progress: Progress | None = None, changed: Collection[int] = ()
) -> Search:
    """Compare scans that are about to be added, and those whose picture has `changed`, with all the others."""
    stored, sources, changed = project.scans.fingerprints(), project.scans.sources(), set(changed)
    ids = sorted(stored, key=changed.__contains__)
    position = {scan_id: index for index, scan_id in enumerate(ids) if scan_id not in changed}
    known_sets = [[position[i] for i in some if i in position] for some in project.scans.copy_sets()]
    places = [sources.get(scan_id) or Source("", scan_code(scan_id), "") for scan_id in ids]
    places += [scan.source for scan in new]
    fingerprints = [stored[scan_id] for scan_id in ids] + [scan.fingerprint or b"" for scan in new]
    paths = [f"{place.folder}/{place.file}" for place in places]
    copies, blanks = find_copies(fingerprints, paths, len(position), known_sets, progress)
    return Search(ids, [place.file for place in places], copies, blanks)


def find_copies(
    fingerprints: Sequence[bytes],
    files: Sequence[str],
    searched: int = 0,
    known_sets: Sequence[Sequence[int]] = (),
    progress: Progress | None = None,
) -> tuple[list[list[int]], list[list[int]]]:
    """The sets of copies as positions in `fingerprints`, and apart from them the sets of equal blank pictures.

    Frames with the same entry in `files` are not copies of each other. The first `searched` fingerprints have been
    compared among themselves before, which gave `known_sets`.
    """
    progress = progress or Progress()
    records = np.frombuffer(b"".join(fingerprints), FINGERPRINT)
    links = Links()
    for positions in known_sets:
        for position in positions:
            links.join(positions[0], position)
    firsts: dict[bytes, int] = {}
    for position, pixels in enumerate(records["pixels"].tolist()):
        links.join(firsts.setdefault(pixels, position), position)

    distinct = np.array([position for position in firsts.values() if records["side"][position]], dtype=np.intp)
    _, file_numbers = np.unique(np.array([hash(file) for file in files], dtype=np.int64), return_inverse=True)
    start = int(np.searchsorted(distinct, searched))
    with threadpool_limits(1, "blas"):  # between these short products, its own threads would only spin
        for later, earlier in _candidates(records["sketch"][distinct], file_numbers[distinct], start, progress):
            later, earlier = distinct[later], distinct[earlier]
            same = same_picture(records.take(later), records.take(earlier))
            for pair in zip(later[same].tolist(), earlier[same].tolist(), strict=True):
                links.join(*pair)

    sets: Mapping[bool, list[list[int]]] = defaultdict(list)
    for positions in links.sets():
        if len({files[position] for position in positions}) > 1:
            sets[bool(records["side"][positions[0]])].append(positions)
    return sets[True], sets[False]


def sketches_of(project: Project) -> dict[int, str]:
    """By scan id, 256 bits in hexadecimal that tell a picture again and show nothing of it."""
    stored = project.scans.fingerprints()
    bits = np.frombuffer(b"".join(stored.values()), FINGERPRINT)["sketch"]
    telling = np.bitwise_count(bits).sum(1) >= FEWEST_SET
    return {scan_id: row.tobytes().hex() for scan_id, row, tells in zip(stored, bits, telling, strict=True) if tells}


def scans_like(project: Project, others: Sequence[str], progress: Progress) -> set[int]:
    """The scans that show the same picture as one of these sketches, though anonymised or compressed again."""
    own = sketches_of(project)
    ours, theirs = (
        np.frombuffer(bytes.fromhex("".join(some)), np.uint8).reshape(-1, SKETCH_BITS // 8)
        for some in (own.values(), others)
    )
    ids, found = np.array(list(own)), set[int]()
    for top, left in product(range(0, len(ours), BLOCK), range(0, len(theirs), BLOCK)):
        progress.check()
        rows, _, spare = _alike(ours[top : top + BLOCK], theirs[left : left + BLOCK])
        found.update(ids[top + rows[spare >= SURELY_ALIKE - LEAST_AGREEING]].tolist())
    return found


def _candidates(
    sketches: np.ndarray, files: np.ndarray, start: int, progress: Progress
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of like sketches, each from `start` on against all before it."""
    count = len(sketches)

    def best_pairs(block: tuple[slice, slice]) -> tuple[np.ndarray, np.ndarray]:
        rows, columns, agreeing = _alike(sketches[block[0]], sketches[block[1]])
        later, earlier = block[0].start + rows, block[1].start + columns
        order = np.lexsort((-agreeing, later))
        order = order[((earlier < later) & (files[earlier] != files[later]))[order]]
        ranks = np.arange(len(order)) - np.searchsorted(later[order], later[order])
        best = order[ranks < MOST_CANDIDATES]
        return later[best], earlier[best]

    blocks = [
        (slice(top, end), slice(left, min(left + BLOCK, end)))
        for top in range(start, count, BLOCK)
        for end in [min(top + BLOCK, count)]
        for left in range(0, end, BLOCK)
    ]
    cores = min(machine.core_count(), MOST_THREADS)
    with ThreadPoolExecutor(cores) as threads:
        found = threads.map(best_pairs, blocks, buffersize=2 * cores)
        for later, earlier in progress.track(found, "Looking for duplicates", len(blocks) or None):
            if len(later):
                yield later, earlier


def _alike(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positions of the pairs whose sketches agree in enough bits, and by how many more than enough.

    A product of bits as ±1 counts those that agree. A float32 has room for two such counts, so two rows of `first`
    share one row of the product, which halves the work. An offset makes a count that is enough set its highest bit.
    """
    rows, columns = (np.unpackbits(bits, axis=1).view(np.int8) * np.int8(2) - np.int8(1) for bits in (first, second))
    half = (len(rows) + 1) // 2
    both = rows[:half] * np.float32(0.5)
    both[: len(rows) - half] += rows[half:] * np.float32(ENOUGH)
    counts = (both @ columns.astype(np.float32).T).astype(np.int32).ravel()
    counts += (ENOUGH + SKETCH_BITS // 2 - LEAST_AGREEING) * (1 + 2 * ENOUGH)
    hits = np.flatnonzero((counts & ENOUGH * (1 + 2 * ENOUGH)) != 0)
    spare = np.concatenate(np.divmod(counts[hits], 2 * ENOUGH)[::-1]) - ENOUGH
    row, column = np.divmod(np.concatenate([hits, hits + len(counts)])[spare >= 0], len(columns))
    return row, column, spare[spare >= 0]
