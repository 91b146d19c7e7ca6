"""Detect a file that is modified while it is being read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from foreproof.core.errors import InputError


@contextmanager
def require_unchanged_files(paths: list[Path]) -> Iterator[None]:
    """Raise InputError if a file under `paths` changes during the block.

    DVC hashes dependencies after a stage, so it would record the new content as the stage's input.
    """
    initial_signatures = _read_file_signatures(paths)
    yield
    final_signatures = _read_file_signatures(paths)
    for path in initial_signatures | final_signatures:
        if initial_signatures.get(path) != final_signatures.get(path):
            raise InputError(f"{path} changed while it was in use. Run again.")


def _read_file_signatures(paths: Iterable[Path]) -> dict[Path, tuple[int, ...]]:
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return {file: read_file_signature(file) for file in files}


def read_file_signature(path: Path) -> tuple[int, ...]:
    """Return values that change when the file is written or replaced, but not when it is renamed."""
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ino
