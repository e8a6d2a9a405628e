"""The clustering of a measure: a parent array with columns, and light views of its rows."""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, overload

import numpy as np

from .._core.arrays import Array, CellArray, Floats, Indices, Mask, frozen
from .._core.caches import cached_property
from .._core.errors import InvalidInput
from .._core.results import Frozen, Summary
from .._core.tables import ColumnNames
from .._core.types import Data, Number
from .._core.validation import as_count, as_flag, as_points, as_real, real_array
from .colours import MOST_DRAWN, colour_numbers, coloured
from .columns import as_floats, by_axis, is_exact, recut, unshared, with_names
from .cuts import CutLocator
from .digraph import digraph
from .graph import PeakGraph
from .locator import Locator, Pruning
from .peaks import by_persistence, dominions, elder_rule, leaf_mask
from .shortening import Shortened, shortened
from .text import MOST_LINES, Listing, newick
from .walks import nearest_kept, structure_within, subtree_ends, subtree_sums

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

Accuracy = Literal["exact", "certified", "numerical", "estimated"]


@dataclass(frozen=True, eq=False, repr=False)
class ClusterForest(Frozen, Sequence["Cluster"]):
    """A structured forest of clusters, in preorder: each cluster is followed by its descendants.

    Attributes
    ----------
    parents
        Each cluster's parent, or -1 for a root.
    columns
        One array for each attribute of `Cluster`: ``birth``, ``peak`` and ``mass`` always, and
        ``size``, ``log_birth``, ``log_peak`` or others where the measure has them. Exact values
        are SymPy numbers in object arrays.
    locator
        Where the clusters lie. It holds the `graph` too.
    accuracy
        ``"exact"``, ``"certified"`` (proved up to ``tolerance``), ``"numerical"`` or
        ``"estimated"``.
    tolerance
        A bound on the error of the levels. Levels closer than this may be treated as equal.
    relative_tolerance
        The same bound as a share of each level itself, however low that is.
    column_names
        The names of the axes, if they came from a table. Tables of points are read by them.
    """

    parents: Indices
    columns: Mapping[str, Array]
    locator: Locator
    accuracy: Accuracy
    tolerance: float = 0.0
    #: After pruning, each cluster's number in the graph's tree.
    _origin: Indices | None = None
    #: After pruning, the cluster that has taken over each one of the graph's tree, then -1.
    _owner: Indices | None = None
    #: After pruning, the masses from before it, which decide the colours.
    _unpruned_masses: Array | None = None
    #: The numbers of the colours, if the forest was pruned before it was saved.
    _colours: Indices | None = None
    column_names: ColumnNames | None = None
    relative_tolerance: float = dataclasses.field(default=0.0, kw_only=True)

    def __len__(self) -> int:
        return len(self.parents)

    @overload
    def __getitem__(self, index: int) -> Cluster: ...
    @overload
    def __getitem__(self, index: slice) -> list[Cluster]: ...
    def __getitem__(self, index: int | slice) -> Cluster | list[Cluster]:
        try:
            chosen = range(len(self))[index]
        except IndexError:
            raise IndexError(f"there is no cluster {index} among {len(self):,}") from None
        except TypeError:
            raise TypeError(f"a forest's index is an integer or a slice, not {index!r}") from None
        if isinstance(chosen, range):
            return [Cluster(self, i) for i in chosen]
        return Cluster(self, chosen)

    def __iter__(self) -> Iterator[Cluster]:
        return (Cluster(self, index) for index in range(len(self)))

    @cached_property
    def ends(self) -> Indices:
        """Cluster ``i`` and its descendants are the indices ``range(i, ends[i])``."""
        return frozen(subtree_ends(self.parents))

    @property
    def is_leaf(self) -> Mask:
        """For each cluster, whether it has no children."""
        return leaf_mask(self.parents)

    @property
    def roots(self) -> list[Cluster]:
        """The clusters without a parent."""
        return self._where(self.parents < 0)

    @property
    def leaves(self) -> list[Cluster]:
        """The clusters without children."""
        return self._where(self.is_leaf)

    def _where(self, chosen: Mask) -> list[Cluster]:
        return [Cluster(self, index) for index in np.flatnonzero(chosen).tolist()]

    @cached_property
    def origins(self) -> Indices:
        """For each cluster, the number that it had before any pruning."""
        return frozen(np.arange(len(self)) if self._origin is None else self._origin)

    @property
    def graph(self) -> PeakGraph:
        """The peaks and passes that the forest was swept from, before any pruning."""
        return self.locator.graph

    @property
    def _pruning(self) -> Pruning:
        return Pruning(self.parents, self.origins, self._owner)

    def level_ranges(self) -> Floats:
        """The ``(2, c)`` births and peaks, with clusters of all dimensions on one scale."""
        return np.array(self._ranges())

    def _ranges(self) -> tuple[Floats, Floats]:
        """The same, which may be the columns themselves."""
        if (ranges := self.locator.level_ranges()) is None:
            return self.floats("birth"), self.floats("peak")
        return ranges[0, self.origins], ranges[1, self.origins]

    def places(self) -> Floats:
        """The ``(2, c, d)`` places of each cluster's summit and birth pass, or NaN."""
        graph, locator = self.graph, self.locator
        found = np.full((2, locator.dimension, len(self)), np.nan).transpose(0, 2, 1)
        tables = (graph.peak_places, graph.tree.summit), (graph.pass_places, graph.tree.birth_pass)
        for points, (places, rows) in zip(found, tables, strict=True):
            if places is not None and len(places):
                points[:] = locator.coordinates(places[rows[self.origins]])
        found[1, self.parents < 0] = np.nan
        return found

    def heirs(self, clusters: Indices) -> Indices:
        """For clusters as numbered before any pruning, their nearest remaining ancestors."""
        return clusters if self._owner is None else self._owner[clusters]

    def floats(self, name: str) -> Floats:
        """One column as floats, ``prominence`` included."""
        names = ["prominence", *self.columns]
        if not isinstance(name, str) or name not in names:
            raise InvalidInput(f"name must be one of {', '.join(names)}, not {name!r}")
        return as_floats(self._prominences if name == "prominence" else self.columns[name])

    @cached_property
    def _prominences(self) -> Array:
        """Pruning makes them a column, since it may drop the births that they count from."""
        if "prominence" in self.columns:
            return self.columns["prominence"]
        largest = dominions(self.parents, self._order, self.floats("peak"))
        with np.errstate(all="ignore"):  # Both can overflow where only logarithms fit.
            return frozen(self.columns["peak"] - self.columns["birth"][largest])

    @property
    def _order(self) -> Array:
        """The peaks on the graph's scale, where they neither round nor underflow."""
        return self.graph.peaks if self._origin is None else self.graph.peaks[self._origin]

    def _points(self, points: Data, name: str = "points") -> Floats:
        """A user's points in this forest's space. A table is read by its names."""
        return as_points(points, name, dimension=self.locator.dimension, columns=self.column_names)

    def locate(self, points: Data) -> Indices:
        """The index of the deepest cluster that holds each of the ``(n, d)`` points, or -1."""
        return self.heirs(self.locator.locate(self._points(points)))

    @property
    def labels(self) -> CellArray:
        """`locate` for the cells or rows that the forest was built from, if there are any."""
        # A Dask array cannot be made read-only, but its copy is only a recipe.
        return frozen(self._labels) if isinstance(self._labels, np.ndarray) else self._labels.copy()

    @cached_property
    def _labels(self) -> CellArray:
        return self.locator.labels(self._owner)

    def flat_labels(
        self, points: Data | None = None, *, assign_all: bool = False, n_clusters: int | None = None
    ) -> CellArray:
        """For each place its number in `leaves`, or -1 if it is in none.

        Parameters
        ----------
        points
            ``(n, d)`` points. By default, the cells or rows that the forest was built from.
        assign_all
            Give each place in a cluster the leaf that it reaches uphill: the modal clustering, or
            on an image the watershed. A pruned peak's basin spills over its highest pass.
        n_clusters
            Keep only this many leaves, the most prominent.
        """
        assign_all = as_flag(assign_all, "assign_all")
        forest = self if n_clusters is None else self._most_prominent(n_clusters)
        is_leaf, locator = forest.is_leaf, self.locator
        numbers = np.append(np.where(is_leaf, np.cumsum(is_leaf) - 1, -1), -1)
        marks = numbers if forest._owner is None else numbers[forest._owner]
        if not assign_all:
            return locator.labels(marks) if points is None else numbers[forest.locate(points)]
        labels = np.append(locator.peak_labels(marks[:-1]), -1)
        if points is None:
            labels[:-1][forest.heirs(self.graph.tree.home) < 0] = -1
            return locator.basin_labels(labels)
        clean = self._points(points)
        clusters = forest.locate(clean)
        found = numbers[clusters]
        between = (clusters >= 0) & (found < 0)
        found[between] = labels[locator.uphill(clean[between])]
        return found

    def _most_prominent(self, n_clusters: int) -> Self:
        pairs = self.persistence()
        count = as_count(n_clusters, "n_clusters", least=1, most=len(pairs["leaf"]))
        chosen = np.zeros(len(self), np.int64)
        chosen[by_persistence(pairs)[:count]] = 1
        return self.select(subtree_sums(self.parents, chosen) > 0)

    def persistence(self) -> dict[str, Array]:
        """A dict of columns with one row for each leaf, in the order of `leaves`.

        ``leaf`` is its index and ``peak`` its level. At the level ``saddle`` the leaf
        ``absorbed_by`` absorbs it, which is higher, or as high and earlier. If none does, they are
        the floor and -1. ``plot(persistence=True)`` draws the diagram.
        """
        leaves, largest, absorbers = elder_rule(self.parents, self._order)
        births, peaks = self._ranges()
        table = {"leaf": leaves, "peak": peaks[leaves], "saddle": births[largest]}
        table["absorbed_by"] = absorbers
        if "log_peak" in self.columns:
            table["log_peak"] = self.floats("log_peak")[leaves]
            table["log_saddle"] = self.floats("log_birth")[largest]
        return table

    def above(self, level: Number | None = None, *, mass: Number | None = None) -> Self:
        """The forest of the set {f > level}, whose roots are born at that level.

        Parameters
        ----------
        level
            The level. One below the floor changes nothing.
        mass
            In its place, a share of the mass. The level is then the highest that keeps this
            share, and the roots make up the highest-density region.
        """
        if (level is None) == (mass is None):
            raise InvalidInput("above takes either a level or a share of the mass")
        is_log = self.locator.is_logarithmic
        logs = (self.floats(f"log_{name}") for name in ("birth", "peak"))
        births, peaks = logs if is_log else self._ranges()
        # A cluster is gone at its peak, or where it has split.
        ceilings = np.append(peaks, 0)
        np.minimum.at(ceilings, self.parents, births)
        if level is None:
            height = self._level_keeping(mass, ceilings[:-1])
        else:
            height = self._logarithm(level) if is_log else self.locator.height_of(level)
        if not (births < height).any() and (ceilings[:-1] > height).all():
            return self
        kept = np.flatnonzero(ceilings[:-1] > height)
        forest = self._rows(kept, {})
        is_cut = births < height
        if self._owner is not None:
            is_cut = np.zeros(len(self._owner) - 1, bool)
            is_cut[self.origins] = births < height
        locator = self.locator.above(height, is_cut) or CutLocator(self.locator, height, is_cut)
        rows = np.flatnonzero(is_cut[forest.origins])
        new = {name: own[rows] for name, own in locator.totals(forest._pruning).items()}
        if level is None:
            with np.errstate(over="ignore"):
                level = float(np.exp(height)) if is_log else height
        # A root of lower dimension has its own scale.
        ranges = self.locator.level_ranges()
        columns = {name: own[kept] for name, own in self.columns.items() if name != "prominence"}
        own = as_floats(columns["birth"][rows])
        lifts = 0 if ranges is None else ranges[0, forest.origins[rows]] - own
        columns = recut(columns, rows, new, level, lifts, height if is_log else None)
        is_rounded = self.columns["mass"].dtype == object and columns["mass"].dtype != object
        accuracy = self.accuracy
        if len(rows) and accuracy != "estimated" and not locator.nodes_are_exact:
            accuracy = "numerical"
        elif is_rounded and accuracy == "exact":
            accuracy = "certified"
        return dataclasses.replace(forest, columns=columns, locator=locator, accuracy=accuracy)

    def _logarithm(self, level: Number) -> float:
        """That of a level. A cluster's own birth or peak must not round to either side."""
        if (level := as_real(level, "level")) <= 0:
            return -math.inf
        own = (self.floats(f"log_{name}")[self.floats(name) == level] for name in ("birth", "peak"))
        return float(np.concatenate([*own, [math.log(level)]])[0])

    def _level_keeping(self, share: Number | None, ceilings: Floats) -> float:
        if not 0 < (share := as_real(share, "mass")) <= 1:
            raise InvalidInput(f"mass must be a share above 0 and at most 1, not {share:g}")
        if share == 1 or not len(self):
            return -math.inf
        if self.floats("birth").min() < 0:
            raise InvalidInput("mass needs levels that are not negative; cut with above(0) first")
        # Sums round, and a share that is met exactly must not take in one more level.
        wanted = share * self.floats("mass")[self.parents < 0].sum() * (1 - 1e-13)
        return self.locator.level_keeping(self._pruning, ceilings, wanted)

    def prune(
        self, *, min_prominence: Number = 0, min_size: Number = 0, min_mass: Number = 0
    ) -> Self:
        """Drop the clusters below a minimum, with their descendants, and then every only child.

        What stays keeps its set and its numbers, so pruning twice equals pruning once with the
        larger minima.

        Parameters
        ----------
        min_prominence, min_mass
            The least prominence and the least mass to keep.
        min_size
            The least number of cells or rows to keep, for a forest that has them.
        """
        wanted = np.ones(len(self), bool)
        minima = {"prominence": min_prominence, "size": min_size, "mass": min_mass}
        for name, given in minima.items():
            minimum = as_real(given, f"min_{name}")
            if minimum < 0:
                raise InvalidInput(f"min_{name} must not be negative, but is {given}")
            if minimum == 0:
                continue
            if name == "size" and name not in self.columns:
                raise InvalidInput("min_size counts cells or rows, and this forest has none")
            wanted &= ~(self.floats(name) < minimum)
        return self._keeping(structure_within(self.parents, wanted)[0])

    def select(self, wanted: ArrayLike) -> Self:
        """Keep the clusters whose entry in ``wanted`` is True, but for every only child."""
        chosen = real_array(wanted, "wanted")
        if (chosen.dtype != bool and chosen.size) or chosen.shape != (len(self),):
            raise InvalidInput(f"wanted must be {len(self)} booleans, one for each cluster")
        stays = chosen.astype(bool)
        kept = np.flatnonzero(stays)
        parents = nearest_kept(self.parents, kept)[self.parents[kept]]
        stays[kept] = structure_within(parents, np.ones(len(kept), bool))[0]
        return self._keeping(stays)

    def _keeping(self, stays: Mask) -> Self:
        return self._rows(np.flatnonzero(stays), {**self.columns, "prominence": self._prominences})

    def _rows(self, kept: Indices, columns: Mapping[str, Array]) -> Self:
        owner, is_whole = nearest_kept(self.parents, kept), self._origin is None
        return dataclasses.replace(
            self,
            parents=owner.take(self.parents.take(kept)),
            columns={name: column[kept] for name, column in columns.items()},
            _origin=kept if self._origin is None else self._origin[kept],
            _owner=owner if self._owner is None else owner[self._owner],
            _unpruned_masses=self.columns["mass"] if is_whole else self._unpruned_masses,
            _colours=None if self._colours is None else self._colours[kept],
        )

    def table(self, *, exact: bool = False, above_birth: bool = False) -> dict[str, Array]:
        """A dict of columns with one row for each cluster, as ``pandas.DataFrame`` accepts.

        A root's ``parent`` is -1. ``mode_k`` and ``saddle_k`` are the coordinates of a cluster's
        summit and of the pass at its birth. Axes with names appear under those too.

        Parameters
        ----------
        exact
            Keep exact values, which otherwise become floats.
        above_birth
            Give the masses and moments of f minus each cluster's own birth, so that a background
            does not pull them. ``width_k`` is the standard deviation along an axis.
        """
        exact, above_birth = as_flag(exact, "exact"), as_flag(above_birth, "above_birth")
        locator, pruning = self.locator, self._pruning
        columns = {
            "index": np.arange(len(self)),
            "parent": self.parents,
            "is_leaf": self.is_leaf,
            "birth": self.columns["birth"],
            "peak": self.columns["peak"],
            "prominence": self._prominences,
            **self.columns,
        }
        columns |= locator.columns(pruning) | dict(self.columns)
        modes = np.broadcast_to(np.nan, (len(self), 1))
        if "saddle_0" not in columns and self.graph.peak_places is not None:
            modes, saddles = self.places()
            if not len(self) or not np.isnan(modes).all():
                columns |= (by_axis("mode", modes) | by_axis("saddle", saddles)) | columns
        if above_birth:
            births = self.floats("log_birth" if locator.is_logarithmic else "birth")
            modes = np.broadcast_to(modes, (len(self), locator.dimension))
            columns |= locator.above_birth(pruning, births, self.floats("mass"), modes)
        table = {
            name: as_floats(column) if is_exact(column) and not exact else column
            for name, column in with_names(columns, self.column_names).items()
        }
        return unshared(table)

    @cached_property
    def _table(self) -> dict[str, Array]:
        return self.table(exact=True)

    def to_networkx(self) -> nx.DiGraph:
        """A graph of the indices, with edges from parents to children and ``columns`` as data."""
        return digraph(self.parents, self.columns)

    def to_newick(self) -> str:
        """The forest in Newick format. Several roots hang under one unnamed node.

        A cluster is named by its index. Its branch runs from its birth to its split, or to its
        peak if it is a leaf, and has no length if that is infinite.
        """
        # A child of lower dimension has its own scale, on which it is born at 0.
        births, inner = self.level_ranges()[0], np.flatnonzero(~self.is_leaf)
        with np.errstate(all="ignore"):
            lengths = as_floats(self.columns["peak"] - self.columns["birth"])
            lengths[inner] = births[inner + 1] - births[inner]
        return newick(self.parents, map(str, range(len(self))), lengths)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        tree: bool = False,
        numbers: bool | None = None,
        most: int | None = None,
        log: bool | None = None,
        persistence: bool = False,
        axis: int | str | None = None,
    ) -> Axes:
        """Draw the clusters' sets, or the tree if ``tree`` is set or the sets have no picture.

        Parameters
        ----------
        ax
            Matplotlib axes, which are returned. By default, those of a new figure.
        tree
            Draw the tree over the levels, even if the sets have a picture.
        numbers
            Whether to write each leaf's number in `flat_labels`. By default, for up to 20.
        most
            About the most clusters to draw: by default 1,000 sets or 200 branches. A larger forest
            is shown as pruning by mass leaves it.
        log
            Whether the tree's levels are on a logarithmic scale. By default they are, if a linear
            one would flatten the tree.
        axis
            The axis along which a cube is seen, by number or by name. By default the first.
        persistence
            Draw the diagram of `persistence`.
        """
        from ..plot.forest import plot_forest

        return plot_forest(
            self,
            ax,
            tree=tree,
            numbers=numbers,
            most=most,
            log=log,
            persistence=persistence,
            axis=axis,
        )

    def _colour_numbers(self) -> Indices:
        """Each cluster's place in the palette. Pruning changes none."""
        if self._colours is not None:
            return self._colours
        masses = self.columns["mass"] if self._origin is None else self._unpruned_masses
        return colour_numbers(self.graph.tree.parent, np.asarray(masses, float))[self.origins]

    def _coloured(self, most: int = MOST_DRAWN) -> tuple[Shortened, list[str]]:
        """The clusters to show, and their colours."""
        return coloured(self.parents, self.floats("mass"), self._colour_numbers(), most)

    @property
    def _listing(self) -> Listing:
        accuracy = self.accuracy + (f" to {self.tolerance:.2g}" if self.tolerance else "")
        return Listing(
            accuracy,
            self.parents,
            self.columns,
            lambda i: self.locator.describe(int(self.origins[i])),
        )

    def _summary(self) -> Summary:
        return self._listing.table(*self._coloured(MOST_LINES))

    def __repr__(self) -> str:
        return self._listing.indented(shortened(self.parents, self.floats("mass"), MOST_LINES))


