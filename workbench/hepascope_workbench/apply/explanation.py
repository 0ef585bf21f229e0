"""One scored scan: its picture with the ROI, the prediction, and what lies behind it."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QCheckBox, QWidget

from hepascope.diagnostics import sentence
from hepascope.figures.applied import scored_picture, votes_figure
from hepascope.figures.words import task_title
from hepascope.formats.profiles import ScannerProfile
from hepascope.imaging.display import Picture
from hepascope.runs.facts import Target
from hepascope.runs.predicting import ScanPrediction
from hepascope_workbench.plots.view import FigureView
from hepascope_workbench.shell.session import Session
from hepascope_workbench.shell.theme import colours
from hepascope_workbench.viewer.view import ScanView
from hepascope_workbench.widgets.basics import column, label, row
from hepascope_workbench.widgets.panels import Banner, Card


class Explanation(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.prediction, self.detail = label(role="title", wrap=True), label(role="muted", wrap=True)
        self.warnings, self.view, self.votes = Banner(), ScanView(), FigureView()
        self.heat = pg.ImageItem(axisOrder="row-major")
        self._outline = pg.PlotCurveItem(pen=pg.mkPen(colours().roi, width=2), antialias=True)
        self.show_heat = QCheckBox("Show where the model looks")
        self.show_heat.setChecked(True)
        self.show_heat.setToolTip("Orange marks the places where a change would move the prediction most.")
        self.show_heat.toggled.connect(self.heat.setVisible)
        for item in (self.heat, self._outline):
            self.view.add(item)
        self._votes_card = Card("", self.votes, margin=2)
        self.votes.setMinimumHeight(self.fontMetrics().height() * 11)
        heading = Card("", row((self.prediction, 1), self.show_heat), self.detail, margin=12)
        heading.body.setSpacing(2)
        self.setLayout(column(heading, self.warnings, (self.view, 5), (self._votes_card, 2), gap=8))

    def show_scan(self, scan: ScanPrediction, target: Target, profile: ScannerProfile | None) -> None:
        self.prediction.setText(f"{target.label.name}: {scan.summary}")
        self.detail.setText(_detail(scan, target))
        self.warnings.say(" ".join(scan.warnings), "warning")
        self.show_heat.setVisible(scan.saliency is not None)
        self._votes_card.setVisible(bool(scan.votes))
        self.votes.set_figure(votes_figure(scan, target) if scan.votes else None)

        def show(loaded: tuple[Picture, np.ndarray | None]) -> None:
            picture, layer = loaded
            self.view.show_picture(picture)
            self._outline.setData(*picture.outline(*scan.roi.bounds))
            self.heat.clear()
            if layer is not None:
                self.heat.setImage(layer, levels=(0, 255))

        self._session.load(self, lambda: scored_picture(scan, profile), show, lambda error: self._say(sentence(error)))

    def show_refusal(self, reason: str) -> None:
        self.prediction.setText("Not scored")
        self.detail.setText(reason)
        for part in (self.warnings, self.show_heat, self._votes_card):
            part.hide()
        self._session.load(self, str, self._say)  # takes the place of a picture that is still loading

    def _say(self, text: str) -> None:
        self.heat.clear()
        self._outline.clear()
        self.view.show_message(text)


def _detail(scan: ScanPrediction, target: Target) -> str:
    ranged = scan.values[0].low is not None
    if target.is_number:
        return "For 95% of the scans that the model was tested on, the truth lay within such a range." if ranged else ""
    chances = ",  ".join(f"{task_title(target.event(value.task))} {value.text}" for value in scan.values)
    return chances + (". The ranges span the model’s networks." if ranged else ".")
