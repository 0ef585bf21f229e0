"""How a predicted number agrees with the measured one: the scatter, Bland-Altman and stage-band plots."""

from itertools import pairwise

import numpy as np

from hepascope.figures import layout, palette
from hepascope.figures.results.cases import Results
from hepascope.figures.spec import Axis, Band, Figure, Intervals, Line, Mark, Panel, Points, Rule, nothing_to_show
from hepascope.figures.words import capital, digits_for, with_unit
from hepascope.runs.facts import TRIVIAL
from hepascope.stats.agreement import bland_altman
from hepascope.stats.estimate import number_text, p_text
from hepascope.stats.regression import regression

# Cool to warm. Fewer bands take the colours of the lowest ranks, in this order.
_BAND_RANKS = {
    palette.BLUE: 5,
    palette.SKY: 4,
    palette.GREEN: 0,
    palette.YELLOW: 2,
    palette.ORANGE: 3,
    palette.VERMILION: 1,
    palette.PURPLE: 6,
}


def scatter_panel(results: Results) -> Panel:
    cases = results.cases()
    fit = regression(*cases.arrays)
    span = layout.padded(cases.truth, cases.prediction)
    marks: list[Mark] = [
        results.points(cases, cases.truth, cases.prediction),
        Line(span, span, label="Identity", colour=palette.INK, width=0.8),
    ]
    if fit.slope.value is not None and fit.intercept.value is not None:
        ends = np.array([cases.truth.min(), cases.truth.max()])
        marks.append(Line(ends, fit.intercept.value + fit.slope.value * ends, label="Fit", colour=palette.VERMILION))
    digits = digits_for(fit.mse.value or 0)
    errors = f"MSE {fit.mse.text(digits, brief=True).partition(' ')[0]}"
    if TRIVIAL in results.run.metrics and results.model != TRIVIAL:
        baseline = results.cases(TRIVIAL)
        marks.append(
            Rule("y", float(baseline.prediction.mean()), label="Baseline (training mean)", dash="dotted", width=1)
        )
        errors += f"; baseline's {number_text(regression(*baseline.arrays).mse.value or 0, digits)}"
    slope = "" if fit.slope.value is None else f"; slope {number_text(fit.slope.value)}"
    return Panel(
        marks,
        Axis(results.axis_title("Measured"), limits=span),
        Axis(results.axis_title("Predicted"), limits=span),
        title="Predicted against measured",
        note=f"r² {fit.r2.text()}{slope}\n{errors}" if fit.r2.defined else f"No r²: {fit.r2.reason}\n{errors}",
        equal=True,
    )


def bland_altman_panel(results: Results) -> Panel:
    cases, digits = results.cases(), results.digits
    found = bland_altman(*cases.arrays)
    means, differences = (cases.truth + cases.prediction) / 2, cases.truth - cases.prediction
    lines = (("+1.96 SD", found.loa_high), ("Bias", found.bias), ("−1.96 SD", found.loa_low))
    marks: list[Mark] = [
        Band("y", line.low, line.high, label="95% CI", opacity=0.13)
        for _, line in lines
        if line.low is not None and line.high is not None
    ]
    marks.append(results.points(cases, means, differences))
    for name, line in lines:
        if line.value is not None:
            text = number_text(line.value, digits)
            if name == "Bias":
                marks.append(Rule("y", line.value, text=text, label=name, colour=palette.INK, dash="solid"))
            else:
                marks.append(Rule("y", line.value, text=text, label="Limits", colour=palette.VERMILION, width=1))
    trend = found.proportional_bias
    note = f"Bias {found.bias.text(digits)}" if found.bias.defined else found.bias.reason
    if trend.value is not None:
        note += f"\nProportional bias {number_text(trend.value)}, {p_text(trend.p)}"
    low, high = layout.padded(means)
    return Panel(
        marks,
        Axis(with_unit("Mean of the two", results.unit), limits=(low, high + 0.2 * (high - low))),
        Axis(with_unit("Measured − predicted", results.unit)),
        title="Bland-Altman",
        note=note,
        shape=1,
    )


