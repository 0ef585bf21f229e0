"""The one pipeline, from a run's recorded cohort to its evaluations."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from hepascope.jobs.executors import Executor
from hepascope.jobs.progress import Progress
from hepascope.runs import control_designs
from hepascope.runs.comparing import baselines_for, score_baseline
from hepascope.runs.control_results import Variant
from hepascope.runs.estimates import run_workload
from hepascope.runs.evaluation import Evaluation, TrainingError
from hepascope.runs.experiment import Experiment
from hepascope.runs.facts import MAIN, ModelEntry
from hepascope.runs.fitting import Fitter
from hepascope.runs.networks import comparators_of, recipe_for, title_of
from hepascope.runs.preparation import prepare
from hepascope.runs.record import Run
from hepascope.runs.samples import share_samples
from hepascope.runs.splits import levels, make_folds, splits_table

WORK_FOLDER = "work"


class Pipeline:
    """After `run`, however that ended, the attributes hold whatever was finished."""

    def __init__(self, run: Run, executor: Executor, progress: Progress) -> None:
        self._run, self._progress = run, progress
        self.fitter = Fitter(executor, run.folder / WORK_FOLDER, progress)
        self.evaluations: list[Evaluation] = []
        self.variants: list[Variant] = []
        self.baselines: list[pd.DataFrame] = []
        self.models: list[ModelEntry] = []
        self.notes: list[str] = []

    def run(self) -> None:
        protocol, kind = self._run.protocol, self._run.protocol.control.kind
        experiment = self._experiment()
        self._run.save_table("splits", splits_table(experiment.folds, experiment.groups))
        self.models.append(ModelEntry(name=MAIN, title=title_of(protocol.model.network), role="model"))
        for baseline in baselines_for(self._run, self._progress):
            entry, rows = score_baseline(baseline, experiment)
            self.models.append(entry)
            self.baselines.append(rows)
        epochs = sum(epochs for _, _, epochs in run_workload(protocol, experiment.target, len(experiment.folds)))
        self._progress.begin("Searching" if protocol.model.network == "search" else "Training", epochs)
        main = self._evaluate(experiment)
        for name, settings in comparators_of(protocol, experiment.target):
            self._compare(replace(experiment, name=name, protocol=settings))
        match kind:
            case "shuffled":
                self.variants = [Variant("Shuffled labels", 0, main)]
            case "planted":
                self._plant(main)
            case "learning-curve":
                self._thin(main)
            case "leakage-audit":
                self._audit(main)

    def _experiment(self) -> Experiment:
        run, protocol = self._run, self._run.protocol
        scans = run.scans
        items = self._items()
        if not protocol.control.real_labels:
            scans = control_designs.shuffled(scans, protocol.seed)
        if protocol.control.kind == "planted":
            items = self._planted(items, scans, max(protocol.control.strengths))
        shape = self._share(MAIN, self._progress.track(items, "Preparing samples", len(scans)), self._progress)
        strata = levels(scans["truth"].to_numpy(), run.target)
        folds = make_folds(scans["fold"].to_numpy(), scans["group"].to_numpy(), strata, protocol.split, protocol.seed)
        recipe = recipe_for(protocol, run.record.preparation)
        return Experiment(MAIN, protocol, run.target, scans, folds, MAIN, shape, recipe)

    def _items(self, scans: Iterable[str] | None = None) -> Iterator[np.ndarray]:
        run = self._run
        return (
            prepare(run.pixels(scan), run.record.preparation) for scan in (run.scans.index if scans is None else scans)
        )

    def _planted(self, items: Iterable[np.ndarray], scans: pd.DataFrame, strength: float) -> Iterator[np.ndarray]:
        return control_designs.planted(items, scans["truth"].to_numpy(), strength, self._run.record.preparation)

    def _share(self, key: str, items: Iterable[np.ndarray], progress: Progress | None = None) -> tuple[int, ...]:
        run = self._run
        return share_samples(
            self.fitter.executor,
            key,
            items,
            run.record.preparation,
            progress or Progress(),
            folder=run.folder / WORK_FOLDER,
            pretrained_folder=run.protocol.model.pretrained_folder,
        )

    def _evaluate(self, experiment: Experiment) -> Evaluation:
        self.evaluations.append(evaluation := Evaluation(experiment))
        evaluation.run(self.fitter)
        return evaluation

    def _compare(self, experiment: Experiment) -> None:
        title = title_of(experiment.name)
        try:
            if not self.fitter.cut_short and self._evaluate(experiment).predictions is not None:
                self.models.append(ModelEntry(name=experiment.name, title=title, role="comparator"))
        except TrainingError as error:
            self.notes.append(f"The comparator {title} is left out. {error}")

    def _plant(self, main: Evaluation) -> None:
        *weaker, strongest = sorted(set(self._run.protocol.control.strengths))
        self.variants = [Variant(f"{strongest:.0%}", strongest, main)]
        for strength in weaker:
            if self.fitter.cut_short:
                return
            name = f"planted-{strength:g}"
            self._share(name, self._planted(self._items(), main.experiment.scans, strength))
            evaluation = self._evaluate(replace(main.experiment, name=name, data=name))
            self.variants.append(Variant(f"{strength:.0%}", strength, evaluation))

    def _thin(self, main: Evaluation) -> None:
        for share in sorted(set(self._run.protocol.control.shares) | {1}):
            folds = main.experiment.folds if share == 1 else control_designs.thinned(main.experiment, share)
            if self.fitter.cut_short or not folds:
                continue
            patients = round(np.mean([len(set(main.experiment.groups[fold.development])) for fold in folds]))
            evaluation = (
                main if share == 1 else self._evaluate(replace(main.experiment, name=f"share-{share:g}", folds=folds))
            )
            self.variants.append(Variant(f"{patients} patients", patients, evaluation))

    def _audit(self, main: Evaluation) -> None:
        self.variants = [Variant("Split by patient, then augment", 0, main)]
        plan, codes = self._run.record.preparation, self._run.scans.index
        for level in range(len(self._run.target.thresholds)) or [None]:
            if self.fitter.cut_short:
                return
            experiment, copies = control_designs.leaky(main.experiment, level)
            items = zip(self._items(codes[scan] for scan, _, _ in copies), copies, strict=True)
            self._share(
                experiment.data, (control_designs.slid(item, copy, count, plan) for item, (_, copy, count) in items)
            )
            self.variants.append(Variant("Augment, then split (leaks)", 1, self._evaluate(experiment)))
