"""Convolution, max pooling and tanh along RF lines, on maps of (samples, channels, lines).

These networks have too few channels to fill a vector register, so the lines of a batch fill it. What a kernel reads at
one sample is then a matrix that lies whole in memory, a convolution is a stack of matrix products without a copy, and
pooling compares whole rows.

The maps are NumPy's. Its products are faster on AMD processors, and its views keep the interpreter's lock, which torch
would hand to another thread each time. torch is called where its kernel is the faster.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, from_numpy

from hepascope.jobs.tasks import Context
from hepascope.learning.cpu.cores import spread
from hepascope.learning.network import Block

LINES_PER_CHUNK = 128
ROWS_PER_PRODUCT = 16
MINUS_ONE = torch.tensor(-1.0)


def _strided(values: np.ndarray, shape: tuple[int, ...], steps: tuple[int, ...]) -> np.ndarray:
    return np.ndarray(shape, values.dtype, values, strides=[step * values.itemsize for step in steps])


class Correlation:
    """Weights of (outputs, taps, inputs), slid over `count` places. With few outputs, one product does several."""

    def __init__(self, weight: np.ndarray, count: int) -> None:
        self._shape = outputs, taps, inputs = weight.shape
        self._together = max(n for n in (1, 2, 4, 8) if n == 1 or (n * outputs <= ROWS_PER_PRODUCT and count % n == 0))
        self._products = count // self._together
        self._wide = np.zeros((self._together * outputs, (taps + self._together - 1) * inputs), np.float32)
        self._copies(self._wide)[:] = weight

    def _copies(self, wide: np.ndarray) -> np.ndarray:
        (outputs, _, inputs), width = self._shape, wide.shape[1]
        return _strided(wide, (self._together, *self._shape), (outputs * width + inputs, width, inputs, 1))

    def _reads(self, padded: np.ndarray) -> np.ndarray:
        _, inputs, lines = padded.shape
        shape = self._products, self._wide.shape[1], lines
        return _strided(padded, shape, (self._together * inputs * lines, lines, 1))

    def apply(self, padded: np.ndarray, out: np.ndarray) -> np.ndarray:
        np.matmul(self._wide, self._reads(padded), out=out.reshape(self._products, len(self._wide), -1))
        return out

    def weight_gradient(self, padded: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        by_place = gradient.reshape(self._products, len(self._wide), -1) @ self._reads(padded).mT
        return self._copies(by_place.sum(0)).sum(0)


def _padded(before: int, shape: tuple[int, ...], after: int) -> tuple[np.ndarray, np.ndarray]:
    """Maps with zeros at both ends, and their inside, which is yet to be written."""
    whole = np.empty((before + shape[0] + after, *shape[1:]), np.float32)
    whole[:before] = whole[before + shape[0] :] = 0
    return whole, whole[before : before + shape[0]]


@dataclass
class Kept:
    """What the backward pass needs of one chunk in one block. `winners` is 1 at each maximum, and lies in `linear`."""

    padded: np.ndarray
    linear: np.ndarray
    winners: Tensor
    output: Tensor


class Stage:
    """One block at one step. Pooling comes before the bias and tanh, on a fraction of the values."""

    def __init__(self, block: Block, length: int, *, to_input: bool) -> None:
        weight = block.weight.numpy(force=True)[:, :, 0]
        (self.filters, self.channels, kernel), self.pool, self.length = weight.shape, block.pool[1], length
        self.before, self.after, self.pooled = (kernel - 1) // 2, kernel // 2, length // self.pool
        self._twice_bias = from_numpy(2 * block.bias.numpy(force=True)[:, None])
        self._forward = Correlation(weight.mT, self.pooled * self.pool)
        self._backward = Correlation(weight[..., ::-1].transpose(1, 2, 0), length) if to_input else None

    def forward(self, padded: np.ndarray, out: np.ndarray, *, learning: bool) -> Kept | None:
        shape = self.pooled * self.pool, *out.shape[1:]
        linear, inside = _padded(self.after, shape, self.before + self.length % self.pool)
        pools = from_numpy(self._forward.apply(padded, inside).reshape(self.pooled, self.pool, -1))
        torch.amax(pools, 1, keepdim=True, out=(maxima := from_numpy(out.reshape(self.pooled, 1, -1))))
        if learning:
            pools.eq_(maxima)
        # tanh(x) is 2 sigmoid(2x) - 1, and the sigmoid's kernel is several times faster.
        output = from_numpy(out)
        torch.add(self._twice_bias, output, alpha=2, out=output).sigmoid_()
        torch.add(MINUS_ONE, output, alpha=2, out=output)
        return Kept(padded, linear, pools, maxima) if learning else None

    def backward(self, kept: Kept, gradient: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
        """Gradients of the input, the weights and the bias. Equal maxima share theirs."""
        of_pooled = from_numpy(gradient.reshape(kept.output.shape))
        torch.ops.aten.tanh_backward.grad_input(of_pooled, kept.output, grad_input=of_pooled)
        of_bias = gradient.sum(0).sum(1)
        of_linear = kept.winners.mul_(of_pooled.div_(kept.winners.sum(1, keepdim=True)))
        of_weight = self._forward.weight_gradient(kept.padded, of_linear.numpy()).mT[:, :, None]
        of_input = np.empty((self.length, self.channels, gradient.shape[2]), np.float32)
        return self._backward and self._backward.apply(kept.linear, of_input), of_weight, of_bias


class LinesPass:
    """One batch's way through all the blocks, from (batch, 1, samples, channels) to the same, a chunk at a time."""

    def __init__(self, context: Context, blocks: list[Block], x: Tensor) -> None:
        self.context, self.learning = context, torch.is_grad_enabled()
        self.stages: list[Stage] = []
        for block in blocks:
            length = self.stages[-1].pooled if self.stages else x.shape[2]
            self.stages.append(Stage(block, length, to_input=self.learning and (x.requires_grad or bool(self.stages))))

    def forward(self, x: Tensor) -> Tensor:
        outputs, self.kept = zip(*spread(self.context, self._forward, _chunks(x)), strict=True)
        return _joined(outputs).to(x.dtype)

    @np.errstate(all="ignore")  # a diverging fit is noticed by its loss
    def _forward(self, x: np.ndarray) -> tuple[np.ndarray, list[Any]]:
        padded, inside = _padded(self.stages[0].before, x.shape, self.stages[0].after)
        from_numpy(inside.reshape(-1, x.shape[2])).copy_(from_numpy(x.reshape(-1, x.shape[2])))
        kept = []
        for stage, following in zip(self.stages, [*self.stages[1:], None], strict=True):
            before, after = (following.before, following.after) if following else (0, 0)
            whole, inside = _padded(before, (stage.pooled, stage.filters, x.shape[2]), after)
            kept.append(stage.forward(padded, inside, learning=self.learning))
            padded = whole
        return inside, kept

    def backward(self, gradient: Tensor, *, to_input: bool) -> list[Tensor | None]:
        """Gradients of the input, then of each block's weights and bias."""
        chunks = list(zip(_chunks(gradient), self.kept, strict=True))
        of_inputs, *of_parameters = zip(*spread(self.context, self._backward, chunks), strict=True)
        of_input = _joined(of_inputs).to(gradient.dtype) if to_input else None
        return [of_input, *(from_numpy(np.stack(parts)).sum(0) for parts in of_parameters)]

    @np.errstate(all="ignore")
    def _backward(self, chunk: tuple[np.ndarray, list[Kept]]) -> list[np.ndarray]:
        of_maps, of_parameters = chunk[0].copy(), list[np.ndarray]()
        for stage, kept in zip(self.stages[::-1], chunk[1][::-1], strict=True):
            of_maps, of_weight, of_bias = stage.backward(kept, of_maps)
            of_parameters[:0] = of_weight, of_bias
        return [of_maps, *of_parameters]


def _chunks(maps: Tensor) -> list[np.ndarray]:
    turned = maps.float().numpy(force=True)[:, 0].transpose(1, 2, 0)
    return [turned[..., first : first + LINES_PER_CHUNK] for first in range(0, len(maps), LINES_PER_CHUNK)]


def _joined(chunks: tuple[np.ndarray, ...]) -> Tensor:
    return from_numpy(np.concatenate(chunks, 2).transpose(2, 0, 1)[:, None])
