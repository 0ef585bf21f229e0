"""Everything before training: the plan or its refusal, and the record of the cohort as it is now."""

import platform
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version

import numpy as np

import hepascope
from hepascope.cohort.duplicates import sketches_of
from hepascope.cohort.placement import place_rois
from hepascope.cohort.roi_pixels import roi_pixels
from hepascope.jobs.progress import Progress
from hepascope.project.project import Project
from hepascope.project.scans import ScanRecord
from hepascope.roi.extraction import RoiPixels, described
from hepascope.roi.placement import Placement
from hepascope.roi.rf_windows import ends_above, paper_window
from hepascope.roi.shapes import Roi
from hepascope.runs.confounders import acquisition_table, check_confounders
from hepascope.runs.facts import Check, Preparation, Record, Target
from hepascope.runs.pixel_store import keep_pixels
from hepascope.runs.preparation import plan_preparation, roi_for
from hepascope.runs.protocol import Protocol
from hepascope.runs.record import Run, RunError, run_folder, run_ids
from hepascope.runs.scoring_plan import assign_folds, locked_test_set
from hepascope.runs.selection import Selection, default_target, fingerprint, labels_table, select, target_of
from hepascope.runs.splits import SplitError

LIBRARIES = ("numpy", "scipy", "scikit-learn", "optuna")


@dataclass(frozen=True)
class Plan:
    """`rois` are guesses for the scans that have yet to be given one."""

    protocol: Protocol
    target: Target
    selection: Selection
    rois: list[Roi]
    folds: np.ndarray
    preparation: Preparation
    notes: tuple[str, ...] = ()


def make_plan(project: Project, protocol: Protocol, target: str | None = None) -> Plan:
    """Decide all that can be decided without reading a pixel, or refuse."""
    label = project.labels.get(target) if target else default_target(project, protocol)
    protocol = protocol.changed({"target.label": label.name})
    selection = select(project, protocol, label)
    resolved = target_of(project, protocol, label, selection.scans["truth"].to_numpy())
    rois = planned_rois(selection, protocol.samples.depth_mm)
    folds = _folds(project, protocol, selection, resolved)
    outlines = [_outline(record, roi, selection) for record, roi in zip(selection.records, rois, strict=True)]
    preparation = plan_preparation(protocol, outlines).model_copy(update=_placing(project, protocol, selection))
    return Plan(protocol, resolved, selection, rois, folds, preparation, _notes(protocol, resolved, selection, folds))


def planned_rois(selection: Selection, depth_mm: tuple[float, float] | None) -> list[Roi]:
    return [roi_for(record.info, _placement(selection, record), depth_mm) for record in selection.records]


def place_missing(project: Project, selection: Selection, progress: Progress) -> bool:
    """Give an ROI to the scans that nobody has looked at yet. Says whether there were any."""
    if missing := any(record.id not in selection.placements for record in selection.records):
        place_rois(project, progress)
    return missing


def confounder_check(selection: Selection, target: Target, seed: int) -> Check:
    """On the scans that take part, and then with those that got no ROI, which a confounder may have singled out."""
    scans = selection.scans
    sites = None if scans["site"].equals(scans["scanner"]) else scans["site"].tolist()
    rois = [found.roi if (found := selection.placements.get(record.id)) else None for record in selection.records]
    table = acquisition_table([record.info for record in selection.records], rois, sites)
    result = check_confounders(table, scans["truth"], scans["group"], seed, target.label.classes)
    wider = selection.before_rois and confounder_check(selection.before_rois, target, seed)
    if wider and not wider.passed and not result.confounded:
        return wider
    return Check(name="Confounders", passed=not result.confounded, sentence=result.sentence)


def create_run(project: Project, plan: Plan, progress: Progress, **facts: object) -> Run:
    """Keep the ROI pixels, labels and split. The run is listed once the caller saves it."""
    if project.read_only:
        raise RunError("The project is open for reading only. Open it for changes to start a run.")
    selection, records = plan.selection, plan.selection.records
    if unplaced := [record.code for record in records if record.id not in selection.placements]:
        raise RunError(
            f"{len(unplaced)} scans, such as {unplaced[0]}, have no ROI because their files cannot be read. "
            "Import their folder again from where it is now, or exclude them."
        )
    stamp, labels = fingerprint(project, plan.protocol.input, plan.target.label.name), labels_table(project, records)
    by_id = {record.id: roi for record, roi in zip(records, plan.rois, strict=True)}
    keys = [keep_pixels(project.folder, pixels) for pixels in roi_pixels(project, records, progress, by_id)]
    record = Record(
        id=_free_id(project),
        status="running",
        protocol=plan.protocol,
        target=plan.target,
        preparation=plan.preparation,
        started=datetime.now().astimezone().replace(microsecond=0),
        versions=versions(),
        fingerprint=stamp,
        flow=selection.flow,
        labels=tuple(project.labels.all()),
        checks=(confounder_check(selection, plan.target, plan.protocol.seed),)
        if plan.protocol.control.real_labels
        else (),
        notes=plan.notes,
    )
    run = Run(project, record.model_copy(update=facts))
    rois = [roi.model_dump(mode="json") for roi in plan.rois]
    sketch = selection.scans["id"].map(sketches_of(project)).fillna("")
    run.save_table("scans", selection.scans.assign(fold=plan.folds, roi=rois, pixels=keys, sketch=sketch).reset_index())
    run.save_table("labels", labels)
    return run


