"""What the report says, in order, as parts that each format then sets in its own way."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from hepascope.figures.results.cases import Results
from hepascope.figures.results.catalogue import figures_of, tables_of
from hepascope.figures.results.caveats import remarks_on
from hepascope.figures.results.controls import Finding, findings_of
from hepascope.figures.results.elsewhere import ALL_CONTROLS, ELSEWHERE
from hepascope.figures.results.performance import headlines
from hepascope.figures.spec import Figure
from hepascope.figures.tables import Bullets, Heading, Part, Table
from hepascope.figures.words import listed
from hepascope.formats.scan import KIND_NAMES
from hepascope.jobs.progress import Progress
from hepascope.readers.reporting import report_parts
from hepascope.report.checklists import checklists
from hepascope.report.methods import is_simulated, methods

# The figures and tables under each heading, where the run has them.
_ILLUSTRATING_METHODS = {
    "Preprocessing": ["figure:roi"],
    "Partitions": ["table:sets"],
    "Model": ["figure:pipeline", "table:networks", "figure:vote"],
    "Training": ["figure:windows"],
}
_RESULTS = {
    "Cohort": ["figure:flow", "table:cohort", "figure:extremes"],
    "Search and training": ["figure:search-ranking", "figure:loss"],
    "Performance": [
        *("table:performance", "figure:baselines", "figure:agreement", "table:agreement", "figure:roc"),
        *("figure:roc-stages", "table:classification", "table:stages", "figure:scores", "figure:confusion"),
        "figure:calibration",
    ],
    "Subgroups": ["figure:subgroups", "table:subgroups"],
}
_REPEATING = (
    "protocol.toml holds every setting and the seed: “hepascope run PROJECT protocol.toml” repeats the run on the same "
    "cohort. split.csv gives each patient's part, and versions.json the software. predictions.csv has the model's "
    "held-out predictions, and predictions-all-models.csv the baselines' too. The figures and tables are beside them."
)
_SCORING_AGAIN = (
    "“hepascope score MODEL PROJECT” repeats this with the same saved model and cohort. versions.json gives the "
    "software, and predictions.csv the model's predictions. The figures and tables are beside them."
)


@dataclass(frozen=True)
class Content:
    """`numbers` gives each figure and table its name in the text, such as "Table 2"."""

    title: str
    subtitle: str
    verdict: str
    verdict_kind: str
    parts: list[Part]
    numbers: dict[Figure | Table, str]

    def caption(self, part: Figure | Table) -> str:
        return f"{self.numbers[part]}. {part.title}."


def report_content(results: Results, progress: Progress) -> Content:
    run = results.run
    assert run.verdict
    builders = {f"figure:{entry.name}": entry.build for entry in figures_of(results)}
    keys = [key for group in (*_ILLUSTRATING_METHODS.values(), *_RESULTS.values()) for key in group]
    offered = builders | {f"table:{entry.name}": entry.build for entry in tables_of(results)}
    wanted = [key for key in keys if key in offered]
    built: dict[str, Part] = {
        key: offered[key]() for key in progress.track(wanted, "Working out the results", len(wanted))
    }
    findings = findings_of(run)

    parts: list[Part] = [Heading("Summary", 1), _summary(results), Heading("Methods", 1)]
    for title, text in methods(results).items():
        parts += [Heading(title), text, *(built[key] for key in _ILLUSTRATING_METHODS.get(title, ()) if key in built)]
    parts.append(Heading("Results", 1))
    for title, group in _RESULTS.items():
        if shown := [built[key] for key in group if key in built]:
            parts += [Heading(title), *shown]
    remarks = remarks_on(results)
    if passed := tuple(remark.sentence for remark in remarks if remark.fine):
        parts += [Heading("Checks passed"), Bullets(passed)]
    if findings:
        parts += [Heading("Controls"), *(finding.figure for finding in findings.values())]
    parts += report_parts(run.project, run.id)
    limitations = (*(remark.sentence for remark in remarks if not remark.fine), *_gaps(results, findings))
    parts += [Heading("Limitations", 1), Bullets(limitations), Heading("Repeating the run", 1)]
    parts.append(_SCORING_AGAIN if run.record.external else _REPEATING)

    places = {part.text: part.text for part in parts if isinstance(part, Heading)}
    places |= {f"{type(part).__name__.lower()}:{part.name}": name for part, name in _numbered(parts).items()}
    parts += [Heading("Reporting checklists", 1), *checklists(places)]
    kind = KIND_NAMES[run.protocol.input]
    return Content(
        f"Predicting {results.quantity} from {'simulated ' * is_simulated(run)}{kind} liver ultrasound",
        f"{run.title}. Made with Hepascope, for research and not for diagnosis.",
        run.verdict.sentence,
        run.verdict.kind,
        parts,
        _numbered(parts),
    )


def _numbered(parts: list[Part]) -> dict[Figure | Table, str]:
    counts: Counter[str] = Counter()
    numbers: dict[Figure | Table, str] = {}
    for part in parts:
        if isinstance(part, Figure | Table):
            counts[kind := type(part).__name__] += 1
            numbers[part] = f"{kind} {counts[kind]}"
    return numbers


def _summary(results: Results) -> str:
    own, *trivial = headlines(results)
    found = own.value.estimate.text(own.value.digits)
    against = "".join(f", against {other.value} for always predicting the {other.title.lower()}" for other in trivial)
    several = " That threshold was fixed beforehand; the verdict weighs them all." * (len(results.run.target.tasks) > 1)
    return (
        f"We asked whether the scans predict {results.quantity}. In {results.sample_text}, the model's {own.measure} "
        f"was {found[0].lower()}{found[1:]}{against}.{several} Brackets hold 95% confidence intervals."
    )


def _gaps(results: Results, findings: dict[str, Finding]) -> Iterator[str]:
    run = results.run
    if is_simulated(run):
        yield "The scans are simulated, so the result says nothing about real livers."
    if not run.record.external:
        if not findings.keys() & {"sites", ELSEWHERE}:
            yield "The model was not tested on another site, scanner or cohort."
        if missing := [
            ALL_CONTROLS[kind][0].lower() for kind in ("shuffled", "planted", "learning-curve") if kind not in findings
        ]:
            yield f"These controls were not run: {listed(missing)}."
    if results.is_number and results.cutoffs:
        yield f"The stage bands are those for {results.cutoffs.title}, and may not hold for other devices or methods."
    yield "The analysis looked back at existing scans, and does not show that the model would help in care."
