"""Ball arithmetic at a chosen precision."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flint import ctx

_precision_lock = threading.RLock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Compute with balls of ``bits`` bits. The setting is global, so threads take turns."""
    with _precision_lock, ctx.workprec(bits):
        yield
