"""Figures that show the scans themselves: the ROI, the extremes of the cohort, and how RF lines are read."""

from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image, ImageFilter

from hepascope.cohort.sources import open_source
from hepascope.errors import HepascopeError
from hepascope.figures import layout, palette, spec
from hepascope.figures.boxes import traces_into_boxes
from hepascope.figures.pictures import Tile, picture_panel
from hepascope.figures.results.cases import Results
from hepascope.figures.spec import Axis, Figure, Line, Mark, Panel, Picture
from hepascope.figures.words import counted
from hepascope.imaging.bmode import grey
from hepascope.imaging.display import picture_of
from hepascope.roi.extraction import masked_picture
from hepascope.roi.shapes import Roi
from hepascope.runs.record import Run

EXTREMES = 10
MOST_WINDOWS = 3
LINES_DRAWN = 5
LONGEST_PIXELS = 700
# Of the picture's width. At this blur no lettering can be read, whatever the masking may have missed.
BLUR = 0.012


def roi_tile(run: Run, scan: str, caption: str = "") -> Tile:
    """A scan's ROI as the run saw it: B-mode at its true aspect, and RF as the envelope of its lines."""
    roi = run.pixels(scan)
    picture = Image.fromarray(grey(roi.pixels))
    if roi.kind == "rf":
        return Tile(np.asarray(picture.resize((320, 320), Image.Resampling.BILINEAR)), caption, key=scan)
    across, down = roi.mm_per_pixel or (1, 1)
    size = (picture.width * across, picture.height * down)
    picture.thumbnail((LONGEST_PIXELS, LONGEST_PIXELS))
    return Tile(np.asarray(picture), caption, size, key=scan)


