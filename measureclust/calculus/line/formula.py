"""What the analysis asks of a smooth formula."""

from abc import ABC, abstractmethod

import sympy as sp

from .reals import Order, Real


class Formula(ABC):
    """A formula without cases, on open intervals on which it is smooth."""

    expr: sp.Expr

    @abstractmethod
    def at(self, place: Real) -> Real:
        """The value at a place where it is smooth."""

    @abstractmethod
    def limit(self, place: Real, inner: Real, inward: int, order: Order) -> Real:
        """The limit at an end, from the right (``inward`` = 1) or left, where ``inner`` lies."""

    @abstractmethod
    def zeros(self, lo: Real, hi: Real, order: Order) -> list[Real]:
        """Places between two others, in order, among which are all isolated zeros."""

    @abstractmethod
    def turns(self, lo: Real, hi: Real, order: Order) -> list[Real]:
        """The `zeros` of the derivative."""

    @abstractmethod
    def solve(self, level: Real, lo: Real, hi: Real, slope: int) -> Real:
        """Where it passes a level, given that it does so once, upward (``slope`` = 1) or not."""

    @abstractmethod
    def require_integrable(self, place: Real, inner: Real, inward: int, order: Order) -> None:
        """Raise `InvalidInput` if the mass near an end is infinite."""
