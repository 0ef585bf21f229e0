"""The ROIs page: place them all, review the worst, correct some, and let the liver finder learn from that."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from PySide6.QtWidgets import QMenu, QStackedWidget, QTabBar

from hepascope.jobs.progress import Progress
from hepascope.roi.placement import MIN_EXAMPLES, Placement
from hepascope_workbench.rois.book import RoiBook
from hepascope_workbench.rois.editor import Editor
from hepascope_workbench.rois.review import Review
from hepascope_workbench.rois.sheet import awaits_judgement
from hepascope_workbench.shell.pages import Page
from hepascope_workbench.shell.session import Session
from hepascope_workbench.viewer.catalogue import Entry
from hepascope_workbench.widgets.basics import button, column, icon_button, label, row
from hepascope_workbench.widgets.panels import Banner

if TYPE_CHECKING:
    from hepascope.cohort.placement import PlacementResult

EDIT, REVIEW = range(2)


class Tally(NamedTuple):
    scans: int = 0
    placed: int = 0
    untried: int = 0
    to_review: int = 0
    examples: int = 0


class RoisPage(Page):
    watches = frozenset({"scans", "rois"})

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.book = RoiBook(session, self)
        self.editor, self.review = Editor(self, self.book), Review(self, self.book)
        self.tally = Tally()
        self._scans_changed, self._placing, self._fixing = True, False, False
        self.place_button = button("Place ROIs", self.place, "auto-fix", "primary")
        self.adapt_button = button("Adapt to my ROIs", self.adapt, "school-outline")
        self.adapt_button.setToolTip(
            f"Learn from the ROIs that you drew or accepted (at least {MIN_EXAMPLES}, better a few dozen), "
            "and place the liver finder’s others again. Yours stay as they are."
        )
        more = icon_button("dots-vertical", "More ways to place ROIs")
        menu = QMenu(more)
        menu.addAction("Place the automatic ROIs again", lambda: self.place(again=True))
        menu.addAction("Place again, finding the liver in RF too", lambda: self.place(again=True, rf_liver=True))
        menu.addAction("Forget what was learned, and place again", self._forget)
        more.setMenu(menu)
        more.setPopupMode(more.ToolButtonPopupMode.InstantPopup)
        self.add_to_header(self.adapt_button, more)
        self.banner = Banner(self.place_button)
        self.tabs, self.summary = QTabBar(drawBase=False, expanding=False), label(role="muted")
        self.tabs.setAccessibleName("Edit one scan, or review many")
        self._views = QStackedWidget()
        for title, view in (("Edit", self.editor), ("Review", self.review)):
            self.tabs.addTab(title)
            self._views.addWidget(view)
        self.set_content(column(self.banner, row(self.tabs, None, self.summary), (self._views, 1), gap=8))
        self.add_action("Switch between Edit and Review", "T", self._switch)
        self.tabs.currentChanged.connect(self._show_tab)
        self.review.fix_wanted.connect(self._fix)
        self.editor.accepted.connect(self._go_on)
        self.editor.browser.loaded.connect(self._on_scans)
        self.book.changed.connect(self._count)
        self._show_tab()

    def refresh(self) -> None:
        if self._scans_changed:
            self._scans_changed = False
            self.editor.browser.reload()
        self.book.reload()

    def show_item(self, **wanted: Any) -> None:
        if scan_id := wanted.get("scan_id"):
            self.tabs.setCurrentIndex(EDIT)
            self.editor.browser.select(scan_id)

    def place(self, *, again: bool = False, rf_liver: bool = False) -> None:
        project = self.session.project

        def work(progress: Progress) -> PlacementResult:
            from hepascope.cohort.placement import place_rois

            return place_rois(project, progress, again=again, rf_liver=rf_liver)

        self._run("Placing ROIs", work)

    def adapt(self) -> None:
        project = self.session.project

        def work(progress: Progress) -> PlacementResult:
            from hepascope.cohort.placement import adapt_to_user

            return adapt_to_user(project, progress)

        self._run("Adapting to your ROIs", work)

    def _forget(self) -> None:
        self.session.project.rois.set_adaptation(None)
        self.place(again=True)

    def _run(self, title: str, work: Callable[[Progress], PlacementResult]) -> None:
        self._set_placing(True)
        self.session.run_job(title, work, self._placed, on_end=lambda _: self._set_placing(False))

    def _set_placing(self, placing: bool) -> None:
        self._placing = placing
        self._show_tally(self.tally)

    def _placed(self, result: PlacementResult) -> None:
        self.session.notify(result.sentence)
        if result.needs_review:
            self.tabs.setCurrentIndex(REVIEW)

    def _on_change(self, topics: set[str]) -> None:
        self._scans_changed |= "scans" in topics
        super()._on_change(topics)

    def _on_scans(self) -> None:
        if self.editor.browser.entries:
            self.show_content()
        else:
            words = "Once scans are in the project, Hepascope places an ROI on each, and you can adjust any of them."
            self.show_empty(
                "vector-rectangle", "No scans yet", words, "Import scans", lambda: self.session.go("import")
            )
        self._count()

    def _count(self) -> None:
        entries, placements = self.editor.browser.entries, self.book.placements
        if self.book.loaded:
            self.session.load("roi tally", lambda: _tally(entries, placements), self._show_tally)
        if self.tabs.currentIndex() == REVIEW:
            self.review.arrange(entries)

    def _show_tally(self, tally: Tally) -> None:
        self.tally = tally
        self.summary.setText(f"{tally.placed:,} of {tally.scans:,} scans have an ROI")
        self.tabs.setTabText(REVIEW, f"Review ({tally.to_review:,})" if tally.to_review else "Review")
        waiting = f"{tally.untried:,} {'scan has' if tally.untried == 1 else 'scans have'} no ROI yet."
        how = "Hepascope centres each on the elastography target box, or finds the liver where there is none."
        self.banner.say(f"{waiting} {how}" if tally.untried else "")
        self.place_button.setEnabled(not self._placing)
        self.adapt_button.setEnabled(tally.examples >= MIN_EXAMPLES and not self._placing)

    def _switch(self) -> None:
        self.tabs.setCurrentIndex(1 - self.tabs.currentIndex())
        (self.review.sheet if self.tabs.currentIndex() == REVIEW else self.editor.canvas).setFocus()

    def _show_tab(self) -> None:
        self._fixing = False
        self._views.setCurrentIndex(self.tabs.currentIndex())
        for view in (self.editor, self.review):
            for command in view.commands:
                command.setEnabled(view is self._views.currentWidget())
        self._count()

    def _fix(self, scan_id: int) -> None:
        self._switch()
        self._fixing = True
        self.editor.browser.select(scan_id)

    def _go_on(self) -> None:
        """Back to the sheet if the user came from there, else to the next scan."""
        if self._fixing:
            self._switch()
        else:
            self.editor.browser.step(1)


def _tally(entries: Sequence[Entry], placements: Mapping[int, Placement]) -> Tally:
    scans = placed = untried = to_review = examples = 0
    for entry in entries:
        record, placement = entry.record, placements.get(entry.record.id)
        to_review += bool(placement and placement.needs_review and awaits_judgement(record, placement))
        if not record.excluded:
            scans += 1
            untried += placement is None
            placed += bool(placement and placement.roi)
            examples += bool(placement and placement.teaches and record.info.kind == "bmode")
    return Tally(scans, placed, untried, to_review, examples)
