"""A Zarr array on disk, four times as large as the memory of the Dask workers."""

import tempfile
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import measureclust as mc

from .harness import measure, remark

WORKERS = 2
WORKER_BYTES = 600 * 10**6
SIDE, CHUNK = 24_576, 1024
PERIOD = 512


def hills(block_id: tuple[int, int]) -> Any:
    """One chunk of a landscape with a hill in each square of ``PERIOD`` cells."""
    rows, columns = (np.arange(CHUNK) + CHUNK * index + 0.5 for index in block_id)
    waves = [np.sin(np.pi * x / PERIOD) ** 2 * (2 + np.sin(x / 1700)) for x in (rows, columns)]
    return np.round(1 + np.add.outer(*waves), 3)


def run(data: Path | None) -> None:
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=WORKERS, threads_per_worker=1, memory_limit=WORKER_BYTES, **local
        ) as cluster,
        Client(cluster),
    ):
        chunks = ((CHUNK,) * (SIDE // CHUNK),) * 2
        da.map_blocks(hills, chunks=chunks, meta=np.empty((0, 0))).to_zarr(folder)
        array = da.from_zarr(folder)
        mc.cluster(mc.Grid(array[: 2 * CHUNK, : 2 * CHUNK]))
        timing = measure(lambda: mc.cluster(mc.Grid(array)))
    forest, ratio = timing.result, array.nbytes / (WORKERS * WORKER_BYTES)
    assert ratio >= 4
    assert (len(forest.leaves), forest[0].size) == ((SIDE // PERIOD) ** 2, SIDE**2)
    remark(
        f"Zarr {SIDE}², {array.nbytes / 1e9:.1f} GB, {ratio:.1f}× the workers' memory",
        timing,
        f"memory is that of the driver and scheduler; all {len(forest.leaves):,} hills found",
    )
