"""The table of engines: which one clusters which measure."""

from collections.abc import Callable
from functools import partial, singledispatch

from .._core.errors import InvalidInput
from ..axioms.bases import ClusteringBase
from ..measures.base import Measure, Sum
from ..measures.graph import GraphDensity
from ..measures.grid import Grid
from ..measures.mixture import GaussianMixture
from ..trees.forest import Clusterer, ClusterForest

#: An engine with its measure and base. Its keywords are the options of `cluster`.
Engine = Callable[..., ClusterForest]


@singledispatch
def engine_for(P: Measure, base: ClusteringBase, cluster: Clusterer) -> Engine:
    """The engine of a measure. One that needs others is handed ``cluster`` to call them by.

    Each is imported on demand, which spares its user the libraries of the others.
    """
    if base.is_builtin and isinstance(P, Grid):
        from .grid.engine import cluster_grid

        return partial(cluster_grid, P, base)
    if isinstance(P, GraphDensity):
        from .graph.engine import cluster_graph

        return partial(cluster_graph, P, base)
    if base.is_builtin and isinstance(P, GaussianMixture):
        from .mixture.engine import cluster as cluster_mixture

        return partial(cluster_mixture, P, base)
    from ..axioms.simple import SimpleMeasure
    from ..measures.shapes import Indicator, Uniform

    if isinstance(P, SimpleMeasure):
        from .simple.engine import cluster_simple

        return partial(cluster_simple, P, base, cluster)
    if not base.is_builtin:
        from .custom.engine import cluster_under_own_base

        return partial(cluster_under_own_base, P, base, cluster)
    if all(
        isinstance(part, Indicator | Uniform) and part.set.hausdorff_dimension == P.dimension
        for _, part in P.terms
    ):
        from .shapes.engine import cluster_shapes

        return partial(cluster_shapes, P, base)
    from ..measures.density import CurveDensity, Density

    if isinstance(P, Density) and P.dimension == 1 and P.expr is not None:
        from .line.engine import cluster_line

        return partial(cluster_line, P, base)
    from .sum.apart import groups_apart

    if isinstance(P, Density) and len(groups_apart([P], base.tau)) == 1:
        if P.expr is None:
            from .function.engine import cluster_function

            return partial(cluster_function, P, base)
        from .cells.engine import cluster as cluster_cells

        return partial(cluster_cells, P, base)
    if isinstance(P, Sum | Density | CurveDensity | Indicator | Uniform):
        from .sum.engine import cluster_sum

        return partial(cluster_sum, P, base, cluster)
    raise InvalidInput(f"no engine clusters a {type(P).__name__}")
