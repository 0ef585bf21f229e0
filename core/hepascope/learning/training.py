"""The one training loop, for every network and device."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from hepascope.errors import Stopped
from hepascope.jobs.tasks import Context
from hepascope.learning.devices import Device, is_out_of_memory
from hepascope.learning.feeding import Feed, augment
from hepascope.learning.network import Network, Norm, to_bytes
from hepascope.learning.optimisers import Optimiser
from hepascope.learning.refusals import check_fit
from hepascope.learning.scoring import item_losses, item_scores, window_outputs
from hepascope.learning.tasks import FitResult, FitTask, Model
from hepascope.learning.windows import Layout, batch_size

STEP_EVENT_SECONDS = 1.0
KERAS_MOMENTUM = 0.01


class Diverged(Exception):
    """The loss is no longer a number."""


def fit(context: Context, task: FitTask) -> FitResult:
    check_fit(task)
    started = time.perf_counter()
    precision = task.recipe.precision
    if precision == "auto" and task.architecture.reads_lines:
        precision = "float32"  # bfloat16's eight bits would round the weak echoes of deep tissue away
    device = Device(context, precision)
    try:
        with device.in_use():
            result = Fit(context, task, device).run()
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        reason = f"{task.architecture.name} ran out of memory. Use a smaller batch or network."
        result = FitResult("out_of_memory", reason=reason)
    return replace(result, seconds=time.perf_counter() - started, device=str(device.hardware))


class Fit:
    """Each epoch draws from its own seed, so that a fit continued from `state` equals an unbroken one."""

    def __init__(self, context: Context, task: FitTask, device: Device) -> None:
        self.context, self.task, self.recipe, self.device = context, task, task.recipe, device
        self.layout = Layout(context.arrays["shapes"], task.architecture)
        self.classes = None if task.objective.kind == "number" else task.targets[task.train].astype(np.int64)
        self.samples = self.layout.samples_per_epoch(task.train, self.classes, self.recipe)
        self.batch = batch_size(self.samples, self.recipe)
        self.steps = math.ceil(self.samples / self.batch)
        self.validation = (
            self.layout.grid(task.validation, self.recipe.validation_windows) if len(task.validation) else None
        )

        self.network = Network(task.architecture, task.objective)
        self.network.initialise(np.random.SeedSequence([task.seed, 0]))
        self.network.head.start_from(task.targets[task.train], standardise=self.recipe.standardise_targets)
        with device.turn():
            self.feed = Feed(context.arrays["values"], task.architecture.window, device.torch_device)
            self.network.to(device.torch_device)
        self.optimiser = Optimiser(list(self.network.parameters()), self.recipe, self.steps * self.recipe.epochs)

        self.train_loss: list[float] = []
        self.validation_loss: list[float] = []
        self.best: dict[str, Tensor] = {}
        self.checkpoint = task.state
        if task.state:
            self._restore(task.state)

    @property
    def epoch(self) -> int:
        """How many epochs are finished."""
        return len(self.train_loss)

    @property
    def least_loss_epoch(self) -> int:
        return int(np.argmin(self.validation_loss)) + 1 if self.validation_loss else self.epoch

    @property
    def finished(self) -> bool:
        patience = self.recipe.patience
        out_of_patience = patience is not None and self.epoch - self.least_loss_epoch >= max(patience, 1)
        return out_of_patience or self.epoch >= self.recipe.epochs

    def run(self) -> FitResult:
        try:
            self._train()
        except Stopped:
            return self._result("stopped", self.checkpoint) if self.epoch else FitResult("stopped")
        except Diverged:
            reason = f"The loss stopped being a number in epoch {self.epoch + 1}. Try a lower learning rate."
            return FitResult("diverged", self.train_loss, self.validation_loss, reason=reason)
        return self._result("finished", None) if self.finished else self._result("suspended", self._state())

    def _train(self) -> None:
        task, step = self.task, self.device.repeated(self._step)
        saved_at = time.perf_counter()
        while not self.finished and (task.until_epoch is None or self.epoch < task.until_epoch):
            started = time.perf_counter()
            train_loss, validation_loss = self._train_epoch(step), self._validate()
            self.train_loss.append(train_loss)
            if validation_loss is not None:
                self.validation_loss.append(validation_loss)
            if self.least_loss_epoch == self.epoch:
                self.best = self.network.snapshot()
            self.context.send(
                "epoch",
                epoch=self.epoch,
                epochs=self.recipe.epochs,
                train_loss=train_loss,
                validation_loss=validation_loss,
                samples=self.steps * self.batch,
                seconds=time.perf_counter() - started,
            )
            if task.checkpoint_seconds is not None and time.perf_counter() - saved_at >= task.checkpoint_seconds:
                self.checkpoint, saved_at = self._state(), time.perf_counter()
                self.context.send("checkpoint", epoch=self.epoch, state=self.checkpoint)

    def _train_epoch(self, step: Callable[..., Tensor]) -> float:
        recipe, place = self.recipe, self.device.torch_device
        rng = np.random.default_rng([self.task.seed, self.epoch + 1])
        generator = torch.Generator(place).manual_seed(int(rng.integers(2**62)))
        items, places = self.layout.draw(self.task.train, self.classes, recipe, rng)
        targets = torch.tensor(self.task.targets[items], dtype=torch.float32, device=place).split(self.batch)
        total, told_at = torch.zeros((), device=place), time.perf_counter()
        self.network.train()
        for index, windows in enumerate(self.feed.batches(places, self.batch * recipe.bag)):
            self.context.check()
            number = self.epoch * self.steps + index + 1
            if number <= 2:
                self._set_norm_momentum(number)
            with self.device.turn():
                self.optimiser.prepare(number)
                chances = torch.empty(len(windows), self.network.dropped_units, device=place)
                if self.network.dropped_units:
                    chances.uniform_(generator=generator)
                total += step(augment(windows, recipe.augmentation, recipe.bag, generator), targets[index], chances)
            if time.perf_counter() - told_at >= STEP_EVENT_SECONDS:
                _finite(float(total))
                self.context.send("step", epoch=self.epoch + 1, share=(index + 1) / self.steps)
                told_at = time.perf_counter()
        return _finite(float(total)) / self.steps * self.network.head.loss_unit

    def _step(self, windows: Tensor, targets: Tensor, chances: Tensor) -> Tensor:
        outputs = self.network(windows, chances, self.device.trunk, self.device.dtype)
        if self.recipe.bag > 1:
            outputs = outputs.unflatten(0, (-1, self.recipe.bag)).mean(1)
        loss = self.network.head.losses(outputs, targets).mean()
        self.optimiser.update(torch.autograd.grad(loss, self.optimiser.parameters))
        return loss.detach()

    def _set_norm_momentum(self, step: int) -> None:
        """Start the running statistics at the first batch's. Keras starts them at 0 and 1, and its networks do too."""
        momentum = self.task.architecture.norm_momentum
        for module in self.network.modules():
            if isinstance(module, Norm):
                module.momentum = 1.0 if step == 1 and momentum > KERAS_MOMENTUM else momentum

    def _validate(self) -> float | None:
        task = self.task
        if self.validation is None:
            return None
        outputs = window_outputs(
            self.network, self.feed, self.validation, self.device, self.device.dtype, self.context.check
        )
        losses = item_losses(self.network, outputs, self.validation, task.targets[task.validation], self.recipe.reading)
        groups = task.validation if task.groups is None else task.groups[task.validation]
        _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        weights = 1 / sizes[group_of]
        if self.recipe.balance and self.classes is not None:
            classes = task.targets[task.validation].astype(np.int64)
            weights /= np.bincount(classes, weights)[classes]
        return _finite(float(np.average(losses, weights=weights)))

    def _result(self, status: Literal["finished", "suspended", "stopped"], state: bytes | None) -> FitResult:
        task, reading = self.task, self.recipe.reading
        keeps_best = self.recipe.keep == "best" or status == "stopped"
        if self.best and keeps_best:
            self.network.load_state_dict(self.best)
        scores = model = None
        if len(task.score):
            grid = self.layout.grid(task.score, reading.windows)
            outputs = window_outputs(self.network, self.feed, grid, self.device, torch.float32, self.context.wait)
            if not bool(outputs.isfinite().all()):
                reason = "Its predictions are not numbers. Try a lower learning rate."
                return FitResult("diverged", self.train_loss, self.validation_loss, reason=reason)
            scores = item_scores(self.network, outputs, grid, reading)
        if task.return_model:
            model = Model(task.architecture, task.objective, reading, to_bytes(self.network.state_dict()))
        best_epoch = self.least_loss_epoch if keeps_best else self.epoch
        curves = self.train_loss, self.validation_loss
        return FitResult(status, *curves, best_epoch, model, scores, state, samples_per_epoch=self.samples)

    def _parts(self) -> dict[str, Tensor]:
        parts = {"now": self.network.state_dict(), "best": self.best, "optimiser": self.optimiser.state()}
        return {f"{part}/{name}": values for part, tensors in parts.items() for name, values in tensors.items()}

    def _state(self) -> bytes:
        curves = {"train_loss": self.train_loss, "validation_loss": self.validation_loss}
        return to_bytes(
            self._parts() | {name: torch.tensor(curve, dtype=torch.float64) for name, curve in curves.items()}
        )

    def _restore(self, state: bytes) -> None:
        saved = safetensors.torch.load(state)
        self.train_loss, self.validation_loss = saved["train_loss"].tolist(), saved["validation_loss"].tolist()
        self.best = self.network.snapshot() if self.epoch else {}
        for name, values in self._parts().items():
            values.copy_(saved[name])


def _finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise Diverged
    return loss
