"""The simple models that a run sets beside its own, fitted on the same folds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.dummy import DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from hepascope.formats.sheets_values import column_key
from hepascope.imaging.qus import Reference
from hepascope.jobs.progress import Progress
from hepascope.runs.signal_features import Load, qus_rows, texture_rows

MAX_DEVIATIONS = 4
MAX_CATEGORIES = 12
MIN_FILLED_SHARE = 0.5

# A column counts as clinical only if it is known to be. Any other might be a stiffness or a biopsy finding.
_CLINICAL = {
    "age": r"age|alter|edad",
    "sex": r"sex|gender|male|female|geschlecht|sexe|sexo",
    "bmi": r"bmi|imc|body_mass(_index)?|obes(e|ity)",
    "weight": r"weight",
    "height": r"height",
    "waist": r"waist",
    "ast": r"ast|asat|s?got",
    "alt": r"alt|alat|s?gpt",
    "ggt": r"ggt|gamma_?gt",
    "alp": r"alp|alkaline_phosphatase",
    "platelets": r"platelets?|plts?|thrombocytes?",
    "albumin": r"albumin|alb",
    "bilirubin": r"bilirubin|bili|tbil",
    "inr": r"inr|prothrombin",
    "glucose": r"glucose|hba1c|diabet(es|ic)|t2dm?|homa(_ir)?",
    "lipids": r"cholesterol|triglycerides?|hdl|ldl",
    "pressure": r"hypertension",
    "alcohol": r"alcohol|smok(er|ing)",
    "cause": r"a?etiology|hbv|hcv",
    "fib4": r"fib_?4|fibrosis_4",
    "apri": r"apri",
    "nfs": r"nfs|nafld_fibrosis_score",
}
_INGREDIENTS = {
    "bmi": {"weight", "height"},
    "fib4": {"age", "ast", "alt", "platelets"},
    "apri": {"ast", "platelets"},
    "nfs": {"age", "bmi", "glucose", "ast", "alt", "platelets", "albumin"},
}
_NOT_CLINICAL = re.compile(r"(^|_)(id|date|roi|box|image|pixels?|sample|stage|metavir|ishak|kpa|swv|lsm)(_|$)")


@dataclass(frozen=True, eq=False)
class Baseline:
    """`features` has a row for each scan, with NaN where one is missing."""

    name: Literal["trivial", "texture", "qus", "clinical"]
    title: str
    features: np.ndarray
    columns: tuple[str, ...] = ()
    note: str = ""


def trivial_baseline(scans: int) -> Baseline:
    return Baseline("trivial", "Mean or majority", np.empty((scans, 0)), note="It looks at nothing.")


def signal_baseline(
    rois: Sequence[Load], references: Sequence[Reference | None] | None = None, progress: Progress | None = None
) -> Baseline:
    """Texture features of B-mode ROIs, or quantitative ultrasound of RF ones with each scan's reference phantom."""
    progress = progress or Progress()
    if rois[0]().kind != "bmode":
        return _qus_baseline(rois, references, progress)
    table = pd.DataFrame(texture_rows(rois, progress))
    note = f"A linear model of {table.shape[1]} histogram, co-occurrence, scale and binary-pattern features."
    return Baseline("texture", "Texture features", table.to_numpy(float), tuple(table.columns), note)


def _qus_baseline(rois: Sequence[Load], references: Sequence[Reference | None] | None, progress: Progress) -> Baseline:
    # Values with and without a phantom are on different scales, so either every scan has one or none is used.
    phantoms = references if references and all(references) else None
    table = pd.DataFrame(qus_rows(rois, phantoms or [None] * len(rois), progress))
    note = "A linear model of Nakagami, homodyned K and entropy"
    if table["centroid"].isna().all():
        note += ". Spectral estimates need RF with its sampling rate."
    elif phantoms:
        note += ", and of spectral fit and attenuation against the reference phantom."
    else:
        note += ", and of spectral fit and attenuation, which are uncalibrated: not every scan has a reference phantom."
    title = "Quantitative ultrasound" + ("" if phantoms else " (uncalibrated)")
    return Baseline("qus", title, table.to_numpy(float), tuple(table.columns), note)


