"""The decorator that compiles a kernel, and the cache of its machine code.

numba keys its cache by a function's path and its own file. That misses an edit to a callee in another file,
and compiles again for each copy of the package. Here the key is a digest of all the kernels' sources.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

from foreproof.core.cache_directory import get_cache_directory


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, with strict IEEE arithmetic, in which division by zero does not raise."""
    options: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = cast(Any, numba.njit(function, **options))
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


@cache
def get_kernel_cache_directory() -> Path:
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.name.encode() + source.read_bytes())
    return get_cache_directory() / "kernels" / digest.hexdigest()[:16]


class SourceDigestLocator(caching._CacheLocator):
    def __init__(self, line_number: int) -> None:
        self.line_number = line_number

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> SourceDigestLocator:
        return cls(py_func.__code__.co_firstlineno)

    def get_cache_path(self) -> str:
        return str(get_kernel_cache_directory())

    def get_source_stamp(self) -> str:
        return get_kernel_cache_directory().name

    def get_disambiguator(self) -> str:
        return str(self.line_number)


class VerifiedCacheFile(caching.IndexDataCacheFile):
    """Treats a corrupt index or data file as a cache miss, so that the next save replaces it."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        # Two processes that compile different signatures at once can assign them the same data file.
        stored_key, data = super().load(key) or (None, None)
        return data if stored_key == key else None

    def _load_index(self) -> dict[Any, str]:
        try:
            return super()._load_index()
        except Exception:  # unpickling corrupt bytes can raise any exception
            return {}

    def _save_data(self, name: str, data: Any) -> None:
        content = self._dump(data)
        with self._open_for_write(self._data_path(name)) as file:
            file.write(hashlib.sha256(content).digest() + content)

    def _load_data(self, name: str) -> Any:
        """Verify the checksum first: corrupt machine code would crash the process or change a result."""
        with Path(self._data_path(name)).open("rb") as file:
            checksum, content = file.read(hashlib.sha256().digest_size), file.read()
        return pickle.loads(content) if hashlib.sha256(content).digest() == checksum else None


class KernelCacheImpl(caching.CompileResultCacheImpl):
    _locator_classes: list[Any] = [SourceDigestLocator]


class KernelCache(caching.FunctionCache):
    _impl_class = KernelCacheImpl

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source_stamp = self._impl.locator.get_source_stamp()
        self._cache_file = VerifiedCacheFile(self.cache_path, self._impl.filename_base, source_stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Unlike numba's, this skips the compiler's registries, which machine code does not need."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # on a full or read-only disk, each process compiles its own kernels
            super().save_overload(sig, data)


class CompileListener(event.Listener):
    """Prints one message at the first cache miss, to explain the delay."""

    has_printed = False

    def on_start(self, compile_event: event.Event) -> None:
        if not self.has_printed and compile_event.data["dispatcher"].py_func.__module__.startswith(
            __package__
        ):
            self.has_printed = True
            print("Compiling the kernels that this run needs. Later runs reuse them.", file=sys.stderr)

    def on_end(self, compile_event: event.Event) -> None:
        pass


event.register("numba:compile", CompileListener())
