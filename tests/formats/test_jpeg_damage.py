"""Damage after which libjpeg carries on without a warning."""

import numpy as np
import pytest
import simplejpeg
from scipy import ndimage

from hepascope.formats.scan import ScanError
from roi.drawn import speckle_fan
from scan_files import opened, picture

SCREEN = ndimage.gaussian_filter(speckle_fan(np.random.default_rng(0), (240, 320), grain=(1.5, 3)), 1.2)


def unnoticed_changes(whole, rng, count=250):
    """Copies with one byte changed, that the decoder accepts, and how they differ from the sound picture."""
    sound = simplejpeg.decode_jpeg(whole).astype(int)
    for at in rng.integers(len(whole) // 3, 2 * len(whole) // 3, count):
        data = whole[:at] + bytes([rng.integers(255)]) + whole[at + 1 :]
        try:
            yield data, simplejpeg.decode_jpeg(data) - sound
        except ValueError:
            continue


def is_refused(data):
    try:
        opened(data).frame(0)
    except ScanError as error:
        return "a JPEG frame is garbled" in str(error)
    return False


@pytest.mark.parametrize("options", [{"quality": 98}, {"optimize": True}], ids=str)
@pytest.mark.parametrize("rgb", [False, True])
def test_most_pictures_that_turn_brighter_or_darker_halfway_are_refused(options, rgb):
    whole = picture(np.dstack([SCREEN] * 3) if rgb else SCREEN, "JPEG", **options)
    changes = list(unnoticed_changes(whole, np.random.default_rng(1)))
    for sign in (1, -1):
        tinted = [data for data, off in changes if sign * off[175:195, 140:180].mean() > 16]
        assert np.mean([is_refused(data) for data in tinted]) > 0.8


def test_most_pictures_that_are_shifted_by_a_few_blocks_are_refused():
    changes = unnoticed_changes(picture(SCREEN, "JPEG", quality=85), np.random.default_rng(2))
    shifted = [data for data, off in changes if off[175:195, 140:180].std() > 10]
    assert len(shifted) > 10
    assert np.mean([is_refused(data) for data in shifted]) > 0.85


@pytest.mark.parametrize("quality", [20, 75, 100])
@pytest.mark.parametrize("filler", [b"", b"\0", b"\0\0\0", b"\xff", b"\x17\x42"])
def test_panes_and_banners_on_block_edges_are_no_damage(quality, filler):
    brighter = np.uint8(np.minimum(SCREEN[120:] + 30.0, 255))
    tabbed = SCREEN.copy()
    tabbed[168:], tabbed[160:, 200:] = 60, 60
    for screen in (np.vstack([SCREEN[:120], brighter]), np.vstack([SCREEN[:120]] * 2), tabbed):
        whole = picture(screen, "JPEG", quality=quality)
        assert not is_refused(whole[:-2] + filler + whole[-2:])
