"""The cells of an array in memory, tile by tile. `chunked` does the same for Dask."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._core.arrays import Array, Indices, frozen
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ..._core.progress import progress
from ..._core.threads import parallel_map
from .basins import renumber
from .labelling import BirthIndex
from .survey import Graph, Rim, Surveyor, all_seams, index_type
from .tiles import Tile, small_tiles

#: ``add(rows, values, start, *known, *totals)`` adds a tile's cells to their clusters' rows.
Adder = Callable[..., None]
#: An array, and ``read(block, start)``, which gives the ``values`` of a tile of it.
Source = tuple[Any, Callable[[Array, Indices], Any]]

_OUTSIDE_BITS = np.float64(-np.inf).view(np.uint64)


class Cells:
    """An array in memory with, after `label`, the cluster of each cell."""

    def __init__(self, array: Array, surveyor: Surveyor, periodic: tuple[int, ...]) -> None:
        self.array, self.surveyor = array, surveyor
        self.tiles = small_tiles(array.shape, surveyor.halo, periodic)

    def _each(self, function: Callable[[int], Any], description: str) -> list[Any]:
        def step(index: int) -> Any:
            result = function(index)
            bar.update()
            return result

        with progress(len(self.tiles), description, "tiles") as bar:
            return parallel_map(step, range(len(self.tiles)))

    def _pieces(self, tile: Tile) -> list[Array]:
        """A tile's cells: in one block, unless its halo wraps."""
        whole = self.array[tile.box]
        if whole.shape == tile.shape:
            return [whole]
        return [self.array[self.tiles[piece.owner].core][piece.source] for piece in tile.pieces]

    def survey(self) -> tuple[list[Graph], list[Any]]:
        """Each tile's graph and seams."""
        self._labels: Indices = np.empty(self.array.shape, index_type(self.array.size))

        def survey_tile(index: int) -> tuple[Graph, Rim]:
            tile = self.tiles[index]
            levels = self.surveyor.assemble(tile, self._pieces(tile))
            self._labels[tile.core], graph, rim = self.surveyor.survey(tile, levels)
            return graph, rim

        graphs, rims = zip(*self._each(survey_tile, "finding peaks"), strict=True)
        self._occupied = [rim.peaks > 0 for rim in rims]
        return list(graphs), all_seams(self.tiles, rims)

    def label(self, births: BirthIndex, leaves: list[Indices]) -> None:
        """Turn basins into clusters. ``leaves`` has, for each tile, the leaf of each basin."""

        def label_tile(index: int) -> int:
            if not self._occupied[index]:
                return 0
            tile = self.tiles[index]
            levels = self.surveyor.levels(self.array[tile.core], tile.start)
            self._labels[tile.core] = births.labels(self._labels[tile.core], levels, leaves[index])
            return _fingerprint(levels.ravel().view(np.uint64))

        self._fingerprints = self._each(label_tile, "labelling cells")

    def require_unchanged(self, *, everywhere: bool) -> None:
        """Refuse an array that has changed, anywhere or in the tiles that hold clusters."""

        def fingerprint(index: int) -> int:
            if not (everywhere or self._occupied[index]):
                return 0
            tile = self.tiles[index]
            levels = self.surveyor.levels(self.array[tile.core], tile.start)
            return _fingerprint(levels.ravel().view(np.uint64))

        if parallel_map(fingerprint, range(len(self.tiles))) != self._fingerprints:
            raise InvalidInput(
                "the array has changed since it was clustered; cluster it again, or pass a copy"
            )

    def labels(self, owner: Indices | None = None) -> Any:
        """Each cell's cluster, looked up in ``owner`` if it is given."""
        return frozen(renamed(self._labels, owner))

    def _blocks(self, owner: Indices | None, source: Source) -> Iterator[Any]:
        array, read = source
        with progress(len(self.tiles), "measuring clusters", "tiles") as bar:
            for tile, occupied in zip(self.tiles, self._occupied, strict=True):
                if occupied:
                    labels = np.ascontiguousarray(renamed(self._labels[tile.core], owner))
                    yield labels, read(np.asanyarray(array[tile.core]), tile.start), tile.start
                bar.update()

    def accumulate(
        self,
        add: Adder,
        owner: Indices | None,
        source: Source,
        known: tuple[Array, ...],
        totals: tuple[Array, ...],
        combine: np.ufunc = np.add,
    ) -> None:
        """Apply ``add`` to all tiles. ``totals`` start at 0, and partial ones ``combine``."""
        for labels, values, start in self._blocks(owner, source):
            add(labels, values, start, *known, *totals)

    def collect(
        self, function: Callable[[Indices, Indices], Any], owner: Indices | None
    ) -> list[Any]:
        """``function(labels, start)`` for each tile."""
        return parallel_map(
            lambda tile: function(renamed(self._labels[tile.core], owner), tile.start), self.tiles
        )


def renamed(labels: Indices, owner: Indices | None) -> Indices:
    """Labels looked up in ``owner``, as after pruning. Its last entry is that of -1."""
    if owner is None:
        return labels
    labels = labels.astype(np.promote_types(labels.dtype, owner.dtype), order="C")
    renumber(labels.ravel(), owner)
    return labels


@kernel
def _fingerprint(words: Indices) -> int:
    """A checksum of the bits of levels, which is 0 if all are outside."""
    total = np.uint64(0)
    for i in range(len(words)):
        word = words[i] ^ _OUTSIDE_BITS
        total += (word ^ (word >> np.uint64(32))) * np.uint64(2 * i + 1)
    return total  # type: ignore[return-value]
