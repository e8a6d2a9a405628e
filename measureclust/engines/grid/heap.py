"""Handing freed memory back to the system."""

import ctypes
import sys


def release_freed_memory() -> None:
    """glibc keeps freed arrays of up to 32 MiB, though larger ones cannot use the room."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
