"""Choosing how each convolution is computed. A cost model decides, never a timing, so that every run chooses alike."""

import itertools
import math
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from hepascope.learning.cpu.direct import DirectConvolution
from hepascope.learning.cpu.spectral import SpectralConvolution, Tiling

VALUES_PER_CHUNK = 2**20
TILES_PER_CHUNK = 48
LARGEST_TILE = 40
LANES = 16
TYPICAL_BATCH = 32

# Nanoseconds for a multiply-add in a direct convolution, a transform and a product of spectra, and for moving a value.
COSTS = {torch.float32: (0.0095, 0.018, 0.025, 2.0), torch.bfloat16: (0.0055, 0.007, 0.012, 1.2)}
if torch.backends.cpu.get_cpu_capability() != "AVX512":  # narrower vectors cost direct convolution the most
    COSTS[torch.float32] = (0.025, 0.028, 0.02, 2.5)
# Spectra move more memory, and so suffer more on a busy machine. They must promise at least this gain.
LEAST_GAIN = 1.25


@dataclass(frozen=True)
class Plan:
    """Samples in a chunk, and the tiling if the convolution is spectral."""

    chunk: int
    tiling: Tiling | None = None

    def convolution(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> DirectConvolution | SpectralConvolution:
        if self.tiling:
            return SpectralConvolution(weight, bias, dtype, self.tiling)
        return DirectConvolution(weight, bias, dtype)


@lru_cache(maxsize=256)
def plan(size: tuple[int, int], weight_shape: tuple[int, int, int, int], dtype: torch.dtype) -> Plan:
    filters, channels, rows, kernel = weight_shape
    direct = Plan(max(VALUES_PER_CHUNK // (math.prod(size) * max(filters, channels)), 1))
    if rows == 1 or channels == 1:
        return direct
    heights, widths = _tile_sizes(size[0], kernel), _tile_sizes(size[1], kernel)
    tilings = [Tiling(size, tile, kernel) for tile in itertools.product(heights, widths)]
    if not tilings:
        return direct
    tiling = min(tilings, key=lambda tiling: _spectral_cost(tiling, channels, filters, dtype))
    lanes_used = 2 * channels * _whole_lanes(filters) + filters * _whole_lanes(channels)
    direct_cost = math.prod(size) * kernel**2 * lanes_used * COSTS[dtype][0]
    if direct_cost < LEAST_GAIN * _spectral_cost(tiling, channels, filters, dtype):
        return direct
    return Plan(_chunk(tiling), tiling)


def _tile_sizes(length: int, kernel: int) -> list[int]:
    """Sizes that cover the length with least waste, and overlap their neighbours only."""
    steps = {math.ceil(length / count) for count in range(1, length + 1)}
    return [step + kernel - 1 for step in sorted(steps) if kernel - 1 <= step <= LARGEST_TILE - kernel + 1]


def _chunk(tiling: Tiling) -> int:
    """A power of two, so that the usual batches divide evenly."""
    return 2 ** max(math.ceil(math.log2(TILES_PER_CHUNK / math.prod(tiling.counts))), 0)


def _spectral_cost(tiling: Tiling, channels: int, filters: int, dtype: torch.dtype) -> float:
    _, transform, product, move = COSTS[dtype]
    values = 2 * math.prod(tiling.frequencies)
    each_value = 2 * (channels + filters) * ((tiling.tile[0] + 2 * tiling.tile[1]) * transform + move)
    each_value += 2 * (2 * channels * _whole_lanes(filters) + filters * _whole_lanes(channels)) * product
    each_weight = (tiling.kernel**2 * transform + 2 * move) / min(_chunk(tiling), TYPICAL_BATCH)
    return values * (math.prod(tiling.counts) * each_value + channels * filters * each_weight)


def _whole_lanes(count: int) -> int:
    return math.ceil(count / LANES) * LANES
