"""How often the verdict claims a signal in cohorts that have none.

Scans are simulated once, with no effect. Each cohort is a fresh draw of their patients with freshly dealt labels, and
goes through the product's own split, texture model, metrics and verdict. Run: python benchmarks/null_cohorts.py
"""

import argparse
import tempfile
from collections import Counter
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from hepascope.cohort.importing import import_folder
from hepascope.cohort.placement import place_rois
from hepascope.cohort.roi_pixels import roi_pixels
from hepascope.learning.recipes import Recipe
from hepascope.project.project import Project
from hepascope.runs.baselines import signal_baseline
from hepascope.runs.comparing import score_baseline
from hepascope.runs.experiment import Experiment
from hepascope.runs.metrics import compute_metrics
from hepascope.runs.protocol import load_protocol
from hepascope.runs.scoring_plan import assign_folds
from hepascope.runs.splits import levels, make_folds
from hepascope.runs.starting import confounder_check, make_plan
from hepascope.runs.verdict import judge
from hepascope.simulate.cohorts import write_bmode_cohort
from hepascope.simulate.settings import SMALL

POOL = 400


def verdict_kinds(plan, baseline, seed):
    """The verdict on one null cohort, before and after the confounder check."""
    random = np.random.default_rng(seed)
    pool, protocol = plan.selection.scans, plan.protocol.changed({"seed": seed})
    labels = pool.groupby("group")["truth"].first()
    groups = random.choice(labels.index, random.integers(60, 111), replace=False)
    rows = np.flatnonzero(pool["group"].isin(groups))
    dealt = dict(zip(groups, random.permutation(labels), strict=False))
    scans = pool.iloc[rows].assign(truth=lambda table: table["group"].map(dealt))
    strata = levels(scans["truth"].to_numpy(), plan.target)
    scored_in = assign_folds(scans, plan.target, protocol, {})
    folds = make_folds(scored_in, scans["group"].to_numpy(), strata, protocol.split, seed)
    experiment = Experiment("null", protocol, plan.target, scans, folds, "", (), Recipe())
    _, predictions = score_baseline(replace(baseline, features=baseline.features[rows]), experiment)
    figures = compute_metrics(predictions, plan.target, pool=True)[baseline.name]
    selection = replace(plan.selection, scans=scans, records=[plan.selection.records[row] for row in rows])
    check = confounder_check(selection, plan.target, seed)
    return [judge(figures, plan.target, protocol.verdict, checks).kind for checks in ([], [check])]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=200)
    count = parser.parse_args().cohorts
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder, "project"), create=True) as project:
        sheet = write_bmode_cohort(Path(folder, "scans"), patients=POOL, images=2, effect=0, settings=SMALL)
        import_folder(project, sheet.parent, sheet)
        place_rois(project)
        for number, label in enumerate(("stage", "swv")):
            plan = make_plan(project, load_protocol("bmode-quick"), label)
            baseline = signal_baseline([partial(copy, roi) for roi in roi_pixels(project, plan.selection.records)])
            kinds = [verdict_kinds(plan, baseline, number * count + seed) for seed in range(count)]
            claims = sum(unchecked != "none" for unchecked, _ in kinds)
            low, high = binomtest(claims, count).proportion_ci(method="wilson")
            print(f"{label}: a signal in {claims} of {count} ({claims / count:.1%}; {low:.1%} to {high:.1%})")
            print(f"  verdicts with the confounder check: {dict(Counter(kind for _, kind in kinds))}")


if __name__ == "__main__":
    main()
