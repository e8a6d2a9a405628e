"""The clusters of a forest that its pictures show."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Floats, Indices, Mask
from .._core.caches import cached_property
from .._core.errors import InvalidInput
from .._core.validation import as_count
from ..trees.colours import coloured
from ..trees.forest import ClusterForest

_MOST_NUMBERED = 20
_MOST_SHOWN = 100_000


@dataclass(frozen=True, eq=False)
class View:
    """The shown clusters in preorder, with the fields of `Shortened` and their colours."""

    forest: ClusterForest
    indices: Indices
    parents: Indices
    owner: Indices
    colours: list[str]
    #: Whether to write each cluster's index.
    numbered: bool

    @classmethod
    def of(cls, forest: ClusterForest, most: Any, numbers: Any = None) -> "View":
        """Check the options of ``forest.plot``, and choose the clusters."""
        shown, colours = coloured(forest, as_count(most, "most", least=1, most=_MOST_SHOWN))
        numbered = as_choice(numbers, "numbers", 1 < len(colours) <= _MOST_NUMBERED)
        return cls(forest, *shown, colours, numbered)

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def note(self) -> str:
        """What was left out."""
        if len(self) == len(self.forest):
            return ""
        return f"{len(self):,} of {len(self.forest):,} clusters, chosen by mass"

    @cached_property
    def is_leaf(self) -> Mask:
        """Whether no child is shown."""
        return ~np.isin(np.arange(len(self)), self.parents)

    @cached_property
    def regions(self) -> list[Any]:
        """The clusters' sets."""
        return [self.forest[index].region for index in self.indices.tolist()]

    @cached_property
    def levels(self) -> tuple[Floats, Floats]:
        """`spans` on the scale of the density."""
        return self.spans(*self.forest.geometry.level_ranges(self.forest))

    def spans(self, births: Floats, peaks: Floats) -> tuple[Floats, Floats]:
        """Each shown cluster's birth, and that of its shown children or else its peak."""
        births, tops = births[self.indices], peaks[self.indices]
        inner = np.flatnonzero(~self.is_leaf)
        tops[inner] = births[inner + 1]
        return births, tops


def as_choice(value: Any, name: str, default: bool) -> bool:
    """True or False, where None asks for the default."""
    if value is not None and not isinstance(value, bool | np.bool_):
        raise InvalidInput(f"{name} must be True, False or None, not {value!r}")
    return bool(default if value is None else value)
