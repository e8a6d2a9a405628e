"""Whether k sets cover all elements: reductions, a packing, a local search, and then the solver."""

import numpy as np

from ..._core.arrays import Array, Indices, Mask
from ..._core.kernels import kernel
from ...neighbours.metrics.spaces import blocks
from ..farthest.packings import greedy_packing
from .solver import Effort

_BITS = 64
_SWAPS_PER_ELEMENT = 20
_MOST_SETS_SCANNED = 10**7


def cover(sets: Mask, k: int, effort: Effort) -> Indices | None:
    """At most ``k`` rows that have a True in every column, or None if there are none."""
    rows, forced = np.arange(len(sets)), []
    while sets.size:
        shape = sets.shape
        kept = np.unique(containers(sets, effort))
        sets, rows = sets[kept], rows[kept]
        sets = sets[:, np.unique(containers(~sets.T, effort))]
        needed = sets[:, sets.sum(axis=0) == 1].any(axis=1)
        forced += rows[needed].tolist()
        sets, rows = sets[~needed][:, ~sets[needed].any(axis=0)], rows[~needed]
        if sets.shape == shape:
            break
    k -= len(forced)
    if not sets.shape[1]:
        return np.array(forced) if k >= 0 else None
    counts = sets.astype(np.float32)
    if len(greedy_packing(counts.T @ counts > 0)) > k:
        return None
    chosen = _searched(sets, k)
    if chosen is None:
        chosen = _solved(sets, k, effort)
    return None if chosen is None else np.append(rows[chosen], np.array(forced, np.int64))


def partition_into(sets: Mask, k: int, effort: Effort) -> Indices | None:
    """As `cover`, but each column's label: which of the chosen rows is the first to hold it."""
    chosen = cover(sets, k, effort)
    return None if chosen is None else sets[chosen].argmax(axis=0)


def containers(sets: Mask, effort: Effort) -> Indices:
    """For each row, a row that contains it and lies in no other. Equal rows get the same one."""
    sets, (n, elements) = np.ascontiguousarray(sets), sets.shape
    order = np.argsort(-np.count_nonzero(sets, axis=1), kind="stable")
    holders = np.zeros((n // _BITS + 1, elements), np.int64)
    (kept, found), members, count = np.empty((2, n), np.int64), np.empty(elements + 1, np.int64), 0
    for block in blocks(order, elements):
        effort.check_time()
        count = _find_containers(sets, block, holders, members, kept, count, found)
    return found


@kernel(_nrt=False)
def _find_containers(
    sets: Mask,
    rows: Indices,
    holders: Array,
    members: Indices,
    kept: Indices,
    count: int,
    found: Indices,
) -> int:
    """Keep each row that no kept one contains, and return their new number. Larger rows come first.

    ``holders[word, element]`` has a bit for each of a run of kept rows that holds the element.
    """
    for row in rows:
        size = 0
        for element in range(sets.shape[1]):
            members[size] = element
            size += sets[row, element]
        place = count
        for word in range((count + _BITS - 1) // _BITS):
            common = -1
            for i in range(size):
                common &= holders[word, members[i]]
                if not common:
                    break
            if common:
                place = word * _BITS
                while not common >> place % _BITS & 1:
                    place += 1
                break
        if place == count:
            for i in range(size):
                holders[count // _BITS, members[i]] |= 1 << count % _BITS
            kept[count] = row
            count += 1
        found[row] = kept[place]
    return count


def _solved(sets: Mask, k: int, effort: Effort) -> Indices | None:
    model = effort.new_model()
    used = [model.new_bool_var("") for _ in sets]
    for holders in sets.T:
        model.add_bool_or([used[row] for row in np.flatnonzero(holders).tolist()])
    total = sum(used)
    model.add(total <= k)
    # With an objective the solver bounds the count by linear programs, which settles most cases.
    model.minimize(total)
    values = effort.solve(
        model, used, linearization_level=2, cp_model_presolve=False, add_lp_constraints_lazily=False
    )
    return None if values is None else np.flatnonzero(values)


def _searched(sets: Mask, k: int) -> Indices | None:
    elements = sets.shape[1]
    chosen = np.zeros(min(k, elements), np.int64)
    tallies, notes = np.zeros((3, elements), np.int64), np.zeros((3, len(sets)), np.int64)
    layouts = np.ascontiguousarray(sets), np.ascontiguousarray(sets.T)
    steps = len(chosen) + 2 + min(_SWAPS_PER_ELEMENT * elements, _MOST_SETS_SCANNED // len(sets))
    count = _swap(*layouts, chosen, tallies, notes, steps)
    return chosen[:count] if count else None


@kernel(_nrt=False)
def _swap(
    sets: Mask, holders: Mask, chosen: Indices, tallies: Array, notes: Array, steps: int
) -> int:
    """Swap sets in and out, weighting elements by how long they stay bare. Returns 0 on failure.

    An element's ``sums`` entry adds the chosen sets that hold it, and so names a sole holder.
    """
    counts, sums, weights = tallies[0], tallies[1], tallies[2]
    gains, losses, moved = notes[0], notes[1], notes[2]
    size, state, dropped = 0, 1, -1
    for step in range(1, steps):
        bare, target = 0, -1
        for row in range(len(sets)):
            gains[row] = losses[row] = 0
        for element in range(len(holders)):
            if counts[element] == 1:
                losses[sums[element]] += 1 + weights[element]
            elif counts[element] == 0:
                bare, state = bare + 1, (state * 48271 + 11) % 2147483647
                target = element if state % bare == 0 else target
                weights[element] += dropped >= 0
                for row in range(len(sets)):
                    gains[row] += holders[element, row] * (1 + weights[element])
        if bare == 0:
            return size
        best, sign = -1, 1 if size < len(chosen) else -1
        if sign > 0:
            for row in range(len(sets)):
                if holders[target, row] and (best < 0 or row != dropped):
                    rank, rival = (gains[row], -moved[row]), (gains[best], -moved[best])
                    best = row if best in (-1, dropped) or rank > rival else best
            chosen[size] = best
        else:
            # The last set to come in is spared.
            slot = 0
            for other in range(1, size - 1):
                row, best = chosen[other], chosen[slot]
                slot = other if (losses[row], moved[row]) < (losses[best], moved[best]) else slot
            best = dropped = chosen[slot]
            chosen[slot] = chosen[size - 1]
        size, moved[best] = size + sign, step
        for element in range(len(holders)):
            counts[element] += sign * sets[best, element]
            sums[element] += sign * best * sets[best, element]
    return 0
