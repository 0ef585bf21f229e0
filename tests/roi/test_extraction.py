import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import colormaps
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from hepascope.formats.opening import open_scan
from hepascope.formats.scan import Region
from hepascope.imaging.bmode import grey
from hepascope.roi.extraction import extract, masked_picture
from hepascope.roi.placement import Flag
from hepascope.roi.placing import place
from hepascope.roi.shapes import Roi, RoiError
from hepascope.simulate.screens import random_screen
from roi.drawn import Style, compressed, info_of, likeness, speckle, speckle_fan, with_box, with_text

ROI = Roi(x=250, y=200, width=140, height=80)


@pytest.fixture(scope="module")
def fan():
    return speckle_fan(np.random.default_rng(3), grain=(1, 2))


def pixels_of(frame, roi=ROI):
    return extract(info_of(frame), frame, roi).pixels


def with_map(frame, area=np.s_[180:300, 250:390], opacity=0.5):
    painted = np.dstack([frame] * 3).astype(float)
    rows, columns = np.indices(painted[area].shape[:2])
    stiffness = 0.45 + 0.3 * np.sin(rows / 25) * np.cos(columns / 30)
    painted[area] += opacity * (255 * colormaps["jet"](stiffness)[..., :3] - painted[area])
    return painted.astype(np.uint8)


@pytest.mark.parametrize("grain", [(0.4, 0.4), (0.6, 1.2), (1.5, 3)])
def test_plain_tissue_comes_out_untouched(grain):
    frame = speckle_fan(np.random.default_rng(0), grain=grain)
    np.testing.assert_array_equal(pixels_of(frame), frame[ROI.slices])


@pytest.mark.parametrize(
    "style", [Style(), Style(thickness=3, dash=(4, 3), degrees=20), Style(ink=(255, 255, 0), jpeg=80)], ids=str
)
def test_the_box_is_filled_with_its_surroundings(fan, style):
    drawn = with_box(fan, ROI.centre, (26, 44), style)
    line = (grey(drawn) != fan)[ROI.slices]
    pixels, plain = pixels_of(compressed(drawn, style.jpeg)), fan[ROI.slices]
    assert pixels[line].max() <= plain.max() + 5
    assert pixels[line].mean() == pytest.approx(plain.mean(), abs=8)
    assert pixels[line].std() == pytest.approx(plain.std(), rel=0.35)


@pytest.mark.parametrize("jpeg", [None, 80])
@pytest.mark.parametrize(
    "look",
    [{}, {"size": 11}, {"size": 26}, {"ink": (210, 210, 210)}, {"ink": (0, 255, 0)}, {"plate": 0}, {"smooth": False}],
    ids=str,
)
def test_a_velocity_on_the_tissue_leaves_no_trace(fan, look, jpeg):
    written = with_text(fan, (240, 225), "Vs 1.47 m/s", **look)
    ink = grey(written).astype(float) - fan
    frame = compressed(written, jpeg)
    for pixels, area in (
        (pixels_of(frame), ROI.slices),
        (masked_picture(info_of(frame), frame)[ROI.slices], ROI.slices),
    ):
        letters = grey(with_text(np.zeros_like(fan), (240, 225), "Vs 1.47 m/s", size=look.get("size", 16)))[area]
        assert ink[area].std() > 5
        assert abs(np.corrcoef(pixels.ravel(), letters.ravel())[0, 1]) < 0.06


@pytest.mark.parametrize("jpeg", [None, 80])
def test_faint_text_is_hidden_too(jpeg):
    fan = speckle_fan(np.random.default_rng(3), grain=(1.5, 4))
    frame = compressed(with_text(fan, (260, 225), "Vs 1.47 m/s", ink=(int(np.median(fan[ROI.slices])) + 25,) * 3), jpeg)
    letters = with_text(np.zeros_like(fan), (260, 225), "Vs 1.47 m/s")
    assert likeness(grey(frame)[ROI.slices], grey(letters)[ROI.slices]) > 0.4
    assert likeness(pixels_of(frame), grey(letters)[ROI.slices]) < 0.1


