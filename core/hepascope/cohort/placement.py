"""Placing a whole project's ROIs, and adapting the liver finder to the user's corrections.

What works on pixels is imported where it is used: adopting an import's look-ahead needs none of it.
"""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from hepascope.formats.scan import ScanError
from hepascope.jobs.progress import Progress
from hepascope.project.project import Project
from hepascope.project.scans import ScanRecord
from hepascope.roi.placement import MIN_EXAMPLES, Adaptation, Flag, Placement
from hepascope.roi.shapes import Roi, RoiError

if TYPE_CHECKING:
    from hepascope.cohort.sources import Locator
    from hepascope.roi.adapting import Example
    from hepascope.roi.screen import Screen

SAVE_EVERY = 200
MAX_EXAMPLES = 300
UNMARKED = b"null"  # the look-ahead for a scan on which the liver has to be found


@dataclass(frozen=True)
class PlacementResult:
    placed: int  # by this call
    needs_review: int  # in the whole project
    methods: dict[str, int]
    excluded: dict[int, str]  # the reason, by scan id
    unreadable: dict[int, str]
    examples: int = 0  # the user's ROIs that were learned from

    @property
    def sentence(self) -> str:
        parts = [f"Learned from {self.examples:,} of your ROIs."] if self.examples else []
        parts.append(f"Placed {self.placed:,} {'ROI' if self.placed == 1 else 'ROIs'}.")
        if self.needs_review:
            parts.append(f"{self.needs_review:,} {'scan needs' if self.needs_review == 1 else 'scans need'} review.")
        if self.excluded:
            parts.append(f"Excluded {len(self.excluded):,} that a colour map covers.")
        if self.unreadable:
            parts.append(f"{len(self.unreadable):,} could not be read. {next(iter(self.unreadable.values()))}")
        return " ".join(parts)


def place_rois(
    project: Project, progress: Progress | None = None, *, again: bool = False, rf_liver: bool = False
) -> PlacementResult:
    """Place the missing ROIs, or `again` all but those that the user drew or accepted. Stopping keeps what is done.

    `rf_liver` finds the liver in RF frames through their B-mode, in place of the fixed window.
    """
    known = project.rois.placements()
    records = [
        record
        for record in project.scans.all()
        if not record.excluded and (record.id not in known or (again and not known[record.id].users_own))
    ]
    result = _place(project, records, progress or Progress(), rf_liver)
    project.rois.drop_look_ahead()
    return result


