"""Searches for counterexamples to Definitions 1 and 2, and to Axioms 1 to 3."""

from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations, islice, permutations

import numpy as np

from .._core.arrays import Seed
from .._core.errors import InvalidInput, NotClusterable
from .._core.types import Number
from .._core.validation import as_count, as_generator
from ..measures.base import Measure
from ..sets.base import Set
from ..sets.interval import Interval
from ..sets.predicates import components, is_subset, overlaps
from .amounts import order
from .base_measures import HausdorffMeasures, Restrictions
from .bases import BaseLike, ClusteringBase, as_base, as_triple
from .forests import ForestLike, as_nesting, forests_equal, structured
from .nesting import Nesting, NotAForest
from .proposals import stock_set
from .simple import SimpleMeasure
from .trials import base_sets, pieces_of, random_forest, sloped_limit, weighted

#: A law, and what breaks it or None.
Trial = tuple[str, dict[str, object] | None]

_LARGEST_FOREST = 6
_MOST_TRIALS = 100_000
_MOST_AXES = 32
#: Probabilities that are not exact may be integrated by quasi-random points.
_ROUGH = 5e-3


@dataclass(frozen=True)
class LawReport:
    """The outcome of a law check. It is true if no trial failed, which is evidence and no proof.

    Attributes
    ----------
    trials
        For each law, how many trials passed.
    law, counterexample
        The law that failed, or None, and the named objects that break it.
    """

    trials: dict[str, int]
    law: str | None = None
    counterexample: dict[str, object] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        """Whether no trial failed."""
        return self.law is None

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        if self.passed:
            counts = ", ".join(f"{law} {count}" for law, count in self.trials.items())
            return f"passed {sum(self.trials.values())} trials: {counts}"
        lines = (f"\n  {name} = {value}" for name, value in self.counterexample.items())
        return f"{self.law} fails for{''.join(lines)}"


def _report(*searches: Iterator[Trial]) -> LawReport:
    counts: dict[str, int] = {}
    for law, counterexample in (trial for search in searches for trial in search):
        if counterexample is not None:
            return LawReport(counts, law, counterexample)
        counts[law] = counts.get(law, 0) + 1
    return LawReport(counts)


def check_base(
    base: BaseLike, *, trials: int = 100, dimension: int | None = None, rng: Seed = 0
) -> LawReport:
    """Try the laws of a separation relation (Definition 1) and of a base (Definition 2).

    They are reflexivity, symmetry, monotonicity, connectedness, fittedness and flatness.

    Parameters
    ----------
    base
        A `ClusteringBase` or a family. The base sets come from `Family.propose`.
    trials
        The most trials for each law, up to 100,000.
    dimension
        That of the space, up to 32; by default the base's own, or else 2.
    rng
        The seed of the search.
    """
    base, trials, rng = as_triple(base), _as_trials(trials), as_generator(rng)
    pool = base_sets(base, rng, _space(base, dimension))
    p = getattr(base.sets, "p", None)
    events = pool + [stock_set(rng, pool[0].dimension, None, p) for _ in range(10)]
    searches: tuple[Iterator[Trial], ...] = (
        (("reflexivity", {"B": B} if base.separation(B, B) else None) for B in events),
        _symmetry(base, events, rng, trials),
        _monotonicity(base, events, rng),
        _connectedness(base, pool),
        _fittedness(base, pool),
        _flatness(base, pool),
    )
    return _report(*(islice(search, trials) for search in searches))


def _as_trials(trials: int) -> int:
    return as_count(trials, "trials", least=1, most=_MOST_TRIALS)


def _space(base: ClusteringBase, dimension: int | None) -> int:
    """The dimension in which to try a base: the given one, else its own, else the plane."""
    owners = [*(part.sets for part in base.parts), getattr(base.measures, "measure", None)]
    own = next(filter(None, (getattr(owner, "dimension", None) for owner in owners)), None)
    if dimension is None:
        return own or 2
    dimension = as_count(dimension, "dimension", least=1, most=own or _MOST_AXES)
    if own not in (None, dimension):
        raise InvalidInput(f"dimension is {dimension}, but {base} lies in R^{own}")
    return dimension


