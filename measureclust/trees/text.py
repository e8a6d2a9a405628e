"""Trees as text."""

from __future__ import annotations

import contextlib
import math
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.kernels import kernel
from .._core.results import Summary
from .shortening import Shortened

MOST_LINES = 30
_WIDTH = 100
_LEAST_ROOM = 30
_LONGEST_EXACT = 24
_MOST_EXACT_TERMS = 30
_NEEDS_QUOTES = re.compile(r"[^A-Za-z0-9.]")


def short(number: Any) -> str:
    """An exact number as it is if that is short, and any other to six digits."""
    if isinstance(number, float | np.floating):
        return f"{number:.6g}"
    if not getattr(number, "is_Float", False) and _has_few_terms(number):
        with contextlib.suppress(ValueError):  # Python refuses to print thousands of digits.
            if len(text := str(number)) <= _LONGEST_EXACT and "..." not in text:
                return text
    with contextlib.suppress(OverflowError):
        if _is_normal(rounded := float(number)):
            return f"{rounded:.6g}"
    import sympy

    rounded = sympy.N(number, 20)
    if not rounded.is_Float or not rounded:
        return f"{float(rounded):.6g}"
    return "-" * bool(rounded < 0) + _from_logarithm(float(sympy.log(abs(rounded))))


def _has_few_terms(number: Any) -> bool:
    waiting = [number]
    for _ in range(_MOST_EXACT_TERMS):
        waiting += getattr(waiting.pop(), "args", ())
        if not waiting:
            return True
    return False


def _is_normal(number: float) -> bool:
    return sys.float_info.min <= abs(number) < sys.float_info.max / 2


def _from_logarithm(logarithm: float) -> str:
    exponent, fraction = divmod(logarithm / math.log(10), 1)
    digits, carry = f"{10**fraction:.5e}".split("e")
    return f"{float(digits):g}e{exponent + int(carry):+.0f}"


def counted(count: int, singular: str, plural: str = "") -> str:
    """A count with its noun."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def clipped(text: object, width: int) -> str:
    """Text on one line of at most ``width`` characters."""
    line = " ".join(str(text).splitlines())
    return line if len(line) <= width else line[: width - 3] + "..."


def left_out(count: int, noun: str) -> list[str]:
    """The line below a table that lacks ``count`` rows."""
    return [f"... and {counted(count, noun)}"] if count > 0 else []


class Listing(NamedTuple):
    """What the text of a forest is made from."""

    accuracy: str
    parents: Indices
    columns: Mapping[str, Array]
    #: A few words on a cluster's set.
    where: Callable[[int], str]

    def line(self, index: int, width: int = _WIDTH) -> str:
        """One cluster on one line. The words on its set give way if there is no room."""
        values = ", ".join(f"{name} {self._value(index, name)}" for name in self._names)
        room, where = width - len(f"{index}:   {values}"), self.where(index)
        if len(where) > room:
            where = clipped(where, room) if room >= _LEAST_ROOM else ""
        return f"{index}: {where}  {values}" if where else f"{index}: {values}"

    def indented(self, shown: Shortened) -> str:
        """A heading and an indented tree."""
        lines = [
            branch + self.line(index, _WIDTH - len(branch))
            for branch, index in zip(_branches(shown), shown.indices.tolist(), strict=True)
        ]
        below = left_out(len(self.parents) - len(lines), "other cluster")
        return "\n".join([self._heading, *lines, *below])

    def table(self, shown: Shortened, colours: list[str]) -> Summary:
        """The same as a table, with the colours that the clusters have in pictures."""
        rows = [
            [
                "  " * len(branch) + str(index),
                clipped(self.where(index), _WIDTH // 2),
                *(self._value(index, name) for name in self._names),
            ]
            for branch, index in zip(_branches(shown), shown.indices.tolist(), strict=True)
        ]
        header = ["cluster", "where" if any(row[1] for row in rows) else "", *self._names]
        below = left_out(len(self.parents) - len(rows), "other cluster")
        return Summary([self._heading], header, rows, below, words=2, colours=colours)

    @property
    def _names(self) -> list[str]:
        return [name for name in ("birth", "peak", "mass", "size") if name in self.columns]

    @property
    def _heading(self) -> str:
        count = len(self.parents)
        inner = int((self.parents[1:] == np.arange(count - 1)).sum())
        return (
            f"ClusterForest ({self.accuracy}): {counted(count, 'cluster')}, "
            f"{counted(int((self.parents < 0).sum()), 'root')}, "
            f"{counted(count - inner, 'leaf', 'leaves')}"
        )

    def _value(self, index: int, name: str) -> str:
        """A level beyond the range of floats comes from its logarithm."""
        value, logarithms = self.columns[name].item(index), self.columns.get(f"log_{name}")
        is_beyond = isinstance(value, float) and not _is_normal(value)
        if is_beyond and logarithms is not None and math.isfinite(logarithms[index]):
            return _from_logarithm(logarithms[index])
        return short(value)


def _branches(shown: Shortened) -> list[str]:
    """What stands before each cluster in an indented tree."""
    last_child = {parent: node for node, parent in enumerate(shown.parents.tolist())}
    branches: list[str] = []
    for node, parent in enumerate(shown.parents.tolist()):
        margin = branches[parent].replace("`-", "  ").replace("-", " ") if parent >= 0 else ""
        branches.append(margin + ("`- " if last_child[parent] == node else "|- ") * (parent >= 0))
    return branches


def newick(parents: Indices, names: Iterable[str], lengths: Floats) -> str:
    """The Newick text of a parent array in any order. Several roots hang under an unnamed node.

    The nodes after the last of ``names`` have none.
    """
    names = list(names)
    if _NEEDS_QUOTES.search("".join(names)):
        names = [_quoted(name) if _NEEDS_QUOTES.search(name) else name for name in names]
    order, opened = _postorder(parents.astype(np.int64)).T
    labels = np.full(len(parents), "", object)
    labels[: len(names)] = names
    nodes = zip(opened.tolist(), labels[order].tolist(), lengths[order].tolist(), strict=True)
    text = "".join(
        [
            ("," + "(" * count if count >= 0 else ")")
            + (f"{label}:{length!r}" if math.isfinite(length) else label)
            for count, label, length in nodes
        ]
    )[1:]
    return f"({text});" if np.count_nonzero(parents < 0) > 1 else f"{text};"


def _quoted(name: str) -> str:
    return "'" + name.replace("'", "''") + "'"


@kernel
def _postorder(parents: Indices) -> Indices:
    """Each node after its children, with the number of subtrees that open at a leaf, or else -1."""
    n = len(parents)
    first_child, next_sibling = np.full(n + 1, -1), np.full(n, -1)
    for node in range(n - 1, -1, -1):
        next_sibling[node], first_child[parents[node]] = first_child[parents[node]], node
    rows = np.empty((n, 2), np.int64)
    node, descends = first_child[-1], True
    for row in range(n):
        opened = 0 if descends else -1
        while descends and first_child[node] >= 0:
            node, opened = first_child[node], opened + 1
        rows[row, 0], rows[row, 1] = node, opened
        descends = next_sibling[node] >= 0
        node = next_sibling[node] if descends else parents[node]
    return rows
