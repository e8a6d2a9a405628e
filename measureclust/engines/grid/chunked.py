"""The cells of a Dask array. Workers reduce its chunks to peaks and passes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.callbacks import Callback

from ..._core.arrays import Array, Floats, Indices
from ..._core.checksums import checksum, require_same, unchanged
from ..._core.progress import progress
from .basins import Relief
from .labelling import BirthIndex
from .stores import Adder, Source, renamed
from .survey import Graph, Rim, Surveyor, all_seams, seams, stitch
from .tiles import Box, Tile, chunks_of, small_tiles, tiles_of

_TILE_CELLS = 2**21


def _task(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    return dask.delayed(function, **options)(*arguments)


def _constant(value: Any) -> Any:
    """A value that Dask sends once, and does not search for tasks."""
    return dask.delayed(value, traverse=False)


def _computed(tasks: list[Any], description: str) -> list[Any]:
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


class ChunkedCells:
    """A Dask array with the methods of `Cells`. Labels are computed again when they are needed.

    After the `survey`, ``array`` checks each chunk against what was surveyed, whoever reads it.
    """

    def __init__(self, array: Any, surveyor: Surveyor, periodic: tuple[int, ...]) -> None:
        given = tuple(tuple(n for n in lengths if n) for lengths in array.chunks)
        self.chunks = chunks_of(given, _TILE_CELLS, surveyor.halo)
        self.array = array.rechunk(self.chunks)
        self.surveyor = replace(surveyor, adjacency=partial(_in_small_tiles, surveyor))
        self.tiles = tiles_of(self.chunks, surveyor.halo, periodic)

    def _blocks(self, array: Any) -> list[Any]:
        return list(da.asanyarray(array).rechunk(self.chunks).to_delayed().ravel())

    def _pieces(self) -> list[list[Any]]:
        """The blocks of each tile. Halos are cut out first, so whole chunks need not travel."""
        blocks = self._blocks(self.array)
        return [
            [block, *(_task(_cut, blocks[p.owner], p.source) for p in tile.pieces[1:])]
            for tile, block in zip(self.tiles, blocks, strict=True)
        ]

    def survey(self) -> tuple[list[Graph], list[Any]]:
        """Each tile's graph and seams."""
        surveyor, tiles = _constant(self.surveyor), list(map(_constant, self.tiles))
        surveys = [
            tuple(_task(_survey, surveyor, tile, pieces, nout=3))
            for tile, pieces in zip(tiles, self._pieces(), strict=True)
        ]
        graphs, rims, checksums = zip(*surveys, strict=True)
        tile_seams = [
            _task(seams, constant, rim, [rims[piece.owner] for piece in tile.pieces[1:]])
            for tile, constant, rim in zip(self.tiles, tiles, rims, strict=True)
        ]
        found = _computed([*graphs, *tile_seams, *checksums], "finding peaks")
        n = len(graphs)
        expected = da.from_array(np.reshape(found[2 * n :], self.array.numblocks), chunks=1)
        self.array = da.map_blocks(
            unchanged, self.array, expected, chunks=self.chunks, meta=self.array._meta
        )
        return found[:n], found[n : 2 * n]

    def label(self, births: BirthIndex, leaves: list[Indices]) -> None:
        """Keep what turns basins into clusters."""
        self._births, self._leaves = births, leaves

    def _label_blocks(self, owner: Indices | None) -> list[tuple[Any, Any]]:
        """For each tile, its labels and its cells."""
        shared = _constant((self.surveyor, self._births, owner))
        return [
            (_task(_labels, shared, _constant(tile), pieces, leaves), pieces[0])
            for tile, pieces, leaves in zip(self.tiles, self._pieces(), self._leaves, strict=True)
        ]

    def labels(self, owner: Indices | None = None) -> Any:
        """A Dask array of each cell's cluster, looked up in ``owner`` if it is given."""
        nested = np.empty(len(self.tiles), object)
        for index, (block, _) in enumerate(self._label_blocks(owner)):
            shape = tuple(side.stop - side.start for side in self.tiles[index].core)
            nested[index] = da.from_delayed(block, shape, self._leaves[0].dtype)
        return da.block(nested.reshape([len(lengths) for lengths in self.chunks]).tolist())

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
        array, read = source or (self.array, None)
        labels, blocks = zip(*self._label_blocks(owner), strict=True)
        others = blocks if array is self.array else self._blocks(array)
        shared = _constant((add, read, known, [total[:0].copy() for total in totals]))
        tasks = [
            _task(_partial_totals, shared, own, block, tile.start)
            for tile, own, block in zip(self.tiles, labels, others, strict=True)
        ]
        for clusters, parts in _computed(tasks, "measuring clusters"):
            for total, part in zip(totals, parts, strict=True):
                total[clusters] = combine(total[clusters], part)

    def collect(
        self, function: Callable[[Indices, Indices], Any], owner: Indices | None
    ) -> list[Any]:
        """``function(labels, start)`` for each tile."""
        blocks = zip(self._label_blocks(owner), self.tiles, strict=True)
        tasks = [_task(function, own, tile.start) for (own, _), tile in blocks]
        return _computed(tasks, "measuring clusters")


def _in_small_tiles(surveyor: Surveyor, levels: Floats) -> Relief:
    """The surveyor's adjacency, whose working arrays would be many times a whole chunk.

    Dask cannot spill those, so they would count in full against a worker's memory limit.
    """
    surveyor = replace(surveyor, shape=levels.shape)
    tiles = small_tiles(levels.shape, surveyor.halo, ())
    surveys = (surveyor.survey(tile, levels[tile.box].copy()) for tile in tiles)
    cores, graphs, rims = zip(*surveys, strict=True)
    graph, numbers = stitch(tiles, list(graphs), all_seams(tiles, rims))
    basins = np.empty(levels.shape, np.int32)
    for tile, core, own in zip(tiles, cores, numbers, strict=True):
        basins[tile.core] = renamed(core, np.append(own, np.int32(-1)))
    return Relief(basins, graph.peak_cells, graph.passes)


def _cut(block: Array, box: Box) -> Array:
    return block[box].copy()


def _survey(surveyor: Surveyor, tile: Tile, blocks: list[Array]) -> tuple[Graph, Rim, int]:
    _, graph, rim = surveyor.survey(tile, surveyor.assemble(tile, blocks))
    return graph, rim, checksum(blocks[0])


def _labels(shared: Any, tile: Tile, blocks: list[Array], leaves: Indices) -> Indices:
    surveyor, births, owner = shared
    levels = surveyor.assemble(tile, blocks)
    basins, _, rim = surveyor.survey(tile, levels)
    # After the loss of a worker, the survey may have had its halo from yet another reading.
    require_same(rim.peaks == len(leaves))
    return renamed(births.labels(basins, levels[tile.pieces[0].target], leaves), owner)


def _partial_totals(shared: Any, labels: Indices, block: Array, start: Indices) -> tuple[Any, Any]:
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
