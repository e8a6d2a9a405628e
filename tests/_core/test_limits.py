"""Oversized input is refused before it is converted. These arrays take no memory."""

import numpy as np
import pytest

import measureclust as mc

TALL, WIDE = np.broadcast_to(np.int8(1), (2**30 + 1, 1)), np.broadcast_to(1.0, (2**20, 2**20))
GRID = mc.Grid([[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mc.ward(TALL), "at most 1,073,741,824 rows"),
        (lambda: mc.ward(WIDE), "8,589,934,592 values"),
        (lambda: mc.ward([1, 2], WIDE), "weights must have at most"),
        (lambda: mc.Grid(WIDE), "pass a Dask array"),
        (lambda: GRID.sample(10**13), "n must be from 0 to"),
        (lambda: GRID.sample(10**5000), "a number of 16610 bits"),
        (lambda: GRID.sample(np.array("3")), "whole number"),
        (lambda: GRID * np.array("3"), "real number"),
        (lambda: GRID * np.complex64(2), "real number"),
        (lambda: GRID * 1e308 * 1e308, "positive and finite"),
        (lambda: 1e-200 * (1e-200 * mc.Dirac(0)), "product of a measure's weights"),
        (lambda: (1e308 * mc.Dirac(0) + 1e308 * mc.Dirac(1)).sample(1), "range of a float"),
        (lambda: GRID.sample(np.ma.masked), "whole number"),
        (lambda: mc.ward([[1, 2], np.ma.array([1, 3], mask=[0, 1])]), "X is masked at row 1"),
        (lambda: mc.ward([1, np.ma.masked, 3]), "X is masked at row 1"),
        (lambda: mc.certify([1, 2], np.ma.masked), "labels must have shape"),
        (lambda: GRID.cell_densities(outside="no"), "outside must be True or False"),
        (lambda: GRID / 5e-324, "weight of a measure is too large"),
        (lambda: mc.cluster(GRID * 1e308), "exceed the largest float"),
        (lambda: mc.Grid([1e308, 1e308]).sample(1), "more than a float holds"),
    ],
)
def test_refusal(call, message):
    with pytest.raises(mc.InvalidInput, match=message):
        call()


@pytest.mark.filterwarnings("error")
def test_cells_whose_mass_overflows_still_have_their_tree():
    forest = mc.cluster(mc.Grid([1e308, 1e307, 1e308], spacing=2))
    assert forest.floats("birth").tolist() == [0, 1e307, 1e307]
    assert forest[0].mass == np.inf
