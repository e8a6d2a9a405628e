"""Trees as text."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Floats, Indices

if TYPE_CHECKING:
    from .forest import Cluster, ClusterForest

_MOST_LINES = 30
_LONGEST_EXACT = 24


def short(number: Any) -> str:
    """An exact number as it is if that is short, and any other to six digits."""
    if not isinstance(number, float) and not getattr(number, "is_Float", False):
        with contextlib.suppress(ValueError):  # Python refuses to print thousands of digits.
            if len(text := str(number)) <= _LONGEST_EXACT and "..." not in text:
                return text
    return f"{float(number):.6g}"


def counted(count: int, singular: str, plural: str = "") -> str:
    """A count with its noun."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def summary(cluster: Cluster) -> str:
    """One cluster on one line."""
    forest = cluster.forest
    names = [name for name in ("birth", "peak", "mass", "size") if name in forest.columns]
    values = ", ".join(f"{name} {short(getattr(cluster, name))}" for name in names)
    where = forest.geometry.describe(int(forest.origins[cluster.index]))
    return f"{cluster.index}: {where}  {values}" if where else f"{cluster.index}: {values}"


def heaviest(forest: ClusterForest, count: int) -> Indices:
    """The indices, in order, of at most ``count`` clusters: the heaviest, with their ancestors."""
    if len(forest) <= count:
        return np.arange(len(forest))
    masses = forest.floats("mass")
    chosen: dict[int, None] = {}
    for index in np.argsort(-masses, kind="stable")[:count].tolist():
        path = []
        while index >= 0 and index not in chosen:
            path.append(index)
            index = int(forest.parents[index])
        chosen.update(dict.fromkeys(reversed(path)))
    return np.sort(list(chosen)[:count])


def indented(forest: ClusterForest) -> str:
    """A heading and an indented tree. A long one shows its heaviest clusters."""
    accuracy: str = forest.accuracy
    if forest.tolerance:
        accuracy += f" to {forest.tolerance:.2g}"
    lines = [
        f"ClusterForest ({accuracy}): {counted(len(forest), 'cluster')}, "
        f"{counted(int((forest.parents < 0).sum()), 'root')}, "
        f"{counted(int(forest.is_leaf.sum()), 'leaf', 'leaves')}"
    ]
    shown = heaviest(forest, _MOST_LINES).tolist()
    last_child = {int(forest.parents[index]): index for index in shown}
    margins: dict[int, str] = {}
    for index in shown:
        parent = int(forest.parents[index])
        branch = margins[index] = ""
        if parent >= 0:
            last = last_child[parent] == index
            branch = margins[parent] + ("`- " if last else "|- ")
            margins[index] = margins[parent] + ("   " if last else "|  ")
        lines.append(branch + summary(forest[index]))
    if len(shown) < len(forest):
        lines.append(f"... and {counted(len(forest) - len(shown), 'lighter cluster')}")
    return "\n".join(lines)


def newick(parents: Indices, names: Iterable[str], lengths: Floats) -> str:
    """The Newick text of a parent array in any order. Several roots hang under an unnamed node."""
    labels = [
        _quoted(name) + (f":{length!r}" if math.isfinite(length) else "")
        for name, length in zip(names, lengths.tolist(), strict=True)
    ] + [""]
    children: list[list[int]] = [[] for _ in labels]
    for node, parent in enumerate(parents.tolist()):
        children[parent].append(node)
    roots = children[-1]
    waiting: list[int | str] = [";", roots[0] if len(roots) == 1 else -1]
    pieces = []
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            pieces.append(item)
        elif children[item]:
            waiting.append(")" + labels[item])
            for child in reversed(children[item]):
                waiting += [child, ","]
            waiting[-1] = "("
        else:
            pieces.append(labels[item])
    return "".join(pieces)


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9.]*", name) else "'" + name.replace("'", "''") + "'"