def adapt_to_user(project: Project, progress: Progress | None = None) -> PlacementResult:
    """Learn from the B-mode ROIs that the user drew or accepted, and place the liver finder's other ROIs again."""
    from hepascope.cohort.parallel import map_in_order
    from hepascope.cohort.sources import locate
    from hepascope.roi.adapting import learn

    progress = progress or Progress()
    known = project.rois.placements()
    records = [record for record in project.scans.all("bmode") if not record.excluded]
    taught = [(r, known[r.id]) for r in records if r.id in known and known[r.id].teaches]
    # Corrections say more than approvals, which must not outvote them.
    drawn = [pair for pair in taught if pair[1].method == "hand"]
    taught = drawn if len(drawn) >= MIN_EXAMPLES else taught
    taught = taught[:: len(taught) // MAX_EXAMPLES + 1]
    locators = locate(project, [record for record, _ in taught])
    items = [
        (locator, record.frame, own.roi) for locator, (record, own) in zip(locators, taught, strict=True) if own.roi
    ]
    progress.begin("Learning from your ROIs", len(items))
    examples = [example for example in map_in_order(_example, items, progress) if example]
    if len(examples) < MIN_EXAMPLES:
        raise RoiError(
            f"Adapting needs at least {MIN_EXAMPLES} ROIs that you drew or accepted on whole B-mode scans, and there "
            f"are {len(examples)}. Correct a few dozen, then try again."
        )
    project.rois.set_adaptation(learn(examples))
    rest = [r for r in records if r.id not in known or (known[r.id].method == "liver" and not known[r.id].users_own)]
    return replace(_place(project, rest, progress, rf_liver=False), examples=len(examples))


def look_ahead(screens: Sequence[Screen]) -> list[bytes]:
    """The quick part of placement, for an import to do while it has B-mode frames decoded."""
    from hepascope.roi.marked import place_all_as_marked

    placements = place_all_as_marked(screens)
    return [placement.model_dump_json().encode() if placement else UNMARKED for placement in placements]


def keep_look_ahead(project: Project, found: Mapping[tuple[str, int], bytes]) -> None:
    """Keep `look_ahead` results, by content hash and frame, so that `place_rois` need not open those files."""
    project.rois.keep_look_ahead((content_hash, frame, data) for (content_hash, frame), data in found.items())


def _place(project: Project, records: Sequence[ScanRecord], progress: Progress, rf_liver: bool) -> PlacementResult:
    ahead = project.rois.look_ahead()
    unsaved: dict[int, Placement] = {}
    to_open = []
    for record in records:
        if (data := ahead.get((record.content_hash, record.frame), UNMARKED)) == UNMARKED:
            to_open.append(record)
        else:
            unsaved[record.id] = Placement.model_validate_json(data)
    methods: Counter[str] = Counter()
    excluded: dict[int, str] = {}
    unreadable: dict[int, str] = {}

    def save() -> None:
        painted = [scan_id for scan_id, placement in unsaved.items() if Flag.ELASTOGRAM in placement.flags]
        with project.db.transaction():
            project.rois.save(unsaved, automatic=True)
            if painted:
                project.scans.set_excluded(painted, Flag.ELASTOGRAM.sentence)
        methods.update(placement.method for placement in unsaved.values() if placement.roi)
        excluded.update(dict.fromkeys(painted, Flag.ELASTOGRAM.sentence))
        unsaved.clear()

    progress.begin("Placing ROIs", len(records), done=len(unsaved))
    try:
        outcomes = _place_opened(project, to_open, ahead, progress, rf_liver) if to_open else ()
        for record, outcome in zip(to_open, outcomes, strict=True):
            if isinstance(outcome, str):
                unreadable[record.id] = outcome
            else:
                unsaved[record.id] = outcome
            if len(unsaved) >= SAVE_EVERY:
                save()
    finally:
        save()
    if records and len(unreadable) == len(records):
        raise ScanError(next(iter(unreadable.values())))
    return PlacementResult(methods.total(), project.rois.counts()[1], dict(methods), excluded, unreadable)


def _place_opened(
    project: Project,
    records: Sequence[ScanRecord],
    unmarked: Container[tuple[str, int]],
    progress: Progress,
    rf_liver: bool,
) -> Iterator[Placement | str]:
    from hepascope.cohort.parallel import map_in_order
    from hepascope.cohort.sources import locate

    items = [
        (locator, record.frame, (record.content_hash, record.frame) in unmarked)
        for locator, record in zip(locate(project, records), records, strict=True)
    ]
    return map_in_order(partial(_place_one, adaptation=project.rois.adaptation(), rf_liver=rf_liver), items, progress)


def _place_one(item: tuple[Locator, int, bool], adaptation: Adaptation | None, rf_liver: bool) -> Placement | str:
    """The placement, or why the file cannot be read."""
    from hepascope.roi.placing import place, place_in_liver
    from hepascope.roi.screen import Screen

    locator, index, unmarked = item
    try:
        frame = locator.open().frame(index)
    except ScanError as error:
        return str(error)
    if unmarked:
        return place_in_liver(locator.info, Screen(frame), adaptation)
    return place(locator.info, frame, adaptation, rf_liver=rf_liver)


def _example(item: tuple[Locator, int, Roi]) -> Example | None:
    from hepascope.roi.adapting import example_from

    locator, index, roi = item
    return example_from(locator.info, locator.open().frame(index), roi)
