import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hepascope.runs.running import estimate
from hepascope.runs.splits import Fold, SplitError, divide, refuse_overlap
from hepascope.runs.starting import make_plan


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(1, 4)), min_size=10, max_size=80),
    st.integers(2, 5),
    st.integers(0, 99),
)
def test_folds_keep_patients_whole_and_share_out_every_threshold(patients, count, seed):
    stages, scans = np.array(patients).T
    groups = np.repeat(np.arange(len(stages)), scans)
    part = divide(groups, stages[groups], count, seed)
    fold_of = dict(zip(groups, part, strict=True))
    assert [fold_of[group] for group in groups] == part.tolist()
    folds = np.array(list(fold_of.values()))
    assert np.ptp(np.bincount(folds, minlength=count)) <= 1
    for side in [stages >= k for k in range(1, 5)] + [stages < k for k in range(1, 5)]:
        assert len(set(folds[side])) == min(count, side.sum())


def test_a_test_share_spans_the_range_and_depends_on_the_seed():
    values = np.random.default_rng(0).lognormal(size=200)
    first, second = (divide(np.arange(200), values, 0.15, seed) == 1 for seed in (0, 1))
    assert first.sum() == 30
    assert np.bincount(np.argsort(np.argsort(values))[first] * 5 // 200).tolist() == pytest.approx([6] * 5, abs=1)
    assert (first != second).any()


def test_a_patient_on_two_sides_is_refused():
    fold = Fold("1", np.array([3]), ((np.array([0, 1]), np.array([2])),))
    refuse_overlap([fold], np.array([1, 1, 2, 3]))
    with pytest.raises(SplitError, match="two sides"):
        refuse_overlap([fold], np.array([3, 1, 2, 3]))


def test_a_tiny_cohort_is_refused_with_the_size_that_would_work(add_patches):
    with pytest.raises(SplitError, match=r"at least 9 patients.*has 6"):
        estimate(add_patches(patients=6), "bmode-quick")


def test_a_missing_class_is_refused_with_a_remedy_that_works(add_patches, brief):
    project = add_patches(stages=[0, 1, 2, 3] * 5 + [4])
    with pytest.raises(SplitError, match=r"F4 or above.*only 1\. It would work with target.thresholds=1,2,3\."):
        estimate(project, "bmode-quick", "stage")
    assert make_plan(project, brief("bmode-quick", "target.thresholds=1,2,3"), "stage").target.tasks[-1] == ">=F3"


def test_a_patient_seen_at_two_stages_blocks_no_seed(add_patches, brief):
    project = add_patches(stages=[0, 1, 2, 3, 4] * 5 + [1, 2, 3])
    first = project.scans.all()[0]
    project.labels.set_values("stage", "scan", {first.id: 4.0})
    for seed in range(8):
        plan = make_plan(project, brief("bmode-quick", "folds=5", f"seed={seed}"), "stage")
        by_fold = plan.selection.scans["truth"].groupby(plan.folds)
        assert by_fold.min().eq(0).all() and by_fold.max().eq(4).all()


def test_a_rare_class_gets_fewer_folds_and_a_note(add_patches):
    found = estimate(add_patches(stages=[0, 1, 2, 3] * 5 + [4] * 4), "bmode-quick", "stage")
    assert found.fits == 4
    assert "too small for 5 folds" in found.notes[0]


def test_a_depth_range_beyond_the_frames_is_noted_before_training(rf, brief):
    def notes(depths):
        return " ".join(estimate(rf, brief("rf-quick", f"depth_mm={depths}"), "stage").notes)

    assert "40 of the 40 frames end above 300 mm" in notes("200,300")
    assert "end above" not in notes("5,20")
