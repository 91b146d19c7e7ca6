"""Find the source files and libraries that a module imports, without importing it."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path

# A regular expression, because parsing the package would add 0.3 s to each `dvc repro`.
_IMPORT_STATEMENT_PATTERN = re.compile(
    r"(?:^|[;:])[ \t]*(?:from +(\.*)([\w.]*) +)?import\b[ \t]*(\([^)]*\)|[^;\n]*)", re.MULTILINE
)


ModuleLocations = dict[str, tuple[Path | None, list[Path]]]  # by name: the file, and a package's directories


@dataclass(frozen=True)
class ImportClosure:
    files: dict[str, Path]  # by module name
    libraries: list[str]  # top-level import names of installed packages, whose files are not in `files`

    @property
    def user_files(self) -> dict[str, Path]:
        return {name: path for name, path in self.files.items() if name.partition(".")[0] != "foreproof"}


def is_installed_file(path: Path) -> bool:
    return any(part in ("site-packages", "dist-packages") for part in path.parts)


def find_transitive_imports(
    module_names: Iterable[str], leaf_modules: Collection[str] = (), locations: ModuleLocations | None = None
) -> ImportClosure:
    """Follow the import statements of `module_names`, including those inside functions.

    The traversal covers foreproof, the packages of `module_names`, and any module outside site-packages.
    It does not follow the imports of `leaf_modules`. Calls with the same `locations` share their lookups.
    """
    pending_names, locations = list(module_names), {} if locations is None else locations
    followed_packages = {"foreproof", *(name.partition(".")[0] for name in pending_names)}
    files: dict[str, Path] = {}
    libraries, visited_names = set(), set()
    while pending_names:
        name = pending_names.pop()
        package = name.partition(".")[0]
        if name in visited_names or not package or package in libraries or package in sys.stdlib_module_names:
            continue
        visited_names.add(name)
        for module_name, path in _find_module_files(name, locations):
            if package not in followed_packages and is_installed_file(path):
                libraries.add(package)
            elif module_name not in files:
                files[module_name] = path
                if module_name not in leaf_modules:
                    pending_names += _list_imported_names(module_name, path, path.stat().st_mtime_ns)
    return ImportClosure(dict(sorted(files.items())), sorted(libraries))


def _find_module_files(name: str, locations: ModuleLocations) -> Iterator[tuple[str, Path]]:
    """Yield the name and file of each module that importing `name` executes: its packages, then itself."""
    directories: list[Path] = []
    for module_name in accumulate(name.split("."), "{}.{}".format):
        if module_name not in locations:
            locations[module_name] = _locate_module(module_name, directories)
        file, directories = locations[module_name]
        if file:
            yield module_name, file


def _locate_module(name: str, parent_directories: list[Path]) -> tuple[Path | None, list[Path]]:
    package, _, leaf_name = name.rpartition(".")
    file: str | Path | None
    if module := sys.modules.get(name):
        file, directories = vars(module).get("__file__"), vars(module).get("__path__", ())
    elif package:
        candidate_paths = (
            path / suffix
            for path in parent_directories
            for suffix in (f"{leaf_name}/__init__.py", f"{leaf_name}.py")
        )
        file = next((path for path in candidate_paths if path.is_file()), None)
        directories = [path / leaf_name for path in parent_directories if (path / leaf_name).is_dir()]
    elif spec := find_spec(name):
        file, directories = spec.origin, spec.submodule_search_locations or ()
    else:
        return None, []
    return Path(file) if file and Path(file).is_file() else None, [
        Path(directory) for directory in directories
    ]


@cache
def _list_imported_names(importer: str, path: Path, modification_time: int) -> list[str]:
    """Return the absolute names that the module `importer` imports. `modification_time` is a cache key."""
    package_parts = importer.split(".")[: None if path.stem == "__init__" else -1]
    source = path.read_text("utf-8-sig", errors="replace").replace("\\\n", " ")
    imported_names = []
    for leading_dots, module, names in _IMPORT_STATEMENT_PATTERN.findall(source):
        prefix = [
            *(package_parts[: len(package_parts) + 1 - len(leading_dots)] if leading_dots else ()),
            *filter(None, [module]),
        ]
        for name in re.sub(r"#.*| as \w+", "", names).split(","):
            imported_names.append(".".join([*prefix, *re.findall(r"\w[\w.]*", name)[:1]]))
    return imported_names
