"""The clusters of a `Grid`: bands under a profile, or outlines over an image."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.dates import SEC_PER_DAY, ConciseDateFormatter, date2num
from scipy.ndimage import distance_transform_edt

from .._core.arrays import Array, Floats, Indices
from .._core.errors import InvalidInput
from ..engines.grid.forest import GridLocator
from ..engines.grid.region import CellSet
from ..measures.cells import is_lazy
from ..sets.axis import Axis
from ..sets.lattice import Lattice
from ..trees.colours import PALETTE
from ..trees.walks import subtree_ends
from .line import band, number_bands
from .style import axes, finish, ink, keep_proportions, plain, rgb_table, write
from .view import View, pedestal

_MOST_BARS = 4000
_MOST_PIXELS = 600
_TINT = 0.6
# Beyond these percentiles all values have one grey, so that a hot pixel does not hide the rest.
_SHADED = 0.5, 99.5
_GREYS = LinearSegmentedColormap.from_list("greys", ["white", "0.35"])


def draw(view: View, ax: Axes) -> None:
    """An image has axis 1 across, and a cube is seen along `View.axis`.

    Where one pixel stands for several cells, it shows their highest value and the cluster among
    theirs that was born last.
    """
    locator = view.forest.locator
    assert isinstance(locator, GridLocator)
    grid, lattice, d = locator.grid, locator.grid.lattice, locator.dimension
    order = [view.axis, *(k for k in range(d) if k != view.axis)]
    shown = order[-2:]
    steps = [-(-lattice.shape[k] // (_MOST_BARS if d == 1 else _MOST_PIXELS)) for k in order]
    clusters = np.append(np.arange(len(locator.sizes)), -1)
    by_birth = np.append(-1, np.argsort(view.levels[0], kind="stable"))
    ranks = np.argsort(by_birth)[view.owner[view.forest.heirs(clusters)] + 1].astype(np.int32)
    nodes = by_birth[_highest(locator.cells.labels().transpose(order), ranks.take, steps)]
    values = grid.weight * _highest(grid.array.transpose(order), _values, steps)
    edges = [
        drawn(axis, axis.position(np.append(np.arange(0, axis.count, step), axis.count)))
        for axis, step in zip((lattice.axes[k] for k in shown), steps[-2:], strict=True)
    ]
    block = " × ".join(map(str, steps[-2:]))
    notes = [f"highest of each {block} cells" * (max(steps[-2:]) > 1), view.note]
    if d == 1:
        rising = slice(None, None, 1 if lattice.axes[0].step > 0 else -1)
        _draw_profile(view, nodes[rising], values[rising], edges[0][rising], ax)
    else:
        _draw_image(view, nodes, values, edges, all(lattice.axes[k].is_even for k in shown), ax)
        notes.insert(0, f"highest along {_name(lattice, view.axis)}" * (d == 3))
    lay_out(ax, lattice, shown, *notes)


def draw_cells(A: CellSet, ax: Axes | None) -> Axes:
    """A cluster's cells, where `draw` has them."""
    lattice, d = A._lattice, A.dimension
    if d > 2:
        raise InvalidInput(f"only sets on the line or in the plane have a picture, not R^{d}")
    ax = axes(ax)
    is_new = not ax.has_data()
    if d == 1:
        lo, hi = (drawn(lattice.axes[0], ends[:, 0]) for ends in A._runs())
        for span in zip(lo, hi, strict=True):
            ax.axvspan(*span, color=PALETTE[0], alpha=_TINT, lw=0)
    else:
        import shapely

        from .plane import draw_shapes

        aspect = ax.get_aspect()
        shape = shapely.transform(A.to_shapely(), lambda points: across_and_up(lattice, points))
        draw_shapes(ax, [shape], [PALETTE[0]], [2.5])
        ax.set_aspect(ax.get_aspect() if is_new else aspect)
    if is_new:
        lay_out(ax, lattice, range(d))
    return ax


