"""The ROI pixels of many scans, extracted on every core and kept in the project's cache."""

import hashlib
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hepascope import __version__
from hepascope.cohort.parallel import map_in_order
from hepascope.cohort.sources import Locator, locate
from hepascope.files import WriteError, replacing
from hepascope.jobs.progress import Progress
from hepascope.project.project import Project
from hepascope.project.scans import ScanRecord
from hepascope.roi.extraction import REVISION, RoiPixels, described, extract
from hepascope.roi.shapes import Roi, RoiError

MOST_NAMED = 20


class Refusal(NamedTuple):
    code: str
    reason: str


def roi_pixels(
    project: Project,
    records: Iterable[ScanRecord],
    progress: Progress | None = None,
    rois: Mapping[int, Roi] | None = None,
) -> Iterator[RoiPixels]:
    """Each scan's pixels, in order. `rois`, by scan id, take the place of the project's own.

    If an ROI cannot be used, the error names the others that cannot, so that they can be mended in one go.
    """
    progress = progress or Progress()
    records = list(records)
    chosen = _rois_of(project, records, rois or {})
    paths = [_cache_path(project, record, roi) for record, roi in zip(records, chosen, strict=True)]
    missing = [index for index, path in enumerate(paths) if not path.is_file()]
    locators = locate(project, [records[index] for index in missing])
    items = [(locator, records[i].frame, chosen[i], paths[i]) for locator, i in zip(locators, missing, strict=True)]
    progress.begin("Extracting ROIs", len(records))
    fresh, waiting = map_in_order(_extract, items, progress), set(missing)
    for index, (record, roi, path) in enumerate(zip(records, chosen, paths, strict=True)):
        if index in waiting:
            pixels = next(fresh)
        else:
            progress.check()
            pixels = _cached(record, roi, path) or _extract((locate(project, [record])[0], record.frame, roi, path))
            progress.advance()
        if isinstance(pixels, Refusal):
            raise _refused([pixels, *(other for other in fresh if isinstance(other, Refusal))])
        yield pixels


def _refused(refusals: list[Refusal]) -> RoiError:
    sentences = []
    for reason in dict.fromkeys(refusal.reason for refusal in refusals):
        codes = [refusal.code for refusal in refusals if refusal.reason == reason]
        more = f" and {len(codes) - MOST_NAMED:,} more" * (len(codes) > MOST_NAMED)
        sentences.append(f"Cannot use scan{'s' * (len(codes) > 1)} {', '.join(codes[:MOST_NAMED])}{more}. {reason}")
    return RoiError(" ".join(sentences))


def _rois_of(project: Project, records: list[ScanRecord], given: Mapping[int, Roi]) -> list[Roi]:
    rois = []
    for record in records:
        if (roi := given.get(record.id) or project.rois.get(record.id)) is None:
            raise RoiError(f"Scan {record.code} has no ROI. Place the ROIs first, or draw this one.")
        rois.append(roi)
    return rois


def _cache_path(project: Project, record: ScanRecord, roi: Roi) -> Path:
    key = f"{__version__} {REVISION} {record.content_hash} {record.frame} {record.profile} {roi.model_dump_json()}"
    name = hashlib.sha256(key.encode()).hexdigest()
    return project.cache / "rois" / name[:2] / f"{name[2:32]}.npz"


def _cached(record: ScanRecord, roi: Roi, path: Path) -> RoiPixels | None:
    try:
        with path.open("rb") as file, np.load(file) as saved:
            return described(record.info, roi, saved["pixels"], is_patch=bool(saved["is_patch"]))
    except OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile:
        return None


def _extract(item: tuple[Locator, int, Roi, Path]) -> RoiPixels | Refusal:
    locator, index, roi, path = item
    try:
        result = extract(locator.info, locator.open().frame(index), roi)
    except RoiError as error:
        return Refusal(locator.code, str(error))
    with suppress(WriteError), replacing(path, durable=False) as temporary:  # work goes on without a cache
        np.savez(temporary, pixels=result.pixels, is_patch=result.is_patch)
    return result
