"""From a design to a study: its cases, and the pictures that readers will see."""

import random
import secrets
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from hepascope.cohort.label_values import liver_stiffnesses
from hepascope.cohort.placement import place_rois
from hepascope.cohort.sources import SourceMissing
from hepascope.files import replacing
from hepascope.formats.scan import ScanError
from hepascope.jobs.progress import Progress
from hepascope.project.labels import Label
from hepascope.project.project import Project
from hepascope.project.scans import ScanRecord, scan_code
from hepascope.project.studies import StudyStore
from hepascope.readers import model
from hepascope.readers.choosing import Choice, Exam, choose, exams_of
from hepascope.readers.design import Design, StudyError, design_of, reader_names
from hepascope.readers.issuing import new_code
from hepascope.readers.package import MAX_BYTES
from hepascope.readers.pictures import Cut, canvas_for, cut_of, too_small
from hepascope.readers.study import Case, Definition, Study, pictures_path
from hepascope.readers.wording import check_questions
from hepascope.roi.shapes import Roi, RoiError
from hepascope.runs.record import Run

MAX_PIXELS = MAX_BYTES * 3 // 4  # in one package; a browser has to hold its page


def truth_labels(project: Project) -> list[Label]:
    """The labels that have a low and a high: stiffness first, as in the paper, and then stages."""
    labels = [label for label in project.labels.all() if label.kind != "category"]
    first = liver_stiffnesses(labels)
    return first + sorted((label for label in labels if label not in first), key=lambda label: label.kind != "stage")


def create_study(
    project: Project,
    design: Design,
    readers: str | Iterable[str],
    progress: Progress | None = None,
    *,
    replacing_study: Study | None = None,
) -> Study:
    """Choose the cases and fix their pictures, placing missing ROIs first. Only a draft can be replaced."""
    progress, names = progress or Progress(), reader_names(readers)
    _refuse_if_frozen(replacing_study)
    label = project.labels.get(design.target)
    check_questions(design, label)
    if not design.whole_scan:
        place_rois(project, progress)
    values = {scan_id: float(value) for scan_id, value in project.labels.values(label.name).items()}
    records = _labelled(project, values, design, label)
    kind = records[0].info.kind
    restricted = design.aided_round or design.only_scored
    run = model.run_for(project, label, design.run, kind) if restricted or design.run else None
    if restricted and not run:
        raise StudyError(f"This design needs a model's predictions of {label.name}. Train a model on it first.")
    seed = secrets.randbits(48) if design.seed is None else design.seed
    design = design.model_copy(update={"target": label.name, "kind": kind, "seed": seed, "run": run and run.id})

    rois = {} if design.whole_scan else project.rois.all()
    reasons = _unusable(records, rois, design, run if restricted else None)
    exams = exams_of(records, values, label)
    choice, cuts = _choose_and_cut(project, exams, reasons, rois, design, label, progress)
    shown = choice.exams + choice.practice
    canvas = canvas_for(list(cuts.values()), whole_scan=design.whole_scan)
    images = max(len(exam.scans) for exam in shown)
    units, practice_units = (
        _units(shown, indices, choice.high_from, design)
        for indices in (range(len(choice.exams)), range(len(choice.exams), len(shown)))
    )
    if design.repeats > len(units):
        raise StudyError(f"{design.repeats} hidden repeats are more than the {len(units)} cases. Ask for fewer.")
    _check_size((len(shown) + design.repeats * len(units[0])) * images * canvas.width * canvas.height)
    pictures = np.empty((len(shown), images, canvas.height, canvas.width), np.uint8)
    for index, exam in enumerate(progress.track(shown, "Bringing the pictures to one scale", len(shown))):
        # Filled up with repeats, so that the number of images says nothing about a case.
        pictures[index] = np.resize([canvas.placed(cuts[scan.id]) for scan in exam.scans], pictures.shape[1:])

    definition = Definition(
        code=new_code(),
        design=design,
        label=label,
        high_from=choice.high_from,
        cases=_cases(shown, choice.high_from, design, run),
        units=units,
        practice_units=practice_units,
        images=images,
        width=canvas.width,
        height=canvas.height,
        mm_per_pixel=canvas.pixel_size if canvas.calibrated else None,
        notes=_notes(exams, reasons, design, canvas.calibrated),
        signed_off=replacing_study.reloaded().definition.signed_off if replacing_study else frozenset(),
    )
    return _save(project, definition, pictures, names, replacing_study)


def reject_scans(study: Study, scans: Collection[int], progress: Progress | None = None) -> Study:
    """Choose the cases again without these scans."""
    design = study.design
    picked = [scan for scan in design.picked if scan not in scans]
    design = design_of(**dict(design) | {"left_out": (*design.left_out, *scans), "picked": picked})
    return create_study(study.project, design, study.readers, progress, replacing_study=study)


def _refuse_if_frozen(study: Study | None) -> None:
    if study and study.reloaded().frozen:
        raise StudyError(f"Study {study.id} was frozen when its first package was made. Make a new study instead.")


def _labelled(project: Project, values: dict[int, float], design: Design, label: Label) -> list[ScanRecord]:
    records = [record for record in project.scans.all(design.kind) if record.id in values and not record.excluded]
    wanted = set(design.picked)
    picked = [record for record in records if record.id in wanted]
    if not records:
        raise StudyError(f"No scan has a value for {label.name}. Import a label sheet, or choose another label.")
    kinds = Counter(record.info.kind for record in picked or records)
    kind = "rf" if kinds["rf"] > kinds["bmode"] else "bmode"
    return [record for record in records if record.info.kind == kind]


