import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from foreproof.core.package_paths import PACKAGE_DIRECTORY, TEMPLATE_ROOT
from foreproof.fingerprinting.imports import find_transitive_imports

MODULE_PATHS = {
    ".".join(path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE_DIRECTORY.rglob("*.py")
    if "template" not in path.parts
}


def iter_parsed_imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def read_requirements():
    project = tomllib.loads((TEMPLATE_ROOT / "pyproject.toml").read_text())["project"]
    lines = [
        *project["dependencies"],
        *(line for extra in project["optional-dependencies"].values() for line in extra),
    ]
    return {canonicalize_name(requirement.name): requirement for requirement in map(Requirement, lines)}


def test_imports_are_followed_in_each_syntax_and_inside_functions(tmp_path, monkeypatch):
    sources = {
        "entry.py": "import os, pkg.a as a  # x\ndef f():\n    from pkg import (\n  b,  # c\n  name)",
        "pkg/__init__.py": "import numpy.linalg",
        "pkg/a.py": "from . import d\nfrom .e import *\npass; import pkg.f\nif 1: import \\\n  pkg.g",
        **{f"pkg/{name}.py": "" for name in "bcdefg"},
    }
    (tmp_path / "pkg").mkdir()
    for name, source in sources.items():
        (tmp_path / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    imports = find_transitive_imports(["entry.Model"])
    assert set(imports.files.values()) == {tmp_path / name for name in sources if name != "pkg/c.py"}
    assert imports.libraries == ["numpy"]
    assert "pkg" not in sys.modules


def test_every_import_that_the_parser_finds_is_followed():
    for name, path in MODULE_PATHS.items():
        files = find_transitive_imports([name], leaf_modules=MODULE_PATHS.keys() - {name}).files
        assert set(iter_parsed_imports(path)) & MODULE_PATHS.keys() <= files.keys(), name


def test_every_imported_library_is_declared_and_those_with_private_imports_have_an_upper_bound():
    requirements, distributions = read_requirements(), packages_distributions()
    for name in {name for path in MODULE_PATHS.values() for name in iter_parsed_imports(path)}:
        package = name.partition(".")[0]
        if package == "foreproof" or package in sys.stdlib_module_names or package not in distributions:
            continue
        declared_requirements = [
            requirements[key] for key in map(canonicalize_name, distributions[package]) if key in requirements
        ]
        assert declared_requirements, f"Declare the distribution of {package} in pyproject.toml."
        if re.search(r"\._|^numba\.core|^llvmlite|^dvc\.repo", name):
            assert "<" in str(declared_requirements[0].specifier), (
                f"{name} is private, so bound the version of {package}."
            )
