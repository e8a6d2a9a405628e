"""The limit on the work that one question about a formula may take."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import sympy as sp

from ..._core.errors import MeasureClustError, Undecided
from ..formulas import shortened

#: In units of one operation on balls at the working precision.
MOST_WORK = 60_000_000


class _Budget(threading.local):
    left: int | None = None


_budget = _Budget()


def spend(work: int) -> None:
    """Count some work toward the current `question`, if there is one."""
    if _budget.left is not None:
        _budget.left -= work
        if _budget.left < 0:
            raise Undecided(
                f"the formula needs more than {MOST_WORK:,} steps of analysis; shorten its "
                "interval, or use Density.from_function, which works numerically"
            )


@contextmanager
def question(variable: sp.Symbol) -> Iterator[None]:
    """Limit the work inside, and let errors name the user's variable instead of our x.

    A question within another one is a part of that.
    """
    if _budget.left is not None:
        yield
        return
    _budget.left = MOST_WORK
    try:
        yield
    except RecursionError:
        raise Undecided("the formula is nested too deeply to be analysed") from None
    except MeasureClustError as error:
        error.args = (re.sub(r"\bx\b", lambda _: variable.name, shortened(error, 400)),)
        raise
    finally:
        _budget.left = None
