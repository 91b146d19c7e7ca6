"""The interface through which lower layers run work on the configured engine."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

Task = tuple[int, tuple[Any, ...]]  # the units of progress, usually series, and the function's arguments
# Takes a function, its tasks and their total units of progress. Yields the results in order.
MapTasks = Callable[[Callable[..., Any], Iterable[Task], int], Iterator[Any]]


def return_argument[Value](value: Value) -> Value:
    """The identity function. Unlike a lambda, it is pickled by reference."""
    return value


class StoredValue:
    """A handle to a value that stays with the workers. One later task may take it as its first argument."""


class TaskExecutor(Protocol):
    def map_tasks[Result](
        self, function: Callable[..., Result], tasks: Iterable[Task], total: int
    ) -> Iterator[Result]:
        """Yield `function(*arguments)` for each task, in order."""

    def map_storing_tasks[Result](
        self, function: Callable[..., tuple[Result, Any]], tasks: Iterable[Task], total: int
    ) -> Iterator[tuple[Result, StoredValue]]:
        """Like `map_tasks`, but store the second item of each result and yield a handle to it."""
