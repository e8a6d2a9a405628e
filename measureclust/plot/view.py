"""The clusters of a forest that its pictures show."""

from dataclasses import dataclass, replace

import numpy as np

from .._core.arrays import Floats, Indices, Mask
from .._core.caches import cached_property
from .._core.validation import as_count, as_flag
from ..sets.base import Set
from ..trees.forest import ClusterForest
from .style import is_drawable, plain

_MOST_NUMBERED = 20
_MOST_SHOWN = 100_000
# Roots are cut off if everything else lies in this share of the height.
_FLAT = 0.05


@dataclass(frozen=True, eq=False)
class View:
    """The shown clusters in preorder, with the fields of `Shortened` and their colours."""

    forest: ClusterForest
    indices: Indices
    parents: Indices
    owner: Indices
    colours: list[str]
    #: The numbers to write on some of the shown clusters.
    numbers: dict[int, int]
    #: The axis along which a cube is seen.
    axis: int = 0

    @classmethod
    def of(cls, forest: ClusterForest, most: int, numbers: bool | None = None) -> "View":
        """Check the options of ``forest.plot``, and choose the clusters."""
        shown, colours = forest._coloured(as_count(most, "most", least=1, most=_MOST_SHOWN))
        leaves = np.flatnonzero(forest.is_leaf[shown[0]])
        labels = np.cumsum(forest.is_leaf)[shown[0][leaves]] - 1
        is_numbered = as_choice(
            numbers, "numbers", len(leaves) <= _MOST_NUMBERED and len(colours) > 1
        )
        written = dict(zip(leaves.tolist(), labels.tolist(), strict=True)) if is_numbered else {}
        return cls(forest, *shown, colours, written)

    def by_index(self) -> "View":
        """The same clusters, each under its index if there are few, not only the leaves."""
        is_numbered = 1 < len(self) <= _MOST_NUMBERED
        return replace(self, numbers=dict(enumerate(self.indices.tolist())) if is_numbered else {})

    @property
    def axis_names(self) -> list[str]:
        """Those of the data, or else x and y."""
        return list(map(plain, self.forest.column_names or ())) or ["$x$", "$y$"]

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
    def regions(self) -> list[Set]:
        """The clusters' sets."""
        return [self.forest[index].region for index in self.indices.tolist()]

    @cached_property
    def levels(self) -> tuple[Floats, Floats]:
        """`spans` on the scale of the density."""
        return self.spans(*self.forest.level_ranges())

    @cached_property
    def exponents(self) -> tuple[Floats, Floats]:
        """The decimal logarithms of `levels`, which hold what floats cannot."""
        forest, peaks = self.forest, self.forest.columns["peak"]
        if "log_peak" in forest.columns and "log_birth" in forest.columns:
            logs = self.spans(forest.floats("log_birth"), forest.floats("log_peak"))
        elif peaks.dtype == object and not (is_drawable(self.levels[1].max()) or np.inf in peaks):
            own = np.zeros((2, len(forest)))
            own.T[self.indices] = [(forest[i].log_birth, forest[i].log_peak) for i in self.indices]
            logs = self.spans(*own)
        else:
            with np.errstate(divide="ignore"):
                logs = tuple(np.log(np.maximum(self.levels, 0)))
        return logs[0] / np.log(10), logs[1] / np.log(10)

    def spans(self, births: Floats, peaks: Floats) -> tuple[Floats, Floats]:
        """Each shown cluster's birth, and that of its shown children or else its peak."""
        births, tops = births[self.indices], peaks[self.indices]
        inner = np.flatnonzero(~self.is_leaf)
        tops[inner] = births[inner + 1]
        return births, tops


def pedestal(view: View, births: Floats, tops: Floats) -> float:
    """The level at which a picture starts, if the roots would fill it. Otherwise -inf."""
    if (view.parents >= 0).any() and np.isfinite([births, tops]).all():
        room = np.ptp(tops)
        if 0 < room < _FLAT * (tops.max() - births.min()):
            return float(tops.min() - room / 4)
    return -np.inf


def as_choice(value: bool | None, name: str, default: bool) -> bool:
    """True or False, where None asks for the default."""
    return bool(default) if value is None else as_flag(value, name)
