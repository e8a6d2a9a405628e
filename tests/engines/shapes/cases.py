"""The stored cases, as measures and bases."""

import json
import math
from pathlib import Path

import sympy as sp

import measureclust as mc

CASES = json.loads((Path(__file__).parents[2] / "cases" / "shapes.json").read_text())
FAMILIES = {
    "A_1": mc.Balls(1),
    "A_2": mc.Balls(2),
    "A_2^tau": mc.Balls(2),
    "A_inf": mc.Balls(math.inf),
    "A_Conv": mc.ConvexSets(),
    "A_Dyad": mc.DyadicBoxes(),
}


def measure(case, move=lambda x, y: (x, y), scale=1):
    """The measure of a case after a similarity, which stretches lengths by ``scale``."""

    def ring(corners):
        return [move(*sp.S(corner)) for corner in corners]

    sets = [
        mc.Ball(move(*sp.S(shape["center"])), sp.S(shape["radius"]) * scale)
        if shape["type"] == "disc"
        else mc.Polygon(ring(shape["shell"]), [ring(hole) for hole in shape["holes"]])
        for shape in case["shapes"]
    ]
    if case["combine"] == "union":
        return mc.Indicator(mc.union(sets))
    weights = [sp.S(shape["weight"]) for shape in case["shapes"]]
    return sum(weight * mc.Indicator(A) for weight, A in zip(weights, sets, strict=True))
