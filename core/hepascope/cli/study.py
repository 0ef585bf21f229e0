"""`hepascope study`: blinded reader studies."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hepascope.cli.common import AsJson, ProjectPath, answer, progress_bar

if TYPE_CHECKING:
    from hepascope.readers.study import Study

app = typer.Typer(help="Make a blinded reader study, collect its answers and analyse them.", rich_markup_mode=None)

StudyId = Annotated[int | None, typer.Option("--study", help="The study's number. By default, the latest.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for each reader's package and page.")]
RunId = Annotated[int | None, typer.Option(help="The run to compare with. By default, the latest on the label.")]


@app.command()
def create(
    context: typer.Context,
    project: ProjectPath,
    target: Annotated[str, typer.Option(metavar="LABEL", help="The label that is the truth.")],
    readers: Annotated[str, typer.Option(metavar="NAME,…", help="The readers' names.")],
    out: Out,
    cases: Annotated[int, typer.Option(help="How many patients.")] = 20,
    selection: Annotated[Literal["extremes", "stratified"], typer.Option(help="How they are chosen.")] = "extremes",
    pick: Annotated[str, typer.Option(metavar="S00012,…", help="Show these scans instead, by study code.")] = "",
    high_from: Annotated[str, typer.Option(metavar="VALUE", help="The lowest value or stage that is high.")] = "",
    kind: Annotated[Literal["bmode", "rf"] | None, typer.Option(help="For a project that has both.")] = None,
    all_images: Annotated[bool, typer.Option("--all-images", help="Show all of an exam's images.")] = False,
    whole_scan: Annotated[bool, typer.Option("--whole-scan", help="Show masked whole scans, not ROIs.")] = False,
    questions: Annotated[str, typer.Option(help="Any of class, stage and estimate, or else pair.")] = "class",
    confidence: Annotated[bool, typer.Option("--confidence", help="Also ask how sure the reader is.")] = False,
    cannot_assess: Annotated[bool, typer.Option("--cannot-assess", help="Allow that answer.")] = False,
    comment: Annotated[bool, typer.Option("--comment", help="Allow a comment on each case.")] = False,
    zoom: Annotated[bool, typer.Option("--zoom", help="Allow zooming.")] = False,
    window_level: Annotated[bool, typer.Option("--window-level", help="Allow window/level.")] = False,
    practice: Annotated[int, typer.Option(help="Practice cases with feedback.")] = 0,
    repeats: Annotated[int, typer.Option(help="Hidden repeats.")] = 0,
    time_limit_s: Annotated[
        int, typer.Option("--time-limit", metavar="SECONDS", help="Hide the image after this long.")
    ] = 0,
    aided_round: Annotated[bool, typer.Option("--aided", help="Add a second round, aided by the model.")] = False,
    washout_days: Annotated[
        int, typer.Option("--washout", metavar="DAYS", help="The least time between the rounds.")
    ] = 14,
    run: RunId = None,
    only_scored: Annotated[bool, typer.Option("--only-scored", help="Only patients whom the run scored.")] = False,
    title: Annotated[str, typer.Option(help="What readers see as the study's name.")] = "Liver reader study",
    instructions: Annotated[str, typer.Option(help="Your own words to the readers.")] = "",
    seed: Annotated[int | None, typer.Option(help="Fixes the choice of cases, but not orders or codes.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a study, by default the B-mode paper's (10 low, 10 high), and write each reader's package and page."""
    from hepascope.cohort.label_values import parse_value
    from hepascope.project.project import Project
    from hepascope.readers.creating import create_study
    from hepascope.readers.describing import design_text, power_text
    from hepascope.readers.design import Design, design_of, scan_ids
    from hepascope.readers.issuing import write_for_review

    with Project(project) as opened:
        # An option that has the name of a design's field sets it.
        fields = {name: value for name, value in context.params.items() if name in Design.model_fields}
        fields["high_from"] = parse_value(opened.labels.get(target), high_from)
        fields["questions"] = questions.lower().replace(",", " ").split()
        if pick:
            fields |= {"selection": "picked", "picked": scan_ids(pick)}
        design = design_of(**fields)
        with progress_bar() as progress:
            study = create_study(opened, design, readers, progress)
        about = f"Study {study.id}. {design_text(study)}\n{power_text(design, len(study.readers))}"
        if study.definition.unsigned:
            _ask_for_review(study, write_for_review(study), about, as_json)
        else:
            _write(study, out, None, about, as_json)


@app.command("sign-off")
def sign_off(
    project: ProjectPath,
    reject: Annotated[str, typer.Option(metavar="S00012,…", help="Replace these scans, and sign nothing.")] = "",
    study: StudyId = None,
    as_json: AsJson = False,
) -> None:
    """Confirm that you have looked at every masked whole scan, and that none shows text or a measurement."""
    from hepascope.project.project import Project
    from hepascope.readers.creating import reject_scans
    from hepascope.readers.design import scan_ids
    from hepascope.readers.issuing import write_for_review
    from hepascope.readers.study import load_study

    with Project(project) as opened:
        found = load_study(opened, study)
        if reject:
            found = reject_scans(found, scan_ids(reject))
            _ask_for_review(found, write_for_review(found), "The cases were chosen again.", as_json)
        else:
            found.sign_off(scans := found.definition.unsigned)
            text = f"Signed off {len(scans)} scans. Write the packages with `hepascope study packages`."
            answer(as_json, {"study": found.id, "signed_off": len(scans)}, text)


