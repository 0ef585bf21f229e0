"""The table of held-out predictions, and the owner's file of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hepascope.formats.sheets_out import write_csv
from hepascope.runs.experiment import task_truth
from hepascope.runs.facts import MAIN, Target
from hepascope.runs.record import PREDICTION_COLUMNS, PREDICTIONS_FILE, Run
from hepascope.runs.splits import Fold


def prediction_rows(
    model: str, scans: pd.DataFrame, target: Target, scores: Sequence[tuple[Fold, np.ndarray]], votes: bool = False
) -> pd.DataFrame:
    """`scores` holds each fold's (scored scans, tasks)."""
    scored = scans.iloc[np.concatenate([fold.score for fold, _ in scores])]
    rows = scored[["exam", "patient", "group"]].rename_axis("scan").reset_index()
    rows = rows.assign(model=model, threshold=target.decision_threshold(votes) or np.nan)
    rows["fold"] = [fold.name for fold, _ in scores for _ in fold.score]
    truth, predictions = task_truth(scored["truth"].to_numpy(), target), np.vstack([values for _, values in scores])
    tasks = [
        rows.assign(task=task, truth=truth[:, column], prediction=predictions[:, column]).sort_values("scan")
        for column, task in enumerate(target.tasks)
    ]
    return pd.concat(tasks, ignore_index=True)[PREDICTION_COLUMNS]


def write_owners_file(run: Run, predictions: pd.DataFrame) -> None:
    """The main model's predictions under file names and patient ids, or study codes where the project has none."""
    sources, ids = run.project.scans.sources(), run.scans["id"].to_dict()
    rows: list[list[object]] = [["file", "patient", "task", "fold", "truth", "prediction"]]
    for row in predictions[predictions["model"] == MAIN].itertuples():
        source = sources.get(ids[row.scan])
        names = [source.file, source.patient] if source else [row.scan, row.patient]
        rows.append([*names, row.task, row.fold, row.truth if run.target.is_number else int(row.truth), row.prediction])
    write_csv(run.folder / PREDICTIONS_FILE, rows)
