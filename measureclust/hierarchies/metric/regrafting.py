"""A local search that lowers a tree's costs by moving one subtree at a time.

Each node keeps its radius around every site as an integer: the float's leading 32 bits, with the
last one replaced by whether the site is a member. Uniting two nodes is then one vectorised pass.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.kernels import kernel
from ..._core.vectors import accumulate

#: How a node's cost follows from its radii.
WIDEST_MEMBER, BEST_MEMBER, BEST_SITE = range(3)

_NO_RADIUS = 2**31 - 1
_BREACH = 2.0**46
_SCORE_UNIT = 2.0**28
_MOVES_PER_CALL = 512
_MOST_REFITS = 1_000_000
_LEVELS_SAMPLED = 4
_FIRST_TOLERANCE = 4


class _Tree(NamedTuple):
    """A tree under repair. A node's height is the cost of its dearest descendant.

    ``levels`` holds the inner nodes' heights in descending order, and so each level's cost. A node
    has its radii in the row of ``radii`` that ``rows`` names.
    """

    parents: Indices
    children: Indices
    radii: Array
    rows: Indices
    heights: Floats
    levels: Floats
    references: Floats
    ceilings: Floats
    weights: Floats
    marks: Array
    bits: Array
    rule: int


class _Journal(NamedTuple):
    """What undoes a move: the nodes that it refitted, their rows and heights, and the levels.

    The rows beyond the move's last entry are spare.
    """

    nodes: Indices
    rows: Indices
    heights: Floats
    levels: Floats


def regrafted(
    distances: Floats,
    rule: int,
    pairs: Indices,
    references: Floats,
    ceilings: Floats,
    moves: int,
) -> Indices:
    """A tree whose levels are low against ``references``, and rise above no ceiling on the way.

    ``distances`` has a row for each point and a column for each site.
    """
    n = len(distances)
    radii = np.empty((3 * n, distances.shape[1]), np.int32)
    radii[:n] = distances.view(np.int64) >> 33 << 1
    radii[np.arange(n), np.arange(n)] |= 1
    parents = np.full(2 * n - 1, -1)
    parents[pairs] = np.arange(n, 2 * n - 1)[:, None]
    tree = _Tree(
        parents,
        children=np.concatenate([np.zeros((n, 2), np.int64), pairs]),
        radii=radii,
        rows=np.arange(2 * n - 1),
        heights=np.zeros(2 * n - 1),
        levels=np.zeros(n - 1),
        references=np.maximum(references, np.finfo(float).tiny),
        ceilings=ceilings,
        weights=_SCORE_UNIT / np.sqrt(np.arange(1, n)),
        marks=np.zeros(2 * n - 1, bool),
        bits=np.zeros(1, np.int64),
        rule=rule,
    )
    journal = _Journal(np.empty(n, np.int64), np.arange(2 * n, 3 * n), np.empty(n), np.empty(n - 1))
    for node in range(n, 2 * n - 1):
        _refit(tree, node, journal, 0)
    rng = np.random.default_rng(0)
    # A move in a deep tree refits many nodes, so the work has a limit as well as the moves.
    planned, calls, work = 2 + moves // _MOVES_PER_CALL, 0, 0
    while (spent := max(calls / (planned - 1), work / _MOST_REFITS)) <= 1:
        draws = rng.random((min(moves, _MOVES_PER_CALL), 6))
        tolerance = (1 - spent) ** 2 * _FIRST_TOLERANCE * _SCORE_UNIT
        work += _try_moves(tree, journal, distances, draws, tolerance)
        calls += 1
    return _pairs(tree, n)


def _pairs(tree: _Tree, n: int) -> Indices:
    """The merges, each after its children."""
    nodes, children = [int(tree.parents.argmin())], tree.children.tolist()
    for node in nodes:
        nodes += [child for child in children[node] if child >= n]
    numbers = np.arange(2 * n - 1)
    numbers[nodes[::-1]] = np.arange(n, 2 * n - 1)
    return numbers[tree.children[nodes[::-1]]]


@kernel(_nrt=False)
def _try_moves(
    tree: _Tree, journal: _Journal, distances: Floats, draws: Floats, tolerance: float
) -> int:
    """Move branches that hold clusters' outermost points next to points nearby. Counts refits."""
    n, parents, heights = len(distances), tree.parents, tree.heights
    score, refits = _score(tree), 0
    for move in range(len(draws)):
        cluster = _troubled(tree, draws[move, 0], draws[move, 1])
        point = _outermost(tree, distances, cluster, draws[move, 2] < 0.5)
        branch = _climb(tree, point, heights[cluster] * draws[move, 3] ** 2)
        left = branch if draws[move, 4] < 0.2 or heights[branch] >= heights[cluster] else cluster
        near, gap, other = -1, np.inf, int(draws[move, 2] * 2**30)
        for _ in range(4 + int(n ** draws[move, 4])):
            other = (other * 48271 + 11) % 2147483647
            rival = other * n >> 31
            if distances[point, rival] < gap and not tree.radii[tree.rows[left], rival] & 1:
                near, gap = rival, distances[point, rival]
        if near < 0:
            continue
        target = _climb(tree, np.int64(near), max(gap, heights[branch]) * 2 * draws[move, 5])
        joint = parents[branch]
        sibling = tree.children[joint, 0] + tree.children[joint, 1] - branch
        if target in (sibling, joint):
            continue
        for level in range(n - 1):
            journal.levels[level] = tree.levels[level]
        entries = _regraft(tree, journal, branch, target)
        moved, refits = _score(tree), refits + entries
        if moved - score <= tolerance * draws[move - 1, 5]:
            score = moved
        else:
            _relink(tree, branch, sibling)
            _restore(tree, journal, entries)
    return refits


