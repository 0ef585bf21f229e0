"""Names, counts and numbers as figures, tables and the report print them."""

import math
import re
from collections.abc import Sequence

from hepascope.project.labels import Label
from hepascope.runs.facts import TEST
from hepascope.stats.estimate import Estimate

_SPELLINGS = {"fib4": "FIB-4"} | {
    word.casefold(): word
    for words in (
        "SWV SWS LSM BMI AST ALT GGT APRI CAP MRE MRI PDFF HbA1c NAFLD NASH MASLD MASH",
        "FibroScan METAVIR Ishak Knodell Scheuer Kleiner Brunt Batts Ludwig Laennec Pugh",
    )
    for word in words.split()
}
# Words short enough to pass for abbreviations, in a sheet whose headings are all in capitals.
_PLAIN = frozenset({"age", "sex", "fat", "site", "type", "race", "iron", "mean", "of", "at", "in", "to", "per"})


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def stated(name: str, estimate: Estimate) -> str:
    """Such as "Slope 0.91 (0.70 to 1.12)" or "Slope undefined"."""
    return f"{name} {estimate.text(brief=True).lower()}"


def task_title(task: str) -> str:
    return task.replace(">=", "≥")


def fold_title(fold: str) -> str:
    return "Test set" if fold == TEST else f"Fold {fold}"


def label_title(label: Label) -> str:
    """A column's name as words in a sentence: "swv" is SWV, and "Fat_percent" is fat percent."""
    typed = {word.casefold(): word for word in re.findall(r"[^\W_]+", label.column) if _capitals_matter(word)}
    spellings = typed | _SPELLINGS
    return " ".join(spellings.get(word.casefold(), word) for word in label.name.split("_"))


def _capitals_matter(word: str) -> bool:
    """As in HbA1c or MRE, and not in Stage or STAGE."""
    if word.isupper():
        return word.casefold() not in _PLAIN and sum(map(str.isalpha, word)) <= 4
    return any(map(str.isupper, word[1:]))


def capital(text: str) -> str:
    """With a capital first, unless it begins with a word such as eGFR."""
    return text if _capitals_matter(text.partition(" ")[0]) else text[:1].upper() + text[1:]


def with_unit(text: str, unit: str) -> str:
    return f"{text} ({unit})" if unit and not text.endswith(f"({unit})") else text


def digits_for(size: float) -> int:
    """Decimals that show a quantity of this size to about three figures."""
    return min(max(2 - math.floor(math.log10(size) + 0.5), 0), 8) if size > 0 else 2