@dataclass(frozen=True, slots=True, repr=False)
class Cluster:
    """One cluster of a `ClusterForest`. Each column of the forest's table is an attribute."""

    forest: ClusterForest
    index: int

    @property
    def parent(self) -> Cluster | None:
        """The smallest cluster around this one, or None for a root."""
        index = int(self.forest.parents[self.index])
        return Cluster(self.forest, index) if index >= 0 else None

    @property
    def children(self) -> list[Cluster]:
        """The clusters into which this one splits: none, or at least two."""
        ends = self.forest.ends
        children, index = [], self.index + 1
        while index < ends[self.index]:
            children.append(Cluster(self.forest, index))
            index = int(ends[index])
        return children

    @property
    def birth(self) -> Number:
        """The level above which the cluster stands alone; for a root, the floor."""
        return self._value("birth")

    @property
    def peak(self) -> Number:
        """The highest level in the cluster."""
        return self._value("peak")

    @property
    def prominence(self) -> Number:
        """The summit's rise over the highest pass to one outside that is as high, or the floor."""
        return self.forest._prominences.item(self.index)

    @property
    def mass(self) -> Number:
        """The measure of the cluster, descendants included."""
        return self._value("mass")

    @property
    def size(self) -> int | None:
        """The number of cells or sample points, or None if the measure has neither."""
        return self._value("size") if "size" in self.forest.columns else None

    @property
    def log_birth(self) -> float:
        """The natural logarithm of ``birth``, which does not underflow."""
        return self._logarithm("birth")

    @property
    def log_peak(self) -> float:
        """The natural logarithm of ``peak``, which does not underflow."""
        return self._logarithm("peak")

    @property
    def region(self) -> Any:
        """The cluster as a set."""
        return self.forest.locator.region(int(self.forest.origins[self.index]))

    def _value(self, name: str) -> Any:
        return self.forest.columns[name].item(self.index)

    def _logarithm(self, name: str) -> float:
        if f"log_{name}" in self.forest.columns:
            return self._value(f"log_{name}")
        level = self._value(name)
        if level <= 0:
            return math.nan if level < 0 else -math.inf
        if isinstance(level, int | float):
            return math.log(level)
        import sympy

        return float(sympy.log(sympy.N(level, 30)))

    def __getattr__(self, name: str) -> Any:
        if name != "forest" and not name.startswith("_"):
            table = self.forest.columns if name in self.forest.columns else self.forest._table
            if name in table:
                column = table[name]
                return column[self.index] if column.dtype.kind in "mM" else column.item(self.index)
        raise AttributeError(f"this cluster has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return sorted({*object.__dir__(self), *self.forest._table})

    def __repr__(self) -> str:
        return f"Cluster({self.forest._listing.line(self.index)})"


#: `cluster`, as handed to an engine that needs others.
Clusterer = Callable[..., ClusterForest]
Forest = TypeVar("Forest", bound=ClusterForest)


def build_forest(
    locator: Locator,
    columns: Mapping[str, Array],
    accuracy: Accuracy,
    tolerance: float = 0.0,
    relative_tolerance: float | None = None,
    *,
    kind: type[Forest] = ClusterForest,  # type: ignore[assignment]
) -> Forest:
    """Sweep the locator's graph, and attach the locator to the resulting tree.

    Parameters
    ----------
    locator
        An engine's answer, with its `PeakGraph`.
    columns
        For the clusters of ``locator.graph.tree``, their ``mass`` and anything else. ``birth`` and
        ``peak`` are the graph's levels, unless they are given here.
    accuracy, tolerance
        What the engine has shown.
    relative_tolerance
        By default, ``tolerance`` as a share of the lowest positive level.
    kind
        A subclass of `ClusterForest` with further methods.
    """
    graph = locator.graph
    levels = {} if "birth" in columns else {"birth": graph.births, "peak": graph.peaks}
    columns = {**levels, **columns}
    if relative_tolerance is None:
        relative_tolerance = share_of_levels(tolerance, columns)
    facts = graph.tree.parent, columns, locator, accuracy, tolerance
    return kind(*facts, relative_tolerance=relative_tolerance)


def share_of_levels(tolerance: float, columns: Mapping[str, Array]) -> float:
    """An error as a share of the lowest positive birth or peak."""
    if not tolerance:
        return 0.0
    levels = np.append(as_floats(columns["birth"]), as_floats(columns["peak"]))
    return min(tolerance / float(levels[levels > 0].min(initial=np.inf)), sys.float_info.max)
