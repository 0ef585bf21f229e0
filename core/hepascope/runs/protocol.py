"""A protocol: every choice that a run makes, as one TOML file."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any, Literal, Self

import tomli_w
from pydantic import Field, ValidationError, model_validator

from hepascope.errors import HepascopeError
from hepascope.files import write_whole
from hepascope.runs import settings
from hepascope.runs.settings import Section, setting

SHIPPED = ("bmode-quick", "bmode", "bmode-paper", "rf-quick", "rf", "rf-paper")
SHORT_KEYS = {"target": "target.label", "control": "control.kind", "batch": "training.batch", "model": "model.network"}
_REASONS = {
    "int_parsing": "it should be a whole number in digits alone, and a list needs commas, such as 2,4",
    "float_parsing": "it should be a number with a decimal point and no unit, such as 0.15 or 40e6",
    "tuple_type": "it should be a list in brackets and without quotes round it, such as [2, 4]",
    "missing": "it needs two numbers with a comma between them",
}

type Overrides = Mapping[str, Any] | Iterable[str]


class ProtocolError(HepascopeError):
    """A protocol cannot be found or read, or holds a value that is not allowed."""


class Protocol(Section):
    name: str = setting("custom", "Name", "What runs of this protocol are listed as.", max_length=100)
    title: str = setting("", "Title", "A few words for the list of protocols.")
    description: str = setting("", "Description", "What it does and when to choose it.")
    input: Literal["bmode", "rf"] = setting("bmode", "Input", "B-mode ROIs or RF lines.")
    seed: int = setting(0, "Seed", "The same seed gives the same split and the same numbers.", ge=0, lt=2**31)
    target: settings.TargetSettings = Field(
        default=settings.TargetSettings(), title="Target", description="What to predict."
    )
    samples: settings.SampleSettings = Field(
        default=settings.SampleSettings(), title="Samples", description="How an ROI becomes a network's input."
    )
    split: settings.SplitSettings = Field(
        default=settings.SplitSettings(), title="Split", description="Who trains and who is scored, always by patient."
    )
    model: settings.ModelSettings = Field(
        default=settings.ModelSettings(), title="Model", description="What is trained."
    )
    training: settings.TrainingSettings = Field(
        default=settings.TrainingSettings(), title="Training", description="How each network is trained."
    )
    search: settings.SearchSettings = Field(
        default=settings.SearchSettings(), title="Search", description="Used when the network is `search`."
    )
    verdict: settings.VerdictSettings = Field(
        default=settings.VerdictSettings(), title="Verdict", description="What counts as useful, fixed before the run."
    )
    control: settings.ControlSettings = Field(
        default=settings.ControlSettings(), title="Control", description="Checks of the method and of the cohort."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        other = settings.RF_ONLY if self.input == "bmode" else settings.BMODE_ONLY
        for network in (self.model.network, *self.model.comparators):
            if network in other:
                raise ValueError(f"the network {network} does not take {self.input} input; choose another")
        if self.model.network in settings.PRETRAINED and set(self.model.comparators) - {"direct"}:
            raise ValueError("pretrained features cannot share a run with other networks; clear model.comparators")
        for key in ("convolutions", "filters", "kernel", "dense_layers", "units"):
            low, high = getattr(self.search, key)
            if low > high:
                raise ValueError(f"search.{key} runs from {low} down to {high}; give the smaller number first")
        if self.samples.depth_mm and not 0 <= self.samples.depth_mm[0] < self.samples.depth_mm[1]:
            raise ValueError("samples.depth_mm needs the shallow end first, such as [25, 75]")
        return self

    def changed(self, overrides: Overrides) -> Protocol:
        """A copy with other values, given as {"training.epochs": 5} or as ["training.epochs=5"].

        The section may be left out where the key is unambiguous. An empty value clears an optional setting.
        """
        data = self.model_dump()
        pairs = overrides.items() if isinstance(overrides, Mapping) else map(_pair, overrides)
        for key, value in pairs:
            section, _, name = _full_key(key).rpartition(".")
            owner = getattr(self, section) if section else self
            if isinstance(value, str):
                value = _typed(value, type(owner), name)
            (data[section] if section else data)[name] = value
        return _validated(data, "The protocol")

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(exclude_none=True))

    def save(self, path: Path) -> None:
        write_whole(path, self.to_toml())


def shipped_protocols() -> list[Protocol]:
    """The protocols that come with Hepascope, in the order in which to offer them."""
    return [load_protocol(name) for name in SHIPPED]


def load_protocol(name_or_path: str | Path, overrides: Overrides = ()) -> Protocol:
    """A shipped protocol by name, or a TOML file. A file may say `extends = "bmode"` and list only its changes."""
    return _validated(_read(name_or_path), f"The protocol {Path(name_or_path).name}").changed(overrides)


def _read(name_or_path: str | Path) -> dict[str, Any]:
    name = str(name_or_path).lower()
    shipped = resources.files("hepascope_resources") / "protocols" / f"{name}.toml"
    source = shipped if name in SHIPPED else Path(name_or_path)
    if not source.is_file():
        raise ProtocolError(f"There is no protocol {name_or_path}. Name a TOML file or one of {', '.join(SHIPPED)}.")
    try:
        data = tomllib.loads(source.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ProtocolError(
            f"Cannot read the protocol {source.name}: {error}. Correct it and save it as UTF-8."
        ) from error
    data.setdefault("name", Path(source.name).stem)
    if not (parent := str(data.pop("extends", "")).strip().lower()):
        if "input" not in data:
            raise ProtocolError(
                f'The protocol {source.name} names no input. Start it with a line such as extends = "rf".'
            )
        return data
    if parent not in SHIPPED:
        raise ProtocolError(f"The protocol {source.name} extends {parent}. It can extend {', '.join(SHIPPED)}.")
    base = _read(parent)
    for key, value in data.items():
        base[key] = base[key] | value if isinstance(base.get(key), dict) and isinstance(value, dict) else value
    return base


def _keys() -> list[str]:
    keys = []
    for name, field in Protocol.model_fields.items():
        inner = type(field.default).model_fields if isinstance(field.default, Section) else None
        keys += [f"{name}.{key}" for key in inner] if inner else [name]
    return keys


def _full_key(key: str) -> str:
    wanted = key.strip().lower().replace("-", "_")
    wanted = SHORT_KEYS.get(wanted, wanted)
    matches = [full for full in _keys() if wanted in (full, full.partition(".")[2])]
    if len(matches) == 1:
        return matches[0]
    raise ProtocolError(f"The protocol has no setting {key}. {_hint(wanted)}")


def _hint(key: str) -> str:
    by_name = {full.rpartition(".")[2]: full for full in _keys()}
    close = difflib.get_close_matches(key.rpartition(".")[2], by_name, n=1)
    return f"Did you mean {by_name[close[0]]}?" if close else "`hepascope protocols NAME` lists the settings."


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ProtocolError(f"The setting {text} has no value. Write it as KEY=VALUE, such as training.epochs=10.")
    return key, re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip())


def _typed(text: str, section: type[Section], name: str) -> Any:
    """Split a typed list and clear an optional value. Pydantic reads the numbers."""
    field = section.model_fields[name]
    if field.default is None and text.lower() in ("", "none"):
        return None
    if isinstance(field.default, tuple) or name == "depth_mm":
        return [item for item in text.strip("[]() ").split(",") if item.strip()]
    return text


def _validated(data: dict[str, Any], subject: str) -> Protocol:
    try:
        return Protocol.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in first["loc"] if isinstance(part, str))
        if first["type"] == "extra_forbidden":
            raise ProtocolError(f"{subject} has no setting {key}. {_hint(key)}") from error
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        value = ",".join(map(str, first["input"])) if isinstance(first["input"], list) else first["input"]
        where = f"cannot have {key} = {value}" if key else "cannot run"
        in_a_list = first["type"] == "float_parsing" and isinstance(first["loc"][-1], int)
        reason = _REASONS.get(first["type"], reason) + ", and a list needs commas, such as 25,80" * in_a_list
        raise ProtocolError(f"{subject} {where}: {reason}.") from error
