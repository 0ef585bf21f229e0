"""Turning a column's meaning into a label, and text into that label's values."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from hepascope.cohort.classes import YES_NO, category_key, graver_last, spellings
from hepascope.cohort.meanings import (
    FASTEST_TYPICAL_M_S,
    Column,
    names_no_liver_stiffness,
    scales_in,
    split_stage,
    split_unit,
    words_of,
)
from hepascope.cohort.velocities import IQR_LIMITS, in_m_s
from hepascope.formats.sheets_values import DecimalMark, column_key, fold, is_missing, parse_quantity
from hepascope.project.labels import Label, LabelError, Value

KPA_TO_VELOCITY = "m/s = √(kPa / 3), from E = 3ρv² with ρ = 1000 kg/m³"
POSSIBLE_M_S = (0.1, 10)
SOFTEST_KPA = 2
RESERVED_NAMES = {"file", "patient", "exam", "scan", "excluded", "flags", "roi_x", "roi_y", "roi_width", "roi_height"}

_DEFINITIONS: dict[str, dict[str, object]] = {
    "velocity": {"kind": "number", "unit": "m/s", "method": "shear wave"},
    "shear-wave-kpa": {"kind": "number", "unit": "m/s", "method": "shear wave", "conversion": KPA_TO_VELOCITY},
    "fibroscan-kpa": {"kind": "number", "unit": "kPa", "method": "FibroScan"},
    "mr-kpa": {"kind": "number", "unit": "kPa", "method": "MR elastography"},
    "metavir": {"kind": "stage", "scale": "METAVIR", "classes": ("F0", "F1", "F2", "F3", "F4")},
    "ishak": {"kind": "stage", "scale": "Ishak", "classes": tuple("0123456")},
    "nash-crn": {"kind": "stage", "scale": "NASH CRN", "classes": tuple("01234")},
}
_PARTICULAR = re.compile(r"spleen|splenic|ssm|kidney|renal|lesion|left|min|max|\d+$|\d_kpa$")
# What statistics programs have users type for a value that is missing.
_MISSING_CODE = re.compile(r"-1|-9+|99+|88[89]+")
_NEVER_ZERO = re.compile(r"\b(bmi|weight|height|waist|platelets?|plt|albumin|creatinine|inr|alt|ast|cap)\b")


def define_label(column: Column, meaning: str, other_texts: Iterable[str] = ()) -> Label:
    """`other_texts` are values that the project already has for this label, which the definition must also hold."""
    stem, _ = split_unit(column.name)
    name = column_key(stem) or "label"
    if meaning == "shear-wave-kpa" and _PARTICULAR.search(name):  # `swv` is the liver's, and what runs take by default
        name = f"{name.replace('_kpa', '')}_m_s"
    elif meaning == "shear-wave-kpa" and not name.startswith("swv"):
        name = "swv"
    elif meaning == "shear-wave-kpa" or name in RESERVED_NAMES:
        name = name.replace("_kpa", "") + "_label" * (name in RESERVED_NAMES)
    facts = {"name": name, "column": column.name, "meaning": meaning}
    texts = [*other_texts, *filter(None, column.cells)]
    if meaning in _DEFINITIONS:
        facts |= _DEFINITIONS[meaning]  # type: ignore[arg-type]
        if facts["kind"] == "stage" and not {"fibroscan", "swe", "te", "mre"} & set(column.words.split()):
            facts["method"] = "biopsy"
        if meaning == "velocity" and any("kpa" in fold(text) for text in texts):
            facts["conversion"] = KPA_TO_VELOCITY
        return Label.model_validate(facts)
    if meaning == "number":
        quantities = [
            quantity for text in set(texts) if (quantity := parse_quantity(text, "comma" if "," in text else "point"))
        ]
        units = Counter(quantity.unit for quantity in quantities if quantity.unit)
        unit = column.unit or next((unit for unit, _ in units.most_common()), "")
        if not unit and {quantity.value for quantity in quantities} == {0, 1}:
            return Label(**facts, kind="binary", classes=("0", "1"))  # type: ignore[arg-type]
        return Label(**facts, kind="number", unit=unit)  # type: ignore[arg-type]
    classes = tuple(spellings(texts).values())
    if all(category_key(text) in YES_NO for text in classes):
        return Label(**facts, kind="binary", classes=("no", "yes"))  # type: ignore[arg-type]
    if len(classes) == 2:
        return Label(**facts, kind="binary", classes=graver_last(classes))  # type: ignore[arg-type]
    return Label(**facts, kind="category")  # type: ignore[arg-type]


def liver_stiffnesses(labels: Iterable[Label]) -> list[Label]:
    """The labels that hold the liver's velocity or stiffness: m/s before kPa, and the plain before the particular."""
    fitting = [
        label
        for label in labels
        if label.kind == "number" and label.unit in IQR_LIMITS and not names_no_liver_stiffness(words_of(label.name))
    ]
    return sorted(fitting, key=lambda label: (label.unit != "m/s", is_particular(label)))


