"""A reader study in sentences: its design, its power and its result."""

from hepascope.figures.words import counted, listed
from hepascope.readers.analysis import Analysis, Difference
from hepascope.readers.changes import caution_about
from hepascope.readers.design import Design
from hepascope.readers.study import Study
from hepascope.readers.wording import subject_of, value_text
from hepascope.stats.estimate import p_text
from hepascope.stats.intervals import mapped
from hepascope.stats.planning import CASE_CORRELATION, READER_SD, reader_power

AID_GAIN = 0.1
POWER_ASSUMPTIONS = (
    f"It assumes that readers' true accuracies differ with an SD of {READER_SD:.0%}, "
    f"and that their errors on a case correlate by {CASE_CORRELATION}."
)
_SENTENCES = {
    "Cases": "The cases were {}.",
    "Shown": "Readers saw {}, blinded and each in a random order of their own.",
    "Asked": "They were asked {}.",
    "Options": "The design included {}.",
    "Second round": "They read the cases again {}.",
}
_ASKED = {
    "class": "whether {} was low or high",
    "stage": "for the stage",
    "estimate": "for an estimate of {}",
    "pair": "which of two livers, one low and one high, was the worse",
}


def design_facts(study: Study) -> dict[str, str]:
    """Phrases, by what they are about."""
    definition, design, label = study.definition, study.design, study.definition.label
    cases = [definition.cases[index] for unit in definition.units for index in unit]
    lows, highs = ([case.value for case in cases if case.high == side] for side in (False, True))

    def group(values: list[float], name: str) -> str:
        span = " to ".join(dict.fromkeys(value_text(label, value) for value in (min(values), max(values))))
        return f"{len(values)} {name} ({span})"

    source = {
        "extremes": "the extremes of the cohort",
        "stratified": "a stratified random sample",
        "picked": "picked by hand",
    }[design.selection]
    view = "the whole scan with text and overlays masked" if design.whole_scan else "the ROI"
    nearest = "the image picked" if design.selection == "picked" else "the image nearest the exam's median"
    images = f"{definition.images} images of the exam" if definition.images > 1 else nearest
    asked = [_ASKED[name].format(subject_of(label)) for name in design.questions]
    options = [
        f"{counted(design.practice, 'practice case')} with feedback, from other patients" if design.practice else "",
        counted(design.repeats, "hidden repeat") if design.repeats else "",
        f"a viewing time of at most {design.time_limit_s} s" if design.time_limit_s else "",
        "zoom" if design.zoom else "",
        "window/level" if design.window_level else "",
        "the answer “cannot assess”" if design.cannot_assess else "",
    ]
    rf = ", reconstructed from RF as B-mode" if design.kind == "rf" else ""
    aid = f"after at least {counted(design.washout_days, 'day')}, aided by the held-out predictions of run {design.run}"
    facts = {
        "Cases": f"{len(cases)} patients, {source}: {group(lows, 'low')} and {group(highs, 'high')}",
        "Shown": f"{view} in {images}{rf}",
        "Asked": listed(asked + ["how sure they were"] * design.confidence),
        "Options": listed([option for option in options if option]),
        "Second round": aid if design.aided_round else "",
    }
    return {name: text for name, text in facts.items() if text}


def design_text(study: Study) -> str:
    """For the methods section."""
    sentences = [_SENTENCES[name].format(text) for name, text in design_facts(study).items()]
    simulated = ["The readers were simulated, with accuracies set in advance."] * study.definition.simulated
    return " ".join([*simulated, *sentences, *study.definition.notes])


def power_text(design: Design, readers: int, accuracy: float = 0.75) -> str:
    cases = len(design.picked) if design.selection == "picked" else design.cases
    screens = max(cases // 2 if design.paired else cases, 2)
    text = (
        f"With {counted(readers, 'reader')} and {counted(screens, 'pair' if design.paired else 'case')}, the power to "
        f"tell a true accuracy of {accuracy:.0%} from chance is {_percent(reader_power(readers, screens, accuracy))}"
    )
    if design.aided_round and accuracy + AID_GAIN < 1:
        power = reader_power(readers, screens, accuracy + AID_GAIN, accuracy, paired=True)
        text += f", and to show a gain of {100 * AID_GAIN:.0f} points from the aid, {_percent(power)}"
    return f"{text}."


def result_text(study: Study, analysis: Analysis) -> str:
    first = analysis.rounds[0]
    accuracy = first.accuracy
    if accuracy.value is None:
        return "Too few cases have been answered for a result."
    spread = "" if first.accuracy_sd is None else f" ± {first.accuracy_sd:.1%} (mean ± SD)"
    who = "simulated reader" if study.definition.simulated else "reader"
    side = "above" if accuracy.above(analysis.chance) else "below" if accuracy.below(analysis.chance) else ""
    sentences = [
        f"The accuracy of {counted(len(first.readers), who)} was {accuracy.value:.1%}{spread}, with a 95% "
        f"interval of {accuracy.low:.1%} to {accuracy.high:.1%}: {side or 'not distinguishable from'} chance "
        f"({analysis.chance:.0%}; {p_text(accuracy.p)})."
    ]
    if model := analysis.compared:
        cases = len(study.definition.units)
        gaps = any(one.answered - one.not_assessed < cases for one in first.readers)
        where = f"all {cases} cases" if gaps else "the same cases"
        where = where if model.cases == cases else f"the {model.cases} of the {cases} cases that it scored"
        paired = ", on the cases that each reader assessed" * gaps
        sentences.append(
            f"On {where}, the model of run {model.run} reached {model.at_threshold.accuracy.text(1, percent=True)}. "
            f"Readers minus model{paired}: {_difference(model.readers_less_model)}."
        )
    elif model := analysis.model:
        scored = f"only {model.cases}" if model.cases else "none"
        sentences.append(
            f"Run {model.run} has held-out predictions for {scored} of these cases, so it is not compared."
        )
    if analysis.aided_less_unaided:
        sentences.append(f"Aided minus unaided: {_difference(analysis.aided_less_unaided)}.")
    return " ".join(sentences)


def cautions(study: Study, analysis: Analysis) -> list[str]:
    definition, results = study.definition, [one for result in analysis.rounds for one in result.readers]
    silent = len(study.readers) - len(analysis.rounds[0].readers)
    partial = sorted({f"R{one.reader}" for one in results if one.answered < len(definition.units)})
    failed = sorted({f"R{one.reader}" for one in results if one.display_failed})
    found = [
        "Extreme cases are easier than a clinic's, so these figures overstate accuracy in practice."
        if study.design.selection == "extremes"
        else "",
        caution_about(study),
        "Reading is still open, so these results are provisional." if study.still_reading else "",
        f"The researcher looked at results {counted(definition.early_looks, 'time')} while reading was open."
        if definition.early_looks
        else "",
        f"{counted(silent, 'invited reader')} gave no answers." if silent else "",
        f"{listed(partial)} did not finish; their answers count as far as they go." if partial else "",
        f"{listed(failed)} read on a display that failed the grey-step check." if failed else "",
        "With one reader, the intervals say nothing about other readers."
        if len(analysis.rounds[0].readers) == 1
        else "",
    ]
    return [sentence for sentence in found if sentence]


def _difference(difference: Difference) -> str:
    accuracy, auc = difference.accuracy, difference.auc
    return (
        f"accuracy {mapped(accuracy, lambda share: 100 * share).text(1, brief=True)} points, {p_text(accuracy.p)}; "
        f"AUC {auc.text(brief=True)}, {p_text(auc.p)}"
    )


def _percent(power: float) -> str:
    return "over 99%" if power > 0.99 else f"{power:.0%}"
