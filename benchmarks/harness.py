"""Timing and peak memory of one call, and one printed row for each comparison."""

import ctypes
import gc
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numba.core import event

_MOST_REPEATS = 200


@dataclass(frozen=True)
class Run:
    """A call's result, its best time, and the most memory that it added to the process."""

    result: Any
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.peak_bytes / 2**20:,.0f} MiB"


def _resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(call: Callable[[], Any], seconds: float = 1.0) -> Run:
    """Repeat a call for some seconds, and at least once. Warm up on a small input first."""
    gc.collect()
    # Memory that the allocator still holds from earlier calls would hide this one's.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _resident_bytes("VmRSS")
    with event.install_recorder("numba:compile") as compilations:
        start = time.perf_counter()
        result = call()
        times = [time.perf_counter() - start]
    if seconds and compilations.buffer:  # A large input can need kernels that a small one does not.
        return measure(call, seconds)
    peak = _resident_bytes("VmHWM") - before
    while sum(times) < seconds and len(times) < _MOST_REPEATS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return Run(result, min(times), max(peak, 0))


def report(case: str, ours: Run, peer: str, theirs: Run, agreement: str) -> None:
    """Print one row. ``agreement`` says how the answers compared; assert it before calling."""
    ratio = theirs.seconds / ours.seconds
    print(f"| {case} | {ours} | {peer} | {theirs} | {ratio:.3g}× | {agreement} |", flush=True)


def remark(case: str, ours: Run, text: str) -> None:
    """Print one row that has no peer."""
    print(f"| {case} | {ours} | | | | {text} |", flush=True)
