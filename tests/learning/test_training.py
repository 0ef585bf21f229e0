from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from hepascope.learning import devices, graphs, presets, training
from hepascope.learning.architectures import Architecture, Conv, Dense
from hepascope.learning.network import plain_trunk
from hepascope.learning.optimisers import Optimiser
from hepascope.learning.recipes import Augmentation, Objective, Recipe
from hepascope.learning.refusals import FitError
from learning.cohorts import LEVELS, fitted, task_for

UNSEEN = LEVELS[35:]
PAPER_LIKE = Architecture("paper-like", (16, 16), (Conv(6, 4, norm=True, pool=2),), (Dense(8, 0.5),), summary_norm=True)


@pytest.mark.parametrize("kind", ["pictures", "lines"])
def test_a_number_is_learnt_and_reported_in_its_own_unit(kind):
    task = task_for(kind, recipe={"bag": 4})
    result = fitted(task)
    errors = result.scores.predictions[:, 0] - task.targets[task.score]
    assert np.mean(errors**2) < 0.15 * task.targets.var()
    assert min(result.validation_loss) == pytest.approx(np.mean(errors[:10] ** 2), rel=1e-3)


def test_two_classes_are_learnt_and_lines_vote():
    scores = fitted(task_for("lines", Objective("binary"), {"balance": True})).scores
    assert roc_auc_score(UNSEEN >= 2, scores.predictions[:, 0]) > 0.95
    assert [lines.shape for lines in scores.lines] == [(6, 1)] * 25
    np.testing.assert_allclose(scores.votes[:, 0], [(lines > 0.5).mean() for lines in scores.lines])
    np.testing.assert_allclose(scores.predictions[:, 0], [lines.mean() for lines in scores.lines], atol=1e-6)


def test_ordinal_thresholds_never_contradict_each_other():
    predictions = fitted(task_for(objective=Objective("ordinal", 5))).scores.predictions
    assert (np.diff(predictions, axis=1) <= 0).all()
    assert min(roc_auc_score(level <= UNSEEN, predictions[:, level - 1]) for level in range(1, 5)) > 0.9


def test_several_classes_are_learnt():
    predictions = fitted(task_for(objective=Objective("classes", 5))).scores.predictions
    np.testing.assert_allclose(predictions.sum(1), 1, atol=1e-5)
    assert np.corrcoef(predictions @ np.arange(5), UNSEEN)[0, 1] > 0.9


def test_bfloat16_and_the_fast_path_learn_as_well_as_stock_float32(monkeypatch):
    def loss(precision):
        tasks = [task_for(recipe={"precision": precision, "bag": 2}, seed=seed) for seed in range(3)]
        return np.mean([min(fitted(task).validation_loss) / task.targets.var() for task in tasks])

    fast, reduced = loss("float32"), loss("bfloat16")
    monkeypatch.setattr(devices, "cpu_trunk", lambda _, network, x: plain_trunk(network, x))
    stock = loss("float32")
    assert stock < 0.1
    assert max(fast, reduced) < stock + 0.01


def test_early_stopping_restores_the_best_epoch():
    noise = np.random.default_rng(0).normal(size=60)
    task = task_for(
        recipe={"epochs": 50, "patience": 2, "schedule": "constant"}, targets=noise, architecture=PAPER_LIKE
    )
    result = fitted(task)
    assert result.best_epoch == np.argmin(result.validation_loss) + 1 == len(result.validation_loss) - 2
    assert fitted(replace(task, recipe=replace(task.recipe, epochs=result.best_epoch))).model == result.model


def test_a_continued_fit_equals_an_unbroken_one():
    recipe = {"augmentation": Augmentation(True, 0.1, 0.1, 0.1, 0.1), "weight_decay": 0.1}
    task = task_for(recipe=recipe, architecture=PAPER_LIKE, checkpoint_seconds=0)
    states = []
    whole = fitted(task, lambda _, kind, data: kind == "checkpoint" and states.append(data["state"]))
    part = fitted(replace(task, until_epoch=2))
    assert (part.status, part.state) == ("suspended", states[1])
    rest = fitted(replace(task, state=part.state))
    assert (rest.status, rest.model, rest.validation_loss) == ("finished", whole.model, whole.validation_loss)
    assert fitted(replace(task, seed=1)).model != whole.model


