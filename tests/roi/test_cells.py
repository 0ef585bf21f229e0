import numpy as np
import pytest
from scipy import ndimage

from hepascope.roi.cells import connected_areas, neighbourhood


@pytest.mark.parametrize("share", [0, 0.3, 0.55, 0.7, 1])
@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (40, 51)])
@pytest.mark.parametrize("least", [0, 4])
def test_connected_areas_are_those_that_scipy_finds(share, shape, least):
    grids = np.random.default_rng(0).random((3, *shape)) < share
    expected = []
    for index, cells in enumerate(grids):
        labels, count = ndimage.label(cells)
        areas = sorted((labels == label for label in range(1, count + 1)), key=np.sum, reverse=True)
        expected += [(area.tolist(), index, area.sum()) for area in areas if area.sum() >= least]
    assert list(zip(*(part.tolist() for part in connected_areas(grids, least)), strict=True)) == expected


def test_neighbours_do_not_reach_into_the_next_grid():
    grids = np.random.default_rng(0).integers(0, 256, (3, 7, 10), np.uint8)
    assert np.array_equal(neighbourhood(grids, np.maximum), ndimage.maximum_filter(grids, (1, 3, 3), mode="nearest"))
