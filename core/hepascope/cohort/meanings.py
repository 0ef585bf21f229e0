"""What each column of a label sheet means, as far as its name and its cells leave no doubt."""

import re
import statistics
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from hepascope.cohort.patients import is_personal_name
from hepascope.formats.sheets_values import Quantity, column_key, fold, is_date, known_unit, parse_quantity

MEANINGS = {
    "file": "File or folder",
    "patient": "Patient id",
    "exam": "Visit or exam",
    "scan-date": "Date of the scan",
    "biopsy-date": "Date of the biopsy",
    "velocity": "Shear-wave velocity, m/s",
    "shear-wave-kpa": "Shear-wave kPa, converted to m/s",
    "fibroscan-kpa": "FibroScan kPa",
    "mr-kpa": "MR elastography kPa",
    "metavir": "METAVIR stage",
    "ishak": "Ishak stage",
    "nash-crn": "NASH CRN stage",
    "number": "Number",
    "category": "Category",
    "ignore": "Not imported",
}
STIFFNESSES = ("shear-wave-kpa", "fibroscan-kpa", "mr-kpa")
STAGES = ("metavir", "ishak", "nash-crn")
MOST_CATEGORIES = 40
FASTEST_TYPICAL_M_S = 5

_ID = r"(_?(id|no|nr|num|number|code|identifier))?"
# For each key, names in order of preference.
_KEY_NAMES = {
    "file": (
        r"((image|scan|dicom|rf|source)_?)?(file_?(name|path)?|(relative_|full_)?path)s?|datei(name)?|fichier|文件名?",
        r"(image|img|picture|scan|dicom|clip)(_?(name|id))?|(exam_|patient_)?(folder|directory)(_name)?|archivo",
    ),
    "patient": (
        rf"(patient|pat|pt|subject|subj|participant|paciente|paziente|患者){_ID}|pid|(id|no)_patient|患者编号",
        rf"mrn|medical_record{_ID}|hospital_(no|number)|(case|person|record|volunteer|animal|mouse){_ID}",
        r"id|study_(id|no|number|code)|编号",
    ),
    "exam": (rf"(exam|examination|visit|session|time_?point){_ID}|study_?(instance_?)?uid",),
    "scan-date": (
        r"(date_(of_)?)?(scan|exam|examination|us|ultrasound|study|visit|imaging|swe|acquisition)(_?(date|day))?",
        r"date|datum|fecha|日期",
    ),
    "biopsy-date": (r"(.*_)?(liver_?)?(biops|bx|histolog|patholog).*",),
}
USUAL_NAMES = ("file", "filename", "file_name", "image", "path", "patient", "patient_id", "subject", "id", "stage")
_PERSONAL = re.compile(
    r"(^|_)((sur|fore|first|last|given|family|full|patient|vor|nach)?names?|nom|prénom|prenom|nombre|apellidos?|"
    r"(cog)?nome|naam|initials|d_?o_?b|yob|born|geb|address|street|zip|post_?code|e_?mail|(tele)?phone|tel|mobile|ssn|"
    r"nhs|mrn|accession|passport|insurance|uid|(hospital|national|record|patient|subject)_(id|no|number))(_|$)"
    r"|birth|geburt|naissance|nacimiento|nascita|姓名|出生"
)
_STAFF = re.compile(r"(^|_)(physician|doctor|consultant|referrer|referring|gp)(_|$)")
_NUMBERING = re.compile(r".*_(id|no|nr|num|number|code|ref)|(chart|case|file|episode|encounter|specimen|lab)")
_COUNT = re.compile(r"\b(platelets?|plt|thrombo\w*|wbc|count|load|dna|rna|copies)\b")
_FINDING = re.compile(r"fibro|cirrho|steato|hepat|liver|fatty|disease|\b(no|not|normal|mild|severe|grade|stage)\b")
_HARMLESS_NAME = re.compile(r"(site|scanner|centre|center|hospital|class|label|probe|device|model|group)_name")
_FREE_TEXT = re.compile(r"(^|_)(notes?|comments?|remarks?|description|report|history|bemerkung(en)?)(_|$)")
_CATEGORY = re.compile(
    r"(^|_)(sex|gender|site|centre|center|hospital|a?etiology|diagnosis|cause|label|class|category|group|cohort|arm|"
    r"scanner|vendor|probe|device|origin|split|status|result|outcome|grade|stage|ethnicity|steatosis|fibrosis)(_|$)"
)
_NO_STIFFNESS = re.compile(
    r"\b(iqr\w*|sd|std|stdev|se|cv|var|range|count|n|depth|dispersion|success|ratio|shear modulus|"
    r"portal|psv|edv|flow|doppler|vein|venous|artery|arterial|systolic|diastolic|sound)\b"
)
_OTHER_ORGAN = re.compile(r"\b(spleen|splenic|ssm|kidney|renal|pancrea\w*|thyroid|muscle|lesion|tumou?r)\b")
_METHODS = {
    "fibroscan-kpa": re.compile(r"\b(fibro ?scan|te|vcte|transient|fibrotouch)\b"),
    "mr-kpa": re.compile(r"\b(mre?|mri|magnetic)\b"),
    "shear-wave-kpa": re.compile(
        r"\b(shear ?wave|(p|2d)?swe|swv|sws|arfi|vtq|elast ?pq|elastq|supersonic|aixplorer)\d*\b"
    ),
}
_SCALES = {
    "ishak": re.compile(r"ishak|\b[0-6] ?(/|(out )?of) ?6\b"),
    "nash-crn": re.compile(r"\b((nash|mash) ?crn|crn|kleiner|brunt)\b"),
    "metavir": re.compile(r"metavir"),
}
_OTHER_SCALE = re.compile(r"\b(batts|ludwig|scheuer|knodell|laennec|desmet|nash|mash|nafld|masld|saf|0 f?6)\b")
_NOT_METAVIR = re.compile(r"ishak|(?<![a-z])(crn|kleiner|brunt|batts|scheuer|knodell)(?![a-z])")
_FATTY_LIVER_COLUMN = re.compile(r"\b(ballooning|nas)\b")  # scored along with NASH CRN stages
_STAGE_WORDS = {"stage", "staging", "fibrosis", "f", "score", "grade", "liver", "biopsy", "histology", "stadium"}
_STAGE_WORDS |= {"0", "4", "f0", "f4", "to"}
_STIFFNESS = re.compile(r"\b(stiffness|lsm|elasticity|elastography|young)")
_VELOCITY = re.compile(r"\b(swv|sws|arfi|vtq|velocity|speed)\d*\b|^(median |mean )?vs( median| mean)?$")
_STAGE_CELL = re.compile(
    r"(?:(?:stage|metavir|ishak) ?)*(?:(?:a[0-3][ /,]*)?f ?-?)?(\d|iv|vi|v|i{1,3})(?:[.,]0)?([abc])?\.?"
    r"(?: ?(?P<by>/|(?:out )?of) ?(?P<top>[46]))?"
)
_FILE_CELL = re.compile(r".+\.(dcm|dicom|png|jpe?g|tiff?|bmp|mat|np[yz]|h5|mh[ad]|rf|raw)")


