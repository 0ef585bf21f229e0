"""Trains the networks that ship with Hepascope, and writes them as ONNX files."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from hepascope.files import replacing


def command_line(network: str, steps: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=f"Train the {network} on the Annotated Ultrasound Liver images.")
    parser.add_argument("folder", type=Path, help="holds labels.csv and more/outlines.csv")
    parser.add_argument("model", type=Path, help="the ONNX file to write")
    parser.add_argument("--steps", type=int, default=steps)
    return parser.parse_args()


def trained[N: torch.nn.Module](network: N, next_loss: Callable[[], torch.Tensor], steps: int, peak_rate: float) -> N:
    optimiser = torch.optim.AdamW(network.parameters(), peak_rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, peak_rate, total_steps=steps, pct_start=0.08)
    losses = []
    for step in range(1, steps + 1):
        loss = next_loss()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 100 == 0:
            print(f"step {step}: loss {sum(losses[-100:]) / 100:.3f}, {time.process_time():.0f} CPU s", flush=True)
    return network.eval()


def export_onnx(
    network: torch.nn.Module, picture: torch.Tensor, outputs: list[str], path: Path, free: dict[int, Any] | None = None
) -> None:
    """`free` gives the axes of the picture that may have any length."""
    network = network.to(memory_format=torch.contiguous_format)
    program = torch.onnx.export(
        network, (picture,), input_names=["picture"], output_names=outputs, dynamic_shapes=(free,) if free else None
    )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this computer's paths
    with replacing(path) as temporary:
        program.save(temporary, external_data=False)
