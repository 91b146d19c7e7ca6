"""A project's stages, lock file and cache, read through DVC's own `Repo`."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from dvc.repo import Repo

from foreproof.core.errors import InputError


class DvcProject:
    """Paths are relative to `directory`, which holds dvc.yaml and may be below DVC's root or git's."""

    def __init__(self, directory: Path, repository: Repo) -> None:
        self.directory, self._repository = directory, repository

    def get_stage(self, name: str) -> Any:
        """Return DVC's stage, with the hashes and params that dvc.lock records."""
        return self._repository.stage.load_one(str(self.directory / "dvc.yaml"), name)

    def get_dependency(self, stage_name: str, path: Path) -> Any | None:
        dependencies = self.get_stage(stage_name).deps
        return next(
            (
                dependency
                for dependency in dependencies
                if Path(dependency.fs_path) == self.resolve_path(path)
            ),
            None,
        )

    def find_output(self, path: Path) -> Any | None:
        """Return the stage output or `dvc add` entry that is `path`, or is a directory that contains it."""
        outputs, resolved_path = self._repository.index.outs, self.resolve_path(path)
        return next((output for output in outputs if resolved_path.is_relative_to(output.fs_path)), None)

    def resolve_path(self, path: Path) -> Path:
        """Return the absolute path as DVC normalises it, without following symlinks."""
        return Path(self._repository.fs.abspath(str(self.directory / path)))

    def restore_from_cache(self, path: Path) -> bool:
        """Copy a tracked file or directory from the cache or remote. Return False if neither has it."""
        destination = self.resolve_path(path)
        source = "/" + destination.relative_to(self._repository.root_dir).as_posix()
        with tempfile.TemporaryDirectory(prefix="foreproof-") as temporary_directory:
            temporary_path = Path(temporary_directory, destination.name)
            try:
                self._repository.dvcfs.get(source, str(temporary_path), recursive=True)
            except OSError, DvcException:
                return False
            if not temporary_path.exists():
                return False
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(temporary_path, destination)
        return True


@contextmanager
def open_dvc_project(directory: Path, storage_project: Path | None = None) -> Iterator[DvcProject]:
    """Open `directory`. A temporary worktree uses the cache and remotes of `storage_project`."""
    try:
        with ExitStack() as stack:
            config = None
            if storage_project:
                site_cache_directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="foreproof-"))
                config = _read_storage_config(storage_project, site_cache_directory)
            repository = stack.enter_context(Repo(str(directory.resolve()), config=config))
            yield DvcProject(directory.resolve(), repository)
    except DvcException as error:
        raise InputError(f"DVC cannot read the project: {error}") from None


def _read_storage_config(project_directory: Path, site_cache_directory: str) -> dict[str, Any]:
    with Repo(str(project_directory)) as repository:
        default_remote = repository.config["core"].get("remote")
        core_config = {"site_cache_dir": site_cache_directory} | (
            {"remote": default_remote} if default_remote else {}
        )
        cache_config = {"dir": repository.cache.local_cache_dir}
        return {"core": core_config, "cache": cache_config, "remote": repository.config["remote"]}
