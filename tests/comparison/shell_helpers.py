"""Run shell scripts in test projects."""

import os
import re
import subprocess
import sysconfig

import numpy as np

FAST_SETTINGS = "forecast.horizon=7 report=none workers=1"


def run_script(directory, script, status=0, **variables):
    """Run `script` in bash with this environment's commands on PATH, and assert its exit status."""
    inherited_variables = {
        name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")
    }
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    process = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=directory,
        env=inherited_variables | {"PATH": search_path} | variables,
        capture_output=True,
        text=True,
    )
    assert process.returncode == status, f"{script}\n{process.stdout}\n{process.stderr}"
    return process


def read_code_blocks(page_path, language):
    """Return the contents of each fenced `language` block in the Markdown file `page_path`."""
    return re.findall(rf"^```{language}\n(.*?)^```", page_path.read_text(), re.DOTALL | re.MULTILINE)


def write_daily_sales(path):
    """Write three years of daily sales with a strong weekly season."""
    days = np.arange("2021-03-01", "2024-03-01", dtype="datetime64[D]")
    season = 30 * np.sin(2 * np.pi * np.arange(len(days)) / 7)
    sales = 200 + season + np.random.default_rng(0).normal(0, 5, len(days))
    rows = (f"{day},{value:.0f}\n" for day, value in zip(days, sales, strict=True))
    path.write_text("date,sales\n" + "".join(rows))


def read_project_state(directory):
    """Return the refs, the git status and the contents of the working tree."""
    paths = [
        path for path in directory.rglob("*") if not {".git", ".dvc"} & set(path.parts) and path.is_file()
    ]
    git_state = run_script(directory, "git for-each-ref; git worktree list; git status --short").stdout
    return git_state, {path: path.read_bytes() for path in paths}
