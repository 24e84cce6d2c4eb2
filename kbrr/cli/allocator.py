"""Tunes the C allocator and the garbage collector. That affects the whole process, so only the command does it."""

import atexit
import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """glibc hands each large freed tensor back to the kernel, and the next one pays for fresh pages."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**28)


def collect_garbage_rarely() -> None:
    """A run holds many small objects for good, and by default they are searched for cycles again and again."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