def versions() -> dict[str, str]:
    own = {"hepascope": hepascope.__version__, "python": platform.python_version()}
    return own | {name: version(name) for name in LIBRARIES}


def _folds(project: Project, protocol: Protocol, selection: Selection, target: Target) -> np.ndarray:
    locked = locked_test_set(project, protocol, target)
    try:
        return assign_folds(selection.scans, target, protocol, locked)
    except SplitError as error:
        if (check := confounder_check(selection, target, protocol.seed)).passed:
            raise
        # The verdict on a confounded cohort does not rest on its scores, so any folds that can be trained will do.
        with suppress(SplitError):
            return assign_folds(selection.scans, target, protocol, locked, fewest_in_a_fold=2)
        raise SplitError(f"{error} Its result could not be trusted, though. {check.sentence}") from None


def _placing(project: Project, protocol: Protocol, selection: Selection) -> dict[str, object]:
    """What it takes to place a new scan's ROI as these were."""
    if protocol.input == "bmode":
        return {"finder": project.rois.adaptation()}
    methods = [found.method for record in selection.records if (found := selection.placements.get(record.id))]
    return {"rf_liver": methods.count("liver") > methods.count("window")}


def _free_id(project: Project) -> int:
    number = max(run_ids(project), default=0) + 1
    while run_folder(project, number).exists():
        number += 1
    return number


def _placement(selection: Selection, record: ScanRecord) -> Placement:
    """The scan's own, or else a guess at the one that it will get."""
    if found := selection.placements.get(record.id):
        return found
    info = record.info
    if info.kind == "rf":
        return Placement(roi=paper_window(info), method="window")
    return Placement(roi=Roi.whole(info.rows, info.columns), method="liver")


def _outline(record: ScanRecord, roi: Roi, selection: Selection) -> RoiPixels:
    """An ROI's size and scale, over pixels that take no memory."""
    is_iq = record.info.kind == "rf" and record.info.rf is not None and record.info.rf.signal == "iq"
    blank = np.broadcast_to(np.zeros((), np.complex64 if is_iq else np.uint8), (roi.height, roi.width))
    placement = selection.placements.get(record.id)
    return described(record.info, roi, blank, is_patch=placement is not None and placement.method == "patch")


def _notes(protocol: Protocol, target: Target, selection: Selection, folds: np.ndarray) -> tuple[str, ...]:
    notes = []
    if protocol.split.scheme == "cross-validation" and (count := len(set(folds))) < protocol.split.folds:
        notes.append(f"The cohort is too small for {protocol.split.folds} folds, so {count} are used.")
    if protocol.split.scheme == "sites":
        sites = selection.scans["site"].groupby(selection.scans["group"]).transform("first").groupby(folds).first()
        notes.append("; ".join(f"Fold {fold} is {site or 'unnamed'}" for fold, site in sites.items()) + ".")
    if (
        target.label.kind == "stage"
        and not protocol.target.thresholds
        and len(target.tasks) < len(target.label.classes) - 1
    ):
        notes.append(
            f"Some stages have no patients, so only {', '.join(target.tasks).replace('>=', '≥')} can be tested."
        )
    depth_mm = protocol.samples.depth_mm
    fixed = (record for record in selection.records if _placement(selection, record).method == "window")
    if depth_mm and (shallow := sum(ends_above(record.info, depth_mm[1]) for record in fixed)):
        notes.append(
            f"{shallow} of the {len(selection.records)} frames end above {depth_mm[1]:g} mm, so their windows are "
            "moved up or shortened to fit. Check samples.depth_mm."
        )
    placements = (selection.placements.get(record.id) for record in selection.records)
    if doubtful := sum(placement.needs_review for placement in placements if placement):
        notes.append(f"{doubtful} of the {len(selection.records)} ROIs are flagged and have not been reviewed.")
    return tuple(notes)
