"""A pool of local worker processes, reused between stages."""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from foreproof.config.schema import Config
from foreproof.core.errors import InputError
from foreproof.core.terminal import configure_garbage_collector

_IDLE_TIMEOUT_SECONDS = 60
_PARENT_POLL_SECONDS = 0.5


def is_pool_running() -> bool:
    return any(process.name.startswith("LokyProcess") for process in multiprocessing.active_children())


class ProcessPool:
    """A stage's access to the workers. Its maps may be nested, so all of them must get the same workers."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._code_version: str | None = None  # set by the first map

    @contextmanager
    def open_submitter(
        self, worker_count: int, function: Callable[..., Any]
    ) -> Iterator[Callable[[tuple[Any, ...]], Any]]:
        """Yield a function that submits the arguments of one call of `function`, and returns its future."""
        import loky

        from foreproof.execution.user_code import execute_call, find_user_files, serialize_value
        from foreproof.fingerprinting.code_digest import compute_files_digest
        from foreproof.fingerprinting.loaded_code import is_modified_since_start

        user_files = find_user_files(self._config)
        # A worker would import the edited files, and so run other code than this process.
        by_value_modules = list(user_files) if is_modified_since_start(user_files.values()) else []
        if self._code_version is None:
            search_paths = sorted(set(sys.path)) if user_files else []
            self._code_version = compute_files_digest(user_files.values(), search_paths)
        # loky replaces the workers when `initargs` changes, so none keeps the modules of an earlier run.
        executor = loky.get_reusable_executor(
            worker_count,
            timeout=_IDLE_TIMEOUT_SECONDS,
            initializer=_initialize_worker,
            initargs=(os.getpid(), self._code_version),
        )
        function_payload = serialize_value(function, by_value_modules)
        try:
            yield lambda arguments: executor.submit(
                execute_call, function_payload, serialize_value(arguments, by_value_modules)
            )
        except loky.BrokenProcessPool:
            raise InputError(
                "A worker process crashed or was killed, possibly because it ran out of memory. "
                "Run again to resume, with workers=1 if it recurs."
            ) from None


def _initialize_worker(parent_pid: int, code_version: str) -> None:
    configure_garbage_collector()
    threading.Thread(target=_exit_with_parent, args=[parent_pid], daemon=True).start()


def _exit_with_parent(parent_pid: int) -> None:
    """Terminate this worker when the parent does. A killed parent cannot shut its pool down."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)
