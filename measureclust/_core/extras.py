"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from .errors import MissingExtra


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional module, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {module}, which comes with the '{extra}' extra: "
            f'run pip install ".[{extra}]" in a clone of measureclust'
        ) from error
