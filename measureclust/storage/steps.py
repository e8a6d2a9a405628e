"""The geometry of a simple measure's forest: nested sets with heights. The base is not needed."""

from typing import Any

import numpy as np

from .._core.arrays import Indices
from ..axioms.nesting import Nesting
from ..engines.simple.engine import SetsGeometry
from ..sets.union import common_dimension
from .reading import Node
from .sets import read_set, set_record


def steps_record(forest: Any) -> dict[str, Any]:
    """All sets of the measure, and which of them each cluster is."""
    steps = forest.geometry.steps
    places = {id(A): place for place, A in enumerate(steps.sets)}
    return {
        "type": "steps",
        "sets": list(map(set_record, steps.sets)),
        "parents": steps.parents,
        "heights": forest.geometry.heights,
        "clusters": np.array([places[id(cluster.region)] for cluster in forest], np.int64),
    }


def read_steps(node: Node, parents: Indices) -> SetsGeometry:
    """The geometry of a `steps_record`."""
    nested = node["parents"].preorder()
    node["parents"].require(len(nested), "hold a set")
    sets = tuple(map(read_set, node["sets"].list(len(nested))))
    common_dimension(sets)
    chosen = node["clusters"].indices(parents.shape, 0, len(sets))
    node["clusters"].require((np.diff(chosen) > 0).all(), "rise")
    heights = node["heights"].floats(nested.shape, 0, infinite=True)
    clusters = Nesting(tuple(sets[place] for place in chosen), parents)
    return SetsGeometry(Nesting(sets, nested), heights, clusters)
