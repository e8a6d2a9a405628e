"""The clustering of a measure: a parent array with columns, and light views of its rows."""

from __future__ import annotations

import dataclasses
import math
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
from .._core.validation import as_flag, as_points, as_real, real_array
from .colours import MOST_DRAWN, colour_numbers, coloured
from .graph import PeakGraph
from .locator import Locator, Pruning
from .shortening import Shortened, shortened
from .text import MOST_LINES, Listing, newick
from .walks import structure_within, subtree_ends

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
        return np.append(self.parents[1:], -1)[: len(self)] != np.arange(len(self))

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
        ranges = self.locator.level_ranges()
        if ranges is None:
            return np.array([self.floats("birth"), self.floats("peak")])
        return ranges[:, self.origins]

    def places(self) -> Floats:
        """The ``(2, c, d)`` places of each cluster's summit and birth pass, or NaN."""
        graph, locator = self.graph, self.locator
        found = np.full((2, len(self), locator.dimension), np.nan)
        tables = (graph.peak_places, graph.tree.summit), (graph.pass_places, graph.tree.birth_pass)
        for points, (places, rows) in zip(found, tables, strict=True):
            if places is not None:
                own = rows[self.origins]
                points[own >= 0] = locator.coordinates(places[own[own >= 0]])
        return found

    def heirs(self, clusters: Indices) -> Indices:
        """For clusters as numbered before any pruning, their nearest remaining ancestors."""
        return clusters if self._owner is None else self._owner[clusters]

    def floats(self, name: str) -> Floats:
        """One column as floats, ``prominence`` included."""
        names = ["prominence", *self.columns]
        if not isinstance(name, str) or name not in names:
            raise InvalidInput(f"name must be one of {', '.join(names)}, not {name!r}")
        return as_floats(self._prominence() if name == "prominence" else self.columns[name])

    def _prominence(self) -> Array:
        with np.errstate(all="ignore"):  # Both can overflow where only logarithms fit.
            return self.columns["peak"] - self.columns["birth"]

    def locate(self, points: Data) -> Indices:
        """The index of the deepest cluster that holds each of the ``(n, d)`` points, or -1."""
        dimension, names = self.locator.dimension, self.column_names
        clean = as_points(points, "points", dimension=dimension, columns=names)
        return self.heirs(self.locator.locate(clean))

    @property
    def labels(self) -> CellArray:
        """`locate` for the cells or rows that the forest was built from, if there are any."""
        # A Dask array cannot be made read-only, but its copy is only a recipe.
        return frozen(self._labels) if isinstance(self._labels, np.ndarray) else self._labels.copy()

    @cached_property
    def _labels(self) -> CellArray:
        return self.locator.labels(self._owner)

    def prune(
        self, *, min_prominence: Number = 0, min_size: Number = 0, min_mass: Number = 0
    ) -> Self:
        """Drop the clusters below a minimum, then remove chains. Prominence is peak - birth.

        What stays keeps its set, birth, peak and mass, so pruning twice equals pruning once with
        the larger minima.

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
        return self.select(wanted)

    def select(self, wanted: ArrayLike) -> Self:
        """Drop each cluster whose entry in ``wanted`` is False, with its descendants and chains."""
        chosen = real_array(wanted, "wanted")
        if (chosen.dtype != bool and chosen.size) or chosen.shape != (len(self),):
            raise InvalidInput(f"wanted must be {len(self)} booleans, one for each cluster")
        stays, owner = structure_within(self.parents, chosen.astype(bool))
        kept, is_whole = np.flatnonzero(stays), self._origin is None
        return dataclasses.replace(
            self,
            parents=owner[self.parents[kept]],
            columns={name: column[kept] for name, column in self.columns.items()},
            _origin=self.origins[kept],
            _owner=owner if self._owner is None else owner[self._owner],
            _unpruned_masses=self.columns["mass"] if is_whole else self._unpruned_masses,
            _colours=None if self._colours is None else self._colours[kept],
        )

    def table(self, *, exact: bool = False) -> dict[str, Array]:
        """A dict of columns with one row for each cluster, as ``pandas.DataFrame`` accepts.

        Exact values become floats unless ``exact`` is set. A root's ``parent`` is -1.
        """
        exact = as_flag(exact, "exact")
        columns = {
            "index": np.arange(len(self)),
            "parent": self.parents,
            "is_leaf": self.is_leaf,
            "birth": self.columns["birth"],
            "peak": self.columns["peak"],
            "prominence": self._prominence(),
            **self.columns,
        }
        columns |= self.locator.columns(self._pruning) | dict(self.columns)
        return {
            name: as_floats(column) if column.dtype == object and not exact else column.copy()
            for name, column in columns.items()
        }

    def to_networkx(self) -> nx.DiGraph:
        """A graph of the indices, with edges from parents to children and the columns as data."""
        import networkx as nx

        graph = nx.DiGraph()
        rows = zip(*(column.tolist() for column in self.columns.values()), strict=True)
        graph.add_nodes_from(enumerate(dict(zip(self.columns, row, strict=True)) for row in rows))
        graph.add_edges_from((up, i) for i, up in enumerate(self.parents.tolist()) if up >= 0)
        return graph

    def to_newick(self) -> str:
        """The forest in Newick format. Several roots hang under one unnamed node.

        A cluster is named by its index. Its branch runs from its birth to its split, or to its
        peak if it is a leaf, and has no length if that is infinite.
        """
        # A child of lower dimension has its own scale, on which it is born at 0.
        births, lengths = self.level_ranges()[0], self.floats("prominence")
        inner = np.flatnonzero(~self.is_leaf)
        with np.errstate(all="ignore"):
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
    ) -> Axes:
        """Draw the clusters' sets, or the tree if ``tree`` is set or the sets have no picture.

        Parameters
        ----------
        ax
            Matplotlib axes, which are returned. By default, those of a new figure.
        tree
            Draw the tree over the levels, even if the sets have a picture.
        numbers
            Whether to write the clusters' indices. By default, for up to 20 clusters.
        most
            About the most clusters to draw: by default 1,000 sets or 200 branches. A larger forest
            is shown as pruning by mass leaves it.
        log
            Whether the tree's levels are on a logarithmic scale. By default they are, if a linear
            one would flatten the tree.
        """
        from ..plot.forest import plot_forest

        return plot_forest(self, ax, tree=tree, numbers=numbers, most=most, log=log)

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
    """One cluster of a `ClusterForest`. Each of the forest's columns is an attribute."""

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
        """``peak - birth``."""
        return self.peak - self.birth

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
        if name != "forest" and name in self.forest.columns:
            return self._value(name)
        raise AttributeError(f"this cluster has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return sorted({*object.__dir__(self), *self.forest.columns})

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
    kind
        A subclass of `ClusterForest` with further methods.
    """
    graph = locator.graph
    levels = {} if "birth" in columns else {"birth": graph.births, "peak": graph.peaks}
    return kind(graph.tree.parent, {**levels, **columns}, locator, accuracy, tolerance)


def as_floats(column: Array) -> Floats:
    """A column, exact or not, in floats."""
    with np.errstate(over="ignore"):  # An exact level can lie beyond the floats.
        return np.asarray(column, dtype=np.float64)
