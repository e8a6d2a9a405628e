"""Each point's likeliest partners in many dimensions, from one float32 product of all pairs.

Real embeddings fill so many dimensions that a tree rules out little. Here each pair is multiplied
once, which gives a proved lower estimate of its cost: the squared gap over the sum of the two
lightnesses. A point keeps the others of the lowest estimates, and the last of these is a *rim* that
the costs of all the rest reach. The exact search then needs only the list.

A list holds the first pairs in the order of estimate and number. So it is the same however the
product is cut into blocks, and wherever they run.
"""

import math
from concurrent.futures import Executor
from threading import Lock
from typing import NamedTuple

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.executors import spread, task_count
from .._core.kernels import kernel
from .._core.progress import progress
from .._core.threads import get_threads, parallel_map, parallel_ranges
from .._core.vectors import TILE_COLUMNS, TILE_ROWS, lowest_bit, screen_tile
from .screen import trusted_share

#: In fewer dimensions a tree rules out enough.
FEWEST_DIMENSIONS = 32

_FEWEST_IN_BLOCK, _MOST_IN_BLOCK, _BLOCKS_PER_ROOT_OF_THREADS = 192, 4096, 6
_VALUES_IN_CACHE, _VALUES_PER_TASK = 2**17, 2**16
_PROBES, _PROBED_OTHERS = 16, 128
#: A tree is faster if it reads fewer of a pair's axes than this number, or this share.
_FEWEST_AXES_READ, _LEAST_SHARE_READ = 25, 1 / 12
#: Estimates are useful if the rim is so many times their margin.
_SHARPNESS = 16
# These cover underflow, and the rounding of a few operations in float32.
_TINY, _ROUND_UP = np.float32(1e-30), np.float32(1 + 2.0**-20)
#: A key has an estimate's bits above the other's number. This one is infinity and nobody.
_EMPTY = 0x7F800000_FFFFFFFF

#: The keys of each block of points that has any, by its first point.
_Found = dict[int, Array]


class Shortlists(NamedTuple):
    """For each point, equally many others by rising estimates, which are at most their costs."""

    others: Indices
    estimates: Floats


