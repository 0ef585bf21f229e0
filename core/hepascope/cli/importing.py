"""`hepascope import`, `labels` and `relocate`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hepascope.cli.common import AsJson, ProjectPath, answer, progress_bar

if TYPE_CHECKING:
    from hepascope.cohort.importing import ImportResult
    from hepascope.cohort.questions import Answers

MOST_LINES = 20


Dates = Literal["day-first", "month-first"]
Mark = Literal["point", "comma"]
PatientsFrom = Annotated[
    str | None,
    typer.Option(
        metavar="SOURCE",
        help="sheet, dicom, folder, file (each its own patient) or a pattern such as '{patient}_*'. "
        "By default the sheet, then the DICOM Patient ID; never a guess.",
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=MEANING",
        help="What a column holds: file, patient, exam, scan-date, biopsy-date, velocity, shear-wave-kpa, "
        "fibroscan-kpa, mr-kpa, metavir, ishak, nash-crn, number, category or ignore.",
    ),
]
ReadAs = Annotated[
    list[str] | None,
    typer.Option(metavar="[COLUMN:]TEXT=VALUE", help="How to read a cell, such as F2-3=F3. No VALUE leaves it empty."),
]
Positive = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN=CLASS", help="The positive class of a column that has two.")
]
DateOrder = Annotated[Dates | None, typer.Option(help="How to read dates such as 01/02/2024.")]
Decimal = Annotated[Mark | None, typer.Option(help="The decimal mark, for numbers such as 1,234.")]
Worksheet = Annotated[str | None, typer.Option(metavar="NAME", help="The worksheet, if several hold a table.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")]


def import_scans(
    project: ProjectPath,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A folder or zip of scans.", show_default=False)],
    labels: Annotated[Path | None, typer.Option(metavar="SHEET", help="A CSV, TSV or Excel sheet of labels.")] = None,
    patients_from: PatientsFrom = None,
    frames: Annotated[
        str | None,
        typer.Option(metavar="WHICH", help="Of each loop: first (the default), middle, last, all, every-10 or 1,5-8."),
    ] = None,
    profile: Annotated[Path | None, typer.Option(metavar="FILE", help="A scanner profile, for RF files.")] = None,
    sampling_hz: Annotated[float | None, typer.Option(help="The sampling rate of RF files that state none.")] = None,
    column: Columns = None,
    read_as: ReadAs = None,
    positive: Positive = None,
    dates: DateOrder = None,
    decimal: Decimal = None,
    worksheet: Worksheet = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Add a folder of scans and their labels to a project, making it if need be."""
    answers = _answers(column, read_as, positive, dates, decimal, worksheet)
    from hepascope.cohort.parallel import expect_files

    expect_files(folder)
    from hepascope.cohort.importing import check_import, import_folder
    from hepascope.formats.profiles import profile_from_options
    from hepascope.project.project import Project

    scanner = profile_from_options(profile, sampling_hz)
    sheet = check_import(folder, labels, patients_from, answers, frames)  # before a project is made for nothing
    with Project(project, create=True) as opened, progress_bar() as progress:
        result = import_folder(
            opened, folder, sheet, patients_from, scanner, progress, answers=answers, frames=frames, dry_run=dry_run
        )
    verb = "Would import" if dry_run else "Imported"
    there = f" {result.already_there:,} were already there." if result.already_there else ""
    _report(result, f"{verb} {_count(result.imported, 'scan')}; {_count(result.patients, 'patient')}.{there}", as_json)


def labels(
    project: ProjectPath,
    sheet: Annotated[Path, typer.Argument(metavar="SHEET", help="A CSV, TSV or Excel sheet.", show_default=False)],
    patients_from: PatientsFrom = None,
    column: Columns = None,
    read_as: ReadAs = None,
    positive: Positive = None,
    dates: DateOrder = None,
    decimal: Decimal = None,
    worksheet: Worksheet = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Apply a label sheet, or a new version of one, to a project's scans."""
    from hepascope.cohort.importing import import_labels
    from hepascope.project.project import Project

    answers = _answers(column, read_as, positive, dates, decimal, worksheet)
    with Project(project, read_only=dry_run) as opened, progress_bar() as progress:
        result = import_labels(opened, sheet, patients_from, progress, answers=answers, dry_run=dry_run)
    _report(result, f"{'Would change' if dry_run else 'Changed'} {_count(len(result.changes), 'value')}.", as_json)


def relocate(
    project: ProjectPath,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the files are now.", show_default=False)],
    as_json: AsJson = False,
) -> None:
    """Find a project's source files again after they were moved or renamed."""
    from hepascope.cohort import sources
    from hepascope.project.project import Project

    with Project(project) as opened, progress_bar() as progress:
        result = sources.relocate(opened, folder, progress)
    answer(as_json, vars(result), result.sentence)


def _answers(
    columns: list[str] | None,
    read_as: list[str] | None,
    positive: list[str] | None,
    dates: Dates | None,
    decimal: Mark | None,
    sheet: str | None,
) -> Answers:
    from hepascope.cohort.questions import Answers

    meanings = {name: meaning.lower() for name, meaning in _pairs("--column", columns).items()}
    return Answers(
        meanings, _pairs("--read-as", read_as), dates, decimal, sheet, _pairs("--positive", positive, str.partition)
    )


def _pairs(
    option: str, texts: list[str] | None, split: Callable[[str, str], tuple[str, str, str]] = str.rpartition
) -> dict[str, str]:
    if wrong := [text for text in texts or () if "=" not in text]:
        raise typer.BadParameter(f"“{wrong[0]}” has no = in it.", param_hint=option)
    return {left.strip(): right.strip() for left, _, right in (split(text, "=") for text in texts or ())}


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _listed(title: str, lines: Sequence[str]) -> list[str]:
    more = [f"… and {len(lines) - MOST_LINES:,} more (--json lists all)"] * (len(lines) > MOST_LINES)
    return [f"\n{title} ({len(lines):,}):", *(f"  {line}" for line in (*lines[:MOST_LINES], *more))] if lines else []


def _report(result: ImportResult, headline: str, as_json: bool) -> None:
    from hepascope.cohort.patients import HOW_TO_SAY

    summary = [headline, *[f"Patients: {result.patients_from}."] * bool(result.patients_from), *result.notes]
    summary += _listed("Columns", [f"{column.name}: {column.sentence}" for column in result.columns])
    summary += _listed("Skipped", [f"{skip.file}: {skip.reason}" for skip in result.skipped])
    summary += _listed("Images that are there more than once", [", ".join(files) for files in result.duplicates])
    summary += _listed("Changes", [change.sentence for change in result.changes])
    open_points = _listed(
        "Rows without a scan", [f"{one.what} ({one.names}): {one.reason}" for one in result.unmatched_rows]
    )
    open_points += _listed("Scans without labels", [f"{one.what}: {one.reason}" for one in result.unmatched_files])
    open_points += _listed("Flagged exams", [f"{one.names} ({one.what}): {one.reason}" for one in result.flagged])
    if unknown := result.without_patient:
        open_points.append(
            f"\nNo patient is known for {_count(len(unknown), 'file')}, such as {unknown[0]}, "
            f"and a scan without one takes no labels. Give a sheet that names them, or {HOW_TO_SAY}."
        )
    questions = [f"{question.text} Answer with {question.option}" for question in result.questions]
    open_points += _listed("Questions; give the command again with the answers", questions)
    answer(as_json, result.to_json(), "\n".join(summary + open_points))
    if as_json and open_points:
        print("\n".join(open_points).strip(), file=sys.stderr)
