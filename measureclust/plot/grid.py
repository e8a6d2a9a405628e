"""The clusters of a `Grid`: bands under a profile, or outlines over an image."""

from functools import partial, reduce
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from scipy.ndimage import distance_transform_edt

from .._core.arrays import Array, Floats, Indices
from ..measures.grid import is_lazy
from ..trees.walks import subtree_ends
from .line import band, number_bands
from .style import finish, ink, keep_proportions, rgb_table, write
from .view import View, pedestal

_MOST_BARS = 4000
_MOST_PIXELS = 600
_TINT = 0.6
# Beyond these percentiles all values have one grey, so that a hot pixel does not hide the rest.
_SHADED = 0.5, 99.5
_GREYS = LinearSegmentedColormap.from_list("greys", ["white", "0.35"])


def draw(view: View, ax: Axes) -> None:
    """An image has axis 0 pointing up, and a cube is seen along axis 0.

    Where one pixel stands for several cells, it shows their highest value and the cluster among
    theirs that was born last.
    """
    grid = view.forest.locator.grid  # type: ignore[attr-defined]
    lattice, d = grid.lattice, grid.dimension
    steps = [-(-n // (_MOST_BARS if d == 1 else _MOST_PIXELS)) for n in lattice.shape]
    by_birth = np.append(-1, np.argsort(view.levels[0], kind="stable"))
    ranks = np.argsort(by_birth)[view.owner + 1].astype(np.int32)
    nodes = by_birth[_highest(view.forest.labels, ranks.take, steps)]
    values = grid.weight * _highest(grid.array, _values, steps)
    edges = [
        origin + spacing * np.append(np.arange(0, n, step), n)
        for origin, spacing, n, step in zip(
            lattice.origin, lattice.spacing, lattice.shape, steps, strict=True
        )
    ]
    block = " × ".join(map(str, steps[-2:]))
    notes = [f"highest of each {block} cells" * (max(steps[-2:]) > 1), view.note]
    if d == 1:
        _draw_profile(view, nodes, values, edges[0], ax)
        finish(ax, "axis 0", "value", *notes)
    else:
        _draw_image(view, nodes, values, edges[-2:], ax)
        across = f"axis {d - 1}" + " (highest along axis 0)" * (d == 3)
        finish(ax, across, f"axis {d - 2}", *notes, boxed=True)


def _values(block: Array) -> Floats:
    values = np.ma.filled(np.ma.asanyarray(block).astype(float), np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def _highest(array: Any, read: Any, steps: list[int]) -> Array:
    """The greatest ``read`` value in each block of cells, and all along axis 0 of a cube."""
    if array.ndim == 3:
        steps = [len(array), *steps[1:]]
    shrink = partial(_shrunk, read, steps)
    if is_lazy(array):
        kept = zip(array.chunksize[-2:], steps[-2:], strict=True)
        sides = [max(side // step, 1) * step for side, step in kept]
        array = array.rechunk((*array.chunksize[:-2], *sides))
        chunks = [
            tuple(-(-side // step) for side in own)
            for own, step in zip(array.chunks, steps, strict=True)
        ]
        result = array.map_blocks(shrink, chunks=chunks, meta=read(np.zeros(0, int))).compute()
    else:
        # In slabs, so that no copy of the whole array is made.
        rows = max(2**20 * len(array) // array.size, 1)
        rows = rows if array.ndim == 3 else -(-rows // steps[0]) * steps[0]
        slabs = (shrink(array[start : start + rows]) for start in range(0, len(array), rows))
        result = reduce(np.fmax, slabs) if array.ndim == 3 else np.concatenate(list(slabs))
    return np.fmax.reduce(result) if array.ndim == 3 else result


def _shrunk(read: Any, steps: list[int], block: Array) -> Array:
    block = read(block)
    for axis, step in reversed(list(enumerate(steps))):
        if step > 1:
            block = np.fmax.reduceat(block, np.arange(0, block.shape[axis], step), axis)
    return block


def _draw_profile(view: View, nodes: Indices, values: Floats, edges: Floats, ax: Axes) -> None:
    births, tops = view.levels
    births = np.where(np.isfinite(births), births, np.nanmin(values))
    ends = subtree_ends(view.parents)
    x, bands = np.repeat(edges, 2)[1:-1], {}
    for node in range(len(view)):
        inside = (node <= nodes) & (nodes < ends[node])
        if len(cells := np.flatnonzero(inside)):
            span = slice(2 * cells[0], 2 * cells[-1] + 2)
            y = np.repeat(np.where(inside, values, births[node]), 2)
            top = np.inf if view.is_leaf[node] else tops[node]
            bands[node] = band(x[span], y[span], births[node], top)
    fills = [view.colours[node] for node in bands]
    ax.add_collection(PolyCollection(list(bands.values()), facecolors=fills))
    ax.plot(x, np.repeat(values, 2), color=ink(), lw=1 if len(values) < 300 else 0.3)
    ax.autoscale_view()
    if (bottom := pedestal(view, births, tops)) > -np.inf:
        ax.set_ylim(bottom, bottom + 1.08 * (np.nanmax(values) - bottom))
    if view.numbered:
        bottom, ceiling = ax.get_ylim()
        number_bands(view, bands, bottom, ceiling, ax)


def _draw_image(view: View, nodes: Indices, values: Floats, edges: list[Floats], ax: Axes) -> None:
    rows, columns = edges
    # All pixels are drawn equally large, so a last block that is short reaches past the edge.
    extent = [end for e in (columns, rows) for end in (e[0], e[0] + (e[1] - e[0]) * (len(e) - 1))]
    options: dict[str, Any] = {"origin": "lower", "extent": extent, "aspect": "auto"}
    lo, hi = np.nanpercentile(values, _SHADED, method="nearest")
    ax.imshow(values, cmap=_GREYS, vmin=lo, vmax=hi if lo < hi else None, **options)
    colours = rgb_table(view.colours)
    tints = np.column_stack([colours, np.append(_TINT * view.is_leaf, 0)])
    ax.imshow(tints[nodes], interpolation="nearest", **options)
    lines, owners = _borders(nodes, edges)
    widths = np.where(view.is_leaf[owners], 1, 0.7) * (
        1.4 if sum(map(len, lines)) < 20_000 else 0.5
    )
    ax.add_collection(
        LineCollection(lines, colors=colours[owners], linewidths=widths, capstyle="projecting")
    )
    for node in range(len(view) * view.numbered):
        if (own := nodes == node).any():
            depths = distance_transform_edt(np.pad(own, 1))[1:-1, 1:-1]
            deepest = np.argwhere(depths == depths.max())
            row, column = deepest[len(deepest) // 2]
            place = columns[column : column + 2].mean(), rows[row : row + 2].mean()
            is_small = view.is_leaf[node] and own.sum() < 0.003 * own.size
            write(ax, view.indices[node], place, (8, 8) if is_small else (0, 0))
    ax.set(xlim=columns[[0, -1]], ylim=rows[[0, -1]])
    keep_proportions(ax, [np.ptp(columns), np.ptp(rows)])


def _borders(nodes: Indices, edges: list[Floats]) -> tuple[list[Floats], Indices]:
    """For each cluster with a border, one broken line along it. Of two, the later one has it."""
    padded, pieces, owners = np.pad(nodes, 1, constant_values=-1), [], []
    pairs = (padded[:-1, 1:-1], padded[1:, 1:-1]), (padded[1:-1, :-1], padded[1:-1, 1:])
    for axis, (before, after) in enumerate(pairs):
        row, column = np.nonzero(before != after)
        ends = [edges[1][column], edges[0][row], edges[1][column + 1 - axis], edges[0][row + axis]]
        pieces.append(np.transpose(ends).reshape(-1, 2, 2))
        owners.append(np.maximum(before, after)[row, column])
    owner = np.concatenate(owners)
    order = np.argsort(owner, kind="stable")
    broken = np.pad(np.concatenate(pieces)[order], ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    present, starts = np.unique(owner[order], return_index=True)
    return [part.reshape(-1, 2) for part in np.split(broken, starts)[1:]], present
