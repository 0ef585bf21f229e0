"""Loads the small networks that ship with Hepascope."""

import os
from functools import cache
from importlib import resources
from typing import Any


@cache
def session(name: str) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # scans are worked on side by side, a process to a core
    options.enable_cpu_mem_arena = False  # it would keep what the largest picture ever needed
    model = (resources.files("hepascope_resources") / "models" / f"{name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
