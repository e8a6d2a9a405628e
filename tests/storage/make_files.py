"""Freeze a new version of the format: ``python -m tests.storage.make_files FOLDER``.

It writes a file of each kind, and beside it the answers of the result that was saved. Files of a
released version are never written again, so the folder must be new.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import sympy as sp
import xarray as xr
from scipy import sparse, stats
from scipy.spatial.distance import cdist, pdist

import measureclust as mc
from tests.storage import cases
from tests.storage.answers import answers_of, later_answers, two_hills
from tests.storage.cases import CLOUD, FEW, IMAGE, TWINS, probes, x, y

TABLE = pd.DataFrame(CLOUD, columns=["east", "north"], index=[f"r{i}" for i in range(75)])
MAP = xr.DataArray(IMAGE, coords={"lat": 60 - np.arange(9) ** 1.5, "lon": np.arange(11.0)})
PATH = [(i, i + 1) for i in range(8)]
PLANE = (x, -sp.oo, sp.oo), (y, -sp.oo, sp.oo)


def of_callable(bounds, **options):
    return mc.cluster(mc.Density.from_function(two_hills, bounds, **options))


CASES = cases.FORESTS | cases.HIERARCHIES
CASES |= {
    "callable line": lambda: of_callable([(-2, 2)]),
    "callable plane": lambda: of_callable([(-2, 2), (-1, 1)]),
    "callable searched": lambda: of_callable([(-2, 2)] * 4, starts=np.eye(4) - np.eye(4)[::-1]),
    "cold wells": lambda: mc.cluster(mc.Density(sp.exp(-900 * (x**2 - 1) ** 2 - y**2), *PLANE)),
    "ring": lambda: mc.cluster(mc.catalog.ring()),
    "kernel estimate": lambda: mc.cluster(mc.GaussianMixture.from_kde(stats.gaussian_kde(CLOUD.T))),
    "moons": lambda: mc.cluster(mc.catalog.moons(0.1)),
    "distant terms": lambda: mc.cluster(cases.discs() + mc.Grid(IMAGE, origin=(9, 9))),
    "mixture above a mass": lambda: mc.cluster(TWINS).above(mass=0.5),
    "line above a level": lambda: cases.case("radicals").above(cases.HALF),
    "grid above a level": lambda: cases.case("grid").above(0.7),
    "grid pruned": lambda: cases.case("grid").prune(min_prominence=0.3),
    "map": lambda: mc.cluster(mc.Grid(MAP, volumes=np.cos(np.radians(MAP.lat.data))[:, None])),
    "histogram": lambda: mc.cluster(mc.Grid([3, 1, 4, 1], edges=[[0, 1, 3, 4, 8]])),
    "graph": lambda: mc.cluster(mc.GraphDensity(IMAGE[:, 0], PATH, positions=IMAGE[:, 1:3])),
    "estimate of a table": lambda: mc.estimate(TABLE),
    "estimate under cosine": lambda: mc.estimate(CLOUD + 1, metric="cosine"),
    "estimate on the globe": lambda: mc.estimate(CLOUD / 10, metric="haversine"),
    "estimate from distances": lambda: mc.estimate(pdist(CLOUD), metric="precomputed"),
    "ward of a table": lambda: mc.ward(TABLE),
    "ward on a graph": lambda: mc.ward(IMAGE, connectivity=PATH),
    "ward from distances": lambda: mc.ward(pdist(FEW), metric="precomputed"),
    "sparse average linkage": lambda: mc.linkage(sparse.csr_array(FEW), "average", metric="cosine"),
    "single linkage": lambda: mc.linkage(FEW / 10, "single", metric="haversine"),
}


def points_for(name, result):
    if isinstance(result, mc.Hierarchy):
        return np.empty(0)
    if result.locator.dimension == len(CLOUD):
        return cdist(FEW + 0.1, CLOUD)
    return FEW / 9 if "globe" in name else probes(result)[::4]


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir()
    for name, make in CASES.items():
        result, path = make(), folder / f"{name.replace(' ', '_')}.mcz"
        points = points_for(name, result)
        mc.save(path, result)
        answers = answers_of(result, points) | later_answers(result, points)
        np.savez_compressed(path.with_suffix(".npz"), points=points, **answers)
