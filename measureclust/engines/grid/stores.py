"""The cells of an array in memory, tile by tile. `chunked` does the same for Dask."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core.arrays import Array, Indices, frozen
from ..._core.checksums import checksum, unchanged
from ..._core.progress import progress
from ..._core.threads import parallel_map
from ...measures.grid import is_lazy
from .basins import renumber
from .labelling import BirthIndex
from .survey import Graph, Rim, Surveyor, all_seams, index_type
from .tiles import Tile, small_tiles

#: ``add(rows, values, start, *known, *totals)`` adds a tile's cells to their clusters' rows.
Adder = Callable[..., None]
#: An array, and ``read(block, start)``, which gives the ``values`` of a tile of it; or no values.
Source = tuple[Any, Callable[[Array, Indices], Any]] | None


class Cells:
    """An array in memory with, after `label`, the cluster of each cell.

    Others may write to a shared array at any moment. Its tiles are therefore copied before they
    are used, and each copy is checked against the first.
    """

    def __init__(
        self, array: Array, surveyor: Surveyor, periodic: tuple[int, ...], *, is_shared: bool
    ) -> None:
        self.array, self.surveyor, self._is_shared = array, surveyor, is_shared
        self._checksums: dict[int, int] = {}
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

    def _core(self, index: int) -> Array:
        """A tile's own cells, as they were surveyed."""
        block = self.array[self.tiles[index].core]
        return unchanged(block.copy(), self._checksums[index]) if self._is_shared else block

    def survey(self) -> tuple[list[Graph], list[Any]]:
        """Each tile's graph and seams."""
        self._labels: Indices = np.empty(self.array.shape, index_type(self.array.size))

        def survey_tile(index: int) -> tuple[Graph, Rim]:
            tile = self.tiles[index]
            blocks = self._pieces(tile)
            if self._is_shared:
                blocks[0] = blocks[0].copy()
                self._checksums[index] = checksum(blocks[0][tile.pieces[0].target])
            levels = self.surveyor.assemble(tile, blocks)
            self._labels[tile.core], graph, rim = self.surveyor.survey(tile, levels)
            return graph, rim

        graphs, rims = zip(*self._each(survey_tile, "finding peaks"), strict=True)
        self._occupied = [rim.peaks > 0 for rim in rims]
        return list(graphs), all_seams(self.tiles, rims)

    def label(self, births: BirthIndex, leaves: list[Indices]) -> None:
        """Turn basins into clusters. ``leaves`` has, for each tile, the leaf of each basin."""

        def label_tile(index: int) -> None:
            if self._occupied[index]:
                tile = self.tiles[index]
                basins = self._labels[tile.core]
                levels = self.surveyor.levels(self._core(index), tile.start)
                self._labels[tile.core] = births.labels(basins, levels, leaves[index])

        self._each(label_tile, "labelling cells")

    def labels(self, owner: Indices | None = None) -> Any:
        """Each cell's cluster, looked up in ``owner`` if it is given."""
        return frozen(renamed(self._labels, owner))

    def _values(self, index: int, source: Source) -> Any:
        if source is None:
            return None
        (array, read), tile = source, self.tiles[index]
        block: Any = self._core(index) if array is self.array else array[tile.core]
        return read(block.compute() if is_lazy(block) else block, tile.start)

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
        with progress(len(self.tiles), "measuring clusters", "tiles") as bar:
            for index, tile in enumerate(self.tiles):
                if self._occupied[index]:
                    labels = np.ascontiguousarray(renamed(self._labels[tile.core], owner))
                    add(labels, self._values(index, source), tile.start, *known, *totals)
                bar.update()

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
