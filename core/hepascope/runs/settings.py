"""The sections of a protocol. Titles and descriptions are what the window's form shows."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

type Network = Literal[
    "small", "search", "table-1a", "table-1b", "table-1c", "rf-paper", "han", "nguyen", "resnet18", "dinov2-small"
]
type Comparator = Literal["small", "table-1a", "table-1b", "table-1c", "rf-paper", "han", "nguyen", "direct"]
type ControlKind = Literal["none", "shuffled", "planted", "learning-curve", "leakage-audit"]
type Share = Annotated[float, Field(gt=0, le=1)]
type Span = tuple[Annotated[int, Field(ge=1, le=1024)], Annotated[int, Field(ge=1, le=1024)]]

PRETRAINED = ("resnet18", "dinov2-small")
BMODE_ONLY = ("table-1a", "table-1b", "table-1c", *PRETRAINED)
RF_ONLY = ("rf-paper", "han", "nguyen")


def setting(default: Any, title: str, description: str, *, only: str | None = None, **limits: Any) -> Any:
    """A field. `only` names the input, "bmode" or "rf", that it applies to."""
    return Field(default, title=title, description=description, json_schema_extra={"only": only}, **limits)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _choices_in_any_case(cls, value: Any, info: ValidationInfo) -> Any:
        if cls.model_fields[info.field_name or ""].annotation is str:
            return value
        if isinstance(value, list):
            return [cls._choices_in_any_case(item, info) for item in value]
        return value.strip(" \"'").lower() if isinstance(value, str) else value


class TargetSettings(Section):
    label: str = setting("", "Label", "The label to predict. Empty picks the cohort's velocity or stage.")
    stages: Literal["ordinal", "binary", "direct"] = setting(
        "ordinal",
        "Model for stages",
        "One ordinal model whose thresholds cannot contradict each other, one binary model for each threshold, "
        "or one model with a class for each stage.",
    )
    thresholds: tuple[int, ...] = setting(
        (), "Stage thresholds", "The thresholds to test, such as 2, 4 for ≥F2 and ≥F4. Empty tests all."
    )

    @field_validator("thresholds", mode="before")
    @classmethod
    def _as_results_name_them(cls, value: Any) -> Any:
        return [str(item).strip(" \"'").lstrip(">=≥Ff") for item in value] if isinstance(value, list) else value


class SampleSettings(Section):
    resize: Literal["square", "stretch"] = setting(
        "square",
        "Resampling",
        "Square keeps one pixel size for the whole cohort. Stretch brings every ROI to the width and height below.",
        only="bmode",
    )
    width: int = setting(343, "Width", "In pixels. With square pixels, the most.", only="bmode", ge=8, le=1024)
    height: int = setting(156, "Height", "In pixels. With square pixels, the most.", only="bmode", ge=8, le=1024)
    enlarge_patches: bool = setting(
        False, "Enlarge patches", "Stretch pictures that are already small patches, too.", only="bmode"
    )
    window_pixels: int = setting(
        48, "Window", "With square pixels, the side of the windows that the network reads.", only="bmode", ge=8, le=1024
    )
    normalise: Literal["levelled", "standard", "min-max"] = setting(
        "standard",
        "Normalisation",
        "Standard gives each ROI zero mean and unit deviation. Min-max scales it to lie between 0 and 1. Levelled "
        "keeps B-mode's contrast and a trace of its brightness, and takes the fall with depth out of RF.",
    )
    window_samples: int = setting(
        1024, "Window", "Samples of a line that the network sees at once.", only="rf", ge=64, le=8192
    )
    sampling_hz: float | None = setting(
        None, "Sampling rate (Hz)", "Every frame is resampled to this. Empty takes the cohort's lowest.",
        only="rf", ge=1e6, le=1e9,
    )  # fmt: skip
    depth_mm: tuple[float, float] | None = setting(
        None, "Depth range (mm)", "Keep only this part of the ROI, to leave out the body wall. Empty keeps all.",
        only="rf",
    )  # fmt: skip
    lines: int = setting(256, "Lines", "The most lines of a frame to use, evenly spread.", only="rf", ge=1, le=1024)


class SplitSettings(Section):
    scheme: Literal["cross-validation", "test-set", "sites"] = setting(
        "cross-validation",
        "Scoring",
        "Score every patient by cross-validation, score one locked test set, or leave out one site at a time.",
    )
    folds: int = setting(
        5, "Folds", "For cross-validation. A small cohort gets fewer, but at least three.", ge=2, le=20
    )
    test_share: float = setting(0.15, "Test share", "The share of patients in the test set.", ge=0.05, le=0.5)
    site: str = setting("", "Site label", "The label that names the site. Empty takes `site`, or else the scanner.")
    validation_folds: int = setting(
        1,
        "Validation folds",
        "Folds within the training patients, for stopping, choosing and calibrating. With 1, a share is held out.",
        ge=1,
        le=10,
    )
    validation_share: float = setting(
        0.15, "Validation share", "With one validation fold, its share of the training patients.", ge=0.05, le=0.5
    )


class ModelSettings(Section):
    network: Network = setting("small", "Network", "A named network, pretrained features, or a search for one.")
    pretrained_folder: str = setting(
        "", "Pretrained weights", "A folder with model.safetensors. Empty downloads them from Hugging Face, once.",
        only="bmode",
    )  # fmt: skip
    final: Literal["ensemble", "refit"] = setting(
        "ensemble",
        "Final model",
        "Average the networks of the validation folds, or train once more on training and validation together.",
    )
    calibrate: bool = setting(False, "Calibrate", "Rescale predictions on the validation folds.")
    line_score: Literal["mean", "vote"] = setting(
        "mean", "Score of a frame", "The mean probability of its lines, or the share that vote positive.", only="rf"
    )
    pool: bool = setting(True, "Pool by exam", "Judge the mean of an exam's scans rather than each scan.")
    comparators: tuple[Comparator, ...] = setting(
        (), "Comparators", "Other networks to train on the same split. Direct is the model with a class a stage."
    )


class TrainingSettings(Section):
    epochs: int = setting(30, "Epochs", "The most that a network trains for.", ge=1, le=10_000)
    patience: int = setting(
        0, "Patience", "Stop after this many epochs without a lower validation loss. 0 never stops.", ge=0, le=10_000
    )
    batch: int = setting(32, "Batch size", "Images or RF lines in one step.", ge=2, le=8192)
    learning_rate: float = setting(1e-3, "Learning rate", "Adam's step size.", gt=0, le=10)
    beta1: float = setting(0.9, "Adam β₁", "Decay of the mean gradient.", ge=0, lt=1)
    beta2: float = setting(0.999, "Adam β₂", "Decay of the mean squared gradient.", ge=0, lt=1)
    epsilon: float = setting(1e-8, "Adam ε", "Guards the division.", gt=0, le=1)
    keep: Literal["best", "last"] = setting(
        "best", "Weights to keep", "Those of the epoch with the lowest validation loss, or the last."
    )
    samples_per_epoch: int | None = setting(
        None, "Samples an epoch", "Empty takes each training image or RF line once.", ge=2, le=100_000_000
    )
    bag: int = setting(1, "Windows a sample", "Windows of one scan that are judged together.", ge=1, le=256)
    standardise_target: bool = setting(
        True, "Standardise the target", "Train a number on zero mean and unit deviation."
    )
    weight_decay: float = setting(0.0, "Weight decay", "Pulls weights towards zero.", ge=0, le=1)
    schedule: Literal["constant", "cosine"] = setting(
        "constant", "Schedule", "Keep the learning rate, or warm it up and let it fall to zero."
    )
    augment: bool = setting(
        False, "Augment", "Vary training scans in ways that ultrasound allows. Nothing is turned upside down."
    )
    balance: bool = setting(False, "Balance classes", "Draw the smaller class as often as the larger.")


class SearchSettings(Section):
    method: Literal["guided", "random"] = setting(
        "guided",
        "Method",
        "Guided learns from earlier trials and drops weak ones early. Random trains every draw on every fold.",
    )
    space: Literal["texture", "paper"] = setting(
        "texture",
        "Space",
        "Texture networks sum up each feature over the window. The paper's flatten their last map, and draw batch "
        "norm, pooling and dropout at even odds.",
    )
    trials: int = setting(24, "Architectures", "How many to try.", ge=1, le=2000)
    batch: int = setting(8, "Trials a round", "Suggested together, whatever the number of workers.", ge=1, le=256)
    convolutions: Span = setting((1, 10), "Convolutions", "The fewest and the most.")
    filters: Span = setting((2, 64), "Filters", "The fewest and the most in a convolution.")
    kernel: Span = setting((2, 11), "Kernel size", "The smallest and the largest.")
    dense_layers: Span = setting((2, 5), "Dense layers", "The fewest and the most, counting the output.")
    units: Span = setting((3, 256), "Units", "The fewest and the most in a dense layer.")
    max_parameters: int = setting(
        50_000_000, "Most parameters", "A larger draw is recorded and drawn again.", ge=1000, le=1_000_000_000
    )
    max_memory_gb: float = setting(
        8.0, "Most memory (GB)", "A draw that needs more to train is recorded and drawn again.", gt=0
    )
    max_mflops: float | None = setting(
        None, "Most work (MFLOP)", "A draw that needs more for one sample is recorded and drawn again.", gt=0
    )


class VerdictSettings(Section):
    useful_auc: float = setting(0.75, "Useful AUC", "What the lower 95% bound of an AUC must reach.", gt=0.5, lt=1)
    useful_limits_width: float | None = setting(
        None,
        "Useful limits of agreement",
        "The widest span from lower to upper limit, in the label's unit. Empty takes the middle stage band.",
        gt=0,
    )
    useful_r: float = setting(
        0.75, "Useful correlation", "For a number without stage bands, what the lower bound of r must reach.",
        gt=0, lt=1,
    )  # fmt: skip


class ControlSettings(Section):
    kind: ControlKind = setting("none", "Control", "Turns the run into a check of the method or the cohort.")
    strengths: tuple[Share, ...] = setting(
        (0.05, 0.15, 0.45), "Planted strengths", "How much of the finest texture the planted effect removes.",
        min_length=1, max_length=20,
    )  # fmt: skip
    shares: tuple[Share, ...] = setting(
        (0.25, 0.5, 0.75), "Learning-curve shares", "Shares of the training patients to try, besides all of them.",
        min_length=1, max_length=20,
    )  # fmt: skip

    @property
    def real_labels(self) -> bool:
        return self.kind not in ("shuffled", "planted")
