"""Limit BLAS and OpenMP to one thread. With more, the order of a sum depends on the number of cores."""

import os
import sys
from contextlib import AbstractContextManager
from functools import lru_cache
from importlib import import_module
from typing import Any

from threadpoolctl import ThreadpoolController


def limit_threads() -> AbstractContextManager[Any]:
    """Apply the limit at once. Used as a context manager, the result restores the previous limits."""
    # A controller sees only loaded libraries, and scipy's own BLAS would otherwise load in the first fit.
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        import_module("scipy.linalg")
    return _get_controller(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _get_controller(module_count: int) -> ThreadpoolController:
    """`module_count` is the cache key, because any import may load another thread pool."""
    return ThreadpoolController()
