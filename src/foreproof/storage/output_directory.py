"""The output directory of one run. Results are staged, then replace only files that foreproof wrote."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from foreproof.core.errors import InputError
from foreproof.storage.atomic import write_text
from foreproof.storage.workspace import Workspace

_STATE_DIRECTORY = Path(".foreproof")
_MANIFEST_PATH = _STATE_DIRECTORY / "files"  # the checksum of each published file, in sha256sum's format


@contextmanager
def reserve_output_directory(source: Path) -> Iterator[Path]:
    """Create and yield an unused directory, such as sales-forecast-2. It is removed if it stays empty."""
    stem = f"{source.name.partition('.')[0] or 'data'}-forecast"
    for number in count(1):
        directory = Path(stem if number == 1 else f"{stem}-{number}")
        with suppress(FileExistsError):  # mkdir is atomic, so concurrent runs get different directories
            directory.mkdir()
            break
    try:
        yield directory
    finally:
        with suppress(OSError):
            directory.rmdir()


@contextmanager
def publish_results(directory: Path, source: Path | None = None) -> Iterator[Workspace]:
    """Yield an empty staging workspace, whose files move to `directory` if the block succeeds."""
    from filelock import FileLock, Timeout

    workspace, state_directory = Workspace(directory), directory / _STATE_DIRECTORY
    is_new_directory = not directory.exists()
    if not is_new_directory and not directory.is_dir():
        raise InputError(f"{directory} is a file. The output path must be a directory.")
    managed_files = _find_managed_files(directory)
    if source and source.resolve() in {path.resolve() for path in managed_files}:
        raise InputError(f"The results would replace the input, {source}. Choose another output directory.")
    main_outputs = workspace.params, workspace.forecast, workspace.forecast_csv
    _check_unmanaged_files(directory, [*main_outputs, workspace.scores], managed_files)
    state_directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(state_directory / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing to {directory}. Wait for it, or choose another output directory."
        ) from None
    staging_directory = state_directory / "staging"
    try:
        with lock:
            shutil.rmtree(staging_directory, ignore_errors=True)  # left by a killed run
            try:
                yield Workspace(staging_directory)
                _move_staged_files(staging_directory, directory)
            finally:
                shutil.rmtree(staging_directory, ignore_errors=True)
    finally:
        if not (directory / _MANIFEST_PATH).exists():
            shutil.rmtree(state_directory, ignore_errors=True)
            with suppress(OSError):
                if is_new_directory:
                    directory.rmdir()


def _move_staged_files(staging_directory: Path, directory: Path) -> None:
    """Delete params.yaml first and move it last, so that its presence marks a complete directory."""
    params_path, managed_files = Workspace(directory).params, _find_managed_files(directory)
    staged_files = {
        directory / path.relative_to(staging_directory): path
        for path in sorted(staging_directory.rglob("*"))
        if path.is_file()
    }
    _check_unmanaged_files(directory, staged_files, managed_files)
    manifest_lines = [_format_manifest_line(path, staging_directory) for path in staged_files.values()]
    write_text(directory / _MANIFEST_PATH, "".join([*managed_files.values(), *manifest_lines]))
    for path in sorted(managed_files, key=lambda path: path != params_path):
        path.unlink()
    for path in sorted(staged_files, key=lambda path: path == params_path):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staged_files[path], path)
    write_text(directory / _MANIFEST_PATH, "".join(manifest_lines))


def _find_managed_files(directory: Path) -> dict[Path, str]:
    """Return the files whose checksums match the manifest, each with its manifest line."""
    manifest_path = directory / _MANIFEST_PATH
    lines = set(manifest_path.read_text("utf-8").splitlines(keepends=True) if manifest_path.exists() else ())
    names = (Path(line.partition("  ")[2].rstrip("\n")) for line in lines)
    paths = (directory / name for name in names if not name.is_absolute() and ".." not in name.parts)
    return {
        path: line
        for path in paths
        if path.is_file() and (line := _format_manifest_line(path, directory)) in lines
    }


def _format_manifest_line(path: Path, directory: Path) -> str:
    with path.open("rb") as file:
        return (
            f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.relative_to(directory).as_posix()}\n"
        )


def _check_unmanaged_files(directory: Path, paths: Iterable[Path], managed_files: dict[Path, str]) -> None:
    for path in paths:
        if path not in managed_files and (path.exists() or path.is_symlink()):
            raise InputError(
                f"Cannot overwrite {path}: its checksum is not in {directory / _MANIFEST_PATH}, "
                "so it was edited or is not from `foreproof run`. Move the file or pass a different --out."
            )
