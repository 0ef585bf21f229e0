"""A run's figures, tables and predictions as a folder of files, under study codes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hepascope.figures.data import export_data
from hepascope.figures.export import render_as
from hepascope.figures.results.cases import Results, results_of
from hepascope.figures.results.catalogue import figures_of, tables_of
from hepascope.figures.results.controls import findings_of
from hepascope.figures.results.design import split_table
from hepascope.figures.results.performance import predictions_table
from hepascope.figures.sizes import DEFAULT_DPI, WIDTH_RANGE_MM, ExportError, check_size, format_of
from hepascope.figures.spec import Figure
from hepascope.figures.tables import Table
from hepascope.files import write_whole
from hepascope.formats.sheets_out import write_csv, write_excel, write_table
from hepascope.jobs.progress import Progress
from hepascope.runs.record import Run

USUAL_FORMATS = ("png", "pdf", "svg")


@dataclass(frozen=True)
class Exported:
    figures: list[Path]
    tables: list[Path]
    predictions: Path


def export_run(
    run: Run,
    folder: Path | str,
    *,
    figures: Sequence[str] = (),
    formats: Sequence[str] = USUAL_FORMATS,
    width_mm: float | None = None,
    dpi: int = DEFAULT_DPI,
    by_scan: bool | None = None,
    colour_by: str = "",
    progress: Progress | None = None,
) -> Exported:
    """Write the named figures, or all, with the run's tables and its predictions."""
    results = results_of(run, by_scan=by_scan, colour_by=colour_by)
    folder, progress = outside_project(run, folder), progress or Progress()
    kinds = list(dict.fromkeys(map(format_of, formats)))
    check_size(WIDTH_RANGE_MM[0] if width_mm is None else width_mm, dpi)
    entries = {entry.name: entry.build for entry in figures_of(results)}
    wanted = list(dict.fromkeys(name.strip().lower().replace("_", "-") for name in figures)) or list(entries)
    if not entries.keys() >= set(wanted):
        entries |= {one.figure.name: partial(replace, one.figure) for one in findings_of(run).values()}
    if unknown := [name for name in wanted if name not in entries]:
        raise ExportError(f"Run {run.id} has no figure “{unknown[0]}”. Choose from: {', '.join(entries)}.")
    predictions = export_predictions(run, folder / "predictions.csv")
    drawn = [
        path
        for name in progress.track(wanted, "Drawing the figures", len(wanted))
        for path in write_figure(entries[name](), folder / "figures", kinds, width_mm, dpi)
    ]
    listed = tables_of(results)
    tables = [entry.build() for entry in progress.track(listed, "Writing the tables", len(listed))]
    return Exported(drawn, write_tables(tables, folder), predictions)


def outside_project(run: Run, folder: Path | str) -> Path:
    """The folder, unless it is a run's own, whose predictions.csv is the owner's."""
    folder = Path(folder).expanduser()
    if folder.resolve().is_relative_to(run.folder.parent):
        raise ExportError("That folder holds the project's runs, which an export would overwrite. Choose another.")
    return folder


def export_predictions(run: Run, path: Path) -> Path:
    outside_project(run, path.parent)
    write_table(path, predictions_table(results_of(run)).sheet_rows(), "Predictions")
    return path


def write_figure(
    figure: Figure, folder: Path, kinds: Sequence[str], width_mm: float | None = None, dpi: int = DEFAULT_DPI
) -> list[Path]:
    """The figure in each format, with its data and its caption beside it."""
    export_data(figure, folder / f"{figure.name}.csv")
    write_whole(folder / f"{figure.name}.txt", f"{figure.title}. {figure.caption}\n")
    paths = [folder / f"{figure.name}.{kind}" for kind in kinds]
    for path, drawn in zip(paths, render_as(figure, kinds, width_mm=width_mm, dpi=dpi), strict=True):
        write_whole(path, drawn)
    return paths


def write_tables(tables: Sequence[Table], folder: Path) -> list[Path]:
    """One workbook of them all, and a CSV file of each."""
    sheets = {table.name: table.sheet_rows() for table in tables}
    write_excel(folder / "tables.xlsx", {t.name: [*sheets[t.name], [], [t.footnote() or None]] for t in tables})
    for name, rows in sheets.items():
        write_csv(folder / "tables" / f"{name}.csv", rows)
    return [folder / "tables.xlsx", *(folder / "tables" / f"{name}.csv" for name in sheets)]


def write_recipe(results: Results, folder: Path) -> Path:
    """What it takes to repeat the run and to check its numbers. Gives the protocol's path."""
    run = results.run
    run.protocol.changed({"target.label": run.target.label.name, "model.pretrained_folder": ""}).save(
        folder / "protocol.toml"
    )
    write_whole(folder / "versions.json", json.dumps(run.record.versions | {"device": run.record.device}, indent=1))
    for table in (split_table(run), predictions_table(results, every_model=True)):
        write_csv(folder / f"{table.name}.csv", table.sheet_rows())
    return folder / "protocol.toml"
