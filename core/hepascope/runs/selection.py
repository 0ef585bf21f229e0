"""Which label a run predicts, which scans take part, and why the others do not."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hepascope.cohort.label_values import liver_stiffnesses
from hepascope.formats.scan import KIND_NAMES
from hepascope.project.cutoffs import cutoffs_for
from hepascope.project.labels import Label, LabelError, Value
from hepascope.project.project import Project
from hepascope.project.reasons import TRAINED_ON
from hepascope.project.scans import ScanRecord
from hepascope.roi.placement import Placement
from hepascope.runs.facts import FlowStep, Target
from hepascope.runs.protocol import Protocol
from hepascope.runs.record import RunError

SITE_NAMES = ("site", "centre", "center", "hospital", "institution", "clinic")


@dataclass(frozen=True)
class Selection:
    """The scans that take part. `placements` lacks those that have yet to be given an ROI."""

    records: list[ScanRecord]
    placements: dict[int, Placement]
    scans: pd.DataFrame
    flow: tuple[FlowStep, ...]
    before_rois: Selection | None = None  # with the scans that got no ROI, if there are any


def default_target(project: Project, protocol: Protocol) -> Label:
    """The protocol's label, or else the one that the paper for this input predicts, or else the only one."""
    if protocol.target.label:
        return project.labels.get(protocol.target.label)
    ids = {record.id for record in _of_kind(project, protocol.input)}
    labels = [
        x for x in project.labels.all() if x.kind != "category" and not ids.isdisjoint(project.labels.values(x.name))
    ]
    stiffness = liver_stiffnesses(labels)
    stages = sorted((label for label in labels if label.kind == "stage"), key=lambda label: label.method != "biopsy")
    named = [label for label in labels if label.name.casefold() in ("label", "target")]
    likely = (stiffness + stages if protocol.input == "bmode" else stages + stiffness) + named
    if likely or len(labels) == 1:
        return (likely or labels)[0]
    if not labels:
        raise LabelError(
            f"The {KIND_NAMES[protocol.input]} scans have no label to predict. Import a label sheet first."
        )
    raise LabelError(f"Choose the label to predict (--target), one of: {', '.join(label.name for label in labels)}.")


def select(project: Project, protocol: Protocol, label: Label, seen: Collection[int] = ()) -> Selection:
    """`seen` holds the ids of the scans that a saved model was trained on. Their patients are left out."""
    if label.kind == "category":
        raise LabelError(
            f"{label.name} is a list of categories in no order, and cannot be predicted. "
            "Choose a number, a stage or a label with two classes."
        )
    records = _of_kind(project, protocol.input)
    values, placements = project.labels.values(label.name), project.rois.placements()
    trained_on = {record.group for record in records if record.id in seen}
    some_rate = any(record.info.rf and record.info.rf.sampling_hz for record in records) and protocol.input == "rf"
    rules: list[Callable[[ScanRecord], object]] = [
        lambda scan: scan.excluded,
        lambda scan: scan.id not in values and f"No value of {label.name}",
        lambda scan: some_rate and not (scan.info.rf and scan.info.rf.sampling_hz) and "No sampling rate",
        lambda scan: scan.group in trained_on and TRAINED_ON,
        lambda scan: (found := placements.get(scan.id)) and not found.roi and f"No ROI: {found.reason}",
    ]
    flow = [_step("", 0, records)]
    for rule in rules:
        labelled = records
        reasons = {record.id: rule(record) for record in records}
        for reason, count in Counter(filter(None, reasons.values())).most_common():
            records = [record for record in records if reasons[record.id] != reason]
            flow.append(_step(str(reason), count, records))
    if not records:
        causes = "; ".join(f"{step.reason.removesuffix('.')} ({step.scans_excluded})" for step in flow[1:])
        remedy = (
            "Score other patients" if flow[-1].reason == TRAINED_ON else "Give scans a label and an ROI, then try again"
        )
        raise RunError(f"No scan is left for {label.name}. {causes}. {remedy}.")
    table = _table(project, protocol, labelled, values)
    wider = Selection(labelled, placements, table, ()) if len(labelled) > len(records) else None
    return Selection(records, placements, table.loc[[record.code for record in records]], tuple(flow), wider)


