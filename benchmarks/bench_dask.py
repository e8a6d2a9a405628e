"""An uncompressed Zarr array on disk, four times as large as the memory of the Dask workers."""

import os
import tempfile
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster

import measureclust as mc

from .harness import _resident_bytes, measure, remark

WORKERS = 2
WORKER_BYTES = 500 * 10**6
SIDE, CHUNK = 22_528, 1024
PERIOD = 512
# By default a worker hands each freed array back to the system, and pays for the pages again.
# With these it reuses the arrays of small tiles, and still hands back whole chunks.
REUSE_SMALL_ARRAYS = {
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**21,
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**24,
}


def hills(block_id: tuple[int, int]) -> Any:
    """One chunk of a landscape with a hill in each square of ``PERIOD`` cells."""
    rows, columns = (np.arange(CHUNK) + CHUNK * index + 0.5 for index in block_id)
    waves = [np.sin(np.pi * x / PERIOD) ** 2 * (2 + np.sin(x / 1700)) for x in (rows, columns)]
    return np.add.outer(*np.round(np.add(waves, 0.5), 3))


def run(data: Path | None) -> None:
    chunks = ((CHUNK,) * (SIDE // CHUNK),) * 2
    landscape = da.map_blocks(hills, chunks=chunks, meta=np.empty((0, 0)))
    corner = np.s_[: CHUNK + 8, : CHUNK + 8]
    # Compile once, here. The workers then load the kernels from the cache.
    with dask.config.set(scheduler="synchronous"):
        mc.cluster(mc.Grid(landscape[corner]))
    with (
        tempfile.TemporaryDirectory() as folder,
        dask.config.set(REUSE_SMALL_ARRAYS, temporary_directory=folder),
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster) as client,
    ):
        layout = {"shape": landscape.shape, "chunks": (CHUNK, CHUNK), "dtype": landscape.dtype}
        stored = zarr.create_array(f"{folder}/array", compressors=None, **layout)
        # `to_zarr` would join the chunks into blocks that fill a worker.
        landscape.store(stored, lock=False)
        array, workers = da.from_zarr(f"{folder}/array"), client.run(os.getpid)
        mc.cluster(mc.Grid(array[corner]))
        timing = measure(lambda: mc.cluster(mc.Grid(array)))
        driver = _resident_bytes("VmRSS")
        assert client.run(os.getpid) == workers, "a worker was restarted"
        fullest = max(client.run(_resident_bytes, "VmHWM").values())
    forest, ratio = timing.result, array.nbytes / (WORKERS * WORKER_BYTES)
    assert ratio >= 4
    assert (len(forest.leaves), forest[0].size) == ((SIDE // PERIOD) ** 2, SIDE**2)
    remark(
        f"Zarr {SIDE}², {array.nbytes / 1e9:.1f} GB, {ratio:.1f}× the workers' memory",
        timing,
        f"memory is what the driver and scheduler added, ending at {driver / 2**20:.0f} MiB; "
        f"the fullest worker reached {fullest / 2**20:.0f} MiB; "
        f"all {len(forest.leaves):,} hills found",
    )
