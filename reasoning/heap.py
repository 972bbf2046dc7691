"""Letting the C library keep freed memory, which the next step or photo needs again at once."""

import ctypes
import platform
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's numbers for them
_KEPT, _LARGEST_KEPT = 256 << 20, 128 << 20  # bytes


@cache
def keep_freed_memory() -> None:
    """By default glibc returns each large tensor to the system, and pays a fault for every page."""
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(_MMAP_THRESHOLD, _LARGEST_KEPT)
        library.mallopt(_TRIM_THRESHOLD, _KEPT)