def target_of(project: Project, protocol: Protocol, label: Label, truth: np.ndarray) -> Target:
    """A stage is tested at each threshold that the cohort has patients on both sides of."""
    if len(present := np.unique(truth)) < 2:
        raise LabelError(f"Every scan has the same {label.name}, so there is nothing to predict. Choose another label.")
    if label.kind == "number":
        return Target(label=label, cutoffs=cutoffs_for(project, label))
    possible = tuple(range(int(present[0]) + 1, int(present[-1]) + 1))
    wanted = tuple(sorted(set(protocol.target.thresholds))) if label.kind == "stage" else ()
    if not set(wanted) <= set(possible):
        raise LabelError(
            f"The cohort's {label.name} runs from {label.text(present[0])} to {label.text(present[-1])}. "
            f"Choose target.thresholds from {', '.join(map(str, possible))}."
        )
    return Target(label=label, thresholds=wanted or possible)


def labels_table(project: Project, records: list[ScanRecord]) -> pd.DataFrame:
    """Every label's value for each of these scans."""
    ids = [record.id for record in records]
    return pd.DataFrame({x.name: list(map(project.labels.values(x.name).get, ids)) for x in project.labels.all()})


def content_key(record: ScanRecord) -> str:
    """Tells whether a scan has been seen before, and nothing else about it."""
    return hashlib.sha256(record.content_hash.encode()).hexdigest()[:16]


def fingerprint(project: Project, kind: str, label: str) -> str:
    """Changes when a labelled scan of this kind, its patient, its scale, its ROI or its value does."""
    values, rois = project.labels.values(label), project.rois.all()
    digest = hashlib.sha256()
    for scan in project.scans.all():
        if scan.info.kind == kind and not scan.excluded and scan.id in values and scan.id in rois:
            rate = scan.info.rf and scan.info.rf.sampling_hz
            facts = (scan.content_hash, scan.frame, scan.exam_id, scan.group, scan.info.mm_per_pixel, rate)
            digest.update(json.dumps([*facts, values[scan.id], rois[scan.id].bounds, rois[scan.id].polygon]).encode())
    return digest.hexdigest()


def _of_kind(project: Project, kind: str) -> list[ScanRecord]:
    records = project.scans.all()
    if chosen := [record for record in records if record.info.kind == kind]:
        return chosen
    remedy = (
        f"Choose a protocol for its {KIND_NAMES[records[0].info.kind]} scans, such as {records[0].info.kind}-quick."
        if records
        else "Import some first."
    )
    raise RunError(f"This project has no {KIND_NAMES[kind]} scans. {remedy}")


def _step(reason: str, count: int, left: list[ScanRecord]) -> FlowStep:
    patients = len({record.patient_id for record in left})
    return FlowStep(reason=reason, scans_excluded=count, scans_left=len(left), patients_left=patients)


def _table(project: Project, protocol: Protocol, records: list[ScanRecord], values: dict[int, Value]) -> pd.DataFrame:
    usual = (label for label in project.labels.all() if label.name.casefold() in SITE_NAMES)
    site = project.labels.get(protocol.split.site) if protocol.split.site else next(usual, None)
    sites = {scan: site.text(value) for scan, value in project.labels.values(site.name).items()} if site else None
    return pd.DataFrame(
        {
            "scan": record.code,
            "id": record.id,
            "exam": record.exam_code,
            "patient": record.patient_code,
            "group": record.group,
            "truth": float(values[record.id]),
            "scanner": record.info.scanner,
            "site": record.info.scanner if sites is None else sites.get(record.id, ""),
            "content": content_key(record),
        }
        for record in records
    ).set_index("scan")