@app.command()
def packages(
    project: ProjectPath,
    out: Out,
    add_readers: Annotated[str, typer.Option(metavar="NAME,…", help="Invite more readers.")] = "",
    round_number: Annotated[int | None, typer.Option("--round", min=1, max=2, help="1 unaided, 2 aided.")] = None,
    study: StudyId = None,
    as_json: AsJson = False,
) -> None:
    """Write each reader's package and page, for the round that they have reached."""
    from hepascope.project.project import Project
    from hepascope.readers.study import load_study

    with Project(project) as opened:
        found = load_study(opened, study)
        _write(found.add_readers(add_readers) if add_readers else found, out, round_number, found.title, as_json)


@app.command()
def collect(
    project: ProjectPath,
    files: Annotated[list[Path], typer.Argument(metavar="FILE…", help="Answer files, or folders of them.")],
    as_json: AsJson = False,
) -> None:
    """Take in answer files. It fails only if every one is refused."""
    from hepascope.project.project import Project
    from hepascope.readers import collecting
    from hepascope.readers.design import StudyError

    with Project(project) as opened:
        receipts = collecting.collect(opened, files)
    if all(receipt.outcome == "refused" for receipt in receipts):
        raise StudyError("\n".join(receipt.sentence for receipt in receipts))
    answer(as_json, {"files": list(map(asdict, receipts))}, "\n".join(receipt.sentence for receipt in receipts))


@app.command()
def status(project: ProjectPath, as_json: AsJson = False) -> None:
    """List the studies, and how far each reader has got. It shows no result."""
    from hepascope.project.project import Project
    from hepascope.readers.issuing import standing
    from hepascope.readers.study import list_studies

    with Project(project, read_only=True) as opened:
        studies = list_studies(opened)
    rows, lines = [], []
    for study in studies:
        readers = {name: standing(study, number) for number, name in enumerate(study.readers, 1)}
        rows.append({"study": study.id, "title": study.design.title, "state": study.state, "readers": readers})
        lines += [f"{study.title} ({study.state})", *(f"  {name}: {text}" for name, text in readers.items())]
    answer(as_json, {"studies": rows}, "\n".join(lines) or "This project has no reader study yet.")


@app.command()
def analyse(
    project: ProjectPath,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also export tables, figures and ratings.")] = None,
    run: RunId = None,
    while_open: Annotated[bool, typer.Option("--while-open", help="Look although readers are at work.")] = False,
    study: StudyId = None,
    as_json: AsJson = False,
) -> None:
    """Accuracy, agreement, and the comparison with the model."""
    from hepascope.project.project import Project
    from hepascope.readers import analysis, describing, exporting, reporting
    from hepascope.readers.study import load_study

    with Project(project, read_only=not while_open) as opened, progress_bar() as progress:
        result = analysis.analyse(found := load_study(opened, study), run)
        found = analysis.look_at_results(found, while_open=while_open)
        files = exporting.export_study(found, result, out, progress) if out else []
        sentence, cautions = describing.result_text(found, result), describing.cautions(found, result)
    lines = [sentence, *cautions]
    for table in reporting.tables(found, result, names=True):
        rows = [list(table.header), *table.texts()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", table.title, *("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)]
    data = {"study": found.id, "readers": found.readers, "sentence": sentence, "cautions": cautions, "files": files}
    answer(as_json, data | asdict(result), "\n".join(lines + [""] * bool(files) + list(map(str, files))))


@app.command()
def close(
    project: ProjectPath,
    reopen: Annotated[bool, typer.Option("--reopen", help="Wait for the readers again.")] = False,
    study: StudyId = None,
    as_json: AsJson = False,
) -> None:
    """Stop waiting for readers who have not finished, so that the results can be seen and reported."""
    from hepascope.project.project import Project
    from hepascope.readers.study import load_study

    with Project(project) as opened:
        found = load_study(opened, study).set_closed(not reopen)
    answer(as_json, {"study": found.id, "state": found.state}, f"{found.title} ({found.state})")


@app.command()
def unlock(project: ProjectPath, as_json: AsJson = False) -> None:
    """End reader mode when its passphrase is forgotten."""
    from hepascope.project.project import Project
    from hepascope.project.studies import StudyStore

    with Project(project) as opened:
        StudyStore(opened.db).set_lock(None)
    answer(as_json, {"locked": False}, "The project opens as usual again. The reader's answers are kept.")


def _write(study: Study, out: Path, round_number: int | None, about: str, as_json: bool) -> None:
    from hepascope.readers.issuing import write_packages

    with progress_bar() as progress:
        written = write_packages(study, out.expanduser().resolve(), round_number, progress)
    lines = [about, "Send each reader their own page (.html), or their package if they have Hepascope:"]
    lines += [f"  {path}" for path in sorted(written.pages + written.packages)]
    answer(
        as_json, {"study": study.id, **asdict(written)}, "\n".join([*lines, *written.waiting, written.caution]).strip()
    )


def _ask_for_review(study: Study, folder: Path, about: str, as_json: bool) -> None:
    text = (
        f"{about}\nNo package is written until the masked scans are signed off. Look at each picture in {folder}, "
        "then run `hepascope study sign-off` and `hepascope study packages`."
    )
    answer(as_json, {"study": study.id, "packages": [], "pages": [], "review": folder}, text)
