import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from finished_runs import SEARCH, STAGES, VELOCITY
from hepascope.figures import spec
from hepascope.figures.data import data_rows
from hepascope.figures.results.cases import results_of
from hepascope.figures.results.catalogue import figures_of, tables_of
from hepascope.figures.results.comparison import compare_runs
from hepascope.figures.results.examples import roi_figure
from hepascope.figures.results.performance import headlines
from hepascope.figures.results.privacy import may_identify
from hepascope.figures.results.threshold import Thresholds
from hepascope.figures.words import capital, label_title
from hepascope.formats.sheets_values import column_key
from hepascope.project.cutoffs import CUTOFFS_FILE, CutoffError, Cutoffs, cutoffs_for, set_cutoffs
from hepascope.project.labels import Label
from hepascope.project.reasons import OWN_REASON, shareable_reason
from hepascope.runs.verdict import judge
from hepascope.stats.estimate import Estimate


def built(results, name, catalogue=figures_of):
    return next(entry for entry in catalogue(results) if entry.name == name).build()


def marks(panel, kind):
    return [mark for mark in panel.marks if isinstance(mark, kind)]


def owners_predictions(results):
    return pd.read_csv(results.run.predictions_path)


def test_every_figure_and_table_of_both_papers_is_there(results):
    found = set()
    for run in (SEARCH, STAGES):
        for entry in (*figures_of(results(run)), *tables_of(results(run))):
            part = entry.build()
            rows = data_rows(part)[1:] if isinstance(part, spec.Figure) else part.texts()
            assert rows or entry.name == "roi"
            assert "nan" not in {word for row in rows for cell in row if isinstance(cell, str) for word in cell.split()}
            found.add(entry.paper)
    bmode = {"B-mode Table 1", *(f"B-mode Figure {number}" for number in range(1, 5))}
    assert found - {""} == bmode | {"RF Table 1", "RF Table 2", *(f"RF Figure {number}" for number in range(1, 6))}


def test_the_agreement_plots_show_each_patients_mean_and_its_limits(results):
    scatter, differences, bands = built(results(VELOCITY), "agreement").panels
    by_patient = owners_predictions(results(VELOCITY)).groupby("patient")[["truth", "prediction"]].mean()
    (points,) = marks(scatter, spec.Points)
    assert np.sort(points.x) == pytest.approx(np.sort(by_patient["truth"]))
    assert np.sort(points.y) == pytest.approx(np.sort(by_patient["prediction"]))

    gaps = by_patient["truth"] - by_patient["prediction"]
    limits = gaps.mean() + np.array([1.96, 0, -1.96]) * gaps.std()
    assert [rule.at for rule in marks(differences, spec.Rule)] == pytest.approx(limits)
    bar = marks(bands, spec.Intervals)[0]
    assert bar.high[0] - bar.low[0] == pytest.approx(limits[0] - limits[2])
    assert [rule.at for rule in marks(bands, spec.Rule)] == [1.37, 2.2]


def test_by_image_there_is_a_point_for_each_scan_and_the_limits_allow_for_repeats(results):
    figure = built(results(VELOCITY, by_scan=True), "bland-altman")
    assert len(marks(figure.panels[0], spec.Points)[0].x) == 60
    assert "repeated-measures" in figure.caption and "60 scans of 30 patients" in figure.caption


def test_an_roc_curve_has_the_area_that_its_legend_gives(results):
    for run in (VELOCITY, STAGES):
        for panel in built(results(run), "roc").panels:
            for line in marks(panel, spec.Line):
                stated = float(line.label.partition(": ")[2].split()[0])
                assert np.trapezoid(line.y, line.x) == pytest.approx(stated, abs=0.0051)


def test_the_tables_agree_with_scikit_learn_and_with_the_verdicts_figures(results):
    rows = owners_predictions(results(STAGES)).query("task == '>=F2'")
    table = built(results(STAGES), "performance", tables_of)
    own = next(row for row in table.rows if row[0] == "≥F2")
    assert own[5].estimate.value == pytest.approx(metrics.roc_auc_score(rows["truth"], rows["prediction"]))
    assert own[2].estimate.value == pytest.approx(metrics.accuracy_score(rows["truth"], rows["prediction"] > 0.5))
    assert {"Han 2020", "Majority class"} <= {row[1] for row in table.rows}

    mse, recorded = built(results(VELOCITY), "performance", tables_of).rows[0][1], results(VELOCITY).run.metrics
    assert mse.estimate.to_json() == pytest.approx(recorded["model"]["swv"]["mse"].to_json())


