"""A label's classes: when two spellings are one class, and which of two is the positive."""

import re
from collections import Counter
from collections.abc import Iterable

from hepascope.formats.sheets_values import fold
from hepascope.project.labels import Label, LabelError

YES_NO = {
    **dict.fromkeys(("no", "n", "false", "negative", "neg", "absent", "0"), 0),
    **dict.fromkeys(("yes", "y", "true", "positive", "pos", "present", "1"), 1),
}
_SURELY_NEGATIVE = re.compile(
    r"(normal|healthy|control|benign|no|none?|not|negative|absent|lean|unremarkable|smooth|"
    r"low|mild|early|minimal|compensated)s?\b"
)
_POSITIVE = re.compile(r"cirrho|malignant|abnormal|severe|advanced|significant|high|decompensated|^[>≥]")
_NO_OUTCOME = re.compile(
    r"(^|_)(sex|gender|site|cent(re|er)|hospital|scanner|vendor|probe|device|origin|split|operator|lobe|side)(_|$)"
)
_SLIGHT = re.compile(r"(low|mild|early|minimal|compensated)\b")


def graver_last(classes: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(classes, key=lambda text: (_gravity(fold(text)), fold(text))))


def _gravity(text: str) -> int:
    if (denied := re.fullmatch(r"no[nt][ -](.+)", text)) and _gravity(denied[1]) <= 0:  # as in "not low risk"
        return 2
    if re.match(r"non[ -]?alcohol", text):
        return 1
    if _SURELY_NEGATIVE.match(text) and not _SLIGHT.match(text):
        return -1
    if _SLIGHT.match(text) or re.match(r"non|no(?=fibro|cirrho|steato|disease)|pre(?!sen)|[<≤]", text):
        return 0
    return 2 if _POSITIVE.search(text) else 1


def leaves_positive_open(label: Label) -> bool:
    """Whether two classes stand in the alphabet's order only, and are not such as sex or site, where none is graver."""
    if label.kind != "binary" or all(name in YES_NO for name in label.classes) or _NO_OUTCOME.search(label.name):
        return False
    return len({_gravity(fold(name)) for name in label.classes}) == 1


def with_positive(label: Label, name: str) -> Label:
    keys = list(map(category_key, label.classes))
    if label.kind != "binary" or category_key(name) not in keys:
        has = f"its classes are {' and '.join(label.classes)}" if label.kind == "binary" else "it has not two classes"
        raise LabelError(f"“{name}” cannot be the positive class of {label.column}: {has}.")
    return label if category_key(name) == keys[1] else label.model_copy(update={"classes": label.classes[::-1]})


def classes_agree(first: Label, second: Label) -> bool:
    """Whether two labels of two classes have the same words, or else words that say which class is the positive."""

    def speaks(label: Label) -> bool:
        negative, positive = (YES_NO.get(text) == 0 or _gravity(fold(text)) <= 0 for text in label.classes)
        return bool(negative) and not positive

    same_words = list(map(category_key, first.classes)) == list(map(category_key, second.classes))
    return same_words or (speaks(first) and speaks(second))


def category_key(text: str) -> str:
    key = fold(text).rstrip(".")
    return {"male": "m", "female": "f"}.get(key, key)


def spellings(texts: Iterable[str]) -> dict[str, str]:
    """For each category, the way that it is most often written."""
    usual: dict[str, str] = {}
    for text, _ in Counter(texts).most_common():
        usual.setdefault(category_key(text), text.rstrip(".") or text)
    return usual
