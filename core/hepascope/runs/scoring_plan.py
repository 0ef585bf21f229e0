"""Where each scan is scored: cross-validation folds, sites or the locked test set, or why that cannot be done."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from hepascope.project.project import Project
from hepascope.runs.facts import TEST, Target
from hepascope.runs.protocol import Protocol
from hepascope.runs.record import Run, list_runs
from hepascope.runs.splits import SplitError, divide, levels, make_folds, seed_for

FEWEST_FOLDS = 3
FEWEST_IN_A_FOLD = 3  # patients; a correlation of fewer says nothing
FEWEST_TO_TRAIN = 3
DEALS = 10
# A corrected id gives a patient a new code, so they are known by their files as well.
KNOWN_BY = ("patient", "content")


def assign_folds(
    scans: pd.DataFrame,
    target: Target,
    protocol: Protocol,
    locked: dict[str, bool],
    fewest_in_a_fold: int = FEWEST_IN_A_FOLD,
) -> np.ndarray:
    """Each scan's fold name, or "" if it only trains. `locked` is what `locked_test_set` gives."""
    try:
        return _checked(scans, target, protocol, locked, fewest_in_a_fold)
    except SplitError as error:
        raise SplitError(f"{error} {_remedy(scans, target, protocol)}") from None


def locked_test_set(project: Project, protocol: Protocol, target: Target) -> dict[str, bool]:
    """Whether earlier runs on this label, with this test share, kept each patient, and each file, for testing."""
    locked: dict[str, bool] = {}
    if protocol.split.scheme == "test-set":
        for run in _runs_on(project, target):
            same = (run.protocol.input, run.protocol.split.test_share) == (protocol.input, protocol.split.test_share)
            if same and run.protocol.split.scheme == "test-set" and not run.record.external:
                for key in KNOWN_BY:
                    locked |= dict(zip(run.scans[key], run.scans["fold"] == TEST, strict=True))
    return locked


def count_look(run: Run) -> int:
    """How many times, this one included, a run has been scored on any of these test patients' true labels."""
    tested = run.scans[run.scans["fold"] == TEST]
    return run.record.times_scored + sum(
        other.record.times_scored
        for other in _runs_on(run.project, run.target)
        if other.id != run.id
        and other.protocol.control.real_labels
        and any(tested[key].isin(other.scans.loc[other.scans["fold"] != "", key]).any() for key in KNOWN_BY)
    )


def _runs_on(project: Project, target: Target) -> Iterator[Run]:
    return (run for run in list_runs(project) if run.target.label.name == target.label.name)


def _checked(
    scans: pd.DataFrame, target: Target, protocol: Protocol, locked: dict[str, bool], fewest_in_a_fold: int
) -> np.ndarray:
    groups, strata = scans["group"].to_numpy(), levels(scans["truth"].to_numpy(), target)
    split, patients = protocol.split, scans["group"].nunique()
    needed = math.ceil(fewest_in_a_fold * (1 / split.test_share if split.scheme == "test-set" else FEWEST_FOLDS))
    if patients < needed:
        raise SplitError(
            f"{protocol.name} needs at least {needed} patients with a label and an ROI, and this cohort has "
            f"{patients} (copies of an image count as one patient)."
        )
    refusals = []
    for scored_in in _deals(scans, strata, target, protocol, locked):
        try:
            _check_folds(scored_in, groups, strata, target, protocol)
        except SplitError as error:
            refusals.append(error)
        else:
            return scored_in
    raise refusals[0]


