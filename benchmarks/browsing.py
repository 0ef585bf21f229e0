"""Whether the Scans and ROIs pages stay smooth in a large project: `python benchmarks/browsing.py [SCANS]`.

The project lists 30 simulated screens over and over, ten scans to a patient. Each is decoded anew when it comes
into view, and the first is a loop of 60 frames. Without a screen, run it under `xvfb-run -a`.
"""

import os
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
import pydicom
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest

from hepascope.formats.opening import open_scan
from hepascope.project.project import Project
from hepascope.project.scans import NewScan, Source
from hepascope.roi.placement import Placement
from hepascope.roi.shapes import Roi
from hepascope.simulate.cohorts import write_bmode_cohort
from hepascope_workbench.app import Application
from hepascope_workbench.shell.window import MainWindow

TICK_MS = 16


def make_project(folder, scans):
    write_bmode_cohort(folder / "scans", patients=10, images=3)
    paths = sorted(folder.rglob("*.dcm"))
    loop = pydicom.dcmread(paths[0])
    loop.set_pixel_data(np.stack([np.roll(loop.pixel_array, step, 1) for step in range(60)]), "MONOCHROME2", 8)
    loop.save_as(paths[0])
    files = [(path, open_scan(path).info.model_dump_json()) for path in paths]
    new = [
        NewScan(Source(str(path.parent), path.name, f"Patient {number // 10}"), str(number), info, 0, None)
        for number, (path, info) in zip(range(scans), cycle(files))
    ]
    with Project(folder / "project", create=True) as project:
        placed = Placement(roi=Roi.around((380, 295), 160, 90), method="liver")
        project.rois.save(dict.fromkeys(project.scans.add_many(new), placed))


def watch(title, each_tick, finished):
    """Run the window until `finished(ticks)`, and report how long it went without answering.

    The CPU time of the window's own thread is given too, as it depends less on what else the machine is doing.
    """
    loop, timer, ticks = QEventLoop(), QTimer(interval=TICK_MS), [_clocks()]

    def tick():
        ticks.append(_clocks())
        loop.quit() if finished(len(ticks)) else each_tick(len(ticks))

    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    gaps_ms, work_ms = 1000 * np.diff(ticks, axis=0).T
    print(
        f"{title:17}{gaps_ms.sum() / 1000:5.1f} s, {1000 / gaps_ms.mean():.0f} frames/s, "
        f"longest pause {gaps_ms.max():.0f} ms; CPU a frame {work_ms.mean():.0f} ms, at most {work_ms.max():.0f} ms"
    )


def _clocks():
    return time.perf_counter(), time.thread_time()


def drag_an_roi(window):
    session = window.session
    watch("Opening the ROIs", lambda tick: tick == 2 and session.go("rois"), lambda ticks: ticks > 5 and session.idle)
    page = window.workspace.page
    watch("Its editor", lambda _: page.tabs.setCurrentIndex(0), lambda ticks: ticks > 5 and session.idle)
    canvas, before = page.editor.canvas, session.project.rois.get(session.current_scan)
    start = canvas.source_to_widget(before.centre).toPoint()

    def move(tick):
        place = start + QPoint(tick // 2, tick // 4)
        if click := {2: QTest.mousePress, 80: QTest.mouseRelease}.get(tick):
            click(canvas.viewport(), Qt.MouseButton.LeftButton, pos=place)
        else:
            QTest.mouseMove(canvas.viewport(), place)

    watch("Dragging an ROI", move, lambda ticks: ticks > 85 and session.idle)
    assert session.project.rois.get(session.current_scan) != before


def browse(folder):
    window = MainWindow()
    window.show()
    window.open_project(folder / "project", "scans")
    page = window.workspace.page
    browser, bar = page.browser, page.browser.tiles.verticalScrollBar()
    watch("Opening", lambda _: None, lambda _: page.shown and window.session.idle)
    watch("A loop's frames", lambda _: page.loop.step(1), lambda ticks: ticks > 60)
    for index in range(1, page.maps.choice.count()):
        page.maps.choice.setCurrentIndex(index)
        watch(page.maps.choice.currentText()[:16], lambda _: None, lambda _: page.maps.overlay)
    page.maps.choice.setCurrentIndex(0)
    watch("Scrolling", lambda _: bar.setValue(bar.value() + 60), lambda ticks: ticks > 400)
    watch("Dragging the bar", lambda tick: bar.setValue(bar.maximum() * tick // 200), lambda ticks: ticks > 200)
    watch("Stepping", lambda tick: tick % 2 or browser.step(1), lambda ticks: ticks > 200)
    watch("Searching", lambda tick: browser.search.setText("pat 123"[: tick // 10]), lambda ticks: ticks > 90)
    drag_an_roi(window)
    print(f"Memory: {psutil.Process().memory_info().rss / 2**20:.0f} MB")
    window.close()


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HEPASCOPE_HOME"] = folder
        app = Application()
        make_project(Path(folder), int(sys.argv[1]) if len(sys.argv) > 1 else 35_000)
        browse(Path(folder))
    app.quit()


if __name__ == "__main__":
    main()