def is_particular(label: Label) -> bool:
    """Whether it holds one lobe, an extreme or one of several readings."""
    return bool(_PARTICULAR.search(label.name))


def missing_codes(column: Column, values: Iterable[Value | None]) -> set[float]:
    """Numbers such as 999 and -1 that lie far from the column's others, and so may stand for none."""
    numbers = {value for value in values if isinstance(value, float)}
    codes = {value for value in numbers if _MISSING_CODE.fullmatch(f"{value:g}")}
    codes |= numbers & {0} if _NEVER_ZERO.search(column.words) else set()
    codes |= numbers & {9} if numbers - codes <= {0, 1, 2, 3, 9} else set()  # among grades
    if not (rest := numbers - codes):
        return set()
    return {code for code in codes if code > 2 * max(rest) > 0 or code <= 0 <= min(rest) or code < 5 * min(rest) < 0}


def parse_value(label: Label, text: str, decimal: DecimalMark | None = None, unit: str = "") -> Value | None:
    """A label's value from text, with `unit` for a number that states none. Raises `LabelError` or `Ambiguous`."""
    if is_missing(text):
        return None
    if label.kind == "category":
        return text
    if label.kind == "number":
        return _number(label, text, decimal, unit)
    key = category_key(text)
    for index, name in enumerate(label.classes):
        if key == category_key(name):
            return float(index)
    if label.kind == "stage" and label.meaning and _on_another_scale(key, label.meaning):
        raise LabelError(f"“{text}” is not on the {label.scale} scale.")
    if label.kind == "stage" and (stage := split_stage(text)) and stage[0] < len(label.classes):
        number, letter = stage
        if not letter or number == 4 or (number == 1 and label.scale == "NASH CRN"):
            return float(number)
    if label.kind == "binary" and all(name in YES_NO for name in label.classes) and key in YES_NO:
        return float(YES_NO[key] == YES_NO[label.classes[1]])
    quantity = parse_quantity(text, "comma" if "," in text else "point")
    if quantity and not quantity.unit and f"{quantity.value:g}" in label.classes:
        return float(label.classes.index(f"{quantity.value:g}"))
    raise LabelError(f"“{text}” is not one of {', '.join(label.classes)}.")


def _on_another_scale(cell: str, meaning: str) -> bool:
    return bool(set(scales_in(cell)) - {meaning} or (meaning == "ishak" and re.search(r"(/|of) ?4$", cell)))


def sure_without_unit(column: Column, label: Label) -> tuple[float, float]:
    """The values that a bare number may give. Outside them it may as well be in the other of m/s and kPa."""
    if column.unit or label.method != "shear wave":
        return -math.inf, math.inf
    if label.meaning == "shear-wave-kpa":
        return 0 if label.instead_of else in_m_s(SOFTEST_KPA, "kPa"), math.inf
    if any("kpa" in fold(cell) for cell in column.filled):
        return 0, SOFTEST_KPA
    return 0, math.inf if label.instead_of else FASTEST_TYPICAL_M_S


def _number(label: Label, text: str, decimal: DecimalMark | None, unit: str) -> float:
    if label.method:  # no velocity or stiffness reaches a thousand
        decimal = "comma" if "," in text else "point"
    if (quantity := parse_quantity(text, decimal)) is None:
        raise LabelError(f"“{text}” is not a number.")
    value, unit = quantity.value, quantity.unit or unit or label.unit
    if label.method and value <= 0:
        raise LabelError(f"“{text}” is no possible measurement.")
    if (label.method, label.unit) == ("shear wave", "m/s") and unit in ("m/s", "cm/s", "kPa"):
        value = in_m_s(value, unit)
        if not POSSIBLE_M_S[0] <= value <= POSSIBLE_M_S[1]:
            raise LabelError(f"“{text}” is no possible shear-wave velocity.")
    elif unit != label.unit:
        raise LabelError(f"“{text}” is in {unit}, but {label.name} is in {label.unit or 'no unit'}.")
    return value
