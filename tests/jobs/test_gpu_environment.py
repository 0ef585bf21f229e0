"""Setting up the GPU, with a stand-in for uv: no download is made here, and no GPU is needed."""

import ast
import os
import shutil
import sys
import threading
from importlib.metadata import packages_distributions, requires, version
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import hepascope
from hepascope.files import user_folder
from hepascope.jobs import gpu_environment
from hepascope.jobs.gpu_environment import LIBRARIES, GpuSetUpError, gpu_python, set_up_gpu
from hepascope.jobs.local import LocalExecutor

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-ins are shell scripts")


@pytest.fixture
def fake_uv(tmp_path, monkeypatch):
    """Say what the download and the new environment's Python do. Gives the file that lists uv's arguments."""
    monkeypatch.setattr("uv.find_uv_bin", lambda: str(tmp_path / "uv"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e12))

    def make(download="true", python="true"):
        place = user_folder() / "gpu" / "bin"
        venv = f"mkdir -p '{place}'; cp '{tmp_path}/python' '{place}'"
        uv = f"""echo "$@" >>'{tmp_path}/calls'\ncase "$*" in *" venv "*) {venv};; *) {download};; esac"""
        for name, script in {"uv": uv, "python": python}.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        return tmp_path / "calls"

    return make


def test_workers_move_to_an_environment_that_computed_on_the_gpu(fake_uv, monkeypatch):
    calls = fake_uv()
    assert gpu_python() is None
    set_up_gpu()
    asked = set(calls.read_text().split())
    assert asked >= {"--torch-backend=auto", f"torch=={version('torch').partition('+')[0]}"}
    assert LocalExecutor()._python == str(gpu_python()) == str(user_folder() / "gpu/bin/python")
    assert LocalExecutor(gpus=False)._python == sys.executable
    monkeypatch.setattr(hepascope, "__version__", "99")
    assert gpu_python() is None


def test_an_environment_that_lost_its_python_is_not_used(fake_uv):
    fake_uv()
    set_up_gpu()
    gpu_python().unlink()
    assert gpu_python() is None


@pytest.mark.parametrize(
    ("step", "remedy"), [("download", "install Hepascope’s NVIDIA edition"), ("python", "Update the NVIDIA driver")]
)
def test_a_failure_gives_cause_and_remedy_and_keeps_nothing(fake_uv, step, remedy):
    fake_uv(**{step: "echo detail; echo the cause. >&2; exit 1"})
    with pytest.raises(GpuSetUpError, match=rf"\(the cause\).*{remedy}"):
        set_up_gpu()
    assert not (user_folder() / "gpu").exists()


def test_stopping_ends_the_download(fake_uv):
    fake_uv(download="exec sleep 600")
    progress = hepascope.Progress()
    threading.Timer(0.3, progress.stop).start()
    with pytest.raises(hepascope.Stopped):
        set_up_gpu(progress)
    assert not (user_folder() / "gpu").exists()


def test_too_little_room_is_refused_before_any_download(fake_uv, monkeypatch):
    calls = fake_uv()
    monkeypatch.setattr(gpu_environment, "NEEDED_BYTES", 2e12)
    with pytest.raises(GpuSetUpError, match="2000 GB free"):
        set_up_gpu()
    assert not calls.exists()


def test_the_environment_holds_every_library_that_learning_imports():
    needs = [Requirement(need) for name in LIBRARIES for need in requires(name) or ()]
    installed = {*LIBRARIES, *(canonicalize_name(need.name) for need in needs if not need.marker)}
    imported = set()
    learning = Path(hepascope.__file__).parent / "learning"
    shipped = {*learning.glob("liver_*"), *learning.glob("text_*")}  # no worker trains the liver or the text finder
    for file in set(learning.rglob("*.py")) - shipped:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {(getattr(node, "module", None) or each.name).partition(".")[0] for each in node.names}
    homes = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"hepascope"}
    assert "torch" in outside
    assert {name for name in outside if not installed & set(map(canonicalize_name, homes[name]))} == set()
