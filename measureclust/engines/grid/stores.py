"""The cells of an array in memory, tile by tile. `chunked` does the same for Dask."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ..._core.arrays import Array, CellArray, Floats, Indices, frozen
from ..._core.checksums import checksum, unchanged
from ..._core.progress import progress
from ..._core.threads import parallel_map
from ...measures.grid import is_lazy
from .labelling import BirthIndex
from .passes import Passes
from .scanning import TileBorder, TileGraph, TileScanner, all_seams, index_type, renamed
from .tiles import Tile, small_tiles

#: ``add(rows, values, start, *known, *totals)`` adds a tile's cells to their clusters' rows.
Adder = Callable[..., None]
#: An array, and ``read(block, start)``, which gives the ``values`` of a tile of it; or no values.
Source = tuple[CellArray, Callable[[Array, Indices], Floats]] | None
Collector = Callable[[Indices, Indices], Array]
T = TypeVar("T")


class CellStore(ABC):
    """The cells of an array, tile by tile, with their basins and clusters."""

    array: CellArray
    tiles: list[Tile]

    @abstractmethod
    def scan(self) -> tuple[list[TileGraph], list[list[Passes]]]:
        """Each tile's graph and seams."""

    @abstractmethod
    def label(self, births: BirthIndex, home: Indices, numbers: list[Indices]) -> None:
        """Learn the tree. ``numbers`` has each tile's peaks, and ``home`` the leaf of each."""

    @abstractmethod
    def basins(self) -> CellArray:
        """The peak that each cell reaches without descending, or -1. The tiles are read again."""

    @abstractmethod
    def labels(self, owner: Indices | None = None) -> CellArray:
        """Each cell's cluster, looked up in ``owner`` if it is given."""

    @abstractmethod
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

    @abstractmethod
    def collect(self, function: Collector, owner: Indices | None) -> list[Array]:
        """``function(labels, start)`` for each tile."""


class Cells(CellStore):
    """An array in memory with, after `label`, the cluster of each cell.

    Others may write to a shared array at any moment. Its tiles are therefore copied before they
    are used, and each copy is checked against the first.
    """

    def __init__(
        self, array: Array, scanner: TileScanner, periodic: tuple[int, ...], *, is_shared: bool
    ) -> None:
        self.array, self.scanner, self._is_shared = array, scanner, is_shared
        self._checksums: dict[int, int] = {}
        self.tiles = small_tiles(array.shape, scanner.halo, periodic)

    def _each(self, function: Callable[[int], T], description: str) -> list[T]:
        def step(index: int) -> T:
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
        """A tile's own cells, as they were scanned."""
        block = self.array[self.tiles[index].core]
        return unchanged(block.copy(), self._checksums[index]) if self._is_shared else block

    def scan(self) -> tuple[list[TileGraph], list[list[Passes]]]:
        self._labels: Indices = np.empty(self.array.shape, index_type(self.array.size))

        def scan_tile(index: int) -> tuple[TileGraph, TileBorder]:
            tile = self.tiles[index]
            blocks = self._pieces(tile)
            if self._is_shared:
                blocks[0] = blocks[0].copy()
                self._checksums[index] = checksum(blocks[0][tile.pieces[0].target])
            levels = self.scanner.assemble(tile, blocks)
            self._labels[tile.core], graph, border = self.scanner.scan(tile, levels)
            return graph, border

        graphs, borders = zip(*self._each(scan_tile, "finding peaks"), strict=True)
        self._occupied = [border.peaks > 0 for border in borders]
        return list(graphs), all_seams(self.tiles, borders)

    def label(self, births: BirthIndex, home: Indices, numbers: list[Indices]) -> None:
        self._numbers = numbers

        def label_tile(index: int) -> None:
            if self._occupied[index]:
                tile = self.tiles[index]
                basins = self._labels[tile.core]
                levels = self.scanner.levels(self._core(index), tile.start)
                self._labels[tile.core] = births.labels(basins, levels, home[numbers[index]])

        self._each(label_tile, "labelling cells")

    def basins(self) -> Indices:
        basins = np.empty_like(self._labels)

        def fill(index: int) -> None:
            tile = self.tiles[index]
            blocks = self._pieces(tile)
            blocks[0] = blocks[0].copy()
            if self._is_shared:
                unchanged(blocks[0][tile.pieces[0].target], self._checksums[index])
            basins[tile.core] = self.scanner.basins(tile, blocks, self._numbers[index])[0]

        self._each(fill, "finding basins")
        return frozen(basins)

    def labels(self, owner: Indices | None = None) -> Indices:
        return frozen(renamed(self._labels, owner))

    def _values(self, index: int, source: Source) -> Floats | None:
        if source is None:
            return None
        (array, read), tile = source, self.tiles[index]
        block: CellArray = self._core(index) if array is self.array else array[tile.core]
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
        with progress(len(self.tiles), "measuring clusters", "tiles") as bar:
            for index, tile in enumerate(self.tiles):
                if self._occupied[index]:
                    labels = np.ascontiguousarray(renamed(self._labels[tile.core], owner))
                    add(labels, self._values(index, source), tile.start, *known, *totals)
                bar.update()

    def collect(self, function: Collector, owner: Indices | None) -> list[Array]:
        return parallel_map(
            lambda tile: function(renamed(self._labels[tile.core], owner), tile.start), self.tiles
        )
