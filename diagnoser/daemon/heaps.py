"""Keeps glibc from holding memory that the daemon has freed. With another C library these do nothing."""

import ctypes
import platform

_M_ARENA_MAX = -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_heaps() -> None:
    """Threads get up to eight heaps for each of the node's cores, and what is freed in one serves no other. Only one
    thread runs Python at a time, so two are enough."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 2)


def trim_heaps() -> None:
    """Gives back the gaps that lists and scans have left."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
