"""Many searches at once for the cheapest point of another colour."""

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.kernels import kernel
from .cloud import Cloud, Room
from .rivals import Rivals, cheapest_rival


class PartnerSearch:
    """A search among fixed points. ``cloud`` and ``lightness`` have the rows in ``order``."""

    def __init__(self, points: Floats, weights: Floats | None = None) -> None:
        self.cloud, self.order = Cloud.of(points)
        self.lightness = np.ones(len(points)) if weights is None else 1 / weights[self.order]

    def nearest(self, queries: Floats, rows: Indices, limits: Floats) -> tuple[Indices, Floats]:
        """For some rows of the queries, the nearest point and its squared distance.

        ``limits`` has a squared distance for every query, at or beyond which the answer is -1.
        """
        count, colours = len(queries), np.zeros(len(self.order), np.int64)
        asked = queries, rows, np.ones(count, np.int64), np.zeros(count), np.arange(count)
        slots, squares = self.cheapest(colours, *asked, limits.copy())
        return np.where(slots < 0, -1, self.order[slots]), squares

    def nearest_other(self, colours: Indices, queries: Floats, query_colours: Indices) -> Indices:
        """The row of the nearest point of another colour, with rows as the constructor got them."""
        count = len(queries)
        alone, unlimited = np.arange(count), np.full(count, np.inf)
        rows, slots = np.argsort(query_colours), np.empty(count, np.int64)
        asked = np.ascontiguousarray(queries), rows, query_colours, np.ones(count)
        slots[rows], _ = self.cheapest(colours[self.order], *asked, alone, unlimited)
        return self.order[slots].astype(np.int64)

    def cheapest(
        self,
        colours: Indices,
        queries: Floats,
        rows: Indices,
        query_colours: Indices,
        lightness: Floats,
        groups: Indices,
        limits: Floats,
    ) -> tuple[Indices, Floats]:
        """Partners and costs for some rows of the queries, as needed to find each group's best.

        A row that cannot get below its group's limit has the partner -1, and that limit as a floor
        under its cost. The limits fall as partners are found.
        """
        rivals = Rivals.of(self.cloud, colours, self.lightness)
        partners, floors = np.empty(len(rows), np.int64), np.empty(len(rows))
        asked = queries, rows, query_colours, lightness, groups, limits
        self.cloud.search(_search, len(rows), rivals, *asked, partners, floors, grain=256)
        return partners, floors


@kernel(_nrt=False)
def _search(
    start: int,
    stop: int,
    cloud: Cloud,
    room: Room,
    rivals: Rivals,
    queries: Floats,
    rows: Indices,
    colours: Indices,
    lightness: Floats,
    groups: Indices,
    limits: Floats,
    partners: Indices,
    floors: Floats,
) -> None:
    """Threads may overwrite each other's limits, but only with a cost that some query achieved."""
    for i in range(start, stop):
        row, group = rows[i], groups[rows[i]]
        partners[i], floors[i] = cheapest_rival(
            cloud, room, rivals, queries, rows[i:], colours[row], lightness[row], limits[group]
        )
        if floors[i] < limits[group]:
            limits[group] = just_above(floors[i])


@kernel(_nrt=False, forceinline=True)
def just_above(cost: float) -> float:
    """A limit under which equal costs are still found, whichever thread came first."""
    return cost * (1 + 2.0**-50)
