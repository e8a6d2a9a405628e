"""From the tiles of an array to one graph of peaks and passes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, CellArray, Floats, Indices
from ..._core.checksums import require_same
from ..._core.errors import InvalidInput
from ...measures.grid import CellReader, Grid, is_lazy, may_outgrow_floats
from .basins import Adjacency, basins_and_passes, by_faces, renumber
from .distance import WithinDistance
from .passes import Passes, spanning
from .tiles import Tile

_MOST_NEIGHBOURS = 10**5


class TileGraph(NamedTuple):
    """Peaks, by their cells' flat indices in the whole array, and the passes between them."""

    peak_cells: Indices
    peak_levels: Floats
    passes: Passes


class TileBorder(NamedTuple):
    """What is needed of a tile to stitch it to others."""

    peaks: int
    #: For each axis, the basins of the first layers of the core, which lie in others' halos.
    leading: list[Indices]
    #: For each piece of the halo, its basins and levels.
    halo: list[tuple[Indices, Floats]]


@dataclass(frozen=True)
class TileScanner:
    """The work on one tile. It holds none of the array, so it is cheap to send to a worker."""

    shape: tuple[int, ...]
    reader: CellReader
    adjacency: Adjacency
    halo: Sequence[int]
    #: The sorted values of the cells, if floats cannot tell them apart. Levels are then ranks.
    distinct: Array | None

    @classmethod
    def of(cls, P: Grid, array: CellArray, adjacency: Adjacency) -> "TileScanner":
        """The scanner of a grid's array. Its halo reaches as far as cells are joined."""
        halo = [min(n - 1, 1) for n in array.shape]
        if isinstance(adjacency, WithinDistance):
            halo = adjacency.reach(array.shape)
        return cls(array.shape, P.reader, adjacency, halo, _distinct_values(array))

    def levels(self, block: Array, start: Indices | int = 0) -> Floats:
        """Floats in the order of the cells' values, and -inf outside."""
        levels = self.reader.values(block, start)
        if self.distinct is not None:
            inside = levels > -np.inf
            values = np.ma.getdata(block)[inside]
            levels[inside] = ranks = np.searchsorted(self.distinct, values)
            require_same((self.distinct.take(ranks, mode="clip") == values).all())
        return levels

    def level_of(self, density: float, weight: float) -> float:
        """The highest of the `levels` whose value times the weight is at most a density."""
        if self.distinct is not None:
            exact = (
                self.distinct.astype(object) if self.distinct.dtype.kind != "f" else self.distinct
            )
            return float((exact * (1 if weight == 1 else weight) <= density).sum() - 1)
        level = density / weight
        nearby = (
            [level + k * math.ulp(level) / 2 for k in range(-4, 5)] if math.isfinite(level) else []
        )
        return max((one for one in nearby if one * weight <= density), default=level)

    def assemble(self, tile: Tile, blocks: Sequence[Array]) -> Floats:
        """The levels of a tile, from one block or from the block of each of its pieces."""
        if len(blocks) == 1:
            return self.levels(blocks[0], tile.start)
        levels = np.empty(tile.shape)
        for piece, block in zip(tile.pieces, blocks, strict=True):
            start = (tile.start + [side.start for side in piece.target]) % self.shape
            levels[piece.target] = self.levels(block, start)
        return levels

    def scan(self, tile: Tile, levels: Floats) -> tuple[Indices, TileGraph, TileBorder]:
        """The basins of the tile's core, the tile's graph and its border."""
        basins, cells, passes = basins_and_passes(levels, self.adjacency)
        index = np.unravel_index(cells, tile.shape) + tile.start[:, None]
        flat = np.ravel_multi_index(tuple(index), self.shape, mode="wrap")
        flat = flat.astype(index_type(math.prod(self.shape)))
        core = basins[tile.pieces[0].target]
        border = TileBorder(
            len(cells),
            [core[(slice(None),) * axis + (slice(n),)].copy() for axis, n in enumerate(self.halo)],
            [(basins[p.target].flatten(), levels[p.target].flatten()) for p in tile.pieces[1:]],
        )
        return core, TileGraph(flat, levels.take(cells), passes), border

    def basins(self, tile: Tile, blocks: Sequence[Array], peaks: int) -> tuple[Indices, Floats]:
        """Scan a tile again: its cells' basins and their levels."""
        levels = self.assemble(tile, blocks)
        basins, _, border = self.scan(tile, levels)
        # The first scan may have had its halo from another reading.
        require_same(border.peaks == peaks)
        return basins, levels[tile.pieces[0].target]

    def steps(self) -> Indices:
        """The ``(k, d)`` differences between a cell's index and those of the cells joined to it."""
        if self.adjacency is by_faces:
            forward = np.diag(self.halo)[np.flatnonzero(self.halo)]
            return np.concatenate([-forward, forward[::-1]])
        sides = [2 * depth + 1 for depth in self.halo]
        if math.prod(sides) > _MOST_NEIGHBOURS:
            raise InvalidInput(
                f"basins need cells with at most {_MOST_NEIGHBOURS:,} neighbours; "
                "use a smaller tau, or Balls(2)"
            )
        steps = np.indices(sides).reshape(len(sides), -1).T - self.halo
        if isinstance(self.adjacency, WithinDistance):
            steps = steps[list(map(self.adjacency.joins, steps.tolist()))]
        return steps[steps.any(axis=1)]


