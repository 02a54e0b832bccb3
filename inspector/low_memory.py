"""Helps a process under a limit on its memory, such as `ulimit -v`, to fail with a `MemoryError` and not with a crash.

A large request that fails does no harm. But once the very last of the memory is gone, Python and native libraries fail
in odd ways, or crash. So work that takes memory little by little checks that there is room left, and stops early.
"""

import errno
import mmap
import sys

MEGABYTE = 2**20
_SPARE_BYTES = 8 * MEGABYTE
_M_ARENA_MAX = -8  # from glibc's malloc.h
# How Python says that it found no memory for a library, a thread, a lock, or the frame of a call.
_WORDS_FOR_NO_MEMORY = (
    *("failed to map segment", "cannot map zero-fill", "start new thread", "allocate lock", "allocate read lock"),
    *("without exception set", "without setting an exception"),
)


def _has_limit() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    kinds = resource.RLIMIT_AS, resource.RLIMIT_DATA
    return any(resource.getrlimit(kind)[0] != resource.RLIM_INFINITY for kind in kinds)


HAS_LIMIT = _has_limit()


def reserve(size: int) -> mmap.mmap:
    """Hold that many bytes until the result is closed, without touching them. Raises `MemoryError` if there are not."""
    try:
        return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError from error


def require_room(size: int = _SPARE_BYTES) -> None:
    """Raise `MemoryError` if there is a limit, and it leaves less than that many bytes."""
    if HAS_LIMIT:
        reserve(size).close()


def share_one_heap() -> None:
    """Under a limit, keep glibc from setting 64 MB aside for each thread, which counts even while it is unused."""
    if HAS_LIMIT and sys.platform == "linux":
        import ctypes

        if set_option := getattr(ctypes.CDLL(None), "mallopt", None):  # Other C libraries have neither.
            set_option(_M_ARENA_MAX, 1)


def is_shortage(error: BaseException | None) -> bool:
    """Return whether the error means that memory ran out."""
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    if isinstance(error, SystemError) and not HAS_LIMIT:  # Its words may also mean a bug in a library.
        return False
    if isinstance(error, ImportError | RuntimeError | SystemError):
        return any(words in str(error) for words in _WORDS_FOR_NO_MEMORY)
    return isinstance(error, MemoryError)
