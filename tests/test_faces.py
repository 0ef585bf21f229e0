"""The command line, the Python API and the first window, as wholes."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest

import hepascope
from hepascope.cli.common import progress_bar
from hepascope.cli.main import COMMANDS, main
from hepascope.cohort.parallel import READING_MODULES
from hepascope.files import user_folder
from hepascope.jobs.imports import take_turns_importing
from hepascope_resources import manual_folder

HEAVY = {"torch", "pandas", "scipy", "sklearn", "matplotlib", "pydicom", "onnxruntime", "statsmodels"}


def loaded_by(code):
    script = f"import json, sys\ntry:\n    {code}\nfinally:\n    print(json.dumps(sorted(sys.modules)))"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return set(json.loads(ended.stdout.splitlines()[-1]))


def test_help_loads_no_large_library():
    assert not loaded_by("from hepascope.cli.main import main; main(['--help'])") & (HEAVY | {"numpy", "PySide6"})


def test_the_first_window_loads_no_large_library():
    code = "from hepascope_workbench.app import Application; app = Application(); app.open(None); app.processEvents()"
    assert not loaded_by(code) & (HEAVY | {"pyqtgraph"})


def test_the_workers_of_an_import_load_no_large_library():
    assert not loaded_by(f"import {', '.join(READING_MODULES)}") & HEAVY


def test_applying_a_model_loads_nothing_that_only_training_needs():
    assert not loaded_by("import hepascope.runs.predicting") & {"torch", "pandas", "sklearn", "scipy.signal"}


def test_without_a_terminal_each_tenth_of_a_step_is_printed_once(capsys, monkeypatch):
    monkeypatch.setattr("hepascope.jobs.progress.REPORT_INTERVAL_S", 0)
    with progress_bar() as progress:
        list(progress.track(range(3), "Listing"))
        for step in ("Reading", "Placing"):
            list(progress.track(range(40), step, 40))
    tenths = [f"{step}: {share}%" for step in ("Reading", "Placing") for share in range(0, 101, 10)]
    assert capsys.readouterr().err.splitlines() == ["Listing", *tenths]


def test_the_whole_api_loads_without_torch_or_qt():
    assert not loaded_by("from hepascope import *") & {"torch", "PySide6"}


@pytest.mark.parametrize("name", hepascope.__all__)
def test_everything_in_the_api_is_documented(name):
    assert getattr(hepascope, name).__name__ == name
    assert f"`{name}" in (manual_folder() / "python.md").read_text("utf-8")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_is_documented(cli, command):
    helped = cli(command, "--help")
    assert helped.status == 0
    assert f"hepascope {command}" in helped.out
    assert f"`{command}" in (manual_folder() / "command-line.md").read_text("utf-8")


def test_exit_status_tells_a_refusal_from_wrong_usage(cli, tmp_path):
    refused = cli("table", tmp_path / "missing")
    assert (refused.status, refused.out, len(refused.err.splitlines())) == (1, "", 1)
    assert cli("tabel", tmp_path).status == cli("table").status == 2


def test_a_fault_gives_one_sentence_and_a_diagnostic_file(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("HEPASCOPE_TRACEBACK", raising=False)
    monkeypatch.setattr("hepascope.project.project.project_folder", lambda path: {}[str(path)])
    with pytest.raises(SystemExit, match="1"):
        main(["table", str(tmp_path / "Jane Doe")])
    [said] = capsys.readouterr().err.splitlines()
    assert str(user_folder() / "diagnostic.txt") in said
    written = (user_folder() / "diagnostic.txt").read_text()
    assert "hepascope.cli.table" in written
    assert "Jane" not in said + written


def test_two_threads_may_enter_one_library_by_different_modules(tmp_path, monkeypatch):
    (library := tmp_path / "knotted").mkdir()
    (library / "__init__.py").write_text("import time\ntime.sleep(0.3)\nfrom knotted.part import VALUE\n")
    (library / "part.py").write_text("VALUE = 7\n")
    monkeypatch.syspath_prepend(tmp_path)
    take_turns_importing()
    with ThreadPoolExecutor() as threads:
        whole = threads.submit(import_module, "knotted")
        while "knotted" not in sys.modules:
            time.sleep(0.001)
        # While the package loads, its module's lock is taken first, as by `from knotted.part import VALUE`.
        part = threads.submit(import_module, "knotted.part")
    assert whole.result().VALUE == part.result().VALUE == 7
