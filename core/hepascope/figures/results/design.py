"""The tables of what a run was made from: its patients, their split and its networks."""

from itertools import zip_longest

import numpy as np
import pandas as pd

from hepascope.figures.results.cases import Results, scored_folds
from hepascope.figures.results.columns import Column, site_source
from hepascope.figures.tables import Cell, Table
from hepascope.figures.words import counted, digits_for, fold_title, task_title
from hepascope.learning.presets import TABLE_1A, TABLE_1B, TABLE_1C
from hepascope.runs.facts import MAIN, TEST
from hepascope.runs.record import Run
from hepascope.stats.estimate import number_text

_ROLES = {"train": "Training", "validation": "Validation", "score": "Scored"}


def cohort_table(results: Results) -> Table:
    """One value for each patient: the mean of a number, or the first of a class."""
    run = results.run
    scans = run.scans
    tested = (scans["fold"] == TEST).to_numpy()
    parts = {"All": np.ones(len(scans), bool)}
    if tested.any() and not tested.all():
        parts |= {"Development": ~tested, "Test": tested}
    rows: list[list[Cell]] = [
        ["Patients", *(scans["patient"][part].nunique() for part in parts.values())],
        ["Exams", *(scans["exam"][part].nunique() for part in parts.values())],
        ["Scans", *(int(part.sum()) for part in parts.values())],
    ]
    derived = {"fold", "site"} - {label.name for label in run.record.labels} if site_source(run) else {"fold"}
    columns = [column for name, column in results.columns.items() if name not in derived]
    columns.sort(key=lambda column: column.label.name != run.target.label.name)
    for column in columns:
        if not column.private:
            describe = _number_rows if column.label.kind == "number" else _class_rows
            rows += describe(column, scans["patient"], list(parts.values()))
    note = "Numbers are the median (quartiles) over patients, and classes are patients (%)."
    if withheld := sum(column.private for column in columns):
        note += f" Columns that might identify somebody are left out ({withheld})."
    return Table("cohort", "Cohort", ["Characteristic", *parts], rows, note=note)


def _number_rows(column: Column, patients: pd.Series, parts: list[np.ndarray]) -> list[list[Cell]]:
    values = [column.values[part].astype(float).groupby(patients[part]).mean() for part in parts]
    digits = min(digits_for(float(values[0].abs().median())), 2 if values[0].abs().median() >= 0.1 else 8)
    digits = 0 if (values[0].dropna() % 1 == 0).all() else digits

    def summary(known: pd.Series) -> str:
        low, middle, high = (number_text(value, digits) for value in known.quantile([0.25, 0.5, 0.75]))
        return f"{middle} ({low} to {high})" if len(known) else "None recorded"

    rows: list[list[Cell]] = [[column.title, *(summary(part.dropna()) for part in values)]]
    if values[0].isna().any():
        rows.append([f"{column.title}: not recorded", *(int(part.isna().sum()) for part in values)])
    return rows


def _class_rows(column: Column, patients: pd.Series, parts: list[np.ndarray]) -> list[list[Cell]]:
    first = ~patients.duplicated().to_numpy()
    return [
        [
            f"{column.title}: {name}",
            *(f"{rows[part[first]].sum():,} ({rows[part[first]].mean():.0%})" for part in parts),
        ]
        for name, rows in column.groups(patients.index[first].to_numpy()).items()
    ]


def sets_table(run: Run) -> Table:
    """Patients on each side of every fold's first validation split, and by task where there is one fold."""
    splits, scans = run.splits[run.splits["inner"] == 1], run.scans
    folds = list(dict.fromkeys(splits["fold"]))
    by_task = len(folds) == 1 and not run.target.is_number
    tasks = list(zip(run.target.tasks, run.target.thresholds, strict=True)) if by_task else [("", 0)]
    rows: list[list[Cell]] = []
    scored = scored_folds(run)
    for fold in filter(scored.__contains__, folds):
        sides = [
            scans[scans["group"].isin(splits["group"][(splits["fold"] == fold) & (splits["role"] == role)])]
            for role in _ROLES
        ]
        for task, threshold in tasks:
            counts = [side["patient"].nunique() for side in sides]
            extra = [side["patient"][side["truth"] >= threshold].nunique() if by_task else len(side) for side in sides]
            drawn = next(
                (c.samples for c in run.curves if (c.model, c.fold) == (MAIN, fold) and c.task in ("", task or c.task)),
                0,
            )
            cells = (f"{count:,} ({more:,})" for count, more in zip(counts, extra, strict=True))
            rows.append([task_title(task) or fold_title(fold).replace("Test set", "All"), *cells, drawn or None])
    note = f"Patients, with {'the positive ones' if by_task else 'their scans'} in brackets."
    note += " Samples are those drawn in one epoch, after any balancing, which only the training patients undergo."
    if run.protocol.split.validation_folds > 1:
        note += f" The first of {run.protocol.split.validation_folds} validation folds is shown."
    if missed := [fold for fold in folds if fold not in scored]:
        patients = counted(scans["patient"][scans["fold"].isin(missed)].nunique(), "patient")
        note += f" The run stopped early, so {len(missed)} of its {len(folds)} folds ({patients}) went unscored."
    header = ["Task" if by_task else "Split", "Training", "Validation", "Test" if folds == [TEST] else "Scored"]
    return Table("sets", "Training, validation and test sets", [*header, "Samples an epoch"], rows, note=note)


def networks_table(run: Run) -> Table:
    """The network's layers. A search also shows the largest and the smallest that it tried."""
    networks = {"Network": (run.record.layers, run.record.parameters)}
    if tried := sorted((trial for trial in run.trials if trial.score is not None), key=lambda t: t.parameters):
        chosen = next((trial for trial in run.trials if trial.winner), min(tried, key=lambda trial: trial.score or 0))
        named = {"Largest tried": tried[-1], "Smallest tried": tried[0], "Chosen": chosen}
        networks = {name: (trial.layers, trial.parameters) for name, trial in named.items()}
    nested = len({trial.fold for trial in tried}) > 1
    note = "Each fold chose its own network, and the first fold's is shown." if nested else ""
    return _layers_table("networks", "Network layers", networks, note)


def paper_networks_table() -> Table:
    networks = {net.name: (tuple(net.describe()), net.parameters()) for net in (TABLE_1A, TABLE_1B, TABLE_1C)}
    return _layers_table("paper-networks", "The B-mode paper's networks", networks, "As Hepascope builds them.")


def network_title(name: str, parameters: int) -> str:
    """Some runs of saved models have no count, which their records give as 0."""
    return f"{name} ({counted(parameters, 'parameter')})" if parameters else name


def _layers_table(name: str, title: str, networks: dict[str, tuple[tuple[str, ...], int]], note: str) -> Table:
    header = [network_title(role, parameters) for role, (_, parameters) in networks.items()]
    rows = list(zip_longest(*(layers for layers, _ in networks.values())))
    return Table(name, title, header, rows, note=f"Sizes are width × height. {note}".strip())


def split_table(run: Run) -> Table:
    """Every patient's part in every split, under study codes."""
    patients = run.scans[["patient", "group"]].drop_duplicates()
    rows = run.splits.merge(patients, on="group")[["fold", "inner", "patient", "role"]]
    return Table("split", "Split", ["fold", "validation_fold", "patient", "role"], rows.to_numpy(object).tolist())
