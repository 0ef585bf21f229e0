"""Writes the networks that ship with Hepascope as ONNX files."""

from pathlib import Path
from typing import Any

import torch

from hepascope.files import replacing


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
