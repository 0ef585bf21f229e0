"""What lies where on a scanner's screen: the scanned field, colour on it, and the panes of a dual view.

All of it is worked out on a grid of about 100 cells across, so that it costs a fraction of a millisecond.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from hepascope.imaging.bmode import eight_bit, grey
from hepascope.roi.cells import by_cell, true_share
from hepascope.roi.fields import DARK_BACKGROUND, MAP_SHARE, Field, Paint, find_fields, find_paint
from hepascope.roi.shapes import Roi

SAMPLES_ACROSS = 200
COLOUR_LEVELS = 24  # how far from the tissue's own tint a pixel must be to count as coloured
MAX_COLOUR_SHARE = 0.25
PATCH_SIDE = 64
PATCH_PIXELS = 400 * 400


class Screen:
    """A B-mode frame as 8-bit `pixels`, grey or RGB, with a grid of cells that are `cell` pixels wide."""

    def __init__(self, frame: np.ndarray) -> None:
        self.pixels = frame = eight_bit(frame)
        self.rows, self.columns = frame.shape[:2]
        step = max(1, round(max(self.rows, self.columns) / SAMPLES_ACROSS))
        self.cell = 2 * step
        samples = frame[::step, ::step]
        if len(samples) % 2:
            samples = np.concatenate([samples, samples[-1:]])
        if samples.shape[1] % 2:
            samples = np.concatenate([samples, samples[:, -1:]], axis=1)
        self._samples = np.ascontiguousarray(samples if frame.ndim == 2 else samples.transpose(2, 0, 1))

    @cached_property
    def grey(self) -> np.ndarray:
        return grey(self.pixels)

    @cached_property
    def brightness(self) -> np.ndarray:
        """Two by two samples for each cell."""
        return self._samples if self.pixels.ndim == 2 else self._samples.max(axis=0)

    @staticmethod
    def survey(screens: Iterable[Screen]) -> None:
        """Find the fields and colour patches of several screens now, which is quicker than one by one."""
        alike = defaultdict(list)
        for screen in screens:
            alike[screen.brightness.shape].append(screen)
        for some in alike.values():
            for screen, found in zip(some, find_fields(np.stack([one.brightness for one in some])), strict=True):
                screen._found = found
            if coloured := [screen for screen in some if screen._may_be_painted]:
                paints = find_paint(np.stack([one.colour_cells for one in coloured]))
                for screen, paint in zip(coloured, paints, strict=True):
                    screen._paint = paint

    @cached_property
    def _found(self) -> Field:
        return find_fields(self.brightness[None])[0]

    @property
    def background(self) -> int:
        """The grey level round the field: the commonest along the picture's edges, if it is common at all."""
        return self._found.background

    @property
    def black(self) -> int:
        """The grey level of tissue that gives no echo."""
        return self.background if self.background <= DARK_BACKGROUND else 0

    @property
    def parts(self) -> list[np.ndarray]:
        """The cells of each large textured area, the largest first. Text, bars and banners are not among them."""
        return self._found.parts

    @property
    def field(self) -> np.ndarray:
        """The cells that were scanned: the textured areas, and whatever lies between them in a row."""
        return self._found.cells

    @cached_property
    def field_bounds(self) -> Roi | None:
        return self.bounds_of(self.field) if self.parts else None

    @cached_property
    def is_patch(self) -> bool:
        """Whether the picture is a small cut-out of tissue, with no screen round it."""
        if min(self.rows, self.columns) <= PATCH_SIDE:
            return True
        small = self.rows * self.columns <= PATCH_PIXELS
        return small and bool(self.field.mean() > 0.9 or np.ptp(self.brightness) == 0)

    @cached_property
    def _has_colour(self) -> bool:
        """Many scanners store grey screens as RGB."""
        return self.pixels.ndim == 3 and bool((self._samples[1:] != self._samples[0]).any())

    @cached_property
    def tint(self) -> tuple[float, float]:
        """Red and blue as shares of green in plain tissue, which some scanners show in sepia or blue."""
        red, green, blue = self._samples[:, ::8, ::8][:, self.field[::4, ::4]].astype(np.float32)
        lit = green > 24
        if not lit.any():
            return 1, 1
        shares = [red[lit], blue[lit]] / green[lit]
        reds, blues = np.sort(shares)[:, shares.shape[1] // 2].tolist()
        return (reds, blues) if max(reds, blues, 1) - min(reds, blues, 1) < 0.6 else (1, 1)

    def colourfulness(self, red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> np.ndarray:
        """How far each pixel's colour is from that of plain tissue, in grey levels."""
        spread = max(*self.tint, 1) - min(*self.tint, 1)
        if spread < 0.02:
            most, least = np.maximum(red, green), np.minimum(red, green)
            return np.asarray(np.maximum(most, blue) - np.minimum(least, blue))
        level = green.astype(np.float32)
        redder, bluer = red - level * self.tint[0], blue - level * self.tint[1]
        distance = np.maximum(redder, bluer).clip(0) - np.minimum(redder, bluer).clip(None, 0)
        return np.asarray((distance - 0.5 * spread * level).clip(0, 255), np.uint8)

    def coloured(self, area: Roi) -> np.ndarray:
        """Which pixels of an area are coloured."""
        if self.pixels.ndim == 2:
            return np.zeros((area.height, area.width), bool)
        return self.colourfulness(*self.pixels[area.slices].transpose(2, 0, 1)) > COLOUR_LEVELS

    @cached_property
    def colour_cells(self) -> np.ndarray:
        """The cells that are mostly coloured. A thin line leaves none."""
        if not self._has_colour:
            return np.zeros(self.field.shape, bool)
        return by_cell((self.colourfulness(*self._samples) > COLOUR_LEVELS).view(np.uint8), np.add) > 2

    @property
    def _may_be_painted(self) -> bool:
        return self._has_colour and int(np.count_nonzero(self.colour_cells)) >= MAP_SHARE * self.colour_cells.size

    @cached_property
    def _paint(self) -> Paint:
        return find_paint(self.colour_cells[None])[0]

    @cached_property
    def colour_map(self) -> Roi | None:
        """The bounds of an elastogram or other colour map that is painted on the tissue."""
        if not self._may_be_painted:
            return None
        tissue = self.field & ~self._paint.cells
        for cells, rim in self._paint.patches:
            fills_a_part = any(true_share(cells[part]) > 0.5 for part in self.parts) or true_share(cells) > 0.5
            if fills_a_part or true_share(tissue[rim]) > 0.4:  # a colour bar or a banner has background round it
                return self.bounds_of(cells)
        return None

    @property
    def is_painted_over(self) -> bool:
        """Whether a colour map covers the tissue, with no plain pane beside it."""
        return bool(self.colour_map and not self.plain_pane)

    def paints_over(self, roi: Roi) -> bool:
        """Whether a colour map covers more of an ROI than could be filled in."""
        return self.colour_map is not None and bool(self.coloured(roi)[roi.mask()].mean() > MAX_COLOUR_SHARE)

    @cached_property
    def plain_pane(self) -> Roi | None:
        """In a dual view with a colour map, the pane that shows the same tissue without it."""
        if self.colour_map is None or self.field_bounds is None:
            return None
        x, y = (int(position // self.cell) for position in self.colour_map.centre)
        painted = self.cells_in(self.colour_map)
        for part in self.parts:
            if len(self.parts) > 1 and not part[painted].any() and part.sum() > 0.5 * self.parts[0].sum():
                return self.bounds_of(part)
        for axis, position in ((1, x), (0, y)):
            if (seam := self._seam(axis)) is not None:
                pane = self.field.copy()
                pane.swapaxes(0, axis)[np.s_[:seam] if position < seam else np.s_[seam:]] = False
                if not pane[painted].any():
                    return self.bounds_of(pane)
        return None

    def _seam(self, axis: int) -> int | None:
        """The cell at which two touching panes meet, if one half of the field repeats the other."""
        from scipy import ndimage

        used = np.flatnonzero(self.field.any(axis=1 - axis))
        start, end = 2 * used[0], 2 * used[-1] + 2
        samples = (self.brightness * self.field.repeat(2, axis=0).repeat(2, axis=1)).astype(np.float32)
        detail = ndimage.gaussian_filter(samples, 1) - ndimage.gaussian_filter(samples, 4)
        if axis == 0:
            detail = np.gradient(detail, axis=1)  # layers of tissue repeat one another in depth, but not in detail
        detail = detail.swapaxes(0, axis)[start:end]
        for shift in range(round(0.42 * len(detail)), round(0.58 * len(detail))):
            first, second = detail[:-shift], detail[shift:]
            if (first * second).sum() > 0.45 * np.sqrt((first**2).sum() * (second**2).sum()):
                return int(start + end) // 4
        return None

    def bounds_of(self, cells: np.ndarray) -> Roi:
        rows, columns = cells.any(axis=1).nonzero()[0], cells.any(axis=0).nonzero()[0]
        x, y = int(columns[0]) * self.cell, int(rows[0]) * self.cell
        right = min((int(columns[-1]) + 1) * self.cell, self.columns)
        return Roi(x=x, y=y, width=right - x, height=min((int(rows[-1]) + 1) * self.cell, self.rows) - y)

    def cells_in(self, area: Roi) -> tuple[slice, slice]:
        """The rows and columns of the cells that an area touches."""
        rows, columns = (slice(span.start // self.cell, -(-span.stop // self.cell)) for span in area.slices)
        return rows, columns

    def per_pixel(self, cells: np.ndarray, area: Roi) -> np.ndarray:
        """The cells' values for each pixel of an area."""
        rows, columns = (np.arange(span.start, span.stop) // self.cell for span in area.slices)
        return np.asarray(cells[rows][:, columns])
