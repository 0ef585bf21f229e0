"""The convolutional layers of any network, each by the fastest way that suits it."""

from typing import Any

import torch
from torch import Tensor

from hepascope.jobs.tasks import Context
from hepascope.learning.cpu.blocks import BlockPass
from hepascope.learning.cpu.lines import LinesPass
from hepascope.learning.network import Network, channels_first, channels_last, plain_trunk


class _Learning(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, way: BlockPass | LinesPass, x: Tensor, *_parameters: Tensor) -> Tensor:
        ctx.way = way
        return way.forward(x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        way, ctx.way = ctx.way, None
        return None, *way.backward(gradients[0].contiguous(), to_input=ctx.needs_input_grad[1])


def cpu_trunk(context: Context, network: Network, x: Tensor) -> Tensor:
    architecture, x = network.architecture, channels_last(x)
    if architecture.activation != "tanh":
        for block in network.blocks:
            x = _through(BlockPass(context, block, x), x, block)
    elif architecture.reads_lines and not any(conv.norm for conv in architecture.convs):
        x = _through(LinesPass(context, network.blocks, x), x, network.convs)
    else:
        return plain_trunk(network, channels_first(x))
    return channels_first(x)


def _through(way: BlockPass | LinesPass, x: Tensor, layers: torch.nn.Module) -> Tensor:
    return _Learning.apply(way, x, *layers.parameters()) if torch.is_grad_enabled() else way.forward(x)
