"""How one kind of locator is written and read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ..trees.forest import ClusterForest
from ..trees.graph import PeakGraph
from ..trees.locator import Locator
from .functions import Functions
from .reading import Node
from .writing import Record

L = TypeVar("L", bound=Locator)


@dataclass(frozen=True)
class Codec(Generic[L]):
    """Two functions that are inverse. The graph, the columns and any pruning are saved for them."""

    #: It raises `Unstorable` if data cannot describe the locator, and then only the tree is saved.
    write: Callable[[L], Record]
    #: It checks whatever a kernel will use as an index, and searches for nothing.
    read: Callable[[Node, PeakGraph, Functions], L]
    #: The class of the forests that have this locator.
    forest: type[ClusterForest] = ClusterForest