def _unusable(records: list[ScanRecord], rois: dict[int, Roi], design: Design, run: Run | None) -> dict[int, str]:
    """Why a scan cannot be shown, by its id."""
    scored = model.scored_scans(run) if run else None
    mostly_calibrated = sum(record.info.mm_per_pixel is not None for record in records) > 0.8 * len(records)
    reasons = {}
    for record in records:
        if record.id in design.left_out:
            reasons[record.id] = "rejected by the researcher"
        elif not design.whole_scan and record.id not in rois:
            reasons[record.id] = "no ROI"
        elif scored is not None and record.code not in scored:
            reasons[record.id] = "no held-out prediction"
        elif mostly_calibrated and record.info.mm_per_pixel is None and record.id not in design.picked:
            reasons[record.id] = "no scale"
    return reasons


def _choose_and_cut(
    project: Project,
    exams: list[Exam],
    reasons: dict[int, str],
    rois: dict[int, Roi],
    design: Design,
    label: Label,
    progress: Progress,
) -> tuple[Choice, dict[int, Cut]]:
    """Choose again for as long as a chosen scan turns out to be unusable, which is added to `reasons`."""
    known = {scan.id for exam in exams for scan in exam.scans}
    cuts: dict[int, Cut] = {}
    while True:
        for scan_id in design.picked if design.selection == "picked" else ():
            if why := reasons.get(scan_id) if scan_id in known else "excluded, unlabelled or of another kind":
                raise StudyError(f"Scan {scan_code(scan_id)} cannot be shown: {why}. Pick another.")
        choice = choose(exams, known - reasons.keys(), design, label)
        shown = [scan for exam in choice.exams + choice.practice for scan in exam.scans]
        cuts = {scan.id: cuts[scan.id] for scan in shown if scan.id in cuts}
        wanted = [scan for scan in shown if scan.id not in cuts]
        held = 0
        for scan in progress.track(wanted, "Cutting out the cases", len(wanted)):
            try:
                cuts[scan.id] = cut_of(project, scan, rois.get(scan.id))
            except SourceMissing:
                raise
            except ScanError, RoiError:
                reasons[scan.id] = "unreadable, or covered by a colour map"
                continue
            _check_size((held := held + cuts[scan.id].pixels.size) // 2)
        if len(cuts) == len(shown) and not design.whole_scan:
            small = too_small(list(cuts.values()))
            reasons |= {i: "ROI much smaller than the others" for i, no in zip(cuts, small, strict=True) if no}
        if not any(scan.id in reasons for scan in shown):
            return choice, cuts


def _check_size(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise StudyError(
            f"Each package would be over {MAX_PIXELS // 10**6} MB, which is the limit. "
            "Show fewer cases, one image of each, or ROIs only."
        )


def _units(shown: list[Exam], indices: range, high_from: float, design: Design) -> tuple[tuple[int, ...], ...]:
    if not design.paired:
        return tuple((index,) for index in sorted(indices, key=lambda index: shown[index].value))
    lows, highs = ([index for index in indices if (shown[index].value >= high_from) == side] for side in (False, True))
    random.Random(design.seed).shuffle(highs)
    pairs = zip(lows, highs, strict=True)
    return tuple((low, high) if place % 2 else (high, low) for place, (low, high) in enumerate(pairs))


def _cases(shown: list[Exam], high_from: float, design: Design, run: Run | None) -> tuple[Case, ...]:
    scans = [tuple(scan.id for scan in exam.scans) for exam in shown]
    aids = [""] * len(shown)
    if run and design.aided_round:
        found = model.opinions(run, scans, high_from, extremes=design.selection == "extremes")
        aids = [opinion.text if opinion else "no result" for opinion in found]
    return tuple(
        Case(patient=exam.scans[0].patient_code, scans=ids, value=exam.value, high=exam.value >= high_from, aid=aid)
        for exam, ids, aid in zip(shown, scans, aids, strict=True)
    )


def _notes(exams: list[Exam], reasons: dict[int, str], design: Design, calibrated: bool) -> tuple[str, ...]:
    notes = [f"Scans passed over ({reason}): {count:,}." for reason, count in Counter(reasons.values()).items()]
    if design.selection == "extremes" and (unreliable := sum(exam.unreliable for exam in exams)):
        notes.append(f"Exams passed over as unreliable by IQR/median: {unreliable:,}.")
    if not calibrated:
        notes.append("The scans do not all state their scale, so cases may differ in magnification.")
    return tuple(notes)


def _save(
    project: Project, definition: Definition, pictures: np.ndarray, names: list[str], earlier: Study | None
) -> Study:
    store = StudyStore(project.db)
    with replacing(pictures_path(project, definition.code)) as temporary:
        np.save(temporary, pictures)
    with project.db.transaction():
        _refuse_if_frozen(earlier)
        study_id = store.save(earlier.id if earlier else None, definition.model_dump_json())
        store.set_readers(study_id, names)
    if earlier:
        earlier.pictures_path.unlink(missing_ok=True)
    return Study(project, study_id)
