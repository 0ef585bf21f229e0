"""Cutting windows out of a packed data set, and augmenting them."""

import mmap
import threading
import weakref
from collections.abc import Iterator

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from hepascope.learning.recipes import Augmentation
from hepascope.learning.windows import Places

RESIDENT_SHARE_OF_FREE_MEMORY = 0.4
UPLOAD_VALUES = 2**26
SURELY_CACHED_BYTES = 2**30

_resident: "weakref.WeakValueDictionary[tuple[object, torch.device], Tensor]" = weakref.WeakValueDictionary()
_uploading = threading.Lock()


class Feed:
    """Reads windows from the mapped file, or from a copy on the device where one fits."""

    def __init__(self, values: np.ndarray, window: tuple[int, int], device: torch.device) -> None:
        self._values, self._window, self._device = values, window, device
        self._rows = sliding_window_view(values, window[1])
        self.resident: Tensor | None = None
        if device.type == "cuda":
            self.resident = _upload(values, device)

    def batches(self, places: Places, size: int) -> Iterator[Tensor]:
        """Float32 windows, as (size, rows, columns). The last batch may be smaller."""
        rows, columns = self._window
        if self.resident is None:
            for first in range(0, len(places.starts), size):
                starts, widths = places.starts[first : first + size], places.widths[first : first + size]
                _announce(self._values, starts, starts + widths * (rows - 1) + columns)
                cut = self._rows[starts[:, None] + widths[:, None] * np.arange(rows)]
                yield torch.from_numpy(cut).to(self._device).float()
            return
        every_row, down = self.resident.unfold(0, columns, 1), torch.arange(rows, device=self._device)
        all_starts, all_widths = (
            torch.from_numpy(values).to(self._device)[:, None].split(size) for values in (places.starts, places.widths)
        )
        for start, width in zip(all_starts, all_widths, strict=True):
            yield every_row[start + width * down if rows > 1 else start].float()


def _announce(values: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
    """Ask for these parts of a large file together. Left alone, the system reads far around each, one after another."""
    file = values if isinstance(values, np.memmap) else values.base
    if values.nbytes < SURELY_CACHED_BYTES or not isinstance(file, np.memmap) or not hasattr(mmap, "MADV_WILLNEED"):
        return
    mapped, lead = file.base, file.offset % mmap.ALLOCATIONGRANULARITY
    assert isinstance(mapped, mmap.mmap)
    for start, end in (lead + np.column_stack([starts, ends]) * values.itemsize).tolist():
        page = start - start % mmap.PAGESIZE
        mapped.madvise(mmap.MADV_WILLNEED, page, end - page)


def _upload(values: np.ndarray, device: torch.device) -> Tensor | None:
    """One copy serves all the tasks that read the same file at the same time."""
    key = (getattr(values.base, "filename", None) or object(), device)
    with _uploading:
        copy = _resident.get(key)
        if copy is None and values.nbytes < RESIDENT_SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]:
            copy = torch.empty(len(values), dtype=torch.tensor(values[:1]).dtype, device=device)
            for first in range(0, len(values), UPLOAD_VALUES):
                copy[first : first + UPLOAD_VALUES] = torch.tensor(values[first : first + UPLOAD_VALUES])
            torch.cuda.current_stream(device).synchronize()
            _resident[key] = copy
        return copy


def augment(windows: Tensor, changes: Augmentation, bag: int, generator: torch.Generator) -> Tensor:
    """Change a batch at random. The windows of one bag come from one scan, so they share its gain and contrast."""
    if changes == Augmentation():
        return windows
    count, rows, columns = windows.shape
    lines = rows == 1

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator, device=windows.device)

    def per_bag(deviation: float) -> Tensor:
        return (deviation * normal(count // bag, 1, 1, 1)).expand(-1, bag, 1, 1).reshape(count, 1, 1)

    if changes.flip:
        mirrored = 2 * windows.mean((1, 2), keepdim=True) - windows if lines else windows.flip(2)
        windows = torch.where(normal(count, 1, 1) > 0, mirrored, windows)
    if changes == Augmentation(flip=True):
        return windows
    mean = windows.mean((1, 2), keepdim=True)
    echo = windows - mean
    deviation = (echo * echo).mean((1, 2), keepdim=True).sqrt()
    depth = torch.linspace(-1, 1, columns if lines else rows, device=windows.device)
    gain = per_bag(changes.gain) + per_bag(changes.depth_gain) * (depth if lines else depth[:, None])
    echo = echo * gain.exp() if lines else echo * per_bag(changes.contrast).exp() + gain * deviation
    if changes.noise:
        echo = echo + changes.noise * deviation * normal(count, rows, columns)
    return echo + mean
