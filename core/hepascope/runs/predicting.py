"""Applying a saved model to new scans."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np

from hepascope.cohort.file_reading import Skipped, crashed
from hepascope.cohort.parallel import map_in_order
from hepascope.errors import HepascopeError
from hepascope.formats.opening import open_scan
from hepascope.formats.profiles import ScannerProfile
from hepascope.formats.scan import KIND_NAMES, NotAScan
from hepascope.formats.sources import walk
from hepascope.jobs.executors import Executor
from hepascope.jobs.opening import open_for_scoring
from hepascope.jobs.progress import Progress
from hepascope.learning.tasks import SaliencyTask
from hepascope.roi.extraction import RoiPixels, extract
from hepascope.roi.placement import Flag
from hepascope.roi.placing import place
from hepascope.roi.shapes import Roi
from hepascope.runs.ensembles import Scored, score
from hepascope.runs.facts import Preparation
from hepascope.runs.familiarity import TrainingSet
from hepascope.runs.model_file import ModelError, SavedModel, load_model
from hepascope.runs.preparation import prepare, roi_for
from hepascope.runs.samples import share_samples
from hepascope.stats.estimate import number_text

SCANS_AT_ONCE = 256
DATA = "new"


@dataclass(frozen=True)
class TaskValue:
    """For a number, `low` to `high` holds 95% of held-out scans' truths. For a probability it is the range of the
    model's networks, and None if there is only one."""

    task: str
    prediction: float
    low: float | None
    high: float | None
    threshold: float | None
    positive: bool | None
    text: str


@dataclass(eq=False)
class ScanPrediction:
    """`saliency` runs from 0 to 1 over the ROI. `votes` holds each task's predictions by RF line."""

    file: Path
    frame: int
    roi: Roi
    warnings: list[str]
    values: list[TaskValue] = field(default_factory=list)
    summary: str = ""
    saliency: np.ndarray | None = None
    votes: dict[str, np.ndarray] | None = None


type Read = tuple[ScanPrediction, RoiPixels]


@dataclass(frozen=True)
class Applied:
    """`warnings` are about the model itself."""

    model: SavedModel
    scans: list[ScanPrediction]
    skipped: list[tuple[Path, str]]
    warnings: list[str]


def predict(
    model_path: Path | str,
    files: Iterable[Path | str],
    profile: ScannerProfile | None = None,
    progress: Progress | None = None,
    *,
    explain: bool = False,
    pretrained_folder: str = "",
) -> Applied:
    """Place each file's ROI and score it. A folder stands for its scans, and a loop for its first frame.

    A file that cannot be scored is listed with its reason. If none can be, the first reason is raised.
    `explain` adds saliency maps.
    """
    progress, model = progress or Progress(), load_model(model_path)
    verdict = model.card.verdict
    doubts = (
        []
        if verdict and verdict.kind == "useful"
        else [f"About this model: {verdict.sentence if verdict else 'It was never scored.'}"]
    )
    applied = Applied(model, [], [], doubts)
    with open_for_scoring() as executor:
        read = _read(applied, [Path(file) for file in files], profile, progress)
        for pairs in batched(read, SCANS_AT_ONCE, strict=False):
            batch, rois = zip(*pairs, strict=True)
            scored = apply_model(model, executor, rois, progress, pretrained_folder)
            for index, scan in enumerate(batch):
                _describe(scan, model, scored, index)
            if explain and not model.card.preparation.backbone:
                task = SaliencyTask(tuple(model.networks), DATA, np.arange(len(batch)))
                for scan, roi, saliency in zip(batch, rois, executor.call(task, progress), strict=True):
                    rows, columns = prepare(roi, model.card.preparation).shape
                    scan.saliency = saliency[:rows, :columns].astype(np.float16)
            applied.scans.extend(batch)
    if not applied.scans:
        raise ModelError(
            applied.skipped[0][1] if applied.skipped else "There are no scans to score. Name at least one."
        )
    return applied


def apply_model(
    model: SavedModel, executor: Executor, rois: Sequence[RoiPixels], progress: Progress, pretrained_folder: str = ""
) -> Scored:
    """The mean of the model's folds. `members` holds every one of their networks' predictions."""
    plan = model.card.preparation
    items = (prepare(roi, plan) for roi in rois)
    share_samples(executor, DATA, items, plan, Progress(), pretrained_folder=pretrained_folder)
    folds = score(executor, DATA, [(ensemble, np.arange(len(rois))) for ensemble in model.ensembles], progress)
    by_line = [fold.lines for fold in folds if fold.lines and plan.input == "rf"]
    lines = [np.mean(item, 0) for item in zip(*by_line, strict=True)] or None
    return Scored(np.mean([fold.predictions for fold in folds], 0), np.vstack([fold.members for fold in folds]), lines)


