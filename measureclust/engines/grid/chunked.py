"""The cells of a Dask array. Workers reduce its chunks to peaks and passes."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap
from dask.callbacks import Callback
from numpy.typing import DTypeLike

from ..._core.arrays import Array, CellArray, Indices
from ..._core.checksums import checksum, unchanged
from ..._core.progress import progress
from .basins import Watershed
from .labelling import BirthIndex
from .passes import CellGraph, Passes
from .scanning import TileBorder, TileScanner, all_seams, renamed, seams, stitch
from .stores import Adder, CellStore, Collector, Source, T, Tasks, beyond
from .tiles import Box, PaddedBlock, Tile, chunks_of, small_tiles, tiles_of

#: A result that Dask has yet to compute.
Task = Any

_TILE_CELLS = 2**21


def _task(function: Callable[..., object], *arguments: object, **options: int) -> Task:
    return dask.delayed(function, **options)(*arguments)


def _constant(value: object) -> Task:
    """A value that Dask sends once, and does not search for tasks."""
    return dask.delayed(value, traverse=False)


def _computed(tasks: list[Task], description: str) -> list[Any]:
    """The tasks' results from the current scheduler, which reports progress in its own way."""
    with progress(len(tasks), description, "tasks") as bar:
        client = getattr(dask.base.get_scheduler(), "__self__", None)
        if bar.disable:
            return list(dask.compute(*tasks))
        if client is None:
            keys = {task.key for task in tasks}
            with Callback(posttask=lambda key, *_: bar.update(key in keys)):
                return list(dask.compute(*tasks))
        from distributed import as_completed

        futures = client.compute(tasks)
        try:
            results = {}
            for future, result in as_completed(futures, with_results=True):
                results[future] = result
                bar.update()
            return [results[future] for future in futures]
        finally:
            client.cancel(futures)


class ChunkedCells(CellStore):
    """A Dask array. Labels are computed again when they are needed.

    After the `scan`, ``array`` checks each chunk against what was scanned, whoever reads it.
    """

    def __init__(self, array: CellArray, scanner: TileScanner, periodic: tuple[int, ...]) -> None:
        given = tuple(tuple(n for n in lengths if n) for lengths in array.chunks)
        self.chunks = chunks_of(given, _TILE_CELLS, scanner.halo)
        self.array = array.rechunk(self.chunks)
        self.scanner, self.periodic, self._floor = scanner, periodic, -np.inf
        self._in_parts = replace(scanner, adjacency=partial(_in_small_tiles, scanner))
        self.tiles = tiles_of(self.chunks, scanner.halo, periodic)

    def _blocks(self, array: CellArray) -> list[Task]:
        return list(da.asanyarray(array).rechunk(self.chunks).to_delayed().ravel())

    def _pieces(self) -> list[list[Task]]:
        """The blocks of each tile. Halos are cut out first, so whole chunks need not travel."""
        blocks = self._blocks(self.array)
        return [
            [block, *(_task(_cut, blocks[p.owner], p.source) for p in tile.pieces[1:])]
            for tile, block in zip(self.tiles, blocks, strict=True)
        ]

    def scan(self) -> tuple[list[CellGraph], list[list[Passes]]]:
        scanner, tiles = _constant(self._in_parts), list(map(_constant, self.tiles))
        scans = [
            tuple(_task(_scan, scanner, tile, pieces, nout=3))
            for tile, pieces in zip(tiles, self._pieces(), strict=True)
        ]
        graphs, borders, checksums = zip(*scans, strict=True)
        tile_seams = [
            _task(seams, constant, border, [borders[piece.owner] for piece in tile.pieces[1:]])
            for tile, constant, border in zip(self.tiles, tiles, borders, strict=True)
        ]
        found = _computed([*graphs, *tile_seams, *checksums], "finding peaks")
        n = len(graphs)
        expected = da.from_array(np.reshape(found[2 * n :], self.array.numblocks), chunks=1)
        self.array = da.map_blocks(
            unchanged, self.array, expected, chunks=self.chunks, meta=self.array._meta
        )
        return found[:n], found[n : 2 * n]

    def label(
        self, births: BirthIndex, leaves: list[Indices], add: Adder, totals: tuple[Array, ...]
    ) -> None:
        self._births, self._leaves = births, leaves
        self.accumulate(add, None, (self.array, self.scanner.reader.values), (), totals)

    def _label_blocks(self, owner: Indices | None) -> list[tuple[Task, Task]]:
        """For each tile, its labels and its cells."""
        shared = _constant((self._in_parts, self._births, self._floor, owner))
        return [
            (_task(_labels, shared, _constant(tile), pieces, leaves), pieces[0])
            for tile, pieces, leaves in zip(self.tiles, self._pieces(), self._leaves, strict=True)
        ]

    def levels(self) -> CellArray:
        return self.array.map_blocks(self.scanner.levels, meta=np.empty((0,) * self.array.ndim))

    def labels(self, owner: Indices | None = None) -> CellArray:
        blocks, boxes = [own for own, _ in self._label_blocks(owner)], [t.core for t in self.tiles]
        return _assembled(blocks, boxes, self._leaves[0].dtype)

    def framed(self, *arrays: CellArray) -> tuple[list[PaddedBlock], list[Sequence[Task]]]:
        depths = dict(enumerate(self.scanner.halo))
        chunks = tuple(map(ensure_minimum_chunksize, self.scanner.halo, self.chunks))
        blocks = []
        for array in arrays:
            ends = {k: "periodic" if k in self.periodic else beyond(array) for k in depths}
            blocks.append(overlap(array.rechunk(chunks), depths, ends).to_delayed().ravel())
        return PaddedBlock.around(chunks, self.scanner.halo, self.periodic), list(
            zip(*blocks, strict=True)
        )

    def shared(self, value: object) -> Task:
        return _constant(value)

    def run(self, function: Callable[..., T], tasks: Tasks, description: str) -> list[T]:
        return _computed([_task(function, *task) for task in tasks], description)

    def joined(
        self,
        function: Callable[..., Array],
        tasks: Tasks,
        frames: list[PaddedBlock],
        dtype: DTypeLike,
    ) -> CellArray:
        blocks = [_task(function, *task) for task in tasks]
        return _assembled(blocks, [frame.box for frame in frames], dtype)

    def accumulate(
        self,
        add: Adder,
        owner: Indices | None,
        source: Source,
        known: tuple[Array, ...],
        totals: tuple[Array, ...],
        combine: np.ufunc = np.add,
    ) -> None:
        read, blocks = self._sourced(owner, source)
        shared = _constant((add, read, known, [total[:0].copy() for total in totals]))
        tasks = [_task(_partial_totals, shared, *block) for block in blocks]
        for clusters, parts in _computed(tasks, "measuring clusters"):
            for total, part in zip(totals, parts, strict=True):
                total[clusters] = combine(total[clusters], part)

    def collect(
        self, function: Collector, owner: Indices | None, source: Source = None
    ) -> list[Array]:
        read, blocks = self._sourced(owner, source)
        shared = _constant((function, read))
        return _computed([_task(_collected, shared, *own) for own in blocks], "measuring clusters")

    def _sourced(self, owner: Indices | None, source: Source) -> tuple[object, list[Any]]:
        """How to read the source, and each tile's labels, block of the source and start."""
        array, read = source or (self.array, None)
        labels, blocks = zip(*self._label_blocks(owner), strict=True)
        others = blocks if array is self.array else self._blocks(array)
        return read, list(zip(labels, others, (tile.start for tile in self.tiles), strict=True))

    def above(self, level: float) -> "ChunkedCells":
        cut = copy.copy(self)
        cut._floor = max(level, self._floor)
        return cut


