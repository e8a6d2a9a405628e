"""A forest whose measure no file holds: its tree and table, and perhaps a chart of its sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.errors import InvalidInput
from ..sets.base import Set
from ..trees.graph import PeakGraph
from ..trees.locator import Locator, Picture, Pruning
from ..trees.nodes import Nodes
from .chart import Chart
from .codec import Codec
from .columns import columns_record, read_columns
from .functions import Functions
from .reading import Node
from .writing import Record

UNSAVED = (
    "this needs the measure, which was not saved because it rests on a class of your own or on a "
    "set or number that no file holds; cluster the measure again"
)


@dataclass(frozen=True, eq=False, repr=False)
class TreeLocator(Locator):
    """Printing and tables use what was saved. Whatever needs more is refused."""

    graph: PeakGraph
    dimension: int
    descriptions: Sequence[str]
    extras: dict[str, Array]
    ranges: Floats | None
    chart: Chart | None = None
    #: Why the sets are not at hand.
    obstacle: str = UNSAVED

    tag = "tree"

    @classmethod
    def of(cls, locator: Locator) -> "TreeLocator":
        """What is left of any locator without its sets."""
        tree = locator.graph.tree
        own = np.arange(len(tree.parent))
        # Only the locator itself knows how to read its places.
        peaks, passes = (
            places if places is None else locator.coordinates(places)
            for places in (locator.graph.peak_places, locator.graph.pass_places)
        )
        graph = replace(locator.graph, peak_places=peaks, pass_places=passes).with_tree(tree)
        words = list(map(locator.describe, own.tolist()))
        extras = locator.columns(Pruning(tree.parent, own, None))
        return cls(graph, locator.dimension, words, extras, locator.level_ranges())

    def settled(self) -> Locator:
        """The locator to save in the place of this one."""
        return self

    @property
    def knows_levels(self) -> bool:
        return False

    @property
    def picture(self) -> Picture | None:
        return Picture.PLANE if self.chart and self.dimension == 2 else None

    def level(self, points: Floats) -> Floats:
        raise InvalidInput(self.obstacle)

    def uphill(self, points: Floats) -> Indices:
        raise InvalidInput(self.obstacle)

    def nodes(self, level: float = -np.inf) -> Nodes:
        raise InvalidInput(self.obstacle)

    def region(self, index: int) -> Set:
        return self._chart.region(index)

    def locate(self, points: Floats) -> Indices:
        return self._chart.locate(points)

    def level_ranges(self) -> Floats | None:
        return self.ranges

    def columns(self, pruning: Pruning) -> dict[str, Array]:
        return {name: column[pruning.origins] for name, column in self.extras.items()}

    def describe(self, index: int) -> str:
        return self.descriptions[index]

    @property
    def _chart(self) -> Chart:
        if self.chart is None:
            raise InvalidInput(self.obstacle)
        return self.chart


def _write(locator: TreeLocator) -> Record:
    return {
        "dimension": locator.dimension,
        "descriptions": locator.descriptions,
        "columns": columns_record(locator.extras),
        "ranges": locator.ranges,
        "chart": locator.chart and locator.chart.record(),
    }


def _read(node: Node, graph: PeakGraph, functions: Functions) -> TreeLocator:
    return read_tree(node, graph, node["dimension"].integer(1, 2**20), UNSAVED)


def read_tree(node: Node, graph: PeakGraph, dimension: int, obstacle: str) -> TreeLocator:
    """The fields that format 1 has too."""
    parents = graph.tree.parent
    return TreeLocator(
        graph,
        dimension,
        [text.text() for text in node["descriptions"].list(len(parents))],
        read_columns(node["columns"], len(parents)),
        node["ranges"].floats((2, len(parents)), infinite=True) if node["ranges"] else None,
        Chart.read(node["chart"], parents, dimension, obstacle) if node["chart"] else None,
        obstacle,
    )


TREE = Codec(_write, _read)