def _deals(
    scans: pd.DataFrame, strata: np.ndarray, target: Target, protocol: Protocol, locked: dict[str, bool]
) -> Iterator[np.ndarray]:
    """Ways to split, the wanted one first. A patient seen at two stages can leave a part of it without a class."""
    split, groups = protocol.split, scans["group"].to_numpy()
    rarest = min((count for _, count in _class_sizes(groups, strata, target)), default=len(groups))
    seeds = [seed_for(protocol.seed, "scoring")]
    seeds += [seed_for(protocol.seed, "scoring", again) for again in range(1, DEALS) if rarest >= FEWEST_FOLDS]
    if split.scheme == "sites":
        yield _by_site(scans)
    elif split.scheme == "test-set":
        by_scan = pd.DataFrame({key: scans[key].map(locked).astype(float) for key in KNOWN_BY}).min(axis=1)
        known = by_scan.groupby(groups).transform("min").to_numpy()
        test, new = known == 1, np.isnan(known)
        for seed in seeds if new.any() else seeds[:1]:
            if new.any():
                test[new] = divide(groups[new], strata[new], split.test_share, seed) == 1
            yield np.where(test, TEST, "")
    else:
        most = min(split.folds, max(min(scans["group"].nunique() // FEWEST_IN_A_FOLD, rarest), FEWEST_FOLDS))
        for folds, seed in product(range(most, min(most, FEWEST_FOLDS) - 1, -1), seeds):
            yield (divide(groups, strata, folds, seed) + 1).astype(str)


def _check_folds(
    scored_in: np.ndarray, groups: np.ndarray, strata: np.ndarray, target: Target, protocol: Protocol
) -> None:
    if not (folds := make_folds(scored_in, groups, strata, protocol.split, protocol.seed)):
        raise SplitError("None of the patients of the locked test set is left in the cohort.")
    for fold in folds:
        place = "the test set" if fold.name == TEST else f"fold {fold.name}"
        if protocol.split.scheme != "sites":
            _require_classes(fold.score, place, groups, strata, target)
        for train, validation in fold.inner:
            if len(set(groups[train])) < FEWEST_TO_TRAIN or not len(validation):
                raise SplitError(f"Setting {place} aside leaves too few patients to train and validate.")
            _require_classes(train, f"the training patients for {place}", groups, strata, target)


def _by_site(scans: pd.DataFrame) -> np.ndarray:
    # A patient who was scanned at two sites goes, whole, with the first.
    site = scans["site"].groupby(scans["group"]).transform("first")
    names, number = np.unique(site.to_numpy(str), return_inverse=True)
    if len(names) < 2:
        raise SplitError(
            "Leaving one site out needs two sites or scanners, and this cohort has one. "
            "Add a column called site to the label sheet, or name yours in split.site."
        )
    return (number + 1).astype(str)


def _sides(strata: np.ndarray, target: Target) -> Iterator[tuple[str, np.ndarray]]:
    """Both sides of each threshold, named."""
    classes = target.label.classes
    for level, threshold in enumerate(target.thresholds, 1):
        staged = target.label.kind == "stage"
        yield f"below {classes[threshold]}" if staged else f"in class {classes[0]}", strata < level
        yield f"at {classes[threshold]} or above" if staged else f"in class {classes[1]}", strata >= level


def _class_sizes(groups: np.ndarray, strata: np.ndarray, target: Target) -> list[tuple[str, int]]:
    return [(name, len(set(groups[side]))) for name, side in _sides(strata, target)]


def _require_classes(part: np.ndarray, place: str, groups: np.ndarray, strata: np.ndarray, target: Target) -> None:
    for name, side in _sides(strata, target):
        if not side[part].any():
            raise SplitError(f"No patient {name} would be in {place}: the cohort has only {len(set(groups[side]))}.")


def _remedy(scans: pd.DataFrame, target: Target, protocol: Protocol) -> str:
    """Try the nearest other settings, and name the first that works."""
    sizes = [
        count for _, count in _class_sizes(scans["group"].to_numpy(), levels(scans["truth"].to_numpy(), target), target)
    ]
    pairs = zip(target.thresholds, sizes[::2], sizes[1::2], strict=True)
    common = tuple(threshold for threshold, below, above in pairs if min(below, above) >= FEWEST_FOLDS)
    by_folds = {"split.scheme": "cross-validation"} if protocol.split.scheme != "cross-validation" else {}
    options: list[dict[str, str]] = [by_folds, by_folds | {"split.validation_folds": "1"}]
    if common and common != target.thresholds:
        fewer = {"target.thresholds": ",".join(map(str, common))}
        options += [fewer, fewer | by_folds]
    for option in filter(None, options):
        narrowed = target.model_copy(update={"thresholds": common}) if "target.thresholds" in option else target
        try:
            _checked(scans, narrowed, protocol.changed(option), {}, FEWEST_IN_A_FOLD)
        except SplitError:
            continue
        return f"It would work with {' and '.join(f'{key}={value}' for key, value in option.items())}."
    classes = "" if target.is_number else f", {FEWEST_FOLDS} or more of them in each class,"
    return f"With {FEWEST_FOLDS * FEWEST_IN_A_FOLD} patients{classes} {protocol.input}-quick would work."
