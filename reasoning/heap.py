"""How long freed memory is kept. Only glibc is tuned; elsewhere this does nothing."""

import ctypes
import platform
import time

_FAST_BINS, _TRIM_THRESHOLD, _MMAP_THRESHOLD = 1, -1, -3  # glibc's numbers for them
_KEPT, _LARGEST_KEPT = 256 << 20, 128 << 20  # bytes
_TIDY_SECONDS = 3
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_tidied_at = time.monotonic()


def keep_freed_memory() -> None:
    """By default each large tensor goes back to the system, and the next faults on every page.

    This retunes the whole process for good, so it is for commands, not for library calls.
    """
    if _glibc:
        _glibc.mallopt(_MMAP_THRESHOLD, _LARGEST_KEPT)
        _glibc.mallopt(_TRIM_THRESHOLD, _KEPT)
        _glibc.mallopt(_FAST_BINS, 0)


def tidy_heap(at_once: bool = False) -> None:
    """For long loops: now and then, give back the holes that tensors of varying size leave."""
    global _tidied_at
    if _glibc and (at_once or time.monotonic() > _tidied_at + _TIDY_SECONDS):
        _glibc.malloc_trim(0)
        _tidied_at = time.monotonic()