def clinical_baseline(labels: pd.DataFrame, target: str, truth: ArrayLike | None = None) -> Baseline | None:
    """Age, sex, BMI, blood tests and their scores, of the label columns given; None if there are none.

    A column is left out if it is the target under another name or an ingredient of it, or if it sorts `truth`
    without a fault.
    """
    restated = _concepts(target)
    restated |= {part for concept in restated for part in _INGREDIENTS.get(concept, ())}
    if truth is None and target in labels:
        truth = labels[target].rank()
    columns = {}
    for name in labels.columns:
        column, concepts = labels[name], _concepts(name)
        usable = column.notna().mean() >= MIN_FILLED_SHARE and column.nunique() > 1
        if not usable or not concepts or concepts & restated or _NOT_CLINICAL.search(column_key(name)):
            continue
        encoded = _encoded(column)
        if encoded.size and not (truth is not None and any(_restates(term, truth) for term in encoded.T)):
            columns[name] = encoded
    if not columns:
        return None
    names = tuple(name for name, encoded in columns.items() for _ in encoded.T)
    note = f"A linear model of {', '.join(columns)}."
    return Baseline("clinical", "Clinical columns", np.hstack(list(columns.values())), names, note)


def _concepts(name: str) -> set[str]:
    key = column_key(name)
    return {concept for concept, words in _CLINICAL.items() if re.search(rf"(^|_)({words})(_|$)", key)}


def _encoded(column: pd.Series) -> np.ndarray:
    """Blood tests are skewed, so positive numbers enter by their logarithm; categories by their indicators."""
    numbers = pd.to_numeric(column, errors="coerce")
    if numbers.count() == column.count():
        values = numbers.to_numpy(float, na_value=np.nan)
        return (np.log(values) if numbers.min() > 0 else values)[:, None]
    if column.nunique() > MAX_CATEGORIES:
        return np.empty((len(column), 0))
    return pd.get_dummies(column, drop_first=column.nunique() == 2).to_numpy(float)


def _restates(term: np.ndarray, truth: ArrayLike) -> bool:
    """Whether the label only rises, or only falls, along a column: it was then cut or converted from it."""
    pairs = pd.DataFrame({"term": term, "truth": np.asarray(truth, float)}).dropna()
    spans = pairs.groupby("term")["truth"].agg(["min", "max"])
    steps = np.diff(spans["min"])
    return len(spans) > 1 and spans["min"].equals(spans["max"]) and bool((steps >= 0).all() or (steps <= 0).all())


def predict_baseline(
    baseline: Baseline, truth: ArrayLike, patients: ArrayLike, train: ArrayLike, score: ArrayLike, *, binary: bool
) -> np.ndarray:
    """Fit on the scans indexed by `train`, and give a number, or the probability of a 1, for those in `score`.

    Each patient weighs the same. The penalty is fixed by the number of features, so nothing is tuned.
    """
    train, score = np.asarray(train), np.asarray(score)
    known = np.asarray(truth, float)[train]
    _, patient, scans = np.unique(np.asarray(patients)[train], return_inverse=True, return_counts=True)
    weights = 1 / scans[patient]
    features = baseline.features[:, np.isfinite(baseline.features[train]).any(axis=0)]
    fitting, scored = features[train], features[score]
    count = features.shape[1]
    if not count or np.ptp(known) == 0 or not len(scored):
        return DummyRegressor().fit(fitting, known, sample_weight=weights).predict(scored)

    prepare = make_pipeline(
        SimpleImputer(strategy="median"),
        StandardScaler(),
        FunctionTransformer(lambda standard: standard.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)),
    )
    fitting, scored = prepare.fit_transform(fitting), prepare.transform(scored)
    if binary:
        classifier = LogisticRegression(alpha=count / 8, max_iter=1000)
        return classifier.fit(fitting, known, sample_weight=weights).predict_proba(scored)[:, 1]
    return Ridge(alpha=count / 2).fit(fitting, known, sample_weight=weights).predict(scored)
