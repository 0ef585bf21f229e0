"""Writing down what a pipeline found: curves, predictions, metrics, the verdict and the model."""

import pandas as pd

import hepascope
from hepascope.files import write_whole
from hepascope.learning.tasks import Model
from hepascope.runs.control_results import control_result
from hepascope.runs.evaluation import Evaluation
from hepascope.runs.facts import MAIN
from hepascope.runs.familiarity import MOST_SCANS, TrainingSet, measure_ranges
from hepascope.runs.metrics import compute_metrics
from hepascope.runs.model_file import ModelCard, SavedModel, save_model
from hepascope.runs.pipeline import Pipeline
from hepascope.runs.predictions import write_owners_file
from hepascope.runs.record import CURVES, MODEL_FILE, TRIALS, Run
from hepascope.runs.scoring_plan import count_look
from hepascope.runs.verdict import judge
from hepascope.stats.agreement import bland_altman


def record_training(run: Run, pipeline: Pipeline) -> None:
    """The curves and trials, which are worth keeping even if the run failed."""
    if pipeline.evaluations:
        curves = [curve for evaluation in pipeline.evaluations for curve in evaluation.curves]
        write_whole(run.folder / "curves.json", CURVES.dump_json(curves))
        write_whole(run.folder / "trials.json", TRIALS.dump_json(pipeline.evaluations[0].trials))


def record_results(run: Run, pipeline: Pipeline) -> None:
    record, main, stopped = run.record, pipeline.evaluations[0], pipeline.fitter.cut_short
    if main.predictions is not None:
        names = {entry.name for entry in pipeline.models}
        networks = [each.predictions for each in pipeline.evaluations if each.experiment.name in names]
        predictions = pd.concat([*networks, *pipeline.baselines], ignore_index=True)
        record.models = tuple(pipeline.models)
        record.notes += tuple(note for note in pipeline.notes if note not in record.notes)
        record_scores(run, predictions[predictions["scan"].isin(main.predictions["scan"])], stopped=stopped)
    if pipeline.variants and not stopped:
        record.control = control_result(run.protocol.control.kind, pipeline.variants)
    if main.ensembles:
        describe_network(run, next(iter(main.ensembles.values())).networks[0])
        if run.protocol.control.real_labels:
            save_model(SavedModel(_card(run, main), tuple(main.ensembles.values())), run.folder / MODEL_FILE)


def describe_network(run: Run, network: Model) -> None:
    run.record.layers = tuple(network.architecture.describe())
    run.record.parameters = network.architecture.parameters(network.objective.outputs)


def record_scores(run: Run, predictions: pd.DataFrame, *, stopped: bool = False) -> None:
    record, protocol = run.record, run.protocol
    record.times_scored += 1
    if protocol.split.scheme == "test-set" and protocol.control.real_labels:
        record.test_look = count_look(run)
    run.save()  # the look counts even if what follows fails
    run.save_table("scores", predictions)
    write_owners_file(run, predictions)
    record.metrics = compute_metrics(predictions, run.target, pool=protocol.model.pool)
    verdict = judge(record.metrics[MAIN], run.target, protocol.verdict, record.checks, record.metrics)
    context = {"shuffled": "With shuffled labels", "planted": "With a planted effect"}.get(protocol.control.kind)
    if context := "With training stopped early" if stopped else context:
        verdict = verdict.model_copy(
            update={"sentence": f"{context}, {verdict.sentence[0].lower()}{verdict.sentence[1:]}"}
        )
    record.verdict = verdict


def _card(run: Run, main: Evaluation) -> ModelCard:
    folds = [fold for fold in main.experiment.folds if fold.name in main.ensembles]
    scans = run.scans.iloc[sorted({scan for fold in folds for scan in fold.development})]
    some = scans.index[:: -(-len(scans) // MOST_SCANS)]
    errors = None
    if run.target.is_number and (rows := main.predictions) is not None:
        limits = bland_altman(rows["truth"], rows["prediction"], rows["group"])
        if limits.loa_low.value is not None and limits.loa_high.value is not None:
            errors = (limits.loa_low.value, limits.loa_high.value)
    training_set = TrainingSet(
        patients=scans["patient"].nunique(),
        scanners=tuple(sorted(set(scans["scanner"]) - {""})),
        ranges=measure_ranges(map(run.pixels, some), run.record.preparation),
        seen=tuple(sorted(set(scans["content"]))),
        sketches=tuple(sorted(set(scans.get("sketch", ())) - {""})),
    )
    return ModelCard(
        title=run.title,
        version=hepascope.__version__,
        target=run.target,
        preparation=run.record.preparation,
        training_set=training_set,
        verdict=run.verdict,
        errors=errors,
    )
