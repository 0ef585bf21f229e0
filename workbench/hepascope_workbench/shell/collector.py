"""Garbage collection on the window's thread, in short turns."""

import gc
import sys
import time
from collections import deque

from PySide6.QtCore import QObject, QTimer

EVERY_MS = 100
# The window is at rest once its thread has worked for less than this share of so many turns.
RESTING_SHARE, RESTING_TURNS = 0.05, 30


class Collector(QTimer):
    """Takes Python's place, since a widget that another thread's collection destroyed would take the process down.

    A turn goes through the new objects only. All those of a large project take too long, so they wait for a rest.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=EVERY_MS)
        gc.disable()
        self._modules = 0
        self._worked_s = deque[float](maxlen=RESTING_TURNS)
        self.timeout.connect(self._collect)
        self.start()

    def _collect(self) -> None:
        self._worked_s.append(time.thread_time())
        (new, _, turns), (most_new, _, most_turns) = gc.get_count(), gc.get_threshold()
        if len(sys.modules) != self._modules:
            # Libraries stay for good, and going through them would be most of every full collection.
            self._modules = len(sys.modules)
            gc.collect(1)
            gc.freeze()
        elif new > most_new:
            gc.collect(1)
        elif turns > most_turns and self._at_rest():
            gc.collect()

    def _at_rest(self) -> bool:
        worked_ms = 1000 * (self._worked_s[-1] - self._worked_s[0])
        return len(self._worked_s) == RESTING_TURNS and worked_ms < RESTING_SHARE * RESTING_TURNS * EVERY_MS
