"""`Density.from_scipy` for every continuous family of SciPy, at its own example parameters.

The leaves are checked against the peaks of the pdf on a grid, and the masses against the cdf.
"""

from pathlib import Path

import numpy as np
from scipy import stats
from scipy.signal import find_peaks
from scipy.stats._distr_params import distcont

import measureclust as mc
from benchmarks.harness import measure, remark


def fault(distribution: stats.rv_continuous, forest: mc.ClusterForest) -> str:
    """How a forest differs from what the distribution itself says, if it does."""
    ends = distribution.ppf([1e-5, 1e-3, 0.5, 1 - 1e-3])
    pdf = distribution.pdf(np.unique(np.linspace(ends[:-1], ends[1:], 301)))
    peaks = len(find_peaks(np.r_[0, np.round(pdf / pdf.max(), 9), 0], prominence=1e-6)[0])
    if len(forest.leaves) != peaks:
        return f"{len(forest.leaves)} leaves, but {peaks} peaks"
    table = forest.table()
    # Far out, some of SciPy's own cdfs fail.
    lo, hi = distribution.cdf(np.clip([table["lo"], table["hi"]], ends[0], ends[-1]))
    masses = np.where(table["hi"] > ends[-1], 1, hi) - lo
    if (error := abs(table["mass"] - masses).max()) > 3e-5:
        return f"a mass is off by {error:.2g}"
    return ""


def run(data: Path | None) -> None:
    runs, faults = {}, {}
    mc.cluster(mc.Density.from_scipy(stats.norm))
    for name, shapes in distcont:
        frozen = getattr(stats, name)(*shapes)
        runs[name, shapes] = one = measure(lambda: mc.cluster(mc.Density.from_scipy(frozen)), 0)  # noqa: B023
        if found := fault(frozen, one.result):
            faults[name] = found
    assert not faults, faults
    by_time = sorted(runs, key=lambda case: runs[case].seconds)
    families = len({name for name, _ in runs})
    remark("the median family", runs[by_time[len(runs) // 2]], f"all {families} families agree")
    for case in by_time[-3:]:
        remark(case[0], runs[case], "among the slowest")
