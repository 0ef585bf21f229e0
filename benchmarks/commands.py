"""Every command of a study as a whole process, on simulated screens: `python benchmarks/commands.py --scans 350 35000`.

The times include start-up. The memory is the most that the command and its workers held together, without the
files that they mapped.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from importing import write_screens

READOUT = "14,532,150,26"
MODEL = Path("runs", "0001", "model.safetensors")


def commands(screens: Path, work: Path, outside_model: Path) -> dict[str, list[object]]:
    project = work / "project"
    model = project / MODEL
    return {
        "help": ["--help"],
        "import": ["import", project, screens, "--labels", screens / "labels.csv"],
        "labels": ["labels", project, screens / "labels.csv"],
        "roi": ["roi", project],
        "table": ["table", project],
        "velocities": ["velocities", project, "--place", READOUT],
        "run": ["run", project, "bmode-quick", "--target", "swv"],
        "runs": ["runs", project],
        "predict": ["predict", model, screens],
        "predict one": ["predict", model, screens / "B00000" / "IM0.dcm"],
        "onnx": ["onnx", model, "--out", work / "model.onnx"],
        "export": ["export", project, "--out", work / "figures"],
        "report": ["report", project, "--out", work / "report"],
        "study": ["study", "create", project, "--target", "swv", "--readers", "A,B,C", "--out", work / "packages"],
        "control": ["control", project, "shuffled"],
        "score": ["score", outside_model, project],
    }


def train_elsewhere(work: Path) -> None:
    """A model of other screens, since `score` leaves out the patients that its model was trained on."""
    write_screens(work / "screens", 200, "grey", seed=1)
    steps = commands(work / "screens", work, work)
    for name in ("import", "run"):
        timed(steps[name])


def own_bytes(process: psutil.Process) -> int:
    total = 0
    with suppress(psutil.NoSuchProcess):
        for each in (process, *process.children(recursive=True)):
            memory = each.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total


def timed(arguments: list[object]) -> str:
    command = [Path(sys.executable).with_name("hepascope"), *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as printed:
        started, most = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=printed)
        while process.poll() is None:
            most = max(most, own_bytes(process))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.1)
        if process.returncode:
            printed.seek(0)
            sys.exit(printed.read())
    return f"{time.perf_counter() - started:7.2f} s {most / 2**20:6.0f} MB"


def time_commands(count: int, outside_model: Path, options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        screens = (options.folder or Path(scratch)) / f"grey-{count}"
        if not (screens / "labels.csv").exists():
            write_screens(screens, count, "grey")
        for name, arguments in commands(screens, Path(scratch), outside_model).items():
            if name not in options.skip:
                print(f"{count:7,} {name:12}{timed(arguments)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, nargs="+", default=[350])
    parser.add_argument("--skip", nargs="*", default=[], metavar="COMMAND")
    parser.add_argument("--folder", type=Path, help="keeps the screens for the next time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as elsewhere:
        if "score" not in options.skip:
            train_elsewhere(Path(elsewhere))
        for count in options.scans:
            time_commands(count, Path(elsewhere, "project", MODEL), options)


if __name__ == "__main__":
    main()
