"""Which reasons for leaving scans out may leave the project, since a typed one might name somebody."""

import re

from hepascope.roi.placement import Flag

OWN_REASON = "Excluded by the researcher"
EXTRA_COPY = "A copy of another scan."
FILE_CHANGED = "Its file was replaced by another of the same name."
TRAINED_ON = "The model was trained on this patient"

_RUN_REASONS = ("No value of ", "No ROI: ", "No sampling rate", TRAINED_ON, EXTRA_COPY, FILE_CHANGED)
_REASON_WORD = re.compile(
    r"(a|an|the|of|in|on|to|by|for|from|with|without|and|or|no|not|non|is|was|too|very|than|more|less|other|same|only|"
    r"after|before|between|under|over|out|outside|poor|bad|low|high|wrong|missing|absent|unknown|unreliable|invalid|"
    r"incomplete|inadequate|insufficient|failed|corrupt|damaged|duplicate|copy|repeat|test|phantom|exclude|excluded|"
    r"review|reviewed|hand|quality|image|scan|picture|frame|view|window|exam|patient|label|value|reading|measurement|"
    r"data|file|roi|box|probe|scanner|protocol|ultrasound|ct|mr|mri|rf|doppler|colour|color|map|elastogram|elastography|"
    r"iqr|median|ratio|limit|above|below|stiffness|velocity|biopsy|stage|sample|length|interval|date|day|month|week|"
    r"apart|gap|long|short|small|large|dark|bright|deep|motion|blur|blurred|blurry|breathing|artefact|artifact|noise|"
    r"noisy|shadow|shadowing|rib|gas|gain|vessel|liver|kidney|spleen|organ|lobe|left|right|lesion|focal|mass|cyst|"
    r"tumour|tumor|carcinoma|hcc|metastasis|ascites|obesity|obese|bmi|age|child|pregnant|pregnancy|transplant|surgery|"
    r"acute|hepatitis|hepatic|alcohol|cholestasis|congestion|heart|failure|fasting|fasted|consent|withdrew|withdrawn|"
    r"refused|eligible|ineligible|criteria|criterion|conflicting|differ|different|text|overlay|calliper|caliper)s?"
)


def shareable_reason(reason: str) -> str:
    """Why scans were left out. What a user typed is kept only if its every word is one that such reasons use."""
    if reason.startswith(_RUN_REASONS) or reason in {flag.sentence for flag in Flag}:
        return reason
    words = re.findall(r"[^\W\d]+", reason.casefold())
    # Short numbers are limits, as in "IQR/median above 30%". Long ones, or several together, may be ids or dates.
    plain = not re.search(r"\d{3}|\d\D{0,2}\d+\D{1,2}\d|(patient|file|exam|scan)\W*\d", reason, re.IGNORECASE)
    return reason if words and plain and all(map(_REASON_WORD.fullmatch, words)) else OWN_REASON
