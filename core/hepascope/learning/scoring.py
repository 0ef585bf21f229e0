"""From the outputs for an item's windows to its prediction and its loss."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from hepascope.learning.devices import Device
from hepascope.learning.feeding import Feed
from hepascope.learning.network import Network
from hepascope.learning.recipes import Reading
from hepascope.learning.tasks import Scores
from hepascope.learning.windows import Grid, Places

VALUES_PER_BATCH = {"cpu": 2**21, "mps": 2**25, "cuda": 2**27}
PICTURES_PER_BATCH_AT_LEAST, LINES_PER_BATCH_AT_LEAST = 16, 256


@torch.no_grad()
def window_outputs(
    network: Network, feed: Feed, grid: Grid, device: Device, dtype: torch.dtype, check: Callable[[], None]
) -> Tensor:
    """Raw outputs for every window of the grid, on the device."""
    architecture = network.architecture
    starts, widths = grid.places.starts, grid.places.widths
    values = architecture.activations() + math.prod(architecture.input_shape)
    least = LINES_PER_BATCH_AT_LEAST if architecture.reads_lines else PICTURES_PER_BATCH_AT_LEAST
    size = max(2 ** int(math.log2(VALUES_PER_BATCH[device.kind] / values)), least)
    network.eval()

    def score(first: int) -> Tensor:
        check()
        with device.turn():
            (windows,) = feed.batches(Places(starts[first : first + size], widths[first : first + size]), size)
            return network(windows, None, device.trunk, dtype)

    # A batch of pictures spreads its own chunks over the cores. A batch of lines has too few to fill them.
    firsts = range(0, len(starts), size)
    return torch.cat(device.spread(score, firsts) if architecture.reads_lines else [score(first) for first in firsts])


def item_losses(network: Network, outputs: Tensor, grid: Grid, targets: np.ndarray, reading: Reading) -> np.ndarray:
    """Each item's loss, taken as training takes it: of its pooled outputs, or as the mean over its windows."""
    counts = grid.counts
    pooled = reading.pool == "outputs"
    rows = _means(_array(outputs), counts) if pooled else _array(outputs)
    truth = targets if pooled else np.repeat(targets, counts)
    with torch.no_grad():
        losses = _array(network.head.losses(_tensor(rows, outputs), _tensor(truth, outputs))) * network.head.loss_unit
    return losses if pooled else _means(losses[:, None], counts)[:, 0]


@torch.no_grad()
def item_scores(network: Network, outputs: Tensor, grid: Grid, reading: Reading) -> Scores:
    raw, by_window = _array(outputs), _array(network.head(outputs))

    def pool(sizes: np.ndarray) -> np.ndarray:
        if reading.pool == "predictions":
            return _means(by_window, sizes)
        return _array(network.head(_tensor(_means(raw, sizes), outputs)))

    predictions = pool(grid.counts)
    if not network.architecture.reads_lines:
        return Scores(predictions)
    lines, depths = grid.shapes.T
    by_line = pool(np.repeat(depths, lines))
    votes = None
    if network.head.kind != "number":
        chosen = np.eye(by_line.shape[1])[by_line.argmax(1)] if network.head.kind == "classes" else by_line > 0.5
        votes = _means(chosen.astype(float), lines)
    return Scores(predictions, np.split(by_line.astype(np.float32), np.cumsum(lines)[:-1]), votes)


def _means(rows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The mean of each run of rows."""
    return np.add.reduceat(rows, np.cumsum(sizes) - sizes) / sizes[:, None]


def _array(values: Tensor) -> np.ndarray:
    return values.cpu().numpy().astype(float)


def _tensor(values: np.ndarray, like: Tensor) -> Tensor:
    return torch.tensor(values, dtype=like.dtype, device=like.device)
