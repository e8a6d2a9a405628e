"""Write one file of each kind into a folder: ``python -m tests.storage.make_files FOLDER``.

Files of a released version are never written again. A new version gets a folder of its own.
"""

import sys
from pathlib import Path

import measureclust as mc
from tests.storage.cases import case

NAMES = [
    *("radicals", "roots", "certified", "line mixture", "plane", "mixture", "function on a line"),
    *("masked grid", "huge integers", "shapes", "simple", "outline", "lens", "curve"),
    *("three dimensions of sets", "estimate on a line", "weighted ward", "precomputed", "nested"),
    "best for kmeans",
]

if __name__ == "__main__":
    for name in NAMES:
        mc.save(Path(sys.argv[1], f"{name.replace(' ', '_')}.mcz"), case(name))
