"""The height of a uniform measure."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

import measureclust as mc

SHAPES = [
    mc.Interval,
    lambda lo, hi: mc.Box((lo, 0), (hi, 0.3)),
    lambda lo, hi: mc.Box((lo, 0.1, 0), (hi, 0.4, 1)),
    lambda lo, hi: mc.Polygon([(lo, 0.1), (hi, 0.1), (hi, 0.4), (lo, 0.4)]),
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("edges", [np.arange(10) / 10, np.linspace(5, 6, 8), [9.01, 9.02, 9.03]])
def test_bins_of_equal_typed_width_are_level(shape, edges):
    P = sum(mc.Uniform(shape(lo, hi)) for lo, hi in pairwise(edges))
    (only,) = mc.cluster(P)
    assert only.mass == pytest.approx(len(edges) - 1, rel=1e-12)


def test_a_triangle_a_frame_and_a_box_of_equal_typed_area_are_level():
    triangle = mc.Polygon([(0.1, 0.1), (0.7, 0.1), (0.7, 0.9)])
    hole = [(0.8, 0.3), (1.0, 0.3), (1.0, 0.7), (0.8, 0.7)]
    frame = mc.Polygon([(0.7, 0.1), (1.1, 0.1), (1.1, 0.9), (0.7, 0.9)], [hole])
    (only,) = mc.cluster(sum(map(mc.Uniform, [triangle, frame, mc.Box((1.1, 0.1), (1.4, 0.9))])))
    assert only.peak == pytest.approx(1 / 0.24, rel=1e-15)


def test_bins_with_masses_in_proportion_to_their_widths_are_level():
    bins = [(1, 0.1, 0.2), (3, 0.2, 0.5), (2, 0.5, 0.7), (1, 0.7, Fraction(4, 5))]
    (only,) = mc.cluster(sum(mass * mc.Uniform(mc.Interval(lo, hi)) for mass, lo, hi in bins))
    assert only.peak == 10


@pytest.mark.parametrize("width", [2.0**-52, 2.0**-48])
def test_an_interval_of_a_few_floats_keeps_its_mass(width):
    assert mc.cluster(mc.Uniform(mc.Interval(1.0, 1 + width)))[0].mass == pytest.approx(1)
