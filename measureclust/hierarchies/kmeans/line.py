"""Exact k-means on the line, in time and memory that do not grow with k.

Optimal clusters are runs of the sorted points, and their costs obey the quadrangle inequality. So
the optimum is convex in k, and charging the right price for each cluster turns the problem into
one without a limit on their number, which one sweep solves.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.progress import progress
from .runs import RunTable, join, run_of, tabulate

# A trial on bins of this many points finds the price, if each cluster still has as many bins.
_BIN = 64


class Split(NamedTuple):
    """A partition into runs. ``cuts`` holds their first points, and then the number of points."""

    cuts: Indices
    cost: float

    @property
    def parts(self) -> int:
        return len(self.cuts) - 1


def best_split(values: Floats, weights: Floats, k: int) -> Split:
    """The cheapest partition of increasing values into ``k`` runs, or into single points."""
    count = len(values)
    many = Split(np.arange(count + 1), 0.0)
    if k >= count:
        return many
    if k == 2:
        cut, cost = _best_halving(values, weights)
        return Split(np.array([0, cut, count]), cost)
    runs = tabulate(values, weights)
    few = _split_at(runs, np.array([0, count]))
    # Between the partitions `few` and `many`, both optimal for their sizes, lies the one we want.
    # The prices that gave them bracket its price.
    dear, cheap = np.inf, 0.0
    price = _first_price(values, weights, k, few.cost)
    while few.parts < k:
        chord = (few.cost - many.cost) / (many.parts - few.parts)
        if not cheap < price < dear:
            price = chord
        split = _best_at_price(runs, price)
        if split.parts == k:
            return split
        is_closer = few.parts < split.parts < many.parts
        if price == chord and not is_closer:
            return _split_at(runs, _splice(few.cuts, many.cuts, k))
        if split.parts < k:
            few, dear = split if is_closer else few, price
        else:
            many, cheap = split if is_closer else many, price
        price = _next_price(split, price, k, few, many, dear, cheap) if is_closer else 0.0
    return few


def _first_price(values: Floats, weights: Floats, k: int, total: float) -> float:
    """A guess at the price that gives k parts, from the total cost or from a smaller problem."""
    if k == 1 or len(values) < k * _BIN**2:
        return 2 * total / k**3  # A smooth density's optimum falls as 1 / k².
    firsts = np.arange(0, len(values) - _BIN // 2, _BIN)
    bins = values[firsts + _BIN // 2], np.add.reduceat(weights, firsts)
    fewer, wanted, more = (best_split(*bins, parts).cost for parts in (k - 1, k, k + 1))
    return float(np.sqrt(abs(fewer - wanted)) * np.sqrt(abs(wanted - more)))


def _next_price(
    split: Split, price: float, k: int, few: Split, many: Split, dear: float, cheap: float
) -> float:
    """A guess at the price that gives k parts, from a power law through what is known."""
    if cheap == 0 or dear == np.inf:
        # The saving of one more cluster is at most the whole cost.
        guess = price * (split.parts / k) ** 3
        return min(guess, split.cost) if split.parts < k else guess
    share = np.log(k / few.parts) / np.log(many.parts / few.parts)
    return float(dear ** (1 - share) * cheap**share)


def least_costs(values: Floats, weights: Floats, most: int) -> Floats:
    """The optimum for each k from 1 to ``most``, by one sweep for each."""
    count = len(values)
    runs = tabulate(values, weights)
    before = np.append(0.0, np.full(count, np.inf))
    after = before.copy()
    parts, starts = np.zeros((2, count + 1), np.int64)
    optima = np.zeros(most)
    with progress(min(most, count - 1), "optima", "k") as bar:
        for layer in range(min(most, count - 1)):
            _sweep(runs, 0.0, before, after, parts, starts)
            optima[layer] = after[count]
            before, after = after, before
            bar.update()
    return optima


def _best_at_price(runs: RunTable, price: float) -> Split:
    """The partition with the least sum of its cost and ``price`` for each part."""
    costs = np.zeros(len(runs.weights) + 1)
    parts, starts = np.zeros((2, len(costs)), np.int64)
    _sweep(runs, price, costs, costs, parts, starts)
    return Split(_trace(starts, parts[-1]), float(costs[-1]))


def _splice(few: Indices, many: Indices, k: int) -> Indices:
    """Cuts for k parts, from two partitions that are best at one price, with fewer and more.

    Where a run of ``many`` lies within a run of ``few``, the two can swap their ends. By the
    quadrangle inequality, both results are best at that price too.
    """
    shift = k - len(few) + 1
    run = int(np.argmax(many[shift + 1 : k + 1] <= few[1:]))
    return np.concatenate([many[: run + shift + 1], few[run + 1 :]])


def _split_at(runs: RunTable, cuts: Indices) -> Split:
    return Split(cuts, _total_cost(runs, cuts))


@kernel(_nrt=False)
def _total_cost(runs: RunTable, cuts: Indices) -> float:
    total = 0.0
    for part in range(len(cuts) - 1):
        total += run_of(runs, cuts[part], cuts[part + 1])[3]
    return total


@kernel
def _best_halving(values: Floats, weights: Floats) -> tuple[int, float]:
    """The best single cut and its cost. Prefixes and suffixes suffice, so it needs no table."""
    count = len(values)
    suffix_costs = np.zeros(count)
    run = weights[-1], 0.0, 0.0, 0.0
    for cut in range(count - 2, 0, -1):
        run = join((weights[cut], 0.0, values[cut + 1] - values[cut], 0.0), run)
        suffix_costs[cut] = run[3]
    run = weights[0], 0.0, values[1] - values[0], 0.0
    best, least = 1, suffix_costs[1]
    for cut in range(2, count):
        run = join(run, (weights[cut - 1], 0.0, values[cut] - values[cut - 1], 0.0))
        if run[3] + suffix_costs[cut] < least:
            best, least = cut, run[3] + suffix_costs[cut]
    return best, least


@kernel
def _trace(starts: Indices, parts: int) -> Indices:
    """The cuts of the partition whose run that ends at ``stop`` begins at ``starts[stop]``."""
    cuts = np.empty(parts + 1, np.int64)
    cuts[parts] = len(starts) - 1
    for part in range(parts - 1, -1, -1):
        cuts[part] = starts[cuts[part + 1]]
    return cuts


@kernel
def _sweep(
    runs: RunTable, price: float, before: Floats, after: Floats, parts: Indices, starts: Indices
) -> None:
    """For each prefix, add the best last run to a shorter prefix, whose cost is in ``before``.

    Fills in its cost in ``after``, which may be the same array, its ``parts`` and the run's start.
    Prices are kept apart from costs, which they would swamp.

    A later start that has overtaken an earlier one stays ahead. So the starts that may still be
    best form a queue, in which ``queue[i]`` is best for the prefixes from ``reigns[i]`` until the
    next one's reign.
    """
    count = len(runs.weights)
    queue, reigns = np.empty(count, np.int64), np.empty(count, np.int64)
    queue[0], reigns[0] = 0, 1
    front = back = 0
    guess = 1
    for stop in range(1, count + 1):
        if front < back and reigns[front + 1] <= stop:
            front += 1
        start = starts[stop] = queue[front]
        after[stop] = before[start] + run_of(runs, start, stop)[3]
        parts[stop] = parts[start] + 1
        if stop == count or before[stop] == np.inf:
            continue
        while True:
            rival, earliest = queue[back], max(reigns[back], stop + 1)
            lag = before[stop] - before[rival] + price * (parts[stop] - parts[rival])
            guess = _overtaking(runs, rival, stop, lag, earliest, guess)
            if guess > reigns[back]:
                break
            back -= 1
        if guess <= count:
            back += 1
            queue[back], reigns[back] = stop, guess


@kernel(forceinline=True, _nrt=False)
def _overtaking(runs: RunTable, rival: int, start: int, lag: float, low: int, guess: int) -> int:
    """The first end from ``low`` on at which ``start`` is as good as ``rival``, or one too many.

    The rival's prefix is cheaper by ``lag``, but its run must also hold the points between the two.
    The search gallops from ``guess``, as the answer moves little from one call to the next.
    """
    weight, _, trail, cost = run_of(runs, rival, start)
    high = len(runs.weights) + 1
    probe, step = min(max(guess, low), high - 1), 1
    while low < high:
        other, lead, _, _ = run_of(runs, start, probe)
        merging = min(weight, other) * (trail + lead) ** 2 * (max(weight, other) / (weight + other))
        if cost + merging >= lag:
            high = probe
            probe -= step
        else:
            low = probe + 1
            probe += step
        step = min(2 * step, high)
        if not low <= probe < high:
            probe = (low + high) // 2
    return low
