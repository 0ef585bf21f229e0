"""What every command shares: its usual arguments, its progress bar and its output."""

import json
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from hepascope.jobs.progress import Progress, Status, time_left

ProjectPath = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def answer(as_json: bool, data: Mapping[str, Any], text: str) -> None:
    """Print a command's result, for a program or for a person."""
    print(json.dumps(data, allow_nan=False, default=str) if as_json else text)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Progress on standard error: a bar on a terminal, a line a phase elsewhere.

    The first Ctrl+C asks the work to stop and keep what it has; the second ends it at once.
    """
    with _bar() if sys.stderr.isatty() else _lines() as progress:

        def stop(*_: object) -> None:
            signal.signal(signal.SIGINT, previous)
            print("Stopping. Press Ctrl+C again to quit at once.", file=sys.stderr)
            progress.stop()

        previous = signal.signal(signal.SIGINT, stop)
        try:
            yield progress
        finally:
            signal.signal(signal.SIGINT, previous)


@contextmanager
def _bar() -> Iterator[Progress]:
    from rich import progress as rich
    from rich.console import Console

    columns = (
        rich.SpinnerColumn(),
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TextColumn("{task.fields[left]}"),
    )
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None, left="")

        def show(status: Status) -> None:
            bar.tasks[0].total = status.total
            bar.update(task, description=status.text, completed=status.done, left=time_left(status))

        yield Progress(show)


@contextmanager
def _lines() -> Iterator[Progress]:
    shown = None

    def show(status: Status) -> None:
        nonlocal shown
        tenths = int(10 * status.done / status.total) if status.total else None
        if shown != (shown := (tenths, status.total, status.text)):
            print(status.text if tenths is None else f"{status.text}: {10 * tenths}%", file=sys.stderr)

    yield Progress(show)
