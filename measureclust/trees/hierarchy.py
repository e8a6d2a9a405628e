"""A binary hierarchy of points: a linkage matrix, and the cost of each of its levels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Array, Floats, Indices, Mask, frozen
from .._core.errors import InvalidInput, Undecided
from .._core.kernels import kernel
from .._core.results import Frozen, Summary
from .._core.tables import ColumnNames, RowNames
from .._core.validation import as_count, as_real, finite_floats
from .digraph import digraph
from .linkage import checked_linkage, checked_pairs, subtree_totals
from .text import clipped, counted, left_out, newick

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes
    from scipy.sparse import csr_array

_LEVELS_SHOWN = 8


class Analysis:
    """What the method behind a `Hierarchy` can say about its levels, worked out on demand.

    A method subclasses this. The subclass must pickle, and must own the data that it keeps.
    """

    def numbered(self, labels: Indices) -> Indices:
        """The labels that `Hierarchy.cut` gives, from those in order of first appearance."""
        return labels

    def costs(self, hierarchy: Hierarchy) -> Floats:
        """The cost of every level, for a hierarchy that was built without them."""
        raise Undecided(f"this {hierarchy.objective} hierarchy has no costs")

    def cost(self, hierarchy: Hierarchy, k: int) -> float:
        """The cost of one level, for a hierarchy that was built without them."""
        return float(self.costs(hierarchy)[k - 1])

    def lower_bound(self, hierarchy: Hierarchy, k: int) -> float:
        """A proved bound on the least cost of any ``k`` clusters. No cost is below 0."""
        return 0.0

    def centers(self, hierarchy: Hierarchy, k: int) -> Array:
        """The centre of each cluster of ``hierarchy.cut(k)``, in the order of the labels."""
        raise Undecided(f"this {hierarchy.objective} hierarchy has no centres")

    def columns(
        self, hierarchy: Hierarchy, labels: Indices
    ) -> tuple[dict[str, Array], Floats | None]:
        """What `Hierarchy.table` adds for the clusters of a cut: named columns, and their means."""
        return {}, None

    def suggest_k(self, hierarchy: Hierarchy, count: int, *, most: int | None) -> Any:
        """A ranking of numbers of clusters."""
        raise Undecided(f"this {hierarchy.objective} hierarchy cannot suggest a number of clusters")


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy(Frozen):
    """Nested partitions of n rows, one for each number of clusters from n down to 1.

    ``Hierarchy(Z)`` checks and copies a SciPy linkage matrix, to cut, draw, export or save it.

    Attributes
    ----------
    linkage
        A SciPy linkage matrix of shape ``(n - 1, 4)``. Row ``i`` merges two nodes into node
        ``n + i``, and gives its height and its number of rows. Only under ``connectivity`` can a
        height be lower than the one before.
    objective
        What is measured, such as ``"kmeans"``.
    method
        The name of the method that built the hierarchy.
    guarantee
        The proved worst-case factor between a level's cost and the optimum, or None.
    column_names
        If the points came from a table with named columns, the names of the columns of `centers`.
    row_names
        If they came from up to 300 rows with a pandas index, its entries as text.
    """

    linkage: Floats
    #: None leaves the costs to ``_analysis``, where finding all of them would take long.
    _costs: Floats | None = None
    objective: str = "unscored"
    method: str = "given"
    guarantee: float | None = None
    _analysis: Analysis = field(default_factory=Analysis)
    column_names: ColumnNames | None = None
    row_names: RowNames | None = None

    def __post_init__(self) -> None:
        # A method's own hierarchy comes with its analysis, and is valid by construction.
        if type(self._analysis) is Analysis:
            vars(self).update(self._checked_fields())
        super().__post_init__()

    def _checked_fields(self) -> dict[str, object]:
        linkage, costs, guarantee = checked_linkage(self.linkage), self._costs, self.guarantee
        if costs is not None:
            costs = finite_floats(costs, "costs").copy()
            if costs.shape != (len(linkage) + 1,):
                raise InvalidInput(
                    f"costs must have shape ({len(linkage) + 1},), not {costs.shape}"
                )
        for name in ("objective", "method"):
            if not isinstance(getattr(self, name), str):
                raise InvalidInput(f"{name} must be text, not {type(getattr(self, name)).__name__}")
        if guarantee is not None and (guarantee := as_real(guarantee, "guarantee")) < 1:
            raise InvalidInput(f"guarantee must be at least 1, not {guarantee}")
        return {"linkage": linkage, "_costs": costs, "guarantee": guarantee}

    @property
    def costs(self) -> Floats:
        """``costs[k - 1]`` is the objective's value for ``k`` clusters."""
        return frozen(self._analysis.costs(self)) if self._costs is None else self._costs

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.linkage) + 1

    @property
    def heights(self) -> Floats:
        """The height of each merge."""
        return self.linkage[:, 2]

    @property
    def parents(self) -> Indices:
        """The parent of each of the 2n - 1 nodes, or -1 for the root, which is the last."""
        parents = np.full(2 * self.size - 1, -1)
        parents[self.linkage[:, :2].astype(np.int64)] = np.arange(self.size, len(parents))[:, None]
        return parents

    def cut(self, k: int | None = None, *, height: float | None = None) -> Indices:
        """One label for each row, numbered from 0 in order of first appearance.

        An estimator's ``hierarchy_`` numbers them as the estimator does.

        Parameters
        ----------
        k
            The exact number of clusters, from 1 to n.
        height
            Instead of ``k``: the largest nodes in which no merge is above this height.
        """
        if (k is None) == (height is None):
            raise InvalidInput("cut takes either k or height")
        if k is None:
            is_high = np.r_[np.zeros(self.size), self.heights > as_real(height, "height")]
            is_made = subtree_totals(self.linkage[:, :2].astype(np.int32), is_high) == 0
            labels = _labels_after(self.linkage, self.size - 1, is_made[self.size :])
        else:
            labels = _labels_after(self.linkage, self.size - self._level(k), None)
        return self._analysis.numbered(labels)

    def table(self, k: int) -> dict[str, Array]:
        """Columns that ``pandas.DataFrame`` accepts, with a row for each cluster of ``cut(k)``.

        They are ``cluster``, ``size`` in rows, ``weight``, the cluster's own ``cost``, and for each
        column of the points its weighted mean, such as ``mean_age`` or ``mean_0``. What the
        hierarchy does not know is left out.
        """
        labels = self.cut(self._level(k))
        sizes = np.bincount(labels)
        columns, means = self._analysis.columns(self, labels)
        table = {"cluster": np.arange(len(sizes)), "size": sizes, "weight": sizes * 1.0, **columns}
        if means is not None:
            names = self.column_names or range(means.shape[1])
            table |= {f"mean_{name}": mean for name, mean in zip(names, means.T, strict=True)}
        return table

    def cost(self, k: int) -> float:
        """The objective's value for ``cut(k)``."""
        if self._costs is None:
            return self._analysis.cost(self, self._level(k))
        return float(self._costs[self._level(k) - 1])

    def lower_bound(self, k: int) -> float:
        """A proved bound: no partition into ``k`` clusters costs less."""
        return self._analysis.lower_bound(self, self._level(k))

    def centers(self, k: int) -> Array:
        """The centre of each cluster of ``cut(k)``, in the order of the labels."""
        return self._analysis.centers(self, self._level(k))

    def suggest_k(self, count: int = 5, *, most: int | None = None) -> Any:
        """A few numbers of clusters for `ward` or `linkage`, with the evidence for each.

        Parameters
        ----------
        count
            The most suggestions to give.
        most
            The largest number of clusters to consider. By default it is 20 more than twice the
            number of groups that `estimate` finds.

        Returns
        -------
        Suggestions
            The most plausible comes first, and its number is ``best``.
        """
        return self._analysis.suggest_k(self, count, most=most)

    def _level(self, k: int) -> int:
        return as_count(k, "k", least=1, most=self.size)

    def _node_heights(self) -> Floats:
        return np.concatenate([np.zeros(self.size), self.heights])

    def to_networkx(self) -> nx.DiGraph:
        """A graph of the nodes with ``height`` and ``size``, and edges from parents to children."""
        sizes = np.append(np.ones(self.size), self.linkage[:, 3]).astype(np.int64)
        return digraph(self.parents, {"height": self._node_heights(), "size": sizes})

    def to_newick(self, names: Iterable[object] | None = None) -> str:
        """The tree in Newick format. A branch is as long as the difference of two heights.

        ``names`` holds one name for each row. By default a row is named by its index.
        """
        leaves = leaf_names(names, self.size)
        parents, heights = self.parents, self._node_heights()
        lengths = np.append(heights[parents[:-1]] - heights[:-1], np.inf)
        return newick(parents, leaves, lengths)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        k: int | None = None,
        labels: Iterable[object] | None = None,
        names: Iterable[object] | None = None,
        most: int | None = None,
    ) -> Axes:
        """Draw the dendrogram, and return the Matplotlib axes.

        Parameters
        ----------
        ax
            Matplotlib axes. By default, those of a new figure.
        k
            Colour the clusters of ``cut(k)``, and mark the height of that cut.
        labels, names
            Either gives one name for each row, shown for up to 300 rows. By default they are
            ``row_names``, or else the indices of up to 60.
        most
            The most branches to draw. By default, all for up to 300 rows, and otherwise 100. Below
            the highest merges, each cluster is a wedge whose width grows with its number of rows.
        """
        from ..plot.hierarchy import draw

        if labels is not None and names is not None:
            raise InvalidInput("plot takes either labels or names")
        if labels is not None:
            names = leaf_names(labels, self.size, "labels")
        return draw(self, ax, k, self.row_names if names is None else names, most)

    def _summary(self) -> Summary:
        kind = clipped(f"{self.method}, {self.objective}", 50)
        heading = f"Hierarchy ({kind}): {counted(self.size, 'row')}"
        if self.guarantee is not None:
            heading += f", within {self.guarantee:.4g} times the optimum"
        # Costs that have not been worked out yet could take long.
        columns = {} if self._costs is None else {"cost": self._costs[:_LEVELS_SHOWN]}
        columns["height"] = np.append(self.heights[::-1][:_LEVELS_SHOWN], 0)
        rows = [
            [str(level + 1), *(f"{column[level]:.6g}" for column in columns.values())]
            for level in range(min(self.size, _LEVELS_SHOWN))
        ]
        below = left_out(self.size - len(rows), "finer level")
        return Summary([heading], ["k", *columns], rows, below)