def bands_panel(results: Results) -> Panel:
    """The limits of agreement about a prediction in the middle of the stage bands."""
    title = "Limits over the stage bands"
    if not (cutoffs := results.cutoffs):
        return nothing_to_show(f"No cut-offs are set for {results.quantity}.", title)
    edges = (-np.inf, *cutoffs.edges, np.inf)
    colours = [colour for colour, rank in _BAND_RANKS.items() if rank < len(cutoffs.bands)]
    bands = zip(pairwise(edges), cutoffs.bands, colours, strict=True)
    marks: list[Mark] = [Band("y", *ends, label=name, colour=tint, opacity=0.25) for ends, name, tint in bands]
    marks.reverse()  # so that the legend reads as the bands lie
    marks += [Rule("y", edge, text=f"{edge:g}", dash="dotted", width=0.6) for edge in cutoffs.edges]
    centre = (cutoffs.edges[0] + cutoffs.edges[-1]) / 2
    shown = [entry for entry in results.models if entry.name in (results.model, TRIVIAL)]
    note = f"Cut-offs for {cutoffs.title}"
    for place, entry in enumerate(shown):
        found = bland_altman(*results.cases(entry.name).arrays)
        if found.loa_low.value is not None and found.loa_high.value is not None:
            ends = centre + np.array([found.loa_low.value, found.loa_high.value])
            colour = palette.INK if place else palette.BLUE
            marks.append(Intervals([place], ends[:1], ends[1:], colour=colour, width=1.8))
            marks += [Line([place - 0.08, place + 0.08], [end, end], colour=colour, width=1.4) for end in ends]
            marks.append(Points([place], [centre], colour=colour, size=5))
        elif not place:
            note += f". {found.loa_low.reason}"
    low, high = layout.limits(Panel(marks))[1]
    low, high = low - 0.08 * (high - low), high + 0.08 * (high - low)
    return Panel(
        marks,
        Axis(names=tuple(entry.title for entry in shown), limits=(-0.5, len(shown) - 0.35)),
        Axis(results.axis_title(""), limits=(low, high)),
        title=title,
        note=note,
        shape=1,
    )


def _scatter_caption(results: Results) -> str:
    within = ", whose slope and r² are taken within folds" * (len(np.unique(results.cases().folds)) > 1)
    return f"Predicted against measured {results.quantity}, with the identity and the least-squares line{within}."


def _bland_altman_caption(results: Results) -> str:
    form = "" if results.noun == "patient" else ", in the repeated-measures form,"
    return f"Bland-Altman plot: the bias and the 95% limits of agreement{form} with their 95% confidence intervals."


def _bands_caption(results: Results) -> str:
    if not (cutoffs := results.cutoffs):
        return ""
    source = f" ({cutoffs.source})" if cutoffs.source else ""
    return (
        "The limits of agreement, laid about a prediction (the dot) midway between the cut-offs. A bar that crosses "
        f"a cut-off leaves the stage in doubt. The cut-offs hold for {cutoffs.title}{source}."
    )


def _sample(results: Results) -> str:
    return f"{capital(results.sample_text)}."


def scatter_figure(results: Results) -> Figure:
    caption = f"{_scatter_caption(results)} {_sample(results)}"
    return Figure("scatter", "Scatter", [scatter_panel(results)], caption=caption)


def bland_altman_figure(results: Results) -> Figure:
    caption = f"{_bland_altman_caption(results)} {_sample(results)}"
    return Figure("bland-altman", "Bland-Altman", [bland_altman_panel(results)], caption=caption)


def bands_figure(results: Results) -> Figure:
    return Figure("stage-bands", "Stage bands", [bands_panel(results)], caption=_bands_caption(results))


def agreement_figure(results: Results, *, with_bands: bool = True) -> Figure:
    panels = [scatter_panel(results), bland_altman_panel(results)]
    caption = f"(A) {_scatter_caption(results)} (B) {_bland_altman_caption(results)}"
    if with_bands and results.cutoffs:
        panels.append(bands_panel(results))
        caption += f" (C) {_bands_caption(results)}"
    return Figure("agreement", "Agreement", panels, caption=f"{caption} {_sample(results)}", columns=len(panels))
