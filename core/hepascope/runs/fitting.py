"""Handing fits to an executor, with live events, progress and a memory of what is done."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hepascope.jobs.executors import Executor
from hepascope.jobs.progress import Progress
from hepascope.jobs.tasks import Failure
from hepascope.learning.tasks import FitResult, FitTask
from hepascope.runs.facts import Curve
from hepascope.runs.fit_store import FitStore, Outcome

CHECKPOINT_SECONDS = 60
NOT_STARTED = Outcome(status="stopped")


@dataclass(frozen=True)
class Fit:
    """A task and its names. `names.fit` is its key, which is the same whenever the run is replayed."""

    names: Curve
    task: FitTask
    trial: int | None = None

    @property
    def key(self) -> str:
        return self.names.fit

    @property
    def epochs(self) -> int:
        return self.task.until_epoch or self.task.recipe.epochs

    def until(self, epoch: int) -> Fit:
        return replace(self, task=replace(self.task, until_epoch=epoch if epoch < self.task.recipe.epochs else None))

    def curve(self, outcome: Outcome) -> Curve:
        return self.names.model_copy(
            update={
                "train_loss": _finite(outcome.train_loss),
                "validation_loss": _finite(outcome.validation_loss),
                "best_epoch": outcome.best_epoch or None,
                "samples": outcome.samples,
            }
        )


class Fitter:
    """Progress is counted in epochs. Once the user has stopped, `run` gives what there is and trains nothing."""

    def __init__(self, executor: Executor, folder: Path, progress: Progress) -> None:
        self.executor = executor
        self.store = FitStore(folder)
        self.progress = progress
        self.cut_short = False
        self._counted: dict[str, float] = {}

    def run(self, fits: Sequence[Fit], on_end: Callable[[Fit, Outcome], None] | None = None) -> list[Outcome]:
        """Each fit's outcome, in order. `on_end` hears of each that was not cut short, as it ends."""
        outcomes: dict[str, Outcome] = {}

        def end(fit: Fit, outcome: Outcome) -> None:
            outcomes[fit.key] = outcome
            if on_end and outcome.status != "stopped":
                on_end(fit, outcome)

        for fit in fits:
            if (known := self.store.outcome(fit.key)) and (known := known.as_of(fit.task.until_epoch)):
                self._replay(fit, known)
                end(fit, known)
        waiting = [fit for fit in fits if fit.key not in outcomes]

        def on_event(index: int, kind: str, data: dict[str, Any]) -> None:
            fit = waiting[index]
            if kind == "checkpoint":
                self.store.save_state(fit.key, data["state"])
            elif kind == "step":
                self._count(fit, data["epoch"] - 1 + data["share"])
            elif kind == "epoch":
                self._send(fit, data["epoch"], data["train_loss"], data["validation_loss"])
                self._count(fit, data["epoch"])

        if waiting and not self.progress.stopping:
            tasks = [
                replace(fit.task, state=self.store.state(fit.key), checkpoint_seconds=CHECKPOINT_SECONDS)
                for fit in waiting
            ]
            for index, result in self.executor.run(tasks, self.progress, on_event):
                fit = waiting[index]
                if not isinstance(result, Failure):
                    outcome = self._saved(fit, result)
                elif result.kind == "refused":
                    raise result.exception()
                elif result.kind == "stopped":
                    continue
                else:
                    outcome = self._crashed(fit, result)
                if outcome.status != "stopped":
                    self._count(fit, fit.epochs)
                end(fit, outcome)
        for fit in waiting:
            if fit.key not in outcomes:
                outcomes[fit.key] = (self.store.outcome(fit.key) or NOT_STARTED).model_copy(
                    update={"status": "stopped"}
                )
            self.cut_short |= outcomes[fit.key].status == "stopped"
        return [outcomes[fit.key] for fit in fits]

    def _saved(self, fit: Fit, result: FitResult) -> Outcome:
        if result.status == "out_of_memory" and fit.trial is None:  # worth another try when the run is resumed
            return Outcome(status=result.status, reason=result.reason)
        earlier = self.store.outcome(fit.key) or NOT_STARTED
        if result.status == "stopped" and not result.train_loss:
            return earlier.model_copy(update={"status": "stopped"})
        if result.status == "out_of_memory":
            result = replace(result, train_loss=[*earlier.train_loss], validation_loss=[*earlier.validation_loss])
        outcome = self.store.save(fit.key, result)
        return outcome.as_of(fit.task.until_epoch) or outcome

    def _crashed(self, fit: Fit, failure: Failure) -> Outcome:
        update = {"status": "crashed", "reason": failure.reason, "model": None}
        outcome = (self.store.outcome(fit.key) or NOT_STARTED).model_copy(update=update)
        if fit.trial is not None:  # the search has moved on, and must do so again when it is resumed
            self.store.save_outcome(fit.key, outcome)
        return outcome

    def _replay(self, fit: Fit, outcome: Outcome) -> None:
        if (fresh := fit.epochs - self._counted.get(fit.key, 0)) <= 0:
            return
        self._counted[fit.key] = fit.epochs
        status = self.progress.status
        self.progress.begin(status.text, status.total, min(status.done + fresh, status.total or math.inf))
        if fit.trial is None:
            for epoch, loss in enumerate(outcome.train_loss):
                self._send(fit, epoch + 1, loss, outcome.validation_loss[epoch] if outcome.validation_loss else None)

    def _count(self, fit: Fit, epochs: float) -> None:
        if (fresh := epochs - self._counted.get(fit.key, 0)) > 0:
            self._counted[fit.key] = epochs
            status = self.progress.status
            self.progress.advance(min(fresh, (status.total or math.inf) - status.done))

    def _send(self, fit: Fit, epoch: int, train_loss: float, validation_loss: float | None) -> None:
        names = fit.names.model_dump(include={"fit", "title", "model", "task", "fold"})
        train, validation = _finite((train_loss, validation_loss))
        self.progress.send("epoch", **names, trial=fit.trial, epoch=epoch, train_loss=train, validation_loss=validation)


def _finite(losses: Iterable[float | None]) -> tuple[float | None, ...]:
    return tuple(loss if loss is not None and math.isfinite(loss) else None for loss in losses)
