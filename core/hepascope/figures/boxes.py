"""Boxes and arrows, laid out for the room that they have, in points. A box is as tall as its words need."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from hepascope.figures import layout, palette
from hepascope.figures.spec import Arrow, Axis, Box, Line, Mark, Panel, Room, Text

EDGE = 1.5  # so that outlines are drawn whole
GAP = 16.0
LEAST_BOX = 64.0
NARROW = 380.0  # below this, what stood side by side is stacked


def _height(texts: Sequence[str], width: float, room: Room) -> float:
    inner = width * layout.BOX_TEXT_SHARE - 0.1
    return (max(len(layout.wrap(text, inner, room.measure)) for text in texts) + 1.2) * room.line


def _diagram(marks: list[Mark], bottom: float, room: Room) -> Panel:
    x = Axis(hidden=True, limits=(-EDGE, room.width - EDGE))
    y = Axis(hidden=True, flipped=True, limits=(-EDGE, bottom + EDGE))
    return Panel(marks, x, y, shape=(bottom + 2 * EDGE) / room.width)


def _step(x: float, y: float, width: float, height: float, text: str) -> Box:
    return Box(x, y, width, height, text=text, colour=palette.BLUE, fill=0.08)


def flow_chart(start: str, asides: Sequence[str], middle: str, ends: Sequence[str], room: Room) -> Panel:
    """From `start` down to `middle`, past the `asides` that branch off, and on to the `ends` side by side."""
    whole = room.width - 2 * EDGE
    shares = (0, 1, 0.1, 0.22, 1) if room.width < NARROW else (0.12, 0.4, 0.32, 0.54, 0.64)
    left, width, spine, aside, ends_width = (whole * share for share in shares)
    tall = _height([start, middle], width, room)
    marks: list[Mark] = [_step(left, 0, width, tall, start)]
    top = tall + GAP / 2
    for text in asides:
        height = _height([text], whole - aside, room)
        marks += [
            Box(aside, top, whole - aside, height, text=text, colour=palette.MUTED),
            Arrow((spine, top + height / 2), (aside, top + height / 2)),
        ]
        top += height + GAP / 2
    marks += [Arrow((spine, tall), (spine, top)), _step(left, top, width, tall, middle)]
    top += tall
    if len(ends) > 1:
        left, width = 0, (ends_width + GAP / 2) / len(ends) - GAP / 2
    tall = _height(ends, width, room)
    for place, text in enumerate(ends):
        x = left + place * (width + GAP / 2)
        marks += [Arrow((x + width / 2, top), (x + width / 2, top + GAP)), _step(x, top + GAP, width, tall, text)]
    return _diagram(marks, top + GAP + tall, room)


def chain(texts: Sequence[str], most_per_row: int, room: Room) -> Panel:
    """Boxes that wind from left to right and back."""
    least = max(LEAST_BOX, layout.widest_word(texts, room.measure) / layout.BOX_TEXT_SHARE + 1)
    per_row = max(1, min(most_per_row, int((room.width - 2 * EDGE + GAP) / (least + GAP))))
    per_row = math.ceil(len(texts) / math.ceil(len(texts) / per_row)) if per_row < most_per_row else per_row
    return _diagram(*_winding(texts, per_row, 0, room), room)


def _winding(texts: Sequence[str], per_row: int, top: float, room: Room) -> tuple[list[Mark], float]:
    width = (room.width - 2 * EDGE + GAP) / per_row - GAP
    marks: list[Mark] = []
    x, y, height = 0.0, top - GAP, 0.0
    for index, text in enumerate(texts):
        row, place = divmod(index, per_row)
        if not place:
            y, height = y + height + GAP, _height(texts[index : index + per_row], width, room)
        before, backwards = x, row % 2
        x = (per_row - 1 - place if backwards else place) * (width + GAP)
        marks.append(_step(x, y, width, height, text))
        if place:
            start, end = (before, x + width) if backwards else (before + width, x)
            marks.append(Arrow((start, y + height / 2), (end, y + height / 2)))
        elif row:
            marks.append(Arrow((x + width / 2, y - GAP), (x + width / 2, y)))
    return marks, y + height


def traces_into_boxes(traces: Mapping[str, np.ndarray], steps: tuple[str, str, str], room: Room) -> Panel:
    """Named signals of about unit size. Each passes through the first step, and the second joins them."""
    whole, narrow = room.width - 2 * EDGE, room.width < NARROW
    unit, pitch = whole / 100, 27.0
    rows, tall = pitch * (np.arange(len(traces)) + 0.5), pitch * len(traces)
    start = max(map(room.measure, traces)) + 8
    marks: list[Mark] = []
    for y, (name, trace) in zip(rows, traces.items(), strict=True):
        x = np.linspace(start, whole if narrow else 38 * unit, len(trace))
        marks += [Text(0, y, name, anchor=(0, 0.5)), Line(x, y + 0.4 * pitch * trace, colour=palette.INK, width=0.3)]
    if narrow:
        boxes, bottom = _winding(steps, 1, tall + GAP, room)
        return _diagram([*marks, Arrow((whole / 2, tall), (whole / 2, tall + GAP)), *boxes], bottom, room)
    marks += [Arrow((x * unit, y), ((x + 5) * unit, y)) for y in rows for x in (39, 56)]
    last = _height(steps[2:], 19 * unit, room) + room.line
    marks += [
        _step(44 * unit, 0, 12 * unit, tall, steps[0]),
        _step(61 * unit, 0, 15 * unit, tall, steps[1]),
        Arrow((76 * unit, tall / 2), (81 * unit, tall / 2)),
        _step(81 * unit, (tall - last) / 2, 19 * unit, last, steps[2]),
    ]
    return _diagram(marks, tall, room)
