"""The processor's fast path against stock torch layers."""

from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from hepascope.jobs.tasks import Context
from hepascope.learning import presets
from hepascope.learning.architectures import Architecture, Conv, Dense
from hepascope.learning.cpu import cores, planning
from hepascope.learning.cpu.direct import DirectConvolution
from hepascope.learning.cpu.spectral import SpectralConvolution, Tiling
from hepascope.learning.cpu.trunk import cpu_trunk
from hepascope.learning.network import Network, plain_trunk
from hepascope.learning.recipes import Objective

FAST = partial(cpu_trunk, Context())


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    torch.set_num_threads(1)


def disturbed(architecture):
    """A network whose slopes, biases and batch-norm scales have both signs, as after training."""
    torch.manual_seed(0)
    network = Network(architecture, Objective())
    network.initialise(np.random.SeedSequence(0))
    for name, values in network.named_parameters():
        if values.ndim == 1 or "output" in name:
            values.data += torch.randn_like(values) * (1.0 if "norm" in name else 0.2)
    return network


def step(network, x, trunk, dtype=torch.float32):
    """Outputs, gradients and running statistics of one step, then outputs when scoring."""
    network = deepcopy(network)
    outputs = network(x, None, trunk, dtype)
    gradients = torch.autograd.grad((outputs - 1).square().mean(), list(network.parameters()))
    with torch.no_grad():
        scored = network.eval()(x, None, trunk, dtype)
    statistics = [values.flatten() for values in network.buffers()]
    return outputs.detach(), torch.cat([each.flatten() for each in gradients]), torch.cat(statistics), scored


def error(found, expected):
    return float((found - expected).norm() / expected.norm().clamp_min(1e-6))


def assert_same_step(architecture, batch):
    network = disturbed(architecture)
    x = torch.randn(batch, *architecture.window)
    for found, expected in zip(step(network, x, FAST), step(network, x, plain_trunk), strict=True):
        assert error(found, expected) < 1e-3


@pytest.mark.parametrize(
    "architecture",
    [
        replace(presets.TABLE_1C, input_shape=(67, 90)),
        presets.RF_PAPER,
        presets.HAN,
        presets.NGUYEN,
        presets.small_cnn((29, 30)),
        presets.small_cnn((512,)),
    ],
    ids=lambda architecture: architecture.name,
)
def test_named_networks(architecture):
    assert_same_step(architecture, batch=9)


convs = st.builds(Conv, st.integers(1, 20), st.integers(1, 9), st.booleans(), st.integers(1, 3))


@given(
    st.lists(convs, min_size=1, max_size=2), st.integers(9, 21), st.integers(9, 21), st.sampled_from(["prelu", "relu"])
)
def test_any_picture_network(layers, rows, columns, activation):
    assert_same_step(Architecture("any", (rows, columns), tuple(layers), (Dense(5),), activation), batch=3)


@given(st.lists(convs, min_size=1, max_size=3), st.integers(27, 130))
def test_any_line_network(layers, samples):
    layers = tuple(replace(layer, norm=False) for layer in layers)
    assert_same_step(Architecture("any", (samples,), layers, (Dense(5),), "tanh"), batch=5)


def test_lines_with_silent_stretches_and_a_last_chunk_of_one():
    network, x = disturbed(presets.RF_PAPER), torch.randn(129, 1, 1024)
    x[..., 300:] = 0  # every pool there holds equal maxima
    for found, expected in zip(step(network, x, FAST), step(network, x, plain_trunk), strict=True):
        assert error(found, expected) < 1e-4


def test_tanh_lines_behind_frequency_bands_pass_gradients_to_them():
    assert_same_step(Architecture("any", (256,), (Conv(3, 4, pool=2),), (Dense(5),), "tanh", front="bands"), batch=5)


@given(st.integers(2, 11), st.integers(1, 40), st.integers(1, 40), st.integers(0, 9), st.integers(0, 9))
def test_spectral_convolution_for_any_tiling(kernel, rows, columns, taller, wider):
    torch.manual_seed(0)
    x, weight, bias = torch.randn(2, rows, columns, 3), torch.randn(4, 3, kernel, kernel), torch.randn(4)
    left, right = (kernel - 1) // 2, kernel // 2  # Keras' "same"
    leaves = [values.clone().requires_grad_() for values in (x, weight)]
    expected = functional.conv2d(functional.pad(leaves[0].permute(0, 3, 1, 2), (left, right) * 2), leaves[1], bias)
    gradient = torch.randn(2, rows, columns, 4)
    of_x, of_weight = torch.autograd.grad(expected, leaves, gradient.permute(0, 3, 1, 2))
    tiling = Tiling((rows, columns), (2 * kernel - 2 + taller, 2 * kernel - 2 + wider), kernel)
    for way in (
        SpectralConvolution(weight, bias, torch.float32, tiling),
        DirectConvolution(weight, bias, torch.float32),
    ):
        output, kept = way.forward(x)
        to_input = torch.empty_like(x)
        assert error(way.backward(gradient, kept, to_input), of_weight) < 1e-5
        assert error(to_input, of_x) < 1e-5
        assert error(output, expected.detach().permute(0, 2, 3, 1)) < 1e-5


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_only_large_kernels_go_through_spectra(dtype):
    assert planning.plan((78, 171), (30, 41, 8, 8), dtype).tiling
    assert not planning.plan((78, 171), (30, 41, 2, 2), dtype).tiling


def test_bfloat16_is_as_close_to_float32_as_stock_bfloat16_is():
    layers = (Conv(32, 3, norm=True, pool=2), Conv(32, 11, norm=True))
    network = disturbed(Architecture("wide", (70, 90), layers, summary="moments"))
    assert planning.plan((35, 45), (32, 32, 11, 11), torch.bfloat16).tiling
    x = torch.randn(4, 70, 90)
    exact, fast, stock = (
        step(network, x, plain_trunk),
        *(step(network, x, way, torch.bfloat16) for way in (FAST, plain_trunk)),
    )
    assert error(fast[0], exact[0]) < 0.01
    assert error(fast[1], exact[1]) < 2 * error(stock[1], exact[1]) + 0.005


@pytest.mark.parametrize(("architecture", "batch"), [(presets.small_cnn((156, 200)), 7), (presets.RF_PAPER, 400)])
def test_lent_cores_change_no_bit(architecture, batch):
    network, x = disturbed(architecture), torch.randn(batch, *architecture.window)
    alone, helped = (step(network, x, partial(cpu_trunk, Context(cores=count))) for count in (1, 3))
    cores.helpers().shutdown()
    cores.helpers.cache_clear()
    assert all(torch.equal(*pair) for pair in zip(alone, helped, strict=True))
