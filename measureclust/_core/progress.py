"""Progress bars for long runs."""

import sys
from threading import RLock

from tqdm import tqdm

from .forks import free_after_fork


class _Bar(tqdm):
    """A bar without tqdm's watching thread and compound lock, which Ctrl-C can leave held."""

    monitor_interval = 0
    _lock = free_after_fork(RLock())


def progress(total: int, description: str, unit: str = "it") -> tqdm:
    """A context manager with ``update(n)``. It shows on a terminal only, after two seconds."""
    return _Bar(
        total=total,
        desc=description,
        unit=unit,
        unit_scale=True,
        delay=2,
        leave=False,
        disable=not _on_terminal(),
    )


def notice(text: str) -> tqdm:
    """A context manager that shows one line while it lasts, on a terminal only."""
    return _Bar(desc=text, bar_format="{desc}", leave=False, disable=not _on_terminal())


def _on_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):  # It can be None, a mere writer, or closed.
        return False
