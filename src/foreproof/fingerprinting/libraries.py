"""The installed versions of the libraries that code imports."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import Distribution, PackageNotFoundError, distribution, packages_distributions

# Every forecast may depend on these. The window cache's key and the check of Dask workers both use them.
NUMERICAL_LIBRARIES = ("arch", "catboost", "holidays", "llvmlite", "numba", "numpy", "scipy")

# foreproof's own imports that differ from their distribution names. This avoids packages_distributions(),
# which reads every installed file list and would add 0.3 s to each DVC stage.
_DISTRIBUTION_NAMES = {
    "PIL": "pillow",
    "chronos": "chronos-forecasting",
    "hydra": "hydra-core",
    "yaml": "PyYAML",
}


def list_library_versions(import_names: Iterable[str], include_requirements: bool = False) -> list[str]:
    """Return "DISTRIBUTION VERSION" for each installed distribution that provides one of `import_names`."""
    pending_names = [name for import_name in import_names for name in _find_distribution_names(import_name)]
    visited_names, versions = set(), set()
    while pending_names:
        if (name := pending_names.pop()) not in visited_names and (package := _find_distribution(name)):
            visited_names.add(name)
            version, requirements = _read_metadata(package)
            versions.add(version)
            if include_requirements:
                pending_names += requirements
    return sorted(versions)


def _find_distribution_names(import_name: str) -> list[str]:
    name = _DISTRIBUTION_NAMES.get(import_name, import_name)
    return [name] if _find_distribution(name) else _map_imports_to_distributions().get(import_name, [])


@cache
def _map_imports_to_distributions() -> dict[str, list[str]]:
    return dict(packages_distributions())


@cache
def _find_distribution(name: str) -> Distribution | None:
    with suppress(PackageNotFoundError):
        return distribution(name)
    return None


@cache
def _read_metadata(package: Distribution) -> tuple[str, list[str]]:
    """Return "DISTRIBUTION VERSION", and the names of the requirements that belong to no extra."""
    metadata = package.metadata
    requirements = (
        line for line in metadata.get_all("Requires-Dist", []) if "extra" not in line.partition(";")[2]
    )
    return f"{metadata['Name']} {metadata['Version']}", [
        re.split(r"[^\w.-]", line)[0] for line in requirements
    ]
