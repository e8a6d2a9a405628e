"""The pictures' colours, for panels of one's own."""

from .._core.arrays import Floats
from .._core.errors import InvalidInput
from .._core.validation import as_count
from ..trees.forest import ClusterForest
from ..trees.hierarchy import Hierarchy
from .hierarchy import cut_colours
from .style import rgb_table


def colours(result: ClusterForest | Hierarchy, k: int | None = None) -> Floats:
    """The colour that each cluster has in the pictures of a forest, or of a hierarchy's cut.

    Parameters
    ----------
    result
        A `ClusterForest` or a `Hierarchy`.
    k
        For a hierarchy, the number of clusters.

    Returns
    -------
    ndarray of shape (clusters + 1, 3)
        Red, green and blue from 0 to 1. The last row is for the label -1, so the array can be
        indexed by ``forest.labels``, ``forest.locate(X)`` or ``hierarchy.cut(k)``. A cluster that
        the pictures leave out has the colour of the nearest shown one around it.
    """
    if isinstance(result, Hierarchy):
        return rgb_table(cut_colours(result, as_count(k, "k", least=1, most=result.size)))
    if not isinstance(result, ClusterForest):
        kind = type(result).__name__
        raise InvalidInput(f"result must be a ClusterForest or a Hierarchy, not {kind}")
    if k is not None:
        raise InvalidInput("k must be None for a forest")
    shown, own = result._coloured()
    return rgb_table(own)[shown.owner]
