"""Scoring a saved model on another project's cohort."""

from itertools import batched, pairwise
from pathlib import Path

import numpy as np

from hepascope.cohort.classes import category_key, classes_agree
from hepascope.cohort.duplicates import scans_like
from hepascope.cohort.label_values import liver_stiffnesses
from hepascope.formats.scan import KIND_NAMES
from hepascope.jobs.opening import open_executor
from hepascope.jobs.progress import Progress
from hepascope.learning.hardware import describe_hardware
from hepascope.project.cutoffs import cutoffs_for
from hepascope.project.labels import Label
from hepascope.project.project import Project
from hepascope.project.reasons import TRAINED_ON
from hepascope.project.scans import ScanRecord
from hepascope.runs.facts import MAIN, TEST, ModelEntry
from hepascope.runs.finishing import describe_network, record_scores
from hepascope.runs.model_file import ModelError, SavedModel, load_model
from hepascope.runs.predicting import SCANS_AT_ONCE, apply_model
from hepascope.runs.predictions import prediction_rows
from hepascope.runs.protocol import Protocol
from hepascope.runs.record import Run, load_run
from hepascope.runs.running import working_on
from hepascope.runs.selection import content_key, select
from hepascope.runs.splits import Fold
from hepascope.runs.starting import Plan, create_run, place_missing, planned_rois


def score_model(
    project: Project,
    model_path: Path | str,
    target: str | None = None,
    progress: Progress | None = None,
    *,
    pretrained_folder: str = "",
) -> Run:
    """Record a run in which nothing is trained. Patients with a scan that the model was trained on are left out."""
    progress, model = progress or Progress(), load_model(model_path)
    plan = model.card.preparation
    if not (records := project.scans.all(plan.input)):
        raise ModelError(
            f"The model takes {KIND_NAMES[plan.input]} scans, and this project has none. Choose another model."
        )
    label = _matching_label(project, model, target)
    seen = _seen(project, records, model, progress)
    changes = {"target.label": label.name, "split.scheme": "test-set"}
    protocol = Protocol(name="saved-model", title=model.title, input=plan.input).changed(changes)
    selection = select(project, protocol, label, seen)
    if place_missing(project, selection, progress):
        selection = select(project, protocol, label, seen)
    scored_as = model.target.model_copy(update={"label": label})
    if label.method != model.target.label.method and label.method:
        scored_as = scored_as.model_copy(update={"cutoffs": cutoffs_for(project, label)})
    count = len(selection.records)
    notes = tuple(
        f"{before.patients_left - step.patients_left:,} of the {before.patients_left:,} patients are left out, "
        "because the model was trained on them."
        for before, step in pairwise(selection.flow)
        if step.reason == TRAINED_ON
    )
    if not _measured_alike(label, trained_for := model.target.label):
        notes += (f"The model was trained to predict {_described(trained_for)}, not {_described(label)}.",)
    places = planned_rois(selection, plan.depth_mm)
    whole = Plan(protocol, scored_as, selection, places, np.full(count, TEST), plan, notes)
    run = create_run(project, whole, progress, external=True)
    with open_executor() as executor, working_on(run, progress):
        progress.begin("Scoring scans", count)
        values, unlike = [], 0
        for batch in batched(selection.records, SCANS_AT_ONCE, strict=False):
            rois = [run.pixels(record.code) for record in batch]
            values.append(apply_model(model, executor, rois, progress, pretrained_folder).predictions)
            pairs = zip(batch, rois, strict=True)
            unlike += sum(bool(model.card.training_set.warnings(record.info, roi, plan)) for record, roi in pairs)
            progress.advance(len(batch))
        scores = [(Fold(TEST, np.arange(count), ()), np.vstack(values))]
        run.record.device = str(describe_hardware(executor))
        describe_network(run, model.networks[0])
        run.record.models = (ModelEntry(name=MAIN, title="Saved model", role="model", note=model.title),)
        run.record.notes += (f"{unlike} of the {count} scans are unlike the model's training set.",) * bool(unlike)
        record_scores(run, prediction_rows(MAIN, run.scans, scored_as, scores, model.ensembles[0].votes))
    return load_run(project, run.id)


def _seen(project: Project, records: list[ScanRecord], model: SavedModel, progress: Progress) -> set[int]:
    trained_on = model.card.training_set
    files = set(trained_on.seen)
    same_files = {record.id for record in records if content_key(record) in files}
    return same_files | scans_like(project, trained_on.sketches, progress)


def _measured_alike(first: Label, second: Label) -> bool:
    """A unit does not say what was measured: fat and HbA1c are both in percent."""
    if first.method and second.method:
        return (first.method, first.scale) == (second.method, second.scale) and (
            first.name == second.name or first.kind == "stage" or len(liver_stiffnesses([first, second])) == 2
        )
    return first.name == second.name


def _described(label: Label) -> str:
    return label.name + f" by {label.method}" * bool(label.method)


def _matching_label(project: Project, model: SavedModel, name: str | None) -> Label:
    wanted = model.target.label

    def meaning(label: Label) -> tuple[str, str, int]:
        return label.kind, label.unit, len(label.classes)

    labels = project.labels.all()
    alike = [label for label in labels if meaning(label) == meaning(wanted) and _measured_alike(label, wanted)]
    if not (name or len(alike) == 1 or wanted.name in (label.name for label in alike)):
        raise ModelError(
            f"The model predicts {_described(wanted)}, and no one label of this project is surely that. "
            f"Choose the label to score it on (--target), one of: {', '.join(label.name for label in labels)}."
            if labels
            else "This project has no labels to score the model on. Import a label sheet first."
        )
    label = project.labels.get(name or (alike[0].name if len(alike) == 1 else wanted.name))
    if meaning(label) != meaning(wanted) or (wanted.kind == "stage" and label.classes != wanted.classes):
        theirs, ours = (", ".join(x.classes) or f"a number in {x.unit or 'no unit'}" for x in (wanted, label))
        raise ModelError(f"The model predicts {theirs}, but {label.name} is {ours}. Choose a label of the same kind.")
    if wanted.kind == "binary" and not classes_agree(wanted, label):
        if list(map(category_key, wanted.classes)) == list(map(category_key, label.classes[::-1])):
            raise ModelError(
                f"The model's positive class is {wanted.classes[1]}, and that of {label.name} is {label.classes[1]}. "
                f"Apply the label sheet again with {label.classes[0]} as the positive (--positive)."
            )
        raise ModelError(
            f"The model tells {wanted.classes[0]} from {wanted.classes[1]}, but {label.name} is "
            f"{' or '.join(label.classes)}, which leaves open which is which. "
            "Import the label again in the model's words."
        )
    return label
