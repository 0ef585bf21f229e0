"""Trains the liver finder that ships with Hepascope.

    python -m hepascope.learning.liver_training AUL_FOLDER resources/hepascope_resources/models/liver.onnx

It stands apart from the loop that trains a study's models, which predict one label for a picture, not a mask.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hepascope.learning.liver_augmentation import SIDE, Source, draw_example, load_source
from hepascope.learning.liver_data import split_images
from hepascope.learning.liver_network import LiverNetwork
from hepascope.learning.shipping import command_line, export_onnx, trained

STEPS = 18_000
BATCH = 16
PEAK_RATE = 4e-3


def train(sources: list[Source], steps: int, seed: int = 0) -> LiverNetwork:
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    network = LiverNetwork().to(memory_format=torch.channels_last)

    def next_loss() -> Tensor:
        pictures, masks = _batch(sources, random)
        with torch.autocast("cpu", torch.bfloat16):
            logits, _ = network(pictures)
        return _loss(logits.float(), masks)

    return trained(network, next_loss, steps, PEAK_RATE)


def export(network: LiverNetwork, path: Path) -> None:
    export_onnx(network, torch.zeros(1, 1, SIDE, SIDE), ["logits", "features"], path)


def _batch(sources: list[Source], random: np.random.Generator) -> tuple[Tensor, Tensor]:
    greys, masks = zip(*(draw_example(sources, random) for _ in range(BATCH)), strict=True)
    pictures = torch.from_numpy(np.stack(greys, dtype=np.float32)[..., None]).permute(0, 3, 1, 2)
    return pictures, functional.avg_pool2d(torch.from_numpy(np.stack(masks, dtype=np.float32)).permute(0, 3, 1, 2), 2)


def _loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy, plus a Dice loss over the batch so that the few mass pixels count."""
    logits, masks = logits.contiguous(), masks.contiguous()
    entropy = functional.binary_cross_entropy_with_logits(logits, masks, reduction="none").mean(dim=(0, 2, 3))
    shares = logits.sigmoid()
    dice = 1 - (2 * (shares * masks).sum(dim=(0, 2, 3)) + 1) / ((shares + masks).sum(dim=(0, 2, 3)) + 1)
    return entropy @ torch.tensor([2.0, 2.0, 0.5]) + dice @ torch.tensor([0.5, 0.3, 0.0])


def main() -> None:
    options = command_line("liver finder", STEPS)
    parts = split_images(options.folder)
    print({name: len(images) for name, images in parts.items()})
    export(train([load_source(image) for image in parts["training"]], options.steps), options.model)


if __name__ == "__main__":
    main()