def read_pairs(tree: object, n: int) -> Indices:
    """The two nodes that each merge of a tree on ``n`` rows unites."""
    linkage = tree.linkage if isinstance(tree, Hierarchy) else finite_floats(tree, "tree")
    if linkage.ndim != 2 or linkage.shape[1] != 4:
        raise InvalidInput(
            "tree must be a Hierarchy or a linkage matrix of shape (n - 1, 4), but has shape "
            f"{linkage.shape}"
        )
    return checked_pairs(linkage[:, :2], n)


def cluster_means(rows: Floats | csr_array, labels: Indices, weights: Floats) -> Floats:
    """Each cluster's weighted mean. One without weight gets the plain mean of its rows."""
    from scipy.sparse import csc_array

    weights = np.where(np.bincount(labels, weights)[labels] > 0, weights, 1.0)
    shares = weights / np.bincount(labels, weights)[labels]
    averaging = csc_array((shares, labels, np.arange(len(labels) + 1)))
    if not isinstance(rows, np.ndarray):
        return (averaging @ rows).toarray()
    # Offsets from one of its rows keep the digits of a tight cluster far out.
    anchors = rows[np.unique(labels, return_index=True)[1]]
    return anchors + averaging @ (rows - anchors[labels])


def leaf_names(names: Iterable[object] | None, count: int, name: str = "names") -> list[str]:
    """The given names of ``count`` rows as text, or else their indices."""
    if names is None:
        return list(map(str, range(count)))
    if isinstance(names, str | bytes | Mapping | Set) or not np.iterable(names):
        raise InvalidInput(f"{name} must be a sequence of names, not {type(names).__name__}")
    leaves = list(map(str, islice(names, count + 1)))
    if len(leaves) != count:
        found = len(leaves) if len(leaves) < count else "more"
        raise InvalidInput(f"{name} must hold {counted(count, 'name')}, not {found}")
    return leaves


@kernel
def _labels_after(linkage: Floats, merges: int, is_made: Mask | None) -> Indices:
    """The partition that the first merges make, or some, labelled in order of first appearance."""
    n = len(linkage) + 1
    top = np.arange(n + merges)
    for row in range(merges - 1, -1, -1):
        if is_made is None or is_made[row]:
            top[int(linkage[row, 0])] = top[int(linkage[row, 1])] = top[n + row]
    label_of = np.full(n + merges, -1)
    labels = np.empty(n, np.int64)
    count = 0
    for leaf in range(n):
        if label_of[top[leaf]] < 0:
            label_of[top[leaf]] = count
            count += 1
        labels[leaf] = label_of[top[leaf]]
    return labels
