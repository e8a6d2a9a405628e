"""Draw the manual's figures into the folder that is given, or else into docs/figures.

A picture in the guide that follows an example is drawn by running that page up to there.
"""

import doctest
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import sympy as sp
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import measureclust as mc

DOCS = Path(__file__).parent
PICTURE_OF_EXAMPLE = re.compile(r"(?s)(.*?)```\n\n!\[[^\]]*\]\(\.\./figures/(\w+)\.png\)")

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


def levels() -> Figure:
    figure, axes = panels("Islands at three levels", "The clusters", "Their tree")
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


def figures() -> Iterator[tuple[str, Figure]]:
    """Each figure with its name."""
    for draw in (overview, levels, ties, tau, mixed, ward, price):
        yield draw.__name__, draw()
    for page in sorted(DOCS.glob("guide/*.md")):
        variables: dict[str, object] = {}
        for text, name in PICTURE_OF_EXAMPLE.findall(page.read_text("utf-8")):
            for example in doctest.DocTestParser().get_examples(text):
                exec(example.source, variables)
            yield name, plt.gcf()


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else DOCS / "figures"
    for name, figure in figures():
        figure.savefig(folder / f"{name}.png", dpi=100)
        plt.close("all")
