"""From the tiles of an array to one graph of peaks and passes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, CellArray, Floats, Indices
from ..._core.checksums import require_same
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ...measures.cells import CellReader, is_lazy, may_outgrow_floats
from ...measures.grid import Grid
from .basins import MOST_AXES, Adjacency, basins_and_passes, by_corners, by_faces
from .distance import WithinDistance
from .passes import CellGraph, Passes, gather, scatter
from .tiles import Tile

_MOST_NEIGHBOURS = 10**5
_RECENT = 2**10


class TileBorder(NamedTuple):
    """What is needed of a tile to stitch it to others."""

    peaks: int
    #: For each axis, the basins of the first layers of the core, which lie in others' halos.
    leading: list[Indices]
    #: For each piece of the halo, its basins and grades.
    halo: list[tuple[Indices, Array]]


@dataclass(frozen=True)
class TileScanner:
    """The work on one tile. It holds none of the array, so it is cheap to send to a worker.

    The tree is built from the cells' `grades`. They are the `levels`, or for small integers a
    16-bit form of them, which is quicker to compare and to sort.
    """

    shape: tuple[int, ...]
    reader: CellReader
    adjacency: Adjacency
    halo: Sequence[int]
    #: The sorted values of the cells, if floats cannot tell them apart. Levels are then ranks.
    distinct: Array | None
    #: The level of the grade 0, if grades have 16 bits.
    zero: int | None

    @classmethod
    def of(cls, P: Grid, array: CellArray, adjacency: Adjacency) -> "TileScanner":
        """The scanner of a grid's array. Its halo reaches as far as cells are joined."""
        halo = [min(n - 1, 1) for n in array.shape]
        if isinstance(adjacency, WithinDistance):
            halo = adjacency.reach(array.shape)
        takes_integers = adjacency is by_faces or (
            adjacency is by_corners and sum(halo) <= MOST_AXES
        )
        zero = P.reader.zero_of_16_bits(array.dtype) if takes_integers else None
        return cls(array.shape, P.reader, adjacency, halo, _distinct_values(array), zero)

    def grades(self, block: Array, start: Indices | int = 0) -> Array:
        """Numbers in the order of the cells' values, and the `lowest` outside."""
        if self.zero is None:
            return self.levels(block, start)
        return self.reader.in_16_bits(block, start, self.zero)

    def graded(self, grades: Array) -> Floats:
        """The levels that have these grades."""
        return grades if self.zero is None else np.add(grades, self.zero, dtype=float)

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

    def assemble(self, tile: Tile, blocks: Sequence[Array]) -> Array:
        """The grades of a tile, from one block or from the block of each of its pieces."""
        if len(blocks) == 1:
            return self.grades(blocks[0], tile.start)
        grades = np.empty(tile.shape, float if self.zero is None else np.uint16)
        for piece, block in zip(tile.pieces, blocks, strict=True):
            start = (tile.start + [side.start for side in piece.target]) % self.shape
            grades[piece.target] = self.grades(block, start)
        return grades

    def scan(self, tile: Tile, grades: Array) -> tuple[Indices, CellGraph, TileBorder]:
        """The basins of the tile's core, the tile's graph and its border."""
        basins, (cells, heights, passes) = basins_and_passes(grades, self.adjacency)
        flat = np.empty(len(cells), index_type(math.prod(self.shape)))
        _in_whole_array(cells, np.array([tile.start, tile.shape, self.shape]), flat)
        core = basins[tile.pieces[0].target]
        border = TileBorder(
            len(cells),
            [core[(slice(None),) * axis + (slice(n),)].copy() for axis, n in enumerate(self.halo)],
            [(basins[p.target].flatten(), grades[p.target].flatten()) for p in tile.pieces[1:]],
        )
        return core, CellGraph(flat, heights, passes), border

    def basins(self, tile: Tile, blocks: Sequence[Array], peaks: int) -> tuple[Indices, Array]:
        """Scan a tile again: its cells' basins and their grades."""
        grades = self.assemble(tile, blocks)
        basins, _, border = self.scan(tile, grades)
        # The first scan may have had its halo from another reading.
        require_same(border.peaks == peaks)
        return basins, grades[tile.pieces[0].target]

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


