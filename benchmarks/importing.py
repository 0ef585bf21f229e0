"""Import with ROIs, beside a plain one-process loop that decodes, crops and resizes the same DICOM screens.

    python benchmarks/importing.py [--scans 3500] [--stored grey jpeg rgb rle] [--folder DIR] [--no-peer]

The screens are simulated, 800 × 600, ten a patient, and lie in the page cache. Times are for whole
processes, start-up included: `hepascope import` and then `hepascope roi`, against one Python script.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate
from scipy import ndimage

from hepascope.simulate.cohorts import write_bmode_cohort

STORED = {"grey": "Grey, uncompressed", "rgb": "RGB, uncompressed", "jpeg": "Colour JPEG", "rle": "Grey, RLE"}
TEMPLATES, COPY_EVERY = 20, 100
PLAIN_LOOP = """
import sys
from pathlib import Path
import numpy as np, pydicom
from PIL import Image
for path in sorted(Path(sys.argv[1]).rglob("*.dcm")):
    pixels = pydicom.dcmread(path).pixel_array
    np.asarray(Image.fromarray(pixels[200:330, 290:510]).convert("L").resize((343, 156), Image.BILINEAR))
"""


def write_screens(folder, count, stored, seed=0):
    """A few simulated screens with fresh speckle each time. One in a hundred is the one before, but darker."""
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as scratch:
        write_bmode_cohort(scratch, patients=TEMPLATES, images=1)
        templates = [_template(pydicom.dcmread(path)) for path in sorted(Path(scratch).rglob("*.dcm"))]
    lines = ["file,patient,swv"]
    for number in range(count):
        is_copy = number % COPY_EVERY == 0 and number > 0
        if not is_copy:
            dataset, screen, smooth, tissue = templates[number // 10 % TEMPLATES]
            grain = rng.integers(-28, 29, (300, 200), np.int16).repeat(2, axis=0).repeat(4, axis=1)
        pixels = np.where(tissue, np.clip(smooth + grain - 3 * is_copy, 1, 220), screen).astype(np.uint8)
        dataset.PatientID = patient = f"B{number // 10:05d}"
        _store(dataset, pixels, stored)
        path = folder / patient / f"IM{number % 10}.dcm"
        path.parent.mkdir(parents=True, exist_ok=True)
        dataset.save_as(path)
        lines.append(f"{patient}/{path.name},{patient},{rng.uniform(1.4, 1.6):.2f}")
    (folder / "labels.csv").write_text("\n".join(lines))


def _template(dataset):
    screen = dataset.pixel_array.copy()
    tissue = ndimage.maximum_filter(ndimage.uniform_filter((screen > 8) * 1.0, 45) > 0.97, 41) & (screen < 235)
    return dataset, screen, ndimage.uniform_filter(screen.astype(np.int16), 25), tissue


def _store(dataset, pixels, stored):
    if stored in ("rgb", "jpeg"):
        pixels = np.repeat(pixels[..., None], 3, axis=2)
        dataset.SamplesPerPixel, dataset.PlanarConfiguration = 3, 0
        dataset.PhotometricInterpretation = "RGB" if stored == "rgb" else "YBR_FULL_422"
    if stored == "jpeg":
        dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        dataset.PixelData = encapsulate([bytes(imagecodecs.jpeg8_encode(pixels, level=90, subsampling="422"))])
    elif stored == "rle":
        dataset.file_meta.TransferSyntaxUID = uid.RLELossless
        header = np.array([1, 64] + [0] * 14, "<u4").tobytes()
        dataset.PixelData = encapsulate([header + bytes(imagecodecs.packbits_encode(pixels, axis=-1))])
    else:
        dataset.PixelData = pixels.tobytes()


def timed(*command):
    """The wall-clock and CPU seconds, workers included, and the output."""

    def clocks():
        return np.array([time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])])

    started = clocks()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return clocks() - started, done.stdout


def said(seconds):
    return "{:.1f} s ({:.1f} s of CPU)".format(*seconds)


def measure(folder, project, with_peer):
    hepascope = Path(sys.executable).with_name("hepascope")
    for path in folder.rglob("*.dcm"):
        path.read_bytes()
    import_s, imported = timed(hepascope, "import", project, folder, "--labels", folder / "labels.csv", "--json")
    roi_s, placed = timed(hepascope, "roi", project, "--json")
    imported, placed = json.loads(imported), json.loads(placed)
    line = f"import {said(import_s)} + roi {said(roi_s)}"
    if with_peer:
        plain_s, _ = timed(sys.executable, "-c", PLAIN_LOOP, folder)
        line += f", plain loop {said(plain_s)}: {plain_s[0] / (import_s + roi_s)[0]:.2f} times as fast"
    planted = (imported["imported"] - 1) // COPY_EVERY
    found = f"{len(imported['duplicates'])} sets of copies ({planted} planted)"
    return f"{line}. {imported['imported']:,} scans, {placed['placed']:,} ROIs, {found}."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=3500)
    parser.add_argument("--stored", nargs="+", choices=STORED, default=["grey", "jpeg"])
    parser.add_argument("--folder", type=Path, help="keeps the screens for the next time")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    for stored in options.stored:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.folder or Path(scratch)) / f"{stored}-{options.scans}"
            if not (folder / "labels.csv").exists():
                write_screens(folder, options.scans, stored)
            print(f"{STORED[stored]}: {measure(folder, Path(scratch, 'project'), not options.no_peer)}", flush=True)
    print(f"Largest process: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