def test_the_handle_stands_where_its_counts_say(results):
    thresholds = Thresholds(results(VELOCITY), 0)
    for place in (None, 0, 7, 19):
        (handle,) = marks(thresholds.figure(place).panels[0], spec.Handle)
        counts = thresholds.counts(place)
        assert handle.y[handle.index] == pytest.approx(counts.sensitivity.value)
        assert 1 - handle.x[handle.index] == pytest.approx(counts.specificity.value)


def test_runs_are_paired_on_the_patients_that_both_scored(results):
    found = compare_runs(results(VELOCITY).run, results(SEARCH).run)
    first, second = (owners_predictions(results(run)).groupby("patient").mean(numeric_only=True) for run in (1, 2))
    errors = [((rows["truth"] - rows["prediction"]) ** 2)[second.index].mean() for rows in (first, second)]
    assert found.tests.rows[0][1].estimate.value == pytest.approx(errors[0] - errors[1])
    assert f"On the {len(second)} patients" in found.sentence
    assert ["Split: Scoring", "cross-validation", "test-set"] in found.differences.rows


def test_runs_on_different_labels_are_shown_but_not_tested(results):
    found = compare_runs(results(VELOCITY).run, results(STAGES).run)
    assert "cannot be paired" in found.sentence and not found.tests.rows and len(found.figure.panels) == 2


def test_the_search_is_ranked_with_its_winner_first(results):
    points = marks(built(results(SEARCH), "search-ranking").panels[0], spec.Points)
    ranked = sorted((x, y, mark.label) for mark in points for x, y in zip(mark.x, mark.y, strict=True))
    assert [y for _, y, _ in ranked] == sorted(trial.score for trial in results(SEARCH).run.trials if trial.score)
    assert ranked[0][2] == "Chosen"


def test_a_stopped_run_counts_only_the_folds_that_it_scored(results):
    whole, stopped = results(VELOCITY), results(VELOCITY)
    assert "Scored in 3 folds" in marks(built(whole, "flow").panels[0], spec.Box)[-1].text
    assert "unscored" not in built(whole, "sets", tables_of).note

    stopped.run.predictions = stopped.run.predictions.query("fold == '1'")
    assert [box.text for box in marks(built(stopped, "flow").panels[0], spec.Box)[-2:]] == [
        "Scored in 1 of 3 folds, by patient\n20 scans of 10 patients",
        "Not scored, as the run stopped early\n40 scans of 20 patients",
    ]
    sets = built(stopped, "sets", tables_of)
    assert [(row[0], row[3]) for row in sets.rows] == [("Fold 1", "10 (20)")]
    assert "2 of its 3 folds (20 patients) went unscored" in sets.note


@pytest.mark.parametrize(("best", "useful", "shown"), [(3, (), "≥F3"), (1, (3, 4), "≥F4")])
def test_the_headlines_threshold_does_not_follow_the_result(results, best, useful, shown):
    run = results(STAGES).run
    lows = {f">=F{stage}": 0.9 if stage in useful else 0.7 if stage == best else 0.6 for stage in range(1, 5)}
    figures = {task: {"auc": Estimate(value=0.95, low=low, high=0.99, p=0.001)} for task, low in lows.items()}
    run.record.verdict = judge(figures, run.target, run.protocol.verdict)
    assert shown in run.verdict.sentence
    assert {headline.measure for headline in headlines(results_of(run))} == {"AUC for ≥F2"}


def test_a_network_whose_parameters_were_not_counted_shows_no_count(results):
    found = results(VELOCITY)
    assert built(found, "networks", tables_of).header == [f"Network ({found.run.record.parameters:,} parameters)"]
    found.run.record.parameters = 0
    assert built(found, "networks", tables_of).header == ["Network"]


