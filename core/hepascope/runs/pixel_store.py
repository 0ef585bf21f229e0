"""The ROI pixels that runs used, kept once by hash, so that a run outlives its source files."""

import hashlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from safetensors import safe_open
from safetensors.numpy import save

from hepascope.errors import HepascopeError
from hepascope.files import write_whole
from hepascope.formats.scan import RfGeometry
from hepascope.roi.extraction import RoiPixels

FACTS = TypeAdapter(dict[str, Any])


def keep_pixels(project: Path, roi: RoiPixels) -> str:
    """Store an ROI in a project's folder, and give the key to load it by."""
    facts = {field.name: getattr(roi, field.name) for field in fields(roi) if field.name != "pixels"}
    content = save({"pixels": np.ascontiguousarray(roi.pixels)}, {"facts": FACTS.dump_json(facts).decode()})
    key = _key(content)
    if not _is_intact(project, key):
        write_whole(_path(project, key), content, durable=False)
    return key


def load_pixels(project: Path, key: str) -> RoiPixels:
    if not _is_intact(project, key):
        raise HepascopeError(
            "The ROI pixels of this run are damaged or missing from the project's pixels folder. "
            "A new run makes them again."
        )
    with safe_open(_path(project, key), "numpy") as file:
        facts = FACTS.validate_json(file.metadata()["facts"])
        pixels = file.get_tensor("pixels")
    scale, geometry = facts["mm_per_pixel"], facts["rf"]
    facts.update(mm_per_pixel=scale and tuple(scale), rf=geometry and RfGeometry(**geometry))
    return RoiPixels(pixels, **facts)


def _key(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _is_intact(project: Path, key: str) -> bool:
    try:
        return _key(_path(project, key).read_bytes()) == key
    except OSError, ValueError:
        return False


def _path(project: Path, key: str) -> Path:
    return project / "pixels" / f"{int(key, 16):032x}.safetensors"
