"""A run as it is kept: one folder, which later edits to the project never alter."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from hepascope.errors import HepascopeError
from hepascope.files import write_whole
from hepascope.project.project import Project
from hepascope.runs.facts import Curve, Metrics, Record, RunStatus, Target, Trial, Verdict
from hepascope.runs.protocol import Protocol

if TYPE_CHECKING:
    import pandas as pd

    from hepascope.roi.extraction import RoiPixels

RECORD_FILE = "record.json"
PREDICTIONS_FILE = "predictions.csv"  # the only file of a run with patient ids and file names
MODEL_FILE = "model.safetensors"
PREDICTION_COLUMNS = ["model", "task", "fold", "scan", "exam", "patient", "group", "truth", "prediction", "threshold"]
BLOCK_ROWS = 5000
CURVES = TypeAdapter(list[Curve])
TRIALS = TypeAdapter(list[Trial])


class RunError(HepascopeError):
    """A run cannot be started, found, read or resumed."""


class Run:
    """`record` has the facts. The tables and curves are read when first asked for."""

    def __init__(self, project: Project, record: Record) -> None:
        self.project = project
        self.record = record
        self.folder = run_folder(project, record.id)

    @property
    def id(self) -> int:
        return self.record.id

    @property
    def protocol(self) -> Protocol:
        return self.record.protocol

    @property
    def target(self) -> Target:
        return self.record.target

    @property
    def status(self) -> RunStatus:
        return self.record.status

    @property
    def metrics(self) -> Metrics:
        return self.record.metrics

    @property
    def verdict(self) -> Verdict | None:
        """None until some patients have been scored."""
        return self.record.verdict

    @property
    def title(self) -> str:
        control = self.protocol.control.kind
        suffix = "" if control == "none" else f" ({control} control)"
        suffix += " (one site left out)" * (self.protocol.split.scheme == "sites")
        return f"Run {self.id}: {self.protocol.name}, {self.target.label.name}{suffix}"

    @property
    def is_control(self) -> bool:
        return self.protocol.control.kind != "none" or self.record.control_of is not None

    @property
    def resumable(self) -> bool:
        return self.status in ("stopped", "interrupted", "failed") and not self.record.external

    @property
    def predictions_path(self) -> Path | None:
        return self._existing(PREDICTIONS_FILE)

    @property
    def model_path(self) -> Path | None:
        return self._existing(MODEL_FILE)

    def out_of_date(self) -> bool:
        """Whether the project's scans, ROIs or this label have changed since. It reads the whole cohort."""
        from hepascope.runs.selection import fingerprint

        return fingerprint(self.project, self.protocol.input, self.target.label.name) != self.record.fingerprint

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row for each model, task and scored scan, under study codes. See `PREDICTION_COLUMNS`.

        `fold` is text: "1", "2", … or "test". For classes `truth` is 0 or 1, and a prediction at or above
        `threshold` is positive; for a number `threshold` is NaN.
        """
        return self._table("scores", PREDICTION_COLUMNS).astype({"threshold": float})

    @cached_property
    def scans(self) -> pd.DataFrame:
        """By scan code: id, exam, patient, group, truth, scanner, site, content, fold, roi, pixels and sketch.

        `truth` is a number or a class index. `fold` is where the scan is scored, and empty if it only trains.
        """
        return self._table("scans", ["scan"]).set_index("scan")

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Every label's values as they were, by scan code. `record.labels` says what they mean."""
        return self._table("labels", []).set_axis(self.scans.index)

    @cached_property
    def splits(self) -> pd.DataFrame:
        """Each patient group's part in each split: fold, inner, group, role ("train", "validation" or "score")."""
        return self._table("splits", ["fold", "inner", "group", "role"])

    @cached_property
    def curves(self) -> list[Curve]:
        """The final networks and the comparators. A search's curves are with its trials."""
        return self._read("curves.json", CURVES.validate_json, [])

    @cached_property
    def trials(self) -> list[Trial]:
        return self._read("trials.json", TRIALS.validate_json, [])

    def pooled(self, model: str = "model") -> pd.DataFrame:
        """A model's predictions as the verdict judged them: one row an exam, if the protocol pools."""
        from hepascope.runs.metrics import pool_exams

        rows = self.predictions[self.predictions["model"] == model]
        return pool_exams(rows, self.target) if self.protocol.model.pool else rows

    def pixels(self, scan: str) -> RoiPixels:
        """A scan's ROI as the run saw it, by scan code. The source file is not needed."""
        from hepascope.runs.pixel_store import load_pixels

        return load_pixels(self.project.folder, self.scans.at[scan, "pixels"])

    def save(self) -> None:
        write_whole(self.folder / RECORD_FILE, self.record.model_dump_json(indent=1))
        self.project.db.announce("runs")

    def save_table(self, name: str, table: pd.DataFrame) -> None:
        """As one JSON object of columns for each block of rows, so that reading it never holds up the window."""
        plain = table.astype(object).where(table.notna(), None)
        blocks = (plain.iloc[start : start + BLOCK_ROWS] for start in range(0, len(plain) or 1, BLOCK_ROWS))
        write_whole(self.folder / f"{name}.json", "\n".join(json.dumps(block.to_dict("list")) for block in blocks))

    def lock(self) -> FileLock:
        """Held while the run trains. The system releases it if the process dies."""
        return FileLock(self.folder / ".lock", blocking=False, thread_local=False)

    def _existing(self, name: str) -> Path | None:
        return self.folder / name if (self.folder / name).is_file() else None

    def _table(self, name: str, columns: list[str]) -> pd.DataFrame:
        import pandas as pd

        def parse(content: bytes) -> pd.DataFrame:
            blocks = [pd.DataFrame(json.loads(line)) for line in content.split(b"\n")]
            return pd.concat(blocks, ignore_index=True).infer_objects()

        return self._read(f"{name}.json", parse, pd.DataFrame(columns=columns))

    def _read[T](self, name: str, parse: Callable[[bytes], T], missing: T) -> T:
        try:
            return parse((self.folder / name).read_bytes())
        except FileNotFoundError:
            return missing
        except (OSError, ValueError) as error:
            raise RunError(f"Run {self.id} is damaged: {name} cannot be read. Run its protocol again.") from error


