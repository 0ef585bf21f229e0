"""Training examples for the text finder: pieces of real and made-up tissue, with words written on some of them."""

import io
from dataclasses import dataclass
from importlib import resources
from string import ascii_letters, ascii_uppercase, digits

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage

from hepascope.learning.liver_data import OutlinedImage

ROWS, COLUMNS = 64, 96
SHEET = 224
FONTS = {  # those that come with our libraries, by package and folder
    ("matplotlib", "mpl-data/fonts/ttf"): (
        *("DejaVuSans.ttf", "DejaVuSans-Bold.ttf", "DejaVuSans-Oblique.ttf", "DejaVuSansMono.ttf"),
        *("DejaVuSansMono-Bold.ttf", "DejaVuSerif.ttf", "STIXGeneral.ttf", "cmss10.ttf", "cmtt10.ttf"),
    ),
    ("reportlab", "fonts"): (*2 * ["_a______.pfb"], "_ab_____.pfb", "_ai_____.pfb", "com_____.pfb", "_eb_____.pfb"),
}
LABELS = ("Vs", "Vs=", "V", "E", "SWS", "Mean", "Med", "IQR", "Depth", "D", "SD", "1", "+", "", "", "")
UNITS = ("m/s", "m/s", "kPa", "cm", "mm", "%", "", "")

type Random = np.random.Generator


@dataclass(frozen=True)
class Word:
    """How much of each pixel the ink covers, and its outline or shadow. Both have two blank pixels all round."""

    ink: np.ndarray
    edge: np.ndarray


