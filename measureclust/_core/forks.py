"""A forked child has none of its parent's other threads, so it must not wait for them."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

Lock = TypeVar("Lock", bound=Any)


def at_fork(**hooks: Callable[[], object]) -> None:
    """`os.register_at_fork`, which Windows neither has nor needs."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


def free_after_fork(lock: Lock) -> Lock:
    """Make each fork wait until no other thread holds a re-entrant lock, and return the lock."""
    at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock
