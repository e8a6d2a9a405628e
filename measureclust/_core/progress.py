"""Progress bars for long runs."""

from typing import Any

from tqdm import tqdm


def progress(total: int, description: str, unit: str = "it") -> Any:
    """A context manager with ``update(n)``. It shows on a terminal only, after two seconds."""
    return tqdm(
        total=total,
        desc=description,
        unit=unit,
        unit_scale=True,
        delay=2,
        leave=False,
        disable=None,
    )
