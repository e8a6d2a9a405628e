"""What the geometries of shapes, simple measures and atoms have in common."""

from ...trees.geometry import Geometry


class OfSets(Geometry):
    """A geometry whose regions are explicit sets, so that their dimension decides the picture."""

    def _lies_in(self, dimension: int) -> None:
        vars(self).update(dimension=dimension, picture={1: "line", 2: "plane"}.get(dimension))

    def describe(self, index: int) -> str:
        return str(self.region(index)) if self.dimension == 1 else ""
