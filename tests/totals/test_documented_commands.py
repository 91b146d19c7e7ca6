import json
import re
import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from comparison.shell_helpers import read_code_blocks, run_script

PAGE_PATH = Path(__file__).parents[2] / "docs" / "totals.md"


def write_weekly_sales(path):
    rng, weeks = np.random.default_rng(0), pd.date_range("2023-01-01", periods=80, freq="W")
    products = {"cola": "drinks", "juice": "drinks", "nuts": "snacks"}
    frames = [
        pd.DataFrame({"week": weeks, "store": store, "product": name, "category": products[name]})
        for store, name in product(["North", "South"], products)
    ]
    table = pd.concat(frames)
    table.assign(units=rng.poisson(165, len(table))).to_csv(path, index=False)


def test_the_documented_commands_run_and_give_the_documented_output(tmp_path, monkeypatch, capsys):
    write_weekly_sales(tmp_path / "sales.csv")
    output = run_script(tmp_path, "".join(read_code_blocks(PAGE_PATH, "sh"))).stdout
    page = (tmp_path / "plan/data/output/report.html").read_text("utf-8")
    for caption in ("before and after reconciliation", "The aggregations in past tests"):
        assert caption in output and caption in page
    four_week_sums = pd.read_csv(tmp_path / "plan/data/output/aggregations.csv").query("name == 'next4'")
    weekly_forecast = pd.read_csv(tmp_path / "plan/data/output/forecast.csv").query("step <= 4")
    assert (four_week_sums.set_index("id")["q_0.95"] < weekly_forecast.groupby("id")["q_0.95"].sum()).all()
    summary = json.loads((tmp_path / "plan/metrics/summary.json").read_text())
    assert list(summary["levels"]) == ["total", "store", "category", "bottom"]

    monkeypatch.chdir(tmp_path)
    (script := tmp_path / "paths.py").write_text(read_code_blocks(PAGE_PATH, "python")[0])
    runpy.run_path(str(script))
    assert 0 < int(re.search(r"is (\d+)%", capsys.readouterr().out)[1]) < 100


def test_the_same_settings_work_in_a_dvc_experiment(tmp_path):
    write_weekly_sales(tmp_path / "sales.csv")
    git_identity = {
        f"GIT_{role}_{key}": "test" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
    }
    script = """
        foreproof init plan sales.csv --id store --id product --target units
        cd plan
        git add . && git commit -q --allow-empty -m Start
        dvc exp run -q --name sums -S 'models=[theta]' -S report=none -S 'hierarchy.levels=[[],[store]]' \\
          -S '+forecast.aggregations.next4={function:sum,steps:4}'
        foreproof compare sums
    """
    assert (
        "By level: total +0.0%, store +0.0%, bottom +0.0%"
        in run_script(tmp_path, script, **git_identity).stdout
    )
    assert len(pd.read_csv(tmp_path / "plan/data/output/aggregations.csv")) == 9
