"""Concatenation in constant time, so that building a union or a sum one by one stays linear."""

from __future__ import annotations

from typing import Any

from .errors import InvalidInput

#: Adding a sum to itself doubles it, so a short loop could otherwise ask for any number.
_MOST_ITEMS = 20_000_000


class Rope:
    """A sequence of items and of other ropes, which stand for their items."""

    __slots__ = ("size", "strands")

    def __init__(self, *strands: Any) -> None:
        self.strands = strands
        self.size: int = sum([one.size if type(one) is Rope else 1 for one in strands])

    def items(self, *, repeats: bool = True) -> list[Any]:
        """The items in order. Without ``repeats``, a rope that occurs twice is read once."""
        if repeats and self.size > _MOST_ITEMS:
            raise InvalidInput(f"a sum may have at most {_MOST_ITEMS:,} terms")
        items, seen, waiting = [], set(), [self]
        while waiting:
            strand = waiting.pop()
            if type(strand) is not Rope:
                items.append(strand)
            elif repeats or strand not in seen:
                seen.add(strand)
                waiting += reversed(strand.strands)
        return items