@kernel(_nrt=False, forceinline=True)
def _troubled(tree: _Tree, draw: float, depth: float) -> int:
    """A node that helps set the cost of the worst of a few random levels."""
    levels, heights = tree.levels, tree.heights
    worst, state = 0, int(draw * 2**30)
    for _ in range(_LEVELS_SAMPLED):
        state = (state * 48271 + 11) % 2147483647
        level = int((len(levels) + 1) ** np.sqrt(state / 2**31)) - 1
        if levels[level] / tree.references[level] > levels[worst] / tree.references[worst]:
            worst = level
    height, node = levels[int((worst + 1) * (1 - depth**3) * 0.999)], state % len(levels)
    while heights[-1 - node] != height:
        node = node + 1 if node + 1 < len(levels) else 0
    return len(heights) - 1 - node


@kernel(_nrt=False)
def _climb(tree: _Tree, node: int, height: float) -> int:
    """The last ancestor within a height, or the node itself."""
    while tree.parents[node] >= 0 and tree.heights[tree.parents[node]] <= height:
        node = tree.parents[node]
    return node


@kernel(_nrt=False)
def _outermost(tree: _Tree, distances: Floats, node: int, flip: bool) -> int:
    """A member that sets a node's cost. ``flip`` picks between the two ends of a diameter."""
    radii, cost = tree.radii[tree.rows[node]], _cost_code(tree, node)
    site = 0
    while radii[site] | (tree.rule == BEST_SITE) != cost:
        site += 1
    if flip and tree.rule == WIDEST_MEMBER:
        return site
    point, farthest = 0, -1.0
    for member in range(len(distances)):
        if radii[member] & 1 and distances[member, site] > farthest:
            point, farthest = member, distances[member, site]
    return point


@kernel(_nrt=False)
def _regraft(tree: _Tree, journal: _Journal, branch: int, target: int) -> int:
    """Make a branch the sibling of a target outside it, and return the number of entries made."""
    parents, entries = tree.parents, np.int64(0)
    joint = parents[branch]
    node = parents[joint]
    _relink(tree, branch, target)
    _mark_ancestors(tree, joint, np.True_)
    while node >= 0 and not tree.marks[node]:
        _refit(tree, node, journal, entries)
        node, entries = parents[node], entries + 1
    _mark_ancestors(tree, joint, np.False_)
    # Above the first node that held the branch before and after, only heights can change.
    common, is_above, node = node, False, joint
    while node >= 0:
        height = tree.heights[node]
        _refit(tree, node, journal, entries)
        entries += 1
        if is_above and tree.heights[node] == height:
            break
        is_above |= node == common
        node = parents[node]
    return entries  # type: ignore[return-value]


