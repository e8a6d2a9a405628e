"""Whether blocks fit through the place where intersections of balls and boxes touch."""

from collections.abc import Sequence

from ..._core.errors import Undecided
from ...numbers.exact import ExactReal, is_dyadic
from ..convex import Body, gap_sign, joint_gap_sign
from .base import Blocks


def common_box(boxes: Sequence[Body]) -> Body:
    """The intersection of boxes that meet."""
    lo = tuple(map(max, zip(*(box.lo for box in boxes), strict=True)))
    return Body(lo, tuple(map(min, zip(*(box.hi for box in boxes), strict=True))))


def touch_joins(these: list[Body], those: list[Body], others: list[Body], blocks: Blocks) -> bool:
    """Whether two intersections are joined, if a body of one just touches a body of the other.

    The ``others`` are the bodies nearby, which might together give a block the room that it lacks.
    """
    members = these + those
    boxes, balls = ([b for b in members if b.is_ball == wanted] for wanted in (False, True))
    tangent = [(a, b) for a in balls for b in members if a is not b and gap_sign(a, b) == 0]
    if not tangent:
        flat = common_box(boxes)
        if any(gap_sign(ball, flat) > 0 for ball in balls):
            return False
        tangent = [(ball, flat) for ball in balls if gap_sign(ball, flat) == 0]
    if not tangent:
        if len(balls) > 1 and joint_gap_sign(balls, [flat]) > 0:
            return False
        return _fits_corner(
            [lo for lo, hi in zip(flat.lo, flat.hi, strict=True) if lo == hi], blocks
        )
    if blocks.name == "convex" and len(members) == 2:
        return True
    ball, other = tangent[0]
    toward = [
        min(max(x, lo), hi) - x for x, lo, hi in zip(ball.lo, other.lo, other.hi, strict=True)
    ]
    moved = sum(x != 0 for x in toward)
    if ball.p == 1 and moved > 1:
        return _faces_join(members, ball, other, moved, blocks)
    if other.p not in (None, ball.p) and moved > 1:
        raise Undecided("balls of different norms touch off their axes")
    share = ball.radius / (ball.radius + other.radius)
    place = tuple(x + share * step for x, step in zip(ball.lo, toward, strict=True))
    point = Body(place, place)
    if any(gap_sign(point, member) > 0 for member in members):
        return False
    if blocks.name == "convex":
        return True
    borders = [[b for b in side if gap_sign(point, b) == 0] for side in (these, those)]
    fits = all(_fits(border, place, blocks) for side in borders for border in side)
    if fits and all(len(side) == 1 for side in borders):
        return True
    if fits or any(gap_sign(point, body) == 0 for body in others):
        raise Undecided("three or more balls and boxes have a point of contact on their boundaries")
    return False


def _faces_join(members: list[Body], ball: Body, other: Body, moved: int, blocks: Blocks) -> bool:
    """A cross-polytope can touch in more than a point. A facet, or its own kind, always fits."""
    if len(members) == 2 and other.p == 1:
        return moved == len(ball.lo) or (blocks.name, blocks.p) == ("balls", 1)
    raise Undecided("a cross-polytope touches another kind of body off its axes")


def _fits_corner(coordinates: list[ExactReal], blocks: Blocks) -> bool:
    """Whether a block reaches a place where faces of a box with these coordinates meet."""
    if blocks.name == "convex" or len(coordinates) == 1:
        return True
    return blocks.are_boxes and (blocks.name != "dyadic" or all(map(is_dyadic, coordinates)))


def _fits(body: Body, place: tuple[ExactReal, ...], blocks: Blocks) -> bool:
    """Whether a block within a body contains a point of its boundary."""
    if not body.is_ball:
        faces = [x for x, lo, hi in zip(place, body.lo, body.hi, strict=True) if x in (lo, hi)]
        return _fits_corner(faces, blocks) and (blocks.name != "dyadic" or is_dyadic(faces[0]))
    offsets = [abs(x - center) for x, center in zip(place, body.lo, strict=True)]
    if blocks.name == "dyadic" and not all(map(is_dyadic, place)):
        return False
    if blocks.p == 1 and blocks.name == "balls":
        # A tip fits unless the normal lies between two axes.
        return body.p == 1 or sum(x == max(offsets) for x in offsets) == 1
    # Where a coordinate of the normal vanishes, a smaller p is the more pointed.
    return all(x != 0 for x in offsets) or (not blocks.are_boxes and blocks.p <= body.p)
