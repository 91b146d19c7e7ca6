"""Run tasks on a Dask cluster. Each task includes its batch and the user's code, so no disk is shared."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from operator import itemgetter
from pathlib import Path
from typing import Any

from foreproof.config.schema import Config
from foreproof.core.errors import InputError
from foreproof.core.tasks import StoredValue
from foreproof.execution.user_code import (
    SourceBundle,
    execute_call,
    find_user_files,
    serialize_value,
)
from foreproof.fingerprinting.code_digest import compute_code_digest
from foreproof.fingerprinting.libraries import NUMERICAL_LIBRARIES
from foreproof.fingerprinting.loaded_code import find_model_imports
from foreproof.storage.packed_values import PackedValue, pack_value, unpack_value

CONNECT_TIMEOUT_SECONDS = 30  # for the scheduler, and again for the first worker
_INSTALL_LOCK = threading.Lock()  # a worker may run tasks in several threads


@dataclass(frozen=True)
class _WorkerRequirements:
    code_digest: str
    libraries: tuple[str, ...]
    bundle: SourceBundle
    checkpoints: list[tuple[Any, str]]  # each pretrained model, with the digest of its weights


@dataclass(frozen=True)
class _ClusterValue(StoredValue):
    """Dask spills the value to the worker's disk if memory is short, and recomputes it if the worker dies."""

    task_future: Any  # of the task's result and its packed value


@dataclass(frozen=True)
class _StoringFuture:
    """Fetches a task's result, and leaves its packed value on the worker."""

    task_future: Any
    result_future: Any

    def result(self) -> tuple[Any, StoredValue]:
        return self.result_future.result(), _ClusterValue(self.task_future)

    def cancel(self) -> None:
        self.task_future.cancel()


@dataclass(frozen=True)
class Cluster:
    client: Any
    requirements: _WorkerRequirements
    user_modules: list[str]

    @property
    def thread_count(self) -> int:
        return sum(self.client.nthreads().values())

    def create_submitter(
        self, function: Callable[..., Any], stores_values: bool
    ) -> Callable[[tuple[Any, ...]], Any]:
        """Return a function that submits the arguments of one call of `function`, and returns its future."""
        client = self.client
        # Sent once. Payloads are bytes, which Dask does not search for its own task keys.
        function_future = client.submit(bytes, serialize_value(function, self.user_modules), pure=False)
        # Round-robin placement sends a batch to the same machine in each run, which has its cached windows.
        addresses = cycle(
            [
                worker_address
                for worker_address, thread_count in sorted(client.nthreads().items())
                for _ in range(thread_count)
            ]
        )

        def submit_arguments(arguments: tuple[Any, ...]) -> Any:
            stored_input, placement_options = None, dict[str, Any]()
            if arguments and isinstance(arguments[0], _ClusterValue):
                stored_input, arguments = arguments[0].task_future, arguments[1:]
            elif address := next(addresses, None):
                placement_options = {"workers": [address], "allow_other_workers": True}
            payloads = function_future, serialize_value(arguments, self.user_modules)
            future = client.submit(
                _execute_task,
                self.requirements,
                *payloads,
                stored_input,
                stores_values,
                pure=False,
                **placement_options,
            )
            if not stores_values:
                return future
            return _StoringFuture(future, client.submit(itemgetter(0), future, key=f"result-{future.key}"))

        return submit_arguments


@contextmanager
def connect_to_cluster(config: Config) -> Iterator[Cluster]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("engine=dask needs the extra: pip install 'foreproof[dask]'") from None
    user_files = find_user_files(config)
    # Loaded modules are pickled by value. The sources serve imports inside functions, and cached functions.
    bundle = SourceBundle.from_files(user_files)
    builtin_models = {
        name: spec.model for name, spec in config.build_model_specs().items() if spec.is_builtin
    }
    builtin_imports = find_model_imports([type(model) for model in builtin_models.values()])
    libraries = (*NUMERICAL_LIBRARIES, *builtin_imports.libraries)
    checkpoints = [
        (builtin_models[name], digest)
        for name, digest in config.compute_checkpoint_digests().items()
        if name in builtin_models
    ]
    try:
        client = Client(config.scheduler, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise InputError(
            f"Cannot connect to a Dask scheduler at {config.scheduler}. Check `scheduler`."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {config.scheduler} has no workers.") from None
        client_digest = compute_code_digest((".",), libraries)
        for address, digest in client.run(compute_code_digest, (".",), libraries, on_error="return").items():
            _require_same_digest(client_digest, digest, address)
        requirements = _WorkerRequirements(client_digest, libraries, bundle, checkpoints)
        try:
            yield Cluster(client, requirements, list(user_files))
        except KilledWorker as error:
            raise InputError(f"A batch crashed every Dask worker that ran it: {error}") from None


def _require_same_digest(client_digest: str, worker_digest: object, address: str) -> None:
    if worker_digest != client_digest:
        raise InputError(
            f"The Dask worker {address} has another version of foreproof or of its numerical libraries. "
            "Install the client's versions there."
        )


def _execute_task(
    requirements: _WorkerRequirements,
    function_payload: bytes,
    arguments_payload: bytes,
    stored_input: tuple[Any, PackedValue] | None,
    stores_value: bool,
) -> Any:
    _prepare_worker(requirements)
    leading_arguments = []
    if stored_input:
        structure, buffers = stored_input[1]
        # A buffer that came from another worker may be read-only or unaligned.
        leading_arguments.append(unpack_value(structure, [buffer.copy() for buffer in buffers]))
    result = execute_call(function_payload, arguments_payload, *leading_arguments)
    return (result[0], pack_value(result[1])) if stores_value else result


def _prepare_worker(requirements: _WorkerRequirements) -> None:
    from distributed import get_worker

    worker = get_worker()
    # A worker may join the cluster after the client's check.
    worker_digest = compute_code_digest((".",), tuple(requirements.libraries))
    _require_same_digest(requirements.code_digest, worker_digest, worker.address)
    for model, checkpoint_digest in requirements.checkpoints:
        if model.compute_checkpoint_digest() != checkpoint_digest:
            raise InputError(
                f"The Dask worker {worker.address} has other weights than the client for {model!r}."
            )
    with _INSTALL_LOCK:
        requirements.bundle.install_modules(Path(worker.local_directory))
