"""Simple measures on forests: Definitions 6 and 17."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from .._core.arrays import Floats
from .._core.caches import cached_property
from .._core.errors import InvalidInput
from .._core.types import Number
from ..measures.base import Measure
from ..measures.shapes import Uniform
from ..measures.weights import as_weight
from ..numbers.coordinates import require_in_range
from ..sets.base import Immutable, Set, by_mixing, require_bounded
from ..sets.predicates import is_subset
from ..sets.union import as_set, as_sets
from ..trees.text import clipped
from .amounts import amount, exported, order, total
from .base_measures import HausdorffMeasures, Restrictions
from .bases import BaseLike, ClusteringBase, as_base
from .forests import as_graph, ground
from .nesting import Nesting, NotAForest, nest

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes

#: Sets with a number for each.
Weighted = Mapping[Set, Number] | Iterable[tuple[Set, Number]]

_MOST_SHOWN, _WIDEST = 4, 48


class BaseLevels(NamedTuple):
    """For each set A of a forest, λ(A) = height · size · Q_A."""

    sizes: list[Number]
    heights: list[Number]
    #: The height that the ancestors alone give to A.
    floors: list[Number]


class SimpleMeasure(Immutable, Measure):
    """The measure Σ α_A Q_A on a finite ⊥-forest of base sets (Definition 6).

    The representation is the unique one of Lemma 7: equal sets are merged, however they were
    written. ``P + Q`` is simple again if both forests together are one. ``P <= Q`` is the order of
    measures. The time is about n log n for n sets.

    Parameters
    ----------
    base
        A `ClusteringBase`, a family, or None for the default base of `cluster`.
    weights
        A mapping from base sets A to their masses α_A, or pairs of them.

    Raises
    ------
    InvalidInput
        If a set is no base set, or two are neither nested nor separated. It names them.

    Examples
    --------
    >>> from measureclust import Interval, Intervals
    >>> Q = SimpleMeasure(Intervals(), {Interval(0, 4): 2, Interval(1, 2): 1})
    >>> Q.mass, Q.level(Interval(1, 2)).mass
    (3, 3/2)
    """

    kind = "simple"
    base: ClusteringBase
    nesting: Nesting
    #: α_A for each set of ``nesting``.
    alphas: list[Number]
    #: Each set's rise in height, if the measure was given by those.
    steps: list[Number] | None

    def __init__(self, base: BaseLike, weights: Weighted) -> None:
        base = as_base(base)
        nesting, alphas = _on_forest(base, weights, "weights")
        self._fill(base, nesting, alphas, None)
        if not base.is_uniform:
            self.levels  # noqa: B018 (refuses a set to which the reference measure gives no mass)

    @classmethod
    def from_steps(cls, base: BaseLike, steps: Weighted) -> Self:
        """The measure whose density is Σ step_A 1_A, with respect to the reference measure.

        Parameters
        ----------
        base
            As for the constructor. Its base measures must be uniform or have a reference measure.
        steps
            A mapping from base sets to the positive rise of the density on them, or pairs of them.
        """
        base = as_base(base)
        if not all(isinstance(part.measures, Restrictions) for part in base.parts):
            raise InvalidInput("from_steps needs base measures that come from a reference measure")
        nesting, rises = _on_forest(base, steps, "steps")
        sizes = (base.part_of(A).measures.size(A) for A in nesting.sets)
        alphas = [amount(rise * size) for rise, size in zip(rises, sizes, strict=True)]
        return cls._of(base, nesting, alphas, rises)

    @classmethod
    def _of(
        cls,
        base: ClusteringBase,
        nesting: Nesting,
        alphas: list[Number],
        steps: list[Number] | None,
    ) -> Self:
        measure = cls.__new__(cls)
        measure._fill(base, nesting, alphas, steps)
        return measure

    def _fill(
        self,
        base: ClusteringBase,
        nesting: Nesting,
        alphas: list[Number],
        steps: list[Number] | None,
    ) -> None:
        vars(self).update(base=base, nesting=nesting, alphas=alphas, steps=steps)
        for A, alpha in zip(nesting.sets, alphas, strict=True):
            require_in_range(alpha, "the mass of", A)
        require_in_range(sum(map(float, alphas)), "the mass of", self)

    @property
    def dimension(self) -> int:
        return self.nesting.sets[0].dimension

    @cached_property
    def mass(self) -> Number:
        """The sum of all α_A."""
        return exported(total(self.alphas))

    @property
    def weights(self) -> dict[Set, Number]:
        """α_A for each set A, parents before children."""
        return dict(zip(self.nesting.sets, map(exported, self.alphas), strict=True))

    @cached_property
    def forest(self) -> nx.DiGraph:
        """F_Q as a frozen graph of sets, with edges from parents to children and α as "weight"."""
        import networkx as nx

        graph = as_graph(self.nesting)
        nx.set_node_attributes(graph, self.weights, "weight")
        return nx.freeze(graph)

    @property
    def support(self) -> Set:
        """The ground of the forest."""
        return ground(self.nesting)

    @cached_property
    def levels(self) -> BaseLevels:
        """The numbers behind `level` and `height`, for each set of ``nesting``."""
        sets, levels = self.nesting.sets, BaseLevels([], [], [])
        for index, (A, up) in enumerate(zip(sets, self.nesting.parents.tolist(), strict=True)):
            measures = self.base.part_of(A).measures
            carried = up >= 0 and sets[up].hausdorff_dimension == A.hausdorff_dimension
            if isinstance(measures, Restrictions):
                size = measures.size(A)
            else:
                share = measures.probability(sets[up], A) if carried else 0
                carried = share != 0
                size = amount(share * levels.sizes[up] if carried else A.content)
            if not size and measures != HausdorffMeasures():
                raise InvalidInput(f"{A!r} is no base set: its reference measure is 0")
            require_in_range(size, "the size of", A, divisor=True)
            step = self.alphas[index] / size if self.steps is None else self.steps[index]
            levels.sizes.append(size)
            levels.floors.append(levels.heights[up] if carried else 0)
            levels.heights.append(
                require_in_range(amount(levels.floors[-1] + step), "the height on", A)
            )
        return levels

    def level(self, A: Set) -> SimpleMeasure:
        """The base measure λ_Q(A) of Definition 17: what A and its ancestors put on A."""
        index = self.index(A)
        height, size = self.levels.heights[index], self.levels.sizes[index]
        alone = Nesting((self.nesting.sets[index],), np.array([-1]))
        steps = [height] if isinstance(self.base.part_of(A).measures, Restrictions) else None
        return self._of(self.base, alone, [amount(height * size)], steps)

    def height(self, A: Set) -> Number:
        """The density of ``level(A)`` with respect to the reference measure."""
        return exported(self.levels.heights[self.index(A)])

    def index(self, A: Set) -> int:
        """The place of a set in ``nesting``, however the set is written."""
        A = as_set(A, "A")
        if A in self._places:
            return self._places[A]
        if A.dimension == self.dimension:
            (index,) = self.nesting.supersets([A])
            if index >= 0 and is_subset(self.nesting.sets[index], A):
                return index
        raise InvalidInput(f"{A!r} is not a set of this measure's forest")

    @cached_property
    def _places(self) -> dict[Set, int]:
        return {A: index for index, A in enumerate(self.nesting.sets)}

    def restrict(self, sets: Iterable[Set]) -> SimpleMeasure:
        """Q restricted to part of its forest, such as ``networkx.descendants(Q.forest, A)``."""
        chosen = sorted({self.index(A) for A in as_sets(sets, "sets")})
        return SimpleMeasure(self.base, [(self.nesting.sets[i], self.alphas[i]) for i in chosen])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw every set in the colour of its cluster, and return the Matplotlib axes."""
        from ..plot.steps import draw_simple

        return draw_simple(self, ax)

    @property
    def terms(self) -> tuple[tuple[Number, Measure], ...]:
        if not self.base.is_uniform:
            return ((1, self),)
        return tuple((alpha, Uniform(A)) for A, alpha in self.weights.items())

    def _scaled(self, weight: Number) -> SimpleMeasure:
        factor = amount(weight)
        steps = self.steps and [amount(factor * step) for step in self.steps]
        return self._of(self.base, self.nesting, [amount(factor * a) for a in self.alphas], steps)

    def _plus(self, other: Measure) -> Measure:
        if isinstance(other, SimpleMeasure) and other.base == self.base:
            added, separation = other.nesting.sets, self.base.separation
            with suppress(NotAForest):
                nesting, places = (
                    self.nesting.with_set(added[0], separation)
                    if len(added) == 1
                    else nest(self.nesting.sets + added, separation)
                )
                alphas = _summed(nesting, places, self.alphas + other.alphas)
                return self._of(self.base, nesting, alphas, None)
        return super()._plus(other)

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        def draw(index: int, count: int) -> Floats:
            A = self.nesting.sets[index]
            return self.base.part_of(A).measures.sample(A, count, rng)

        return by_mixing(n, np.array(self.alphas, float), draw, rng)

    def _density(self, points: Floats) -> Floats:
        if any(A.hausdorff_dimension < self.dimension for A in self.nesting.sets):
            return super()._density(points)
        measures = self.base.measures
        if isinstance(measures, Restrictions):
            heights = np.array([*self.levels.heights, 0], float)
            return heights[self.nesting.locate(points)] * measures.density(points)
        parts = zip(self.alphas, map(measures.on, self.nesting.sets), strict=True)
        return np.sum([float(a / amount(Q.mass)) * Q._density(points) for a, Q in parts], axis=0)

    def __le__(self, other: Measure) -> bool:
        if not isinstance(other, SimpleMeasure):
            raise InvalidInput("<= compares two simple measures; use is_below(Q, P) for any P")
        if other.dimension != self.dimension or not (
            other.base == self.base or (self.base.is_uniform and other.base.is_uniform)
        ):
            raise InvalidInput("<= needs simple measures with the same space and base measures")
        pieces = [(i, part) for i, A in enumerate(self.nesting.sets) for part in A.parts]
        around = other.nesting.supersets([part for _, part in pieces])
        return all(
            up >= 0 and self._is_covered(index, part, other, up)
            for (index, part), up in zip(pieces, around, strict=True)
        )

    def _is_covered(self, index: int, part: Set, other: SimpleMeasure, up: int) -> bool:
        """Whether on a part of one of its sets, the level is at most that of a set of ``other``."""
        A, B = self.nesting.sets[index], other.nesting.sets[up]
        own, theirs = self.levels.heights[index], other.levels.heights[up]
        measures = self.base.part_of(A).measures
        if not isinstance(measures, Restrictions):
            own *= self.levels.sizes[index] * measures.probability(A, part)
            theirs *= other.levels.sizes[up] * measures.probability(B, part)
        return A.hausdorff_dimension == B.hausdorff_dimension and order(own, theirs) <= 0

    def __ge__(self, other: Measure) -> bool:
        return other <= self if isinstance(other, SimpleMeasure) else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SimpleMeasure):
            return NotImplemented
        alike = (self.base, self.dimension) == (other.base, other.dimension)
        return alike and self <= other <= self

    def __hash__(self) -> int:
        return hash((self.dimension, len(self.alphas)))

    def __getstate__(self) -> dict[str, object]:
        return {name: vars(self)[name] for name in ("base", "nesting", "alphas", "steps")}

    def __repr__(self) -> str:
        first = zip(self.nesting.sets[:_MOST_SHOWN], self.alphas, strict=False)
        texts = (f"{clipped(repr(A), _WIDEST)}: {clipped(str(a), _WIDEST)}" for A, a in first)
        shown = ", ".join(texts)
        more = f", ... ({len(self.alphas):,} sets)" * (len(self.alphas) > _MOST_SHOWN)
        return f"SimpleMeasure({{{shown}{more}}})"


def _on_forest(base: ClusteringBase, weights: Weighted, name: str) -> tuple[Nesting, list[Number]]:
    """The forest of some weighted base sets, and the sum of the weights of each of its sets."""
    try:
        pairs = [(A, w) for A, w in (weights.items() if isinstance(weights, Mapping) else weights)]
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"{name} must map sets to numbers, or be pairs of them") from error
    sets = as_sets([A for A, _ in pairs], name)
    for A in sets:
        if not all(map(math.isfinite, A.float_bounds)) or A not in base:
            raise InvalidInput(f"{A!r} is not a base set of {base.part_of(A).sets}")
        require_bounded(A)
    given = [amount(as_weight(w, "each weight")) for _, w in pairs]
    nesting, places = nest(sets, base.separation)
    return nesting, _summed(nesting, places, given)


def _summed(nesting: Nesting, places: list[int], weights: list[Number]) -> list[Number]:
    sums: dict[int, Number] = {}
    for place, weight in zip(places, weights, strict=True):
        sums[place] = amount(sums[place] + weight) if place in sums else weight
    return [sums[place] for place in range(len(nesting.sets))]
