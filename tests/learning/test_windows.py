import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hepascope.jobs.stored import store
from hepascope.learning import feeding, presets
from hepascope.learning.datasets import pack
from hepascope.learning.feeding import Feed, augment
from hepascope.learning.recipes import Augmentation, Recipe
from hepascope.learning.windows import Layout, tile

CPU = torch.device("cpu")


def test_balancing_draws_both_classes_equally_and_at_the_same_depths():
    layout = Layout(np.tile((16, 1100), (50, 1)), presets.RF_PAPER)
    classes = (np.arange(50) >= 5).astype(int)
    items, places = layout.draw(np.arange(50), classes, Recipe(batch=16, balance=True), np.random.default_rng(0))
    assert np.bincount(classes[items]).tolist() == [45 * 16, 45 * 16]
    assert (places.starts // (16 * 1100) == items).all()
    assert len(np.unique(places.starts // 1100)) == 50 * 16
    depths = places.starts % 1100
    assert (depths.min(), depths.max()) == (0, 76)
    assert stats.ks_2samp(depths[classes[items] == 0], depths[classes[items] == 1]).pvalue > 0.05


def test_the_paper_scores_one_centred_window_of_every_line():
    tops, lefts = tile((256, 1100), (1, 1024), None)
    assert (tops.tolist(), lefts.tolist()) == (list(range(256)), [38])


@given(
    st.lists(st.tuples(st.integers(3, 40), st.integers(3, 40)), min_size=1, max_size=4), st.none() | st.integers(1, 9)
)
def test_windows_stay_inside_their_items(shapes, most):
    arrays = pack([np.full(shape, index) for index, shape in enumerate(shapes)], (8, 9))
    layout, items = Layout(arrays["shapes"], presets.small_cnn((8, 9))), np.arange(len(shapes))
    grid, feed = layout.grid(items, most), Feed(arrays["values"], (8, 9), CPU)
    drawn, places = layout.draw(items, None, Recipe(bag=2, samples_per_epoch=20), np.random.default_rng(0))
    assert most is None or grid.counts.max() <= most
    for where, owners in ((grid.places, np.repeat(items, grid.counts)), (places, np.repeat(drawn, 2))):
        assert (torch.cat(list(feed.batches(where, 7))).numpy() == owners[:, None, None]).all()


@pytest.mark.parametrize("shape", [(10, 12), (16,)])
def test_data_in_a_large_file_or_on_a_device_gives_the_same_windows(tmp_path, shape, monkeypatch):
    rng = np.random.default_rng(0)
    items = [rng.random((20, 15 + extra)) for extra in range(3)]
    arrays, architecture = pack(items, shape, tmp_path / "samples"), presets.small_cnn(shape)
    assert isinstance(arrays["values"], np.memmap)
    places = Layout(arrays["shapes"], architecture).grid(np.arange(3)).places
    feed = Feed(arrays["values"], architecture.window, CPU)
    mapped = torch.cat(list(feed.batches(places, 4)))
    monkeypatch.setattr(feeding, "SURELY_CACHED_BYTES", 0)
    opened = Feed(store(arrays["values"], tmp_path).open(), architecture.window, CPU)
    assert torch.equal(torch.cat(list(opened.batches(places, 4))), mapped)
    feed.resident = torch.tensor(arrays["values"])
    assert torch.equal(torch.cat(list(feed.batches(places, 4))), mapped)
    first = items[0][:10, 1:13] if len(shape) == 2 else items[0][2:18, :1].T
    np.testing.assert_allclose(mapped[0], first, rtol=1e-6)


def test_flipping_mirrors_sideways_and_never_in_depth():
    picture = torch.arange(12.0).view(3, 4)
    changed = augment(picture.repeat(40, 1, 1), Augmentation(flip=True), 1, torch.Generator().manual_seed(0))
    assert {tuple(each.flatten().tolist()) for each in changed} == {
        tuple(each.flatten().tolist()) for each in (picture, picture.flip(1))
    }


def test_gain_adds_to_greys_and_multiplies_rf_alike_within_a_bag():
    generator = torch.Generator().manual_seed(0)
    picture, line = torch.randn(5, 6, generator=generator), torch.tensor([[1.0, -2.0, 3.0, -2.0]])
    added = (augment(picture.repeat(6, 1, 1), Augmentation(gain=0.5), 3, generator) - picture).view(2, -1)
    factors = (augment(line.repeat(6, 1, 1), Augmentation(gain=0.5), 3, generator) / line).view(2, -1)
    for change in (added, factors):
        assert change.std(1).max() < 1e-5 < abs(change[0, 0] - change[1, 0])
