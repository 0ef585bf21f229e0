"""A saved model as one ONNX file, for use outside Hepascope."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper, numpy_helper
from scipy.linalg import block_diag

from hepascope.files import write_whole
from hepascope.jobs.opening import open_executor
from hepascope.jobs.progress import Progress
from hepascope.learning.architectures import Architecture
from hepascope.learning.datasets import pack
from hepascope.learning.tasks import OnnxTask
from hepascope.learning.windows import tile
from hepascope.roi.extraction import RoiPixels
from hepascope.runs.calibration import EDGE, Calibration
from hepascope.runs.ensembles import Ensemble, by_task
from hepascope.runs.facts import Preparation
from hepascope.runs.model_file import ModelError, SavedModel, load_model
from hepascope.runs.preparation import prepare

OUTPUT = "tasks"


def export_onnx(
    model_path: Path | str, out: Path, progress: Progress | None = None, *, pretrained_folder: str = ""
) -> None:
    """The graph takes the windows of one prepared ROI, and gives what `predict` does: one value for each task.

    Its metadata name the tasks and say how to prepare an ROI.
    """
    progress, model = progress or Progress(), load_model(model_path)
    plan, label, out = model.card.preparation, model.target.label, Path(out)
    if out.is_file() and out.suffix.lower() != ".onnx":
        raise ModelError(f"{out.name} is there already, and is not an ONNX file. Choose a name that ends in .onnx.")
    metadata = {"tasks": ",".join(model.target.tasks), "preparation": plan.model_dump_json(), "title": model.title}
    metadata |= {"most_windows": str(model.networks[0].reading.windows or ""), "unit": label.unit}
    metadata |= {"positive_class": label.classes[1]} if label.kind == "binary" else {}
    progress.begin("Exporting to ONNX")
    task = OnnxTask(
        tuple(model.networks),
        metadata,
        votes=model.ensembles[0].votes,
        backbone=plan.backbone or None,
        folder=pretrained_folder or None,
    )
    with open_executor() as executor:
        exported = onnx.load_from_string(executor.call(task, progress))
    _append_ensembles(exported.graph, model)
    write_whole(out, exported.SerializeToString())


def onnx_input(roi: RoiPixels, metadata: Mapping[str, str]) -> np.ndarray:
    """What an exported graph takes for one ROI, given the graph's metadata."""
    plan = Preparation.model_validate_json(metadata["preparation"])
    packed = pack([prepare(roi, plan)], plan.window)
    values = packed["values"].reshape(packed["shapes"][0])
    if plan.backbone:
        return values
    window = Architecture("", plan.window, ()).window
    tops, lefts = tile(values.shape, window, int(metadata["most_windows"] or 0))
    windows = sliding_window_view(values, window)[tops[:, None], lefts]
    return windows[:, :, 0] if plan.input == "rf" else windows.reshape(-1, *window)


def _append_ensembles(graph: onnx.GraphProto, model: SavedModel) -> None:
    """Go on from `each`, every network's own prediction, to the folds' calibrated mean."""

    def node(kind: str, *inputs: str | np.ndarray | float, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constant = numpy_helper.from_array(np.asarray(value, np.float32), f"given_{len(graph.initializer)}")
                graph.initializer.append(constant)
                value = constant.name
            names.append(value)
        graph.node.append(helper.make_node(kind, names, [output := f"ensemble_{len(graph.node)}"], **attributes))
        return output

    def calibrated(scores: str, calibration: Calibration | None) -> str:
        if calibration is None:
            return scores
        intercepts = np.array(calibration.intercepts)
        if not calibration.probabilities:
            return node("Add", node("Mul", scores, calibration.slope), intercepts)
        clipped = node("Clip", scores, EDGE, 1 - EDGE)
        logits = node("Log", node("Div", clipped, node("Sub", 1.0, clipped)))
        slopes = np.full((len(intercepts), len(intercepts)), calibration.slope / len(intercepts))
        return node("Sigmoid", node("Add", node("MatMul", logits, slopes), intercepts))

    flat = node("Flatten", "each", axis=0)
    weights = [_averaging(ensemble) for ensemble in model.ensembles]
    ends = np.cumsum([len(each) for each in weights])
    folds = [
        calibrated(node("MatMul", flat, np.pad(own, ((end - len(own), ends[-1] - end), (0, 0)))), ensemble.calibration)
        for ensemble, own, end in zip(model.ensembles, weights, ends, strict=True)
    ]
    graph.node.append(helper.make_node("Mean", folds, [OUTPUT]))
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, [1, len(model.target.tasks)]))


def _averaging(ensemble: Ensemble) -> np.ndarray:
    """The matrix from all of an ensemble's networks' columns to its mean for each task."""
    member = block_diag(*(by_task(network, np.eye(network.objective.columns)) for network in ensemble.members[0]))
    return np.vstack([member] * len(ensemble.members)) / len(ensemble.members)
