"""The base measures below each kind of measure."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from .._core.arrays import Floats
from .._core.caches import cached_property
from .._core.errors import InvalidInput, Undecided
from .._core.types import Number
from ..axioms.adapted import BaseMinorants, Cover
from ..axioms.amounts import amount, exported, least, order
from ..axioms.bases import ClusteringBase, ConvexSets, FiniteFamily
from ..axioms.forests import as_nesting
from ..axioms.location import inner_points
from ..axioms.nesting import Nesting, nest
from ..axioms.simple import SimpleMeasure
from ..engines.custom.engine import radon_nikodym
from ..engines.dispatch import cluster
from ..engines.line.formula import FormulaProfile
from ..engines.shapes.engine import level_components
from ..engines.sum.terms import joined, layers
from ..measures.base import Measure
from ..sets.base import Set, require_bounded
from ..sets.interval import Interval
from ..sets.predicates import components, is_subset
from ..sets.separation import Disjoint
from ..sets.union import union
from ..trees.forest import Cluster
from .approximate import as_formula
from .levels import top
from .line import level_set

_PROBES = 256


class _OfSteps(BaseMinorants):
    """Below a step function on nested sets, a base measure lies under the level of one of them."""

    def __init__(self, nesting: Nesting, tops: Sequence[Number]) -> None:
        self.nesting, self.tops = nesting, tops
        self._parents = nesting.parents.tolist()
        self._places: dict[Set, int] = {}

    def _locate(self, sets: list[Set]) -> list[int]:
        """For each connected set, the deepest node around it, or -1."""
        return self.nesting.supersets(sets)

    def expect(self, sets: Sequence[Set]) -> None:
        if new := [part for A in sets for part in A.parts if part not in self._places]:
            self._places.update(zip(new, self._locate(new), strict=True))

    def _nodes(self, sets: Sequence[Set]) -> list[int]:
        self.expect(sets)
        return [self._places[part] for A in sets for part in A.parts]

    def _common(self, nodes: list[int]) -> int:
        """The deepest common ancestor. In preorder it is that of the first and the last node."""
        first, node = min(nodes), max(nodes)
        while node > first:
            node = self._parents[node]
        return node

    def _around(self, sets: Sequence[Set]) -> dict[int, int]:
        """For each dimension, the deepest node of that dimension around all the sets."""
        node = self._common(self._nodes(sets))
        found: dict[int, int] = {}
        while node >= 0 and self.nesting.sets[0].dimension not in found:
            found.setdefault(self.nesting.sets[node].hausdorff_dimension, node)
            node = self._parents[node]
        return found

    def suprema(self, sets: Sequence[Set]) -> dict[int, Number]:
        return {dimension: self.tops[node] for dimension, node in self._around(sets).items()}

    def cover(self, sets: Sequence[Set], dimension: int, height: Number) -> Cover | None:
        return Cover(self.nesting.sets[self._around(sets)[dimension]], exported(height))

    def closest_pairs(self, sets: Sequence[Set]) -> Iterable[tuple[Set, Set]]:
        if len(sets) > 2:
            sets = sorted(sets, key=self._position)
        return pairwise(sets)

    def _position(self, A: Set) -> tuple[int, float]:
        return self._common(self._nodes([A])), float(max(self.suprema([A]).values(), default=0))


class _Sampled(_OfSteps):
    """Below a density, the height is limited by its infimum on the sets and by their split."""

    proved = False

    def __init__(self, P: Measure, base: ClusteringBase) -> None:
        self.P, self.tau, self.forest = P, base.tau, cluster(P, base)
        self.tops = [amount(top(own)) for own in self.forest]
        self._parents, self._places = self.forest.parents.tolist(), {}
        self._infima: dict[Set, Number] = {}

    def _locate(self, sets: list[Set]) -> list[int]:
        return [self._common(self.forest.locate(_probes(A)).tolist()) for A in sets]

    def _infimum(self, A: Set) -> Number:
        return float(self.P._density(_probes(A)).min())

    def suprema(self, sets: Sequence[Set]) -> dict[int, Number]:
        node = self._common(self._nodes(sets))
        if node < 0:
            return {}
        parts = [part for A in sets for part in A.parts]
        self._infima.update((A, self._infimum(A)) for A in parts if A not in self._infima)
        supremum = least([self.tops[node], *(self._infima[part] for part in parts)])
        return {self.P.dimension: supremum} if order(supremum, 0) > 0 else {}

    def _alive(self, sets: Sequence[Set], height: Number) -> Cluster:
        """The cluster around the sets that is born below a height."""
        own = self.forest[self._common(self._nodes(sets))]
        while own.parent is not None and order(amount(own.birth), height) >= 0:
            own = own.parent
        return own

    def cover(self, sets: Sequence[Set], dimension: int, height: Number) -> Cover | None:
        return Cover(self._alive(sets, height).region, exported(height))


def _probes(A: Set) -> Floats:
    """Points of a set: its corners, pulled slightly inward, and a sample."""
    require_bounded(A)
    inner = inner_points([A])
    corners = np.reshape(A.float_bounds, (2, -1)) if A.dimension == 1 else inner
    if A.dimension == 2:
        import shapely

        corners = shapely.get_coordinates(A.to_shapely())
    corners = corners + 1e-9 * (inner - corners)
    return np.concatenate(
        [corners[A._contains(corners)], A._sample(_PROBES, np.random.default_rng(0))]
    )


class _Line(_Sampled):
    """On the line, infima and level sets are solved for."""

    proved = True

    @cached_property
    def nesting(self) -> Nesting:  # type: ignore[override]
        return as_nesting(self.forest)

    @cached_property
    def profile(self) -> FormulaProfile:
        return FormulaProfile(self.P)  # type: ignore[arg-type]

    def _locate(self, sets: list[Set]) -> list[int]:
        return self.nesting.supersets(sets)

    def _infimum(self, A: Set) -> Number:
        if A.hausdorff_dimension:
            return amount(self.profile.infimum(*A.bounds))
        place, levels = self.profile.number(A.bounds[0]), []
        for index, piece in enumerate(self.profile.pieces):
            start, stop = (self.profile.compare_places(end, place) for end in piece[:2])
            if start < 0 < stop:
                levels.append(self.profile.value(index, place))
            levels += [piece.left] * (start == 0) + [piece.right] * (stop == 0)
        return max((amount(self.profile.export_level(level)) for level in levels), default=0)

    def cover(self, sets: Sequence[Set], dimension: int, height: Number) -> Cover | None:
        whole = union(sets)
        if self.tau is None and whole.float_bounds[0] < whole.float_bounds[1]:
            return Cover(Interval(*whole.bounds), exported(height))
        spans = level_set(self.profile, height, self._alive(sets, height).region, strict=False)
        export = self.profile.export
        found: list[Set] = [Interval(export(lo), export(hi)) for lo, hi in spans]
        # The sets lie in the level set, though its rounded ends may just miss theirs.
        solid = [A for A in sets if A.hausdorff_dimension]
        options = components(union(found + solid), self.tau) if found + solid else []
        return next((Cover(A, exported(height)) for A in options if is_subset(whole, A)), None)


class FiniteMinorants(BaseMinorants):
    """For a finite family, each base set with the greatest height that it allows."""

    def __init__(self, P: Measure, family: FiniteFamily) -> None:
        below = minorants(
            P, P.base if isinstance(P, SimpleMeasure) else ClusteringBase(ConvexSets())
        )
        below.expect(family.sets)
        self.proved = below.proved
        self.heights = {
            A: least([below.suprema([part]).get(A.hausdorff_dimension, 0) for part in A.parts])
            for A in family.sets
        }

    def _around(self, sets: Sequence[Set]) -> list[Set]:
        """The base sets around all the sets that allow some height, the highest last."""
        whole = union(sets)
        found = [A for A, height in self.heights.items() if height and is_subset(whole, A)]
        return sorted(found, key=lambda A: float(self.heights[A]))

    def suprema(self, sets: Sequence[Set]) -> dict[int, Number]:
        return {A.hausdorff_dimension: self.heights[A] for A in self._around(sets)}

    def cover(self, sets: Sequence[Set], dimension: int, height: Number) -> Cover | None:
        fitting = [A for A in self._around(sets) if A.hausdorff_dimension == dimension]
        return Cover(fitting[-1], exported(height))


class _OfMixedDimension(BaseMinorants):
    """Below a sum of mixed dimension, sets with volume have only the full-dimensional part."""

    def __init__(self, solid: BaseMinorants | None, only_atoms: bool) -> None:
        self.solid, self.only_atoms = solid, only_atoms
        self.proved = solid is None or solid.proved

    def expect(self, sets: Sequence[Set]) -> None:
        if self.solid is not None:
            self.solid.expect(sets)

    def suprema(self, sets: Sequence[Set]) -> dict[int, Number]:
        whole = union(sets)
        alone = whole.hausdorff_dimension == 0 and len(whole.parts) == 1
        if whole.hausdorff_dimension < whole.dimension and (alone or not self.only_atoms):
            raise Undecided("base measures on points and curves are known only below simple P")
        return {} if self.solid is None else self.solid.suprema(sets)

    def cover(self, sets: Sequence[Set], dimension: int, height: Number) -> Cover | None:
        return None if self.solid is None else self.solid.cover(sets, dimension, height)


def minorants(P: Measure, base: ClusteringBase) -> BaseMinorants:
    """The base measures below P. Which they are does not depend on the separation."""
    if isinstance(P, SimpleMeasure) and P.base == base:
        return _OfSteps(P.nesting, P.levels.heights)
    if isinstance(base.sets, FiniteFamily) and base.is_uniform:
        return FiniteMinorants(P, base.sets)
    if not base.is_builtin:
        if not ClusteringBase(base.sets).is_builtin or not hasattr(base.measures, "measure"):
            raise InvalidInput("under a base of your own, P must be a simple measure on that base")
        P = radon_nikodym(P, base.measures.measure)
    plain = ClusteringBase(base.sets)
    if any(part.kind == "sum" for _, part in P.terms):
        _, curves, solids = layers(P)
        return _OfMixedDimension(
            minorants(joined(solids), plain) if solids else None, not curves and base.tau is None
        )
    if all(part.kind == "shapes" for _, part in P.terms):
        return _of_shapes(P, plain)
    P = as_formula(P)
    return _Line(P, plain) if P.kind == "line" else _Sampled(P, plain)


def _of_shapes(P: Measure, base: ClusteringBase) -> _OfSteps:
    pairs = [(amount(level), A) for level, regions in level_components(P, base) for A in regions]
    nesting, places = nest([A for _, A in pairs], Disjoint())
    tops: list[Number] = [math.nan] * len(nesting.sets)
    for place, (level, _) in zip(places, pairs, strict=True):
        tops[place] = level
    return _OfSteps(nesting, tops)
