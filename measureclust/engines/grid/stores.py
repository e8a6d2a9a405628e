"""The cells of an array in memory, tile by tile. `chunked` does the same for Dask."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ..._core.arrays import Array, CellArray, Floats, Indices, frozen
from ..._core.checksums import checksum, unchanged
from ..._core.progress import progress
from ..._core.threads import parallel_map
from ...measures.grid import is_lazy
from .labelling import BirthIndex
from .passes import Passes
from .scanning import TileBorder, TileGraph, TileScanner, all_seams, index_type, renamed
from .tiles import PaddedBlock, Tile, chunks_of, small_tiles

#: ``add(rows, values, start, *known, *totals)`` adds a tile's cells to their clusters' rows.
Adder = Callable[..., None]
#: An array, and ``read(block, start)``, which gives the ``values`` of a tile of it; or no values.
Source = tuple[CellArray, Callable[[Array, Indices], Floats]] | None
Collector = Callable[..., Array]
Tasks = Sequence[tuple[object, ...]]
T = TypeVar("T")

_FRAME_CELLS = 2**25


class CellStore(ABC):
    """The cells of an array, tile by tile, with their basins and clusters."""

    array: CellArray
    scanner: TileScanner
    periodic: tuple[int, ...]
    tiles: list[Tile]

    @abstractmethod
    def scan(self) -> tuple[list[TileGraph], list[list[Passes]]]:
        """Each tile's graph and seams."""

    @abstractmethod
    def label(self, births: BirthIndex, home: Indices, numbers: list[Indices]) -> None:
        """Learn the tree. ``numbers`` has each tile's peaks, and ``home`` the leaf of each."""

    @abstractmethod
    def levels(self) -> CellArray:
        """Each cell's level in the graph, or -inf. The tiles are read again."""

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
    def collect(
        self, function: Collector, owner: Indices | None, source: Source = None
    ) -> list[Array]:
        """``function(labels, values, start)`` for each tile."""

    @abstractmethod
    def above(self, level: float) -> "CellStore":
        """The same cells, of which those up to a level of the graph are in no cluster."""

    @abstractmethod
    def framed(self, *arrays: CellArray) -> tuple[list[PaddedBlock], list[Sequence[Any]]]:
        """Large blocks with margins, and in each these arrays. Beyond the array is outside."""

    @abstractmethod
    def run(self, function: Callable[..., T], tasks: Tasks, description: str) -> list[T]:
        """A function's results on arguments among which are `framed` blocks."""

    @abstractmethod
    def joined(
        self,
        function: Callable[..., Array],
        tasks: Tasks,
        frames: list[PaddedBlock],
        dtype: DTypeLike,
    ) -> CellArray:
        """The array whose blocks a function gives."""

    def shared(self, value: object) -> object:
        """An argument that many tasks have in common."""
        return value


def beyond(array: CellArray) -> float:
    """The level or the label of the outside."""
    return -np.inf if array.dtype.kind == "f" else -1


class Cells(CellStore):
    """An array in memory with, after `label`, the cluster of each cell.

    Others may write to a shared array at any moment. Its tiles are therefore copied before they
    are used, and each copy is checked against the first.
    """

    def __init__(
        self, array: Array, scanner: TileScanner, periodic: tuple[int, ...], *, is_shared: bool
    ) -> None:
        self.array, self.scanner, self._is_shared = array, scanner, is_shared
        self.periodic = periodic
        self._checksums: dict[int, int] = {}
        self.tiles = small_tiles(array.shape, scanner.halo, periodic)

    def with_labels(self, labels: Indices) -> "Cells":
        """These cells, told their clusters, so that they are never scanned."""
        self._labels, self._occupied = labels, [True] * len(self.tiles)
        return self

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
        self._labels = np.empty(self.array.shape, index_type(self.array.size))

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
        def label_tile(index: int) -> None:
            if self._occupied[index]:
                tile = self.tiles[index]
                basins = self._labels[tile.core]
                levels = self.scanner.levels(self._core(index), tile.start)
                self._labels[tile.core] = births.labels(basins, levels, home[numbers[index]])

        self._each(label_tile, "labelling cells")

    def levels(self) -> Floats:
        levels = np.empty(self.array.shape)

        def fill(index: int) -> None:
            levels[self.tiles[index].core] = self.scanner.levels(self._core(index))

        self._each(fill, "reading cells")
        return levels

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

    def collect(
        self, function: Collector, owner: Indices | None, source: Source = None
    ) -> list[Array]:
        def of_tile(index: int) -> Array:
            tile = self.tiles[index]
            labels = renamed(self._labels[tile.core], owner)
            return function(labels, self._values(index, source), tile.start)

        return self._each(of_tile, "measuring clusters")

    def above(self, level: float) -> "Cells":
        cut = copy.copy(self)
        cut._labels = np.empty_like(self._labels)

        def cut_tile(index: int) -> None:
            core, is_low = self.tiles[index].core, self.scanner.levels(self._core(index)) <= level
            np.bitwise_or(self._labels[core], -is_low.view(np.int8), out=cut._labels[core])

        self._each(cut_tile, "cutting cells")
        return cut

    def framed(self, *arrays: Array) -> tuple[list[PaddedBlock], list[Sequence[Array]]]:
        halo = self.scanner.halo
        chunks = chunks_of(tuple((n,) for n in self.array.shape), _FRAME_CELLS, halo)
        frames = PaddedBlock.around(chunks, halo, self.periodic)
        wrapped = [(m * (k in self.periodic),) * 2 for k, m in enumerate(halo)]
        closed = [(m * (k not in self.periodic),) * 2 for k, m in enumerate(halo)]
        if self.periodic:
            arrays = tuple(np.pad(array, wrapped, "wrap") for array in arrays)
        padded = parallel_map(lambda own: np.pad(own, closed, constant_values=beyond(own)), arrays)
        return frames, [[array[frame.padded] for array in padded] for frame in frames]

    def run(self, function: Callable[..., T], tasks: Tasks, description: str) -> list[T]:
        return parallel_map(lambda task: function(*task), tasks)

    def joined(
        self,
        function: Callable[..., Array],
        tasks: Tasks,
        frames: list[PaddedBlock],
        dtype: DTypeLike,
    ) -> Array:
        whole = np.empty(self.array.shape, dtype)
        for frame, block in zip(frames, self.run(function, tasks, ""), strict=True):
            whole[frame.box] = block
        return whole
