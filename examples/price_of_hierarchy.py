"""Each level of three dendrograms against the optimum, and the best that nesting allows."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.cluster.hierarchy import linkage

import measureclust as mc
from measureclust.plot import colours

X = np.random.default_rng(0).normal(size=(60, 2))
trees = {
    "complete linkage": linkage(X, "complete"),
    "textbook farthest first": mc.farthest_first(X, "discrete_radius", refine=False),
    "nested hierarchy": mc.nested_hierarchy(X, "discrete_radius"),
}

figure, (levels, clusters) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for name, tree in trees.items():
    verdict = mc.judge(X, tree, "discrete_radius", exact=True)
    verdict.plot(levels, label=name)
    print(f"{name}: {verdict}")

H, k = trees["nested hierarchy"], 6
palette = colours(H, k)
clusters.scatter(*X.T, c=palette[H.cut(k)], s=15)
for centre, colour in zip(H.centers(k), palette[:k], strict=True):
    clusters.add_patch(plt.Circle(centre, H.cost(k), fill=False, color=colour))
clusters.set(aspect="equal", title=f"{k} nested clusters of radius {H.cost(k):.2f}")
figure.savefig("price_of_hierarchy.png")

print(mc.price_of_hierarchy(X[:12], "discrete_radius"))
