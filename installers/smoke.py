"""Try an installed Hepascope: run this with its Python, and an empty folder to work in.

It goes through the real window from import to a trained model, a report's figures and a reader package, and then
uses each library and data file that an installer could have lost.
"""

import os
import sys
import time
from pathlib import Path

folder = Path(sys.argv[1]).resolve()
os.environ["HEPASCOPE_HOME"] = str(folder / "home")

import numpy as np  # noqa: E402
from PIL import Image, ImageDraw  # noqa: E402

import hepascope  # noqa: E402
from hepascope.imaging import networks  # noqa: E402
from hepascope.imaging.ocr import read_place  # noqa: E402
from hepascope.simulate.settings import SMALL  # noqa: E402
from hepascope_workbench.app import Application  # noqa: E402
from hepascope_workbench.shell.pages import STEPS  # noqa: E402
from hepascope_workbench.widgets import ask  # noqa: E402

PATIENCE_S = 900
app = Application()
app.open(None)
window, errors = app.window, []
window.show_error = errors.append


def settle():
    deadline, quiet = time.monotonic() + PATIENCE_S, 0
    while quiet < 10:
        app.processEvents()
        time.sleep(0.01)
        quiet = quiet + 1 if window.session.idle else 0
        assert time.monotonic() < deadline, "the window is still busy"
    if errors:
        raise errors[0]


def go(page):
    window.session.go(page)
    settle()
    return window.workspace.page


try:
    sheet = hepascope.write_bmode_cohort(folder / "scans", patients=24, images=2, settings=SMALL)
    window.open_project(folder / "project", create=True)
    window.take_drop([sheet.parent, sheet])
    go("import").go.click()
    settle()
    setup = go("train").setup
    setup.use(setup.protocol.changed({"epochs": 2, "samples_per_epoch": 96, "folds": 3, "bag": 1}))
    settle()
    setup.start.click()
    settle()
    project = window.session.project
    run = hepascope.load_run(project)
    assert run.model_path.is_file()

    ask.folder = lambda *_: folder / "report"
    go("results").saver.report()
    settle()
    assert list(folder.glob("report/**/figures/*.pdf"))
    hepascope.write_packages(hepascope.create_study(project, hepascope.Design(target="swv"), "Reader"), folder / "out")
    for step in STEPS:
        go(step.key)
        window.show_help()
    window.open_path(next(folder.glob("out/**/*.hepastudy")))
    settle()
    assert window.reading.isVisible()

    hepascope.export_onnx(run.model_path, folder / "model.onnx")
    assert all(networks.session(name).get_inputs() for name in ("liver", "text"))
    screen = Image.new("L", (160, 40))
    ImageDraw.Draw(screen).text((20, 8), "1.37 m/s", fill=255, font_size=20)
    assert "1.37" in str(read_place(np.asarray(screen), (10, 4, 140, 32)))
    print(f"Hepascope {hepascope.__version__} works.")
except BaseException:
    sys.excepthook = sys.__excepthook__
    raise
finally:
    window.session.close()
