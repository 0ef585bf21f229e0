"""Giving each reader a package: an order and codes of their own, and nothing that tells a case's truth."""

import math
import random
import re
import secrets
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from hepascope.files import write_whole
from hepascope.jobs.progress import Progress
from hepascope.project.scans import scan_code
from hepascope.project.studies import PackageRow
from hepascope.readers import wording
from hepascope.readers.changes import caution_about, changes_to
from hepascope.readers.design import StudyError
from hepascope.readers.package import SUFFIX, Item, Manifest, Package, png_of, write_package
from hepascope.readers.study import KEY, SECONDS_A_DAY, Assignment, Definition, Showing, Study
from hepascope.readers.web_page import write_page

AIDED = 2
_CHANCE = random.SystemRandom()


@dataclass(frozen=True)
class Written:
    """`waiting` says, for each reader who got nothing, why not."""

    packages: list[Path]
    pages: list[Path]
    waiting: list[str]
    caution: str = ""


def new_code() -> str:
    """Consonants only, so that it never spells a word, an id or a date."""
    return "".join(secrets.choice("bcdfghjkmnpqrstvwxz") for _ in range(16))


def draw_key(definition: Definition, round_number: int) -> tuple[Showing, ...]:
    """Practice first, then every case at random. Repeats are drawn blind to the truth, and come well apart."""
    units, repeats = len(definition.units), definition.design.repeats
    order = [(unit, "study") for unit in _CHANCE.sample(range(units), units)]
    early = max(units // 2, repeats)
    gap = max(units // 4, 1)
    for unit, _ in _CHANCE.sample(order[:early], repeats):
        soonest = min(order.index((unit, "study")) + gap + 1, len(order))
        order.insert(_CHANCE.randint(soonest, len(order)), (unit, "repeat"))
    practice = len(definition.practice_units) if round_number == 1 else 0
    order[:0] = [(unit, "practice") for unit in _CHANCE.sample(range(practice), practice)]
    paired = definition.design.paired
    return KEY.validate_python(
        [
            {"code": new_code(), "unit": unit, "role": role, "swapped": paired and _CHANCE.random() < 0.5}
            for unit, role in order
        ]
    )


def why_not_yet(study: Study, reader: int, round_number: int) -> str:
    """Why this round cannot be handed out, or nothing."""
    name = study.readers[reader - 1]
    if study.assignment(reader, round_number):
        return ""
    if unsigned := study.definition.unsigned:
        return f"{len(unsigned)} masked scans have not been signed off. Look at each for text that is left, then sign."
    if round_number > study.design.rounds:
        return f"Study {study.id} has no aided round. Make a new study to have one."
    if round_number == AIDED:
        first = study.assignment(reader, 1)
        if not first or not first.complete:
            return f"{name} has not finished the unaided round. Collect all of those answers first."
        wait_s = first.last_answered + study.design.washout_days * SECONDS_A_DAY - time.time()
        if study.design.washout_days and wait_s > 0:
            return f"{name}'s washout has {math.ceil(wait_s / SECONDS_A_DAY)} more days to run. Try again then."
    return ""


def next_round(study: Study, reader: int) -> int:
    first = study.assignment(reader, 1)
    return AIDED if study.design.aided_round and first and first.complete else 1


def standing(study: Study, reader: int) -> str:
    """How far a reader has got, in a few words that give no result away."""
    due = next_round(study, reader)
    lead = f"{'Aided' if due == AIDED else 'Unaided'} round: " if study.design.aided_round else ""
    if not (assignment := study.assignment(reader, due)):
        text = why_not_yet(study, reader, due).partition(". ")[0] if due == AIDED else ""
        return lead + (text or "No package yet")
    if assignment.complete:
        return f"{lead}Finished"
    return lead + (
        f"{assignment.answered} of {len(assignment.key)} answered" if assignment.answered else "No answers yet"
    )


def assign(study: Study, reader: int, round_number: int) -> Assignment:
    """The reader's round, drawn now if this is the first time. That freezes the design."""
    with study.project.db.transaction():
        current = study.reloaded()
        if current.definition.code != study.definition.code:
            raise StudyError(f"Study {study.id} was changed in the meantime. Look at it again, then try again.")
        if why := why_not_yet(current, reader, round_number):
            raise StudyError(why)
        if known := current.assignment(reader, round_number):
            return known
        if not current.frozen and (changes := changes_to(current)):
            raise StudyError(f"{changes} Edit the study or make a new one, which chooses them again.")
        assignment = Assignment(new_code(), reader, round_number, draw_key(study.definition, round_number))
        key = KEY.dump_json(assignment.key).decode()
        study.store.add_package(PackageRow(assignment.id, study.id, reader, round_number, key))
    return assignment


def manifest_of(study: Study, assignment: Assignment) -> Manifest:
    definition, design, aided = study.definition, study.design, assignment.round == AIDED
    items = []
    for showing in assignment.key:
        cases = [definition.cases[index] for index in definition.on_screen(showing)]
        feedback = wording.feedback_of(definition, cases) if showing.role == "practice" else ""
        items.append(Item(code=showing.code, feedback=feedback, aid=wording.aid_of(cases) if aided else ""))
    name = study.readers[assignment.reader - 1]
    practice = sum(showing.role == "practice" for showing in assignment.key)
    parts = (f"study{study.id}", f"R{assignment.reader}", *re.findall(r"[^\W_]+", name), *["aided"] * aided)
    return Manifest(
        study=definition.code,
        package=assignment.id,
        title=design.title,
        reader=name,
        file_stem="-".join(parts),
        instructions=wording.instructions_of(definition, len(items) - practice, practice, aided=aided),
        grey_steps=wording.GREY_STEPS,
        questions=wording.questions_of(definition),
        panes=len(definition.units[0]),
        items=tuple(items),
        **design.model_dump(include={"cannot_assess", "comment", "zoom", "window_level", "time_limit_s"}),
        **definition.model_dump(include={"images", "width", "height", "mm_per_pixel"}),
    )


def package_of(study: Study, assignment: Assignment) -> Package:
    manifest = manifest_of(study, assignment)
    png = cache(lambda case, image: png_of(study.pictures[case, image]))
    pictures = {
        manifest.picture_name(item, pane, image): png(study.definition.on_screen(showing)[pane], image)
        for item, showing in zip(manifest.items, assignment.key, strict=True)
        for pane, image in np.ndindex(manifest.panes, manifest.images)
    }
    return Package(manifest, pictures)


def preview_of(study: Study, round_number: int = 1) -> Package:
    """What a reader will see, in an order that no reader gets. It freezes nothing."""
    return package_of(study, Assignment(new_code(), 1, round_number, draw_key(study.definition, round_number)))


def write_packages(
    study: Study, folder: Path, round_number: int | None = None, progress: Progress | None = None
) -> Written:
    """Each reader's package and page, by default for the round that they have reached. Writing again gives the same."""
    written = Written([], [], [], caution_about(study))
    for reader in (progress or Progress()).track(range(1, len(study.readers) + 1), "Writing", len(study.readers)):
        due = round_number or next_round(study, reader)
        if why := why_not_yet(study, reader, due):
            written.waiting.append(why)
            continue
        package = package_of(study, assign(study, reader, due))
        written.packages.append(folder / f"{package.manifest.file_stem}{SUFFIX}")
        written.pages.append(folder / f"{package.manifest.file_stem}.html")
        write_package(written.packages[-1], package)
        write_page(written.pages[-1], package)
    if not written.packages:
        raise StudyError(written.waiting[0])
    return written


def write_for_review(study: Study) -> Path:
    """A folder in the project's cache with the masked scans that await sign-off, named by study code."""
    folder = study.project.cache / "sign-off" / study.definition.code
    for scan_id, pixels in study.unsigned_pictures():
        write_whole(folder / f"{scan_code(scan_id)}.png", png_of(pixels), durable=False)
    return folder