def _assembled(blocks: list[Task], boxes: list[Box], dtype: DTypeLike) -> CellArray:
    """The lazy array of blocks that come in C order."""
    nested = np.empty(len(blocks), object)
    for index, (block, box) in enumerate(zip(blocks, boxes, strict=True)):
        nested[index] = da.from_delayed(block, [side.stop - side.start for side in box], dtype)
    counts = [len({side.start for side in sides}) for sides in zip(*boxes, strict=True)]
    return da.block(nested.reshape(counts).tolist())


def _in_small_tiles(scanner: TileScanner, levels: Array) -> Watershed:
    """The scanner's adjacency, whose working arrays would be many times a whole chunk.

    Dask cannot spill those, so they would count in full against a worker's memory limit.
    """
    scanner = replace(scanner, shape=levels.shape)
    tiles = small_tiles(levels.shape, scanner.halo, ())
    scans = (scanner.scan(tile, levels[tile.box].copy()) for tile in tiles)
    cores, graphs, borders = zip(*scans, strict=True)
    graph, numbers = stitch(tiles, list(graphs), all_seams(tiles, borders))
    basins = np.empty(levels.shape, np.int32)
    for tile, core, own in zip(tiles, cores, numbers, strict=True):
        basins[tile.core] = renamed(core, np.append(own, np.int32(-1)))
    return Watershed(basins, graph.peak_cells, graph.passes)


def _cut(block: Array, box: Box) -> Array:
    return block[box].copy()


def _scan(
    scanner: TileScanner, tile: Tile, blocks: list[Array]
) -> tuple[CellGraph, TileBorder, int]:
    _, graph, border = scanner.scan(tile, scanner.assemble(tile, blocks))
    return graph.copy(), border, checksum(blocks[0])


def _labels(
    shared: tuple[TileScanner, BirthIndex, float, Indices | None],
    tile: Tile,
    blocks: list[Array],
    leaves: Indices,
) -> Indices:
    scanner, births, floor, owner = shared
    basins, grades = scanner.basins(tile, blocks, len(leaves))
    if floor > -np.inf:
        basins = np.where(scanner.graded(grades) > floor, basins, -1)
    return renamed(births.labels(basins, grades, leaves), owner)


def _collected(shared: Any, labels: Indices, block: Array, start: Indices) -> Array:
    function, read = shared
    return function(labels, read(block, start) if read else None, start)


def _partial_totals(
    shared: Any, labels: Indices, block: Array, start: Indices
) -> tuple[Indices, list[Array]]:
    """The clusters that have cells in one tile, and their totals over it."""
    add, read, known, templates = shared
    present = np.zeros(labels.max() + 2, bool)
    present[labels] = True
    clusters = np.flatnonzero(present[:-1])
    rows = np.full(len(present), -1, labels.dtype)
    rows[clusters] = np.arange(len(clusters))
    parts = [np.zeros((len(clusters), *like.shape[1:]), like.dtype) for like in templates]
    values = read(block, start) if read else None
    add(renamed(labels, rows), values, start, *(k[clusters] for k in known), *parts)
    return clusters, parts
