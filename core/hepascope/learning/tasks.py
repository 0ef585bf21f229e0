"""The work that an executor can be given, and what comes back. All of it is plain data, and none needs torch.

`data` is the key under which `datasets.pack`'s arrays were shared, and items are indices into them.
"""

from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from hepascope.learning.architectures import Architecture
from hepascope.learning.recipes import Objective, Reading, Recipe


def no_items() -> np.ndarray:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Model:
    """A trained network. `weights` is the content of a safetensors file."""

    architecture: Architecture
    objective: Objective
    reading: Reading
    weights: bytes = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        """All but the weights."""
        return {name: asdict(getattr(self, name)) for name in ("architecture", "objective", "reading")}

    @classmethod
    def from_json(cls, data: dict[str, Any], weights: bytes) -> "Model":
        architecture = Architecture.from_json(data["architecture"])
        return cls(architecture, Objective(**data["objective"]), Reading(**data["reading"]), weights)


@dataclass(frozen=True, eq=False)
class Scores:
    """Predictions for some items, in the order asked, with the columns that `Objective` lists.

    For RF, `lines` holds each item's predictions by line, as (lines, columns), and `votes` the share of its lines above
    0.5 (for `classes`, the share that chose each class).
    """

    predictions: np.ndarray
    lines: list[np.ndarray] | None = None
    votes: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class FitTask:
    """Fit one network and score some items with it.

    `targets` and `groups` have one entry for each item of the data set. Given `groups` (patients, as whole numbers),
    training refuses a group that is on two sides, and each group weighs the same in the validation loss.

    `until_epoch` suspends the fit there. Its result's `state`, put in a copy of the task, continues it exactly as if it
    had never stopped. The task sends an `epoch` event (epoch, epochs, train_loss, validation_loss, samples, seconds)
    after each epoch, a `step` event (epoch, share) about once a second, and, if `checkpoint_seconds` is set, a
    `checkpoint` event (epoch, state) after an epoch that ends that long since the last one.
    """

    function: ClassVar[str] = "hepascope.learning.training:fit"

    architecture: Architecture
    objective: Objective
    recipe: Recipe
    data: str
    targets: np.ndarray
    train: np.ndarray
    validation: np.ndarray = field(default_factory=no_items)
    score: np.ndarray = field(default_factory=no_items)
    groups: np.ndarray | None = None
    seed: int = 0
    until_epoch: int | None = None
    state: bytes | None = field(default=None, repr=False)
    checkpoint_seconds: float | None = None
    return_model: bool = True

    @property
    def memory_bytes(self) -> int:
        return self.architecture.memory_bytes(self.recipe.batch * self.recipe.bag)


@dataclass(frozen=True, eq=False)
class FitResult:
    """How a fit went. Epochs count from 1, and a number's loss is its mean squared error in its own unit.

    `model` and `scores` come from `best_epoch`. They are None if the fit `diverged` or ran `out_of_memory`, and
    `reason` then says so in words. A `suspended` fit has a `state` to continue from, and a `stopped` one has its
    last checkpoint, if any. One that was stopped within its first epoch has learnt too little to give a model.
    """

    status: Literal["finished", "suspended", "stopped", "diverged", "out_of_memory"]
    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    best_epoch: int = 0
    model: Model | None = None
    scores: Scores | None = None
    state: bytes | None = field(default=None, repr=False)
    reason: str = ""
    samples_per_epoch: int = 0
    seconds: float = 0.0
    device: str = ""

    @property
    def out_of_memory(self) -> bool:
        return self.status == "out_of_memory"


@dataclass(frozen=True, eq=False)
class ApplyTask:
    """Score items with a trained network, in float32. Gives `Scores`."""

    function: ClassVar[str] = "hepascope.learning.applying:apply"

    model: Model
    data: str
    items: np.ndarray


@dataclass(frozen=True, eq=False)
class SaliencyTask:
    """Where these models' mean prediction is sensitive. Gives a (depth, lateral) map from 0 to 1 for each item."""

    function: ClassVar[str] = "hepascope.learning.applying:saliency"

    models: tuple[Model, ...]
    data: str
    items: np.ndarray


@dataclass(frozen=True, eq=False)
class OnnxTask:
    """Gives the bytes of an ONNX file that scores one item: `each` is (models, columns), and `prediction` their mean.

    Its input is `windows`, as (windows, rows, columns) of a picture or (lines, depths, samples) of RF. With a
    `backbone` (see `FeaturesTask`) it is the whole `picture`. With `votes`, an RF model gives `Scores.votes`.
    """

    function: ClassVar[str] = "hepascope.learning.exporting:to_onnx"

    models: tuple[Model, ...]
    metadata: dict[str, str] = field(default_factory=dict)
    votes: bool = False
    backbone: str | None = None
    folder: str | None = None


@dataclass(frozen=True, eq=False)
class FeaturesTask:
    """Gives a pretrained network's (items, features) for pictures whose greys run from 0 to 255.

    `network` is `resnet18` or `dinov2-small`. Its weights come from `folder`, or else from Hugging Face.
    """

    function: ClassVar[str] = "hepascope.learning.pretrained:features"

    network: str
    data: str
    items: np.ndarray
    folder: str | None = None
