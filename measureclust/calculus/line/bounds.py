"""Step functions above and below a bounded formula, found without analysing it."""

import numpy as np
from flint import arb

from ..._core.arrays import Floats
from ...numbers.balls import precision
from .constants import BITS
from .program import Program
from .sampling import Cells

_FAR = 64
_POWERS = 2.0 ** np.arange(-4, _FAR + 1)
_FIRST_EDGES = np.concatenate([-_POWERS[::-1], [0], _POWERS])
_LOOSENESS, _LEAST_SHARE = 0.01, 1 / 8
_MOST_ROUNDS, _MOST_PARTS, _MOST_CELLS = 8, 128, 2**14
# A tail is followed up to 2 to this power, far beyond all floats.
_FARTHEST = 2**12
_NEGLIGIBLE = 2.0**-60


def quick_bounds(program: Program, lo: float, hi: float) -> Cells | None:
    """The cells, if interval arithmetic shows that the formula is a density and stays close to it.

    That takes a few milliseconds. It fails at poles and 0/0, on very heavy tails, and where terms
    cancel or leave the range of floats.
    """
    start, stop = max(lo, _FIRST_EDGES[0]), min(hi, _FIRST_EDGES[-1])
    if not (program.is_tame and start < stop):
        return None
    inner = _FIRST_EDGES[(start < _FIRST_EDGES) & (stop > _FIRST_EDGES)]
    edges = np.concatenate([[start], inner, [stop]])
    # No cutting improves the bounds at single points, or those beyond the edges.
    lower, upper = program.spans(np.append(edges, [lo, stop]), np.append(edges, [start, hi]))
    if not ((lower >= 0).all() and np.isfinite(upper[:-2]).all()):
        return None
    with np.errstate(all="ignore"):
        cells = _refined(program, edges)
        least, most = cells[2:] @ (cells[1] - cells[0])
    if not (cells[2].min() >= 0 and 0 < most * _LEAST_SHARE < least):
        return None
    tails = [side for side, is_cut in ((-1, lo < start), (1, stop < hi)) if is_cut]
    with precision(BITS):
        light = all(_is_below(least * _NEGLIGIBLE, program, side) for side in tails)
    return cells if light else None


def _refined(program: Program, edges: Floats) -> Cells:
    """Cut each cell into as many equal parts as should make the bounds close with few cells."""
    cells = np.array([edges[:-1], edges[1:], *program.spans(edges[:-1], edges[1:])])
    for _ in range(_MOST_ROUNDS):
        lo, hi, lower, upper = cells
        excess, mass = (upper - lower) * (hi - lo), lower @ (hi - lo)
        known = (lower >= 0) & np.isfinite(excess)
        if len(lo) >= _MOST_CELLS or (known.all() and excess.sum() <= _LOOSENESS * mass):
            break
        roots = np.sqrt(np.where(known, excess, 0))
        guess = ((lower + upper) * (hi - lo))[known].sum() / 2
        wanted = min(2 * roots.sum() ** 2 / (_LOOSENESS * guess), _MOST_CELLS)
        parts = np.where(known, np.nan_to_num(wanted * roots / roots.sum()), _MOST_PARTS // 8)
        counts = np.ceil(parts.clip(1, _MOST_PARTS)).astype(np.intp)
        owner = np.repeat(np.arange(len(lo)), counts)
        share = (np.arange(len(owner)) - (counts.cumsum() - counts)[owner]) / counts[owner]
        edges = np.append(lo[owner] + (hi - lo)[owner] * share, hi[-1])
        cells = np.array([edges[:-1], edges[1:], *program.spans(edges[:-1], edges[1:])])
    return cells


def _is_below(allowed: float, program: Program, side: int) -> bool:
    """Whether each of a few stretches that cover a tail has less than some mass."""
    waiting = [(_FAR, _FARTHEST)]
    while waiting:
        near, far = waiting.pop()
        ends = arb(2) ** near * side, arb(2) ** far * side
        if not program.range(*ends[::side]).hi * abs(ends[1]) < allowed:
            middle = round((near * far) ** 0.5)
            if middle == near or far - near < near // _FAR:
                return False
            waiting += [(middle, far), (near, middle)]
    return True
