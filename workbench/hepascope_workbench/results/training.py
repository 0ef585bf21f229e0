"""How a run trained: its loss curves or, for a search, the ranking and any trial's layers and curves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView

from hepascope.figures.spec import Figure
from hepascope_workbench.results.linking import Link, LinkedCard
from hepascope_workbench.results.tab import Tab
from hepascope_workbench.widgets.basics import column, row
from hepascope_workbench.widgets.table import TextTable

if TYPE_CHECKING:
    from hepascope.runs.facts import Trial


class TrainingTab(Tab):
    def build(self, link: Link) -> None:
        self._trials: dict[str, Trial] = {}
        self._loss = ""
        self.ranking = LinkedCard(link, "Click a point for its layers and curves.")
        self.curves = LinkedCard(link)
        self.layers = TextTable("Layers")
        self.layers.setWordWrap(True)
        self.layers.setStyleSheet("QTableView::item { padding-top: 4px; padding-bottom: 4px; }")
        self.layers.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.layers.horizontalHeader().setStretchLastSection(False)
        self.layers.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.layers.verticalHeader().setMinimumSectionSize(self.layers.verticalHeader().defaultSectionSize())
        self.layers.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.ranking.view.clicked.connect(lambda pick: self.show_trial(pick.key))
        self.fill(row((self.ranking, 5), (self.curves, 5), (column(self.layers), 3), gap=10))

    def refresh(self) -> None:
        results = self.results
        run = results.run

        def work() -> tuple[Figure, Figure | None]:
            from hepascope.figures.results.catalogue import loss_name, run_loss_figure
            from hepascope.figures.training import ranking_figure

            return run_loss_figure(results), ranking_figure(run.trials, loss_name(results)) if run.trials else None

        self.load(work, lambda found: self._show(*found))

    def _show(self, loss: Figure, ranking: Figure | None) -> None:
        from hepascope.figures.training import trial_key

        run = self.results.run
        self._trials, self._loss = {trial_key(trial): trial for trial in run.trials}, loss.panels[0].y.label
        self.ranking.setVisible(ranking is not None)
        self.ranking.show_figure(ranking)
        self.curves.show_figure(loss)
        self.curves.hint.setText(run.record.device)
        self._show_layers("Network", run.record.parameters, run.record.layers)

    def _show_layers(self, name: str, parameters: int, layers: Sequence[str]) -> None:
        from hepascope.figures.results.design import network_title

        self.layers.show_rows([network_title(name, parameters)], [[layer] for layer in layers])
        self.layers.horizontalHeader().resizeSections(QHeaderView.ResizeMode.Stretch)

    def show_trial(self, key: str) -> None:
        from hepascope.figures.training import loss_figure

        trial = self._trials[key]
        figure = loss_figure(trial.curves, self._loss or "Loss")
        title = f"Trial {trial.number}"
        self.curves.show_figure(replace(figure, panels=[replace(panel, title=title) for panel in figure.panels]))
        self.curves.hint.setText(trial.reason)
        self._show_layers(title, trial.parameters, trial.layers)
