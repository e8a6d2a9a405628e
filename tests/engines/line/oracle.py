"""The clustering of a piecewise linear density, by brute force from the definition.

A segment is ``(lo, hi, left, right)`` in fractions. Nothing here knows of peaks or passes.
"""

from itertools import pairwise, product


def parts_above(segments, level):
    """The components of {f > level}, as limits from above: ``[lo, hi, lo_closed, hi_closed]``."""
    parts = []
    for lo, hi, left, right in segments:
        if max(left, right) <= level:
            continue
        cut = lo + (hi - lo) * (level - left) / (right - left) if left != right else None
        part = [lo if left > level else cut, hi if right > level else cut]
        part += [left > level, right > level]
        if parts and parts[-1][1] == part[0] and parts[-1][3] and part[2]:
            parts[-1][1::2] = part[1::2]
        else:
            parts.append(part)
    return parts


def groups_above(segments, level, tau):
    groups = []
    for part in parts_above(segments, level):
        if groups and tau is not None and part[0] - groups[-1][-1][1] < tau:
            groups[-1].append(tuple(part))
        else:
            groups.append([tuple(part)])
    return groups


def critical_levels(segments, tau):
    """Every corner's level, and every level at which any two sides are tau apart."""
    levels = {0} | {level for segment in segments for level in segment[2:]}
    # A side is x = start + rate * level.
    sides = {(place, 0) for segment in segments for place in segment[:2]}
    for lo, hi, left, right in segments:
        if left != right:
            rate = (hi - lo) / (right - left)
            sides.add((lo - rate * left, rate))
    for (start, rate), (other_start, other_rate) in product(sides, sides):
        if tau is not None and rate != other_rate:
            levels.add((tau + start - other_start) / (other_rate - rate))
    return sorted(level for level in levels if level >= 0)


def mass_and_peak(segments, parts):
    mass = peak = 0
    for (lo, hi, left, right), part in product(segments, parts):
        start, stop = max(lo, part[0]), min(hi, part[1])
        if start < stop:
            heights = [left + (right - left) * (x - lo) / (hi - lo) for x in (start, stop)]
            mass, peak = mass + (stop - start) * sum(heights) / 2, max(peak, *heights)
    return mass, peak


def clusters(segments, tau=None):
    """A set of ``(parts, birth, mass, peak, the parent's parts)``."""
    alive = [(tuple(group), None, 0) for group in groups_above(segments, 0, tau)]
    found = list(alive)
    for level, _ in pairwise(critical_levels(segments, tau)):
        groups, survivors = groups_above(segments, level, tau), []
        for cluster in alive:
            lo, hi = cluster[0][0][0], cluster[0][-1][1]
            inside = [group for group in groups if lo <= group[0][0] and group[-1][1] <= hi]
            if len(inside) > 1:
                children = [(tuple(group), cluster[0], level) for group in inside]
                found += children
                survivors += children
            elif inside:
                survivors.append(cluster)
        alive = survivors
    return {(parts, birth, *mass_and_peak(segments, parts), up) for parts, up, birth in found}