@dataclass(frozen=True)
class Column:
    """`words` is all that the sheet says of the column: its name, group, unit and any method or scale beside it."""

    name: str
    words: str
    unit: str
    cells: Sequence[str]

    @property
    def filled(self) -> set[str]:
        return set(self.cells) - {""}


@dataclass(frozen=True)
class Reading:
    """A meaning, or for a doubtful column the harmless one that holds until one of `choices` is picked."""

    meaning: str
    why: str = ""
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Context:
    """What the rest of a sheet says of a stage column that names no scale itself."""

    title: str = ""  # as words; it may name the scale
    doubt: str = ""  # why METAVIR must not be assumed


def context_of(columns: Sequence[Column], title: str, asides: str) -> Context:
    """`asides` is any other text that comes with the table, such as the name of its file."""
    texts = (fold(text) for text in (asides, *("\n".join(column.filled) for column in columns)))
    found = _OTHER_SCALE.search(words_of(title)) or next(filter(None, map(_NOT_METAVIR.search, texts)), None)
    found = found or _FATTY_LIVER_COLUMN.search(" ".join(column.words for column in columns))
    return Context(words_of(title), f"It names no scale, and the sheet mentions “{found[0]}”." if found else "")


def words_of(*texts: str) -> str:
    return " ".join(column_key(text).replace("_", " ") for text in texts if text)


