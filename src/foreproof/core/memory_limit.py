"""Behaviour under a memory limit from `ulimit -v` or `ulimit -d`, as batch schedulers set."""

import mmap
import os
import sys

from foreproof.core.errors import InputError

# Below these limits, in MiB on x86-64 Linux, a native library may abort the process while it loads, which
# Python cannot catch. docs/scaling.md has what the default models and the report need.
_MIN_ADDRESS_SPACE_MIB = 1300
_MIN_DATA_SEGMENT_MIB = 600
_PROBE_BYTES = 256 << 20  # more than libllvmlite, the largest library, maps at once


def adapt_to_memory_limit() -> None:
    """Raise InputError for a limit that is too low. Call this before numpy and pyarrow are imported."""
    for command, limit_mib, minimum_mib in _list_memory_limits():
        if limit_mib < minimum_mib:
            raise InputError(
                f"The memory limit (`{command}`) is {limit_mib:,} MiB, and foreproof's libraries require "
                f"{minimum_mib:,} MiB. Increase the limit."
            )
        # By default Arrow reserves 1 GiB, and OpenBLAS a buffer for each core. Both count against the limit.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "0")  # CatBoost's allocator would reserve 1 GiB too


def is_near_memory_limit() -> bool:
    """Return whether a limit is nearly exhausted. Libraries report that with many types of exception."""
    if not _list_memory_limits():
        return False
    try:
        mmap.mmap(-1, _PROBE_BYTES, flags=mmap.MAP_PRIVATE).close()
    except OSError, MemoryError:
        return True
    return False


def _list_memory_limits() -> list[tuple[str, int, int]]:
    """Return the shell command, the value in MiB and the required minimum of each limit that is set."""
    if sys.platform != "linux":
        return []
    import resource

    limits = (
        ("ulimit -v", resource.getrlimit(resource.RLIMIT_AS)[0], _MIN_ADDRESS_SPACE_MIB),
        ("ulimit -d", resource.getrlimit(resource.RLIMIT_DATA)[0], _MIN_DATA_SEGMENT_MIB),
    )
    return [
        (command, limit_bytes >> 20, minimum_mib)
        for command, limit_bytes, minimum_mib in limits
        if limit_bytes != resource.RLIM_INFINITY
    ]