def make_word(random: Random) -> Word:
    faces = [resources.files(package) / folder / face for (package, folder), names in FONTS.items() for face in names]
    size = round(9 * 4.4 ** (random.random() ** 1.4))
    enlarged = 2 if size > 17 and random.random() < 0.15 else 1
    font = ImageFont.truetype(str(faces[random.integers(len(faces))]), size // enlarged)
    words = _wording(random)
    picture = Image.new("L", (round(font.getlength(words)) + 20, 2 * size))
    pen = ImageDraw.Draw(picture)
    pen.fontmode = "1" if random.random() < 0.3 else "L"
    pen.text((5, 3), words, 255, font)
    picture = picture.resize((enlarged * picture.width, enlarged * picture.height), Image.Resampling.NEAREST)
    if random.random() < 0.3:
        width = round(picture.width * random.uniform(0.75, 1.25))
        picture = picture.resize((width, picture.height), Image.Resampling.BICUBIC)
    ink = np.pad(np.asarray(picture.crop(picture.getbbox()), np.float32) / 255, 2)
    shadow = np.roll(ink, random.integers(1, 3), axis=(0, 1))
    return Word(ink, shadow if random.random() < 0.5 else ndimage.maximum_filter(ink, 3))


def _wording(random: Random) -> str:
    if random.random() < 0.6:
        number = f"{10 ** random.uniform(-0.3, 1.6):.{random.integers(1, 3)}f}"
        return random.choice([" ", " ", ""]).join([random.choice(LABELS), number, random.choice(UNITS)]).strip()
    letters = list(random.choice([ascii_uppercase, ascii_letters, digits, ascii_uppercase + digits]))
    return " ".join("".join(random.choice(letters, random.integers(2, 7))) for _ in range(random.integers(1, 3)))


def make_sheet(image: OutlinedImage, random: Random) -> np.ndarray:
    """A square of a scan as another scanner might show it. The scans are reduced, so fine grain is added to many."""
    side = SHEET / random.choice([1, random.uniform(0.8, 2.6), random.uniform(1, 1.8)])
    with Image.open(image.path) as opened:
        corners = np.array(image.field if random.random() < 0.25 else image.liver)
        centre = random.dirichlet(np.full(len(corners), 0.3)) @ corners
        room = np.maximum(np.array(opened.size) - side, 0)
        left, top = np.rint(centre - side / 2).clip(0, room).tolist()
        piece = opened.convert("L").crop((left, top, left + side, top + side))
    scan: np.ndarray = np.asarray(piece.resize((SHEET, SHEET), _filter(random)), np.float32)
    field = ndimage.uniform_filter(scan, 3) > 4
    if random.random() < 0.55:
        made_up = random.random() < 0.4
        scan = ndimage.gaussian_filter(scan, 6) if made_up else scan
        scan = scan + field * _speckle(random) * (random.uniform(8, 28) if made_up else random.uniform(1, 12))
    if random.random() < 0.4:
        scan = scan + random.uniform(0.3, 2.5) * (scan - ndimage.gaussian_filter(scan, random.uniform(0.7, 2.5)))
    if random.random() < 0.35:  # a video grabber's noise and stripes
        y, x = np.indices(scan.shape)
        stripes = np.sin(x * random.uniform(1, np.pi) + y * random.choice([0, 0, np.pi, random.uniform(0, np.pi)]))
        scan = scan + random.uniform(0, 4) * stripes + random.normal(0, random.uniform(0, 4), scan.shape)
    scan = scan * random.uniform(0.6, 1.3) + field * random.uniform(-20, 20)
    return np.asarray(scan.clip(0, 255), np.uint8)


def _filter(random: Random) -> Image.Resampling:
    return (Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR)[random.integers(3)]


def _speckle(random: Random) -> np.ndarray:
    """Log-compressed speckle of unit spread, from finer than any scanner's to coarse, along a tilted beam."""
    along = 0.35 * 5 ** random.random()
    grain = (along, along * 0.75 * 4.5 ** random.random())
    real, imaginary = (
        ndimage.gaussian_filter(random.standard_normal((SHEET + 96, SHEET + 96), np.float32), grain) for _ in "ri"
    )
    power = real**2 + imaginary**2
    levels = np.log(power / power.mean() + 10 ** random.uniform(-5, -0.5))
    angle = random.choice([0, random.uniform(-50, 50)])
    turned = np.asarray(Image.fromarray(levels).rotate(angle, Image.Resampling.BICUBIC))[48:-48, 48:-48]
    return np.asarray((turned - turned.mean()) / turned.std())


def draw_example(sheets: list[np.ndarray], words: list[Word], random: Random) -> tuple[np.ndarray, np.ndarray]:
    """A grey picture, and the rectangles of the words on it. Some were rescaled, and most compressed, after writing."""
    scale = random.uniform(0.65, 1.6) if random.random() < 0.25 else 1
    rows, columns = round(ROWS / scale), round(COLUMNS / scale)
    top, left = random.integers(SHEET - rows), random.integers(SHEET - columns)
    sheet = sheets[random.integers(len(sheets))][:, :: random.choice([1, -1])]
    grey = sheet[top : top + rows, left : left + columns].astype(np.float32)
    written = np.zeros(grey.shape, np.uint8)
    for _ in range(random.choice([0, 0, 1, 1, 1, 2])):
        _write(grey, written, words[random.integers(len(words))], random)
    picture = Image.fromarray(grey.clip(0, 255).astype(np.uint8)).resize((COLUMNS, ROWS), _filter(random))
    if random.random() < 0.1:
        picture = picture.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 0.8)))
    if random.random() < 0.75:
        saved, (x, y) = io.BytesIO(), random.integers(8, size=2).tolist()
        off_grid = np.pad(np.asarray(picture), ((y, 0), (x, 0)), "edge")
        Image.fromarray(off_grid).save(saved, "JPEG", quality=int(random.integers(50, 98)))
        picture = Image.open(saved).crop((x, y, x + COLUMNS, y + ROWS))
    rectangles = Image.fromarray(written).resize((COLUMNS, ROWS), Image.Resampling.NEAREST)
    return np.asarray(picture), np.asarray(rectangles)


def _write(grey: np.ndarray, written: np.ndarray, word: Word, random: Random) -> None:
    """Light or dark, solid or see-through, mostly faint, and often cut by the picture's edge."""
    height, width = word.ink.shape
    top = random.integers(-height // 3, len(grey) - 2 * height // 3)
    left = random.integers(min(-width // 2, 0), grey.shape[1] - min(width // 2, 30))
    place = np.s_[max(top, 0) : top + height, max(left, 0) : left + width]
    under = grey[place]
    shown = np.s_[max(-top, 0) : max(-top, 0) + len(under), max(-left, 0) : max(-left, 0) + under.shape[1]]
    level, spread = under.mean(), under.std()
    least = 10 + 0.5 * min(spread, 30)
    contrast = least * (200 / least) ** (random.random() ** 1.7)
    is_dark = level + contrast > 270 or (level > contrast and random.random() < 0.3)
    opacity = random.uniform(0.15, 0.8) if random.random() < 0.3 else 1
    ink = np.clip(level + (-contrast if is_dark else contrast) / opacity, 0, 255)
    if random.random() < 0.15:
        under += word.edge[shown] * opacity * (255 * is_dark - under) * random.uniform(0.3, 1)
    under += word.ink[shown] * opacity * (ink - under)
    written[place] = 1