def split_unit(name: str) -> tuple[str, str]:
    """`SWV (m/s)` gives `SWV` and `m/s`. A unit that is part of a name, as in `swe_kpa`, stays in it too."""
    found = re.search(r"[(\[]([^()\[\]]+)[)\]]$|,? (\S+/\S+|%)$", name := unicodedata.normalize("NFKC", name))
    if found and found.start() and (unit := known_unit(found[1] or found[2])):
        return name[: found.start()].strip(), unit
    key = f"_{column_key(name)}_"
    spellings = {"_kpa_": "kPa", "_cm_s_": "cm/s", "_m_s_": "m/s", "_m_per_s_": "m/s", "_mps_": "m/s", "_percent_": "%"}
    return name, next((unit for spelling, unit in spellings.items() if spelling in key), "")


def split_stage(cell: str) -> tuple[int, str] | None:
    """A cell's stage and its sub-stage letter. Of METAVIR's `A2F3`, the stage is 3."""
    if not (match := _STAGE_CELL.fullmatch(fold(cell))):
        return None
    number = int(match[1]) if match[1].isdigit() else ("i", "ii", "iii", "iv", "v", "vi").index(match[1]) + 1
    if match["by"] == "/" and number + 1 == int(match["top"]):
        return None  # 3/4 is also how "3 or 4" is written
    return number, match[2] or ""


def scales_in(text: str) -> list[str]:
    """The meanings of the staging systems that a text in lower case names."""
    return [scale for scale, pattern in _SCALES.items() if pattern.search(text)]


def names_a_stiffness(words: str) -> bool:
    return any(pattern.search(words) for pattern in (_STIFFNESS, _VELOCITY, _METHODS["shear-wave-kpa"]))


def names_no_liver_stiffness(words: str) -> bool:
    """Whether a value in m/s or kPa is of another organ, of flow, or a spread."""
    return bool(_NO_STIFFNESS.search(words) or _OTHER_ORGAN.search(words))


def names_a_method(text: str, *, scales: bool) -> bool:
    """Whether a text names a way to measure stiffness, or with `scales` a way to stage fibrosis."""
    patterns = (*_SCALES.values(), _OTHER_SCALE) if scales else _METHODS.values()
    return any(pattern.search(words_of(text)) for pattern in patterns)


def is_personal_column(name: str) -> bool:
    key = column_key(name)
    return bool(_PERSONAL.search(key)) and not _HARMLESS_NAME.fullmatch(key)


def find_keys(columns: Sequence[Column], given: Mapping[str, str]) -> dict[str, str]:
    """The column for each key that has one, beginning with those `given`."""
    found = dict(given)
    for key in (key for key in _KEY_NAMES if key not in given):
        free = [column for column in columns if column.name not in found.values() and column.filled]
        if key.endswith("date"):
            free = [column for column in free if "date" in column.words.split() or _holds_dates(column)]
        elif key == "file":
            named = [column for column in free if _mostly([bool(_FILE_CELL.fullmatch(fold(c))) for c in column.filled])]
            free = named or free
        else:
            free = [column for column in free if not _holds_dates(column)]
            free = [column for column in free if "file" not in found or not _may_count_rows(column)]
        for pattern in _KEY_NAMES[key]:
            if matches := [column for column in free if re.fullmatch(pattern, column_key(column.name))]:
                found[key] = matches[0].name
                break
        else:
            if key == "file" and named:
                found[key] = named[0].name
    return found


