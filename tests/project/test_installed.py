"""foreproof outside the checkout: in a fresh clone, and installed."""

import json
import os
import shutil
import sys
import sysconfig

import pytest
from cli_helpers import FAST_OVERRIDES, run_process, write_sales

from foreproof.core.package_paths import TEMPLATE_ROOT
from foreproof.storage.workspace import STAGES

FORECAST_PATH, REPORT_PATH = "data/output/forecast.csv", "data/output/report.html"
PACKAGED_PATHS = "src conf stages hydra_plugins data/raw .dvc dvc.yaml pyproject.toml README.md LICENSE"
CHECKOUT_ONLY_PATHS = ".dvcignore .gitignore .gitattributes Makefile params.yaml dvc.lock metrics"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's files, committed."""
    directory = tmp_path_factory.mktemp("repository")
    for name in f"{PACKAGED_PATHS} {CHECKOUT_ONLY_PATHS}".split():
        if (TEMPLATE_ROOT / name).is_dir():
            shutil.copytree(
                TEMPLATE_ROOT / name, directory / name, ignore=shutil.ignore_patterns("cache", "tmp")
            )
        else:
            shutil.copy(TEMPLATE_ROOT / name, directory)
    run_process(directory, "git", "init", "--quiet")
    run_process(directory, "git", "add", "--all")
    run_process(
        directory, "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "All"
    )
    return directory


def test_make_in_a_fresh_clone_ends_with_the_results_and_then_runs_no_stage(repository, tmp_path):
    run_process(tmp_path, "git", "clone", "--quiet", repository, ".")
    make_command = (
        "make",
        "--no-print-directory",
        "--old-file=.venv/.synced",
        f"BIN={sysconfig.get_path('scripts')}",
    )
    first_run, second_run = run_process(tmp_path, *make_command), run_process(tmp_path, *make_command)
    assert (first_run.executed_stages, second_run.executed_stages) == (list(STAGES), [])
    for process in first_run, second_run:
        *_, leaderboard = process.stdout.partition("Backtest expanding")
        assert "ensemble" in leaderboard
        assert leaderboard.split()[-4:] == ["Forecast:", FORECAST_PATH, "Report:", REPORT_PATH]
    assert (tmp_path / FORECAST_PATH).exists() and (tmp_path / REPORT_PATH).exists()
    assert "??" not in run_process(tmp_path, "git", "status", "--porcelain").stdout


def install_package(requirement, directory):
    """Install into a new environment that shares the tests' libraries, and return its PATH."""
    run_process(directory, "uv", "venv", "--quiet", "--python", sys.executable, "env")
    run_process(
        directory, "uv", "pip", "install", "--compile-bytecode", "--python", "env", "--no-deps", requirement
    )
    site_packages = next(directory.glob("env/lib/*/site-packages"))
    (site_packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return {"PATH": f"{directory / 'env/bin'}{os.pathsep}{os.environ['PATH']}"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_run_init_repro_and_experiments_work_once_installed(repository, tmp_path, source):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":  # built from the source distribution, so that it is checked too
        run_process(repository, "uv", "build", "--quiet", "--python", sys.executable, "--out-dir", tmp_path)
        requirement = next(tmp_path.glob("*.whl"))
    env = install_package(requirement, tmp_path)
    package_path = run_process(
        tmp_path, "python", "-c", "import foreproof; print(foreproof.__file__)", env=env
    ).stdout
    assert package_path.startswith(str(tmp_path))

    dataset_path = write_sales(tmp_path / "sales.csv")
    run_process(tmp_path, "foreproof", "run", dataset_path, FAST_OVERRIDES[0], env=env)
    assert "north" in (tmp_path / "sales-forecast/data/output/report.html").read_text()

    run_process(tmp_path, "foreproof", "init", "project", dataset_path, env=env)
    project = tmp_path / "project"
    assert str(requirement) in (project / "requirements.txt").read_text()
    run_process(project, "foreproof", "sync", *FAST_OVERRIDES, env=env)
    run_process(project, "python", "-m", "dvc", "repro", env=env)
    settings = [part for override in (*FAST_OVERRIDES, "forecast.horizon=3") for part in ("-S", override)]
    run_process(project, "python", "-m", "dvc", "exp", "run", *settings, env=env)
    assert json.loads((project / "metrics/summary.json").read_text())["horizon"] == 3