@pytest.mark.parametrize("levels", [-45, 45])
@pytest.mark.parametrize(("size", "start"), [(13, (260, 225)), (20, (225, 192)), (34, (215, 215))])
def test_text_as_grey_as_the_speckle_is_hidden_wherever_the_roi_cuts_it(fan, levels, size, start):
    ink = (int(np.median(fan[ROI.slices])) + levels,) * 3
    frame = compressed(with_text(fan, start, "Vs 1.47 m/s", ink, size), 85)
    letters = with_text(np.zeros_like(fan), start, "Vs 1.47 m/s", size=size)[ROI.slices] > 128
    assert np.mean(pixels_of(frame)[letters] == frame[ROI.slices][letters]) < 0.1


def test_a_velocity_on_a_small_patch_is_hidden():
    patch = speckle(np.random.default_rng(0), (60, 60), grain=(1, 2))
    frame, letters = (with_text(each, (12, 20), "1.47") for each in (patch, np.zeros_like(patch)))
    assert likeness(frame, letters) > 0.4 > 4 * likeness(pixels_of(frame, Roi.whole(60, 60)), letters)


def test_a_readers_picture_keeps_the_fan_and_nothing_else():
    screen = random_screen(5)
    picture = masked_picture(info_of(screen.pixels), screen.pixels)
    assert not picture[screen.plain == 0].any()
    assert np.mean(picture[screen.liver] == screen.plain[screen.liver]) > 0.97
    assert picture[screen.liver].max() <= screen.plain[screen.liver].max()


