"""Draw the true clusters of the Marron–Wand and the Wand–Jones mixtures."""

import matplotlib.pyplot as plt

import measureclust as mc

families = {
    "marron_wand": ({number: mc.catalog.marron_wand(number) for number in range(1, 16)}, (3, 5)),
    "wand_jones": ({letter: mc.catalog.wand_jones(letter) for letter in "ABCDEFGHIJKL"}, (3, 4)),
}
for family, (mixtures, shape) in families.items():
    figure, axes = plt.subplots(*shape, figsize=(14, 9))
    figure.subplots_adjust(0.04, 0.04, 0.99, 0.96, wspace=0.25, hspace=0.3)
    for ax, (name, P) in zip(axes.flat, mixtures.items(), strict=True):
        forest = mc.cluster(P)
        modes = len(forest.leaves)
        forest.plot(ax, numbers=False)
        if P.dimension == 2:
            ax.plot(*P.sample(300, rng=0).T, ".", color="black", markersize=1.5)
        title = f"{name}: {modes} mode{'s' * (modes > 1)}"
        ax.set(title=title, xlabel="", ylabel="")
        print(family, title, f"({forest.accuracy})")
    figure.savefig(f"{family}.png")
