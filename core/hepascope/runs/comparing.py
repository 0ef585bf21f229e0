"""The baselines, on the same folds as the model."""

from functools import partial

import numpy as np
import pandas as pd

from hepascope.imaging.qus import reference_of
from hepascope.jobs.progress import Progress
from hepascope.runs.baselines import Baseline, clinical_baseline, predict_baseline, signal_baseline, trivial_baseline
from hepascope.runs.experiment import Experiment
from hepascope.runs.facts import ModelEntry
from hepascope.runs.pixel_store import load_pixels
from hepascope.runs.predictions import prediction_rows
from hepascope.runs.record import Run


def baselines_for(run: Run, progress: Progress) -> list[Baseline]:
    """Where a control has replaced the labels, only the trivial one means anything."""
    found = [trivial_baseline(len(run.scans))]
    if not run.protocol.control.real_labels:
        return found
    profiles = {record.id: record.profile for record in run.project.scans.all("rf")}
    references = [reference_of(profiles.get(scan_id)) for scan_id in run.scans["id"]]
    stored = [partial(load_pixels, run.project.folder, key) for key in run.scans["pixels"]]
    found.append(signal_baseline(stored, references, progress))
    clinical = clinical_baseline(run.labels, run.target.label.name, run.scans["truth"])
    return [*found, clinical] if clinical else found


def score_baseline(baseline: Baseline, experiment: Experiment) -> tuple[ModelEntry, pd.DataFrame]:
    binary = not experiment.target.is_number
    scores = [
        (
            fold,
            np.column_stack(
                [
                    predict_baseline(baseline, truth, experiment.groups, fold.development, fold.score, binary=binary)
                    for truth in experiment.truth.T
                ]
            ),
        )
        for fold in experiment.folds
    ]
    entry = ModelEntry(name=baseline.name, title=baseline.title, role="baseline", note=baseline.note)
    return entry, prediction_rows(baseline.name, experiment.scans, experiment.target, scores)
