"""What users typed, sorted into what may leave the project and what might identify somebody."""

import re

import numpy as np
import pandas as pd

from hepascope.formats.sheets_values import column_key, is_date
from hepascope.project.labels import Label

_PRIVATE_WORDS = re.compile(
    r"ids?|uid|mrn|nhs|ssn|accession|record|(sur|fore|first|last)?names?|initials|patient|subject|file(name)?|path|"
    r"folder|dates?|investigator|pi|technician|nurse|consultant|"
    r"datetime|dob|born|birth|day|time|visit|phone|email|address|postcode|zip|notes?|comments?|remarks?|operator|"
    r"sonographer|radiologist|pathologist|physician|doctor|reader|examiner|by"
)
# These excuse the words that only qualify them, as in "patient age at visit" and "site name", and no others.
_HARMLESS_WORDS = frozenset({"sex", "gender", "site", "hospital", "scanner", "age", "bmi", "platelets", "plt"})
_QUALIFIERS = frozenset({"patient", "subject", "name", "id", "visit", "time", "birth"})
_LARGE_BY_NATURE = frozenset({"platelets", "plt"})
_DATE = re.compile(
    r"\d{1,4}[-/.年] ?\d\d?[-/.月] ?\d{1,4}|(19|20)\d{6}|"
    r"\b\d\d?[ -]?[^\W\d]{3,9}[ ,.-]*\d{4}|[^\W\d]{3,9} \d\d?, ?\d{4}"
)
_ID_OR_FILE = re.compile(
    r"\d{6}|\w\.(dcm|png|jpe?g|tiff?|bmp|mat|np[yz]|xlsx?|csv|pdf)\b|\w\\\w|^[/~]\w", re.IGNORECASE
)
_SERIAL_NUMBER = 10_000


def may_identify(label: Label, values: pd.Series) -> bool:
    """Whether a column may hold people's names, ids, file names or dates."""
    words = set(column_key(label.name).split("_"))
    if label.kind == "stage" or label.unit:
        return False
    if words & _HARMLESS_WORDS:
        words -= _QUALIFIERS
    if any(map(_PRIVATE_WORDS.fullmatch, words)):
        return True
    if label.kind == "number":
        numbers = values.to_numpy(float)
        serial = (numbers % 1 == 0).all() and np.median(numbers) >= _SERIAL_NUMBER
        return bool(serial) and not words & _LARGE_BY_NATURE
    return any(_DATE.search(text) or is_date(text) or _ID_OR_FILE.search(text) for text in map(str, values.unique()))
