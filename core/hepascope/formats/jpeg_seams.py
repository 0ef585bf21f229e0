"""The seam that damage leaves in a JPEG picture which still decodes.

A block stores its brightness and colour as a difference from the block before, so one wrong block moves or tints all
that follow. The upper edge of that change is exactly one picture wide: it runs from the wrong block to the right-hand
side, then on from the left-hand side one row of blocks lower. `height` is that of a row of blocks, in pixels.
"""

import numpy as np

SAMPLES_ACROSS = 80
STARTS = 4  # places in each row at which a glance lets a seam start
SUSPECT_STEP = 4  # standard errors
LEAST_STEP = 4  # grey levels
LARGE = np.int16(30)  # a wall or a letter counts for no more
TISSUE_SHARE = 0.08
_PART = np.ones(SAMPLES_ACROSS // STARTS, np.float32)


def may_have_seam(pixels: np.ndarray, height: int) -> bool:
    """A glance at a few samples of tissue, for a step or a misfit along block edges. Some sound pictures fail it."""
    flat = pixels.reshape(len(pixels), -1)
    if len(flat) < 3 * height or flat.shape[1] < SAMPLES_ACROSS:
        return False
    rows = _round_edges(flat, height).swapaxes(0, 1)[..., :: flat.shape[1] // SAMPLES_ACROSS][..., :SAMPLES_ACROSS]
    rows = np.ascontiguousarray(rows).reshape(4, -1).astype(np.int16)
    changes = rows[1:] - rows[:-1]
    changes[:, 3:] *= abs(rows[1, 3:] - rows[1, :-3]) > 1  # tissue alone counts
    changes[:, :3] = 0
    step = (2 * changes[1] - changes[0] - changes[2]).clip(-LARGE, LARGE)
    sizes = abs(changes).clip(-LARGE, LARGE)
    misfit = 4 * sizes[1] - 3 * (sizes[0] + sizes[2])
    parts = np.array([step, step * step, misfit], np.float32).reshape(3, -1, len(_PART))
    steps, spreads, misfits = _along_seams(parts @ _PART, STARTS)
    is_stepped = steps**2 > SUSPECT_STEP**2 * (spreads + 20 * SAMPLES_ACROSS)
    return bool(is_stepped.any() or misfits.max() > 4 * SAMPLES_ACROSS)


def staggered_steps(pixels: np.ndarray, height: int) -> list[tuple[np.ndarray, int]]:
    """Where both margins step alike, the left a row of blocks later: one channel round the two edges, and the step.

    A banner or a second pane starts on one row.
    """
    if len(pixels) < 3 * height:
        return []
    rows = _round_edges(np.atleast_3d(pixels), height)
    left, right = (rows[:, ::3, side].astype(np.int16) for side in (0, -1))
    steps, found = right[:-1, 1] - right[:-1, 0], []
    for edge, channel in zip(*np.nonzero(abs(steps) >= LEAST_STEP), strict=True):
        step, (old, new) = int(steps[edge, channel]), right[edge]
        margins = np.concatenate([left[edge] - old, left[edge + 1] - [old, new], right[edge + 1] - new])
        if abs(margins).max() <= 2 + abs(step) // 8:
            found.append((rows[edge : edge + 2, ..., channel], step))
    return found


def runs_through_tissue(rows: np.ndarray, step: int) -> bool:
    """Whether a staggered step is the same all across, with the grain going on beneath it, as under no panel."""
    above, below = (rows[:, row].astype(np.int16).ravel() for row in (0, 3))
    across, shares = rows.shape[2], (below - above) / step
    start = int(_along_seams(shares.clip(-1, 2), across).argmax()) + 1
    seam = np.s_[start : start + across]
    grain = np.minimum(abs(above - np.roll(above, 2)), abs(below - np.roll(below, 2)))
    tissue, plain = shares[seam][grain[seam] > 0], shares[seam][grain[seam] == 0]
    if len(tissue) < TISSUE_SHARE * across or np.count_nonzero(abs(plain - 1) > 0.5) > 0.3 * len(plain):
        return False
    return bool(0.5 < np.median(tissue) < 1.5)


def _round_edges(values: np.ndarray, height: int) -> np.ndarray:
    """The two rows above and the two below each edge between rows of blocks, as (edges, 4, ...)."""
    edges = len(values) // height - 1
    return values[height - 2 :][: edges * height].reshape(edges, height, *values.shape[1:])[:, :4]


def _along_seams(values: np.ndarray, across: int) -> np.ndarray:
    """The sum along each seam that there could be."""
    sums = values.cumsum(axis=-1)
    return sums[..., across:] - sums[..., :-across]
