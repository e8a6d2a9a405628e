"""Examples 4 to 7 of the measures paper: a saddle, curves, atoms, and curves on the saddle."""

import matplotlib.pyplot as plt

import measureclust as mc

examples = {
    "Example 4": mc.catalog.example4(),
    "Example 5": mc.catalog.example5(),
    "Example 6": mc.catalog.example6(),
    "Example 7": mc.catalog.example7(),
}
figure, panels = plt.subplots(2, 4, figsize=(15, 7), layout="constrained")
for (name, P), (above, below) in zip(examples.items(), panels.T, strict=True):
    forest = mc.cluster(P)
    print(name, forest, sep="\n", end="\n\n")
    forest.plot(above).set_title(f"{name}: {len(forest)} clusters")
    forest.plot(below, tree=True)
figure.savefig("mixed_dimensions.png", dpi=100)
print("Saved mixed_dimensions.png")
