"""The largest groups of points in the plane that discs of one radius can hold."""

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.kernels import kernel
from ..metric.balls import BALL_TOLERANCE

_SLACK = 1 + BALL_TOLERANCE / 4


def fullest_discs(points: Floats, radius: float) -> Mask:
    """Groups that each fit a disc, up to rounding, and of which one contains any other that does.

    A disc can slide until a member, the pivot, is on its rim. As it then turns around the pivot,
    others enter and leave, and it is fullest between an entry and the next exit.
    """
    n, places = len(points), points[:, 0] + 1j * points[:, 1]
    pivots, others = np.nonzero(np.abs(places - places[:, None]) / 2 <= radius * _SLACK)
    offsets = (places[others] - places[pivots]) / (radius * _SLACK or 1)
    # A pivot counts as entering and leaving at once, so that each has a turn.
    spreads = np.where(offsets == 0, 0, np.arccos(np.minimum(np.abs(offsets) / 2, 1)))
    angles = (np.angle(offsets)[:, None] + spreads[:, None] * [-1, 1]) % (2 * np.pi)
    is_exit = np.tile([False, True], len(pivots))
    order = np.lexsort((is_exit, angles.ravel(), pivots.repeat(2)))
    starts = np.searchsorted(pivots, np.arange(n + 1))
    following = np.arange(1, len(order) + 1)
    following[2 * starts[1:] - 1] = 2 * starts[:-1]
    turns = order[~is_exit[order] & is_exit[order[following]]]
    packed = np.zeros((len(turns), -(-n // 8)), np.uint8)
    _hold(pivots[turns // 2], np.exp(1j * angles.ravel()[turns]), starts, others, offsets, packed)
    firsts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)[1]
    return np.unpackbits(packed[firsts], axis=1, count=n).view(bool)


@kernel(_nrt=False)
def _hold(
    pivots: Indices, centres: Array, starts: Indices, others: Indices, offsets: Array, packed: Array
) -> None:
    """Set a bit for each point in each unit disc. Centres and offsets are seen from the pivot."""
    for disc in range(len(pivots)):
        for pair in range(starts[pivots[disc]], starts[pivots[disc] + 1]):
            step = offsets[pair] - centres[disc]
            if step.real**2 + step.imag**2 <= _SLACK**2:
                packed[disc, others[pair] >> 3] |= 128 >> (others[pair] & 7)
