"""Tests share the kernel cache. All other state that foreproof or DVC keeps outside a project is isolated."""

import os
import sys
import sysconfig

import pytest

from foreproof.core.cache_directory import get_cache_directory

KERNEL_CACHE_DIRECTORY = get_cache_directory() / "kernels"


def set_empty_cache_directory(monkeypatch, directory):
    """Set FOREPROOF_CACHE to an empty window cache, so that each backtest fits its models."""
    KERNEL_CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    (directory / "kernels").symlink_to(KERNEL_CACHE_DIRECTORY, target_is_directory=True)
    monkeypatch.setenv("FOREPROOF_CACHE", str(directory))


@pytest.fixture(scope="session", autouse=True)
def session_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        set_empty_cache_directory(monkeypatch, tmp_path_factory.mktemp("cache"))
        monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path_factory.mktemp("dvc")))
        monkeypatch.setenv("DVC_NO_ANALYTICS", "1")
        yield


@pytest.fixture(autouse=True)
def isolated_cache(session_environment, tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        set_empty_cache_directory(monkeypatch, tmp_path_factory.mktemp("cache"))
        yield


@pytest.fixture(autouse=True)
def unloaded_user_model():
    """Unload the modules of `write_user_model` after a test, because other tests reuse their names."""
    yield
    for name in "mine", "level":
        sys.modules.pop(name, None)