def read_meaning(column: Column, context: Context, patients: Sequence[str]) -> Reading:
    """The meaning of a column that is no key. `patients` has each row's patient, or is empty."""
    key, filled = column_key(column.name), column.filled
    if is_personal_column(column.name):
        return Reading("ignore", "It may identify a patient.")
    if _STAFF.search(key) and any(map(is_personal_name, filled)):
        return Reading("ignore", "It names people.")
    if _FREE_TEXT.search(key):
        return Reading("ignore", "Free text may identify a patient.")
    if not filled:
        return Reading("ignore", "It is empty.")
    if "date" in key.split("_") or _holds_dates(column):
        return Reading("ignore", "Dates may identify a patient.")
    if any(re.fullmatch(pattern, key) for pattern in _KEY_NAMES["patient"]):
        if patients:
            return Reading("ignore", "It is a second id.")
        return Reading("ignore", "It may number the patients, or only the rows.", ("patient", "ignore"))
    if stage := _stage_reading(column, context):
        return stage
    quantities = [
        quantity for cell in filled if (quantity := parse_quantity(cell, "comma" if "," in cell else "point"))
    ]
    if 2 * len(quantities) >= len(filled) or (quantities and _VELOCITY.search(column.words)):
        if all(quantity.value >= 1e6 and quantity.value.is_integer() for quantity in quantities):
            return Reading("ignore", "Such long numbers may identify a patient.")
        if _may_number_people(column, quantities, patients):
            return Reading(
                "ignore", "Whole numbers that patients do not share may identify them.", ("number", "ignore")
            )
        units = {"kPa"} if column.unit == "kPa" else {quantity.unit for quantity in quantities} | {column.unit}
        if _VELOCITY.search(column.words) and "kPa" in units and not all(q.unit or column.unit for q in quantities):
            units.add("m/s")  # a cell in kPa does not speak for the bare numbers in a column of velocities
        return _number_reading(column.words, units - {""}, statistics.median(q.value for q in quantities))
    categories = {fold(cell) for cell in filled}
    if len(categories) <= MOST_CATEGORIES:
        if _CATEGORY.search(key) or categories <= {"yes", "no", "y", "n", "true", "false"}:
            return Reading("category")
        people = {patient for patient, cell in zip(patients, column.cells, strict=False) if cell}
        if 2 * len(categories) <= len(people):
            if any(is_personal_name(text) and not _FINDING.search(text) for text in categories):
                return Reading("ignore", "Its words may be people's names.", ("category", "ignore"))
            return Reading("category")
    return Reading("ignore", "Text that few patients share may identify them.")


def _may_number_people(column: Column, quantities: Sequence[Quantity], patients: Sequence[str]) -> bool:
    """As hospital, chart and biopsy numbers do. Frame and site numbers recur among patients."""
    if (
        column.unit
        or "/" in column.name
        or _COUNT.search(column.words)
        or any(one.unit or one.value < 0 or not one.value.is_integer() for one in quantities)
    ):
        return False
    named = "#" in column.name or _NUMBERING.fullmatch(column_key(column.name))
    if statistics.median(one.value for one in quantities) < (100 if named else 10_000):
        return False
    holders = {(cell, patient) for cell, patient in zip(column.cells, patients or count(), strict=False) if cell}
    return len(column.filled) >= 0.9 * len(holders)


def _may_count_rows(column: Column) -> bool:
    """Taken for patients, a bare id that differs in every row would make each image a patient of its own."""
    return bool(re.fullmatch(rf"id|编号|record{_ID}", column_key(column.name))) and len(column.filled) == len(
        column.cells
    )