def _distinct_values(array: CellArray) -> Array | None:
    """The sorted values of an array whose cells float64 cannot hold, and otherwise None."""
    if not may_outgrow_floats(array.dtype):
        return None
    data = array.map_blocks(np.ma.getdata) if is_lazy(array) else np.ma.getdata(array)
    if array.dtype.kind != "f" and not ((data > 2**53) | (data < -(2**53))).any():
        return None
    return np.asarray(np.unique(data))


def index_type(count: int) -> type[np.int32 | np.int64]:
    """The narrower type that can number ``count`` things, with room for as many again."""
    return np.int32 if count < 2**30 else np.int64


def seams(tile: Tile, border: TileBorder, owners: Sequence[TileBorder]) -> list[Passes]:
    """For each piece of the halo, the passes from the tile's peaks to those of the piece's owner.

    A cell that lies in both tiles joins its two basins at its own level.
    """
    found = []
    for piece, (basins, levels), owner in zip(tile.pieces[1:], border.halo, owners, strict=True):
        if not (border.peaks and owner.peaks):
            found.append(Passes.empty(0))
            continue
        inside = basins >= 0
        theirs = owner.leading[piece.axis][piece.source].ravel()[inside] + np.int32(border.peaks)
        kept = spanning(border.peaks + owner.peaks, Passes(basins[inside], theirs, levels[inside]))
        found.append(kept._replace(second=kept.second - np.int32(border.peaks)))
    return found


def all_seams(tiles: list[Tile], borders: Sequence[TileBorder]) -> list[list[Passes]]:
    """The `seams` of each tile."""
    return [
        seams(tile, border, [borders[piece.owner] for piece in tile.pieces[1:]])
        for tile, border in zip(tiles, borders, strict=True)
    ]


def stitch(
    tiles: list[Tile], graphs: list[TileGraph], tile_seams: list[list[Passes]]
) -> tuple[TileGraph, list[Indices]]:
    """The graph of the whole array, and the numbers that each tile's peaks have in it.

    Peaks are numbered in the order of their cells, so the forest does not depend on the tiling.
    ``graphs`` is emptied on the way, to save memory.
    """
    cells = np.concatenate([graph.peak_cells for graph in graphs])
    order = np.argsort(cells, kind="stable")
    numbers: Indices = np.empty(len(cells), index_type(len(cells)))
    numbers[order] = np.arange(len(cells), dtype=numbers.dtype)
    cells = cells[order]
    del order
    by_tile = np.split(
        numbers, np.cumsum([len(graph.peak_cells) for graph in graphs[:-1]], dtype=int)
    )
    count = sum(len(graph.passes.levels) for graph in graphs)
    count += sum(len(seam.levels) for found in tile_seams for seam in found)
    whole = Passes(np.empty(count, numbers.dtype), np.empty(count, numbers.dtype), np.empty(count))
    peak_levels = np.empty(len(cells))
    for index in reversed(range(len(tiles))):
        graph, own = graphs.pop(), by_tile[index]
        peak_levels[own] = graph.peak_levels
        for piece, part in zip(
            tiles[index].pieces, [graph.passes, *tile_seams[index]], strict=True
        ):
            place = slice(count - len(part.levels), count)
            whole.first[place] = own.take(part.first)
            whole.second[place] = by_tile[piece.owner].take(part.second)
            whole.levels[place] = part.levels
            count = place.start
    return TileGraph(cells, peak_levels, whole), by_tile


def renamed(labels: Indices, owner: Indices | None) -> Indices:
    """Labels looked up in ``owner``, as after pruning. Its last entry is that of -1."""
    if owner is None:
        return labels
    labels = labels.astype(np.promote_types(labels.dtype, owner.dtype), order="C")
    renumber(labels.ravel(), owner)
    return labels