def test_a_fit_that_is_stopped_within_its_first_epoch_gives_no_model(monkeypatch):
    monkeypatch.setattr(training, "STEP_EVENT_SECONDS", 0)
    stopped = fitted(task_for(), lambda context, *_: context.control(paused=False, stopping=True, cores=1))
    assert (stopped.status, stopped.model, stopped.scores) == ("stopped", None, None)


def test_stopping_keeps_the_best_weights():
    def stop_after_three(context, kind, data):
        context.control(paused=False, stopping=kind == "epoch" and data["epoch"] == 3, cores=1)

    task = task_for(recipe={"epochs": 100, "keep": "last"})
    stopped = fitted(task, stop_after_three)
    assert (stopped.status, len(stopped.train_loss)) == ("stopped", 3)
    assert stopped.model == fitted(replace(task, recipe=replace(task.recipe, keep="best"), until_epoch=3)).model
    assert stopped.scores.predictions.shape == (25, 1)


def test_divergence_is_a_result():
    result = fitted(task_for(recipe={"learning_rate": 1e30}, architecture=PAPER_LIKE))
    assert (result.status, result.model) == ("diverged", None)
    assert "lower learning rate" in result.reason


def test_running_out_of_memory_is_a_result():
    result = fitted(task_for(architecture=replace(PAPER_LIKE, dense=(Dense(2**50),))))
    assert result.status == "out_of_memory"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"groups": np.arange(60) % 40}, "also among those held out"),
        ({"groups": None, "validation": np.arange(30, 40)}, "also among those held out"),
        ({"train": np.arange(0)}, "no scans"),
        ({"targets": np.full(60, np.nan)}, "no label"),
        ({"objective": Objective("binary")}, "from 0 to 1"),
    ],
)
def test_unsound_fits_are_refused(changes, words):
    with pytest.raises(FitError, match=words):
        fitted(replace(task_for(), **changes))


def test_adam_takes_the_form_that_keras_uses():
    """Epsilon is added before the bias correction, as at the end of section 2 of Kingma and Ba."""
    weights, expected, mean, square = torch.ones(3), np.ones(3), 0.0, 0.0
    optimiser = Optimiser([weights], Recipe(learning_rate=0.1, betas=(0.7, 0.999), epsilon=0.01), 5)
    for step, gradient in enumerate(np.random.default_rng(0).normal(size=(5, 3)), 1):
        optimiser.prepare(step)
        optimiser.update([torch.tensor(gradient, dtype=torch.float32)])
        mean, square = 0.7 * mean + 0.3 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= 0.1 * np.sqrt(1 - 0.999**step) / (1 - 0.7**step) * mean / (np.sqrt(square) + 0.01)
    np.testing.assert_allclose(weights, expected, rtol=1e-5)


def test_a_step_can_be_replayed_from_fixed_buffers(monkeypatch):
    """As far as a processor can stand in for a CUDA graph: the step sees only the buffers that it was recorded with."""
    task = task_for(architecture=PAPER_LIKE)
    eager = fitted(task)
    monkeypatch.setattr(graphs, "record", lambda work: work)
    monkeypatch.setattr(devices.Device, "repeated", lambda _, step: graphs.Replayed(step))
    assert fitted(task).model == eager.model


@pytest.mark.parametrize("architecture", [presets.TABLE_1C, presets.RF_PAPER, presets.small_cnn((96,))])
@pytest.mark.parametrize("kind", ["number", "binary", "ordinal"])
def test_a_step_never_reads_a_value_back_from_its_device(architecture, kind):
    """A CUDA graph could not record it. Meta tensors have no values, so any such read raises."""
    network = training.Network(architecture, Objective(kind, 5)).to("meta")
    empty = partial(torch.empty, device="meta")
    outputs = network(empty(4, *architecture.window), empty(4, network.dropped_units))
    gradients = torch.autograd.grad(network.head.losses(outputs, empty(4)).mean(), list(network.parameters()))
    assert [each.shape for each in gradients] == [each.shape for each in network.parameters()]
