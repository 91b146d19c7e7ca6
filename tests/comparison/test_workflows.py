"""The GitHub Actions workflows."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from comparison.shell_helpers import run_script

from foreproof.core.package_paths import PACKAGED_TEMPLATE_DIRECTORY

WORKFLOW_DIRECTORY = Path(__file__).parents[2] / ".github" / "workflows"
FIRST_NODE_24_VERSIONS = {
    "actions/checkout": 5,
    "actions/cache": 5,
    "actions/setup-python": 6,
    "astral-sh/setup-uv": 7,
}


def test_this_repository_runs_the_workflow_that_init_writes(origin):
    generated_text = (origin / ".github" / "workflows" / "forecast.yml").read_text()
    assert generated_text == (WORKFLOW_DIRECTORY / "forecast.yml").read_text()
    assert generated_text == (PACKAGED_TEMPLATE_DIRECTORY / "workflow.yml").read_text()


def test_no_action_is_a_version_built_for_node_20():
    text = "".join(path.read_text() for path in WORKFLOW_DIRECTORY.glob("*.yml"))
    actions = re.findall(r"uses: (\S+)@v(\d+)", text)
    assert len(actions) == text.count("uses:")
    assert [
        name for name, major_version in actions if int(major_version) < FIRST_NODE_24_VERSIONS[name]
    ] == []


def test_the_workflow_caches_the_kernel_cache_directory(tmp_path):
    workflow = yaml.safe_load((WORKFLOW_DIRECTORY / "forecast.yml").read_text())
    *_, cache_step, run_step = workflow["jobs"]["compare"]["steps"]
    cached_path, cache_root = (
        path.replace("${{ runner.temp }}", str(tmp_path))
        for path in (cache_step["with"]["path"], run_step["env"]["FOREPROOF_CACHE"])
    )
    script = "import numpy, foreproof.kernels.order_statistics as kernels; "
    script += "kernels.select_order_statistic(numpy.ones(3), 1)"
    run_script(tmp_path, f"python -c '{script}'", FOREPROOF_CACHE=cache_root)
    assert any(Path(cached_path).iterdir())


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint, which conda-forge has")
def test_actionlint_accepts_the_workflows():
    process = subprocess.run(
        ["actionlint", *WORKFLOW_DIRECTORY.glob("*.yml")], capture_output=True, text=True
    )
    assert (process.returncode, process.stdout) == (0, "")
