"""Draw the manual's figures into the folder that is given, or else into docs/figures."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import sympy as sp
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import measureclust as mc

x, y = sp.symbols("x y")
HILLS = mc.Density(8 + x / 2 - x**2 * (x**2 - 3) ** 2, (x, -2, 2))


def panels(*titles: str) -> tuple[Figure, list[Axes]]:
    """A row of axes with these titles."""
    figure, axes = plt.subplots(1, len(titles), figsize=(9, 2.8), layout="constrained")
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title)
        ax.spines[["top", "right"]].set_visible(False)
    return figure, list(axes)


def overview() -> Figure:
    X = HILLS.sample(5000, rng=0)
    return mc.compare(mc.cluster(HILLS), X, mc.ward(X)).plot().figure


def tutorial() -> Figure:
    P = mc.GaussianMixture([0.5, 0.3, 0.2], [-3, 1, 3], [1, 0.25, 0.25])
    X = P.sample(5000, rng=0)
    return mc.compare(mc.cluster(P), X, mc.ward(X)).plot().figure


def levels() -> Figure:
    figure, axes = panels("Islands at three levels", "The clusters", "The structured forest")
    places = np.linspace(-2, 2, 800)
    heights = HILLS.density(places)
    axes[0].plot(places, heights, color="0.2", linewidth=1)
    for level in (2, 4, 7):
        axes[0].plot(places, np.where(heights > level, level, np.nan), color="0.45", linewidth=3)
    truth = mc.cluster(HILLS)
    truth.plot(axes[1])
    truth.plot(axes[2], tree=True)
    axes[0].set(ylim=axes[1].get_ylim(), ylabel="density")
    return figure


def ties() -> Figure:
    steps = {
        "A chain: one cluster": [1, 2, 4, 3, 1],
        "A tie: one split": [4, 1, 3, 1, 4],
        "No tie: two splits": [4, 1, 3, 1.3, 4],
    }
    figure, axes = panels(*steps)
    for ax, heights in zip(axes, steps.values(), strict=True):
        mc.cluster(mc.Grid(heights)).plot(ax).set(xlabel="$x$", ylabel="density")
    return figure


def tau() -> Figure:
    figure, axes = panels("Without τ", "τ = 0.15", "τ = 0.4")
    for ax, distance in zip(axes, (None, 0.15, 0.4), strict=True):
        mc.cluster(mc.catalog.twin_peaks(), tau=distance).plot(ax)
    return figure


def mixed() -> Figure:
    figure, axes = panels("An atom on a slope", "Its tree", "A segment on a saddle")
    forest = mc.cluster(mc.Density(1 - x**2, (x, -1, 1)) + mc.Dirac(0.5))
    forest.plot(axes[0])
    forest.plot(axes[1], tree=True)
    saddle = mc.Density(x * y + 1, (x, -1, 1), (y, -1, 1))
    mc.cluster(saddle + mc.Indicator(mc.Curve((x, 0), (x, 0, 1)))).plot(axes[2])
    return figure


def ward() -> Figure:
    figure, axes = panels("Ward on hard instances", "A ring around a disc", "Ward's two clusters")
    dimensions, ratios = range(2, 9), []
    for d in dimensions:
        X, weights, k, best = mc.catalog.ward_exponential(d)
        ratios.append(mc.ward(X, weights).cost(k) / mc.certify(X, best, weights).cost)
    axes[0].plot(dimensions, ratios, "o-", color="0.2")
    axes[0].set(xlabel="dimension", ylabel="cost / optimum")
    P = mc.catalog.bullseye()
    mc.cluster(P).plot(axes[1])
    X = P.sample(2000, rng=0)
    mc.certify(X, mc.ward(X).cut(2)).plot(axes[2]).set_xlabel("$x$")
    return figure


def segments() -> Figure:
    figure, axes = panels("Ward's tree", "The customers", "Stability")
    kinds = np.repeat([[3, 20], [24, 25], [4, 160]], [300, 200, 100], axis=0)
    customers = kinds * np.random.default_rng(0).lognormal(0, 0.2, (600, 2))
    features = np.log(customers) / np.log(customers).std(axis=0)
    H = mc.ward(features)
    H.plot(axes[0], k=3)
    axes[1].scatter(*customers.T, 6, np.array(mc.plot.colours(H, 3))[H.cut(3)], linewidths=0)
    axes[1].set(xlabel="visits", ylabel="basket")
    mc.stability(features, n_clusters=range(2, 7), rng=0).plot(axes[2])
    return figure


def price() -> Figure:
    figure, axes = panels("Best at k = 3", "Best at k = 2", "Each pays at the other level")
    X, names = [0, 2, 3, 5], ["0", "2", "3", "5"]
    trees = {
        3: mc.Hierarchy([[1, 2, 1, 2], [0, 4, 3, 3], [3, 5, 5, 4]]),
        2: mc.Hierarchy([[0, 1, 2, 2], [2, 3, 2, 2], [4, 5, 5, 4]]),
    }
    for ax, (k, tree) in zip(axes, trees.items(), strict=False):
        tree.plot(ax, k=k, names=names).set_ylabel("diameter")
        ax.tick_params(labelrotation=0)
        mc.judge(X, tree, "diameter").plot(axes[2], label=f"best at k = {k}")
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("figures")
    for draw in (overview, tutorial, levels, ties, tau, mixed, ward, segments, price):
        draw().savefig(folder / f"{draw.__name__}.png", dpi=100)
        plt.close()