def _typical_scan(results: Results) -> str:
    cases = results.cases()
    return str(cases.scans[np.argsort(cases.truth, kind="stable")[len(cases) // 2]])


def roi_figure(results: Results, *, sharp: bool = False) -> Figure:
    """A scan and its ROI. Only a figure that somebody has looked at may show the ROI's surroundings `sharp`."""
    run, scan = results.run, _typical_scan(results)
    rf = run.protocol.input == "rf"
    own = picture_panel([roi_tile(run, scan)], 1, "Region of interest")
    caption = "The region of interest (ROI) of one scan" + (
        ", as the envelope of its RF lines side by side." if rf else ", with any text and marks filled in."
    )
    try:
        whole = _whole_scan(run, scan, blurred=not (sharp or rf))
    except HepascopeError, KeyError:  # the source file is out of reach, and the run keeps only the ROI
        whole = None
    if whole is None:
        return Figure("roi", "Region of interest", [own], caption=caption)
    where = (
        "reconstructed from its RF frame"
        if rf
        else "with its text masked" + " and blurred outside the ROI" * (not sharp)
    )
    caption = f"(A) A scan, {where}. (B) {caption}"
    return Figure("roi", "Region of interest", [whole, own], caption=caption, columns=2)


def _whole_scan(run: Run, scan: str, *, blurred: bool) -> Panel | None:
    if run.pixels(scan).is_patch:
        return None
    record = run.project.scans.get(int(run.scans.at[scan, "id"]))
    source = open_source(run.project, record)
    frame = source.frame(record.frame)
    picture, pixels = picture_of(source.info, frame), masked_picture(source.info, frame)
    x, y, width, height = Roi(**run.scans.at[scan, "roi"]).bounds
    rows, columns = (np.flatnonzero(pixels.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return None
    if blurred:
        inside = pixels[y : y + height, x : x + width]
        pixels = np.array(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(BLUR * pixels.shape[1])))
        pixels[y : y + height, x : x + width] = inside
    field = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    across, down = picture.outline(x, y, width, height)
    tall = picture.aspect
    marks: list[Mark] = [
        Picture(field, int(columns[0]), rows[0] * tall, field.shape[1], field.shape[0] * tall, key=scan),
        Line(across, down * tall, label="ROI", colour=palette.ORANGE),
    ]
    if (placement := run.project.rois.placement(record.id)) and placement.box:
        corners = np.array([*placement.box.corners, placement.box.corners[0]])
        marks.append(Line(corners[:, 0], corners[:, 1] * tall, label="Elastography target", colour=palette.SKY))
    spare = max(field.shape[0] * tall - field.shape[1], 0) / 2  # a narrow scan stands in a square
    x_axis = replace(spec.NO_AXIS, limits=(columns[0] - spare, columns[-1] + 1 + spare))
    y_axis = replace(spec.NO_AXIS_DOWNWARDS, limits=(rows[0] * tall, (rows[-1] + 1) * tall))
    return Panel(marks, x_axis, y_axis, title="Scan", equal=True)


def extremes_figure(results: Results) -> Figure:
    """The patients with the lowest and highest values, each by the scan nearest their median."""
    run, label = results.run, results.run.target.label
    scans = run.scans.assign(median=run.scans.groupby("group")["truth"].transform("median"))
    nearest = scans.assign(distance=(scans["truth"] - scans["median"]).abs()).sort_values("distance", kind="stable")
    ranked = nearest.drop_duplicates("group").sort_values("median", kind="stable")
    count = min(EXTREMES, len(ranked) // 2)

    def caption(value: float) -> str:
        return (
            f"{value:.{results.digits}f} {label.unit}".strip().replace(" %", "%")
            if results.is_number
            else label.text(value)
        )

    tiles = [
        roi_tile(run, str(scan), caption(value))
        for part in (ranked.iloc[:count], ranked.iloc[len(ranked) - count :])
        for scan, value in part["median" if results.is_number else "truth"].items()
    ]
    sizes = np.array([tile.size or (1, 1) for tile in tiles], float).reshape(-1, 2)
    # Scans of unlike scales are each brought to one width, rather than some shrunk out of sight.
    tiles = [replace(tile, size=(1, height / width)) for tile, (width, height) in zip(tiles, sizes, strict=True)]
    wide = np.median(sizes[:, 1] / sizes[:, 0]) < 0.7 if tiles else True
    panels = [
        picture_panel(part, 2 if wide else 5, f"{end} {results.quantity}", share=0.5 if wide else 1)
        for end, part in (("Lowest", tiles[:count]), ("Highest", tiles[count:]))
    ]
    text = f"The ROIs of the {counted(count, 'patient')} with the lowest {results.quantity}, and of the highest."
    return Figure("extremes", "Extremes of the cohort", panels, caption=text, columns=2 if wide else 1, wide=True)


def _lines(results: Results) -> tuple[str, np.ndarray]:
    scan = _typical_scan(results)
    lines = np.real(results.run.pixels(scan).pixels)
    return scan, lines / (np.percentile(np.abs(lines), 99.9) or 1)


def windows_figure(results: Results) -> Figure:
    """The windows that slide along an RF ROI's lines in training."""
    scan, lines = _lines(results)
    samples, count = lines.shape
    plan, own_hz = results.run.record.preparation, results.run.pixels(scan).sampling_hz
    window = min(round(plan.window[0] * (own_hz / plan.sampling_hz if own_hz and plan.sampling_hz else 1)), samples)
    starts = np.unique(np.linspace(0, samples - window, MOST_WINDOWS).round())
    image: list[Mark] = [Picture(roi_tile(results.run, scan).pixels, 0, 0, count, samples, key=scan)]
    middle = lines[:, count // 2]
    trace: list[Mark] = [Line(np.arange(samples), middle / (np.abs(middle).max() or 1), colour=palette.INK, width=0.4)]
    for index, start in enumerate(starts):
        colour, inset = (palette.ORANGE, palette.SKY, palette.PURPLE)[index], count * 0.025 * (index + 0.3)
        image.append(spec.Box(inset, start, count - 2 * inset, window, colour=colour, line_width=1.2))
        trace.append(Line([start, start + window], [-1.1 - 0.1 * index] * 2, colour=colour, width=3))
    panels = [
        Panel(
            image,
            Axis("Line", limits=(0, count)),
            Axis("Sample", limits=(0, samples), flipped=True),
            title="Windows in an ROI",
        ),
        Panel(trace, Axis("Sample", limits=(0, samples)), Axis("Relative amplitude"), title="Windows along one line"),
    ]
    caption = (
        f"Windows of {window:,} samples in an ROI of {samples:,} samples by {count:,} lines, before any resampling. "
        "In training they are drawn at random depths, alike for every class, and only after the patients are split."
    )
    return Figure("windows", "Sliding windows", panels, caption=caption, columns=2)


def vote_figure(results: Results) -> Figure:
    """How the lines of one real frame make its score."""
    scan, lines = _lines(results)
    protocol, question = results.run.protocol, results.usual_question
    cases = replace(results, by_scan=True).cases(task=None if results.is_number else results.run.target.tasks[question])
    score = float(cases.prediction[cases.scans == scan][0])
    count = min(lines.shape[1], protocol.samples.lines)
    drawn = np.linspace(0, lines.shape[1] - 1, LINES_DRAWN).round().astype(int)
    traces = {f"Line {number + 1}": np.clip(lines[:, number], -1.2, 1.2) for number in drawn}
    if results.is_number:
        rule, outcome = "Mean", f"{results.axis_title('Predicted')}\n{score:.{results.digits}f}"
    else:
        rule = "Share that vote positive" if protocol.model.line_score == "vote" else "Mean probability"
        called = "positive" if score >= cases.threshold[cases.scans == scan][0] else "negative"
        outcome = f"Score for {results.questions[question]}: {score:.2f}\nCalled {called}"
    pooling = f"{rule}, over {count:,} {'of its ' * (count < lines.shape[1])}lines"
    panel = layout.redrawn(partial(traces_into_boxes, traces, ("Network, applied to each line", pooling, outcome)))
    caption = f"How a frame is scored, shown with {LINES_DRAWN} lines of a held-out frame and the score that it got."
    return Figure("vote", "From lines to a frame's score", [panel], caption=caption, wide=True)
