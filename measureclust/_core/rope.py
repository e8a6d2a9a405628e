"""Concatenation in constant time, so that building a union or a sum one by one stays linear."""

from __future__ import annotations

from typing import Any


class Rope:
    """A sequence of items and of other ropes, which stand for their items."""

    __slots__ = ("strands",)

    def __init__(self, *strands: Any) -> None:
        self.strands = strands

    def items(self, *, repeats: bool = True) -> list[Any]:
        """The items in order. Without ``repeats``, a rope that occurs twice is read once."""
        items, seen, waiting = [], set(), [self]
        while waiting:
            strand = waiting.pop()
            if type(strand) is not Rope:
                items.append(strand)
            elif repeats or strand not in seen:
                seen.add(strand)
                waiting += reversed(strand.strands)
        return items
