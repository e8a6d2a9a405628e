"""Cutting an array into tiles that overlap, so that any two joined cells meet in one of them.

A tile is its own cells, its core, and a halo on the far side of each axis. A halo wraps round a
periodic axis, so the kernels know neither of tiles nor of periods.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Indices, Mask

Box = tuple[slice, ...]
Chunks = tuple[tuple[int, ...], ...]

#: The work on so many cells stays in the processor's cache.
TILE_CELLS = 2**17
#: An array is cut for a second thread if it has more.
_FEW_CELLS = 2**15

#: Long rows are quicker to copy, and leave the peaks of the tiles nearly in order.
_ROW_PER_SIDE = 32
_SHORTEST_SIDE = 16
_SIDE_PER_HALO = 6


class TilePiece(NamedTuple):
    """A part of a tile that lies in the core of one tile, its owner."""

    owner: int
    #: The place within the owner's core, and within this tile.
    source: Box
    target: Box
    #: An axis along which the piece lies in the halo, or -1 for the tile's own core.
    axis: int


class Tile(NamedTuple):
    """The core's place in the array, and the tile's pieces, of which the core is the first."""

    core: Box
    shape: tuple[int, ...]
    pieces: list[TilePiece]

    @property
    def start(self) -> Indices:
        """The index of the tile's first cell."""
        return np.array([side.start for side in self.core])

    @property
    def box(self) -> Box:
        """The place of the core and halo. It reaches beyond the array if the halo wraps."""
        return tuple(
            slice(s.start, s.start + n) for s, n in zip(self.core, self.shape, strict=True)
        )


def small_tiles(shape: Sequence[int], halo: Sequence[int], periodic: Sequence[int]) -> list[Tile]:
    """The tiles of an array in memory."""
    most = min(TILE_CELLS, max(_FEW_CELLS, math.prod(shape) - 1))
    return tiles_of(chunks_of(tuple((n,) for n in shape), most, halo), halo, periodic)


def chunks_of(given: Chunks, most_cells: int, halo: Sequence[int]) -> Chunks:
    """Cut chunks evenly until they have about ``most_cells``, unless halos would dominate."""
    sides = [max(lengths) for lengths in given]
    shortest = [max(_SHORTEST_SIDE, _SIDE_PER_HALO * depth) for depth in halo]
    longer = [1] * (len(sides) - 1) + [_ROW_PER_SIDE]
    while math.prod(sides) > most_cells:
        axes = [axis for axis, side in enumerate(sides) if side >= 2 * shortest[axis]]
        if not axes:
            break
        longest = max(axes, key=lambda axis: sides[axis] / shortest[axis] / longer[axis])
        sides[longest] = -(-sides[longest] // 2)
    return tuple(
        tuple(part for length in lengths for part in _even_parts(length, -(-length // side)))
        for lengths, side in zip(given, sides, strict=True)
    )


def _even_parts(length: int, count: int) -> list[int]:
    return [(length + i) // count for i in range(count)]


def tiles_of(chunks: Chunks, halo: Sequence[int], periodic: Sequence[int]) -> list[Tile]:
    """The tiles, in C order, whose cores are ``chunks``."""
    axes = [
        _along_axis(lengths, halo[axis], axis in periodic) for axis, lengths in enumerate(chunks)
    ]
    strides = [math.prod(map(len, chunks[axis + 1 :])) for axis in range(len(chunks))]
    tiles = []
    for sides in itertools.product(*axes):
        pieces = []
        for parts in itertools.product(*(parts for _, parts in sides)):
            owners, sources, targets = zip(*parts, strict=True)
            owner = sum(index * stride for index, stride in zip(owners, strides, strict=True))
            axis = next((axis for axis, target in enumerate(targets) if target.start), -1)
            pieces.append(TilePiece(owner, sources, targets, axis))
        shape = tuple(target.stop for target in pieces[-1].target)
        tiles.append(Tile(tuple(core for core, _ in sides), shape, pieces))
    return tiles


def _along_axis(
    lengths: tuple[int, ...], depth: int, periodic: bool
) -> list[tuple[slice, list[tuple[int, slice, slice]]]]:
    """For each chunk of one axis, its place and the (owner, source, target) of its parts."""
    total, start, sides = sum(lengths), 0, []
    for index, length in enumerate(lengths):
        # Cells half a period apart, or nearer, meet when going forward from one of them.
        extent = length + min(depth, total // 2 if periodic else total - start - length)
        parts, filled, owner = [], 0, index
        while filled < extent:
            taken = min(lengths[owner], extent - filled)
            parts.append((owner, slice(0, taken), slice(filled, filled + taken)))
            filled, owner = filled + taken, (owner + 1) % len(lengths)
        sides.append((slice(start, start + length), parts))
        start += length
    return sides


class PaddedBlock(NamedTuple):
    """A block of an array with a margin on all sides, so that each cell has all its neighbours."""

    #: The block's place in an array of the shape ``whole``.
    box: Box
    margin: Sequence[int]
    whole: tuple[int, ...]
    periodic: tuple[int, ...]

    @classmethod
    def around(
        cls, chunks: Chunks, margin: Sequence[int], periodic: tuple[int, ...]
    ) -> "list[PaddedBlock]":
        """The frames of all chunks, in C order."""
        whole, tiles = tuple(map(sum, chunks)), tiles_of(chunks, [0] * len(chunks), ())
        return [cls(tile.core, margin, whole, periodic) for tile in tiles]

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the block with its margin."""
        return tuple(s.stop - s.start + 2 * m for s, m in zip(self.box, self.margin, strict=True))

    @property
    def core(self) -> Box:
        """The block's place within the frame."""
        return self._inset(1)

    @property
    def padded(self) -> Box:
        """The frame's place in the whole array, once that has a margin too."""
        return tuple(slice(s.start, s.start + n) for s, n in zip(self.box, self.shape, strict=True))

    def _inset(self, times: int) -> Box:
        sides = zip(self.margin, self.shape, strict=True)
        return tuple(slice(times * m, max(n - times * m, 0)) for m, n in sides)

    def inside(self) -> Mask:
        """Which cells are not in the margin."""
        mask = np.zeros(self.shape, bool)
        mask[self.core] = True
        return mask

    def rim(self) -> Mask:
        """Which cells lie in the margin of some frame."""
        mask, inner = self.inside(), list(self._inset(2))
        for k, (side, n) in enumerate(zip(self.box, self.whole, strict=True)):
            if k not in self.periodic:
                start, stop = inner[k].start, inner[k].stop
                inner[k] = slice(start if side.start else 0, stop if side.stop < n else None)
        mask[tuple(inner)] = False
        return mask

    def borders(self) -> tuple[Indices, Indices]:
        """The `flat_indices` of the rim and of the margin."""
        rim, margin = np.flatnonzero(self.rim()), np.flatnonzero(~self.inside())
        return self.flat_indices(rim), self.flat_indices(margin)

    def flat_indices(self, cells: Indices) -> Indices:
        """Some of the frame's cells as those of the whole array, or -1 beyond it."""
        corner = [[side.start - m] for side, m in zip(self.box, self.margin, strict=True)]
        index = np.unravel_index(cells, self.shape) + np.array(corner)
        beyond = (index < 0) | (index >= np.array(self.whole)[:, None])
        beyond[list(self.periodic)] = False
        return np.where(beyond.any(0), -1, np.ravel_multi_index(tuple(index), self.whole, "wrap"))

    def offsets(self, steps: Indices) -> Indices:
        """Steps of shape ``(k, d)`` as differences of the frame's own flat indices."""
        return steps @ np.cumprod([1, *self.shape[:0:-1]])[::-1]
