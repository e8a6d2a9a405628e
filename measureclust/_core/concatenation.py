"""Concatenation in constant time, so that building a union or a sum one by one stays linear."""

from __future__ import annotations

from typing import Any

from .errors import InvalidInput

#: Adding a sum to itself doubles it, so a short loop could otherwise ask for any number.
_MOST_ITEMS = 20_000_000


class Concatenation:
    """A sequence of items and of other concatenations, which stand for their items."""

    __slots__ = ("parts", "size")

    def __init__(self, *parts: object) -> None:
        self.parts = parts
        self.size: int = sum([one.size if type(one) is Concatenation else 1 for one in parts])

    def items(self, *, repeats: bool = True) -> list[Any]:
        """The items in order. Without ``repeats``, a part that occurs twice is read once."""
        if repeats and self.size > _MOST_ITEMS:
            raise InvalidInput(f"a sum may have at most {_MOST_ITEMS:,} terms")
        items, seen = [], set()
        waiting: list[object] = [self]
        while waiting:
            part = waiting.pop()
            if type(part) is not Concatenation:
                items.append(part)
            elif repeats or part not in seen:
                seen.add(part)
                waiting += reversed(part.parts)
        return items
