"""Forests from the definition: the components of each level set of a labelled raster."""

from fractions import Fraction

import numpy as np
from scipy.sparse.csgraph import connected_components


def raster_forest(levels, volumes, joined):
    """Each cluster as (birth, mass, cells). ``joined(mask)`` gives the adjacency in a level set."""
    found, before, floor = set(), None, 0
    for level in sorted(set(levels.tolist()) - {0}):
        inside = levels >= level
        label = connected_components(joined(inside) & inside & inside[:, None], directed=False)[1]
        parts = [np.flatnonzero(label == own) for own in set(label[inside])]
        for part in parts:
            if before is None or sum(before[p[0]] == before[part[0]] for p in parts) > 1:
                mass = sum(Fraction(int(levels[cell])) * volumes[cell] for cell in part)
                found.add((floor, mass, frozenset(part.tolist())))
        before, floor = label, level
    return found


def computed_forest(forest, centers):
    """The same description of a computed forest, by a point inside each cell."""
    owner = forest.locate(centers)
    return {
        (
            Fraction(str(c.birth)),
            Fraction(str(c.mass)),
            frozenset(np.flatnonzero((owner >= c.index) & (owner < forest.ends[c.index])).tolist()),
        )
        for c in forest
    }
