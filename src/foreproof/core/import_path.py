"""Scoped additions to sys.path, for importing a user's model."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def extend_import_path(directory: Path) -> Iterator[None]:
    """Make the modules in `directory` importable inside the block, after all other sys.path entries."""
    entry = str(directory.absolute())
    sys.path.append(entry)
    try:
        yield
    finally:
        # Delete the last occurrence: the caller, or another thread, may have added the same entry.
        with suppress(ValueError):
            del sys.path[-1 - sys.path[::-1].index(entry)]
