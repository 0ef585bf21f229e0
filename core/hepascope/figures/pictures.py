"""Grids of pictures with captions, such as the cases of a reader study."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hepascope.figures import layout
from hepascope.figures.spec import NO_AXIS, NO_AXIS_DOWNWARDS, Box, Mark, Panel, Picture, Room, Text

# In cell widths.
GAP = 0.06
TALLEST = 1.2

LEAST_TILE_PT = 40.0


@dataclass(frozen=True, eq=False)
class Tile:
    """`size` is the true width and height in any one unit; without it the pixels are square. `outline` is a colour."""

    pixels: np.ndarray
    caption: str = ""
    size: tuple[float, float] | None = None
    outline: str = ""
    key: str = ""


def picture_panel(tiles: Sequence[Tile], columns: int, title: str = "", note: str = "", share: float = 0.5) -> Panel:
    """Tiles at their true aspect and one scale, in fewer `columns` where the page is narrow. `share` is the part of
    a two-column page that the panel usually spans."""
    return replace(layout.redrawn(partial(_grid, tiles, columns), share), title=title, note=note)


def _grid(tiles: Sequence[Tile], most_columns: int, room: Room) -> Panel:
    least = max(LEAST_TILE_PT, layout.widest_word([tile.caption for tile in tiles], room.measure) + 1)
    columns = max(1, min(most_columns, int(room.width / (1 + GAP) / least)))
    cell = room.width / columns / (1 + GAP)
    captions = [layout.wrap(tile.caption, cell, room.measure) for tile in tiles]
    sizes = np.array([tile.size or tile.pixels.shape[1::-1] for tile in tiles], float).reshape(-1, 2)
    sizes /= (sizes / (1, TALLEST)).max(initial=1e-12)
    tall = sizes[:, 1].max(initial=0.1)
    pitch = tall + GAP + max(map(len, captions), default=0) * room.line / cell
    marks: list[Mark] = []
    for index, (tile, (width, height)) in enumerate(zip(tiles, sizes, strict=True)):
        centre, bottom = index % columns * (1 + GAP) + 0.5, index // columns * pitch + tall
        place = (centre - width / 2, bottom - height, width, height)
        marks.append(Picture(tile.pixels, *place, key=tile.key))
        if tile.outline:
            marks.append(Box(*place, colour=tile.outline, line_width=1.4))
        marks.append(Text(centre, bottom + GAP / 3, "\n".join(captions[index]), anchor=(0.5, 0)))
    x = replace(NO_AXIS, limits=(-GAP / 2, columns * (1 + GAP) - GAP / 2))
    y = replace(NO_AXIS_DOWNWARDS, limits=(-GAP / 2, max(math.ceil(len(tiles) / columns), 1) * pitch - GAP / 2))
    return Panel(marks, x, y, equal=True)
