"""Ball arithmetic at a chosen precision."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from flint import arb, ctx

from .._core.forks import at_fork

# python-flint silently cuts every power series to this many terms, by default to 10.
_SERIES_TERMS = 64

_precision_lock = threading.RLock()


def _renew_lock() -> None:
    global _precision_lock
    _precision_lock = threading.RLock()


at_fork(after_in_child=_renew_lock)


def turn() -> AbstractContextManager[bool]:
    """The lock of whoever changes a precision: python-flint's and mpmath's are both global."""
    return _precision_lock


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Compute with balls of ``bits`` bits, while other threads wait for their `turn`."""
    with turn():
        before = ctx.prec, ctx.cap
        ctx.prec, ctx.cap = bits, _SERIES_TERMS
        try:
            yield
        finally:
            ctx.prec, ctx.cap = before


def power(base: Any, exponent: int) -> Any:
    """A positive whole power by squaring. A ball's own ``**`` gives NaN if its centre is 0."""
    result = base
    for bit in bin(exponent)[3:]:
        result = result * result
        if bit == "1":
            result = result * base
    return result


def sign(ball: arb | int) -> int:
    """The sign of all numbers in a ball, or 0 if they have none in common."""
    return int(ball > 0) - int(ball < 0)
