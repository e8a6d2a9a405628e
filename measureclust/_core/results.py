"""The bases of the results: immutable, and printed as text or HTML."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from .arrays import frozen

_MAPPINGS = dict, MappingProxyType


class Summary(NamedTuple):
    """What a result shows of itself: a few lines above a short table, and a few below it."""

    above: Sequence[str]
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    below: Sequence[str] = ()
    #: The number of leading columns that hold words, and so are aligned left.
    words: int = 0
    #: For each row, a colour such as ``"#0072B2"``, which only HTML shows.
    colours: Sequence[str] = ()

    def text(self) -> str:
        """For a terminal."""
        table = [self.header, *self.rows] if self.rows else []
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join(
                cell.ljust(widths[k]) if k < self.words else cell.rjust(widths[k])
                for k, cell in enumerate(row)
            )
            for row in table
        ]
        return "\n".join([*self.above, *lines, *self.below])

    def html(self) -> str:
        """For a notebook. It sets no colour of text or background, so it suits any theme."""
        parts = [f"<div>{html.escape(line)}</div>" for line in (*self.above, *self.below)]
        if self.above:
            parts[0] = f"<strong>{html.escape(self.above[0])}</strong>"
        if self.rows:
            marks = [f'<span style="color:{colour}">&#9632;</span> ' for colour in self.colours]
            marked = zip(self.rows, marks or [""] * len(self.rows), strict=True)
            head = self._html_row("th", self.header, "")
            body = "".join(self._html_row("td", row, mark) for row, mark in marked)
            table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
            parts.insert(len(self.above), table)
        # The classes keep MathJax from reading dollar signs as formulas.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _html_row(self, tag: str, row: Sequence[str], mark: str) -> str:
        cells = [html.escape(cell) for cell in row]
        name = cells[0].lstrip()
        cells[0] = cells[0].removesuffix(name) + mark + name
        sides = ["left"] * self.words + ["right"] * len(cells)
        tagged = (
            f'<{tag} style="text-align:{side};white-space:pre">{cell}</{tag}>'
            for side, cell in zip(sides, cells, strict=False)
        )
        return f"<tr>{''.join(tagged)}</tr>"


class Printed:
    """A result that prints its `Summary`, in a terminal and in a notebook."""

    def _summary(self) -> Summary:
        return Summary([type(self).__name__])

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()


@dataclass(frozen=True, eq=False, repr=False)
class Frozen(Printed):
    """A dataclass whose arrays, and dicts of arrays, are read-only, also after pickling."""

    def __post_init__(self) -> None:
        values = vars(self)
        for name in self.__dataclass_fields__:
            if isinstance(value := values.get(name), np.ndarray):
                values[name] = frozen(value)
            elif isinstance(value, _MAPPINGS):
                values[name] = MappingProxyType({key: frozen(one) for key, one in value.items()})

    def __reduce__(self) -> tuple[object, ...]:
        # Through the constructor, which also leaves the cached properties behind.
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        plain = {k: dict(v) if isinstance(v, MappingProxyType) else v for k, v in values.items()}
        return partial(type(self), **plain), ()
