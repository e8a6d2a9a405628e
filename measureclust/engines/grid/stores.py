"""The cells of an array in memory, tile by tile. `chunked` does the same for Dask."""

import copy
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice
from threading import get_ident
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ..._core.arrays import Array, CellArray, Floats, Indices, frozen
from ..._core.checksums import checksum, unchanged
from ..._core.progress import progress
from ..._core.threads import get_threads, parallel_map
from ...measures.cells import is_lazy
from .labelling import BirthIndex
from .passes import CellGraph, Passes
from .scanning import TileBorder, TileScanner, all_seams, index_type, renamed
from .tiles import PaddedBlock, Tile, chunks_of, small_tiles

#: ``add(rows, values, start, *known, *totals)`` adds a tile's cells to their clusters' rows.
Adder = Callable[..., None]
#: An array, and ``read(block, start)``, which gives the ``values`` of a tile of it; or no values.
Source = tuple[CellArray, Callable[[Array, Indices], Floats]] | None
Collector = Callable[..., Array]
Tasks = Sequence[tuple[object, ...]]
T = TypeVar("T")

_FRAME_CELLS = 2**25
#: For each thread, the most tiles that wait to be used.
_TILES_AHEAD = 16


class CellStore(ABC):
    """The cells of an array, tile by tile, with their basins and clusters."""

    array: CellArray
    scanner: TileScanner
    periodic: tuple[int, ...]
    tiles: list[Tile]

    @abstractmethod
    def scan(self) -> tuple[list[CellGraph], list[list[Passes]]]:
        """Each tile's graph and seams."""

    @abstractmethod
    def label(
        self,
        births: BirthIndex,
        leaves: list[Indices],
        add: Adder,
        totals: tuple[Array, ...],
    ) -> None:
        """Learn the tree and the leaf of each tile's peaks, and `accumulate` the cells' values."""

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
        results: list[T] = []
        self._in_turn(function, lambda _, result: results.append(result), description)
        return results

    def _in_turn(
        self, read: Callable[[int], T], use: Callable[[int, T], object], description: str
    ) -> None:
        """Threads ``read`` the tiles, and between its own the caller ``use``s them in their order.

        So sums round in one way, and what is kept lies in the caller's heap and not in many.
        """
        waiting, caller, ready = deque(range(len(self.tiles))), get_ident(), dict[int, T]()

        def use_ready() -> None:
            while waiting and waiting[0] in ready:
                use(waiting[0], ready.pop(waiting[0]))
                waiting.popleft()
                bar.update()

        def step(index: int) -> None:
            ready[index] = read(index)
            if get_ident() == caller:
                use_ready()

        with progress(len(waiting), description, "tiles") as bar:
            while waiting:
                parallel_map(step, list(islice(waiting, _TILES_AHEAD * get_threads())))
                use_ready()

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

    def scan(self) -> tuple[list[CellGraph], list[list[Passes]]]:
        self._labels = np.empty(self.array.shape, index_type(self.array.size))

        def scan_tile(index: int) -> tuple[CellGraph, TileBorder]:
            tile = self.tiles[index]
            blocks = self._pieces(tile)
            if self._is_shared:
                blocks[0] = blocks[0].copy()
                self._checksums[index] = checksum(blocks[0][tile.pieces[0].target])
            levels = self.scanner.assemble(tile, blocks)
            self._labels[tile.core], graph, border = self.scanner.scan(tile, levels)
            return graph, border

        def keep(_: int, scanned: tuple[CellGraph, TileBorder]) -> None:
            graphs.append(scanned[0].copy())
            borders.append(scanned[1])

        graphs, borders = list[CellGraph](), list[TileBorder]()
        self._in_turn(scan_tile, keep, "finding peaks")
        self._occupied = [border.peaks > 0 for border in borders]
        return graphs, all_seams(self.tiles, borders)

    def label(
        self, births: BirthIndex, leaves: list[Indices], add: Adder, totals: tuple[Array, ...]
    ) -> None:
        scanner = self.scanner

        def labelled(index: int) -> tuple[Indices, Array]:
            tile, block = self.tiles[index], self._core(index)
            grades = scanner.grades(block, tile.start)
            self._labels[tile.core] = own = births.labels(
                self._labels[tile.core], grades, leaves[index]
            )
            are_values = scanner.distinct is None and not scanner.zero
            return own, grades if are_values else scanner.reader.values(block, tile.start)

        self._add_tiles(labelled, add, totals)

    def _add_tiles(
        self,
        read: Callable[[int], tuple[Indices, Array | None]],
        add: Adder,
        rest: tuple[Array, ...],
    ) -> None:
        def use(index: int, cells: tuple[Indices, Array | None] | None) -> None:
            if cells is not None:
                add(*cells, self.tiles[index].start, *rest)

        self._in_turn(lambda i: read(i) if self._occupied[i] else None, use, "measuring clusters")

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
        def read(index: int) -> tuple[Indices, Array | None]:
            labels = renamed(self._labels[self.tiles[index].core], owner)
            return np.ascontiguousarray(labels), self._values(index, source)

        self._add_tiles(read, add, (*known, *totals))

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
