"""Why a saved model said what it did about one scan: where it looked, or how the lines voted."""

import numpy as np
from PIL import Image

from hepascope.figures import palette
from hepascope.figures.spec import Axis, Figure, Line, Mark, Panel, Rule
from hepascope.figures.words import capital, label_title, task_title, with_unit
from hepascope.formats.opening import open_scan
from hepascope.formats.profiles import ScannerProfile
from hepascope.imaging.display import Picture, picture_of
from hepascope.runs.facts import Target
from hepascope.runs.predicting import ScanPrediction

HEAT = (255, 96, 0)
MOST_OPAQUE = 200


def scored_picture(scan: ScanPrediction, profile: ScannerProfile | None) -> tuple[Picture, np.ndarray | None]:
    """The scan as a person sees it, and its saliency as an RGBA layer of the same size."""
    opened = open_scan(scan.file, profile)
    picture = picture_of(opened.info, opened.frame(scan.frame))
    if scan.saliency is None:
        return picture, None
    x, y, width, height = scan.roi.bounds
    # Only the more telling half of the ROI is tinted, so that the tissue stays visible.
    middle = np.median(scan.saliency)
    above = (scan.saliency - middle) / (scan.saliency.max() - middle or 1)
    whole = Image.new("F", (opened.info.columns, opened.info.rows))
    whole.paste(Image.fromarray(above.astype(np.float32)).resize((width, height), Image.Resampling.BILINEAR), (x, y))
    strength = picture.convert(np.asarray(whole)).clip(0, 1)
    layer = np.empty((*strength.shape, 4), np.uint8)
    layer[..., :3], layer[..., 3] = HEAT, MOST_OPAQUE * strength
    return picture, layer


def votes_figure(scan: ScanPrediction, target: Target) -> Figure:
    marks: list[Mark] = [
        Line(
            np.arange(1, len(votes) + 1),
            votes,
            label=task_title(task),
            colour=palette.SERIES[index % len(palette.SERIES)],
        )
        for index, (task, votes) in enumerate((scan.votes or {}).items())
    ]
    if target.is_number:
        y = Axis(with_unit(capital(label_title(target.label)), target.label.unit))
    else:
        y = Axis("Uncalibrated score", limits=(-0.03, 1.03))
        marks.append(Rule("y", 0.5))
    panel = Panel(marks, Axis("RF line, from the ROI’s left", whole=True), y, shape=0.4)
    return Figure(
        "line-votes", "Prediction of each line", [panel], caption="What the model says of each RF line alone."
    )
