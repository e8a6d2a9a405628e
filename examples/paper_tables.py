"""Tables 1 and 2 of Thomann, Steinwart and Schmid (2015), with every picture computed."""

import math
from fractions import Fraction

import matplotlib.pyplot as plt

import measureclust as mc


def table1() -> None:
    """Four densities on the line: connected clusters, then a small and a large τ."""
    densities = {
        "Merlon": mc.catalog.merlon(),
        "Camel": mc.catalog.camel(),
        "M": mc.catalog.m_shape(),
        "Factory": mc.catalog.factory(),
    }
    taus = {"connected": None, "τ = 1/5": Fraction(1, 5), "τ = 1": 1}
    figure, axes = plt.subplots(len(taus), len(densities), figsize=(11, 6.5), sharex=True)
    for row, (label, tau) in zip(axes, taus.items(), strict=True):
        for ax, (name, P) in zip(row, densities.items(), strict=True):
            mc.cluster(P, mc.Intervals(), tau=tau).plot(ax, numbers=False)
            ax.set(title=f"{name}, {label}", xlabel="", ylabel="")
    figure.subplots_adjust(0.05, 0.05, 0.98, 0.94, wspace=0.25, hspace=0.3)
    figure.savefig("table1.png")


def table2() -> None:
    """Six sets in the plane under five families of base sets."""
    families = {
        "ℓ1 balls": mc.Balls(1),
        "discs": mc.Balls(2),
        "squares": mc.Balls(math.inf),
        "convex sets": mc.ConvexSets(),
        "discs, τ = 1": mc.Balls(2, tau=1),
    }
    rows = mc.catalog.table2()
    figure, axes = plt.subplots(len(rows), len(families), figsize=(9, 9))
    for row, (name, P) in zip(axes, rows.items(), strict=True):
        forests = [mc.cluster(P, family) for family in families.values()]
        print(f"{name:18}", *map(len, forests))
        for ax, label, forest in zip(row, families, forests, strict=True):
            forest.plot(ax, numbers=False)
            ax.set_title(f"{label}: {len(forest)}", fontsize=10)
            ax.set_axis_off()
    figure.subplots_adjust(0.02, 0.02, 0.98, 0.95, hspace=0.35)
    figure.savefig("table2.png")


table1()
table2()
