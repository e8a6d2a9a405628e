"""Arrays, from the array to the answer, against pylena, astrodendro, SciPy, skimage and Higra."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import higra
import numpy as np
import pylena
from scipy import ndimage, signal
from skimage import color, morphology, segmentation, util
from skimage import data as photos

import measureclust as mc

from .harness import measure, remark, report

PHOTOGRAPHS = [
    "camera",
    "astronaut",
    "coffee",
    "coins",
    "moon",
    "brick",
    "grass",
    "gravel",
    "rocket",
    "retina",
]


def smooth(shape: tuple[int, ...]) -> Any:
    """A positive smooth field, with noise of 5% of its standard deviation."""
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.normal(size=shape), 16 if len(shape) == 2 else 6)
    return 10 + field / field.std() + 0.05 * rng.normal(size=shape)


def ours(array: Any, base: Any = None, tau: Any = None) -> Any:
    forest = mc.cluster(mc.Grid(array), base, tau=tau)
    assert forest.labels.shape == array.shape
    return forest


def max_tree(array: Any, connectivity: int) -> Any:
    mask = ndimage.generate_binary_structure(array.ndim, connectivity)
    mask[(1,) * array.ndim] = False
    graph = higra.get_nd_regular_implicit_graph(array.shape, higra.mask_2_neighbours(mask))
    return higra.component_tree_max_tree(graph, array)[0]


def against_higra(case: str, array: Any, *, corners: bool = False) -> None:
    call = partial(ours, base=None if corners else mc.Balls(2))
    call(array[:40].copy())
    run = measure(partial(call, array))
    peer = measure(partial(max_tree, array, array.ndim if corners else 1))
    parents = peer.result.parents()[array.size : -1]
    areas = higra.attribute_area(peer.result)[array.size : -1][np.bincount(parents)[parents] > 1]
    assert np.array_equal(np.sort(run.result.columns["size"])[:-1], np.sort(areas))
    added = (run.peak_bytes - array.nbytes) / array.size
    check = f"same {len(run.result):,} sizes; {added:.1f} bytes a cell besides the copy"
    report(f"{case}, {'corners' if corners else 'faces'}", run, "Higra", peer, check)


def against_astrodendro(case: str, array: Any, floor: float, delta: float, cells: int) -> None:
    import astrodendro
    from astropy import units

    def catalogue() -> Any:
        forest = mc.cluster(mc.Grid(array, floor=floor), mc.Balls(2))
        return forest.prune(min_prominence=delta, min_size=cells).table()

    def theirs() -> Any:
        tree = astrodendro.Dendrogram.compute(array, floor, min_delta=delta, min_npix=cells)
        make = astrodendro.pp_catalog if array.ndim == 2 else astrodendro.ppv_catalog
        with warnings.catch_warnings(action="ignore"):
            make(tree, {"data_unit": units.Jy}, verbose=False)
        return tree

    catalogue()
    run, peer = measure(catalogue), measure(theirs)
    roots = run.result["size"][run.result["parent"] < 0]
    assert sorted(roots) == sorted(trunk.get_npix() for trunk in peer.result.trunk)
    check = f"same roots; {len(run.result['size'])} and {len(peer.result)} clusters"
    report(case, run, "astrodendro", peer, check)


def grey(name: str) -> Any:
    image = getattr(photos, name)()
    return image if image.ndim == 2 else util.img_as_ubyte(color.rgb2gray(image))


def against_pylena(case: str, image: Any) -> None:
    run = measure(partial(ours, image, mc.Balls(2)))
    peer = measure(partial(pylena.morpho.maxtree, image, 4))
    parents = peer.result.parent
    assert len(run.result.leaves) == len(parents) - len(np.unique(parents[1:]))
    report(f"{case}, faces", run, "pylena", peer, f"same {len(run.result.leaves):,} leaves")


def photographs() -> None:
    for name in PHOTOGRAPHS:
        against_pylena(f"{name}, 8 bits", grey(name))
    for name in ("camera", "grass"):
        against_pylena(f"{name} tiled to 2048²", np.tile(grey(name), (4, 4)))
        against_pylena(f"{name} enlarged to 2048²", ndimage.zoom(grey(name), 4, order=1))
    camera = grey("camera")
    shallow = measure(partial(ours, camera, mc.Balls(2)))
    noise = np.random.default_rng(0).integers(256, size=camera.shape, dtype=np.uint16)
    for case, low_bits in [("stretched to 16 bits", camera), ("with 8 more bits of noise", noise)]:
        deep = measure(partial(ours, 256 * camera.astype(np.uint16) + low_bits, mc.Balls(2)))
        text = f"{deep.seconds / shallow.seconds:.2g}× 8 bits; {len(deep.result):,} clusters"
        remark(f"camera {case}", deep, text)


def watersheds(image: Any, prominence: float) -> None:
    def basins(least: float) -> Any:
        forest = mc.cluster(mc.Grid(image), mc.Balls(2))
        return (forest.prune(min_prominence=least) if least else forest).flat_labels(
            assign_all=True
        )

    def markers() -> Any:
        return ndimage.label(morphology.h_maxima(image, prominence, morphology.diamond(1)))[0]

    def same(labels: Any, theirs: Any) -> str:
        pairs = np.unique(labels.astype(np.int64) * (theirs.max() + 1) + theirs)
        assert len(pairs) == theirs.max() == labels.max() + 1
        return f"same {len(pairs):,} basins"

    for case, least, theirs in [
        ("watershed of all peaks", 0, lambda: segmentation.watershed(-image)),
        ("of prominent peaks", prominence, lambda: segmentation.watershed(-image, markers())),
        (
            "the same, the peer given them",
            prominence,
            partial(segmentation.watershed, -image, markers()),
        ),
    ]:
        run, peer = measure(partial(basins, least), 2), measure(theirs)
        report(f"{case}, 2048²", run, "scikit-image", peer, same(run.result, peer.result))


def prominences(case: str, values: Any) -> None:
    def of_leaves() -> Any:
        forest = mc.cluster(mc.Grid(values, floor=values[0]))
        return forest.floats("prominence").compress(forest.is_leaf)

    # SciPy stops at the ends, which are therefore put at the floor.
    values[[0, -1]] = values.min() - 1
    run, peer = measure(of_leaves), measure(partial(signal.find_peaks, values, prominence=0))
    assert np.array_equal(run.result, peer.result[1]["prominences"])
    report(case, run, "find_peaks", peer, f"same {len(run.result):,} prominences")


def real_data(folder: Path) -> None:
    from astropy.io import fits

    perseus = fits.getdata(folder / "PerA_Extn2MASS_F_Gal.fits")
    against_astrodendro("Perseus map, pruned, with table", perseus, 2, 1, 10)
    voxels = np.load(folder / "sample-data-hl.npz")
    cube = np.zeros(voxels["coords"].max(axis=0) + 1, np.float32)
    cube[tuple(voxels["coords"].T)] = voxels["flux_values"]
    against_astrodendro("L1448 cube, pruned, with table", cube, 1.4, 0.3, 4)


def run(data: Path | None) -> None:
    photographs()
    if data is not None:
        real_data(data / "astro")
    image, noise = smooth((2048, 2048)), np.random.default_rng(0).normal(size=5_000_000)
    watersheds(image, 0.5)
    prominences("prominences of a random walk of 5,000,000", noise.cumsum())
    prominences("prominences of white noise of 5,000,000", noise)
    for corners in (False, True):
        against_higra("smooth field 2048²", image, corners=corners)
        against_higra("smooth field 160³", smooth((160, 160, 160)), corners=corners)
    against_higra("white noise 2048²", 1 + np.random.default_rng(0).random(image.shape))
    plateaus = (4 * ndimage.gaussian_filter(image, 3)).astype(np.uint8)
    against_higra("8-bit plateaus 2048²", plateaus)
    ours(image[:40], tau=3)
    for tau in (1.5, 5, 50):
        timing = measure(partial(ours, image, tau=tau))
        remark(f"smooth field 2048², tau {tau}", timing, f"{len(timing.result):,} clusters")
    small, large = (measure(partial(ours, smooth((n, n)), mc.Balls(2))) for n in (1024, 3238))
    remark("smooth field 3238², faces", large, f"{large.seconds / small.seconds:.1f}× 1024²")