class ProductRows(NamedTuple):
    """Points in float32, each followed by its trusted squared norm and its lightness."""

    values: Array
    #: What an estimate from these values is multiplied by, to be one of a cost.
    unit: float

    @classmethod
    def of(
        cls,
        points: Floats,
        span: float,
        scale: float = 1.0,
        lightness: Floats | None = None,
        residues: Floats | None = None,
        variances: Floats | None = None,
    ) -> "ProductRows":
        """Convert points that differ by at most ``span`` in each column.

        The arguments are as in `centroids.clusters`. By default a cost is the squared distance.
        """
        count, d = points.shape
        values = np.empty((count, d + 2), np.float32)
        origin = np.median(points[:: 1 + count // 64], axis=0)
        variances = np.zeros(count) if variances is None else variances
        length = max(span, math.sqrt(variances.max()), 1e-150)

        def convert(start: int) -> None:
            rows = slice(start, start + step)
            moved = points[rows] - origin
            if residues is not None:
                moved += residues[rows]
            moved /= length
            norms = np.einsum("ij,ij->i", moved, moved) + variances[rows] / length / length
            values[rows, :d], values[rows, d] = moved, norms * trusted_share(d, 1) - _TINY

        step = 1 + _VALUES_PER_TASK // d
        parallel_map(convert, range(0, count, step))
        lightness = np.full(count, 0.5) if lightness is None else lightness
        values[:, -1] = np.maximum(lightness / lightness.max() * _ROUND_UP, _TINY)
        return cls(values, (length * scale) ** 2 / lightness.max())

    def suit_lists(self, listed: int) -> bool:
        """Whether a few probes find that float32 resolves the points, and a tree is no faster.

        A tree's search drops a pair once the sum over the axes so far has passed the rim.
        """
        count, d = len(self.values), self.values.shape[1] - 2
        probes, others = (_evenly(count, number) for number in (_PROBES, _PROBED_OTHERS))

        def probe(start: int, stop: int) -> Array:
            keys, unwanted = np.full((len(probes), listed), _EMPTY), np.full((stop - start, 1), -1)
            _multiply(self.values, np.arange(start, stop), probes, unwanted, keys, False)
            return keys

        keys = np.sort(np.hstack(parallel_ranges(probe, count, grain=_MOST_IN_BLOCK)))
        own, theirs = self.values[probes], self.values[others]
        rims = _estimates(keys[:, listed - 1 : listed]) * (own[:, -1:] + theirs[:, -1])
        margins = 2 * (1 - trusted_share(d, 1)) * own[:, d, None]
        squares = own[:, d, None] + theirs[:, d] - 2 * np.einsum("ik,jk", own[:, :d], theirs[:, :d])
        read = np.mean(rims / np.maximum(squares, rims + _TINY))
        is_sharp = np.mean(rims > _SHARPNESS * margins) > 1 / 2
        return bool(is_sharp and read >= max(_FEWEST_AXES_READ / d, _LEAST_SHARE_READ))

    def shortlists(self, listed: int, executor: Executor | None) -> Shortlists:
        """Multiply all pairs, of which each point has at least ``listed``."""
        count, tasks = len(self.values), task_count(executor) if executor else get_threads()
        size = count / (_BLOCKS_PER_ROOT_OF_THREADS * math.sqrt(tasks))
        product = _Product(
            self.values, round(np.clip(size, _FEWEST_IN_BLOCK, _MOST_IN_BLOCK)), listed
        )
        pairs, found, lock = product.pairs(tasks), _Found(), Lock()

        def take(more: _Found, done: int) -> None:
            with lock:
                _merge(found, more)
                bar.update(done)

        with progress(len(pairs), "Products", " blocks") as bar:
            if executor is None:
                parallel_map(lambda pair: take(product.of_pair(pair, found), 1), pairs.tolist())
            else:
                shares = np.array_split(pairs, min(tasks, len(pairs)))
                results = spread(_Product.of_pairs, product, shares, executor)
                for more, share in zip(results, shares, strict=True):
                    take(more, len(share))
        keys = np.concatenate([found[start] for start in sorted(found)])
        return Shortlists(keys.astype(np.int32), _estimates(keys).astype(float) * self.unit)


class _Product(NamedTuple):
    """All that a worker needs."""

    values: Array
    block: int
    listed: int

    def pairs(self, shares: int) -> Indices:
        """The pairs of blocks, in an order in which each of so many shares meets few blocks."""
        count = -(-len(self.values) // self.block)
        pairs = np.column_stack(np.triu_indices(count))
        bands = pairs[:, 0] // math.ceil(count / math.sqrt(2 * shares))
        return self.block * pairs[np.lexsort([pairs[:, 1], bands])]

    def of_pair(self, pair: list[int], known: _Found) -> _Found:
        """The keys between two blocks that beat the known rims. Copies of those fill the rest."""
        (first, second), members, keys = pair, {}, _Found()
        for start in set(pair):
            members[start] = np.arange(start, min(start + self.block, len(self.values)))
            rims = known[start][:, -1:] if start in known else _EMPTY
            keys[start] = np.full((len(members[start]), self.listed), rims)
        _multiply(self.values, members[first], members[second], keys[first], keys[second], True)
        return keys

    def of_pairs(self, pairs: Indices) -> _Found:
        """One worker's share."""
        found = _Found()
        for pair in pairs.tolist():
            _merge(found, self.of_pair(pair, found))
        return found


def _merge(found: _Found, more: _Found) -> None:
    for start, keys in more.items():
        both = np.hstack([found[start], keys]) if start in found else keys
        found[start] = np.sort(both)[:, : keys.shape[1]].copy()


def _estimates(keys: Array) -> Array:
    return (keys >> 32).astype(np.int32).view(np.float32)


def _evenly(count: int, number: int) -> Indices:
    return np.arange(1, 2 * number, 2) * count // (2 * number)


@kernel
def _multiply(
    values: Array, rows: Indices, columns: Indices, row_keys: Array, column_keys: Array, once: bool
) -> None:
    """Offer the rows and the columns to each other; with ``once``, only a row to a later column.

    As many columns as fit in the cache are transposed at a time, and all rows stream past them.
    """
    width = values.shape[1]
    most = 1 + min(_VALUES_IN_CACHE // width, len(columns)) // TILE_COLUMNS
    panels = np.empty((most, width, TILE_COLUMNS), np.float32)
    column_rims = np.empty((most, TILE_COLUMNS), np.float32)
    block = np.empty((TILE_ROWS, width - 1), np.float32)
    limits = np.empty((TILE_ROWS, 3), np.float32)
    zeros = np.empty((TILE_ROWS, TILE_COLUMNS), np.float32)
    sums, hits = np.empty((TILE_ROWS, TILE_COLUMNS), np.float32), np.empty(TILE_ROWS, np.uint16)
    for row in range(TILE_ROWS):
        for lane in range(TILE_COLUMNS):
            zeros[row, lane] = 0
    for first in range(0, len(columns), most * TILE_COLUMNS):
        used = min(most, -((first - len(columns)) // TILE_COLUMNS))
        for place in range(used * TILE_COLUMNS):
            j, panel, lane = first + place, place // TILE_COLUMNS, place % TILE_COLUMNS
            vector = values[columns[min(j, len(columns) - 1)]]
            for axis in range(width - 2):
                panels[panel, axis, lane] = -2 * vector[axis]
            # The norm inf passes no screen.
            panels[panel, width - 2, lane] = vector[-2] if j < len(columns) else np.inf
            panels[panel, width - 1, lane] = vector[-1]
            column_rims[panel, lane] = _rim(column_keys[min(j, len(columns) - 1)])
        last = columns[min(first + used * TILE_COLUMNS, len(columns)) - 1]
        for top in range(0, len(rows), TILE_ROWS):
            if once and rows[top] >= last:
                break
            height = min(TILE_ROWS, len(rows) - top)
            for row in range(TILE_ROWS):
                i = top + min(row, height - 1)
                vector, copy = values[rows[i]], block[row]
                for axis in range(width - 1):
                    copy[axis] = vector[axis]
                rim = _rim(row_keys[i])
                limits[row, 0], limits[row, 1], limits[row, 2] = rim * vector[-1], rim, vector[-1]
            for panel in range(used):
                left = first + panel * TILE_COLUMNS
                if once and rows[top] >= columns[min(left + TILE_COLUMNS, len(columns)) - 1]:
                    continue
                screen_tile(block, panels[panel], limits, zeros, sums, hits)
                lightness, rims = panels[panel, width - 1], column_rims[panel]
                for row in range(height):
                    own, bits = limits[row, 2], np.int64(hits[row])
                    for lane in range(np.uint64(TILE_COLUMNS)):
                        is_inside = sums[row, lane] < rims[lane] * (own + lightness[lane])
                        bits |= np.int64(is_inside) << np.int64(lane)
                    while bits:
                        lane, bits = lowest_bit(bits), bits & bits - 1
                        i, j = top + row, left + lane
                        if once and rows[i] >= columns[j]:
                            continue
                        estimate = np.float32(max(sums[row, lane] / (own + lightness[lane]), 0))
                        key = np.int64(estimate.view(np.int32)) << 32
                        rim = _offer(row_keys[i], key | columns[j])
                        limits[row, 0], limits[row, 1] = rim * own, rim
                        rims[lane] = _offer(column_keys[j], key | rows[i])


@kernel(_nrt=False, forceinline=True)
def _rim(keys: Array) -> np.float32:
    """An estimate above all that can enter a list. The key -1 gives NaN, which admits none."""
    return np.int32(keys[-1] >> 32).view(np.float32) * _ROUND_UP + _TINY


@kernel(_nrt=False, forceinline=True)
def _offer(keys: Array, key: int) -> np.float32:
    """Put a key in its place if it is below the last, and return the list's `_rim`."""
    if key < keys[-1]:
        hole = len(keys) - 1
        while hole and keys[hole - 1] > key:
            keys[hole] = keys[hole - 1]
            hole -= 1
        keys[hole] = key
    return _rim(keys)
