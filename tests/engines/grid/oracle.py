"""Clusters of an array by definition, as a set of (cells, birth)."""

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import connected_components


def by_labelling(connectivity):
    def components(mask):
        structure = ndimage.generate_binary_structure(mask.ndim, connectivity or mask.ndim)
        labels, count = ndimage.label(mask, structure)
        return [frozenset(np.flatnonzero(labels == k + 1).tolist()) for k in range(count)]

    return components


def by_distance(shape, spacing, periodic, tau):
    index = np.indices(shape).reshape(len(shape), -1).T
    steps = abs(index[:, None] - index)
    for axis in periodic:
        steps[..., axis] = np.minimum(steps[..., axis], shape[axis] - steps[..., axis])
    squares = ((np.maximum(steps - 1, 0) * spacing) ** 2).sum(axis=2)
    joined = steps.sum(axis=2) <= 1 if tau is None else squares < tau**2

    def components(mask):
        cells = np.flatnonzero(mask)
        count, labels = connected_components(joined[np.ix_(cells, cells)])
        return [frozenset(cells[labels == k].tolist()) for k in range(count)]

    return components


def expected(array, components, floor=0):
    wholes = components(array > floor)
    clusters = {(part, floor) for part in wholes}
    for level in np.unique(array[array > floor]).tolist():
        parts = components(array > level)
        for whole in wholes:
            within = [part for part in parts if part <= whole]
            clusters |= {(part, level) for part in within if len(within) > 1}
        wholes = parts
    return clusters


def found(forest):
    return {(frozenset(np.flatnonzero(c.region.mask).tolist()), c.birth) for c in forest}
