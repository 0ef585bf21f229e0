from copy import copy
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from hepascope.cohort import parallel
from hepascope.formats.scan import RfGeometry
from hepascope.imaging.qus import Reference
from hepascope.roi.extraction import RoiPixels
from hepascope.runs.baselines import Baseline, clinical_baseline, predict_baseline, signal_baseline, trivial_baseline
from hepascope.simulate.echoes import phantom_frame, rf_frame
from hepascope.simulate.patients import draw_patients
from hepascope.simulate.screens import draw_screen
from hepascope.simulate.settings import SMALL, Settings

NARROW = Settings(lines=64)


def bmode_roi(patient, rng):
    screen = draw_screen(patient, 0, rng, SMALL)
    x, y, width, height = screen.box
    pixels = screen.plain[y - height // 3 : y + height + height // 3, x - 2 * width : x + 3 * width]
    return RoiPixels(pixels, "bmode", (screen.mm_per_pixel,) * 2)


def rf_roi(patient, rng):
    pixels = rf_frame(patient, rng, NARROW)[480:].astype(np.float32)
    return RoiPixels(pixels, "rf", rf=RfGeometry(sampling_hz=12e6), first_sample=480)


@pytest.mark.parametrize("roi_of", [bmode_roi, rf_roi])
@pytest.mark.parametrize(("effect", "lowest", "highest"), [(1, 0.85, 1), (0, 0.25, 0.72)])
def test_an_effect_is_found_only_where_there_is_one(roi_of, effect, lowest, highest):
    patients, rng = draw_patients(80, 1, effect), np.random.default_rng(0)
    baseline = signal_baseline([partial(copy, roi_of(patient, rng)) for patient in patients])
    truth, ids = np.array([patient.stage >= 2 for patient in patients]), np.arange(80)
    areas = []
    for fold in range(4):
        train, score = ids[ids % 4 != fold], ids[ids % 4 == fold]
        areas.append(roc_auc_score(truth[score], predict_baseline(baseline, truth, ids, train, score, binary=True)))
    assert lowest <= np.mean(areas) <= highest


def test_qus_is_uncalibrated_unless_every_scan_has_a_phantom():
    rng = np.random.default_rng(0)
    rois = [partial(copy, rf_roi(patient, rng)) for patient in draw_patients(2)]
    reference = Reference(phantom_frame(rng, NARROW), 12e6, 0.5)
    none, some, every = (signal_baseline(rois, given) for given in (None, [reference, None], [reference] * 2))
    assert "uncalibrated" in none.title
    assert (some.title, some.features.tolist()) == (none.title, none.features.tolist())
    assert "uncalibrated" not in every.title + every.note


@pytest.mark.parametrize("roi_of", [bmode_roi, rf_roi])
def test_workers_measure_what_this_process_would(roi_of, monkeypatch):
    rng = np.random.default_rng(0)
    rois = [partial(copy, roi_of(patient, rng)) for patient in draw_patients(3)]
    here = signal_baseline(rois)
    monkeypatch.setattr(parallel, "MANY_ITEMS", 1)
    np.testing.assert_array_equal(signal_baseline(rois).features, here.features)


def test_the_mean_weighs_patients_not_scans():
    truth, patients = [1, 1, 1, 0, 99], list("aaabc")
    for binary in (False, True):
        assert predict_baseline(trivial_baseline(5), truth, patients, [0, 1, 2, 3], [4], binary=binary) == [0.5]


@pytest.mark.parametrize("binary", [False, True])
def test_a_prediction_owes_nothing_to_the_other_scored_scans_or_their_labels(binary):
    rng = np.random.default_rng(0)
    features, truth, ids = rng.normal(size=(40, 3)), rng.integers(2, size=40), np.arange(40)
    features[::7, 0] = features[:30, 2] = np.nan

    def first():
        return predict_baseline(Baseline("texture", "", features), truth, ids, ids[:30], ids[30:], binary=binary)[0]

    before = first()
    features[31:], truth[30:] = 1e6, 1 - truth[30:]
    assert first() == pytest.approx(before)


def sheet():
    patients = draw_patients(60)
    table = pd.DataFrame([patient.clinical for patient in patients])
    stages = np.array([patient.stage for patient in patients])
    return table.assign(stage=stages, swv=stages + 1.0, lsm_kpa=stages * 3.0, cirrhosis=stages == 4, mystery=stages)


def test_only_known_clinical_columns_are_used():
    table = sheet().rename(columns={"bmi": "BMI (kg/m2)", "fib4": "FIB-4"}).assign(alt_id=range(60), roi_height=5)
    table.loc[10:, "ast"] = None
    assert clinical_baseline(table, "stage").columns == ("age", "sex", "BMI (kg/m2)", "platelets", "alt", "FIB-4")
    assert clinical_baseline(table[["swv", "lsm_kpa", "mystery"]], "stage") is None


def test_columns_that_restate_the_target_are_left_out():
    table = sheet()
    assert clinical_baseline(table, "fib4").columns == ("sex", "bmi")
    assert "bmi" not in clinical_baseline(table, "obese").columns
    assert "age" not in clinical_baseline(table, "label", table["age"] > 50).columns