def _read(applied: Applied, named: list[Path], profile: ScannerProfile | None, progress: Progress) -> Iterator[Read]:
    paths = [path for each in named for path in (walk(each) if each.exists() else [each])]
    card, asked_for = applied.model.card, set(named)
    light = card.training_set.model_copy(update={"seen": (), "sketches": ()})  # it travels with every batch
    read = partial(_read_or_refuse, card.preparation, light, profile)
    progress.begin("Scoring scans", len(paths))
    for path, found in zip(paths, map_in_order(read, paths, progress, _crashed), strict=True):
        if isinstance(found, tuple):
            yield found
        elif path in asked_for or found.kind != "not a scan":
            reason = found.reason if path.name in found.reason else f"Cannot score {path.name}. {found.reason}"
            applied.skipped.append((path, reason))


def _crashed(path: Path) -> Read | Skipped:
    return crashed(path.name)


def _read_or_refuse(
    plan: Preparation, training_set: TrainingSet, profile: ScannerProfile | None, path: Path
) -> Read | Skipped:
    try:
        return _read_one(plan, training_set, profile, path)
    except HepascopeError as error:
        return Skipped(path.name, str(error), "not a scan" if isinstance(error, NotAScan) else "unreadable")


def _read_one(plan: Preparation, training_set: TrainingSet, profile: ScannerProfile | None, path: Path) -> Read:
    scan = open_scan(path, profile)
    info = scan.info
    if not info.is_ultrasound:
        raise NotAScan(f"{path.name} is not ultrasound: its modality is {info.modality}.")
    if info.kind != plan.input:
        raise ModelError(
            f"It is {KIND_NAMES[info.kind]}, and this model takes {KIND_NAMES[plan.input]}. Choose another model."
        )
    frame = scan.frame(0)
    if not (placement := place(info, frame, plan.finder, rf_liver=plan.rf_liver)).roi:
        remedy = "Import it into a project, draw its ROI, and score the model there."
        raise ModelError(f"{placement.reason} {'Score a grey scan.' if Flag.ELASTOGRAM in placement.flags else remedy}")
    roi = roi_for(info, placement, plan.depth_mm)
    pixels = extract(info, frame, roi)
    warnings = training_set.warnings(info, pixels, plan)
    return ScanPrediction(path, 0, roi, warnings + [flag.sentence for flag in placement.flags]), pixels


def _describe(scan: ScanPrediction, model: SavedModel, scored: Scored, index: int) -> None:
    target, label = model.target, model.target.label
    threshold = target.decision_threshold(model.ensembles[0].votes)
    for column, task in enumerate(target.tasks):
        value, members = float(scored.predictions[index, column]), scored.members[:, index, column]
        low, high = (float(members.min()), float(members.max())) if len(members) > 1 else (None, None)
        if target.is_number:
            low, high = (value + error for error in model.card.errors) if model.card.errors else (None, None)
            low = max(low, 0) if low and label.method else low  # no velocity or stiffness is negative
        shown = [
            number_text(x, 2 if target.is_number else 0, percent=not target.is_number)
            for x in (value, low or 0, high or 0)
        ]
        text = f"{shown[0]} {label.unit if target.is_number else ''}".strip()
        text += "" if low is None else f" ({shown[1]} to {shown[2]})"
        scan.values.append(
            TaskValue(task, value, low, high, threshold, None if threshold is None else value >= threshold, text)
        )
    if scored.lines:
        scan.votes = dict(zip(target.tasks, scored.lines[index].T, strict=True))
    scan.summary = (
        scan.values[0].text if target.is_number else _called(model, [bool(value.positive) for value in scan.values])
    )


def _called(model: SavedModel, positive: list[bool]) -> str:
    classes = model.target.label.classes
    if positive != sorted(positive, reverse=True):
        return "No stage: the thresholds contradict each other"
    edges = (0, *model.target.thresholds, len(classes))
    low, high = edges[sum(positive)], edges[sum(positive) + 1] - 1
    return classes[low] if low == high else f"{classes[low]} to {classes[high]}"