def test_a_real_screen_loses_its_name_and_the_one_on_the_tissue(shared):
    scan = open_scan(shared / "data/dicom/acuson_sequoia_ybr_rle.dcm")
    picture = masked_picture(scan.info, scan.frame(0))
    rows, columns = picture.shape
    on_tissue = np.s_[int(0.76 * rows) : int(0.82 * rows), int(0.17 * columns) : int(0.25 * columns)]
    assert grey(scan.frame(0))[on_tissue].max() > 200 > 2 * int(picture[on_tissue].max())
    assert not picture[: rows // 14].any()
    assert not picture[:, int(0.79 * columns) :].any()


def test_a_patch_is_its_own_roi_even_where_it_is_clipped():
    patch = speckle(np.random.default_rng(0), (28, 28), level=230)
    placement = place(info_of(patch), patch)
    result = extract(info_of(patch), patch, placement.roi)
    assert (placement.method, placement.roi.bounds, result.is_patch) == ("patch", (0, 0, 28, 28), True)
    np.testing.assert_array_equal(result.pixels, patch)


@pytest.mark.parametrize("shape", [(156, 343), (224, 224), (1, 1), (3, 500)])
def test_larger_and_odd_cut_outs_are_patches(shape):
    patch = speckle(np.random.default_rng(0), (400, 600))[: shape[0], : shape[1]]
    assert place(info_of(patch), patch).roi == Roi.whole(*shape)
    assert extract(info_of(patch), patch, Roi.whole(*shape)).is_patch is True
    np.testing.assert_array_equal(masked_picture(info_of(patch), patch), patch)


def test_a_polygon_takes_no_pixel_from_outside_itself(fan):
    triangle = Roi.outlined([(260, 210), (380, 220), (300, 280)])
    other = fan.copy()
    other[triangle.slices][~triangle.mask()] = fan[triangle.moved(0, 9).slices][~triangle.mask()]
    np.testing.assert_array_equal(pixels_of(fan, triangle), pixels_of(other, triangle))


def test_the_scale_is_that_of_the_region_that_holds_the_roi(fan):
    regions = [Region(x=x, y=0, width=200, height=480, mm_per_pixel=(mm, mm)) for x, mm in ((0, 0.1), (220, 0.3))]
    info = info_of(fan, 0.1).model_copy(update={"regions": tuple(regions)})
    assert extract(info, fan, ROI).mm_per_pixel == (0.3, 0.3)


@pytest.mark.parametrize("opacity", [0.3, 1])
def test_an_elastogram_gets_no_roi_and_never_turns_grey(fan, opacity):
    frame = compressed(with_map(fan, opacity=opacity), 85)
    placement = place(info_of(frame), frame)
    assert (placement.roi, placement.flags) == (None, (Flag.ELASTOGRAM,))
    with pytest.raises(RoiError, match="colour map"):
        pixels_of(frame)


@pytest.mark.parametrize("painted_first", [True, False])
@pytest.mark.parametrize("layout", ["apart", "touching", "stacked"])
def test_a_dual_view_gives_its_plain_pane(fan, layout, painted_first):
    plain = with_box(fan, ROI.centre, (20, 34), Style())
    crop = np.s_[120:380, 200:440] if layout == "touching" else np.s_[:, :]
    panes = [with_map(plain)[crop], np.dstack([plain] * 3)[crop]][:: 1 if painted_first else -1]
    frame = np.pad(np.concatenate(panes, axis=int(layout != "stacked")), ((40, 40), (40, 40), (0, 0)))
    placement = place(info_of(frame), frame)
    assert placement.method == "box"
    assert np.ptp(frame[placement.roi.slices], axis=2).max() == 0
    assert not masked_picture(info_of(frame), frame)[np.ptp(frame, axis=2) > 30].any()


def test_a_tint_a_colour_bar_and_a_blue_banner_are_no_elastogram(fan):
    frame = (with_box(fan, ROI.centre, (26, 44), Style())[..., None] * (1, 0.85, 0.6)).astype(np.uint8)
    frame[:44] = (40, 65, 110)
    frame[100:300, 600:630] = 255 * colormaps["jet"](np.linspace(0, 1, 200))[:, None, :3]
    placement = place(info_of(frame), frame)
    assert (placement.method, placement.flags) == ("box", ())


@given(st.integers(1, 150), st.integers(1, 150), st.booleans(), st.sampled_from([1, 2, 256]), st.integers(0, 99))
def test_any_picture_is_placed_inside_itself_or_flagged(rows, columns, rgb, levels, seed):
    frame = np.random.default_rng(seed).integers(levels, size=(rows, columns, 3)[: 2 + rgb]) * (
        255 // max(levels - 1, 1)
    )
    frame = frame.astype(np.uint8)
    placement = place(info_of(frame), frame)
    assert placement.roi == placement.roi.fitted(rows, columns) if placement.roi else placement.needs_review
    assert masked_picture(info_of(frame), frame).shape == (rows, columns)


@pytest.mark.parametrize("side", [56, 64, 224])
def test_a_patch_enlarged_by_repeating_pixels_is_not_taken_for_text(fan, side):
    for top in range(200, 280, 10):
        frame = np.array(Image.fromarray(fan[top : top + 28, 300:328]).resize((side, side), Image.Resampling.NEAREST))
        assert np.array_equal(extract(info_of(frame), frame, place(info_of(frame), frame).roi).pixels, frame)


def test_a_patch_full_of_text_gets_no_roi_and_is_never_handed_on_black(fan):
    patch = Image.fromarray(fan[220:248, 300:328])
    ImageDraw.Draw(patch).text((1, 7), "1.52", 255, font=ImageFont.load_default(14))
    frame = np.array(patch)
    placement = place(info_of(frame), frame)
    assert (placement.roi, placement.flags[0]) == (None, Flag.COVERED)
    with pytest.raises(RoiError, match="too little tissue"):
        extract(info_of(frame), frame, Roi.whole(28, 28))


def test_a_grain_as_crisp_as_letters_is_kept_and_text_on_it_is_not(fan):
    grain = np.random.default_rng(0).integers(-28, 29, (len(fan) // 2, fan.shape[1] // 4)).repeat(2, 0).repeat(4, 1)
    frame = np.where(fan > 0, ndimage.uniform_filter(fan, 25) + grain, 0).clip(0, 255).astype(np.uint8)
    assert np.mean(extract(info_of(frame), frame, ROI).pixels != frame[ROI.slices]) < 0.05
    written = Image.fromarray(frame)
    ImageDraw.Draw(written).text((ROI.x + 30, ROI.y + 30), "1.52 m/s", 255, font=ImageFont.load_default(16))
    assert extract(info_of(frame), np.array(written), ROI).pixels.max() <= frame[ROI.slices].max()
