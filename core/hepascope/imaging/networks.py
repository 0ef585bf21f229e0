"""Loads ONNX networks, among them the small ones that ship with Hepascope."""

import os
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any


@cache
def session(name: str) -> Any:
    """A shipped network. It reads pictures of any size, so it must not keep what the largest ever needed."""
    model = resources.files("hepascope_resources") / "models" / f"{name}.onnx"
    return open_session(model.read_bytes(), keeps_memory=False)


def open_session(model: bytes | Path, *, keeps_memory: bool = True) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # scans are worked on side by side, a process to a core
    options.enable_cpu_mem_arena = keeps_memory
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
