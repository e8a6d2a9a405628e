"""Every error that measureclust raises on purpose."""

from typing import Any


class MeasureClustError(Exception):
    """The base of all errors of this library."""


class InvalidInput(MeasureClustError, ValueError):
    """An argument is unusable. The message names it and the offending row or place."""


class NotClusterable(MeasureClustError):
    """A condition of the theory fails, so the measure has no clustering under this base.

    ``witness`` holds the sets or the place at which it fails.
    """

    def __init__(self, message: str, witness: Any = None) -> None:
        super().__init__(message)
        self.witness = witness


class Undecided(MeasureClustError):
    """No answer could be proved within the limits."""


class MissingExtra(MeasureClustError, ImportError):
    """An optional dependency is not installed."""
