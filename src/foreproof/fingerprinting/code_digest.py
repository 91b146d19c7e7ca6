"""Digests of source code and library versions."""

import hashlib
import pickle
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from foreproof.core.package_paths import PACKAGE_DIRECTORY, PACKAGED_TEMPLATE_DIRECTORY
from foreproof.fingerprinting.libraries import NUMERICAL_LIBRARIES, list_library_versions
from foreproof.fingerprinting.loaded_code import find_model_imports, is_modified_since_start, iter_references


@cache
def compute_code_digest(relative_paths: tuple[str, ...], libraries: tuple[str, ...] = ()) -> str:
    """Return a digest of `relative_paths` in the package, and of the versions of `libraries`.

    It does not depend on the package's installation directory.
    """
    return compute_files_digest(find_package_files(relative_paths), list_library_versions(libraries))


def compute_model_digest(model: object) -> str | None:
    """Return a digest of a model's source files, its libraries' versions, and the globals that it reads.

    Return None if the loaded code cannot be identified, in which case its results must not be cached: the
    class has no source file, a file changed after the process started, or a global cannot be serialised.
    """
    model_class = type(model)
    imports = find_model_imports([model_class])
    base_modules = (
        {base.__module__ for base in model_class.__mro__} - {"pydantic.main"} - sys.stdlib_module_names
    )
    loaded_modules = (
        module
        for name, module in sys.modules.copy().items()
        if name.startswith("foreproof.") or name in imports.libraries or name in NUMERICAL_LIBRARIES
    )
    loaded_files = [Path(path) for module in loaded_modules if (path := getattr(module, "__file__", None))]
    if not base_modules <= imports.files.keys() or is_modified_since_start(
        [*imports.files.values(), *loaded_files]
    ):
        return None
    try:
        value_digests = [_compute_value_digest(value) for value in iter_references(model_class)]
    except Exception:  # a user's __reduce__ can raise any exception
        return None
    versions = list_library_versions(imports.libraries, include_requirements=True)
    return compute_files_digest(imports.files.values(), [*versions, *value_digests])


def find_package_files(relative_paths: Iterable[str]) -> list[Path]:
    """Return the files under `relative_paths`, other than bytecode and the project template."""
    paths = []
    for root in (PACKAGE_DIRECTORY / relative_path for relative_path in relative_paths):
        paths.append(root)
        for directory, subdirectory_names, file_names in root.walk():
            if directory.name == "__pycache__" or directory == PACKAGED_TEMPLATE_DIRECTORY:
                subdirectory_names.clear()
            else:
                paths += map(directory.joinpath, file_names)
    return sorted(filter(Path.is_file, paths))


def compute_files_digest(files: Iterable[Path], lines: Iterable[str] = ()) -> str:
    digest = hashlib.sha256("\n".join(lines).encode())
    for file in files:
        digest.update(file.name.encode() + file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def _compute_value_digest(value: Any) -> str:
    """Code is identified by name here, because `iter_references` also yields its bytecode and constants."""
    if isinstance(value, type | FunctionType | ModuleType):
        return value.__name__
    if isinstance(value, CodeType):
        return value.co_name
    if isinstance(value, set | frozenset):  # the order of strings differs between processes
        return repr(sorted(map(_compute_value_digest, value)))
    return hashlib.sha256(pickle.dumps(value)).hexdigest()  # only hashed, never stored or loaded