def _mostly(truths: Sequence[bool]) -> bool:
    return 2 * sum(truths) > len(truths)


def _holds_dates(column: Column) -> bool:
    sample = [cell for cell in column.cells if cell][:50]
    return _mostly([is_date(cell) or bool(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", cell)) for cell in sample])


def _stage_reading(column: Column, context: Context) -> Reading | None:
    parsed = [split_stage(cell) for cell in column.cells if cell]
    stages = [stage for stage in parsed if stage]
    lettered = _mostly([bool(re.match(r"(a\d[ /,]*)?f ?\d", fold(cell))) for cell in column.cells if cell])
    words = set(column.words.split())
    if 2 * len(stages) < len(parsed) and not lettered and not words & {"stage", "metavir", "ishak"}:
        return None
    if not (stages or scales_in(column.words)):
        return None
    if words & {"activity", "a", "inflammation", "steatosis", "ballooning", "nas", "hai", "necrosis"}:
        return None
    in_cells = [scales_in(fold(cell)) for cell in column.filled]
    named = scales_in(column.words)
    if not (named or any(in_cells) or lettered or words >= {"fibrosis", "stage"}):
        if not (
            words & {"stage", "fibrosis", "f", "stadium"}
            and (words <= _STAGE_WORDS or _OTHER_SCALE.search(column.words))
        ):
            return None
        if "stage" not in words and {number for number, _ in stages} <= {0, 1}:
            return None  # fibrosis, yes or no
    if named and "grade" in words and not (lettered or words & {"fibrosis", "stage", "f"}):
        return Reading("number", "On that scale a grade is inflammation, and a stage fibrosis.", (*named, "number"))
    if not named and all(in_cells):
        named = scales_in(fold(" ".join(column.filled)))
    named = named or scales_in(context.title)
    if len(named) == 1:
        return Reading(named[0])
    if named or _OTHER_SCALE.search(column.words):
        return Reading("ignore", "Its scale is not stated beyond doubt.", STAGES)
    if any(number in (5, 6) for number, _ in stages):
        return Reading("ignore", "It has stages above 4, which METAVIR does not.", ("ishak", "metavir"))
    if any(number == 1 and letter for number, letter in stages):
        return Reading("ignore", "It has stages such as 1a, which METAVIR does not.", ("nash-crn", "metavir"))
    if context.doubt:
        return Reading("ignore", context.doubt, STAGES)
    return Reading("metavir", "The sheet names no scale, so the usual one is taken.")


def _number_reading(words: str, units: set[str], median: float) -> Reading:
    if _NO_STIFFNESS.search(words) or units - {"m/s", "cm/s", "kPa"}:
        return Reading("number")
    methods = [method for method, pattern in _METHODS.items() if pattern.search(words)]
    shear = methods == ["shear-wave-kpa"]
    if "kPa" in units and not units - {"kPa"}:
        if len(methods) == 1:
            return Reading(methods[0])
        return Reading("number", "Shear-wave, FibroScan and MR kPa are not the same.", (*STIFFNESSES, "number"))
    if methods and not shear:
        stiffness = len(methods) == 1 and not units and not re.search(r"\b(cap|pdff|fat|ct1)\b", words)
        return Reading(methods[0] if stiffness else "number")
    if "kPa" in units and not (shear or _VELOCITY.search(words)):
        return Reading("ignore", "It mixes m/s and kPa, and only shear-wave kPa convert.", ("velocity", "ignore"))
    if "m/s" in units or (_VELOCITY.search(words) and (shear or not units)):
        if median <= FASTEST_TYPICAL_M_S or units & {"cm/s", "kPa"}:
            return Reading("velocity")
        return Reading("number", "Its values are too large for m/s.", ("shear-wave-kpa", "velocity", "number"))
    if not units and (shear or _STIFFNESS.search(words)):
        return Reading("number", "Its unit is not stated.", ("velocity", *STIFFNESSES, "number"))
    return Reading("number")
