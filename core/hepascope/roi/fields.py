"""Finding the scanned field and patches of colour on a stack of screens of one size."""

from typing import NamedTuple

import numpy as np

from hepascope.roi.cells import by_cell, connected_areas, neighbourhood

DARK_BACKGROUND = 20
MAP_SHARE = 0.004  # of the picture: a solid patch of colour this large is a map, not a mark


class Field(NamedTuple):
    """See the `Screen` properties `background`, `parts` and `field`."""

    background: int
    parts: list[np.ndarray]
    cells: np.ndarray


class Paint(NamedTuple):
    """The solidly coloured cells, and each large patch of them that is no banner, with the cells round it."""

    cells: np.ndarray
    patches: list[tuple[np.ndarray, np.ndarray]]


def find_fields(samples: np.ndarray) -> list[Field]:
    """`samples` is uint8 (screens, rows, columns), with two by two of them for each cell."""
    backgrounds = _backgrounds(samples)
    lit = by_cell(_stands_out(samples, backgrounds).view(np.uint8), np.add)
    most = neighbourhood(by_cell(samples, np.maximum), np.maximum)
    least = neighbourhood(by_cell(samples, np.minimum), np.minimum)
    textured = (neighbourhood(lit, np.add) >= 28) & (most - least > 2)
    areas, screens, sizes = connected_areas(textured, 0.01 * textured[0].size)
    parts = neighbourhood(areas, np.logical_or)
    filled = _filled_rows(parts)

    fields = [Field(level, [], np.zeros(textured.shape[1:], bool)) for level in backgrounds]
    largest: dict[int, float] = {}
    for index, (screen, size) in enumerate(zip(screens.tolist(), sizes.tolist(), strict=True)):
        if not _is_banner(areas[index]) and size >= 0.2 * largest.setdefault(screen, size):
            _, own_parts, cells = fields[screen]
            own_parts.append(parts[index])
            cells |= filled[index]
    return fields


def find_paint(coloured: np.ndarray) -> list[Paint]:
    """`coloured` is boolean (screens, rows, columns), by cell."""
    solid = neighbourhood(coloured.view(np.uint8), np.add) >= 8
    painted = neighbourhood(solid, np.logical_or)
    areas, screens, _ = connected_areas(painted, MAP_SHARE * painted[0].size)
    rims = neighbourhood(neighbourhood(areas, np.logical_or), np.logical_or) & ~areas
    paints = [Paint(cells, []) for cells in painted]
    for screen, area, rim in zip(screens.tolist(), areas, rims, strict=True):
        if not _is_banner(area):
            paints[screen].patches.append((area, rim))
    return paints


def _is_banner(cells: np.ndarray) -> bool:
    """A low, wide strip along the top or bottom of the screen."""
    rows, columns = cells.shape
    fifth = rows // 5
    if np.count_nonzero(cells[fifth : rows - fifth]):
        return False
    return int(np.count_nonzero(cells.any(axis=0))) / columns > 0.4


def _backgrounds(samples: np.ndarray) -> list[int]:
    edges = np.concatenate([samples[:, 0], samples[:, -1], samples[:, :, 0], samples[:, :, -1]], axis=1)
    apart = edges + 256 * np.arange(len(edges))[:, None]
    counts = np.bincount(apart.ravel(), minlength=256 * len(edges)).reshape(-1, 256)
    common = counts.max(axis=1) > 0.2 * edges.shape[1]
    return [int(level) for level in counts.argmax(axis=1) * common]


def _stands_out(samples: np.ndarray, backgrounds: list[int]) -> np.ndarray:
    lit = np.empty(samples.shape, bool)
    for screen, own, level in zip(samples, lit, backgrounds, strict=True):
        if level > DARK_BACKGROUND:
            np.logical_or(screen > level + 1, screen < level - 1, out=own)
        else:
            np.greater(screen, level + 3, out=own)
    return lit


def _filled_rows(parts: np.ndarray) -> np.ndarray:
    """Each row's cells from its first true one to its last."""
    width = parts.shape[-1]
    rows = parts.reshape(-1, width)
    first, last_gap = rows.argmax(axis=1), rows[:, ::-1].argmax(axis=1)
    length = (width - first - last_gap) * rows[np.arange(len(rows)), first]
    lengths = np.stack([first, length, width - first - length], axis=1)
    pattern = np.zeros(lengths.shape, bool)
    pattern[:, 1] = True
    return pattern.repeat(lengths.ravel()).reshape(parts.shape)
