"""Map a function over batches: in this process, in a process pool or on Dask. Results keep their order."""

import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tqdm import tqdm

from foreproof.config.schema import Config
from foreproof.core.tasks import StoredValue, Task
from foreproof.core.thread_count import network_thread_count
from foreproof.execution.process_pool import ProcessPool, is_pool_running
from foreproof.execution.stored_values import call_with_files
from foreproof.execution.thread_limit import limit_threads

if TYPE_CHECKING:
    from foreproof.execution.dask_cluster import Cluster

# Thresholds on the estimated remaining time. Pool start-up takes about MIN_SECONDS_TO_START_POOL / 2.
MIN_SECONDS_TO_START_POOL = 3.0
MIN_SECONDS_TO_REUSE_POOL = 0.2
_MIN_TASKS_TO_REUSE_POOL = 25  # at or above this task count, reuse the pool without timing a task first
_WARMUP_SECONDS = 1.0  # a process's first batch also loads libraries and kernels
_PENDING_TASKS_PER_WORKER = 3
_STAGES_WITHOUT_FORECASTS = ("impute", "transform", "identify", "fit")


class Executor:
    """A stage's `TaskExecutor`. It owns the cluster connection and the stored values until it exits."""

    def __init__(self, stage: str, config: Config, spill_parent: Path | None = None) -> None:
        """Local workers store values in a temporary directory under `spill_parent`."""
        self._stage, self._config, self._spill_parent = stage, config, spill_parent
        self._resources, self._pool = ExitStack(), ProcessPool(config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._resources.__exit__(*exception)

    def map_tasks[Result](
        self, function: Callable[..., Result], tasks: Iterable[Task], total: int
    ) -> Iterator[Result]:
        return self._run_tasks(function, iter(tasks), total, stores_values=False)

    def map_storing_tasks[Result](
        self, function: Callable[..., tuple[Result, Any]], tasks: Iterable[Task], total: int
    ) -> Iterator[tuple[Result, StoredValue]]:
        return self._run_tasks(function, iter(tasks), total, stores_values=True)

    def _run_tasks(
        self,
        function: Callable[..., Any],
        tasks: Iterator[Task],
        total_series_count: int,
        stores_values: bool,
    ) -> Iterator[Any]:
        config = self._config
        if config.engine == "dask":
            submit_task = self._cluster.create_submitter(function, stores_values)
            results = _submit_in_order(submit_task, self._cluster.thread_count, tasks)
        else:
            function = partial(call_with_files, function, self._spill_directory if stores_values else None)
            if self._stage not in _STAGES_WITHOUT_FORECASTS and any(
                spec.is_pretrained for spec in config.build_model_specs().values()
            ):
                results = _map_in_this_process(function, tasks, config)
            else:
                results = _map_locally(function, tasks, total_series_count, config, self._pool)
        refresh_seconds = 0.2 if sys.stderr.isatty() else 15
        with tqdm(
            desc=self._stage,
            total=total_series_count,
            unit=" series",
            delay=2,
            mininterval=refresh_seconds,
            leave=False,
            position=0,  # `tasks` may come from another map, whose bar shares the line
        ) as progress_bar:
            for series_count, result in results:
                yield result
                progress_bar.update(series_count)

    @cached_property
    def _cluster(self) -> Cluster:
        from foreproof.execution.dask_cluster import connect_to_cluster

        return self._resources.enter_context(connect_to_cluster(self._config))

    @cached_property
    def _spill_directory(self) -> Path:
        # After an error, a worker may still be writing into the directory.
        directory = tempfile.TemporaryDirectory(
            prefix=".spill-", dir=self._spill_parent, ignore_cleanup_errors=True
        )
        return Path(self._resources.enter_context(directory)).absolute()


def map_batches[Result](
    function: Callable[..., Result], tasks: Iterable[Task], total: int, stage: str, config: Config
) -> Iterator[Result]:
    """Yield `function(*arguments)` for each task. `total` is the sum of the tasks' series counts."""
    with Executor(stage, config) as executor:
        yield from executor.map_tasks(function, tasks, total)


def _map_locally[Result](
    function: Callable[..., Result],
    tasks: Iterator[Task],
    remaining_count: int,
    config: Config,
    pool: ProcessPool,
) -> Iterator[tuple[int, Result]]:
    """Run tasks in this process until the estimated remaining time justifies a process pool."""
    has_pool = is_pool_running()
    warmup_seconds = 0.0 if has_pool else _WARMUP_SECONDS
    threshold_seconds = MIN_SECONDS_TO_REUSE_POOL if has_pool else MIN_SECONDS_TO_START_POOL
    remaining_seconds = float("-inf")
    for series_count, arguments in tasks:
        has_many_tasks = has_pool and remaining_count >= _MIN_TASKS_TO_REUSE_POOL * series_count
        if (has_many_tasks or remaining_seconds > threshold_seconds) and config.workers != 1:
            import loky

            if (worker_count := config.workers or loky.cpu_count()) > 1:
                remaining_tasks = chain([(series_count, arguments)], tasks)
                with pool.open_submitter(worker_count, function) as submit_task:
                    yield from _submit_in_order(submit_task, worker_count, remaining_tasks)
                return
        with limit_threads():
            start_time = time.perf_counter()
            result = function(*arguments)
            elapsed_seconds = time.perf_counter() - start_time - warmup_seconds
        remaining_count -= series_count
        remaining_seconds, warmup_seconds = elapsed_seconds / series_count * remaining_count, 0.0
        yield series_count, result


def _map_in_this_process[Result](
    function: Callable[..., Result], tasks: Iterable[Task], config: Config
) -> Iterator[tuple[int, Result]]:
    """Keep one copy of a pretrained network in memory, with one thread for each worker or physical core."""
    import loky

    thread_count = config.workers or loky.cpu_count(only_physical_cores=True)
    for series_count, arguments in tasks:
        with limit_threads(), network_thread_count.set(thread_count):
            result = function(*arguments)
        yield series_count, result


def _submit_in_order(
    submit_task: Callable[[tuple[Any, ...]], Any], worker_count: int, tasks: Iterator[Task]
) -> Iterator[tuple[int, Any]]:
    """Bound the number of pending tasks, so that memory depends on the batch size and not on the dataset."""
    pending_futures: deque[tuple[int, Any]] = deque()
    try:
        for series_count, arguments in tasks:
            pending_futures.append((series_count, submit_task(arguments)))
            if len(pending_futures) > _PENDING_TASKS_PER_WORKER * worker_count:
                series_count, future = pending_futures.popleft()
                yield series_count, future.result()
        while pending_futures:
            series_count, future = pending_futures.popleft()
            yield series_count, future.result()
    finally:
        for _, future in pending_futures:
            future.cancel()
