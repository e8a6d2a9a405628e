"""The three results of Großwendt, Röglin and Schmidt on Ward's method, in one picture.

Ward is optimal on separated and balanced clusters, exponentially bad on the instances P_d, and
close to optimal on the line.
"""

import matplotlib.pyplot as plt
import numpy as np

import measureclust as mc

rng = np.random.default_rng(0)
figure, (separated, exponential, line) = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")

centres = [[0, 0], [32, 4], [6, 33], [40, 37]]
X = np.repeat(centres, [150, 200, 120, 180], axis=0) + rng.normal(size=(650, 2))
hierarchy = mc.ward(X)
labels = hierarchy.cut(hierarchy.suggest_k().best)
certificate = mc.certify(X, labels)
print(certificate)
needed = 2 + 2 * np.sqrt(2 * certificate.balance)
certificate.plot(separated).set_title(
    f"Separation {certificate.center_separation:.1f}, where {needed:.1f} is enough"
)

dimensions, ratios = range(2, 9), []
for d in dimensions:
    X, weights, k, pairs = mc.catalog.ward_exponential(d)
    ratios.append(mc.ward(X, weights).cost(k) / mc.certify(X, pairs, weights).cost)
    print(f"P_{d}: Ward's {k} clusters cost {ratios[-1]:.3f} times the optimum")
    exponential.annotate(
        f"{ratios[-1]:.1f}", (d, ratios[-1]), (-4, 4), textcoords="offset points", ha="right"
    )
exponential.semilogy(dimensions, ratios, "o-", color="black")
exponential.spines[["top", "right"]].set_visible(False)
exponential.margins(0.1)
exponential.set(title="$P_d$: exponentially bad", xlabel="dimension $d$", ylabel="Ward / optimum")

for name in ("uniform", "normal", "lognormal"):
    ratios = mc.ward_ratios(getattr(rng, name)(size=2000), 60)
    print(f"{name} points on the line: at most {ratios.max():.3f} times the optimum")
    ratios.plot(line, label=name)
line.set_title("On the line: close to optimal")

figure.savefig("ward_guarantees.png", dpi=120)
