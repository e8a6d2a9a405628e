"""The largest groups of points in the plane that discs of one radius can hold."""

import numpy as np

from ..._core.arrays import Floats, Mask
from ..metric.balls import BALL_TOLERANCE


def fullest_discs(points: Floats, radius: float) -> Mask:
    """Groups that each fit a disc, up to rounding, and of which one contains any other that does.

    A disc can slide until a member is on its rim. As it then turns around that member, others enter
    and leave, and it is fullest between an entry and the next exit.
    """
    groups = []
    places = points[:, 0] + 1j * points[:, 1]
    for place in places:
        offsets = places - place
        near = np.flatnonzero(np.abs(offsets) / 2 <= radius * (1 + BALL_TOLERANCE / 4))
        offsets = offsets[near] / (radius * (1 + BALL_TOLERANCE / 4) or 1)
        others = offsets[offsets != 0]
        spreads = np.arccos(np.minimum(np.abs(others) / 2, 1))
        angles = np.append(np.angle(others) - spreads, np.angle(others) + spreads) % (2 * np.pi)
        order = np.argsort(angles, kind="stable")
        is_entry = order < len(others)
        turns = angles[order[is_entry & ~np.roll(is_entry, -1)]] if len(others) else np.zeros(1)
        held = np.zeros((len(turns), len(places)), bool)
        held[:, near] = np.abs(offsets - np.exp(1j * turns)[:, None]) <= 1 + BALL_TOLERANCE / 4
        groups.append(np.packbits(held, axis=1))
    packed = np.concatenate(groups)
    firsts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)[1]
    return np.unpackbits(packed[firsts], axis=1, count=len(places)).view(bool)
