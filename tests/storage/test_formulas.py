"""Whatever formula can be clustered can be saved and loaded."""

import json

import pytest
import sympy as sp
from sympy.codegen.cfunctions import log1p
from sympy.codegen.numpy_nodes import logaddexp

import measureclust as mc
from measureclust.storage import expressions
from measureclust.storage.reading import Node
from tests.storage.cases import HALF, assert_same_forest, line, probes, reloaded, x, y

CONDITIONS = {"And", "Or", "Not", "Xor", "ITE", "Implies", "Equivalent"}
OWN = {"Case", "Lambda", *expressions._SIGNATURES}


@pytest.mark.parametrize("name", sorted(expressions._CONSTRUCTORS.keys() - OWN))
def test_every_constructor_reads_what_was_written(name):
    constructor, arguments = expressions._CONSTRUCTORS[name], sp.symbols("a:d")
    if name in CONDITIONS:
        arguments = [(a > 0) & (a < x) if name == "Not" else a > 0 for a in arguments]
    if name == "Piecewise":
        arguments = [(a, a > 0) for a in arguments]
    counts = {"Not": [1], "ITE": [3], "log": [1]}.get(name, getattr(constructor, "nargs", [2]))
    for count in [2] if counts == sp.Naturals0 else counts:
        expr, nodes = constructor(*arguments[:count]), []
        place = expressions.Table(nodes).add(expr)
        assert expressions.read_table(Node(json.loads(json.dumps(nodes)), "", None))[place] == expr


def step(condition):
    return sp.Piecewise((2, condition), (1, True))


def plane(expr):
    return mc.cluster(mc.Density(expr + y, (x, 0, 1), (y, 0, 1)), tolerance=0.1)


FORESTS = {
    "likelihood": lambda: line(x**10**7 * (1 - x) ** (2 * 10**7), 0, 1),
    "membership": lambda: line(step(~sp.Contains(x, sp.Interval.Lopen(0, HALF))), -1, 1),
    "implication": lambda: line(step(sp.Implies(x > 0, x > HALF)), -1, 1),
    "symbol of a subclass": lambda: mc.cluster(
        mc.Density(sp.Wild("w") ** 2, (sp.Wild("w"), -1, 1))
    ),
    "numerical functions": lambda: plane(log1p(x) + logaddexp(x, 1)),
    "incomplete beta": lambda: plane(sp.betainc_regularized(2, 3, 0, x)),
}


@pytest.mark.parametrize("name", FORESTS)
def test_an_unusual_formula_keeps_its_measure(name, tmp_path):
    saved = FORESTS[name]()
    assert_same_forest(reloaded(saved, tmp_path), saved, probes(saved))