@pytest.mark.parametrize(
    ("column", "within", "first"),
    [
        ("FibroScan", "FibroScan", "FibroScan"),
        ("mre", "MRE", "MRE"),
        ("Ishak Stage", "Ishak stage", "Ishak stage"),
        ("HbA1c", "HbA1c", "HbA1c"),
        ("eGFR", "eGFR", "eGFR"),
        ("ELF score", "ELF score", "ELF score"),
        ("FAT_PERCENT", "fat percent", "Fat percent"),
    ],
)
def test_a_labels_name_keeps_the_capitals_that_matter(column, within, first):
    title = label_title(Label(name=column_key(column), kind="number", column=column))
    assert (title, capital(title)) == (within, first)


def test_the_scan_round_an_roi_is_blurred_unless_somebody_is_looking(results):
    def detail(sharp):
        panel = (roi_figure(results(VELOCITY), sharp=True) if sharp else built(results(VELOCITY), "roi")).panels[0]
        pixels = marks(panel, spec.Picture)[0].pixels.astype(float)
        return np.median(np.abs(np.diff(pixels[len(pixels) // 2], 2)))

    assert detail(sharp=False) <= 1 < detail(sharp=True)


@pytest.mark.parametrize(
    ("reason", "kept"),
    [
        ("Motion blur", True),
        ("IQR/median above 30%", True),
        ("Smith withdrew", False),
        ("duplicate of patient 12", False),
        ("biopsy on 3/4/21", False),
        ("copy of image 0042", False),
        ("患者王", False),
    ],
)
def test_a_typed_reason_leaves_only_if_it_names_nobody(reason, kept):
    assert shareable_reason(reason) == (reason if kept else OWN_REASON)


@pytest.mark.parametrize(
    ("name", "values", "private"),
    [
        ("etiology", ["HBV", "HCV"], False),
        ("platelets", [150_000.0, 210_000.0], False),
        ("patient_age", [50.0, 61.0], False),
        ("scanner", ["LOGIQ E10", "EPIQ 7G"], False),
        ("scanned_by", ["AB", "CD"], True),
        ("when", ["14 March 2019"], True),
        ("when", [20190314.0], True),
        ("site", ["3/4/2021"], True),
        ("site_name", ["North", "South"], False),
        ("age_at_visit", [50.0, 61.0], False),
        ("hospital_no", [77_310_001.0, 77_310_002.0], True),
        ("site_investigator", ["Abernathy", "Zielinski"], True),
        ("scanner_operator", ["AB", "CD"], True),
        ("batch", ["14-Mar-19", "02-Nov-19"], True),
        ("linked", ["H7731001", "H7731002"], True),
        ("origin", ["ward7.xlsx", "D:\\ward7"], True),
    ],
)
def test_columns_that_may_identify_somebody_are_recognised(name, values, private):
    label = Label(name=name, kind="category" if isinstance(values[0], str) else "number")
    assert may_identify(label, pd.Series(values)) == private


def test_cut_offs_come_from_a_cited_preset_until_the_user_sets_their_own(project):
    velocity = Label(name="swv", kind="number", unit="m/s", method="shear wave")
    preset = cutoffs_for(project, velocity)
    assert preset.edges == (1.37, 2.2) and "Philips" in preset.title and "doi:" in preset.source
    assert cutoffs_for(project, Label(name="mre", kind="number", unit="kPa", method="MR elastography")) is None

    set_cutoffs(project, velocity, Cutoffs(title="ours", edges=(1.5,), bands=("Low", "High")))
    assert cutoffs_for(project, velocity).edges == (1.5,)
    set_cutoffs(project, velocity, None)
    assert cutoffs_for(project, velocity) == preset
    with pytest.raises(CutoffError, match="rising order"):
        Cutoffs(title="ours", edges=(2, 1), bands=("a", "b", "c"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_cut_offs_do_not_pass_to_another_measurement_of_the_same_name(project, encoding):
    scanned = Label(name="lsm", kind="number", unit="kPa", method="FibroScan")
    set_cutoffs(project, scanned, Cutoffs(title="Zürich", edges=(9,), bands=("Low", "High")))
    saved = project.folder / CUTOFFS_FILE
    saved.write_text(saved.read_text("utf-8"), encoding)
    assert cutoffs_for(project, scanned).title == "Zürich"
    assert cutoffs_for(project, scanned.model_copy(update={"method": "MR elastography"})) is None
