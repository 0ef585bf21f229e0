"""Trains the text finder that ships with Hepascope.

python -m hepascope.learning.text_training AUL_FOLDER resources/hepascope_resources/models/text.onnx
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hepascope.learning.liver_data import OutlinedImage, split_images
from hepascope.learning.shipping import command_line, export_onnx, trained
from hepascope.learning.text_examples import COLUMNS, ROWS, draw_example, make_sheet, make_word

STEPS = 16_000
BATCH = 16
PEAK_RATE = 6e-3
CELL = 4


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1, spread: int = 1) -> nn.Sequential:
    margin = (size - 1) // 2
    convolution = nn.Conv2d(inputs, outputs, size, stride, (margin, margin * spread), (1, spread), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class TextNetwork(nn.Module):
    """From grey levels, with sides that are multiples of 8, to the logit of text in each cell of 4 × 4 pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.strokes = nn.Sequential(_layer(2, 16, 4, 2), _layer(16, 32, 4, 2), _layer(32, 32))
        self.words = nn.Sequential(_layer(32, 48, stride=2), _layer(48, 48, spread=2), _layer(48, 32, spread=2))
        self.verdict = nn.Sequential(_layer(32, 16, 1), nn.Conv2d(16, 1, 3, padding=1))

    def forward(self, grey: Tensor) -> Tensor:
        detail = grey - _local_mean(grey, 4)
        relative = detail / (_local_mean(detail.abs(), 8) + 2)  # faint ink on smooth tissue counts as strong
        strokes = self.strokes(torch.cat([relative, grey / 64 - 1.5], 1).contiguous(memory_format=torch.channels_last))
        logits: Tensor = self.verdict(strokes + functional.interpolate(self.words(strokes), scale_factor=2))
        return logits


def _local_mean(values: Tensor, step: int) -> Tensor:
    coarse = functional.avg_pool2d(functional.avg_pool2d(values, step), 3, 1, 1, count_include_pad=False)
    return functional.interpolate(coarse, scale_factor=step, mode="bilinear")


def train(images: list[OutlinedImage], steps: int, seed: int = 0) -> TextNetwork:
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    sheets = [make_sheet(images[index % len(images)], random) for index in range(steps // 4 + 1)]
    words = [make_word(random) for _ in range(steps // 2)]
    network = TextNetwork().to(memory_format=torch.channels_last)

    def next_loss() -> torch.Tensor:
        examples = np.array([draw_example(sheets, words, random) for _ in range(BATCH)], np.float32)
        pictures, written = torch.from_numpy(examples).split(1, dim=1)
        return functional.binary_cross_entropy_with_logits(network(pictures), functional.avg_pool2d(written, CELL))

    return trained(network, next_loss, steps, PEAK_RATE)


def export(network: TextNetwork, path: Path) -> None:
    rows, columns = 8 * torch.export.Dim("rows"), 8 * torch.export.Dim("columns")
    export_onnx(network, torch.zeros(1, 1, ROWS, COLUMNS), ["logits"], path, {2: rows, 3: columns})


def main() -> None:
    options = command_line("text finder", STEPS)
    export(train(split_images(options.folder)["training"], options.steps), options.model)


if __name__ == "__main__":
    main()
