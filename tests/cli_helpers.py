"""Small datasets, and helpers that run the foreproof and DVC command lines."""

import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import pandas as pd

from foreproof.cli import main

FAST_OVERRIDES = ("models=[drift,naive]", "report=none")
# No identity and no hooks, regardless of the machine's git configuration.
ISOLATED_GIT_ENVIRONMENT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

USER_MODEL_SOURCE = """
import numpy as np
from foreproof import Forecast, Model
from level import compute_level


class Flat(Model):
    def fit(self, history, structure):
        return {"level": compute_level(history.y)}

    def forecast(self, history, structure, parameters, future):
        return Forecast.normal(np.full(future.horizon, parameters["level"]), np.ones(future.horizon), future)
"""
USER_MODEL_OVERRIDES = (
    "+models.mine._target_=mine.Flat",
    "+models.mine.transform.scale=none",
    "forecast.model=mine",
)


def generate_sales(freq="MS", length=60, shops=("north", "south")):
    rng, steps = np.random.default_rng(0), np.arange(length)
    dates = pd.date_range("2015-01-01", periods=length, freq=freq)
    signal = 100 + steps + 10 * np.sin(steps * np.pi / 6)
    return pd.concat(
        (
            pd.DataFrame({"date": dates, "shop": shop, "sold": (signal + rng.normal(0, 2, length)).round(2)})
            for shop in shops
        ),
        ignore_index=True,
    )


def write_sales(path, **options):
    generate_sales(**options).to_csv(path, index=False)
    return path


def write_user_model(directory, level_expression):
    """Write mine.py, and its helper module level.py, which evaluates `level_expression` of `y`."""
    (directory / "mine.py").write_text(USER_MODEL_SOURCE)
    (directory / "level.py").write_text(
        f"import os, signal\n\n\ndef compute_level(y):\n    return {level_expression}\n"
    )


def wait_past_start_time_resolution():
    """Make existing files older than the next process, whose start time can be reported one second early."""
    time.sleep(1.1)


def wait_until(condition, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"The condition was still false after {timeout_seconds} s."
        time.sleep(0.02)


@dataclass(frozen=True)
class CommandResult:
    exit_status: int
    stdout: str
    stderr: str

    @property
    def executed_stages(self):
        """The stages that DVC ran, other than `check`, which always runs."""
        return [name for name in re.findall(r"Running stage '(.*)'", self.stdout) if name != "check"]


def run_process(directory, *command, status=0, env=None, **options):
    """Run `command` and assert its exit status. `status=None` accepts any failure."""
    process = subprocess.run(
        [str(argument) for argument in command],
        cwd=directory,
        env=os.environ | ISOLATED_GIT_ENVIRONMENT | {"PYTHONDONTWRITEBYTECODE": "1"} | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )
    assert process.returncode != 0 if status is None else process.returncode == status, (
        process.stdout + process.stderr
    )
    assert "Traceback" not in process.stderr
    return CommandResult(process.returncode, process.stdout, process.stderr)


def run_cli(capsys, *arguments, status=0):
    """Run `foreproof` in this process, and assert its exit status."""
    exit_status = 0
    with (
        patch.object(sys, "argv", ["foreproof", *map(str, arguments)]),
        patch("foreproof.cli.configure_garbage_collector"),
        patch.dict(os.environ, ISOLATED_GIT_ENVIRONMENT),
    ):
        try:
            main()
        except SystemExit as system_exit:
            exit_status = system_exit.code
    result = CommandResult(exit_status, *capsys.readouterr())
    assert exit_status == status, result
    return result


def commit_all(directory, message="Run"):
    run_process(directory, "git", "add", "--all")
    run_process(directory, "git", "commit", "--quiet", "--message", message)


def read_files(directory, *patterns):
    files = (path for pattern in patterns or ["**/*"] for path in directory.glob(pattern) if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}


def read_result_files(directory):
    return read_files(directory, "data/interim/**/*.parquet", "data/output/*", "metrics/*", "plots/**/*")


def replace_text(path, old_text, new_text):
    assert old_text in path.read_text()
    path.write_text(path.read_text().replace(old_text, new_text))