def _symmetry(
    base: ClusteringBase, events: list[Set], rng: np.random.Generator, count: int
) -> Iterator[Trial]:
    for i, j in rng.integers(len(events), size=(count, 2)).tolist():
        A, B = events[i], events[j]
        holds = base.separation(A, B) == base.separation(B, A)
        yield "symmetry", None if holds else {"A": A, "B": B}


def _monotonicity(
    base: ClusteringBase, events: list[Set], rng: np.random.Generator
) -> Iterator[Trial]:
    for A, larger in permutations(events, 2):
        if is_subset(A, larger):
            for B in (events[i] for i in rng.integers(len(events), size=4)):
                if base.separation(larger, B):
                    broken = not base.separation(A, B)
                    yield "monotonicity", {"A": A, "A'": larger, "B": B} if broken else None


def _connectedness(base: ClusteringBase, pool: list[Set]) -> Iterator[Trial]:
    """Cover each base set by its components, and by the halves of its bounding box."""
    for A in sorted(pool, key=lambda A: -len(A.parts)):
        halves = list(islice(pieces_of(A), 2))
        for cover in (_joined(components(A), base), halves):
            apart = len(cover) > 1 and all(base.separation(*two) for two in combinations(cover, 2))
            broken = apart and not any(is_subset(A, B) for B in cover)
            yield "connectedness", {"A": A, "separated cover": cover} if broken else None


def _joined(sets: list[Set], base: ClusteringBase) -> list[Set]:
    """Unite sets until all are separated."""
    while pair := next((two for two in combinations(sets, 2) if not base.separation(*two)), None):
        sets = [pair[0] | pair[1], *(A for A in sets if A not in pair)]
    return sets


def _fittedness(base: ClusteringBase, pool: list[Set]) -> Iterator[Trial]:
    """Q_A must give A the mass 1, and some mass to each piece of A with volume."""
    for A in pool:
        measures = base.part_of(A).measures
        inside = measures.probability(A, A)
        if _differ(inside, 1):
            yield "fittedness", {"A": A, "Q_A(A)": inside}
        count = 1 if isinstance(measures, HausdorffMeasures) else 14
        thin = [part for part in A.parts if part.hausdorff_dimension < A.hausdorff_dimension]
        pieces = [B for B in islice(pieces_of(A), count) if overlaps(A, B)]
        for B in [*thin, *pieces]:
            others = [part for part in A.parts if part is not B]
            stray = B in thin and not any(is_subset(B, part) for part in others)
            if stray or (B not in thin and not measures.probability(A, B)):
                yield "fittedness", {"A": A, "B": B, "Q_A(B)": 0}
        yield "fittedness", None


def _flatness(base: ClusteringBase, pool: list[Set]) -> Iterator[Trial]:
    for A, larger in permutations(pool, 2):
        if not is_subset(A, larger):
            continue
        inner, outer = base.part_of(A).measures, base.part_of(larger).measures
        share = outer.probability(larger, A)
        count = 1 if isinstance(inner, Restrictions) else 6
        for B in islice(pieces_of(A), count if share else 0):
            own, inherited = inner.probability(A, B), outer.probability(larger, A, B) / share
            if _differ(own, inherited):
                found = {"A": A, "A'": larger, "B": B, "Q_A(B)": own, "Q_A'(B | A)": inherited}
                yield "flatness", found
        yield "flatness", None


def _differ(a: Number, b: Number) -> bool:
    return abs(float(a) - float(b)) > _ROUGH if float in (type(a), type(b)) else bool(order(a, b))


