"""What a run's record.json holds. Nothing here identifies a patient."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from hepascope.project.cutoffs import Cutoffs
from hepascope.project.labels import Label
from hepascope.roi.placement import Adaptation
from hepascope.runs.protocol import Protocol
from hepascope.stats.estimate import Estimate

MAIN = "model"
TRIVIAL = "trivial"
TEST = "test"

type RunStatus = Literal["running", "finished", "stopped", "interrupted", "failed"]
type VerdictKind = Literal["useful", "weak", "none", "untrustworthy"]
type Metrics = dict[str, dict[str, dict[str, Estimate]]]  # by model, task and name


class Fact(BaseModel):
    model_config = ConfigDict(frozen=True)


class Target(Fact):
    """A label, and the tasks that it is scored as."""

    label: Label
    thresholds: tuple[int, ...] = ()  # a task asks whether the class index reaches one; none for a number
    cutoffs: Cutoffs | None = None  # a number's stage bands

    @property
    def is_number(self) -> bool:
        return self.label.kind == "number"

    @property
    def tasks(self) -> tuple[str, ...]:
        if self.label.kind == "stage":
            return tuple(f">={self.label.classes[threshold]}" for threshold in self.thresholds)
        return (self.label.name,)

    def event(self, task: str) -> str:
        """What a task's probability is the probability of: a stage or more, or the positive class."""
        return self.label.classes[1] if self.label.kind == "binary" else task

    def decision_threshold(self, votes: bool) -> float | None:
        """One half, never tuned, so that ordered probabilities give ordered decisions. A tied vote is negative."""
        return None if self.is_number else 0.5 + 1e-9 * votes


class Preparation(Fact):
    """How an ROI becomes a network's input. It is saved with the model, so that new scans are treated alike."""

    input: Literal["bmode", "rf"]
    normalise: Literal["levelled", "standard", "min-max", "none"]
    window: tuple[int, ...]  # (rows, columns), or (samples,) of an RF line
    stretch: bool = False  # the whole ROI becomes one window
    pixel_mm: float | None = None
    sampling_hz: float | None = None
    depth_mm: tuple[float, float] | None = None
    lines: int | None = None
    backbone: str = ""  # the pretrained network whose features are the input
    finder: Adaptation | None = None  # how the project's liver finder was adapted
    rf_liver: bool = False  # most RF windows were placed in the liver, and not at a fixed depth

    @property
    def text(self) -> str:
        if self.input == "rf":
            rate = f" at {self.sampling_hz / 1e6:g} MHz" if self.sampling_hz else ""
            depth = f", {self.depth_mm[0]:g} to {self.depth_mm[1]:g} mm deep" if self.depth_mm else ""
            return f"Windows of {self.window[0]} samples{rate} from up to {self.lines} RF lines{depth}"
        scale = f" of {self.pixel_mm:.2g} mm" if self.pixel_mm else ""
        if self.backbone:
            return f"Pretrained {self.backbone} features of the ROI"
        return f"{'The ROI as' if self.stretch else 'Windows of'} {self.window[1]} × {self.window[0]} pixels{scale}"


class ModelEntry(Fact):
    name: str  # as in the predictions' `model` column
    title: str
    role: Literal["model", "baseline", "comparator", "control"]
    note: str = ""


class FlowStep(Fact):
    """Scans left out for one reason. The first step, with no reason, is all that there were."""

    reason: str
    scans_excluded: int
    scans_left: int
    patients_left: int


class Verdict(Fact):
    kind: VerdictKind
    sentence: str
    criterion: str = ""  # what counted as useful
    p: float | None = None  # against no signal, over all tasks together


class Check(Fact):
    name: str
    passed: bool
    sentence: str


class Curve(Fact):
    """One network's training, by epoch. `fit` is the key that live events carry."""

    fit: str
    title: str
    model: str = MAIN
    task: str = ""  # only where each threshold has its own network
    fold: str = ""
    train_loss: tuple[float | None, ...] = ()
    validation_loss: tuple[float | None, ...] = ()  # empty for a refit
    best_epoch: int | None = None  # counted from 1
    samples: int = 0  # drawn in an epoch, after balancing


class Trial(Fact):
    """One architecture of a search. A nested search has one series of trials for each fold."""

    number: int
    fold: str
    state: Literal["complete", "pruned", "failed", "rejected"]
    layers: tuple[str, ...] = ()
    parameters: int = 0
    score: float | None = None  # the lowest median validation loss over epochs; lower is better
    best_epoch: int | None = None
    reason: str = ""
    winner: bool = False
    curves: tuple[Curve, ...] = ()


class ControlPoint(Fact):
    title: str
    model: str
    x: float  # a planted strength, a number of training patients, or 0 and 1 for sound and leaky
    task: str
    metric: Literal["r", "auc"]
    estimate: Estimate
    signal: bool


class ControlResult(Fact):
    kind: str
    sentence: str
    x_title: str = ""
    points: tuple[ControlPoint, ...] = ()


class Record(BaseModel):
    format: Literal[1] = 1
    id: int
    status: RunStatus
    protocol: Protocol
    target: Target
    started: datetime
    seconds: float = 0
    versions: dict[str, str] = {}
    device: str = ""
    fingerprint: str = ""  # of the scans, ROIs and labels, to tell when they have changed
    flow: tuple[FlowStep, ...] = ()
    labels: tuple[Label, ...] = ()  # every label of the project, as it was
    preparation: Preparation
    layers: tuple[str, ...] = ()  # of the saved model's first network
    parameters: int = 0
    models: tuple[ModelEntry, ...] = ()
    metrics: Metrics = {}
    checks: tuple[Check, ...] = ()
    verdict: Verdict | None = None
    control: ControlResult | None = None
    control_of: int | None = None  # the run that this one checks
    external: bool = False  # a saved model was scored here, and nothing trained
    times_scored: int = 0  # more than once if it was stopped, scored and resumed
    test_look: int | None = None  # 1 if this run was the first to score its test patients on this label
    notes: tuple[str, ...] = ()
    error: str = ""

    @property
    def cutoffs(self) -> Cutoffs | None:
        return self.target.cutoffs

    @property
    def input_text(self) -> str:
        return self.preparation.text
