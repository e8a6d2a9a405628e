"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from .errors import MissingExtra

_PACKAGES = {"plot": "matplotlib", "exact": "ortools", "sklearn": "scikit-learn"}


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional module, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs the '{extra}' extra: run pip install {_PACKAGES[extra]}, "
            f'or pip install ".[{extra}]" in a clone of measureclust'
        ) from error