def check_clustering(
    c: Callable[[Measure], ForestLike],
    base: BaseLike = None,
    *,
    trials: int = 30,
    dimension: int | None = None,
    rng: Seed = 0,
) -> LawReport:
    """Try Axioms 1 to 3 on a function from measures to forests.

    Axioms 1 and 2 are tried on simple measures, the smallest first. Axiom 3 is tried on piecewise
    linear densities on the line, if the base holds all intervals and has uniform base measures.

    Parameters
    ----------
    c
        Takes a measure. Returns a `ClusterForest`, a graph of sets, or a collection of sets. It may
        decline a density by raising `NotClusterable` or ``NotImplementedError``, but no simple
        measure.
    base, trials, dimension, rng
        As in `check_base`.
    """
    if not callable(c):
        raise InvalidInput(f"c must be a function from measures to forests, not {c!r}")
    base, trials, rng = as_base(base), _as_trials(trials), as_generator(rng)
    pool = base_sets(base, rng, _space(base, dimension))
    forests = (
        random_forest(base, pool, rng, 1 + turn * _LARGEST_FOREST // trials)
        for turn in range(trials)
    )
    additive = (trial for F in forests for trial in _additivity(c, weighted(base, F, rng), rng))
    return _report(additive, _continuity(c, base, rng, -(-trials // 4)))


class _NoForest(Exception):
    """``c`` gave no forest for a measure."""


def _forest(c: Callable[[Measure], ForestLike], P: Measure, base: ClusteringBase) -> Nesting:
    try:
        result = c(P)
        if not (np.iterable(result) and isinstance(result, Sized)) or len(result):
            return as_nesting(result, base.separation if P.kind == "simple" else None, "c(P)")
    except (NotClusterable, NotImplementedError, NotAForest) as error:
        raise _NoForest({"P": P, "c(P)": repr(error)}, not isinstance(error, NotAForest)) from error
    raise _NoForest({"P": P, "c(P)": "empty"}, False)


def _additivity(
    c: Callable[[Measure], ForestLike], P: SimpleMeasure, rng: np.random.Generator
) -> Iterator[Trial]:
    """Axioms 1 and 2 for one simple measure, taken apart at its roots."""
    base, sets, roots = P.base, P.nesting.sets, P.nesting.children[-1]
    try:
        found = _forest(c, P, base)
        if len(sets) == 1:
            law, expected = "base measure clustering", [*sets]
        elif len(roots) == 1:
            law, rest = "base additivity", _forest(c, P.restrict(sets[1:]), base)
            expected = [*structured(as_nesting([sets[0], *rest.sets])).sets]
        else:
            trees = (
                sets[start:stop] for start, stop in zip(roots, [*roots[1:], None], strict=True)
            )
            law = "disjoint additivity"
            expected = [A for tree in trees for A in _forest(c, P.restrict(tree), base).sets]
        yield _comparison(law, {"P": P}, found, expected)
        yield _comparison("structured", {"P": P}, found, [*structured(found).sets])
        alpha = Fraction(10) ** int(rng.choice([-6, -2, -1, 1, 2, 6]))
        scaled = _forest(c, alpha * P, base)
        yield _comparison("scale invariance", {"P": P, "α": alpha}, scaled, [*found.sets])
    except _NoForest as error:
        yield "being a forest", error.args[0]
    except NotAForest as error:
        yield "additivity", {"P": P, "the clusters of its parts": str(error)}


def _continuity(
    c: Callable[[Measure], ForestLike], base: ClusteringBase, rng: np.random.Generator, count: int
) -> Iterator[Trial]:
    if not base.is_builtin or Interval(0, 1) not in base:
        return
    for _ in range(count):
        P, limit = sloped_limit(base, rng)
        try:
            yield _comparison("continuity", {"P": P}, _forest(c, P, base), limit, P)
        except _NoForest as error:
            counterexample, declined = error.args
            if not declined:
                yield "being a forest", counterexample


def _comparison(
    law: str,
    given: dict[str, object],
    found: Nesting,
    expected: list[Set],
    P: Measure | None = None,
) -> Trial:
    if forests_equal(found, expected, P):
        return law, None
    return law, {**given, "found": [*found.sets], "expected": expected}
