"""Where words are written on the tissue, according to the network that `learning.text_training` makes."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from hepascope.imaging.networks import session
from hepascope.roi.screen import PATCH_SIDE

CELL, STRIDE = 4, 8  # pixels
SURE, LIKELY = 0.9, 0.2  # a word needs SURE_CELLS sure cells, and takes in the likely ones of its line
SURE_CELLS = 5
WORD_GAP = 5  # cells
ALL_OVER = 0.4  # of the picture
MOST_DISTINCT = 0.9  # of the rows and of the columns, in an enlarged picture


def written_words(grey: np.ndarray) -> np.ndarray:
    """The pixels that words cover, as whole blocks, however faint the ink."""
    # Enlarging by repeating pixels draws edges like those of letters, so such a picture is read at its first size.
    rows, columns = (np.append(True, np.diff(grey, axis=axis).any(axis=1 - axis)) for axis in (0, 1))
    if max(rows.mean(), columns.mean()) > MOST_DISTINCT:
        return _words(grey)
    return _words(grey[rows][:, columns])[rows.cumsum() - 1][:, columns.cumsum() - 1]


def _words(grey: np.ndarray) -> np.ndarray:
    """Words all over more than a small patch mean a grain as crisp as letters. A blur takes it, and small words too."""
    found = _seen(grey)
    if found.mean() > ALL_OVER and min(grey.shape) > PATCH_SIDE:
        return _seen(ndimage.gaussian_filter(grey, 1))
    return found


def _seen(grey: np.ndarray) -> np.ndarray:
    if min(grey.shape) < STRIDE:
        return np.zeros(grey.shape, bool)
    # The odd pixels at the edges are left out, and take their neighbours' verdict: padding would look like letters.
    odd = [(side % STRIDE // 2, (side % STRIDE + 1) // 2) for side in grey.shape]
    inner = tuple(slice(first, side - last) for side, (first, last) in zip(grey.shape, odd, strict=True))
    picture = grey[inner].astype(np.float32)
    [logits] = session("text").run(None, {"picture": picture[None, None]})
    chances = expit(logits[0, 0])
    if chances.max() < SURE:
        return np.zeros(grey.shape, bool)
    likely = chances > LIKELY
    lines, count = ndimage.label(ndimage.maximum_filter(likely, (1, WORD_GAP)))
    is_word = np.bincount(lines[chances > SURE], minlength=count + 1) >= SURE_CELLS
    cells = is_word[lines].repeat(CELL, axis=0).repeat(CELL, axis=1)
    return np.pad(cells, odd, "edge")
