"""The fonts of an exported figure, and the room that words take in them. Lengths are in points."""

import logging
from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.textpath import text_to_path

SMALL_PT = 7.0
LABEL_PT = 8.0
LINE_PT = 9.2
TITLE_LINE_PT = 10.5
TEXT_INSET_PT = 1.5  # between words in a plot and its sides

_SANS = ("Arial", "Helvetica", "Liberation Sans")
_OTHER_SCRIPTS = ("Noto Sans CJK SC", "Microsoft YaHei", "Arial Unicode MS", "Malgun Gothic", "Droid Sans Fallback")

# A font that only stands in for another script may have no bold, which is no concern of the user's.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


@cache
def font_families() -> list[str]:
    """What journals ask for, then stand-ins for letters that it lacks. An SVG names them all, for other computers."""
    installed = set(font_manager.fontManager.get_font_names())
    return [*_SANS, "DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed)]


@lru_cache(maxsize=4096)
def measure(text: str, size: float = SMALL_PT, bold: bool = False) -> float:
    font = font_manager.FontProperties(family=font_families(), size=size, weight="bold" if bold else "normal")
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] if text else 0.0
