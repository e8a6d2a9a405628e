"""Ward, single linkage, `estimate` and HDBSCAN against true cluster trees, as the sample grows.

Pass the sample sizes as arguments for a longer run: ``python consistency.py 100 1000 10000``.
"""

import sys

import matplotlib.pyplot as plt
from sklearn.cluster import HDBSCAN, AgglomerativeClustering

import measureclust as mc

sizes = [int(word) for word in sys.argv[1:]] or [100, 300, 1000]
measures = {
    "Two moons": mc.catalog.moons(0.1),
    "Two equal hills (Marron–Wand 7)": mc.catalog.marron_wand(7),
    "The claw (Marron–Wand 10)": mc.catalog.marron_wand(10),
    "Two round hills (Wand–Jones E)": mc.catalog.wand_jones("E"),
    "A ring around a disc": mc.catalog.bullseye(),
}
methods = {
    "Ward": "ward",
    "single linkage": AgglomerativeClustering(linkage="single"),
    "estimate": "estimate",
    "HDBSCAN": HDBSCAN(copy=False),
}

figure, panels = plt.subplots(3, len(measures), figsize=(20, 10), layout="constrained")
for (name, P), (top, middle, bottom) in zip(measures.items(), panels.T, strict=True):
    truth = mc.cluster(P)
    result = mc.study(P, methods, sizes, repeats=5, rng=0, truth=truth)
    print(name, result, sep="\n", end="\n\n")
    truth.plot(top).set_title(name)
    result.plot(middle, score="recovery")
    result.plot(bottom, score="separated").get_legend().remove()
figure.savefig("consistency.png", dpi=100)
print("Saved consistency.png")
