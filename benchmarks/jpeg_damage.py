"""How much damage in the middle of JPEG data is refused, whether any sound file is, and what the checks cost.

    python benchmarks/jpeg_damage.py [damaged] [sound] [cost]

Real scans are read from ../shared/data beside the checkout. Times are CPU time on one core.
"""

import io
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import simplejpeg
from PIL import Image

from hepascope.errors import HepascopeError
from hepascope.formats import jpeg
from hepascope.formats.opening import open_scan
from hepascope.simulate.screens import random_screen
from hepascope.simulate.settings import Settings

DATA = Path(__file__).parents[2] / "shared" / "data"
FAULTS = 2000
VISIBLE_LEVELS = 8
GARBLED_SHARE = 0.01  # of the pixels, off by VISIBLE_LEVELS or more; less than that is a blemish
BLEMISH_PIXELS = 16


def real_files() -> list[Path]:
    return sorted(path for path in DATA.rglob("*.jp*g") if path.read_bytes().startswith(jpeg.START))


def pictures(rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Real scans and simulated screens in turn."""
    files = [*(DATA / "masks" / "aul-liver").glob("*/image/*.jpg"), *(DATA / "dicom").glob("*.dcm")]
    files = sorted(files) + sorted((DATA / "bmode").rglob("*.jp*g"))
    while True:
        yield np.asarray(open_scan(files[rng.integers(len(files))]).frame(0), np.uint8)
        settings = Settings(screen_width=int(rng.choice([640, 800])), box_colour=[None, (255, 255, 0)][rng.integers(2)])
        yield random_screen(int(rng.integers(10_000)), settings).pixels


def encoded(pixels: np.ndarray, rng: np.random.Generator, lowest_quality: int = 60) -> bytes:
    options = {
        "quality": int(rng.integers(lowest_quality, 101)),
        "optimize": rng.random() < 0.3,
        "progressive": rng.random() < 0.1,
        "restart_marker_blocks": int(rng.choice([0, 0, 0, 0, 0, 0, 16, 40, 100, 250])),
    }
    picture, saved = Image.fromarray(pixels), io.BytesIO()
    if pixels.ndim == 3 or rng.random() < 0.3:
        picture, options["subsampling"] = picture.convert("RGB"), int(rng.integers(3))
    picture.save(saved, "JPEG", **options)
    return saved.getvalue()


def harmed(data: bytes, rng: np.random.Generator) -> bytes:
    """One flipped bit or changed byte, or up to 256 bytes dropped or zeroed, somewhere in the coded pixels."""
    at = int(rng.integers(data.index(b"\xff\xda") + 14, len(data) - 300))
    count = round(256 ** rng.random())
    flipped, changed = bytes([data[at] ^ 1 << rng.integers(8)]), bytes([data[at] ^ rng.integers(1, 256)])
    length, new = [(1, flipped), (1, changed), (count, b""), (count, bytes(count))][rng.integers(4)]
    return data[:at] + new + data[at + length :]


def decoded(data: bytes) -> np.ndarray | None:
    try:
        return jpeg.decode(data, jpeg.read_header(data))
    except HepascopeError, RuntimeError:
        return None


def verdict(pixels: np.ndarray | None, whole: np.ndarray) -> str:
    if pixels is None:
        return "refused"
    off = np.atleast_3d(abs(pixels.astype(np.int16) - whole) >= VISIBLE_LEVELS).any(axis=2)
    return "garbled" if off.mean() >= GARBLED_SHARE else "blemished" if off.sum() >= BLEMISH_PIXELS else "unchanged"


def faults(seed: int, count: int) -> Iterator[tuple[bytes, bytes]]:
    """Pairs of a sound stream and a damaged copy."""
    rng = np.random.default_rng(seed)
    for _, pixels in zip(range(count // 20), pictures(rng), strict=False):
        for _ in range(4):
            whole = encoded(pixels, rng)
            yield from ((whole, harmed(whole, rng)) for _ in range(5))


def damaged() -> None:
    outcomes = Counter(verdict(decoded(data), decoded(whole)) for whole, data in faults(2027, FAULTS))
    print(f"Of {outcomes.total()} faults: {dict(outcomes.most_common())}")


def on_block_edges(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A screen that looks as much like damage as a sound one may: panes, banners and panels on the JPEG grid."""
    pixels = pixels[: len(pixels) // 32 * 32, : pixels.shape[1] // 32 * 32]
    if rng.random() < 0.5:
        axis = int(rng.integers(2))
        pane = np.split(pixels, 4, axis)[1:3]
        gain = rng.choice([0, 0, 12, 30])
        pixels = np.concatenate([*pane, *(np.uint8(np.clip(part + gain, 0, 255)) for part in pane)], axis)
    screen = np.array(Image.fromarray(pixels).convert("RGB" if rng.random() < 0.5 else "L"))
    for _ in range(rng.integers(4)):
        row, column = (8 * rng.integers(1, side // 8) for side in screen.shape[:2])
        part = screen[[np.s_[:row], np.s_[row:], np.s_[row:, column:], np.s_[row:, :column]][rng.integers(4)]]
        opacity = rng.choice([1, 1, 0.2, 0.5])
        part[:] = (1 - opacity) * part + opacity * rng.integers(0, 120, screen.shape[2:])
    return screen


def sound_streams(seed: int, count: int) -> Iterator[bytes]:
    rng = np.random.default_rng(seed)
    for _, pixels in zip(range(count // 20), pictures(rng), strict=False):
        for index in range(20):
            shown = on_block_edges(pixels, rng) if index % 2 else pixels[rng.integers(40) :, rng.integers(40) :]
            yield encoded(shown, rng, lowest_quality=10)


def sound() -> None:
    refused = [path.name for path in real_files() if decoded(path.read_bytes()) is None]
    print(f"Real JPEG files: {len(refused)} of {len(real_files())} refused {refused}")
    scans = [open_scan(path) for path in (DATA / "dicom").glob("*_jpeg_*.dcm")]
    frames = [scan.frame(index) for scan in scans for index in range(scan.info.frames)]
    print(f"Real JPEG DICOM: all {len(frames)} frames read")
    outcomes = [decoded(data) is None for data in sound_streams(2027, 2 * FAULTS)]
    print(f"Made here, half with panes and banners on block edges: {sum(outcomes)} of {len(outcomes)} refused")


def cost() -> None:
    seconds = np.zeros(2)
    for data in map(Path.read_bytes, real_files()):
        colours = "GRAY" if jpeg.read_header(data).channels == 1 else "RGB"
        simplejpeg.decode_jpeg(data, colours)
        started = time.process_time()
        simplejpeg.decode_jpeg(data, colours)
        between = time.process_time()
        decoded(data)
        seconds += (between - started, time.process_time() - between)
    bare, checked = 1000 * seconds / len(real_files())
    print(f"A real JPEG file takes {bare:.2f} ms in the bare decoder, and {checked:.2f} ms with all checks")


if __name__ == "__main__":
    subjects = {"damaged": damaged, "sound": sound, "cost": cost}
    for subject in sys.argv[1:] or subjects:
        subjects[subject]()