@kernel(_nrt=False, forceinline=True)
def _restore(tree: _Tree, journal: _Journal, entries: int) -> None:
    for entry in range(entries):
        node = journal.nodes[entry]
        tree.rows[node], journal.rows[entry] = journal.rows[entry], tree.rows[node]
        tree.heights[node] = journal.heights[entry]
    for level in range(len(tree.levels)):
        tree.levels[level] = journal.levels[level]


@kernel(_nrt=False, forceinline=True)
def _relink(tree: _Tree, branch: int, target: int) -> None:
    joint = tree.parents[branch]
    _replace(tree, joint, tree.children[joint, 0] + tree.children[joint, 1] - branch)
    _replace(tree, target, joint)
    tree.children[joint, 0], tree.children[joint, 1] = branch, target
    tree.parents[target] = joint


@kernel(_nrt=False, forceinline=True)
def _replace(tree: _Tree, old: int, new: int) -> None:
    parent = tree.parents[new] = tree.parents[old]
    if parent >= 0:
        tree.children[parent, int(tree.children[parent, 1] == old)] = new


@kernel(_nrt=False, forceinline=True)
def _mark_ancestors(tree: _Tree, node: int, mark: bool) -> None:
    while node >= 0:
        tree.marks[node] = mark
        node = tree.parents[node]


@kernel(_nrt=False)
def _refit(tree: _Tree, node: int, journal: _Journal, entry: int) -> None:
    """Bring a node and the levels up to date, and note its old state in one entry."""
    left, right, rows = tree.children[node, 0], tree.children[node, 1], tree.rows
    journal.nodes[entry], journal.heights[entry] = node, tree.heights[node]
    rows[node], journal.rows[entry] = journal.rows[entry], rows[node]
    first, second, united = tree.radii[rows[left]], tree.radii[rows[right]], tree.radii[rows[node]]
    for site in range(len(united)):
        united[site] = max(first[site], second[site]) | (first[site] | second[site]) & 1
    tree.bits[0] = np.int64(_cost_code(tree, node)) >> 1 << 33
    old = tree.heights[node]
    new = max(tree.bits.view(np.float64)[0], tree.heights[left], tree.heights[right])
    if new == old:
        return
    tree.heights[node], levels = new, tree.levels
    level, stop = 0, len(levels)
    while level < stop:
        middle = (level + stop) // 2
        level, stop = (middle + 1, stop) if levels[middle] > old else (level, middle)
    step = -1 if new > old else 1
    while 0 <= level + step < len(levels) and (levels[level + step] - new) * step > 0:
        levels[level] = levels[level + step]
        level += step
    levels[level] = new


@kernel(_nrt=False)
def _cost_code(tree: _Tree, node: int) -> int:
    """A node's cost as an odd integer."""
    radii = tree.radii[tree.rows[node]]
    if tree.rule == WIDEST_MEMBER:
        code = np.int32(1)
        for site in range(len(radii)):
            code = max(code, np.int32(radii[site] if radii[site] & 1 else 0))
        return np.int64(code)  # type: ignore[return-value]
    code, anywhere = np.int32(_NO_RADIUS), np.int32(tree.rule == BEST_SITE)
    for site in range(len(radii)):
        radius = np.int32(radii[site] | anywhere)
        code = min(code, np.int32(radius if radius & 1 else _NO_RADIUS))
    return np.int64(code)  # type: ignore[return-value]


@kernel(_nrt=False)
def _score(tree: _Tree) -> float:
    """A high power of each level's ratio. The terms are whole, so their order does not matter."""
    score = 0.0
    for level in range(len(tree.levels)):
        height = tree.levels[level]
        term = np.floor(tree.weights[level] * min(height / tree.references[level], 3.0) ** 8)
        score = accumulate(score, term + _BREACH * (height > tree.ceilings[level]))
    return score