@kernel(_nrt=False)
def _in_whole_array(cells: Indices, sides: Indices, flat: Indices) -> None:
    """A tile's rising flat indices as the array's. ``sides`` has its start and the two shapes."""
    stop = shift = np.int64(0)
    for i in range(len(cells)):
        if cells[i] >= stop:
            rest, stride, shift = np.int64(cells[i]), 1, -np.int64(cells[i])
            width, column = sides[1, -1], rest % sides[1, -1]
            # Until its row ends or wraps round, a cell's two indices differ by one amount.
            stop = rest + min(width - column, sides[2, -1] - (sides[0, -1] + column) % sides[2, -1])
            for axis in range(sides.shape[1] - 1, -1, -1):
                shift += stride * ((sides[0, axis] + rest % sides[1, axis]) % sides[2, axis])
                rest, stride = rest // sides[1, axis], stride * sides[2, axis]
        flat[i] = cells[i] + shift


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
    for piece, (basins, grades), owner in zip(tile.pieces[1:], border.halo, owners, strict=True):
        theirs = owner.leading[piece.axis][piece.source].ravel()
        passes = Passes.empty(len(basins), grades.dtype)
        count = _highest_of_pairs(basins, theirs, grades, np.zeros(_RECENT, np.int64), *passes)
        found.append(passes.head(count).copy())
    return found


@kernel(_nrt=False)
def _highest_of_pairs(
    own: Indices,
    theirs: Indices,
    grades: Array,
    recent: Indices,
    first: Indices,
    second: Indices,
    levels: Array,
) -> int:
    """Only the highest pass between two basins matters. A small table finds most others."""
    count = 0
    for cell in range(len(own)):
        a, b = own[cell], theirs[cell]
        if min(a, b) >= 0:
            slot = (a * 40503 + b) & (_RECENT - 1)
            old = recent[slot]
            if old < count and first[old] == a and second[old] == b:
                levels[old] = max(levels[old], grades[cell])
            else:
                first[count], second[count], levels[count], recent[slot] = a, b, grades[cell], count
                count += 1
    return count


def all_seams(tiles: list[Tile], borders: Sequence[TileBorder]) -> list[list[Passes]]:
    """The `seams` of each tile."""
    return [
        seams(tile, border, [borders[piece.owner] for piece in tile.pieces[1:]])
        for tile, border in zip(tiles, borders, strict=True)
    ]


def stitch(
    tiles: list[Tile], graphs: list[CellGraph], tile_seams: list[list[Passes]]
) -> tuple[CellGraph, list[Indices]]:
    """The graph of the whole array, and the numbers that each tile's peaks have in it.

    Peaks are numbered in the order of their cells, so the forest does not depend on the tiling.
    ``graphs`` is emptied on the way, to save memory.
    """
    cells = np.concatenate([graph.peak_cells for graph in graphs])
    order, index = np.argsort(cells, kind="stable"), index_type(len(cells))
    numbers = np.empty(len(cells), index)
    numbers[order] = np.arange(len(cells), dtype=index)
    del order
    levels = np.empty(len(cells), graphs[0].peak_levels.dtype)
    starts = list(accumulate((len(graph.peak_cells) for graph in graphs), initial=0))
    by_tile: list[Indices] = [numbers[start:stop] for start, stop in pairwise(starts)]
    count = sum(len(graph.passes.levels) for graph in graphs)
    count += sum(len(seam.levels) for found in tile_seams for seam in found)
    whole = Passes.empty(count, levels.dtype, index)
    for tile, own, found in zip(tiles[::-1], by_tile[::-1], tile_seams[::-1], strict=True):
        graph = graphs.pop()
        scatter(graph.peak_cells, own, cells)
        scatter(graph.peak_levels, own, levels)
        for piece, part in zip(tile.pieces, [graph.passes, *found], strict=True):
            place = slice(count - len(part.levels), count)
            gather(own, part.first, whole.first[place])
            gather(by_tile[piece.owner], part.second, whole.second[place])
            whole.levels[place], count = part.levels, place.start
    return CellGraph(cells, levels, whole), by_tile


def renamed(labels: Indices, owner: Indices | None) -> Indices:
    """Labels looked up in ``owner``, as after pruning. Its last entry is that of -1."""
    if owner is None:
        return labels
    labels = labels.astype(np.promote_types(labels.dtype, owner.dtype), order="C")
    gather(owner, labels.ravel(), labels.ravel())
    return labels
