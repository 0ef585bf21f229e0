"""Scoring one RF frame of 256 lines with a loaded network and with its ONNX export, against plain PyTorch by line."""

import os
import statistics
import timeit
from collections.abc import Callable

import numpy as np
import torch

from hepascope.jobs.machine import core_count
from hepascope.jobs.tasks import Context
from hepascope.learning.cpu.cores import settle_thread
from hepascope.learning.datasets import pack
from hepascope.learning.devices import Device
from hepascope.learning.exporting import to_onnx
from hepascope.learning.feeding import Feed
from hepascope.learning.network import Network, to_bytes
from hepascope.learning.presets import RF_PAPER
from hepascope.learning.recipes import Objective, Reading
from hepascope.learning.scoring import item_scores, window_outputs
from hepascope.learning.tasks import Model, OnnxTask
from hepascope.learning.windows import Layout
from plain import plain_network

LINES, ROUNDS = 256, 25
PAPER_MS_A_LINE = 0.55


def median_ms(work: Callable[[], object], repeats: int) -> float:
    return 1e3 * statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # as `open_session` does, whose one thread would not suit here
    import onnxruntime

    frame = np.random.default_rng(0).random((1100, LINES), np.float32)
    peer, lines = plain_network(RF_PAPER, 2).eval(), torch.tensor(frame[38:-38].T)[:, None, None]

    @torch.no_grad()
    def vote_by_line() -> float:
        return sum(int(peer(line).argmax()) for line in lines) / LINES

    context = Context(pack([frame], RF_PAPER.input_shape), cores=core_count())
    threads = torch.get_num_threads()
    device, network = Device(context, "float32"), Network(RF_PAPER, Objective("binary"))
    network.initialise(np.random.SeedSequence(0))
    model = Model(RF_PAPER, Objective("binary"), Reading(), to_bytes(network.state_dict()))
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # its idle threads would slow the next timing
    exported = onnxruntime.InferenceSession(to_onnx(context, OnnxTask((model,), votes=True)), options)

    def vote_by_export() -> object:
        return exported.run(["prediction"], {"windows": np.ascontiguousarray(lines[:, 0])})

    with device.in_use():
        network.to(device.torch_device)
        feed = Feed(context.arrays["values"], RF_PAPER.window, device.torch_device)
        grid = Layout(context.arrays["shapes"], RF_PAPER).grid(np.array([0]))

        def vote() -> object:
            outputs = window_outputs(network, feed, grid, device, torch.float32, context.check)
            return item_scores(network, outputs, grid, Reading()).votes

        np.testing.assert_allclose(vote_by_export(), vote())
        rounds = []
        for _ in range(ROUNDS):  # in turn, so that a slow spell of the computer hits all
            torch.set_num_threads(threads)
            plain = median_ms(vote_by_line, 3)
            settle_thread()
            rounds.append((plain, median_ms(vote, 30), median_ms(vote_by_export, 30)))
    plain, *ours = np.transpose(rounds)
    print(f"PyTorch by line: {np.median(plain):.1f} ms. The paper's computer took {PAPER_MS_A_LINE * LINES:.0f} ms.")
    for name, ms in zip((f"Hepascope on {device.hardware}", "Its export in ONNX Runtime"), ours, strict=True):
        low, middle, high = np.percentile(plain / ms, [25, 50, 75])
        print(f"{name}: {np.median(ms):.2f} ms, {middle:.1f}× (quartiles {low:.1f}× and {high:.1f}×).")


if __name__ == "__main__":
    main()