def run_folder(project: Project, run_id: int) -> Path:
    return project.folder / "runs" / f"{run_id:04d}"


def run_ids(project: Project) -> list[int]:
    records = (project.folder / "runs").glob(f"*/{RECORD_FILE}")
    return sorted((int(path.parent.name) for path in records if path.parent.name.isdecimal()), reverse=True)


def load_run(project: Project, run_id: int | str | None = None) -> Run:
    """A run by its number. Without one, the latest that has a result and is not a control, or else the latest."""
    if run_id is None:
        if not (runs := list_runs(project)):
            raise RunError("This project has no runs yet. Train a model first.")
        return next((run for run in runs if run.verdict and not run.is_control), runs[0])
    known = run_ids(project)
    if not str(run_id).isdecimal() or int(run_id) not in known:
        remedy = f"Choose one of: {', '.join(map(str, known[:20]))}." if known else "Train a model first."
        raise RunError(f"This project has no run {run_id}. {remedy}")
    run = Run(project, _read_record(project, int(run_id)))
    if run.status == "running" and not _is_locked(run):
        run.record = _read_record(project, run.id)  # it may have ended between the two looks
        if run.status == "running":
            run.record.status = "interrupted"
    return run


def list_runs(project: Project) -> list[Run]:
    """Newest first. A run whose record is damaged is left out; `load_run` says why."""
    runs = []
    for run_id in run_ids(project):
        try:
            runs.append(load_run(project, run_id))
        except RunError:
            continue
    return runs


def _read_record(project: Project, run_id: int) -> Record:
    try:
        return Record.model_validate_json((run_folder(project, run_id) / RECORD_FILE).read_bytes())
    except (OSError, ValidationError) as error:
        raise RunError(
            f"The record of run {run_id} is damaged or from a newer Hepascope. "
            "Install the latest release, or run its protocol again."
        ) from error


def _is_locked(run: Run) -> bool:
    try:
        with run.lock():
            return False
    except Timeout:
        return True
    except OSError:  # a read-only folder, where nothing can be training
        return False
