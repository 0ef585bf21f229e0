"""Scoring one RF frame of 256 lines with a loaded network, against plain PyTorch line by line."""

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
from hepascope.learning.feeding import Feed
from hepascope.learning.network import Network
from hepascope.learning.presets import RF_PAPER
from hepascope.learning.recipes import Objective, Reading
from hepascope.learning.scoring import item_scores, window_outputs
from hepascope.learning.windows import Layout
from plain import plain_network

LINES, ROUNDS = 256, 25
PAPER_MS_A_LINE = 0.55


def median_ms(work: Callable[[], object], repeats: int) -> float:
    return 1e3 * statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def main() -> None:
    frame = np.random.default_rng(0).random((1100, LINES), np.float32)
    peer, lines = plain_network(RF_PAPER, 2).eval(), torch.tensor(frame[38:-38].T)[:, None, None]

    @torch.no_grad()
    def vote_by_line() -> float:
        return sum(int(peer(line).argmax()) for line in lines) / LINES

    context = Context(pack([frame], RF_PAPER.input_shape), cores=core_count())
    threads = torch.get_num_threads()
    device, network = Device(context, "float32"), Network(RF_PAPER, Objective("binary"))
    network.initialise(np.random.SeedSequence(0))
    with device.in_use():
        network.to(device.torch_device)
        feed = Feed(context.arrays["values"], RF_PAPER.window, device.torch_device)
        grid = Layout(context.arrays["shapes"], RF_PAPER).grid(np.array([0]))

        def vote() -> object:
            outputs = window_outputs(network, feed, grid, device, torch.float32, context.check)
            return item_scores(network, outputs, grid, Reading()).votes

        rounds = []
        for _ in range(ROUNDS):  # in turn, so that a slow spell of the computer hits both
            torch.set_num_threads(threads)
            plain = median_ms(vote_by_line, 3)
            settle_thread()
            rounds.append((plain, median_ms(vote, 30)))
    plain, ours = np.median(rounds, axis=0)
    low, middle, high = np.percentile([plain / ours for plain, ours in rounds], [25, 50, 75])
    print(f"PyTorch by line: {plain:.1f} ms. Hepascope on {device.hardware}: {ours:.2f} ms.")
    print(f"Ratio over {ROUNDS} rounds: median {middle:.1f}×, quartiles {low:.1f}× and {high:.1f}×.")
    print(f"The paper's own computer took {PAPER_MS_A_LINE * LINES:.0f} ms.")


if __name__ == "__main__":
    main()
