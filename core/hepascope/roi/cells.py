"""Neighbours and connected areas on small grids. SciPy is slower on these, and takes a third of a second to load.

A grid is the last two axes. A stack of grids costs half as much as each by itself, where NumPy's calls take the time.
"""

import math

import numpy as np


def neighbourhood(values: np.ndarray, combine: np.ufunc) -> np.ndarray:
    """Combine each value with its eight neighbours, repeating the edges."""
    *stack, rows, columns = values.shape
    width = columns + 2
    shape, size = (*stack, rows + 2, width), math.prod(stack) * (rows + 2) * width
    flat = np.empty(size + 2 * width + 2, values.dtype)
    flat[size:] = 0
    padded = flat[:size].reshape(shape)
    padded[..., 1:-1, 1:-1] = values
    padded[..., 1:-1, 0], padded[..., 1:-1, -1] = values[..., 0], values[..., -1]
    padded[..., 0, :], padded[..., -1, :] = padded[..., 1, :], padded[..., -2, :]
    for step in (width, 1):
        both = combine(flat[: -2 * step], flat[step:-step])
        flat = combine(both, flat[2 * step :], out=both)
    return flat.reshape(shape)[..., :rows, :columns]


def by_cell(samples: np.ndarray, combine: np.ufunc) -> np.ndarray:
    """Combine each two by two samples, which are whole numbers."""
    rows = combine(samples[..., ::2, :], samples[..., 1::2, :], order="C")
    pairs = rows.view(f"u{2 * rows.itemsize}")  # halving wide numbers is quicker than taking every other narrow one
    first, second = pairs.astype(rows.dtype), (pairs >> 8 * rows.itemsize).astype(rows.dtype)
    return np.asarray(combine(first, second))


def true_share(cells: np.ndarray) -> float:
    return int(np.count_nonzero(cells)) / max(cells.size, 1)


def connected_areas(grids: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The areas of at least so many true cells that touch side by side, in a stack of grids.

    Returns a stack with one area in each grid, which of `grids` each is from, and their sizes. They come grid by grid,
    the largest first.
    """
    count, rows, columns = grids.shape
    width = columns + 1
    size = (rows + 1) * width
    flat = np.zeros(count * size + 1, bool)
    flat[1:].reshape(count, rows + 1, width)[:, :rows, :columns] = grids
    runs = (flat[1:] != flat[:-1]).nonzero()[0].reshape(-1, 2)
    starts, ends = runs.T
    owners = _joined(ends.searchsorted(starts - width, "right"), starts.searchsorted(ends - width))
    sizes = np.bincount(owners, ends - starts)
    [kept] = (sizes >= max(least, 1)).nonzero()
    kept = kept[np.lexsort((-sizes[kept], starts[kept] // size))]

    places = np.full(len(runs), -1)
    places[kept] = np.arange(len(kept)) * size
    moved = runs % size + places[owners, None]
    edges = np.sort(moved[places[owners] >= 0], axis=None)
    lengths = np.concatenate([edges, [len(kept) * size]])
    lengths[1:] -= edges
    lit = np.zeros(len(lengths), bool)
    lit[1::2] = True
    areas = lit.repeat(lengths).reshape(-1, rows + 1, width)
    return areas[:, :rows, :columns], starts[kept] // size, sizes[kept]


def _joined(firsts: np.ndarray, afters: np.ndarray) -> np.ndarray:
    """For each run of cells, the first run of its area, given the range of runs that it touches in the row above."""
    owners = np.where(firsts < afters, firsts, np.arange(len(firsts)))
    forks = afters - firsts > 1
    ranges = zip(firsts[forks].tolist(), afters[forks].tolist(), strict=True)
    pairs = np.array([(first, other) for first, after in ranges for other in range(first + 1, after)], np.intp)
    while True:
        while ((older := owners.take(owners)) != owners).any():
            owners = older.take(older)
        roots = np.sort(owners.take(pairs.reshape(-1, 2)))
        if not len(apart := roots[roots[:, 0] != roots[:, 1]]):
            return owners
        owners[apart[:, 1]] = apart[:, 0]
