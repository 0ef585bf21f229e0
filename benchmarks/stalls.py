"""The longest that each action holds up the window: `python benchmarks/stalls.py PROJECT [--while-training]`.

PROJECT has a run, like the one that `hepascope demo` makes; a copy of it is used. A timer asks for a turn every few
milliseconds, and a stall is the longest wait for one, from the action until its result is on screen. On Linux the time
that the window's thread spent waiting for a free core is given apart, so that the figure also means something on a busy
computer. Without a screen, run it under `xvfb-run -a`.
"""

import argparse
import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QTabBar

from hepascope_workbench.app import Application
from hepascope_workbench.shell.pages import STEPS
from hepascope_workbench.shell.theme import theme

GOAL_MS = 100
TICK_MS = 5
QUIET_TICKS = 30
SCHEDULER = Path("/proc/thread-self/schedstat")


def clocks_ms():
    """The time; the same without this thread's waits for a core; and this thread's processor time."""
    now = time.perf_counter()
    queued = int(SCHEDULER.read_text().split()[1]) / 1e9 if SCHEDULER.exists() else 0
    return 1000 * now, 1000 * (now - queued), 1000 * time.thread_time()


class Stopwatch:
    def __init__(self, window):
        self.window, self.stalls, self.background = window, {}, 0

    def time(self, title, action, until=None):
        loop, timer = QEventLoop(), QTimer(interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        longest, before, quiet = [0.0] * 3, clocks_ms(), 0

        def tick():
            nonlocal longest, before, quiet
            now = clocks_ms()
            longest = [max(most, end - start) for most, start, end in zip(longest, before, now, strict=True)]
            before, quiet = now, quiet + 1 if (until or self._settled)() else 0
            if quiet > QUIET_TICKS:
                loop.quit()

        timer.timeout.connect(tick)
        timer.start()
        QTimer.singleShot(0, action)
        loop.exec()
        self.stalls[title] = longest[1]
        print(f"{title:44}" + "".join(f"{ms:12.0f}" for ms in longest) + "  *" * (longest[1] > GOAL_MS), flush=True)

    def _settled(self):
        session = self.window.session
        return not session.loading and len(session.worker.jobs) <= self.background


def close_dialogs(window):
    for dialog in window.findChildren(QDialog):
        dialog.close()


def tour(watch, window):
    for step in STEPS:
        watch.time(step.title, partial(window.session.go, step.key))
        page = window.workspace.page
        for title, action in actions_on(step.key, page).items():
            watch.time(f"  {title}", action)
            close_dialogs(window)
        for tabs in page.findChildren(QTabBar):
            for index in filter(tabs.isTabVisible, range(1, tabs.count() if tabs.isVisible() else 0)):
                watch.time(f"  {step.title}: {tabs.tabText(index)}", partial(tabs.setCurrentIndex, index))
    for step in STEPS:
        watch.time(f"{step.title}, again", partial(window.session.go, step.key))
    watch.time("Help", window.show_help)
    close_dialogs(window)
    watch.time("Dark theme", partial(theme().use, "dark"))


def actions_on(key, page):
    match key:
        case "import":
            scans = Path(page.session.project.scans.source(1).folder)
            return {"Dropping a folder": partial(page.take_drop, [scans])}
        case "scans":
            return {"Next scan": partial(page.browser.step, 1), "Next RF scan": partial(page.browser.step, 10_000)}
        case "rois":
            return {"Next ROI": partial(page.editor.browser.step, 1)}
        case "results":
            return {
                "ROC": page.explore.plot_buttons["roc"].click,
                "Export dialog": page.explore.card.export,
                "Another run": partial(page.show_item, run_id=1),
            }
    return {}


def train(watch, window):
    watch.time("Train, first", partial(window.session.go, "train"))
    page = window.workspace.page
    page.setup.use(page.setup.protocol.changed({"training.epochs": 1000}))
    watch.time("Estimating", lambda: None)
    watch.background = 1
    finished = page.monitor.live
    watch.time(
        "Starting a run",
        page.setup.start.click,
        until=lambda: page.monitor.live is not finished and any(c.train_loss for c in page.monitor.live.curves),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("project", type=Path)
    parser.add_argument("--while-training", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HEPASCOPE_HOME"] = folder
        project = shutil.copytree(options.project, Path(folder, "Project"))
        app = Application()
        app.open(None)
        window = app.window
        window.show_error = lambda error: print("Failed:", repr(error))
        QTest.qWaitForWindowExposed(window)
        QTest.qWait(500)
        watch = Stopwatch(window)
        print(f"{'Longest stall, ms':44}{'clock':>12}{'with a core':>12}{'own work':>12}")
        watch.time("Opening the project", partial(window.open_path, project))
        if options.while_training:
            train(watch, window)
        tour(watch, window)
        window.session.close()
    within = sum(ms <= GOAL_MS for ms in watch.stalls.values())
    print(f"{within} of {len(watch.stalls)} actions within {GOAL_MS} ms")


if __name__ == "__main__":
    main()