def across_and_up(lattice: Lattice, points: Floats) -> Floats:
    """Points as `draw` places them, if it looks along axis 0."""
    return np.column_stack(list(map(drawn, lattice.axes, points.T)))[:, :-3:-1]


def _has_dates(axis: Axis) -> bool:
    return axis.epoch is not None and axis.epoch.dtype.kind == "M"


def drawn(axis: Axis, places: Floats) -> Floats:
    """Places in Matplotlib's own numbers, which count dates in days."""
    return date2num(axis.epoch) + places / SEC_PER_DAY if _has_dates(axis) else places


def _name(lattice: Lattice, k: int) -> str:
    axis, name = lattice.axes[k], plain(lattice.names[k]) if lattice.names else f"axis {k}"
    return name if axis.epoch is None or _has_dates(axis) else f"{name} / s"


def lay_out(ax: Axes, lattice: Lattice, shown: Sequence[int], *notes: str) -> None:
    """Name and direct the axes: as ``imshow`` for plain cells, and upward for coordinates."""
    for k, side in zip(shown[::-1], (ax.xaxis, ax.yaxis), strict=False):
        if _has_dates(lattice.axes[k]):
            side.axis_date()
            side.set_major_formatter(ConciseDateFormatter(side.get_major_locator()))
            ax.set_aspect("auto")
    if len(shown) == 1:
        finish(ax, _name(lattice, 0), plain(lattice.quantity or "value"), *notes)
    else:
        is_plain = lattice.dims is None and lattice.axes[shown[0]].edges is None
        ax.yaxis.set_inverted(is_plain and matplotlib.rcParams["image.origin"] == "upper")
        finish(ax, _name(lattice, shown[1]), _name(lattice, shown[0]), *notes, boxed=True)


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
    number_bands(view, bands, *ax.get_ylim(), ax)


def _draw_image(
    view: View, nodes: Indices, values: Floats, edges: list[Floats], is_even: bool, ax: Axes
) -> None:
    rows, columns = edges
    lo, hi = np.nanpercentile(values, _SHADED, method="nearest")
    greys: dict[str, Any] = {"cmap": _GREYS, "vmin": lo, "vmax": hi if lo < hi else None}
    colours = rgb_table(view.colours)
    tints = np.column_stack([colours, np.append(_TINT * view.is_leaf, 0)])[nodes]
    if is_even:
        # All pixels are drawn equally large, so a last block that is short reaches past the edge.
        ends = [end for e in (columns, rows) for end in (e[0], e[0] + (e[1] - e[0]) * (len(e) - 1))]
        options: dict[str, Any] = {"origin": "lower", "extent": ends, "aspect": "auto"}
        ax.imshow(values, **greys, **options)
        ax.imshow(tints, interpolation="nearest", **options)
    else:
        ax.pcolormesh(columns, rows, values, rasterized=True, **greys)
        ax.pcolormesh(columns, rows, tints, rasterized=True)
    lines, owners = _borders(nodes, edges)
    widths = np.where(view.is_leaf[owners], 1, 0.7) * (
        1.4 if sum(map(len, lines)) < 20_000 else 0.5
    )
    ax.add_collection(
        LineCollection(lines, colors=colours[owners], linewidths=widths, capstyle="projecting")
    )
    for node, number in view.numbers.items():
        if (own := nodes == node).any():
            depths = distance_transform_edt(np.pad(own, 1))[1:-1, 1:-1]
            deepest = np.argwhere(depths == depths.max())
            row, column = deepest[len(deepest) // 2]
            place = columns[column : column + 2].mean(), rows[row : row + 2].mean()
            is_small = view.is_leaf[node] and own.sum() < 0.003 * own.size
            write(ax, number, place, (8, 8) if is_small else (0, 0))
    ax.set(xlim=np.sort(columns[[0, -1]]), ylim=np.sort(rows[[0, -1]]))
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
