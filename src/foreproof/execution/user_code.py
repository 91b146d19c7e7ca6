"""Serialise a task together with the user's model code, for a worker in another process."""

import importlib
import pickle
import pkgutil
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from foreproof.config.schema import Config
from foreproof.core.errors import InputError
from foreproof.fingerprinting.code_digest import compute_files_digest
from foreproof.fingerprinting.imports import is_installed_file
from foreproof.fingerprinting.loaded_code import find_model_imports
from foreproof.storage.atomic import write_atomically


@dataclass(frozen=True)
class SourceBundle:
    """The source files of a user's modules, for a worker that shares no disk with the client."""

    digest: str
    sources: dict[str, bytes]  # by path relative to a sys.path entry

    @classmethod
    def from_files(cls, files: dict[str, Path]) -> SourceBundle:
        local_files = {name: path for name, path in files.items() if not is_installed_file(path)}
        sources = {
            name.replace(".", "/") + ("/__init__.py" if path.stem == "__init__" else ".py"): path.read_bytes()
            for name, path in local_files.items()
            if path.suffix == ".py"
        }
        return cls(compute_files_digest(local_files.values(), sources), sources)

    def install_modules(self, parent_directory: Path) -> None:
        """Make the sources importable in this worker, in place of the versions of an earlier run."""
        directory = parent_directory / f"foreproof-{self.digest}"
        if not self.sources or sys.path[0] == str(directory):
            return
        if not directory.exists():
            staging_directory = Path(tempfile.mkdtemp(dir=parent_directory))
            for name, source in self.sources.items():
                with write_atomically(staging_directory / name) as temporary_path:
                    temporary_path.write_bytes(source)
            staging_directory.rename(directory)
        packages = {name.partition("/")[0].removesuffix(".py") for name in self.sources}
        for name in [name for name in sys.modules.copy() if name.partition(".")[0] in packages]:
            del sys.modules[name]
        sys.path.insert(0, str(directory))
        importlib.invalidate_caches()


def _list_model_classes(config: Config) -> list[type]:
    return [pkgutil.resolve_name(fields["_target_"]) for fields in config.models.values()]


def find_user_files(config: Config) -> dict[str, Path]:
    """Return the files outside foreproof that the models import, by module name.

    cloudpickle serialises the classes and functions of __main__ by value, so its file is excluded.
    """
    files = find_model_imports(_list_model_classes(config)).user_files
    return {name: path for name, path in files.items() if name != "__main__"}


def serialize_value(value: Any, by_value_modules: Iterable[str]) -> bytes:
    """Pickle `value`. The `by_value_modules` are pickled by value, so the worker does not import them."""
    module_names = (set(by_value_modules) & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value()
    for name in module_names:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        return cloudpickle.dumps(value)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"Cannot send a model to a worker process ({error}). Create that object inside a method, "
            "or set workers=1 and engine=local."
        ) from None
    finally:
        for name in module_names:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])


def execute_call(function_payload: bytes, arguments_payload: bytes, *leading_arguments: Any) -> Any:
    """Call a function in a worker. Each payload comes from `serialize_value`."""
    from foreproof.execution.thread_limit import limit_threads

    function, arguments = cloudpickle.loads(function_payload), cloudpickle.loads(arguments_payload)
    limit_threads()  # never restored, because the worker's other threads may be running tasks
    return function(*leading_arguments, *arguments)
