"""A real git and DVC project with no remote."""

import shutil

import pytest
from comparison.shell_helpers import FAST_SETTINGS, run_script, write_daily_sales


@pytest.fixture(scope="session")
def origin(tmp_path_factory):
    """Only `main` has been run, so the other branches commit a stale dvc.lock and stale metrics."""
    directory = tmp_path_factory.mktemp("ci")
    write_daily_sales(directory / "sales.csv")
    run_script(directory, "foreproof init origin sales.csv")
    script = f"""
        git branch -M main
        foreproof sync 'models=[seasonal_naive]' {FAST_SETTINGS}
        dvc repro
        git add . && git commit -m Base
        git switch -c better main && foreproof sync 'models=[harmonic]' {FAST_SETTINGS}
        git commit -am Better
        git switch -c worse main && foreproof sync 'models=[naive]' {FAST_SETTINGS}
        git commit -am Worse
        git switch main
    """
    run_script(directory / "origin", script)
    return directory / "origin"


@pytest.fixture
def project(origin, tmp_path):
    return shutil.copytree(origin, tmp_path / "project")
